//! Comparisons: exact between integers, and at `float`'s precision between a `float` and a literal.

use dsvm_compiler::scalar::{BinaryOp, Cond, UnaryOp};

use super::integers::Integer;
use super::interval::Interval;
use super::{Graph, Kind, NodeId, Op, Sensitive, Sort, Term};

/// A list of more literals than this is searched, and a shorter one compared with each.
const FEW: usize = 16;

impl Graph {
    /// Both are text, and `cond` is about equality, or neither is.
    pub fn comparison(&mut self, cond: Cond, lhs: Term, rhs: Term) -> Term {
        let missing = self.any_missing(&[lhs, rhs]);
        let (value, are_exact) = match (lhs.sort, rhs.sort) {
            (Sort::Text, _) | (Sort::Condition, Sort::Condition) => {
                (self.compare(cond, lhs.value, rhs.value), self.flag(true))
            }
            _ if lhs.is_integer() && rhs.is_integer() => {
                let [left, right] = [lhs, rhs].map(|term| self.integer(term));
                (self.compare_integers(cond, left, right), self.and(left.is_exact, right.is_exact))
            }
            _ => {
                let [left, right] = [self.compared(lhs, rhs), self.compared(rhs, lhs)];
                (self.compare(cond, left, right), self.flag(false))
            }
        };
        if !matches!(cond, Cond::Eq | Cond::Ne) || self.bits(are_exact) == Some(1) {
            return Term { value, missing, sort: Sort::Condition };
        }
        let [left, right] = [self.compared(lhs, rhs), self.compared(rhs, lhs)];
        let (is_close, is_inexact) = (self.is_equality_in_doubt(left, right), self.not(are_exact));
        let is_wrong = self.and(is_inexact, is_close);
        let value = self.checked(value, Sensitive::Equality, is_wrong, missing);
        Term { value, missing, sort: Sort::Condition }
    }

    /// The double that `term` is when it is compared with `other`.
    fn compared(&mut self, term: Term, other: Term) -> NodeId {
        match (term.sort, other.sort, self.bits(term.value)) {
            (Sort::Literal(_), Sort::Float, Some(bits)) => {
                self.number((f64::from_bits(bits) as f32).into())
            }
            _ => self.double(term),
        }
    }

    /// Where one is not exact, it compares their doubles.
    pub fn compare_integers(&mut self, cond: Cond, lhs: Integer, rhs: Integer) -> NodeId {
        let are_exact = self.and(lhs.is_exact, rhs.is_exact);
        let are_narrow = !lhs.is_wide() && !rhs.is_wide();
        // The bits of anything else would have to be computed besides its double.
        let has_bits_at_hand = |integer: &Integer| {
            matches!(self[integer.estimate].op, Op::Constant(_) | Op::Unary(UnaryOp::I64ToF64))
        };
        if are_narrow && ![lhs, rhs].iter().all(has_bits_at_hand) {
            return self.compare(cond, lhs.estimate, rhs.estimate);
        }
        if self.bits(are_exact) == Some(1) {
            let range = lhs.range.union(rhs.range);
            if range.is_within(Interval::SIGNED) {
                return self.compare(cond, lhs.bits, rhs.bits);
            }
            if range.is_within(Interval::UNSIGNED) {
                return self.compare(cond.toggle_suffix(), lhs.bits, rhs.bits);
            }
        }
        // Integers that round to one double are so close that their difference does not wrap.
        let [left, right] = [lhs, rhs].map(|it| self.nearest(it));
        let are_close = self.compare(Cond::Eq, left, right);
        let needs_bits = self.and(are_exact, are_close);
        let (difference, zero) = (self.wrapping(BinaryOp::Sub, lhs.bits, rhs.bits), self.long(0));
        let (by_bits, by_doubles) =
            (self.compare(cond, difference, zero), self.compare(cond, left, right));
        self.select(needs_bits, by_bits, by_doubles)
    }

    /// `term in [elements]`, which is `term == a || term == b` and so on.
    pub fn membership(&mut self, term: Term, elements: &[Term]) -> Term {
        let is_searchable = |element: &&Term| match (term.sort, element.sort) {
            _ if elements.len() <= FEW => false,
            (Sort::Literal(_), _) => false,
            (Sort::Text, _) => matches!(self[element.value].op, Op::Literal(_)),
            (Sort::Integer(_), Sort::Literal(exact)) => {
                exact.is_some_and(|it| Interval::DIVISIBLE.contains(it))
            }
            (_, sort) => matches!(sort, Sort::Literal(_)),
        };
        let (literals, others): (Vec<Term>, Vec<Term>) = elements.iter().partition(is_searchable);
        let value = match term.sort {
            _ if literals.is_empty() => self.flag(false),
            Sort::Text => self.member(term.value, literals.iter().map(|it| it.value).collect()),
            Sort::Integer(integer) => self.integer_member(integer, term.missing, &literals),
            _ => {
                let searched = self.double(term);
                let constants = literals.iter().map(|&it| self.compared(it, term)).collect();
                let (found, is_wrong) =
                    (self.member(searched, constants), self.is_any_rounded(&[searched]));
                self.checked(found, Sensitive::Equality, is_wrong, term.missing)
            }
        };
        let found = Term { value, missing: term.missing, sort: Sort::Condition };
        others.into_iter().fold(found, |found, element| {
            let is_equal = self.comparison(Cond::Eq, term, element);
            self.logic(true, found, is_equal)
        })
    }

    /// Its bits are sought among the `literals` that have its sign.
    fn integer_member(&mut self, integer: Integer, missing: NodeId, literals: &[Term]) -> NodeId {
        let (mut negative, mut others) = (Vec::new(), Vec::new());
        for &literal in literals {
            let Integer { bits, range, .. } = self.integer(literal);
            if range.low < 0 { &mut negative } else { &mut others }.push(bits);
        }
        let [if_negative, otherwise] = [negative, others].map(|it| self.member(integer.bits, it));
        let is_negative = self.is_negative(integer);
        let (has_bits, fits) =
            (self.select(is_negative, if_negative, otherwise), self.has_64_bits(integer));
        let found = self.and(fits, has_bits);

        let (is_inexact, is_finite) =
            (self.not(integer.is_exact), self.is_finite(integer.estimate));
        let is_wrong = self.and(is_inexact, is_finite);
        self.checked(found, Sensitive::Equality, is_wrong, missing)
    }

    fn member(&mut self, searched: NodeId, mut constants: Vec<NodeId>) -> NodeId {
        if constants.is_empty() {
            return self.flag(false);
        }
        constants.sort_by(|&a, &b| match (&self[a].op, &self[b].op, self[a].kind) {
            (Op::Literal(a), Op::Literal(b), _) => a.cmp(b),
            (&Op::Constant(a), &Op::Constant(b), Kind::Double) => {
                f64::from_bits(a).total_cmp(&f64::from_bits(b))
            }
            _ => self.bits(a).map(u64::cast_signed).cmp(&self.bits(b).map(u64::cast_signed)),
        });
        let constants = constants.iter().map(|&it| self[it].op.clone()).collect();
        self.add(Op::Member(constants), Kind::Flag, &[searched])
    }
}
