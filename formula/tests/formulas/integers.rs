//! Integers that a double does not hold: they stay exact, or the batch is refused.

use dsvm_formula::{Batch, Explained, Schema, ScoreError, Scorer, Type, Value};

use crate::support::{Tier, assert_scores, load};

const IDS: [i64; 2] = [1234567890123456789, 1234567890123456790];

fn schema() -> Schema {
    let schema = Schema::new().item("id", Type::I64).item("hash", Type::U64);
    let schema = schema.item("stock", Type::I32).item("one", Type::F64);
    schema.request("n", Type::I64).request("now", Type::I64)
}

fn inputs() -> [(&'static str, Value<'static>); 6] {
    [
        ("id", (&IDS).into()),
        ("hash", (&[u64::MAX - 1, u64::MAX]).into()),
        ("stock", (&[i32::MAX, 3]).into()),
        ("one", (&[1.0, 1.0]).into()),
        ("n", 100.into()),
        ("now", (IDS[1] + 4).into()),
    ]
}

#[track_caller]
fn assert_exact(expression: &str, expected: [f64; 2]) {
    assert_scores(&schema(), &format!("y = {expression}"), &inputs(), &expected);
}

#[test]
fn ids_are_exact_through_sums_remainders_and_ranks() {
    assert_exact("(id + 7) % 100", [96.0, 97.0]);
    assert_exact("id % n", [89.0, 90.0]);
    assert_exact("rank(id)", [2.0, 1.0]);
    assert_exact("now - id", [5.0, 4.0]);
}

#[test]
fn so_they_are_through_every_operation_that_gives_an_integer() {
    assert_exact("(id * 7 - 3 * n) % 1000", [223.0, 230.0]);
    assert_exact("-id % 100", [-89.0, -90.0]);
    assert_exact("abs(id - now)", [5.0, 4.0]);
    assert_exact("rank(-id)", [1.0, 2.0]);
    assert_exact("min(id, now - 5) == id", [1.0, 0.0]);
    assert_exact("clamp(id, 0, now) % 10^2", [89.0, 90.0]);
    assert_exact("(id + if(stock > 5, 1, 2) + (n > 0)) % (n + 0)", [91.0, 93.0]);
    assert_exact("floor(id / 10) % 10", [8.0, 9.0]);
    assert_exact("floor(-id / 2 / 5) % 10", [-9.0, -9.0]);
    assert_exact("ceil(id / 10) % 10", [9.0, 9.0]);
    assert_exact("fmod(round(id), 100)", [89.0, 90.0]);
    assert_exact("id == maximum(id)", [0.0, 1.0]);
    assert_exact("id - minimum(id)", [0.0, 1.0]);
    assert_exact("minmax(id) + zscore(id)", [-1.0, 2.0]);
    assert_exact("stock ^ 2 % 10", [9.0, 9.0]);
    assert_exact("id % 0", [f64::NAN; 2]);
}

#[test]
fn a_sum_may_pass_64_bits_and_mix_signs() {
    assert_exact("hash + hash - id - hash - hash + now", [5.0, 4.0]);
    assert_exact("(hash - id) % n", [25.0, 25.0]);
    assert_exact("rank(hash * 1000)", [2.0, 1.0]);
    assert_exact("hash + 1 == 18446744073709551616", [0.0, 1.0]);
    let many = format!("id + 1 in [{}1234567890123456791]", "-7, ".repeat(20));
    assert_exact(&many, [0.0, 1.0]);
}

#[test]
fn an_output_and_an_explanation_have_every_digit() {
    for tier in Tier::ALL {
        let (formulas, inputs) = (load(&tier.engine(), &schema(), "y = id + 1"), inputs());
        let (batch, mut scorer) = (Batch::new(2, &inputs), Scorer::new());
        let scores = scorer.score(&formulas, &batch).unwrap();
        assert_eq!(scores.first().ranking(), [1, 0]);
        assert_eq!(scores.first().long_integer(1), Some(1234567890123456791));
        let explanation = formulas.explain(&batch, 0).unwrap();
        assert_eq!(explanation.value("y"), Some(&Explained::Integer(1234567890123456790)));
    }
}

#[test]
fn a_rounded_integer_that_would_decide_a_result_is_an_error() {
    let (remainder, equality, rank) = ("`%`", "a test for equality", "a rank");
    for (expression, operation) in [
        ("id * one % 100", remainder),
        ("(id + 0.5) % 100", remainder),
        ("id % 2.5", remainder),
        ("(id / 1000) % 10", remainder),
        ("id * 2654435761 % 100", remainder),
        ("if(stock > 0, id, 0.5) % 2", remainder),
        ("sum(id) % 10", remainder),
        ("stock ^ 3 % 10", remainder),
        ("id * one == now - 4", equality),
        ("id / 1000 != now / 1000", equality),
        ("now * one - id == 5", equality),
        ("id * id - now * now == 0", equality),
        ("id * one in [1, 1234567890123456789]", equality),
        ("rank(id * one)", rank),
        ("reciprocal_rank(id / 1e9)", rank),
        ("row_number(id - mean(id))", rank),
        ("mean(id * one % 2)", remainder),
    ] {
        for tier in Tier::ALL {
            let formulas = load(&tier.engine(), &schema(), &format!("a = {expression}\ny = a + 1"));
            let error = Scorer::new().score(&formulas, &Batch::new(2, &inputs())).unwrap_err();
            assert!(matches!(error, ScoreError::Rounded { item: 0, .. }), "{expression}: {error}");
            assert!(error.to_string().starts_with(&format!("{operation} in `a`")), "{error}");
        }
    }
}

#[test]
fn rounding_that_decides_nothing_is_no_error() {
    assert_exact("id * one == 0", [0.0, 0.0]);
    assert_exact("id / 1e18 > 1", [1.0, 1.0]);
    assert_exact("rank(now / 1e9 + 0 * one)", [1.0, 1.0]);
    assert_exact("rank(0 * one * id)", [1.0, 1.0]);
    assert_exact("rank(min(id * one, 5))", [1.0, 1.0]);
    assert_exact("floor(id * 1e-9) % 60", [30.0, 30.0]);
    assert_exact("n * one % 7", [2.0, 2.0]);
    assert_exact("if(id < 1000, id * one % 7, -1)", [-1.0, -1.0]);
    assert_exact("id < 1000 && id * one % 7 == 0", [0.0, 0.0]);

    let mut inputs = inputs();
    inputs[3].1 = Value::MISSING;
    assert_scores(&schema(), "y = id * one % 7", &inputs, &[None, None]);
}

#[test]
fn a_function_gets_every_digit() {
    for tier in Tier::ALL {
        let mut engine = tier.engine();
        engine.register("last_digits", |id: i64| id % 100).unwrap();
        let formulas = load(&engine, &schema(), "y = last_digits(id + 1)");
        let found = crate::support::score(&formulas, &Batch::new(2, &inputs()));
        assert_eq!(found, [Some(90.0), Some(91.0)]);
    }
}
