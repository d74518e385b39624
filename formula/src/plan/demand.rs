//! Which nodes are needed at all, and which become functions that their users call.

use crate::graph::{Graph, Kind, NodeId};

pub struct Demand(Vec<Need>);

#[derive(Clone, Copy, Default)]
pub struct Need {
    /// How many needed nodes use it, and one more if it is kept.
    pub uses: u32,
    /// It can be read when the batch is done.
    pub is_kept: bool,
    /// It is computed when its user asks. Text is too, as there are no columns to keep that in.
    pub is_function: bool,
    /// A function that remembers its value, so that it runs once however often it is asked.
    pub is_remembered: bool,
}

impl Demand {
    pub fn new(graph: &Graph, results: &[NodeId], observed: &[NodeId]) -> Demand {
        let mut needs = vec![Need::default(); graph.len()];
        for node in results.iter().chain(observed.iter().filter(|&&node| !graph[node].is_lazy)) {
            needs[node.index()] = Need { uses: 1, is_kept: true, ..Need::default() };
        }
        observed.iter().for_each(|node| needs[node.index()].is_kept = true);
        for id in graph.ids().rev() {
            let (node, need) = (&graph[id], &mut needs[id.index()]);
            if need.uses == 0 {
                continue;
            }
            let is_text = node.kind == Kind::Text;
            need.is_function = node.is_lazy || (is_text && !node.is_leaf());
            need.is_remembered = need.is_function
                && !is_text
                && (need.uses > 1 || need.is_kept || node.op.is_call());
            // Text is not remembered, so each of its readers asks for its condition again.
            let uses = if is_text { 2 } else { 1 };
            node.operands.iter().for_each(|operand| needs[operand.index()].uses += uses);
        }
        Demand(needs)
    }

    pub fn of(&self, node: NodeId) -> Need {
        self.0[node.index()]
    }

    /// Each after its operands.
    pub fn needed(&self, graph: &Graph) -> impl DoubleEndedIterator<Item = NodeId> + Clone {
        graph.ids().filter(|&node| self.of(node).uses > 0)
    }
}
