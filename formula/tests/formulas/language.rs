//! The right values for what formula languages often get wrong.

use dsvm::Instance;
use dsvm_formula::{Batch, Schema, Scorer, Type};

use crate::support::{Tier, assert_maps, assert_scores, bits, doubles, load};

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;

/// `expression` of `x`: as a constant, as a request's value, and as a column with a tail.
#[track_caller]
fn assert_value(expression: &str, x: f64, expected: f64) {
    let text = format!("y = {expression}");
    let constant = if x.is_nan() { "0 / 0".to_owned() } else { format!("{x:?}") };
    assert_scores(&Schema::new(), &format!("x = {constant}\n{text}\n_ = x"), &[], &[expected]);
    assert_scores(&Schema::new().request("x", Type::F64), &text, &[("x", x.into())], &[expected]);
    assert_maps(&text, &[x; 5], &[expected; 5]);
}

#[test]
fn a_name_that_starts_like_a_number_is_a_name() {
    let inputs = [("info_score", (&[2.0]).into()), ("nano", (&[3.0]).into())];
    assert_scores(&doubles(&["info_score", "nano"]), "y = info_score + nano", &inputs, &[5.0]);
}

#[test]
fn power_binds_as_in_mathematics() {
    assert_value("-x^2", 2.0, -4.0);
    assert_value("x^3^2", 2.0, 512.0);
    assert_value("x^-1", 2.0, 0.5);
    assert_value("exp(-(x-1)^2)", 3.0, 0.01831563888873418);
}

#[test]
fn integers_divide_as_doubles() {
    let schema = Schema::new().item("clicks", Type::I32).item("views", Type::I64);
    let inputs = [("clicks", (&[3]).into()), ("views", (&[8_i64]).into())];
    assert_scores(&schema, "y = clicks / views", &inputs, &[0.375]);
    assert_scores(&schema, "y = views ^ -1", &inputs, &[0.125]);
}

#[test]
fn missing_is_not_zero() {
    let price = [Some(40.0), None, Some(0.0)];
    assert_maps("y = default(x, 9)", &price, &[40.0, 9.0, 0.0]);
    assert_maps("y = x < 10", &price, &[Some(0.0), None, Some(1.0)]);
    assert_maps("y = if(x < 10, 1, 1)", &price, &[Some(1.0), None, Some(1.0)]);
    assert_maps("y = max(x, 1)", &price, &[Some(40.0), None, Some(1.0)]);
    assert_maps("y = missing(x)", &price, &[0.0, 1.0, 0.0]);
    assert_maps("y = x > 1 || true", &price, &[1.0; 3]);
    assert_maps("y = x > 1 && false", &price, &[0.0; 3]);
    assert_maps("y = x > 1 && true", &price, &[Some(1.0), None, Some(0.0)]);
    assert_value("default(x, 9)", NAN, 9.0);
}

#[test]
fn what_is_not_finite_ranks_last_and_is_reported() {
    for tier in Tier::ALL {
        let formulas = load(&tier.engine(), &doubles(&["x"]), "y = log(x)");
        let (inputs, mut scorer) = ([("x", (&[1.0, 0.0, -1.0, 4.0]).into())], Scorer::new());
        let scores = scorer.score(&formulas, &Batch::new(4, &inputs)).unwrap();
        assert_eq!(scores.first().ranking(), [3, 0, 1, 2]);
        assert_eq!(scores.first().non_finite().collect::<Vec<_>>(), [1, 2]);
        tier.assert_ran(&formulas);
    }
    let x = [None, Some(NAN), Some(-0.0), Some(0.0), Some(-INF), Some(7.0)];
    let places = |all: [f64; 5]| [&[None], &all.map(Some)[..]].concat();
    assert_maps("y = rank(x)", &x, &places([5.0, 2.0, 2.0, 4.0, 1.0]));
    assert_maps("y = row_number(x)", &x, &places([5.0, 2.0, 3.0, 4.0, 1.0]));
}

#[test]
fn a_degenerate_batch_normalises() {
    assert_maps("y = minmax(x)", &[37.0], &[0.5]);
    assert_maps("y = minmax(x)", &[6.0, 6.0], &[0.5, 0.5]);
    assert_maps::<f64, f64>("y = minmax(x)", &[], &[]);
    assert_maps("y = minmax(x)", &[Some(2.0), None, Some(4.0)], &[Some(0.0), None, Some(1.0)]);
    assert_maps("y = zscore(x)", &[0.1, 0.1, 0.1], &[0.0; 3]);
    assert_maps("y = zscore(x)", &[1.0, INF, 3.0], &[-1.0, INF, 1.0]);
    assert_maps("y = mean(x)", &[None, None], &[None, None]);
    assert_maps("y = sum(x)", &[None, None], &[0.0, 0.0]);
}

#[test]
fn normalising_works_at_any_magnitude() {
    for size in [2_f64.powi(-1000), 2_f64.powi(600), 2_f64.powi(1023)] {
        assert_maps("y = zscore(x)", &[-size, size], &[-1.0, 1.0]);
        assert_maps("y = minmax(x)", &[-size, 0.0, size], &[0.0, 0.5, 1.0]);
    }
}

#[test]
fn nan_and_the_sign_of_zero_survive() {
    for (operator, holds) in [("==", 0), ("!=", 1), ("<", 0), ("<=", 0), (">", 0), (">=", 0)] {
        assert_value(&format!("x {operator} 1"), NAN, holds.into());
        assert_value(&format!("if(!(x {operator} x), 0, 1)"), NAN, holds.into());
    }
    assert_value("min(x, 1) + max(1, x)", NAN, NAN);
    assert_value("min(0, x)", -0.0, -0.0);
    assert_value("max(x, 0)", -0.0, 0.0);
    assert_value("1 / (x + 0)", -0.0, INF);
    assert_value("1 / ceil(x)", -0.7, -INF);
    let (schema, inputs) = (Schema::new().item("n", Type::I32), [("n", (&[0]).into())]);
    assert_scores(&schema, "y = if(n > 0, n, -0.0)", &inputs, &[-0.0]);
}

#[test]
fn ids_compare_exactly() {
    let schema = Schema::new().item("id", Type::I64);
    let ids = [1 << 53, (1_i64 << 53) + 1];
    for text in [
        "y = id == 9007199254740993",
        "y = id == 9007199254740993.0",
        "y = id > 9.007199254740992e15",
        "y = id in [1, 9007199254740993]",
        "y = id % 2",
        "y = default(id, 0) == 9007199254740993",
        "y = if(id > 9, id, id > 0, 1, 0) == 9007199254740993",
    ] {
        assert_scores(&schema, text, &[("id", (&ids).into())], &[0.0, 1.0]);
    }
}

#[test]
fn a_choice_between_signed_and_unsigned_ids_stays_exact() {
    let schema = Schema::new().item("id", Type::U64).item("other", Type::I64);
    let (ids, others) = ([u64::MAX - 1, u64::MAX, 0], [7_i64, 7, -1]);
    let inputs = [("id", (&ids).into()), ("other", (&others).into())];
    for text in [
        "y = default(id, -1) == 18446744073709551615",
        "y = if(other > 0, id, other) == 18446744073709551615",
        "y = if(other > 0, id, other) in [3, 18446744073709551615]",
        "y = if(other > 0, id, other) % 10 == 5",
    ] {
        assert_scores(&schema, text, &inputs, &[0.0, 1.0, 0.0]);
    }
    assert_scores(
        &schema,
        "y = if(other > 0, id, other)",
        &inputs,
        &[2_f64.powi(64), 2_f64.powi(64), -1.0],
    );
}

#[test]
fn a_literal_beside_a_float_is_a_float() {
    let (schema, inputs) = (Schema::new().item("p", Type::F32), [("p", (&[0.1_f32]).into())]);
    assert_scores(
        &schema,
        "limit = 0.1\ny = p == limit && p <= 0.1 && p in [0.1]",
        &inputs,
        &[1.0],
    );
    assert_scores(&schema, "y = p * 1 == 0.1", &inputs, &[0.0]);
}

#[test]
fn tables_have_their_steps_and_lines() {
    let x = [9.0, 10.0, 15.0, 20.0, 21.0, NAN];
    assert_maps("y = piecewise(x, [10, 20], [1, 2, 3])", &x, &[1.0, 2.0, 2.0, 3.0, 3.0, NAN]);
    assert_maps("y = interpolate(x, [10, 20], [1, 2])", &x, &[1.0, 1.0, 1.5, 2.0, 2.0, NAN]);
}

#[test]
fn maths_has_the_bits_of_a_script() {
    let x: Vec<f64> = (0..203).map(|step| 0.1 + f64::from(step) * 0.173).collect();
    for call in
        ["exp(x)", "log(x)", "pow(x, 4)", "pow(x, 2)", "pow(x, 0.5)", "pow(1.7, x)", "pow(x, x)"]
    {
        let source = format!("double f(double x) {{ return {call}; }}");
        let program = Tier::Interpreter.engine().compile("f.ds", &source).unwrap();
        let function = program.function::<(f64,), f64>("f").unwrap();
        let mut instance = Instance::new(&program).unwrap();
        let expected: Vec<f64> =
            x.iter().map(|&x| instance.call(&function, (x,)).unwrap()).collect();
        assert_ne!(bits(expected[0]), bits(expected[1]));
        assert_maps(&format!("y = {call}"), &x, &expected);
        assert_value(call, x[0], expected[0]);
    }
    assert_value("ldexp(3, x)", 2.9, 12.0);
}

#[test]
fn files_from_any_editor_are_read() {
    let lines = ["# Weights", "a = (x +  # first", "  1)", "", "y = a *", "  2;", ""];
    for line_end in ["\n", "\r\n", "\r"] {
        for mark in ["", "\u{feff}"] {
            assert_maps(&format!("{mark}{}", lines.join(line_end)), &[3.0], &[8.0]);
        }
    }
}
