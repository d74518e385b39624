//! The baseline: Rust, called through pointers that the optimiser cannot see through.

use std::hint::black_box;

use crate::item::Item;
use crate::peer::Peer;

pub struct Rust {
    add: fn(i32, i32) -> i32,
    step: fn(i32) -> i32,
    score: fn(&Item) -> f64,
}

impl Peer for Rust {
    const NAME: &str = "native";

    fn new() -> Rust {
        black_box(Rust { add: |a, b| a + b, step: crate::peer::step, score: Item::score })
    }

    fn add(&mut self, a: i32, b: i32) -> i32 {
        (self.add)(a, b)
    }

    fn call_host(&mut self, count: i32) -> i32 {
        (0..count).fold(0, |value, _| (self.step)(value))
    }

    fn score(&mut self, item: &Item) -> f64 {
        (self.score)(item)
    }
}
