//! The host's types and constants.
//!
//! A script can make or copy a host's struct in the host's own layout only if that is
//! [plain](crate::host::Interface::is_plain). Any other exists only behind a borrow, though a script
//! may have a [copy](super::copies) of it.

use std::rc::Rc;

use crate::bytecode::Failure;
use crate::check::Checker;
use crate::check::builtins::fail_unless;
use crate::check::expressions::convert::convert;
use crate::check::names::{NamespaceId, Symbol};
use crate::check::tree::{Expr, ExprKind, Place, Step, ValidValues};
use crate::check::types::{
    Access, Field, IntType, Layout, Parameter, Qualified, Signature, StructKind, Type, TypeId,
};
use crate::diagnostic::Diagnostic;
use crate::host::{
    FieldKind, HostEnum, HostField, HostItem, HostSignature, HostStruct, HostType, Writes,
};
use crate::scalar::{BinaryOp, Class, Cond};
use crate::service::{Service, TextOp};
use crate::source::Span;
use crate::syntax::ast::{InfixOp, Name};

/// The types that a host and a script both have, whatever the host registers.
static SHARED_TYPES: [(HostType, TypeId); 14] = {
    use crate::check::types::IntType::*;
    [
        (HostType::Void, TypeId::VOID),
        (HostType::Bool, TypeId::BOOL),
        (HostType::I8, TypeId::of_int(I8)),
        (HostType::U8, TypeId::of_int(U8)),
        (HostType::I16, TypeId::of_int(I16)),
        (HostType::U16, TypeId::of_int(U16)),
        (HostType::I32, TypeId::of_int(I32)),
        (HostType::U32, TypeId::of_int(U32)),
        (HostType::I64, TypeId::of_int(I64)),
        (HostType::U64, TypeId::of_int(U64)),
        (HostType::F32, TypeId::FLOAT),
        (HostType::F64, TypeId::DOUBLE),
        (HostType::String, TypeId::STRING),
        (HostType::StringView, TypeId::STRING_VIEW),
    ]
};

impl<'s> Checker<'_, 's> {
    /// What the host has under `name`. The library sees none of it.
    pub fn host_item(&self, name: &str) -> Option<&'s HostItem> {
        self.host.get(name).filter(|_| !self.is_in_library())
    }

    /// The host's type called `name`.
    pub fn host_named_type(&mut self, name: &str) -> Option<TypeId> {
        match self.host_item(name)? {
            HostItem::Enum(_) => {
                self.note_host_value(name);
                let id = self.host_enum(name);
                Some(self.enum_type(id))
            }
            HostItem::Struct(_) | HostItem::Union(_) => Some(self.host_struct_called(name)),
            HostItem::Alias(ty) => {
                self.note_host_value(name);
                Some(self.script_type(ty))
            }
            _ => None,
        }
    }

    /// The host's constant called `name`.
    pub fn host_constant(&mut self, name: &str, span: Span) -> Option<Expr> {
        let value = match self.host_item(name)? {
            HostItem::Number(ty, bits) => {
                self.note_constant(bits);
                Expr::constant(*bits, self.script_type(ty), span)
            }
            HostItem::Variant(owners) => {
                self.host_variant(Name { text: name, span }, owners, TypeId::VOID)
            }
            HostItem::Text(text) => {
                self.note_constant(text);
                self.text(text.as_bytes(), span)
            }
            _ => return None,
        };
        self.note_host_value(name);
        Some(value)
    }

    pub fn note_host_value(&mut self, name: &str) {
        if !self.program.host_values.contains(name) {
            self.program.host_values.insert(name.to_owned());
        }
    }

    /// The type of a parameter or a result. A struct that is not behind a pointer is the script's own.
    pub fn script_type(&mut self, ty: &HostType) -> TypeId {
        self.deeper(Span::default(), |this| this.unnested_script_type(ty)).unwrap_or(TypeId::ERROR)
    }

    fn unnested_script_type(&mut self, ty: &HostType) -> TypeId {
        let span = Span::default();
        let ty = match ty {
            HostType::Pointer { .. } | HostType::Span { .. } => return self.type_in_place(ty),
            HostType::List(element) => Type::List(self.script_type(element)),
            HostType::Map(key, value) => Type::Map(self.script_type(key), self.script_type(value)),
            HostType::Ref(target) => Type::Ref(Qualified::mutable(self.script_type(target))),
            HostType::Array(element, count) => {
                let element = self.script_type(element);
                return self.array_of(element, (*count).into(), span);
            }
            HostType::Optional(held) => {
                let held = self.script_type(held);
                return self.optional_of(held, span);
            }
            HostType::Struct(name) => {
                let ty = self.host_struct_called(name);
                return self.owned(ty);
            }
            HostType::Handle(name) => {
                let target = self.host_struct_called(name);
                return self.handle_to(target, span);
            }
            HostType::Function(signature) => return self.held_function_type(signature),
            HostType::Json => {
                return match self.library_symbol(Name { text: "Json", span }).map(|it| it.symbol) {
                    Some(Symbol::Type(json)) => json.ty,
                    _ => TypeId::ERROR,
                };
            }
            HostType::Enum(name) => {
                self.note_host_value(name);
                Type::Enum(self.host_enum(name), IntType::I32)
            }
            shared => {
                let pair = SHARED_TYPES.iter().find(|pair| pair.0 == *shared);
                return pair.map_or(TypeId::ERROR, |pair| pair.1);
            }
        };
        self.types.intern(ty)
    }

    /// The type of what lies in the host's memory.
    pub(super) fn type_in_place(&mut self, ty: &HostType) -> TypeId {
        let mut qualified =
            |ty, is_const: &bool| Qualified { ty: self.type_in_place(ty), is_const: *is_const };
        let ty = match ty {
            HostType::Array(element, count) => Type::Array(qualified(element, &false).ty, *count),
            HostType::Pointer { target, is_const } => Type::Pointer(qualified(target, is_const)),
            HostType::Span { element, is_const } => Type::Span(qualified(element, is_const)),
            // One that the host points to and never describes is as good as opaque.
            HostType::Struct(name) => return self.host_struct_called(name),
            _ => return self.script_type(ty),
        };
        self.types.intern(ty)
    }

    /// The host's name for `ty`, if it has one.
    pub fn type_for_host(&mut self, ty: TypeId) -> Option<HostType> {
        let inner = |this: &mut Self, ty: TypeId| this.type_for_host(ty).map(Box::new);
        Some(match self.types.get(ty) {
            _ if ty.is_scoped_enum() => *inner(self, ty.underlying())?,
            _ if ty.as_enum().is_some() => HostType::Enum(self.types.name(ty)),
            Type::Array(element, count) => HostType::Array(inner(self, element)?, count),
            Type::List(element) => HostType::List(inner(self, element)?),
            Type::Map(key, value) if key.int().is_some() || key == TypeId::STRING => {
                HostType::Map(inner(self, key)?, inner(self, value)?)
            }
            _ if let Some(target) = self.types.as_handle(ty) => {
                HostType::Handle(self.types.name(target))
            }
            Type::Ref(Qualified { ty, is_const: false }) => HostType::Ref(inner(self, ty)?),
            // The address of a value is how an aggregate is passed anyway.
            Type::Pointer(Qualified { ty, is_const: true })
                if self.types.as_struct(ty).is_some_and(|it| !it.is_hosts) =>
            {
                *inner(self, ty)?
            }
            Type::Pointer(Qualified { ty, is_const }) => {
                HostType::Pointer { target: self.lent_for_host(ty)?, is_const }
            }
            Type::Span(Qualified { ty, is_const }) => {
                HostType::Span { element: self.lent_for_host(ty)?, is_const }
            }
            Type::Struct(_) => match self.types.as_struct(ty)? {
                it if it.is_hosts || it.is_hosts_copy => HostType::Struct(it.name.clone()),
                it if it.name == "Json" && self.namespaces[it.namespace].is_library => {
                    HostType::Json
                }
                it => match it.kind.clone() {
                    StructKind::Optional(held) => HostType::Optional(inner(self, held)?),
                    // With a `typedef` at each level, functions of functions could double in size.
                    StructKind::Function(signature) if !it.name[1..].contains("function<") => {
                        let signature = self.signature_for_host(&signature)?;
                        (self.stored_type_of(&signature) == ty).then_some(())?;
                        HostType::Function(Box::new(signature))
                    }
                    _ => return None,
                },
            },
            _ => SHARED_TYPES.iter().find(|pair| pair.1 == ty)?.0.clone(),
        })
    }

    /// The same for what a borrow leads to. In memory, the host sees only the numbers of an enum.
    fn lent_for_host(&mut self, ty: TypeId) -> Option<Box<HostType>> {
        Some(Box::new(match self.types.get(ty) {
            Type::Array(element, count) => HostType::Array(self.lent_for_host(element)?, count),
            Type::Struct(_) => {
                HostType::Struct(self.types.as_struct(ty).filter(|it| it.is_hosts)?.name.clone())
            }
            _ => SHARED_TYPES.iter().find(|pair| pair.1 == ty.underlying())?.0.clone(),
        }))
    }

    /// The signature, if the host has all of its types.
    pub fn signature_for_host(&mut self, signature: &Signature) -> Option<HostSignature> {
        let mut for_host = |param: &Parameter| {
            let ty = self.carrier(*param);
            self.type_for_host(ty)
        };
        let params = signature.params.iter().map(&mut for_host).collect::<Option<_>>()?;
        let result = for_host(&signature.result)?;
        let carrier = self.carrier(signature.result);
        // A result that is an aggregate is not returned as an address.
        (!result.is_aggregate() || !self.types.is_borrow(carrier))
            .then_some(HostSignature { params, result })
    }

    pub(super) fn host_struct_called(&mut self, name: &str) -> TypeId {
        if let Some(&known) = self.program.host_structs.get(name) {
            return known;
        }
        match self.host.get(name) {
            Some(HostItem::Struct(definition)) => self.host_struct(name, definition),
            Some(HostItem::Union(definition)) => self.declare_host_union(name, definition),
            _ => self.declare_host_struct(name),
        }
    }

    fn declare_host_struct(&mut self, name: &str) -> TypeId {
        let ty = self.types.declare_struct(name, NamespaceId::ROOT);
        self.types.as_struct_mut(ty).into_iter().for_each(|own| own.is_hosts = true);
        self.program.host_structs.insert(name.to_owned(), ty);
        ty
    }

    fn host_struct(&mut self, name: &str, definition: &HostStruct) -> TypeId {
        let ty = self.declare_host_struct(name);
        let HostStruct { size, align, ref fields, .. } = *definition;
        // Before its fields, as one of them may lead back here.
        let layout =
            Layout { size, align, is_hosts_own: !self.host.is_plain(name), ..Layout::EMPTY };
        self.types.define_struct(ty, layout);

        let fields: Vec<_> = fields.iter().map(|field| self.host_field(name, field)).collect();
        if let Some(own) = self.types.as_struct_mut(ty) {
            own.field_index =
                fields.iter().enumerate().map(|(at, field)| (field.name.clone(), at)).collect();
            own.fields = fields;
        }
        ty
    }

    fn host_field(&mut self, owner: &str, field: &HostField) -> Field {
        let (mut ty, writes) = match field.kind {
            FieldKind::OnDemand => (self.field_view(owner, field, None), Writes::Nothing),
            FieldKind::Changing(writes) => (self.field_view(owner, field, Some(writes)), writes),
            FieldKind::Writable => (self.type_in_place(&field.ty), Writes::Parts),
            _ => (self.type_in_place(&field.ty), Writes::Nothing),
        };
        let access = match (&field.kind, &field.ty) {
            (FieldKind::OnDemand | FieldKind::Changing(_), _) => Access::Direct,
            (FieldKind::Terminated, _) => Access::Terminated,
            (FieldKind::Length { offset, ty }, _) => {
                Access::Counted { offset: *offset, ty: self.script_type(ty) }
            }
            (_, HostType::Pointer { .. }) => Access::Pointer,
            (_, HostType::Enum(name))
                if let Some(HostItem::Enum(HostEnum { storage, variants })) =
                    self.host.get(name) =>
            {
                let (id, storage) = (self.host_enum(name), self.script_type(storage).int());
                ty = self.types.intern(Type::Enum(id, storage.unwrap_or(IntType::I32)));
                self.note_host_value(name);
                Access::OneOf(
                    name.as_str().into(),
                    variants.iter().map(|variant| variant.1).collect(),
                )
            }
            _ => Access::Direct,
        };
        let (declared, ty) = (ty, Qualified { ty, is_const: writes == Writes::Nothing });
        Field {
            name: field.name.clone(),
            ty,
            declared,
            offset: field.offset,
            span: Span::default(),
            access,
            default: None,
        }
    }

    /// Reports `ty` if a script may not make or copy one.
    pub fn require_plain(&mut self, ty: TypeId, span: Span) -> bool {
        let is_hosts_own = self.types.layout(ty).is_some_and(|layout| layout.is_hosts_own);
        if is_hosts_own {
            let message = format!(
                "{} belongs to the host, so a script cannot make or copy one",
                self.quote(ty)
            );
            let help = "work through a reference or a pointer to it; in a range `for`, write `auto &`. Only what is marked `test` may make one";
            self.report(Diagnostic::error(span, message).help(help));
        }
        !is_hosts_own
    }

    /// The value of the field at `place`, in a struct that `is_const` or not.
    pub fn read_field(&mut self, mut place: Place, field: &Field, is_const: bool) -> Expr {
        let span = place.span;
        // `const` reaches through the host's pointers.
        let reached =
            |target: Qualified| Qualified { is_const: target.is_const || is_const, ..target };
        let ty = match self.types.get(place.ty) {
            Type::Pointer(target) => self.types.intern(Type::Pointer(reached(target))),
            Type::Span(element) => self.types.intern(Type::Span(reached(element))),
            _ => place.ty,
        };
        match field.access {
            Access::Direct => Expr::read(place),
            Access::OneOf(ref name, ref values) => {
                let valid = ValidValues { name: Rc::clone(name), values: Rc::clone(values) };
                Expr::read(Place { valid: Some(Box::new(valid)), ..place })
            }
            Access::Pointer => Expr::read(place).retyped(ty),
            Access::Terminated => {
                place.ty = TypeId::NULL;
                self.service(Service::Text(TextOp::FromC), vec![Expr::read(place)], ty, span)
            }
            Access::Counted { offset, ty: length } => {
                let length = (offset.wrapping_sub(field.offset) as i32, length);
                let too_long =
                    Box::new(self.text(b"the host's span is longer than 2147483647", span));
                Expr::new(ExprKind::HostSpan { place: Box::new(place), length, too_long }, ty, span)
            }
        }
    }

    /// `value` for a place of type `field`. It fails unless it is a variant of the enum that `valid`
    /// describes.
    pub fn validated(&mut self, value: Expr, field: TypeId, valid: Option<&ValidValues>) -> Expr {
        let Some(ValidValues { name, values }) = valid.filter(|_| !value.is_error()) else {
            return value;
        };
        let (ty, span) = (value.ty, value.span);
        let mut sorted = values.to_vec();
        sorted.sort_unstable();
        let mut is_valid = Expr::constant(0, TypeId::BOOL, span);
        for run in sorted.chunk_by(|&a, &b| i64::from(b) - i64::from(a) <= 1) {
            let [first, last] = [run[0], run[run.len() - 1]].map(i64::from);
            let number = |value: i64| Expr::constant(value as u64, TypeId::LONG, span);
            let current = convert(Expr::new(ExprKind::Current, ty, span), TypeId::LONG);
            let is_inside = current
                .then(Step::Binary(BinaryOp::Sub, Class::I64, number(first), span), TypeId::LONG)
                .then(Step::Compare(Cond::LeU, Class::I64, number(last - first)), TypeId::BOOL);
            is_valid = self.infix(InfixOp::Or, is_valid, is_inside);
        }
        let message = self.text(format!("the value is not a `{name}`").as_bytes(), span);
        let check = fail_unless(is_valid, Failure::Invalid, message, span);
        convert(Expr::new(ExprKind::With(Box::new(value), vec![check]), ty, span), field)
    }
}
