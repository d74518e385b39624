//! Each way in which an overlay can fail, and the cache that holds overlays.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use dsvm_formula::{
    Batch, Counters, Experiments, Fallback, Overlay, ScoreError, Scorer, Settings, Value,
};

use crate::support::{PATIENCE, Tier, doubles, library, load, wait_until};

const X: [f64; 5] = [4.0, 2.0, 0.0, 1.0, 8.0];
const BY_BASE: [f64; 5] = [5.0, 3.0, 1.0, 2.0, 9.0];

struct Service {
    experiments: Experiments,
    scorer: Scorer,
    alerts: Arc<Mutex<Vec<String>>>,
}

#[derive(Debug)]
struct Answer {
    version: String,
    scores: Vec<f64>,
    fallback: Option<Fallback>,
}

impl Service {
    fn new(tier: Tier, settings: Settings) -> Service {
        let mut engine = tier.engine();
        engine.register("checked", |x: f64| if x > 0.0 { Ok(x) } else { Err("no data") }).unwrap();
        engine.register("careless", |x: f64| [1.0, 2.0, 3.0, 4.0, 5.0][x as usize]).unwrap();
        engine
            .set_resolver(library("double endless(double x) { while (x >= 0) x += 1; return x; }"));
        let base = load(&engine, &doubles(&["x", "gappy", "absent"]), "lift = 1\nscore = x + lift");
        let alerts = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&alerts);
        let settings = settings.on_alert(move |alert| log.lock().unwrap().push(alert.to_string()));
        Service { experiments: Experiments::new(base, settings), scorer: Scorer::new(), alerts }
    }

    fn ask(&mut self, overlay: Option<&Overlay>) -> Answer {
        let gappy = Value::from(&X).with_missing(&[false, false, false, true, false]);
        let inputs = [("x", (&X).into()), ("gappy", gappy)];
        let scored = self.experiments.score(&mut self.scorer, overlay, &Batch::new(5, &inputs));
        let scored = scored.unwrap();
        let scores = scored.scores.first().values().to_vec();
        Answer { version: scored.version().to_owned(), scores, fallback: scored.fallback }
    }

    fn preload(&self, text: &str) -> Overlay {
        let overlay = Overlay::new("trial", text);
        _ = self.experiments.preload(&overlay);
        overlay
    }

    fn alerts(&self) -> Vec<String> {
        self.alerts.lock().unwrap().clone()
    }
}

fn patient() -> Settings {
    Settings::default().timeout(PATIENCE)
}

/// Two requests fall back for `reason`, are counted in `counter` alone, and raise `alerts` alerts.
#[track_caller]
fn assert_falls_back(
    settings: &Settings,
    text: &str,
    reason: &str,
    counter: fn(&mut Counters) -> &mut u64,
    alerts: usize,
) {
    for tier in Tier::ALL {
        let mut service = Service::new(tier, settings.clone());
        let overlay = service.preload(text);
        for _ in 0..2 {
            let answer = service.ask(Some(&overlay));
            assert_eq!((&*answer.version, &*answer.scores), ("base.dsf", &BY_BASE[..]));
            assert_eq!(answer.fallback.unwrap().to_string(), reason);
        }
        let mut expected = Counters::default();
        (*counter(&mut expected), expected.cached) = (2, 1);
        assert_eq!(service.experiments.counters(), expected);
        assert_eq!(service.alerts(), vec![format!("overlay `trial`: {reason}"); alerts]);
    }
}

#[test]
fn an_invalid_overlay_falls_back_and_alerts_once() {
    let reason = "it is invalid: trial:1:1: no output uses `lfit`, so it would change nothing";
    assert_falls_back(&patient(), "lfit = 2", reason, |it| &mut it.invalid, 1);
}

#[test]
fn an_error_falls_back() {
    let reason = "`checked` failed in `lift` for item 2: no data";
    assert_falls_back(&patient(), "lift = checked(x)", reason, |it| &mut it.failed, 2);
}

#[test]
fn an_input_that_only_the_overlay_needs_may_be_absent() {
    let reason = "the batch has no `absent`";
    assert_falls_back(&patient(), "lift = absent", reason, |it| &mut it.failed, 2);
}

#[test]
fn a_panic_falls_back() {
    let reason = "a function of the host panicked";
    assert_falls_back(&patient(), "lift = careless(x)", reason, |it| &mut it.failed, 2);
}

#[test]
fn an_endless_function_falls_back() {
    let settings = Settings::default().timeout(Duration::from_millis(20));
    let text = "import 'lib.ds'\nlift = endless(x)";
    assert_falls_back(&settings, text, "scoring ran out of time", |it| &mut it.timed_out, 2);
}

#[test]
fn a_score_that_is_not_finite_falls_back() {
    for (text, what) in [
        ("lift = 1 / x", "inf for item 2"),
        ("lift = sqrt(x - 3)", "NaN for item 1"),
        ("lift = gappy", "missing for item 3"),
    ] {
        let reason = format!("`score` is {what}, and finite in the base");
        assert_falls_back(&patient(), text, &reason, |it| &mut it.non_finite, 2);
    }
}

#[test]
fn an_overlay_is_not_blamed_for_what_the_base_does_too() {
    let mut service = Service::new(Tier::Compiled, patient());
    let overlay = service.preload("lift = 2");
    let inputs = [("x", (&[1.0, f64::INFINITY]).into())];
    let Service { experiments, scorer, .. } = &mut service;
    let scored = experiments.score(scorer, Some(&overlay), &Batch::new(2, &inputs)).unwrap();
    assert_eq!(scored.version(), "trial");
    assert_eq!(scored.scores.first().values(), [3.0, f64::INFINITY]);

    let error = experiments.score(scorer, Some(&overlay), &Batch::new(2, &[])).unwrap_err();
    assert!(matches!(error, ScoreError::Batch(_)));
    assert_eq!(service.alerts(), [""; 0]);
    assert_eq!(service.experiments.counters().failed, 0);
}

#[test]
fn a_new_overlay_is_compiled_for_later_requests() {
    let mut service = Service::new(Tier::Compiled, patient());
    let overlay = Overlay::new("trial", "lift = 2");
    let first = service.ask(Some(&overlay));
    assert!(matches!(first.fallback, Some(Fallback::NotLoaded)));
    assert_eq!((&*first.version, &*first.scores), ("base.dsf", &BY_BASE[..]));

    wait_until(|| service.experiments.counters().cached == 1);
    let later = service.ask(Some(&Overlay::new("trial", "lift = 2")));
    assert!(later.fallback.is_none());
    assert_eq!((&*later.version, later.scores), ("trial", X.map(|x| x + 2.0).to_vec()));
    assert_eq!(service.ask(None).scores, BY_BASE);
    let Counters { not_loaded, by_overlay, without_overlay, .. } = service.experiments.counters();
    assert_eq!([not_loaded, by_overlay, without_overlay], [1; 3]);
    assert_eq!(service.alerts(), [""; 0]);
}

#[test]
fn the_least_recently_used_overlay_gives_way() {
    let mut service = Service::new(Tier::Interpreter, patient().capacity(2));
    let [first, second] = ["lift = 2", "lift = 3"].map(|text| service.preload(text));
    assert_eq!(service.ask(Some(&first)).scores[2], 2.0);
    let third = service.preload("lift = 4");
    let Counters { cached, evicted, .. } = service.experiments.counters();
    assert_eq!((cached, evicted), (2, 1));
    assert_eq!([first, third, second].map(|it| service.ask(Some(&it)).scores[2]), [2.0, 4.0, 1.0]);
}

#[test]
fn an_observer_that_panics_loses_no_request() {
    let base = load(&Tier::Interpreter.engine(), &doubles(&["x"]), "y = x");
    let experiments = Experiments::new(base, patient().on_alert(|_| panic!("the pager is down")));
    let (overlay, mut scorer) = (Overlay::new("trial", "y = 1 / x"), Scorer::new());
    experiments.preload(&overlay).unwrap();
    let scored =
        experiments.score(&mut scorer, Some(&overlay), &Batch::new(5, &[("x", (&X).into())]));
    assert_eq!(scored.unwrap().scores.first().values(), X);
}

#[test]
fn one_switch_puts_the_base_and_its_overlays_on_the_interpreter() {
    let mut service = Service::new(Tier::Compiled, patient());
    let overlay = service.preload("lift = exp(x)");
    let versions =
        [service.experiments.base().clone(), service.experiments.preload(&overlay).unwrap()];
    let interpreted_calls = || {
        let of =
            |counts: Vec<dsvm::FunctionCounts>| counts.iter().map(|it| it.interpreted_calls).sum();
        versions.each_ref().map(|version| -> u64 { of(version.counts()) })
    };
    let mut scores = Vec::new();
    for is_enabled in [true, false, true] {
        versions[0].set_jit_enabled(is_enabled);
        let before = interpreted_calls();
        scores.push([None, Some(&overlay)].map(|overlay| service.ask(overlay).scores));
        for (before, after) in before.into_iter().zip(interpreted_calls()) {
            assert_eq!(after > before, !is_enabled, "{before} calls, then {after}");
        }
    }
    assert!(scores.iter().all(|it| *it == scores[0]));
}
