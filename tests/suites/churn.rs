//! Programs come and go, and leave nothing behind. It measures the process, so it has its own.

use dsvm::{Engine, Instance, JitMode};

/// The number of mappings, and the resident memory in pages.
fn footprint() -> (usize, usize) {
    let read = |path| std::fs::read_to_string(path).unwrap();
    let resident = read("/proc/self/statm").split(' ').nth(1).unwrap().parse().unwrap();
    (read("/proc/self/maps").lines().count(), resident)
}

fn source(name: &str, round: i32) -> String {
    let typo = if round % 10 == 9 { "?" } else { "" };
    format!(
        "string kept; int {name}(int n_{round}) {{ kept = \"{round}\"; return n_{round} + {round}{typo}; }}"
    )
}

fn assert_levels_off(rounds: i32, mut run: impl FnMut(i32)) {
    (0..rounds / 10).for_each(&mut run);
    let (mappings, pages) = footprint();
    (rounds / 10..rounds).for_each(run);
    let after = footprint();
    assert!(after.0 <= mappings + 8 && after.1 <= pages + 256, "{mappings}, {pages} to {after:?}");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "reads /proc")]
fn memory_and_mappings_level_off() {
    let mut engine = Engine::new();
    engine.set_jit(JitMode::Eager);
    assert_levels_off(100_000, |round| {
        let name = format!("f_{round}");
        let Ok(program) = engine.compile(&name, &source(&name, round)) else {
            return assert_eq!(round % 10, 9);
        };
        let function = program.function::<(i32,), i32>(&name).unwrap();
        let mut instance = Instance::new(&program).unwrap();
        assert_eq!(instance.call(&function, (1,)).unwrap(), round + 1);
        assert_eq!(instance.counts()[0].tier == dsvm::Tier::Jit, cfg!(target_arch = "x86_64"));
    });

    let program = engine.compile("a.ds", &source("f", 0)).unwrap();
    let function = program.function::<(i32,), i32>("f").unwrap();
    let mut instance = Instance::new(&program).unwrap();
    assert_levels_off(10_000, |round| {
        let is_good = program.reload(&engine, "a.ds", &source("f", round)).is_ok();
        assert_eq!(instance.call(&function, (0,)).unwrap(), round - i32::from(!is_good));
    });
}
