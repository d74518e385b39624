//! The functions that look at every item of the batch.

use dsvm_compiler::scalar::BinaryOp::{Add, Div, Mul, Sub};
use dsvm_compiler::scalar::{Cond, UnaryOp};

use super::integers::{Integer, TWO_TO_32};
use super::interval::Interval;
use super::rounding::LostDigits;
use super::{Graph, Kind, Native, NodeId, Op, Sensitive, Side, Sort, Statistic, Term, Ties};

impl Graph {
    pub fn statistic(&mut self, statistic: Statistic, values: NodeId) -> NodeId {
        self.in_groups(Op::Statistic(statistic), Kind::Double, &[values])
    }

    /// How many items there are, or for how many `term` holds.
    pub fn count(&mut self, term: Option<Term>) -> Term {
        let holds = term.map(|term| self.holds(term)).unwrap_or_else(|| self.flag(true));
        let [one, zero] = [1.0, 0.0].map(|it| self.number(it));
        let (ones, always) = (self.select(holds, one, zero), self.flag(true));
        let sum = self.statistic(Statistic::Sum, ones);
        Term::of_integer(
            self.whole(sum, Interval::new(0, i32::MAX.into()), always),
            self.flag(false),
        )
    }

    /// Whether `term` is there, and true.
    pub fn holds(&mut self, term: Term) -> NodeId {
        let (condition, never) = (self.condition(term), self.flag(false));
        self.select(condition.missing, never, condition.value)
    }

    /// `fraction` is the same for all items.
    pub fn quantile(&mut self, term: Term, fraction: Term) -> Term {
        let (values, missing) =
            ([term, fraction].map(|it| self.or_nan(it)), self.holds_for_all(term.missing));
        let value = self.in_groups(Op::Statistic(Statistic::Quantile), Kind::Double, &values);
        Term { value, missing: self.or(missing, fraction.missing), sort: Sort::Number }
    }

    /// What `term` is for the item on that `side` of each, when they are ranked by `order`.
    pub fn neighbour(&mut self, side: Side, term: Term, order: Term) -> Term {
        let positions = self.ordered(Op::Neighbour(side), Kind::Long, order);
        let term = self.unified(&[term])[0];
        let gather = |graph: &mut Graph, node| {
            if graph.bits(node).is_some() { node } else { graph.gather(node, positions) }
        };
        let (zero, was_missing) = (self.long(0), gather(self, term.missing));
        let is_at_end = self.compare(Cond::Lt, positions, zero);
        let missing = self.or(is_at_end, was_missing);
        match term.sort {
            Sort::Integer(integer) => {
                let [bits, estimate, is_exact] =
                    [integer.bits, integer.estimate, integer.is_exact].map(|it| gather(self, it));
                Term::of_integer(Integer { bits, estimate, is_exact, ..integer }, missing)
            }
            Sort::Text => {
                let number = self.add(Op::Native(Native::Intern), Kind::Long, &[term.value]);
                let number = gather(self, number);
                Term {
                    value: self.add(Op::Native(Native::Interned), Kind::Text, &[number]),
                    missing,
                    ..term
                }
            }
            _ => Term { value: gather(self, term.value), missing, ..term },
        }
    }

    pub fn gather(&mut self, values: NodeId, positions: NodeId) -> NodeId {
        let columns = [values, positions].map(|it| self.seen(it));
        self.add(Op::Gather, self[values].kind, &columns)
    }

    /// Whether `flag` holds for every item.
    fn holds_for_all(&mut self, flag: NodeId) -> NodeId {
        let [of_item, of_request] = self.by_scope(flag);
        if self.bits(of_item).is_some() {
            return flag;
        }
        let [one, zero] = [1.0, 0.0].map(|it| self.number(it));
        let numbers = self.select(of_item, one, zero);
        let least = self.statistic(Statistic::Least, numbers);
        let has_each = self.compare(Cond::Eq, least, one);
        self.or(of_request, has_each)
    }

    /// It is missing if every item is, except that a sum is then zero.
    pub fn summary(&mut self, statistic: Statistic, term: Term) -> Term {
        let missing = match statistic {
            Statistic::Sum => self.flag(false),
            _ => self.holds_for_all(term.missing),
        };
        if let (Statistic::Least | Statistic::Greatest, Sort::Integer(integer)) =
            (statistic, term.sort)
        {
            return Term::of_integer(self.extreme_integer(statistic, term, integer), missing);
        }
        let values = self.or_nan(term);
        let value = self.statistic(statistic, values);
        if statistic == Statistic::Sum && matches!(term.sort, Sort::Integer(_)) {
            self.note_rounding(value, LostDigits::Alike);
        }
        Term { value, missing, sort: Sort::Number }
    }

    /// The extreme double, and then the extreme residual among the items that have that double.
    fn extreme_integer(&mut self, statistic: Statistic, term: Term, integer: Integer) -> Integer {
        let (values, residuals) = self.with_residual(term);
        let estimate = self.statistic(statistic, values);
        let (scale, shift) = (self.number(TWO_TO_32), self.long(1 << 32));
        let high = self.arithmetic(Div, estimate, scale);
        let high = self.unary(UnaryOp::F64ToI64, high);
        let covered = self.unary(UnaryOp::I64ToF64, high);
        let covered = self.arithmetic(Mul, covered, scale);
        let mut low = self.arithmetic(Sub, estimate, covered);
        if let Some(residuals) = residuals {
            let (is_best, nan) = (self.compare(Cond::Eq, values, estimate), self.number(f64::NAN));
            let of_best = self.select(is_best, residuals, nan);
            let residual = self.statistic(statistic, of_best);
            low = self.arithmetic(Add, low, residual);
        }
        let (high, low) = (self.wrapping(Mul, high, shift), self.unary(UnaryOp::F64ToI64, low));

        let always = self.flag(true);
        let is_no_obstacle = self.select(term.missing, always, integer.is_exact);
        let (bits, is_exact) = (self.wrapping(Add, high, low), self.holds_for_all(is_no_obstacle));
        Integer { bits, estimate, is_exact, may_cancel: false, ..integer }
    }

    /// It is missing where `term` is.
    pub fn rank(&mut self, ties: Ties, term: Term) -> Term {
        Term {
            value: self.ordered(Op::Rank(ties), Kind::Double, term),
            missing: term.missing,
            sort: Sort::Number,
        }
    }

    /// `op`, which puts the items in the order of `term`.
    fn ordered(&mut self, op: Op, kind: Kind, term: Term) -> NodeId {
        let (values, residuals) = self.with_residual(term);
        let missing = Some(term.missing).filter(|&it| self.bits(it) != Some(0));
        let keys: Vec<_> = [values].into_iter().chain(missing).chain(residuals).collect();
        let places = self.in_groups(op, kind, &keys);
        let is_wrong = self.is_false_tie(term, values);
        self.checked(places, Sensitive::Rank, is_wrong, term.missing)
    }

    /// Whether an item has the same of `values` as another only because an integer was rounded.
    fn is_false_tie(&mut self, term: Term, values: NodeId) -> NodeId {
        let is_exact = match term.sort {
            Sort::Integer(integer) if self.is_always_exact(integer) => return self.flag(false),
            Sort::Integer(integer) => integer.is_exact,
            _ => self.flag(false),
        };
        let (double, zero) = (self.double(term), self.number(0.0));
        let bounds = self.error_bound(double);
        if self.is_zero(bounds) {
            return self.flag(false);
        }
        let bounds = self.select(is_exact, zero, bounds);
        let bounds = self.select(term.missing, zero, bounds);
        self.in_groups(Op::IsFalseTie, Kind::Flag, &[values, bounds])
    }

    /// `1 / (offset + rank(term))`, or 0 where `term` is missing: a retriever that did not return an
    /// item gives it no credit.
    pub fn reciprocal_rank(&mut self, term: Term, offset: Option<Term>) -> Term {
        let rank = self.rank(Ties::Shared, term).value;
        let terms: Vec<_> = [self.present(rank, Sort::Number)].into_iter().chain(offset).collect();
        let reciprocal = self.numeric(&terms, |graph, parts| {
            let sum = parts[1..].iter().fold(parts[0], |sum, &it| graph.arithmetic(Add, sum, it));
            let one = graph.number(1.0);
            graph.arithmetic(Div, one, sum)
        });
        let zero = self.number(0.0);
        let [is_missing, zero] = [(term.missing, Sort::Condition), (zero, Sort::Number)]
            .map(|(value, sort)| self.present(value, sort));
        self.choose(is_missing, zero, reciprocal)
    }

    /// Integers that are all far from zero, such as times in nanoseconds, less the least of them.
    /// Doubles hold those differences better than the values.
    fn shifted_towards_zero(&mut self, term: Term) -> Term {
        if !matches!(term.sort, Sort::Integer(integer) if integer.is_wide()) {
            return term;
        }
        let least = self.summary(Statistic::Least, term);
        let least = self.integer(least);
        let size = self.unary(UnaryOp::AbsF64, least.estimate);
        let threshold = self.number(Interval::OF_DOUBLE.high as f64);
        let is_large = self.compare(Cond::Le, threshold, size);
        let is_far = self.and(least.is_exact, is_large);
        let (zero, never) = (self.integer_constant(0), self.flag(false));
        let [least, zero] = [least, zero].map(|it| Term::of_integer(it, never));
        let is_far = self.present(is_far, Sort::Condition);
        let offset = self.choose(is_far, least, zero);
        self.calculate(Sub, term, offset)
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
        let term = self.shifted_towards_zero(term);
        let values = self.or_nan(term);
        let [level, nan] = [level, f64::NAN].map(|it| self.number(it));
        let is_finite = self.is_finite(values);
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
