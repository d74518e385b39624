//! Times one model for `compare.py`, which reads its lines of a contender, a measure and a value.
//!
//! Usage: `time-model MODEL ITEMS`. The items are doubles: a column for each feature, and then the library's scores.

use std::alloc::System;
use std::hint::black_box;
use std::ops::Range;
use std::time::Instant;

use cap::Cap;
use dsvm::{Engine, Files, JitMode};
use dsvm_formula::{Batch, Formulas, Schema, Scorer, Type, Value};
use dsvm_model::{Kernel, Library, Model, Predictor, Real};

const ITEMS: usize = 3000;
const FEATURES: usize = 100;

/// The least seconds that `work` takes.
fn best(rounds: usize, mut work: impl FnMut()) -> f64 {
    let once = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    (0..rounds).map(once).fold(f64::INFINITY, f64::min)
}

/// No round scores an item twice.
fn report<T>(contender: &str, prepare: impl Fn(Range<usize>) -> T, mut score: impl FnMut(&T)) {
    for size in [ITEMS, 100, 1] {
        let total = ITEMS.min(100 * size);
        let batches: Vec<_> =
            (0..total).step_by(size).map(|first| prepare(first..first + size)).collect();
        let seconds = best(5, || batches.iter().for_each(&mut score));
        println!("{contender}\t{size}\t{}", 1e9 * seconds / total as f64);
    }
}

fn report_kernel<T: Real>(contender: &str, kernel: Kernel, model: &Model, values: &[T]) {
    let (columns, mut predictor) = (
        |items: Range<usize>| Vec::from_iter(values.chunks(ITEMS).map(|it| &it[items.clone()])),
        Predictor::new(),
    );
    predictor.set_kernel(kernel);
    report(contender, columns, |columns| _ = black_box(predictor.predict(model, &&columns[..])));
}

/// Resident size would hide whatever fits into memory that reading the file has freed.
#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, usize::MAX);

fn heap_bytes() -> f64 {
    ALLOCATOR.allocated() as f64
}

fn report_formulas(call: &str, floats: &[f32], expected: &[f64]) {
    let names: Vec<_> = (0..FEATURES).map(|at| format!("f{at}")).collect();
    let schema = names.iter().fold(Schema::new(), |schema, name| schema.item(name, Type::F32));
    let inputs = |items: Range<usize>| {
        let columns = floats.chunks(ITEMS).map(|it| Value::from(&it[items.clone()]));
        (items.len(), Vec::from_iter(names.iter().map(String::as_str).zip(columns)))
    };
    let mut engine = Engine::new();
    engine.set_resolver(Files::anywhere()).set_jit(JitMode::Eager);
    let load = |text: &str| Formulas::new(&engine, &schema, "ranker.dsf", text).unwrap();
    let ((_, all), mut scorer) = (inputs(0..ITEMS), Scorer::new());
    let batch = Batch::new(ITEMS, &all);

    // The code and the memory that any formulas need are in place before the model is weighed.
    let plain = load("score = f1 * f2 + row_number(f4)");
    scorer.score(&plain.with_overlay("warm", "score = score * f1").unwrap(), &batch).unwrap();
    let (at_start, base) = (heap_bytes(), load(&format!("score = {call}")));
    assert_eq!(scorer.score(&base, &batch).unwrap().first().values(), expected);
    let with_model = heap_bytes();
    let overlay = |at: usize| {
        base.with_overlay("trial", &format!("score = {call} * 1.{at} + f{at}")).unwrap()
    };
    let overlays: Vec<_> = (0..12).map(overlay).collect();
    overlays.iter().for_each(|overlay| _ = scorer.score(overlay, &batch).unwrap());
    println!("dsvm, memory\tMB for the model\t{}", (with_model - at_start) / 1e6);
    println!("dsvm, memory\tMB for 12 overlays\t{}", (heap_bytes() - with_model) / 1e6);

    report("dsvm, in a formula", inputs, |(len, inputs)| {
        _ = black_box(scorer.score(&base, &Batch::new(*len, inputs)))
    });
    let phased = load(&format!("score = if(row_number(f1) <= 100, 1000 + {call}, f1)"));
    let [all, some] =
        [&base, &phased].map(|it| best(10, || _ = black_box(scorer.score(it, &batch))));
    println!("dsvm, two phases\tof the time for all\t{}", some / all);
}

fn main() {
    let [_, path, items] = &Vec::from_iter(std::env::args())[..] else {
        panic!("usage: time-model MODEL ITEMS")
    };
    let numbers = Vec::from_iter(
        std::fs::read(items).unwrap().as_chunks().0.iter().copied().map(f64::from_le_bytes),
    );
    let (values, expected) = numbers.split_at(FEATURES * ITEMS);
    let floats = Vec::from_iter(values.iter().map(|&it| it as f32));
    let (library, function) = if path.ends_with(".txt") {
        (Library::LightGbm, "lightgbm")
    } else {
        (Library::XgBoost, "xgboost")
    };
    report_formulas(&format!("{function}({path:?})"), &floats, expected);

    let load = || Model::read(library, &std::fs::read(path).unwrap()).unwrap();
    println!("dsvm, loading\tms to load\t{}", 1e3 * best(2, || _ = load()));
    let model = load();
    for kernel in Kernel::available() {
        report_kernel(&format!("dsvm, {}", kernel.name()), kernel, &model, &floats);
    }
    // No float is one of these.
    let doubles = Vec::from_iter(values.iter().map(|it| it.next_up()));
    report_kernel("dsvm, doubles", Kernel::default(), &model, &doubles);
}
