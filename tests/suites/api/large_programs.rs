//! Programs that are long or deep, compiled on a small stack.

use std::sync::{Arc, Mutex};

use dsvm::{Engine, Instance, JitMode};
use dsvm_tests::tiers::{Tier, assert_prints_in};

use crate::on_small_thread;

fn repeat(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

fn prints(source: String, expected: impl ToString) {
    let expected = expected.to_string() + "\n";
    // Past this, a C compiler takes long, or is not given the function.
    let is_short = source.len() < 20_000;
    let tiers = Tier::ALL.into_iter().filter(move |&tier| is_short || tier != Tier::AheadOfTime);
    on_small_thread(move || assert_prints_in(tiers, &source, &expected));
}

fn is_refused(source: String, reason: &'static str) {
    on_small_thread(move || {
        let errors = Engine::new().compile("test.ds", &source).unwrap_err();
        let first = errors.iter().next().unwrap().message().to_owned();
        assert!(first.contains(reason), "{first}");
        assert!(errors.to_string().len() < 50_000, "the report quotes too much");
    });
}

#[test]
fn deep_nesting_is_an_error() {
    let deep =
        |open: &str, inner: &str, close: &str| open.repeat(50_000) + inner + &close.repeat(50_000);
    let values =
        [("(", ")"), ("!", ""), ("- ", ""), ("(int)", ""), ("f(", ")"), ("v[", "]"), ("{", "}")];
    for (open, close) in values.into_iter().chain([
        ("x = ", ""),
        ("1 ? ", " : 0"),
        ("", "[0]"),
        ("", ".x"),
        ("(", ""),
    ]) {
        is_refused(
            format!("int f(int x) {{ return {}; }}", deep(open, "x", close)),
            "256 levels deep",
        );
    }
    for (open, close) in
        [("{", "}"), ("if (1) ", ""), ("for (;;) ", ""), ("struct { ", "} a;"), ("{", "")]
    {
        is_refused(format!("void f() {{ {} }}", deep(open, ";", close)), "256 levels deep");
    }
    is_refused(format!("void f({} x) {{}}", deep("span<", "int", ">")), "256 levels deep");
    is_refused(format!("int a{};", deep("[1]", "", "")), "256 levels deep");
    let structs = repeat(50_000, |at| format!("struct S{} {{ S{at} inner; }};", at + 1));
    is_refused(format!("struct S0 {{ int x; }}; {structs}"), "256 levels deep");
    let maps = repeat(50_000, |at| format!("typedef Map<M{at}, M{at}> M{};", at + 1));
    is_refused(format!("typedef int M0; {maps} M200 wrong = 1;"), "256 levels deep");
    let steps = format!("{}x{}", "(".repeat(120), format!("{})", "++".repeat(120)).repeat(120));
    is_refused(format!("void f(int x) {{ {steps}; }}"), "nested too deeply");
}

#[test]
fn nesting_up_to_the_limit_works() {
    let open = "x || x && x | x ^ x & x == x < x << x + x * (".repeat(250);
    prints(format!("int x; int main() {{ print({open}x{}); }}", ")".repeat(250)), "false");
    let loops = repeat(60, |at| format!("for (int i{at} = 0; i{at} < {}; i{at}++) ", 1 + at / 57));
    prints(format!("int main() {{ int n; {loops} n++; print(n); }}"), 8);
}

#[test]
fn length_is_not_depth() {
    prints(
        format!("int x = 1; int main() {{ int y = x; print(0{}); }}", " + y".repeat(50_000)),
        50_000,
    );
    prints(format!("int main() {{ print(0{}); }}", " + 1".repeat(50_000)), 50_000);
    prints(
        format!("int main() {{ string s = \"a\"; print(len(s{})); }}", " + s".repeat(49_999)),
        50_000,
    );
    let arms = repeat(5000, |at| format!("if (x == {at}) print({at}); else "));
    prints(format!("int x = 4999; int main() {{ {arms} print(-1); }}"), 4999);
    let choices = repeat(5000, |at| format!("x == {at} ? {at} : "));
    prints(format!("int x = 4999; int main() {{ print({choices} -1); }}"), 4999);
    let tests = repeat(5000, |at| format!("x == {at} || "));
    prints(format!("int x = 4999; int main() {{ print({tests} false); }}"), true);
    let cases = repeat(5000, |at| format!("case {}: print({at}); break; ", at * at));
    prints(format!("int x = 4999 * 4999; int main() {{ switch (x) {{ {cases} }} }}"), 4999);
}

/// Work that doubled with each level would never end.
#[test]
fn work_does_not_double_with_each_level() {
    prints(format!("int main() {{ print({}7{}); }}", "(".repeat(40), ")".repeat(40)), 7);
    is_refused(
        format!("int main() {{ return {}7{}; }}", "(".repeat(40), ")".repeat(39)),
        "expected `)`",
    );
    let terms = repeat(30, |at| format!(" + {at}.5 * x"));
    prints(format!("double x = 2; int main() {{ print(0{terms}); }}"), "900.0");
}

#[test]
fn one_value_in_alternating_positions_of_many_calls() {
    let calls = "g(x, 1); g(2, x); ".repeat(4000);
    prints(
        format!(
            "long s; void g(int a, int b) {{ s += 3 * a - b; }} void f(int x) {{ {calls} }} int main() {{ f(5); print(s); }}"
        ),
        60_000,
    );
}

#[test]
fn two_thousand_locals_live_at_once() {
    let ty = |at: usize| ["int", "double", "long"][at % 3];
    let locals = repeat(2000, |at| format!("{} v{at} = seed + {at}; ", ty(at)));
    let changes = repeat(2000, |at| format!("v{at} += ({})v{}; ", ty(at), (at + 1000) % 2000));
    let sum = repeat(2000, |at| format!(" + v{at}"));
    let source = format!(
        "int seed = 1; int cells[3]; int twice(int n) {{ return 2 * n; }}
         int main() {{
             {locals}
             for (int i = 0; i < 3; i++) {{ {changes} if (v1998 > v1995) cells[i] = twice(v1998); }}
             span<int> last = cells.slice(2, 3);
             print((long)(0 {sum}), last[0]);
         }}"
    );
    let mut values: Vec<i64> = (1..=2000).collect();
    for at in (0..3).flat_map(|_| 0..2000) {
        values[at] += values[(at + 1000) % 2000];
    }
    prints(source, format!("{} {}", values.iter().sum::<i64>(), 2 * values[1998]));
}

#[test]
fn a_function_that_would_take_the_square_of_its_size_is_left_to_the_interpreter() {
    let variables = repeat(4000, |at| format!("int a{at} = v[0] * {at}; "));
    let sum = repeat(4000, |at| format!(" + a{at}"));
    let loads = repeat(4000, |at| format!("a{at} = v[{at}]; "));
    let tests = repeat(4000, |at| format!("if (v[1] == {at}) g = {at}; "));
    let unchanged = 5 * (0..4000).sum::<i32>();
    // Each check would pass every variable to the handler; each variable lives through every test.
    for (middle, expected) in
        [(format!("try {{ {loads} }} catch (string e) {{}}"), unchanged + 6), (tests, unchanged)]
    {
        let source =
            format!("int g; int f(const int v[]) {{ {variables} {middle} return 0{sum}; }}");
        let events = Arc::new(Mutex::new(String::new()));
        let log = Arc::clone(&events);
        let mut engine = Engine::new();
        engine.set_jit(JitMode::Eager);
        engine.on_tier_event(move |event| *log.lock().unwrap() += &event.to_string());
        let program = engine.compile("test.ds", &source).unwrap();
        let f = program.function::<(&[i32],), i32>("f").unwrap();
        assert_eq!(Instance::new(&program).unwrap().call(&f, (&[5, 6][..],)).unwrap(), expected);
        assert!(events.lock().unwrap().contains("too large"), "{events:?}");
    }
}

#[test]
fn names_of_types_do_not_double_with_each_level() {
    let long = "S".repeat(255);
    let maps = repeat(9, |at| format!("typedef Map<M{at}, M{at}> M{};", at + 1));
    let source =
        format!("struct {long} {{ int x; }}; typedef {long} M0; {maps} List<M9> wrong = 1;");
    let errors = Engine::new().compile("test.ds", &source).unwrap_err();
    assert!(errors.iter().any(|error| error.message().contains("List<Map<Map<")), "{errors}");
    assert!(errors.iter().all(|error| error.message().len() < 1000), "{errors}");
}

#[test]
fn sizes_past_the_limits_are_refused() {
    is_refused(
        format!("void f({}int last) {{}}", repeat(255, |at| format!("int a{at}, "))),
        "at most 255 parameters",
    );
    is_refused(
        format!("void f() {{ {} }}", repeat(140_000, |at| format!("int a{at};\n"))),
        "131072 registers",
    );
    is_refused(
        format!("void f() {{ {} }}", repeat(9, |at| format!("char a{at}[1000000000];"))),
        "1073741824 bytes",
    );
    is_refused("char a[1000000000], b[1000000000];".to_owned(), "the globals take more");
    is_refused(" ".repeat((64 << 20) + 1), "the source is longer");
    is_refused(format!("int f() {{ return {}; }}", "n".repeat(1 << 20)), "at most 255 bytes");
    is_refused("@ ".repeat(1 << 20), "unexpected character");
}
