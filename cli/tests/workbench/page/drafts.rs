//! No draft is lost.

use super::*;

/// The texts that a new tab offers for the first file.
fn drafts_in_new_tab(browser: &Browser, server: &Server, count: usize) -> Vec<Value> {
    browser.new_tab(&server.url);
    let mut texts = vec![browser.text()];
    assert_eq!(browser.evaluate("document.querySelectorAll('.other-draft').length"), count - 1);
    if count == 2 {
        browser.click(".other-draft button");
        texts.push(browser.text());
    }
    texts.sort_by_key(Value::to_string);
    texts
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_second_tab_erases_no_draft_by_its_setup_or_its_text() {
    for (second_text, expected) in
        [(None, &["score = 1"][..]), (Some("score = 2"), &["score = 1", "score = 2"])]
    {
        let directory = feed_folder();
        let server = Server::start(&directory);
        let browser = open(&server);
        let [first, second] = [(); 2].map(|()| browser.new_tab(&server.url));
        browser.sees("#ranking", "0.5");
        browser.switch_to(&first);
        browser.sees("#ranking", "0.5");
        browser.write("score = 1");
        browser.close_tab();

        browser.switch_to(&second);
        browser.type_in("#request input", "2");
        second_text.inspect(|text| browser.write(text));
        browser.sees(".other-draft", "another draft");
        browser.screenshot("other-draft");
        assert_eq!(drafts_in_new_tab(&browser, &server, expected.len()), expected);
        browser.assert_no_errors();
    }
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_tab_keeps_its_draft_whatever_another_does_with_a_copy() {
    let directory = feed_folder();
    let server = Server::start(&directory);
    let browser = open(&server);
    let first = browser.new_tab(&server.url);
    browser.sees("#ranking", "0.5");
    browser.write("score = 1");

    browser.new_tab(&server.url);
    browser.sees_source("score = 1");
    browser.write("score = 2");
    browser.publish("From the second tab", 1);
    browser.write("score = 3");
    browser.discard();
    browser.sees(".other-draft", "another draft");
    assert_eq!(browser.text(), "score = 2");

    browser.switch_to(&first);
    browser.reload();
    assert_eq!(browser.text(), "score = 1");
    browser.sees("#notices", "Version 1 was published after your draft began");
    assert_eq!(drafts_in_new_tab(&browser, &server, 1), ["score = 1"]);
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn drafts_that_the_first_release_left_in_a_browser_are_kept() {
    let directory = feed_folder();
    let server = Server::start(&directory);
    let browser = Browser::start();
    browser.go(&format!("{}/icon.svg", server.url));
    let setup = json!({ "base": null, "items": "items.csv", "inputs": { "hour": "7" }, "host": null, "decimal": null, "missing": [] });
    for (storage, name, source) in [
        ("localStorage", "feed.dsf", Some("score = hour + 1")),
        ("sessionStorage", "feed.dsf", Some("score = hour + 2")),
        ("localStorage", "new.dsf", Some("score = hour + 3")),
        ("localStorage", "plain.dsf", None),
    ] {
        let key = format!("draft {} {name}", &server.token[..8]);
        let record =
            json!({ "source": source, "setup": setup, "parent": 0, "isEdited": source.is_some() });
        browser.evaluate(&format!("{storage}.setItem({}, JSON.stringify({record}))", json!(key)));
    }
    std::fs::write(directory.path().join("plain.dsf"), "score = hour + 4").unwrap();

    browser.go(&format!("{}/#token={}", server.url, server.token));
    browser.sees("#ranking strong", "9");
    for (name, score) in [("new.dsf", "10"), ("plain.dsf", "11")] {
        browser.open_file(name);
        browser.sees("#ranking strong", score);
    }
    assert_eq!(drafts_in_new_tab(&browser, &server, 2), ["score = hour + 1", "score = hour + 2"]);
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_draft_that_the_browser_has_no_room_for_outlasts_a_visit_to_another_file() {
    let directory = feed_folder();
    let server = Server::start(&directory);
    let browser = open(&server);
    browser.sees("#ranking", "0.5");
    browser.evaluate("void (Storage.prototype.setItem = () => { throw new Error('full'); })");
    browser.write("score = 1");
    browser.open_file("items.csv");
    browser.sees("#notices", "no room to keep the draft of feed.dsf");
    browser.open_file("feed.dsf");
    assert_eq!(browser.text(), "score = 1");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_file_that_changes_under_a_draft_is_shown_at_once_and_before_publishing() {
    let directory = feed_folder();
    let server = Server::start(&directory);
    let browser = open(&server);
    browser.sees("#ranking", "0.5");
    browser.write("score = ctr");
    std::fs::write(directory.path().join("feed.dsf"), "score = price\n").unwrap();
    browser.sees(".changed-file", "has changed");
    browser.reload();
    browser.start_publishing("Mine");
    browser.sees(".consequence .removed", "score = price");
    browser.screenshot("changed-file");
    assert_eq!(server.latest("feed.dsf"), 0);
    browser.click("#confirm");
    browser.sees("#notices", "Version 1 is published");
    browser.comes_to_lack(".changed-file");

    browser.write("score = 2 * ctr");
    std::fs::write(directory.path().join("feed.dsf"), "score = 2 * price\n").unwrap();
    browser.click(".changed-file button");
    browser.sees("dialog .removed", "score = 2 * price");
    browser.click("dialog footer button");
    assert_eq!(browser.text(), "score = 2 * price\n");
    browser.publish("Theirs", 2);
    browser.click(".other-draft button");
    assert_eq!(browser.text(), "score = 2 * ctr");
    browser.assert_no_errors();
}
