//! The paired t-test, from sums that do not depend on the order of their terms.
//!
//! So one thread, many threads and a Spark job all give the same bits.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// A smaller difference is rounding, and a tie.
const LEAST_DIFFERENCE: f64 = 1e-12;

/// A sum in fixed point, of whole multiples of numbers from -1 to 1.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ExactSum(i128);

const UNIT: f64 = (1_u64 << 60) as f64;

impl ExactSum {
    pub fn add(&mut self, times: u64, term: f64) {
        self.0 += i128::from(times) * i128::from((term * UNIT) as i64);
    }

    pub fn get(self) -> f64 {
        self.0 as f64 / UNIT
    }
}

impl AddAssign for ExactSum {
    fn add_assign(&mut self, other: ExactSum) {
        self.0 += other.0;
    }
}

/// How one version differs from another, request by request.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Differences {
    pub wins: u64,
    pub losses: u64,
    pub ties: u64,
    weight: u64,
    total: ExactSum,
    /// The sums of the squared weights, times each difference to the power 0, 1 and 2.
    moments: [ExactSum; 3],
}

/// A difference, and how far it may be from the true one.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub difference: f64,
    pub standard_error: f64,
    pub requests: u64,
}

impl Differences {
    /// Gives the difference as it counts.
    pub fn add(&mut self, weight: u64, difference: f64) -> f64 {
        let (count, difference) = match difference {
            _ if difference.abs() < LEAST_DIFFERENCE => (&mut self.ties, 0.0),
            0.0.. => (&mut self.wins, difference),
            _ => (&mut self.losses, difference),
        };
        *count += 1;
        self.weight += weight;
        self.total.add(weight, difference);
        for (moment, power) in
            self.moments.iter_mut().zip([1.0, difference, difference * difference])
        {
            moment.add(weight * weight, power);
        }
        difference
    }

    /// With equal weights, its error is the usual one of a mean. Otherwise it is that of a ratio.
    pub fn estimate(&self) -> Estimate {
        let (requests, weight) = (self.wins + self.losses + self.ties, self.weight as f64);
        let (mean, [zeroth, first, second]) =
            (self.total.get() / weight, self.moments.map(ExactSum::get));
        let squares = (second - 2.0 * mean * first + mean * mean * zeroth).max(0.0);
        Estimate::new(mean, squares / (weight * weight), requests)
    }
}

impl AddAssign for Differences {
    fn add_assign(&mut self, other: Differences) {
        self.wins += other.wins;
        self.losses += other.losses;
        self.ties += other.ties;
        self.weight += other.weight;
        self.total += other.total;
        self.moments.iter_mut().zip(other.moments).for_each(|(own, other)| *own += other);
    }
}

impl Estimate {
    /// `squares` sums the square of each request's influence on the difference.
    pub fn new(difference: f64, squares: f64, requests: u64) -> Estimate {
        let correction =
            if requests > 1 { requests as f64 / (requests - 1) as f64 } else { f64::NAN };
        Estimate { difference, standard_error: (squares * correction).sqrt(), requests }
    }

    fn is_defined(self) -> bool {
        self.requests > 1 && !self.difference.is_nan()
    }

    /// The chance of a difference as large in either direction, if there were truly none.
    pub fn p_value(self) -> Option<f64> {
        let t = if self.difference == 0.0 { 0.0 } else { self.difference / self.standard_error };
        self.is_defined().then(|| self.tails(t))
    }

    /// The confidence interval outside which the p-value is below `significance`.
    pub fn interval(self, significance: f64) -> Option<[f64; 2]> {
        self.is_defined().then_some(())?;
        let (mut low, mut high) = (0.0, 1_000.0);
        for _ in 0..f64::MANTISSA_DIGITS + 10 {
            let middle = f64::midpoint(low, high);
            *if self.tails(middle) > significance { &mut low } else { &mut high } = middle;
        }
        Some([-low, low].map(|t| self.difference + t * self.standard_error))
    }

    fn tails(self, t: f64) -> f64 {
        let freedom = (self.requests - 1) as f64;
        puruspe::betai(freedom / 2.0, 0.5, freedom / (freedom + t * t))
    }
}
