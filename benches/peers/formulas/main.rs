//! Formulas beside a C loop and exprtk: `cargo bench --bench formulas` in this folder.

mod large;
mod sample;
mod with_exprtk;

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use dsvm::{Engine, JitMode};
use dsvm_formula::{Batch, Formulas, Scorer, Source};

use crate::large::large_set;
use crate::sample::{NativeItems, Sample};
use crate::with_exprtk::Translation;

#[link(name = "native", kind = "static")]
unsafe extern "C" {
    fn feed(items: NativeItems, scores: *mut f64);
    fn rules(items: NativeItems, scores: *mut f64);
}

type Native = unsafe extern "C" fn(NativeItems, *mut f64);

/// The C library's `exp`, `log` and `pow` differ from ours in their last bit.
fn assert_close(expected: &[f64], found: &[f64]) {
    assert_eq!(expected.len(), found.len());
    assert!(expected.iter().zip(found).all(|(a, b)| (a - b).abs() <= 1e-12 * a.abs()));
}

fn score(criterion: &mut Criterion, name: &str, text: &str, native: Native) {
    let (sample, mut group) = (Sample::read(), criterion.benchmark_group(name));
    let mut expected = vec![0.0; sample.len()];
    // SAFETY: the sample's columns and `scores` are as long as `for_c` says.
    let in_c = |scores: &mut [f64]| unsafe { native(sample.for_c(), scores.as_mut_ptr()) };
    in_c(&mut expected);
    let mut scores = expected.clone();
    group.bench_function("C", |bencher| bencher.iter(|| in_c(black_box(&mut scores))));

    let (columns, structs, request) = (sample.columns(), sample.structs(), Sample::request());
    let mut with_gaps = columns.clone();
    let gaps: Vec<_> = (0..sample.len()).map(|at| at % 10 == 0).collect();
    with_gaps[0].1 = with_gaps[0].1.with_missing(&gaps);
    let contenders = [
        ("dsvm", Batch::new(sample.len(), &columns)),
        ("dsvm, structs", Batch::of(&structs, &request)),
        ("dsvm, missing", Batch::new(sample.len(), &with_gaps)),
        ("dsvm, interpreter", Batch::new(sample.len(), &columns)),
    ];
    for (contender, batch) in contenders {
        let schema = Sample::schema(contender.ends_with("structs"));
        let (formulas, mut scorer) =
            (Formulas::new(&Engine::new(), &schema, name, text).unwrap(), Scorer::new());
        formulas.set_jit_enabled(!contender.ends_with("interpreter"));
        group.bench_function(contender, |bencher| {
            bencher.iter(|| _ = black_box(scorer.score(&formulas, &batch)))
        });
        let scores = scorer.score(&formulas, &batch).unwrap();
        let found =
            expected.iter().enumerate().map(|(at, &same)| scores.first().get(at).unwrap_or(same));
        assert_close(&expected, &found.collect::<Vec<_>>());
    }

    let mut exprtk = Translation::of(&Source::parse(&Engine::new(), name, text).unwrap()).parse();
    group.bench_function("exprtk", |bencher| {
        bencher.iter(|| exprtk.score(&sample, black_box(&mut scores)))
    });
    assert_close(&expected, &scores);
}

fn scoring(criterion: &mut Criterion) {
    score(criterion, "feed", include_str!("../../../examples/formulas/feed.dsf"), feed);
    score(criterion, "rules", include_str!("../../../examples/formulas/rules.dsf"), rules);
}

fn loading(criterion: &mut Criterion) {
    let (text, schema, sample) = (large_set(500), Sample::schema(false), Sample::read());
    let mut group = criterion.benchmark_group("500_formulas");
    let translation = Translation::of(&Source::parse(&Engine::new(), "large", &text).unwrap());
    let mut expected = vec![0.0; sample.len()];
    translation.parse().score(&sample, &mut expected);
    for (contender, mode) in
        [("dsvm, to bytecode", JitMode::Auto), ("dsvm, to machine code", JitMode::Eager)]
    {
        let mut engine = Engine::new();
        engine.set_jit(mode);
        let load = || Formulas::new(&engine, &schema, "large", &text).unwrap();
        let (columns, mut scorer) = (sample.columns(), Scorer::new());
        assert_close(
            &expected,
            scorer.score(&load(), &Batch::new(sample.len(), &columns)).unwrap().first().values(),
        );
        group.bench_function(contender, |bencher| bencher.iter(load));
    }
    group.bench_function("exprtk", |bencher| bencher.iter(|| translation.parse()));
}

criterion_group! {
    name = formulas;
    config = Criterion::default()
        .sample_size(30)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    targets = scoring, loading
}
criterion_main!(formulas);
