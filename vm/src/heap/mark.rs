//! Finding what is reachable, with a list of work in place of recursion.

use std::ops::Range;

use super::Contents;
use super::pages::Pages;
use crate::process::valgrind;

const WORD: usize = size_of::<usize>();

/// A large range is read this many bytes at a time, which keeps the list of work short.
const STEP: usize = 2048;

/// The same for old objects.
const OLD_STEP: usize = 512;

/// How many steps pass between looks for a request to stop.
const STEPS_BETWEEN_LOOKS: usize = 64;

/// An object waits for this many others, while the processor fetches it.
const FETCHED_AHEAD: usize = 16;

pub struct Marking<'a, F> {
    pages: &'a mut Pages,
    /// Sorted ranges outside the heap, and whether anything points into each.
    outside: &'a [Range<usize>],
    pub reached: Vec<bool>,
    /// The size of all that it has marked.
    pub bytes: usize,
    work: Vec<Range<usize>>,
    steps: usize,
    is_stopped: F,
    is_checked: bool,
}

impl<'a, F: Fn() -> bool> Marking<'a, F> {
    pub fn new(pages: &'a mut Pages, outside: &'a [Range<usize>], is_stopped: F) -> Self {
        let (reached, is_checked) = (vec![false; outside.len()], valgrind::is_running());
        Marking {
            pages,
            outside,
            reached,
            bytes: 0,
            work: Vec::new(),
            steps: 0,
            is_stopped,
            is_checked,
        }
    }

    pub fn pages(&self) -> &Pages {
        self.pages
    }

    /// Marks all that `roots` reach, unless it is stopped first.
    ///
    /// # Safety
    /// Each range must be readable memory.
    pub unsafe fn mark_from(
        &mut self,
        roots: impl IntoIterator<Item = Range<usize>>,
    ) -> Option<()> {
        self.work.extend(roots);
        let (mut waiting, mut first, mut end) = ([const { 0..0 }; FETCHED_AHEAD], 0, 0);
        loop {
            while end - first < FETCHED_AHEAD
                && let Some(mut range) = self.work.pop()
            {
                if range.len() > STEP {
                    self.work.push(range.start + STEP..range.end);
                    range.end = range.start + STEP;
                }
                prefetch(range.start);
                waiting[end % FETCHED_AHEAD] = range;
                end += 1;
            }
            if first == end {
                return Some(());
            }
            // SAFETY: it is in a root, which the caller vouches for, or in an object of `pages`.
            unsafe { self.read(waiting[first % FETCHED_AHEAD].clone(), Self::visit) }?;
            first += 1;
        }
    }

    /// Marks all that the objects which are already marked reach.
    ///
    /// No store tells the collector of itself, so they are all read. That goes in the order of memory,
    /// and passes over any word that leads to a page with nothing new, so it costs far less than marking them.
    pub fn mark_from_old(&mut self) -> Option<()> {
        let (start, has_young) = (self.pages.addresses().start, self.pages.have_unmarked());
        for page in self.pages.all() {
            let mut from = 0;
            while let Some((run, next)) = self.pages.marked_pointers(page, from) {
                let visit = |this: &mut Self, word: usize| {
                    if has_young.get(word.wrapping_sub(start) / super::PAGE) == Some(&true) {
                        this.visit_rarely(word);
                    }
                };
                for start in run.clone().step_by(OLD_STEP) {
                    // The processor's own fetching ahead starts anew in each of the system's pages.
                    (start..start + OLD_STEP)
                        .step_by(64)
                        .for_each(|line| prefetch(line + 4 * OLD_STEP));
                    // SAFETY: the run is of objects of `pages`.
                    unsafe { self.read(start..run.end.min(start + OLD_STEP), visit) }?;
                }
                from = next;
            }
            if !self.work.is_empty() {
                // SAFETY: there are no roots.
                unsafe { self.mark_from([]) }?;
            }
        }
        Some(())
    }

    /// # Safety
    /// `range` must be readable and aligned.
    #[inline(always)]
    unsafe fn read(&mut self, range: Range<usize>, visit: impl Fn(&mut Self, usize)) -> Option<()> {
        self.steps += 1;
        if self.steps.is_multiple_of(STEPS_BETWEEN_LOOKS) && (self.is_stopped)() {
            return None;
        }
        if self.is_checked {
            valgrind::assume_written(&range);
        }
        for index in 0..range.len() / WORD {
            let address = std::ptr::with_exposed_provenance::<usize>(range.start + index * WORD);
            // SAFETY: the caller vouches for it. The read is volatile because a frame has gaps that nobody wrote.
            visit(self, unsafe { address.read_volatile() });
        }
        Some(())
    }

    #[inline(always)]
    fn visit(&mut self, word: usize) {
        let Some(cell) = self.pages.find(word) else {
            let after = self.outside.partition_point(|range| range.start <= word);
            if after > 0 && self.outside[after - 1].contains(&word) {
                self.reached[after - 1] = true;
            }
            return;
        };
        if self.pages.mark(&cell) {
            self.bytes += cell.object.size;
            if cell.contents == Contents::Pointers {
                self.work.push(cell.object.start..cell.object.start + cell.object.size);
            }
        }
    }

    #[cold]
    fn visit_rarely(&mut self, word: usize) {
        self.visit(word);
    }
}

#[inline(always)]
fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing, and every x86-64 processor has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address));
    }
    _ = address;
}
