//! Which nodes are needed only for the items whose branch leads to them.
//!
//! Both arms of a choice are simply computed, unless that would make a [call](Op::is_call) which no
//! other way leads to. Such an arm is *lazy*.

use super::{Graph, NodeId, Op};

impl Graph {
    /// Marks what is lazy when `results` are wanted for every item.
    pub fn mark_lazy(&mut self, results: &[NodeId]) {
        let (mut is_reached, mut is_certain) = (vec![false; self.len()], vec![false; self.len()]);
        for result in results {
            (is_reached[result.index()], is_certain[result.index()]) = (true, true);
        }
        for id in self.ids().rev() {
            let node = &self[id];
            // What looks at the whole batch needs its operand for every item, whoever asks for it.
            is_certain[id.index()] |= is_reached[id.index()] && node.op.is_over_batch();
            for (position, operand) in node.operands.iter().enumerate() {
                is_reached[operand.index()] |= is_reached[id.index()];
                is_certain[operand.index()] |=
                    is_certain[id.index()] && (node.op != Op::Select || position == 0);
            }
        }
        for id in self.ids() {
            let node = &self[id];
            self.nodes[id.index()].is_lazy = !is_certain[id.index()]
                && (node.op.is_call() || node.operands.iter().any(|&it| self[it].is_lazy));
        }
    }
}
