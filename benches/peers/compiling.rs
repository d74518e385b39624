//! What a program of 10,000 lines costs to compile: `cargo bench --bench compiling` in this folder.
//!
//! Each measurement starts from source text and a new engine, ends with the result of one call, and
//! leaves out the freeing of the program.

#[path = "../src/large_program.rs"]
mod large_program;

use std::time::Duration;

use criterion::{BatchSize, Criterion, SamplingMode, criterion_group, criterion_main};
use dsvm::{Engine, Instance, JitMode};
use mlua::Lua;
use roto::{FileTree, Runtime};

use crate::large_program::{DSCRIPT, LUA, Language};

const LINES: usize = 10_000;
const SEED: i32 = 7;

/// Roto has no counted loop, so its step shares a line.
const ROTO: Language = Language {
    functions: [
        "fn NAME(x: i32) -> i32 {
    let count = x % 8;
    let total = 0;
    let i = 0; while i < count {
        let term = i * FACTOR + x;
        if term % 3 == 0 {
            total = total + term;
        }
    i = i + 1; }
    total % LIMIT
}
",
        "fn NAME(x: i32) -> i32 {
    let price = x % LIMIT + FACTOR;
    if price > 900 {
        price = price - 250;
    } else if price % 2 == 0 && x > 40 {
        price = price * 3;
    } else {
        price = price + 17;
    }
    price
}
",
        "fn NAME(x: i32) -> i32 {
    let a = x % LIMIT;
    let b = FACTOR;
    while b != 0 {
        let rest = a % b;
        a = b;
        b = rest;
    }
    a + x % 97
}
",
    ],
    call: "    x = (x + NAME(x)) % 100003;\n",
    caller: "fn NAME(x: i32) -> i32 {\nCALLS    x\n}\n",
};

fn with_dsvm(source: &str, mode: JitMode) -> (i32, impl Sized + use<>) {
    let program = Engine::new().set_jit(mode).compile("large.ds", source).unwrap();
    let run = program.function::<(i32,), i32>("run").unwrap();
    let mut instance = Instance::new(&program).unwrap();
    (instance.call(&run, (SEED,)).unwrap(), (instance, program))
}

fn with_roto(source: &str) -> (i32, impl Sized + use<>) {
    let runtime = Runtime::new();
    let package = FileTree::test_file("large.roto", source, 0).compile(&runtime);
    let mut package = package.unwrap_or_else(|report| panic!("{report}"));
    let run = package.get_function::<fn(i32) -> i32>("run").unwrap();
    (run.call(SEED), (package, runtime))
}

fn with_luajit(source: &str) -> (i32, Lua) {
    let lua = Lua::new();
    lua.load(source).exec().unwrap();
    let run: mlua::Function = lua.globals().get("run").unwrap();
    (run.call(SEED).unwrap(), lua)
}

fn measure<Kept>(
    criterion: &mut Criterion,
    [group, name]: [&str; 2],
    expected: i32,
    work: impl Fn() -> (i32, Kept),
) {
    let checked = |()| {
        let (result, kept) = work();
        assert_eq!(result, expected, "the result of {name}");
        kept
    };
    let mut group = criterion.benchmark_group(group);
    group.sampling_mode(SamplingMode::Flat).bench_function(name, |bencher| {
        bencher.iter_batched(|| (), checked, BatchSize::PerIteration);
    });
}

fn large_program(criterion: &mut Criterion) {
    let [dscript, roto, lua] = [DSCRIPT, ROTO, LUA].map(|it| it.program(LINES).collect::<String>());
    let expected = with_luajit(&lua).0;
    measure(criterion, ["to_machine_code", "dsvm"], expected, || {
        with_dsvm(&dscript, JitMode::Eager)
    });
    measure(criterion, ["to_machine_code", "roto"], expected, || with_roto(&roto));
    measure(criterion, ["to_first_result", "dsvm"], expected, || {
        with_dsvm(&dscript, JitMode::Auto)
    });
    measure(criterion, ["to_first_result", "luajit"], expected, || with_luajit(&lua));
}

criterion_group! {
    name = compiling;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(3));
    targets = large_program
}
criterion_main!(compiling);
