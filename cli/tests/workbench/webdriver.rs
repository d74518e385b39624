//! Headless Chromium or Firefox, driven through WebDriver.

use std::os::unix::process::CommandExt;

use serde_json::json;

use super::*;

const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

/// Control and A, then the release of both.
pub const SELECT_ALL: &str = "\u{e009}a\u{e000}";

pub const EDITOR: &str = ".cm-content";

pub struct Browser {
    is_firefox: bool,
    session: String,
    driver: Running,
    _profile: TempDir,
}

impl Browser {
    pub fn start() -> Browser {
        let profile = TempDir::new().unwrap();
        let mut flags = vec![format!("user-data-dir={}", profile.path().display())];
        let quiet = "headless disable-gpu disable-quic disable-dev-shm-usage no-first-run no-proxy-server \
            disable-background-networking disable-component-update disable-sync window-size=1440,1000";
        flags.extend(quiet.split_whitespace().map(str::to_owned));
        // SAFETY: it only reads the process's own id. Chromium does not start as root with its sandbox.
        flags.extend((unsafe { libc::geteuid() } == 0).then(|| "no-sandbox".to_owned()));
        let wanted = json!({ "goog:chromeOptions": { "args": flags }, "goog:loggingPrefs": { "browser": "ALL" } });

        Browser::drive("chromedriver", "successfully on port ", wanted, profile)
    }

    pub fn start_firefox() -> Browser {
        let profile = TempDir::new().unwrap();
        let options = json!({ "args": ["-headless", "-width", "1440", "-height", "1000", "-profile", profile.path()] });
        Browser::drive(
            "geckodriver",
            "Listening on 127.0.0.1:",
            json!({ "moz:firefoxOptions": options }),
            profile,
        )
    }

    /// `announcement` is what the driver prints before its port.
    fn drive(program: &str, announcement: &str, wanted: Value, profile: TempDir) -> Browser {
        let mut command = Command::new(program);
        let mut driver = Running(
            command.arg("--port=0").process_group(0).stdout(Stdio::piped()).spawn().unwrap(),
        );
        let mut lines = BufReader::new(driver.0.stdout.take().unwrap()).lines().map(Result::unwrap);
        let port = lines.find_map(|line| {
            Some(line.split_once(announcement)?.1.trim_end_matches('.').to_owned())
        });
        std::thread::spawn(|| lines.for_each(drop));

        let session = format!("http://127.0.0.1:{}/session", port.unwrap());
        let mut browser =
            Browser { is_firefox: program == "geckodriver", session, driver, _profile: profile };
        // The tests' own nginx has a certificate from an authority that they have just made.
        let wanted = with(wanted, json!({ "acceptInsecureCerts": true }));
        let made =
            browser.command("", json!({ "capabilities": { "alwaysMatch": wanted } })).unwrap();
        browser.session += &format!("/{}", made["sessionId"].as_str().unwrap());
        browser
    }

    fn command(&self, path: &str, body: Value) -> Result<Value, Value> {
        let (status, mut answer) =
            send(Request::post(format!("{}{path}", self.session)).body(body.to_string()).unwrap())
                .unwrap();
        if status == 200 { Ok(answer["value"].take()) } else { Err(answer) }
    }

    pub fn go(&self, url: &str) {
        self.command("/url", json!({ "url": url })).unwrap();
    }

    /// Opens `url` in a new tab, and goes there.
    pub fn new_tab(&self, url: &str) -> Value {
        let handle = self.command("/window/new", json!({})).unwrap()["handle"].take();
        self.switch_to(&handle);
        self.go(url);
        handle
    }

    pub fn switch_to(&self, tab: &Value) {
        self.command("/window", json!({ "handle": tab })).unwrap();
    }

    pub fn close_tab(&self) {
        let request = Request::delete(format!("{}/window", self.session));
        assert_eq!(send(request.body(()).unwrap()).unwrap().0, 200);
    }

    /// Clicks twice at one place, whatever is there by the second time.
    pub fn click_twice(&self, selector: &str, pause: Duration) {
        let wanted =
            json!({ "using": "css selector", "value": format!("{selector}:not(:disabled)") });
        let element = eventually(selector, || self.command("/element", wanted.clone()).ok());
        let [down, up] = ["pointerDown", "pointerUp"].map(|it| json!({ "type": it, "button": 0 }));
        let actions = json!([
            { "type": "pointerMove", "origin": element, "x": 0, "y": 0 },
            down, up, { "type": "pause", "duration": pause.as_millis() as u64 }, down, up,
        ]);
        let mouse = json!({ "type": "pointer", "id": "mouse", "actions": actions });
        self.command("/actions", json!({ "actions": [mouse] })).unwrap();
    }

    /// Moves the mouse to the middle of `selector`, and drags it `right` from there, unless that is zero.
    pub fn point_at(&self, selector: &str, right: i32) {
        let element = eventually(selector, || {
            self.command("/element", json!({ "using": "css selector", "value": selector })).ok()
        });
        let [down, up] = ["pointerDown", "pointerUp"].map(|it| json!({ "type": it, "button": 0 }));
        let drag =
            [down, json!({ "type": "pointerMove", "origin": "pointer", "x": right, "y": 0 }), up];
        let mut actions = vec![json!({ "type": "pointerMove", "origin": element, "x": 0, "y": 0 })];
        actions.extend(drag.into_iter().filter(|_| right != 0));
        self.command(
            "/actions",
            json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": actions }] }),
        )
        .unwrap();
    }

    /// Presses keys wherever the focus is. Shift, Control and Alt stay down to the end.
    pub fn press(&self, keys: &str) {
        let is_held = |key: &char| ('\u{e008}'..='\u{e00a}').contains(key);
        let event = |kind, key: char| json!({ "type": kind, "value": key.to_string() });
        let strokes = keys.chars().flat_map(|key| {
            [Some(event("keyDown", key)), (!is_held(&key)).then(|| event("keyUp", key))]
        });
        let actions = Vec::from_iter(
            strokes.flatten().chain(keys.chars().filter(is_held).map(|key| event("keyUp", key))),
        );
        self.command(
            "/actions",
            json!({ "actions": [{ "type": "key", "id": "keyboard", "actions": actions }] }),
        )
        .unwrap();
    }

    pub fn back(&self) {
        self.command("/back", json!({})).unwrap();
    }

    pub fn has(&self, selector: &str) -> bool {
        self.evaluate(&format!("document.querySelector({}) !== null", json!(selector))) == true
    }

    pub fn reload(&self) {
        self.command("/refresh", json!({})).unwrap();
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.command(
            "/execute/sync",
            json!({ "script": format!("return {expression}"), "args": [] }),
        )
        .unwrap()
    }

    /// Tries again while the element is missing, covered or being replaced.
    fn act(&self, selector: &str, action: &str, body: Value) {
        eventually(selector, || {
            let wanted =
                json!({ "using": "css selector", "value": format!("{selector}:not(:disabled)") });
            let element = self.command("/element", wanted).ok()?;
            self.command(&format!("/element/{}/{action}", element[ELEMENT].as_str()?), body.clone())
                .ok()
        });
    }

    pub fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    pub fn type_in(&self, selector: &str, keys: &str) {
        self.act(selector, "value", json!({ "text": keys }));
    }

    /// Waits until the first match of `selector` shows `text`, and gives all that it shows.
    pub fn sees(&self, selector: &str, text: &str) -> String {
        let read = format!(
            "(it => it?.matches('input, select') ? it.value : it?.textContent)(document.querySelector({}))",
            json!(selector)
        );
        let look = || {
            self.evaluate(&read).as_str().filter(|shown| shown.contains(text)).map(str::to_owned)
        };
        eventually(&format!("{text:?} in {selector}"), look)
    }

    /// The page's uncaught errors, and whatever its security policy has blocked.
    pub fn errors(&self) -> Vec<Value> {
        assert!(!self.is_firefox, "its driver has no log");
        let log = self.command("/se/log", json!({ "type": "browser" })).unwrap();
        log.as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["source"] != "network" && entry["level"] == "SEVERE")
            // With no script as its place, it is Chromium itself keeping the colour of text that is typed over.
            .filter(|entry| {
                !entry["message"].as_str().unwrap().contains(" - Applying inline style")
            })
            .cloned()
            .collect()
    }

    /// Saves a picture at each of two widths, if the variable `DSVM_SCREENSHOTS` names a folder for them.
    pub fn screenshot(&self, name: &str) {
        let Some(folder) = std::env::var_os("DSVM_SCREENSHOTS") else { return };
        for (width, height) in [(1920, 1150), (1280, 900)] {
            self.command("/window/rect", json!({ "width": width, "height": height })).unwrap();
            let answer =
                send(Request::get(format!("{}/screenshot", self.session)).body(()).unwrap())
                    .unwrap()
                    .1;
            let picture = base64::Engine::decode(
                &base64::prelude::BASE64_STANDARD,
                answer["value"].as_str().unwrap(),
            );
            std::fs::write(
                Path::new(&folder).join(format!("{name}-{width}.png")),
                picture.unwrap(),
            )
            .unwrap();
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "the page says: {}\n{:?}",
                self.evaluate("document.body.innerText"),
                (!self.is_firefox).then(|| self.errors())
            );
        }
        // SAFETY: the group is the one that was made for the driver, which has not been waited for.
        unsafe { libc::killpg(self.driver.0.id() as i32, libc::SIGKILL) };
    }
}
