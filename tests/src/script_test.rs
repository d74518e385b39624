//! Scripts that carry their own expectations, in comments.
//!
//! `docs/testing.md` lists the comments.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex};

use dsvm::{Diagnostics, Engine, Files};

use crate::native::{self, run_as_c};
use crate::tiers::{self, CompileFor, Outcome, Tier};

/// The line and the text of each comment that starts with `marker`.
fn marked<'a>(source: &'a str, marker: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    (1..)
        .zip(source.lines())
        .filter_map(move |(number, line)| Some((number, line.split_once(marker)?.1)))
}

/// Panics unless `source` does what its comments say, in every tier, with and without a collection
/// before each allocation.
pub fn check(name: &str, source: &str) {
    check_in(&Tier::ALL, &native::compiler(), name, source);
}

/// The same in `tiers`, of which the first must not need `c_compiler`.
pub fn check_in(tiers: &[Tier], c_compiler: &str, name: &str, source: &str) {
    let output = expected_output(source);
    let expects_something =
        ["//>", "// error: ", "// trap: ", "// exit: "].iter().any(|it| source.contains(it));
    assert!(expects_something, "the script expects nothing");

    for &tier in tiers.iter().filter(|tier| tier.is_available()) {
        let input = Input::default();
        let mut engine = engine(tier, &input);
        if tier == Tier::AheadOfTime {
            engine.link_c(c_compiler, name, source).unwrap();
        }
        let stressed = engine.clone().stress_the_collector().clone();
        for engine in [engine, stressed] {
            let lines = marked(source, "//< ").map(|(_, line)| line.to_owned());
            *input.lock().unwrap() = lines.collect();
            let outcome = match tiers::run_linked(engine, name, source, tier) {
                Err(diagnostics) => return check_diagnostics(source, &diagnostics),
                Ok(outcome) => outcome,
            };
            check_diagnostics(source, &outcome.program.warnings());
            let result = &outcome.result;
            assert_eq!(outcome.output, output, "the output in {tier:?}, which gave {result:?}");
            check_result(source, &outcome, tier);
        }
    }
    // Elsewhere, C's `char` may have no sign, and an emulator may not run the program.
    if source.lines().any(|line| line.ends_with("// also C")) && cfg!(target_arch = "x86_64") {
        assert_eq!(run_as_c(source), output, "the output as C");
    }
}

fn expected_output(source: &str) -> String {
    let lines = marked(source, "//>").map(|(_, line)| line.strip_prefix(' ').unwrap_or(line));
    lines.map(|line| format!("{line}\n")).collect()
}

/// Panics unless g++ makes of `source` a program that prints what its comments say.
pub fn check_as_cpp(source: &str) {
    assert_eq!(native::run_as_cpp(source), expected_output(source), "the output as C++");
}

/// The lines that a script has yet to read.
type Input = Arc<Mutex<VecDeque<String>>>;

/// An engine that can import files, and read `input`.
fn engine(tier: Tier, input: &Input) -> Engine {
    let (remaining, input) = (Arc::clone(input), Arc::clone(input));
    let mut engine = tier.engine();
    engine.set_resolver(Files::anywhere());
    engine.register("has_line", move || !remaining.lock().unwrap().is_empty()).unwrap();
    engine
        .register("read_line", move || {
            input.lock().unwrap().pop_front().ok_or("the input has ended")
        })
        .unwrap();
    engine
}

fn check_diagnostics(source: &str, diagnostics: &Diagnostics) {
    let errors = marked(source, "// error: ").map(|(line, text)| (line, true, text));
    let mut expected: Vec<_> = errors
        .chain(marked(source, "// warning: ").map(|(line, text)| (line, false, text)))
        .collect();
    for found in diagnostics.iter() {
        let is_it = |&(line, is_error, text): &(usize, bool, &str)| {
            let (message, help) = text.split_once(" // help: ").unwrap_or((text, ""));
            (line, is_error) == (found.line(), found.is_error())
                && found.message().contains(message)
                && found.help().unwrap_or_default().contains(help)
        };
        let Some(position) = expected.iter().position(is_it) else {
            panic!("line {} does not expect \"{}\":\n{diagnostics}", found.line(), found.message());
        };
        expected.remove(position);
    }
    assert!(expected.is_empty(), "not reported: {expected:?}\n{diagnostics}");
}

fn check_result(source: &str, outcome: &Outcome, tier: Tier) {
    match (&outcome.result, marked(source, "// trap: ").next()) {
        (Ok(status), None) => {
            let expected =
                marked(source, "// exit: ").next().map_or(0, |(_, text)| text.parse().unwrap());
            assert_eq!(*status, expected, "the value of main in {tier:?}");
        }
        (Err(error), Some((line, message))) => {
            let message = message.trim_end_matches(" // called here");
            assert_eq!((error.stack()[0].line, error.message()), (line, message), "in {tier:?}");
            let callers: BTreeSet<_> = error.stack()[1..]
                .iter()
                .map(|frame| frame.line)
                .filter(|&it| it != line)
                .collect();
            let expected =
                marked(source, "// called here").map(|(line, _)| line).filter(|&it| it != line);
            assert_eq!(callers, expected.collect(), "the stack in {tier:?}: {error}");
        }
        (result, expected) => {
            panic!("expected the trap {expected:?} in {tier:?}, but got {result:?}")
        }
    }
}
