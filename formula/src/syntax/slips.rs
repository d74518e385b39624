//! Syntax errors, with what to write in place of another language's habit.

use dsvm_compiler::diagnostic::Diagnostic;
use dsvm_compiler::source::Span;

use super::lexer::{Kind, Token};

pub fn unexpected(expected: &str, before: Token<'_>, found: Token<'_>) -> Diagnostic {
    let described = match found.kind {
        Kind::LineEnd => "the end of the line".to_owned(),
        Kind::FileEnd => "the end of the file".to_owned(),
        // It may be invisible.
        Kind::Symbol if !found.text.chars().all(|it| it.is_ascii_graphic()) => {
            format!("`{}`", found.text.escape_debug())
        }
        _ => format!("`{}`", found.text),
    };
    let span = if matches!(found.kind, Kind::LineEnd | Kind::FileEnd) {
        before.span.after()
    } else {
        found.span
    };
    Diagnostic::error(span, format!("expected {expected}, found {described}"))
        .maybe_help(help(expected, before, found))
}

pub fn chained_comparison(second: Token<'_>) -> Box<Diagnostic> {
    let error = Diagnostic::error(second.span, "comparisons cannot be chained");
    error.help("write `a < b && b < c`").into()
}

/// C would negate the left side, and Python and SQL the whole.
pub fn not_before_comparison(left: Span, operator: Token<'_>) -> Box<Diagnostic> {
    let operator = operator.text;
    let error = Diagnostic::error(left, format!("`!` before `{operator}` can be read in two ways"));
    error.help(format!("write `!(a {operator} b)`, or `(!a) {operator} b`")).into()
}

fn help(expected: &str, before: Token<'_>, found: Token<'_>) -> Option<String> {
    /// From a full-width form to its ASCII.
    const FULL_WIDTH_OFFSET: u32 = 0xfee0;
    if let Some(wide @ '\u{ff01}'..='\u{ff5e}') = found.text.chars().next() {
        return char::from_u32(wide as u32 - FULL_WIDTH_OFFSET)
            .map(|plain| format!("this is a full-width character: write `{plain}`"));
    }
    let advice = match (before.text, &*found.text.to_lowercase()) {
        (_, "//") => "a comment starts with `#`",
        (_, "+" | "-" | "*" | "/" | "&&" | "||" | "?" | ":") if before.kind == Kind::LineEnd => {
            "to continue a formula, end the line before with the operator, or put it all in brackets"
        }
        ("drop" | "filter", _) if expected == "`=`" => "write `drop if condition`",
        ("in", "(") => "write `x in [1, 2, 3]`",
        ("%", _) if expected == "a value" => "`%` is the remainder; for 5% write 0.05",
        (_, "=") => "write `==` to compare; each formula takes a line of its own",
        (_, "and" | "&") => "write `&&`",
        (_, "or" | "|") => "write `||`",
        (_, "not") => "write `!(x in [...])`",
        ("not" | "NOT", _) => "write `!`",
        (_, "**") => "write `^` for a power",
        (_, "<>" | "≠") => "write `!=`",
        (_, "≤") => "write `<=`",
        (_, "≥") => "write `>=`",
        (_, "÷") => "write `/`",
        (_, "×" | "·") => "write `*`",
        (_, "−" | "–" | "—" | "‐") => "this is not the minus sign of a keyboard: write `-`",
        (_, "-") if expected == "`=`" && before.span.end == found.span.start => {
            "a name with `-` needs `backquotes`"
        }
        (_, "," | "'" | "’") if before.kind == Kind::Number && expected != "a value" => {
            "write a number with a decimal point and no separators of thousands"
        }
        _ if [before.kind, found.kind] == [Kind::Number; 2] && found.text.len() == 3 => {
            "write a number with no separators of thousands"
        }
        (_, "if" | "then" | "else") | ("if", _) => "write `if(condition, then, otherwise)`",
        (_, "\"" | "'" | "`") => "its closing quote is missing from this line",
        (_, "“" | "”" | "‘" | "’") => "write text between straight quotes",
        (_, "(") if before.kind != Kind::Name => "a product needs its `*`",
        _ if [before.kind, found.kind] == [Kind::Number, Kind::Name] => "a product needs its `*`",
        _ if expected == "`=`" && found.kind != Kind::Name => "each line is `name = expression`",
        _ if [before.kind, found.kind] == [Kind::Name; 2] => {
            "a name with spaces needs `backquotes`"
        }
        _ => return None,
    };
    Some(advice.to_owned())
}
