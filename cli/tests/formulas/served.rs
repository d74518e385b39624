//! The command gives the bits that a service does. The Python package's tests hold it and Spark to the same log.
//!
//! `DSVM_BLESS=1` writes that log again.

use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::*;
use dsvm::{Engine, Files};
use dsvm_formula::{Batch, Formulas, Schema, Scope, Scorer, Shape, Type, Value};

use crate::Folder;
use crate::tables::*;

/// Generated requests, each scored through the public API.
fn served_log(path: &Path) -> RecordBatch {
    let schema = Schema::new()
        .item("x", Type::F64)
        .item("city", Type::Text)
        .item("shop", Type::I32)
        .input_of("vector", Scope::Item, Shape::List, Type::F32)
        .input_of("liked", Scope::Request, Shape::List, Type::I64)
        .request("hour", Type::I32);
    let (name, text) = (path.to_str().unwrap(), std::fs::read_to_string(path).unwrap());
    let formulas =
        Formulas::new(Engine::new().set_resolver(Files::anywhere()), &schema, name, &text).unwrap();

    let mut rng = fastrand::Rng::with_seed(1);
    let ids: Vec<i64> = (0..30).flat_map(|id| vec![1000 - id; rng.usize(1..40)]).collect();
    let x: Vec<f64> = ids.iter().map(|_| 6.0 * rng.f64() - 3.0).collect();
    let no_x: Vec<bool> = ids.iter().map(|_| rng.u8(..10) == 0).collect();
    let cities: Vec<&str> =
        ids.iter().map(|_| rng.choice(["Oslo", "Lima", "Bern"]).unwrap()).collect();
    let shops: Vec<i32> = ids.iter().map(|_| 10 * rng.i32(1..4)).collect();
    let vectors: Vec<[f32; 3]> = ids.iter().map(|_| [rng.f32(), rng.f32(), rng.f32()]).collect();
    let (mut scorer, mut served, mut hours) = (Scorer::new(), Vec::new(), Vec::new());
    for request in ids.chunk_by(|a, b| a == b) {
        let (rows, hour) = (served.len()..served.len() + request.len(), rng.i32(1..24));
        let inputs = [
            ("x", Value::from(&x[rows.clone()]).with_missing(&no_x[rows.clone()])),
            ("city", cities[rows.clone()].into()),
            ("shop", shops[rows.clone()].into()),
            ("vector", Value::lists(&vectors[rows.clone()])),
            ("liked", Value::list(&[20_i64])),
            ("hour", hour.into()),
        ];
        let scores = scorer.score(&formulas, &Batch::new(rows.len(), &inputs)).unwrap();
        served.extend((0..rows.len()).map(|item| scores.first().get(item)));
        hours.resize(rows.end, hour);
    }
    table([
        ("request_id", array(Int64Array::from(ids.clone()))),
        ("position", array(Int32Array::from_iter_values(0..ids.len() as i32))),
        (
            "x",
            array(Float64Array::from_iter(
                x.iter().zip(no_x).map(|(&x, is_missing)| (!is_missing).then_some(x)),
            )),
        ),
        ("city", array(StringArray::from(cities))),
        ("shop", array(Int32Array::from(shops))),
        (
            "vector",
            array(ListArray::from_iter_primitive::<Float32Type, _, _>(
                vectors.iter().map(|it| Some(it.map(Some))),
            )),
        ),
        ("hour", array(Int32Array::from(hours))),
        ("label", array(Int32Array::from_iter_values(ids.iter().map(|_| rng.i32(-12..3).max(0))))),
        ("served", array(Float64Array::from(served))),
    ])
}

#[test]
fn the_command_gives_the_bits_of_the_rust_api() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../python/tests/served");
    let (formulas, kept) = (folder.join("blend.dsf"), folder.join("log.parquet"));
    let log = served_log(&formulas);
    if std::env::var_os("DSVM_BLESS").is_some() {
        std::fs::write(&kept, parquet(&log)).unwrap();
    }
    assert_eq!(from_parquet(&std::fs::read(&kept).unwrap()).columns(), log.columns());

    let served = log["served"].as_primitive::<Float64Type>();
    assert!((1..served.len() / 4).contains(&served.null_count()));
    for (items, jit) in [(parquet(&log), "off"), (arrow_stream(&log, 50), "eager")] {
        let folder = Folder::new("", items);
        let options =
            format!("score --request-id request_id --set liked=[20] --jit {jit} -o out.parquet");
        assert!(folder.command(&options).arg(&formulas).status().unwrap().success());
        let scored = from_parquet(&folder.read("out.parquet"));
        assert_eq!(
            &scored["score"],
            &array(Float64Array::from_iter_values(served.iter().flatten()))
        );
    }
}
