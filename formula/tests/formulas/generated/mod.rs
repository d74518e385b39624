//! Generated sets of formulas agree, bit for bit, between every tier and a plain reference.
//!
//! `FORMULA_SEEDS=1000..50000` chooses other sets than the usual ones.

mod check;
mod collections;
mod data;
mod functions;
mod generator;
mod integers;
mod probes;
mod ranking;
mod reference;
mod tree;
mod value;

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use dsvm_formula::{Formulas, Scorer, Source, Stages};
use fastrand::Rng;

use self::check::Expected;
use self::data::{Data, Layout};
use self::generator::{Generator, Palette};
use self::tree::{Layer, Set};
use crate::support::Tier;

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("FORMULA_SEEDS") else { return 0..123 };
    let (start, end) = range.split_once("..").expect("FORMULA_SEEDS is like `0..1000`");
    start.parse().unwrap()..end.parse().unwrap()
}

/// A set, overlays on it, and the requests that all are to score.
struct Case {
    seed: u64,
    layout: Layout,
    base: Set,
    base_text: String,
    layers: Vec<Layer>,
    requests: Vec<Data>,
}

impl Case {
    fn new(seed: u64, palette: Palette, formulas: Range<usize>, lengths: &[usize]) -> Case {
        let rng = &mut Rng::with_seed(seed);
        let (layout, count) = (Layout::ALL[[0, 0, 1, 2][rng.usize(..4)]], rng.usize(formulas));
        let mut generator = Generator::new(rng, palette);
        let base = generator.set(count);
        let layers = [base.outputs[0], count / 2, base.outputs[0]]
            .map(|it| generator.layer(&base, it))
            .into();
        let mut order: Vec<_> = (0..count).collect();
        rng.shuffle(&mut order);
        let import = match palette {
            Palette::Everything => probes::IMPORT,
            Palette::Ranking => "import 'common.dsf'\n",
            _ => "",
        };
        let requests = lengths.iter().flat_map(|&len| [(len, false), (len, true)]);
        Case {
            seed,
            layout,
            base_text: import.to_owned() + &base.text(order),
            base,
            layers,
            requests: requests.map(|(len, gaps)| Data::random(rng, layout, len, gaps)).collect(),
        }
    }

    fn load(&self, tier: Tier) -> Formulas {
        let names: Vec<_> = self.base.outputs.iter().map(|number| format!("f{number}")).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        Source::parse(&probes::with_probes(tier.engine()), "base.dsf", &self.base_text)
            .and_then(|source| Formulas::load(&source.with_outputs(&names)?, &self.layout.schema()))
            .unwrap_or_else(|errors| panic!("{errors}"))
    }

    /// Every tier scores the base. They take turns at explaining it, at the overlays and at stages.
    /// Gives, for each request, whether a rounded integer has failed it.
    fn check(&self, scorer: &mut Scorer) -> Vec<bool> {
        let tiers = [Tier::Interpreter, Tier::Compiled, Tier::Sse2, Tier::Osr(1 + self.seed % 5)];
        let mut expected: Vec<_> =
            self.requests.iter().map(|data| Expected::new(&self.base, data)).collect();
        for tier in tiers {
            self.reporting(tier, || {
                let base = self.load(tier);
                expected.iter_mut().for_each(|expected| expected.check_scores(scorer, &base));
                tier.assert_ran(&base);
                if tier != tiers[self.seed as usize % tiers.len()] {
                    return;
                }
                for (expected, data) in expected.iter_mut().zip(&self.requests) {
                    if let Some(last) = data.len().checked_sub(1) {
                        expected.check_explanation(&base, last);
                    }
                }
                self.check_layers(scorer, &base, tier);
                if self.base_text.contains("w_set") {
                    let stages = Stages::new(&base, &["w_set"]).unwrap();
                    expected.iter_mut().for_each(|it| it.check_stages(scorer, &stages));
                    tier.assert_ran(stages.rest());
                }
            });
        }
        expected.iter().filter_map(|expected| expected.is_refused).collect()
    }

    /// All are loaded before any scores, so that each runs in code that the others have changed.
    fn check_layers(&self, scorer: &mut Scorer, base: &Formulas, tier: Tier) {
        let texts: Vec<_> = self.layers.iter().map(|layer| layer.text(&self.base)).collect();
        let load = |layers: &[usize]| {
            let overlays: Vec<_> = layers.iter().map(|&at| ("overlay.dsf", &*texts[at])).collect();
            let set = layers.iter().fold(self.base.clone(), |set, &at| set.with(&self.layers[at]));
            (set, base.with_layers(&overlays).unwrap_or_else(|errors| panic!("{errors}")))
        };
        let [kept, withdrawn, also_kept] = [load(&[0]), load(&[2]), load(&[1, 0])];
        drop(withdrawn);
        for (set, formulas) in [kept, also_kept, load(&[1, 2])] {
            for data in &self.requests {
                Expected::new(&set, data).check_scores(scorer, &formulas);
            }
            tier.assert_ran(&formulas);
        }
    }

    fn reporting(&self, tier: Tier, check: impl FnOnce()) {
        let Case { seed, layout, base_text, .. } = self;
        let overlays: String =
            self.layers.iter().map(|it| format!("# Overlay\n{}", it.text(&self.base))).collect();
        assert!(
            panic::catch_unwind(AssertUnwindSafe(check)).is_ok(),
            "seed {seed}, {layout:?}, {tier:?}:\n{base_text}\n{overlays}"
        );
    }
}

/// One scorer serves them all, so that each finds another's values in its memory.
fn check_all(cases: impl Iterator<Item = Case>) {
    let mut scorer = Scorer::new();
    let are_refused: Vec<_> = cases.flat_map(|case| case.check(&mut scorer)).collect();
    // The reference does not say which are refused, so enough must be left to compare. Of
    // large sets, on this data, about half are.
    let refused = are_refused.iter().filter(|&&it| it).count();
    assert!(4 * refused <= 3 * are_refused.len(), "{refused} of {} are refused", are_refused.len());
}

/// Over 41 seeds, every length up to 40.
fn short_lengths(seed: u64) -> [usize; 2] {
    [seed as usize % 41, 37]
}

#[test]
fn sets_of_builtins_agree() {
    check_all(seeds().map(|seed| Case::new(seed, Palette::Builtins, 1..9, &short_lengths(seed))));
}

#[test]
fn sets_with_functions_agree_and_call_only_what_is_needed() {
    check_all(seeds().map(|seed| Case::new(seed, Palette::Everything, 1..9, &short_lengths(seed))));
}

#[test]
fn sets_with_groups_collections_and_drops_agree() {
    check_all(seeds().map(|seed| Case::new(seed, Palette::Ranking, 1..9, &short_lengths(seed))));
}

#[test]
fn sets_of_integers_agree() {
    check_all(
        seeds().map(|seed| Case::new(seed, Palette::Integers, 1..5, &[1 + seed as usize % 9])),
    );
}

#[test]
fn long_batches_agree_across_tiles() {
    let lengths = [255, 256, 257, 4097];
    check_all(seeds().step_by(15).map(|seed| {
        Case::new(seed, [Palette::Everything, Palette::Ranking][seed as usize % 2], 2..9, &lengths)
    }));
}

#[test]
fn large_sets_agree_across_loops() {
    check_all(seeds().step_by(41).map(|seed| {
        let palette = [Palette::Vectors, Palette::Builtins, Palette::Everything][seed as usize % 3];
        Case::new(seed, palette, 100..140, &[13, 261])
    }));
}

#[test]
fn sets_without_text_or_functions_become_vector_code() {
    for seed in seeds().step_by(3) {
        let case = Case::new(seed, Palette::Vectors, 1..9, &[]);
        case.reporting(Tier::Compiled, || {
            crate::support::assert_vectorised(&case.load(Tier::Compiled));
        });
    }
}
