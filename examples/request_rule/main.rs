//! A tokio service that decides on requests with a script. Each line that it gets is a request in
//! JSON, and each that it sends is a decision.

mod model;

use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dsvm::{Engine, Function, Instance, Program};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::model::{Decision, Request, geo};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

struct Rule {
    program: Program,
    decide: Function<(&'static Request,), Decision>,
    idle: Mutex<Vec<Instance>>,
}

fn engine() -> Result<Engine> {
    let mut engine = Engine::new();
    engine.expose::<Request>()?.expose::<Decision>()?.register("geo", geo)?;
    engine.document("geo", "Where an address is, if that is known.");
    // A call runs on the runtime's own thread, so it must be short.
    engine.set_timeout(Duration::from_millis(500));
    Ok(engine)
}

impl Rule {
    fn new() -> Result<Rule> {
        let program = engine()?.compile("rule.ds", include_str!("rule.ds"))?;
        Ok(Rule { decide: program.function("decide")?, program, idle: Mutex::default() })
    }

    fn decide(&self, request: &Request) -> Result<Decision> {
        let pooled = self.idle.lock().unwrap().pop();
        let mut instance = pooled.map_or_else(|| Instance::new(&self.program), Ok)?;
        let decision = instance.call(&self.decide, (request,));
        // Nothing of one request is left for the next.
        instance.reset()?;
        self.idle.lock().unwrap().push(instance);
        Ok(decision?)
    }
}

async fn answer(rule: Arc<Rule>, mut connection: TcpStream) -> Result<()> {
    let (input, mut output) = connection.split();
    let mut lines = BufReader::new(input).lines();
    while let Some(line) = lines.next_line().await? {
        let request = serde_json::from_str(&line).map_err(Box::from);
        let reply = match request.and_then(|request| rule.decide(&request)) {
            Ok(decision) => serde_json::to_string(&decision)?,
            Err(error) => serde_json::json!({ "error": error.to_string() }).to_string(),
        };
        output.write_all(format!("{reply}\n").as_bytes()).await?;
    }
    Ok(())
}

/// Starts the service, sends it `requests` as a client, and gives its replies.
async fn try_out(requests: &str) -> Result<String> {
    let (rule, listener) = (Arc::new(Rule::new()?), TcpListener::bind("127.0.0.1:0").await?);
    let mut client = TcpStream::connect(listener.local_addr()?).await?;
    tokio::spawn(async move {
        while let Ok((connection, _)) = listener.accept().await {
            tokio::spawn(answer(Arc::clone(&rule), connection));
        }
    });
    client.write_all(requests.as_bytes()).await?;
    client.shutdown().await?;
    let mut replies = String::new();
    client.read_to_string(&mut replies).await?;
    Ok(replies)
}

#[tokio::main]
async fn main() -> Result<()> {
    print!("{}", try_out(include_str!("requests.jsonl")).await?);
    Ok(())
}

#[test]
fn the_rules_own_tests_pass_against_the_real_bindings() {
    let tests = engine().unwrap().tests("rule.ds", include_str!("rule.ds")).unwrap();
    assert_eq!(tests.len(), 2);
    for run in tests.iter().map(dsvm::Test::run) {
        assert!(run.failure.is_none(), "{run}");
    }
}

/// `DSVM_BLESS=1` writes the file again.
#[test]
fn the_rules_authors_have_the_current_declarations() {
    let (path, current) = ("request_rule/host.dsi", engine().unwrap().declarations());
    if std::env::var_os("DSVM_BLESS").is_some() {
        std::fs::write(path, &current).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), current);
}

#[tokio::test(flavor = "multi_thread")]
async fn each_request_gets_its_decision_or_its_error() {
    let requests = include_str!("requests.jsonl");
    let without_total = requests.lines().next().unwrap().replace("total", "sum");
    let replies = try_out(&format!("{without_total}\n{requests}")).await.unwrap();
    let (error, decisions) = replies.split_once('\n').unwrap();
    assert!(error.starts_with(r#"{"error":"#) && error.contains("rule.ds"), "{error}");
    assert_eq!(
        decisions,
        r#"{"verdict":"Allow","reason":"risk 0","tags":[]}
{"verdict":"Deny","reason":"risk 100","tags":["far from home"]}
{"verdict":"Review","reason":"risk 60","tags":["unknown place"]}
{"verdict":"Deny","reason":"too young","tags":["minor"]}
"#
    );
}
