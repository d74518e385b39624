//! Finding out why: items, requests, large graphs, and scripts that fail or do not end.

use super::*;
use crate::finding::{labelled_log, many_formulas};
use crate::webdriver::SELECT_ALL;

const FIRST_ROW: &str = "#view > div:not(.stale) #ranking tbody tr";

#[test]
#[ignore = "needs chromium and chromedriver"]
fn any_of_3000_items_can_be_found_and_inspected() {
    let row = |id: u32| {
        format!("item-{id},{id},{}\n", if id == 7 { String::new() } else { id.to_string() })
    };
    let items = format!("id,n,x\n{}", String::from_iter((0..3000).map(row)));
    let directory =
        folder(&[("feed.dsf", "drop if n == 5\nscore = x + 0 / (n - 9)"), ("items.csv", &items)]);
    let server = Server::start(&directory);
    let browser = open(&server);
    browser.click("#next");
    browser.sees(FIRST_ROW, "item-2799");
    for (kind, id) in [("missing", "item-7"), ("non_finite", "item-9"), ("dropped", "item-5")] {
        browser.click(&format!("#only-{kind}"));
        browser.sees(FIRST_ROW, id);
    }
    browser.screenshot("dropped");
    browser.click("#only-dropped");
    browser.type_in("#find", "#2,500");
    browser.sees(FIRST_ROW, "item-500");
    browser.screenshot("find");
    browser.type_in("#find", &format!("{SELECT_ALL}ITEM-17"));
    browser.sees("#view > div:not(.stale)", "1 item matches");
    browser.sees(FIRST_ROW, "item-1717");
    browser.click(FIRST_ROW);
    browser.sees("#chosen", "id item-17rank 2,983 of 3,000");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_log_shows_its_metrics_and_any_one_request() {
    let log = labelled_log().replace("q3,", &format!("{MARKUP},"));
    let directory = folder(&[
        ("feed.dsf", "score = ctr"),
        ("feed-trial.dsf", "score = score + price"),
        ("items.csv", &log),
    ]);
    let server = Server::start(&directory);
    let browser = open(&server);
    browser.open_file("feed-trial.dsf");
    browser.tab("Compare");
    browser.sees("#metrics", "mrr1.0000 → 0.7500-0.2500 worse");
    browser.sees_as_text("#requests");
    browser.screenshot("metrics");
    browser.click("#requests tbody tr:nth-child(2)");
    browser.sees(".figures", "3of 4 scores change");
    browser.tab("Ranking");
    browser.type_in("#pick-request", &format!("{SELECT_ALL}q29"));
    browser.sees(FIRST_ROW, "q29116");
    browser.reload();
    browser.sees("#view", "The best 4 of 4 items");
    browser.screenshot("request");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_graph_of_300_formulas_is_legible_and_can_be_walked() {
    let directory = folder(&[("feed.dsf", &many_formulas())]);
    let server = Server::start(&directory);
    let browser = open(&server);
    browser.tab("Inspect");
    browser.sees(".graph", "f298");
    browser.click("#steps tbody tr:nth-child(150)");
    browser.sees(".graph .selected", "f150");
    browser.screenshot("large-graph");
    assert!(
        browser.evaluate("document.querySelector('.graph').getScreenCTM().a").as_f64().unwrap()
            >= 0.75
    );
    browser.click("#to-outputs");
    browser.sees(".graph", "f298");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_failure_stands_above_the_output_a_run_can_be_stopped_and_tests_guard_a_publish() {
    let failing = "int main() { int z = 0; for (int i = 0; i < 500; i++) print(i); return 1 / z; }";
    let tested = "int fee() { return 3; }\ntest \"the fee\" { assert(fee() == 2); }";
    let directory =
        folder(&[("a.ds", failing), ("b.ds", "int main() { while (true) {} }"), ("c.ds", tested)]);
    let server = Server::start(&directory);
    let browser = open(&server);
    browser.open_file("a.ds");
    browser.click("#run");
    browser.sees("#view .failure + #output", "499");
    browser.screenshot("failure");

    browser.open_file("b.ds");
    browser.type_in(".run input", &format!("{SELECT_ALL}30"));
    browser.click("#run");
    let has_worker = || {
        let threads =
            std::fs::read_dir(format!("/proc/{}/task", server.process.0.id())).unwrap().flatten();
        threads
            .filter_map(|it| std::fs::read(it.path().join("children")).ok())
            .any(|it| !it.is_empty())
    };
    browser.sees("#view", "Running…");
    eventually("the worker", || has_worker().then_some(()));
    let start = Instant::now();
    browser.click("#run.stop");
    browser.sees("#view", "You stopped it");
    eventually("its end", || (!has_worker()).then_some(()));
    assert!(start.elapsed() < Duration::from_secs(25), "it ran to its limit");

    browser.open_file("c.ds");
    browser.start_publishing("Fails");
    browser.sees("#outcome", "FAILED  the fee");
    assert!(browser.has("#confirm:disabled"));
    browser.screenshot("failing-test");
    browser.click("#cancel");
    browser.write(&tested.replace('3', "2"));
    browser.start_publishing("Passes");
    browser.sees("#tests", "1 test passes");
    browser.assert_no_errors();
}
