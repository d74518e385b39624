//! One base, and more overlays than its cache holds: good, misspelt, infinite and endless.

use std::io;
use std::time::Duration;

use dsvm::{Engine, Resolver};
use dsvm_formula::{Batch, Experiments, Formulas, Overlay, Schema, Scorer, Settings, Type};
use fastrand::Rng;

pub struct Scoring {
    pub experiments: Experiments,
}

struct Endless;

impl Resolver for Endless {
    fn resolve(&self, _: &str, path: &str) -> io::Result<String> {
        Ok(path.to_owned())
    }

    fn read(&self, _: &str) -> io::Result<String> {
        Ok("double endless(double x) { for (;;) {} }".to_owned())
    }
}

impl Scoring {
    pub fn new() -> Scoring {
        let schema = Schema::new().item("x", Type::F64);
        let text = "import \"endless.ds\"\nweight = 1\nscore = weight * x + maximum(x)";
        let base = Formulas::new(Engine::new().set_resolver(Endless), &schema, "base", text);
        let settings = Settings::default().capacity(16).timeout(Duration::from_millis(20));
        Scoring { experiments: Experiments::new(base.unwrap(), settings) }
    }

    pub fn take_turn(&self, random: &mut Rng) {
        let weight = f64::from(random.u32(2..1_000_000));
        let (name, text, requests) = match random.u32(0..16) {
            0 => ("endless", "weight = endless(x)".to_owned(), 2),
            1 | 2 => ("misspelt", format!("wieght = {weight}"), 500),
            3 | 4 => ("infinite", format!("weight = {weight} / (x - x)"), 500),
            _ => ("good", format!("weight = {weight}"), 2000),
        };
        let (overlay, mut scorer) = (Overlay::new(name, &text), Scorer::new());
        if random.bool() {
            assert_eq!(self.experiments.preload(&overlay).is_err(), name == "misspelt");
        }
        let all: Vec<_> = (0..500).map(|_| f64::from(random.u16(..))).collect();
        for _ in 0..requests {
            let items = &all[..random.usize(1..=all.len())];
            let inputs = [("x", items.into())];
            let batch = Batch::new(items.len(), &inputs);
            let scored = self.experiments.score(&mut scorer, Some(&overlay), &batch).unwrap();
            let weight = match scored.version() {
                "good" => weight,
                "base" => 1.0,
                other => panic!("scored by {other}"),
            };
            let most = items.iter().copied().fold(0.0, f64::max);
            let expected = items.iter().map(|x| weight * x + most);
            assert!(scored.scores.first().values().iter().copied().eq(expected));
        }
    }

    #[cfg(test)]
    pub fn has_done_everything(&self) -> bool {
        let counters = self.experiments.counters();
        let dsvm_formula::Counters { by_overlay, invalid, non_finite, timed_out, evicted, .. } =
            counters;
        [by_overlay, invalid, non_finite, timed_out, evicted].iter().all(|&it| it > 0)
    }
}
