//! An evicted overlay's code is freed. This counts the process's memory, so it has one to itself.

use std::time::Duration;

use dsvm::{Engine, JitMode};
use dsvm_formula::{Batch, Experiments, Formulas, Overlay, Schema, Scorer, Settings, Type};

/// The number of mappings, and the bytes of those that are executable.
fn footprint() -> (usize, usize) {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let size = |line: &str| {
        let (start, end) = line.split(' ').next().unwrap().split_once('-').unwrap();
        let [start, end] = [start, end].map(|it| usize::from_str_radix(it, 16).unwrap());
        end - start
    };
    (maps.lines().count(), maps.lines().filter(|line| line.contains(" r-x")).map(size).sum())
}

#[test]
fn mappings_level_off_as_overlays_come_and_go() {
    const CAPACITY: u32 = 8;
    let (schema, mut engine) = (Schema::new().item("x", Type::F64), Engine::new());
    let base = Formulas::new(engine.set_jit(JitMode::Eager), &schema, "base", "y = x").unwrap();
    let settings = Settings::default().capacity(CAPACITY as usize).timeout(Duration::MAX);
    let experiments = Experiments::new(base, settings);
    let (inputs, mut scorer) = ([("x", (&[2.0]).into())], Scorer::new());
    let mut footprint_after = |rounds: std::ops::Range<u32>| {
        for round in rounds {
            let is_valid = round % 10 != 9;
            let typo = if is_valid { "" } else { "?" };
            let overlay =
                Overlay::new("trial", &format!("w{round} = {round}\ny = x * w{round}{typo}"));
            assert_eq!(experiments.preload(&overlay).is_ok(), is_valid);
            let scored = experiments.score(&mut scorer, Some(&overlay), &Batch::new(1, &inputs));
            let expected = if is_valid { 2.0 * f64::from(round) } else { 2.0 };
            assert_eq!(scored.unwrap().scores.first().values(), [expected]);
        }
        footprint()
    };
    let (empty, full, later) = (footprint(), footprint_after(0..100), footprint_after(100..1100));
    assert!(full.1 > empty.1, "overlays have no machine code: {empty:?}, then {full:?}");
    assert!(later.0 <= full.0 + 16 && later.1 <= full.1 + (64 << 10), "{full:?}, then {later:?}");
    assert_eq!(experiments.counters().evicted, u64::from(1100 - CAPACITY));
}
