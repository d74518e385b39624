//! `.dsb` files. Those in `tests/fixtures` are never rebuilt: every release must open them.

use std::io;

use dsvm::{Engine, Expose, Instance, LoadError, Phase, Program, Resolver};
use dsvm_tests::generator::generate;
use dsvm_tests::tiers::{Capture, Tier};

const FORMAT_1: &[u8] = include_bytes!("../../fixtures/format-1.dsb");
const UNKNOWN_BYTECODE: &[u8] = include_bytes!("../../fixtures/unknown-bytecode.dsb");

const MAIN: &str = r#"import "tax";
double total(const Order *order, int parts) {
    List<string> notes = {SHOP};
    print(notes[0], order->kind == Gift);
    return taxed(order->price) + 6 / parts;
}"#;

struct Tax;

impl Resolver for Tax {
    fn resolve(&self, _: &str, path: &str) -> io::Result<String> {
        Ok(format!("lib/{path}.ds"))
    }

    fn read(&self, _: &str) -> io::Result<String> {
        Ok("double taxed(double price) { return rounded(price * RATE); }".to_owned())
    }
}

#[derive(Clone, Copy, Expose)]
#[repr(u8)]
enum Kind {
    Plain,
    Gift,
}

#[derive(Expose)]
#[repr(C)]
struct Order {
    price: f64,
    kind: Kind,
}

/// It has no resolver.
fn host(rate: f64) -> Engine {
    let mut engine = Engine::new();
    engine.allow_output().expose::<Order>().unwrap().register("rounded", f64::round).unwrap();
    engine.constant("RATE", rate).unwrap().constant("SHOP", "caf\u{e9} \"one\"").unwrap();
    engine
}

fn build() -> Vec<u8> {
    host(1.25).interface().compile("shop.ds", MAIN, Some(&Tax)).unwrap().to_dsb()
}

fn load_both_ways(engine: &Engine, file: &[u8]) -> [Result<Program, LoadError>; 2] {
    // SAFETY: dsvm wrote each file of these tests, and no checksum is mended after damage.
    [engine.load(file), unsafe { engine.load_trusted(file) }]
}

/// Says whether each way of loading compiled the source.
fn assert_runs(engine: &Engine, file: &[u8]) -> [bool; 2] {
    load_both_ways(engine, file).map(Result::unwrap).map(|program| {
        let total = program.function::<(&Order, i32), f64>("total").unwrap();
        let (mut instance, output) = (Instance::new(&program).unwrap(), Capture::default());
        instance.set_output(output.clone());
        let order = Order { price: 10.0, kind: Kind::Gift };
        assert_eq!(instance.call(&total, (&order, 2)).unwrap(), 16.0);
        assert_eq!(output.text(), "caf\u{e9} \"one\" true\n");
        let report = instance.call(&total, (&order, 0)).unwrap_err().report(false);
        assert!(report.contains("shop.ds:5:") && report.contains("+ 6 / parts;"), "{report}");
        !program.timings()[Phase::Parse].is_zero()
    })
}

#[test]
fn a_file_holds_its_imports_and_is_the_same_each_time() {
    assert_eq!(assert_runs(&host(1.25), &build()), [true, false]);
    assert_eq!(build(), build());
}

#[test]
fn the_fixture_opens() {
    assert_runs(&host(1.25), FORMAT_1);
}

#[test]
fn a_file_with_an_unknown_bytecode_version_runs_from_its_source() {
    assert_eq!(assert_runs(&host(1.25), UNKNOWN_BYTECODE), [true, true]);
}

#[test]
fn every_cut_and_every_changed_byte_is_refused() {
    let (engine, file) = (host(1.25), build());
    let reasons = |file: &[u8]| load_both_ways(&engine, file).map(|it| it.unwrap_err().to_string());
    for at in 0..file.len() {
        assert!(reasons(&file[..at]).iter().all(|it| it.contains("truncated")), "{at}");
        let mut changed = file.clone();
        changed[at] ^= 0x10;
        let expected = match at {
            0..8 => "not a dsvm bytecode file",
            8..12 => "this release reads format 1",
            12..20 => "it is ",
            _ => "checksum does not match",
        };
        assert!(reasons(&changed).iter().all(|it| it.contains(expected)), "{at}");
    }
    assert!(reasons(&[&file[..], b"\n"].concat())[0].contains("damaged"));
    assert!(reasons(MAIN.as_bytes())[0].contains("not a dsvm bytecode file"));
}

#[test]
fn only_the_bindings_that_it_uses_must_be_the_same() {
    mod moved {
        #[derive(dsvm::Expose)]
        #[repr(C)]
        pub struct Order {
            pub id: i64,
            pub price: f64,
        }
    }
    let file = build();
    let mut larger = Engine::new();
    larger.register("first", || 1).unwrap().register("rounded", |n: i32| n).unwrap();
    larger.expose::<Order>().unwrap().register("rounded", f64::round).unwrap();
    larger.constant("RATE", 1.25).unwrap().constant("SHOP", "caf\u{e9} \"one\"").unwrap();
    let silent = larger.clone();
    assert_runs(larger.allow_output(), &file);

    let moved = Engine::new().expose::<moved::Order>().unwrap().clone();
    for (engine, built_for, found) in [
        (host(1.5), "const double RATE = 1.25;", "const double RATE = 1.5;"),
        (moved, "double price @ 0;", "double price @ 8;"),
        (silent, "output;", "no such binding"),
    ] {
        for outcome in load_both_ways(&engine, &file) {
            let Err(LoadError::BindingsDiffer(reason)) = outcome else { panic!("{outcome:?}") };
            let (theirs, ours) = reason.split_once("this one has").unwrap();
            assert!(theirs.contains(built_for) && ours.contains(found), "{reason}");
        }
    }
}

#[test]
fn stored_bytecode_is_what_was_compiled() {
    let engine = Tier::Interpreter.engine();
    let interface = engine.interface();
    for source in (0..60).map(generate) {
        let file = interface.compile("a.ds", &source, None).unwrap().to_dsb();
        let [compiled, stored] = load_both_ways(&engine, &file).map(Result::unwrap);
        assert!(stored.timings()[Phase::Parse].is_zero());
        for stage in [dsvm::Stage::Bytecode, dsvm::Stage::Ir] {
            assert_eq!(stored.dump(stage), compiled.dump(stage));
        }
    }
}
