//! Locals, and the scopes of blocks.

use crate::check::Checker;
use crate::check::functions::{Argument, call};
use crate::check::host::Referent;
use crate::check::names::{Home, Symbol, Variable};
use crate::check::tree::{Expr, Local, LocalId, LocalName, Stmt};
use crate::check::types::{Parameter, Qualified, TypeId};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, BaseKind, Name, Reference};

/// A scope that is open: how many locals were open before it.
pub struct OpenScope(usize);

impl<'s> Checker<'_, 's> {
    /// Runs `inside` in a new scope.
    pub fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.open_scope();
        let result = inside(self);
        self.close_scope(scope);
        result
    }

    pub fn open_scope(&mut self) -> OpenScope {
        self.context.blocks.names.open();
        self.context.blocks.tags.open();
        OpenScope(self.body.open_locals.len())
    }

    pub fn close_scope(&mut self, OpenScope(outer_locals): OpenScope) {
        self.note_innermost_definitions();
        self.close_locals(outer_locals);
        self.context.blocks.tags.close();
        self.context.blocks.names.close();
    }

    /// Ends the scope of each open local but the first `kept`.
    pub fn close_locals(&mut self, kept: usize) {
        let scope_end = LocalId(self.body.locals.len() as u32);
        while self.body.open_locals.len() > kept
            && let Some(local) = self.body.open_locals.pop()
        {
            match self.body.copies.close(local) {
                Some((warning, Some(callee))) => {
                    self.functions.calls_on_copies.push((warning, callee))
                }
                Some((warning, None)) => self.report(warning),
                None => {}
            }
            let local = &mut self.body.locals[local.index()];
            (local.scope_end, local.last_statement) = (scope_end, self.body.last_statement);
        }
    }

    /// A local that lasts to the end of the innermost scope, and has no name yet.
    pub fn new_local(&mut self, ty: TypeId) -> LocalId {
        self.note_type(ty);
        let id = LocalId(self.body.locals.len() as u32);
        self.body.locals.push(Local {
            ty,
            name: None,
            constant: None,
            is_const: false,
            is_reference: false,
            is_temporary: false,
            address_taken: false,
            scope_end: LocalId(u32::MAX),
            last_statement: Span::default(),
        });
        self.body.open_locals.push(id);
        id
    }

    /// The variable `name`, which `local` holds in the manner of `held`.
    pub fn name_local(&mut self, local: LocalId, name: Name<'s>, held: Parameter) -> Variable {
        let own = &mut self.body.locals[local.index()];
        (own.name, own.is_const, own.is_reference) =
            (Some(LocalName::Written(name.span)), held.ty.is_const, held.is_reference());
        let home = if held.is_reference() { Home::Through(local) } else { Home::Local(local) };
        Variable { home, ty: held.ty, known: None }
    }

    pub fn bind_local(&mut self, local: LocalId, name: Name<'s>, held: Parameter) {
        let variable = self.name_local(local, name, held);
        self.bind(name, Symbol::Variable(variable));
    }

    pub fn declare_local(
        &mut self,
        local: LocalId,
        value: Option<Expr>,
        span: Span,
        out: &mut Vec<Stmt>,
    ) {
        if let Some(value) = &value {
            self.note_assignment(local, value);
        }
        out.push(Stmt::Declare(local, value, span));
    }

    /// A local without a name that holds `value`.
    pub fn declare_hidden(&mut self, value: Expr, out: &mut Vec<Stmt>) -> LocalId {
        let (local, span) = (self.new_local(value.ty), value.span);
        self.declare_local(local, Some(value), span, out);
        local
    }

    /// Declares the names of `binder` for `value`, or for its fields.
    pub fn bind_names(&mut self, binder: &ast::Binder<'s>, value: Expr, out: &mut Vec<Stmt>) {
        if !binder.unpacks {
            self.bind_name(binder, binder.names[0], value, out);
            return;
        }
        let (ty, span, count) = (value.ty, value.span, self.types.fields(value.ty).len());
        let is_open = self.types.as_struct(ty).is_some_and(|it| {
            it.fields.iter().all(|field| {
                it.members.is_none_or(|members| !self.is_private(members, &field.name))
            })
        });
        let problem = match self.types.has_fields(ty) && is_open {
            _ if value.is_error() => None,
            false => Some(format!(
                "only a struct can be unpacked, or an entry of a map, and this is {}",
                self.quote(ty)
            )),
            true => (count != binder.names.len()).then(|| {
                format!(
                    "{} has {}, not {}",
                    self.quote(ty),
                    call::count(count, "field"),
                    binder.names.len()
                )
            }),
        };
        let value = problem.map_or(value, |problem| self.refuse(Diagnostic::error(span, problem)));
        let owner = self.repeatable(value, out);
        for (position, &name) in binder.names.iter().enumerate() {
            let whole = owner.clone().at(name.span);
            let field = self.field_at(whole, position);
            self.bind_name(binder, name, field, out);
        }
    }

    /// Declares `name` as `binder` says, for `value`. Gives its local, unless it is an alias.
    pub fn bind_name(
        &mut self,
        binder: &ast::Binder<'s>,
        name: Name<'s>,
        value: Expr,
        out: &mut Vec<Stmt>,
    ) -> Option<LocalId> {
        let is_auto = matches!(binder.base.kind, BaseKind::Auto);
        let declared = (!is_auto).then(|| {
            let declared = self.base_type(&binder.base);
            self.erase(declared)
        });
        let (ty, value) = if binder.by_reference {
            match self.referent(value, declared, binder.base.is_const, out) {
                Referent::Value(ty, value) => (ty, value),
                Referent::Alias(alias) => {
                    self.bind(name, Symbol::Variable(alias));
                    return None;
                }
            }
        } else {
            let value = self.settle(value);
            let value = if is_auto { self.decay(value) } else { value };
            (declared.unwrap_or(Qualified { ty: value.ty, is_const: binder.base.is_const }), value)
        };
        let reference = if is_auto { Reference::Forwarding } else { Reference::Plain };
        let held = self.passed_as(ty, binder.by_reference.then_some(reference), name.span);
        let value = Argument::Checked(value);
        let held = self.form_for(&value, held);
        let value = self.pass(value, held);
        let held = if value.is_error() { Parameter::by_value(TypeId::ERROR) } else { held };
        let local = self.declare_hidden(value.at(name.span), out);
        self.bind_local(local, name, held);
        Some(local)
    }
}
