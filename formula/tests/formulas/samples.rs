//! The sample files give the scores of the same formulas written in Rust, and run in vectors.

use dsvm::Expose;
use dsvm_formula::{Batch, Formulas, Schema, Type, Value};
use dsvm_math::{exp, log, pow};

use crate::support::{Tier, assert_vectorised, doubles, load, score};

pub const FEED: &str = include_str!("../../../examples/formulas/feed.dsf");
pub const EXPERIMENT: &str = include_str!("../../../examples/formulas/feed-experiment.dsf");
const RULES: &str = include_str!("../../../examples/formulas/rules.dsf");
const ITEMS: &str = include_str!("../../../examples/formulas/items.csv");

#[derive(Expose)]
#[repr(C)]
pub struct Item {
    ctr: f64,
    cvr: f64,
    like_rate: f64,
    dwell_s: f64,
    price: f64,
    age_hours: f64,
    quality: f64,
    category: i32,
    stock: i32,
    is_unpriced: bool,
}

pub fn items() -> Vec<Item> {
    let item = |line: &str| {
        let cells: Vec<f64> = line.split(',').map(|cell| cell.parse().unwrap()).collect();
        let [_, ctr, cvr, like_rate, dwell_s, price, age_hours, quality, category, stock] =
            cells.try_into().unwrap();
        let (category, stock, is_unpriced) = (category as i32, stock as i32, false);
        Item {
            ctr,
            cvr,
            like_rate,
            dwell_s,
            price,
            age_hours,
            quality,
            category,
            stock,
            is_unpriced,
        }
    };
    ITEMS.lines().skip(1).map(item).collect()
}

const REQUEST: [(&str, i32); 3] = [("wanted_category", 14), ("user_days", 12), ("hour", 20)];

pub fn request() -> [(&'static str, Value<'static>); 3] {
    REQUEST.map(|(name, value)| (name, value.into()))
}

fn with_request(schema: Schema) -> Schema {
    REQUEST.iter().fold(schema, |schema, (name, _)| schema.request(name, Type::I32))
}

pub fn schema() -> Schema {
    with_request(Schema::of::<Item>().unwrap())
}

pub fn feed(item: &Item) -> f64 {
    let click = 0.01 + item.ctr;
    let buy =
        pow(1.0 + 20.0 * item.ctr * item.cvr * log(1.0 + item.price), 0.6 + 0.4 * (12.0 / 30.0));
    let like = pow(1.0 + 5.0 * item.like_rate, 0.5);
    let stay = 1.0 / (1.0 + exp(-(item.dwell_s - 20.0) / 8.0));
    let freshness = 1.0 + 0.5 * exp(-0.693 * item.age_hours / 36.0);
    let matching = if item.category == 14 { 1.3 } else { 1.0 };
    let craft = 0.8 + 0.4 * item.quality.max(0.0).sqrt();
    let scarcity = [0.0, 0.9, 0.9].get(item.stock as usize).unwrap_or(&1.0);
    click * buy * like * (0.5 + stay) * ((freshness * matching * craft).min(2.0) * scarcity)
}

#[test]
fn the_feed_is_right_at_every_length() {
    let items = items();
    let expected: Vec<_> = items.iter().map(|item| Some(feed(item))).collect();
    for tier in Tier::ALL {
        let formulas = load(&tier.engine(), &schema(), FEED);
        for len in (0..=40).chain([255, 256, 257, 511, 512, 513, 1023, 1024, 1025, 3000]) {
            assert_eq!(score(&formulas, &Batch::of(&items[..len], &request())), expected[..len]);
        }
        tier.assert_ran(&formulas);
        let entries: u64 = formulas.counts().iter().map(|counts| counts.loop_entries).sum();
        assert_eq!(entries > 0, matches!(tier, Tier::Osr(_)));
    }
}

#[test]
fn the_samples_run_in_vectors() {
    let columns = |real: Type, integer: Type| {
        let reals = ["ctr", "cvr", "like_rate", "dwell_s", "price", "age_hours", "quality"];
        let schema = reals.iter().fold(doubles(&[]), |schema, name| schema.item(name, real));
        with_request(schema.item("category", integer).item("stock", integer))
    };
    for schema in [
        columns(Type::F64, Type::I64),
        columns(Type::F32, Type::I32),
        columns(Type::F64, Type::F64),
        schema(),
        schema().missing_when("price", "is_unpriced").unwrap(),
    ] {
        let load = |text| -> Formulas { load(&Tier::Compiled.engine(), &schema, text) };
        assert_vectorised(&load(RULES));
        assert_vectorised(&load(FEED));
        assert_vectorised(&load(FEED).with_overlay("experiment.dsf", EXPERIMENT).unwrap());
    }
}
