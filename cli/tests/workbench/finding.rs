//! Looking into a trial: any item, any request, a large graph, other drafts, uploads, and the editor's questions.

use super::*;

/// Thirty requests of four items. The label follows `ctr`, and `price` leads astray in every third request.
pub fn labelled_log() -> String {
    let row = |at: usize| {
        let (request, place) = (at / 4, at % 4);
        let price = if request % 3 == 0 { 10 * place } else { 0 };
        format!("q{request},{at},{},{price},{}\n", 0.5 - 0.1 * place as f64, u8::from(place == 0))
    };
    "qid,id,ctr,price,label\n".to_owned() + &String::from_iter((0..120).map(row))
}

/// Three hundred formulas, each of which uses three earlier ones.
pub fn many_formulas() -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let formula = |at: usize| {
        format!(
            "f{at} = 0.5 * f{} + 0.25 * (f{} - f{})\n",
            at - 1,
            random.usize(..at),
            random.usize(..at)
        )
    };
    format!("f0 = ctr + price\n{}score = f298\n", String::from_iter((1..299).map(formula)))
}

fn try_with(server: &Server, source: &str, more: Value) -> Value {
    let (status, tried) = server.post("try", with(draft("feed.dsf", source, None), more));
    assert_eq!(status, 200, "{tried}");
    tried
}

#[test]
fn any_item_is_found_by_id_by_rank_or_by_what_is_wrong_with_it() {
    let row = |id: u32| {
        format!("{},{id},{}\n", 3000 - id, if id == 7 { String::new() } else { id.to_string() })
    };
    let directory =
        folder(&[("items.csv", &format!("stock,id,x\n{}", String::from_iter((0..3000).map(row))))]);
    let server = Server::start(&directory);
    let listed = |filter| {
        let tried = try_with(
            &server,
            "drop if id == 5\nscore = x + 0 / (id - 9)",
            json!({ "filter": filter }),
        );
        assert_eq!([&tried["missing"], &tried["non_finite"], &tried["dropped"]], [1, 1, 1]);
        let first = &tried["ranking"][0];
        format!(
            "{} from id {} at {}",
            tried["matches"],
            first["cells"][1].as_str().unwrap_or("none"),
            first["rank"]
        )
    };
    assert_eq!(listed(json!({})), "2999 from id 2999 at 1");
    assert_eq!(listed(json!({ "skip": 2800 })), "2999 from id 199 at 2801");
    assert_eq!(listed(json!({ "rank": 2500 })), "500 from id 500 at 2500");
    assert_eq!(listed(json!({ "find": " 17" })), "1 from id 17 at 2983");
    assert_eq!(listed(json!({ "find": "3000" })), "1 from id 0 at 2997");
    assert_eq!(listed(json!({ "find": "nothing" })), "0 from id none at null");
    assert!(listed(json!({ "only": "missing" })).starts_with("1 from id 7 "));
    assert!(listed(json!({ "only": "non_finite" })).starts_with("1 from id 9 "));
    assert_eq!(listed(json!({ "only": "dropped" })), "1 from id 5 at 3000");
}

#[test]
fn a_log_is_compared_by_request_with_the_metrics_of_eval() {
    let directory = folder(&[
        ("items.csv", &labelled_log()),
        ("feed.dsf", "score = ctr"),
        ("new.dsf", "score = ctr + price"),
    ]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", "score = ctr", None);
    let comparison = &try_with(&server, "score = ctr + price", json!({}))["comparison"];
    let mut eval = Command::new(env!("CARGO_BIN_EXE_dsvm"));
    eval.args("eval feed.dsf --overlay new.dsf --items items.csv --request-id qid --label label --metric ndcg@10,mrr,map --json".split(' '));
    let expected: Value =
        serde_json::from_slice(&eval.current_dir(&directory).output().unwrap().stdout).unwrap();
    for metric in ["ndcg@10", "mrr", "map"] {
        assert_eq!(
            comparison["evaluation"]["metrics"][metric]["newer"].as_f64().unwrap(),
            expected["metrics"][metric]["new.dsf"]
        );
        assert_eq!(
            comparison["evaluation"]["comparisons"][metric]["newer"]["interval"],
            expected["comparisons"][metric]["new.dsf"]["interval"]
        );
    }
    assert!(
        comparison["changed_winners"] == 10
            && comparison["requests"][1]["id"] == "q3"
            && comparison["requests"][1]["metric"][0] == 1.0
    );

    let one = try_with(&server, "score = ctr + price", json!({ "filter": { "request": "q3" } }));
    assert_eq!((&one["matches"], &one["chosen"]["cells"][1]), (&json!(4), &json!("15")));
    assert!(
        one["comparison"]["changed_winners"] == 1 && one["comparison"]["moves"][0]["item"] == 12,
        "{}",
        one["comparison"]
    );
    let unknown =
        with(draft("feed.dsf", "score = ctr", None), json!({ "filter": { "request": "q99" } }));
    assert_refused(server.post("try", unknown), 404, "no request");
}

#[test]
fn a_large_graph_is_drawn_in_a_few_columns_round_any_formula() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    for (focus, neighbours) in
        [(None, ["score", "f298"]), (Some("f150"), ["f149", "f151"]), (Some("ctr"), ["ctr", "f0"])]
    {
        let tried = try_with(&server, &many_formulas(), json!({ "focus": focus }));
        let nodes = tried["graph"]["nodes"].as_array().unwrap();
        assert!(
            nodes.len() <= 40 && nodes.iter().all(|it| it["bounds"][0].as_f64().unwrap() < 700.0),
            "{nodes:?}"
        );
        assert!(
            neighbours.iter().all(|name| nodes.iter().any(|it| it["name"] == *name)),
            "{nodes:?}"
        );
        assert!(
            tried["graph"]["is_partial"] == true && tried["steps"].as_array().unwrap().len() == 302
        );
    }
}

#[test]
fn a_draft_is_tried_on_the_drafts_that_come_with_it() {
    let directory = folder(&[("h.ds", "double h() { return 1; }")]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", "import \"h.ds\"\nweight = 2\nscore = weight * ctr * h()", None);
    let files = json!({ "feed.dsf": "import \"h.ds\"\nweight = 2\nscore = weight * price * h()", "h.ds": "double h() { return 10; }", "other.ds": "" });
    let overlay = with(draft("a.dsf", "weight = 3", Some("feed.dsf")), json!({ "files": files }));
    assert_eq!(server.post("try", overlay.clone()).1["ranking"][0]["scores"][0], 1200.0);
    assert_eq!(server.post("check", overlay).1["used_files"], json!(["feed.dsf", "h.ds"]));
}

#[test]
fn an_upload_comes_whole_or_not_at_all_and_is_offered_if_it_fits() {
    let directory = folder(&[("a.csv", "id,other\n1,2\n"), ("request.json", "{\"hour\": 3}")]);
    let server = Server::start(&directory);
    let upload = |name: &str, offset: usize, part: &str| {
        let path = format!("upload?name={name}&id=x&offset={offset}&size=10");
        send(server.as_editor("POST", &path).body(part).unwrap()).unwrap()
    };
    let offered = |source| server.post("setup", json!({ "name": "feed.dsf", "source": source })).1;
    assert_eq!(
        (&offered(BASE)["items"], &offered(BASE)["inputs"]),
        (&json!("items.csv"), &json!({ "hour": "3" }))
    );

    assert_eq!(upload("new/z.csv", 0, "id,z\n").0, 200);
    assert_eq!(server.get("file?name=new/z.csv").0, 404);
    assert_refused(upload("new/z.csv", 4, "1,22\n"), 400, "does not follow");
    assert_eq!(upload("new/z.csv", 5, "1,22\n").0, 200);
    assert_eq!(offered("score = z")["items"], "new/z.csv");
    assert!(!directory.path().join("new").exists());
    for (name, status) in [
        ("items.csv", 422),
        ("../z.csv", 400),
        (".dsvm/z.csv", 400),
        ("z.ds", 400),
        ("dsvm.toml", 400),
        ("request.json", 400),
    ] {
        assert_eq!(upload(name, 0, "id,z\n1,22\n").0, status, "{name}");
    }
    assert_refused(
        server.post("upload/remove", json!({ "name": "items.csv" })),
        404,
        "not an upload",
    );
    assert_eq!(server.post("upload/remove", json!({ "name": "new/z.csv" })).0, 200);
    assert_eq!(server.get("file?name=new/z.csv").0, 404);
}

#[test]
fn the_editor_gets_its_offsets_as_a_browser_counts_them() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    for start in ["# 点😀\n", "\u{feff}# 点😀\r\n"] {
        let (source, at) = (format!("{start}score=ctr * prise"), start.encode_utf16().count());
        let ask = |ask, offset| {
            server
                .post(
                    "assist",
                    with(draft("feed.dsf", &source, None), json!({ "ask": ask, "offset": offset })),
                )
                .1
        };
        let problem = &server.post("check", draft("feed.dsf", &source, None)).1["problems"][0];
        assert_eq!(problem["fix"], json!([[at + 12, at + 17], "price"]));
        assert_eq!(ask("completions", at + 15)["items"][0]["text"], "price");
        assert_eq!(ask("hover", at + 7)["range"], json!([at + 6, at + 9]));
        assert!(ask("format", 0)["source"].as_str().unwrap().contains("score = ctr * prise"));
        assert!(ask("hover", u32::MAX as usize)["error"].is_null());
    }
}
