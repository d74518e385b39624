//! A warm scorer allocates nothing, and a cold one only what is in use at once.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use dsvm_formula::{
    Batch, Experiments, Overlay, Scope, Scorer, Settings, Shape, Traffic, Type, Value,
};

use crate::samples::{self, EXPERIMENT, FEED};
use crate::support::{PATIENCE, Tier, doubles, load};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it hands everything on to the system's allocator. Growth comes through `alloc` too.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: `alloc` had it from there.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_warm_scorer_allocates_nothing() {
    let items = samples::items();
    let cities: Vec<_> = (0..items.len()).map(|item| ["Oslo", "Lima", "西安"][item % 3]).collect();
    let missing: Vec<_> = (0..items.len()).map(|item| item % 7 == 0).collect();
    let mut inputs = samples::request().to_vec();
    inputs.push(("city", Value::from(&cities).with_missing(&missing)));
    let many: String = (0..20).map(|number| format!("'city {number}', ")).collect();
    let varied = format!(
        "score = reciprocal_rank(model) + zscore(boost) + if(place in [{many}'Lima'], size(place), 0)
        place = default(city, 'Oslo')"
    );
    let overlays = [Overlay::new("plain", EXPERIMENT), Overlay::new("varied", &varied)];

    for tier in [Tier::Interpreter, Tier::Compiled] {
        let mut engine = tier.engine();
        engine.register("size", |text: &str| text.len() as i32).unwrap();
        let base = load(&engine, &samples::schema().item("city", Type::Text), FEED);
        let experiments = Experiments::new(base, Settings::default().timeout(PATIENCE));
        overlays.iter().for_each(|overlay| _ = experiments.preload(overlay).unwrap());
        let (batch, mut scorer) = (Batch::of(&items, &inputs), Scorer::new());
        let mut allocations_of_a_round = || {
            let before = ALLOCATIONS.get();
            scorer.score(experiments.base(), &batch).unwrap();
            for overlay in [None, Some(&overlays[0]), Some(&overlays[1])] {
                assert!(
                    experiments.score(&mut scorer, overlay, &batch).unwrap().fallback.is_none()
                );
            }
            ALLOCATIONS.get() - before
        };
        assert_ne!(allocations_of_a_round(), 0);
        assert_eq!([(); 5].map(|()| allocations_of_a_round()), [0; 5], "in {tier:?}");
    }
}

#[test]
fn groups_collections_and_layers_allocate_nothing_once_warm() {
    let schema = doubles(&["x"])
        .item("author", Type::Text)
        .input_of("tags", Scope::Item, Shape::List, Type::I32)
        .input_of("vector", Scope::Item, Shape::List, Type::F32)
        .input_of("liked", Scope::Request, Shape::List, Type::I32)
        .input_of("boosts", Scope::Request, Shape::Map { key: Type::Text }, Type::F64);
    let text = "param w = 1
        drop if x < 2
        score = w * rank(x, by=lower(author)) + median(x, by=[author, tags[0]]) + dot(vector, vector) +
            overlap(tags, liked) + boosts[author] + default(next(x, order=x), 0) + bucket(author, 9, 's')";
    let names: Vec<_> = (0..1000).map(|item| format!("Author {}", item % 90)).collect();
    let authors: Vec<_> = names.iter().map(String::as_str).collect();
    let (x, liked): (Vec<f64>, Vec<i32>) =
        (0..1000).map(|item| (f64::from(item % 37), item)).unzip();
    let (tags, vectors) = (Vec::from_iter(liked.chunks(1)), vec![0.5_f32; 8000]);
    let inputs = [
        ("x", (&x).into()),
        ("author", (&authors).into()),
        ("tags", Value::lists(&tags)),
        ("vector", Value::rows(&vectors, 8)),
        ("liked", Value::list(&liked)),
        ("boosts", Value::map(&authors, &x)),
        ("w", 2.into()),
    ];
    let base = load(&Tier::Compiled.engine(), &schema, text);
    let (experiments, mut traffic) =
        (Experiments::new(base, Settings::default().timeout(PATIENCE)), Traffic::new());
    for text in ["score = score * x", "x = x + 1"] {
        traffic.set_share(text, &Overlay::new(text, text), 0.5).unwrap();
    }
    experiments.preload_traffic(&traffic).unwrap();
    let mut scorer = Scorer::new();
    let mut allocations_of_a_round = || {
        let before = ALLOCATIONS.get();
        for user in 0..20 {
            let scored = experiments
                .score_user(&mut scorer, &traffic, user, &Batch::new(1000, &inputs))
                .unwrap();
            assert!(scored.fallback.is_none() && scored.scores.first().is_dropped(0));
        }
        ALLOCATIONS.get() - before
    };
    assert_ne!(allocations_of_a_round(), 0);
    assert_eq!(allocations_of_a_round(), 0);
}

#[test]
fn models_allocate_nothing_once_warm() {
    let text = "score = if(x > 0, lightgbm('lightgbm-large.txt'), 0) + xgboost('xgboost-deep.ubj')";
    let names = ["x", "gappy", "sparse", "kind"];
    let formulas = crate::models::load(Tier::Compiled.engine(), &doubles(&names), text);
    let values = Vec::from_iter((0..1000).map(|item| f64::from(item % 19) - 8.9));
    let (inputs, mut scorer) = (names.map(|name| (name, Value::from(&values))), Scorer::new());
    scorer.score(&formulas, &Batch::new(1000, &inputs)).unwrap();
    let before = ALLOCATIONS.get();
    scorer.score(&formulas, &Batch::new(1000, &inputs)).unwrap();
    assert_eq!(ALLOCATIONS.get(), before);
}

#[test]
fn a_chain_of_functions_over_the_batch_reuses_its_columns() {
    let allocations = |length: usize| {
        let text = crate::sizes::chain(length, "@ + mean(@ * y) / 1000");
        let formulas = load(&Tier::Compiled.engine(), &doubles(&["x", "y"]), &text);
        let inputs = [("x", (&[1.0, 2.0]).into()), ("y", (&[0.5, 0.25]).into())];
        // This warms the instance, which is not the scorer's.
        Scorer::new().score(&formulas, &Batch::new(2, &inputs)).unwrap();
        let before = ALLOCATIONS.get();
        Scorer::new().score(&formulas, &Batch::new(2, &inputs)).unwrap();
        ALLOCATIONS.get() - before
    };
    assert_eq!(allocations(100), allocations(10));
}
