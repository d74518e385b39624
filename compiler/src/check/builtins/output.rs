//! Output, `format` and `string`. Each becomes one call with a format that is parsed here.

use crate::check::Checker;
use crate::check::expressions::convert::convert;
use crate::check::functions::call::{Call, count, wrong_count};
use crate::check::tree::{Expr, ExprKind};
use crate::check::types::{IntType, Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::format::{Conversion, Format, Piece, Spec};
use crate::scalar::Class;
use crate::service::Service;
use crate::source::Span;
use crate::syntax::ast::{self, Literal};

impl<'s> Checker<'_, 's> {
    fn write(&mut self, format: Format, arguments: Vec<Expr>, span: Span) -> Expr {
        self.service(Service::Print(format), arguments, TypeId::INT, span)
    }

    pub fn printf(&mut self, call: Call<'_, 's>) -> Option<Expr> {
        let (format, arguments) = self.formatted(call)?;
        Some(self.write(format, arguments, call.span))
    }

    /// The format that is the first argument of `call`, and the others checked against it.
    fn formatted(&mut self, call: Call<'_, 's>) -> Option<(Format, Vec<Expr>)> {
        let Some((first, given)) = call.arguments.split_first() else {
            self.report(wrong_count(call, "a format and its values"));
            return None;
        };
        let ast::ExprKind::Literal(Literal::Text(text)) = &first.kind else {
            let error = Diagnostic::error(first.span, "the format must be a string literal");
            self.report(
                error.help(format!("write `{}(\"%s\", text)`, or `print(value)`", call.name.text)),
            );
            return None;
        };
        let before_zero = text.split(|&byte| byte == 0).next().unwrap_or_default();
        let mut format = Format::parse(before_zero)
            .map_err(|problem| self.report(Diagnostic::error(first.span, problem)))
            .ok()?;

        let wanted: usize = format.specs().map(|spec| spec.star_count() + 1).sum();
        if wanted != given.len() {
            let message =
                format!("the format takes {}, not {}", count(wanted, "value"), given.len());
            let help = text
                .contains(&b'{')
                .then(|| "to put values in braces, write `f\"{value}\"`".to_owned());
            let span = given.get(wanted).map_or(first.span, |extra| extra.span);
            self.report(Diagnostic::error(span, message).maybe_help(help));
            return None;
        }
        let mut given = given.iter();
        let mut arguments = Vec::with_capacity(wanted);
        for piece in &mut format.pieces {
            let Piece::Value(spec) = piece else { continue };
            for _ in 0..spec.star_count() {
                arguments.push(self.value_as(given.next()?, TypeId::INT));
            }
            let value = self.value(given.next()?);
            arguments.push(self.format_argument(spec, value));
        }
        Some((format, arguments))
    }

    pub(super) fn format_argument(&mut self, spec: &mut Spec, value: Expr) -> Expr {
        let value = match spec.conversion {
            Conversion::Text if value.ty.is_scoped_enum() => self.text_of(value),
            _ if value.ty.is_scoped_enum() => {
                let ty = value.ty.underlying();
                value.retyped(ty)
            }
            _ => self.as_span(value),
        };
        let natural = self.natural_conversion(value.ty);
        let is_wide = value.ty.int().is_some_and(|int| int.bits() == 64);
        let is_small = value.integer().is_some_and(|constant| i32::try_from(constant).is_ok());
        match spec.conversion {
            _ if value.is_error() => return value,
            Conversion::Text
                if matches!(natural, Some(Conversion::Text | Conversion::TerminatedText)) =>
            {
                spec.conversion = natural.unwrap_or(Conversion::Text);
                return value;
            }
            Conversion::Fixed
            | Conversion::Exponent
            | Conversion::General
            | Conversion::HexFloat
                if value.ty.is_float() =>
            {
                return convert(value, TypeId::DOUBLE);
            }
            conversion
                if conversion.classes() == [Class::I64]
                    && value.ty.is_integer()
                    && (spec.integer_bits == 64 || !is_wide || is_small) =>
            {
                return convert(value, TypeId::LONG);
            }
            _ => {}
        }
        let suitable = match natural {
            Some(Conversion::Signed) if is_wide => Some("%ld"),
            Some(Conversion::Unsigned) if is_wide => Some("%lu"),
            Some(Conversion::Signed | Conversion::Bool) => Some("%d"),
            Some(Conversion::Unsigned) => Some("%u"),
            Some(Conversion::Char) => Some("%c"),
            Some(Conversion::ShortestFloat | Conversion::ShortestDouble) => Some("%f"),
            Some(_) => Some("%s"),
            None => None,
        };
        let message = format!("the format does not expect {} here", self.quote(value.ty));
        let help = suitable.map(|suitable| format!("write `{suitable}` for it"));
        self.refuse(Diagnostic::error(value.span, message).maybe_help(help))
    }

    /// How `print` writes a value of type `ty`.
    pub fn natural_conversion(&self, ty: TypeId) -> Option<Conversion> {
        Some(match ty {
            TypeId::BOOL => Conversion::Bool,
            TypeId::CHAR => Conversion::Char,
            TypeId::FLOAT => Conversion::ShortestFloat,
            TypeId::DOUBLE => Conversion::ShortestDouble,
            TypeId::STRING | TypeId::STRING_VIEW => Conversion::Text,
            _ if ty.is_scoped_enum() => return None,
            _ if ty.is_unsigned() => Conversion::Unsigned,
            _ if ty.is_integer() => Conversion::Signed,
            _ if self.types.span_element(ty)?.ty == TypeId::CHAR => Conversion::TerminatedText,
            _ => return None,
        })
    }

    /// `value` as `print` would write it, and the argument for that.
    pub(super) fn naturally(&mut self, value: Expr) -> Option<(Piece, Expr)> {
        let value = match self.types.get(value.ty) {
            Type::List(TypeId::CHAR) | Type::Array(TypeId::CHAR, _) => self.as_span(value),
            _ if self.natural_conversion(value.ty).is_some() => value,
            _ => self.text_of(value),
        };
        let (ty, conversion) = (value.ty, self.natural_conversion(value.ty)?);
        Some((
            Piece::Value(Spec::plain(conversion)),
            if ty.is_integer() { convert(value, TypeId::LONG) } else { value },
        ))
    }

    /// `format(...)`
    pub fn format(&mut self, call: Call<'_, 's>) -> Option<Expr> {
        let (format, arguments) = self.formatted(call)?;
        Some(self.service(Service::Format(format), arguments, TypeId::STRING, call.span))
    }

    /// `string(value)`
    pub fn as_string(&mut self, call: Call<'_, 's>) -> Option<Expr> {
        let [value] = self.exactly(call)?;
        if value.ty.is_text() {
            return Some(self.coerce(value, TypeId::STRING).retyped(TypeId::STRING));
        }
        self.written_as_text(value.at(call.span))
    }

    /// What `print` would write for `value`.
    pub fn written_as_text(&mut self, value: Expr) -> Option<Expr> {
        let (piece, value) = self.naturally(value)?;
        let (format, span) = (Service::Format(Format { pieces: vec![piece] }), value.span);
        Some(if value.ty == TypeId::STRING {
            value
        } else {
            self.service(format, vec![value], TypeId::STRING, span)
        })
    }

    /// Writes its arguments with spaces between them, then a line break.
    pub fn print(&mut self, call: Call<'_, 's>) -> Option<Expr> {
        let mut format = Format::default();
        let mut arguments = Vec::new();
        for argument in call.arguments {
            let value = self.value(argument);
            let Some((piece, value)) = self.naturally(value) else { continue };
            if !arguments.is_empty() {
                format.push_text(b" ");
            }
            format.pieces.push(piece);
            arguments.push(value);
        }
        format.push_text(b"\n");
        let written = self.write(format, arguments, call.span);
        Some(self.cast(written, TypeId::VOID))
    }

    pub fn puts(&mut self, call: Call<'_, 's>) -> Option<Expr> {
        let [text] = self.exactly(call)?;
        let mut spec = Spec::plain(Conversion::Text);
        let text = self.format_argument(&mut spec, text);
        let pieces = vec![Piece::Value(spec), Piece::Text(b"\n".to_vec())];
        Some(self.write(Format { pieces }, vec![text], call.span))
    }

    /// Writes one byte and, as in C, gives it back.
    pub fn putchar(&mut self, call: Call<'_, 's>) -> Option<Expr> {
        let span = call.span;
        let value = self.arguments(call, &[Qualified::mutable(TypeId::INT)])?.pop()?;
        let byte = TypeId::of_int(IntType::U8);
        let format = Format { pieces: vec![Piece::Value(Spec::plain(Conversion::Char))] };
        let written = self.write(format, vec![Expr::new(ExprKind::Current, byte, span)], span);
        Some(Expr::new(
            ExprKind::With(Box::new(convert(value, byte)), vec![written]),
            TypeId::INT,
            span,
        ))
    }
}
