//! Length is not depth, and shared formulas are not walked as a tree.

use std::fmt::Write;

use dsvm::Engine;
use dsvm_formula::{Batch, Explained, Formulas, Schema, Type};

use crate::support::{Tier, assert_maps, doubles, load, score};

/// A quarter of what hosts are promised, since frames are larger where nothing is optimised.
fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(64 << 10).spawn(test).unwrap().join().unwrap();
}

/// Loads, scores, explains and drops `text`, whose output is `y`.
fn assert_long(text: String, x: [f64; 2], expected: [f64; 2]) {
    on_a_small_stack(move || {
        for tier in [Tier::Interpreter, Tier::Compiled] {
            let mut engine = tier.engine();
            engine.register("same", |x: f64| x).unwrap();
            let formulas = load(&engine, &doubles(&["x"]), &text);
            let inputs = [("x", (&x).into())];
            assert_eq!(score(&formulas, &Batch::new(2, &inputs)), expected.map(Some));
            tier.assert_ran(&formulas);
            if tier == Tier::Interpreter {
                let explanation = formulas.explain(&Batch::new(2, &inputs), 1).unwrap();
                assert_eq!(explanation.value("y"), Some(&Explained::Number(expected[1])));
            }
        }
    });
}

#[test]
fn a_sum_may_have_50000_terms() {
    assert_long(format!("y = x{}", " + x".repeat(49_999)), [1.0, 0.5], [50_000.0, 25_000.0]);
}

#[test]
fn so_may_a_sum_of_integers() {
    let (schema, x) = (Schema::new().item("x", Type::I64), [3, (1_i64 << 53) + 1]);
    let text = format!("y = x{} - 49999 * x - x + 1", " + x".repeat(49_999));
    let formulas = load(&Tier::Interpreter.engine(), &schema, &text);
    assert_eq!(score(&formulas, &Batch::new(2, &[("x", (&x).into())])), [Some(1.0); 2]);
}

#[test]
fn a_chain_may_have_5000_choices() {
    let chain: String = (0..5000).map(|step| format!("x == {step} ? {} : ", step * 2)).collect();
    assert_long(format!("y = {chain}-1"), [4999.0, 0.5], [9998.0, -1.0]);
}

#[test]
fn a_long_chain_may_end_in_a_call() {
    let chain: String = (0..2000).map(|step| format!("x == {step} ? 7 : ")).collect();
    assert_long(format!("y = {chain}same(x)"), [1999.0, 0.5], [7.0, 0.5]);
}

#[test]
fn formulas_may_stand_5000_deep() {
    let steps: String = (1..=5000).map(|at| format!("s{at} = s{} + 1\n", at - 1)).collect();
    assert_long(format!("y = s5000\ns0 = x\n{steps}"), [0.0, 1.0], [5000.0, 5001.0]);
}

/// Formulas of which each is `step`, with the one before for `@`. The first is `x`.
pub fn chain(length: usize, step: &str) -> String {
    let line = |at: usize| format!("f{at} = {}\n", step.replace('@', &format!("f{}", at - 1)));
    ["f0 = x\n".to_owned()].into_iter().chain((1..=length).map(line)).collect()
}

#[test]
fn each_of_a_chain_of_formulas_may_look_at_the_batch() {
    for (tier, length) in [(Tier::Interpreter, 2000), (Tier::Compiled, 100)] {
        let (mut x, y) = ([1.0, 2.0], [0.5, -0.125]);
        let text = chain(length, "@ + mean(@ * y) / 1000");
        let formulas = load(&tier.engine(), &doubles(&["x", "y"]), &text);
        let found = score(&formulas, &Batch::new(2, &[("x", (&x).into()), ("y", (&y).into())]));
        for _ in 0..length {
            let step = (x[0] * y[0] + x[1] * y[1]) / 2.0 / 1000.0;
            x = x.map(|it| it + step);
        }
        assert_eq!(found, x.map(Some), "{tier:?}");
    }
}

#[test]
fn columns_that_later_passes_reuse_keep_their_values_across_tiles() {
    let x: Vec<f64> = (1..=9000).map(f64::from).collect();
    let expected: Vec<f64> = x.iter().map(|x| 9001.0 - x).collect();
    assert_maps(&chain(21, "rank(@ + minimum(@)) + 0 * sqrt(@)"), &x, &expected);
}

#[test]
fn a_list_may_have_20000_ids() {
    let ids: Vec<_> = (0..20_000).map(|id| (id * 3).to_string()).collect();
    assert_long(format!("y = 2 * (x in [{}])", ids.join(", ")), [4.0, 59_997.0], [0.0, 2.0]);
}

#[test]
fn deep_nests_are_refused() {
    on_a_small_stack(|| {
        for opening in ["(", "-", "!", "[", "abs(", "x ^ ", "x ? ", "1 || 1 && 1 < 1 + 1 * abs("] {
            let text = format!("y = {}x", opening.repeat(50_000));
            let errors = Formulas::new(&Engine::new(), &doubles(&["x"]), "deep.dsf", &text);
            let errors = errors.unwrap_err();
            let messages: Vec<_> = errors.iter().map(|error| error.message()).collect();
            assert_eq!(messages, ["this is nested more than 128 deep"], "{opening}");
        }
        assert_maps(&format!("y = {}x{}", "(".repeat(128), ")".repeat(128)), &[7.0], &[7.0]);
    });
}

#[test]
fn sixty_formulas_that_each_use_two_are_not_a_tree() {
    let mut text = String::from("f0 = x\nf1 = x\n");
    (2..=60).for_each(|at| _ = writeln!(text, "f{at} = f{} + f{}", at - 1, at - 2));
    assert_maps(&text, &[1.0], &[2_504_730_781_961.0]);

    let base = load(&Engine::new(), &doubles(&["x"]), &text);
    let overlay = base.with_overlay("b.dsf", "f0 = 0 * x").unwrap();
    let explanation = overlay.explain(&Batch::new(1, &[("x", (&[1.0]).into())]), 0).unwrap();
    assert_eq!(explanation.value("f60"), Some(&Explained::Number(1_548_008_755_920.0)));
    assert_eq!(overlay.source().changes_from(base.source()).len(), 60);
    assert_ne!(overlay.code_changes_from(&base), "");
    assert_eq!(base.source().to_dot().matches("->").count(), 120);
}

#[test]
fn nor_are_sixty_that_only_a_branch_needs() {
    let mut engine = Engine::new();
    engine.register("same", |x: f64| x).unwrap();
    let (text, inputs) = ("if(same(x) > 0, 'a', 'b')", [("x", (&[1.0, 0.0]).into())]);
    for (first, step, last, expected) in [
        ("same(x)", "@ + @", "f60", 2_f64.powi(60)),
        (text, "if(@ != 'c', @, 'b')", "f60 == 'a'", 1.0),
        (text, "if(@ != 'c' && @ != 'd', 'a', 'b')", "f60 == 'a'", 1.0),
    ] {
        let mut text = format!("y = if(x > 0, {last}, 0)\nf0 = {first}\n");
        for at in 1..=60 {
            _ = writeln!(text, "f{at} = {}", step.replace('@', &format!("f{}", at - 1)));
        }
        let formulas = load(&engine, &doubles(&["x"]), &text);
        assert_eq!(score(&formulas, &Batch::new(2, &inputs)), [Some(expected), Some(0.0)]);
    }
}
