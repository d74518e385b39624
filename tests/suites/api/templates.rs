//! What bounds the compiler's work on templates, lambdas and defaults, and what its errors show.

use dsvm::{Engine, Instance};

use crate::on_small_thread;

fn refusal(source: &str) -> String {
    Engine::new().compile("a.ds", source).err().map(|errors| errors.to_string()).unwrap_or_default()
}

/// `count` lines, of which each but the first names the one before it.
fn chain(count: usize, first: &str, line: impl Fn(usize, usize) -> String) -> String {
    (1..count).fold(first.to_owned(), |all, n| all + "\n" + &line(n, n - 1))
}

#[test]
fn instantiation_that_would_never_end_is_one_error() {
    const BOX: &str = "template <typename T> struct Box { Ref<T> held; };";
    let cases = [
        ("template <typename T> void f(T x) { f(Box<T>{}); } void g() { f(1); }", "levels deep"),
        (
            "template <typename T> auto f(T x) { return f(Box<T>{}); } void g() { f(1); }",
            "levels deep",
        ),
        ("template <typename T> struct S { Ref<S<Box<T>>> next; }; S<int> s;", "levels deep"),
        ("template <int N> struct S { S<N + 1> next; }; S<0> s;", "levels deep"),
        (
            "template <int N> void f() { f<2 * N>(); f<2 * N + 1>(); } void g() { f<1>(); }",
            "50000 instances",
        ),
        ("void f(auto x) { f([&] { x; }); } void g() { f(1); }", "levels deep"),
    ];
    on_small_thread(move || {
        for (source, limit) in cases {
            let errors = refusal(&format!("{BOX} {source}"));
            assert!(
                errors.contains(limit) && errors.matches("error").count() == 1,
                "{source}:\n{errors}"
            );
            assert!(errors.len() < 4000, "{errors}");
        }
    });
}

#[test]
fn an_error_in_a_template_shows_the_uses_that_led_to_it() {
    let errors = refusal(
        "template <typename T> T half(T x) { return x / 2; }
        template <typename T> T quarter(T x) { return half(half(x)); }
        void f() { quarter(\"text\"); }",
    );
    let expected = [
        "`/` does not apply to `string`",
        "in `half<string>`, which is used here",
        "in `quarter<string>`",
    ];
    assert!(expected.iter().all(|part| errors.contains(part)), "{errors}");
}

#[test]
fn what_doubles_at_each_level_takes_time_in_step_with_the_source() {
    let defaults = chain(20, "struct S0 { int a = 1; };", |n, before| {
        format!("struct S{n} {{ S{before} a, b; }};")
    });
    let arguments = chain(60, "int f0(int a = 1) { return a; }", |n, before| {
        format!("int f{n}(int a = false ? f{before}() : f{before}() + 1) {{ return a; }}")
    });
    let names = chain(60, "using P0 = pair<char, char>;", |n, before| {
        format!("using P{n} = pair<Ref<P{before}>, Ref<P{before}>>;")
    });
    let source = format!(
        "{defaults} {arguments} {names} S19 all; P59 p; int f() {{ return all{}.a + f59(); }}",
        ".b".repeat(19)
    );
    let program = Engine::new().compile("a.ds", &source).unwrap();
    assert_eq!(
        Instance::new(&program)
            .unwrap()
            .call(&program.function::<(), i32>("f").unwrap(), ())
            .unwrap(),
        61
    );

    let lambdas =
        chain(60, "void f(int x) { auto a0 = [&] { x++; }; auto b0 = a0;", |n, before| {
            format!("auto a{n} = [&] {{ a{before}(); b{before}(); }}; auto b{n} = a{n};")
        });
    assert!(refusal(&(lambdas + "}")).contains("may capture at most 255"));
}

#[test]
fn a_long_chain_of_deduced_results_does_not_overflow_the_stack() {
    on_small_thread(|| {
        let functions = chain(5000, "auto f0() { return 1; }", |n, before| {
            format!("auto f{n}() {{ return f{before}(); }}")
        });
        assert_eq!(refusal(&functions), "");
        assert!(
            refusal(&format!("int first() {{ return f4999(); }} {functions}"))
                .contains("nested too deeply")
        );
        let nested = "[&] { return ".repeat(120) + "x" + &"; }()".repeat(120);
        assert_eq!(refusal(&format!("int f(int x) {{ return {nested}; }}")), "");
    });
}
