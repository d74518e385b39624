//! An instance's heap: a mark-and-sweep collector that never moves an object.
//!
//! It is conservative. Any word in a root or in a live object that points anywhere inside an object
//! keeps that object alive. So an interior borrow needs no bookkeeping, and nothing that the
//! collector reads is trusted to be a pointer.
//!
//! Small objects share pages by size. The marks of the last collection are also the map of free
//! cells, so there is no sweep: allocation bumps through runs of unmarked cells.

mod classes;
mod mark;
mod moves;
mod pages;

use std::io;
use std::ops::Range;

use self::classes::SizeClass;
pub use self::moves::Move;
use self::moves::Moves;
use self::pages::{PAGE, PageId, Pages, Usage};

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
        let Some(class) = SizeClass::of(size) else {
            let count = size.div_ceil(PAGE);
            let first = self.pages.take(count, Usage::Large { count, contents }, most)?;
            self.allocated += count * PAGE;
            return Some(Object { start: self.pages.address(first), size: count * PAGE });
        };
        loop {
            if let Some(object) = self.bump(size, contents) {
                return Some(object);
            }
            self.next_run(class, contents, most)?;
        }
    }

    fn next_run(&mut self, class: SizeClass, contents: Contents, most: usize) -> Option<()> {
        let pool = &mut self.pools[contents as usize][class.index()];
        let (page, cells) = match pool.page.take().or_else(|| Some((pool.waiting.pop()?, 0))) {
            Some((page, from)) => (page, self.pages.clear_free_run(page, class, from, contents)),
            None => (self.pages.take(1, Usage::Small { class, contents }, most)?, 0..class.cells()),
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

    /// Frees all that `roots` do not reach, and says which of the sorted ranges `outside` the heap
    /// they do reach. Gives up, freeing nothing, once `is_stopped`.
    ///
    /// # Safety
    /// Each root must be readable memory. Every object that is used later must be reachable.
    pub unsafe fn collect(
        &mut self,
        roots: Vec<Range<usize>>,
        outside: &[Range<usize>],
        is_stopped: impl Fn() -> bool,
    ) -> Option<Vec<bool>> {
        let root_bytes: usize = roots.iter().map(Range::len).sum();
        self.pools.iter_mut().flatten().for_each(|pool| *pool = Pool::default());
        self.pages.clear_marks();
        let mut reached = vec![false; outside.len()];
        // SAFETY: the caller vouches for the roots, and the targets are in a vector.
        let live = unsafe {
            let live = mark::mark(&mut self.pages, roots, outside, &mut reached, &is_stopped)?;
            // Only a frame can hold a borrow, so what these reach leads to no further old buffers.
            let targets = self.moves.targets_of_marked(&self.pages);
            live + mark::mark(
                &mut self.pages,
                vec![as_root(&targets)],
                outside,
                &mut reached,
                &is_stopped,
            )?
        };
        self.moves.forget_unmarked(&self.pages);
        self.pages.free_unmarked(|page, class, contents| {
            self.pools[contents as usize][class.index()].waiting.push(page)
        });
        // A collection costs about what it reads, so the wait for the next is in proportion to that.
        self.threshold = (live + (live + root_bytes) / 2).max(self.used() + LEAST_GROWTH);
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
