//! Checking, running and scoring drafts.

use serde_json::json;

use super::*;

#[test]
fn problems_come_with_their_places() {
    let directory = folder(&[("host.dsi", "double boost(double);")]);
    let server = Server::start(&directory);
    let checked = server.post("check", draft("a.dsf", "分 = 1\nscore = 分 * prise * days", None)).1;
    let place = json!({ "file": "a.dsf", "line": 2, "column": 13, "length": 5 });
    assert_eq!(
        (&checked["problems"][0]["place"], &checked["request_inputs"]),
        (&place, &json!(["prise", "days"]))
    );
    assert_eq!(checked["problems"][0]["help"], "did you mean `price`?");

    let mut script = draft("a.ds", "int main() { return (int)boost(1); }", None);
    assert_eq!(
        server.post("check", script.clone()).1["problems"][0]["message"],
        "cannot find `boost`"
    );
    script["setup"]["host"] = "host.dsi".into();
    assert_eq!(server.post("check", script.clone()).1["problems"], json!([]));
    assert!(
        server.post("run", script).1["error"]
            .as_str()
            .unwrap()
            .contains("only the host can run it")
    );
}

#[test]
fn a_run_shows_output_code_and_timings_within_its_limits() {
    let directory = folder(&[("lib/part.ds", "int part() { return 6; }")]);
    let server = Server::start(&directory);
    let run =
        |source: &str, limits| server.post("run", with(draft("lib/a.ds", source, None), limits));
    let ran =
        run("import \"../lib/part.ds\"; int main() { print(part() * 7); return 3; }", json!({})).1;
    assert_eq!(
        (&ran["output"], &ran["result"], &ran["functions"][1]["name"]),
        (&json!("42\n"), &json!(3), &json!("main"))
    );
    assert!(
        ran["bytecode"].as_str().unwrap().contains("Return")
            && ran["milliseconds"][1][0] == "parse"
    );
    assert!(ran["machine_code"].as_str().unwrap().contains("main:"));

    let endless =
        run("int main() { for (;;) print(\"more and more\"); }", json!({ "seconds": 0.5 })).1;
    assert!(endless["error"].as_str().unwrap().contains("ran out of time"));
    assert!(endless["output"].as_str().unwrap().len() < 300_000);
    let greedy = run(
        "int main() { string s = \"a\"; for (;;) s += s; }",
        json!({ "mebibytes": 4, "seconds": 30 }),
    )
    .1;
    assert!(greedy["error"].as_str().unwrap().contains("out of memory"));
    assert_refused(run("int main() {}", json!({ "seconds": 3600 })), 400, "up to 30 seconds");
}

#[test]
fn endless_scripts_stall_no_other_request() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    let endless = with(draft("a.ds", "int main() { for (;;) {} }", None), json!({ "seconds": 30 }));
    let (sender, answers) = std::sync::mpsc::channel();
    for _ in 0..5 {
        let (request, sender) =
            (server.as_editor("POST", "run").body(endless.to_string()).unwrap(), sender.clone());
        std::thread::spawn(move || sender.send(send(request)));
    }
    // The fifth is turned away, so the other four are running.
    assert_refused(answers.recv().unwrap().unwrap(), 429, "too many scripts");
    assert_eq!(server.post("try", draft("feed.dsf", BASE, None)).0, 200);
    server.publish("feed.dsf", BASE, None);
    assert!(answers.try_recv().is_err(), "a script ended before the others were served");
}

#[test]
fn a_trial_ranks_explains_draws_and_compares() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    let overlay = with(draft("t.dsf", "weight = 1000", Some("feed.dsf")), json!({ "item": 2 }));
    let tried = server.post("try", overlay).1;
    let column = |list: &Value, key: &str| {
        list.as_array().unwrap().iter().map(|it| it[key].clone()).collect::<Value>()
    };
    assert_eq!(column(&tried["ranking"], "scores"), json!([[510.0], [290.0], [125.0]]));
    assert_eq!(
        (&tried["chosen"]["rank"], &tried["chosen"]["cells"]),
        (&json!(3), &json!(["3", "0.125", "0"]))
    );
    assert_eq!(column(&tried["steps"], "name"), json!(["ctr", "price", "hour", "weight", "score"]));
    assert_eq!(column(&tried["steps"], "value"), json!([0.125, "0", "1", 1000.0, 125.0]));

    let left = |node: &Value| {
        tried["graph"]["nodes"][node.as_u64().unwrap() as usize]["bounds"][0].as_f64()
    };
    let edges = tried["graph"]["edges"].as_array().unwrap();
    assert!(edges.len() == 4 && edges.iter().all(|it| left(&it["from"]) < left(&it["to"])));

    let comparison = &tried["comparison"];
    assert_eq!(comparison["formulas"], json!([{ "name": "weight", "old": "2", "new": "1000" }]));
    assert_eq!(
        (&comparison["affected"], &comparison["changed_scores"]),
        (&json!(["score"]), &json!(3))
    );
    assert_eq!(column(&comparison["moves"], "ranks"), json!([[2, 1], [1, 2]]));
    assert!(comparison["code"].as_str().unwrap().contains("1000"));
    assert_eq!(comparison["histogram"]["counts"][1][31], 1);
}

#[test]
fn a_large_graph_is_drawn_in_parts() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    let chain: String =
        (2..500).map(|n| format!("f{n} = (f{} + f{}) / 2 + ctr\n", n - 1, n / 2)).collect();
    let large = draft("a.dsf", &format!("f1 = price\n{chain}"), None);
    let whole = server.post("try", large.clone()).1;
    assert!(
        whole["graph"]["is_partial"] == true && whole["steps"].as_array().unwrap().len() == 501
    );
    let part = server.post("try", with(large, json!({ "focus": "f3" }))).1;
    assert!(part["graph"]["nodes"][0]["name"] == "f3" && part["graph"]["nodes"][0]["hidden"] == 0);
}

#[test]
fn a_file_opens_with_a_likely_setup_however_it_was_saved() {
    let saved = "\u{feff}weight = 3\r\n";
    let directory = folder(&[
        ("feed-trial.DSF", saved),
        ("request.json", "\u{feff}{\"hour\": 20, \"city\": \"Oslo\"}"),
    ]);
    let opened = Server::start(&directory).get("file?name=feed-trial.DSF").1;
    let setup = json!({
        "file_checksum": opened["file_checksum"],
        "base": "feed.dsf", "items": "items.csv", "inputs": { "hour": "20", "city": "Oslo" },
        "host": null, "decimal": null, "missing": [],
    });
    assert_eq!((&opened["source"], &opened["setup"]), (&json!("weight = 3\n"), &setup));
}

#[test]
fn samples_are_read_with_the_options_of_the_setup_and_their_warnings_are_shown() {
    let items = "id;ctr\n1;1,234\nTotal;1,234\n2;-\n";
    let directory = folder(&[("items.csv", items), ("request.json", "{")]);
    let server = Server::start(&directory);
    assert!(
        server.get("file?name=feed.dsf").1["warning"].as_str().unwrap().contains("request.json")
    );

    let mut draft = draft("feed.dsf", "score = ctr", None);
    let problem = |draft: &Value| server.post("check", draft.clone()).1["problems"][0].to_string();
    assert!(problem(&draft).contains("--decimal"));
    draft["setup"]["decimal"] = json!("comma");
    assert!(problem(&draft).contains("--missing"));
    draft["setup"]["missing"] = json!(["-"]);
    assert!(problem(&draft).contains("looks like totals"));
    assert_eq!(server.post("try", draft).1["chosen"]["scores"], json!([1.234]));
}

#[test]
fn the_setup_settles_a_last_row_of_totals() {
    let directory = folder(&[("items.csv", "id,ctr\n1,0.5\n2,0.25\nTotal,0.75\n")]);
    let server = Server::start(&directory);
    let mut draft = draft("feed.dsf", "score = ctr", None);
    assert_refused(server.post("try", draft.clone()), 422, "--totals");
    for (action, count) in [("skip", 2), ("keep", 3)] {
        draft["setup"]["totals"] = action.into();
        assert_eq!(server.post("try", draft.clone()).1["count"], count);
    }
}
