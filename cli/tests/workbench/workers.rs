//! The limits on compiling and running users' text.

#![cfg(target_os = "linux")]

use std::io::Write;
use std::net::TcpStream;

use super::*;

/// Each call is well within its deadline, and there is one for each of 10,000 requests.
const SLOW: &str = "import \"slow.ds\"\nscore = slow(ctr)";

fn folder_with_slow_formulas() -> TempDir {
    let slow =
        "double slow(double x) { for (int i = 0; i < 3000000; i++) x = sqrt(x + i); return x; }";
    let rows: String = (0..10_000).map(|request| format!("{request},0.5\n")).collect();
    folder(&[("slow.ds", slow), ("log.csv", &format!("request_id,ctr\n{rows}"))])
}

fn on_the_log(name: &str, source: &str) -> Value {
    json!({ "name": name, "source": source, "setup": { "items": "log.csv" } })
}

impl Server {
    /// Sends a request, which is abandoned when the stream is dropped.
    fn begin(&self, path: &str, body: &Value) -> TcpStream {
        let (mut stream, body) = (TcpStream::connect(self.address()).unwrap(), body.to_string());
        let head = format!(
            "POST /api/{path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n\r\n",
            self.token,
            body.len()
        );
        stream.write_all((head + &body).as_bytes()).unwrap();
        stream
    }

    fn workers(&self) -> Vec<String> {
        let processes = std::fs::read_dir("/proc").unwrap().flatten();
        let ids = processes.filter_map(|entry| entry.file_name().into_string().ok());
        let server = self.process.0.id().to_string();
        ids.filter(|id| is_alive(id) && status(id, "PPid") == Some(server.clone())).collect()
    }

    fn comes_to_have_workers(&self, count: usize) -> Vec<String> {
        eventually(&format!("{count} workers"), || {
            Some(self.workers()).filter(|it| it.len() == count)
        })
    }
}

fn status(process: &str, key: &str) -> Option<String> {
    let text = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    Some(value.split_whitespace().next()?.to_owned())
}

fn is_alive(process: &str) -> bool {
    status(process, "State").is_some_and(|state| state != "Z")
}

#[test]
fn large_checks_take_turns_outside_the_server() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    let source: String =
        (0..12_000).map(|n| format!("int f{n}(int x) {{ return x + {n}; }}\n")).collect();
    std::thread::scope(|scope| {
        let checks =
            [(); 6].map(|()| scope.spawn(|| server.post("check", draft("a.ds", &source, None))));
        while checks.iter().any(|check| !check.is_finished()) {
            // One may end and the next begin while they are being listed.
            assert!(server.workers().iter().filter(|id| is_alive(id)).count() <= 1);
            std::thread::sleep(Duration::from_millis(20));
        }
        checks.into_iter().for_each(|it| assert_eq!(it.join().unwrap().1["problems"], json!([])));
    });
    let peak: u64 = status(&server.process.0.id().to_string(), "VmHWM").unwrap().parse().unwrap();
    assert!(peak < 100 << 10, "{peak} KiB");
}

#[test]
fn a_rollback_waits_for_no_try_run_or_publish() {
    let directory = folder_with_slow_formulas();
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    server.publish("feed.dsf", "score = ctr", None);
    server.publish("t.dsf", "score = price", Some("feed.dsf"));
    ["int a;", "int b;"].iter().for_each(|source| server.publish("b.ds", source, None));
    let preview = server.post("rollback/preview", server.rollback("feed.dsf", 1)).1;

    let slow = on_the_log("slow.dsf", SLOW);
    let endless = with(draft("a.ds", "int main() { for (;;) {} }", None), json!({ "seconds": 30 }));
    let jobs = [("try", slow.clone()), ("run", endless), ("publish", server.publication(slow))];
    let waiting = jobs.map(|(path, body)| [(); 5].map(|()| server.begin(path, &body)));
    let busy = server.comes_to_have_workers(3 + 4 + 2);

    assert_eq!(server.post("rollback", server.rollback("b.ds", 1)).0, 200);
    let accepted = with(server.rollback("feed.dsf", 1), json!({ "accept": preview["accept"] }));
    assert_eq!(server.post("rollback", accepted).0, 200);
    assert_eq!(server.post("withdraw", json!({ "name": "t.dsf", "parent": 1 })).0, 200);
    assert!(busy.iter().all(|worker| is_alive(worker)), "a job ended before the rollback did");

    drop(waiting);
    server.comes_to_have_workers(0);
    assert_eq!(server.post("try", draft("feed.dsf", BASE, None)).0, 200);
    assert_eq!(server.latest("slow.dsf"), 0);
}

#[test]
fn a_slow_publish_holds_up_no_other_and_ends_with_the_server() {
    let directory = folder_with_slow_formulas();
    let mut server = Server::start(&directory);
    let _slow = server.begin("publish", &server.publication(on_the_log("slow.dsf", SLOW)));
    let worker = server.comes_to_have_workers(1).remove(0);
    server.publish("feed.dsf", BASE, None);
    assert!(is_alive(&worker));
    server.stop();
    eventually("the worker's end", || (!is_alive(&worker)).then_some(()));
}

#[test]
fn scripts_with_slow_built_ins_give_their_places_back() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    let statements = "t += len(s.to_upper());".repeat(5000);
    let slow =
        format!("int main() {{ string s = \"a\".repeat(9000000); int t; {statements} return t; }}");
    let run = with(draft("a.ds", &slow, None), json!({ "seconds": 0.2 }));
    std::thread::scope(|scope| {
        for ran in [(); 4].map(|()| scope.spawn(|| server.post("run", run.clone()).1)) {
            assert!(ran.join().unwrap()["error"].as_str().unwrap().contains("ran out of time"));
        }
    });
    assert_eq!(server.post("run", draft("a.ds", "int main() { return 7; }", None)).1["result"], 7);
}

#[test]
fn slow_initialisers_are_refused_and_hold_up_no_other_publish() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    let slow = (0..4000).map(|n| format!("int g{n} = len(\"a\".repeat(9000000).to_upper());\n"));
    let slow: String = slow.collect();
    std::thread::scope(|scope| {
        let refusal = scope.spawn(|| server.try_to_publish("a.ds", &slow, None));
        server.publish("feed.dsf", BASE, None);
        assert_refused(refusal.join().unwrap(), 422, "ran out of time");
    });
    server.publish("a.ds", "int g = 1;", None);
}

#[test]
#[ignore = "waits for twenty seconds"]
fn a_job_of_many_short_calls_is_stopped_at_its_time_limit() {
    let directory = folder_with_slow_formulas();
    let server = Server::start(&directory);
    assert_refused(server.post("try", on_the_log("slow.dsf", SLOW)), 422, "limit of 20 seconds");
}

#[test]
#[ignore = "takes a gibibyte"]
fn a_job_is_stopped_at_its_memory_limit() {
    let row = format!("0.5,{}\n", "x".repeat(1 << 20));
    let directory = folder(&[]);
    let mut wide = std::fs::File::create(directory.path().join("log.csv")).unwrap();
    wide.write_all(b"ctr,text\n").unwrap();
    (0..600).for_each(|_| wide.write_all(row.as_bytes()).unwrap());
    let server = Server::start(&directory);
    let tried = server.post("try", on_the_log("a.dsf", "score = ctr * (text == \"a\")"));
    assert_refused(tried, 422, "limit of 1024 MiB");
    server.publish("feed.dsf", BASE, None);
}
