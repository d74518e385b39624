//! Any text is refused with a message, or else runs the same in every tier.

#![no_main]

mod editing;

use std::time::Duration;

use dsvm::{Engine, ErrorKind, Instance};
use dsvm_tests::tiers::{Capture, Tier};

fn limited(tier: Tier) -> Engine {
    let mut engine = tier.engine();
    engine
        .set_timeout(Duration::from_millis(20))
        .set_memory_limit(4 << 20)
        .set_stack_limit(256 << 10);
    engine.on_tier_event(|event| assert!(!event.to_string().contains("internal error"), "{event}"));
    engine
}

/// What `main` comes to, unless a limit strikes: the tiers differ in when that is.
fn run(source: &str, tier: Tier) -> Option<String> {
    let program = limited(tier).compile("a.ds", source).unwrap();
    let (mut instance, output) = (Instance::new(&program).ok()?, Capture::default());
    instance.set_output(output.clone());
    let result = match program.function::<(), ()>("main") {
        Ok(main) => instance.call(&main, ()).map(|()| 0),
        Err(_) => instance.call(&program.function::<(), i32>("main").ok()?, ()),
    };
    let limits = [ErrorKind::Timeout, ErrorKind::OutOfMemory, ErrorKind::StackOverflow];
    let is_limited = result.as_ref().is_err_and(|error| limits.contains(&error.kind()));
    (!is_limited)
        .then(|| format!("{}=> {:?}", output.text(), result.map_err(|it| it.report(false))))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = String::from_utf8_lossy(bytes);
    // Most inputs keep their time for the compiler.
    if bytes.len().is_multiple_of(4) {
        editing::ask("a.ds", &source);
    }
    let interface = Tier::Interpreter.engine().interface();
    let bytecode = match interface.compile("a.ds", &source, None) {
        Ok(bytecode) => bytecode,
        Err(errors) => {
            let is_ours =
                |error: dsvm::Diagnostic<'_>| error.message().starts_with("internal error");
            return assert!(
                !errors.to_string().is_empty() && !errors.iter().any(is_ours),
                "{errors}"
            );
        }
    };
    assert!(bytecode.to_c().text().contains("dsvm_aot"), "{}", bytecode.warnings());
    if dsvm_analysis::may_have_tests(&source) {
        for test in limited(Tier::Compiled).tests("a.ds", &source).unwrap_or_default() {
            assert!(test.run().to_string().contains(test.name()));
        }
    }
    let expected = run(&source, Tier::Interpreter);
    for tier in [Tier::Compiled, Tier::Osr(1), Tier::Debug] {
        if let Some((found, expected)) = run(&source, tier).zip(expected.clone()) {
            assert_eq!(found, expected, "in {tier:?}");
        }
    }
});
