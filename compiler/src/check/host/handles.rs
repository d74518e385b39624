//! What outlives a call: a script's handles to the host's objects, and functions that the host holds.
//!
//! A `Handle` is a `Ref` to a cell, by which the runtime finds the object. A function that the host holds
//! lies in a hidden global map, under a number. So the collector and reloads treat both as any other value.

use crate::bytecode::{Failure, Inlining};
use crate::check::Checker;
use crate::check::builtins::fail_unless;
use crate::check::functions::{Argument, Head};
use crate::check::names::NamespaceId;
use crate::check::tree::{Expr, ExprKind, LocalId, Place, Root, Stmt};
use crate::check::types::{
    Layout, Parameter, Passing, Qualified, Signature, StructKind, Type, TypeId,
};
use crate::diagnostic::Diagnostic;
use crate::host::{HostSignature, HostType};
use crate::service::{HandleOp, MapOp, Service};
use crate::source::Span;

impl Checker<'_, '_> {
    /// `Handle<target>`
    pub fn handle_to(&mut self, target: TypeId, span: Span) -> TypeId {
        if let Some(&known) = self.bindings.handles.get(&target) {
            return known;
        }
        if !self.types.as_struct(target).is_some_and(|it| it.is_hosts) {
            if target != TypeId::ERROR {
                let error = Diagnostic::error(span, "a `Handle` is to a struct of the host's");
                self.report(error.help("for an object of the script's own, write `Ref`"));
            }
            return TypeId::ERROR;
        }
        let cell = self.types.declare_struct(&self.types.name(target), NamespaceId::ROOT);
        self.types.define_struct(cell, Layout { size: 1, is_hosts_own: true, ..Layout::EMPTY });
        if let Some(own) = self.types.as_struct_mut(cell) {
            own.kind = StructKind::HandleCell(target);
        }
        let handle = self.types.intern(Type::Ref(Qualified::mutable(cell)));
        *self.bindings.handles.entry(target).or_insert(handle)
    }

    /// A pointer to the `target` of `handle`.
    pub fn through_handle(&mut self, handle: Expr, target: TypeId) -> Expr {
        let (span, is_const) = (handle.span, !self.host.is_c);
        let pointer = self.pointer_to(Qualified { ty: target, is_const }, span);
        let service = Service::Handle(HandleOp::Target, self.types.name(target));
        self.service(service, vec![handle], pointer, span)
    }

    /// Whether the `target` of `handle` still exists.
    pub fn is_alive(&mut self, handle: Expr, target: TypeId) -> Expr {
        let (span, service) =
            (handle.span, Service::Handle(HandleOp::IsAlive, self.types.name(target)));
        self.service(service, vec![handle], TypeId::BOOL, span)
    }

    /// The type of stored function that the host calls `signature`.
    pub(super) fn stored_type_of(&mut self, signature: &HostSignature) -> TypeId {
        let mut parameter = |ty: &HostType| {
            let ty = self.script_type(ty);
            match self.types.get(ty) {
                Type::Pointer(ty) => Parameter { ty, passing: Passing::Reference },
                _ => Parameter::by_value(ty),
            }
        };
        let params = signature.params.iter().map(&mut parameter).collect();
        let result = parameter(&signature.result);
        self.function_type(&Signature { params, result })
    }

    /// The same, after noting that the host may hold one.
    pub(super) fn held_function_type(&mut self, signature: &HostSignature) -> TypeId {
        let (ty, held) = (self.stored_type_of(signature), &mut self.bindings.held_functions);
        if ty != TypeId::ERROR && held.iter().all(|known| known.1 != *signature) {
            held.push((ty, signature.clone()));
        }
        ty
    }

    /// The signature under which the host may call a function, if there is one.
    pub fn export(&mut self, signature: &Signature) -> Option<HostSignature> {
        let for_host = self.signature_for_host(signature)?;
        for part in for_host.result.all_parts() {
            if let HostType::Function(held) = part {
                self.held_function_type(held);
            }
        }
        Some(for_host)
    }

    /// Adds, for each type of function that the host may hold, the map of those and a way to call one.
    pub fn add_holders(&mut self) {
        let span = Span::default();
        for (ty, for_host) in std::mem::take(&mut self.bindings.held_functions) {
            let (name, map) =
                (for_host.holder_name(), self.types.intern(Type::Map(TypeId::LONG, ty)));
            let (Some(Signature { params, result }), Some(position)) = (
                self.types.as_function(ty).cloned(),
                self.place_global(&name, Qualified::mutable(map), span),
            ) else {
                continue;
            };
            let map = Place::new(
                Root::Global(self.program.globals[position].offset),
                Qualified::mutable(map),
                span,
            );
            let carriers = params.iter().map(|&it| self.carrier(it));
            let carriers: Vec<_> = std::iter::once(TypeId::LONG).chain(carriers).collect();
            let numbered = std::iter::once(HostType::I64).chain(for_host.params).collect();
            let head = Head {
                id: self.functions.reserve(),
                name,
                params: &carriers,
                result,
                inlining: Inlining::Usual,
                for_host: Some(HostSignature { params: numbered, ..for_host }),
                span,
            };
            self.synthesize(head, |this, locals| this.call_held(map, ty, locals, &params));
        }
    }

    /// Calls the function in `map` whose number is the first of `locals`, with the others.
    fn call_held(
        &mut self,
        map: Place,
        ty: TypeId,
        locals: &[LocalId],
        params: &[Parameter],
    ) -> Vec<Stmt> {
        let (span, mut statements) = (map.span, Vec::new());
        let Some(layout) = self.map_layout(TypeId::LONG, ty, span) else { return statements };
        let message = self.text(b"a reload has dropped this function", span);
        let key = ExprKind::Spill(Box::new(self.read_local(locals[0], span)));
        let arguments = vec![Expr::read(map.clone()), Expr::new(key, TypeId::NULL, span)];
        let pointer = self.pointer_to(Qualified { ty, is_const: true }, span);
        let found = self.service(Service::Map(MapOp::Find, layout), arguments, pointer, span);
        // The map is made when the host first holds a function.
        let exists = self.truth(Expr::read(map).retyped(TypeId::NULL));
        statements.push(Stmt::Expr(fail_unless(exists, Failure::Throw, message.clone(), span)));
        let found = self.declare_hidden(found, &mut statements);
        let is_found = self.truth(self.read_local(found, span));
        statements.push(Stmt::Expr(fail_unless(is_found, Failure::Throw, message, span)));

        let callee = self.dereference(self.read_local(found, span), span);
        let arguments: Vec<Argument<'_>> = self.forwarded(&locals[1..], params, span);
        let answer = self.call_value(callee, arguments, span);
        statements.push(Stmt::Return(Some(answer), span));
        statements
    }
}
