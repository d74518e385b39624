//! `dsvm serve`, as browsers and hosts reach it.

mod access;
mod approval;
mod browser;
mod commands;
mod connections;
mod damage;
mod durability;
mod experiments;
mod finding;
mod folder_changes;
mod following;
mod hiding;
mod models;
mod page;
mod proxy;
mod publishing;
mod ranking;
mod released;
mod rollback;
mod tokens;
mod trying;
mod webdriver;
mod workers;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use dsvm_follow::wire::Edition;
use serde_json::{Value, json};
use tempfile::TempDir;
use ureq::http::Request;

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

const SAVED_TOKENS: &str = ".tokens";

const ITEMS: &str = "id,ctr,price\n1,0.5,10\n2,0.25,40\n3,0.125,0\n";
const BASE: &str = "weight = 2\nscore = weight * ctr + price * hour\n";

/// A process that is killed when this is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

struct Server {
    process: Running,
    url: String,
    token: String,
    host_token: String,
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let directory = TempDir::new().unwrap();
    for (name, text) in [("items.csv", ITEMS), ("feed.dsf", BASE)].iter().chain(files) {
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    directory
}

fn database(directory: &TempDir) -> PathBuf {
    directory.path().join(".dsvm/workbench.sqlite")
}

/// What `dsvm serve` says as it refuses to start.
fn refusal_to_serve(directory: &TempDir) -> String {
    let output = serve(directory.path()).args(["--listen", "127.0.0.1:0"]).output().unwrap();
    assert_eq!(output.status.code(), Some(65));
    String::from_utf8(output.stderr).unwrap()
}

fn serve(directory: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dsvm"));
    command.arg("serve").arg(directory);
    command
}

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent()
}

fn send(request: Request<impl ureq::AsSendBody>) -> Result<(u16, Value), ureq::Error> {
    let mut response = agent().run(request)?;
    let text = response.body_mut().with_config().limit(u64::MAX).read_to_string()?;
    Ok((response.status().as_u16(), serde_json::from_str(&text).unwrap_or(text.into())))
}

/// Waits for what other threads or processes bring about. The limit is only for a test that fails.
fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "never saw {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A draft of formulas on the usual samples, or of a script.
fn draft(name: &str, source: &str, base: Option<&str>) -> Value {
    let setup = json!({ "base": base, "items": "items.csv", "inputs": { "hour": "1" } });
    json!({ "name": name, "source": source, "setup": setup })
}

fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

#[track_caller]
fn assert_refused((status, body): (u16, Value), expected: u16, reason: &str) {
    assert!(
        status == expected && body["error"].as_str().unwrap().contains(reason),
        "{status} {body}"
    );
}

impl Server {
    fn start(directory: &TempDir) -> Server {
        Server::start_with(serve(directory.path()).args(["--listen", "127.0.0.1:0"]))
    }

    fn stop(&mut self) {
        self.process.0.kill().unwrap();
        self.process.0.wait().unwrap();
    }

    /// Starts it again at the same address.
    fn restart(&mut self, directory: &TempDir) {
        let address = self.address().to_owned();
        *self = Server::start_with(serve(directory.path()).args(["--listen", &address]));
    }

    fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    fn start_with(command: &mut Command) -> Server {
        let mut process = Running(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
        let [page, host_token] =
            [(); 2].map(|()| lines.next().unwrap().unwrap().rsplit(' ').next().unwrap().to_owned());
        let (url, fragment) =
            page.split_once("/#token=").unwrap_or((page.trim_end_matches('/'), ""));
        // They are printed only once, so they are kept as a user would keep them.
        let saved =
            command.get_args().map(Path::new).find(|it| it.is_dir()).unwrap().join(SAVED_TOKENS);
        if !fragment.is_empty() {
            std::fs::write(&saved, format!("{fragment} {host_token}")).unwrap();
        }
        let tokens = std::fs::read_to_string(saved).unwrap();
        let (token, host_token) = tokens.split_once(' ').unwrap();
        Server {
            process,
            url: url.to_owned(),
            token: token.to_owned(),
            host_token: host_token.to_owned(),
        }
    }

    fn request(&self, method: &str, path: &str) -> ureq::http::request::Builder {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        request.header("content-type", "application/json")
    }

    fn as_editor(&self, method: &str, path: &str) -> ureq::http::request::Builder {
        self.as_holder_of(&self.token, method, path)
    }

    fn as_holder_of(&self, token: &str, method: &str, path: &str) -> ureq::http::request::Builder {
        let request = self
            .request(method, &format!("/api/{path}"))
            .header(Edition::HEADER, Edition::CURRENT.0);
        request.header("authorization", format!("Bearer {token}"))
    }

    fn post_as(&self, token: &str, path: &str, body: Value) -> (u16, Value) {
        send(self.as_holder_of(token, "POST", path).body(body.to_string()).unwrap()).unwrap()
    }

    fn new_token(&self, name: &str, role: &str) -> String {
        self.post("tokens/add", json!({ "name": name, "role": role })).1["token"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    fn get(&self, path: &str) -> (u16, Value) {
        send(self.as_editor("GET", path).body(()).unwrap()).unwrap()
    }

    fn post(&self, path: &str, body: Value) -> (u16, Value) {
        self.post_as(&self.token, path, body)
    }

    fn latest(&self, name: &str) -> u64 {
        self.get(&format!("versions?name={name}")).1[0]["version"].as_u64().unwrap_or(0)
    }

    /// The number and the text of each version that a host of `name` is given.
    fn released(&self, name: &str) -> Vec<String> {
        let release = self.get(&format!("release?name={name}")).1;
        let all = release["published"].as_array().unwrap().iter();
        all.map(|it| format!("{} {}", it["version"], it["source"].as_str().unwrap())).collect()
    }

    /// The request that publishes `draft` on top of the latest version.
    fn publication(&self, draft: Value) -> Value {
        let parent = self.latest(draft["name"].as_str().unwrap());
        with(draft, json!({ "message": "a change", "parent": parent }))
    }

    fn try_to_publish(&self, name: &str, source: &str, base: Option<&str>) -> (u16, Value) {
        self.publish_however_drastic(self.publication(draft(name, source, base)))
    }

    /// Many tests score by a constant, or turn the order round, to tell two versions apart.
    fn publish_however_drastic(&self, request: Value) -> (u16, Value) {
        let (status, answer) = self.post("publish", request.clone());
        match answer["consequences"].as_array().map(Vec::as_slice) {
            Some([only]) if only["is_drastic"] == true => {
                self.post("publish", with(request, json!({ "accept": answer["accept"] })))
            }
            _ => (status, answer),
        }
    }

    /// Makes a change that must be refused until it is accepted, and gives the consequences shown.
    #[track_caller]
    fn accept(&self, path: &str, body: Value) -> Vec<String> {
        let (status, refusal) = self.post(path, body.clone());
        assert!(status == 422 && refusal["accept"].is_string(), "{status} {refusal}");
        let (status, answer) = self.post(path, with(body, json!({ "accept": refusal["accept"] })));
        assert_eq!(status, 200, "{answer}");
        let all = refusal["consequences"].as_array().unwrap().iter();
        all.map(|it| it["message"].as_str().unwrap().to_owned()).collect()
    }

    fn rollback(&self, name: &str, to: u64) -> Value {
        json!({ "name": name, "to": to, "parent": self.latest(name) })
    }

    #[track_caller]
    fn publish(&self, name: &str, source: &str, base: Option<&str>) {
        let (status, body) = self.try_to_publish(name, source, base);
        assert_eq!(status, 200, "{body}");
    }
}
