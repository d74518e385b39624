//! `dsvm eval`. The Python package's tests compare the metrics with public tools.

use std::fmt::Write;

use serde_json::json;

use crate::Folder;

const EVAL: &str = "eval f.dsf --items items --request-id q --label y";
const METRICS: [&str; 9] =
    ["ndcg", "ndcg@2", "mrr", "mrr@2", "map", "map@3", "precision@2", "recall@3", "gauc"];

/// Each metric straight from its definition, for the `ranked` labels of a request that has `all`.
fn by_definition(metric: &str, ranked: &[u8], all: &[u8]) -> f64 {
    let (kind, k) =
        metric.split_once('@').map_or((metric, 99), |(kind, k)| (kind, k.parse().unwrap()));
    let hits = |labels: &[u8]| labels.iter().filter(|&&label| label > 0).count() as f64;
    let top = &ranked[..ranked.len().min(k)];
    let mut places = (1..=top.len()).filter(|place| top[place - 1] > 0);
    let dcg = |labels: &[u8]| -> f64 {
        let terms = labels.iter().take(k).zip(2..);
        terms.map(|(&label, place)| f64::from((1 << label) - 1) / f64::from(place).log2()).sum()
    };
    let mut best = all.to_vec();
    best.sort_by(|a, b| b.cmp(a));
    match kind {
        "ndcg" => dcg(ranked) / dcg(&best),
        "mrr" => places.next().map_or(0.0, |place| 1.0 / place as f64),
        "map" => places.map(|place| hits(&top[..place]) / place as f64).sum::<f64>() / hits(all),
        "precision" => hits(top) / k as f64,
        "recall" => hits(top) / hits(all),
        _ => {
            let negatives = all.len() as f64 - hits(all);
            let in_order: f64 =
                places.map(|place| negatives - (place as f64 - hits(&top[..place]))).sum();
            let dropped =
                (hits(all) - hits(ranked), negatives - (ranked.len() as f64 - hits(ranked)));
            (in_order + dropped.0 * dropped.1 / 2.0) / (hits(all) * negatives)
        }
    }
}

/// The labels of `items`, which are scores and labels, in every order that ranks by the scores.
fn tied_orders(items: &[(u8, u8)]) -> Vec<Vec<u8>> {
    let Some(best) = items.iter().map(|it| it.0).max() else { return vec![Vec::new()] };
    let with_first = |first: usize| {
        let rest = tied_orders(&[&items[..first], &items[first + 1..]].concat());
        rest.into_iter().map(move |rest| [&[items[first].1], &rest[..]].concat())
    };
    (0..items.len()).filter(|&at| items[at].0 == best).flat_map(with_first).collect()
}

#[test]
fn a_tie_counts_as_the_mean_of_all_its_orders_and_a_dropped_item_as_never_shown() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut request = |_| {
        Vec::from_iter((0..rng.usize(1..8)).map(|_| (rng.u8(..4), rng.u8(..6).saturating_sub(3))))
    };
    let requests: Vec<_> = (0..300).map(&mut request).collect();
    let mut log = "q,x,y\n".to_owned();
    for (id, items) in requests.iter().enumerate() {
        items.iter().for_each(|(x, y)| _ = writeln!(log, "{id},{x},{y}"));
    }
    let ran = Folder::new("score = x\ndrop if x == 0", log)
        .run(&format!("{EVAL} --json --metric {}", METRICS.join(",")));
    for metric in METRICS {
        let (mut total, mut weights) = (0.0, 0.0);
        for items in &requests {
            let all = Vec::from_iter(items.iter().map(|it| it.1));
            if all.iter().all(|&it| it == 0) || metric == "gauc" && !all.contains(&0) {
                continue;
            }
            let orders = tied_orders(&Vec::from_iter(items.iter().copied().filter(|it| it.0 > 0)));
            let weight = if metric == "gauc" { all.len() as f64 } else { 1.0 };
            total += weight * orders.iter().map(|it| by_definition(metric, it, &all)).sum::<f64>()
                / orders.len() as f64;
            weights += weight;
        }
        let found = ran.json()["metrics"][metric]["base"].as_f64().unwrap();
        assert!(
            (found - total / weights).abs() < 1e-12,
            "{metric}: {found} and {}",
            total / weights
        );
    }
}

const LOG: &str = "q,x,y\na,3,1\na,2,0\nb,1,1\nb,2,0\nc,5,0\nd,2,1\nd,1,0\n";

#[test]
fn each_overlay_is_an_arm_with_its_wins_and_its_worst_requests() {
    let folder = Folder::new("score = x", LOG)
        .with("new/trial.dsf", "score = -score")
        .with("same.dsf", "score = 2 * x");
    let json = folder
        .run(&format!(
            "{EVAL} --overlay new/trial.dsf --overlay same.dsf --metric mrr --worst 1 --json"
        ))
        .json();
    assert_eq!((&json["requests"], &json["requests_without_positives"]), (&json!(4), &json!(1)));
    assert_eq!(
        json["metrics"]["mrr"],
        json!({ "base": 2.5 / 3.0, "trial.dsf": 2.0 / 3.0, "same.dsf": 2.5 / 3.0 })
    );
    let [trial, same] = ["trial.dsf", "same.dsf"].map(|arm| &json["comparisons"]["mrr"][arm]);
    assert_eq!([&trial["wins"], &trial["losses"], &same["ties"]], [1, 2, 3]);
    assert_eq!(trial["worst"], json!([{ "request": "a", "base": 1.0, "overlay": 0.5 }]));
    assert_eq!((&same["p_value"], &same["interval"]), (&json!(1.0), &json!([0.0, 0.0])));
}

#[test]
fn rows_may_come_in_any_order_unless_they_come_through_a_pipe() {
    let mut rows: Vec<_> = LOG.lines().collect();
    rows[1..].rotate_left(1);
    let (sorted, scattered) =
        (Folder::new("score = rank(-x)", LOG), Folder::new("score = rank(-x)", rows.join("\n")));
    assert_eq!(scattered.run(EVAL).clean(), sorted.run(EVAL).clean());
    scattered.run("eval f.dsf --request-id q --label y").fails(65, "request \"a\" comes back");
}

#[test]
fn a_constant_is_perfect_on_a_sorted_log_only_if_ties_keep_their_order() {
    let folder = Folder::new("score = 0 * x", LOG);
    let mrr = |options| {
        folder.run(&format!("{EVAL} --metric mrr --json {options}")).json()["metrics"]["mrr"]["base"].clone()
    };
    assert_eq!(
        ["", "--ties input", "--ties input --no-positives 0", "--no-positives 1"].map(mrr),
        [0.75, 1.0, 0.75, 0.8125]
    );
}

#[test]
fn what_cannot_be_measured_is_refused() {
    for (log, options, code, message) in [
        ("q,x,y\n1,1,\n", "", 65, "row 1 (line 2) has no label"),
        ("q,x,y\n1,1,-1\n", "", 65, "none may be below 0"),
        ("q,x,y\n1,1,900\n", "", 65, "choose the linear gain"),
        ("q,x,y\n1,1,good\n", "", 65, "column `y`: \"good\" is not a number"),
        ("q,x,y\n,1,1\n", "", 65, "has no request id"),
        ("q,x,y\n1,1,0\n", "", 65, "no label is above 0"),
        ("q,x,y\n", "", 65, "no items"),
        ("q,x,z\n", "", 65, "no column `y` for --label"),
        (LOG, "--metric recall", 2, "recall needs a cutoff"),
        (LOG, "--metric ndcg@0", 2, "a whole number from 1"),
        (LOG, "--metric dcg", 2, "there is no metric"),
    ] {
        Folder::new("score = x", log).run(&format!("{EVAL} {options}")).fails(code, message);
    }
    Folder::new("a = x\nb = -x", LOG).run(EVAL).fails(65, "may rank by `a` or by `b`");
    assert!(Folder::new("score = y", LOG).run(EVAL).err.contains("read `y`, which is the label"));
}
