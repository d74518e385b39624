//! In this build every handler really calls the next, so on a path with no look at the stack pointer
//! the stack would sink without bound.

use crate::{Engine, Instance, JitMode, Tuning};

const COUNT: i32 = 20_000;

/// Asserts that `int run(int n)`, given [`COUNT`], returns it from about as deep as it began.
fn assert_counts_on_a_small_stack(body: &str) {
    let mut engine = Engine::new();
    let stack_pointer =
        || std::hint::black_box(&std::hint::black_box(0_u8) as *const u8).addr() as i64;
    engine.set_jit(JitMode::Off).set_tuning(Tuning { calls: 0, ..Tuning::default() });
    engine.register("stack_pointer", stack_pointer).unwrap();
    let source = format!(
        "long start;
        int run(int n) {{
            if (!start) start = stack_pointer();
            int sum = 0; {body}
            assert(start - stack_pointer() < 65536);
            return sum;
        }}"
    );
    let program = engine.compile("test.ds", &source).unwrap();
    let run = program.function::<(i32,), i32>("run").unwrap();
    assert_eq!(Instance::new(&program).unwrap().call(&run, (COUNT,)).unwrap(), COUNT);
}

#[test]
fn straight_code() {
    assert_counts_on_a_small_stack(&"sum++;".repeat(COUNT as usize));
}

#[test]
fn jumps_over_code_that_would_look() {
    let skipped = format!("if (n < 0) {{ sum += run(n); }} {}", "sum++;".repeat(2));
    assert_counts_on_a_small_stack(&skipped.repeat(COUNT as usize / 2));
}

#[test]
fn loops_that_never_repeat() {
    assert_counts_on_a_small_stack(&"do sum++; while (n < 0);".repeat(COUNT as usize));
}

#[test]
fn iterations_of_a_loop() {
    assert_counts_on_a_small_stack("while (sum < n) sum++;");
}

#[test]
fn calls_and_returns() {
    assert_counts_on_a_small_stack("if (n > 0) sum = run(n - 1) + 1;");
}
