//! Shares of the users, promotion, and what hosts report of their requests.

use dsvm_formula::{Batch, Followed, Scorer};

use super::following::{follow, follow_feed, reported};
use super::*;

impl Server {
    pub fn set_share(&self, name: &str, layer: &str, share: f64) -> (u16, Value) {
        self.post(
            "share",
            json!({ "name": name, "layer": layer, "share": share, "parent": self.latest(name) }),
        )
    }

    fn metrics(&self) -> String {
        let request = self
            .request("GET", "/metrics")
            .header("authorization", format!("Bearer {}", self.host_token));
        send(request.body(()).unwrap()).unwrap().1.as_str().unwrap().to_owned()
    }
}

/// The version that scores one item with this `price` for each of a thousand users.
pub fn serve_users(feed: &Followed, price: f64) -> Vec<String> {
    let (mut scorer, prices) = (Scorer::new(), [price]);
    let inputs = [("ctr", (&[0.5]).into()), ("price", (&prices).into()), ("hour", 1.into())];
    let version = |user: u64| {
        feed.score_user(&mut scorer, user, &Batch::new(1, &inputs)).unwrap().version().to_owned()
    };
    (0..1000).map(version).collect()
}

fn users_of(versions: &[String], name: &str) -> Vec<usize> {
    (0..versions.len()).filter(|&user| versions[user].contains(name)).collect()
}

#[test]
fn a_share_grows_without_moving_a_user_and_outlasts_a_new_text_and_a_restart() {
    let (directory, disk) = (folder(&[]), TempDir::new().unwrap());
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    server.publish("a.dsf", "weight = 3", Some("feed.dsf"));
    server.publish("b.dsf", "weight = 4", Some("feed.dsf"));
    let feed = follow_feed(follow(&server, "feed.dsf", &disk));
    let once_at = |a: u64| {
        reported(&server, |host| {
            host["running"][1]["version"] == a && host["running"][2]["version"] == 2
        });
        serve_users(&feed, 10.0)
    };
    server.set_share("a.dsf", "ranking", 0.1);
    server.set_share("b.dsf", "ranking", 0.3);
    let before = once_at(2);
    assert!(
        (70..130).contains(&users_of(&before, "a.dsf").len())
            && (250..350).contains(&users_of(&before, "b.dsf").len())
    );

    assert_refused(server.set_share("a.dsf", "ranking", 0.8), 422, "room for a share of 0.7");
    assert_refused(server.set_share("a.dsf", "ranking", 5.0), 422, "for 5% give 0.05");
    assert_refused(server.set_share("a.dsf", " ", 0.1), 400, "a layer needs a name");
    assert_refused(server.set_share("feed.dsf", "ranking", 0.1), 400, "not a published overlay");
    server.set_share("a.dsf", "ranking", 0.5);
    server.publish("a.dsf", "weight = 5", Some("feed.dsf"));
    let after = once_at(4);
    assert!(users_of(&before, "a.dsf").iter().all(|&user| after[user] == "a.dsf@4"));
    assert!((450..550).contains(&users_of(&after, "a.dsf").len()));
    assert_eq!(users_of(&before, "b.dsf"), users_of(&after, "b.dsf"));

    let again = follow(&server, "feed.dsf", &disk);
    drop((server, feed));
    assert_eq!(serve_users(&follow_feed(again), 10.0), after);
}

#[test]
fn an_overlay_whose_requests_fall_back_is_failing_and_prometheus_sees_why() {
    const NAME: &str = "a \"b\"} 1#.dsf";
    let (directory, disk) = (folder(&[]), TempDir::new().unwrap());
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    server.post(
        "publish",
        with(
            draft(NAME, "weight = sqrt(price)", Some("feed.dsf")),
            json!({ "message": "m", "parent": 0 }),
        ),
    );
    assert_eq!(
        server.post("share", json!({ "name": NAME, "layer": "l", "share": 1, "parent": 1 })).0,
        200
    );
    let feed = follow_feed(follow(&server, "feed.dsf", &disk));
    let labels = r#"follows="feed.dsf",name="a \"b\"} 1#.dsf",version="2"}"#;
    let comes_to_have = |line: String| {
        eventually(&line, || server.metrics().lines().any(|it| it == line).then_some(()))
    };

    serve_users(&feed, 4.0);
    comes_to_have(format!("dsvm_scored_total{{{labels} 1000"));
    assert_eq!(server.get("files").1[0]["is_failing"], false);
    serve_users(&feed, -4.0);
    comes_to_have(format!("dsvm_fallbacks_total{{cause=\"non_finite\",{labels} 1000"));
    comes_to_have(format!("dsvm_requests_total{{{labels} 2000"));
    comes_to_have(format!("dsvm_hosts_running{{{labels} 1"));
    assert_eq!(server.get("files").1[0]["is_failing"], true);
    let traffic = server.get("traffic?name=feed.dsf").1;
    assert!(traffic["versions"][0]["total"]["nanoseconds"].as_u64().unwrap() > 0, "{traffic}");

    let forged = "x\"} 1\nforged 1\\";
    server.post("report", json!({ "host": "h", "follows": forged, "running": [{ "name": forged, "version": 1 }], "refused": [] }));
    let metrics = server.metrics();
    assert!(
        metrics.contains(r#"dsvm_hosts_needing_upgrade{follows="x\"} 1\nforged 1\\"} 1"#),
        "{metrics}"
    );
    assert!(metrics.lines().all(|line| line.starts_with("dsvm_") || line.starts_with("# ")));
}

#[test]
fn a_promotion_writes_the_overlay_into_its_base_and_withdraws_it_in_one_step() {
    let base = "# The feed.\nweight = 2\nold = ctr  # Clicks.\nscore = weight * old + price * hour  # All.\n";
    for (overlay, expected) in [
        ("weight = 3", base.replace("= 2", "= 3")),
        (
            "score = weight * ctr",
            "# The feed.\nweight = 2\nscore = weight * ctr  # All.\n".to_owned(),
        ),
        (
            "score = score * lift\nlift = 1.5",
            base.replace("score", "score_before") + "score = score_before * lift\n\nlift = 1.5\n",
        ),
        (
            "price = price + 1",
            base.replace("price", "price_adjusted") + "\nprice_adjusted = price + 1\n",
        ),
        (
            "import \"h.ds\"\nweight = h(ctr)",
            base.replace("= 2", "= h(ctr)") + "\nimport \"trials/h.ds\"\n",
        ),
        ("drop if price > 20", base.to_owned() + "\ndrop if price > 20\n"),
    ] {
        let directory = folder(&[("trials/h.ds", "double h(double x) { return 100 * x; }")]);
        let server = Server::start(&directory);
        server.publish("feed.dsf", base, None);
        server.publish("trials/a.dsf", overlay, Some("feed.dsf"));
        std::fs::write(directory.path().join("trials/h.ds"), "not what was tried").unwrap();
        let (status, promotion) = server.post("promotion", json!({ "name": "trials/a.dsf" }));
        assert_eq!((status, promotion["source"].as_str()), (200, Some(&*expected)), "{promotion}");

        let request = with(promotion, json!({ "message": "It won" }));
        server.set_share("trials/a.dsf", "l", 0.5);
        assert_refused(
            server.post("publish", request.clone()),
            409,
            "trials/a.dsf is at version 2",
        );
        let request =
            with(request, json!({ "promotes": { "name": "trials/a.dsf", "version": 2 } }));
        assert_eq!(server.post("publish", request), (200, json!({ "version": 2 })));
        assert_eq!(server.released("feed.dsf"), [format!("2 {expected}")]);
        assert_eq!(
            server.get("history").1["changes"][0]["message"],
            "Promote into version 2 of feed.dsf"
        );
    }
}
