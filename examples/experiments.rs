//! Serves requests on several threads while good and broken overlays arrive, and loses none.

use std::error::Error;
use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use dsvm::{Engine, Expose};
use dsvm_formula::{
    Batch, Counters, Experiments, Formulas, Overlay, Schema, ScoreError, Scorer, Settings, Type,
};

#[derive(Expose)]
struct Item {
    ctr: f64,
    price: f64,
    seller: i32,
}

const BASE: &str = "
    weight = if(hour >= 19, 2, 1)
    value = log(1 + price)
    score = weight * ctr * value
";

/// Each with what it multiplies the base's scores by, if it works.
const OVERLAYS: [(&str, &str, Option<f64>); 6] = [
    ("double", "weight = 4", Some(2.0)),
    ("slip", "wieght = 4", None),
    ("half-written", "weight = if(hour >= 19, ", None),
    ("log-of-zero", "value = log(price)", None),
    ("unknown-seller", "weight = trust(seller)", None),
    ("halve", "weight = 1", Some(0.5)),
];

struct Service {
    experiments: Experiments,
    items: Vec<Item>,
    /// What the experiment platform is sending with requests now.
    current: RwLock<Option<Overlay>>,
    is_closing: AtomicBool,
}

impl Service {
    /// Serves until it is told to close, and gives the number of requests.
    fn serve(&self) -> Result<u64, ScoreError> {
        let (mut scorer, mut requests) = (Scorer::new(), 0);
        let inputs = [("hour", 20.into())];
        let batch = Batch::of(&self.items, &inputs);
        let of_base = scorer.score(self.experiments.base(), &batch)?.first().values().to_vec();
        while !self.is_closing.load(Ordering::Relaxed) {
            let overlay = self.current.read().unwrap().clone();
            let scored = self.experiments.score(&mut scorer, overlay.as_ref(), &batch)?;

            let named = OVERLAYS.iter().find(|(name, ..)| *name == scored.version());
            let factor =
                named.map_or(1.0, |(.., factor)| factor.expect("a broken overlay scores nothing"));
            let scores = scored.scores.first().values();
            assert!(scores.iter().copied().eq(of_base.iter().map(|score| score * factor)));
            requests += 1;
        }
        Ok(requests)
    }
}

/// The requests whose overlay had been compiled.
fn settled(counters: Counters) -> u64 {
    counters.by_overlay
        + counters.invalid
        + counters.failed
        + counters.timed_out
        + counters.non_finite
}

fn main() -> Result<(), Box<dyn Error>> {
    const THREADS: u64 = 4;
    let mut engine = Engine::new();
    engine.register(
        "trust",
        |seller: i32| if seller < 900 { Ok(1.0) } else { Err("no such seller") },
    )?;
    let schema = Schema::of::<Item>()?.request("hour", Type::I32);
    let base = Formulas::new(&engine, &schema, "base", BASE)?;
    let item = |id: i32| Item {
        ctr: f64::from(id % 17 + 1) / 100.0,
        price: f64::from(id % 50),
        seller: id,
    };
    let service = Service {
        experiments: Experiments::new(
            base,
            Settings::default().on_alert(|alert| println!("{alert}")),
        ),
        items: (0..1000).map(item).collect(),
        current: RwLock::new(None),
        is_closing: AtomicBool::new(false),
    };

    let served: u64 = thread::scope(|scope| {
        let servers: Vec<_> = (0..THREADS).map(|_| scope.spawn(|| service.serve())).collect();
        for (name, text, _) in OVERLAYS {
            *service.current.write().unwrap() = Some(Overlay::new(name, text));
            // Each thread may still be at a request with the overlay before.
            let enough = settled(service.experiments.counters()) + 2 * THREADS;
            while settled(service.experiments.counters()) < enough && !servers[0].is_finished() {
                thread::yield_now();
            }
        }
        service.is_closing.store(true, Ordering::Relaxed);
        servers.into_iter().map(|server| server.join().unwrap()).sum::<Result<_, _>>()
    })?;

    let counters = service.experiments.counters();
    println!("{served} requests: {counters:#?}");
    assert_eq!(served, counters.without_overlay + counters.not_loaded + settled(counters));
    assert!(
        [counters.by_overlay, counters.invalid, counters.failed, counters.non_finite]
            .iter()
            .all(|&it| it > 0)
    );
    Ok(())
}

#[test]
fn no_request_is_lost() {
    main().unwrap();
}
