//! `cargo bench` at the root. `benches/peers` measures the same work beside other engines.

#[path = "../peers/calls/item.rs"]
mod item;
#[path = "../src/large_program.rs"]
#[expect(dead_code, reason = "it also writes the peers' languages")]
mod large_program;
#[path = "../peers/calls/peer.rs"]
mod peer;
#[path = "../peers/formulas/sample.rs"]
#[expect(dead_code, reason = "it also lays the items out for C")]
mod sample;
#[path = "../peers/calls/with_dsvm.rs"]
mod with_dsvm;

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use dsvm::{Engine, Instance, JitMode};
use dsvm_formula::{Batch, Formulas, Scorer};

use crate::sample::Sample;

fn compiling(criterion: &mut Criterion) {
    let source: String = large_program::DSCRIPT.program(10_000).collect();
    let run = |mode| {
        let program = Engine::new().set_jit(mode).compile("large.ds", &source).unwrap();
        let run = program.function::<(i32,), i32>("run").unwrap();
        Instance::new(&program).unwrap().call(&run, (7,)).unwrap()
    };
    assert_eq!(run(JitMode::Auto), run(JitMode::Eager));
    let mut group = criterion.benchmark_group("10000_lines");
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    for (name, mode) in [("to_first_result", JitMode::Auto), ("to_machine_code", JitMode::Eager)] {
        group.bench_function(name, |bencher| bencher.iter(|| run(mode)));
    }
}

fn formulas(criterion: &mut Criterion) {
    let sample = Sample::read();
    let (columns, structs, request) = (sample.columns(), sample.structs(), Sample::request());
    let batches = [
        ("columns", Batch::new(sample.len(), &columns)),
        ("structs", Batch::of(&structs, &request)),
    ];
    for (name, text) in [
        ("feed", include_str!("../../examples/formulas/feed.dsf")),
        ("rules", include_str!("../../examples/formulas/rules.dsf")),
    ] {
        let mut group = criterion.benchmark_group(name);
        for (layout, batch) in &batches {
            let schema = Sample::schema(*layout == "structs");
            let formulas = Formulas::new(&Engine::new(), &schema, name, text).unwrap();
            let mut scorer = Scorer::new();
            group.bench_function(*layout, |bencher| {
                bencher.iter(|| _ = black_box(scorer.score(&formulas, batch).unwrap()));
            });
        }
    }
}

criterion_group! {
    name = all;
    config = Criterion::default()
        .sample_size(30)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    targets = peer::measure::<with_dsvm::Dsvm>, compiling, formulas
}
criterion_main!(all);
