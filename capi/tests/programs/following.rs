//! The C and the C++ host that follow a workbench.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use dsvm_follow::Follow;
use dsvm_follow::client::Client;
use tempfile::TempDir;

use crate::native::{Executable, LIBRARIES, Linking, run};

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(60), "never saw {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn follows_a_workbench(host: &Executable) {
    let folder = TempDir::new().unwrap();
    let dsvm = || {
        let mut command = Command::new(LIBRARIES.join("dsvm"));
        command.current_dir(&folder);
        command
    };
    std::fs::write(folder.path().join("items.csv"), "ctr\n0.5\n0.75\n").unwrap();
    let mut server = Running(
        dsvm()
            .args(["serve", ".", "--listen", "127.0.0.1:0"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines();
    let [page, host_token] =
        [(); 2].map(|()| lines.next().unwrap().unwrap().rsplit(' ').next().unwrap().to_owned());
    let (url, token) = page.split_once("/#token=").unwrap();
    let client = Client::new(&Follow::new(url, token, "", "")).unwrap();
    let publish = |name: &str, text: &str| {
        std::fs::write(folder.path().join(name), text).unwrap();
        run(dsvm()
            .args(["publish", name, "-m", "A change", "--server", url])
            .env("DSVM_TOKEN", token));
    };
    let start = || {
        host.command()
            .arg(url)
            .env("DSVM_TOKEN", &host_token)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    assert!(!start().wait().unwrap().success(), "there is nothing to follow yet");

    publish("feed.dsf", "weight = 2\nscore = weight * ctr");
    let mut running = Running(start());
    let (mut input, mut output) =
        (running.0.stdin.take().unwrap(), BufReader::new(running.0.stdout.take().unwrap()).lines());
    let mut comes_to_say = |line: &str| {
        eventually(line, || {
            writeln!(input, "42").is_ok() && output.next().unwrap().unwrap() == line
        });
    };
    comes_to_say("feed.dsf@1 scores 0.5");
    publish("lift.ds", "int lift() { return 10; }");
    publish("feed-trial.dsf", "weight = 3");
    let share = r#"{"name": "feed-trial.dsf", "layer": "ranking", "share": 1, "parent": 1}"#;
    assert!(
        client
            .post("share")
            .content_type("application/json")
            .send(share)
            .unwrap()
            .status()
            .is_success()
    );
    comes_to_say("feed-trial.dsf@2 scores 7.5");
    eventually("its report", || {
        let traffic = client
            .get("traffic?name=feed.dsf")
            .call()
            .unwrap()
            .body_mut()
            .read_to_string()
            .unwrap();
        traffic.contains("feed-trial.dsf")
    });
    drop((input, server));
    assert!(running.0.wait().unwrap().success());

    let mut again = start();
    writeln!(again.stdin.take().unwrap(), "42").unwrap();
    assert_eq!(again.wait_with_output().unwrap().stdout, b"feed-trial.dsf@2 scores 7.5\n");
}

#[test]
fn a_c_host_follows_formulas_and_a_script_and_starts_from_its_files() {
    follows_a_workbench(&Executable::build("examples/c/following.c", Linking::Shared));
}

#[test]
#[ignore = "needs g++"]
fn so_does_a_cpp_host() {
    follows_a_workbench(&Executable::build_sanitized("examples/cpp/following.cpp"));
}
