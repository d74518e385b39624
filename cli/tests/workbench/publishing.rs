//! What is let through, and what becomes of it.

use serde_json::json;

use super::*;

fn released(server: &Server, name: &str) -> Vec<String> {
    let release = server.get(&format!("release?name={name}")).1;
    let all = release["published"].as_array().unwrap().iter();
    all.map(|it| format!("{} {}", it["version"], it["source"].as_str().unwrap())).collect()
}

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
    assert_eq!(released(&server, "feed.dsf"), [format!("2 {BASE}"), "1 weight = 0".to_owned()]);

    let broken = "would break the published overlay t.dsf";
    assert_refused(server.try_to_publish("feed.dsf", without_weight, None), 422, broken);
    assert_refused(
        server.try_to_publish("feed.dsf", "weight = 2\nscore = ctr / weight", None),
        422,
        broken,
    );
    let back = json!({ "name": "feed.dsf", "to": 1, "parent": 2 });
    assert_refused(server.post("rollback", back.clone()), 422, broken);
    assert_refused(server.try_to_publish("t.dsf", "score = 1", None), 422, "cannot change");

    assert_eq!(server.post("withdraw", json!({ "name": "t.dsf", "parent": 1 })).0, 200);
    assert_eq!(server.post("rollback", back).1["version"], 3);
    assert_eq!(released(&server, "feed.dsf"), [format!("3 {without_weight}")]);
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
            released(&server, "a.ds"),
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
fn a_file_is_offered_only_if_it_changed_after_the_latest_version() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", "score = ctr\n", None);
    let file =
        std::fs::File::options().write(true).open(directory.path().join("feed.dsf")).unwrap();
    let (now, hour) = (std::time::SystemTime::now(), std::time::Duration::from_secs(3600));
    for (time, offered) in [(now - hour, json!(null)), (now + hour, json!(BASE))] {
        file.set_modified(time).unwrap();
        assert_eq!(server.get("file?name=feed.dsf").1["on_disk"], offered);
    }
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
    server.publish("feed.dsf", BASE, None);
    let stray = server.try_to_publish("feed.dsf", "weight = 2\ntotal = ctr", None);
    assert_refused(stray, 422, "would rank by `weight` in place of `score`");
    server.publish("feed.dsf", "score = ctr\nweight = 2", None);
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
