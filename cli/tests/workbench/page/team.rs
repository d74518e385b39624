//! Several people: their tokens, their approvals, their conflicts, and the folder in git.

use super::*;
use crate::commands::Copy;
use crate::webdriver::SELECT_ALL;

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_person_gets_a_token_approves_a_change_and_loses_the_token() {
    let directory =
        folder(&[("feed.dsf", FEED), ("request.json", "{\"hour\": 1}"), approval::REQUIRED]);
    let server = Server::start(&directory);
    let owner = open(&server);
    owner.click("[data-view=Tokens]");
    owner.click("#new-token");
    owner.type_in("#token-name", MARKUP);
    owner.screenshot("new-token");
    owner.click("#confirm");
    let token = owner.sees("#secret", "");
    owner.click("dialog .primary");
    owner.sees_as_text("#tokens");
    owner.screenshot("tokens");
    owner.open_file("feed.dsf");
    owner.start_publishing("The first feed");
    owner.sees("#confirm", "Ask for approval");
    owner.click("#confirm");
    owner.sees("#notices", "waits under Approvals");
    owner.click("[data-view=Approvals]");
    owner.sees("#proposals", "View…Take back");

    let reviewer = Browser::start();
    reviewer.go(&server.url);
    for (typed, problem) in [
        ("secret", "not a token"),
        (&token[..20], "was all of it copied"),
        (&server.host_token, "for hosts"),
    ] {
        reviewer.type_in("dialog input", &format!("{SELECT_ALL}{typed}\n"));
        reviewer.sees("#outcome", problem);
    }
    reviewer.screenshot("wrong-token");
    reviewer.type_in("dialog input", &format!("{SELECT_ALL}{token}\n"));
    reviewer.sees("[data-view=Approvals]", "Approvals1");
    assert!(!reviewer.has("[data-view=Tokens]"));
    reviewer.click("[data-view=Approvals]");
    reviewer.sees("#proposals", "The first feed");
    reviewer.screenshot("approvals");
    reviewer.click(".review");
    reviewer.sees("dialog .added", "ctr * hour");
    reviewer.screenshot("review");
    reviewer.click("#confirm");
    reviewer.sees("#notices", "Approved: version 1 of feed.dsf");

    owner.sees("#team-view", "Nothing waits");
    owner.click("[data-view=History]");
    owner.sees("#history", "owner, approved by <img");
    owner.sees_as_text("#history");
    owner.screenshot("history");
    owner.click("[data-view=Tokens]");
    owner.click("#tokens button");
    owner.click("#confirm");
    reviewer.sees("dialog", "was revoked by owner");
    [owner, reviewer].iter().for_each(Browser::assert_no_errors);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_conflict_is_merged_a_drastic_change_is_confirmed_and_an_old_version_is_opened() {
    let text = |a, b| format!("a = {a}\n\nb = {b}\n\nscore = a * ctr + b\n");
    let directory = feed_folder();
    let server = Server::start(&directory);
    server.publish("feed.dsf", &text(1, 1), None);
    let browser = open(&server);
    browser.sees("#ranking", "1.5");
    browser.write(&text(1, 5));
    server.publish("feed.dsf", &text(2, 1), None);
    browser.start_publishing("Mine");
    browser.click("#merge");
    browser.sees_source(&text(2, 5));
    browser.publish("Both", 3);

    browser.write(&text(7, 5));
    server.publish("feed.dsf", &text(8, 5), None);
    browser.click("#merge-in");
    browser.sees_source("<<<<<<< ours\na = 7\n");
    browser.sees("#publish:disabled", "");
    browser.screenshot("merge");

    browser.write(&text(-8, 5));
    browser.start_publishing("A lost sign");
    browser.sees(".consequence.bad", "The order is reversed");
    browser.sees("#findings .figures", "2items change rank");
    browser.screenshot("drastic");
    browser.click("#confirm");
    assert!(
        browser.has("#drastic:invalid")
            && browser.has("#confirm:enabled")
            && server.latest("feed.dsf") == 4
    );
    browser.click("#drastic");
    browser.click("#confirm");
    browser.sees("#notices", "Version 5 is published");

    browser.tab("Versions");
    browser.click(".version:nth-child(5) .whole summary");
    browser.sees(".whole[open]", &text(1, 1));
    browser.click("[data-open='1']");
    browser.sees_source(&text(1, 1));
    browser.publish("As at first", 6);
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_page_marks_files_that_are_ahead_or_behind_until_the_commands_settle_them() {
    let directory = feed_folder();
    let server = Server::start(&directory);
    let (path, copy) = (directory.path().join("feed.dsf"), Copy { directory, server: &server });
    copy.says("publish feed.dsf -m First", 0, "version 1");
    let browser = open(&server);
    browser.sees("#ranking", "0.5");
    browser.write("score = 2 * ctr\n");
    browser.publish("In the page", 2);
    browser.sees("#heading .behind", "File behind");
    copy.says("pull", 0, "now version 2");
    browser.comes_to_lack(".behind");
    std::fs::write(path, "score = 3 * ctr\n").unwrap();
    browser.sees("nav .ahead", "↑");
    browser.screenshot("ahead");
    copy.says("publish -m Third", 0, "version 3");
    browser.comes_to_lack(".ahead");
    copy.says("rollback feed.dsf", 0, "version 4");
    browser.sees("nav .behind", "↓");
    browser.assert_no_errors();
}
