//! Renaming, which must never change what a program does.

use dsvm_analysis::{Analysis, Colour, Role, edited, rename};

use crate::{context, files_of_the_repository, marked};

/// The cursor is in the first file.
fn renamed(files: &[(&str, &str)], new_name: &str) -> Result<Vec<String>, String> {
    let all: Vec<_> = files.iter().map(|(name, text)| marked(name, text, context(files))).collect();
    let edits = rename(&all.iter().map(|it| &it.0).collect::<Vec<_>>(), all[0].1, new_name)?;
    Ok(all
        .iter()
        .map(|(it, _)| edited(it.text(), edits.get(it.name()).into_iter().flatten()))
        .collect())
}

#[track_caller]
fn assert_renames(text: &str, expected: &str) {
    assert_eq!(renamed(&[("a.ds", text)], "NEW"), Ok(vec![expected.to_owned()]));
}

#[test]
fn every_kind_of_use_is_renamed() {
    assert_renames(
        "struct P { int x$; int get() { return x; } }; P p = {.x = 1}; string s = f\"{p.x}\"; int x;",
        "struct P { int NEW; int get() { return NEW; } }; P p = {.NEW = 1}; string s = f\"{p.NEW}\"; int x;",
    );
    assert_renames(
        "int f(int n) { auto g = [n] { return n$; }; return [&] { return (n); }() + g(); }",
        "int f(int NEW) { auto g = [NEW] { return NEW; }; return [&] { return (NEW); }() + g(); }",
    );
    assert_renames(
        "int f(int); int f$(int n) { return n; } auto g = f;",
        "int NEW(int); int NEW(int n) { return n; } auto g = NEW;",
    );
    assert_renames(
        "namespace a$ { int x; } namespace a { int y = a::x; }",
        "namespace NEW { int x; } namespace NEW { int y = NEW::x; }",
    );
    assert_renames(
        "struct A { int v$; }; struct B { int v; }; int get(auto it) { return it.v; } int n = get(A{}) + get(B{});",
        "struct A { int NEW; }; struct B { int NEW; }; int get(auto it) { return it.NEW; } int n = get(A{}) + get(B{});",
    );
}

#[test]
fn a_rename_reaches_importers_their_tests_and_formulas() {
    let files = [
        ("fees.ds", "double fe$e(double x) { return x / 50; }"),
        ("rule.ds", "import \"fees.ds\"; test \"t\" { assert(fee(50) == 1); }"),
        ("other.ds", "int fee;"),
        ("feed.dsf", "import \"fees.ds\"\nscore = fee(price) + fee"),
    ];
    let expected = [
        "double cost(double x) { return x / 50; }",
        "import \"fees.ds\"; test \"t\" { assert(cost(50) == 1); }",
        "int fee;",
        "import \"fees.ds\"\nscore = cost(price) + fee",
    ];
    assert_eq!(renamed(&files, "cost").unwrap(), expected);
}

#[test]
fn a_rename_that_is_not_safe_is_refused() {
    for (text, new_name, reason) in [
        ("int a$; int f(int b) { return a + b; }", "b", "would change"),
        ("int a$; int b;", "b", "would change"),
        ("int f(int a$) { return a + MOST_CENTS; }", "MOST_CENTS", "would change"),
        ("int a$;", "while", "cannot be a name"),
        ("int a$;", "two words", "cannot be a name"),
        ("int f(Customer &c) { return c.a$ge; }", "years", "belongs to the host"),
        ("int n = le$n(\"a\");", "size", "belongs to the host"),
        ("int a$;\nint unused(auto x) { return a; }", "b", "a.ds:2 is not known"),
    ] {
        let refusal = renamed(&[("a.ds", text)], new_name).expect_err(text);
        assert!(refusal.contains(reason), "{text}: {refusal}");
    }
    assert_renames(
        "int f(int a$) { return a; } int unused(auto a) { return a; }",
        "int f(int NEW) { return NEW; } int unused(auto a) { return a; }",
    );
}

#[test]
fn names_of_the_examples_can_be_renamed_and_they_still_compile() {
    let (mut random, mut count) = (fastrand::Rng::with_seed(21), 0);
    for (name, text, context) in
        files_of_the_repository().into_iter().filter(|it| it.0.contains("/examples/"))
    {
        let analysis = Analysis::new(&name, &text, context.clone());
        let is_named =
            |colour: Colour| matches!(colour, Colour::Name(role) if role != Role::Keyword);
        let names: Vec<_> = analysis.colours().into_iter().filter(|it| is_named(it.1)).collect();
        for (range, _) in
            random.choose_multiple(names, 8).into_iter().filter(|_| analysis.problems().is_empty())
        {
            match rename(&[&analysis], range.start, "fresh_name") {
                Ok(edits) if edits.len() == 1 => {
                    let after = Analysis::new(
                        &name,
                        &edited(analysis.text(), &edits[&name]),
                        context.clone(),
                    );
                    assert_eq!(after.problems(), [], "{name}: {}", &text[range]);
                    count += 1;
                }
                Ok(_) => {}
                Err(reason) => {
                    assert!(reason.contains("belongs to the host"), "{name}: {reason}")
                }
            }
        }
    }
    assert!(count > 30, "{count}");
}
