//! Overlays of one base run in the same code, and none feels the others.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use dsvm::{Engine, Resolver, TierEvent, Tuning};
use dsvm_formula::{
    Batch, Experiments, Formulas, Overlay, ScoreError, Scorer, Settings, Traffic, Value,
};

use crate::support::{PATIENCE, Tier, doubles, load, score};

fn on_x(formulas: &Formulas, x: f64) -> f64 {
    score(formulas, &Batch::new(1, &[("x", (&[x]).into())]))[0].unwrap()
}

#[test]
fn every_combination_of_four_layers_is_ready_once_they_are_preloaded() {
    let text = "a = x + 1\nb = log(a) * 2\nc = rank(b)\nscore = a + b + c";
    let line = |layer: usize, arm: usize| match layer {
        0 => format!("a = a + {arm}"),
        1 => format!("b = {}", ["exp(-a)", "a * a", "x", "7"][arm]),
        2 => format!("score = score * 1.{arm}1"),
        _ => format!("score = score - x / {}", arm + 2),
    };
    let base = load(&Tier::Compiled.engine(), &doubles(&["x"]), text);
    let (experiments, mut traffic) =
        (Experiments::new(base, Settings::default().timeout(PATIENCE)), Traffic::new());
    for (layer, arm) in (0..16).map(|at| (at / 4, at % 4)) {
        let overlay = Overlay::new(&format!("{layer}{arm}"), &line(layer, arm));
        traffic.set_share(&format!("layer {layer}"), &overlay, 0.2).unwrap();
    }
    experiments.preload_traffic(&traffic).unwrap();

    let (inputs, mut scorer) = ([("x", (&[3.0]).into())], Scorer::new());
    let mut seen = std::collections::HashMap::new();
    for user in 0..10_000 {
        let scored =
            experiments.score_user(&mut scorer, &traffic, user, &Batch::new(1, &inputs)).unwrap();
        assert!(scored.fallback.is_none(), "{scored:?}");
        assert!(scored.versions().skip(1).eq(traffic.assign(user).map(Overlay::name)));
        let arm = |layer: char| {
            let version = scored.versions().find(|it| it.starts_with(layer))?;
            version[1..].parse::<u8>().ok().map(f64::from)
        };
        let a = 4.0 + arm('0').unwrap_or(0.0);
        let b = arm('1').map_or(a.ln() * 2.0, |arm| [(-a).exp(), a * a, 3.0, 7.0][arm as usize]);
        let expected = (a + b + 1.0) * arm('2').map_or(1.0, |arm| 1.01 + arm / 10.0)
            - arm('3').map_or(0.0, |arm| 3.0 / (arm + 2.0));
        assert!(
            (scored.scores.first().values()[0] - expected).abs() < 1e-12,
            "{}",
            scored.version()
        );
        seen.insert(scored.version().to_owned(), scored.scores.formulas().clone());
    }
    assert_eq!(seen.len(), 625);
    seen.remove("base.dsf");
    assert!(seen.values().all(|it| it.shares_code_with(&seen["00"])));
    Tier::Compiled.assert_ran(&seen["00"]);
}

#[test]
fn another_default_or_weight_compiles_nothing() {
    let (compiled, mut engine) = (Arc::new(AtomicU32::new(0)), Tier::Compiled.engine());
    let count = Arc::clone(&compiled);
    engine.on_tier_event(move |event| {
        _ = count.fetch_add(matches!(event, TierEvent::Compiled { .. }).into(), Ordering::Relaxed)
    });
    let base = load(&engine, &doubles(&["x"]), "param w = 2\nv = 0.5\nscore = w * x + v * x");
    let _earlier = ["v = 0.25", "v = 1.5"].map(|text| base.with_overlay("earlier", text).unwrap());
    let before = compiled.load(Ordering::Relaxed);

    let (of_param, of_weight) = (("param", "param w = 3"), ("weight", "v = 2.5"));
    for (layers, expected) in
        [(&[of_param][..], 7.0), (&[of_weight], 9.0), (&[of_weight, of_param], 11.0)]
    {
        assert_eq!(on_x(&base.with_layers(layers).unwrap(), 2.0), expected);
    }
    assert_eq!(
        score(&base, &Batch::new(1, &[("x", (&[2.0]).into()), ("w", 10.into())])),
        [Some(21.0)]
    );
    assert!(before > 0 && compiled.load(Ordering::Relaxed) == before);
}

#[test]
fn no_version_makes_the_calls_of_another_or_needs_its_inputs() {
    for tier in Tier::ALL {
        let mut engine = tier.engine();
        engine.register("broken", |_: f64| -> Result<f64, String> { Err("no".into()) }).unwrap();
        let base = load(&engine, &doubles(&["x", "y"]), "lift = x\nscore = lift + 1");
        let texts = ["lift = 2 * x", "lift = rank(broken(x))", "lift = y", "drop if x > 0"];
        let [plain, failing, needy, dropping] =
            texts.map(|text| base.with_overlay("trial", text).unwrap());
        assert!([&failing, &needy, &dropping].iter().all(|it| it.shares_code_with(&plain)));

        let (inputs, mut scorer) = ([("x", Value::from(&[3.0]))], Scorer::new());
        let mut run =
            |formulas| scorer.score(formulas, &Batch::new(1, &inputs)).map(|it| it.first().get(0));
        assert!(
            matches!(run(&failing), Err(ScoreError::Function { formula, .. }) if formula == "lift")
        );
        assert_eq!(run(&needy).unwrap_err().to_string(), "the batch has no `y`");
        assert_eq!([&dropping, &plain].map(|it| run(it).unwrap()), [None, Some(7.0)]);
        tier.assert_ran(&plain);
    }
}

#[test]
fn overlays_that_would_make_a_cycle_together_get_their_own_code() {
    let base = load(&Engine::new(), &doubles(&["x"]), "a = x * 2\nb = x * 3\nscore = a + b");
    let [first, second] =
        ["a = b * 2", "b = a * 3"].map(|text| base.with_overlay("trial", text).unwrap());
    assert!(!first.shares_code_with(&second));
    assert_eq!([&first, &second].map(|it| on_x(it, 1.0)), [9.0, 8.0]);
}

#[test]
fn a_newcomer_does_not_put_hot_overlays_back_in_the_interpreter() {
    let mut engine = Engine::new();
    engine.set_tuning(Tuning { calls: 2, loop_turns: u64::MAX, in_background: false });
    let base = load(&engine, &doubles(&["x"]), "score = x");
    let hot = base.with_overlay("hot", "score = x * 2").unwrap();
    (0..5).for_each(|_| assert_eq!(on_x(&hot, 2.0), 4.0));
    let newcomer = base.with_overlay("new", "score = x + 1").unwrap();
    assert!(hot.shares_code_with(&newcomer) && on_x(&hot, 2.0) == 4.0);
    assert!(hot.counts().iter().all(|it| it.interpreted_calls == 0), "{:?}", hot.counts());
}

#[test]
fn overlays_are_loaded_on_some_threads_while_others_score() {
    let base = load(&Engine::new(), &doubles(&["x"]), "lift = x\nscore = lift + 1");
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let base = &base;
            scope.spawn(move || {
                let mut loaded = Vec::new();
                for terms in 1..8 {
                    let text = format!("lift = {thread}{}", " + x".repeat(terms));
                    loaded.push((
                        base.with_overlay("trial", &text).unwrap(),
                        (thread + 2 * terms + 1) as f64,
                    ));
                    loaded.iter().for_each(|(formulas, expected)| {
                        assert_eq!(on_x(formulas, 2.0), *expected)
                    });
                }
            });
        }
    });
}

#[test]
fn the_imports_of_a_base_stay_as_they_were() {
    struct Changing(Arc<Mutex<Option<&'static str>>>);
    impl Resolver for Changing {
        fn resolve(&self, _: &str, path: &str) -> std::io::Result<String> {
            self.read(path).map(|_| path.to_owned())
        }
        fn read(&self, _: &str) -> std::io::Result<String> {
            self.0
                .lock()
                .unwrap()
                .map(str::to_owned)
                .ok_or_else(|| std::io::ErrorKind::NotFound.into())
        }
    }
    let (script, mut engine) =
        (Arc::new(Mutex::new(Some("double f(double x) { return x; }"))), Engine::new());
    let base = load(
        engine.set_resolver(Changing(Arc::clone(&script))),
        &doubles(&["x"]),
        "import 'f.ds'\nscore = f(x)",
    );
    let first = base.with_overlay("first", "score = score + 1").unwrap();
    for later in [Some("double f(double x) { return -x; }"), None] {
        *script.lock().unwrap() = later;
        let second = base.with_overlay("second", "score = score * 3").unwrap();
        assert_eq!([&first, &second].map(|it| on_x(it, 2.0)), [3.0, 6.0]);
        assert_eq!(second.source().definitions().count(), 2);
    }
}
