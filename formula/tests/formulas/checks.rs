//! What is refused at load, with the message and the place.

use dsvm::{Diagnostics, Engine};
use dsvm_formula::{Formulas, Schema, Source, Type, Usage};

use crate::support::{assert_maps, doubles, library, load};

fn engine() -> Engine {
    let mut engine = Engine::new();
    engine.register("boost", |x: f64, _: &str| x).unwrap();
    engine.register("label", |_: f64| String::new()).unwrap();
    engine.set_resolver(library("double _inner(double x) { return x; }"));
    engine
}

fn schema() -> Schema {
    let odd = ["Click-Rate", "price/hour", "cost(usd)", "log(hour)"];
    doubles(&odd).item("price", Type::F64).item("city", Type::Text).request("hour", Type::I32)
}

fn summary(errors: &Diagnostics) -> String {
    let lines = errors.iter().filter(|it| it.is_error()).map(|error| {
        let help = error.help().map(|help| format!(" ({help})")).unwrap_or_default();
        format!("{}:{}:{}: {}{help}\n", error.file(), error.line(), error.column(), error.message())
    });
    lines.collect()
}

/// Each case in `cases` is some lines of formulas, then its errors, each after `> `.
fn assert_refused(cases: &str, load: impl Fn(&str) -> Result<Formulas, Diagnostics>) {
    let mut differences = String::new();
    for case in cases.split("\n\n") {
        let (errors, text): (Vec<_>, Vec<_>) =
            case.lines().partition(|line| line.starts_with("> "));
        let text = text.join("\n");
        let expected: String = errors.iter().map(|line| format!("{}\n", &line[2..])).collect();
        let found = load(&text).map_or_else(|errors| summary(&errors), |_| "it loads\n".to_owned());
        if found != expected {
            differences += &format!("{text}\nfound: {found}expected: {expected}\n");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

fn assert_bases_refused(cases: &str) {
    assert_refused(cases, |text| Formulas::new(&engine(), &schema(), "a.dsf", text));
}

#[test]
fn bad_syntax() {
    assert_bases_refused(include_str!("refusals/syntax.txt"));
}

#[test]
fn numbers_as_prose_has_them() {
    assert_bases_refused(include_str!("refusals/numbers.txt"));
}

#[test]
fn arithmetic_that_is_only_like_prose_is_read() {
    for (expression, expected) in [
        ("10%x + x%3 + 7 % -x + 10 % (x)", 8.0),
        ("clamp(x,0,100) + if(x,1,500) + max(1,2,3) + min(x, 1, 500)", 9.0),
        ("x in [100,200,\n4,300,]", 1.0),
        ("2024 - 1 - 1 + 3600/24/5 + 1/24/60 * 0", 2052.0),
        ("x * 100000000000000000000000 / 1e23 + (x == 18446744073709551616)", 4.0),
    ] {
        assert_maps(&format!("y = {expression}"), &[4.0], &[expected]);
    }
    load(&engine(), &schema(), "y = `Click-Rate` + price / hour + log(hour)");
}

#[test]
fn bad_names_and_cycles() {
    assert_bases_refused(include_str!("refusals/names.txt"));
}

#[test]
fn bad_types_and_calls() {
    assert_bases_refused(include_str!("refusals/types.txt"));
}

#[test]
fn bad_groups_collections_functions_and_parameters() {
    assert_bases_refused(include_str!("refusals/ranking.txt"));
}

#[test]
fn bad_overlays() {
    let base = load(&engine(), &schema(), "weight = 2\nlift = weight * price\nscore = lift + 1");
    assert_refused(include_str!("refusals/overlays.txt"), |text| base.with_overlay("b.dsf", text));
}

#[test]
fn a_place_is_the_same_after_a_byte_order_mark_and_crlf() {
    let errors = Formulas::new(&engine(), &schema(), "a.dsf", "\u{feff}a = b\r\nc = a + 价格\r\n");
    let places: Vec<_> = errors.unwrap_err().iter().map(|it| (it.line(), it.column())).collect();
    assert_eq!(places, [(1, 5), (2, 9)]);
}

#[test]
fn outputs_must_exist() {
    let source = Source::parse(&engine(), "a.dsf", "score = 1").unwrap();
    let errors = source.with_outputs(&["scroe"]).unwrap_err().to_string();
    assert!(errors.contains("there is no formula `scroe` to be an output"), "{errors}");
    assert!(errors.contains("did you mean `score`?"), "{errors}");
    assert!(source.with_outputs(&[]).unwrap_err().to_string().contains("no output is asked for"));
}

#[test]
fn a_source_says_what_it_needs() {
    let text = "y = boost(a, b) + (c == 'x') + (d == e) + missing(f) + pi\nz = g";
    let source = Source::parse(&engine(), "a.dsf", text).unwrap().with_outputs(&["y"]).unwrap();
    let needs = source.needs();
    assert_eq!(needs.iter().map(|it| it.name()).collect::<String>(), "abcdef");
    let usages: Vec<_> = needs.iter().map(|it| it.usage()).collect();
    assert_eq!(usages[..3], [Usage::Number, Usage::Text, Usage::Text]);
    assert!(matches!(usages[3..], [d @ Usage::Either { .. }, e, f] if d == e && d != f));
    assert_eq!(Formulas::load(&source, &source.assumed_schema()).unwrap().inputs().len(), 6);
}

#[test]
fn no_cut_or_slip_in_a_sample_panics() {
    let text: Vec<char> = crate::samples::FEED.chars().collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let (engine, mut outcomes) = (Engine::new(), [0; 2]);
    for _ in 0..500 {
        let mut changed = text[..rng.usize(text.len() / 2..text.len())].to_vec();
        let at = rng.usize(..changed.len());
        changed[at] = rng.choice("()[],?:=\"'`\\\n#.e-!^价\0".chars().collect::<Vec<_>>()).unwrap();
        let loaded = Source::parse(&engine, "a.dsf", &String::from_iter(changed))
            .and_then(|source| Formulas::load(&source, &source.assumed_schema()));
        if let Err(errors) = &loaded {
            assert!(errors.iter().all(|error| error.file() == "a.dsf"), "{errors}");
        }
        outcomes[usize::from(loaded.is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 20), "{outcomes:?}");
}
