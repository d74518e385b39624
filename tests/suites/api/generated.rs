use std::collections::HashSet;

use dsvm::Stage;
use dsvm_compiler::bytecode::Op;
use dsvm_tests::differential::Intervals;
use dsvm_tests::generator::Dialect;
use dsvm_tests::tiers::Tier;
use dsvm_tests::{differential, generator};
use strum::VariantArray;

/// The seeds of the first `count` programs of `dialect`.
fn seeds(dialect: Dialect, count: usize) -> impl Iterator<Item = u64> {
    (0..).filter(move |&seed| Dialect::of(seed) == dialect).take(count)
}

const LARGE_SAMPLE: usize = 60;
const AOT_INTERVAL: u64 = 19;

/// Asserts that the tiers agree, and gives how often each thing happened per hundred programs.
/// A generator that drifted into trivial programs would agree for free.
fn compare(dialect: Dialect, count: usize) -> impl Fn(&str) -> u64 {
    let intervals = Intervals { aot: AOT_INTERVAL, cpp: None, avx512: false };
    let tally = differential::compare(seeds(dialect, count), intervals, |_, _| {});
    assert!(tally.counts[&format!("{dialect:?} programs compiled ahead of time")] > 1);
    assert_eq!(tally.differences, Vec::<String>::new());
    println!("{:#?}", tally.counts);
    move |what| tally.counts[&format!("{dialect:?} {what}")] * 100 / count as u64
}

#[test]
fn the_tiers_and_c_agree_on_programs_that_are_c() {
    let per_hundred = compare(Dialect::C, LARGE_SAMPLE);
    assert_eq!(per_hundred("programs also run as C"), 100);
    assert!(per_hundred("programs entered by OSR") > 80);
}

#[test]
fn the_tiers_agree_on_programs_with_owned_values_and_traps() {
    let per_hundred = compare(Dialect::DScript, LARGE_SAMPLE);
    assert!(per_hundred("programs entered by OSR") > 80);
    assert!(per_hundred("programs that caught a failure") > 20);
    assert!((5..50).contains(&per_hundred("programs that trapped")));
}

#[test]
fn the_tiers_agree_on_programs_that_aim_at_the_optimiser() {
    let per_hundred = compare(Dialect::Kernel, 300);
    assert!(per_hundred("programs entered by OSR") > 80);
    assert!(per_hundred("programs that caught a failure") > 30);
    assert!(per_hundred("programs with a handler of their own that ran") > 5);
    assert!(per_hundred("programs that trapped") > 30);
    assert!(per_hundred("programs that trapped in a helper") > 1);
    assert!(per_hundred("programs in which every round failed") < 20);
    for form in [
        "AVX-512",
        "lanes of one byte",
        "lanes of two bytes",
        "partial sums",
        "a sum in order",
        "an interchange",
    ] {
        assert!(per_hundred(&format!("programs listed with {form}")) > 0, "{form}");
    }
    for failure in ["an index", "a null pointer", "a division", "an assertion", "a throw"] {
        assert!(per_hundred(&format!("rounds ended by {failure}")) > 2, "{failure}");
    }
}

#[test]
fn the_tiers_agree_on_programs_whose_checks_often_fail() {
    let per_hundred = compare(Dialect::Edge, 200);
    assert!(per_hundred("rounds that failed") > 500);
    assert!(per_hundred("rounds that ended well") > 500);
}

#[test]
fn the_tiers_agree_on_programs_with_methods_templates_and_lambdas() {
    let per_hundred = compare(Dialect::Cpp, 50);
    assert!(per_hundred("programs entered by OSR") > 80);
}

#[test]
#[ignore = "needs g++"]
fn those_programs_mean_the_same_as_cpp() {
    let intervals = Intervals { aot: u64::MAX, cpp: Some(1), avx512: false };
    let tally = differential::compare(seeds(Dialect::Cpp, 30), intervals, |_, _| {});
    assert_eq!(tally.differences, Vec::<String>::new());
    assert_eq!(tally.counts["Cpp programs also run as C++"], 30);
}

#[test]
fn the_large_programs_use_every_opcode() {
    let engine = Tier::Interpreter.engine();
    let mut seen = HashSet::new();
    for seed in seeds(Dialect::C, 120).chain(seeds(Dialect::DScript, 120)) {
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
    assert!(
        seeds(Dialect::DScript, 2000)
            .skip(1500)
            .all(|seed| generator::generate(seed).contains("main"))
    );
}
