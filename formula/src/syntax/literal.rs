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

/// `next` is the token after it.
pub fn number(token: Token<'_>, next: Token<'_>) -> Result<ExprKind, Box<Diagnostic>> {
    let error = |problem| Diagnostic::error(token.span, format!("`{}` {problem}", token.text));
    match token.text.parse::<f64>() {
        Ok(value) if !value.is_finite() => Err(error("is too large for a number").into()),
        Ok(value) if is_rounded_id(token.text, value) => {
            let help = "put an id of this length in quotes, to compare it as text";
            Err(error("has more than 64 bits, and would be rounded").help(help).into())
        }
        Ok(value) => Ok(ExprKind::Number(value, exact_integer(token.text))),
        Err(_) => Err(error("is not a number").help(instead_of_number(token.text, next)).into()),
    }
}

/// Whether `text` spells out an integer that neither 64 bits nor its double `value` holds. A round
/// number is a magnitude, and no id.
fn is_rounded_id(text: &str, value: f64) -> bool {
    let whole =
        text.trim_end_matches('0').strip_suffix('.').unwrap_or(text).trim_start_matches('0');
    whole.bytes().all(|byte| byte.is_ascii_digit())
        && whole.trim_end_matches('0').len() > f64::DIGITS as usize
        && whole.parse::<u64>().is_err()
        && format!("{value:.0}") != whole
}

fn instead_of_number(text: &str, next: Token<'_>) -> String {
    let is_number = |text: &str| text.parse::<f64>().is_ok();
    let ungrouped = text.replace('_', "");
    let (digits, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    match suffix {
        _ if is_number(&ungrouped) => format!("a number has no separators: write `{ungrouped}`"),
        "e" | "E" if matches!(next.text, "−" | "–" | "—" | "‐" | "－") => {
            format!(
                "the `{}` after it is not the minus sign of a keyboard: write `{text}-`",
                next.text
            )
        }
        "" => "a number has one decimal point and no separators; a date is `time(\"2024-03-01\")`"
            .into(),
        _ if digits == "0" && suffix.starts_with(['x', 'X', 'b']) => "write it in decimal".into(),
        "f" | "F" | "L" | "UL" | "LL" | "ULL" => {
            format!("a number has no suffix: write `{digits}`")
        }
        "k" | "K" => format!("for thousands write `{digits}e3`; a product needs its `*`"),
        "M" => format!("for millions write `{digits}e6`; a product needs its `*`"),
        "ms" | "s" | "min" | "h" | "d" => {
            "a number has no unit: write it in the unit of your input; a product needs its `*`"
                .into()
        }
        _ => {
            "a product needs its `*`, and a name that starts with a digit needs `backquotes`".into()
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
