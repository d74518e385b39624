//! Models in formulas give what the crate `dsvm-model` gives, which its own tests hold to the libraries.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use dsvm::{Engine, Files};
use dsvm_formula::{
    Batch, Experiments, Explained, Fallback, Formulas, Overlay, Schema, ScoreError, Scorer,
    Settings, Type, Value,
};
use dsvm_model::{Library, Matrix, Model, Predictor};

use crate::support::{Tier, doubles, score};

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../model/tests/fixtures");
const FEATURES: [&str; 4] = ["x", "gappy", "sparse", "kind"];

fn try_to_load(
    mut engine: Engine,
    schema: &Schema,
    text: &str,
) -> Result<Formulas, dsvm::Diagnostics> {
    Formulas::new(
        engine.set_resolver(Files::under(FIXTURES).unwrap()),
        schema,
        &format!("{FIXTURES}/a.dsf"),
        text,
    )
}

pub fn load(engine: Engine, schema: &Schema, text: &str) -> Formulas {
    try_to_load(engine, schema, text).unwrap_or_else(|errors| panic!("{errors}"))
}

pub fn fixture(name: &str) -> Model {
    let library = if name.ends_with("txt") { Library::LightGbm } else { Library::XgBoost };
    Model::read(library, &std::fs::read(format!("{FIXTURES}/{name}")).unwrap()).unwrap()
}

fn predicted(model: &Model, row: [f64; 4]) -> Vec<f64> {
    Predictor::new().predict(model, &Matrix::new(&row, 4)).to_vec()
}

#[derive(dsvm::Expose)]
struct Item {
    x: f32,
    gappy: f64,
    is_gap: bool,
    sparse: f64,
    kind: u8,
}

impl Item {
    fn many(count: usize) -> Vec<Item> {
        let mut rng = fastrand::Rng::with_seed(1);
        let item = |_| Item {
            x: 4.0 * rng.f32() - 2.0,
            gappy: rng.f64() - 0.5,
            is_gap: rng.u8(..5) == 0,
            sparse: rng.i8(-1..2).into(),
            kind: rng.u8(..22),
        };
        (0..count).map(item).collect()
    }

    fn row(&self) -> [f64; 4] {
        [
            self.x.into(),
            if self.is_gap { f64::NAN } else { self.gappy },
            self.sparse,
            self.kind.into(),
        ]
    }

    fn schema() -> Schema {
        Schema::of::<Item>().unwrap().missing_when("gappy", "is_gap").unwrap()
    }
}

#[test]
fn features_are_fields_columns_formulas_or_the_requests() {
    let items = Item::many(601);
    let column = |at: usize| Vec::from_iter(items.iter().map(|item| item.row()[at]));
    let (x, halves) = (
        Vec::from_iter(items.iter().map(|it| it.x)),
        Vec::from_iter(items.iter().map(|it| it.sparse / 2.0)),
    );
    let (gappy, gaps, kinds) = (
        Vec::from_iter(items.iter().map(|it| it.gappy)),
        Vec::from_iter(items.iter().map(|it| it.is_gap)),
        column(3),
    );
    let columns = [
        ("x", (&x).into()),
        ("gappy", Value::from(&gappy).with_missing(&gaps)),
        ("half", (&halves).into()),
        ("kind", (&kinds).into()),
        ("hour", 3.into()),
    ];
    let of_columns =
        doubles(&["gappy", "half", "kind"]).item("x", Type::F32).request("hour", Type::I32);

    for (file, call, class) in [
        ("lightgbm-large.txt", "lightgbm('lightgbm-large.txt'", 0),
        ("lightgbm-linear.txt", "lightgbm('lightgbm-linear.txt'", 0),
        ("xgboost-margin.ubj", "xgboost('xgboost-margin.ubj'", 0),
        ("xgboost-classes.json", "xgboost('xgboost-classes.json', class=2", 2),
    ] {
        let model = fixture(file);
        let expected = |row: &dyn Fn(&Item) -> [f64; 4]| {
            Vec::from_iter(items.iter().map(|it| Some(predicted(&model, row(it))[class])))
        };
        let (plain, listed) =
            (expected(&Item::row), expected(&|it| [it.row()[1] + 1.0, it.x.into(), 0.5, 3.0]));
        for tier in Tier::ALL {
            for (schema, text, batch, expected) in [
                (&Item::schema(), format!("score = {call})"), Batch::of(&items, &[]), &plain[..]),
                (
                    &Item::schema(),
                    format!("score = {call})"),
                    Batch::of(&items[..2], &[]),
                    &plain[..2],
                ),
                (
                    &of_columns,
                    format!("score = {call})\nsparse = 2 * half"),
                    Batch::new(601, &columns),
                    &plain,
                ),
                (
                    &of_columns,
                    format!("score = {call}, features=[gappy + 1, x, 0.5, hour])"),
                    Batch::new(601, &columns),
                    &listed,
                ),
            ] {
                let formulas = load(tier.engine(), schema, &format!("{text}\nother = x + 1"));
                assert_eq!(score(&formulas, &batch), expected, "{text} in {tier:?}");
                tier.assert_ran(&formulas);
            }
        }
    }
}

#[test]
fn a_model_and_the_calls_in_its_features_run_only_for_the_items_that_need_them() {
    let (items, [first, second]) =
        (Item::many(700), ["lightgbm-binary.txt", "xgboost-ranker.json"].map(fixture));
    let models = "a = lightgbm('lightgbm-binary.txt', features=[x, gappy, counted(sparse, x), kind])\nb = xgboost('xgboost-ranker.json')";
    let of_b = |item: &Item| predicted(&second, item.row())[0];
    let mut sorted = Vec::from_iter(items.iter().map(of_b));
    sorted.sort_by(f64::total_cmp);
    type IsNeeded<'a> = &'a dyn Fn(&Item) -> bool;
    let cases: [(&str, IsNeeded<'_>); 5] = [
        ("if(x > 1, a, 0)", &|it| it.x > 1.0),
        ("if(x > 1, if(kind < 5, 0, a), kind == 9, max(a, 0), 0)", &|it| {
            if it.x > 1.0 { it.kind >= 5 } else { it.kind == 9 }
        }),
        ("if(rank(b) <= 100, if(a > 2, 0, a), 0)", &|it| {
            sorted.partition_point(|&other| other <= of_b(it)) > 600
        }),
        ("if(x > 9, a, 0)", &|_| false),
        ("a\ndrop if x < 1", &|it| it.x >= 1.0),
    ];
    for ((text, is_needed), tier) in
        cases.into_iter().flat_map(|case| Tier::ALL.map(|tier| (case, tier)))
    {
        let (calls, mut engine) = (Arc::new(AtomicU32::new(0)), tier.engine());
        let count = Arc::clone(&calls);
        let counted = move |value: f64, _: f64| {
            count.fetch_add(1, Ordering::Relaxed);
            value
        };
        engine.register("counted", counted).unwrap();
        let formulas = load(engine, &Item::schema(), &format!("{models}\nscore = {text}"));
        let batch = Batch::of(&items, &[]);
        let expected =
            items.iter().map(|it| if is_needed(it) { predicted(&first, it.row())[0] } else { 0.0 });
        assert!(
            score(&formulas, &batch).into_iter().map(Option::unwrap_or_default).eq(expected),
            "{text} in {tier:?}"
        );
        assert_eq!(
            calls.load(Ordering::Relaxed) as usize,
            items.iter().filter(|it| is_needed(it)).count(),
            "{text}"
        );
        tier.assert_ran(&formulas);
        let is_explained = |at: usize| {
            formulas.explain(&batch, at).unwrap().value("a") != Some(&Explained::NotNeeded)
        };
        assert!((0..12).all(|at| is_explained(at) == is_needed(&items[at])), "{text}");
    }
}

#[test]
fn an_explanation_has_each_features_contribution() {
    let (items, model) = (Item::many(9), fixture("lightgbm-large.txt"));
    let explain = |text| {
        load(Engine::new(), &Item::schema(), text).explain(&Batch::of(&items, &[]), 7).unwrap()
    };
    let found = explain(
        "score = 2 * lightgbm('lightgbm-large.txt', raw=true, features=[x, gappy * 1, sparse, kind])",
    );
    let expected = model.contributions(&Matrix::new(&items[7].row(), 4), 0, 0).unwrap();
    for (name, part) in FEATURES.iter().zip(&expected.of_features) {
        assert_eq!(
            found.value(&format!("contribution of {name}")),
            Some(&Explained::Number(*part)),
            "{found}"
        );
    }
    let Some(&Explained::Number(score)) = found.value("score") else { panic!("{found}") };
    assert!(
        (expected.expected + expected.of_features.iter().sum::<f64>() - score / 2.0).abs() < 1e-12
    );
    assert!(
        explain("score = lightgbm('lightgbm-linear.txt')")
            .to_string()
            .contains("a model of linear trees has none")
    );
}

#[test]
fn an_overlay_swaps_a_model_or_one_of_its_features() {
    let items = Item::many(40);
    let base = load(
        Engine::new(),
        &Item::schema(),
        "ranker = lightgbm('lightgbm-ranker.txt')\nscore = ranker + 1",
    );
    let texts =
        ["ranker = xgboost('xgboost-ranker.json')", "x = -x", "score = if(x > 0, score, 1)"];
    let [swapped, flipped, gated] =
        texts.map(|text| base.with_overlay(&format!("{FIXTURES}/b.dsf"), text).unwrap());
    assert!(swapped.shares_code_with(&flipped) && swapped.shares_code_with(&gated));
    let [first, second] = ["lightgbm-ranker.txt", "xgboost-ranker.json"].map(fixture);
    let found = [&swapped, &flipped, &gated].map(|it| score(it, &Batch::of(&items, &[])));
    for (at, row @ [x, gappy, sparse, kind]) in items.iter().map(Item::row).enumerate() {
        let expected = [
            predicted(&second, row)[0],
            predicted(&first, [-x, gappy, sparse, kind])[0],
            if x > 0.0 { predicted(&first, row)[0] } else { 0.0 },
        ];
        assert_eq!(found.each_ref().map(|it| it[at]), expected.map(|it| Some(it + 1.0)));
    }
}

#[test]
fn a_model_is_one_for_each_content_whatever_its_name() {
    const FILE: &str = include_str!("../../../model/tests/fixtures/lightgbm-binary.txt");
    const OTHER: &str = include_str!("../../../model/tests/fixtures/lightgbm-dart.txt");
    let changes = |files: [&'static [(&str, &str)]; 2]| {
        let parse = |files| {
            dsvm_formula::Source::parse(
                Engine::new().set_resolver(crate::support::Files(files)),
                "a.dsf",
                "y = lightgbm('m')",
            )
            .unwrap()
        };
        parse(files[0]).changes_from(&parse(files[1])).len()
    };
    assert_eq!(
        [changes([&[("m", FILE)], &[("m", FILE)]]), changes([&[("m", FILE)], &[("m", OTHER)]])],
        [0, 1]
    );
}

#[test]
fn a_model_stops_at_the_deadline() {
    let (items, timeout) = (Item::many(300_000), Duration::from_millis(2));
    let base = load(Engine::new(), &Item::schema(), "score = 1");
    let experiments = Experiments::new(base, Settings::default().timeout(timeout));
    let overlay =
        Overlay::new(&format!("{FIXTURES}/b.dsf"), "score = lightgbm('lightgbm-deep.txt')");
    experiments.preload(&overlay).unwrap();
    let fallback = experiments
        .score(&mut Scorer::new(), Some(&overlay), &Batch::of(&items, &[]))
        .unwrap()
        .fallback;
    assert!(matches!(fallback, Some(Fallback::Failed(ScoreError::Timeout))), "{fallback:?}");

    let (rows, mut asked) = (vec![0.5_f32; 4 * 1000], 0);
    let may_go_on = || {
        asked += 1;
        asked < 2
    };
    let mut predictor = Predictor::new();
    assert!(
        predictor
            .score_while(
                &fixture("lightgbm-large.txt"),
                &Matrix::new(&rows, 4),
                dsvm_model::Score::Raw,
                may_go_on
            )
            .is_none()
    );
}

#[test]
fn a_call_that_cannot_work_is_refused_at_load() {
    let schema = doubles(&["x", "gappy", "Sparse", "shop"]).item("city", Type::Text);
    for (text, problem) in [
        (
            "y = lightgbm('lightgbm-large.txt')",
            "the model needs `sparse`, which is neither a formula nor an input",
        ),
        ("y = lightgbm('lightgbm-large.txt')", "did you mean `Sparse`?"),
        ("y = lightgbm('nowhere.txt')", "cannot load the model `nowhere.txt`"),
        ("y = lightgbm('../train.py')", "outside the directory"),
        ("y = xgboost('named.txt')", "it is LightGBM's"),
        ("y = lightgbm(city)", "takes the path of a model, in quotes"),
        ("y = xgboost('xgboost-classes.json')", "from `class=0` to `class=2`"),
        ("y = xgboost('xgboost-classes.json', class=3)", "write a class from 0 to 2"),
        ("y = lightgbm('named.txt', class=1)", "has one score"),
        ("y = lightgbm('named.txt', raw=1)", "write `raw=true`"),
        ("y = lightgbm('named.txt', by=city)", "takes no `by=`"),
        ("y = lightgbm('named.txt', features=[x])", "the model's 3 features"),
        (
            "y = lightgbm('named.txt', features=[city, city, shop])",
            "the model's feature `x` is a number, and is given text",
        ),
        ("y = xgboost('accented.json')", "so give their codes"),
        ("y = kind\nkind = lightgbm('lightgbm-large.txt')", "`kind` depends on itself"),
        ("y = next(x, raw=true)", "`next` takes no `raw=`"),
    ] {
        let errors = try_to_load(Engine::new(), &schema, text).expect_err(text).to_string();
        assert!(errors.contains(problem), "{errors}");
    }
}
