//! Runs the recipes of the cookbook, and compares each with plain Rust.

use dsvm_formula::{Batch, Schema, Scope, Scorer, Shape, Type, Value};
use fastrand::Rng;
use sha2::{Digest, Sha256};

use crate::support::{Tier, load};

const PAGE: &str = include_str!("../../../docs/cookbook.md");
const NOW: i64 = 1_800_000_000;
const HERE: [f64; 2] = [48.85, 2.35];
const QUERY: [f32; 4] = [0.5, -1.0, 0.25, 2.0];

#[derive(dsvm::Expose)]
struct Item {
    relevance: f64,
    bm25: f64,
    has_no_bm25: bool,
    embedding: [f32; 4],
    author: u32,
    seller: i64,
    stock: i32,
    published: i64,
    lat: f64,
    lon: f64,
    clicks: u32,
    views: u32,
    bid: f64,
}

impl Item {
    fn random(rng: &mut Rng) -> Item {
        let views = rng.u32(..50);
        Item {
            relevance: 0.01 + rng.f64(),
            bm25: rng.u8(..30).into(),
            has_no_bm25: rng.u8(..4) == 0,
            embedding: [(); 4].map(|()| rng.f32() - 0.5),
            author: rng.u32(..40),
            seller: rng.i64(0..60),
            stock: rng.i32(0..4),
            published: NOW - rng.i64(-9000..900_000),
            lat: 40.0 + 15.0 * rng.f64(),
            lon: 20.0 * rng.f64() - 5.0,
            clicks: rng.u32(..=views),
            views,
            bid: 3.0 * rng.f64(),
        }
    }

    fn dot(&self, other: [f32; 4]) -> f64 {
        self.embedding.iter().zip(other).map(|(&a, b)| f64::from(a) * f64::from(b)).sum()
    }

    fn cosine(&self) -> f64 {
        self.dot(QUERY)
            / (self.dot(self.embedding) * f64::from(QUERY.map(|it| it * it).iter().sum::<f32>()))
                .sqrt()
    }

    /// By the chord through the Earth.
    fn kilometres(&self) -> f64 {
        let [from, to] = [[self.lat, self.lon], HERE].map(|place| {
            let [lat, lon] = place.map(f64::to_radians);
            [lat.cos() * lon.cos(), lat.cos() * lon.sin(), lat.sin()]
        });
        let chord = (0..3).map(|at| (from[at] - to[at]).powi(2)).sum::<f64>().sqrt();
        2.0 * 6371.0088 * (chord / 2.0).asin()
    }

    /// By bisection: the rate from which the clicks are 1.96 standard errors away.
    fn wilson_bound(&self) -> f64 {
        let (clicks, views) = (f64::from(self.clicks), f64::from(self.views));
        let (mut low, mut high) = (0.0, clicks / views.max(1.0));
        for _ in 0..60 {
            let rate = (low + high) / 2.0;
            *(if clicks - rate * views > 1.96 * (views * rate * (1.0 - rate)).sqrt() {
                &mut low
            } else {
                &mut high
            }) = rate;
        }
        low
    }
}

fn scaled(value: f64, all: impl Iterator<Item = f64>) -> f64 {
    let (least, most) = all.fold((value, value), |(least, most), it| (least.min(it), most.max(it)));
    (value - least) / (most - least)
}

/// The last output of the recipe called `title`, unless it drops `item`.
fn expected(title: &str, item: &Item, all: &[Item]) -> Option<f64> {
    let better = |is_rival: &dyn Fn(&Item) -> bool| {
        all.iter().filter(|it| it.relevance > item.relevance && is_rival(it)).count() as f64
    };
    let bm25 = || all.iter().filter(|it| !it.has_no_bm25).map(|it| it.bm25);
    let if_retrieved = |value: f64| if item.has_no_bm25 { 0.0 } else { value };
    Some(match title {
        "Reciprocal rank fusion" => {
            let ahead = bm25().filter(|&it| it > item.bm25).count() as f64;
            if_retrieved(1.0 / (61.0 + ahead)) + 1.0 / (61.0 + better(&|_| true))
        }
        "Hybrid search" => {
            0.7 * scaled(item.cosine(), all.iter().map(Item::cosine))
                + 0.3 * if_retrieved(scaled(item.bm25, bm25()))
        }
        "Author diversity" => item.relevance * 0.7_f64.powf(better(&|it| it.author == item.author)),
        "A cap for each seller" => {
            let has_place = better(&|it| it.seller == item.seller && it.stock > 0) < 3.0;
            (item.stock > 0 && has_place).then_some(item.relevance)?
        }
        "Decay by time and by distance" => {
            let halvings =
                (NOW - item.published).max(0) as f64 / (48.0 * 3600.0) + item.kilometres() / 500.0;
            item.relevance / halvings.exp2()
        }
        "A Wilson bound" => item.wilson_bound(),
        "A second-price auction" => {
            let revenues = all.iter().filter(|it| it.bid >= 0.5).map(|it| it.bid * it.relevance);
            let runner_up =
                revenues.filter(|&it| it < item.bid * item.relevance).fold(0.0, f64::max);
            (item.bid >= 0.5).then(|| (runner_up / item.relevance).max(0.5))?
        }
        "Two phases" if better(&|_| true) < 100.0 => 1000.0 + item.dot(QUERY),
        "Two phases" => item.relevance,
        "A salted split" => {
            let hash = Sha256::digest(format!("spring:{}", item.seller));
            let digits: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
            let is_chosen = u64::from_str_radix(&digits[..15], 16).unwrap() % 100 < 10;
            item.relevance * if is_chosen { 1.2 } else { 1.0 }
        }
        _ => panic!("nothing checks `{title}`"),
    })
}

#[test]
fn each_recipe_agrees_with_plain_rust() {
    let mut rng = Rng::with_seed(1);
    let items: Vec<_> = (0..400).map(|_| Item::random(&mut rng)).collect();
    let schema = Schema::of::<Item>().unwrap().missing_when("bm25", "has_no_bm25").unwrap();
    let schema = schema
        .request("now", Type::I64)
        .request("user.lat", Type::F64)
        .request("user.lon", Type::F64);
    let schema = schema.input_of("query", Scope::Request, Shape::List, Type::F32);
    let request = [
        ("now", NOW.into()),
        ("user.lat", HERE[0].into()),
        ("user.lon", HERE[1].into()),
        ("query", Value::list(&QUERY)),
    ];

    let recipes: Vec<_> = PAGE.split("\n## ").skip(1).collect();
    assert_eq!(recipes.len(), 9);
    for (recipe, tier) in recipes.into_iter().flat_map(|it| Tier::ALL.map(|tier| (it, tier))) {
        let (title, text) = (recipe.lines().next().unwrap(), recipe.split("```").nth(1).unwrap());
        let (formulas, mut scorer) =
            (load(&tier.engine(), &schema, &text["dsf".len()..]), Scorer::new());
        let scores = scorer.score(&formulas, &Batch::of(&items, &request)).unwrap();
        for (at, item) in items.iter().enumerate() {
            let (found, expected) =
                (scores.outputs().last().unwrap().get(at), expected(title, item, &items));
            // Embeddings are summed as floats.
            let tolerance = if text.contains("embedding") { 1e-6 } else { 1e-11 };
            let is_close =
                found.zip(expected).map_or(found == expected, |(a, b)| (a - b).abs() < tolerance);
            assert!(is_close, "{title}: item {at} has {found:?}, not {expected:?}, in {tier:?}");
        }
        tier.assert_ran(&formulas);
    }
}
