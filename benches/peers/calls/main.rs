//! What a call costs in each engine: `cargo bench` in this folder.

mod item;
mod peer;
mod stopping;
mod with_dsvm;
mod with_luajit;
mod with_rhai;
mod with_roto;
mod with_rust;

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput, criterion_group, criterion_main};

use crate::peer::{ITEMS, Peer, measure, total};

/// Each thread does the same work, so equal times mean twice the throughput.
fn measure_threads<P: Peer>(criterion: &mut Criterion, new: impl Fn() -> P + Sync) {
    let items = item::sample(ITEMS);
    let mut group = criterion.benchmark_group("threads");
    for count in [1, 2] {
        group.throughput(Throughput::Elements(count * ITEMS as u64));
        group.bench_function(format!("{}/{count}", P::NAME), |bencher| {
            bencher.iter_custom(|rounds| {
                let serve = || {
                    let mut peer = new();
                    (0..rounds).for_each(|_| _ = black_box(total(&mut peer, &items)));
                };
                let start = Instant::now();
                thread::scope(|scope| (0..count).for_each(|_| _ = scope.spawn(serve)));
                start.elapsed()
            });
        });
    }
}

fn threads(criterion: &mut Criterion) {
    let program = with_dsvm::program();
    measure_threads(criterion, with_rust::Rust::new);
    measure_threads(criterion, || with_dsvm::Dsvm::on(&program));
}

/// Compiling a script that uses one binding, with few registered and with many.
fn bindings(criterion: &mut Criterion) {
    for count in [1, 60_000] {
        let mut engine = dsvm::Engine::new();
        for n in 0..count {
            engine.register(&format!("feature_{n}"), move || n).unwrap();
        }
        criterion.bench_function(&format!("bindings/{count}"), |bencher| {
            bencher.iter(|| engine.compile("a.ds", "int f() { return feature_0(); }").unwrap());
        });
    }
}

criterion_group! {
    name = calls;
    config = Criterion::default()
        .sample_size(30)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    targets = measure::<with_rust::Rust>, measure::<with_dsvm::Dsvm>, measure::<with_roto::Roto>,
        measure::<with_luajit::LuaJit>, measure::<with_rhai::Rhai>, threads, bindings
}
criterion_main!(calls, stopping::report);
