//! Proofs: the values that say why an access, a widening or a division is safe.
//!
//! Invariant: such an instruction is safe wherever all of its operands are defined, its proof among
//! them. So a pass may move it to any such place, and [`check`](super::check) refuses any other. A pass
//! that drops a guard or a branch replaces its proof by the proofs that decided it. Where it cannot name
//! those, an [`Inst::Anchor`] in the same place is always right.

use super::{Block, Function, Inst, Value};

/// A guard, or an instruction that [is only a proof](Inst::is_only_proof). It takes no register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Proof(pub Value);

impl Proof {
    /// For what is safe everywhere.
    pub const ALWAYS: Proof = Proof(Value(0));
}

impl Function {
    /// The proof that the branch which leads to `block` went that way.
    pub fn edge_proof(&mut self, block: Block) -> Proof {
        let proof = self[block].edge.unwrap_or_else(|| Proof(self.create(Inst::Edge)));
        *self[block].edge.insert(proof)
    }

    /// The proof of all that holds at the start of `block`.
    pub fn anchor_at_start(&mut self, block: Block) -> Proof {
        if self[block].insts.first().is_none_or(|&first| self[first] != Inst::Anchor) {
            let anchor = self.create(Inst::Anchor);
            self[block].insts.insert(0, anchor);
        }
        Proof(self[block].insts[0])
    }

    /// The proof of all that holds at the present end of `block`.
    pub fn append_anchor(&mut self, block: Block) -> Proof {
        Proof(self.append(block, Inst::Anchor))
    }

    /// The conjunction of two proofs, at the end of `block`.
    pub fn append_both(&mut self, block: Block, first: Proof, second: Proof) -> Proof {
        match (first, second) {
            (only, Proof::ALWAYS) | (Proof::ALWAYS, only) => only,
            _ if first == second => first,
            _ => Proof(self.append(block, Inst::Both(first, second))),
        }
    }

    /// Notes that no branch leads straight to `block` any more. `replacement` takes the place of the
    /// proof of that edge.
    pub fn replace_edge_proof(&mut self, block: Block, replacement: Inst) {
        if let Some(Proof(edge)) = self[block].edge.take() {
            self[edge] = replacement;
            self[block].insts.insert(0, edge);
        }
    }

    /// In audit mode, a new instruction which asserts that the instruction `load` would give `value`.
    pub fn recheck(&mut self, load: Value, value: Value) -> Option<Value> {
        let (Some(_), &Inst::Load(kind, at)) = (self.audit, &self[load]) else { return None };
        Some(self.create_like(load, Inst::Recheck(kind, at, value)))
    }
}
