//! A host that lets a script score its items: `cargo run -p dsvm-examples --example embed`.

use dsvm::{Engine, Instance};

const SCRIPT: &str = "
    double score(double clicks, int views) {
        return views == 0 ? 0.0 : boost(clicks / views);
    }
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut engine = Engine::new();
    engine.register("boost", |rate: f64| rate * 1.5)?;

    let program = engine.compile("score.ds", SCRIPT)?;
    let score = program.function::<(f64, i32), f64>("score")?;

    let mut instance = Instance::new(&program)?;
    let result = instance.call(&score, (3.0, 4))?;
    println!("score: {result}");
    assert_eq!(result, 1.125);
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
