//! Embeddings, groups and lookups beside code written by hand: `cargo bench --bench ranking` in this folder.
//!
//! Each contender goes round many requests, so that the branch predictor cannot learn one by heart.

use std::hint::black_box;
use std::time::{Duration, Instant};

use dsvm::{Engine, JitMode};
use dsvm_formula::{Batch, Formulas, Schema, Scope, Scorer, Shape, Type, Value};
use fastrand::Rng;
use foldhash::HashMap;

const ITEMS: usize = 3000;
const REQUESTS: usize = 32;

#[link(name = "by_hand", kind = "static")]
unsafe extern "C" {
    fn dots(rows: *const f32, query: *const f32, width: usize, count: usize, scores: *mut f64);
    fn ranks(groups: *const i64, scores: *const f64, count: usize, places: *mut f64);
    fn insert(key: i64, value: f64);
    fn look_up(keys: *const i64, count: usize, values: *mut f64);
}

/// It scores the request of this number.
type Contender<'a> = (&'a str, Box<dyn FnMut(usize, &mut [f64]) + 'a>);

fn formula<'a>(
    name: &'a str,
    schema: &Schema,
    text: &str,
    inputs: impl Fn(usize) -> Vec<(&'a str, Value<'a>)>,
) -> Contender<'a> {
    let formulas =
        Formulas::new(Engine::new().set_jit(JitMode::Eager), schema, name, text).unwrap();
    let (inputs, mut scorer) = (Vec::from_iter((0..REQUESTS).map(inputs)), Scorer::new());
    let score = move |request: usize, scores: &mut [f64]| {
        let batch = Batch::new(ITEMS, &inputs[request]);
        scores.copy_from_slice(scorer.score(&formulas, &batch).unwrap().first().values());
    };
    (name, Box::new(score))
}

/// They take turns, and each has its best round. All must give the same scores.
fn race(title: &str, mut contenders: Vec<Contender<'_>>) {
    let mut scores = vec![vec![0.0; ITEMS]; contenders.len()];
    let mut best = vec![Duration::MAX; contenders.len()];
    for _ in 0..100 {
        for (at, (_, score)) in contenders.iter_mut().enumerate() {
            let start = Instant::now();
            (0..REQUESTS).for_each(|request| score(request, black_box(&mut scores[at])));
            best[at] = best[at].min(start.elapsed() / REQUESTS as u32);
        }
    }
    println!("{title}");
    for (at, (name, _)) in contenders.iter().enumerate() {
        assert_eq!(format!("{:?}", scores[at]), format!("{:?}", scores[0]), "{name}");
        println!("  {name:<28}{:>9.1?}{:>7.2}", best[at], best[at].div_duration_f64(best[0]));
    }
}

fn requests<T>(len: usize, mut make: impl FnMut() -> T) -> Vec<Vec<T>> {
    (0..REQUESTS).map(|_| (0..len).map(|_| make()).collect()).collect()
}

fn embeddings(rng: &mut Rng) {
    const WIDTH: usize = 128;
    let rows: Vec<f32> = (0..ITEMS * WIDTH).map(|_| rng.f32() - 0.5).collect();
    let queries = requests(WIDTH, || rng.f32() - 0.5);
    let schema = Schema::new().input_of("embedding", Scope::Item, Shape::List, Type::F32).input_of(
        "query",
        Scope::Request,
        Shape::List,
        Type::F32,
    );
    // SAFETY: the arrays are as long as it is told.
    let in_c = |at: usize, scores: &mut [f64]| unsafe {
        dots(rows.as_ptr(), queries[at].as_ptr(), WIDTH, ITEMS, scores.as_mut_ptr());
    };
    let inputs = |at: usize| {
        vec![("embedding", Value::rows(&rows, WIDTH)), ("query", Value::list(&queries[at]))]
    };
    let apart: Vec<_> = rows.chunks(WIDTH).collect();
    let each_apart =
        |at: usize| vec![("embedding", Value::lists(&apart)), ("query", Value::list(&queries[at]))];
    let text = "score = dot(embedding, query)";
    let contenders: Vec<Contender<'_>> = vec![
        ("C", Box::new(in_c)),
        formula("dsvm, a matrix", &schema, text, inputs),
        formula("dsvm, a slice for each item", &schema, text, each_apart),
    ];
    race("dot of 128 floats", contenders);
}

fn groups(rng: &mut Rng, count: i64) {
    let (authors, scores) =
        (requests(ITEMS, || rng.i64(0..count) * 7919), requests(ITEMS, || rng.f64()));
    // SAFETY: the arrays are as long as it is told.
    let in_c = |at: usize, places: &mut [f64]| unsafe {
        ranks(authors[at].as_ptr(), scores[at].as_ptr(), ITEMS, places.as_mut_ptr());
    };
    let mut entries = Vec::new();
    let in_rust = |at: usize, places: &mut [f64]| {
        entries.clear();
        entries
            .extend((0..ITEMS).map(|item| (authors[at][item], !scores[at][item].to_bits(), item)));
        entries.sort_unstable_by_key(|entry| (entry.0, entry.1));
        for group in entries.chunk_by(|a, b| a.0 == b.0) {
            group.iter().zip(1..).for_each(|(entry, place)| places[entry.2] = place.into());
        }
    };
    let schema = Schema::new().item("author", Type::I64).item("x", Type::F64);
    let inputs = |at: usize| vec![("author", (&authors[at]).into()), ("x", (&scores[at]).into())];
    let ours = formula("dsvm", &schema, "score = rank(x, by=author)", inputs);
    race(
        &format!("rank within {count} groups"),
        vec![("C, qsort", Box::new(in_c)), ("Rust, sort_unstable", Box::new(in_rust)), ours],
    );
}

fn lookups(rng: &mut Rng) {
    let (keys, values): (Vec<_>, Vec<_>) = (0..10_000).map(|_| (rng.i64(1..), rng.f64())).unzip();
    let map: HashMap<_, _> = keys.iter().copied().zip(values.iter().copied()).collect();
    // SAFETY: no key is 0, and the table has room for them all.
    map.iter().for_each(|(&key, &value)| unsafe { insert(key, value) });
    let ids = requests(ITEMS, || {
        if rng.u8(..5) == 0 { rng.i64(1..) } else { keys[rng.usize(..keys.len())] }
    });
    // SAFETY: the arrays are as long as it is told.
    let in_c = |at: usize, found: &mut [f64]| unsafe {
        look_up(ids[at].as_ptr(), ITEMS, found.as_mut_ptr())
    };
    let in_rust = |at: usize, found: &mut [f64]| {
        found
            .iter_mut()
            .zip(&ids[at])
            .for_each(|(found, id)| *found = map.get(id).map_or(f64::NAN, |it| *it));
    };
    let of_ids = Schema::new().item("id", Type::I64);
    let schema =
        of_ids.clone().input_of("boosts", Scope::Request, Shape::Map { key: Type::I64 }, Type::F64);
    let entries: Vec<_> = map.iter().map(|(key, value)| format!("{key}: {value:?}")).collect();
    let (text, inputs) = ("score = boosts[id]", |at: usize, boosts| {
        vec![("id", (&ids[at]).into()), ("boosts", boosts)]
    });
    let written = format!("boosts = {{{}}}\n{text}", entries.join(", "));
    let contenders: Vec<Contender<'_>> = vec![
        ("C, linear probing", Box::new(in_c)),
        ("Rust, hashbrown", Box::new(in_rust)),
        formula("dsvm, written out", &of_ids, &written, |at| inputs(at, Value::MISSING)),
        formula("dsvm, the host's map", &schema, text, |at| inputs(at, (&map).into())),
        formula("dsvm, the host's arrays", &schema, text, |at| {
            inputs(at, Value::map(&keys, &values))
        }),
    ];
    race("lookup among 10,000 keys", contenders);
}

fn main() {
    let rng = &mut Rng::with_seed(1);
    embeddings(rng);
    groups(rng, 10);
    groups(rng, 500);
    lookups(rng);
}
