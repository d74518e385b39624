//! An experiment from its first users to its promotion, with a real host.

use super::*;
use crate::experiments::serve_users;
use crate::following::{follow, follow_feed};

#[test]
#[ignore = "needs chromium and chromedriver"]
fn an_overlay_gets_users_shows_when_it_fails_and_is_promoted() {
    let (directory, disk) = (feed_folder(), TempDir::new().unwrap());
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    server.publish("feed-root.dsf", "weight = sqrt(price)", Some("feed.dsf"));
    let feed = follow_feed(follow(&server, "feed.dsf", &disk));
    let browser = open(&server);
    browser.open_file("feed-root.dsf");
    browser.tab("Experiments");
    for (percent, users) in [(10, 70..130), (50, 450..550)] {
        browser.click("#set-share");
        browser.press(&percent.to_string());
        browser.type_in("#layer", &format!("{}{MARKUP}", crate::webdriver::SELECT_ALL));
        browser.screenshot("share");
        browser.click("#confirm");
        browser.sees("#shares", &format!("{percent}%"));
        let overlaid =
            || serve_users(&feed, 4.0).iter().filter(|it| it.starts_with("feed-root")).count();
        eventually("its users", || users.contains(&overlaid()).then_some(()));
    }
    browser.sees_as_text("#heading");
    browser.sees("#traffic", "feed-root.dsf@3");
    assert!(browser.has(".plot rect.newer") && !browser.has(".failing"));

    serve_users(&feed, -4.0);
    browser.sees("#failing", "NaN or infinite");
    browser.sees(".notice.failing", "Version 3 is failing: its requests fall back");
    browser.sees("nav a[title='feed-root.dsf']", "failing");
    assert!(browser.has(".plot rect.fallback"));
    assert!(browser.has("#stop-experiment"));
    browser.screenshot("failing");

    browser.write("weight = sqrt(abs(price))");
    browser.publish("Refunds have negative prices", 4);
    browser.comes_to_lack(".notice.failing");
    browser.click("#promote");
    browser.sees("dialog .added", "weight = sqrt(abs(price))");
    browser.screenshot("promote");
    browser.click("#confirm");
    browser.sees("#heading", "Withdrawn");
    eventually("the new base", || {
        serve_users(&feed, -4.0).iter().all(|it| it == "feed.dsf@2").then_some(())
    });

    server.post("report", json!({ "host": "old", "follows": "feed.dsf", "running": [{ "name": "feed.dsf", "version": 1 }], "refused": [] }));
    browser.open_file("feed.dsf");
    browser.sees("#traffic", "feed.dsf@2");
    browser.screenshot("experiments");
    browser.tab("Hosts");
    browser.sees("#hosts tbody tr", "oldVersion 1Needs an upgrade");
    browser.screenshot("upgrade");
    browser.assert_no_errors();
}
