//! Values as formulas have them, which have a sort and may be missing, in terms of plain nodes.

use dsvm_compiler::scalar::{Cond, MathFn, UnaryOp};
use smallvec::SmallVec;

use super::{Graph, Kind, NodeId, Op};
use crate::Type;

#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub value: NodeId,
    /// Where this holds, `value` means nothing.
    pub missing: NodeId,
    pub sort: Sort,
}

/// To arithmetic, all but text are doubles. They differ in how they compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Number,
    /// A double that came from a `float`.
    Float,
    /// A double as it was written, with its exact value if that is an integer.
    Literal(Option<i128>),
    Signed,
    Unsigned,
    /// A choice between integers, which is signed where this node holds and otherwise unsigned.
    Either(NodeId),
    Condition,
    Text,
}

impl Sort {
    pub fn of(ty: Type) -> Sort {
        match ty {
            Type::Bool => Sort::Condition,
            Type::U64 => Sort::Unsigned,
            Type::F32 => Sort::Float,
            Type::F64 => Sort::Number,
            Type::Text => Sort::Text,
            _ => Sort::Signed,
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Sort::Number | Sort::Float | Sort::Literal(_) => Kind::Double,
            Sort::Signed | Sort::Unsigned | Sort::Either(_) => Kind::Long,
            Sort::Condition => Kind::Flag,
            Sort::Text => Kind::Text,
        }
    }

    /// Whether it is an integer's, and can hold `value`.
    pub fn holds(self, value: i128) -> bool {
        match self {
            Sort::Signed => i64::try_from(value).is_ok(),
            Sort::Unsigned => u64::try_from(value).is_ok(),
            Sort::Either(_) => Sort::Signed.holds(value) && Sort::Unsigned.holds(value),
            _ => false,
        }
    }
}

impl Term {
    /// Its bits as a signed and as an unsigned integer.
    pub fn both_ways(self) -> [Term; 2] {
        [Sort::Signed, Sort::Unsigned].map(|sort| Term { sort, ..self })
    }
}

impl Graph {
    /// The first of two results where `is_signed` holds, and otherwise the second.
    pub fn by_sign(
        &mut self,
        is_signed: NodeId,
        [signed, unsigned]: [Term; 2],
        sort: Sort,
    ) -> Term {
        let value = self.select(is_signed, signed.value, unsigned.value);
        Term { value, missing: self.select(is_signed, signed.missing, unsigned.missing), sort }
    }

    pub fn present(&mut self, value: NodeId, sort: Sort) -> Term {
        Term { value, missing: self.flag(false), sort }
    }

    pub fn any_missing(&mut self, terms: &[Term]) -> NodeId {
        let none = self.flag(false);
        terms.iter().fold(none, |any, term| self.or(any, term.missing))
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
            Sort::Signed => self.unary(UnaryOp::I64ToF64, term.value),
            Sort::Unsigned => self.unary(UnaryOp::U64ToF64, term.value),
            Sort::Either(is_signed) => {
                let [signed, unsigned] = term.both_ways().map(|it| self.double(it));
                self.select(is_signed, signed, unsigned)
            }
            Sort::Condition => {
                let [one, zero] = [1.0, 0.0].map(|value| self.number(value));
                self.select(term.value, one, zero)
            }
            _ => term.value,
        }
    }

    /// Exact for an integer and a literal, so that `id % 100` is right for any id.
    pub fn remainder(&mut self, lhs: Term, rhs: Term) -> Term {
        match rhs.sort {
            Sort::Literal(Some(divisor @ 1..)) if lhs.sort.holds(divisor) => {
                if let Sort::Either(is_signed) = lhs.sort {
                    let both = lhs.both_ways().map(|lhs| self.remainder(lhs, rhs));
                    return self.by_sign(is_signed, both, lhs.sort);
                }
                let op = Op::Remainder {
                    divisor: divisor as u64,
                    is_unsigned: lhs.sort == Sort::Unsigned,
                };
                Term { value: self.add(op, Kind::Long, &[lhs.value]), ..lhs }
            }
            _ => self.numeric(&[lhs, rhs], |graph, all| graph.math(MathFn::Fmod, all)),
        }
    }

    /// The double of `term`, which is NaN where that is missing.
    pub fn or_nan(&mut self, term: Term) -> NodeId {
        let (value, nan) = (self.double(term), self.number(f64::NAN));
        self.select(term.missing, nan, value)
    }

    /// A number holds unless it is zero.
    pub fn condition(&mut self, term: Term) -> Term {
        let value = match term.sort.kind() {
            Kind::Flag => term.value,
            kind => {
                let zero = self.constant(kind, 0);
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
            (Sort::Either(first), Sort::Either(second)) => Sort::Either(pick(first, second)),
            (sort, _) => sort,
        };
        Term { value, missing: self.or(condition.missing, missing), sort }
    }

    /// The values of one choice, all in the sort that it has. A chain must be taken whole, or two
    /// literals at its end would make a double of an id further up.
    pub fn unified(&mut self, terms: &[Term]) -> SmallVec<[Term; 2]> {
        let common = self.common_sort(terms);
        let convert = |&term: &Term| {
            let sort = common.unwrap_or_else(|| match term.sort {
                Sort::Either(_) => term.sort,
                Sort::Literal(Some(exact)) => Sort::Either(self.flag(exact < 0)),
                other => Sort::Either(self.flag(other == Sort::Signed)),
            });
            let value = match (term.sort, sort.kind()) {
                (Sort::Literal(Some(exact)), Kind::Long) => self.constant(Kind::Long, exact as u64),
                (_, Kind::Double) => self.double(term),
                _ => term.value,
            };
            Term { value, sort, ..term }
        };
        terms.iter().map(convert).collect()
    }

    /// The sort that all can have without changing how any of them compares. It is none for
    /// integers of which some must be signed and some unsigned.
    fn common_sort(&self, terms: &[Term]) -> Option<Sort> {
        let fits = |sort: Sort, term: &Term| match (sort, term.sort) {
            (Sort::Float, Sort::Literal(_)) => {
                let value = self.bits(term.value).map(f64::from_bits);
                value.is_some_and(|it| f64::from(it as f32) == it)
            }
            (Sort::Either(_), _) => false,
            (_, Sort::Literal(exact)) => exact.is_some_and(|it| sort.holds(it)),
            (_, other) => sort == other,
        };
        let is_beyond_doubles = |term: &Term| matches!(term.sort, Sort::Literal(Some(it)) if it.abs() > 1 << f64::MANTISSA_DIGITS);
        let candidates = match terms.iter().find(|term| !matches!(term.sort, Sort::Literal(_))) {
            Some(term) => std::slice::from_ref(&term.sort),
            None if terms.iter().any(is_beyond_doubles) => &[Sort::Signed, Sort::Unsigned],
            None => &[],
        };
        let fits_all = |&sort: &Sort| terms.iter().all(|term| fits(sort, term));
        let is_integer = |term: &Term| {
            term.sort.kind() == Kind::Long || fits(Sort::Signed, term) || fits(Sort::Unsigned, term)
        };
        let are_integers = !candidates.is_empty() && terms.iter().all(is_integer);
        candidates.iter().copied().find(fits_all).or((!are_integers).then_some(Sort::Number))
    }

    /// `default(term, fallback)`
    pub fn default(&mut self, term: Term, fallback: Term) -> Term {
        let mut is_lacking = term.missing;
        if term.sort.kind() == Kind::Double {
            let is_nan = self.compare(Cond::Ne, term.value, term.value);
            is_lacking = self.or(is_lacking, is_nan);
        }
        let (is_lacking, kept) =
            (self.present(is_lacking, Sort::Condition), self.present(term.value, term.sort));
        self.choose(is_lacking, fallback, kept)
    }
}
