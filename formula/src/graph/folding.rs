//! Work that can be done at load, with just the bits that it would have had later.

use dsvm_compiler::scalar::{BinaryOp, Class, Cond, MathFn};
use smallvec::SmallVec;

use super::{Graph, Kind, NodeId, Op};

impl Graph {
    pub(super) fn fold(&mut self, op: &Op, kind: Kind, operands: &[NodeId]) -> Option<NodeId> {
        let known: SmallVec<[Option<u64>; 3]> = operands.iter().map(|&it| self.bits(it)).collect();
        let bits = match (op, &known[..]) {
            (Op::Arithmetic(op), &[Some(lhs), Some(rhs)]) => op.eval(Class::F64, lhs, rhs)?,
            (Op::Wrapping(op), &[Some(lhs), Some(rhs)]) => op.eval(Class::I64, lhs, rhs)?,
            (Op::Unary(op), &[Some(operand)]) => op.eval(operand),
            (Op::Math(function), &[Some(first)]) => function.eval(first, first),
            (Op::Math(function), &[Some(first), Some(second)]) => function.eval(first, second),
            (Op::Math(MathFn::Pow), &[_, Some(exponent)]) => {
                return self.fold_power(operands[0], exponent);
            }
            (Op::Compare(cond), &[Some(lhs), Some(rhs)]) => {
                let class =
                    if self[operands[0]].kind == Kind::Double { Class::F64 } else { Class::I64 };
                Cond::eval(*cond, class, lhs, rhs).into()
            }
            (Op::Not, &[Some(operand)]) => operand ^ 1,
            (Op::Not, _) if self[operands[0]].op == Op::Not => {
                return Some(self[operands[0]].operands[0]);
            }
            (Op::And | Op::Or, _) => return self.fold_logic(op, [operands[0], operands[1]]),
            (Op::Select, _) => {
                return self.fold_select(kind, [operands[0], operands[1], operands[2]]);
            }
            _ => return None,
        };
        Some(self.constant(kind, bits))
    }

    /// `pow` promises both of these.
    fn fold_power(&mut self, base: NodeId, exponent: u64) -> Option<NodeId> {
        match f64::from_bits(exponent) {
            1.0 => Some(base),
            2.0 => Some(self.arithmetic(BinaryOp::Mul, base, base)),
            _ => None,
        }
    }

    fn fold_logic(&self, op: &Op, [lhs, rhs]: [NodeId; 2]) -> Option<NodeId> {
        let deciding = u64::from(*op == Op::Or);
        let dual = if *op == Op::Or { Op::And } else { Op::Or };
        [(lhs, rhs), (rhs, lhs)].into_iter().find_map(|(one, other)| match self.bits(one) {
            Some(bits) => Some(if bits == deciding { one } else { other }),
            // `a || a && b` is `a`.
            None if self[other].op == dual
                && self[other].operands.contains(&one)
                && !self[other].has_effects() =>
            {
                Some(one)
            }
            None => (one == other
                || (self[other].op == *op && self[other].operands.contains(&one)))
            .then_some(other),
        })
    }

    fn fold_select(
        &mut self,
        kind: Kind,
        [condition, then, otherwise]: [NodeId; 3],
    ) -> Option<NodeId> {
        if let Some(holds) = self.bits(condition).or((then == otherwise).then_some(1)) {
            return Some(if holds == 1 { then } else { otherwise });
        }
        if self[condition].op == Op::Not {
            return Some(self.select(self[condition].operands[0], otherwise, then));
        }
        if kind != Kind::Flag || self[then].has_effects() || self[otherwise].has_effects() {
            return None;
        }
        let opposite = self.not(condition);
        match (self.bits(then), self.bits(otherwise)) {
            (Some(1), _) => Some(self.or(condition, otherwise)),
            (Some(_), _) => Some(self.and(opposite, otherwise)),
            (_, Some(1)) => Some(self.or(opposite, then)),
            (_, Some(_)) => Some(self.and(condition, then)),
            _ => None,
        }
    }
}
