//! How the time to compile grows with the size of a function, for shapes that make naive
//! compilers quadratic. Each shape's throughput should stay about level.

use criterion::{BenchmarkId, Criterion, Throughput};
use dsvm::{Engine, JitMode};

fn repeat(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

fn alternating_calls(count: usize) -> String {
    let calls =
        repeat(count, |at| if at % 2 == 0 { "g(x, 1);\n" } else { "g(1, x);\n" }.to_owned());
    format!(
        "long s; void g(int a, int b) {{ if (a < 0) g(b, b); s += a - b; }} void f(int x) {{ {calls} }}"
    )
}

fn else_if_chain(count: usize) -> String {
    let arms = repeat(count, |at| format!("if (x == {at}) r = x * {at}; else\n"));
    format!("int f(int x) {{ int r; {arms} r = 0; return r; }}")
}

fn short_lived_locals(count: usize) -> String {
    let body = repeat(count, |at| format!("int a{at} = s * {at}; if (a{at} > x) s += a{at};\n"));
    format!("int f(int x, int s) {{ {body} return s; }}")
}

fn long_sum(count: usize) -> String {
    format!("double f(double x) {{ return 0 {}; }}", repeat(count, |at| format!("+ x * {at}.5\n")))
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let shapes = [
        ("alternating calls", alternating_calls as fn(usize) -> String),
        ("else-if chain", else_if_chain),
        ("short-lived locals", short_lived_locals),
        ("long sum", long_sum),
    ];
    for (name, shape) in shapes {
        let mut group = criterion.benchmark_group(name);
        for count in [1000, 2000, 4000, 8000] {
            let source = shape(count);
            group.throughput(Throughput::Elements(count as u64));
            for (target, mode) in [("bytecode", JitMode::Off), ("machine code", JitMode::Eager)] {
                let mut engine = Engine::new();
                engine.set_jit(mode);
                group.bench_function(BenchmarkId::new(target, count), |bencher| {
                    bencher
                        .iter(|| engine.compile("shape.ds", &source).expect("the shape compiles"));
                });
            }
        }
    }
    criterion.final_summary();
}
