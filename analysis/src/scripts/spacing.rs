//! Whether a space stands between two tokens of one line.

use dsvm_compiler::tooling::{self, Kind, Mark};

/// A token, with an `f"..."` as one.
pub struct Word<'t> {
    pub kind: Kind,
    pub text: &'t str,
    /// The white space and the comments before it.
    pub gap: &'t str,
    pub marks: Vec<Mark>,
}

impl Word<'_> {
    pub fn has(&self, mark: Mark) -> bool {
        self.marks.contains(&mark)
    }

    /// For a `}`, that is whether its `{` does.
    pub fn is_block_brace(&self) -> bool {
        self.has(Mark::Statements) || self.has(Mark::Members)
    }

    fn is_infix(&self) -> bool {
        let is_assignment = self.kind == Kind::Equal;
        self.has(Mark::Infix) || is_assignment || self.kind == Kind::Question
    }

    /// An operator before its operand, or the `*` or the `&` of a declarator.
    fn is_prefix(&self) -> bool {
        use Kind::*;
        matches!(
            self.kind,
            Plus | Minus | Star | Ampersand | AndAnd | Bang | Tilde | PlusPlus | MinusMinus
        ) && !self.has(Mark::Joined)
    }
}

pub fn has_space(before: &Word<'_>, after: &Word<'_>) -> bool {
    is_spaced_by_style(before, after) || would_merge(before, after)
}

fn is_spaced_by_style(before: &Word<'_>, after: &Word<'_>) -> bool {
    use Kind::*;
    let takes_an_operand = matches!(before.kind, Return | Throw | Case | Else | Do);
    match (before.kind, after.kind) {
        _ if after.has(Mark::Joined) => false,
        _ if after.has(Mark::Governed) => true,
        (_, Comma | Semicolon | CloseParen | CloseBracket) | (OpenParen | OpenBracket, _) => false,
        (OpenBrace, CloseBrace) => false,
        (OpenBrace, _) => before.is_block_brace(),
        (_, CloseBrace) => after.is_block_brace(),
        (Comma | Semicolon | Colon, _) => true,
        _ if after.is_block_brace() || after.has(Mark::Start) || after.has(Mark::Aligned) => true,
        _ if before.is_infix() || after.is_infix() => true,
        _ if before.is_prefix() || before.has(Mark::CastEnd) => false,
        (Dot | Arrow | ColonColon | Less, _) | (_, Dot | Arrow | Colon | Greater) => false,
        (_, Less) => before.text == "template",
        (_, ColonColon) => before.kind.is_keyword(),
        (_, OpenParen) => {
            takes_an_operand || matches!(before.kind, If | For | While | Switch | Catch)
        }
        (_, OpenBracket) => takes_an_operand || before.kind == Auto,
        (_, OpenBrace) => takes_an_operand,
        _ => true,
    }
}

/// Whether the two would be read as other tokens if they touched, as `- -x` would.
fn would_merge(before: &Word<'_>, after: &Word<'_>) -> bool {
    let is_inert =
        |word: &Word<'_>| matches!(word.text, "(" | ")" | "[" | "]" | "{" | "}" | "," | ";");
    if is_inert(before) || is_inert(after) || before.kind == Kind::OpenInterpolation {
        return false;
    }
    let next = after.text.floor_char_boundary(4);
    let tokens = tooling::tokens(&[before.text, &after.text[..next]].concat());
    tokens[0].span.end as usize != before.text.len()
}
