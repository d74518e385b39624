//! Which formulas are outputs, and which of those ranks.

use dsvm::Engine;
use dsvm_formula::Source;

use crate::support::assert_maps;

fn parse(text: &str) -> Source {
    Source::parse(&Engine::new(), "base.dsf", text).unwrap()
}

#[test]
fn score_ranks_wherever_it_stands() {
    let text = "debug = -x\nscore = 2 * x";
    assert_maps(text, &[1.0, 2.0], &[2.0, 4.0]);
    assert_eq!(parse(text).ranked_by(), Some("score"));
    assert_eq!(Vec::from_iter(parse(text).outputs()), ["score", "debug"]);
}

#[test]
fn score_ranks_even_if_another_formula_uses_it() {
    let source = parse("score = 2 * x\ndebug = -score");
    assert_eq!(Vec::from_iter(source.outputs()), ["score", "debug"]);
    assert_eq!(source.with_overlay("b.dsf", "score = x").unwrap().ranked_by(), Some("score"));
}

#[test]
fn among_other_outputs_the_caller_chooses() {
    let source = parse("a = x\nb = -x");
    assert_eq!(source.ranked_by(), None);
    assert_eq!(source.with_overlay("b.dsf", "a = 2 * x").unwrap().ranked_by(), None);
    let chosen = source.with_outputs(&["b", "a"]).unwrap();
    assert_eq!(chosen.ranked_by(), Some("b"));
    assert_eq!(chosen.with_overlay("b.dsf", "a = 2 * x").unwrap().ranked_by(), Some("b"));
    assert_eq!(parse("half = x / 2\nonly = half").ranked_by(), Some("only"));
}

#[test]
fn named_outputs_must_use_all_of_an_overlay() {
    let overlaid = parse("w = 2\ny = x\nscore = w * y").with_overlay("b.dsf", "w = 3").unwrap();
    let errors = overlaid.with_outputs(&["y"]).unwrap_err();
    assert!(errors.to_string().contains("no output uses `w`"), "{errors}");
    assert!(overlaid.with_outputs(&["y", "w"]).is_ok());
}
