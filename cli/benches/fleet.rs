//! How soon a rollback reaches 2,000 hosts, while heavy tries keep the workbench's workers busy.
//!
//! Each host is a real follower, with its own thread, connection and file.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use dsvm_follow::Follow;
use dsvm_follow::client::Client;
use dsvm_formula::{Followed, Schema, Settings, Type};
use serde_json::{Value, json};

const HOSTS: usize = 2000;
const EDITORS: usize = 6;
const ROUNDS: u64 = 5;

fn post(client: &Client, endpoint: &str, body: &Value) -> Value {
    let request = client.post(endpoint).config().timeout_global(None).build();
    let answer: Value = request.send_json(body).unwrap().body_mut().read_json().unwrap();
    assert!(answer["error"].is_null(), "{answer}");
    answer
}

fn draft(source: &str) -> Value {
    json!({ "name": "feed.dsf", "source": source, "setup": { "items": "items.csv" } })
}

/// Each uses three earlier ones.
fn many_formulas(count: usize) -> Value {
    let formula = |at: usize| format!("f{at} = sigmoid(f{} + f{} - f{})\n", at - 1, at / 2, at / 3);
    draft(&format!(
        "f0 = ctr\n{}score = f{}",
        String::from_iter((1..count).map(formula)),
        count - 1
    ))
}

fn main() {
    rlimit::increase_nofile_limit(4 * HOSTS as u64).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let items = (0..10_000).map(|id| format!("{id},{}\n", f64::from(id) / 1e4));
    std::fs::write(
        folder.path().join("items.csv"),
        "id,ctr\n".to_owned() + &String::from_iter(items),
    )
    .unwrap();
    let mut serve = Command::new(env!("CARGO_BIN_EXE_dsvm"));
    serve.arg("serve").arg(folder.path()).args(["--listen", "127.0.0.1:0"]).stdout(Stdio::piped());
    let mut server = serve.spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let [page, host_token] =
        [(); 2].map(|()| lines.next().unwrap().unwrap().rsplit(' ').next().unwrap().to_owned());
    let (url, token) = page.split_once("/#token=").unwrap();
    let client = || Client::new(&Follow::new(url, token, "", "")).unwrap();

    for (parent, source) in ["score = ctr", "score = 2 * ctr"].into_iter().enumerate() {
        let mut request = draft(source);
        (request["parent"], request["message"]) = (parent.into(), "A change".into());
        post(&client(), "publish", &request);
    }
    let start = Instant::now();
    post(&client(), "try", &many_formulas(300));
    println!("A try of 300 formulas on 10,000 items, with its graph: {:.2?}", start.elapsed());

    let ((sender, arrivals), engine) = (channel(), dsvm::Engine::new());
    let start_host = |number| {
        let (sender, file) = (sender.clone(), folder.path().join(format!(".hosts/{number}.json")));
        let follow =
            Follow::new(url, &host_token, "feed.dsf", file).host(&format!("host {number}"));
        let follow = follow.on_change(move |status| {
            _ = sender.send((number, status.running[0].version, Instant::now()))
        });
        Followed::start(follow, &engine, &Schema::new().item("ctr", Type::F64), Settings::default())
            .unwrap()
    };
    std::fs::create_dir(folder.path().join(".hosts")).unwrap();
    let hosts: Vec<_> = (0..HOSTS).map(start_host).collect();

    let (is_over, tries, heavy) =
        (AtomicBool::new(false), AtomicUsize::new(0), many_formulas(2000));
    std::thread::scope(|scope| {
        for _ in 0..EDITORS {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    _ = client()
                        .post("try")
                        .config()
                        .timeout_global(None)
                        .build()
                        .send_json(&heavy);
                    tries.fetch_add(1, Relaxed);
                }
            });
        }
        for parent in 2..2 + ROUNDS {
            std::thread::sleep(Duration::from_secs(3));
            let start = Instant::now();
            post(
                &client(),
                "rollback",
                &json!({ "name": "feed.dsf", "to": parent - 1, "parent": parent }),
            );
            let (committed, mut times) = (start.elapsed(), std::collections::HashMap::new());
            while times.len() < HOSTS {
                let (host, version, at) = arrivals.recv().unwrap();
                if version > parent {
                    times.entry(host).or_insert(at - start);
                }
            }
            let mut times = Vec::from_iter(times.into_values());
            times.sort();
            let [half, most, all] =
                [HOSTS / 2, HOSTS * 99 / 100, HOSTS].map(|count| times[count - 1]);
            println!(
                "A rollback: committed in {committed:.2?}, on half of the hosts in {half:.2?}, on 99% in {most:.2?}, on all in {all:.2?}"
            );
        }
        is_over.store(true, Relaxed);
    });
    println!("{} heavy tries ended meanwhile, beside {} hosts", tries.into_inner(), hosts.len());
    server.kill().and_then(|()| server.wait()).unwrap();
}
