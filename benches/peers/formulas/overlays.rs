//! What overlays cost beside their base: `cargo bench --bench overlays` in this folder.

mod large;
#[expect(dead_code, reason = "it also serves the benchmark beside C")]
mod sample;

use std::time::{Duration, Instant};

use dsvm::Engine;
use dsvm_formula::{Batch, Experiments, Formulas, Overlay, Scorer, Settings, Traffic};

use crate::sample::{REALS, Sample};

/// Resident kilobytes, those of files aside.
fn memory() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim().trim_end_matches(" kB").parse().unwrap()
}

/// One line, which changes one of 500 formulas.
fn overlay(number: usize) -> Overlay {
    let (name, x, weight) =
        (format!("f{}", 10 + number * 37 % 480), REALS[number % 7], 1.0 + number as f64 / 100.0);
    let text = match number % 4 {
        0 => format!("{name} = {name} * {weight}"),
        1 => format!("{name} = {name} + {weight} * log(1 + {x})"),
        2 => format!("{name} = if({x} > {weight}, {name}, 0.5 * {name})"),
        _ => format!("score = score + {weight} * {x}"),
    };
    Overlay::new(&format!("trial {number}"), &text)
}

/// The best time for one request, once the code is hot.
fn time(mut request: impl FnMut()) -> Duration {
    let (start, mut best) = (Instant::now(), Duration::MAX);
    while start.elapsed() < Duration::from_millis(60) {
        let start = Instant::now();
        request();
        best = best.min(start.elapsed());
    }
    best
}

fn main() {
    let (sample, text) = (Sample::read(), large::large_set(500));
    let (columns, mut scorer) = (sample.columns(), Scorer::new());
    let batch = Batch::new(sample.len(), &columns);
    let load = || {
        let base = Formulas::new(&Engine::new(), &Sample::schema(false), "base", &text).unwrap();
        Experiments::new(base, Settings::default().timeout(Duration::MAX))
    };
    let (at_start, experiments) = (memory(), load());
    let mut time_of = |overlay| {
        time(|| {
            assert!(experiments.score(&mut scorer, overlay, &batch).unwrap().fallback.is_none())
        })
    };
    let (of_base, with_base) = ((0..20).map(|_| time_of(None)).min().unwrap(), memory());
    println!("the base: {:.0} kB, {of_base:.0?} a request", with_base - at_start);

    let (overlays, start) = (Vec::from_iter((0..100).map(overlay)), Instant::now());
    overlays.iter().for_each(|overlay| _ = experiments.preload(overlay).unwrap());
    println!("100 overlays load in {:.1?}", start.elapsed());
    overlays.iter().for_each(|overlay| _ = time_of(Some(overlay)));
    println!(
        "memory with them: {:.2} of the base's",
        (memory() - at_start) / (with_base - at_start)
    );
    let mut times: Vec<_> =
        overlays.iter().map(|it| time_of(Some(it)).div_duration_f64(of_base)).collect();
    times.sort_by(f64::total_cmp);
    println!("their time: {:.2} of the base's at the median, {:.2} at worst", times[50], times[99]);

    let (experiments, mut traffic, start) = (load(), Traffic::new(), Instant::now());
    for (at, overlay) in overlays[..16].iter().enumerate() {
        traffic.set_share(&format!("layer {}", at / 4), overlay, 0.2).unwrap();
    }
    experiments.preload_traffic(&traffic).unwrap();
    println!("four layers of four load in {:.1?}", start.elapsed());
    (0..5000)
        .for_each(|user| _ = experiments.score_user(&mut scorer, &traffic, user, &batch).unwrap());
    println!("of 5,000 requests, {} found no code", experiments.counters().not_loaded);
}
