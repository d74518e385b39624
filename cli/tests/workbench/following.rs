//! Hosts that follow a name.

use dsvm::{Engine, Instance};
use dsvm_follow::Follow;
use dsvm_formula::{Batch, Followed, Schema, Scorer, Settings, Type};
use serde_json::json;

use super::*;

pub fn follow(server: &Server, name: &str, disk: &TempDir) -> Follow {
    let follow = Follow::new(&server.url, &server.host_token, name, disk.path().join("kept.json"));
    follow.host("<b>tester</b>").interval(Duration::from_millis(10))
}

pub fn reported(server: &Server, is_it: impl Fn(&Value) -> bool) -> Value {
    eventually("a report", || server.get("hosts").1.get(0).cloned().filter(&is_it))
}

#[test]
fn a_script_host_reloads_refuses_and_starts_from_its_disk() {
    let (directory, disk) =
        (folder(&[("part.ds", "int part() { return 10; }")]), TempDir::new().unwrap());
    let (server, engine) = (Server::start(&directory), Engine::new());
    let error = follow(&server, "a.ds", &disk).script(&engine).unwrap_err();
    assert!(error.to_string().contains("a.ds has not been published"), "{error}");

    let own =
        follow(&server, "a.ds", &disk).or_start_with("int calls; int f() { return ++calls; }");
    let (program, follower) = own.script(&engine).unwrap();
    let f = program.function::<(), i32>("f").unwrap();
    let mut instance = Instance::new(&program).unwrap();
    assert_eq!(instance.call(&f, ()).unwrap(), 1);

    server.publish(
        "a.ds",
        "import \"part.ds\"; int calls; int f() { return ++calls + part(); }",
        None,
    );
    reported(&server, |host| host["running"] == json!([{ "name": "a.ds", "version": 1 }]));
    assert_eq!(instance.call(&f, ()).unwrap(), 12);

    server.publish("a.ds", "int renamed() { return 0; }", None);
    let host = reported(&server, |host| host["refused"][0]["version"] == 2);
    assert!(
        host["refused"][0]["reason"].as_str().unwrap().contains("`f`")
            && host["running"][0]["version"] == 1
    );
    assert_eq!(instance.call(&f, ()).unwrap(), 13);

    let again = follow(&server, "a.ds", &disk);
    drop(server);
    eventually("the trouble", || follower.status().trouble);
    assert_eq!(instance.call(&f, ()).unwrap(), 14);
    let (program, _follower) = again.script(&engine).unwrap();
    assert_eq!(
        Instance::new(&program)
            .unwrap()
            .call(&program.function::<(), i32>("f").unwrap(), ())
            .unwrap(),
        11
    );
}

#[test]
fn a_formula_host_keeps_the_last_good_version_of_each_name() {
    let (directory, disk) =
        (folder(&[("h.ds", "double h(double x) { return 100 * x; }")]), TempDir::new().unwrap());
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    let feed = follow_feed(follow(&server, "feed.dsf", &disk));
    assert_eq!(score(&feed, "a.dsf"), "feed.dsf@1 11, falling back");

    server.publish("a.dsf", "import \"h.ds\"\nweight = h(ctr)", Some("feed.dsf"));
    reported(&server, |host| host["running"][1]["version"] == 1);
    server.publish("a.dsf", "weight = id", Some("feed.dsf"));
    server.publish("h.ds", "double h(double x) { return 8 * x; }", None);
    server.publish("b.dsf", "import \"h.ds\"\nweight = h(ctr)", Some("feed.dsf"));
    let host = reported(&server, |host| host["running"][2]["name"] == "b.dsf");
    assert!(host["refused"][0]["reason"].as_str().unwrap().contains("`id` is neither"), "{host}");
    assert_eq!(["a.dsf", "b.dsf"].map(|it| score(&feed, it)), ["a.dsf@1 35", "b.dsf@1 12"]);

    server.publish("feed.dsf", "weight = 2\nscore = weight * ctr", None);
    reported(&server, |host| host["running"][0]["version"] == 2);
    server.publish("feed.dsf", "weight = 2\nscore = weight * id", None);
    reported(&server, |host| host["refused"][0]["name"] == "feed.dsf");
    let again = follow(&server, "feed.dsf", &disk);
    drop(server);
    for feed in [feed, follow_feed(again)] {
        let expected = ["a.dsf@1 25", "b.dsf@1 2", "feed.dsf@2 1, falling back"];
        assert_eq!(["a.dsf", "b.dsf", "c.dsf"].map(|it| score(&feed, it)), expected);
    }
}

pub fn follow_feed(follow: Follow) -> Followed {
    // This host has no `id`, which the samples do.
    let schema =
        Schema::new().item("ctr", Type::F64).item("price", Type::F64).request("hour", Type::I32);
    Followed::start(follow, &Engine::new(), &schema, Settings::default()).unwrap()
}

/// The version that scores one item under `overlay`, and the score.
pub fn score(feed: &Followed, overlay: &str) -> String {
    let inputs = [("ctr", (&[0.5]).into()), ("price", (&[10.0]).into()), ("hour", 1.into())];
    let mut scorer = Scorer::new();
    let scored = feed.score(&mut scorer, Some(overlay), &Batch::new(1, &inputs)).unwrap();
    let why = if scored.fallback.is_some() { ", falling back" } else { "" };
    format!("{} {}{why}", scored.version(), scored.scores.first().values()[0])
}

fn comes_to_score(feed: &Followed, overlay: &str, expected: &str) {
    eventually(expected, || (score(feed, overlay) == expected).then_some(()));
}

#[test]
fn a_host_that_refuses_the_base_still_drops_a_withdrawn_overlay() {
    let (directory, disk) = (folder(&[]), TempDir::new().unwrap());
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    server.publish("a.dsf", "weight = 4", Some("feed.dsf"));
    server.publish("b.dsf", "weight = 6", Some("feed.dsf"));
    let feed = follow_feed(follow(&server, "feed.dsf", &disk));
    server.publish("feed.dsf", "weight = 2\nscore = weight * id", None);
    reported(&server, |host| host["refused"][0]["name"] == "feed.dsf");

    assert_eq!(server.post("withdraw", json!({ "name": "a.dsf", "parent": 1 })).0, 200);
    reported(&server, |host| host["running"][1]["name"] == "b.dsf");
    let again = follow(&server, "feed.dsf", &disk);
    drop(server);
    for feed in [feed, follow_feed(again)] {
        let expected = ["feed.dsf@1 11, falling back", "b.dsf@1 13"];
        assert_eq!(["a.dsf", "b.dsf"].map(|it| score(&feed, it)), expected);
    }
}

#[test]
fn a_host_that_refuses_the_base_takes_a_rollback_and_no_untried_overlay() {
    let (directory, disk) = (folder(&[]), TempDir::new().unwrap());
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    server.publish("a.dsf", "weight = 4", Some("feed.dsf"));
    let feed = follow_feed(follow(&server, "feed.dsf", &disk));
    server.publish("a.dsf", "weight = 100", Some("feed.dsf"));
    comes_to_score(&feed, "a.dsf", "a.dsf@2 60");
    server.publish("feed.dsf", "weight = 2\nscore = weight * id", None);

    assert_eq!(server.post("rollback", server.rollback("a.dsf", 1)).0, 200);
    comes_to_score(&feed, "a.dsf", "a.dsf@3 12");
    server.publish("a.dsf", "weight = 8", Some("feed.dsf"));
    let host = reported(&server, |host| host["refused"][1]["version"] == 4);
    assert!(host["refused"][1]["reason"].as_str().unwrap().contains("meant for feed.dsf@2"));
    assert_eq!(score(&feed, "a.dsf"), "feed.dsf@1 11, falling back");
}

#[test]
fn a_host_takes_the_fix_that_has_the_bad_versions_number_after_a_restore() {
    let (directory, disk) = (folder(&[]), TempDir::new().unwrap());
    let (mut server, backup) = (Server::start(&directory), disk.path().join("backup"));
    server.publish("feed.dsf", BASE, None);
    std::fs::copy(database(&directory), &backup).unwrap();
    server.publish("feed.dsf", "score = -ctr", None);
    let feed = follow_feed(follow(&server, "feed.dsf", &disk));
    assert_eq!(score(&feed, ""), "feed.dsf@2 -0.5, falling back");

    server.stop();
    std::fs::copy(&backup, database(&directory)).unwrap();
    Server::start(&directory).publish("feed.dsf", "score = ctr", None);
    server.restart(&directory);
    comes_to_score(&feed, "", "feed.dsf@2 0.5, falling back");
}

#[test]
fn a_number_that_comes_again_with_other_imports_is_compiled_again() {
    let (directory, disk) = (folder(&[]), TempDir::new().unwrap());
    let (server, backup) = (Server::start(&directory), disk.path().join("backup"));
    server.publish("feed.dsf", BASE, None);
    std::fs::copy(database(&directory), &backup).unwrap();
    let feed = follow_feed(follow(&server, "feed.dsf", &disk));
    for (weight, expected) in [(4, "a.dsf@1 12"), (6, "a.dsf@1 13")] {
        // The server is running, and notices.
        std::fs::copy(&backup, disk.path().join("restored")).unwrap();
        std::fs::rename(disk.path().join("restored"), database(&directory)).unwrap();
        let helper = format!("double h() {{ return {weight}; }}");
        std::fs::write(directory.path().join("h.ds"), helper).unwrap();
        server.publish("a.dsf", "import \"h.ds\"\nweight = h()", Some("feed.dsf"));
        comes_to_score(&feed, "a.dsf", expected);
    }
}

#[test]
fn a_host_keeps_its_connection_between_polls() {
    let (directory, disk) = (folder(&[]), TempDir::new().unwrap());
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    // This relay takes one connection, and refuses any other.
    let relay = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", relay.local_addr().unwrap());
    let upstream = std::net::TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    std::thread::spawn(move || {
        let host = relay.accept().unwrap().0;
        drop(relay);
        std::thread::scope(|scope| {
            scope.spawn(|| std::io::copy(&mut &host, &mut &upstream));
            _ = std::io::copy(&mut &upstream, &mut &host);
        });
    });
    let follow = Follow::new(&url, &server.host_token, "feed.dsf", disk.path().join("kept.json"));
    let _feed = follow_feed(follow.interval(Duration::from_millis(10)));
    for version in 2..4 {
        server.publish("feed.dsf", &format!("score = {version} * ctr"), None);
        reported(&server, |host| host["running"][0]["version"] == version);
    }
}

#[test]
fn tags_follow_the_content_and_match_weakly() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    let ask = |known: &str| {
        let request =
            server.as_editor("GET", "release?name=feed.dsf").header("if-none-match", known);
        let response = agent().run(request.body(()).unwrap()).unwrap();
        (response.status().as_u16(), response.headers()["etag"].to_str().unwrap().to_owned())
    };
    let (_, tag) = ask("");
    server.publish("other.ds", "", None);
    for known in [&*tag, &format!("W/{tag}"), &format!("\"other\", W/{tag}"), "*"] {
        assert_eq!(ask(known), (304, tag.clone()), "{known}");
    }
    assert_eq!(ask("W/\"other\"").0, 200);
    server.publish("a.dsf", "weight = 3", Some("feed.dsf"));
    assert_eq!(ask(&tag).0, 200);
}
