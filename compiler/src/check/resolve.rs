//! Types as written to types as meant. Those that this gives still name the script's own enums, and
//! must be [erased](Checker::erase) before an expression has one.

use super::Checker;
use super::scope::{Binding, Symbol, Tag};
use super::types::{IntType, Layout, Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Span;
use crate::syntax::ast::{self, BaseKind, BaseType, Name, Shape};

const BUILT_IN_TYPES: [(&str, TypeId); 13] = [
    ("int8_t", TypeId::of_int(IntType::I8)),
    ("uint8_t", TypeId::of_int(IntType::U8)),
    ("int16_t", TypeId::of_int(IntType::I16)),
    ("uint16_t", TypeId::of_int(IntType::U16)),
    ("int32_t", TypeId::of_int(IntType::I32)),
    ("uint32_t", TypeId::of_int(IntType::U32)),
    ("int64_t", TypeId::LONG),
    ("uint64_t", TypeId::SIZE),
    ("size_t", TypeId::SIZE),
    ("ssize_t", TypeId::LONG),
    ("ptrdiff_t", TypeId::LONG),
    ("string", TypeId::STRING),
    ("string_view", TypeId::STRING_VIEW),
];

fn built_in_type(name: &str) -> Option<TypeId> {
    BUILT_IN_TYPES.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

/// The types that have a name and no keyword.
pub fn built_in_type_names<'a>() -> impl Iterator<Item = &'a str> {
    BUILT_IN_TYPES.iter().map(|entry| entry.0)
}

/// A declared type whose outermost length may be left to its initialiser.
#[derive(Clone, Copy)]
pub enum Declared {
    Known(Qualified),
    /// `T name[]`, with the element type.
    OpenArray(Qualified),
}

impl<'s> Checker<'_, 's> {
    fn refuse_type(&mut self, diagnostic: Diagnostic) -> Qualified {
        self.report(diagnostic);
        Qualified::ERROR
    }

    /// Resolves the shared part of a declaration, defining its struct or enum if it has one.
    pub fn base_type(&mut self, base: &BaseType<'s>) -> Qualified {
        let found = match &base.kind {
            BaseKind::Void => Qualified::mutable(TypeId::VOID),
            BaseKind::Bool => Qualified::mutable(TypeId::BOOL),
            BaseKind::Int(int) => Qualified::mutable(TypeId::of_int(*int)),
            BaseKind::Float => Qualified::mutable(TypeId::FLOAT),
            BaseKind::Double => Qualified::mutable(TypeId::DOUBLE),
            BaseKind::Auto => self.refuse_type(
                Diagnostic::error(base.span, "`auto` is only for a variable with an initialiser")
                    .help("write the type"),
            ),
            BaseKind::Named(name) => self.named_type(*name),
            BaseKind::Generic(name, arguments) => {
                Qualified::mutable(self.generic_type(*name, arguments))
            }
            BaseKind::Struct(tag, Some(fields)) => self.define_struct(*tag, fields, base.span),
            BaseKind::Enum(tag, Some(constants)) => self.define_enum(*tag, constants),
            BaseKind::Struct(tag, None) => {
                tag.map_or(Qualified::ERROR, |tag| self.tagged_type(tag))
            }
            BaseKind::Enum(tag, None) => tag.map_or(Qualified::ERROR, |tag| self.tagged_type(tag)),
        };
        Qualified { is_const: found.is_const || base.is_const, ..found }
    }

    /// The type that `name` stands for where a variable could also be meant.
    pub fn type_called(&self, name: &str) -> Option<TypeId> {
        match (self.names.get(name), self.tags.get(name).map(|binding| binding.meaning)) {
            (Some(Binding { meaning: Symbol::Type(ty), .. }), _) => Some(ty.ty),
            (Some(_), _) => None,
            (None, Some(Tag::Struct(ty) | Tag::Enum(ty))) => Some(ty),
            (None, None) => built_in_type(name),
        }
    }

    pub fn named_type(&mut self, name: Name<'s>) -> Qualified {
        match self.names.get(name.text).map(|binding| binding.meaning) {
            Some(Symbol::Type(ty)) => ty,
            _ => {
                built_in_type(name.text).map_or_else(|| self.tagged_type(name), Qualified::mutable)
            }
        }
    }

    fn tagged_type(&mut self, tag: Name<'s>) -> Qualified {
        match self.tags.get(tag.text).map(|binding| binding.meaning) {
            Some(Tag::Struct(ty) | Tag::Enum(ty)) => Qualified::mutable(ty),
            None => self
                .host_named_type(tag.text)
                .map_or_else(|| self.refuse_type(self.unknown_type(tag)), Qualified::mutable),
        }
    }

    /// The type that expressions have for one that was declared as `ty`.
    pub fn erase(&self, ty: Qualified) -> Qualified {
        Qualified { ty: self.types.erased(ty.ty), ..ty }
    }

    /// Resolves a type that stands alone, as in a cast, and erases it.
    pub fn whole_type(&mut self, ty: &ast::Type<'s>) -> Qualified {
        let declared = self.declared_type(ty);
        self.erase(declared)
    }

    /// The same, not erased.
    pub fn declared_type(&mut self, ty: &ast::Type<'s>) -> Qualified {
        if let Some(name) = ty.name {
            self.report(Diagnostic::error(name.span, "a type takes no name here"));
        }
        let base = self.base_type(&ty.base);
        self.closed_type(base, &ty.shape)
    }

    /// Applies a shape in which every length must be given.
    pub fn closed_type(&mut self, base: Qualified, shape: &Shape<'s>) -> Qualified {
        match self.shaped_type(base, shape) {
            Declared::Known(ty) => ty,
            Declared::OpenArray(_) => self.missing_length(shape.dimensions[0].span),
        }
    }

    pub fn missing_length(&mut self, brackets: Span) -> Qualified {
        self.refuse_type(Diagnostic::error(brackets, "this array needs a length"))
    }

    /// Applies the `*` and the brackets of a declarator to `base`.
    pub fn shaped_type(&mut self, base: Qualified, shape: &Shape<'s>) -> Declared {
        let mut ty = match shape.pointer {
            Some(pointer) => {
                Qualified { ty: self.pointer_to(base, pointer.span), is_const: pointer.is_const }
            }
            None => base,
        };
        for (rank, dimension) in shape.dimensions.iter().enumerate().rev() {
            ty = match &dimension.length {
                Some(length) => match self.integer_constant(length, "the length of an array") {
                    Some(count) => {
                        let array = self.array_of(ty.ty, count, dimension.span);
                        Qualified { ty: self.as_table(array, length), ..ty }
                    }
                    None => Qualified::ERROR,
                },
                None if rank == 0 => return Declared::OpenArray(ty),
                None => self.missing_length(dimension.span),
            };
        }
        Declared::Known(ty)
    }

    pub fn pointer_to(&mut self, target: Qualified, span: Span) -> TypeId {
        self.note_borrow_of(target.ty);
        let (message, help) = match target.ty {
            TypeId::ERROR => return TypeId::ERROR,
            TypeId::VOID => ("`void*` is not supported", "name the type that it points to"),
            ty if self.types.is_borrow(ty) => (
                "there is no pointer to a pointer, a span or a `string_view`",
                "pass it by value, and return the new one",
            ),
            _ => return self.types.intern(Type::Pointer(target)),
        };
        self.refuse_type(Diagnostic::error(span, message).help(help)).ty
    }

    pub fn span_of(&mut self, element: Qualified, span: Span) -> TypeId {
        self.note_borrow_of(element.ty);
        let is_hosts_own = self.types.layout(element.ty).is_some_and(|layout| layout.is_hosts_own);
        match is_hosts_own || self.stored_layout(element.ty, "a span", span).is_some() {
            true => self.types.intern(Type::Span(element)),
            false => TypeId::ERROR,
        }
    }

    pub fn array_of(&mut self, element: TypeId, length: i128, span: Span) -> TypeId {
        let Some(layout) = self.stored_layout(element, "an array", span) else {
            return TypeId::ERROR;
        };
        if length < 1 {
            let message =
                format!("an array needs at least one element, and this length is {length}");
            return self.refuse_type(Diagnostic::error(span, message)).ty;
        }
        match self.fits_limits(length * i128::from(layout.size), layout.depth + 1, span) {
            true => self.types.intern(Type::Array(element, length as u32)),
            false => TypeId::ERROR,
        }
    }

    pub fn fits_limits(&mut self, size: i128, depth: u16, span: Span) -> bool {
        let message = if size > limits::OBJECT_BYTES.into() {
            format!("this takes {size} bytes, and the limit is {}", limits::OBJECT_BYTES)
        } else if depth > limits::NESTING {
            format!("this type is nested more than {} levels deep", limits::NESTING)
        } else {
            return true;
        };
        self.report(Diagnostic::error(span, message));
        false
    }

    /// The layout of `ty`, if there are values of that type.
    pub fn value_layout(&mut self, ty: TypeId, span: Span) -> Option<Layout> {
        let layout = self.types.layout(ty).filter(|_| ty != TypeId::ERROR);
        if ty == TypeId::VOID {
            self.report(Diagnostic::error(span, "there are no values of type `void`"));
        } else if layout.is_none() && ty != TypeId::ERROR {
            let message = format!("{} is used before its definition is complete", self.quote(ty));
            let help =
                "define a struct above whatever contains it; for itself, use `Ref<T>` or `List<T>`";
            self.report(Diagnostic::error(span, message).help(help));
        }
        layout
    }

    /// The layout of `ty`, if it may be kept in `container`, which outlives any one call.
    pub fn stored_layout(&mut self, ty: TypeId, container: &str, span: Span) -> Option<Layout> {
        if self.types.is_borrow(ty) {
            let message = format!("{} cannot be kept in {container}", self.quote(ty));
            let help = "pointers, spans and `string_view`s live only in locals, parameters and \
                        results, so that none outlives its target: keep a `Ref<T>`, a `List<T>`, a `string` or an index";
            self.report(Diagnostic::error(span, message).help(help));
            return None;
        }
        self.variable_layout(ty, span)
    }

    /// The layout of `ty`, if a script may have a value of its own of that type.
    pub fn variable_layout(&mut self, ty: TypeId, span: Span) -> Option<Layout> {
        self.value_layout(ty, span).filter(|_| self.require_plain(ty, span))
    }
}
