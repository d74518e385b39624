//! Numbers as people write them in prose, which would parse as arithmetic and mean something else:
//! `10% + 1`, `1,000` and `2024-01-01`.

use dsvm_compiler::diagnostic::Diagnostic;

use super::lexer::{Kind, Token};

type Checked = Result<(), Box<Diagnostic>>;

/// Whether no space stands between any of `tokens`.
fn are_joined(tokens: &[Token<'_>]) -> bool {
    tokens.windows(2).all(|pair| pair[0].span.end == pair[1].span.start)
}

fn is_digits(token: &Token<'_>) -> bool {
    token.kind == Kind::Number && token.text.bytes().all(|byte| byte.is_ascii_digit())
}

fn has_leading_zero(token: &Token<'_>) -> bool {
    matches!(token.text.as_bytes(), [b'0', b'0'..=b'9', ..])
}

fn spelled(tokens: &[Token<'_>]) -> String {
    tokens.iter().map(|token| token.text).collect()
}

fn refuse(tokens: &[Token<'_>], message: String, help: String) -> Checked {
    let span = tokens[0].span.to(tokens[tokens.len() - 1].span);
    Err(Diagnostic::error(span, message).help(help).into())
}

/// `tokens` start with the one before a `%`.
pub fn refuse_percentage(tokens: &[Token<'_>]) -> Checked {
    let [number, sign, next, ..] = tokens else { return Ok(()) };
    let is_on_number = number.kind == Kind::Number && are_joined(&tokens[..2]);
    let is_percentage = match next.text {
        "+" => true,
        "-" => is_on_number || !are_joined(&tokens[2..4]),
        _ => is_on_number && (next.kind == Kind::LineEnd || !are_joined(&tokens[1..3])),
    };
    if !is_percentage {
        return Ok(());
    }
    let fraction = match (number.kind, number.text) {
        (Kind::Number, text) if let Ok(fraction) = format!("{text}e-2").parse::<f64>() => {
            format!("for {text}% write {fraction}")
        }
        _ => "for a percentage divide by 100".to_owned(),
    };
    let help = format!("{fraction}; for a remainder write `a % b`");
    refuse(&[*sign], "`%` is the remainder, and no percent sign".to_owned(), help)
}

/// `tokens` start with a number.
pub fn refuse_date(tokens: &[Token<'_>]) -> Checked {
    let Some(date) = [5, 3].into_iter().filter_map(|len| tokens.get(..len)).find(|it| is_date(it))
    else {
        return Ok(());
    };
    let message = format!("`{}` looks like a date, and would be read as arithmetic", spelled(date));
    let help = "write `time(\"2024-03-01\")` for its seconds since 1970; \
                for arithmetic, put spaces round the operators and drop leading zeros";
    refuse(date, message, help.to_owned())
}

fn is_date(tokens: &[Token<'_>]) -> bool {
    let (numbers, signs) = (tokens.iter().step_by(2), tokens.iter().skip(1).step_by(2));
    let has_form = numbers.clone().all(is_digits)
        && signs.clone().all(|sign| matches!(sign.text, "-" | "/") && sign.text == tokens[1].text)
        && (are_joined(tokens) || numbers.clone().any(has_leading_zero));
    if !has_form {
        return false;
    }
    let is = |token: &Token<'_>, digits: usize, range: std::ops::RangeInclusive<u32>| {
        token.text.len() <= digits && token.text.parse().is_ok_and(|it| range.contains(&it))
    };
    let is_year = |token| is(token, 4, 1900..=2199);
    let is_month = |token| is(token, 2, 1..=12);
    let is_day = |token| is(token, 2, 1..=31);
    let are_day_and_month = |a, b| is_day(a) && is_month(b) || is_month(a) && is_day(b);
    match tokens {
        [first, _, second, _, third] => {
            let is_short = numbers.clone().all(|number| number.text.len() == 2);
            is_year(first) && are_day_and_month(second, third)
                || are_day_and_month(first, second) && (is_year(third) || is_short)
        }
        [year, sign, month] => {
            let is_marked = has_leading_zero(month) || sign.text == "-" && month.text.len() == 2;
            is_year(year) && is_month(month) && is_marked
        }
        _ => false,
    }
}

/// How many elements a call or a list may have.
#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    /// One too many is an error of its own.
    Fixed,
    Any,
    /// Any, and two constants in a row have no use, as in `min` and `default`.
    AnyWithOneConstant,
}

impl Length {
    pub fn of_call(name: &str, arguments: usize) -> Length {
        match name {
            "min" | "max" | "default" if arguments > 2 => Length::AnyWithOneConstant,
            "if" if arguments > 3 => Length::Any,
            _ => Length::Fixed,
        }
    }
}

/// `commas` are the positions in `tokens` of the commas of one call or list.
pub fn refuse_comma_in_number(tokens: &[Token<'_>], commas: &[usize], length: Length) -> Checked {
    let is_spaced =
        |&at: &usize| tokens[at + 1].kind != Kind::LineEnd && !are_joined(&tokens[at..at + 2]);
    let is_between_numbers =
        |&at: &usize| is_digits(&tokens[at - 1]) && tokens[at + 1].kind == Kind::Number;
    let is_suspect = match length {
        Length::Fixed => false,
        Length::Any => commas.iter().any(is_spaced),
        Length::AnyWithOneConstant => {
            commas.iter().any(|at| is_spaced(at) || !is_between_numbers(at))
        }
    };
    for number in
        commas.iter().filter(|at| is_between_numbers(at)).map(|&at| &tokens[at - 1..at + 2])
    {
        // Nobody means the `000` of `1,000` as a number of its own.
        let is_padded = has_leading_zero(&number[2]) && !has_leading_zero(&number[0]);
        let is_short = number[0].text.len() <= 3 || length == Length::AnyWithOneConstant;
        if are_joined(number) && is_short && (is_suspect || is_padded) {
            let message = format!("`{}` would be read as two numbers", spelled(number));
            let help = "write a number with a decimal point and no separators of thousands; \
                        between two numbers, put a space after the comma";
            return refuse(number, message, help.to_owned());
        }
    }
    Ok(())
}
