//! Comparisons: exact between integers, and at `float`'s precision between a `float` and a literal.

use dsvm_compiler::scalar::{Class, Cond};

use super::{Graph, Kind, NodeId, Op, Sort, Term};

/// A list of more literals than this is searched, and a shorter one compared with each.
const FEW: usize = 16;

/// Whether `lhs cond rhs`.
fn holds(cond: Cond, lhs: i128, rhs: i128) -> bool {
    cond.eval(Class::I64, lhs.cmp(&rhs) as i64 as u64, 0)
}

impl Graph {
    /// Both are text, and `cond` is about equality, or neither is.
    pub fn comparison(&mut self, cond: Cond, lhs: Term, rhs: Term) -> Term {
        let value = match (lhs.sort, rhs.sort) {
            (Sort::Literal(Some(lhs)), Sort::Literal(Some(rhs))) => {
                self.flag(holds(cond, lhs, rhs))
            }
            (Sort::Either(is_signed), _) => {
                let both = lhs.both_ways().map(|lhs| self.comparison(cond, lhs, rhs));
                return self.by_sign(is_signed, both, Sort::Condition);
            }
            (Sort::Literal(_), Sort::Signed | Sort::Unsigned | Sort::Float)
            | (_, Sort::Either(_))
            | (Sort::Unsigned, Sort::Signed) => {
                return self.comparison(cond.swap(), rhs, lhs);
            }
            (Sort::Signed | Sort::Unsigned, Sort::Literal(Some(exact)))
                if !lhs.sort.holds(exact) =>
            {
                self.flag(holds(cond, 0, exact))
            }
            (Sort::Signed, Sort::Unsigned) => {
                let (zero, if_negative) =
                    (self.constant(Kind::Long, 0), self.flag(holds(cond, -1, 0)));
                let is_negative = self.compare(Cond::Lt, lhs.value, zero);
                let otherwise = self.compare(cond.toggle_suffix(), lhs.value, rhs.value);
                self.select(is_negative, if_negative, otherwise)
            }
            _ => {
                let [left, right] = self.comparable(lhs, rhs);
                let is_unsigned = lhs.sort == Sort::Unsigned && self[left].kind == Kind::Long;
                self.compare(if is_unsigned { cond.toggle_suffix() } else { cond }, left, right)
            }
        };
        Term { value, missing: self.any_missing(&[lhs, rhs]), sort: Sort::Condition }
    }

    /// Two nodes of one kind.
    fn comparable(&mut self, lhs: Term, rhs: Term) -> [NodeId; 2] {
        match (lhs.sort, rhs.sort, self.bits(rhs.value)) {
            (sort, Sort::Literal(Some(exact)), _) if sort.holds(exact) => {
                [lhs.value, self.constant(Kind::Long, exact as u64)]
            }
            (Sort::Float, Sort::Literal(_), Some(bits)) => {
                [lhs.value, self.number((f64::from_bits(bits) as f32).into())]
            }
            (sort, other, _) if sort == other => [lhs.value, rhs.value],
            _ => [self.double(lhs), self.double(rhs)],
        }
    }

    /// `term in [elements]`, which is `term == a || term == b` and so on.
    pub fn membership(&mut self, term: Term, elements: &[Term]) -> Term {
        if let Sort::Either(is_signed) = term.sort {
            let both = term.both_ways().map(|term| self.membership(term, elements));
            return self.by_sign(is_signed, both, Sort::Condition);
        }
        let searched = if term.sort == Sort::Condition { self.double(term) } else { term.value };
        let (mut constants, mut others) = (Vec::new(), Vec::new());
        for &element in elements {
            let is_literal = matches!(element.sort, Sort::Literal(_))
                || matches!(self[element.value].op, Op::Literal(_));
            let is_searchable =
                is_literal && elements.len() > FEW && !matches!(term.sort, Sort::Literal(_));
            match is_searchable.then(|| self.comparable(term, element)) {
                Some([left, constant]) if left == searched => constants.push(constant),
                _ => others.push(element),
            }
        }
        let value =
            if constants.is_empty() { self.flag(false) } else { self.member(searched, constants) };
        let found = Term { value, missing: term.missing, sort: Sort::Condition };
        others.into_iter().fold(found, |found, element| {
            let is_equal = self.comparison(Cond::Eq, term, element);
            self.logic(true, found, is_equal)
        })
    }

    fn member(&mut self, searched: NodeId, mut constants: Vec<NodeId>) -> NodeId {
        constants.sort_by(|&a, &b| match (&self[a].op, &self[b].op, self[a].kind) {
            (Op::Literal(a), Op::Literal(b), _) => a.cmp(b),
            (&Op::Constant(a), &Op::Constant(b), Kind::Double) => {
                f64::from_bits(a).total_cmp(&f64::from_bits(b))
            }
            _ => self.bits(a).map(u64::cast_signed).cmp(&self.bits(b).map(u64::cast_signed)),
        });
        self.add(Op::Member(constants.into()), Kind::Flag, &[searched])
    }
}
