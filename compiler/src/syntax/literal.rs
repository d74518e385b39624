//! The values of number, character and string literals.

use nom::branch::alt;
use nom::bytes::complete::{tag_no_case, take_while, take_while_m_n, take_while1};
use nom::character::complete::{anychar, char, digit1, one_of};
use nom::combinator::{opt, recognize};
use nom::sequence::preceded;
use nom::{IResult, Parser};

use super::ast::{IntType, Literal};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// Reads a number, and gives an integer the type that C would.
pub fn number(text: &str, span: Span) -> Result<Literal<'static>, Box<Diagnostic>> {
    // Nearly all are small decimal integers.
    if let Ok(value) = text.parse::<i32>()
        && (text.len() == 1 || !text.starts_with('0'))
    {
        return Ok(Literal::Integer(value as u64, IntType::I32));
    }
    if text.contains('\'') {
        return number(&text.replace('\'', ""), span);
    }
    let error = |message: String, help: &str| Box::new(Diagnostic::error(span, message).help(help));
    let bad_suffix = || {
        let help = "an integer may end in `u`, `l` or `ul`, and a floating-point number in `f`";
        error(format!("`{text}` is not a number"), help)
    };

    if let Ok((suffix, digits)) = decimal_float(text) {
        let (literal, is_finite) = match suffix {
            "" => digits.parse().map(|value: f64| (Literal::Double(value), value.is_finite())),
            "f" | "F" => {
                digits.parse().map(|value: f32| (Literal::Float(value), value.is_finite()))
            }
            _ => return Err(bad_suffix()),
        }
        .map_err(|_| bad_suffix())?;
        let help = "write `INFINITY` if that is what you mean";
        return is_finite
            .then_some(literal)
            .ok_or_else(|| error("this number is too large".into(), help));
    }

    let (suffix, (radix, digits)) = integer_digits(text).map_err(|_| bad_suffix())?;
    let (unsigned, long) = match suffix.to_ascii_lowercase().as_str() {
        "" => (false, false),
        "u" => (true, false),
        "l" | "ll" => (false, true),
        "ul" | "lu" | "ull" | "llu" => (true, true),
        hex_float if radix == 16 && hex_float.contains('p') => {
            return Err(error(
                "hexadecimal floats are not supported".into(),
                "write it in decimal",
            ));
        }
        _ => return Err(bad_suffix()),
    };
    if radix == 10 && digits.len() > 1 && digits.starts_with('0') {
        let help = match u64::from_str_radix(digits, 8) {
            Ok(value) => {
                format!("remove the leading zero for decimal; C reads this as {value} ({value:#x})")
            }
            Err(_) => "remove the leading zero".to_owned(),
        };
        return Err(error("octal literals are not supported".into(), &help));
    }
    let too_large = || {
        let help = "the largest `long` is 9223372036854775807, and with a `u` suffix the limit is \
                    18446744073709551615; the smallest `long` is `LONG_MIN`";
        error("this integer is too large".into(), help)
    };
    let value = u64::from_str_radix(digits, radix).map_err(|_| too_large())?;
    let allowed = |ty: &IntType| {
        let sign_allowed = if ty.is_signed() { !unsigned } else { unsigned || radix != 10 };
        sign_allowed && (!long || ty.bits() == 64) && ty.range().contains(&value.into())
    };
    let candidates = [IntType::I32, IntType::U32, IntType::I64, IntType::U64];
    candidates.into_iter().find(allowed).map(|ty| Literal::Integer(value, ty)).ok_or_else(too_large)
}

/// `digits? '.' digits? exponent? | digits exponent`
fn decimal_float(text: &str) -> IResult<&str, &str, ()> {
    // nom's own `digit0` misplaces the rest when it reaches the end, which cuts `recognize` short.
    let digits = || take_while(|c: char| c.is_ascii_digit());
    let exponent = || (one_of("eE"), opt(one_of("+-")), digit1);
    alt((
        recognize((digits(), char('.'), digits(), opt(exponent()))),
        recognize((digit1, exponent())),
    ))
    .parse(text)
}

fn integer_digits(text: &str) -> IResult<&str, (u32, &str), ()> {
    let digits =
        |radix| take_while1(move |c: char| c.is_digit(radix)).map(move |text| (radix, text));
    alt((
        preceded(tag_no_case("0x"), digits(16)),
        preceded(tag_no_case("0b"), digits(2)),
        digits(10),
    ))
    .parse(text)
}

/// Appends the bytes of a quoted literal, given with its quotes, to `bytes`.
pub fn unescape(quoted: &str, span: Span, bytes: &mut Vec<u8>) -> Result<(), Box<Diagnostic>> {
    match quoted.strip_prefix("R\"").and_then(|raw| raw.split_once('(')) {
        Some((delimiter, rest)) => {
            // A file means the same whichever line ending it is saved with.
            bytes.extend(rest[..rest.len() - delimiter.len() - 2].replace("\r\n", "\n").bytes());
            Ok(())
        }
        None => unescape_inside(&quoted[1..quoted.len() - 1], span.start + 1, bytes),
    }
}

/// The same for text without its quotes, which starts at `position`.
pub fn unescape_inside(
    inside: &str,
    position: u32,
    bytes: &mut Vec<u8>,
) -> Result<(), Box<Diagnostic>> {
    let mut rest = inside;
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.as_bytes());
        rest = escape_sequence(escape, bytes).ok_or_else(|| {
            let start = position + (inside.len() - escape.len()) as u32 - 1;
            let end = start + 1 + escape.chars().next().map_or(0, char::len_utf8) as u32;
            Diagnostic::error(Span { start, end }, "this is not a valid escape").help(
                "the escapes are \\n \\r \\t \\0 \\\\ \\\" \\' \\a \\b \\e \\f \\v, \\xFF for a byte \
                 and \\u4E2D for a character",
            )
        })?;
    }
    bytes.extend(rest.as_bytes());
    Ok(())
}

/// Reads what follows a backslash into `bytes`, and returns the text after it.
fn escape_sequence<'a>(text: &'a str, bytes: &mut Vec<u8>) -> Option<&'a str> {
    let is_hex = |c: char| c.is_ascii_hexdigit();
    let (rest, letter) = anychar::<_, ()>(text).ok()?;
    let (rest, byte) = match letter {
        'n' => (rest, b'\n'),
        'r' => (rest, b'\r'),
        't' => (rest, b'\t'),
        'a' => (rest, 7),
        'b' => (rest, 8),
        'v' => (rest, 11),
        'f' => (rest, 12),
        'e' => (rest, 27),
        '\\' | '"' | '\'' | '?' => (rest, letter as u8),
        '0'..='7' => {
            let (rest, digits) =
                take_while_m_n::<_, _, ()>(1, 3, |c: char| c.is_digit(8))(text).ok()?;
            (rest, u8::from_str_radix(digits, 8).ok()?)
        }
        'x' => {
            let (rest, digits) = take_while::<_, _, ()>(is_hex)(rest).ok()?;
            (rest, u8::from_str_radix(digits, 16).ok()?)
        }
        'u' | 'U' => {
            let count = if letter == 'u' { 4 } else { 8 };
            let (rest, digits) = take_while_m_n::<_, _, ()>(count, count, is_hex)(rest).ok()?;
            let character = char::from_u32(u32::from_str_radix(digits, 16).ok()?)?;
            bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
            return Some(rest);
        }
        _ => return None,
    };
    bytes.push(byte);
    Some(rest)
}

/// Reads a character literal, given with its quotes.
pub fn character(quoted: &str, span: Span) -> Result<Literal<'static>, Box<Diagnostic>> {
    let mut bytes = Vec::new();
    unescape(quoted, span, &mut bytes)?;
    match bytes[..] {
        [byte] => Ok(Literal::Char(byte as i8)),
        _ => Err(Box::new(
            Diagnostic::error(
                span,
                format!("a `char` holds one byte, and this is {}", bytes.len()),
            )
            .help("write text in double quotes"),
        )),
    }
}
