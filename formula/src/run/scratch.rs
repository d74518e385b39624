//! A scorer's memory. It grows to fit the largest batch, and then nothing is allocated.

use std::ops::{Deref, DerefMut, Range};

use super::Bound;
use super::lent::Lent;
use super::over_batch::Workspace;
use crate::graph::{Kind, NodeId};
use crate::plan::{Home, Plan, SlotId};

#[derive(Default)]
pub struct Scratch {
    pub bound: Vec<Bound>,
    pub frame: Vec<u64>,
    pub buffers: Vec<Buffer>,
    pub over_batch: Workspace,
    pub params: Vec<f64>,
    pub lent: Lent,
    /// None until a model runs.
    pub models: Option<Box<super::models::Workspace>>,
}

/// The memory of one slot. Plans differ in what they keep there.
#[derive(Default)]
pub struct Buffer {
    pub doubles: Aligned<f64>,
    pub longs: Aligned<i64>,
    pub flags: Aligned<bool>,
}

/// Values that start on a cache line, so that no vector of them lies across two.
#[derive(Default)]
pub struct Aligned<T> {
    padded: Vec<T>,
    start: usize,
}

impl<T: Clone + Default> Aligned<T> {
    /// Makes room for `len` values. The old ones may be lost.
    fn grow(&mut self, len: usize) {
        const LINE: usize = 64;
        if self.len() < len {
            self.padded.resize(len + LINE, T::default());
            self.start = self.padded.as_ptr().align_offset(LINE).min(LINE);
        }
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.padded[self.start..]
    }
}

impl<T> DerefMut for Aligned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.padded[self.start..]
    }
}

impl Buffer {
    /// Fills `part` with the values that have these bits.
    pub fn write(&mut self, kind: Kind, part: Range<usize>, bits: &[u64]) {
        fn fill<T>(values: &mut [T], bits: &[u64], value: impl Fn(u64) -> T) {
            values.iter_mut().zip(bits).for_each(|(place, &bits)| *place = value(bits));
        }
        match kind {
            Kind::Double => fill(&mut self.doubles[part], bits, f64::from_bits),
            Kind::Long => fill(&mut self.longs[part], bits, u64::cast_signed),
            Kind::Flag | Kind::Text => fill(&mut self.flags[part], bits, |bits| bits == 1),
        }
    }

    /// Its address, and the size of one value.
    pub fn memory(&mut self, kind: Kind) -> (usize, usize) {
        match kind {
            Kind::Double => (self.doubles.as_mut_ptr().expose_provenance(), size_of::<f64>()),
            Kind::Long => (self.longs.as_mut_ptr().expose_provenance(), size_of::<i64>()),
            Kind::Flag | Kind::Text => {
                (self.flags.as_mut_ptr().expose_provenance(), size_of::<bool>())
            }
        }
    }
}

impl Scratch {
    /// Makes room for running `plan` on `len` items, and forgets what its functions remember.
    pub fn prepare(&mut self, plan: &Plan, len: usize) {
        self.frame.clear();
        self.frame.resize(plan.storage.frame.words, 0);
        self.buffers.resize_with(self.buffers.len().max(plan.storage.slots.len()), Buffer::default);
        for (slot, buffer) in plan.storage.slots.iter().zip(&mut self.buffers) {
            let len = if slot.is_whole { len } else { len.min(plan.tile) };
            match slot.kind {
                Kind::Double => buffer.doubles.grow(len),
                Kind::Long => buffer.longs.grow(len),
                Kind::Flag | Kind::Text => buffer.flags.grow(len),
            }
        }
        if plan.passes.len() > 1 {
            self.over_batch.reserve(len);
        }
        for &home in plan.storage.has_run.values() {
            if let Home::Slot(_, slot) = home {
                self.buffers[slot.0].flags[..len].fill(false);
            }
        }
    }

    /// The buffer of a node that has a slot.
    pub fn buffer(&self, plan: &Plan, node: NodeId) -> &Buffer {
        &self.buffers[plan.slot(node).0]
    }

    /// Gives the node `to` the value of `from`, for `items` or for the request.
    pub fn copy(&mut self, plan: &Plan, [from, to]: [NodeId; 2], items: &Range<usize>) {
        if !plan.graph[to].is_per_item {
            self.frame[plan.word(to).0] = self.read(plan, from, 0).unwrap_or_default();
            return;
        }
        let slots = self.buffers.get_disjoint_mut([from, to].map(|node| plan.slot(node).0));
        let [source, target] = slots.expect("a step's result has no operand's slot");
        let (read, written) = (plan.part(from, items), plan.part(to, items));
        match plan.graph[to].kind {
            Kind::Double => target.doubles[written].copy_from_slice(&source.doubles[read]),
            Kind::Long => target.longs[written].copy_from_slice(&source.longs[read]),
            Kind::Flag | Kind::Text => target.flags[written].copy_from_slice(&source.flags[read]),
        }
    }

    /// The bits that a kept node has for `item`, unless it was not computed.
    pub fn read(&self, plan: &Plan, node: NodeId, item: usize) -> Option<u64> {
        let in_slot = |slot: SlotId| match (plan.storage.slots[slot.0].kind, &self.buffers[slot.0])
        {
            (Kind::Double, buffer) => buffer.doubles[item].to_bits(),
            (Kind::Long, buffer) => buffer.longs[item] as u64,
            (_, buffer) => buffer.flags[item].into(),
        };
        let at = |home| match home {
            Home::Word(word) => Some(self.frame[word.0]),
            Home::Slot(_, slot) => Some(in_slot(slot)),
            Home::Column(_) | Home::Field(..) => None,
        };
        let has_run = plan.storage.has_run.get(&node).is_none_or(|&home| at(home) != Some(0));
        plan.graph.bits(node).or_else(|| at(plan.storage.home(node)?)).filter(|_| has_run)
    }
}
