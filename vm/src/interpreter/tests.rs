//! In this build every handler really calls the next, so a path with no look at the stack pointer
//! would overflow the thread's stack.

use crate::{Engine, Instance, JitMode};

const COUNT: i32 = 20_000;

/// Asserts that `int run(int n)`, given [`COUNT`], returns it.
fn assert_counts_on_a_small_stack(body: &str) {
    let mut engine = Engine::new();
    engine.set_jit(JitMode::Off);
    let source = format!("int run(int n) {{ int sum = 0; {body} return sum; }}");
    let program = engine.compile("test.ds", &source).unwrap();
    let run = program.function::<(i32,), i32>("run").unwrap();
    let mut instance = Instance::new(&program).unwrap();
    let thread = std::thread::Builder::new().stack_size(128 << 10);
    let result = thread.spawn(move || instance.call(&run, (COUNT,)).unwrap()).unwrap().join();
    assert_eq!(result.unwrap(), COUNT);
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
fn loops_that_never_turn() {
    assert_counts_on_a_small_stack(&"do sum++; while (n < 0);".repeat(COUNT as usize));
}

#[test]
fn turns_of_a_loop() {
    assert_counts_on_a_small_stack("while (sum < n) sum++;");
}

#[test]
fn calls_and_returns() {
    assert_counts_on_a_small_stack("if (n > 0) sum = run(n - 1) + 1;");
}
