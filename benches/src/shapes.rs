//! Ways for a program to be large. Most are one function, of a shape that makes naive compilers
//! quadratic. Each has an `int run(int x)`.

use std::iter;

use crate::large_program::DSCRIPT;

pub struct Shape {
    pub name: &'static str,
    /// The pieces of a program of about this many lines.
    pub program: fn(usize) -> Pieces,
}

type Pieces = Box<dyn Iterator<Item = String>>;

pub const SHAPES: [Shape; 9] = [
    Shape { name: "more functions", program: |lines| Box::new(DSCRIPT.program(lines)) },
    Shape { name: "calls", program: calls },
    Shape { name: "loops", program: loops },
    Shape { name: "one long loop", program: one_long_loop },
    Shape { name: "loads and stores", program: loads_and_stores },
    Shape { name: "else-if chain", program: else_if_chain },
    Shape { name: "switch", program: switch },
    Shape { name: "short-lived locals", program: short_lived_locals },
    Shape { name: "long sum", program: long_sum },
];

fn function(start: &str, parts: usize, part: fn(usize) -> String, end: &str) -> Pieces {
    let start = format!(
        "int v[64];
        int small(int a, int b) {{ return a > b ? a - b : a + 3 * b; }}
        void recursive(int a, int b) {{ if (a < 0) recursive(b, b); v[0] += a - b; }}
        int run(int x) {{ int s = 1; {start}\n"
    );
    let end = format!("{end} return s + v[0]; }}\n");
    let parts = (0..parts).map(move |at| part(at) + "\n");
    Box::new(iter::once(start).chain(parts).chain([end]))
}

fn calls(lines: usize) -> Pieces {
    let call = |at| match at % 3 {
        0 => "recursive(x, 1);".to_owned(),
        1 => "recursive(1, x);".to_owned(),
        _ => format!("s = small(s, x + {at});"),
    };
    function("", lines, call, "")
}

fn loops(lines: usize) -> Pieces {
    let five_lines = |at| {
        let offset = at % 50;
        format!("for (int i = 0; i < x; i++) {{\nv[i + {offset}] += s;\nif (v[i] > {at})\ns++;\n}}")
    };
    function("", lines / 5, five_lines, "")
}

fn one_long_loop(lines: usize) -> Pieces {
    let two_lines = |at| format!("if (s > {at} * x)\ns -= v[i + {}]++;", at % 50);
    function("for (int i = 0; i < x; i++) {", lines / 2, two_lines, "s += 1000; }")
}

fn loads_and_stores(lines: usize) -> Pieces {
    function(
        "",
        lines,
        |at| format!("v[x + {}] += v[{}] ^ {at};", at % 50, at * 7 % 64),
        "s = v[x];",
    )
}

fn else_if_chain(lines: usize) -> Pieces {
    function("", lines, |at| format!("if (x == {at}) s = x * {at}; else"), "s = 0;")
}

fn switch(lines: usize) -> Pieces {
    function("switch (x) {", lines, |at| format!("case {at}: s = x * {at}; break;"), "}")
}

fn short_lived_locals(lines: usize) -> Pieces {
    let two_lines = |at| format!("int a{at} = s * {at};\nif (a{at} > x) s += a{at};");
    function("", lines / 2, two_lines, "")
}

fn long_sum(lines: usize) -> Pieces {
    function("double y = x; s = (int)fmod(0", lines, |at| format!("+ y * {at}.5"), ", 1e9);")
}
