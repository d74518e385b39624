//! What ranks the samples, and which items compete.

use super::*;

/// The rows of its two requests are mixed. Each has another winner by `price` than by `ctr`.
pub const LOG: &str = "request_id,ctr,price\na,0.9,1\nb,0.2,3\na,0.8,2\nb,0.1,4\n";

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|it| it[key].clone()).collect()
}

fn with_setup(mut draft: Value, key: &str, value: &str) -> Value {
    draft["setup"][key] = value.into();
    draft
}

#[test]
fn score_ranks_wherever_it_stands() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    for source in ["debug = -ctr\nscore = ctr * price", "score = ctr * price\ndebug = -score"] {
        let tried =
            server.post("try", with_setup(draft("a.dsf", source, None), "output", "debug")).1;
        assert_eq!(tried["outputs"], json!(["score", "debug"]));
        assert_eq!(column(&tried["ranking"], "item"), json!([1, 0, 2]));
    }
}

#[test]
fn among_several_other_outputs_the_choice_is_the_callers() {
    let directory = folder(&[("feed.dsf", "clicks = ctr\nweight = 1\nmoney = weight * price")]);
    let server = Server::start(&directory);
    let overlay = draft("t.dsf", "weight = -1", Some("feed.dsf"));
    assert_refused(server.post("try", overlay.clone()), 422, "choose the one to rank by");
    assert_eq!(
        server.post("check", overlay.clone()).1["outputs_to_choose_from"],
        json!(["clicks", "money"])
    );
    for (output, order, changed) in [("clicks", [0, 1, 2], 0), ("money", [2, 0, 1], 2)] {
        let tried = server.post("try", with_setup(overlay.clone(), "output", output)).1;
        assert_eq!(column(&tried["ranking"], "item"), json!(order));
        assert_eq!(tried["comparison"]["changed_scores"], changed);
    }
}

#[test]
fn missing_scores_are_counted_as_nan_is() {
    let items = "id,ctr,price\n1,,0\n2,,1\n3,0.5,1\n4,0,0\n";
    let directory = folder(&[("items.csv", items), ("feed.dsf", "score = price")]);
    let server = Server::start(&directory);
    let tried = server.post("try", draft("t.dsf", "score = ctr / price", Some("feed.dsf"))).1;
    assert_eq!([&tried["missing"], &tried["non_finite"]], [2, 1]);
    let comparison = &tried["comparison"];
    assert_eq!(
        [&comparison["missing"], &comparison["non_finite"]],
        [&json!([0, 2]), &json!([0, 1])]
    );
}

#[test]
fn a_log_is_ranked_and_compared_by_request() {
    let directory = folder(&[("items.csv", LOG), ("feed.dsf", "score = ctr")]);
    let server = Server::start(&directory);
    let overlay = draft("t.dsf", "score = price", Some("feed.dsf"));
    let tried = server.post("try", overlay.clone()).1;
    assert_eq!([&tried["requests"], &tried["comparison"]["changed_winners"]], [2, 2]);
    assert_eq!(column(&tried["ranking"], "rank"), json!([1, 2, 1, 2]));
    assert_eq!(
        column(&tried["comparison"]["moves"], "ranks"),
        json!([[1, 2], [2, 1], [1, 2], [2, 1]])
    );
    assert_eq!(server.post("try", with_setup(overlay, "request_id", "")).1["requests"], 1);
}

#[test]
fn functions_over_the_batch_see_one_request_in_a_trial_and_at_the_gate() {
    let log = LOG.replace("request_id", "session") + "c,0.5,5\n";
    let directory = folder(&[("items.csv", &log)]);
    let server = Server::start(&directory);
    let by_session = |source| with_setup(draft("feed.dsf", source, None), "request_id", "session");
    let tried =
        server.post("try", with(by_session("score = price - mean(price)"), json!({ "item": 2 }))).1;
    assert_eq!(column(&tried["ranking"], "scores"), json!([[0.5], [-0.5], [0.5], [-0.5], [0.0]]));
    assert_eq!([&tried["chosen"]["rank"], &tried["chosen"]["of"]], [2, 2]);
    assert_eq!(tried["steps"].as_array().unwrap().last().unwrap()["value"], -0.5);

    assert_eq!(server.post("publish", server.publication(by_session("score = price"))).0, 200);
    let spread = server.publication(by_session("score = 1 / (price - mean(price))"));
    assert_refused(server.post("publish", spread), 422, "inf for row 5");
}

#[test]
fn a_sample_that_is_cut_says_so_and_keeps_its_requests_whole() {
    let items = |header, rows| {
        (0..rows).fold(format!("{header},ctr\n"), |all, n| all + &format!("{},0.5\n", n / 300))
    };
    for (header, rows, count, is_cut) in [
        ("id", 10_000, 10_000, false),
        ("id", 25_000, 10_000, true),
        ("request_id", 25_000, 9900, true),
    ] {
        let directory = folder(&[("items.csv", &items(header, rows))]);
        let (server, draft) = (Server::start(&directory), draft("a.dsf", "score = ctr", None));
        let tried = server.post("try", draft.clone()).1;
        assert_eq!((&tried["count"], &tried["is_cut"]), (&json!(count), &json!(is_cut)));
        assert_eq!(server.post("check", draft).1["cut_at"], json!(is_cut.then_some(count)));
    }
}
