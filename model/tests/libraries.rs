//! Models give what their libraries give. `train.py` makes the models, and records those answers.

use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use dsvm_model::{Items, Kernel, Library, Matrix, Model, Predictor};

/// Its features, raw scores, predictions and any contributions.
type Item = Vec<Vec<f64>>;

fn items_of(model: &Path) -> Vec<Item> {
    let text = std::fs::read_to_string(model.with_extension("expected")).unwrap();
    let numbers = |field: &str| field.split_whitespace().map(|it| it.parse().unwrap()).collect();
    text.lines().map(|line| line.split('|').map(numbers).collect()).collect()
}

fn check_raw_scores(
    name: &str,
    model: &Model,
    predictor: &mut Predictor,
    items: &[&Item],
    features: &impl Items,
) {
    let found = predictor.raw_scores(model, features);
    assert_eq!(found.len(), items.len() * model.outputs());
    for (found, item) in found.chunks(model.outputs()).zip(items) {
        let is_same = found
            .iter()
            .zip(&item[1])
            .all(|(a, b)| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan());
        assert!(
            is_same,
            "{name}: {found:?}, not {:?}, for {:?} among {}",
            item[1],
            item[0],
            items.len()
        );
    }
}

fn check_batches(name: &str, model: &Model, all: &[Item]) {
    let is_float =
        |item: &&Item| item[0].iter().all(|&it| it.is_nan() || f64::from(it as f32) == it);
    let sizes = (0..=9).chain([31, 32, 33, 64, 65, 100, 129, 200, 255, 256, 257, 260, 261, 3001]);
    for kernel in Kernel::available() {
        let (name, mut predictor) = (&format!("{name} in {}", kernel.name()), Predictor::new());
        let predictor = predictor.set_kernel(kernel);
        let (mut doubles, mut floats) = (all.iter().cycle(), all.iter().filter(is_float).cycle());
        for size in sizes.clone().chain(all.iter().map(|_| 1)) {
            let items: Vec<_> = doubles.by_ref().take(size).collect();
            let rows: Vec<f64> = items.iter().flat_map(|item| item[0].clone()).collect();
            check_raw_scores(name, model, predictor, &items, &Matrix::new(&rows, 4));

            let items: Vec<_> = floats.by_ref().take(size).collect();
            let columns =
                [0, 1, 2, 3].map(|at| Vec::from_iter(items.iter().map(|item| item[0][at] as f32)));
            check_raw_scores(
                name,
                model,
                predictor,
                &items,
                &&columns.each_ref().map(Vec::as_slice)[..],
            );
        }
    }
}

fn check_item(name: &str, model: &Model, item: &Item) {
    let features = Matrix::new(&item[0], 4);
    let precision =
        if model.library() == Library::XgBoost { f32::EPSILON.into() } else { f64::EPSILON };
    for (found, expected) in Predictor::new().predict(model, &features).iter().zip(&item[2]) {
        let is_close = found == expected
            || (found - expected).abs() <= precision * expected.abs()
            || found.is_nan() && expected.is_nan();
        assert!(is_close, "{name} predicts {found}, not {expected}, for {:?}", item[0]);
    }
    assert_eq!(model.contributions(&features, 0, 0).is_none(), name.contains("linear"));
    for (output, expected) in item.get(3).into_iter().flat_map(|all| all.chunks(5)).enumerate() {
        let found = model.contributions(&features, 0, output).unwrap();
        let found = [&found.of_features[..], &[found.expected]].concat();
        let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-5);
        assert!(
            is_close,
            "{name} has the contributions {found:?}, not {expected:?}, for {:?}",
            item[0]
        );
    }
}

fn check_folder(folder: &Path) {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| {
        path.extension().unwrap() != "expected" && path.with_extension("expected").exists()
    });
    assert_eq!(paths.len(), 25);
    for path in paths {
        let name = path.file_name().unwrap().to_str().unwrap();
        let library =
            if name.starts_with("lightgbm") { Library::LightGbm } else { Library::XgBoost };
        let model = Model::read(library, &std::fs::read(&path).unwrap())
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        let items = items_of(&path);
        check_batches(name, &model, &items);
        items.iter().for_each(|item| check_item(name, &model, item));
    }
}

#[test]
fn the_fixtures_give_their_libraries_answers() {
    check_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"));
}

/// `MODEL_SEED` repeats a run.
#[test]
#[ignore = "it needs Python, with the packages of requirements.txt"]
fn fresh_models_give_the_installed_libraries_answers() {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let (seed, folder) =
        (std::env::var("MODEL_SEED").unwrap_or(now.to_string()), tempfile::tempdir().unwrap());
    println!("MODEL_SEED={seed}");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/train.py");
    assert!(
        Command::new("python3")
            .arg(script)
            .arg(folder.path())
            .arg(seed)
            .status()
            .unwrap()
            .success()
    );
    check_folder(folder.path());
}
