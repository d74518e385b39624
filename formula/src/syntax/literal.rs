//! The values of single tokens.

use dsvm_compiler::diagnostic::Diagnostic;

use super::ExprKind;
use super::lexer::{Kind, Token};

/// Up to here, every integer is a double.
const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// What `token` names, if it can be a name.
pub fn name(token: Token<'_>) -> Option<String> {
    match token.kind {
        Kind::Name if !matches!(token.text, "in" | "true" | "false") => Some(token.text.to_owned()),
        Kind::QuotedName => Some(token.text.trim_matches('`').to_owned()),
        _ => None,
    }
}

pub fn number(token: Token<'_>) -> Result<ExprKind, Box<Diagnostic>> {
    let error = |problem| Diagnostic::error(token.span, format!("`{}` {problem}", token.text));
    match token.text.parse::<f64>() {
        Ok(value) if value.is_finite() => {
            let is_whole = value.fract() == 0.0 && value <= EXACT;
            Ok(ExprKind::Number(
                value,
                token.text.parse().ok().or(is_whole.then_some(value as i128)),
            ))
        }
        Ok(_) => Err(error("is too large for a number").into()),
        Err(_) => {
            let help =
                "a product needs its `*`, and a name that starts with a digit needs `backquotes`";
            Err(error("is not a number").help(help).into())
        }
    }
}

pub fn text(token: Token<'_>) -> Result<String, Box<Diagnostic>> {
    let (mut text, mut rest) = (String::new(), token.text[1..token.text.len() - 1].chars());
    while let Some(character) = rest.next() {
        text.push(match (character, if character == '\\' { rest.next() } else { None }) {
            (_, Some(same @ ('\\' | '"' | '\''))) => same,
            (_, Some('n')) => '\n',
            (_, Some('t')) => '\t',
            (_, Some(other)) => {
                let error = Diagnostic::error(token.span, format!("`\\{other}` is not an escape"));
                return Err(error.help("write `\\\\` for a backslash").into());
            }
            (plain, None) => plain,
        });
    }
    Ok(text)
}
