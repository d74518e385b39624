//! Runs the examples of the formula reference.

use dsvm_formula::{Batch, Formulas, Schema, Scope, Scorer, Shape, Source, Type, Value};

#[test]
fn each_formula_gives_what_its_comment_says() {
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/formulas.md"))
            .unwrap();
    let columns = [
        ("id", Type::I64),
        ("clicks", Type::I32),
        ("views", Type::I32),
        ("price", Type::F64),
        ("kind", Type::Text),
        ("seller", Type::I32),
    ];
    let schema = columns.iter().fold(Schema::new(), |schema, &(name, ty)| schema.item(name, ty));
    let schema = schema
        .request("hour", Type::I32)
        .input_of("tags", Scope::Item, Shape::List, Type::Text)
        .input_of("vector", Scope::Item, Shape::List, Type::F32)
        .input_of("liked", Scope::Request, Shape::List, Type::Text)
        .input_of("query", Scope::Request, Shape::List, Type::F32);
    let tags: [&[&str]; 3] = [&["new", "sale"], &[], &["sale"]];
    let inputs = [
        ("id", (&[(1_i64 << 53) + 1, 1 << 53, 7]).into()),
        ("clicks", (&[3, 1, 0]).into()),
        ("views", (&[8, 2, 4]).into()),
        ("price", Value::from(&[40.0, 0.0, 0.0]).with_missing(&[false, true, false])),
        ("kind", (&["book", "game", "toy"]).into()),
        ("hour", 20.into()),
        ("seller", (&[1, 2, 1]).into()),
        ("tags", Value::lists(&tags)),
        ("vector", Value::rows(&[3.0_f32, 4.0, 0.0, 2.0, 1.0, 0.0], 2)),
        ("liked", Value::list(&["toy", "new"])),
        ("query", Value::list(&[1.0_f32, 0.0])),
    ];
    let blocks: Vec<_> =
        manual.split("```dsf\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let names = block
            .lines()
            .filter(|line| !line.starts_with(' ') && (line.contains("#>") || line.ends_with('*')))
            .map(|line| line.split(' ').next().unwrap());
        let source = Source::parse(&dsvm::Engine::new(), "manual.dsf", block).unwrap();
        let formulas =
            Formulas::load(&source.with_outputs(&names.collect::<Vec<_>>()).unwrap(), &schema)
                .unwrap();
        let mut scorer = Scorer::new();
        let scores = scorer.score(&formulas, &Batch::new(3, &inputs)).unwrap();
        let show =
            |value: Option<f64>| value.map_or("missing".to_owned(), |value| value.to_string());
        let found: Vec<_> = scores
            .outputs()
            .map(|output| [0, 1, 2].map(|item| show(output.get(item))).join(", "))
            .collect();
        let expected: Vec<_> =
            block.lines().filter_map(|line| Some(line.split_once("#> ")?.1)).collect();
        assert_eq!(found, expected, "{block}");
    }
}
