//! An instance's heap: a mark-and-sweep collector that never moves an object.
//!
//! It is conservative. Any word in a root or in a live object that points anywhere inside an object
//! keeps that object alive. So an interior borrow needs no bookkeeping, and nothing that the
//! collector reads is trusted to be a pointer.
//!
//! Small objects share pages by size. The marks of the last collection are also the map of free
//! cells, so there is no sweep: allocation bumps through runs of unmarked cells.
//!
//! In a large heap most collections are minor. They keep those marks, and so trace only what is newer.

mod classes;
mod mark;
mod moves;
mod pages;

use std::io;
use std::ops::Range;

use self::classes::SizeClass;
use self::mark::Marking;
pub use self::moves::Move;
use self::moves::Moves;
use self::pages::{PAGE, PageId, Pages, Room, Usage};

/// What an object holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// Starts as zeros, and may hold pointers.
    Pointers,
    /// Starts as zeros.
    Plain,
    /// Starts as anything: the buffer of a string.
    Text,
}

const CONTENTS: [Contents; 3] = [Contents::Pointers, Contents::Plain, Contents::Text];

/// The heap may grow by at least this much between collections.
const LEAST_GROWTH: usize = 1 << 20;

/// With less alive than this, marking it all is quick enough.
const LEAST_FOR_MINOR: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    /// It frees only what has been allocated since the last collection.
    Minor,
    Major,
}

/// An object's memory, which may be more than was asked for.
#[derive(Clone, Copy, Debug)]
pub struct Object {
    pub start: usize,
    pub size: usize,
}

/// Where cells of one size and kind come from.
#[derive(Default)]
struct Pool {
    run: Range<usize>,
    /// The page of the run, and the cell after it.
    page: Option<(PageId, usize)>,
    /// The pages that had free cells at the last collection.
    waiting: Vec<PageId>,
}

pub struct Heap {
    pages: Pages,
    pools: Box<[[Pool; SizeClass::COUNT]; CONTENTS.len()]>,
    /// How many bytes of pages may be in use before the next collection.
    threshold: usize,
    /// The bytes handed out since the last collection.
    allocated: usize,
    /// The bytes that are marked, now and after the last major collection.
    marked: usize,
    marked_by_major: usize,
    moves: Moves,
}

impl Heap {
    /// Reserves addresses for a heap of `limit` bytes. They take no memory until they are used.
    pub fn new(limit: usize) -> io::Result<Heap> {
        let pools = Box::new(CONTENTS.map(|_| std::array::from_fn(|_| Pool::default())));
        Ok(Heap {
            pages: Pages::new(limit)?,
            pools,
            threshold: LEAST_GROWTH,
            allocated: 0,
            marked: 0,
            marked_by_major: 0,
            moves: Moves::default(),
        })
    }

    /// The bytes of the pages that are in use.
    pub fn used(&self) -> usize {
        self.pages.used()
    }

    pub fn threshold(&self) -> usize {
        self.threshold
    }

    pub fn allocated_since_collection(&self) -> usize {
        self.allocated
    }

    /// A small object, if its pool has a cell ready.
    #[inline]
    pub fn bump(&mut self, size: usize, contents: Contents) -> Option<Object> {
        let class = SizeClass::of(size)?;
        let run = &mut self.pools[contents as usize][class.index()].run;
        let object = Object { start: run.start, size: class.size() };
        (run.start < run.end).then(|| run.start += object.size).map(|()| object)
    }

    /// An object, unless that would take more than `most` bytes of pages in all.
    pub fn allocate(&mut self, size: usize, contents: Contents, most: usize) -> Option<Object> {
        self.allocate_within(size, contents, Room { used: most, resident: most })
    }

    /// The same, unless it is time to collect.
    pub fn allocate_before_collection(
        &mut self,
        size: usize,
        contents: Contents,
        most: usize,
    ) -> Option<Object> {
        // The threshold varies a little, and a page that is given back costs faults when it is next needed.
        let room = Room {
            used: most.min(self.threshold),
            resident: most.min(self.threshold + self.threshold / 2),
        };
        self.allocate_within(size, contents, room)
    }

    fn allocate_within(&mut self, size: usize, contents: Contents, room: Room) -> Option<Object> {
        let Some(class) = SizeClass::of(size) else {
            let count = size.div_ceil(PAGE);
            let first = self.pages.take(count, Usage::Large { count, contents }, room)?;
            self.allocated += count * PAGE;
            return Some(Object { start: self.pages.address(first), size: count * PAGE });
        };
        loop {
            if let Some(object) = self.bump(size, contents) {
                return Some(object);
            }
            self.next_run(class, contents, room)?;
        }
    }

    fn next_run(&mut self, class: SizeClass, contents: Contents, room: Room) -> Option<()> {
        let pool = &mut self.pools[contents as usize][class.index()];
        let (page, cells) = match pool.page.take().or_else(|| Some((pool.waiting.pop()?, 0))) {
            Some((page, from)) => (page, self.pages.clear_free_run(page, class, from, contents)),
            None => (self.pages.take(1, Usage::Small { class, contents }, room)?, 0..class.cells()),
        };
        let address = |cell| self.pages.address(page) + cell * class.size();
        pool.run = address(cells.start)..address(cells.end);
        pool.page = (cells.end < class.cells()).then_some((page, cells.end));
        self.allocated += pool.run.len();
        Some(())
    }

    /// The object that holds `address`, if that is in this heap. It is empty in a free page.
    pub fn object_at(&self, address: usize) -> Option<Range<usize>> {
        let object = self.pages.find(address).map(|cell| cell.object);
        let addresses = object.map_or(address..address, |it| it.start..it.start + it.size);
        self.pages.addresses().contains(&address).then_some(addresses)
    }

    /// The string buffer that holds `address`, if one does.
    #[inline]
    pub fn text_buffer(&self, address: usize) -> Option<Object> {
        self.pages
            .find(address)
            .filter(|cell| cell.contents == Contents::Text)
            .map(|cell| cell.object)
    }

    /// Notes where the elements of the buffer that starts at `old` have gone.
    pub fn note_move(&mut self, old: usize, to: Move) {
        self.moves.0.insert(old, to);
    }

    /// The buffer that holds `address`, and where its elements have gone, if that has been noted.
    pub fn move_of(&self, address: usize) -> Option<(Object, Move)> {
        let buffer = self.pages.find(address)?.object;
        Some((buffer, self.moves.0.get(&buffer.start)?.clone()))
    }

    /// The memory that the notes of moves take.
    pub fn bytes_of_moves(&self) -> usize {
        self.moves.bytes()
    }

    pub fn is_large(&self) -> bool {
        self.marked >= LEAST_FOR_MINOR
    }

    /// Whether minor collections have kept so much that what has since died should be found.
    pub fn is_major_due(&self) -> bool {
        self.marked > self.marked_by_major + self.marked_by_major / 2
    }

    /// Gives back to the system what lies between the survivors of the collection that has just ended.
    pub fn hollow_out(&mut self) {
        for pool in self.pools.iter_mut().flatten() {
            pool.waiting.retain(|&page| !self.pages.hollow_out(page));
        }
    }

    /// Frees all that `roots` do not reach, and says which of the sorted ranges `outside` the heap
    /// they do reach. Only a major collection can tell that. Gives up, freeing nothing, once `is_stopped`.
    ///
    /// # Safety
    /// Each root must be readable memory. Every object that is used later must be reachable.
    pub unsafe fn collect(
        &mut self,
        collection: Collection,
        roots: Vec<Range<usize>>,
        outside: &[Range<usize>],
        is_stopped: impl Fn() -> bool,
    ) -> Option<Vec<bool>> {
        let root_bytes: usize = roots.iter().map(Range::len).sum();
        self.pools.iter_mut().flatten().for_each(|pool| *pool = Pool::default());
        // If this is stopped, the next must be major.
        let mut live = std::mem::take(&mut self.marked);
        if collection == Collection::Major {
            self.pages.clear_marks();
            live = 0;
        }
        let mut marking = Marking::new(&mut self.pages, outside, is_stopped);
        if collection == Collection::Minor {
            marking.mark_from_old()?;
            marking.reached.fill(true);
        }
        // SAFETY: the caller vouches for the roots, and the targets are in a vector.
        unsafe {
            marking.mark_from(roots)?;
            // Only a frame can hold a borrow, so what these reach leads to no further old buffers.
            let targets = self.moves.targets_of_marked(marking.pages());
            marking.mark_from([as_root(&targets)])?;
        }
        let (live, reached) = (live + marking.bytes, marking.reached);
        self.moves.forget_unmarked(&self.pages);
        self.pages.free_unmarked(|page, class, contents| {
            self.pools[contents as usize][class.index()].waiting.push(page)
        });
        self.marked = live;
        if collection == Collection::Major {
            self.marked_by_major = live;
        }
        // A collection costs about what it reads, so the wait for the next is in proportion to that.
        let wait = (live + root_bytes) / if live >= LEAST_FOR_MINOR { 4 } else { 2 };
        self.threshold = (live + wait).max(self.used() + LEAST_GROWTH);
        self.allocated = 0;
        Some(reached)
    }

    /// Whether the last collection reached the object at `address`, which is older than that.
    pub fn is_marked(&self, address: usize) -> bool {
        self.pages.is_marked(address)
    }

    /// Overwrites what the last collection freed, so that a use of it shows.
    pub fn poison_free_memory(&mut self) {
        self.pages.poison();
    }
}

/// The addresses of `words`, as a root for [`Heap::collect`].
pub fn as_root(words: &[usize]) -> Range<usize> {
    words.as_ptr().expose_provenance()..words.as_ptr_range().end.addr()
}

#[cfg(test)]
mod tests;
