//! What stands between a draft and the hosts: its tests, its effect, a second person, and others' versions.

use super::*;

pub const REQUIRED: (&str, &str) = ("dsvm.toml", "require_approval = true\n");

fn preview(server: &Server, name: &str, source: &str) -> (u16, Value) {
    server.post("publish/preview", server.publication(draft(name, source, None)))
}

#[test]
fn a_change_waits_for_a_second_person_and_going_back_does_not() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    let (reviewer, job) = (server.new_token("reviewer", "person"), server.new_token("job", "ci"));
    server.publish("feed.dsf", BASE, None);
    server.publish("a.dsf", "weight = 3", Some("feed.dsf"));
    std::fs::write(directory.path().join(REQUIRED.0), REQUIRED.1).unwrap();

    let request = with(
        server.publication(draft("feed.dsf", &BASE.replace("hour", "hour + 1"), None)),
        json!({ "id": "x" }),
    );
    let proposal = json!({ "proposal": server.post("publish", request).1["proposal"] });
    assert_eq!(server.post("cancel", json!({ "id": "x" })).1["proposal"], proposal["proposal"]);
    assert_eq!(server.latest("feed.dsf"), 1);
    assert_refused(server.post("approve", proposal.clone()), 403, "someone else must approve");
    assert_refused(server.post_as(&job, "approve", proposal.clone()), 403, "cannot approve");
    assert_refused(
        server.post_as(&job, "decline", proposal.clone()),
        403,
        "cannot approve or decline",
    );
    assert_eq!(server.post("approve/preview", proposal.clone()).1["effect"]["changed_scores"], 3);
    assert_eq!(server.post_as(&reviewer, "approve", proposal.clone()).1["version"], 2);
    assert_refused(server.post_as(&reviewer, "approve", proposal), 404, "no longer waits");
    let entry = &server.get("history").1["changes"][0];
    assert!(entry["author"] == "owner" && entry["approver"] == "reviewer", "{entry}");
    assert_eq!(server.post("rollback", server.rollback("feed.dsf", 1)).1["version"], 3);

    let share = |layer: &str, share: f64| {
        server.post("share", json!({ "name": "a.dsf", "layer": layer, "share": share, "parent": server.latest("a.dsf") })).1
    };
    assert_eq!(
        server.post_as(&reviewer, "approve", json!({ "proposal": share("l", 0.2)["proposal"] })).1
            ["version"],
        2
    );
    assert_eq!(share("l", 0.1)["version"], 3);
    // Nor is a rollback a way round the approval of a larger share.
    assert_eq!(server.post("rollback", server.rollback("a.dsf", 2)).1["version"], 4);
    assert_eq!(
        server.get("release?name=feed.dsf").1["published"][1]["share"]["slots"],
        json!([{ "start": 0, "end": 1000 }])
    );

    let overtaken = json!({ "proposal": share("other", 0.01)["proposal"] });
    assert_eq!(server.post("withdraw", json!({ "name": "a.dsf", "parent": 4 })).1["version"], 5);
    assert_eq!(server.get("proposals").1[0]["is_overtaken"], true);
    assert_eq!(server.post_as(&reviewer, "approve", overtaken.clone()).0, 409);
    assert_eq!(server.post("decline", overtaken).0, 200);
    assert_eq!(server.get("proposals").1, json!([]));

    std::fs::write(directory.path().join(REQUIRED.0), "require_aproval = true").unwrap();
    assert_refused(server.try_to_publish("a.ds", "", None), 422, "require_aproval");
    assert_eq!(server.post("rollback", server.rollback("feed.dsf", 2)).0, 200);
}

#[test]
fn a_drastic_effect_must_be_accepted_and_a_small_drop_is_none() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", "score = ctr", None);
    for (source, expected) in [
        ("score = 0 * ctr", Some("all scores of a request are equal")),
        (
            "score = -ctr",
            Some("the order is reversed: its rank correlation with feed.dsf@1 is -1.00"),
        ),
        ("drop if price > 0\nscore = ctr", Some("2 of the 3 sample items are dropped")),
        ("drop if price > 20\nscore = ctr", None),
        ("score = 2 * ctr", None),
    ] {
        let (status, answer) = preview(&server, "feed.dsf", source);
        let found = answer["consequences"]
            .as_array()
            .unwrap_or_else(|| panic!("{status} {answer}"))
            .first();
        assert_eq!(found.is_some(), expected.is_some(), "{source}: {answer}");
        assert!(
            found.is_none_or(|it| it["is_drastic"] == true
                && it["message"].as_str().unwrap().contains(expected.unwrap())),
            "{answer}"
        );
    }
    assert!(
        preview(&server, "new.dsf", "score = sqrt(ctr - 0.4)").1.to_string().contains("2 of the 3")
    );
    assert_eq!(
        server.accept("publish", server.publication(draft("feed.dsf", "score = 1", None))).len(),
        1
    );
    let again = preview(&server, "feed.dsf", "score = 1").1;
    assert!(again["consequences"] == json!([]) && again["is_unchanged"] == true, "{again}");
}

#[test]
fn tests_run_before_a_publish() {
    const TESTED: &str = "int fee() { return 2; }\ntest \"the fee\" { assert(fee() == 2); }\n";
    let other = "import \"fee.ds\";\ntest \"is small\" { assert(fee() < 5); }";
    let unrelated = "test \"fails\" { assert(false); }";
    let directory = folder(&[("fee_test.ds", other), ("unrelated.ds", unrelated)]);
    let server = Server::start(&directory);
    assert_eq!(preview(&server, "fee.ds", TESTED).1["passed_tests"], 2);
    assert_refused(
        server.try_to_publish("fee.ds", &TESTED.replace("return 2", "return 3"), None),
        422,
        "FAILED  the fee",
    );
    assert_refused(
        server.try_to_publish("a.dsf", "import \"unrelated.ds\"\nscore = ctr", None),
        422,
        "a test of unrelated.ds fails",
    );
    let shown = server
        .accept("publish", server.publication(draft("fee.ds", &TESTED.replace('2', "7"), None)));
    assert!(shown[0].contains("a test of fee_test.ds, which imports this, fails"), "{shown:?}");
    assert_eq!(server.post("run", draft("fee.ds", TESTED, None)).1["output"], "ok      the fee\n");
}

#[test]
fn a_draft_is_merged_with_what_was_published_since() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    let text = |a, b| format!("a = {a}\n\nb = {b}\n\nscore = a * ctr + b\n");
    server.publish("feed.dsf", &text(1, 1), None);
    server.publish("feed.dsf", &text(2, 1), None);
    let merge = |source| {
        server.post("merge", json!({ "name": "feed.dsf", "source": source, "parent": 1 })).1
    };
    assert_eq!(
        merge(text(1, 5)),
        json!({ "source": text(2, 5), "has_conflicts": false, "parent": 2 })
    );
    let marked = merge(text(3, 1))["source"].as_str().unwrap().to_owned();
    assert!(
        marked.starts_with("<<<<<<< ours\na = 3\n||||||| original\na = 1\n=======\na = 2\n>>>>>>>"),
        "{marked}"
    );
    assert_eq!(server.try_to_publish("feed.dsf", &marked, None).0, 422);
}
