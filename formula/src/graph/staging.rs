//! Cuts a graph in two: the work that some `param`s do not reach, and the rest.
//!
//! The cut runs along plain nodes, so missing values, drops, exact integers and faults need no care.

use super::{Graph, Kind, Native, NodeId, Op, Operands, Results};
use crate::schema::InputId;

pub struct Staged {
    pub first: Graph,
    /// The nodes of `first` that `rest` reads, as inputs in this order.
    pub invariants: Vec<NodeId>,
    pub rest: Graph,
    pub results: Results,
}

/// Which stage has a node.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    NotInRest,
    /// The first stage computes it, and the rest reads it.
    Cut,
    Rest,
}

impl Graph {
    /// `varied` are positions of `param`s. The new inputs are numbered from `first_input`.
    pub fn staged(
        mut self,
        mut results: Results,
        varied: &[usize],
        first_input: InputId,
    ) -> Staged {
        let is_varied = |&id: &NodeId| matches!(self[id].op, Op::Param(at) if varied.contains(&at));
        let params: Vec<_> = self.ids().filter(is_varied).collect();
        self.open_gates(&params, &mut results);
        let (columns, varies) = (results.columns(), self.dependents(&params));
        self.mark_lazy(&columns);
        let parts = self.parts(&columns, &varies);
        let rest = self.rest(&parts, &mut results, first_input);

        // A call is still made only for the items whose branches may lead to it.
        let cut: Vec<_> = self.ids().filter(|id| parts[id.index()] == Part::Cut).collect();
        let demands = self.demands(&columns, &cut, |condition| !varies[condition.index()]);
        let guarded = |node: NodeId| {
            if !self[node].is_lazy {
                return node;
            }
            let is_unneeded = self.not(demands[&node]);
            let guarded = self.unless(is_unneeded, node);
            self.column(guarded)
        };
        let invariants: Vec<_> = cut.into_iter().map(guarded).collect();
        self.mark_lazy(&invariants);
        Staged { first: self, invariants, rest, results }
    }

    /// Where `params` decide only which items a model scores, it scores them all.
    fn open_gates(&mut self, params: &[NodeId], results: &mut Results) {
        let mut current = Vec::from_iter(self.ids());
        for model in self.models() {
            let (model, varies) = (current[model.index()], self.dependents(params));
            let (op, mut operands) = (self[model].op.clone(), self[model].operands.clone());
            if varies[operands[0].index()] && operands[1..].iter().all(|it| !varies[it.index()]) {
                (self.origin, operands[0]) = (self[model].origin, self.flag(true));
                let open = self.add(op, Kind::Double, &operands);
                self.replace(&mut current, model, open);
            }
        }
        results.roles().for_each(|(_, node)| *node = current[node.index()]);
    }

    fn parts(&self, results: &[NodeId], varies: &[bool]) -> Vec<Part> {
        // The number of an interned text means nothing in another run.
        let mut is_interned = vec![false; self.len()];
        for id in self.ids().filter(|&id| self[id].kind == Kind::Long) {
            is_interned[id.index()] = self[id].op == Op::Native(Native::Intern)
                || self[id].op != Op::Groups
                    && self[id].operands.iter().any(|it| is_interned[it.index()]);
        }
        let part = |id: NodeId| {
            let node = &self[id];
            let is_free = node.is_leaf() || node.op == Op::Spread;
            let can_be_kept = node.kind != Kind::Text
                && !is_interned[id.index()]
                && (node.is_per_item || !node.is_lazy);
            if can_be_kept && !is_free && !varies[id.index()] { Part::Cut } else { Part::Rest }
        };
        let mut parts = vec![Part::NotInRest; self.len()];
        results.iter().for_each(|&id| parts[id.index()] = part(id));
        for id in self.ids().rev() {
            if parts[id.index()] == Part::Rest {
                self[id].operands.iter().for_each(|&it| parts[it.index()] = part(it));
            }
        }
        parts
    }

    /// Also moves `results` to the new graph.
    fn rest(&self, parts: &[Part], results: &mut Results, first_input: InputId) -> Graph {
        let (names, collections) = (self.names.clone(), self.collections.clone());
        let mut rest = Graph { names, collections, ..Graph::new() };
        let (mut copies, mut next_input) = (Vec::from_iter(self.ids()), first_input);
        for id in self.ids() {
            let node = &self[id];
            rest.origin = node.origin;
            copies[id.index()] = match parts[id.index()] {
                Part::NotInRest => continue,
                Part::Cut => {
                    let input = rest.leaf(Op::Input(next_input), node.kind, node.is_per_item);
                    next_input.0 += 1;
                    rest.readable(input)
                }
                Part::Rest => {
                    let operands: Operands =
                        node.operands.iter().map(|it| copies[it.index()]).collect();
                    rest.intern(node.op.clone(), node.kind, operands, node.is_per_item)
                }
            };
        }
        results.roles().for_each(|(_, node)| *node = copies[node.index()]);
        rest.mark_lazy(&results.columns());
        rest
    }
}
