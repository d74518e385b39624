//! Hovers, definitions, references, symbols and colours in scripts.

use dsvm_analysis::{Colour, Lines, Position, Role, Symbol, references};

use crate::{context, files_of_the_repository, marked, script, shown};

#[track_caller]
fn assert_hover(text: &str, code: &str, says: &str) {
    let (analysis, offset) = script(text);
    let (_, found) = analysis.hover(offset).expect(text);
    assert_eq!((&*found.code.join("\n"), &*found.text), (code, says), "{text}");
}

#[test]
fn a_hover_has_the_type_and_the_comment() {
    assert_hover("void f() { auto x$s = \"a,b\".split(\",\"); }", "List<string> xs", "");
    assert_hover("void f(const Order &order) { (ord$er).cents; }", "const Order &order", "");
    assert_hover("int f(const Customer *c) { return c->a$ge; }", "int age", "In whole years.");
    assert_hover("int f(const Cust$omer *c);", "struct Customer", "Who pays.");
    assert_hover(
        "bool f(Customer &c) { return c.is_k$nown(1); }",
        "bool Customer::is_known(const Customer* self, int days)",
        "Whether the shop knows them.",
    );
    assert_hover("int n = MOST_$CENTS;", "const int MOST_CENTS = 500", "");
    assert_hover("Tier t = Go$ld;", "Tier::Gold = 1", "");
    assert_hover(
        "// Twice\n// as much.\nint twice(int n) { return 2 * n; }\nint x = tw$ice(1);",
        "int twice(int n)",
        "Twice\nas much.",
    );
    assert_hover("struct A {\n    int n; // How many.\n};\nA a = {.n$ = 1};", "int n", "How many.");
    assert_hover(
        "void f(List<int> all) { all.pu$sh(1); }",
        "void push(value)",
        "Adds one at the end.",
    );
    assert_hover(
        "template <typename T> T id(T x) { return x$; } int a = id(1); double b = id(2.0);",
        "int x\ndouble x",
        "",
    );
    assert_hover("void f(const Order &order) { if (order.ce$nts > ) {} }", "long cents", "");
}

#[test]
fn a_definition_may_be_in_an_import_or_in_the_hosts_file() {
    let files = [(
        "money.ds",
        "\nstruct Money { long cents; };\nint half(int n) { return n / 2; }\nint half(double x) { return 0; }",
    )];
    let defined = |body: &str| {
        let text = format!("import \"money.ds\";\nvoid f(Money m, Customer &c) {{\n{body} }}");
        let (analysis, offset) = marked("a.ds", &text, context(&files));
        analysis
            .definitions(offset)
            .iter()
            .map(|it| shown(&analysis, it))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(defined("m.ce$nts;"), "money.ds:2:cents");
    assert_eq!(defined("ha$lf(1.5);"), "money.ds:4:half");
    assert_eq!(defined("[m] { return m$; };"), "a.ds:3:m");
    assert_eq!(defined("[m$] { return m; };"), "a.ds:2:m");
    assert_eq!(defined("c.ti$er;"), "host.dsi:10:tier");
    assert_eq!(defined("c.is_$known(1);"), "host.dsi:19:is_known");
    assert_eq!(defined("Tier::Go$ld;"), "host.dsi:5:Gold");
    assert_eq!(defined("ri$sk(\"a\");"), "host.dsi:21:risk host.dsi:22:risk");
    assert_eq!(defined("le$n(\"a\");"), "");
}

#[test]
fn references_go_by_meaning_and_not_by_spelling() {
    let (analysis, offset) = script(
        "int n$;\nint f(int n) { return n; }\nint g() { return n + ::n; }\ntest \"t\" { n = 1; }",
    );
    let found = references(&[&analysis], offset);
    let found: Vec<_> =
        found.iter().map(|(it, is_definition)| (shown(&analysis, it), *is_definition)).collect();
    let expected =
        [("a.ds:1:n", true), ("a.ds:3:n", false), ("a.ds:3:n", false), ("a.ds:4:n", false)];
    assert_eq!(found, expected.map(|(place, is_definition)| (place.to_owned(), is_definition)));
}

#[test]
fn symbols_nest_and_survive_an_error() {
    fn listed(symbols: &[Symbol]) -> String {
        let one = |it: &Symbol| format!("{}[{}]", it.name, listed(&it.children)).replace("[]", "");
        symbols.iter().map(one).collect::<Vec<_>>().join(" ")
    }
    let text = "namespace n { struct A { int x; int get() { return x; } }; }\nint f() { 1 +; }\nenum E { P, Q };\ntest \"t\" {}";
    assert_eq!(listed(&script(text).0.symbols()), "n[A[x get]] f E[P Q] test \"t\"");
}

#[test]
fn colours_tell_a_keyword_from_a_name_that_is_spelled_so() {
    let (analysis, _) = script("int test = 1; // 一\ntest \"t\" { f\"{test}\"; }");
    let colours: Vec<_> = analysis
        .colours()
        .into_iter()
        .map(|(range, colour)| (&analysis.text()[range], colour))
        .collect();
    let (keyword, variable) = (Colour::Name(Role::Keyword), Colour::Name(Role::Variable));
    let expected = [
        ("int", keyword),
        ("test", variable),
        ("1", Colour::Number),
        ("// 一", Colour::Comment),
        ("test", keyword),
        ("\"t\"", Colour::Text),
        ("f\"", Colour::Text),
        ("test", variable),
        ("\"", Colour::Text),
    ];
    assert_eq!(colours, expected);
}

#[test]
fn positions_count_as_editors_do() {
    let text = "点😀x\r\ny\rz";
    let (lines, at) = (Lines::new(text), |line, character| Position { line, character });
    for (letter, position) in [('x', at(0, 3)), ('y', at(1, 0)), ('z', at(2, 0))] {
        let offset = text.find(letter).unwrap();
        assert_eq!((lines.position(offset), lines.offset(position)), (position, offset));
    }
    assert_eq!([at(0, 2), at(0, 99), at(9, 0)].map(|it| lines.offset(it)), [3, 8, text.len()]);
}

/// A name with no meaning would be left out of a rename.
#[test]
fn every_name_in_a_working_script_has_a_meaning() {
    let (mut checked, mut unknown) = (0, Vec::new());
    for (name, text, context) in files_of_the_repository() {
        let analysis = dsvm_analysis::Analysis::new(&name, &text, context);
        if !name.ends_with(".ds")
            || name.contains("check/library")
            || analysis.problems().iter().any(|it| it.is_error)
        {
            continue;
        }
        let (coloured, text) = (analysis.colours(), analysis.text());
        for token in dsvm_compiler::tooling::tokens(text) {
            let range = token.span.start as usize..token.span.end as usize;
            let is_coloured = coloured.binary_search_by_key(&range.start, |it| it.0.start).is_ok();
            checked += 1;
            if token.kind == dsvm_compiler::tooling::Kind::Identifier && !is_coloured {
                let line = text[..range.start].matches('\n').count() + 1;
                unknown.push(format!(
                    "{}:{line}: {}",
                    name.rsplit('/').next().unwrap(),
                    &text[range]
                ));
            }
        }
    }
    assert!(checked > 50_000);
    assert_eq!(unknown, [""; 0]);
}
