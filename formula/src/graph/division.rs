//! `%`, and quotients that are rounded to whole numbers. Both are exact on integers of 64 bits.

use dsvm_compiler::scalar::BinaryOp::{Add, Div, DivU, Mul, Rem, RemU, Sub};
use dsvm_compiler::scalar::{Cond, MathFn, UnaryOp};

use super::integers::Integer;
use super::interval::Interval;
use super::{Graph, NodeId, Sensitive, Sort, Term};

/// A position in the graph's list of dividends and divisors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QuotientId(usize);

impl Graph {
    /// `lhs / rhs` is a double. If both are integers they are kept, in case `floor` follows.
    pub fn quotient(&mut self, lhs: Term, rhs: Term) -> Term {
        let term = self.numeric(&[lhs, rhs], |graph, all| graph.arithmetic(Div, all[0], all[1]));
        let operands = match lhs.sort {
            Sort::Quotient(QuotientId(earlier)) if rhs.is_integer() => {
                let [dividend, divisor] = self.quotients[earlier];
                [dividend, self.calculate(Mul, divisor, rhs)]
            }
            _ if lhs.is_integer() && rhs.is_integer() => [lhs, rhs],
            _ => return term,
        };
        self.quotients.push(operands);
        Term { sort: Sort::Quotient(QuotientId(self.quotients.len() - 1)), ..term }
    }

    /// `function` of the quotient `term`, where that is `Floor`, `Ceil` or `Trunc`.
    pub fn whole_quotient(&mut self, function: MathFn, term: Term, id: QuotientId) -> Term {
        let [dividend, divisor] = self.quotients[id.0].map(|it| self.integer(it));
        let is_exact = self.can_divide(dividend, divisor);
        let signs = [dividend, divisor].map(|it| self.is_negative(it));
        let is_negative = self.compare(Cond::Ne, signs[0], signs[1]);

        let [numerator, denominator] = self.magnitudes(dividend, divisor);
        let mut size = self.wrapping(DivU, numerator, denominator);
        if function != MathFn::Trunc {
            let (rest, zero) = (self.wrapping(RemU, numerator, denominator), self.long(0));
            let has_rest = self.compare(Cond::Ne, rest, zero);
            let is_outward =
                if function == MathFn::Floor { is_negative } else { self.not(is_negative) };
            let (grows, one) = (self.and(has_rest, is_outward), self.long(1));
            let step = self.select(grows, one, zero);
            size = self.wrapping(Add, size, step);
        }

        let mut estimate = self.math(function, &[term.value]);
        let [bits, exact] = self.signed(is_negative, size);
        // One division of integers that doubles hold never rounds across a whole number.
        let is_one_division =
            self[term.value].operands[..] == [dividend.estimate, divisor.estimate];
        if dividend.is_wide() || divisor.is_wide() || !is_one_division {
            estimate = self.corrected(estimate, exact, is_exact);
        }
        let range = Interval::up_to(dividend.range.magnitude());
        let is_typed = dividend.is_typed || divisor.is_typed;
        let integer = Integer { bits, estimate, is_exact, range, may_cancel: false, is_typed };
        Term::of_integer(integer, term.missing)
    }

    /// `lhs % rhs`, which has the sign of `lhs`.
    pub fn remainder(&mut self, lhs: Term, rhs: Term) -> Term {
        let is_huge = |it: i128| !Interval::DIVISIBLE.contains(it);
        let is_by_huge = matches!(rhs.sort, Sort::Literal(Some(divisor)) if is_huge(divisor));
        if !lhs.is_integer() || !rhs.is_integer() || is_by_huge {
            return self.real_remainder(MathFn::Fmod, lhs, rhs);
        }
        let missing = self.any_missing(&[lhs, rhs]);
        let [dividend, divisor] = [lhs, rhs].map(|it| self.integer(it));
        let [bits, exact] = if dividend.range.union(divisor.range).is_within(Interval::SIGNED) {
            let denominator = self.unless_zero(divisor.bits);
            let bits = self.wrapping(Rem, dividend.bits, denominator);
            [bits, self.unary(UnaryOp::I64ToF64, bits)]
        } else {
            let [numerator, denominator] = self.magnitudes(dividend, divisor);
            let size = self.wrapping(RemU, numerator, denominator);
            let is_negative = self.is_negative(dividend);
            self.signed(is_negative, size)
        };
        let (is_exact, nan) = (self.can_divide(dividend, divisor), self.number(f64::NAN));
        let estimate = self.select(is_exact, exact, nan);

        let too_large = [dividend, divisor].map(|it| self.is_beyond_64_bits(it));
        let is_wrong = self.or(too_large[0], too_large[1]);
        let [bits, estimate] =
            [bits, estimate].map(|it| self.checked(it, Sensitive::Remainder, is_wrong, missing));
        let largest = Interval::up_to((divisor.range.magnitude() - 1).max(0));
        let range = dividend.range.union(Interval::up_to(0)).clamped(largest);
        let is_typed = dividend.is_typed || divisor.is_typed;
        let integer = Integer { bits, estimate, is_exact, range, may_cancel: false, is_typed };
        Term::of_integer(integer, missing)
    }

    /// A remainder in doubles, which is all wrong if an operand was rounded at all.
    pub fn real_remainder(&mut self, function: MathFn, lhs: Term, rhs: Term) -> Term {
        let missing = self.any_missing(&[lhs, rhs]);
        let operands = [lhs, rhs].map(|it| self.double(it));
        let is_wrong = self.is_any_rounded(&operands);
        let value = self.math(function, &operands);
        let value = self.checked(value, Sensitive::Remainder, is_wrong, missing);
        Term { value, missing, sort: Sort::Number }
    }

    /// Whether it is exact, and its bits and its sign say all of it.
    pub fn has_64_bits(&mut self, integer: Integer) -> NodeId {
        if integer.range.is_within(Interval::DIVISIBLE) {
            return integer.is_exact;
        }
        let [high, low] = self.halves(integer);
        let [limit, negative_limit] = [1.0, -1.0].map(|sign| self.number(sign * u64::MAX as f64));
        let is_below_limit = self.compare(Cond::Lt, high, limit);
        let shortfall = self.arithmetic(Sub, negative_limit, high);
        let is_above_limit = self.compare(Cond::Lt, shortfall, low);
        let is_in_range = self.and(is_below_limit, is_above_limit);
        self.and(integer.is_exact, is_in_range)
    }

    /// The infinity or NaN of a division by zero does not count.
    pub fn is_beyond_64_bits(&mut self, integer: Integer) -> NodeId {
        let fits = self.has_64_bits(integer);
        let (does_not_fit, is_finite) = (self.not(fits), self.is_finite(integer.estimate));
        self.and(does_not_fit, is_finite)
    }

    fn can_divide(&mut self, dividend: Integer, divisor: Integer) -> NodeId {
        let [first, second] = [dividend, divisor].map(|it| self.has_64_bits(it));
        let (both_fit, zero) = (self.and(first, second), self.long(0));
        let is_not_zero = self.compare(Cond::Ne, divisor.bits, zero);
        self.and(both_fit, is_not_zero)
    }

    /// Both as `unsigned long`s that can be divided.
    fn magnitudes(&mut self, dividend: Integer, divisor: Integer) -> [NodeId; 2] {
        let [numerator, denominator] =
            [dividend, divisor].map(|it| self.integer_magnitude(it).bits);
        [numerator, self.unless_zero(denominator)]
    }

    /// Both arms of a choice are computed, so no division may trap.
    fn unless_zero(&mut self, divisor: NodeId) -> NodeId {
        let [zero, one] = [0, 1].map(|it| self.long(it));
        let is_zero = self.compare(Cond::Eq, divisor, zero);
        self.select(is_zero, one, divisor)
    }

    /// The bits and the double of the integer with this sign and this unsigned `size`.
    fn signed(&mut self, is_negative: NodeId, size: NodeId) -> [NodeId; 2] {
        let (double, zero) = (self.unary(UnaryOp::U64ToF64, size), self.number(0.0));
        let negated = self.arithmetic(Sub, zero, double);
        [self.negated_if(is_negative, size), self.select(is_negative, negated, double)]
    }
}
