//! The page, in a real browser.

use super::webdriver::{Browser, EDITOR, SELECT_ALL};
use super::*;

pub fn open(server: &Server) -> Browser {
    let browser = Browser::start();
    browser.go(&format!("{}/#token={}", server.url, server.token));
    browser
}

impl Browser {
    pub fn open_file(&self, name: &str) {
        self.click(&format!("nav a[title={}]", json!(name)));
        self.sees("#heading h2", name);
    }

    pub fn tab(&self, name: &str) {
        self.click(&format!("[data-tab={name:?}]"));
    }

    pub fn write(&self, source: &str) {
        self.type_in(EDITOR, SELECT_ALL);
        self.press(&source.replace('\n', "\u{e007}"));
    }

    /// The editor draws only the lines that are in sight, so its text is asked of it.
    pub fn text(&self) -> Value {
        self.sees("#heading h2", "");
        self.evaluate("import('./codemirror.js').then((it) => it.EditorView.findFromDOM(document.querySelector('#editor')).state.sliceDoc())")
    }

    pub fn sees_source(&self, part: &str) -> String {
        eventually(part, || self.text().as_str().filter(|it| it.contains(part)).map(str::to_owned))
    }

    pub fn discard(&self) {
        self.click("#heading button:not(.primary)");
        self.click("dialog .primary");
    }

    pub fn start_publishing(&self, message: &str) {
        self.sees("#problems:not(.stale)", "No problems");
        self.click("#publish");
        self.type_in("#message", message);
        eventually("the preview", || {
            (!self.sees("#outcome", "").contains("Trying it out")).then_some(())
        });
    }

    pub fn publish(&self, message: &str, version: u32) {
        self.start_publishing(message);
        if self.has("#drastic") {
            self.click("#drastic");
        }
        self.click("#confirm");
        self.sees("#notices", &format!("Version {version} is published"));
    }
}

pub fn examples() -> TempDir {
    let directory = TempDir::new().unwrap();
    let formulas = Path::new(REPOSITORY)
        .join("examples/formulas")
        .read_dir()
        .unwrap()
        .map(|it| it.unwrap().path());
    for file in formulas
        .chain([Path::new(REPOSITORY).join("examples/ranking.ds")])
        .filter(|it| it.is_file())
    {
        std::fs::copy(&file, directory.path().join(file.file_name().unwrap())).unwrap();
    }
    directory
}

/// The example host, for `server` at `url`.
pub fn example_host(url: &str, server: &Server, disk: &TempDir) -> Command {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--quiet", "--workspace", "--example", "following", "--target-dir"])
        .arg(target);
    assert!(cargo.current_dir(REPOSITORY).status().unwrap().success());

    let mut command = Command::new(target.join("debug/examples/following"));
    command.arg(url).arg(disk.path().join("feed.json")).env("DSVM_TOKEN", &server.host_token);
    command
}

/// The example host, and the lines that it prints.
fn start_host(server: &Server, disk: &TempDir) -> (Running, impl FnMut() -> String + use<>) {
    let mut command = example_host(&server.url, server, disk);
    let mut host = Running(command.stdout(Stdio::piped()).spawn().unwrap());
    let (output, (sender, lines)) =
        (BufReader::new(host.0.stdout.take().unwrap()), std::sync::mpsc::channel());
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    (host, move || lines.recv_timeout(Duration::from_secs(60)).unwrap())
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn an_idea_reaches_a_running_host_and_is_taken_back() {
    let (directory, disk) = (examples(), TempDir::new().unwrap());
    let server = Server::start(&directory);
    let browser = open(&server);
    browser.sees("#view", "The best 200 of 3,000 items");
    browser.screenshot("ranking");
    browser.publish("The feed as it runs today", 1);
    let (_host, mut next_line) = start_host(&server, &disk);
    assert!(next_line().starts_with("feed.dsf@1 scores"));

    browser.open_file("feed-experiment.dsf");
    let overlay = browser.sees_source("w_click = 1.2");
    browser.publish("Lift bargains", 1);
    let first = next_line();
    let first = first.strip_prefix("feed-experiment.dsf@1").unwrap();

    let bolder = overlay.replace("1.15", "1.5");
    browser.write(&bolder.replace("price", "prise"));
    browser.sees("#problems", "did you mean price?");
    browser.sees(".cm-lintRange-error", "prise");
    assert_eq!(browser.evaluate("document.querySelector('#publish').disabled"), true);
    browser.screenshot("error");
    browser.reload();
    browser.sees_source("prise < 50");
    browser.write(&bolder);
    browser.sees("#problems", "No problems");

    browser.tab("Compare");
    browser.sees("#view .wrapping", "1.5, 1)");
    browser.screenshot("compare");
    browser.tab("Code");
    browser.sees("#view", "_formulas_");
    browser.screenshot("code");
    browser.tab("Ranking");
    browser.click("#ranking tbody tr:nth-child(3)");
    browser.sees("#chosen", "rank 3 of 3,000");
    assert!(browser.sees(".graph", "1.5, 1)bargain1").contains("w_click1.2"));
    browser.screenshot("inspect");

    browser.start_publishing("Lift them further");
    browser.sees("dialog .added", "1.5");
    browser.screenshot("publish");
    browser.click("#confirm");
    let second = next_line();
    assert_ne!(second.strip_prefix("feed-experiment.dsf@2").unwrap(), first);
    browser.sees("#notices", "Version 2 is published");
    browser.tab("Hosts");
    browser.sees("#hosts", "example-rankerVersion 2Up to date");
    browser.screenshot("hosts");

    browser.tab("Versions");
    browser.click("[data-roll-back='1']");
    browser.click("#confirm");
    assert_eq!(next_line().strip_prefix("feed-experiment.dsf@3"), Some(first));
    browser.sees_source("1.15");
    browser.sees("#view", "Roll back to version 1");
    browser.screenshot("versions");

    // The samples have an `id`, and the host has none.
    browser.write("w_click = 1 + id % 2");
    browser.publish("Split by id", 4);
    browser.tab("Hosts");
    browser.sees("#hosts", "Version 3Refused version 4");
    browser.screenshot("refused");

    browser.open_file("ranking.ds");
    browser.tab("Output");
    browser.click("#run");
    browser.sees("#view", "main returned 0");
    for (tab, text) in [
        ("Output", "main returned"),
        ("Bytecode", "Return"),
        ("Machine code", "ret"),
        ("Timings", "verify"),
    ] {
        browser.tab(tab);
        browser.sees("#view", text);
        browser.screenshot(&tab.to_lowercase().replace(' ', "-"));
    }
    assert_eq!(browser.errors(), Vec::<Value>::new());
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_conflict_keeps_both_changes_and_markup_stays_text() {
    const MARKUP: &str = "<img src=x onerror=alert(1)>";
    let base = format!("`{MARKUP}` = ctr\nscore = `{MARKUP}` + 1\n");
    let items = format!("{MARKUP}2,ctr\n{MARKUP}3,0.5\nplain,0.25\n");
    let directory =
        folder(&[("feed.dsf", &base), ("items.csv", &items), (&format!("{MARKUP}.ds"), "")]);
    let server = Server::start(&directory);
    let browser = Browser::start();
    let sees_as_text = |selector: &str, suffix: &str| {
        browser.sees(selector, &format!("{MARKUP}{suffix}"));
        assert_eq!(browser.evaluate("document.querySelectorAll('img').length"), 1, "only the logo");
    };
    browser.go(&server.url);
    browser.sees("dialog", "Sign in");
    browser.screenshot("sign-in");
    browser.type_in("dialog input", &format!("{}\n", server.token));

    sees_as_text("nav", ".ds");
    sees_as_text("#editor", "`");
    sees_as_text("#ranking thead", "2");
    sees_as_text("#ranking tbody", "3");
    browser.tab("Inspect");
    sees_as_text(".graph", " = ctr");
    sees_as_text("#steps", "");
    browser.publish(&format!("{MARKUP}4"), 1);
    browser.tab("Versions");
    sees_as_text(".version header", "4");
    let report = json!({ "host": MARKUP, "follows": "feed.dsf", "edition": 2, "running": [], "refused": [{ "name": "feed.dsf", "version": 1, "reason": format!("{MARKUP}5") }] });
    assert_eq!(server.post("report", report).0, 200);
    browser.tab("Hosts");
    sees_as_text("#hosts", "5");

    browser.write("score = ctr * 2\n");
    browser.tab("Compare");
    sees_as_text("#view .wrapping", "` + 1");
    server.publish("feed.dsf", "score = ctr * 3\n", None);
    browser.start_publishing("Twice");
    browser.sees("#outcome", "owner published version 2");
    browser.sees("dialog .removed", "ctr * 3");
    browser.screenshot("conflict");
    browser.reload();
    browser.sees_source("ctr * 2");
    browser.sees("#notices", "Version 2 was published after your draft began");
    assert_eq!(server.get("file?name=feed.dsf").1["source"], "score = ctr * 3\n");

    browser.click("[aria-label='New .dsf']");
    browser.type_in("#new-name", "trial");
    browser.screenshot("new");
    browser.type_in("#new-name", "\n");
    browser.sees("#heading h2", "trial.dsf");
    browser.write("score = ctr");
    browser.publish("A new overlay", 1);
    assert_eq!(server.get("release?name=feed.dsf").1["published"][1]["name"], "trial.dsf");
    browser.open_file("items.csv");
    sees_as_text("#editor", "3");
    assert_eq!(browser.errors(), Vec::<Value>::new());
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_field_appears_for_what_the_samples_do_not_say() {
    let directory = folder(&[
        ("feed.dsf", "score = 2 * ctr\n"),
        ("items.csv", "id;ctr\n1;1,234\n2;-\n"),
        ("request.json", "{"),
    ]);
    let server = Server::start(&directory);
    let browser = Browser::start();
    browser.go(&format!("{}/#token={}", server.url, server.token));
    browser.sees("#notices", "request.json");
    browser.sees("#reading", "--decimal");
    browser.click("#reading option[value=comma]");
    browser.sees("#reading", "--missing");
    browser.type_in("#reading input", "-");
    browser.sees("#ranking tbody", "2.468");
    browser.screenshot("reading");

    // A new tab has only the copy that all tabs share.
    browser.write("score = 3 * ctr\n");
    browser.evaluate("sessionStorage.clear()");
    browser.reload();
    browser.sees("#ranking tbody", "3.702");
    browser.discard();
    browser.reload();
    browser.sees_source("2 * ctr");
    assert_eq!(browser.errors(), Vec::<Value>::new());
}
