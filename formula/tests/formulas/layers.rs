//! Overlays that build on what is below them, and on each other.

use dsvm::Engine;
use dsvm_formula::{Batch, Experiments, Fallback, Overlay, Scorer, Settings};

use crate::support::{PATIENCE, doubles, load, score};

#[test]
fn an_overlay_replaces_functions_and_inputs_and_follows_its_base() {
    let inputs = [("x", (&[3.0, 200.0]).into())];
    for (factor, overlay, expected) in [
        (2, "score = score + 1", [7.0, 401.0]),
        (5, "score = score + 1", [16.0, 1001.0]),
        (2, "x = min(x, 100)", [6.0, 200.0]),
        (2, "scaled(v) = -v", [-3.0, -200.0]),
        (2, "scaled(v) = scaled(v + 1)", [8.0, 402.0]),
    ] {
        let base = load(
            &Engine::new(),
            &doubles(&["x"]),
            &format!("scaled(v) = {factor} * v\nscore = scaled(x)"),
        );
        let formulas = base.with_overlay("trial", overlay).unwrap();
        assert_eq!(score(&formulas, &Batch::new(2, &inputs)), expected.map(Some), "{overlay}");
    }
}

#[test]
fn each_layer_must_load_alone_and_there_is_a_most() {
    let base = load(&Engine::new(), &doubles(&["x"]), "score = x");
    let refusal = |layers: &[(&str, &str)]| base.with_layers(layers).unwrap_err().to_string();
    let errors =
        refusal(&[("a", "bonus = 1\nscore = score + bonus"), ("b", "score = score * bonus")]);
    assert!(errors.contains("`bonus`") && errors.contains("b:1:17"), "{errors}");
    assert!(refusal(&[("a", "score = score + 1"); 33]).contains("more than 32 overlays"));
}

#[test]
fn a_failure_takes_layers_off_from_the_last_and_each_version_is_counted() {
    let base = load(&Engine::new(), &doubles(&["x"]), "score = x").with_logged(&["ratio"]).unwrap();
    let experiments = Experiments::new(base, Settings::default().timeout(PATIENCE));
    let [good, bad, last] = [
        ("good", "ratio = 1 / x\nscore = score + 1"),
        ("bad", "score = score / x"),
        ("last", "score = score * 2\ndrop if x > 5"),
    ]
    .map(|(name, text)| Overlay::new(name, text));
    let layers = [&good, &bad, &last];
    (1..=3).for_each(|count| _ = experiments.preload_layers(&layers[..count]).unwrap());

    let mut scorer = Scorer::new();
    let scored = experiments
        .score_layers(&mut scorer, &layers, &Batch::new(2, &[("x", (&[1.0, 9.0]).into())]))
        .unwrap();
    assert_eq!((scored.version(), scored.scores.first().ranking()), ("good+bad+last", vec![0]));
    let scored = experiments
        .score_layers(&mut scorer, &layers, &Batch::new(1, &[("x", (&[0.0]).into())]))
        .unwrap();
    assert!(scored.versions().eq(["base.dsf", "good"]) && scored.left_off == 2);
    assert!(matches!(scored.fallback, Some(Fallback::NonFinite { item: 0, .. })));
    assert_eq!(scored.scores.output("ratio").unwrap().values(), [f64::INFINITY]);

    let counters = experiments.counters_by_version();
    let of = |name| counters.iter().find(|it| it.name == name).unwrap();
    let counts = ["good", "bad", "last"]
        .map(of)
        .map(|it| [it.requests, it.scored, it.non_finite, it.displaced]);
    assert_eq!(counts, [[2, 2, 0, 0], [2, 1, 1, 0], [2, 1, 0, 1]]);
    assert!(!of("good").time.is_zero());
}
