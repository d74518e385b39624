//! CMA-ES, the covariance matrix adaptation evolution strategy.
//!
//! It needs only the order of each generation's candidates. So it suits a metric that is a staircase, and
//! each generation may be judged on other requests. Its constants are the usual ones, of Hansen's tutorial.

use fastrand::Rng;

/// A share of each range.
const FIRST_STEP: f64 = 0.25;
const LONGEST_STEP: f64 = 0.5;

/// Within this of each end of a range, the fold is a parabola. A flat stretch there could hold the search.
const MARGIN: f64 = 0.05;

pub type Point = Vec<f64>;

pub struct Strategy {
    mean: Point,
    step: f64,
    covariance: Vec<Point>,
    /// Its lower Cholesky factor.
    factor: Vec<Point>,
    /// The recent moves of the mean: as they were drawn, and as the covariance shaped them.
    paths: [Point; 2],
    /// Those of the better half of a generation, from the best down.
    weights: Vec<f64>,
    /// The standard normal draws of the latest generation.
    draws: Vec<Point>,
}

fn dot(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(a, b)| a * b).sum()
}

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * libm::log(1.0 - rng.f64())).sqrt() * libm::cos(std::f64::consts::TAU * rng.f64())
}

/// The search has no bounds. Space is folded into the unit cube, as by a mirror beyond each side.
fn folded(point: &[f64]) -> Point {
    let (width, bent) = (1.0 + 2.0 * MARGIN, |distance: f64| distance * distance / (4.0 * MARGIN));
    let fold = |at: &f64| match width - ((at + MARGIN).rem_euclid(2.0 * width) - width).abs() {
        distance if distance < 2.0 * MARGIN => bent(distance),
        distance if distance > 1.0 => 1.0 - bent(width - distance),
        distance => distance - MARGIN,
    };
    point.iter().map(fold).collect()
}

impl Strategy {
    /// It starts near `mean`, and gives points of the unit cube.
    pub fn new(mean: Point) -> Strategy {
        let size = mean.len();
        // Half as many again as is usual, as the metric is noisy.
        let parents = 3 + (2.25 * libm::log(size as f64)) as usize;
        let weight = |rank: usize| libm::log((parents as f64 + 0.5) / rank as f64);
        let total: f64 = (1..=parents).map(weight).sum();
        let identity: Vec<Point> =
            (0..size).map(|row| (0..size).map(|it| f64::from(it == row)).collect()).collect();
        Strategy {
            mean,
            step: FIRST_STEP,
            covariance: identity.clone(),
            factor: identity,
            paths: [vec![0.0; size], vec![0.0; size]],
            weights: (1..=parents).map(|rank| weight(rank) / total).collect(),
            draws: Vec::new(),
        }
    }

    fn shaped(&self, draw: &[f64]) -> Point {
        self.factor.iter().map(|row| dot(row, draw)).collect()
    }

    fn moved_by(&self, direction: &[f64]) -> Point {
        self.mean.iter().zip(direction).map(|(at, by)| at + self.step * by).collect()
    }

    pub fn centre(&self) -> Point {
        folded(&self.mean)
    }

    /// The candidates of the next generation.
    pub fn ask(&mut self, rng: &mut Rng) -> Vec<Point> {
        let draw = |_| self.mean.iter().map(|_| normal(rng)).collect();
        self.draws = (0..2 * self.weights.len()).map(draw).collect();
        self.draws.iter().map(|draw| folded(&self.moved_by(&self.shaped(draw)))).collect()
    }

    /// Learns from their `values`, of which greater is better.
    pub fn tell(&mut self, values: &[f64]) {
        let mut order: Vec<_> = (0..values.len()).collect();
        order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
        let parents: Vec<_> = order
            .iter()
            .zip(&self.weights)
            .map(|(&at, &weight)| (&self.draws[at], weight))
            .collect();
        let size = self.mean.len();
        let drawn: Point = (0..size)
            .map(|at| parents.iter().map(|(draw, weight)| draw[at] * weight).sum())
            .collect();
        let shaped = self.shaped(&drawn);
        let shaped_parents: Vec<_> =
            parents.iter().map(|&(draw, weight)| (self.shaped(draw), weight)).collect();
        self.mean = self.moved_by(&shaped);

        let (n, effective) = (size as f64, 1.0 / dot(&self.weights, &self.weights));
        let step_rate = (effective + 2.0) / (n + effective + 5.0);
        let path_rate = (4.0 + effective / n) / (n + 4.0 + 2.0 * effective / n);
        for ((path, latest), rate) in
            self.paths.iter_mut().zip([drawn, shaped]).zip([step_rate, path_rate])
        {
            let scale = (rate * (2.0 - rate) * effective).sqrt();
            path.iter_mut()
                .zip(latest)
                .for_each(|(old, new)| *old = (1.0 - rate) * *old + scale * new);
        }
        let rank_one = 2.0 / ((n + 1.3) * (n + 1.3) + effective);
        let rank_many =
            2.0 * (effective - 2.0 + 1.0 / effective) / ((n + 2.0) * (n + 2.0) + effective);
        for (row, cells) in self.covariance.iter_mut().enumerate() {
            for (column, cell) in cells.iter_mut().enumerate() {
                let of_parents: f64 =
                    shaped_parents.iter().map(|(it, weight)| weight * it[row] * it[column]).sum();
                let of_path = self.paths[1][row] * self.paths[1][column];
                *cell += rank_one * (of_path - *cell) + rank_many * (of_parents - *cell);
            }
        }
        self.factorise();

        // A path that is longer than chance would make it means that the steps are too short.
        let by_chance = n.sqrt() * (1.0 - 1.0 / (4.0 * n) + 1.0 / (21.0 * n * n));
        let damping =
            1.0 + step_rate + 2.0 * (((effective - 1.0) / (n + 1.0)).sqrt() - 1.0).max(0.0);
        let length = dot(&self.paths[0], &self.paths[0]).sqrt();
        self.step *= libm::exp(step_rate / damping * (length / by_chance - 1.0));
        let widest = (0..size).map(|at| self.covariance[at][at]).fold(0.0, f64::max);
        self.step = self.step.min(LONGEST_STEP / widest.sqrt());
    }

    fn factorise(&mut self) {
        for row in 0..self.mean.len() {
            for column in 0..=row {
                let rest = self.covariance[row][column]
                    - dot(&self.factor[row][..column], &self.factor[column][..column]);
                self.factor[row][column] = if column == row {
                    rest.max(f64::EPSILON * f64::EPSILON).sqrt()
                } else {
                    rest / self.factor[column][column]
                };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_a_narrow_slanted_valley_and_stops_at_a_bound() {
        let height = |it: &Point| {
            let terms = [100.0 * (it[0] - it[1] - 0.2), it[0] + it[1] - 1.2, it[2] + 0.5];
            -dot(&terms, &terms)
        };
        let (mut strategy, mut rng) = (Strategy::new(vec![0.1, 0.9, 0.5]), Rng::with_seed(1));
        for _ in 0..150 {
            let values: Vec<_> = strategy.ask(&mut rng).iter().map(height).collect();
            strategy.tell(&values);
        }
        let errors = strategy
            .centre()
            .into_iter()
            .zip([0.7, 0.5, 0.0])
            .map(|(found, best)| (found - best).abs());
        assert!(errors.fold(0.0, f64::max) < 1e-3, "{:?}", strategy.centre());
    }
}
