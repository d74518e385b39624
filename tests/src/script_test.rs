//! Scripts that carry their own expectations, in comments.
//!
//! | Comment | Expects |
//! |---|---|
//! | `//> text` | the next line of output |
//! | `// error: text`, `// warning: text` | a diagnostic on this line whose message holds `text` |
//! | `// error: text // help: advice` | and whose help holds `advice` |
//! | `// trap: message` | the run to fail on this line, with exactly this message |
//! | `// called here` | this line to be in that failure's stack, and no unmarked one |
//! | `// exit: 3` | this value from `main`, in place of 0 |
//! | `// also C` | the C compiler to give the same output |

use std::collections::BTreeSet;

use dsvm::Diagnostics;

use crate::native::run_as_c;
use crate::tiers::{self, Outcome, Tier};

/// The line and the text of each comment that starts with `marker`.
fn marked<'a>(source: &'a str, marker: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    (1..)
        .zip(source.lines())
        .filter_map(move |(number, line)| Some((number, line.split_once(marker)?.1)))
}

/// Panics unless `source` does what its comments say, in every tier.
pub fn check(name: &str, source: &str) {
    let lines = marked(source, "//>").map(|(_, line)| line.strip_prefix(' ').unwrap_or(line));
    let output: String = lines.map(|line| format!("{line}\n")).collect();
    let expects_something =
        ["//>", "// error: ", "// trap: ", "// exit: "].iter().any(|it| source.contains(it));
    assert!(expects_something, "the script expects nothing");

    for tier in Tier::ALL {
        match tiers::run_with(tier.engine(), name, source, tier) {
            Err(diagnostics) => return check_diagnostics(source, &diagnostics),
            Ok(outcome) => {
                check_diagnostics(source, outcome.program.warnings());
                assert_eq!(
                    outcome.output, output,
                    "the output in {tier:?}, which gave {:?}",
                    outcome.result
                );
                check_result(source, &outcome, tier);
            }
        }
    }
    if source.contains("// also C") {
        assert_eq!(run_as_c(source), output, "the output as C");
    }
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
