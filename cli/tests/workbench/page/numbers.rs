//! No digit is wrong, and nothing is left out in silence.

use super::*;

#[test]
#[ignore = "needs chromium and chromedriver"]
fn scores_keep_their_digits_and_differ_where_they_differ() {
    let scores = [
        ("1234567890123456789", "1.2346e+18"),
        ("123457", "123457"),
        ("123456", "123456"),
        ("99999.99", "100000.0"),
        ("1", "1"),
        ("0.9999999", "0.9999999"),
        ("0.1234562", "0.1234562"),
        ("0.1234561", "0.1234561"),
        ("0.01000001", "0.010000"),
        ("-123456.78", "-123456.8"),
    ];
    let rows: String = scores.iter().map(|(score, _)| format!("{score}\n")).collect();
    let directory = folder(&[("feed.dsf", "score = x"), ("items.csv", &format!("x\n{rows}"))]);
    let server = Server::start(&directory);
    let browser = open(&server);
    browser.sees("#ranking", "123457");
    let shown = browser
        .evaluate("[...document.querySelectorAll('#ranking strong')].map((it) => it.textContent)");
    assert_eq!(shown, json!(scores.map(|(_, shown)| shown)));
    browser.click("#ranking tbody tr:nth-child(2)");
    browser.sees(".graph .output .value", "123457");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_cut_sample_and_missing_scores_are_stated() {
    let items = format!("id,ctr\n1,\n2,\n{}", "3,0.5\n".repeat(25_000));
    let directory = folder(&[("feed.dsf", "score = ctr"), ("items.csv", &items)]);
    let server = Server::start(&directory);
    let browser = open(&server);
    browser.sees("#cut", "Only the first 10,000 items");
    browser.sees("#only-missing", "2 missing");
    browser.screenshot("cut");
    browser.start_publishing("Cut");
    browser.sees("dialog", "first 10,000 items");
    browser.click("#drastic");
    browser.click("#confirm");
    browser.tab("Compare");
    browser.sees("#view", "Missing scores: 2 before, 2 after");
    assert!(browser.has("#cut"));
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_user_chooses_what_ranks_and_a_log_is_compared_by_request() {
    let base = "clicks = ctr\nmoney = ctr * weight\nweight = 1";
    let directory = folder(&[
        ("feed.dsf", base),
        ("feed-trial.dsf", "weight = price ^ 2"),
        ("items.csv", ranking::LOG),
    ]);
    let server = Server::start(&directory);
    let browser = open(&server);
    browser.open_file("feed-trial.dsf");
    browser.sees("#view", "choose the one to rank by");
    browser.click("#setup option[value=money]");
    browser.sees("#view", "The best items of 2 of 2 requests");
    browser.screenshot("log");
    browser.tab("Compare");
    browser.sees(".figures", "1 of 2requests get another winner");
    browser.screenshot("log-compare");
    browser.click("#choose-request_id option[value='']");
    browser.sees(".figures", "4 of 4stay at the top");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_field_appears_for_quotes_that_are_in_doubt() {
    let items = "title\tctr\n\"Big sale\t0.1\nmug\t0.2\n\"Blue\" pen\t0.3\n";
    let directory = folder(&[("feed.dsf", "score = ctr"), ("items.csv", items)]);
    let server = Server::start(&directory);
    let browser = open(&server);
    browser.click("#reading .quotes option[value=none]");
    browser.sees("#view", "The best 3 of 3 items");
    browser.publish("With quotes as they stand", 1);
    assert_eq!(server.get("file?name=feed.dsf").1["setup"]["quotes"], "none");
    browser.assert_no_errors();
}
