//! A host that scores by whatever a workbench has published, and prints each change.
//!
//! Start `dsvm serve examples/formulas` and publish `feed.dsf`. Then run this with the workbench's
//! address and a file in which to keep the last good version, and its read-only token in `DSVM_TOKEN`.

use std::error::Error;
use std::time::Duration;

use dsvm_follow::Follow;
use dsvm_formula::{Batch, Followed, Schema, Scorer, Settings, Type};

const FEATURES: [(&str, f64); 9] = [
    ("ctr", 0.12),
    ("cvr", 0.04),
    ("like_rate", 0.08),
    ("dwell_s", 45.0),
    ("price", 30.0),
    ("age_hours", 6.0),
    ("quality", 0.8),
    ("category", 14.0),
    ("stock", 7.0),
];
const REQUEST: [(&str, i32); 3] = [("wanted_category", 14), ("user_days", 12), ("hour", 20)];

fn main() -> Result<(), Box<dyn Error>> {
    let [_, url, file] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: following URL FILE".into());
    };
    let schema = FEATURES.iter().fold(Schema::new(), |all, it| all.item(it.0, Type::F64));
    let schema = REQUEST.iter().fold(schema, |all, it| all.request(it.0, Type::I32));

    let follow = Follow::new(url, &std::env::var("DSVM_TOKEN")?, "feed.dsf", file)
        .host("example-ranker")
        .on_change(|status| eprintln!("{status:?}"));
    let feed = Followed::start(follow, &dsvm::Engine::new(), &schema, Settings::default())?;

    let columns = FEATURES.iter().map(|(name, value)| (*name, std::slice::from_ref(value).into()));
    let inputs: Vec<_> = columns.chain(REQUEST.map(|(name, value)| (name, value.into()))).collect();
    let (mut scorer, mut printed) = (Scorer::new(), String::new());
    loop {
        let scored =
            feed.score(&mut scorer, Some("feed-experiment.dsf"), &Batch::new(1, &inputs))?;
        let line = format!("{} scores {:.4}", scored.version(), scored.scores.first().values()[0]);
        if line != printed {
            println!("{line}");
            printed = line;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}
