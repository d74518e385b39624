//! Problems in broken scripts, and their fixes.

use dsvm_analysis::edited;

use crate::{script, shown};

fn places(text: &str) -> Vec<String> {
    let (analysis, _) = script(text);
    analysis.problems().iter().map(|it| shown(&analysis, it.location.as_ref().unwrap())).collect()
}

#[test]
fn a_syntax_error_hides_no_other_problem() {
    let text = "int f(int total) {\n    int a = 1 2;\n    return totl;\n}\nint g( {}\nint h() { return \"a\"; }";
    assert_eq!(places(text), ["a.ds:2:2", "a.ds:3:totl", "a.ds:5:{", "a.ds:6:\"a\""]);
    let unclosed = "void f() {\n    if (true) {\n        print(1);\n}\n\nint g() { return nope; }\nint h() { return g(); }";
    assert_eq!(places(unclosed), ["a.ds:4:", "a.ds:6:nope"]);
}

#[test]
fn a_syntax_error_causes_no_other() {
    for text in [
        "int f() { int a = ; return a; }",
        "int f() { return 1 +; }",
        "auto f() { return 1 +; } int x = f() + 1;",
        "int f() { auto [a, b] = ; return a + b; }",
        "int f() { for (int i = 0; i < ; i++) { print(i); } int i = 0; return i; }",
        "int f(int a int b) { return a; } int g() { return f(1, 2); }",
        "struct P { int x; int y z; }; P p = {1, 2}; int g() { return p.y; }",
        "enum E { A, B C }; E e = B;",
        "int n = 1 2; int g() { return n; }",
        "#define N 3\nint v[N];",
        "int g() { return f(); } /* int f() { return 1; }",
        "import \"gone.ds\"; int g() { return f(); }",
        "variant V { A, B }; int f(V v) { switch (v) { case V::A: return 1; case V::B return 2; } }",
        "struct P {\n    int x;\n\nint f(P p) { return p.x; }",
        "void f() {\n\nint g() { return 1; }\nint x = g();",
    ] {
        assert_eq!(places(text).len(), 1, "{text}: {:?}", script(text).0.problems());
    }
}

#[test]
fn what_only_a_test_may_do_is_still_a_problem_elsewhere() {
    let text = "test Order made() { return {}; }\ntest \"t\" { Order order; print(made().cents); }\nvoid f() { Order order; }\nvoid g() { made(); }";
    assert_eq!(places(text), ["a.ds:3:order", "a.ds:4:made"]);
}

#[test]
fn advice_that_spells_the_text_out_is_a_fix() {
    let start = "enum class V { Approve }; struct M { int cents; int half() { return 1; } };\nvoid f(M m, M *p, int total) {\n";
    for (wrong, right) in [
        ("print(totl);", "print(total);"),
        ("prnt(total);", "print(total);"),
        ("print(m.cnets);", "print(m.cents);"),
        ("print(p.cents);", "print(p->cents);"),
        ("print(m->cents);", "print(m.cents);"),
        ("print(m.half);", "print(m.half());"),
        ("V v = Approve;", "V v = V::Approve;"),
        ("V v = V::Aprove;", "V v = V::Approve;"),
        ("Custmer *c = NULL;", "Customer *c = NULL;"),
        ("print(1)；", "print(1);"),
        ("print(1) // 完", "print(1); // 完"),
        ("print((1);", "print((1));"),
    ] {
        let (analysis, _) = script(&format!("{start}{wrong}\n}}"));
        let fix = analysis.problems()[0].fix.clone().expect(wrong);
        assert_eq!(edited(analysis.text(), [&fix]), format!("{start}{right}\n}}"));
    }
    assert_eq!(script("int n = strlen(\"a\");").0.problems()[0].fix, None);
}
