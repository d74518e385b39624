//! Completion and signatures in scripts, mostly in text that is half typed.

use crate::{offered, script};

const TYPES: &str = "
struct Money { long cents; Money twice() const { return {2 * cents}; } static Money zero() { return {0}; } };
enum class Verdict { Approve, Decline };
variant Method { Card { int bin; }, Cash };
namespace rules { const int LIMIT = 3; bool allows(int n) { return n < LIMIT; } struct Rule { int id; }; }
";

#[track_caller]
fn assert_offers(body: &str, expected: &[&str]) {
    let text = format!(
        "{TYPES}int f(const Order &order, Money money) {{\n    {body}\n}}\nint g() {{ return 1; }}\n"
    );
    let mut found = offered(script(&text));
    found.sort();
    assert_eq!(found, expected, "{body}");
}

#[test]
fn members_follow_the_type_of_any_expression() {
    let customer = ["age", "is_known", "tags", "tier"];
    assert_offers("money.$", &["cents", "twice"]);
    assert_offers("return money.twice().c$;", &["cents"]);
    assert_offers("order.$", &["cents", "customer", "payer"]);
    assert_offers("order.customer->$", &customer);
    assert_offers("order.payer->$", &customer);
    assert_offers("order.payer.$", &["has_value", "reset", "value", "value_or"]);
    assert_offers("order.customer->tags[0].sta$", &["starts_with", "trim_start"]);
    assert_offers("List<Money> all; all.pu$", &["push"]);
    assert_offers("Map<int, Money> all; all[1].$", &["cents", "twice"]);
    assert_offers(
        "Set<int> seen; seen.$",
        &["clear", "contains", "copy", "empty", "insert", "remove", "size", "values"],
    );
    assert_offers("Ref<Money> kept; kept->$", &["cents", "twice"]);
    assert_offers("Money other = {.$};", &["cents"]);
    assert_offers("print(f\"{money.$}\");", &["cents", "twice"]);
}

#[test]
fn names_after_two_colons_are_those_of_the_scope() {
    assert_offers("Verdict::$", &["Approve", "Decline"]);
    assert_offers("Tier::$", &["Basic", "Gold"]);
    assert_offers("Method::$", &["Card", "Cash"]);
    assert_offers("Money::$", &["zero"]);
    assert_offers("rules::$", &["LIMIT", "Rule", "allows"]);
    assert_offers("rules::R$ rule;", &["Rule"]);
    assert_offers("rules::a$(1);", &["allows"]);
}

#[test]
fn a_statement_need_not_be_finished() {
    for body in [
        "if (money.$",
        "if (order.cents > 3 && money.$\n    return 1;",
        "int total = 1 + money.$ + ;",
        "print(1, rules::allows(money.$",
        "unknown(money.$);",
        "rules::allows(1, 2, money.$);",
        "for (int i = 0; i < money.$",
        "while (true) {\n        money.$",
        "Money broken = ;\n    broken.$",
        "int x = 1 2;\n    auto copy = money;\n    copy.$",
        "switch (1) { case 1: money.$ }",
        "List<Money> all; all.filter([](const Money &each) { return each.$ });",
        "List<Money> all; all.filter([&](auto each) { return each.$; });",
    ] {
        assert_offers(body, &["cents", "twice"]);
    }
}

#[test]
fn names_in_scope_come_nearest_first() {
    let found =
        offered(script("int risky; void f(int rise) { int rind; { int ring; } ri$ int rift; }"));
    assert_eq!(found[..4], ["rind", "rise", "risky", "risk"]);
    assert!(
        !found.contains(&"ring".to_owned()) && !found.contains(&"rift".to_owned()),
        "{found:?}"
    );
    assert_eq!(
        offered(script("void f() { int outer_one; [&] { return outer_$; }; }")),
        ["outer_one"]
    );
    assert!(offered(script("void f() { ret$ }")).contains(&"return".to_owned()));
    assert!(offered(script("void f() { MC$ }")).contains(&"MOST_CENTS".to_owned()));
    for at_the_top in ["Cust$", "void f(const Cust$", "void f(Cust$ *c) {}", "struct A { Cust$ };"]
    {
        assert_eq!(offered(script(at_the_top)), ["Customer"], "{at_the_top}");
    }
    assert_eq!(offered(script("test int helper_one; test \"a\" { helper_$ }")), ["helper_one"]);
}

#[test]
fn nothing_is_offered_where_no_known_name_can_stand() {
    for text in [
        "int a; // a$",
        "string s = \"a$\";",
        "int ord$ = 1;",
        "void f(int ord$) {}",
        "double x = 1.$;",
        "void f() { nope.$ }",
    ] {
        assert_eq!(offered(script(text)), [""; 0], "{text}");
    }
}

#[test]
fn each_built_in_name_says_what_it_is() {
    for name in dsvm_compiler::tooling::built_in_names() {
        let (object, name) = match name.split_once('.') {
            Some(("string", method)) => ("text.", method),
            Some(("Map", method)) => ("map.", method),
            Some(("optional", method)) => ("maybe.", method),
            Some((_, method)) => ("list.", method),
            None => ("::", &*name),
        };
        let variables = "string text, Map<int, int> table, optional<int> maybe, List<int> list";
        let object = object.replace("map", "table").replace("::", "");
        let (analysis, offset) = script(&format!("void f({variables}) {{ {object}{name}$ }}"));
        let found = analysis.completions(offset).items.into_iter().find(|it| it.text == name);
        assert!(found.is_some_and(|it| !it.description.text.is_empty()), "{object}{name}");
    }
}

#[test]
fn a_signature_shows_the_argument_that_is_being_typed() {
    let active = |body: &str| {
        let (analysis, offset) = script(&format!(
            "int add(int first, Map<int, int> second) {{ return 0; }}\nvoid f(const Customer &c) {{ {body}\n}}"
        ));
        let found = analysis.signatures(offset)?;
        let form = &found.forms[found.active_form];
        Some(form.label[form.parameters[found.active_parameter].clone()].to_owned())
    };
    assert_eq!(active("add($").unwrap(), "int first");
    assert_eq!(active("add(min(1, 2), $").unwrap(), "Map<int, int> second");
    assert_eq!(active("add(1, {{1, 2}, {3, $}});").unwrap(), "Map<int, int> second");
    assert_eq!(active("add((1 + $").unwrap(), "int first");
    assert_eq!(active("risk(\"a, b\", $").unwrap(), "int port");
    assert_eq!(active("c.is_known($").unwrap(), "int days");
    assert_eq!(active("string s; s.replace(\"a\", $").unwrap(), "new");
    assert_eq!(active("pow(2, $)").unwrap(), "double y");
    assert_eq!(active("add(1, {});$"), None);
}
