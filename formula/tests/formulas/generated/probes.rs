//! Functions of the host and of a script that record their calls.

use std::cell::RefCell;

use dsvm::Engine;

use super::value::Datum;
use crate::support::{Files, bits};

pub const IMPORT: &str = "import \"lib.ds\"\n";

pub const MODEL: &str = include_str!("../../../../model/tests/fixtures/lightgbm-binary.txt");

/// The site in the formulas, the row, and the bits of the argument or the length of its text.
pub type Call = (i32, i32, u64);

thread_local! {
    static CALLS: RefCell<Vec<Call>> = const { RefCell::new(Vec::new()) };
}

/// The calls since this was last asked.
pub fn take_calls() -> Vec<Call> {
    CALLS.take()
}

fn probe(site: i32, row: i32, x: f64) -> f64 {
    CALLS.with_borrow_mut(|calls| calls.push((site, row, bits(x))));
    x * 0.5 - 1.0
}

fn probe_id(site: i32, row: i32, id: i64) -> i64 {
    CALLS.with_borrow_mut(|calls| calls.push((site, row, id as u64)));
    id ^ 1
}

fn probe_text(site: i32, row: i32, text: &str) -> bool {
    CALLS.with_borrow_mut(|calls| calls.push((site, row, text.len() as u64)));
    text.len() % 2 == 1
}

pub fn with_probes(mut engine: Engine) -> Engine {
    engine.register("probe", probe).unwrap();
    engine.register("probe_id", probe_id).unwrap();
    engine.register("probe_text", probe_text).unwrap();
    engine.set_resolver(Files(&[
        (
            "lib.ds",
            "float probe_script(int site, int row, float x) { return probe(site, row, x); }",
        ),
        ("common.dsf", super::collections::COMMON),
        ("model.txt", MODEL),
    ]));
    engine
}

/// Calls one for the reference. An argument is converted as a script's cast would convert it.
pub fn call(name: &str, site: i32, row: i32, argument: Datum, is_literal: bool) -> Datum {
    match (name, argument) {
        (_, Datum::Text(text)) => Datum::truth(probe_text(site, row, text)),
        ("probe", Datum::Number(x, _)) => Datum::real(probe(site, row, x)),
        ("probe_id", Datum::Number(x, exact)) => {
            let exact = exact.filter(|&it| !is_literal || i64::try_from(it).is_ok());
            Datum::integer(probe_id(site, row, exact.map_or(x as i64, |it| it as i64)).into())
        }
        (_, Datum::Number(x, _)) => {
            Datum::real((probe(site, row, (x as f32).into()) as f32).into())
        }
    }
}
