//! References, which are pointers that were not null when they were bound, and the hidden locals
//! with which sugar evaluates an operand only once.

use crate::check::Checker;
use crate::check::functions::Argument;
use crate::check::names::Symbol;
use crate::check::tree::{Expr, ExprKind, LocalId, Place, Projection, Root};
use crate::check::types::{Field, Parameter, Passing, Qualified, TypeId};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, Name};

impl<'s> Checker<'_, 's> {
    /// What is really passed for `argument`, to a parameter, a result or a variable.
    pub fn pass(&mut self, argument: Argument<'s>, to: Parameter) -> Expr {
        let ty = to.ty.ty;
        let value = match argument {
            Argument::Checked(value) => value,
            Argument::Written(written) if !to.is_reference() => return self.value_as(&written, ty),
            Argument::Written(written @ ast::Expr { kind: ast::ExprKind::List(_), .. }) => {
                self.value_as(&written, ty)
            }
            Argument::Written(written) => self.value_for(&written, ty),
        };
        if to.is_reference() { self.bind_reference(value, to) } else { self.coerce(value, ty) }
    }

    /// The pointer that a reference holds, once it is bound to `value`.
    pub fn bind_reference(
        &mut self,
        value: Expr,
        Parameter { ty: target, passing }: Parameter,
    ) -> Expr {
        let (span, is_same) = (value.span, value.ty == target.ty);
        if value.is_error() || target.ty == TypeId::ERROR {
            return Expr::error(span);
        }
        let (problem, help) = match (is_same, value.is_lvalue()) {
            _ if self.is_copy_of(value.ty, target.ty) => (
                "a script's copy".to_owned(),
                "here it can refer only to the host's own; take it by value, or as a `Ref`",
            ),
            _ if target.is_const && !is_same => {
                let converted = self.coerce(value, target.ty);
                return self.address_of_copy(converted, true);
            }
            (false, _) => (
                format!("a {}", self.quote(value.ty)),
                "a reference that is not `const` needs a variable of exactly its type",
            ),
            _ if value.is_const_place() && !target.is_const => {
                ("something that is `const`".to_owned(), "add `const` to the reference")
            }
            (true, true) => {
                let pointer = self.pointer_to(target, span);
                return self.address_of_lvalue(value, pointer);
            }
            _ if target.is_const || passing == Passing::Forwarding => {
                return self.address_of_copy(value, target.is_const);
            }
            (true, false) => (
                "a temporary value".to_owned(),
                "store it in a variable first, or add `const` to the reference",
            ),
        };
        let message = format!("`{}&` cannot refer to {problem}", self.types.name(target.ty));
        self.refuse(Diagnostic::error(span, message).help(help))
    }

    fn address_of_lvalue(&mut self, value: Expr, pointer: TypeId) -> Expr {
        let span = value.span;
        match value.kind {
            ExprKind::Conditional { arms, otherwise } => {
                let arms = arms
                    .into_iter()
                    .map(|(test, arm)| (test, self.address_of_lvalue(arm, pointer)))
                    .collect();
                let otherwise = Box::new(self.address_of_lvalue(*otherwise, pointer));
                Expr::new(ExprKind::Conditional { arms, otherwise }, pointer, span)
            }
            ExprKind::Read(mut place) => {
                if matches!(&place.root, Root::Pointer(base) if place.path.is_empty() && !self.is_reference(base))
                {
                    // Unlike `&*p`, this fails if `p` is null.
                    place.path.push(Projection::Field(0));
                }
                self.address_of(Expr::read(place), span).retyped(pointer)
            }
            _ => unreachable!("nothing else is an lvalue"),
        }
    }

    fn is_reference(&self, pointer: &Expr) -> bool {
        matches!(&pointer.kind, ExprKind::Read(place)
            if place.as_local().is_some_and(|local| self.body.locals[local.index()].is_reference))
    }

    /// The address of `value` in the frame, where it stays until this place is reached again.
    pub fn address_of_copy(&mut self, value: Expr, is_const: bool) -> Expr {
        let (ty, span) = (Qualified { ty: value.ty, is_const }, value.span);
        let pointer = self.pointer_to(ty, span);
        let place = match value.kind {
            _ if value.is_error() => return value,
            _ if !self.types.is_aggregate(ty.ty) => {
                return Expr::new(ExprKind::Spill(Box::new(value)), pointer, span);
            }
            ExprKind::Read(place @ Place { root: Root::Temporary(_), .. }) => place,
            _ => Place::new(Root::Temporary(Box::new(value)), ty, span),
        };
        // What only the host may copy is not copied, so this would lead to the original, which may be `const`.
        if let (Root::Temporary(whole), false) = (&place.root, is_const)
            && !self.require_plain(whole.ty, span)
        {
            return Expr::error(span);
        }
        Expr::new(ExprKind::AddressOf(self.lasting(place)), pointer, span)
    }

    /// `*this`, if the current function has that and it is an `owner`.
    pub fn this_object(&mut self, owner: TypeId, span: Span) -> Option<Expr> {
        let name = Name { text: "this", span };
        let Symbol::Variable(variable) = self.lookup(name)?.symbol else { return None };
        self.types.borrowed(variable.ty.ty).filter(|target| target.ty == owner)?;
        let pointer = Expr::read(self.variable_place(variable, span));
        self.note_type(pointer.ty);
        Some(self.dereference(pointer, span))
    }

    pub fn read_local(&self, local: LocalId, span: Span) -> Expr {
        Expr::read(self.local_place(local, span))
    }

    /// What `inside` makes, which can read `value` any number of times from a local.
    pub fn with_local(
        &mut self,
        value: Expr,
        inside: impl FnOnce(&mut Self, LocalId) -> Expr,
    ) -> Expr {
        if value.is_error() {
            return value;
        }
        let local = self.new_local(value.ty);
        let body = inside(self, local);
        self.let_local(local, value, body)
    }

    /// `body`, once the hidden `local` has `value`.
    pub fn let_local(&mut self, local: LocalId, value: Expr, body: Expr) -> Expr {
        self.body.locals[local.index()].is_temporary = true;
        self.note_assignment(local, &value);
        preceded(body, |body| ExprKind::Let(local, Box::new([value, body])))
    }

    /// The same with the address of `value`, which is as `const` as that is.
    pub fn with_address(
        &mut self,
        value: Expr,
        inside: impl FnOnce(&mut Self, LocalId) -> Expr,
    ) -> Expr {
        let address = self.address_of_any(value);
        self.with_local(address, |this, local| {
            this.body.locals[local.index()].is_reference = true;
            inside(this, local)
        })
    }

    /// The address of `value` itself, or of a copy if it has none.
    pub fn address_of_any(&mut self, value: Expr) -> Expr {
        let ty = Qualified { ty: value.ty, is_const: value.is_const_place() };
        self.bind_reference(value, Parameter { ty, passing: Passing::Forwarding })
    }

    /// `value`, after `effect` has been evaluated.
    pub fn after(&mut self, effect: Expr, value: Expr) -> Expr {
        let does_nothing = match &effect.kind {
            ExprKind::Read(Place { root: Root::Pointer(base), path, .. }) => {
                path.is_empty() && self.is_reference(base)
            }
            _ => effect.is_simple() || effect.copy_if_constant(effect.span).is_some(),
        };
        if does_nothing {
            value
        } else {
            preceded(value, |value| ExprKind::Sequence(vec![effect, value]))
        }
    }

    /// The field at `position` of the struct that the local `address` points to.
    pub fn field_through(&mut self, address: LocalId, position: usize, span: Span) -> Expr {
        let owner = self.types.borrowed(self.body.locals[address.index()].ty);
        match owner.and_then(|owner| self.types.fields(owner.ty).get(position)) {
            Some(field) => self.read_through(address, field, span),
            None => Expr::error(span),
        }
    }

    pub fn read_through(&self, address: LocalId, field: &Field, span: Span) -> Expr {
        let pointer = self.read_local(address, span);
        let is_const =
            field.ty.is_const || self.types.borrowed(pointer.ty).is_some_and(|it| it.is_const);
        let mut place =
            Place::new(Root::Pointer(Box::new(pointer)), Qualified { is_const, ..field.ty }, span);
        place.path.push(Projection::Field(field.offset));
        Expr::read(place)
    }
}

/// Puts what `wrap` adds before `value`. If that is a place behind a pointer, it stays one.
fn preceded(value: Expr, wrap: impl FnOnce(Expr) -> ExprKind) -> Expr {
    let wrapped = |inner: Expr| {
        let (ty, span) = (inner.ty, inner.span);
        Expr::new(wrap(inner), ty, span)
    };
    match value.kind {
        _ if value.is_error() => value,
        ExprKind::Read(place @ Place { root: Root::Pointer(_), .. })
            if place.indices().next().is_none() =>
        {
            let Root::Pointer(pointer) = place.root else { unreachable!("it matched above") };
            Expr::read(Place { root: Root::Pointer(Box::new(wrapped(*pointer))), ..place })
        }
        _ => wrapped(value),
    }
}
