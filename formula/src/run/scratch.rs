//! A scorer's memory. It grows to fit the largest batch, and then nothing is allocated.

use super::Bound;
use crate::graph::{Kind, NodeId};
use crate::plan::{Home, Plan, SlotId};

#[derive(Default)]
pub struct Scratch {
    pub bound: Vec<Bound>,
    pub frame: Vec<u64>,
    pub buffers: Vec<Buffer>,
    /// For ranking: each item's key and position.
    pub order: Vec<(u64, u32)>,
}

/// The memory of one slot. Plans differ in what they keep there.
#[derive(Default)]
pub struct Buffer {
    pub doubles: Vec<f64>,
    longs: Vec<i64>,
    pub flags: Vec<bool>,
}

fn grow<T: Clone + Default>(values: &mut Vec<T>, len: usize) {
    if values.len() < len {
        values.resize(len, T::default());
    }
}

impl Buffer {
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
                Kind::Double => grow(&mut buffer.doubles, len),
                Kind::Long => grow(&mut buffer.longs, len),
                Kind::Flag | Kind::Text => grow(&mut buffer.flags, len),
            }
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
