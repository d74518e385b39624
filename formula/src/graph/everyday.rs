//! Small functions that are spelled out in plain operations: signs, digits, clocks and distances.

use dsvm_compiler::scalar::BinaryOp::{Add, Div, Min, Mul, Sub};
use dsvm_compiler::scalar::{BinaryOp, Cond, MathFn, UnaryOp};

use super::{Graph, Integer, Interval, NodeId, Sort, Term};

/// The Earth's mean radius, in kilometres.
const RADIUS: f64 = 6371.0088;

/// A part of a time.
#[derive(Clone, Copy, PartialEq)]
pub enum Cycle {
    HourOfDay,
    DayOfWeek,
}

impl Graph {
    fn with_number(&mut self, op: BinaryOp, lhs: NodeId, rhs: f64) -> NodeId {
        let rhs = self.number(rhs);
        self.arithmetic(op, lhs, rhs)
    }

    /// The integer that the whole number `double` is, where it lies in `range`.
    pub fn whole(&mut self, double: NodeId, range: Interval, is_exact: NodeId) -> Integer {
        let bits = self.unary(UnaryOp::F64ToI64, double);
        Integer { bits, estimate: double, is_exact, range, may_cancel: false, is_typed: false }
    }

    pub fn sign(&mut self, term: Term) -> Term {
        self.numeric(&[term], |graph, all| {
            let [zero, one, minus_one] = [0.0, 1.0, -1.0].map(|it| graph.number(it));
            let (is_positive, is_negative) =
                (graph.compare(Cond::Lt, zero, all[0]), graph.compare(Cond::Lt, all[0], zero));
            let unless_positive = graph.select(is_negative, minus_one, all[0]);
            graph.select(is_positive, one, unless_positive)
        })
    }

    /// `round(term, digits)`. What is too large to have such a digit stays as it is.
    pub fn round_to(&mut self, term: Term, digits: i32) -> Term {
        if digits >= 0 && matches!(term.sort, Sort::Integer(_)) {
            return term;
        }
        let (power, [towards, back]) = (
            10_u64.pow(digits.unsigned_abs()) as f64,
            if digits < 0 { [Div, Mul] } else { [Mul, Div] },
        );
        self.numeric(&[term], |graph, all| {
            let scaled = graph.with_number(towards, all[0], power);
            let rounded = graph.math(MathFn::Round, &[scaled]);
            let rounded = graph.with_number(back, rounded, power);
            let (size, limit) = (
                graph.unary(UnaryOp::AbsF64, scaled),
                graph.number(Interval::OF_DOUBLE.high as f64),
            );
            let has_digit = graph.compare(Cond::Lt, size, limit);
            graph.select(has_digit, rounded, all[0])
        })
    }

    /// `terms` are seconds since 1970, and perhaps the hours by which a place is ahead of UTC.
    pub fn part_of_time(&mut self, cycle: Cycle, terms: &[Term]) -> Term {
        // The first day of 1970 was a Thursday, three days after a Monday.
        let (unit, phase, count, first) = match cycle {
            Cycle::HourOfDay => (3600.0, 0.0, 24, 0),
            Cycle::DayOfWeek => (86400.0, 3.0, 7, 1),
        };
        let part = self.numeric(terms, |graph, all| {
            let offset = all.get(1).map(|&hours| graph.with_number(Mul, hours, 3600.0));
            let seconds = offset.map_or(all[0], |offset| graph.arithmetic(Add, all[0], offset));
            let floor_of = |graph: &mut Graph, dividend, divisor| {
                let quotient = graph.with_number(Div, dividend, divisor);
                graph.math(MathFn::Floor, &[quotient])
            };
            let units = floor_of(graph, seconds, unit);
            let units = graph.with_number(Add, units, phase);
            let cycles = floor_of(graph, units, count as f64);
            let covered = graph.with_number(Mul, cycles, count as f64);
            let rest = graph.arithmetic(Sub, units, covered);
            let rest = graph.with_number(Add, rest, first as f64);
            // Milliseconds or nanoseconds would otherwise give an hour that looks right.
            let [size, limit, nan] =
                [graph.unary(UnaryOp::AbsF64, seconds), graph.number(1e11), graph.number(f64::NAN)];
            let is_time = graph.compare(Cond::Lt, size, limit);
            graph.select(is_time, rest, nan)
        });
        let is_exact = self.is_finite(part.value);
        Term::of_integer(
            self.whole(part.value, Interval::new(first, first + count - 1), is_exact),
            part.missing,
        )
    }

    /// By the haversine formula, between two latitudes and longitudes in degrees.
    pub fn geo_distance(&mut self, terms: &[Term]) -> Term {
        self.numeric(terms, |graph, all| {
            let radians: Vec<_> = all
                .iter()
                .map(|&it| graph.with_number(Mul, it, std::f64::consts::PI / 180.0))
                .collect();
            let [north, east] = [0, 1].map(|at| {
                let angle = graph.arithmetic(Sub, radians[at + 2], radians[at]);
                let half = graph.with_number(Mul, angle, 0.5);
                let sine = graph.math(MathFn::Sin, &[half]);
                graph.arithmetic(Mul, sine, sine)
            });
            let [first, second] = [0, 2].map(|at| graph.math(MathFn::Cos, &[radians[at]]));
            let narrowing = graph.arithmetic(Mul, first, second);
            let east = graph.arithmetic(Mul, narrowing, east);
            let haversine = graph.arithmetic(Add, north, east);
            let haversine = graph.with_number(Min, haversine, 1.0);
            let sine = graph.unary(UnaryOp::SqrtF64, haversine);
            let angle = graph.math(MathFn::Asin, &[sine]);
            graph.with_number(Mul, angle, 2.0 * RADIUS)
        })
    }
}
