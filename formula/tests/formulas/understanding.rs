//! Explanations, drawings and the three kinds of diff.

use dsvm::Engine;
use dsvm_formula::{Batch, Effect, Formulas, Scorer, Type, Value};

use crate::support::{doubles, load};

const BASE: &str = "weight = 2
bonus = 1
lift = weight * x
score = lift + bonus";

fn base_and_overlay() -> [Formulas; 2] {
    let base = load(&Engine::new(), &doubles(&["x"]), BASE);
    let overlay = base.with_overlay("b.dsf", "cap = 5\nlift = if(x > cap, 0, 2 * x)").unwrap();
    [base, overlay]
}

#[test]
fn an_explanation_has_every_value() {
    let mut engine = Engine::new();
    engine.register("lookup", |x: f64| x).unwrap();
    let schema = doubles(&["x", "gap"]).item("id", Type::U64).request("城市", Type::Text);
    let text = "is_local = 城市 == '西安'
        remote = lookup(x)
        ratio = 1 / (x - 2)
        score = if(is_local, x / sum(x),
                   remote + ratio) + default(gap, id % 10)";
    let inputs = [
        ("x", (&[6.0, 2.0]).into()),
        ("gap", Value::MISSING),
        ("id", (&[0, u64::MAX]).into()),
        ("城市", "西安".into()),
    ];
    let explanation = load(&engine, &schema, text).explain(&Batch::new(2, &inputs), 1).unwrap();
    assert_eq!(
        explanation.to_string(),
        "\
城市 = \"西安\"              # an input
x = 2                      # an input
gap = missing              # an input
id = 18446744073709551615  # an input
is_local = true            # 城市 == '西安'
remote = not needed        # lookup(x)
ratio = inf                # 1 / (x - 2)
sum(x) = 8                 # in score
score = 5.25               # if(is_local, x / sum(x), remote + ratio) + default(gap, id % 10)
"
    );
    let json: serde_json::Value = serde_json::from_str(&explanation.to_json()).unwrap();
    let steps = json["steps"].as_array().unwrap().iter();
    let steps =
        steps.map(|step| format!("{} {} {}", step["type"], step["value"], step["is_output"]));
    assert_eq!(
        steps.collect::<Vec<_>>(),
        [
            r#""text" "西安" false"#,
            r#""number" 2.0 false"#,
            r#""missing" null false"#,
            r#""integer" 18446744073709551615 false"#,
            r#""condition" true false"#,
            r#""not needed" null false"#,
            r#""number" "inf" false"#,
            r#""number" 8.0 false"#,
            r#""number" 5.25 true"#,
        ]
    );
}

#[test]
fn a_formula_in_a_branch_is_explained_just_where_it_is_needed() {
    let mut engine = Engine::new();
    engine.register("lookup", |x: f64| x).unwrap();
    let inputs = [("x", (&[1.0, 9.0]).into()), ("gap", Value::MISSING)];
    for (level, expected) in [
        ("if(default(lookup(gap), gap) > 0, 1, 1)", "missing"),
        ("!(lookup(x) > 0)", "false"),
        ("if(lookup(x) > 0, 'high', 'low') == 'high'", "true"),
    ] {
        let text = format!("level = {level}\nscore = if(x > 5 && level, 2, 3)");
        let formulas = load(&engine, &doubles(&["x", "gap"]), &text);
        let explained = [0, 1].map(|item| {
            let explanation = formulas.explain(&Batch::new(2, &inputs), item).unwrap();
            explanation.value("level").unwrap().to_string()
        });
        assert_eq!(explained, ["not needed", expected], "{level}");
    }
}

#[test]
fn a_diff_by_formula() {
    let [base, overlay] = base_and_overlay();
    let changes = overlay.source().changes_from(base.source());
    assert_eq!(
        changes.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            "+ cap = 5",
            "- lift = weight * x\n+ lift = if(x > cap, 0, 2 * x)",
            "~ score is affected",
            "- weight = 2",
        ]
    );
    assert!(base.source().changes_from(base.source()).is_empty());
}

#[test]
fn a_diff_by_code() {
    let [base, _] = base_and_overlay();
    let diff = base.with_overlay("b.dsf", "weight = 3").unwrap().code_changes_from(&base);
    let changed = diff.lines().filter(|line| line.starts_with(['+', '-']));
    assert_eq!(
        changed
            .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect::<Vec<_>>(),
        ["--- base.dsf", "+++ b.dsf", "- double _lift = 2.0 * _x;", "+ double _lift = 3.0 * _x;"]
    );
    assert_eq!(base.with_overlay("b.dsf", "weight = 1 + 1").unwrap().code_changes_from(&base), "");
}

#[test]
fn a_diff_by_effect() {
    let x = Value::from(&[1.0, 9.0, 3.0, f64::NAN, 0.0]);
    let inputs = [("x", x.with_missing(&[false, false, false, false, true]))];
    let ([base, overlay], batch) = (base_and_overlay(), Batch::new(5, &inputs));
    let [mut first, mut second] = [Scorer::new(), Scorer::new()];
    let (old, new) = (first.score(&base, &batch).unwrap(), second.score(&overlay, &batch).unwrap());

    let effect = Effect::between(old.first(), new.first(), 2);
    assert_eq!([effect.items, effect.changed, effect.top, effect.top_overlap], [5, 1, 2, 1]);
    let moves: Vec<_> = effect.moves.iter().map(|it| (it.item, it.ranks)).collect();
    assert_eq!(moves, [(1, [1, 3]), (0, [3, 2]), (2, [2, 1])]);
    assert_eq!(effect.moves[0].scores, [Some(19.0), Some(1.0)]);

    let none = Effect::between(old.first(), old.first(), 10);
    assert_eq!([none.changed, none.moves.len(), none.top, none.top_overlap], [0, 0, 5, 5]);
}

#[test]
fn the_effects_on_requests_add_up() {
    let [base, overlay] = base_and_overlay();
    let [mut first, mut second] = [Scorer::new(), Scorer::new()];
    let requests = [
        (&[1.0, 2.0][..], &[false, true][..]),
        (&[9.0, 3.0, 1.0], &[false; 3]),
        (&[f64::INFINITY], &[false]),
    ];
    let effects = requests.iter().map(|&(x, missing)| {
        let inputs = [("x", Value::from(x).with_missing(missing))];
        let batch = Batch::new(x.len(), &inputs);
        let (old, new) = (first.score(&base, &batch), second.score(&overlay, &batch));
        Effect::between(old.unwrap().first(), new.unwrap().first(), 1)
    });
    let effect: Effect = effects.sum();
    assert_eq!([effect.requests, effect.changed_winners, effect.items], [3, 1, 6]);
    assert_eq!([effect.changed, effect.top, effect.top_overlap], [2, 3, 2]);
    assert_eq!([effect.missing, effect.non_finite], [[1, 1], [1, 0]]);
    let moves: Vec<_> = effect.moves.iter().map(|it| (it.item, it.ranks)).collect();
    assert_eq!(moves, [(2, [1, 3]), (3, [2, 1]), (4, [3, 2])]);
}

#[test]
fn the_graph_is_drawn() {
    assert_eq!(
        base_and_overlay()[1].source().to_dot(),
        r#"digraph formulas {
  rankdir=LR;
  node [shape=box];
  n0 [label="cap\n5", style=filled, fillcolor=lightyellow];
  n1 [shape=oval, label="x"];
  n2 [label="lift\nif(x > cap, 0, 2 * x)", style=filled, fillcolor=lightyellow];
  n1 -> n2;
  n0 -> n2;
  n3 [label="bonus\n1"];
  n4 [label="score\nlift + bonus", peripheries=2];
  n2 -> n4;
  n3 -> n4;
}
"#
    );
}
