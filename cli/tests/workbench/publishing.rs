//! What is let through, and what becomes of it.

use serde_json::json;

use super::*;

#[test]
fn only_what_loads_and_scores_is_published() {
    let helpers =
        "double odd(double x) { return 1 / (int)x; } double spin(double x) { for (;;) {} }";
    let directory = folder(&[("helpers.ds", helpers)]);
    let server = Server::start(&directory);
    assert_refused(
        server.try_to_publish("t.dsf", "weight = 3", Some("feed.dsf")),
        422,
        "publish its base",
    );
    server.publish("feed.dsf", BASE, None);
    for (name, source, base, reason) in [
        ("a.ds", "int f() { return x; }", None, "cannot find `x`"),
        ("a.ds", "char big[500000000];", None, "out of memory"),
        ("b.dsf", "score = ctr +", None, "expected"),
        ("b.dsf", "score = clicks", None, "`clicks` is neither"),
        ("b.dsf", "score = sqrt(-1 - ctr)", None, "not finite for any"),
        (
            "b.dsf",
            "import \"helpers.ds\"\nscore = odd(price)",
            None,
            "row 3 (line 4): division of 1 by zero",
        ),
        ("b.dsf", "import \"helpers.ds\"\nscore = spin(price)", None, "time"),
        ("feed.dsf", "score = log(price)", None, "-inf for row 3"),
        ("t.dsf", "wieght = 3", Some("feed.dsf"), "did you mean `weight`"),
        ("t.dsf", "weight = 1 / price", Some("feed.dsf"), "inf for row 3"),
        ("feed.dsf", "weight = 3", Some("feed.dsf"), "must lie on a base"),
    ] {
        assert_refused(server.try_to_publish(name, source, base), 422, reason);
    }
    let silent = with(draft("a.ds", "", None), json!({ "message": " ", "parent": 0 }));
    assert_refused(server.post("publish", silent), 400, "needs a message");
    let files = server.get("files").1;
    assert_eq!(
        files.as_array().unwrap().iter().map(|it| it["version"].as_u64().unwrap()).sum::<u64>(),
        1
    );
}

#[test]
fn a_base_that_would_break_an_overlay_waits_until_that_is_withdrawn() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    let without_weight = "score = ctr + price * hour";
    server.publish("feed.dsf", without_weight, None);
    server.publish("feed.dsf", BASE, None);
    server.publish("t.dsf", "weight = 0", Some("feed.dsf"));
    assert_eq!(server.released("feed.dsf"), [format!("2 {BASE}"), "1 weight = 0".to_owned()]);

    let broken = "would break the published overlay t.dsf";
    assert_refused(server.try_to_publish("feed.dsf", without_weight, None), 422, broken);
    assert_refused(
        server.try_to_publish("feed.dsf", "weight = 2\nscore = ctr / weight", None),
        422,
        broken,
    );
    let back = json!({ "name": "feed.dsf", "to": 1, "parent": 2 });
    assert_refused(server.post("rollback", back.clone()), 422, "breaks the overlay t.dsf");
    assert_refused(server.try_to_publish("t.dsf", "score = 1", None), 422, "cannot change");

    assert_eq!(server.post("withdraw", json!({ "name": "t.dsf", "parent": 1 })).0, 200);
    assert_eq!(server.post("rollback", back).1["version"], 3);
    assert_eq!(server.released("feed.dsf"), [format!("3 {without_weight}")]);
    assert_refused(
        server.post("rollback", json!({ "name": "t.dsf", "to": 1, "parent": 2 })),
        422,
        "no output uses",
    );
}

#[test]
fn of_two_who_publish_at_once_one_gets_a_conflict() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    for parent in 0..10 {
        let publish = |who: u32| {
            let source = format!("int f() {{ return {who}; }}");
            server.post(
                "publish",
                with(draft("a.ds", &source, None), json!({ "message": "mine", "parent": parent })),
            )
        };
        let answers = std::thread::scope(|scope| {
            [1, 2].map(|who| scope.spawn(move || publish(who))).map(|it| it.join().unwrap())
        });
        let winner = answers.iter().position(|answer| answer.0 == 200).unwrap();
        assert_refused(answers[1 - winner].clone(), 409, "someone has published");
        assert_eq!(
            server.released("a.ds"),
            [format!("{} int f() {{ return {}; }}", parent + 1, winner + 1)]
        );
    }
}

#[test]
fn a_rollback_brings_back_the_imports_too() {
    let directory = folder(&[("part.ds", "int part() { return 1; }\n")]);
    let server = Server::start(&directory);
    let source = "import \"part.ds\";\n";
    server.publish("a.ds", source, None);
    server.publish("part.ds", "int part() { return 2; }\n", None);
    server.publish("a.ds", source, None);
    assert_eq!(server.post("rollback", json!({ "name": "a.ds", "to": 1, "parent": 2 })).0, 200);
    assert_refused(
        server.post("rollback", json!({ "name": "a.ds", "to": 9, "parent": 3 })),
        404,
        "no version 9",
    );

    let imported = &server.get("release?name=a.ds").1["published"][0]["imports"][0]["source"];
    assert_eq!(imported, "int part() { return 1; }\n");
    let versions = server.get("versions?name=a.ds").1;
    assert_eq!(
        (&versions[0]["message"], &versions[2]["version"]),
        (&json!("Roll back to version 1"), &json!(1))
    );
    let diff = "@@ imported: part.ds @@\n@@ -1 +1 @@\n-int part() { return 1; }\n+int part() { return 2; }\n";
    assert_eq!(versions[1]["diff"], diff);
    assert_eq!(
        std::fs::read_to_string(directory.path().join("part.ds")).unwrap(),
        "int part() { return 1; }\n"
    );
}

#[test]
fn a_base_is_compared_with_its_last_version_even_if_it_drops_a_request_input() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    let mut worse = draft("feed.dsf", "score = log(price)", None);
    worse["setup"]["inputs"] = json!({});
    assert!(server.post("try", worse.clone()).1["comparison"]["fault"].is_string());
    let worse = with(worse, json!({ "message": "a change", "parent": 1 }));
    assert_refused(server.post("publish", worse), 422, "-inf for row 3");
}

#[test]
fn a_formula_that_has_lost_its_use_does_not_become_the_score() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", "weight = 2\ntotal = weight * ctr", None);
    let stray = server.try_to_publish("feed.dsf", "weight = 2\ntotal = ctr", None);
    assert_refused(stray, 422, "would rank by `weight` in place of `total`");
    server.publish("feed.dsf", "total = ctr\nweight = 2", None);

    for (source, first, before) in [
        ("weight = 2\ntotal = ctr", "weight", "total"),
        ("weight = 2\ntotal = ctr\nscore = price", "score", "weight"),
    ] {
        let shown = server.accept("publish", server.publication(draft("feed.dsf", source, None)));
        assert_eq!(shown, [format!("hosts would rank by `{first}` in place of `{before}`")]);
    }
    server.publish("feed.dsf", "debug = -ctr\nscore = price", None);
}

#[test]
fn a_published_version_that_now_fails_can_be_mended() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    std::fs::write(directory.path().join("items.csv"), "id,ctr\n1,0.5\n").unwrap();
    let (status, tried) = server.post("try", draft("feed.dsf", "score = ctr", None));
    assert_eq!((status, &tried["comparison"]), (200, &json!(null)));
    server.publish("feed.dsf", "score = ctr", None);
}

#[test]
fn an_import_of_formulas_may_not_print() {
    let directory = folder(&[("loud.ds", "double loud(double x) { print(x); return x; }")]);
    let server = Server::start(&directory);
    let refused = server.try_to_publish("feed.dsf", "import 'loud.ds'\nscore = loud(ctr)", None);
    assert_refused(refused, 422, "print");
}

#[test]
fn an_overlay_does_not_become_a_base_by_omission() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    let draft = draft("feed-trial.dsf", "weight = 3", None);
    let mut body = with(draft, json!({ "message": "a change", "parent": 0 }));
    body["setup"].as_object_mut().unwrap().remove("base");
    assert_refused(server.post("publish", body), 400, "looks like an overlay on feed.dsf");
    server.publish("feed-trial.dsf", "weight = 3", None);
}

#[test]
fn a_refusal_names_every_overlay_that_would_break() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    let names = ["a.dsf", "b.dsf", "c.dsf"];
    names.iter().for_each(|name| server.publish(name, "weight = 3", Some("feed.dsf")));
    let refusal = server.try_to_publish("feed.dsf", "score = ctr", None);
    for name in names {
        assert_refused(refusal.clone(), 422, &format!("break the published overlay {name}"));
    }
}

#[test]
fn a_key_that_publishing_does_not_know_is_refused_by_name() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    let body = server.publication(draft("feed.dsf", BASE, None));
    for (key, value) in [("dry_run", json!(true)), ("base", json!("other.dsf"))] {
        let refusal = server.post("publish", with(body.clone(), json!({ key: value })));
        assert_refused(refusal, 400, &format!("unknown field `{key}`"));
    }
    let mut misspelt = body.clone();
    misspelt["setup"]["bsae"] = "other.dsf".into();
    assert_refused(server.post("publish", misspelt), 400, "unknown field `bsae`");
    assert_refused(server.post("publish?dry_run=true", body), 400, "dry_run");
    assert_eq!(server.latest("feed.dsf"), 0);
}

#[test]
fn every_other_endpoint_of_the_page_refuses_unknown_keys_too() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    for path in
        ["check", "run", "try", "diff", "rollback", "rollback/preview", "withdraw", "cancel"]
    {
        assert_refused(server.post(path, json!({ "dry_run": true })), 400, "`dry_run`");
    }
    for path in [
        "files?form=1",
        "hosts?form=1",
        "file?name=feed.dsf&form=1",
        "versions?name=feed.dsf&form=1",
    ] {
        assert_refused(server.get(path), 400, "`form`");
    }
    let of_newer_host =
        json!({ "host": "h", "follows": "feed.dsf", "running": [], "refused": [], "more": 1 });
    assert_eq!(server.post("report", of_newer_host).0, 200);
}

#[test]
fn cancelling_tells_what_a_change_did_and_stops_one_that_comes_late() {
    let directory = folder(&[]);
    let mut server = Server::start(&directory);
    let publish = |server: &Server, id| {
        let body = server.publication(draft("feed.dsf", BASE, None));
        server.post("publish", with(body, json!({ "id": id })))
    };
    assert_eq!(publish(&server, "first").0, 200);
    server.stop();
    let server = Server::start(&directory);
    assert_eq!(server.post("cancel", json!({ "id": "first" })).1, json!({ "version": 1 }));
    assert_eq!(server.post("cancel", json!({ "id": "second" })).1, json!({ "version": null }));
    assert_refused(publish(&server, "second"), 400, "cancelled");
    assert_eq!(server.latest("feed.dsf"), 1);
}

#[test]
fn a_base_and_an_overlay_that_clash_are_not_both_published_at_once() {
    for _ in 0..3 {
        let directory = folder(&[]);
        let server = Server::start(&directory);
        server.publish("feed.dsf", BASE, None);
        let mut statuses = std::thread::scope(|scope| {
            let base = scope.spawn(|| server.try_to_publish("feed.dsf", "score = ctr", None).0);
            [server.try_to_publish("t.dsf", "weight = 3", Some("feed.dsf")).0, base.join().unwrap()]
        });
        statuses.sort_unstable();
        assert_eq!(statuses, [200, 422]);
    }
}
