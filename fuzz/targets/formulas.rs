//! Any text is refused with a message, or else scores the same in either tier. What follows a line
//! of `---` is an overlay.

#![no_main]

use dsvm::{Diagnostics, Engine, JitMode};
use dsvm_formula::{Batch, Formulas, Schema, Scorer, Source, Type, Usage, Value};

const REALS: [f64; 9] = [0.5, -0.0, f64::NAN, 3.0, f64::INFINITY, -2.5, 1e300, 0.0, 5e-324];
const FLOATS: [f32; 9] = [0.1, 1.0, f32::NAN, -7.0, 0.0, 3e38, 2.0, -0.0, 50.0];
const INTEGERS: [i64; 9] = [0, 1, -1, 7, i64::MAX, i64::MIN, 1 << 53, 3, 14];
const TEXTS: [&str; 9] = ["", "a", "book", "a", "\"", "b", "é", "", "toy"];
const GAPS: [bool; 9] = [false, true, false, false, false, false, true, false, false];

/// The length of its name chooses each input's type.
fn input(name: &str, usage: Usage, schema: Schema) -> (Schema, Value<'static>) {
    match (usage, name.len() % 5) {
        (Usage::Text, _) => (schema.item(name, Type::Text), (&TEXTS).into()),
        (_, 0) => (schema.item(name, Type::I64), (&INTEGERS).into()),
        (_, 1) => (schema.item(name, Type::F64), (&REALS).into()),
        (_, 2) => (schema.item(name, Type::F64), Value::from(&REALS).with_missing(&GAPS)),
        (_, 3) => (schema.item(name, Type::F32), (&FLOATS).into()),
        _ => (schema.request(name, Type::I32), 20.into()),
    }
}

fn score(text: &str, mode: JitMode) -> Result<String, Diagnostics> {
    let (base, overlay) = text.split_once("\n---\n").map_or((text, None), |it| (it.0, Some(it.1)));
    let base = Source::parse(Engine::new().set_jit(mode), "base.dsf", base)?;
    let source = overlay.map_or(Ok(base.clone()), |it| base.with_overlay("overlay.dsf", it))?;
    let (needs, mut schema, mut inputs) = (source.needs(), Schema::new(), Vec::new());
    for need in &needs {
        let value;
        (schema, value) = input(need.name(), need.usage(), schema);
        inputs.push((need.name(), value));
    }
    let (formulas, batch) = (Formulas::load(&source, &schema)?, Batch::new(REALS.len(), &inputs));
    let mut scorer = Scorer::new();
    let scores = match scorer.score(&formulas, &batch) {
        Err(error @ dsvm_formula::ScoreError::Rounded { .. }) => return Ok(error.to_string()),
        outcome => outcome.unwrap(),
    };
    if mode == JitMode::Off {
        assert!(!formulas.explain(&batch, 1).unwrap().to_json().is_empty());
        assert!(source.to_dot().starts_with("digraph"));
        assert!(overlay.is_some() || source.changes_from(&base).is_empty());
    }
    let values =
        scores.outputs().flat_map(|output| (0..REALS.len()).map(move |item| output.get(item)));
    Ok(format!("{:?}", values.collect::<Vec<_>>()))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    match score(&text, JitMode::Off) {
        Ok(expected) => assert_eq!(score(&text, JitMode::Eager).unwrap(), expected),
        // A fault in generated code would be reported in that code.
        Err(errors) => assert!(
            !errors.to_string().is_empty() && errors.iter().all(|it| it.file().ends_with(".dsf")),
            "{errors}"
        ),
    }
});
