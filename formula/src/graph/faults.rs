//! Refusing a batch in which a rounded integer would decide a result.
//!
//! A [`Op::Checked`] node marks each place where that can happen. Both arms of a choice are
//! computed, so a check fails the batch only if the item's branches lead to it.

use dsvm_compiler::scalar::BinaryOp::{Add, Max};
use dsvm_compiler::scalar::{Cond, UnaryOp};
use strum::VariantArray;

use super::{Graph, Kind, Node, NodeId, Op, Results};
use crate::source::FormulaId;

/// An operation whose result depends on the last digit of an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, VariantArray)]
pub enum Sensitive {
    Remainder,
    Equality,
    Rank,
}

/// A check that has failed. A column holds it as a positive number, and 0 for none.
pub struct Fault {
    pub formula: FormulaId,
    pub operation: Sensitive,
}

impl Fault {
    /// The code with which [`Graph::fail_on_nan`] fails an item.
    pub const NAN_INPUT: f64 = -1.0;

    fn code(&self) -> f64 {
        (1 + self.formula.0 * Sensitive::VARIANTS.len() + self.operation as usize) as f64
    }

    pub fn of_code(code: f64) -> Option<Fault> {
        let (number, kinds) = ((code as usize).checked_sub(1)?, Sensitive::VARIANTS.len());
        let operation = Sensitive::VARIANTS[number % kinds];
        Some(Fault { formula: FormulaId(number / kinds), operation })
    }
}

impl Sensitive {
    pub fn described(self) -> &'static str {
        match self {
            Sensitive::Remainder => "`%`",
            Sensitive::Equality => "a test for equality",
            Sensitive::Rank => "a rank",
        }
    }
}

impl Graph {
    /// `value`, which must not be used where `is_wrong` holds, unless it is `missing` anyway.
    pub fn checked(
        &mut self,
        value: NodeId,
        operation: Sensitive,
        is_wrong: NodeId,
        missing: NodeId,
    ) -> NodeId {
        if self.bits(is_wrong) == Some(0) {
            return value;
        }
        let is_present = self.not(missing);
        let fails = self.and(is_wrong, is_present);
        self.add(Op::Checked(operation), self[value].kind, &[value, fails])
    }

    /// A column with each item's [`Fault`] in computing `results`, unless there can be none.
    pub fn faults(&mut self, results: &[NodeId]) -> Option<NodeId> {
        let mut is_reached = vec![false; self.len()];
        results.iter().for_each(|result| is_reached[result.index()] = true);
        let mut checked = Vec::new();
        for id in self.ids().rev() {
            if is_reached[id.index()] && self[id].has_checks {
                self[id].operands.iter().for_each(|operand| is_reached[operand.index()] = true);
                checked.push(id);
            }
        }

        let none = self.number(0.0);
        let (mut faults, mut total) = (vec![none; self.len()], none);
        for id in checked.into_iter().rev() {
            let operands = self[id].operands.clone();
            let of = |at: usize| faults[operands[at].index()];
            let all = (0..operands.len()).map(of);
            faults[id.index()] = match self[id].op {
                Op::Checked(operation) => {
                    let code = self.number(Fault { formula: self[id].origin, operation }.code());
                    let own = self.select(operands[1], code, none);
                    self.worst(of(0), [own])
                }
                Op::Select => {
                    let of_arm = self.select(operands[0], of(1), of(2));
                    self.worst(of(0), [of_arm])
                }
                // It needs its operands for every item, whichever branch it stands in.
                ref op if op.is_over_batch() => {
                    total = self.worst(total, all);
                    none
                }
                _ => self.worst(none, all),
            };
        }
        total = self.worst(total, results.iter().map(|result| faults[result.index()]));
        (total != none).then(|| self.column(total))
    }

    /// Makes an item fail if one of its inputs is NaN, unless the graph [has costly work](Graph::has_costly_work).
    pub fn fail_on_nan(&mut self, results: &mut Results) {
        let is_column = |&id: &NodeId| {
            matches!(self[id], Node { op: Op::Input(_), kind: Kind::Double, is_per_item: true, .. })
        };
        let columns: Vec<_> = self.ids().filter(is_column).collect();
        if columns.is_empty() || self.has_costly_work() {
            return;
        }
        // A sum of magnitudes is NaN just if a term is.
        let magnitudes: Vec<_> =
            columns.into_iter().map(|it| self.unary(UnaryOp::AbsF64, it)).collect();
        let sum =
            magnitudes[1..].iter().fold(magnitudes[0], |sum, &it| self.arithmetic(Add, sum, it));
        let (is_nan, code) = (self.compare(Cond::Ne, sum, sum), self.number(Fault::NAN_INPUT));
        let otherwise = results.faults.unwrap_or_else(|| self.number(0.0));
        results.faults = Some(self.select(is_nan, code, otherwise));
    }

    /// Whether it calls a model or a user's function, neither of which should be done in vain.
    pub fn has_costly_work(&self) -> bool {
        self.ids().any(|id| matches!(self[id].op, Op::Call(_) | Op::Model(_)))
    }

    fn worst(&mut self, first: NodeId, others: impl IntoIterator<Item = NodeId>) -> NodeId {
        others.into_iter().fold(first, |worst, other| {
            if self.is_zero(other) || other == worst {
                worst
            } else if self.is_zero(worst) {
                other
            } else {
                self.arithmetic(Max, worst, other)
            }
        })
    }
}
