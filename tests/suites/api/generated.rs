use std::collections::HashSet;
use std::ops::Range;

use dsvm::Stage;
use dsvm_compiler::bytecode::Op;
use dsvm_tests::tiers::Tier;
use dsvm_tests::{differential, generator};
use strum::VariantArray;

fn compare(seeds: Range<u64>) {
    let tally = differential::compare(seeds);
    assert_eq!(tally.differences, Vec::<String>::new());
    // A generator that drifts into trivial programs would agree for free.
    assert!(tally.compared_with_c * 2 == tally.programs, "{tally:?}");
    assert!(tally.entered_mid_loop * 10 > tally.programs * 8, "{tally:?}");
    assert!(tally.caught * 10 > tally.programs, "{tally:?}");
    assert!((1..tally.programs / 3).contains(&tally.trapped), "{tally:?}");
}

#[test]
fn the_tiers_and_c_agree_on_the_first_programs() {
    compare(0..150);
}

#[test]
fn the_tiers_and_c_agree_on_the_next_programs() {
    compare(150..300);
}

#[test]
fn those_programs_use_every_opcode() {
    let engine = Tier::Interpreter.engine();
    let mut seen = HashSet::new();
    for seed in 0..300 {
        let listing =
            engine.compile("test.ds", &generator::generate(seed)).unwrap().dump(Stage::Bytecode);
        seen.extend(
            listing.lines().filter_map(|line| line.split_whitespace().nth(1)).map(str::to_owned),
        );
    }
    // The prefix is never listed; the tests of large programs cover it.
    let unused: Vec<_> = Op::VARIANTS.iter().filter(|op| !seen.contains(&op.to_string())).collect();
    assert_eq!(unused, [&Op::Wide]);
}

/// It must find a number to assign to, even in a function whose own variables are all strings.
#[test]
fn the_generator_always_ends() {
    assert!((30_000..31_000).all(|seed| dsvm_tests::generator::generate(seed).contains("main")));
}
