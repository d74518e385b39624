//! Allocation, collection, and the one limit that heap, globals and stacks share.

use std::cell::{Cell, RefCell, RefMut};
use std::ops::Range;
use std::sync::Arc;

use dsvm_compiler::bytecode::Module;

use super::Machine;
use super::held::Holder;
use super::objects::Objects;
use super::roots::FrameRoots;
use crate::heap::{Collection, Contents, Heap, Move, Object, as_root};
use crate::host::Address;
use crate::process::{self, Reservation};
use crate::{ErrorKind, RuntimeError};

/// Near the limit, a collection may free so little that the script would spend its life in them.
/// It fails once this many in a row have each let it allocate under a 64th of the limit.
const MOST_FUTILE_COLLECTIONS: u32 = 4;

#[derive(Default)]
pub struct Memory {
    /// Made by the first allocation.
    heap: RefCell<Option<Heap>>,
    /// Objects that only the runtime's own code knows of.
    pinned: RefCell<Vec<usize>>,
    futile_collections: Cell<u32>,
    /// Whether the heap has been large since the stacks were last cleaned.
    should_clean_stacks: Cell<bool>,
    /// The size of the heap when the stacks' unused memory was last given back.
    heap_at_last_trim: Cell<usize>,
    /// The text of earlier versions of the program, to which strings may still point.
    old_text: RefCell<Vec<Arc<[u8]>>>,
    /// During a reload, the globals of the old version.
    more_roots: RefCell<Vec<Range<usize>>>,
    objects: RefCell<Objects>,
    holder: RefCell<Arc<Holder>>,
    /// Room for a small result of the host's, which the script reads at once.
    scratch: Cell<[u64; 8]>,
}

/// While this lives, so does each object that is [pinned](Machine::pin).
pub struct Pins<'a> {
    pinned: &'a RefCell<Vec<usize>>,
    before: usize,
}

impl Drop for Pins<'_> {
    #[inline]
    fn drop(&mut self) {
        self.pinned.borrow_mut().truncate(self.before);
    }
}

impl Machine {
    /// A new object of at least `size` bytes. This may collect.
    #[inline]
    pub fn allocate(&self, size: usize, contents: Contents) -> Result<Object, RuntimeError> {
        let ready =
            self.memory.heap.borrow_mut().as_mut().and_then(|heap| heap.bump(size, contents));
        match ready {
            Some(object) if !self.always_collects => Ok(object),
            _ => self.allocate_slowly(size, contents),
        }
    }

    /// A new object with room to grow to `wanted` bytes, or failing that a little more than `needed`.
    pub fn allocate_generously(
        &self,
        needed: usize,
        wanted: usize,
        contents: Contents,
    ) -> Result<Object, RuntimeError> {
        self.allocate(wanted, contents).or_else(|error| match error.kind() {
            // Less would make growing quadratic.
            ErrorKind::OutOfMemory if wanted > needed => {
                self.allocate(wanted.min(needed + needed / 16), contents)
            }
            _ => Err(error),
        })
    }

    /// Runs `work` while the object at `address` is safe from the collector.
    pub fn with_pinned<T>(&self, address: usize, work: impl FnOnce() -> T) -> T {
        let _pins = self.pins();
        self.pin(Address(address as u64));
        work()
    }

    #[inline]
    pub fn pins(&self) -> Pins<'_> {
        Pins { pinned: &self.memory.pinned, before: self.memory.pinned.borrow().len() }
    }

    /// Keeps the object at `address` safe from the collector, for as long as the innermost [`Pins`].
    #[inline]
    pub fn pin(&self, address: Address) {
        self.memory.pinned.borrow_mut().push(address.0 as usize);
    }

    /// Zeros for a value of `size` bytes, if it is small. They are the same place each time.
    #[inline]
    pub fn scratch(&self, size: u32) -> Option<Address> {
        let scratch = &self.memory.scratch;
        (size as usize <= size_of_val(scratch)).then(|| {
            scratch.take();
            Address(scratch.as_ptr().expose_provenance() as u64)
        })
    }

    pub(super) fn objects(&self) -> &RefCell<Objects> {
        &self.memory.objects
    }

    #[inline]
    pub(super) fn holder(&self) -> &RefCell<Arc<Holder>> {
        &self.memory.holder
    }

    /// The bytes of the globals, and of the heap's pages that are in use.
    pub fn memory_in_use(&self) -> usize {
        self.program.module.globals_bytes as usize
            + self.memory.heap.borrow().as_ref().map_or(0, Heap::used)
    }

    /// Frees all that nothing reaches any more. No call may be in progress.
    pub fn collect_now(&self) -> Result<(), RuntimeError> {
        self.forget_dropped_functions()?;
        if let Some(heap) = self.memory.heap.borrow_mut().as_mut() {
            self.collect(heap, usize::MAX)?;
            self.fit_stacks(heap.used());
        }
        Ok(())
    }

    /// Frees every object. Nothing may lead to one any more.
    pub(super) fn clear_memory(&self) {
        self.memory.old_text.take();
        self.memory.objects.take();
        self.memory.holder.take();
        self.memory.futile_collections.take();
        if let Some(heap) = self.memory.heap.borrow_mut().as_mut().filter(|heap| heap.used() > 0) {
            // SAFETY: there are no roots, and the caller uses no object again.
            unsafe { heap.collect(Collection::Major, Vec::new(), &[], || false) };
            self.fit_stacks(0);
        }
        self.clean_stacks();
    }

    /// See [`Heap::object_at`].
    pub fn heap_object_at(&self, address: usize) -> Option<Range<usize>> {
        self.memory.heap.borrow().as_ref()?.object_at(address)
    }

    /// The string buffer that holds `address`, if one does.
    #[inline]
    pub fn text_buffer(&self, address: usize) -> Option<Object> {
        self.memory.heap.borrow().as_ref()?.text_buffer(address)
    }

    /// Notes that the elements of the buffer at `old` have moved, if any borrow may have to follow.
    #[inline]
    pub fn note_move(&self, old: u64, to: impl FnOnce() -> Move) {
        if let Some(counter) = self.program.module.move_counter.filter(|_| old != 0)
            && let Some(heap) = self.memory.heap.borrow_mut().as_mut()
        {
            heap.note_move(old as usize, to());
            // SAFETY: the verifier checked that it is an aligned place among the globals.
            unsafe { *self.globals.add(counter as usize).cast::<u64>() += 1 };
        }
    }

    /// See [`Heap::move_of`].
    pub fn move_of(&self, address: usize) -> Option<(Object, Move)> {
        self.memory.heap.borrow().as_ref()?.move_of(address)
    }

    /// The addresses of the globals that may hold pointers.
    pub(super) fn global_roots(&self) -> Vec<Range<usize>> {
        let at = |offset: u32| self.globals.expose_provenance() + offset as usize;
        self.program.module.global_roots.iter().map(|root| at(root.start)..at(root.end)).collect()
    }

    /// Runs `work` while whatever `roots` reach is safe from the collector.
    pub(super) fn with_roots<T>(&self, roots: Vec<Range<usize>>, work: impl FnOnce() -> T) -> T {
        self.memory.more_roots.replace(roots);
        let result = work();
        self.memory.more_roots.take();
        result
    }

    /// Fails if the globals cannot grow to `bytes` beside what the heap holds.
    pub(super) fn make_room_for_globals(&self, bytes: u32) -> Result<(), RuntimeError> {
        const LEAST_STACK: usize = 64 << 10;
        let growth = bytes.saturating_sub(self.program.module.globals_bytes) as usize;
        let fits = |heap: &Heap| {
            growth == 0 || heap.used() + growth + LEAST_STACK <= self.beside_globals()
        };
        let mut heap = self.memory.heap.borrow_mut();
        let Some(heap) = heap.as_mut().filter(|heap| !fits(heap)) else { return Ok(()) };
        self.collect(heap, usize::MAX)?;
        self.fit_stacks(heap.used());
        if fits(heap) { Ok(()) } else { Err(self.out_of_memory(growth)) }
    }

    pub(super) fn take_memory_from(&self, other: &Machine) {
        self.memory.heap.swap(&other.memory.heap);
        self.memory.old_text.swap(&other.memory.old_text);
        self.memory.objects.swap(&other.memory.objects);
        self.memory.holder.swap(&other.memory.holder);
        self.fit_stacks(self.memory.heap.borrow().as_ref().map_or(0, Heap::used));
    }

    /// Keeps the string literals of `old` for as long as a global leads to one of them.
    pub(super) fn adopt_text_of(&self, old: &Module) {
        let mut old_text = self.memory.old_text.borrow_mut();
        if self.program.module.global_roots.is_empty() {
            return old_text.clear();
        }
        old_text.push(Arc::clone(&old.data));
        old_text.sort_by_key(|text| text.as_ptr());
        // A script that never allocates would otherwise never find out which are still needed.
        let is_due = old_text.len().is_power_of_two() && old_text.len() >= 8;
        drop(old_text);
        if is_due && let Ok(mut heap) = self.heap() {
            // If it is stopped, the next one will do.
            let _ = self.collect(&mut heap, usize::MAX);
        }
    }

    fn heap(&self) -> Result<RefMut<'_, Heap>, RuntimeError> {
        let mut heap = self.memory.heap.borrow_mut();
        if heap.is_none() {
            *heap = Some(Heap::new(self.beside_globals()).map_err(RuntimeError::cannot_map)?);
        }
        Ok(RefMut::map(heap, |heap| heap.as_mut().expect("it has just been made")))
    }

    /// What the globals leave of the memory limit.
    fn beside_globals(&self) -> usize {
        self.program
            .settings
            .memory_bytes
            .saturating_sub(self.program.module.globals_bytes as usize)
    }

    #[cold]
    pub fn out_of_memory(&self, size: usize) -> RuntimeError {
        let limit = self.program.settings.memory_bytes;
        let message =
            format!("out of memory: no room for {size} more bytes within the limit of {limit}");
        RuntimeError::new(ErrorKind::OutOfMemory, message)
    }

    #[inline(never)]
    fn allocate_slowly(&self, size: usize, contents: Contents) -> Result<Object, RuntimeError> {
        let heap = &mut *self.heap()?;
        let stacks = self.stack.in_use().iter().map(Range::len).sum::<usize>()
            + self.native_stack.depth().unwrap_or(0);
        let most = self.beside_globals().saturating_sub(stacks + heap.bytes_of_moves());
        let used = heap.used();

        let without_collecting =
            (!self.always_collects).then(|| heap.allocate_before_collection(size, contents, most));
        let object = match without_collecting.flatten() {
            Some(object) => Some(object),
            None if size > most => None,
            None => self.collect_and_allocate(heap, size, contents, most)?,
        };
        if heap.used() != used {
            self.fit_stacks(heap.used());
            self.trim_stacks(heap.used());
        }
        if heap.used() > most / 4 {
            // The next call then starts by cleaning the stacks.
            self.memory.should_clean_stacks.set(true);
            self.epoch.set(0);
        }
        object.ok_or_else(|| self.out_of_memory(size))
    }

    /// Tries the cheapest way to make room first.
    fn collect_and_allocate(
        &self,
        heap: &mut Heap,
        size: usize,
        contents: Contents,
        most: usize,
    ) -> Result<Option<Object>, RuntimeError> {
        // Near the limit, or for a large object, all garbage counts.
        if heap.is_large() && heap.threshold() <= most && !self.always_collects {
            self.collect_by(Collection::Minor, heap)?;
            if !heap.is_major_due()
                && let Some(object) = heap.allocate_before_collection(size, contents, most)
            {
                return Ok(Some(object));
            }
        }
        if !self.collect(heap, most)? {
            return Ok(None);
        }
        Ok(heap.allocate(size, contents, most).or_else(|| {
            heap.hollow_out();
            heap.allocate(size, contents, most)
        }))
    }

    /// Collects all garbage, and says whether it is worth going on.
    fn collect(&self, heap: &mut Heap, most: usize) -> Result<bool, RuntimeError> {
        let is_futile = !self.always_collects
            && heap.threshold() > most
            && heap.allocated_since_collection() < most / 64;
        let futile = if is_futile { self.memory.futile_collections.get() + 1 } else { 0 };
        self.memory.futile_collections.set(futile % MOST_FUTILE_COLLECTIONS);
        self.collect_by(Collection::Major, heap)?;
        Ok(futile < MOST_FUTILE_COLLECTIONS)
    }

    fn collect_by(&self, collection: Collection, heap: &mut Heap) -> Result<(), RuntimeError> {
        let FrameRoots { mut words, ranges: mut roots, .. } = self.frame_roots();
        words.extend(self.memory.pinned.borrow().iter());
        roots.push(as_root(&words));
        roots.extend(self.global_roots());
        roots.extend_from_slice(&self.memory.more_roots.borrow());
        let mut old_text = self.memory.old_text.borrow_mut();
        let outside: Vec<_> = old_text
            .iter()
            .map(|text| text.as_ptr().addr()..text.as_ptr_range().end.addr())
            .collect();
        // SAFETY: those ranges are this instance's own memory. A script keeps addresses only in its
        // globals, its objects and its frames, and the runtime pins those that it alone holds.
        let reached =
            unsafe { heap.collect(collection, roots, &outside, || self.is_asked_to_stop()) };
        let mut reached = reached.ok_or_else(|| self.stopped())?.into_iter();
        old_text.retain(|_| reached.next() == Some(true));
        self.memory.objects.borrow_mut().retain(|cell| heap.is_marked(cell));
        if self.always_collects {
            heap.poison_free_memory();
        }
        Ok(())
    }

    /// Lets the stacks have no more than the globals and a heap of `heap_bytes` leave.
    pub(super) fn fit_stacks(&self, heap_bytes: usize) {
        let allowed =
            self.program.settings.stack_bytes.min(self.beside_globals().saturating_sub(heap_bytes));
        self.stack.allow(allowed);
        self.update_stack_limit();
    }

    /// Clears both stacks between calls, if the heap is large. A dead address in an object that the
    /// next call has not yet initialised might leave that call no room.
    pub(super) fn clean_stacks(&self) {
        if self.memory.should_clean_stacks.take() {
            self.release_unused_stack(0);
        }
    }

    /// Gives back what deeper calls once used of the stacks, when the heap needs it.
    fn trim_stacks(&self, heap_bytes: usize) {
        let is_tight = heap_bytes + 2 * self.program.settings.stack_bytes > self.beside_globals();
        let growth = heap_bytes.abs_diff(self.memory.heap_at_last_trim.get());
        if is_tight && growth >= self.beside_globals() / 16 {
            self.memory.heap_at_last_trim.set(heap_bytes);
            self.release_unused_stack(Reservation::UNIT);
        }
    }

    /// The `margin` is left alone next to what is in use, for the calls that this itself makes.
    fn release_unused_stack(&self, margin: usize) {
        const PAGE: usize = 4096;
        for unused in self.stack.unused().into_iter().chain([self.native_stack.unused()]) {
            let pages =
                (unused.start + margin).next_multiple_of(PAGE)..(unused.end - margin) / PAGE * PAGE;
            if !pages.is_empty() {
                // SAFETY: it is within one of this machine's stacks, beyond every call in progress.
                unsafe { process::release(pages) };
            }
        }
    }
}
