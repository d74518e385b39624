//! Tests that need a host, or a script too large to keep as a file.

mod ahead_of_time;
mod bytecode_files;
mod callbacks;
mod changing;
mod crossing;
mod data_library;
mod diagnostics;
mod generated;
mod handles;
mod host_enums;
mod host_functions;
mod large_programs;
mod lending;
mod limits;
mod memory;
mod methods;
mod names;
mod outside;
mod reloading;
mod resetting;
mod state;
mod stopping;
mod templates;
mod testing;
mod tiering;

use dsvm::{Engine, ErrorKind, Instance, Program, RuntimeError};
use dsvm_tests::tiers::{CompileFor, Tier};

/// Runs `test` twice in each tier, since only a second call takes the direct way in. In both an
/// interpreter and machine code it then runs again, with a collection before every allocation.
fn in_every_tier(bind: impl Fn(&mut Engine), source: &str, test: impl Fn(&Program, &mut Instance)) {
    let stressed = [Tier::Interpreter, Tier::Compiled].map(|tier| (tier, true));
    for (tier, is_stressed) in Tier::ALL.map(|tier| (tier, false)).into_iter().chain(stressed) {
        let mut engine = tier.engine();
        bind(&mut engine);
        if is_stressed {
            engine.stress_the_collector();
        }
        let program = engine.compile_for(tier, "test.ds", source);
        let program = program.unwrap_or_else(|errors| panic!("{errors}"));
        let mut instance = Instance::new(&program).unwrap();
        test(&program, &mut instance);
        test(&program, &mut instance);
        tier.assert_ran(&instance);
    }
}

/// Asserts that each script is refused with its message, by the host and by its declarations alike.
fn assert_refused(bind: impl Fn(&mut Engine), cases: &[(&str, &str)]) {
    let mut engine = Engine::new();
    bind(&mut engine);
    let interface = dsvm::Interface::parse(&engine.declarations()).unwrap();
    for (source, message) in cases {
        let Err(errors) = engine.compile("test.ds", source) else {
            panic!("it compiles: {source}")
        };
        assert!(errors.to_string().contains(message), "{errors}");
        assert!(interface.compile("test.ds", source, None).is_err(), "{source}");
    }
}

fn kind<T: std::fmt::Debug>(outcome: Result<T, RuntimeError>) -> ErrorKind {
    outcome.unwrap_err().kind()
}

/// Runs `work` on a thread with a stack as small as a host may bring.
fn on_small_thread(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}
