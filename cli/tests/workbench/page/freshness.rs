//! What is stale looks stale, and the page recovers by itself.

use super::*;

const CURRENT: &str = "#view > div:not(.stale)";

#[test]
#[ignore = "needs chromium and chromedriver"]
fn results_look_stale_from_the_first_key_until_the_new_ones_come() {
    let directory = folder(&[
        ("feed.dsf", FEED),
        ("request.json", "{\"hour\": 1}"),
        ("a.ds", "int main() { return 1; }"),
    ]);
    let server = Server::start(&directory);
    let browser = open(&server);
    for (field, keys, before, after) in
        [("#request input", "0", "0.5", "5"), (EDITOR, "other = 77", "5", "77")]
    {
        browser.sees(&format!("{CURRENT} #ranking strong"), before);
        server.signal(libc::SIGSTOP);
        browser.type_in(field, keys);
        assert!(browser.has("#view .stale #ranking") && browser.has("#problems.stale"));
        browser.screenshot("stale");
        server.signal(libc::SIGCONT);
        browser.sees(&format!("{CURRENT} #ranking tbody"), after);
    }

    browser.open_file("a.ds");
    browser.click("#run");
    browser.sees("#view > div:not(.stale) .badge", "main returned 1");
    browser.type_in(EDITOR, " ");
    browser.sees("#view .stale", "main returned 1");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn results_follow_a_new_base_and_a_new_sample() {
    let directory = feed_folder();
    let server = Server::start(&directory);
    server.publish("feed.dsf", "weight = 2\nscore = weight * ctr", None);
    server.publish("t.dsf", "weight = 1000", Some("feed.dsf"));
    let browser = open(&server);
    browser.open_file("t.dsf");
    browser.sees("#ranking strong", "500");
    server.publish("feed.dsf", "weight = 2\nscore = weight * price", None);
    browser.sees("#ranking strong", "40000");
    std::fs::write(directory.path().join("items.csv"), "id,price\n1,7\n").unwrap();
    browser.sees("#ranking strong", "7000");
    server.publish("t.dsf", "weight = 1", Some("feed.dsf"));
    browser.sees("#notices", "This text is out of date");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn hosts_grow_old_under_a_selection_and_while_the_server_stalls() {
    let directory = feed_folder();
    let server = Server::start(&directory);
    server.publish("feed.dsf", FEED, None);
    let browser = open(&server);
    let running = json!([{ "name": "feed.dsf", "version": 1 }]);
    let report = json!({ "host": "ranker", "follows": "feed.dsf", "edition": 2, "running": running, "refused": [] });
    browser.tab("Hosts");
    server.post("report", report.clone());
    browser.sees("#hosts", "Up to date");
    browser.evaluate("getSelection().selectAllChildren(document.querySelector('#hosts td'))");
    browser.sees("#hosts", "Silent");
    assert_eq!(browser.evaluate("String(getSelection())"), "ranker");

    server.post("report", report);
    browser.sees("#hosts", "Up to date");
    server.signal(libc::SIGSTOP);
    assert!(!browser.sees("#hosts", "Unknown").contains("just now"));
    browser.sees("#notices", "does not answer");
    browser.screenshot("hosts-unknown");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_page_recovers_when_the_server_is_back() {
    let directory = feed_folder();
    let mut server = Server::start(&directory);
    let browser = open(&server);
    browser.sees("#ranking", "0.5");
    server.stop();
    browser.write("score = 1000 * ctr");
    browser.sees("#problems", "does not answer");
    server.restart(&directory);
    browser.sees(&format!("{CURRENT} #ranking strong"), "500");
    browser.publish("Typed while it was down", 1);

    server.stop();
    browser.click("nav a[title='items.csv']");
    browser.sees("#notices .failure", "does not answer");
    server.restart(&directory);
    browser.sees("#heading h2", "items.csv");
    assert_eq!(browser.sees("#notices", ""), "");
    browser.assert_no_errors();
}
