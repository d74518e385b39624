//! Places that a call of the host may move or free, such as the elements of a vector that can grow.
//!
//! No address of one is ever kept while other code runs. Each use finds the place anew, from an address
//! that cannot move, and checks its index again. Reading gives a copy. A reference to one is an *alias*,
//! which stands for that whole search. It follows its element when the vector grows, and is an error
//! to use once the index is out of range.

use crate::check::Checker;
use crate::check::functions::Argument;
use crate::check::names::{Home, Variable};
use crate::check::tree::{CallTarget, Expr, ExprKind, LocalId, Place, Projection, Root, Stmt};
use crate::check::types::Qualified;
use crate::diagnostic::Diagnostic;
use crate::service::LentOp;
use crate::source::Span;
use crate::syntax::ast::{self, InfixOp};

#[derive(Clone, Copy, Debug)]
pub struct AliasId(u32);

/// What a reference is bound to.
pub enum Referent {
    /// A view, or a place that may move.
    Alias(Variable),
    /// Anything else, with the type of the reference.
    Value(Qualified, Expr),
}

/// Hidden locals, each with its value.
type Operands = Vec<(LocalId, Expr)>;

impl Expr {
    /// Whether it is a place that a call of the host may move.
    pub fn may_move(&self) -> bool {
        matches!(&self.kind, ExprKind::Read(place) if place.may_move)
    }
}

impl<'s> Checker<'_, 's> {
    pub(super) fn settle_moving(&mut self, value: Expr) -> Expr {
        let (ty, span) = (value.ty, value.span);
        if !self.types.layout(ty).is_some_and(|it| it.is_hosts_own) {
            return self.detached(value);
        }
        if self.owned(ty) != ty {
            return self.kept(value);
        }
        let message = format!("this {} can be neither copied nor borrowed", self.quote(ty));
        self.refuse(
            Diagnostic::error(span, message)
                .label("a call of the host could move it")
                .help("use its fields and methods here, or pass its owner and its index"),
        )
    }

    /// Moves each operand of `place` into a local, so that the place can be found any number of times.
    fn take_operands(&mut self, place: &mut Place, operands: &mut Operands) {
        let Root::Pointer(address) = &mut place.root else { unreachable!("a call finds it") };
        let ExprKind::Call(CallTarget::Import(_), arguments) = &mut address.kind else {
            unreachable!("a call finds it")
        };
        let (container, keys) = arguments.split_last_mut().expect("it takes the container");
        self.take_operands_of_address(container, operands);
        for key in keys {
            match &mut key.kind {
                ExprKind::Spill(key) => self.take_operand(key, operands),
                _ => self.take_operand(key, operands),
            }
        }
        for projection in &mut place.path {
            if let Projection::Index { index, .. } = projection {
                self.take_operand(index, operands);
            }
        }
    }

    /// The same for the address of such a place. Any other value is one operand.
    fn take_operands_of_address(&mut self, address: &mut Expr, operands: &mut Operands) {
        match &mut address.kind {
            ExprKind::AddressOf(place) if place.may_move => self.take_operands(place, operands),
            ExprKind::Chain(inner, steps)
                if steps.is_empty() && self.types.is_pointer(inner.ty) =>
            {
                self.take_operands_of_address(inner, operands)
            }
            _ => self.take_operand(address, operands),
        }
    }

    fn take_operand(&mut self, operand: &mut Expr, operands: &mut Operands) {
        let local = self.new_local(operand.ty);
        let read = self.read_local(local, operand.span);
        operands.push((local, std::mem::replace(operand, read)));
    }

    /// What `inside` makes, which can find `target` any number of times.
    fn with_repeatable(
        &mut self,
        mut target: Place,
        inside: impl FnOnce(&mut Self, Place) -> Expr,
    ) -> Expr {
        if !target.may_move {
            let span = target.span;
            return self.with_address(Expr::read(target.clone()), |this, address| {
                let root = Root::Pointer(Box::new(this.read_local(address, span)));
                inside(this, Place { root, path: Vec::new(), ..target })
            });
        }
        let mut operands = Operands::new();
        self.take_operands(&mut target, &mut operands);
        let body = inside(self, target);
        operands.into_iter().rfold(body, |body, (local, value)| self.let_local(local, value, body))
    }

    /// What `call` makes of `values`, of which those at the `moving` positions are the addresses of
    /// places that may move. Those are found last, once every other operand has been evaluated.
    pub(super) fn with_moving_last(
        &mut self,
        mut values: Vec<Expr>,
        moving: &[usize],
        call: impl FnOnce(Vec<Expr>) -> Expr,
    ) -> Expr {
        let mut operands = Operands::new();
        for value in values.iter_mut().filter(|_| !moving.is_empty()) {
            self.take_operands_of_address(value, &mut operands);
        }
        let body = call(values);
        operands.into_iter().rfold(body, |body, (local, value)| self.let_local(local, value, body))
    }

    /// The place `value`, or a copy if it is none, in a form that can be evaluated any number of times.
    pub fn repeatable(&mut self, value: Expr, out: &mut Vec<Stmt>) -> Expr {
        let span = value.span;
        match value.kind {
            ExprKind::Read(mut place) if place.may_move => {
                let mut operands = Operands::new();
                self.take_operands(&mut place, &mut operands);
                for (local, operand) in operands {
                    self.declare_local(local, Some(operand), span, out);
                }
                Expr::read(place)
            }
            _ => {
                // The part of JSON that `get` finds may be null, which a reference cannot be.
                let address = match self.as_view(value.ty) {
                    Some(_) => self.address_of(value, span),
                    None => self.address_of_any(value),
                };
                let address = self.declare_hidden(address, out);
                self.dereference(self.read_local(address, span), span)
            }
        }
    }

    /// What a reference is bound to for `value`, which is not settled. `declared` is missing for `auto`.
    pub fn referent(
        &mut self,
        value: Expr,
        declared: Option<Qualified>,
        is_const: bool,
        out: &mut Vec<Stmt>,
    ) -> Referent {
        let view = self.as_view(value.ty);
        let fits = match (declared, &view) {
            (None, _) => true,
            (Some(it), _) if !it.is_const && value.is_const_place() => false,
            (Some(it), Some(view)) => {
                self.host.check_copyable(&view.ty).is_ok() && self.script_type(&view.ty) == it.ty
            }
            (Some(it), None) => it.ty == value.ty,
        };
        if !fits || !self.is_changing(&value) {
            let value = self.settle(value);
            let deduced = Qualified { ty: value.ty, is_const: is_const || value.is_const_place() };
            return Referent::Value(declared.unwrap_or(deduced), value);
        }
        let ExprKind::Read(mut place) = self.repeatable(value, out).kind else {
            unreachable!("it is a place")
        };
        place.is_const |= is_const;
        let ty = Qualified { ty: place.ty, is_const: place.is_const };
        self.bindings.aliases.push(place);
        let id = AliasId(self.bindings.aliases.len() as u32 - 1);
        Referent::Alias(Variable { home: Home::Alias(id), ty, known: None })
    }

    pub fn aliased_place(&self, id: AliasId, span: Span) -> Place {
        let mut place = Place { span, ..self.bindings.aliases[id.0 as usize].clone() };
        if let Root::Pointer(address) = &mut place.root {
            address.span = span;
        }
        place
    }

    /// Whether assigning to `target` takes [`Self::assign_to_changing`].
    pub fn is_changing(&self, target: &Expr) -> bool {
        target.may_move() || self.as_view(target.ty).is_some()
    }

    /// `target = value`, in which the value comes first.
    pub fn assign_to_changing(&mut self, target: Expr, value: Argument<'s>, span: Span) -> Expr {
        if let Some(view) = self.as_view(target.ty) {
            return self.store_in_view(LentOp::Assign, target, &view.ty, value);
        }
        let Some(place) = self.writable(target) else { return Expr::error(span) };
        let ty = self.as_variable_type(place.ty);
        let value = match value {
            Argument::Written(written) => self.value_as(&written, ty),
            Argument::Checked(value) => self.coerce(value, ty),
        };
        let value = self.validated(value, place.ty, place.valid.as_deref());
        let stored = self.with_local(value, |this, value| {
            let (ty, value) = (place.ty, Box::new(this.read_local(value, span)));
            Expr::new(ExprKind::Assign(Box::new(place), value), ty, span)
        });
        // The value of an assigned struct is its address.
        match self.types.is_aggregate(stored.ty) {
            true => self.detached(stored),
            false => stored,
        }
    }

    /// `target = target op rhs`, with the operands of `target` evaluated once.
    pub fn update_changing(&mut self, target: Expr, op: InfixOp, rhs: Expr, span: Span) -> Expr {
        let Some(place) = self.writable(target) else { return Expr::error(span) };
        self.with_repeatable(place, |this, place| {
            let old = this.settle(Expr::read(place.clone()));
            let new = this.infix(op, old, rhs);
            this.assign_to_changing(Expr::read(place), Argument::Checked(new), span)
        })
    }

    /// Checks the index of an array that lies in a place which may move.
    pub fn index_of_moving(&mut self, index: &ast::Expr<'s>) -> Expr {
        let index = self.value(index);
        if index.is_simple() {
            return index;
        }
        let error = Diagnostic::error(index.span, "this index could move the array that it is for");
        self.refuse(error.help("store it in a variable first"))
    }
}
