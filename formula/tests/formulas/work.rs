//! How often things are computed, as a user's function sees it, and what happens when one fails.

use std::sync::{Arc, Mutex};

use dsvm_formula::{Batch, Schema, ScoreError, Scorer, Stages, Stop, Type, Value};

use crate::support::{Tier, doubles, library, load};

/// Asserts the arguments with which `text` calls `seen`, in rising order, in each of two batches.
#[track_caller]
fn assert_calls(text: &str, x: Value<'_>, len: usize, expected: &[f64]) {
    for tier in Tier::ALL {
        let (calls, mut engine) = (Arc::new(Mutex::new(Vec::new())), tier.engine());
        let log = Arc::clone(&calls);
        let seen = move |x: f64| {
            log.lock().unwrap().push(x);
            x
        };
        engine.register("seen", seen).unwrap();
        let base = load(&engine, &doubles(&["x"]).request("hour", Type::I32), "y = 0");
        let formulas = base.with_overlay("b.dsf", text).unwrap();
        let (inputs, mut scorer) = ([("x", x), ("hour", 20.into())], Scorer::new());
        for _ in 0..2 {
            scorer.score(&formulas, &Batch::new(len, &inputs)).unwrap();
            let mut found = std::mem::take(&mut *calls.lock().unwrap());
            found.sort_by(f64::total_cmp);
            assert_eq!(found, expected, "{text} in {tier:?}");
        }
        tier.assert_ran(&formulas);
    }
}

#[test]
fn shared_work_is_done_once() {
    let x = Value::from(&[1.0, 2.0, 3.0]);
    assert_calls("a = seen(x)\ny = a * a + seen(x) + mean(a)", x, 3, &[1.0, 2.0, 3.0]);
    assert_calls("y = if(x > 1, seen(x), 0) + if(x > 2, seen(x), mean(x))", x, 3, &[2.0, 3.0]);
    let text = "a = exp(x) * 2\ny = a + exp(x) + log(a)";
    let formulas = load(&Tier::Interpreter.engine(), &doubles(&["x"]), text);
    assert_eq!(formulas.code().matches("exp(").count(), 1, "{}", formulas.code());
}

#[test]
fn what_a_request_needs_is_done_once_a_batch() {
    let x: Vec<f64> = (0..9000).map(f64::from).collect();
    assert_calls("y = x * seen(hour)", (&x).into(), 9000, &[20.0]);
    assert_calls("y = if(x > 5, seen(hour), 0)", (&x).into(), 9000, &[20.0]);
    assert_calls("y = x / seen(maximum(x))", (&x).into(), 9000, &[8999.0]);
}

#[test]
fn a_branch_that_is_not_taken_calls_nothing() {
    let x = Value::from(&[1.0, 2.0, 3.0]);
    assert_calls("y = if(x > 5, seen(hour), 0)", x, 3, &[]);
    assert_calls("y = if(hour > 21, seen(x), 0)", x, 3, &[]);
    assert_calls("y = x > 1 && seen(x) > 2 || x < 3 || seen(-x)", x, 3, &[2.0, 3.0]);
    assert_calls("y = piecewise(x, [3], [0, seen(x)])", x, 3, &[3.0]);
    let gappy = x.with_missing(&[false, true, false]);
    assert_calls("y = seen(x)", gappy, 3, &[1.0, 3.0]);
    assert_calls("y = if(x > 0, 0, seen(7))", gappy, 3, &[]);
    assert_calls("y = default(x, seen(7))", gappy, 3, &[7.0]);
    assert_calls("y = default(x, seen(7))", x, 3, &[]);
}

#[test]
fn a_batch_function_needs_its_argument_for_every_item() {
    assert_calls("y = if(x > 2, rank(seen(x)), 0)", (&[1.0, 2.0, 3.0]).into(), 3, &[1.0, 2.0, 3.0]);
}

#[test]
fn a_formula_that_no_output_needs_is_not_run_and_needs_no_input() {
    let mut engine = Tier::Interpreter.engine();
    engine.register("fail", |_: f64| Err::<f64, _>("called")).unwrap();
    let base = load(&engine, &doubles(&["x", "z"]), "a = fail(z)\nb = a + 1\ny = b * x");
    let overlay = base.with_overlay("b.dsf", "b = 2").unwrap();
    assert_eq!(overlay.inputs().map(|input| input.name()).collect::<Vec<_>>(), ["x"]);
    let (inputs, mut scorer) = ([("x", (&[4.0]).into())], Scorer::new());
    assert_eq!(scorer.score(&overlay, &Batch::new(1, &inputs)).unwrap().first().values(), [8.0]);
}

#[test]
fn a_failure_names_its_function_formula_and_item() {
    let x: Vec<f64> = (0..5000).map(|item| f64::from(4500 - item)).collect();
    let schema = Schema::new().item("x", Type::F64).request("n", Type::I32);
    let inputs = [("x", (&x).into()), ("n", 0.into())];
    for (text, message) in [
        ("a = share(x)\ny = a + 1", "`share` failed in `a` for item 4500: division of 100 by zero"),
        (
            "y = if(x < 9, share(share(x + 900)), 0)",
            "`share` failed in `y` for item 4492: division of 100 by zero",
        ),
        ("y = x + share(n)", "`share` failed in `y`: division of 100 by zero"),
    ] {
        for tier in Tier::ALL {
            let mut engine = tier.engine();
            engine.set_resolver(library("int share(int n) { return 100 / n; }"));
            let formulas = load(&engine, &schema, &format!("import 'lib.ds'\n{text}"));
            let error = Scorer::new().score(&formulas, &Batch::new(5000, &inputs)).unwrap_err();
            assert!(matches!(error, ScoreError::Function { .. }));
            assert_eq!(error.to_string(), message, "in {tier:?}");
        }
    }
}

#[test]
fn in_stages_only_what_a_param_reaches_is_done_again() {
    for (text, [first, rest]) in [
        ("y = w * seen(x)", [3, 0]),
        ("y = seen(w * x) + seen(x)", [3, 3]),
        ("y = w * seen(x)\ndrop if x == 1", [2, 0]),
        ("y = if(x > w, seen(x), 0)", [3, 0]),
        ("y = rank(w * x / median(seen(x)))", [3, 0]),
    ] {
        let (calls, mut engine) = (Arc::new(Mutex::new(0)), Tier::Compiled.engine());
        let counter = Arc::clone(&calls);
        let seen = move |x: f64| {
            *counter.lock().unwrap() += 1;
            x
        };
        engine.register("seen", seen).unwrap();
        let formulas = load(&engine, &doubles(&["x"]), &format!("param w = 2\n{text}"));
        let (stages, mut scorer) = (Stages::new(&formulas, &["w"]).unwrap(), Scorer::new());
        let mut inputs = vec![("x", Value::from(&[1.0, 2.0, 3.0]))];
        let invariants = stages.precompute(&mut scorer, &Batch::new(3, &inputs)).unwrap();
        assert_eq!(*calls.lock().unwrap(), first, "{text}");
        inputs.extend(stages.inputs(&invariants));
        scorer.score(stages.rest(), &Batch::new(3, &inputs)).unwrap();
        assert_eq!(*calls.lock().unwrap(), first + rest, "{text}");
    }
}

#[test]
fn a_stop_fails_its_own_scorers_and_no_other() {
    let (stop, mut engine) = (Stop::default(), Tier::Compiled.engine());
    let inner = stop.clone();
    let halt = move |x: f64| {
        inner.request();
        x
    };
    engine.register("halt", halt).unwrap();
    let formulas = load(&engine, &doubles(&["x"]), "y = halt(x)");
    let inputs = [("x", Value::from(&[1.0, 2.0]))];
    let outcome = Scorer::stopped_by(&stop).score(&formulas, &Batch::new(2, &inputs)).map(drop);
    assert!(matches!(outcome, Err(ScoreError::Stopped)), "{outcome:?}");
    assert!(Scorer::new().score(&formulas, &Batch::new(2, &inputs)).is_ok());
}
