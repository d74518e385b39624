//! A file that is damaged, or that cannot be reproduced, is refused with its cause.

use dsvm_model::{Categories, Library, Matrix, Model, Predictor};

const TEXT: &str = include_str!("fixtures/lightgbm-binary.txt");
const JSON: &str = include_str!("fixtures/xgboost-binary.json");
const BINARY: &[u8] = include_bytes!("fixtures/xgboost-margin.ubj");

/// `file`, with `new` in place of the first number or word after `key`.
fn with(file: &str, key: &str, new: &str) -> String {
    let (before, after) = file.split_at(file.find(key).unwrap() + key.len());
    format!("{before}{new}{}", &after[after.find([' ', ',', '\n', '"']).unwrap()..])
}

fn raw_score(library: Library, file: &str) -> f64 {
    let model = Model::read(library, file.as_bytes()).unwrap();
    Predictor::new().raw_scores(&model, &Matrix::new(&[0.3, 1.0, 0.0, 2.0], 4))[0]
}

#[test]
fn each_fault_is_named() {
    use Library::{LightGbm, XgBoost};
    let chain = |count: usize| {
        let list = |each: &dyn Fn(usize) -> String, count| {
            (0..count).map(each).collect::<Vec<_>>().join(" ")
        };
        let right = list(
            &|at| if at + 1 < count { (at + 1).to_string() } else { format!("-{}", count + 1) },
            count,
        );
        let (left, zeros, leaves) = (
            list(&|at| format!("-{}", at + 1), count),
            list(&|_| "0".into(), count),
            list(&|_| "1".into(), count + 1),
        );
        format!(
            "tree\nversion=v4\nmax_feature_idx=0\nfeature_names=x\nnum_tree_per_iteration=1\nTree=0\nnum_leaves={}\nnum_cat=0\n\
             split_feature={zeros}\nthreshold={zeros}\ndecision_type={zeros}\ninternal_count={zeros}\nleft_child={left}\n\
             right_child={right}\nleaf_value={leaves}\nleaf_count={leaves}\nend of trees",
            count + 1
        )
    };
    assert_eq!(raw_score(LightGbm, &chain(1000)), 1.0);
    for (library, file, problem) in [
        (LightGbm, chain(1001), "more than 1000 splits deep"),
        (LightGbm, with(TEXT, "left_child=", "0"), "in tree 0: it has a cycle"),
        (LightGbm, with(TEXT, "left_child=", "7"), "a node that is not there"),
        (LightGbm, with(TEXT, "split_feature=", "4"), "it reads feature 4, and there are 4"),
        (LightGbm, with(TEXT, "leaf_value=", "nan"), "a leaf's value is NaN"),
        (LightGbm, with(TEXT, "num_leaves=", "4000000000"), "values in place of 4000000000"),
        (LightGbm, with(TEXT, "objective=", "future"), "the objective `future` is not supported"),
        (LightGbm, with(TEXT, "version=", "v5"), "neither v3 nor v4"),
        (LightGbm, with(TEXT, "tree_sizes=", "1 2"), "not what its header says"),
        (
            LightGbm,
            with(TEXT, "pandas_categorical:", "[[5],[6]]"),
            "which features its pandas categories are of",
        ),
        (LightGbm, TEXT[..1000].to_owned(), "cut short"),
        (LightGbm, JSON.to_owned(), "it is JSON"),
        (LightGbm, String::new(), "it is empty"),
        (XgBoost, with(JSON, "\"left_children\":[", "0"), "in tree 0: it has a cycle"),
        (XgBoost, with(JSON, "\"size_leaf_vector\":\"", "2"), "vector leaves"),
        (XgBoost, with(JSON, "\"tree_info\":[", "1"), "it is for output 1"),
        (
            XgBoost,
            with(JSON, "\"num_feature\":\"4\",\"num_target\":\"", "99999"),
            "the most is 10000",
        ),
        (
            XgBoost,
            JSON.replace("\"name\":\"gbtree\"", "\"name\":\"gblinear\""),
            "the booster `gblinear` is not supported",
        ),
        (XgBoost, JSON[..1000].to_owned(), "cut short"),
        (XgBoost, "{\"a\":".repeat(100), "more than 32 levels"),
        (XgBoost, "[{\"nodeid\": 0}]".to_owned(), "a dump is no model"),
        (XgBoost, TEXT.to_owned(), "it is LightGBM's"),
    ] {
        let error = Model::read(library, file.as_bytes()).expect_err(problem).to_string();
        assert!(error.contains(problem), "{error}");
    }
}

#[test]
fn a_file_that_an_editor_has_saved_gives_the_same_scores() {
    let indented =
        serde_json::to_string_pretty(&serde_json::from_str::<serde_json::Value>(JSON).unwrap())
            .unwrap();
    let with_nan = with(JSON, "\"base_weights\":[", "NaN");
    for (library, clean, saved) in [
        (Library::LightGbm, TEXT, TEXT),
        (Library::XgBoost, JSON, &indented),
        (Library::XgBoost, JSON, &with_nan),
    ] {
        let saved = format!("\u{feff}{}\r\n\r\n", saved.replace('\n', "\r\n"));
        assert_eq!(raw_score(library, &saved), raw_score(library, clean));
    }
}

#[test]
fn names_that_the_file_has_cut_are_not_used() {
    let city = |file: &[u8]| Model::xgboost(file).unwrap().features()[1].clone();
    let whole = city(include_bytes!("fixtures/named.json"));
    assert_eq!(["Oslo", "Bern"].map(|it| whole.code_of_text(it)), [1.0, -1.0]);
    assert_eq!(city(include_bytes!("fixtures/accented.json")).categories(), Categories::Lost);
}

#[test]
fn no_damage_panics() {
    let (mut rng, mut outcomes) = (fastrand::Rng::with_seed(1), [0; 2]);
    let files = [
        (Library::LightGbm, TEXT.as_bytes()),
        (Library::XgBoost, JSON.as_bytes()),
        (Library::XgBoost, BINARY),
    ];
    for (library, file) in files.into_iter().cycle().take(6000) {
        let (mut damaged, at) = (file.to_vec(), rng.usize(..file.len().min(4000)));
        damaged[at] = if rng.bool() { rng.u8(..) } else { rng.u8(b'0'..=b'9') };
        let model = Model::read(library, &damaged);
        if let Ok(model) = &model {
            let rows = vec![1.0_f32; 6 * model.features().len().max(1)];
            Predictor::new().predict(model, &Matrix::new(&rows, rows.len() / 6));
        }
        outcomes[usize::from(model.is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 1000), "{outcomes:?}");
}
