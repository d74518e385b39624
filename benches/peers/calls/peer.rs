//! The calls that each engine makes, and their measurement.

use std::hint::black_box;

use criterion::{Criterion, Throughput};

use crate::item::{self, Item};

const CALLS: i32 = 1000;
pub const ITEMS: usize = 3000;

/// The same three functions, written for one engine.
pub trait Peer {
    const NAME: &str;

    fn new() -> Self;

    /// Calls the script's `a + b`.
    fn add(&mut self, a: i32, b: i32) -> i32;

    /// Has the script call the host's [`step`] `count` times, each time on the last result.
    fn call_host(&mut self, count: i32) -> i32;

    /// Calls the script's version of [`Item::score`].
    fn score(&mut self, item: &Item) -> f64;
}

pub fn step(value: i32) -> i32 {
    value + 1
}

pub fn total(peer: &mut impl Peer, items: &[Item]) -> f64 {
    items.iter().map(|item| peer.score(item)).sum()
}

pub fn measure<P: Peer>(criterion: &mut Criterion) {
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
