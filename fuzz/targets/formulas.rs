//! Any text is refused with a message, or else scores the same in either tier. What follows a line
//! of `---` is an overlay.

#![no_main]

mod editing;

use dsvm::{Diagnostics, Engine, JitMode};
use dsvm_formula::{
    Batch, Formulas, Need, Schema, Scope, ScoreError, Scorer, Shape, Source, Type, Usage, Value,
};

const REALS: [f64; 9] = [0.5, -0.0, f64::NAN, 3.0, f64::INFINITY, -2.5, 1e300, 0.0, 5e-324];
const FLOATS: [f32; 9] = [0.1, 1.0, f32::NAN, -7.0, 0.0, 3e38, 2.0, -0.0, 50.0];
const INTEGERS: [i64; 9] = [0, 1, -1, 7, i64::MAX, i64::MIN, 1 << 53, 3, 14];
const TEXTS: [&str; 9] = ["", "a", "book", "a", "\"", "b", "é", "", "toy"];
const GAPS: [bool; 9] = [false, true, false, false, false, false, true, false, false];

const KEYS: [&str; 3] = ["", "a", "book"];
const ID_LISTS: [&[i64]; 9] =
    [&[], &[1], &[7, 7], &[0, -1, 3], &[], &[i64::MAX], &[14], &[3, 1], &[1]];
const TEXT_LISTS: [&[&str]; 9] =
    [&[], &["a"], &["a", "a"], &["é", ""], &[], &["book"], &["b"], &[""], &["toy"]];

/// A list, an embedding or a map, of the type that its uses suggest. The length of its name chooses its scope.
fn collection(need: &Need, schema: Schema) -> (Schema, Value<'static>) {
    let ((shape, ty), is_shared) = (need.assumed(), need.name().len().is_multiple_of(2));
    let (scope, value) = match (shape, ty) {
        (Shape::List, Type::F64) if is_shared => (Scope::Request, Value::list(&REALS[3..4])),
        (Shape::List, Type::F64) => (Scope::Item, Value::rows(&REALS, 1)),
        (Shape::List, Type::Text) if is_shared => (Scope::Request, Value::list(&TEXTS)),
        (Shape::List, Type::Text) => (Scope::Item, Value::lists(&TEXT_LISTS)),
        (Shape::List, _) if is_shared => (Scope::Request, Value::list(&INTEGERS)),
        (Shape::List, _) => (Scope::Item, Value::lists(&ID_LISTS)),
        (Shape::Map { key: Type::Text }, Type::Text) => {
            (Scope::Request, Value::map(&KEYS, &TEXTS[2..5]))
        }
        (Shape::Map { key: Type::Text }, Type::F64) => {
            (Scope::Request, Value::map(&KEYS, &REALS[..3]))
        }
        (Shape::Map { key: Type::Text }, _) => (Scope::Request, Value::map(&KEYS, &INTEGERS[..3])),
        (_, Type::Text) => (Scope::Request, Value::map(&INTEGERS, &TEXTS)),
        (_, Type::F64) => (Scope::Request, Value::map(&INTEGERS, &REALS)),
        _ => (Scope::Request, Value::map(&INTEGERS, &INTEGERS)),
    };
    (schema.input_of(need.name(), scope, shape, ty), value)
}

/// The length of its name chooses each input's type.
fn input(need: &Need, schema: Schema) -> (Schema, Value<'static>) {
    let name = need.name();
    match (need.usage(), name.len() % 5) {
        _ if need.assumed().0 != Shape::Single => collection(need, schema),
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
        (schema, value) = input(need, schema);
        inputs.push((need.name(), value));
    }
    let (formulas, batch) = (Formulas::load(&source, &schema)?, Batch::new(REALS.len(), &inputs));
    let mut scorer = Scorer::new();
    let scores = match scorer.score(&formulas, &batch) {
        Err(error @ (ScoreError::Rounded { .. } | ScoreError::Lengths { .. })) => {
            return Ok(error.to_string());
        }
        outcome => outcome.unwrap(),
    };
    if mode == JitMode::Off {
        assert!(!formulas.explain(&batch, 1).unwrap().to_json().is_empty());
        assert!(source.to_dot().starts_with("digraph"));
        assert!(overlay.is_some() || source.changes_from(&base).is_empty());
    }
    let values = scores.outputs().flat_map(|output| {
        (0..REALS.len()).map(move |item| (output.get(item), output.is_dropped(item)))
    });
    Ok(format!("{:?}", values.collect::<Vec<_>>()))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    if bytes.len().is_multiple_of(4) {
        editing::ask("a.dsf", &text);
    }
    match score(&text, JitMode::Off) {
        Ok(expected) => assert_eq!(score(&text, JitMode::Eager).unwrap(), expected),
        // A fault in generated code would be reported in that code.
        Err(errors) => assert!(
            !errors.to_string().is_empty() && errors.iter().all(|it| it.file().ends_with(".dsf")),
            "{errors}"
        ),
    }
});
