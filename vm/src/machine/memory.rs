//! Allocation, the collector's roots, and the one limit that heap, globals and stacks share.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use super::Machine;
use crate::heap::{self, Contents, Heap, Object};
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
    /// The size of the heap when the stacks' unused memory was last given back.
    heap_at_last_trim: Cell<usize>,
    /// Whether the heap has grown large during this call.
    pub(super) wants_clean_stacks: Cell<bool>,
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
        self.memory.pinned.borrow_mut().push(address);
        let result = work();
        self.memory.pinned.borrow_mut().pop();
        result
    }

    /// The string buffer that holds `address`, if one does.
    #[inline]
    pub fn text_buffer(&self, address: usize) -> Option<Object> {
        self.memory.heap.borrow().as_ref()?.text_buffer(address)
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
        let mut heap = self.memory.heap.borrow_mut();
        let heap = match &mut *heap {
            Some(heap) => heap,
            none => {
                none.insert(Heap::new(self.beside_globals()).map_err(RuntimeError::cannot_map)?)
            }
        };
        // Compiled code may hold an object's only address in a register that calls preserve.
        let registers = dsvm_jit::preserved_registers();
        let stacks = self.stacks_in_use((&raw const registers).expose_provenance());
        let most = self.beside_globals().saturating_sub(stacks.iter().map(Range::len).sum());
        let used = heap.used();

        let without_collecting = (!self.always_collects)
            .then(|| heap.allocate(size, contents, most.min(heap.threshold())));
        let object = match without_collecting.flatten() {
            Some(object) => Some(object),
            None if size > most => None,
            None => self
                .collect(heap, &stacks, most)?
                .then(|| heap.allocate(size, contents, most))
                .flatten(),
        };
        std::hint::black_box(&registers);
        if heap.used() != used {
            self.fit_stacks(heap.used());
            self.trim_stacks(heap.used(), &stacks);
        }
        if heap.used() > most / 4 {
            self.memory.wants_clean_stacks.set(true);
        }
        object.ok_or_else(|| self.out_of_memory(size))
    }

    /// Collects, and says whether it is worth going on.
    fn collect(
        &self,
        heap: &mut Heap,
        stacks: &[Range<usize>],
        most: usize,
    ) -> Result<bool, RuntimeError> {
        let is_futile = !self.always_collects
            && heap.threshold() > most
            && heap.allocated_since_collection() < most / 64;
        let futile = if is_futile { self.memory.futile_collections.get() + 1 } else { 0 };
        self.memory.futile_collections.set(futile % MOST_FUTILE_COLLECTIONS);

        let (globals, pinned) = (self.globals.expose_provenance(), self.memory.pinned.borrow());
        let globals = self
            .program
            .module
            .global_roots
            .iter()
            .map(|root| globals + root.start as usize..globals + root.end as usize);
        let pins = pinned.as_ptr().expose_provenance()..pinned.as_ptr_range().end.addr();
        let roots = stacks.iter().cloned().chain(globals).chain([pins]).collect();
        // SAFETY: those ranges are this machine's own memory. A script keeps addresses only in its
        // globals, its objects and its two stacks, and the runtime pins those that it alone holds.
        if !unsafe { heap.collect(roots, || self.is_asked_to_stop()) } {
            return Err(self.stopped());
        }
        if self.always_collects {
            heap.poison_free_memory();
        }
        Ok(futile < MOST_FUTILE_COLLECTIONS)
    }

    /// The interpreter's registers, its frames, and the native stack above `deepest` if code runs there.
    fn stacks_in_use(&self, deepest: usize) -> [Range<usize>; 3] {
        let [registers, frames] = self.stack.in_use();
        let native = self.native_addresses();
        [
            registers,
            frames,
            if self.native_top.get().is_null() {
                deepest..native.end
            } else {
                native.end..native.end
            },
        ]
    }

    /// Lets the stacks have no more than the globals and a heap of `heap_bytes` leave.
    pub(super) fn fit_stacks(&self, heap_bytes: usize) {
        let allowed =
            self.program.settings.stack_bytes.min(self.beside_globals().saturating_sub(heap_bytes));
        self.stack.allow(allowed);
        self.set_native_limit(self.native_addresses().end - allowed);
    }

    /// Clears both stacks once no call is left on them. A dead address in a slot that the next call
    /// has not yet written would keep its objects alive, and might leave that call no room.
    #[cold]
    pub(super) fn clean_stacks(&self) {
        let [registers, frames, native] = self.stacks_in_use(0);
        if registers.is_empty() && frames.is_empty() && native.is_empty() {
            self.memory.wants_clean_stacks.set(false);
            for stack in [registers.start..frames.end, self.native_addresses()] {
                // SAFETY: it is all of one of this machine's stacks, which holds no call.
                unsafe { heap::release(stack) };
            }
        }
    }

    /// Gives back what deeper calls once used of the stacks, when the heap needs it.
    fn trim_stacks(&self, heap_bytes: usize, [registers, frames, native]: &[Range<usize>; 3]) {
        /// Left alone next to what is in use, for the calls that this itself makes.
        const MARGIN: usize = 64 << 10;
        let is_tight = heap_bytes + 2 * self.program.settings.stack_bytes > self.beside_globals();
        if !is_tight
            || heap_bytes.abs_diff(self.memory.heap_at_last_trim.get()) < self.beside_globals() / 16
        {
            return;
        }
        self.memory.heap_at_last_trim.set(heap_bytes);
        for unused in [registers.end..frames.start, self.native_addresses().start..native.start] {
            let pages = (unused.start + MARGIN).next_multiple_of(MARGIN)
                ..unused.end.saturating_sub(MARGIN) / MARGIN * MARGIN;
            if !pages.is_empty() {
                // SAFETY: it is within one of this machine's stacks, beyond every call in progress.
                unsafe { heap::release(pages) };
            }
        }
    }
}
