//! Threads rank their own items with one script, which is replaced while they work:
//! `cargo run -p dsvm-examples --example ranking_service`.

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use dsvm::{Engine, Expose, Function, Instance, RuntimeError};

#[derive(Expose)]
struct Item {
    id: i32,
    clicks: f64,
    price: f64,
}

const BY_CLICKS: &str = "double score(const Item *item) { return item->clicks; }";
const BY_REVENUE: &str = "double score(const Item *item) { return item->clicks * item->price; }";
const WITH_TYPO: &str = "double score(const Item *item) { return item->clikcs; }";

const MOST_CLICKED: i32 = 999;
const MOST_EARNING: i32 = 500;

/// One request: the id of the best item.
fn best(
    instance: &mut Instance,
    score: &Function<(&Item,), f64>,
    items: &[Item],
) -> Result<i32, RuntimeError> {
    instance.set_deadline(Instant::now() + Duration::from_secs(10));
    let mut best = (f64::NEG_INFINITY, -1);
    for item in items {
        let score = instance.call(score, (item,))?;
        if score > best.0 {
            best = (score, item.id);
        }
    }
    Ok(best.1)
}

fn main() -> Result<(), Box<dyn Error>> {
    let item = |id| Item { id, clicks: f64::from(id), price: f64::from(1000 - id) };
    let items: Vec<Item> = (0..1000).map(item).collect();

    let mut engine = Engine::new();
    engine.expose::<Item>()?;
    let program = engine.compile("score.ds", BY_CLICKS)?;
    let score = program.function::<(&Item,), f64>("score")?;

    let is_serving = AtomicBool::new(true);
    let (answers, answered) = mpsc::sync_channel(4);
    thread::scope(|scope| {
        for _ in 0..4 {
            let (mut instance, answers) = (Instance::new(&program)?, answers.clone());
            let (score, items, is_serving) = (&score, &items, &is_serving);
            scope.spawn(move || {
                while is_serving.load(Ordering::Relaxed) {
                    // An answer that nobody is waiting for is dropped.
                    _ = answers.try_send(best(&mut instance, score, items));
                }
            });
        }

        let operate = || -> Result<(), Box<dyn Error>> {
            for (source, winner) in
                [(BY_REVENUE, MOST_EARNING), (WITH_TYPO, MOST_EARNING), (BY_CLICKS, MOST_CLICKED)]
            {
                if let Err(refusal) = program.reload(&engine, "score.ds", source) {
                    println!("the last good version goes on serving, because of\n{refusal}");
                }
                while answered.recv()?? != winner {}
                println!("item {winner} ranks first");
            }
            Ok(())
        };
        let outcome = operate();
        is_serving.store(false, Ordering::Relaxed);
        outcome
    })
}

#[test]
fn it_runs() {
    main().unwrap();
}
