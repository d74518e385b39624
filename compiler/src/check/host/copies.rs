//! A script's own copies of the host's structs and variants.
//!
//! The host's struct may hold text and containers in forms that only the host can make. So its name
//! stands for two types. Behind a reference, a pointer or a span it is the host's own, *lent*. Wherever
//! a script keeps one by value it is a *copy*: a struct like any of the script's, with `string`s and
//! `List`s. A lent one converts to a copy. A function that borrows a lent one gets a further instance
//! for each call that passes a copy, so that it serves for both.

use crate::bytecode::Import;
use crate::check::Checker;
use crate::check::functions::Argument;
use crate::check::generics::Undefined;
use crate::check::names::NamespaceId;
use crate::check::tree::{CallTarget, Expr, ExprKind, Place, Root};
use crate::check::types::{Layout, Parameter, Qualified, StructKind, Type, TypeId};
use crate::host::{HostItem, HostType, HostUnion, Members};
use crate::service::{LentOp, LentSite, Service};
use crate::source::Span;
use crate::syntax::ast::{self, Name};

impl<'s> Checker<'_, 's> {
    /// Whether `ty` is a lent struct of which a script can have a copy.
    pub fn has_copy(&self, ty: TypeId) -> bool {
        self.types
            .as_struct(ty)
            .is_some_and(|it| it.is_hosts && self.host.copy_of(&it.name).is_some())
    }

    /// The type in which a script keeps a `ty` by value.
    pub fn owned(&mut self, ty: TypeId) -> TypeId {
        if !self.has_copy(ty) {
            return ty;
        }
        if let Some(&known) = self.bindings.copies.get(&ty) {
            return known;
        }
        let name = self.types.name(ty);
        if self.host.check_copyable(&HostType::Struct(name.clone())).is_err() {
            return *self.bindings.copies.entry(ty).or_insert(ty);
        }
        let copy = self.declare_copy(&name);
        self.bindings.copies.insert(ty, copy);
        self.define_later(copy, Undefined::HostsCopy);
        copy
    }

    /// The same, as `const` as it is.
    pub fn owned_as(&mut self, ty: Qualified) -> Qualified {
        Qualified { ty: self.owned(ty.ty), ..ty }
    }

    /// Whether `copy` is the script's form of `lent`.
    pub fn is_copy_of(&self, copy: TypeId, lent: TypeId) -> bool {
        copy != lent && self.bindings.copies.get(&lent) == Some(&copy)
    }

    fn declare_copy(&mut self, name: &str) -> TypeId {
        let ty = self.types.declare_struct(name, NamespaceId::ROOT);
        self.types.as_struct_mut(ty).into_iter().for_each(|own| own.is_hosts_copy = true);
        ty
    }

    pub(super) fn declare_host_union(&mut self, name: &str, definition: &'s HostUnion) -> TypeId {
        let (ty, scope) = (self.declare_copy(name), self.namespaces.add_inside(NamespaceId::ROOT));
        self.program.host_structs.insert(name.to_owned(), ty);
        self.make_members(ty, scope);
        self.in_namespace(scope, None, |this| {
            let names = definition.alternatives.iter();
            this.declare_alternatives(
                ty,
                names.map(|(text, _)| Name { text, span: Span::default() }),
            )
        });
        self.define_later(ty, Undefined::HostsCopy);
        ty
    }

    /// Lays the copy `ty` out, as the host's code expects it.
    pub fn define_copy(&mut self, ty: TypeId) {
        let (name, host) = (self.types.name(ty), self.host);
        let Some(HostItem::Union(definition)) = host.get(&name) else {
            return host
                .copy_of(&name)
                .into_iter()
                .for_each(|it| self.define_copied_fields(ty, it));
        };
        let (alternatives, mut views) = (self.types.as_variant(ty).unwrap_or_default(), Vec::new());
        self.while_defining(ty, |this| {
            for (&alternative, (_, members)) in alternatives.iter().zip(&definition.alternatives) {
                this.define_copied_fields(alternative, members);
            }
            this.add_slots(ty, &alternatives, Span::default(), &mut views)
        });
        for ((name, _), fields) in definition.alternatives.iter().zip(views) {
            self.types.add_choice(ty, name, fields);
        }
    }

    fn define_copied_fields(&mut self, owner: TypeId, members: &Members) {
        self.while_defining(owner, |this| {
            let (mut layout, span) = (Layout::EMPTY, Span::default());
            for (text, ty) in members {
                let ty = this.script_type(ty);
                let own = this.variable_layout(ty, span);
                let field =
                    this.place_field(&mut layout, Name { text, span }, Qualified::mutable(ty), own);
                if let Some(owner) = this.types.as_struct_mut(owner) {
                    owner.field_index.insert(text.clone(), owner.fields.len());
                    owner.fields.push(field);
                }
            }
            layout
        });
    }

    /// `value` as a script keeps it: a copy, if it is a lent struct that has such.
    pub fn kept(&mut self, value: Expr) -> Expr {
        let (copy, span) = (self.owned(value.ty), value.span);
        if copy == value.ty {
            return value;
        }
        let site = LentSite { owner: self.types.name(value.ty), field: None, depth: 0 };
        let address = self.address_of_any(value);
        self.copy_from_host(site, address, copy, span)
    }

    /// The script's own `ty`, made from what the host has at `address`.
    pub(super) fn copy_from_host(
        &mut self,
        site: LentSite,
        address: Expr,
        ty: TypeId,
        span: Span,
    ) -> Expr {
        let pointer = self.pointer_to(Qualified::mutable(ty), span);
        let copy = self.service(Service::Lent(LentOp::Copy, site), vec![address], pointer, span);
        self.read_at_once(copy)
    }

    /// Whether `value` is a list or a map that has just been copied from the host.
    pub fn is_fresh_copy(&self, value: &Expr) -> bool {
        if let ExprKind::Chain(read, _) = &value.kind
            && let ExprKind::Read(Place { root: Root::Pointer(address), .. }) = &read.kind
            && let ExprKind::Call(CallTarget::Import(import), _) = address.kind
        {
            let import = &self.program.imports[import.index()];
            return matches!(import, Import::Service(Service::Lent(LentOp::Copy, _)));
        }
        false
    }

    /// The value at `address`, which the next call may overwrite.
    pub(super) fn read_at_once(&mut self, address: Expr) -> Expr {
        let span = address.span;
        let value = self.dereference(address, span);
        self.note_type(value.ty);
        self.detached(value)
    }

    /// The value that the place `value` has now.
    pub(super) fn detached(&self, value: Expr) -> Expr {
        let (ty, span) = (value.ty, value.span);
        match self.types.is_aggregate(ty) {
            true => {
                Expr::new(ExprKind::Aggregate { parts: vec![(0, value)], prepare: None }, ty, span)
            }
            false => value.retyped(ty),
        }
    }

    /// The lent struct that `param` borrows, if a script can have a copy of that.
    pub fn borrowed_original(&self, param: Parameter) -> Option<TypeId> {
        let target = match param.is_reference() {
            true => param.ty.ty,
            false => self.types.borrowed(param.ty.ty)?.ty,
        };
        self.has_copy(target).then_some(target)
    }

    /// Whether `param` borrows a lent struct, and `argument` is or leads to a copy of that.
    pub fn passes_copy(&self, argument: &Argument<'s>, param: Parameter) -> bool {
        let Some(lent) = self.borrowed_original(param) else { return false };
        let given = match argument {
            Argument::Checked(value) => value.ty,
            Argument::Written(written) => return matches!(written.kind, ast::ExprKind::List(_)),
        };
        let target = match self.types.get(given) {
            Type::Pointer(it) | Type::Span(it) | Type::Ref(it) => it.ty,
            Type::List(element) | Type::Array(element, _) => element,
            _ => given,
        };
        self.is_copy_of(target, lent)
    }

    /// `param`, borrowing a copy in place of a lent struct.
    pub fn borrowing_copy(&mut self, param: Parameter) -> Parameter {
        let ty = match self.types.get(param.ty.ty) {
            Type::Pointer(target) => {
                let target = self.owned_as(target);
                self.pointer_to(target, Span::default())
            }
            Type::Span(element) => {
                let element = self.owned_as(element);
                self.span_of(element, Span::default())
            }
            _ => self.owned(param.ty.ty),
        };
        Parameter { ty: Qualified { ty, ..param.ty }, ..param }
    }

    /// `param`, in whichever form takes `argument`.
    pub fn form_for(&mut self, argument: &Argument<'s>, param: Parameter) -> Parameter {
        if self.passes_copy(argument, param) { self.borrowing_copy(param) } else { param }
    }

    /// The name under which the host has the methods of `ty`.
    pub fn host_name(&self, ty: TypeId) -> Option<&str> {
        match self.types.as_struct(ty) {
            Some(it) if let StructKind::Alternative(variant, _) = it.kind => {
                self.host_name(variant)
            }
            Some(it) => (it.is_hosts || it.is_hosts_copy).then_some(&it.name),
            None => {
                let name = self.types[ty.as_enum()?].name.as_deref()?;
                (self.bindings.enums.get(name).copied() == ty.as_enum()).then_some(name)
            }
        }
    }
}
