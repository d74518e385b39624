//! Applies a parsed `printf` format, as C's library would.
//!
//! There is one difference: a NaN is written without its sign, which may differ between tiers.

use std::io::Write;

use dsvm_compiler::format::{Conversion, Count, Flags, Format, Piece, Spec};
use dsvm_compiler::limits::FORMAT_WIDTH;
use dsvm_compiler::scalar::as_f32;

use super::bulk;
use crate::host::{Native, Pair, Window};
use crate::machine::Machine;
use crate::{ErrorKind, RuntimeError};

/// Formatted text. Long strings are left where they are, as a copy would escape the memory limit.
pub struct Rendered<'a> {
    line: &'a [u8],
    /// Each long string, and the position in `line` at which it belongs.
    long: Vec<(usize, &'a [u8])>,
}

impl<'a> Rendered<'a> {
    pub fn len(&self) -> usize {
        self.line.len() + self.long.iter().map(|(_, text)| text.len()).sum::<usize>()
    }

    pub fn pieces(&self) -> impl Iterator<Item = &'a [u8]> {
        let (line, mut done) = (self.line, 0);
        let last = &line[self.long.last().map_or(0, |last| last.0)..];
        self.long
            .iter()
            .flat_map(move |&(at, text)| [&line[std::mem::replace(&mut done, at)..at], text])
            .chain([last])
    }
}

/// # Safety
/// `window` must hold the arguments that `format` takes, and they must live for `'a`.
pub unsafe fn render<'a>(
    machine: &Machine,
    format: &Format,
    window: &mut Window,
    out: &'a mut Vec<u8>,
) -> Result<Rendered<'a>, RuntimeError> {
    // SAFETY: each conversion takes the registers that the caller vouches for.
    let mut next = || unsafe { window.take::<u64>() };
    let mut long = Vec::new();
    out.clear();
    for piece in &format.pieces {
        machine.check_for_stop()?;
        let spec = match piece {
            Piece::Text(text) => {
                out.extend(text);
                continue;
            }
            Piece::Value(spec) => spec,
        };
        let (field, value) = (Field::new(spec, &mut next)?, next());
        match spec.conversion {
            Conversion::Text | Conversion::TerminatedText => {
                // SAFETY: the caller vouches that these two registers are a span of bytes.
                let mut text = unsafe { Pair::from_registers([value, next()]).as_slice::<u8>() };
                if spec.conversion == Conversion::TerminatedText {
                    text = &text[..bulk::find(machine, text, &[0]).unwrap_or(text.len())];
                }
                match &text[..text.len().min(field.precision.unwrap_or(usize::MAX))] {
                    text if text.len() > FORMAT_WIDTH as usize => long.push((out.len(), text)),
                    text => field.pad(out, "", text, false),
                }
            }
            Conversion::Char => field.pad(out, "", &[value as u8], false),
            Conversion::Bool => out.extend(if value == 0 { "false" } else { "true" }.as_bytes()),
            Conversion::ShortestFloat => out.extend(shortest(as_f32(value)).as_bytes()),
            Conversion::ShortestDouble => out.extend(shortest(f64::from_bits(value)).as_bytes()),
            Conversion::Signed | Conversion::Unsigned | Conversion::Octal | Conversion::Hex => {
                field.integer(spec, value, out)
            }
            Conversion::Fixed
            | Conversion::Exponent
            | Conversion::General
            | Conversion::HexFloat => {
                field.float(spec.conversion, f64::from_bits(value), out);
            }
        }
    }
    Ok(Rendered { line: out, long })
}

fn shortest(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

/// A conversion's flags, width and precision, with any `*` filled in.
struct Field {
    flags: Flags,
    width: usize,
    precision: Option<usize>,
}

impl Field {
    fn new(spec: &Spec, next: &mut impl FnMut() -> u64) -> Result<Field, RuntimeError> {
        let mut resolve = |count| match count {
            Count::Fixed(count) => i64::from(count),
            Count::Argument => next() as i64,
        };
        let width = spec.width.map_or(0, &mut resolve);
        let precision = spec.precision.map(resolve).filter(|&precision| precision >= 0);
        let is_text = matches!(spec.conversion, Conversion::Text | Conversion::TerminatedText);
        let largest = width.abs().max(precision.filter(|_| !is_text).unwrap_or(0));
        if largest > FORMAT_WIDTH.into() {
            let message =
                format!("a width or precision may be at most {FORMAT_WIDTH}, not {largest}");
            return Err(RuntimeError::new(ErrorKind::OutOfRange, message));
        }
        let flags = Flags { left: spec.flags.left || width < 0, ..spec.flags };
        Ok(Field {
            flags,
            width: width.unsigned_abs() as usize,
            precision: precision.map(|it| it as usize),
        })
    }

    fn pad(&self, out: &mut Vec<u8>, prefix: &str, body: &[u8], may_use_zeros: bool) {
        let gap = self.width.saturating_sub(prefix.len() + body.len());
        let (before, zeros, after) = match (self.flags.left, self.flags.zero && may_use_zeros) {
            (true, _) => (0, 0, gap),
            (false, true) => (0, gap, 0),
            (false, false) => (gap, 0, 0),
        };
        out.extend(std::iter::repeat_n(b' ', before));
        out.extend(prefix.as_bytes());
        out.extend(std::iter::repeat_n(b'0', zeros));
        out.extend(body);
        out.extend(std::iter::repeat_n(b' ', after));
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match self.flags {
            _ if is_negative => "-",
            Flags { plus: true, .. } => "+",
            Flags { space: true, .. } => " ",
            _ => "",
        }
    }

    fn integer(&self, spec: &Spec, bits: u64, out: &mut Vec<u8>) {
        let unused = 64 - u32::from(spec.integer_bits);
        let (signed, unsigned) = ((bits << unused) as i64 >> unused, bits << unused >> unused);
        let is_marked = self.flags.alternate && unsigned != 0;
        // Room for 64 bits in octal.
        let mut buffer = [0; 22];
        let mut rest = &mut buffer[..];
        let (prefix, written) = match spec.conversion {
            Conversion::Signed => {
                (self.sign(signed < 0), write!(rest, "{}", signed.unsigned_abs()))
            }
            Conversion::Octal => ("", write!(rest, "{unsigned:o}")),
            Conversion::Hex if self.flags.upper => {
                (if is_marked { "0X" } else { "" }, write!(rest, "{unsigned:X}"))
            }
            Conversion::Hex => (if is_marked { "0x" } else { "" }, write!(rest, "{unsigned:x}")),
            _ => ("", write!(rest, "{unsigned}")),
        };
        debug_assert!(written.is_ok());
        let length = if unsigned == 0 { 0 } else { 22 - rest.len() };

        let octal_zero = usize::from(spec.conversion == Conversion::Octal && self.flags.alternate);
        match self.precision.unwrap_or(1).saturating_sub(length).max(octal_zero) {
            0 => self.pad(out, prefix, &buffer[..length], self.precision.is_none()),
            zeros => self.pad(
                out,
                prefix,
                &[&vec![b'0'; zeros], &buffer[..length]].concat(),
                self.precision.is_none(),
            ),
        }
    }

    fn float(&self, conversion: Conversion, value: f64, out: &mut Vec<u8>) {
        let mut prefix = self.sign(value.is_sign_negative() && !value.is_nan()).to_owned();
        let (magnitude, precision) = (value.abs(), self.precision.unwrap_or(6));
        let (mut digits, mut exponent) = match conversion {
            _ if !value.is_finite() => (shortest(magnitude), String::new()),
            Conversion::Fixed => (format!("{magnitude:.precision$}"), String::new()),
            Conversion::Exponent => with_exponent(scientific(magnitude, precision)),
            Conversion::General => self.general(magnitude, precision.max(1)),
            _ => {
                prefix += "0x";
                hexadecimal(magnitude, self.precision)
            }
        };
        if self.flags.alternate && value.is_finite() && !digits.contains('.') {
            digits.push('.');
        }
        if self.flags.upper {
            [&mut prefix, &mut digits, &mut exponent]
                .into_iter()
                .for_each(|part| part.make_ascii_uppercase());
        }
        self.pad(out, &prefix, (digits + &exponent).as_bytes(), value.is_finite());
    }

    /// `%g`: plain notation unless that needs more digits than `significant` or many zeros.
    fn general(&self, magnitude: f64, significant: usize) -> (String, String) {
        let rounded = scientific(magnitude, significant - 1);
        let (mut digits, exponent) = match usize::try_from(significant as i32 - 1 - rounded.1) {
            Ok(decimals) if rounded.1 >= -4 => (format!("{magnitude:.decimals$}"), String::new()),
            _ => with_exponent(rounded),
        };
        if !self.flags.alternate && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        (digits, exponent)
    }
}

/// The digits and the power of ten.
fn scientific(magnitude: f64, precision: usize) -> (String, i32) {
    let text = format!("{magnitude:.precision$e}");
    let (digits, power) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), power.parse().unwrap_or(0))
}

fn with_exponent((digits, power): (String, i32)) -> (String, String) {
    (digits, format!("e{power:+03}"))
}

/// The digits and the exponent of `%a`.
fn hexadecimal(magnitude: f64, precision: Option<usize>) -> (String, String) {
    const FRACTION_DIGITS: usize = 13;
    let (biased, fraction) = (magnitude.to_bits() >> 52, magnitude.to_bits() & ((1 << 52) - 1));
    let power = if magnitude == 0.0 { 0 } else { biased.max(1) as i32 - 1023 };
    let exact = u64::from(biased != 0) << 52 | fraction;

    let needed = FRACTION_DIGITS.saturating_sub(fraction.trailing_zeros() as usize / 4);
    let wanted = precision.unwrap_or(needed);
    let kept = wanted.min(FRACTION_DIGITS);
    let dropped = 4 * (FRACTION_DIGITS - kept) as u32;
    // Round to nearest, and a tie to even.
    let rounded = if dropped == 0 {
        exact
    } else {
        (exact + (1 << (dropped - 1)) - 1 + (exact >> dropped & 1)) >> dropped
    };
    let mut digits = format!("{rounded:0width$x}{}", "0".repeat(wanted - kept), width = kept + 1);
    if wanted > 0 {
        digits.insert(1, '.');
    }
    (digits, format!("p{power:+}"))
}
