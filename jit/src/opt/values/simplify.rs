//! Rewrites of one instruction at a time. Each gives exactly the same bits for every input, so
//! floats are left nearly alone: even `x + 0.0` is not `x`.

use dsvm_compiler::limits::OBJECT_BYTES;
use dsvm_compiler::scalar::{BinaryOp, Class, Cond, MathFn, UnaryOp};

use super::numbering::Numbering;
use crate::ir::{Address, Inst, Proof, Test, Value};

pub enum Simplified {
    To(Value),
    Keep(Inst),
}

#[derive(Clone, Copy)]
pub enum Decided {
    /// The outcome, and why.
    Known(bool, Proof),
    Depends(Test),
}

impl Numbering<'_> {
    pub fn simplify(&mut self, inst: Inst) -> Simplified {
        let simpler = match inst {
            Inst::Unary(op, operand) => self.unary(op, operand),
            Inst::Binary(op, class, lhs, rhs) => self.binary(op, class, lhs, rhs),
            Inst::Divide(op, class, [lhs, rhs], _) => {
                let known = self.function.bits(lhs).zip(self.function.bits(rhs));
                let bits = known.and_then(|(lhs, rhs)| op.eval(class, lhs, rhs));
                bits.map(|bits| self.function.constant(class, bits))
            }
            Inst::Both(only, Proof::ALWAYS) | Inst::Both(Proof::ALWAYS, only) => Some(only.0),
            Inst::Both(first, second) => (first == second).then_some(first.0),
            Inst::Condition(test) => match self.simplify_test(test) {
                Decided::Known(holds, _) => holds.then_some(Proof::ALWAYS.0),
                Decided::Depends(test) => return Simplified::Keep(Inst::Condition(test)),
            },
            Inst::Math(MathFn::Pow, base, exponent)
                if self.function.bits(exponent) == Some(2_f64.to_bits()) =>
            {
                Some(self.add(Inst::Binary(BinaryOp::Mul, Class::F64, base, base)))
            }
            Inst::Math(function, first, second) => {
                let known = self.function.bits(first).zip(self.function.bits(second));
                known.map(|(first, second)| {
                    self.function.constant(Class::F64, function.eval(first, second))
                })
            }
            Inst::Widen(operand, _) => self
                .function
                .bits(operand)
                .map(|bits| self.function.constant(Class::I64, UnaryOp::ZeroExtend.eval(bits))),
            Inst::Reinterpret(class, operand) if class == self.function.class(operand) => {
                Some(operand)
            }
            Inst::Select(test, class, values) => match self.decide(test) {
                Decided::Known(holds, _) => Some(values[usize::from(!holds)]),
                Decided::Depends(test) => return self.select(test, class, values),
            },
            Inst::Compare(test) => match self.decide(test) {
                Decided::Known(holds, _) => Some(self.function.constant(Class::I32, holds.into())),
                Decided::Depends(test) => return Simplified::Keep(Inst::Compare(test)),
            },
            Inst::Offset(at) => {
                let at = self.address(at);
                match (&self.function[at.base], at.index) {
                    // A region's address may be used anywhere, so it can stand only for one that needs no proof.
                    (&Inst::Region(region, start), None)
                        if at.proof == Proof::ALWAYS
                            && (0..=OBJECT_BYTES as i32 - start as i32).contains(&at.offset) =>
                    {
                        Some(self.function.region(region, start + at.offset as u32))
                    }
                    _ => return Simplified::Keep(Inst::Offset(at)),
                }
            }
            Inst::Load(kind, at) => return Simplified::Keep(Inst::Load(kind, self.address(at))),
            Inst::Store(kind, at, value) => {
                return Simplified::Keep(Inst::Store(kind, self.address(at), value));
            }
            _ => None,
        };
        simpler.map_or(Simplified::Keep(inst), Simplified::To)
    }

    fn with_constant(&mut self, op: BinaryOp, class: Class, lhs: Value, bits: u64) -> Value {
        let rhs = self.function.constant(class, bits);
        self.add(Inst::Binary(op, class, lhs, rhs))
    }

    fn unary(&mut self, op: UnaryOp, operand: Value) -> Option<Value> {
        match (op, &self.function[operand]) {
            (_, &Inst::Const(_, bits)) => Some(self.function.constant(op.output(), op.eval(bits))),
            (
                UnaryOp::Truncate,
                &Inst::Unary(UnaryOp::SignExtend | UnaryOp::ZeroExtend, narrow)
                | &Inst::Widen(narrow, _),
            ) => Some(narrow),
            (
                UnaryOp::I64ToF32 | UnaryOp::I64ToF64,
                &Inst::Unary(UnaryOp::SignExtend, narrow) | &Inst::Widen(narrow, _),
            ) => Some(self.add(Inst::Convert(op.output(), narrow))),
            // A double has more than twice the digits of a float, so rounding twice changes no root.
            (UnaryOp::F64ToF32, &Inst::Unary(UnaryOp::SqrtF64, wide)) => {
                match self.function[wide] {
                    Inst::Unary(UnaryOp::F32ToF64, narrow) => {
                        Some(self.add(Inst::Unary(UnaryOp::SqrtF32, narrow)))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn select(&mut self, test: Test, class: Class, [then, otherwise]: [Value; 2]) -> Simplified {
        let ordered = if test.cond.is_greater() { test.swap() } else { test };
        let extremes = match ordered.cond {
            Cond::Lt | Cond::Le if class.is_integer() => Some([BinaryOp::Min, BinaryOp::Max]),
            Cond::LtU | Cond::LeU if class.is_integer() => Some([BinaryOp::MinU, BinaryOp::MaxU]),
            _ => None,
        };
        let inst = match (extremes, [then, otherwise].map(|value| self.function.bits(value))) {
            _ if then == otherwise => return Simplified::To(then),
            (_, [Some(1), Some(0)]) if class == Class::I32 => Inst::Compare(test),
            (_, [Some(1), Some(0)]) if class == Class::I64 => {
                Inst::Widen(self.add(Inst::Compare(test)), Proof::ALWAYS)
            }
            (_, [Some(0), Some(1)]) if class == Class::I32 => Inst::Compare(test.negate()),
            (Some([least, _]), _) if [ordered.lhs, ordered.rhs] == [then, otherwise] => {
                Inst::Binary(least, class, then, otherwise)
            }
            (Some([_, greatest]), _) if [ordered.lhs, ordered.rhs] == [otherwise, then] => {
                Inst::Binary(greatest, class, then, otherwise)
            }
            _ if let Some(magnitude) = self.magnitude(test, [then, otherwise]) => magnitude,
            _ => match self
                .conditional_sum(test, then, otherwise)
                .or_else(|| self.conditional_sum(test.negate(), otherwise, then))
            {
                Some(sum) => sum,
                None => return Simplified::Keep(Inst::Select(test, class, [then, otherwise])),
            },
        };
        Simplified::To(self.add(inst))
    }

    /// `x < 0 ? -x : x` is `abs(x)`, for an `I32`.
    fn magnitude(&self, test: Test, [then, otherwise]: [Value; 2]) -> Option<Inst> {
        let [negated, plain] = match (test.cond, self.function.bits(test.rhs)?) {
            (Cond::Lt | Cond::Le, 0) => [then, otherwise],
            (Cond::Gt | Cond::Ge, 0) => [otherwise, then],
            _ => return None,
        };
        let is_magnitude =
            plain == test.lhs && self.function[negated] == Inst::Unary(UnaryOp::NegI32, plain);
        is_magnitude.then_some(Inst::Unary(UnaryOp::AbsI32, plain))
    }

    /// `test ? total + x : total` is `total + (test ? x : 0)`, which a loop need not wait for.
    fn conditional_sum(&mut self, test: Test, sum: Value, total: Value) -> Option<Inst> {
        let Inst::Binary(BinaryOp::Add, class, lhs, rhs) = self.function[sum] else { return None };
        let is_tested = [test.lhs, test.rhs].iter().any(|it| [sum, total].contains(it));
        if class.is_float() || is_tested || ![lhs, rhs].contains(&total) {
            return None;
        }
        let values = [if lhs == total { rhs } else { lhs }, self.function.constant(class, 0)];
        Some(Inst::Binary(BinaryOp::Add, class, total, self.add(Inst::Select(test, class, values))))
    }

    fn binary(&mut self, op: BinaryOp, class: Class, lhs: Value, rhs: Value) -> Option<Value> {
        match (self.function.bits(lhs), self.function.bits(rhs)) {
            (Some(lhs), Some(rhs)) => {
                Some(self.function.constant(class, op.eval(class, lhs, rhs)?))
            }
            (Some(_), None) if op.is_commutative() => {
                Some(self.add(Inst::Binary(op, class, rhs, lhs)))
            }
            (None, Some(bits)) if class.is_integer() => {
                self.integer_with_constant(op, class, lhs, bits)
            }
            (None, Some(bits)) if class == Class::F64 => {
                self.double_with_constant(op, lhs, f64::from_bits(bits))
            }
            (None, None) if op.is_commutative() && lhs > rhs => {
                Some(self.add(Inst::Binary(op, class, rhs, lhs)))
            }
            (None, None)
                if lhs == rhs
                    && class.is_integer()
                    && matches!(op, BinaryOp::Sub | BinaryOp::Xor) =>
            {
                Some(self.function.constant(class, 0))
            }
            _ => None,
        }
    }

    fn integer_with_constant(
        &mut self,
        op: BinaryOp,
        class: Class,
        lhs: Value,
        bits: u64,
    ) -> Option<Value> {
        use BinaryOp::*;
        let count_mask = u64::from(class.bits() - 1);
        Some(match (op, bits as i64) {
            (Add | Or | Xor | Shl | Shr | ShrU, 0) | (Mul, 1) | (And, -1) => lhs,
            (Mul | And, 0) => self.function.constant(class, 0),
            (Sub, _) => self.with_constant(Add, class, lhs, bits.wrapping_neg()),
            (Mul, _) if bits.is_power_of_two() => {
                self.with_constant(Shl, class, lhs, bits.ilog2().into())
            }
            (Shl | Shr | ShrU, _) if bits > count_mask => {
                self.with_constant(op, class, lhs, bits & count_mask)
            }
            (Add | Mul | And | Or | Xor, _) => {
                let (inner, earlier) = self.function.split(op, lhs)?;
                self.with_constant(op, class, inner, op.eval(class, earlier as u64, bits)?)
            }
            _ => return None,
        })
    }

    fn double_with_constant(&mut self, op: BinaryOp, lhs: Value, constant: f64) -> Option<Value> {
        let is_power_of_two = constant.to_bits() << 12 == 0 && constant.is_normal();
        match op {
            BinaryOp::Mul if constant == 2.0 => {
                Some(self.add(Inst::Binary(BinaryOp::Add, Class::F64, lhs, lhs)))
            }
            // The reciprocal is exact, so both round the same real number.
            BinaryOp::Div if is_power_of_two && constant.recip().is_normal() => {
                Some(self.with_constant(BinaryOp::Mul, Class::F64, lhs, constant.recip().to_bits()))
            }
            _ => None,
        }
    }

    pub fn simplify_test(&mut self, test: Test) -> Decided {
        let Test { cond, class, lhs, rhs } = test;
        let is_equality = matches!(cond, Cond::Eq | Cond::Ne);
        let simpler = match (self.function.bits(lhs), self.function.bits(rhs)) {
            (Some(lhs), Some(rhs)) => {
                return Decided::Known(cond.eval(class, lhs, rhs), Proof::ALWAYS);
            }
            (Some(_), None) => Some(test.swap()),
            (None, Some(0)) if is_equality && !class.is_float() => match self.function[lhs] {
                Inst::Region(..) | Inst::Offset(_) => {
                    return Decided::Known(cond == Cond::Ne, Proof::ALWAYS);
                }
                Inst::Compare(inner) => Some(if cond == Cond::Ne { inner } else { inner.negate() }),
                _ => self.multiple_of_power_of_two(test).or_else(|| self.narrowed(test)),
            },
            _ => self.narrowed(test),
        };
        simpler.map_or(Decided::Depends(test), |simpler| self.simplify_test(simpler))
    }

    /// `x % 8 == 0` is `(x & 7) == 0`, whatever the sign of `x`.
    fn multiple_of_power_of_two(&mut self, test: Test) -> Option<Test> {
        let (dividend, divisor) = self.function.split(BinaryOp::Rem, test.lhs)?;
        let divisor = Some(divisor as u64).filter(|it| it.is_power_of_two())?;
        Some(Test {
            lhs: self.with_constant(BinaryOp::And, test.class, dividend, divisor - 1),
            ..test
        })
    }

    /// Sign extension keeps both orders, so two extended values compare as they did before.
    fn narrowed(&mut self, test: Test) -> Option<Test> {
        let mut narrow = |value| match self.function[value] {
            Inst::Unary(UnaryOp::SignExtend, narrow) | Inst::Widen(narrow, _) => Some(narrow),
            Inst::Const(Class::I64, bits) if Class::I32.normalize(bits) == bits => {
                Some(self.function.constant(Class::I32, bits))
            }
            _ => None,
        };
        Some(Test {
            cond: test.cond,
            class: Class::I32,
            lhs: narrow(test.lhs)?,
            rhs: narrow(test.rhs)?,
        })
    }

    /// Folds a constant index, and a base that is itself an address, into one addressing mode.
    fn address(&mut self, mut at: Address) -> Address {
        if let Some(index) = at.index.and_then(|index| self.function.bits(index))
            && let Some(moved) = at.moved((index << at.shift) as i64)
        {
            at = Address { index: None, shift: 0, reach: 0, ..moved };
        }
        if let Inst::Offset(inner) = self.function[at.base]
            && let Some(moved) = at.moved(inner.offset.into())
        {
            let folded = match (inner.index, at.index) {
                (None, _) => Address { base: inner.base, ..moved },
                (Some(_), None) => Address { offset: moved.offset, alias: at.alias, ..inner },
                (Some(_), Some(_)) => return at,
            };
            at = Address { proof: Proof(self.add(Inst::Both(inner.proof, at.proof))), ..folded };
        }
        at
    }
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::{count, optimized};

    #[test]
    fn constants_flow_through_variables() {
        assert!(
            optimized("int f() { int a = 6, b = a * 7; return b > 40 ? b : 0; }").contains("42")
        );
    }

    #[test]
    fn float_identities_that_lose_a_sign_or_a_nan_are_not_used() {
        assert_eq!(count("double f(double x) { return x + 0.0; }", "add"), 1);
        assert_eq!(count("double f(double x) { return x * 0.0; }", "mul"), 1);
        assert_eq!(count("double f(double x) { return x / 3.0; }", "div"), 1);
        assert_eq!(count("double f(double x) { return x / 4.0; }", "div"), 0);
    }

    #[test]
    fn a_field_of_an_element_is_one_addressing_mode() {
        let source = "struct P { int x, y; }; P all[9]; int f(int i) { return all[i].y; }";
        assert_eq!(count(source, "address"), 0);
    }

    #[test]
    fn a_root_that_is_wanted_as_a_float_is_taken_as_one() {
        let is_narrow =
            |source| optimized(source).to_lowercase().replace(['_', '.'], "").contains("sqrtf32");
        assert!(is_narrow("float f(float x) { return sqrt(x); }"));
        assert!(!is_narrow("float f(double x) { return sqrt(x); }"));
    }
}
