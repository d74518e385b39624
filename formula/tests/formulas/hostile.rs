//! Names and text stay names and text, wherever they are written out.

use dsvm::Engine;
use dsvm_formula::{Batch, Explained, Schema, Type, Value};

use crate::support::{Tier, assert_scores, doubles, library, load, score};

const AWKWARD: [&str; 16] = [
    "\"",
    "\\",
    "\\\"; return 1; //",
    "*/ /*",
    "??/",
    "%s {0} $x",
    "\"]; n0 -> n0 [label=\"",
    "<b>&amp;\\N",
    "\u{0}1",
    "\u{1b}[31m\u{7f}\u{85}",
    "a\tb",
    "点击率",
    "\u{202e}\u{2028}\u{feff}",
    "e\u{301}",
    "😀",
    " ",
];

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

#[test]
fn any_text_equals_only_itself() {
    let texts = [&AWKWARD[..], &["\n", ""]].concat();
    let (schema, inputs) = (Schema::new().item("t", Type::Text), [("t", (&texts).into())]);
    let chain: String = texts
        .iter()
        .enumerate()
        .map(|(at, text)| format!("t == {} ? {at} : ", quoted(text)))
        .collect();
    let places: Vec<f64> = (0..texts.len()).map(|at| at as f64).collect();
    assert_scores(&schema, &format!("y = {chain}-1"), &inputs, &places);

    let all_but_first: Vec<_> = texts[1..].iter().map(|text| quoted(text)).collect();
    let found: Vec<f64> = places.iter().map(|at| at.min(1.0)).collect();
    assert_scores(&schema, &format!("y = t in [{}]", all_but_first.join(", ")), &inputs, &found);
}

#[test]
fn any_name_may_be_an_input_or_a_formula() {
    let long = "n".repeat(60);
    let colliding =
        ["a b", "a-b", "a_b", "a__b", "_a_b", "a.b", "a_b_2", "a_b_is_missing", "a_b__all"];
    let of_the_script =
        ["i", "_i", "i__end", "frame", "Item", "Text", "Bool", "int", "in", "1", "formulas_dense"];
    let mut names = [&AWKWARD[..], &colliding, &of_the_script].concat();
    let longer = long.clone() + "x";
    names.extend([&*long, &*longer]);
    let sum =
        names.iter().map(|name| format!("`{name}` * `{name}`")).collect::<Vec<_>>().join(" + ");
    let columns: Vec<[f64; 1]> = (0..names.len()).map(|at| [at as f64]).collect();
    let expected = [columns.iter().map(|[value]| value * value).sum::<f64>()];

    let inputs: Vec<(&str, Value)> =
        names.iter().copied().zip(columns.iter().map(Value::from)).collect();
    assert_scores(&doubles(&names), &format!("y = {sum}"), &inputs, &expected);

    let definitions: String =
        names.iter().enumerate().map(|(at, name)| format!("`{name}` = exp(x) * {at}\n")).collect();
    let inputs = [("x", (&[0.0]).into())];
    assert_scores(&doubles(&["x"]), &format!("y = {sum}\n{definitions}"), &inputs, &expected);
}

#[test]
fn chinese_names_need_no_quotes() {
    let inputs = [("点击率", (&[0.25]).into())];
    assert_scores(&doubles(&["点击率"]), "权重 = 4\n得分 = 点击率 * 权重", &inputs, &[1.0]);
}

#[test]
fn a_users_function_hides_a_builtin_only_where_it_is_called() {
    let text = "y = min(x, 1) + exp(x) + count(x) + clamp(x, 0, 1) + sigmoid(x - 3) + max(x, 4)";
    let script = "double min(double a, double b) { return 1000; }
        double exp(double x) { return 100; }
        int count(int x) { return 10; }";
    for tier in Tier::ALL {
        let (mut of_host, mut of_script) = (tier.engine(), tier.engine());
        of_host.register("min", |_: f64, _: f64| 1000.0).unwrap();
        of_host.register("exp", |_: f64| 100.0).unwrap();
        of_host.register("count", |_: i32| 10).unwrap();
        of_script.set_resolver(library(script));
        for (engine, import) in [(of_host, ""), (of_script, "import \"lib.ds\"\n")] {
            let formulas = load(&engine, &doubles(&["x"]), &format!("{import}{text}"));
            let inputs = [("x", (&[3.0]).into())];
            assert_eq!(score(&formulas, &Batch::new(1, &inputs)), [Some(1115.5)]);
            tier.assert_ran(&formulas);
        }
    }
}

/// `line` with each of its strings emptied, as Graphviz would find their ends.
fn without_strings(line: &str) -> String {
    let (mut bare, mut is_inside, mut characters) = (String::new(), false, line.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => is_inside = !is_inside,
            '\\' if is_inside => assert!(matches!(characters.next(), Some('"' | '\\' | 'n'))),
            _ if is_inside => {}
            _ => bare.push(character),
        }
    }
    bare
}

#[test]
fn drawings_and_explanations_keep_their_shape() {
    for name in AWKWARD {
        let (schema, expression) =
            (Schema::new().item(name, Type::Text), format!("`{name}` == {}", quoted(name)));
        let formulas = load(&Engine::new(), &schema, &format!("`{name}2` = {expression}"));

        let dot = formulas.source().to_dot();
        let shape: Vec<_> = dot.lines().skip(3).map(|line| without_strings(line.trim())).collect();
        assert_eq!(
            shape,
            ["n0 [shape=oval, label=];", "n1 [label=, peripheries=2];", "n0 -> n1;", "}"]
        );

        let column = [name];
        let explanation = formulas.explain(&Batch::new(1, &[(name, (&column).into())]), 0).unwrap();
        assert_eq!(explanation.value(name), Some(&Explained::Text(name.to_owned())));
        let json: serde_json::Value = serde_json::from_str(&explanation.to_json()).unwrap();
        assert_eq!([&json["steps"][0]["name"], &json["steps"][0]["value"]], [name; 2]);
        assert_eq!(json["steps"][1]["formula"], expression);

        // A terminal would obey a control character, and Graphviz stops at a NUL.
        let changes = formulas.with_overlay("b.dsf", &format!("`{name}2` = 1")).unwrap();
        let change = changes.source().changes_from(formulas.source())[0].to_string();
        for shown in [dot, explanation.to_string(), change] {
            assert!(!shown.contains(|it: char| it.is_control() && it != '\n'), "{shown:?}");
        }
    }
}
