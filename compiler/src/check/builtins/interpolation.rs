//! `f"text {value:format}"`, as one call with a `printf` format.

use crate::check::Checker;
use crate::check::expressions::convert::convert;
use crate::check::tree::Expr;
use crate::check::types::TypeId;
use crate::diagnostic::Diagnostic;
use crate::format::{Conversion, Format, Piece, Spec};
use crate::service::Service;
use crate::source::Span;
use crate::syntax::ast::{self, Name};

impl<'s> Checker<'_, 's> {
    pub fn interpolate(&mut self, pieces: &[ast::Piece<'s>], span: Span) -> Expr {
        let (mut format, mut arguments) = (Format::default(), Vec::new());
        for piece in pieces {
            let (piece, argument) = match *piece {
                ast::Piece::Text(text) => {
                    format.push_text(text);
                    continue;
                }
                ast::Piece::Value(written, spec) => {
                    let value = self.value(&written);
                    let shown = match spec {
                        Some(spec) => self.with_format(value, spec),
                        None => self.naturally(value),
                    };
                    let Some(shown) = shown else { continue };
                    shown
                }
            };
            format.pieces.push(piece);
            arguments.push(argument);
        }
        self.service(Service::Format(format), arguments, TypeId::STRING, span)
    }

    fn with_format(&mut self, value: Expr, written: Name<'s>) -> Option<(Piece, Expr)> {
        let is_number = value.ty.is_number() && ![TypeId::BOOL, TypeId::CHAR].contains(&value.ty);
        let (mut spec, has_letter) = parse(written.text, is_number)
            .map_err(|problem| {
                let help = "write `[<>][+ ][#][0][width][.precision][letter]`, as in `{total:8.2f}` or `{name:<10}`";
                self.report(Diagnostic::error(written.span, problem).help(help))
            })
            .ok()?;
        let value = match spec.conversion {
            _ if !has_letter && value.ty.is_float() && spec.precision.is_some() => {
                spec.conversion = Conversion::General;
                value
            }
            _ if !has_letter && is_number && value.ty.is_integer() => {
                spec.conversion =
                    if value.ty.is_unsigned() { Conversion::Unsigned } else { Conversion::Signed };
                value
            }
            Conversion::Text if spec.flags.zero || spec.flags.plus || spec.flags.space => {
                let error = Diagnostic::error(
                    written.span,
                    "a sign or zeros need a number and a letter, as in `{x:+.2f}`",
                );
                self.refuse(error)
            }
            Conversion::Text => self.written_as_text(value)?,
            Conversion::Signed if value.ty.is_unsigned() => {
                spec.conversion = Conversion::Unsigned;
                value
            }
            conversion
                if conversion.classes() == Conversion::Fixed.classes() && value.ty.is_integer() =>
            {
                convert(value, TypeId::DOUBLE)
            }
            _ => value,
        };
        spec.integer_bits = value.ty.int().map_or(64, |int| int.bits().max(32) as u8);
        let value = self.format_argument(&mut spec, value);
        Some((Piece::Value(spec), value))
    }
}

/// The format after the colon, and whether it ends in a letter. Only a number is on the right by default.
fn parse(written: &str, is_number: bool) -> Result<(Spec, bool), String> {
    let is_left = written.starts_with('<') || !(is_number || written.starts_with('>'));
    let rest = written.strip_prefix(['<', '>']).unwrap_or(written);
    let letter = rest.strip_suffix(|c: char| c.is_ascii_alphabetic());
    let is_valid = letter.unwrap_or(rest).chars().all(|c| c.is_ascii_digit() || "+ #.".contains(c));
    let in_c = format!(
        "%{}{rest}{}",
        if is_left { "-" } else { "" },
        if letter.is_some() { "" } else { "s" }
    );
    match Format::parse(in_c.as_bytes()).as_ref().map(|format| &format.pieces[..]) {
        Ok(&[Piece::Value(spec)]) if is_valid => Ok((spec, letter.is_some())),
        _ => Err(format!("`{written}` is not a format")),
    }
}
