//! The heap's one range of addresses, in pages, and what is known of each page.

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;

use super::classes::{GRANULE, SizeClass};
use super::{Contents, Object};
use crate::process::{Reservation, release};

pub const PAGE: usize = 16 << 10;

/// A dead object of this many pages goes back to the system at once.
const RELEASED_AT_ONCE: usize = 16;

/// There are this many addresses for each byte of the limit, so that a large object still finds
/// room between others.
const ADDRESS_SLACK: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PageId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// It takes no memory, and reads as zeros.
    Untouched,
    /// It is free, but still takes memory.
    Stale,
    Small {
        class: SizeClass,
        contents: Contents,
    },
    /// The first page of a large object.
    Large {
        count: usize,
        contents: Contents,
    },
    /// A later page of the large object that starts at this one.
    Continued(PageId),
}

type Marks = [u64; PAGE / GRANULE / 64];

/// An object, and where its mark is.
pub struct Cell {
    pub object: Object,
    pub contents: Contents,
    page: PageId,
    number: usize,
}

pub struct Pages {
    reservation: Reservation,
    start: usize,
    /// How many bytes from the start are committed.
    committed: usize,
    /// These two cover the pages that have ever been used.
    usage: Vec<Usage>,
    marks: Vec<Marks>,
    /// The runs of free pages among those, by length.
    free: BTreeSet<(usize, PageId)>,
    used: usize,
    stale: usize,
}

impl Pages {
    pub fn new(limit: usize) -> io::Result<Pages> {
        let bytes = limit.saturating_mul(ADDRESS_SLACK).max(1).next_multiple_of(Reservation::UNIT);
        let reservation = Reservation::new(bytes)?;
        Ok(Pages {
            start: reservation.addresses().start,
            reservation,
            committed: 0,
            usage: Vec::new(),
            marks: Vec::new(),
            free: BTreeSet::new(),
            used: 0,
            stale: 0,
        })
    }

    /// All that is committed.
    pub fn addresses(&self) -> Range<usize> {
        self.start..self.start + self.committed
    }

    pub fn used(&self) -> usize {
        self.used * PAGE
    }

    #[inline]
    pub fn address(&self, page: PageId) -> usize {
        self.start + page.0 * PAGE
    }

    fn fill(&self, addresses: Range<usize>, byte: u8) {
        debug_assert!(
            self.start <= addresses.start && addresses.end <= self.start + self.committed
        );
        let start = std::ptr::with_exposed_provenance_mut::<u8>(addresses.start);
        // SAFETY: every caller passes free memory of this heap, to which nothing refers.
        unsafe { start.write_bytes(byte, addresses.len()) };
    }

    /// `count` pages in a row, zeroed unless they are for text, while all stays within `most` bytes.
    pub fn take(&mut self, count: usize, usage: Usage, most: usize) -> Option<PageId> {
        if (self.used + count).saturating_mul(PAGE) > most {
            return None;
        }
        let first = self.find_room(count)?;
        let is_text = matches!(
            usage,
            Usage::Small { contents: Contents::Text, .. }
                | Usage::Large { contents: Contents::Text, .. }
        );
        let stale_before = self.stale;
        for page in (first.0..first.0 + count).map(PageId) {
            let new = if page == first { usage } else { Usage::Continued(first) };
            if std::mem::replace(&mut self.usage[page.0], new) == Usage::Stale {
                self.stale -= 1;
                if !is_text {
                    self.fill(self.address(page)..self.address(page) + PAGE, 0);
                }
            }
        }
        self.used += count;
        // Free pages take memory too. They go if they would add up to more than could be in use,
        // or if a large object has had to pass them over.
        let passed_over = count - (stale_before - self.stale) >= RELEASED_AT_ONCE;
        if self.stale > 0 && (passed_over || (self.used + self.stale) * PAGE > most) {
            self.release_stale(0..self.usage.len());
        }
        Some(first)
    }

    fn find_room(&mut self, count: usize) -> Option<PageId> {
        if let Some(&(length, first)) = self.free.range((count, PageId(0))..).next() {
            self.free.remove(&(length, first));
            self.free.extend((length > count).then_some((length - count, PageId(first.0 + count))));
            return Some(first);
        }
        let first = self.usage.len();
        self.commit_up_to((first + count) * PAGE)?;
        self.usage.resize(first + count, Usage::Untouched);
        self.marks.resize(first + count, Marks::default());
        Some(PageId(first))
    }

    /// It commits half as much again, so that a growing heap makes few system calls.
    fn commit_up_to(&mut self, bytes: usize) -> Option<()> {
        let reserved = self.reservation.addresses().len();
        if bytes > self.committed && bytes <= reserved {
            let generous = bytes.max(self.committed + self.committed / 2);
            let mut ends = [generous, bytes]
                .map(|end| end.next_multiple_of(Reservation::UNIT).min(reserved))
                .into_iter();
            let from = self.start + self.committed;
            self.committed =
                ends.find(|end| self.reservation.commit(from..self.start + end).is_ok())?;
        }
        (bytes <= self.committed).then_some(())
    }

    fn release_stale(&mut self, among: Range<usize>) {
        let mut address = self.address(PageId(among.start));
        for run in self.usage[among].chunk_by_mut(|a, b| a == b) {
            let addresses = address..address + run.len() * PAGE;
            address = addresses.end;
            // SAFETY: the pages are this heap's, and free.
            if run[0] == Usage::Stale && unsafe { release(addresses) } {
                run.fill(Usage::Untouched);
                self.stale -= run.len();
            }
        }
    }

    /// The object that holds `address`, be it in use or a free cell beside one that is.
    #[inline]
    pub fn find(&self, address: usize) -> Option<Cell> {
        let offset = address.wrapping_sub(self.start);
        let page = match *self.usage.get(offset / PAGE)? {
            Usage::Continued(first) => first,
            _ => PageId(offset / PAGE),
        };
        let (number, size, contents) = match self.usage[page.0] {
            Usage::Small { class, contents } => {
                (class.cell_at(offset % PAGE), class.size(), contents)
            }
            Usage::Large { count, contents } => {
                return Some(self.cell(page, 0, count * PAGE, contents));
            }
            _ => return None,
        };
        ((number + 1) * size <= PAGE).then(|| self.cell(page, number, size, contents))
    }

    #[inline]
    fn cell(&self, page: PageId, number: usize, size: usize, contents: Contents) -> Cell {
        Cell {
            object: Object { start: self.address(page) + number * size, size },
            contents,
            page,
            number,
        }
    }

    pub fn clear_marks(&mut self) {
        self.marks.fill(Marks::default());
    }

    /// Whether `address` is in an object that is marked.
    pub fn is_marked(&self, address: usize) -> bool {
        let is_set =
            |cell: Cell| self.marks[cell.page.0][cell.number / 64] >> (cell.number % 64) & 1 != 0;
        self.find(address).is_some_and(is_set)
    }

    /// Marks `cell`, and says whether that is news.
    #[inline]
    pub fn mark(&mut self, cell: &Cell) -> bool {
        let (word, bit) = (&mut self.marks[cell.page.0][cell.number / 64], 1 << (cell.number % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    }

    /// The first cell from `from` on whose mark is `wanted`, or else the number of cells.
    fn next_cell(&self, page: PageId, class: SizeClass, from: usize, wanted: bool) -> usize {
        let mut cell = from;
        while cell < class.cells() {
            let word = self.marks[page.0][cell / 64];
            match (if wanted { word } else { !word }) >> (cell % 64) {
                0 => cell = (cell + 1).next_multiple_of(64),
                found => return class.cells().min(cell + found.trailing_zeros() as usize),
            }
        }
        class.cells()
    }

    fn free_run(
        &self,
        page: PageId,
        class: SizeClass,
        from: usize,
    ) -> (Range<usize>, Range<usize>) {
        let start = self.next_cell(page, class, from, false);
        let end = self.next_cell(page, class, start, true);
        (
            start..end,
            self.address(page) + start * class.size()..self.address(page) + end * class.size(),
        )
    }

    /// The next run of free cells, made ready for `contents`. It is empty at the end of the page.
    pub fn clear_free_run(
        &self,
        page: PageId,
        class: SizeClass,
        from: usize,
        contents: Contents,
    ) -> Range<usize> {
        let (cells, addresses) = self.free_run(page, class, from);
        if contents != Contents::Text {
            self.fill(addresses, 0);
        }
        cells
    }

    /// Frees every page with no mark, and tells `has_room` of those that are partly free.
    pub fn free_unmarked(&mut self, mut has_room: impl FnMut(PageId, SizeClass, Contents)) {
        for page in (0..self.usage.len()).rev() {
            let marked: usize =
                self.marks[page].iter().map(|word| word.count_ones() as usize).sum();
            let count = match self.usage[page] {
                Usage::Small { .. } if marked == 0 => 1,
                Usage::Large { count, .. } if marked == 0 => count,
                Usage::Small { class, contents } if marked < class.cells() => {
                    has_room(PageId(page), class, contents);
                    continue;
                }
                _ => continue,
            };
            self.usage[page..page + count].fill(Usage::Stale);
            (self.used, self.stale) = (self.used - count, self.stale + count);
            if count >= RELEASED_AT_ONCE {
                self.release_stale(page..page + count);
            }
        }

        let is_free = |usage: &Usage| matches!(usage, Usage::Untouched | Usage::Stale);
        while self.usage.pop_if(|last| *last == Usage::Untouched).is_some() {}
        self.marks.truncate(self.usage.len());
        self.free.clear();
        let mut first = 0;
        for run in self.usage.chunk_by(|a, b| is_free(a) == is_free(b)) {
            self.free.extend(is_free(&run[0]).then_some((run.len(), PageId(first))));
            first += run.len();
        }
    }

    pub fn poison(&mut self) {
        const POISON: u8 = 0xdb;
        for page in (0..self.usage.len()).map(PageId) {
            match self.usage[page.0] {
                Usage::Stale => self.fill(self.address(page)..self.address(page) + PAGE, POISON),
                Usage::Small { class, .. } => {
                    let mut from = 0;
                    while from < class.cells() {
                        let (cells, addresses) = self.free_run(page, class, from);
                        self.fill(addresses, POISON);
                        from = cells.end;
                    }
                }
                _ => {}
            }
        }
    }
}
