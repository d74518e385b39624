//! The page says what became of each publish and rollback.

use super::*;

impl Browser {
    /// The next request to `path` reaches the server, and its answer is held back until `lose()`.
    fn hold_answer_to(&self, path: &str) {
        self.evaluate(&format!(
            "void (window.fetch = ((real) => async (url, options) => {{
                const answer = await real(url, options);
                if (url !== 'api/{path}') return answer;
                window.fetch = real;
                return new Promise((_, reject) => (window.lose = reject));
            }})(window.fetch))"
        ));
    }

    fn wait_for_held_answer(&self) {
        eventually("the answer", || (self.evaluate("'lose' in window") == true).then_some(()));
    }
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_publish_that_is_cancelled_during_a_stall_keeps_what_is_typed_and_is_accounted_for() {
    let directory = feed_folder();
    let server = Server::start(&directory);
    let browser = open(&server);
    browser.sees("#ranking", "0.5");
    browser.write("score = ctr");
    browser.start_publishing("Stalled");
    server.signal(libc::SIGSTOP);
    browser.click("#confirm");
    browser.click("#cancel");
    browser.type_in(EDITOR, " + 1");
    browser.sees("#notices", "unknown whether version 1 of feed.dsf was published");
    browser.screenshot("cancelling");

    server.signal(libc::SIGCONT);
    // The two requests race, and the page must be right about whichever wins.
    let is_published = browser.sees("#notices", "Dismiss").contains("Version 1 is published");
    assert_eq!(server.latest("feed.dsf"), u64::from(is_published));
    assert_eq!(browser.text(), "score = ctr + 1");
    browser.reload();
    assert_eq!(browser.text(), "score = ctr + 1");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_cancel_that_comes_too_late_leaves_the_typed_text_as_a_draft_of_the_new_version() {
    let directory = feed_folder();
    let server = Server::start(&directory);
    let browser = open(&server);
    browser.sees("#ranking", "0.5");
    browser.write("score = ctr");
    browser.start_publishing("Too late");
    browser.hold_answer_to("publish");
    browser.click("#confirm");
    browser.wait_for_held_answer();
    server.signal(libc::SIGSTOP);
    browser.click("#cancel");
    browser.type_in(EDITOR, " + 1");
    server.signal(libc::SIGCONT);

    browser.sees("#notices", "feed.dsf: It was too late to cancel. Version 1 is published");
    browser.publish("What was typed since", 2);
    assert_eq!(server.released("feed.dsf"), ["2 score = ctr + 1"]);
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_server_that_dies_before_it_answers_leaves_the_outcome_unknown_and_then_true() {
    let directory = feed_folder();
    let mut server = Server::start(&directory);
    let browser = open(&server);
    browser.start_publishing("Saved");
    browser.hold_answer_to("publish");
    browser.click("#confirm");
    browser.wait_for_held_answer();
    server.stop();
    browser.evaluate("lose()");
    browser.sees("#outcome", "unknown whether version 1 of feed.dsf was published");
    server.restart(&directory);
    browser.sees("#notices", "Version 1 is published");

    browser.write("score = ctr");
    browser.start_publishing("Never saved");
    server.signal(libc::SIGSTOP);
    browser.click("#confirm");
    server.stop();
    browser.sees("#outcome", "unknown whether version 2");
    server.restart(&directory);
    browser.sees("#outcome", "Not published");
    assert_eq!(server.latest("feed.dsf"), 1);
    browser.click("#confirm");
    browser.sees("#notices", "Version 2 is published");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_rollback_whose_answer_is_lost_is_accounted_for_after_a_reload() {
    let directory = feed_folder();
    let server = Server::start(&directory);
    server.publish("feed.dsf", FEED, None);
    server.publish("feed.dsf", "score = -ctr", None);
    let browser = open(&server);
    browser.tab("Versions");
    browser.hold_answer_to("rollback");
    browser.click("[data-roll-back='1']");
    browser.click("#confirm");
    browser.wait_for_held_answer();
    browser.reload();
    browser.sees("#notices", "Rolled back to version 1");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn clicking_twice_makes_one_rollback_and_only_once_it_is_confirmed() {
    let directory = feed_folder();
    let server = Server::start(&directory);
    server.publish("feed.dsf", FEED, None);
    let browser = open(&server);
    browser.tab("Versions");
    for (pause, bad) in [(0, 2), (700, 4)] {
        let pause = Duration::from_millis(pause);
        server.publish("feed.dsf", "score = -ctr", None);
        browser.sees("#view .badge", &format!("v{bad}"));
        browser.click_twice(&format!("[data-roll-back='{}']", bad - 1), pause);
        browser.sees("dialog .removed", "score = -ctr");
        assert_eq!(server.latest("feed.dsf"), bad);
        browser.click_twice("#confirm", pause);
        browser.sees("#view .badge", &format!("v{}", bad + 1));
        assert_eq!(server.released("feed.dsf"), [format!("{} {FEED}", bad + 1)]);
    }
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn consequences_are_shown_before_a_publish_a_rollback_and_a_withdrawal() {
    let directory = feed_folder();
    let server = Server::start(&directory);
    server.publish("feed.dsf", FEED, None);
    server.publish("feed.dsf", BASE, None);
    server.publish("a.dsf", "score = weight", Some("feed.dsf"));
    server.publish("b.dsf", "weight = 3", Some("feed.dsf"));
    let browser = open(&server);
    browser.sees_source(BASE);
    browser.write("weight = 2\nlegal = price > 0\nscore = weight * legal");
    browser.start_publishing("Only what is legal");
    browser.sees("#outcome", "The overlay a.dsf replaces score");
    browser.screenshot("hidden-change");
    browser.click("#confirm");
    browser.sees("#notices", "Version 3 is published");

    browser.tab("Versions");
    browser.click("[data-roll-back='1']");
    assert!(browser.sees("#outcome", "overlay a.dsf").contains("overlay b.dsf"));
    browser.screenshot("rollback");
    browser.click("#confirm");
    browser.sees("#notices", "Rolled back to version 1");
    browser.sees_source(FEED);

    browser.open_file("a.dsf");
    browser.click("#withdraw");
    browser.click("#confirm");
    browser.sees("#heading", "Withdrawn");
    browser.assert_no_errors();
}
