//! Links a script in, then edits one function of it while running.

mod bindings;

use std::error::Error;

use dsvm::Instance;

use crate::bindings::Item;

const SCRIPT: &str = include_str!("../rank.ds");

fn serve() -> Result<Vec<String>, Box<dyn Error>> {
    let mut engine = bindings::engine()?;
    engine.link_aot(dsvm::aot_code!(dsvm_aot));

    let program = engine.compile("rank.ds", SCRIPT)?;
    let rank = program.function::<(&Item,), f64>("rank")?;
    let mut instance = Instance::new(&program)?;
    let mut report = || -> Result<String, Box<dyn Error>> {
        let score = instance.call(&rank, (&Item { clicks: 3.0, age_hours: 24.0, views: 4 },))?;
        let tiers = instance.counts().into_iter().map(|it| format!(", {} in {}", it.name, it.tier));
        Ok(format!("score {score}{}", tiers.collect::<String>()))
    };

    let as_built = report()?;
    let hot_fix = format!("// Old items sink faster.\n{}", SCRIPT.replace("/ 24", "/ 8"));
    program.reload(&engine, "rank.ds", &hot_fix)?;
    Ok(vec![as_built, report()?])
}

fn main() -> Result<(), Box<dyn Error>> {
    serve()?.iter().for_each(|line| println!("{line}"));
    Ok(())
}

#[test]
fn an_edited_function_and_its_callers_fall_back_and_the_rest_stay_linked() {
    let expected = [
        "score 0.75, freshness in aot, quality in aot, rank in aot, is_stale in aot",
        "score 0.375, freshness in interpreter, quality in aot, rank in interpreter, is_stale in aot",
    ];
    assert_eq!(serve().unwrap(), expected);
}
