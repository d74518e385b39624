//! The functions that look at every item of the batch.

use dsvm_compiler::scalar::BinaryOp::{Add, Div, Mul, Sub};
use dsvm_compiler::scalar::{Cond, UnaryOp};

use super::{Graph, Kind, NodeId, Op, Sort, Statistic, Term};

impl Graph {
    fn statistic(&mut self, statistic: Statistic, values: NodeId) -> NodeId {
        let column = self.column(values);
        self.add(Op::Statistic(statistic), Kind::Double, &[column])
    }

    /// It is missing if every item is, except that a sum is then zero.
    pub fn summary(&mut self, statistic: Statistic, term: Term) -> Term {
        let values = self.or_nan(term);
        let value = self.statistic(statistic, values);
        if statistic == Statistic::Sum || self.bits(term.missing) == Some(0) {
            return self.present(value, Sort::Number);
        }
        let (is_missing, one) = (self.present(term.missing, Sort::Condition), self.number(1.0));
        let is_missing = self.double(is_missing);
        let least = self.statistic(Statistic::Least, is_missing);
        Term { value, missing: self.compare(Cond::Eq, least, one), sort: Sort::Number }
    }

    pub fn rank(&mut self, term: Term) -> Term {
        let values = self.or_nan(term);
        let mut operands = vec![self.column(values)];
        if self.bits(term.missing) != Some(0) {
            operands.push(self.column(term.missing));
        }
        let rank = self.add(Op::Rank, Kind::Double, &operands);
        self.present(rank, Sort::Number)
    }

    /// `1 / (offset + rank(term))`
    pub fn reciprocal_rank(&mut self, term: Term, offset: Option<Term>) -> Term {
        let terms: Vec<_> = [self.rank(term)].into_iter().chain(offset).collect();
        self.numeric(&terms, |graph, parts| {
            let (one, sum) = (
                graph.number(1.0),
                parts[1..].iter().fold(parts[0], |sum, &it| graph.arithmetic(Add, sum, it)),
            );
            graph.arithmetic(Div, one, sum)
        })
    }

    pub fn min_max(&mut self, term: Term) -> Term {
        self.normalised(term, 0.5, |graph, _, [least, greatest]| {
            [least, graph.arithmetic(Sub, greatest, least)]
        })
    }

    pub fn z_score(&mut self, term: Term) -> Term {
        self.normalised(term, 0.0, |graph, finite, _| {
            [Statistic::Mean, Statistic::Deviation].map(|it| graph.statistic(it, finite))
        })
    }

    /// A power of two that brings values between `ends` to where their squares are still doubles.
    fn moderating_factor(&mut self, ends: [NodeId; 2]) -> NodeId {
        let [huge, tiny, down, up, one] =
            [1e100, 1e-100, 2_f64.powi(-600), 2_f64.powi(600), 1.0].map(|it| self.number(it));
        let sizes = ends.map(|end| self.unary(UnaryOp::AbsF64, end));
        let size = self.arithmetic(Add, sizes[0], sizes[1]);
        let (is_huge, is_tiny) =
            (self.compare(Cond::Lt, huge, size), self.compare(Cond::Lt, size, tiny));
        let unless_huge = self.select(is_tiny, up, one);
        self.select(is_huge, down, unless_huge)
    }

    /// `(term - centre) / scale`, or `level` if all items are equal. What is not finite stays as it
    /// is and is left out of both, so that one bad item does not spoil the rest.
    fn normalised(
        &mut self,
        term: Term,
        level: f64,
        centre_and_scale: impl FnOnce(&mut Graph, NodeId, [NodeId; 2]) -> [NodeId; 2],
    ) -> Term {
        let values = self.or_nan(term);
        let [level, infinity, nan] = [level, f64::INFINITY, f64::NAN].map(|it| self.number(it));
        let size = self.unary(UnaryOp::AbsF64, values);
        let is_finite = self.compare(Cond::Lt, size, infinity);
        let finite = self.select(is_finite, values, nan);
        let ends @ [least, greatest] =
            [Statistic::Least, Statistic::Greatest].map(|it| self.statistic(it, finite));
        let factor = self.moderating_factor(ends);
        let [moderate, low, high] =
            [finite, least, greatest].map(|it| self.arithmetic(Mul, it, factor));
        let [centre, scale] = centre_and_scale(self, moderate, [low, high]);

        let distance = self.arithmetic(Sub, moderate, centre);
        let (scaled, is_level) =
            (self.arithmetic(Div, distance, scale), self.compare(Cond::Eq, least, greatest));
        let normal = self.select(is_level, level, scaled);
        Term {
            value: self.select(is_finite, normal, values),
            missing: term.missing,
            sort: Sort::Number,
        }
    }
}
