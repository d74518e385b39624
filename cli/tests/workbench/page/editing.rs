//! The editor, the addresses, the keyboard, and what a draft is tried with.

use super::*;

fn edits_and_publishes(browser: &Browser) {
    let directory = folder(&[
        ("feed.dsf", FEED),
        ("request.json", "{\"hour\": 1}"),
        ("a.ds", "int main() { return 1; }"),
    ]);
    let server = Server::start(&directory);
    browser.go(&format!("{}/#token={}", server.url, server.token));
    browser.sees("#ranking", "0.5");
    browser.write("# 点击\nscore=sqrt(ctr)+pr");
    browser.sees(".cm-tooltip-autocomplete", "price");
    browser.screenshot("completion");
    browser.press(TAB);
    browser.sees_source("+price");
    browser.click("#format");
    browser.sees_source("score = sqrt(ctr) + price\n");
    browser.sees("#problems:not(.stale)", "No problems");
    browser.sees(".colour-function", "sqrt");
    browser.point_at(".cm-line .colour-variable", 0);
    browser.sees(".description", "For the first items: 10.7");
    browser.screenshot("hover");

    browser.open_file("a.ds");
    browser.write("int main() {\nreturn 2;");
    browser.press(&format!("{ENTER}{TAB}// Deeper"));
    assert_eq!(browser.text(), "int main() {\n    return 2;\n        // Deeper");
    browser.open_file("feed.dsf");
    browser.type_in(EDITOR, &format!("{CONTROL}z"));
    assert_eq!(browser.text(), "# 点击\nscore=sqrt(ctr)+price");

    browser.click("#search");
    browser.press(&format!("price{ENTER}"));
    browser.sees(".cm-searchMatch-selected", "price");
    browser.screenshot("search");
    browser.press(&format!("{ESCAPE}prise{ESCAPE}"));
    browser.sees("#problems:not(.stale)", "did you mean");
    browser.point_at(".cm-lintRange-error", 0);
    browser.click(".cm-diagnosticAction");
    browser.sees_source("+price");
    browser.publish("From the editor", 1);
    assert_eq!(server.released("feed.dsf"), ["1 # 点击\nscore=sqrt(ctr)+price"]);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_editor_completes_explains_formats_searches_and_undoes() {
    let browser = Browser::start();
    edits_and_publishes(&browser);
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs firefox and geckodriver"]
fn so_it_does_in_firefox() {
    edits_and_publishes(&Browser::start_firefox());
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_caret_stays_in_sight_the_split_moves_and_addresses_lead_back() {
    let directory = feed_folder();
    let server = Server::start(&directory);
    let browser = open(&server);
    browser.sees("#ranking", "0.5");
    browser.write(&format!("{FEED}{}# {}", "\n".repeat(70), "wide ".repeat(30)));
    let is_in_sight = "((caret, pane) => caret.bottom <= pane.bottom && caret.right <= pane.right)(
        ...['.cm-cursor', '#editor'].map((it) => document.querySelector(it).getBoundingClientRect()))";
    eventually("the caret", || (browser.evaluate(is_in_sight) == true).then_some(()));

    let width =
        || browser.evaluate("document.querySelector('#source').offsetWidth").as_i64().unwrap();
    let before = width();
    browser.point_at("#splitter", 150);
    browser.reload();
    browser.sees("#ranking", "0.5");
    assert!((145..=155).contains(&(width() - before)), "{before} {}", width());

    browser.click("#ranking tbody tr:nth-child(2)");
    browser.sees("#chosen", "rank 2 of 3");
    let address = browser.evaluate("location.href");
    browser.open_file("items.csv");
    browser.click("[data-view=History]");
    browser.sees("#team-view", "Nothing has been published");
    for (selector, text) in
        [("#heading h2", "items.csv"), ("#chosen", "rank 2 of 3"), ("#view", "The best 3 of 3")]
    {
        browser.back();
        browser.sees(selector, text);
    }
    browser.new_tab(address.as_str().unwrap());
    browser.sees("#chosen", "rank 2 of 3");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_change_is_made_inspected_published_and_rolled_back_by_keyboard_alone() {
    let directory = feed_folder();
    let server = Server::start(&directory);
    server.publish("feed.dsf", FEED, None);
    let browser = open(&server);
    let tab_to = |selector: &str, keys: &str| {
        browser.sees(&format!("{selector}:not(:disabled)"), "");
        let is_there = format!("document.activeElement.matches({})", json!(selector));
        let reached = (0..80).find(|_| {
            let is_in_editor =
                browser.evaluate("document.activeElement.matches('.cm-content')") == true;
            browser.evaluate(&is_there) == true || {
                browser.press(&format!("{}{keys}", if is_in_editor { ESCAPE } else { "" }));
                false
            }
        });
        assert!(reached.is_some(), "{selector} cannot be reached");
    };
    let (back, press_on) = (format!("{SHIFT}{TAB}"), |selector: &str, keys: &str| {
        tab_to(selector, keys);
        browser.press(ENTER);
    });
    browser.sees("#ranking", "0.5");
    press_on("#skip", TAB);
    tab_to(EDITOR, TAB);
    browser.press(&format!("{CONTROL}a"));
    browser.press("score = ctr * 4");
    browser.sees("#view > div:not(.stale) #ranking strong", "2");
    press_on("#ranking tbody tr:nth-child(2)", TAB);
    browser.sees("#view > div:not(.stale) #chosen", "rank 2");
    press_on(".node.input", TAB);
    browser.sees(".chosen-step", "ctr = an input");
    assert_eq!(browser.evaluate("document.activeElement.matches('.node.input')"), true);

    press_on("[data-tab=Versions]", &back);
    press_on("#publish", &back);
    browser.sees("#findings", "3of 3 scores change");
    browser.press(&format!("By keyboard{ENTER}"));
    browser.sees("#notices", "Version 2 is published");
    press_on("[data-roll-back='1']", TAB);
    browser.sees("#findings", "ctr * 4");
    browser.press(&format!("It was worse{ENTER}"));
    browser.sees("#notices", "Rolled back to version 1");
    press_on("[data-view=History]", &back);
    browser.sees("#history", "Roll back to version 1: It was worse");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn an_overlay_is_tried_on_the_draft_of_its_base_and_says_so() {
    let directory = feed_folder();
    let server = Server::start(&directory);
    server.publish("feed.dsf", "weight = 2\nscore = weight * ctr", None);
    server.publish("t.dsf", "weight = 1000", Some("feed.dsf"));
    let browser = open(&server);
    browser.sees("#ranking", "0.5");
    browser.write("weight = 2\nscore = weight * price");
    browser.open_file("t.dsf");
    browser.sees("#ranking strong", "40000");
    browser.sees(".used-drafts", "This is tried on your draft of feed.dsf");
    browser.screenshot("drafts");
    browser.click("#see-drafts");
    browser.sees("#ranking strong", "500");
    browser.sees(".used-drafts", "without your draft");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn samples_and_models_are_uploaded_and_the_setup_is_reset() {
    let directory =
        folder(&[("feed.dsf", FEED), ("request.json", "{\"hour\": 1}"), ("a.csv", "other\n1\n")]);
    let disk = folder(&[(
        "large.csv",
        &format!("ctr,note\n{}", format!("7,{}\n", "x".repeat(500)).repeat(5000)),
    )]);
    let server = Server::start(&directory);
    let browser = open(&server);
    let upload = |path: PathBuf| {
        browser.click("#upload");
        browser.type_in("#upload-file", path.canonicalize().unwrap().to_str().unwrap());
        browser.screenshot("upload");
        browser.click("#confirm");
    };
    browser.sees("#ranking strong", "0.5");
    upload(disk.path().join("large.csv"));
    browser.sees("#view", "of 5,000 items");
    browser.type_in("#request input", "00");
    browser.sees("#ranking strong", "700");
    browser.click("#reset");
    browser.sees("#ranking strong", "0.5");
    assert_eq!(
        [browser.sees("#choose-items", ""), browser.sees("#request input", "")],
        ["items.csv", "1"]
    );

    upload(Path::new(REPOSITORY).join("model/tests/fixtures/named.txt"));
    browser.sees("#notices", "named.txt is uploaded");
    browser.write("x = price\ncity = \"Lima\"\nshop = 30\nscore = ctr + lightgbm(\"named.txt\")");
    browser.publish("With a model", 1);
    browser.open_file("named.txt");
    browser.click("#remove-upload");
    browser.click("#confirm");
    browser.comes_to_lack("nav a[title='named.txt']");
    upload(disk.path().join("items.csv"));
    browser.sees("#outcome", "the folder has its own items.csv");
    browser.assert_no_errors();
}
