//! Built-in functions. A script's own names, and its host's, hide them.

pub mod collections;
pub mod constants;
mod equality;
mod interpolation;
mod output;
mod sorting;
pub mod text;
mod writing;

use strum::VariantArray;

use crate::bytecode::Failure;
use crate::check::Checker;
use crate::check::expressions::convert::{convert, number_class};
use crate::check::expressions::operators::arithmetic;
use crate::check::functions::call::{Call, wrong_count};
use crate::check::names::suggest::Usage;
use crate::check::tree::{Expr, ExprKind, Step};
use crate::check::types::{Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::scalar::{BinaryOp, Class, Cond, MathFn, UnaryOp};
use crate::service::ByteOp;
use crate::source::Span;
use crate::syntax::ast::InfixOp;

#[derive(Clone, Copy)]
pub enum Builtin {
    Len,
    Assert,
    Abs,
    /// `min` or `max`
    Extreme(BinaryOp),
    Printf,
    Print,
    Puts,
    Putchar,
    Format,
    ToString,
    Sort,
    Byte(ByteOp),
    /// A function of `math.h`, on `float` or `double`.
    Math(Math, TypeId),
}

#[derive(Clone, Copy)]
pub enum Math {
    Library(MathFn),
    Sqrt,
    Fabs,
    /// `lround` and `lrint`
    ToLong(MathFn),
    IsNan,
    IsInf,
    IsFinite,
    SignBit,
}

const GENERAL: [(&str, Builtin); 15] = [
    ("len", Builtin::Len),
    ("assert", Builtin::Assert),
    ("abs", Builtin::Abs),
    ("labs", Builtin::Abs),
    ("llabs", Builtin::Abs),
    ("min", Builtin::Extreme(BinaryOp::Min)),
    ("max", Builtin::Extreme(BinaryOp::Max)),
    ("printf", Builtin::Printf),
    ("print", Builtin::Print),
    ("format", Builtin::Format),
    ("string", Builtin::ToString),
    ("to_string", Builtin::ToString),
    ("sort", Builtin::Sort),
    ("puts", Builtin::Puts),
    ("putchar", Builtin::Putchar),
];

/// The functions of `math.h` that are not simply a [`MathFn`] of the same name.
const SPECIAL_MATH: [(&str, Math); 11] = [
    ("sqrt", Math::Sqrt),
    ("fabs", Math::Fabs),
    ("nearbyint", Math::Library(MathFn::Rint)),
    ("lround", Math::ToLong(MathFn::Round)),
    ("llround", Math::ToLong(MathFn::Round)),
    ("lrint", Math::ToLong(MathFn::Rint)),
    ("llrint", Math::ToLong(MathFn::Rint)),
    ("isnan", Math::IsNan),
    ("isinf", Math::IsInf),
    ("isfinite", Math::IsFinite),
    ("signbit", Math::SignBit),
];

fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

pub fn lookup(name: &str) -> Option<Builtin> {
    // Under this name, which generated code uses, nothing hides it.
    let name = name.strip_prefix("__builtin_").unwrap_or(name);
    let math =
        |name: &str| find(&SPECIAL_MATH, name).or_else(|| name.parse().ok().map(Math::Library));
    find(&GENERAL, name)
        .or_else(|| name.parse().ok().map(Builtin::Byte))
        .or_else(|| Some(Builtin::Math(math(name)?, TypeId::DOUBLE)))
        .or_else(|| Some(Builtin::Math(math(name.strip_suffix('f')?)?, TypeId::FLOAT)))
}

/// Whether `name` is a built-in function that a host has to allow.
pub fn is_output(name: &str) -> bool {
    matches!(
        lookup(name),
        Some(Builtin::Printf | Builtin::Print | Builtin::Puts | Builtin::Putchar)
    )
}

pub fn names() -> Vec<&'static str> {
    let library =
        MathFn::VARIANTS.iter().map(<&str>::from).chain(ByteOp::VARIANTS.iter().map(<&str>::from));
    GENERAL
        .iter()
        .map(|entry| entry.0)
        .chain(SPECIAL_MATH.map(|entry| entry.0))
        .chain(library)
        .collect()
}

impl<'s> Checker<'_, 's> {
    pub fn builtin(&mut self, builtin: Builtin, call: Call<'_, 's>) -> Expr {
        if is_output(call.name.text) {
            self.note_run_time(call.span);
        }
        let result = match builtin {
            _ if is_output(call.name.text) && !self.host.allows_output => {
                Some(self.refuse(self.unknown_name(call.name, Usage::Function)))
            }
            Builtin::Len => self.len(call),
            Builtin::Format => self.format(call),
            Builtin::ToString => self.as_string(call),
            Builtin::Byte(op) => self.byte_function(op, call),
            Builtin::Sort => match call.arguments.split_first() {
                Some((values, arguments)) => {
                    let values = self.value(values);
                    self.sort(values, Call { arguments, ..call })
                }
                None => Some(self.refuse(wrong_count(call, "a span and perhaps an order"))),
            },
            Builtin::Assert => self.assert(call),
            Builtin::Abs => self
                .exactly(call)
                .and_then(|it| self.numbers(it, call))
                .map(|[value]| absolute(value)),
            Builtin::Extreme(op) => self.extreme(op, call),
            Builtin::Printf => self.printf(call),
            Builtin::Print => self.print(call),
            Builtin::Puts => self.puts(call),
            Builtin::Putchar => self.putchar(call),
            Builtin::Math(math, ty) => self.math(math, ty, call),
        };
        result.unwrap_or_else(|| Expr::error(call.span))
    }

    /// The length of another global's array is a constant, though that global is not.
    fn len(&mut self, call: Call<'_, 's>) -> Option<Expr> {
        let before = self.context.initializing.as_ref().and_then(|global| global.run_time);
        let sequence = self.written(call).map(|[sequence]| self.lent_value(sequence))?;
        let length = self.viewed_length(sequence).unwrap_or_else(|it| self.length(it));
        if let Some(global) = self.context.initializing.as_mut().filter(|_| length.bits().is_some())
        {
            global.run_time = before;
        }
        Some(length)
    }

    pub fn length(&mut self, sequence: Expr) -> Expr {
        let span = sequence.span;
        let constant = |length: u32| Expr::constant(length.into(), TypeId::INT, span);
        match (self.types.get(sequence.ty), &sequence.kind) {
            (_, ExprKind::Text { length, .. }) => constant(*length),
            (Type::Array(_, length), ExprKind::Read(place)) if place.is_fixed() => constant(length),
            (Type::Error, _) => sequence,
            (Type::List(_) | Type::Map(..), _) => self.collection_length(sequence),
            (Type::Array(..) | Type::Span(_) | Type::StringView | Type::String, _) => {
                Expr::new(ExprKind::Length(Box::new(self.decay(sequence))), TypeId::INT, span)
            }
            _ if !self.methods(sequence.ty, "size").is_empty() => {
                let size = self.call_method(sequence, "size", Vec::new()).unwrap_or_else(|it| it);
                self.cast(size, TypeId::INT)
            }
            _ => {
                let message = format!("{} has no length", self.quote(sequence.ty));
                self.refuse(Diagnostic::error(span, message))
            }
        }
    }

    /// `assert(condition)` or `assert(condition, message)`
    fn assert(&mut self, call: Call<'_, 's>) -> Option<Expr> {
        let (holds, message) = match call.arguments {
            [holds, message @ ..]
                if message.len() < 2 && self.is_testing() && !self.is_in_library() =>
            {
                return Some(self.explained_assertion(holds, message.first(), call.span));
            }
            [holds] => (self.condition(holds), self.text(b"", call.span)),
            [holds, message] => {
                (self.condition(holds), self.value_as(message, TypeId::STRING_VIEW))
            }
            _ => {
                self.report(wrong_count(call, "a condition and perhaps a message"));
                return None;
            }
        };
        // An error has the bits of `false`, and must not make what follows unreachable.
        (!holds.is_error()).then(|| fail_unless(holds, Failure::Assertion, message, call.span))
    }

    /// `min` or `max`
    fn extreme(&mut self, op: BinaryOp, call: Call<'_, 's>) -> Option<Expr> {
        let [a, b] = self.exactly(call)?;
        if a.ty == b.ty && (a.ty.is_scoped_enum() || self.has_operator(InfixOp::Lt, a.ty)) {
            let name = if op == BinaryOp::Min { "smaller" } else { "larger" };
            return Some(self.call_library_overloads(name, vec![a, b], call.span));
        }
        let [a, b] = self.numbers([a, b], call)?;
        let ty = self.comparison_type(&a, &b);
        // Two chars give a char, which can be stored without a cast.
        let result = if a.ty == b.ty { a.ty } else { ty };
        Some(arithmetic(op, a, b, ty).retyped(result))
    }

    fn numbers<const N: usize>(
        &mut self,
        values: [Expr; N],
        call: Call<'_, 's>,
    ) -> Option<[Expr; N]> {
        let Some(other) = values.iter().find(|value| !value.ty.is_number()) else {
            return Some(values);
        };
        let message = format!("`{}` takes numbers, not {}", call.name.text, self.quote(other.ty));
        self.report(Diagnostic::error(other.span, message));
        None
    }

    /// The `float` forms compute in `double` and round the result.
    fn math(&mut self, math: Math, ty: TypeId, call: Call<'_, 's>) -> Option<Expr> {
        let params = match math {
            Math::Library(MathFn::Ldexp) => &[ty, TypeId::INT][..],
            Math::Library(function) if function.takes_two() => &[ty, ty],
            _ => &[ty],
        };
        let params: Vec<_> = params.iter().copied().map(Qualified::mutable).collect();
        let mut arguments = self.arguments(call, &params)?.into_iter();
        let first = arguments.next()?;

        let widen = |value| convert(value, TypeId::DOUBLE);
        let double = |value: f64| Expr::constant(value.to_bits(), TypeId::DOUBLE, call.span);
        let apply = |function, first, second| {
            widen(first).then(Step::Math(function, second), TypeId::DOUBLE)
        };
        let test = |value, cond, bound| {
            widen(value).then(Step::Compare(cond, Class::F64, double(bound)), TypeId::BOOL)
        };
        Some(match math {
            Math::Library(function) => {
                convert(apply(function, first, arguments.next().map(widen)), ty)
            }
            Math::Sqrt if ty == TypeId::FLOAT => first.then(Step::Unary(UnaryOp::SqrtF32), ty),
            Math::Sqrt => first.then(Step::Unary(UnaryOp::SqrtF64), ty),
            Math::Fabs => absolute(first),
            Math::ToLong(function) => convert(apply(function, first, None), TypeId::LONG),
            Math::IsNan => test(first, Cond::LtU, f64::NEG_INFINITY),
            Math::IsInf => test(absolute(first), Cond::Eq, f64::INFINITY),
            Math::IsFinite => test(absolute(first), Cond::Lt, f64::INFINITY),
            Math::SignBit => {
                test(apply(MathFn::Copysign, double(1.0), Some(widen(first))), Cond::Lt, 0.0)
            }
        })
    }
}

fn absolute(value: Expr) -> Expr {
    let ty = value.ty.promoted();
    match ty.is_unsigned() {
        true => value.retyped(ty),
        false => convert(value, ty).then(Step::Unary(UnaryOp::absolute(number_class(ty))), ty),
    }
}

/// Raises an error with `message`, unless the condition `holds`.
pub fn fail_unless(holds: Expr, failure: Failure, message: Expr, span: Span) -> Expr {
    let void = |kind| Expr::new(kind, TypeId::VOID, span);
    let fail = void(ExprKind::Fail(failure, Box::new(message)));
    if holds.bits() == Some(0) {
        return fail;
    }
    let arms = vec![(holds, void(ExprKind::Sequence(Vec::new())))];
    void(ExprKind::Conditional { arms, otherwise: Box::new(fail) })
}
