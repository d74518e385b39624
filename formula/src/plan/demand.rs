//! Which nodes are needed at all, and which only for the items whose branch leads to them.
//!
//! Both arms of a choice are simply computed, unless that would make a [call](Op::is_call) which no
//! other way leads to. Such an arm is *lazy*: it becomes a function, which the choice calls.

use crate::graph::{Graph, Kind, NodeId, Op};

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
        let is_lazy = lazy_nodes(graph, results);
        let mut needs = vec![Need::default(); graph.len()];
        for node in results.iter().chain(observed.iter().filter(|node| !is_lazy[node.index()])) {
            needs[node.index()] = Need { uses: 1, is_kept: true, ..Need::default() };
        }
        observed.iter().for_each(|node| needs[node.index()].is_kept = true);
        for id in graph.ids().rev() {
            let (node, need) = (&graph[id], &mut needs[id.index()]);
            if need.uses == 0 {
                continue;
            }
            let is_text = node.kind == Kind::Text;
            need.is_function = is_lazy[id.index()] || (is_text && !node.is_leaf());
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

fn lazy_nodes(graph: &Graph, results: &[NodeId]) -> Vec<bool> {
    let (mut is_reached, mut is_certain) = (vec![false; graph.len()], vec![false; graph.len()]);
    for result in results {
        (is_reached[result.index()], is_certain[result.index()]) = (true, true);
    }
    for id in graph.ids().rev() {
        let node = &graph[id];
        // What looks at the whole batch needs its operand for every item, whoever asks for it.
        is_certain[id.index()] |= is_reached[id.index()] && node.op.is_over_batch();
        for (position, operand) in node.operands.iter().enumerate() {
            is_reached[operand.index()] |= is_reached[id.index()];
            is_certain[operand.index()] |=
                is_certain[id.index()] && (node.op != Op::Select || position == 0);
        }
    }
    let mut is_lazy = vec![false; graph.len()];
    for id in graph.ids().filter(|id| !is_certain[id.index()]) {
        let node = &graph[id];
        is_lazy[id.index()] =
            node.op.is_call() || node.operands.iter().any(|it| is_lazy[it.index()]);
    }
    is_lazy
}
