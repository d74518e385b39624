//! Seeing into formulas: one item's values, the graph, and what an overlay changes.

mod contributions;
mod diff;
mod drawing;
mod effect;
mod explain;
mod explanation;

pub use self::diff::Change;
pub use self::effect::{Effect, RankMove};
pub(crate) use self::explain::Explainer;
pub use self::explanation::{Explained, Explanation, Step};

/// Names and formulas as they are shown: with no control character but the ends of lines, since a
/// terminal would obey one.
fn printable(text: &str) -> String {
    let mut shown = String::new();
    for character in text.replace("\r\n", "\n").chars() {
        match character {
            '\n' | '\r' => shown.push('\n'),
            '\t' => shown.push(' '),
            _ if character.is_control() => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown
}
