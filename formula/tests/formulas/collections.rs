//! Lists, maps and embeddings that do not fit, and the limits of functions and imports.

use dsvm::Engine;
use dsvm_formula::{Batch, Formulas, Schema, Scope, Scorer, Shape, Type, Value};

use crate::support::{Files, Tier, assert_maps, load, score};

fn schema() -> Schema {
    Schema::new()
        .item("x", Type::F64)
        .input_of("vector", Scope::Item, Shape::List, Type::F32)
        .input_of("query", Scope::Request, Shape::List, Type::F32)
        .input_of("boosts", Scope::Request, Shape::Map { key: Type::Text }, Type::F64)
}

#[test]
fn a_ragged_embedding_fails_the_batch_only_if_an_item_needs_it() {
    let vectors = [vec![1.0_f32, 2.0], vec![3.0], vec![]];
    let inputs = [
        ("x", (&[1.0, 0.0, 0.0]).into()),
        ("vector", Value::lists(&vectors)),
        ("query", Value::list(&[2.0_f32, 4.0])),
    ];
    for tier in Tier::ALL {
        let (batch, formulas) =
            (Batch::new(3, &inputs), |text| load(&tier.engine(), &schema(), text));
        assert_eq!(
            Scorer::new()
                .score(&formulas("near = dot(vector, query)"), &batch)
                .unwrap_err()
                .to_string(),
            "`dot` in `near` needs lists of one length, and `vector` has length 1 where `query` has 2, for item 1"
        );
        for text in [
            "y = if(x > 0, dot(vector, query), 0)",
            "drop if len(vector) < 2\ny = dot(vector, query)",
        ] {
            assert_eq!(score(&formulas(text), &batch)[0], Some(10.0));
        }
    }
}

#[test]
fn what_is_lent_must_be_what_the_schema_says() {
    let formulas = load(&Engine::new(), &schema(), "param w = 1\ny = w * boosts['a']");
    for (input, problem) in [
        (("boosts", Value::map(&[1], &[0.5])), "`boosts` must be one map"),
        (("boosts", Value::map(&["a", "b"], &[0.5])), "`boosts` has 1 values for 2 keys"),
        (("vector", Value::rows(&[0.5_f32; 4], 2)), "`vector` has 2 values for 1 items"),
        (("w", "heavy".into()), "the `param` `w` must be one number"),
    ] {
        let error =
            Scorer::new().score(&formulas, &Batch::new(1, &[input])).unwrap_err().to_string();
        assert!(error.starts_with(problem), "{error}");
    }
}

#[test]
fn an_item_that_a_call_has_dropped_is_in_no_group() {
    let inputs = [("x", (&[0.0; 3]).into()), ("vector", Value::rows(&[1.0_f32, 0.0, 0.0], 1))];
    let formulas =
        load(&Engine::new(), &schema(), "drop if dot(vector, vector)\ny = count(by=floor(x))");
    assert_eq!(score(&formulas, &Batch::new(3, &inputs)), [None, Some(2.0), Some(2.0)]);
}

#[test]
fn a_whole_number_that_is_a_double_serves_as_a_key() {
    assert_maps(
        "y = count(by=floor(x / 10))",
        &[1.0, 9.5, 10.0, f64::NAN, f64::NAN],
        &[2.0, 2.0, 1.0, 1.0, 1.0],
    );
    assert_maps("y = [5, 6][row_number(x) - 1]", &[1.0, 3.0, 2.0], &[None, Some(5.0), Some(6.0)]);
}

#[test]
fn imports_and_functions_are_refused_past_their_limits() {
    let names: &[String] = (0..40).map(|at| format!("{at}.dsf")).collect::<Vec<_>>().leak();
    let chain = names.windows(2).map(|pair| (&*pair[0], &*format!("import '{}'", pair[1]).leak()));
    let files = chain.chain([("a.dsf", "import 'b.dsf'"), ("b.dsf", "import 'a.dsf'")]);
    let mut engine = Engine::new();
    engine.set_resolver(Files(files.collect::<Vec<_>>().leak()));
    let doubling: String =
        (1..40).map(|at| format!("f{at}(v) = f{0}(v) + f{0}(v + 1)\n", at - 1)).collect();
    let parameters: Vec<_> = (0..256).map(|at| format!("p{at}")).collect();
    for (text, problem) in [
        ("import 'a.dsf'\ny = x".to_owned(), "it imports itself: a.dsf -> b.dsf -> a.dsf"),
        ("import '0.dsf'\ny = x".to_owned(), "at most 1000 files, 32 deep"),
        (format!("f0(v) = v\n{doubling}y = f39(x)"), "more than 1000000 expressions"),
        (format!("f({}) = 1\ny = x", parameters.join(", ")), "255"),
    ] {
        let errors = Formulas::new(&engine, &schema(), "base.dsf", &text).unwrap_err().to_string();
        assert!(errors.contains(problem), "{errors:.600}");
    }
}
