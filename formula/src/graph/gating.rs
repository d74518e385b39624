//! Narrows each model's gate to the items whose branches lead to it.
//!
//! A model scores many items at once, so it cannot be [lazy](Graph::mark_lazy) as other calls are. Its gate
//! is put together from the conditions of the choices that use it. One that itself waits for the model, or for a
//! later one, is left out, which only opens the gate wider.

use foldhash::HashMap;

use super::{Graph, NodeId, Op, Operands};
use crate::limits;

impl Graph {
    pub fn models(&self) -> Vec<NodeId> {
        self.ids().filter(|&id| matches!(self[id].op, Op::Model(_))).collect()
    }

    /// Adds gated copies of the models, and of all that uses them. Gives the node that now stands for each.
    pub(super) fn gate_models(&mut self, results: &[NodeId]) -> Vec<NodeId> {
        let (mut current, models) = (Vec::from_iter(self.ids()), self.models());
        for at in 0..models.len() {
            let now = |all: &[NodeId]| Vec::from_iter(all.iter().map(|it| current[it.index()]));
            let (pending, results) = (now(&models[at..]), now(results));
            let (model, is_late) = (pending[0], self.dependents(&pending));
            (self.origin, self.site) = (self[model].origin, self[model].site);
            let demands = self.demands(&results, &[model], |condition| !is_late[condition.index()]);
            let gated = demands.get(&model).map_or(model, |&demand| self.gated(model, demand));
            if gated != model && self.len() < 2 * limits::OPERATIONS {
                self.replace(&mut current, model, gated);
            }
        }
        current
    }

    /// Whether each node is one of `nodes`, or uses one.
    pub(super) fn dependents(&self, nodes: &[NodeId]) -> Vec<bool> {
        let mut depends = vec![false; self.len()];
        nodes.iter().for_each(|node| depends[node.index()] = true);
        for id in self.ids() {
            depends[id.index()] |= self[id].operands.iter().any(|it| depends[it.index()]);
        }
        depends
    }

    /// For `models` and all that uses them, a flag that holds for every item whose `results` need it.
    pub fn demands(
        &mut self,
        results: &[NodeId],
        models: &[NodeId],
        may_use: impl Fn(NodeId) -> bool,
    ) -> HashMap<NodeId, NodeId> {
        let (depends, ids, always) = (self.dependents(models), self.ids(), self.flag(true));
        let mut demands: HashMap<_, _> =
            results.iter().filter(|it| depends[it.index()]).map(|&it| (it, always)).collect();
        for id in ids.rev() {
            let Some(&demand) = demands.get(&id) else { continue };
            let operands = self[id].operands.clone();
            for (position, &operand) in
                operands.iter().enumerate().filter(|it| depends[it.1.index()])
            {
                let needed = match &self[id].op {
                    Op::Select if position > 0 && may_use(operands[0]) => {
                        let is_taken =
                            if position == 1 { operands[0] } else { self.not(operands[0]) };
                        self.and_then(demand, is_taken)
                    }
                    Op::Model(_) => demand,
                    op if op.is_over_batch() => always,
                    _ => demand,
                };
                let earlier = demands.get(&operand).copied();
                demands.insert(operand, earlier.map_or(needed, |earlier| self.or(earlier, needed)));
            }
        }
        demands
    }

    /// `first && second`, which makes the calls of `second` only where `first` holds.
    fn and_then(&mut self, first: NodeId, second: NodeId) -> NodeId {
        let never = self.flag(false);
        self.select(first, second, never)
    }

    fn gated(&mut self, model: NodeId, demand: NodeId) -> NodeId {
        let (op, kind, mut operands) =
            (self[model].op.clone(), self[model].kind, self[model].operands.clone());
        operands[0] = self.and_then(operands[0], demand);
        let is_shut = self.not(operands[0]);
        operands[1..].iter_mut().for_each(|it| *it = self.unless(is_shut, *it));
        operands.iter_mut().for_each(|it| *it = self.readable(*it));
        self.add(op, kind, &operands)
    }

    /// Changes each of `nodes`, which are in order, to a copy that uses `new` in place of `old`.
    pub(super) fn replace(&mut self, nodes: &mut [NodeId], old: NodeId, new: NodeId) {
        let mut copies = HashMap::from_iter([(old, new)]);
        for id in nodes {
            let node = &self[*id];
            let operands: Operands =
                node.operands.iter().map(|it| *copies.get(it).unwrap_or(it)).collect();
            if operands != node.operands {
                let (op, kind, is_per_item) = (node.op.clone(), node.kind, node.is_per_item);
                (self.origin, self.site) = (node.origin, node.site);
                copies.insert(*id, self.intern(op, kind, operands, is_per_item));
            }
            *id = *copies.get(id).unwrap_or(id);
        }
    }
}
