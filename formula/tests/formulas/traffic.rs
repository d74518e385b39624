//! Who gets which overlay.

use dsvm::Engine;
use dsvm_formula::{Batch, Overlay, Schema, Traffic, Type};

use crate::support::{load, score};

const USERS: u32 = 1_000_000;

fn overlay(name: &str) -> Overlay {
    Overlay::new(name, "score = 1")
}

/// For each user, a bit for each of the overlays `a` to `e` that they get.
fn assigned(traffic: &Traffic) -> Vec<u8> {
    (0..USERS)
        .map(|user| traffic.assign(user).map(|it| 1 << (it.name().as_bytes()[0] - b'a')).sum())
        .collect()
}

#[test]
fn shares_are_even_layers_are_independent_and_growth_moves_nobody() {
    let mut traffic = Traffic::new();
    let shares = [("a", 0.01), ("b", 0.01), ("c", 0.2), ("d", 0.5), ("e", 0.1)];
    for (at, (name, share)) in shares.into_iter().enumerate() {
        traffic
            .set_share(if at < 3 { "ranking" } else { "filters" }, &overlay(name), share)
            .unwrap();
    }
    let assert_share = |users: &[u8], bits: u8, share: f64| {
        let found = users.iter().filter(|&&it| it & bits == bits).count() as f64 / f64::from(USERS);
        let standard_error = (share * (1.0 - share) / f64::from(USERS)).sqrt();
        assert!((found - share).abs() <= 4.0 * standard_error, "{bits:b} has {found}, not {share}");
    };
    let before = assigned(&traffic);
    for (first, second) in (0..5).flat_map(|first| (first..5).map(move |second| (first, second))) {
        let share = match first == second {
            true => shares[first].1,
            false if (first < 3) == (second < 3) => 0.0,
            false => shares[first].1 * shares[second].1,
        };
        assert_share(&before, 1 << first | 1 << second, share);
    }

    traffic.set_share("ranking", &overlay("a"), 0.05).unwrap();
    let after = assigned(&traffic);
    assert_share(&after, 1, 0.05);
    assert!(
        before.iter().zip(&after).all(|(&before, &after)| after == before || after == before | 1)
    );
}

#[test]
fn a_slot_is_the_bucket_that_a_warehouse_computes() {
    let formulas = load(
        &Engine::new(),
        &Schema::new().item("id", Type::I64),
        "y = bucket(id, 10000, 'ranking')",
    );
    let slot = score(&formulas, &Batch::new(1, &[("id", (&[42_i64]).into())]))[0].unwrap() as u32;
    // `printf ranking:42 | sha256sum` starts with these digits.
    assert_eq!(u64::from(slot), 0x8ded3_f16aa_6e1c6 % 10_000);
    let mut traffic = Traffic::new();
    traffic.set_slots("ranking", &overlay("a"), std::slice::from_ref(&(slot..slot + 1))).unwrap();
    assert_eq!([42, 43].map(|user| traffic.assign(user).count()), [1, 0]);
    assert_eq!(traffic.assign("42").count(), 1);
}

#[test]
fn a_share_that_cannot_be_changes_nothing() {
    let mut traffic = Traffic::new();
    traffic.set_share("ranking", &overlay("a"), 0.7).unwrap();
    for (layer, name, share, problem) in [
        ("ranking", "b", 0.4, "has room for a share of 0.3"),
        ("ranking", "a", 5.0, "for 5% give 0.05"),
        ("ranking", "a", f64::NAN, "not NaN"),
        ("ranking", "a", 1e-6, "from 0.0001 to 1"),
        ("filters", "a", 0.1, "already in the layer `ranking`"),
    ] {
        let error = traffic.set_share(layer, &overlay(name), share).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
    assert_eq!(traffic.slots("ranking", "a"), std::slice::from_ref(&(0..7000)));
}
