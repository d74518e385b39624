//! The values of single tokens.

use dsvm_compiler::diagnostic::Diagnostic;

use super::ExprKind;
use super::lexer::{Kind, Token};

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
        Ok(value) if value.is_finite() => Ok(ExprKind::Number(value, exact_integer(token.text))),
        Ok(_) => Err(error("is too large for a number").into()),
        Err(_) => {
            let help =
                "a product needs its `*`, and a name that starts with a digit needs `backquotes`";
            Err(error("is not a number").help(help).into())
        }
    }
}

/// The value of a number that is whole, however it is written: `12`, `12.0` or `1.2e1`.
fn exact_integer(text: &str) -> Option<i128> {
    let (significand, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = significand.split_once('.').unwrap_or((significand, ""));
    let digits = [whole, fraction].concat();
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some(0);
    }
    let shift = whole.len() as i64 - significant.len() as i64;
    let zeros = u32::try_from(exponent.parse::<i64>().ok()?.checked_add(shift)?).ok()?;
    significant.parse::<i128>().ok()?.checked_mul(10_i128.checked_pow(zeros)?)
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
