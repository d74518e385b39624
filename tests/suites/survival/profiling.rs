//! A sampling profiler unwinds the stack from a signal, at any instruction. This does so at every one.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use dsvm::Instance;
use dsvm_tests::tiers::{CompileFor, Tier};

static SAMPLES: AtomicUsize = AtomicUsize::new(0);

extern "C" fn sample(_: i32) {
    let mut frames = [std::ptr::null_mut(); 64];
    // SAFETY: it writes at most that many addresses.
    unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as i32) };
    SAMPLES.fetch_add(1, Relaxed);
}

/// Sets or clears the trap flag, with which each instruction raises SIGTRAP.
#[unsafe(naked)]
extern "sysv64" fn toggle_stepping() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "pushfq",
        ".cfi_adjust_cfa_offset 8",
        "xor qword ptr [rsp], 0x100",
        "popfq",
        ".cfi_adjust_cfa_offset -8",
        "ret",
        ".cfi_endproc",
    )
}

/// With no frame pointer, as in an optimised host, the unwinder must go by the stack pointer.
#[inline(never)]
fn call(instance: &mut Instance, function: &dsvm::Function<(f64,), f64>) -> f64 {
    instance.call(function, (3.0,)).unwrap_or(-1.0)
}

#[test]
fn a_profiler_can_unwind_at_every_instruction_of_a_call() {
    let source = "
        double leaf(double x) { return x * 2 + 1; }
        double through_host(double x) { return same(x) + len(string(1)); }
        double fails(double x) { assert(x < 0); return x; }";
    // The first trace loads the unwinder.
    sample(0);
    // SAFETY: the handler only unwinds and counts, and nothing else in this process raises SIGTRAP.
    unsafe { libc::signal(libc::SIGTRAP, sample as *const () as usize) };
    for tier in [Tier::Interpreter, Tier::Compiled, Tier::AheadOfTime] {
        let mut engine = tier.engine();
        let program = engine
            .register("same", |x: f64| x)
            .unwrap()
            .compile_for(tier, "test.ds", source)
            .unwrap();
        let mut instance = Instance::new(&program).unwrap();
        for (name, expected) in [("leaf", 7.0), ("through_host", 4.0), ("fails", -1.0)] {
            let function = program.function(name).unwrap();
            assert_eq!([(); 2].map(|()| call(&mut instance, &function)), [expected; 2]);
            let before = SAMPLES.load(Relaxed);
            toggle_stepping();
            let result = call(&mut instance, &function);
            toggle_stepping();
            assert!(result == expected && SAMPLES.load(Relaxed) > before + 20);
        }
        tier.assert_ran(&instance);
    }

    // The compiler has a stack of its own.
    let (interface, before) = (dsvm::Engine::new().interface(), SAMPLES.load(Relaxed));
    toggle_stepping();
    let compiled = interface.compile("test.ds", "", None);
    toggle_stepping();
    assert!(compiled.is_ok() && SAMPLES.load(Relaxed) > before + 20);
}
