//! Types as written to types as meant. Those that this gives still name the script's own enums, and
//! must be [erased](Checker::erase) before an expression has one.

use crate::check::Checker;
use crate::check::names::{Found, Symbol};
use crate::check::types::{IntType, Layout, Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Span;
use crate::syntax::ast::{self, BaseKind, BaseType, Name, Segment, Shape};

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

pub const ONLY_IN_FRAMES: &str = "references, pointers, spans and `string_view`s live only in locals, \
    parameters and results, so that none outlives its target: keep a `Ref<T>`, a `List<T>`, a `string` or an index";

pub fn built_in_type(name: &str) -> Option<TypeId> {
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
        let found =
            self.deeper(base.span, |this| this.unqualified(base)).unwrap_or(Qualified::ERROR);
        Qualified { is_const: found.is_const || base.is_const, ..found }
    }

    fn unqualified(&mut self, base: &BaseType<'s>) -> Qualified {
        match base.kind {
            BaseKind::Void => Qualified::mutable(TypeId::VOID),
            BaseKind::Bool => Qualified::mutable(TypeId::BOOL),
            BaseKind::Int(int) => Qualified::mutable(TypeId::of_int(int)),
            BaseKind::Float => Qualified::mutable(TypeId::FLOAT),
            BaseKind::Double => Qualified::mutable(TypeId::DOUBLE),
            BaseKind::Auto => self.refuse_type(
                Diagnostic::error(
                    base.span,
                    "`auto` is only for a parameter, a result, or a variable with an initialiser",
                )
                .help("write the type"),
            ),
            BaseKind::Named(name) => self.named_type(&[Segment { name, arguments: None }]),
            BaseKind::Path(path) => self.named_type(path),
            BaseKind::TypeOf(operand) => {
                let ty = self.unevaluated(|this| this.value(operand)).ty;
                Qualified::mutable(self.as_variable_type(ty))
            }
            BaseKind::Struct(tag, Some(members)) => self.define_struct(tag, members, base),
            BaseKind::Enum(tag, Some(body)) => self.define_enum(tag, body),
            BaseKind::Variant(variant) => self.define_variant(variant, base),
            BaseKind::Struct(tag, None) | BaseKind::Enum(tag, None) => {
                tag.map_or(Qualified::ERROR, |tag| self.tagged_type(tag))
            }
        }
    }

    /// Runs `inside` for an expression that is wanted only for its type.
    pub fn unevaluated<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, initializing) = (self.context.is_unevaluated, self.context.initializing.take());
        self.context.is_unevaluated = true;
        let result = inside(self);
        (self.context.is_unevaluated, self.context.initializing) = (outer, initializing);
        result
    }

    fn named_type(&mut self, path: &[Segment<'s>]) -> Qualified {
        let name = path[path.len() - 1].name;
        match self.resolve_type_path(path) {
            Some(Symbol::Type(ty)) => ty,
            Some(_) => self.refuse_type(Diagnostic::error(
                name.span,
                format!("`{}` is not a type", name.text),
            )),
            None => Qualified::ERROR,
        }
    }

    /// The type called `name` that the script does not define: a built-in one, the host's or the library's.
    pub fn type_from_outside(&mut self, name: Name<'s>) -> Option<Found> {
        match built_in_type(name.text).or_else(|| self.host_named_type(name.text)) {
            Some(ty) => Some(Found {
                symbol: Symbol::Type(Qualified::mutable(ty)),
                definition: Span::default(),
            }),
            None => self.library_symbol(name).filter(|found| !found.symbol.is_value()),
        }
    }

    fn tagged_type(&mut self, tag: Name<'s>) -> Qualified {
        match self.lookup_tag(tag) {
            Some(found @ Found { symbol: Symbol::Type(ty), .. }) => {
                self.note_found(tag, found);
                ty
            }
            _ => {
                self.note_host_name(tag, tag.text);
                self.host_named_type(tag.text)
                    .map_or_else(|| self.refuse_type(self.unknown_type(tag)), Qualified::mutable)
            }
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
            _ if shape.reference.is_some() => {
                let error = Diagnostic::error(shape.span, "a reference cannot be kept here");
                self.refuse_type(error.help(ONLY_IN_FRAMES))
            }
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
        let element = self.owned(element);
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
        if self.types.layout(ty).is_none() {
            self.complete(ty);
        }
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
            self.report(Diagnostic::error(span, message).help(ONLY_IN_FRAMES));
            return None;
        }
        self.variable_layout(ty, span)
    }

    /// The layout of `ty`, if a script may have a value of its own of that type.
    pub fn variable_layout(&mut self, ty: TypeId, span: Span) -> Option<Layout> {
        self.value_layout(ty, span).filter(|_| self.require_plain(ty, span))
    }
}
