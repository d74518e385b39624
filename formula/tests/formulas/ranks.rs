//! Ranks with ties and gaps, as rank fusion meets them.

use dsvm_formula::Value;

use crate::support::{assert_maps, assert_scores, doubles};

#[test]
fn fusion_gives_no_credit_for_an_item_that_a_retriever_did_not_return() {
    let bm25 = Value::from(&[9.0, 0.0, 0.0, 5.0]).with_missing(&[false, true, true, false]);
    let vec = Value::from(&[0.0, 0.9, 0.8, 0.1]).with_missing(&[true, false, false, false]);
    let (schema, inputs) = (doubles(&["bm25", "vec"]), [("bm25", bm25), ("vec", vec)]);
    let fused = "fused = reciprocal_rank(bm25, 60) + reciprocal_rank(vec, 60)";
    let expected = [1.0 / 61.0, 1.0 / 61.0, 1.0 / 62.0, 1.0 / 62.0 + 1.0 / 63.0];
    assert_scores(&schema, fused, &inputs, &expected);
    let order = format!("{fused}\ny = row_number(fused)");
    assert_scores(&schema, &order, &inputs, &[2.0, 3.0, 4.0, 1.0]);
}

#[test]
fn the_rank_of_a_missing_value_is_missing() {
    let x = [None, Some(1.0), Some(2.0)];
    assert_maps("y = rank(x)", &x, &[None, Some(2.0), Some(1.0)]);
    assert_maps("y = rank(x) <= 3", &x, &[None, Some(1.0), Some(1.0)]);
    assert_maps("y = default(row_number(-x), 99)", &x, &[99.0, 1.0, 2.0]);
    assert_maps("y = reciprocal_rank(x)", &[None, None], &[0.0, 0.0]);
}

#[test]
fn ties_share_a_rank_so_the_order_of_the_items_decides_nothing() {
    let text = "y = 0.7 * reciprocal_rank(text) + 0.3 * reciprocal_rank(sim)";
    let inputs = [("text", (&[50.0; 3]).into()), ("sim", (&[0.2, 0.9, 0.8]).into())];
    let expected = [0.7 + 0.3 * (1.0 / 3.0), 0.7 + 0.3, 0.7 + 0.3 * 0.5];
    assert_scores(&doubles(&["text", "sim"]), text, &inputs, &expected);
}

#[test]
fn a_gap_follows_a_tie_and_row_number_breaks_it_by_position() {
    let x = [5.0, 7.0, 5.0, 1.0, 7.0, f64::NAN, f64::NAN];
    assert_maps("y = rank(x)", &x, &[3.0, 1.0, 3.0, 5.0, 1.0, 6.0, 6.0]);
    assert_maps("y = row_number(x)", &x, &[3.0, 1.0, 4.0, 5.0, 2.0, 6.0, 7.0]);
}
