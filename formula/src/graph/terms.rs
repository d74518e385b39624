//! Values as formulas have them, which have a sort and may be missing, in terms of plain nodes.

use dsvm_compiler::scalar::{BinaryOp, Cond, MathFn, UnaryOp};
use smallvec::SmallVec;

use super::division::QuotientId;
use super::integers::Integer;
use super::interval::Interval;
use super::rounding::LostDigits;
use super::{Graph, Kind, NodeId, Op};
use crate::Type;

#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// For an integer this is only its estimate: see [`Graph::double`].
    pub value: NodeId,
    /// Where this holds, `value` means nothing.
    pub missing: NodeId,
    pub sort: Sort,
}

/// All but the last two can serve as doubles. They differ in what else is known of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Number,
    /// A double that came from a `float`.
    Float,
    /// A double as it was written, with its exact value if that is an integer.
    Literal(Option<i128>),
    Integer(Integer),
    /// A double that is one integer divided by another.
    Quotient(QuotientId),
    Condition,
    Text,
    /// A list or a map, whose `value` means nothing.
    Collection(super::CollectionId),
}

impl Kind {
    /// How a value of the host's type `ty` is held.
    pub fn of(ty: Type) -> Kind {
        match ty {
            Type::Bool => Kind::Flag,
            Type::F32 | Type::F64 => Kind::Double,
            Type::Text => Kind::Text,
            _ => Kind::Long,
        }
    }
}

impl Term {
    pub fn of_integer(integer: Integer, missing: NodeId) -> Term {
        Term { value: integer.estimate, missing, sort: Sort::Integer(integer) }
    }

    /// Each node that it has.
    pub fn nodes_mut(&mut self) -> impl Iterator<Item = &mut NodeId> {
        let of_integer = match &mut self.sort {
            Sort::Integer(Integer { bits, estimate, is_exact, .. }) => {
                Some([bits, estimate, is_exact])
            }
            _ => None,
        };
        [&mut self.value, &mut self.missing].into_iter().chain(of_integer.into_iter().flatten())
    }

    /// Whether [`Graph::integer`] takes it.
    pub fn is_integer(&self) -> bool {
        match self.sort {
            Sort::Integer(_) | Sort::Condition => true,
            Sort::Literal(exact) => exact.is_some_and(|it| Interval::EXACT.contains(it)),
            _ => false,
        }
    }
}

impl Graph {
    /// The term for `value`, which has the host's type `ty`.
    pub fn typed(&mut self, ty: Type, value: NodeId, missing: NodeId) -> Term {
        let sort = match (ty, Interval::of(ty)) {
            (_, Some(range)) => {
                return Term::of_integer(self.integer_of_bits(value, range), missing);
            }
            (Type::Bool, _) => Sort::Condition,
            (Type::F32, _) => Sort::Float,
            (Type::Text, _) => Sort::Text,
            _ => Sort::Number,
        };
        Term { value, missing, sort }
    }

    pub fn present(&mut self, value: NodeId, sort: Sort) -> Term {
        Term { value, missing: self.flag(false), sort }
    }

    /// What is the same for all items is kept apart, as one operand. It so stays out of loops,
    /// and formulas that lack the same inputs come to one node.
    pub fn any_missing(&mut self, terms: &[Term]) -> NodeId {
        let mut parts = [self.flag(false); 2];
        for term in terms {
            let [of_item, of_request] = self.by_scope(term.missing);
            parts = [self.or(parts[0], of_item), self.or(parts[1], of_request)];
        }
        self.or(parts[0], parts[1])
    }

    /// `flag` as `a || b`, where `a` is of each item and `b` of the request.
    pub fn by_scope(&mut self, flag: NodeId) -> [NodeId; 2] {
        let never = self.flag(false);
        match (&self[flag].op, &self[flag].operands[..]) {
            _ if !self[flag].is_per_item => [never, flag],
            (Op::Or, &[a, b]) if !self[b].is_per_item => [a, b],
            (Op::Or, &[a, b]) if !self[a].is_per_item => [b, a],
            _ => [flag, never],
        }
    }

    /// The number that `compute` makes of `terms` as doubles. It is missing if any of them is.
    pub fn numeric(
        &mut self,
        terms: &[Term],
        compute: impl FnOnce(&mut Graph, &[NodeId]) -> NodeId,
    ) -> Term {
        let doubles: super::Operands = terms.iter().map(|&term| self.double(term)).collect();
        Term {
            value: compute(self, &doubles),
            missing: self.any_missing(terms),
            sort: Sort::Number,
        }
    }

    pub fn double(&mut self, term: Term) -> NodeId {
        match term.sort {
            Sort::Integer(integer) => self.integer_to_double(integer),
            Sort::Condition => {
                let [one, zero] = [1.0, 0.0].map(|value| self.number(value));
                self.select(term.value, one, zero)
            }
            Sort::Literal(Some(exact))
                if Interval::DIVISIBLE.contains(exact) && exact as f64 as i128 != exact =>
            {
                self.note_rounding(term.value, LostDigits::Alike);
                term.value
            }
            _ => term.value,
        }
    }

    /// The value of a number that is known at load.
    pub fn known_number(&mut self, term: Term) -> Option<f64> {
        let value = self.double(term);
        self.bits(value).map(f64::from_bits).filter(|_| self.bits(term.missing) == Some(0))
    }

    /// The same for an integer.
    pub fn known_integer(&mut self, term: Term) -> Option<i128> {
        let integer =
            term.is_integer().then(|| self.integer(term)).filter(|&it| self.is_always_exact(it))?;
        let (estimate, bits) = (self.known_number(term)? as i128, self.bits(integer.bits)?);
        Some(estimate + i128::from(bits.wrapping_sub(estimate as u64).cast_signed()))
    }

    /// `term`, which must be [an integer](Term::is_integer).
    pub fn integer(&mut self, term: Term) -> Integer {
        match term.sort {
            Sort::Integer(integer) => integer,
            Sort::Literal(Some(exact)) => self.integer_constant(exact),
            Sort::Condition => {
                let [one, zero] = [1, 0].map(|value| self.integer_constant(value));
                let (bits, estimate) =
                    (self.select(term.value, one.bits, zero.bits), self.double(term));
                Integer { bits, estimate, range: Interval::new(0, 1), ..one }
            }
            other => unreachable!("{other:?} is no integer"),
        }
    }

    /// `+`, `-`, `*`, `min` or `max`, which are exact on two integers.
    pub fn calculate(&mut self, op: BinaryOp, lhs: Term, rhs: Term) -> Term {
        if !lhs.is_integer() || !rhs.is_integer() {
            return self.numeric(&[lhs, rhs], |graph, all| graph.arithmetic(op, all[0], all[1]));
        }
        let [left, right] = [lhs, rhs].map(|term| self.integer(term));
        let result = match op {
            BinaryOp::Min | BinaryOp::Max => self.integer_extreme(op, left, right),
            _ => self.integer_arithmetic(op, left, right),
        };
        Term::of_integer(result, self.any_missing(&[lhs, rhs]))
    }

    /// `-term`, `abs(term)` or `sqrt(term)`.
    pub fn apply(&mut self, op: UnaryOp, term: Term) -> Term {
        let exactly = match (op, term.sort) {
            (UnaryOp::NegF64, Sort::Literal(exact)) => {
                // No integer is minus zero.
                let sort = Sort::Literal(exact.filter(|&it| it != 0).map(|it| -it));
                return Term { value: self.unary(op, term.value), sort, ..term };
            }
            (UnaryOp::NegF64, _) if term.is_integer() => Graph::integer_negation,
            (UnaryOp::AbsF64, _) if term.is_integer() => Graph::integer_magnitude,
            _ => return self.numeric(&[term], |graph, all| graph.unary(op, all[0])),
        };
        let integer = self.integer(term);
        Term::of_integer(exactly(self, integer), term.missing)
    }

    /// `base ^ exponent`. The square of an integer is exact, and so is a constant such as `10^9`.
    pub fn power(&mut self, base: Term, exponent: Term) -> Term {
        if let (Sort::Literal(Some(base)), Sort::Literal(Some(exponent))) =
            (base.sort, exponent.sort)
            && let Some(power) = u32::try_from(exponent).ok().and_then(|it| base.checked_pow(it))
            && Interval::DIVISIBLE.contains(power)
        {
            return Term::of_integer(self.integer_constant(power), self.flag(false));
        }
        if exponent.sort == Sort::Literal(Some(2)) {
            return self.calculate(BinaryOp::Mul, base, base);
        }
        let term = self.numeric(&[base, exponent], |graph, all| graph.math(MathFn::Pow, all));
        if base.is_integer() && exponent.is_integer() && self.bits(term.value).is_none() {
            self.note_rounding(term.value, LostDigits::Alike);
        }
        term
    }

    pub fn is_finite(&mut self, double: NodeId) -> NodeId {
        let (size, infinity) = (self.unary(UnaryOp::AbsF64, double), self.number(f64::INFINITY));
        self.compare(Cond::Lt, size, infinity)
    }

    pub fn is_nan(&mut self, term: Term) -> Term {
        let value = match term.sort {
            Sort::Integer(integer) if self.is_always_exact(integer) => self.flag(false),
            Sort::Condition | Sort::Text => self.flag(false),
            _ => self.compare(Cond::Ne, term.value, term.value),
        };
        Term { value, missing: term.missing, sort: Sort::Condition }
    }

    /// The nearest double to `term`, which is NaN where that is missing. For an integer that a double
    /// may not hold, also what it exceeds that double by.
    pub fn with_residual(&mut self, term: Term) -> (NodeId, Option<NodeId>) {
        let Sort::Integer(integer) = term.sort else { return (self.or_nan(term), None) };
        let (nearest, nan) = (self.nearest(integer), self.number(f64::NAN));
        let residual = integer.is_wide().then(|| self.residual(integer));
        let mut or_nan = |node| self.select(term.missing, nan, node);
        (or_nan(nearest), residual.map(or_nan))
    }

    /// The double of `term`, which is NaN where that is missing.
    pub fn or_nan(&mut self, term: Term) -> NodeId {
        let (value, nan) = (self.double(term), self.number(f64::NAN));
        self.select(term.missing, nan, value)
    }

    /// A number holds unless it is zero.
    pub fn condition(&mut self, term: Term) -> Term {
        let value = match term.sort {
            Sort::Condition => term.value,
            Sort::Integer(integer) => {
                let zero = self.integer_constant(0);
                self.compare_integers(Cond::Ne, integer, zero)
            }
            _ => {
                let zero = self.number(0.0);
                self.compare(Cond::Ne, term.value, zero)
            }
        };
        Term { value, sort: Sort::Condition, ..term }
    }

    /// `lhs || rhs` if `deciding` is true, else `lhs && rhs`. A side that has the deciding value
    /// decides, even if the other is missing.
    pub fn logic(&mut self, deciding: bool, lhs: Term, rhs: Term) -> Term {
        let [lhs, rhs] = [lhs, rhs].map(|term| self.condition(term));
        let [left_is_open, right_is_open] = [lhs, rhs].map(|term| {
            let other = if deciding { self.not(term.value) } else { term.value };
            self.or(term.missing, other)
        });
        let is_decided = self.not(left_is_open);
        let right = self.unless(is_decided, rhs.value);
        let value = if deciding { self.or(lhs.value, right) } else { self.and(lhs.value, right) };

        let any_missing = self.any_missing(&[lhs, rhs]);
        let is_unknown = self.and(any_missing, right_is_open);
        let is_unknown = self.unless(is_decided, is_unknown);
        Term { value, missing: self.and(left_is_open, is_unknown), sort: Sort::Condition }
    }

    /// `if(condition, then, otherwise)`, where both are text or neither is.
    pub fn choose(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        let condition = self.condition(condition);
        let arms = self.unified(&[then, otherwise]);
        let mut pick = |then, otherwise| {
            let chosen = self.select(condition.value, then, otherwise);
            self.unless(condition.missing, chosen)
        };
        let value = pick(arms[0].value, arms[1].value);
        let missing = pick(then.missing, otherwise.missing);
        let sort = match (arms[0].sort, arms[1].sort) {
            (Sort::Integer(first), Sort::Integer(second)) => Sort::Integer(Integer {
                bits: pick(first.bits, second.bits),
                estimate: value,
                is_exact: pick(first.is_exact, second.is_exact),
                range: first.range.union(second.range),
                may_cancel: false,
                is_typed: first.is_typed || second.is_typed,
            }),
            (sort, _) => sort,
        };
        Term { value, missing: self.or(condition.missing, missing), sort }
    }

    /// The values of one choice, all in the sort that it has. A chain must be taken whole, or two
    /// literals at its end would make a double of a `float` further up.
    pub fn unified(&mut self, terms: &[Term]) -> SmallVec<[Term; 2]> {
        let are_all = |sort: Sort| terms.iter().all(|term| term.sort == sort);
        if are_all(Sort::Text) || are_all(Sort::Condition) {
            return terms.into();
        }
        let is_float = |term: &Term| match (term.sort, self.bits(term.value).map(f64::from_bits)) {
            (Sort::Literal(_), Some(value)) => f64::from(value as f32) == value,
            (sort, _) => sort == Sort::Float,
        };
        let are_floats =
            terms.iter().any(|it| it.sort == Sort::Float) && terms.iter().all(is_float);
        let are_integers = terms.iter().all(Term::is_integer);
        let convert = |&term: &Term| {
            if are_integers {
                let integer = self.integer(term);
                let estimate = self.integer_to_double(integer);
                Term::of_integer(Integer { estimate, may_cancel: false, ..integer }, term.missing)
            } else {
                let sort = if are_floats { Sort::Float } else { Sort::Number };
                Term { value: self.double(term), sort, ..term }
            }
        };
        terms.iter().map(convert).collect()
    }

    /// `default(term, fallback)`
    pub fn default(&mut self, term: Term, fallback: Term) -> Term {
        let is_nan = self.is_nan(term).value;
        let is_lacking = self.or(term.missing, is_nan);
        let (is_lacking, kept) =
            (self.present(is_lacking, Sort::Condition), self.present(term.value, term.sort));
        self.choose(is_lacking, fallback, kept)
    }
}
