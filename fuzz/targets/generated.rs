//! Generated programs agree in every tier. The input steers the generator, statement by statement.

#![no_main]

use dsvm_tests::generator::generate_steered;
use dsvm_tests::tiers::{self, Tier};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((seed, steering)) = bytes.split_first_chunk() else { return };
    let source = generate_steered(u32::from_le_bytes(*seed).into(), steering);
    let run = |tier: Tier| {
        let mut engine = tier.engine();
        if tier != Tier::Interpreter {
            engine.stress_the_collector();
        }
        let outcome = tiers::run_with(engine, "a.ds", &source, tier);
        outcome.unwrap_or_else(|errors| panic!("{errors}\n{source}")).transcript()
    };
    let expected = run(Tier::Interpreter);
    // A C compiler would take a hundred times as long as all the rest.
    for tier in
        Tier::ALL.into_iter().filter(|it| ![Tier::Interpreter, Tier::AheadOfTime].contains(it))
    {
        assert_eq!(run(tier), expected, "in {tier:?}:\n{source}");
    }
});
