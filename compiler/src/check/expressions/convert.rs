//! Conversions: which are implicit, which need a cast, and what each does.

use std::ops::RangeInclusive;

use crate::check::Checker;
use crate::check::functions::Call;
use crate::check::tree::{Expr, ExprKind, Step};
use crate::check::types::{IntType, Qualified, StructKind, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::scalar::{BinaryOp, Class, Cond, UnaryOp};
use crate::syntax::ast::Name;

/// Converts one number to another type, as a cast does.
pub fn convert(value: Expr, to: TypeId) -> Expr {
    let unary = |value: Expr, op| value.then(Step::Unary(op), to);
    match (value.ty.int(), to.int()) {
        _ if value.ty == to || value.is_error() => value,
        _ if to.as_enum().is_some() => convert(value, to.underlying()).retyped(to),
        _ if to == TypeId::BOOL => {
            let class = number_class(value.ty);
            compare_with_zero(value, class)
        }
        (Some(from), Some(int)) => convert_integer(value, from, int),
        (Some(IntType::U64), None) if to == TypeId::FLOAT => unary(value, UnaryOp::U64ToF32),
        (Some(IntType::U64), None) => unary(value, UnaryOp::U64ToF64),
        (Some(_), None) if to == TypeId::FLOAT => {
            unary(convert(value, TypeId::LONG), UnaryOp::I64ToF32)
        }
        (Some(_), None) => unary(convert(value, TypeId::LONG), UnaryOp::I64ToF64),
        (None, Some(int)) => saturate(convert(value, TypeId::DOUBLE), int),
        (None, None) if to == TypeId::FLOAT => unary(value, UnaryOp::F64ToF32),
        (None, None) => unary(value, UnaryOp::F32ToF64),
    }
}

/// The class of a number's register.
pub fn number_class(ty: TypeId) -> Class {
    match ty.underlying() {
        TypeId::FLOAT => Class::F32,
        TypeId::DOUBLE => Class::F64,
        TypeId::LONG | TypeId::SIZE => Class::I64,
        _ => Class::I32,
    }
}

fn compare_with_zero(value: Expr, class: Class) -> Expr {
    let zero = Expr::constant(0, value.ty, value.span);
    value.then(Step::Compare(Cond::Ne, class, zero), TypeId::BOOL)
}

fn convert_integer(mut value: Expr, from: IntType, to: IntType) -> Expr {
    let ty = TypeId::of_int(to);
    if from.bits() == 64 && to.bits() < 64 {
        value = value.then(Step::Unary(UnaryOp::Truncate), TypeId::INT);
    }
    let op = match to {
        IntType::I64 | IntType::U64 if from == IntType::U32 => UnaryOp::ZeroExtend,
        IntType::I64 | IntType::U64 if from.bits() < 64 => UnaryOp::SignExtend,
        _ if includes(&to.range(), &from.range()) => return value.retyped(ty),
        IntType::I8 => UnaryOp::WrapI8,
        IntType::U8 => UnaryOp::WrapU8,
        IntType::I16 => UnaryOp::WrapI16,
        IntType::U16 => UnaryOp::WrapU16,
        IntType::I32 | IntType::U32 | IntType::I64 | IntType::U64 => return value.retyped(ty),
    };
    value.then(Step::Unary(op), ty)
}

/// Converts a double to the nearest value of `to` towards zero.
fn saturate(value: Expr, to: IntType) -> Expr {
    let ty = TypeId::of_int(to);
    let (op, wider) = match to {
        IntType::I32 => return value.then(Step::Unary(UnaryOp::F64ToI32), ty),
        IntType::I64 => return value.then(Step::Unary(UnaryOp::F64ToI64), ty),
        IntType::U64 => return value.then(Step::Unary(UnaryOp::F64ToU64), ty),
        IntType::U32 => (UnaryOp::F64ToI64, TypeId::LONG),
        IntType::I8 | IntType::U8 | IntType::I16 | IntType::U16 => (UnaryOp::F64ToI32, TypeId::INT),
    };
    let span = value.span;
    let bound = |op, limit: &i128| {
        Step::Binary(op, number_class(wider), Expr::constant(*limit as u64, wider, span), span)
    };
    let clamped = value
        .then(Step::Unary(op), wider)
        .then(bound(BinaryOp::Max, to.range().start()), wider)
        .then(bound(BinaryOp::Min, to.range().end()), wider);
    convert(clamped, ty)
}

fn includes(outer: &RangeInclusive<i128>, inner: &RangeInclusive<i128>) -> bool {
    outer.start() <= inner.start() && inner.end() <= outer.end()
}

/// The values that an integer expression can have, as far as its form shows.
pub fn integer_range(value: &Expr) -> RangeInclusive<i128> {
    let whole_type = value.ty.int().map_or(i128::MIN..=i128::MAX, IntType::range);
    let shown = match &value.kind {
        ExprKind::Constant(_) => value.integer().map(|constant| constant..=constant),
        _ if value.ty == TypeId::BOOL => Some(0..=1),
        ExprKind::Chain(inner, steps) if steps.is_empty() => Some(integer_range(inner)),
        ExprKind::Conditional { arms, otherwise } => {
            let ranges = arms.iter().map(|(_, arm)| integer_range(arm));
            Some(ranges.fold(integer_range(otherwise), |a, b| {
                *a.start().min(b.start())..=*a.end().max(b.end())
            }))
        }
        _ => None,
    };
    shown.filter(|shown| includes(&whole_type, shown)).unwrap_or(whole_type)
}

/// Whether converting a number to `to` may happen without a cast.
pub fn is_implicit(value: &Expr, to: TypeId) -> bool {
    match (value.ty.int(), to.int()) {
        _ if to.as_enum().is_some() => value.ty.as_enum() == to.as_enum(),
        (_, None) => true,
        (Some(_), Some(_)) if to == TypeId::BOOL => true,
        (Some(from), Some(int)) => {
            from.bits() <= int.bits() || includes(&int.range(), &integer_range(value))
        }
        (None, Some(int)) => value.bits().is_some_and(|bits| {
            let bits = if value.ty == TypeId::FLOAT { UnaryOp::F32ToF64.eval(bits) } else { bits };
            let number = f64::from_bits(bits);
            number.fract() == 0.0 && int.range().contains(&(number as i128))
        }),
    }
}

impl Checker<'_, '_> {
    /// Converts `value` to `to`, as assigning, passing and returning do.
    pub fn coerce(&mut self, value: Expr, to: TypeId) -> Expr {
        let (from, span) = (value.ty, value.span);
        if from == TypeId::ERROR || to == TypeId::ERROR {
            return Expr::error(span);
        }
        if from.is_number() && to.is_number() {
            return match is_implicit(&value, to) {
                true => convert(value, to),
                false => self.refuse(self.loses_information(&value, to)),
            };
        }
        if self.is_copy_of(to, from) {
            return self.kept(value);
        }
        if let (Some(target), Type::Pointer(_)) = (self.types.as_handle(from), self.types.get(to)) {
            let pointer = self.through_handle(value, target);
            return self.coerce(pointer, to);
        }
        if from != to
            && let Some(kind) = self.types.as_struct(to).map(|it| it.kind.clone())
        {
            return self.wrap(value, to, kind);
        }
        let may_view =
            |from: Qualified, to: Qualified| from.ty == to.ty && (to.is_const || !from.is_const);
        match (self.types.get(from), self.types.get(to)) {
            (Type::Array(..), Type::Array(..))
                if matches!(value.kind, ExprKind::Read(_)) && !self.is_in_library() =>
            {
                self.refuse(
                    Diagnostic::error(span, "an array cannot be copied as a whole")
                        .help("copy it in a loop, or keep it in a struct and copy that"),
                )
            }
            _ if from == to && !self.require_plain(to, span) => Expr::error(span),
            _ if from == to => value,
            // A host's list is copied where it is kept, whether or not it lies in place.
            (Type::Span(lent), Type::List(element))
                if matches!(value.kind, ExprKind::HostSpan { .. })
                    && self.owned(lent.ty) == element =>
            {
                let name = Name { text: "copy", span };
                let copy = self.call_library(
                    "copy",
                    &[lent.ty],
                    value,
                    Call { name, arguments: &[], span },
                );
                copy.unwrap_or_else(|| Expr::error(span))
            }
            (Type::String, Type::StringView) => value.retyped(to),
            (Type::StringView, Type::String) => self.own_text(value, span),
            (Type::Array(element, _) | Type::List(element), Type::Span(wanted))
                if element == wanted.ty =>
            {
                let whole = self.as_span(value);
                self.coerce(whole, to)
            }
            (Type::Array(element, _), Type::Pointer(wanted)) if element == wanted.ty => {
                let first = self.first_element(value);
                self.coerce(first, to)
            }
            (Type::Pointer(from) | Type::Ref(from), Type::Pointer(wanted))
            | (Type::Ref(from), Type::Ref(wanted))
            | (Type::Span(from), Type::Span(wanted))
                if may_view(from, wanted) =>
            {
                value.retyped(to)
            }
            (
                Type::StringView | Type::String,
                Type::Span(Qualified { ty: TypeId::CHAR, is_const: true }),
            ) => value.retyped(to),
            (Type::Null, Type::Pointer(_) | Type::Ref(_)) => value.retyped(to),
            (Type::Int(_), Type::Pointer(_)) if from.is_integer() && value.bits() == Some(0) => {
                value.retyped(to)
            }
            (Type::Pointer(_) | Type::Ref(_), Type::Bool) => self.truth(value),
            _ => self.refuse(self.mismatch(&value, to)),
        }
    }

    /// Whether values of other types convert to `ty` by being put inside one.
    pub fn is_wrapper(&self, ty: TypeId) -> bool {
        self.types.as_struct(ty).is_some_and(|it| {
            matches!(
                it.kind,
                StructKind::Optional(_) | StructKind::Variant(_) | StructKind::Function(_)
            )
        })
    }

    /// Converts `value` to the struct `to`, which is of another type and of this `kind`.
    fn wrap(&mut self, value: Expr, to: TypeId, kind: StructKind) -> Expr {
        match (kind, self.types.as_struct(value.ty).map(|it| &it.kind)) {
            (StructKind::Optional(held), Some(StructKind::Optional(_))) if held != value.ty => {
                self.refuse(self.mismatch(&value, to))
            }
            (StructKind::Optional(held), _) => self.wrap_in_optional(value, to, held),
            (StructKind::Variant(_), Some(&StructKind::Alternative(variant, tag)))
                if variant == to =>
            {
                self.wrap_in_variant(value, to, tag)
            }
            (StructKind::Function(signature), _) => self.store_function(value, to, &signature),
            _ => self.refuse(self.mismatch(&value, to)),
        }
    }

    /// The optional, the variant or the function that two values of different types may both become.
    pub fn common_wrapper(&mut self, a: &Expr, b: &Expr) -> Option<TypeId> {
        let variant = |ty| self.types.as_struct(ty).and_then(|it| it.variant());
        let optional = [a.ty, b.ty].into_iter().find(|&ty| self.types.as_optional(ty).is_some());
        let known = optional.or([a.ty, b.ty].into_iter().find(|&ty| self.is_wrapper(ty)));
        match (a.ty, b.ty) {
            _ if known.is_some() => known,
            (TypeId::NULLOPT, held) | (held, TypeId::NULLOPT) => {
                let held = variant(held).unwrap_or(held);
                self.stored_layout(held, "an optional", a.span)
                    .map(|_| self.optional_of(held, a.span))
            }
            _ if variant(a.ty).is_some() => variant(a.ty),
            _ => self
                .as_closure(a.ty)
                .and_then(|_| self.fixed_signature(a.ty, a.span))
                .map(|it| self.function_type(&it)),
        }
    }

    fn loses_information(&self, value: &Expr, to: TypeId) -> Diagnostic {
        let message = match value.integer() {
            _ if to.as_enum().is_some() => {
                format!("expected {}, found {}", self.quote(to), self.quote(value.ty))
            }
            Some(constant) => format!("{constant} does not fit {}", self.quote(to)),
            None => format!(
                "converting {} to {} may lose information",
                self.quote(value.ty),
                self.quote(to)
            ),
        };
        let help = format!("if that is intended, write the cast: `({})(...)`", self.types.name(to));
        Diagnostic::error(value.span, message).help(help)
    }

    pub fn mismatch(&self, value: &Expr, to: TypeId) -> Diagnostic {
        let help = match (self.types.get(value.ty), self.types.get(to)) {
            (Type::Int(_), Type::Int(_) | Type::Float | Type::Double) => {
                Some("an `enum class` converts only by a cast, as in `(int)value`")
            }
            _ if self.types.as_optional(value.ty).is_some() => {
                Some("take its value with `*` or `value_or`; to test it, write `has_value()`")
            }
            _ if self.types.as_struct(to).is_some_and(|it| it.variant().is_some())
                && self.types.as_variant(value.ty).is_none() =>
            {
                Some("to hold any alternative, declare the variable with the variant's type")
            }
            _ if self.types.as_variant(value.ty).is_some() => {
                Some("to reach an alternative, `switch` on it")
            }
            _ if self.types.as_optional(to).is_some() && value.ty == TypeId::NULL => {
                Some("write `nullopt`")
            }
            (Type::Pointer(from), Type::Pointer(to)) | (Type::Span(from), Type::Span(to))
                if from.ty == to.ty =>
            {
                Some("it is `const`, and that cannot be dropped: add `const` to the destination")
            }
            (_, Type::Pointer(target)) if target.ty == value.ty => {
                Some("take its address with `&`")
            }
            (Type::Pointer(target) | Type::Ref(target), _) if target.ty == to => {
                Some("follow the pointer with `*`")
            }
            (Type::String | Type::StringView, Type::Pointer(_)) => {
                Some("text is a `string` or a `string_view`, not a `char*`")
            }
            (Type::String | Type::StringView, Type::Int(_) | Type::Double) => {
                Some("parse it with `to_int()` or `to_double()`")
            }
            (Type::Int(_) | Type::Double, Type::String | Type::StringView) => {
                Some("write `string(value)`")
            }
            (Type::Pointer(_), Type::Ref(_)) if self.types.as_handle(to).is_some() => {
                Some("only the host makes a `Handle`")
            }
            _ if self.types.name(value.ty) == self.types.name(to) => {
                Some("one is the host's own, and the other a script's copy: pass it by value")
            }
            (Type::Pointer(_), Type::Ref(_)) => Some("only `new` makes a `Ref`"),
            (Type::Span(_) | Type::Array(..), Type::List(_)) => {
                Some("make a list of it with `.copy()`")
            }
            (Type::Null, Type::List(_) | Type::Map(..) | Type::String) => {
                Some("it is never null: write `{}` for an empty one")
            }
            (Type::Span(_), Type::Pointer(_)) => Some(
                "a pointer is to one value: write `&values[0]`, or make the destination a span",
            ),
            (Type::Pointer(_), Type::Span(_)) => {
                Some("a pointer has no length: pass the array, or `values.slice(start, end)`")
            }
            (Type::Void, _) => Some("this gives no value"),
            _ => None,
        };
        let message = match self.as_named_function(value.ty) {
            Some(name) if !self.is_callable(to) => {
                format!("`{name}` is a function: call it, as in `{name}(...)`")
            }
            _ => format!("expected {}, found {}", self.quote(to), self.quote(value.ty)),
        };
        Diagnostic::error(value.span, message).maybe_help(help.map(str::to_owned))
    }

    /// Whether `value` is not zero, as a condition asks.
    pub fn truth(&mut self, value: Expr) -> Expr {
        match self.types.get(value.ty) {
            Type::Ref(_) if let Some(target) = self.types.as_handle(value.ty) => {
                self.is_alive(value, target)
            }
            Type::Pointer(_) | Type::Ref(_) | Type::Null => compare_with_zero(value, Class::Ptr),
            _ if value.ty.is_number() || value.is_error() => convert(value, TypeId::BOOL),
            _ if self.types.as_optional(value.ty).is_some() => self.has_value(value),
            _ if self.types.as_function(value.ty).is_some() => {
                convert(self.field_at(value, 0), TypeId::BOOL)
            }
            _ if !self.methods(value.ty, "operator bool").is_empty() => {
                self.call_method(value, "operator bool", Vec::new()).unwrap_or_else(|value| value)
            }
            _ => {
                let message = format!("{} cannot be a condition", self.quote(value.ty));
                let help = match value.kind {
                    ExprKind::Text { .. } => {
                        "to give an assertion a message, write `assert(condition, \"message\")`"
                    }
                    _ => "compare it with something",
                };
                self.refuse(Diagnostic::error(value.span, message).help(help))
            }
        }
    }

    /// `(to) value`
    pub fn cast(&mut self, value: Expr, to: TypeId) -> Expr {
        let span = value.span;
        match (self.types.get(value.ty), self.types.get(to)) {
            (_, Type::Void) => Expr::new(ExprKind::Sequence(vec![value]), TypeId::VOID, span),
            _ if [value.ty, to].iter().all(|ty| ty.is_number() || ty.is_scoped_enum()) => {
                convert(value, to).retyped(to)
            }
            (Type::Struct(_), Type::Bool) => self.truth(value),
            (Type::Pointer(from), Type::Pointer(wanted)) if from.ty != wanted.ty => self.refuse(
                Diagnostic::error(span, "a pointer cannot be cast to another type")
                    .help("convert the value that it points to"),
            ),
            (Type::Pointer(_), Type::Int(_)) | (Type::Int(_), Type::Pointer(_))
                if value.bits() != Some(0) =>
            {
                self.refuse(
                    Diagnostic::error(span, "pointers and integers cannot be cast to each other")
                        .help("keep an index into an array"),
                )
            }
            _ => {
                let converted = self.coerce(value, to);
                let ty = converted.ty;
                converted.retyped(ty)
            }
        }
    }
}
