//! Every question, at many places of every file, after cutting and mangling it. None may panic or hang.

use std::time::{Duration, Instant};

use dsvm_analysis::Analysis;

use crate::files_of_the_repository;

const SCRAPS: [&str; 24] = [
    "(",
    ")",
    "{",
    "}",
    "[",
    "]",
    "<",
    ">",
    ".",
    "->",
    "::",
    ";",
    ",",
    "=",
    "\"",
    "`",
    "/*",
    "f\"{",
    "\n",
    "\r",
    "点😀",
    "test ",
    "auto ",
    "template <",
];

fn mangled(text: &str, random: &mut fastrand::Rng) -> (String, usize) {
    let start = text.floor_char_boundary(random.usize(..=text.len()));
    let end = text.floor_char_boundary(start + random.usize(..60));
    let (before, part, after) = (&text[..start], &text[start..end], &text[end..]);
    let text = match random.u8(..6) {
        0 => before.to_owned(),
        1 => [before, after].concat(),
        2 => [before, part, part, after].concat(),
        3 => [part, after].concat(),
        4 => [before, &after[after.find('\n').unwrap_or(0)..]].concat(),
        _ => [before, SCRAPS[random.usize(..SCRAPS.len())], part, after].concat(),
    };
    (text, start)
}

fn ask_everything(seed: u64, rounds: usize) {
    let (mut random, mut answers) = (fastrand::Rng::with_seed(seed), [0; 2]);
    for (name, whole, context) in files_of_the_repository() {
        for round in 0..rounds {
            let ((text, cut), start) = (mangled(&whole, &mut random), Instant::now());
            let ask = std::panic::AssertUnwindSafe(|| {
                let analysis = Analysis::new(&name, &text, context.clone());
                for offset in [cut, random.usize(..=text.len())] {
                    answers[0] += usize::from(!analysis.completions(offset).items.is_empty());
                    analysis.signatures(offset);
                }
                for offset in (0..text.len()).step_by(7) {
                    answers[1] += usize::from(analysis.hover(offset).is_some());
                    analysis.definitions(offset);
                }
                analysis.problems();
                analysis.symbols();
                assert!(analysis.colours().is_sorted_by(|a, b| a.0.end <= b.0.start));
                if let Ok(formatted) = analysis.formatted() {
                    crate::formatting::assert_faithful(
                        &name,
                        analysis.text(),
                        &formatted,
                        &context,
                    );
                }
            });
            assert!(
                std::panic::catch_unwind(ask).is_ok(),
                "{name}, round {round}, cut at {cut}:\n{text}"
            );
            // Far above any answer's time, so that only a search that has run away fails.
            assert!(start.elapsed() < Duration::from_secs(60), "{name}, round {round}");
        }
    }
    assert!(answers[0] > 100 * rounds && answers[1] > 1000 * rounds, "{answers:?}");
}

#[test]
fn no_question_fails_on_mangled_text() {
    ask_everything(1, 2);
}

#[test]
#[ignore = "it takes a minute"]
fn nor_on_much_more() {
    ask_everything(std::env::var("MANGLING_SEED").map_or(2, |it| it.parse().unwrap()), 25);
}

#[test]
fn nor_on_text_that_nests_without_end() {
    for piece in
        ["f(", "a.b(", "[] { 1 + ", "if (x) ", "{", "x[", "List<", "test \"a\" {", "assert(a && ("]
    {
        let text = format!("void f() {{ {} a.", piece.repeat(3000));
        let (analysis, _) = crate::script(&text);
        assert!(!analysis.problems().is_empty());
        analysis.completions(text.len());
        analysis.signatures(text.len());
    }
    let calls = format!("int f(int n) {{ return {}n${}; }}", "f(1, ".repeat(60), ")".repeat(60));
    let (analysis, offset) = crate::script(&calls);
    analysis.completions(offset);
}
