//! Runs the strategy on samples of the log, which grow as the candidates get harder to tell apart.

use dsvm_columns::Failure;
use fastrand::Rng;

use super::objective::{Block, Objective};
use super::strategy::{Point, Strategy};
use super::{Progress, Searched};

/// The first sample has at least this many blocks, and about the next number of requests if the log has.
const FEWEST_BLOCKS: usize = 16;
const FIRST_REQUESTS: usize = 200;

/// The search ends once candidates differ by less than this share of the gain so far, within the next bounds, or
/// by no more than the noise in the whole log. That must hold for several generations in a row.
const TOLERANCE: f64 = 0.01;
const TOLERANCE_BOUNDS: [f64; 2] = [2e-5, 2e-3];
const PATIENCE: usize = 2;

/// A cheap generation costs so little that more are run before giving up. This is in scorings of a request.
const PATIENT_WORK: usize = 8_000;

const GENERATIONS_PER_PARAM: usize = 50;

/// The values of one generation's candidates.
struct Generation {
    means: Vec<f64>,
    /// The variance among those that is due to which requests were drawn, and the rest of it.
    noise: f64,
    signal: f64,
}

impl Generation {
    /// A two-way analysis of variance of `totals`, which has a row for each block.
    fn of(totals: &[Vec<f64>], weight: f64) -> Generation {
        let (blocks, candidates) = (totals.len() as f64, totals[0].len() as f64);
        let mean = |values: &[f64]| values.iter().sum::<f64>() / candidates;
        let sums: Vec<f64> =
            (0..totals[0].len()).map(|at| totals.iter().map(|row| row[at]).sum()).collect();
        let overall = mean(&sums);
        let residual_squares = totals.iter().flat_map(|row| {
            let of_block = mean(row);
            row.iter()
                .zip(&sums)
                .map(move |(total, sum)| total - of_block - (sum - overall) / blocks)
                .map(|it| it * it)
        });
        let scale = 1.0 / (weight * weight * (candidates - 1.0));
        let noise = residual_squares.sum::<f64>() * blocks / (blocks - 1.0).max(1.0) * scale;
        let variance =
            sums.iter().map(|sum| (sum - overall) * (sum - overall)).sum::<f64>() * scale;
        Generation {
            means: sums.iter().map(|sum| sum / weight).collect(),
            noise,
            signal: variance - noise,
        }
    }
}

/// Gives the values that it ends at, and how many candidates it has tried.
pub fn search(
    objective: &Objective<'_>,
    (params, blocks): (&[Searched<'_>], &[&Block<'_>]),
    (rng, effort): (&mut Rng, usize),
    report: &mut dyn FnMut(Progress),
) -> Result<(Vec<f64>, usize), Failure> {
    let values_at = |point: &Point| -> Vec<f64> {
        params.iter().zip(point).map(|(it, &share)| it.value_at(share)).collect()
    };
    let requests_in =
        |blocks: &[&Block<'_>]| blocks.iter().map(|it| it.weights.len()).sum::<usize>();
    let mut strategy = Strategy::new(params.iter().map(Searched::share_of_default).collect());
    let first_size =
        (FIRST_REQUESTS * blocks.len()).div_ceil(requests_in(blocks)).max(FEWEST_BLOCKS);
    let (mut pool, mut size) =
        (blocks.to_vec(), first_size.saturating_mul(effort).min(blocks.len()));
    let (mut tried, mut idle_generations, mut idle_work) = (0, 0, 0);
    for _ in 0..(GENERATIONS_PER_PARAM * (params.len() + 1)).saturating_mul(effort) {
        for at in 0..size {
            pool.swap(at, rng.usize(at..blocks.len()));
        }
        let (sample, mut candidates) =
            (&pool[..size], Vec::from_iter(strategy.ask(rng).iter().map(values_at)));
        candidates.push(params.iter().map(|param| param.default).collect());
        let mut totals =
            objective.measure(sample, &candidates, |block, values| block.total(values))?;
        let weight = sample.iter().map(|it| it.weight()).sum();
        let of_defaults = totals.iter_mut().filter_map(Vec::pop).sum::<f64>() / weight;
        let Generation { means, noise, signal } = Generation::of(&totals, weight);
        strategy.tell(&means);
        tried += means.len();
        let best = means.iter().copied().fold(0.0, f64::max);
        report(Progress { tried, requests: requests_in(sample), best });

        let [least, most] = TOLERANCE_BOUNDS;
        let tolerance = (TOLERANCE * (best - of_defaults)).clamp(least, most) / effort as f64;
        let is_settled =
            signal.max(noise) <= tolerance * tolerance || signal <= noise && size == blocks.len();
        (idle_generations, idle_work) = match is_settled {
            true => (idle_generations + 1, idle_work + requests_in(sample) * candidates.len()),
            false => (0, 0),
        };
        if idle_generations / effort >= PATIENCE && idle_work >= PATIENT_WORK {
            break;
        }
        if signal <= noise {
            size = (size + size.div_ceil(2)).min(blocks.len());
        }
    }
    Ok((values_at(&strategy.centre()), tried))
}
