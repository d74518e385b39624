//! Changes to a base that its overlays would not pass on.

use super::*;

fn change(server: &Server, source: &str) -> Value {
    server.publication(draft("feed.dsf", source, None))
}

fn start(directory: &TempDir, base: &str, overlays: &[(&str, &str)]) -> Server {
    let server = Server::start(directory);
    server.publish("feed.dsf", base, None);
    overlays.iter().for_each(|(name, source)| server.publish(name, source, Some("feed.dsf")));
    server
}

fn hides(overlay: &str, replaced: &str, hidden: &str) -> String {
    format!(
        "the overlay {overlay} replaces {replaced}, so its requests will not get the change to {hidden}"
    )
}

#[test]
fn a_base_waits_until_its_author_has_seen_the_overlays_that_hide_its_change() {
    let directory = folder(&[]);
    let overlays =
        [("a.dsf", "score = 2 * a"), ("b.dsf", "a = 3 * ctr"), ("c.dsf", "score = a + 1")];
    let server = start(&directory, "a = ctr\nscore = a", &overlays);
    let lawful = change(&server, "a = ctr\nlegal = price > 0\nscore = a * legal");
    assert_refused(
        server.post("publish", with(lawful.clone(), json!({ "accept": "yes" }))),
        422,
        "a.dsf",
    );
    assert_eq!(server.latest("feed.dsf"), 1);
    let shown = server.accept("publish", lawful);
    assert_eq!(shown, ["a.dsf", "c.dsf"].map(|name| hides(name, "`score`", "`legal`, `score`")));
}

#[test]
fn a_change_further_down_is_hidden_only_by_an_overlay_that_cuts_it_off() {
    let directory = folder(&[]);
    let base = |least| {
        format!("legal = price > {least}\na = ctr * legal\nb = price * legal\nscore = a + b")
    };
    let overlays = [("cuts.dsf", "a = ctr"), ("keeps.dsf", "a = 2 * ctr * legal")];
    let server = start(&directory, &base(0), &overlays);
    let shown = server.accept("publish", change(&server, &base(5)));
    assert_eq!(shown, [hides("cuts.dsf", "`a`", "`legal`")]);
    assert_eq!(server.accept("rollback", server.rollback("feed.dsf", 1)), shown);
}

#[test]
fn a_change_to_an_import_can_be_hidden_too() {
    let helper = |least| format!("double legal(double price) {{ return price > {least}; }}");
    let directory = folder(&[("legal.ds", &helper(0))]);
    let base = "import \"legal.ds\"\nscore = ctr * legal(price)";
    let overlays = [("cuts.dsf", "score = ctr"), ("keeps.dsf", "score = legal(price)")];
    let server = start(&directory, base, &overlays);
    std::fs::write(directory.path().join("legal.ds"), helper(5)).unwrap();
    assert_eq!(
        server.accept("publish", change(&server, base)),
        [hides("cuts.dsf", "`score`", "`legal`")]
    );
}

#[test]
fn adopting_an_overlay_hides_nothing_and_an_overlay_that_came_since_must_be_seen() {
    let directory = folder(&[]);
    let server = start(&directory, BASE, &[("a.dsf", "weight = 3")]);
    server.publish("feed.dsf", &BASE.replace('2', "3"), None);

    let heavier = change(&server, &BASE.replace('2', "4"));
    let accept = server.post("publish", heavier.clone()).1["accept"].take();
    server.publish("b.dsf", "weight = 5", Some("feed.dsf"));
    assert_refused(
        server.post("publish", with(heavier, json!({ "accept": accept }))),
        422,
        "b.dsf",
    );
}

#[test]
fn an_overlay_that_comes_back_may_hide_what_the_base_has_gained_meanwhile() {
    let directory = folder(&[]);
    let server = start(&directory, "a = ctr\nscore = a", &[("t.dsf", "score = 2 * a")]);
    assert_eq!(server.post("withdraw", json!({ "name": "t.dsf", "parent": 1 })).0, 200);
    server.publish("feed.dsf", "a = ctr\nlegal = price > 0\nscore = a * legal", None);
    let shown = server.accept("rollback", server.rollback("t.dsf", 1));
    assert_eq!(shown, [hides("t.dsf", "`score`", "`legal`, `score`")]);
}
