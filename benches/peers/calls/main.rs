//! What a call costs in each engine: `cargo bench` in this folder.

mod item;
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

use crate::item::Item;

const CALLS: i32 = 1000;
const ITEMS: usize = 3000;

/// The same three functions, written for one engine.
trait Peer {
    const NAME: &str;

    fn new() -> Self;

    /// Calls the script's `a + b`.
    fn add(&mut self, a: i32, b: i32) -> i32;

    /// Has the script call the host's [`step`] `count` times, each time on the last result.
    fn call_host(&mut self, count: i32) -> i32;

    /// Calls the script's version of [`Item::score`].
    fn score(&mut self, item: &Item) -> f64;
}

fn step(value: i32) -> i32 {
    value + 1
}

fn total(peer: &mut impl Peer, items: &[Item]) -> f64 {
    items.iter().map(|item| peer.score(item)).sum()
}

fn measure<P: Peer>(criterion: &mut Criterion) {
    let (mut peer, items) = (P::new(), item::sample(ITEMS));
    assert_eq!(peer.add(2, 3), 5);
    assert_eq!(peer.call_host(CALLS), CALLS);
    assert_eq!(total(&mut peer, &items), items.iter().map(Item::score).sum::<f64>());

    let mut bench = |group: &str, calls: u64, work: &mut dyn FnMut() -> f64| {
        let mut group = criterion.benchmark_group(group);
        group.throughput(Throughput::Elements(calls));
        group.bench_function(P::NAME, |bencher| bencher.iter(&mut *work));
    };
    bench("host_to_script", CALLS as u64, &mut || {
        (0..black_box(CALLS)).fold(0, |sum, n| peer.add(sum, n)).into()
    });
    bench("script_to_host", CALLS as u64, &mut || peer.call_host(black_box(CALLS)).into());
    bench("per_item", ITEMS as u64, &mut || total(&mut peer, black_box(&items)));
}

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
