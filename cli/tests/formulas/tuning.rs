//! `dsvm tune`

use std::fmt::Write;

use crate::Folder;

const TUNE: &str = "tune f.dsf --items items --request-id q --label y -o tuned.dsf";

const FORMULAS: &str = "
param wa = 1 from 0 to 4
param `w b` = 1 from -2 to 2
param idle = 3 from 0 to 9
param fixed = 1
score = wa * a + `w b` * b + fixed * c + 0 * idle
";

/// `label` is given each item's merit by the planted weights, and a random number.
fn log(requests: usize, label: impl Fn(f64, f64) -> bool) -> String {
    let (mut rng, mut log) = (fastrand::Rng::with_seed(1), "q,a,b,c,y\n".to_owned());
    for row in 0..requests * 12 {
        let [a, b, c, luck] = [(); 4].map(|()| f64::from(rng.u8(..)) / 256.0);
        _ = writeln!(log, "{},{a},{b},{c},{}", row / 12, u8::from(label(3.0 * a - b + c, luck)));
    }
    log
}

#[test]
fn planted_weights_are_found_and_the_overlay_gives_the_gain() {
    let folder = Folder::new(FORMULAS, log(400, |merit, _| merit > 2.2));
    let json = folder.run(&format!("{TUNE} --json")).json();
    let found = ["wa", "w b", "idle"].map(|name| json["params"][name].as_f64().unwrap());
    assert!(
        (found[0] - 3.0).abs() < 0.3 && (found[1] + 1.0).abs() < 0.15 && found[2] == 3.0,
        "{json}"
    );
    assert_eq!(json["is_gain"], true);

    let evaluated = folder
        .run("eval f.dsf --items items --request-id q --label y --overlay tuned.dsf --json")
        .json();
    let parts = ["training", "held_out"]
        .map(|part| ["requests", "after"].map(|it| json[part][it].as_f64().unwrap()));
    let expected =
        (parts[0][0] * parts[0][1] + parts[1][0] * parts[1][1]) / (parts[0][0] + parts[1][0]);
    assert!(
        (evaluated["metrics"]["ndcg@10"]["tuned.dsf"].as_f64().unwrap() - expected).abs() < 1e-12
    );
    assert_eq!(folder.run(&format!("{TUNE} --json --threads 1")).json(), json);
}

#[test]
fn on_noise_it_claims_no_gain() {
    let folder = Folder::new(FORMULAS, log(200, |_, luck| luck > 0.7));
    for seed in 0..3 {
        assert!(folder.run(&format!("{TUNE} --seed {seed}")).clean().contains("No gain is shown"));
        assert!(
            String::from_utf8(folder.read("tuned.dsf")).unwrap().contains("# No gain is shown")
        );
    }
}

#[test]
fn a_param_that_is_set_is_not_searched_and_is_saved() {
    let folder = Folder::new(FORMULAS, log(40, |merit, _| merit > 2.2));
    folder.run(&format!("{TUNE} --set wa=2.5 --set fixed=2")).clean();
    let overlay = String::from_utf8(folder.read("tuned.dsf")).unwrap();
    assert!(
        overlay.contains("param wa = 2.5 from 0 to 4\n") && overlay.contains("param fixed = 2\n"),
        "{overlay}"
    );
}

#[test]
fn a_call_that_no_candidate_makes_does_not_fail_the_search() {
    let formulas =
        "import 'fail.ds'\nparam w = 1 from 1 to 2\nscore = if(w > 5, fail(a), a + w * b)";
    let folder = Folder::new(formulas, log(20, |merit, _| merit > 2.0))
        .with("fail.ds", "double fail(double x) { assert(x < 0); return x; }");
    folder.run(TUNE).clean();
    folder.with("f.dsf", formulas.replace('5', "1.01")).run(TUNE).fails(70, "(with w = ");
}

#[test]
fn what_cannot_be_tuned_is_refused() {
    let folder = Folder::new(FORMULAS, log(3, |_, _| true));
    folder.run(TUNE).fails(65, "too few to tune on");
    folder.run(&format!("{TUNE} --metric auc")).fails(65, "gauc can");
    folder.run(&format!("{TUNE} --holdout 1")).fails(65, "between 0 and 1");
    folder.run(&TUNE.replace("tuned", "f")).fails(2, "would replace f.dsf");
    let folder = folder.with("f.dsf", "param w = 1\nscore = w * a");
    folder.run(TUNE).fails(65, "nothing to tune");
    assert!(!folder.0.path().join("tuned.dsf").exists());
}
