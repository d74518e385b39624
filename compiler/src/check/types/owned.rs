//! The types `List`, `Map` and `Ref`, and how their values are made and laid out.

use crate::bytecode::{Import, ImportId};
use crate::check::Checker;
use crate::check::library::BUILT_IN_GENERICS;
use crate::check::tree::{CallTarget, Expr, ExprKind};
use crate::check::types::{Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::service::{ListHeader, MapHeader, MapLayout, Service, Shape, ShapeId, Storage};
use crate::source::Span;
use crate::syntax::ast::{self, Name};

impl<'s> Checker<'_, 's> {
    /// `name<arguments>`, if `name` is one of the generic types that are built in.
    pub fn built_in_generic(
        &mut self,
        name: Name<'s>,
        arguments: &[ast::TemplateArgument<'s>],
    ) -> Option<TypeId> {
        let as_type = |argument: &ast::TemplateArgument<'s>| match *argument {
            ast::TemplateArgument::Type(ty) => Some(ty),
            _ => None,
        };
        match name.text {
            "function" => Some(self.written_function_type(name, arguments)),
            text if BUILT_IN_GENERICS.contains(&text) => {
                let types: Option<Vec<_>> = arguments.iter().map(as_type).collect();
                Some(self.generic_type(name, &types.unwrap_or_default()))
            }
            _ => None,
        }
    }

    fn generic_type(&mut self, name: Name<'s>, arguments: &[ast::Type<'s>]) -> TypeId {
        let problem = match (name.text, arguments) {
            ("optional", [held]) => {
                let held = self.element_type(held, "an optional");
                return held.map_or(TypeId::ERROR, |held| self.optional_of(held.ty, name.span));
            }
            ("span", [element]) => {
                let element_type = self.declared_type(element);
                return self.span_of(element_type, element.span);
            }
            ("Handle", [target]) => {
                let ty = self.declared_type(target).ty;
                return self.handle_to(ty, target.span);
            }
            ("List", [element]) => {
                let element = self.element_type(element, "a list");
                return element
                    .map_or(TypeId::ERROR, |element| self.types.intern(Type::List(element.ty)));
            }
            ("Ref", [target]) => match self.held_type(target, "a `Ref`") {
                Some(target) if self.header_size(target.ty).is_some() => {
                    "is not for a list or a map, which is shared already"
                }
                target => {
                    return target.map_or(TypeId::ERROR, |it| self.types.intern(Type::Ref(it)));
                }
            },
            ("Map", [key, value]) => {
                let (key, value) =
                    (self.held_type(key, "a map"), self.element_type(value, "a map"));
                return key.zip(value).map_or(TypeId::ERROR, |(key, value)| {
                    self.types.intern(Type::Map(key.ty, value.ty))
                });
            }
            ("Map", _) => "takes two types: the key's and the value's",
            _ => "takes one type",
        };
        self.report(Diagnostic::error(name.span, format!("`{}` {problem}", name.text)));
        TypeId::ERROR
    }

    /// The type of what a list or a map lets a script assign.
    fn element_type(&mut self, written: &ast::Type<'s>, container: &str) -> Option<Qualified> {
        let element = self.held_type(written, container)?;
        if element.is_const {
            let message = format!("the values in {container} cannot be `const`");
            let help = "remove `const`; to lend a list for reading, pass it as a `span<const T>`";
            self.report(Diagnostic::error(written.span, message).help(help));
        }
        Some(element)
    }

    /// A type that `container` holds. It may be a struct that is still being defined.
    fn held_type(&mut self, written: &ast::Type<'s>, container: &str) -> Option<Qualified> {
        let held = self.declared_type(written);
        let held = self.owned_as(held);
        if self.types.as_struct(held.ty).is_some() {
            return self.require_plain(held.ty, written.span).then_some(held);
        }
        let layout = self.stored_layout(held.ty, container, written.span)?;
        if matches!(self.types.get(held.ty), Type::Array(..)) && !self.is_in_library() {
            let message = format!("an array cannot be kept in {container} on its own");
            self.report(Diagnostic::error(written.span, message).help("put it in a struct"));
            return None;
        }
        self.fits_limits(0, layout.depth + 1, written.span).then_some(held)
    }

    pub fn service_id(&mut self, service: Service) -> ImportId {
        self.import(Import::Service(service))
    }

    pub fn service(
        &mut self,
        service: Service,
        arguments: Vec<Expr>,
        result: TypeId,
        span: Span,
    ) -> Expr {
        let target = CallTarget::Import(self.service_id(service));
        Expr::new(ExprKind::Call(target, arguments), result, span)
    }

    /// The room that a `ty` takes on the heap. Reports a struct that is not defined yet.
    pub fn storage(&mut self, ty: TypeId, span: Span) -> Option<Storage> {
        self.value_layout(ty, span)
            .map(|layout| Storage { size: layout.size, has_pointers: layout.has_pointers })
    }

    fn header_size(&self, ty: TypeId) -> Option<u32> {
        match self.types.get(ty) {
            Type::List(_) => Some(size_of::<ListHeader>() as u32),
            Type::Map(..) => Some(size_of::<MapHeader>() as u32),
            _ => None,
        }
    }

    /// Where `ty` has lists and maps, if it has any.
    pub fn shape(&mut self, ty: TypeId) -> Option<ShapeId> {
        self.types.layout(ty).filter(|layout| layout.has_pointers)?;
        if let Some(&known) = self.shape_ids.get(&ty) {
            return known;
        }
        let shape = match (self.types.get(ty), self.types.as_struct(ty)) {
            (Type::Array(element, count), _) => self.shape(element).map(|shape| Shape::Array {
                element: shape,
                count,
                stride: self.types.size(element),
            }),
            _ if self.types.as_optional(ty).is_some() => None,
            (_, Some(definition)) => {
                // A variant starts as its first alternative.
                let fields =
                    self.types.fields(definition.choices.first().map_or(ty, |first| first.view));
                let fields: Vec<_> =
                    fields.iter().map(|field| (field.offset, field.ty.ty)).collect();
                let fields: Vec<_> = fields
                    .into_iter()
                    .filter_map(|(offset, ty)| Some((offset, self.shape(ty)?)))
                    .collect();
                (!fields.is_empty()).then_some(Shape::Struct(fields))
            }
            _ => self.header_size(ty).map(Shape::Handle),
        };
        let id = shape.map(|shape| {
            self.program.shapes.push(shape);
            ShapeId(self.program.shapes.len() as u32 - 1)
        });
        self.shape_ids.insert(ty, id);
        id
    }

    /// The value that a `ty` starts with, unless that is all zeros.
    pub fn fresh_value(&mut self, ty: TypeId, span: Span) -> Option<Expr> {
        if self.types.default_parts(ty) == 0 {
            self.shape(ty)?;
        }
        Some(match self.header_size(ty) {
            Some(size) => self.service(
                Service::Allocate(Storage { size, has_pointers: true }),
                Vec::new(),
                ty,
                span,
            ),
            None => self.aggregate(Vec::new(), ty, span),
        })
    }

    /// All zeros, with no list made and no default applied.
    pub fn zero(&mut self, ty: TypeId, span: Span) -> Expr {
        match self.types.get(ty) {
            Type::String => self.text(b"", span),
            Type::Struct(_) | Type::Array(..) => {
                Expr::new(ExprKind::Aggregate { parts: Vec::new(), prepare: None }, ty, span)
            }
            _ => Expr::constant(0, ty, span),
        }
    }

    /// A struct or an array of `parts`, in which all else has the value that it starts with.
    pub fn aggregate(&mut self, mut parts: Vec<(u32, Expr)>, ty: TypeId, span: Span) -> Expr {
        self.require_plain(ty, span);
        self.add_defaults(&mut parts, ty, span);
        let prepare = self.shape(ty).map(|shape| self.service_id(Service::Prepare(shape)));
        Expr::new(ExprKind::Aggregate { parts, prepare }, ty, span)
    }

    /// `new T`, `new T{...}` or `new T(...)`
    pub fn new_object(
        &mut self,
        ty: &ast::Type<'s>,
        value: Option<&ast::Expr<'s>>,
        span: Span,
    ) -> Expr {
        let Some(target) = self.held_type(ty, "a `Ref`") else { return Expr::error(span) };
        let target = self.erase(target);
        if self.value_layout(target.ty, span).is_none() {
            return Expr::error(span);
        }
        let value = match value {
            Some(value) => Some(self.value_as(value, target.ty)),
            None => self.fresh_value(target.ty, span),
        };
        match value {
            // These are handles already, as Java's are.
            Some(collection) if self.header_size(target.ty).is_some() => collection,
            // A tree of a variant is linked by `Ref`s to that.
            _ if let Some(ty) = self.types.as_struct(target.ty).and_then(|it| it.variant()) => {
                let alternative = value.unwrap_or_else(|| self.zero(target.ty, span));
                let value = self.coerce(alternative, ty);
                self.allocate(Qualified { ty, ..target }, Some(value), span)
            }
            _ => self.allocate(target, value, span),
        }
    }

    /// A `Ref` to a new `target`, which is `value` or else all zeros.
    pub fn allocate(&mut self, target: Qualified, value: Option<Expr>, span: Span) -> Expr {
        let Some(storage) = self.storage(target.ty, span) else { return Expr::error(span) };
        let kind = ExprKind::New(self.service_id(Service::Allocate(storage)), value.map(Box::new));
        Expr::new(kind, self.types.intern(Type::Ref(target)), span)
    }

    /// The layout of a map's entries. Reports a type that cannot be a key.
    pub fn map_layout(&mut self, key: TypeId, value: TypeId, span: Span) -> Option<MapLayout> {
        self.value_layout(key, span)?;
        self.value_layout(value, span)?;
        let layout = self
            .map_layouts
            .entry((key, value))
            .or_insert_with(|| self.types.map_layout(key, value));
        match layout.clone() {
            Ok(layout) => self.fits_limits(layout.entry.size.into(), 0, span).then_some(layout),
            Err(reason) => {
                let message = format!("{} cannot be a key: {reason}", self.quote(key));
                self.report(Diagnostic::error(span, message));
                None
            }
        }
    }
}
