//! `string` and `string_view`: their operators and methods.

use crate::bytecode::Import;
use crate::check::Checker;
use crate::check::functions::call::{Call, count, wrong_count};
use crate::check::tree::{CallTarget, Expr, ExprKind, Step};
use crate::check::types::{Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::scalar::{Class, Cond};
use crate::service::{ByteOp, Service, TextOp, TextPart};
use crate::source::Span;
use crate::syntax::ast::InfixOp;

#[derive(Clone, Copy)]
enum Gives {
    Value(TypeId),
    /// A part of the text, of the same type.
    Part,
    /// A list of parts.
    Parts,
}

const VIEW: TypeId = TypeId::STRING_VIEW;
const BOOL: Gives = Gives::Value(TypeId::BOOL);
const INT: Gives = Gives::Value(TypeId::INT);
const LONG: Gives = Gives::Value(TypeId::LONG);
const DOUBLE: Gives = Gives::Value(TypeId::DOUBLE);
const STRING: Gives = Gives::Value(TypeId::STRING);

/// A name may have several rows, for different numbers of arguments.
const METHODS: &[(&str, TextOp, &[TypeId], Gives)] = &[
    ("slice", TextOp::SliceFrom, &[TypeId::LONG], Gives::Part),
    ("slice", TextOp::Slice, &[TypeId::LONG, TypeId::LONG], Gives::Part),
    ("find", TextOp::Find, &[VIEW], INT),
    ("find", TextOp::FindFrom, &[VIEW, TypeId::LONG], INT),
    ("find_last", TextOp::FindLast, &[VIEW], INT),
    ("contains", TextOp::Contains, &[VIEW], BOOL),
    ("starts_with", TextOp::StartsWith, &[VIEW], BOOL),
    ("ends_with", TextOp::EndsWith, &[VIEW], BOOL),
    ("trim", TextOp::Trim, &[], Gives::Part),
    ("trim_start", TextOp::TrimStart, &[], Gives::Part),
    ("trim_end", TextOp::TrimEnd, &[], Gives::Part),
    ("split", TextOp::SplitWords, &[], Gives::Parts),
    ("split", TextOp::Split, &[VIEW], Gives::Parts),
    ("lines", TextOp::Lines, &[], Gives::Parts),
    ("chars", TextOp::Chars, &[], Gives::Parts),
    ("replace", TextOp::Replace, &[VIEW, VIEW], STRING),
    ("repeat", TextOp::Repeat, &[TypeId::LONG], STRING),
    ("to_upper", TextOp::ToUpper, &[], STRING),
    ("to_lower", TextOp::ToLower, &[], STRING),
    ("to_int", TextOp::ToInt, &[], INT),
    ("to_int", TextOp::ToIntOr, &[TypeId::INT], INT),
    ("to_long", TextOp::ToLong, &[], LONG),
    ("to_long", TextOp::ToLongOr, &[TypeId::LONG], LONG),
    ("to_double", TextOp::ToDouble, &[], DOUBLE),
    ("to_double", TextOp::ToDoubleOr, &[TypeId::DOUBLE], DOUBLE),
];

pub fn method_names() -> impl Iterator<Item = &'static str> {
    METHODS.iter().map(|method| method.0)
}

impl<'s> Checker<'_, 's> {
    pub fn text_method(&mut self, text: Expr, call: Call<'_, 's>) -> Option<Expr> {
        let rows = METHODS.iter().filter(|method| method.0 == call.name.text);
        let Some(&(_, op, params, gives)) =
            rows.clone().find(|method| method.2.len() == call.arguments.len())
        else {
            let counts: Vec<_> = rows.map(|method| count(method.2.len(), "argument")).collect();
            return Some(match counts.is_empty() {
                true => self.no_such_method(text.ty, call.name, method_names()),
                false => self.refuse(wrong_count(call, &counts.join(" or "))),
            });
        };
        let (result, text) = match gives {
            Gives::Value(ty) => (ty, text),
            Gives::Part => (text.ty, text),
            // The parts share the text's bytes, so those must be the script's own.
            Gives::Parts => {
                (self.types.intern(Type::List(TypeId::STRING)), self.coerce(text, TypeId::STRING))
            }
        };
        let mut arguments = vec![text];
        for (argument, &param) in call.arguments.iter().zip(params) {
            let value = self.value(argument);
            let value = if param == VIEW && value.ty == TypeId::CHAR {
                self.concatenate(vec![value])
            } else {
                value
            };
            arguments.push(self.coerce(value, param));
        }
        Some(self.service(Service::Text(op), arguments, result, call.span))
    }

    /// Whether `lhs + rhs` joins text.
    pub fn is_concatenation(&self, lhs: &Expr, rhs: &Expr) -> bool {
        let has_own = |it: &Expr| self.has_operator(InfixOp::Add, it.ty);
        (lhs.ty.is_text() || rhs.ty.is_text()) && !has_own(lhs) && !has_own(rhs)
    }

    /// Joins texts and characters in one step.
    pub fn concatenate(&mut self, operands: Vec<Expr>) -> Expr {
        let span = operands[0].span.to(operands[operands.len() - 1].span);
        if let [Expr { kind: ExprKind::Constant(byte), ty: TypeId::CHAR, .. }] = operands[..] {
            return self.text(&[byte as u8], span);
        }
        let mut flat = Vec::with_capacity(operands.len());
        for operand in operands {
            match operand.kind {
                _ if operand.is_error() => return Expr::error(span),
                ExprKind::Call(CallTarget::Import(id), inner)
                    if matches!(
                        self.program.imports[id.index()],
                        Import::Service(Service::Concatenate(_))
                    ) =>
                {
                    flat.extend(inner);
                }
                _ if operand.ty.is_text() || operand.ty == TypeId::CHAR => flat.push(operand),
                _ => {
                    let message = format!("`+` cannot join {} to text", self.quote(operand.ty));
                    let help = "write `string(value)`, or `f\"text {value}\"`";
                    return self.refuse(Diagnostic::error(operand.span, message).help(help));
                }
            }
        }
        let parts = flat
            .iter()
            .map(|operand| if operand.ty.is_text() { TextPart::Text } else { TextPart::Byte });
        self.service(Service::Concatenate(parts.collect()), flat, TypeId::STRING, span)
    }

    /// Compares two texts byte by byte.
    pub fn compare_text(&mut self, cond: Cond, lhs: Expr, rhs: Expr) -> Expr {
        let span = lhs.span.to(rhs.span);
        let (op, cond) = match cond {
            Cond::Eq | Cond::Ne => (TextOp::Equal, cond.negate(Class::I32)),
            _ => (TextOp::Compare, cond),
        };
        let answer = self.service(Service::Text(op), vec![lhs, rhs], TypeId::INT, span);
        answer.then(
            Step::Compare(cond, Class::I32, Expr::constant(0, TypeId::INT, span)),
            TypeId::BOOL,
        )
    }

    /// A `string` with the bytes of `view`, which may belong to the host.
    pub fn own_text(&mut self, view: Expr, span: Span) -> Expr {
        self.service(Service::Text(TextOp::Copy), vec![view], TypeId::STRING, span)
    }

    /// `isdigit(c)` and its kind. The two that change case give a `char` for a `char`.
    pub fn byte_function(&mut self, op: ByteOp, call: Call<'_, 's>) -> Option<Expr> {
        let [value] = self.exactly(call)?;
        let result = match op {
            ByteOp::ToLower | ByteOp::ToUpper if value.ty == TypeId::CHAR => TypeId::CHAR,
            ByteOp::ToLower | ByteOp::ToUpper => TypeId::INT,
            _ => TypeId::BOOL,
        };
        let code = self.coerce(value, TypeId::INT);
        Some(self.service(Service::Text(TextOp::Byte(op)), vec![code], result, call.span))
    }

    /// `parts.join(separator)`
    pub fn join(&mut self, parts: Expr, call: Call<'_, 's>) -> Option<Expr> {
        let strings = self.span_of(Qualified { ty: TypeId::STRING, is_const: true }, call.span);
        let mut arguments = vec![self.coerce(parts, strings)];
        arguments.extend(self.arguments(call, &[Qualified::mutable(VIEW)])?);
        Some(self.service(Service::Text(TextOp::Join), arguments, TypeId::STRING, call.span))
    }
}
