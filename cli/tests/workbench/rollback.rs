//! A rollback is always possible.

use super::*;

#[test]
fn an_overlay_goes_back_after_its_base_has_gained_a_request_input() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    server.publish("t.dsf", "weight = 3", Some("feed.dsf"));
    server.publish("t.dsf", "weight = 4", Some("feed.dsf"));
    let mut base = draft("feed.dsf", "weight = 2\nscore = weight * ctr + days", None);
    base["setup"]["inputs"]["days"] = "7".into();
    assert_eq!(server.post("publish", server.publication(base)).0, 200);

    assert_eq!(server.post("rollback", server.rollback("t.dsf", 1)).0, 200);
    assert_eq!(server.released("feed.dsf")[1], "3 weight = 3");
}

#[test]
fn a_sample_that_was_renamed_is_found_and_one_that_has_gone_is_no_obstacle() {
    let directory = folder(&[("a-other.csv", "x\n1\n")]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    server.publish("feed.dsf", "score = ctr", None);
    let renamed = directory.path().join("renamed.csv");
    std::fs::rename(directory.path().join("items.csv"), &renamed).unwrap();
    assert_eq!(server.post("rollback", server.rollback("feed.dsf", 1)).0, 200);

    std::fs::remove_file(renamed).unwrap();
    let shown = server.accept("rollback", server.rollback("feed.dsf", 2));
    assert_eq!(shown, ["version 2 could not be tried:\nthere is no file items.csv in the folder"]);
    assert_eq!(server.released("feed.dsf"), ["4 score = ctr"]);
}

#[test]
fn a_version_with_some_nan_comes_back_once_that_is_shown() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", "score = price / price", None);
    server.publish("feed.dsf", "score = price", None);
    let shown = server.accept("rollback", server.rollback("feed.dsf", 1));
    assert!(shown.len() == 1 && shown[0].starts_with("`score` is NaN for row 3"), "{shown:?}");
    assert_eq!(server.released("feed.dsf"), ["3 score = price / price"]);
}

#[test]
fn a_base_goes_back_under_all_the_overlays_that_it_breaks() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", "score = ctr", None);
    server.publish("feed.dsf", BASE, None);
    let names = ["a.dsf", "b.dsf", "c.dsf"];
    names.iter().for_each(|name| server.publish(name, "weight = 4", Some("feed.dsf")));
    let disk = TempDir::new().unwrap();
    let feed = following::follow_feed(following::follow(&server, "feed.dsf", &disk));

    let shown = server.accept("rollback", server.rollback("feed.dsf", 1));
    let named: Vec<_> = shown.iter().map(|it| it.split(',').next().unwrap()).collect();
    assert_eq!(named, names.map(|name| format!("this breaks the overlay {name}")));
    following::reported(&server, |host| host["running"][0]["version"] == 3);
    assert_eq!(following::score(&feed, "b.dsf"), "feed.dsf@3 0.5, falling back");

    // They stand in the way of no later base, and run again on one that they fit.
    server.publish("feed.dsf", "score = 2 * ctr", None);
    server.accept("rollback", server.rollback("feed.dsf", 2));
    following::reported(&server, |host| host["running"][0]["version"] == 5);
    assert_eq!(following::score(&feed, "b.dsf"), "b.dsf@1 12");
}

#[test]
fn a_script_goes_back_after_its_bindings_have_gone() {
    let directory = folder(&[("host.dsi", "double boost(double);")]);
    let server = Server::start(&directory);
    for source in ["double f() { return boost(1); }", "double f() { return boost(2); }"] {
        let draft = json!({ "name": "a.ds", "source": source, "setup": { "host": "host.dsi" } });
        assert_eq!(server.post("publish", server.publication(draft)).0, 200);
    }
    std::fs::remove_file(directory.path().join("host.dsi")).unwrap();
    assert!(server.accept("rollback", server.rollback("a.ds", 1))[0].contains("no file host.dsi"));
}

#[test]
fn a_preview_changes_nothing_and_is_accepted_only_for_what_it_showed() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    for source in ["score = ctr\n", "score = price\n", BASE] {
        server.publish("feed.dsf", source, None);
    }
    server.publish("a.dsf", "weight = 4", Some("feed.dsf"));
    let preview = server.post("rollback/preview", server.rollback("feed.dsf", 1)).1;
    assert!(preview["diff"].as_str().unwrap().contains("+score = ctr\n"));
    let accepted =
        |to| with(server.rollback("feed.dsf", to), json!({ "accept": preview["accept"] }));
    assert_refused(server.post("rollback", accepted(2)), 422, "a.dsf");
    server.publish("b.dsf", "weight = 5", Some("feed.dsf"));
    assert_refused(server.post("rollback", accepted(1)), 422, "b.dsf");
    assert_eq!(server.latest("feed.dsf"), 3);
}

#[test]
fn a_script_whose_globals_cannot_go_back_says_what_its_hosts_will_do() {
    let (directory, disk) = (folder(&[]), TempDir::new().unwrap());
    let server = Server::start(&directory);
    server.publish("a.ds", "string total;", None);
    server.publish("a.ds", "long total;", None);
    let mut engine = dsvm::Engine::new();
    let _host =
        following::follow(&server, "a.ds", &disk).script(engine.allow_state_reset()).unwrap();
    let shown = server.accept("rollback", server.rollback("a.ds", 1));
    assert!(shown[0].contains("allows a state reset") && shown[0].contains("total"), "{shown:?}");
    following::reported(&server, |host| host["running"][0]["version"] == 3);
}
