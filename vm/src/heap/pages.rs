//! The heap's one range of addresses, in pages, and what is known of each page.

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;

use foldhash::HashMap;

use super::classes::{GRANULE, SizeClass};
use super::{Contents, Object};
use crate::process::{Reservation, release};

pub const PAGE: usize = 16 << 10;

/// The least that the system takes back.
const SYSTEM_PAGE: usize = 4 << 10;

/// A dead object of this many pages goes back to the system at once.
const RELEASED_AT_ONCE: usize = 16;

/// There are this many addresses for each byte of the limit, so that a large object still finds
/// room between others.
const ADDRESS_SLACK: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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

/// The most bytes of pages that may be in use, and that may take memory.
#[derive(Clone, Copy)]
pub struct Room {
    pub used: usize,
    pub resident: usize,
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
    /// How many bytes of some pages in use have gone back to the system. Nothing more is allocated in those.
    hollows: HashMap<PageId, usize>,
    hollow_bytes: usize,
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
            hollows: HashMap::default(),
            hollow_bytes: 0,
        })
    }

    /// All that is committed.
    pub fn addresses(&self) -> Range<usize> {
        self.start..self.start + self.committed
    }

    pub fn used(&self) -> usize {
        self.used * PAGE - self.hollow_bytes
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

    /// `count` pages in a row, zeroed unless they are for text, while all stays within `room`.
    pub fn take(&mut self, count: usize, usage: Usage, room: Room) -> Option<PageId> {
        if count.saturating_mul(PAGE).saturating_add(self.used()) > room.used {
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
        // Free pages take memory too. They go if there is no room for them,
        // or if a large object has had to pass them over.
        let passed_over = count - (stale_before - self.stale) >= RELEASED_AT_ONCE;
        if self.stale > 0 && (passed_over || self.used() + self.stale * PAGE > room.resident) {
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

    /// The page itself, or the first of its large object.
    #[inline]
    fn first_of(&self, page: PageId) -> Option<PageId> {
        Some(if let Usage::Continued(first) = *self.usage.get(page.0)? { first } else { page })
    }

    /// The object that holds `address`, be it in use or a free cell beside one that is.
    #[inline]
    pub fn find(&self, address: usize) -> Option<Cell> {
        let offset = address.wrapping_sub(self.start);
        let page = self.first_of(PageId(offset / PAGE))?;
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

    pub fn all(&self) -> impl Iterator<Item = PageId> + use<> {
        (0..self.usage.len()).map(PageId)
    }

    fn count_marks(&self, page: PageId) -> usize {
        self.marks[page.0].iter().map(|word| word.count_ones() as usize).sum()
    }

    /// For each page, whether it may hold an object that is not marked.
    pub fn have_unmarked(&self) -> Vec<bool> {
        let has_unmarked = |page: PageId| match self.usage[page.0] {
            Usage::Small { class, .. } => self.count_marks(page) < class.cells(),
            Usage::Large { .. } => self.marks[page.0][0] == 0,
            Usage::Continued(first) => self.marks[first.0][0] == 0,
            Usage::Untouched | Usage::Stale => false,
        };
        self.all().map(has_unmarked).collect()
    }

    /// The addresses of the next marked cells of `page` from the cell `from` on, if they may hold pointers, and the cell after.
    pub fn marked_pointers(&self, page: PageId, from: usize) -> Option<(Range<usize>, usize)> {
        let (first, start) = (self.first_of(page)?, self.address(page));
        match self.usage[first.0] {
            Usage::Small { class, contents: Contents::Pointers } => {
                let from = self.next_cell(page, class, from, true);
                let end = self.next_cell(page, class, from, false);
                (from < end).then(|| (start + from * class.size()..start + end * class.size(), end))
            }
            Usage::Large { contents: Contents::Pointers, .. } => {
                (from == 0 && self.marks[first.0][0] != 0).then_some((start..start + PAGE, 1))
            }
            _ => None,
        }
    }

    /// Gives back the parts of a page of small objects that no marked cell touches, and says whether there were any.
    pub fn hollow_out(&mut self, page: PageId) -> bool {
        let Usage::Small { class, .. } = self.usage[page.0] else { return false };
        let (mut from, mut bytes) = (0, 0);
        while from < class.cells() {
            let (cells, free) = self.free_run(page, class, from);
            let whole =
                free.start.next_multiple_of(SYSTEM_PAGE)..free.end / SYSTEM_PAGE * SYSTEM_PAGE;
            // SAFETY: the page is this heap's, and those cells are free.
            if !whole.is_empty() && unsafe { release(whole.clone()) } {
                bytes += whole.len();
            }
            from = cells.end;
        }
        self.hollows.extend((bytes > 0).then_some((page, bytes)));
        self.hollow_bytes += bytes;
        bytes > 0
    }

    /// Frees every page with no mark, and tells `has_room` of those that are partly free.
    pub fn free_unmarked(&mut self, mut has_room: impl FnMut(PageId, SizeClass, Contents)) {
        for page in (0..self.usage.len()).rev() {
            let marked = self.count_marks(PageId(page));
            let count = match self.usage[page] {
                Usage::Small { .. } if marked == 0 => {
                    self.hollow_bytes -= self.hollows.remove(&PageId(page)).unwrap_or(0);
                    1
                }
                Usage::Large { count, .. } if marked == 0 => count,
                Usage::Small { class, contents }
                    if marked < class.cells() && !self.hollows.contains_key(&PageId(page)) =>
                {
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
        for page in self.all() {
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
