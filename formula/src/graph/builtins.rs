//! The functions that every formula has.

use std::ops::RangeInclusive;

use dsvm_compiler::scalar::{BinaryOp, Cond, MathFn, UnaryOp};

use super::everyday::Cycle;
use super::rounding::rounds_to_whole;
use super::{Graph, Metric, OfCollections, OfText, Side, Sort, Statistic, Term, Ties};

#[derive(Clone, Copy, PartialEq)]
pub enum Builtin {
    Math(MathFn),
    Unary(UnaryOp),
    Extreme(BinaryOp),
    Clamp,
    Sigmoid,
    IsNan,
    /// How the magnitude compares with infinity.
    Magnitude(Cond),
    Missing,
    Default,
    Summary(Statistic),
    Rank(Ties),
    ReciprocalRank,
    MinMax,
    ZScore,
    Count,
    Median,
    Quantile,
    Neighbour(Side),
    Piecewise,
    Interpolate,
    Sign,
    PartOfTime(Cycle),
    GeoDistance,
    Text(OfText),
    Collections(OfCollections),
}

/// Those that are not simply a [`MathFn`] of the same name.
pub const NAMED: [(&str, Builtin); 43] = [
    ("abs", Builtin::Unary(UnaryOp::AbsF64)),
    ("sqrt", Builtin::Unary(UnaryOp::SqrtF64)),
    ("ln", Builtin::Math(MathFn::Log)),
    ("min", Builtin::Extreme(BinaryOp::Min)),
    ("max", Builtin::Extreme(BinaryOp::Max)),
    ("clamp", Builtin::Clamp),
    ("sigmoid", Builtin::Sigmoid),
    ("isnan", Builtin::IsNan),
    ("isinf", Builtin::Magnitude(Cond::Eq)),
    ("isfinite", Builtin::Magnitude(Cond::Lt)),
    ("missing", Builtin::Missing),
    ("default", Builtin::Default),
    ("sum", Builtin::Summary(Statistic::Sum)),
    ("mean", Builtin::Summary(Statistic::Mean)),
    ("minimum", Builtin::Summary(Statistic::Least)),
    ("maximum", Builtin::Summary(Statistic::Greatest)),
    ("rank", Builtin::Rank(Ties::Shared)),
    ("row_number", Builtin::Rank(Ties::ByPosition)),
    ("reciprocal_rank", Builtin::ReciprocalRank),
    ("minmax", Builtin::MinMax),
    ("zscore", Builtin::ZScore),
    ("count", Builtin::Count),
    ("median", Builtin::Median),
    ("quantile", Builtin::Quantile),
    ("stddev", Builtin::Summary(Statistic::Deviation)),
    ("next", Builtin::Neighbour(Side::Next)),
    ("previous", Builtin::Neighbour(Side::Previous)),
    ("sign", Builtin::Sign),
    ("hour_of_day", Builtin::PartOfTime(Cycle::HourOfDay)),
    ("day_of_week", Builtin::PartOfTime(Cycle::DayOfWeek)),
    ("geo_distance", Builtin::GeoDistance),
    ("lower", Builtin::Text(OfText::Lower)),
    ("contains", Builtin::Text(OfText::Contains)),
    ("starts_with", Builtin::Text(OfText::StartsWith)),
    ("time", Builtin::Text(OfText::Time)),
    ("bucket", Builtin::Text(OfText::Bucket)),
    ("len", Builtin::Collections(OfCollections::Length)),
    ("overlap", Builtin::Collections(OfCollections::Overlap)),
    ("dot", Builtin::Collections(OfCollections::Vectors(Metric::Dot))),
    ("cosine", Builtin::Collections(OfCollections::Vectors(Metric::Cosine))),
    ("distance", Builtin::Collections(OfCollections::Vectors(Metric::Distance))),
    ("piecewise", Builtin::Piecewise),
    ("interpolate", Builtin::Interpolate),
];

impl Builtin {
    pub fn named(name: &str) -> Option<Builtin> {
        let named = NAMED.iter().find(|entry| entry.0 == name).map(|entry| entry.1);
        named.or_else(|| name.parse().ok().map(Builtin::Math))
    }

    pub fn is_over_batch(self) -> bool {
        use Builtin::*;
        matches!(
            self,
            Summary(_)
                | Rank(_)
                | ReciprocalRank
                | MinMax
                | ZScore
                | Count
                | Median
                | Quantile
                | Neighbour(_)
        )
    }

    /// How many arguments it takes by position.
    pub fn arity(self) -> RangeInclusive<usize> {
        match self {
            Builtin::Count => 0..=1,
            Builtin::Math(MathFn::Round) | Builtin::PartOfTime(_) => 1..=2,
            Builtin::Quantile | Builtin::Text(OfText::Contains | OfText::StartsWith) => 2..=2,
            Builtin::Collections(OfCollections::Overlap | OfCollections::Vectors(_)) => 2..=2,
            Builtin::Text(OfText::Bucket) => 3..=3,
            Builtin::GeoDistance => 4..=4,
            Builtin::Math(function) if function.takes_two() => 2..=2,
            Builtin::Extreme(_) | Builtin::Default => 2..=usize::MAX,
            Builtin::ReciprocalRank => 1..=2,
            Builtin::Clamp | Builtin::Piecewise | Builtin::Interpolate => 3..=3,
            _ => 1..=1,
        }
    }

    /// What its caller may have meant by a wrong number of arguments.
    pub fn arity_help(self) -> Option<&'static str> {
        Some(match self {
            Builtin::Extreme(_) => "over the batch, write `minimum(x)` or `maximum(x)`",
            Builtin::Summary(Statistic::Least | Statistic::Greatest) => {
                "this is over the batch; for one item write `min` or `max`"
            }
            Builtin::Summary(_) => "this is over the batch; for one item write `+`",
            Builtin::Math(MathFn::Log) => "for another base, write `log(x) / log(base)`",
            Builtin::Rank(_) => "within groups, write `rank(x, by=seller)`",
            Builtin::Neighbour(_) => "write `next(bid, order=score)`",
            Builtin::Text(OfText::Bucket) => "write `bucket(id, 100, \"a salt of your own\")`",
            Builtin::GeoDistance => "write `geo_distance(lat1, lon1, lat2, lon2)`",
            Builtin::Clamp => "write `clamp(x, low, high)`",
            Builtin::Piecewise => "write `piecewise(x, [10, 20], [below, between, above])`",
            Builtin::Interpolate => "write `interpolate(x, [x1, x2], [y1, y2])`",
            _ => return None,
        })
    }
}

impl Graph {
    /// For a built-in that takes any numbers, whose arguments have been checked.
    pub fn builtin(&mut self, builtin: Builtin, terms: &[Term]) -> Term {
        let Some(&first) = terms.first() else { return self.count(None) };
        match builtin {
            Builtin::Math(function) => self.function(function, terms),
            Builtin::Unary(op) => self.apply(op, first),
            Builtin::Extreme(op) => {
                terms[1..].iter().fold(first, |best, &it| self.calculate(op, best, it))
            }
            Builtin::Clamp => {
                let raised = self.calculate(BinaryOp::Max, first, terms[1]);
                self.calculate(BinaryOp::Min, raised, terms[2])
            }
            Builtin::Sigmoid => self.numeric(terms, |graph, all| {
                let (one, negated) = (graph.number(1.0), graph.unary(UnaryOp::NegF64, all[0]));
                let odds = graph.math(MathFn::Exp, &[negated]);
                let sum = graph.arithmetic(BinaryOp::Add, one, odds);
                graph.arithmetic(BinaryOp::Div, one, sum)
            }),
            Builtin::IsNan => self.is_nan(first),
            Builtin::Magnitude(cond) => {
                let (value, infinity) = (self.double(first), self.number(f64::INFINITY));
                let size = self.unary(UnaryOp::AbsF64, value);
                Term { value: self.compare(cond, size, infinity), sort: Sort::Condition, ..first }
            }
            Builtin::Missing => self.present(first.missing, Sort::Condition),
            Builtin::Default => {
                let mut candidates = self.unified(terms);
                let last = candidates.remove(terms.len() - 1);
                candidates.into_iter().rfold(last, |rest, it| self.default(it, rest))
            }
            Builtin::Summary(statistic) => self.summary(statistic, first),
            Builtin::Rank(ties) => self.rank(ties, first),
            Builtin::ReciprocalRank => self.reciprocal_rank(first, terms.get(1).copied()),
            Builtin::MinMax => self.min_max(first),
            Builtin::ZScore => self.z_score(first),
            Builtin::Count => self.count(Some(first)),
            Builtin::Median => {
                let half = self.number(0.5);
                let half = self.present(half, Sort::Number);
                self.quantile(first, half)
            }
            Builtin::Quantile => self.quantile(first, terms[1]),
            Builtin::Neighbour(side) => self.neighbour(side, first, terms[terms.len() - 1]),
            Builtin::Sign => self.sign(first),
            Builtin::PartOfTime(cycle) => self.part_of_time(cycle, terms),
            Builtin::GeoDistance => self.geo_distance(terms),
            Builtin::Piecewise
            | Builtin::Interpolate
            | Builtin::Text(_)
            | Builtin::Collections(_) => {
                unreachable!("its arguments are not numbers")
            }
        }
    }

    /// A maths function, which keeps integers exact if it can.
    fn function(&mut self, function: MathFn, terms: &[Term]) -> Term {
        match (function, terms[0].sort) {
            (MathFn::Pow, _) => self.power(terms[0], terms[1]),
            (MathFn::Fmod, _) => self.remainder(terms[0], terms[1]),
            (MathFn::Remainder, _) => self.real_remainder(function, terms[0], terms[1]),
            (MathFn::Floor | MathFn::Ceil | MathFn::Trunc, Sort::Quotient(id)) => {
                self.whole_quotient(function, terms[0], id)
            }
            (_, Sort::Integer(_)) if rounds_to_whole(function) => terms[0],
            _ => self.numeric(terms, |graph, all| graph.math(function, all)),
        }
    }
}
