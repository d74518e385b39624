//! Range `for`, as a plain loop over hidden locals.

use std::mem::offset_of;

use super::Checker;
use super::builtins::fail_unless;
use super::collections::header_field;
use super::copies::CopyKind;
use super::operators::not;
use super::scope::{Home, Symbol, Variable};
use super::tree::{self, Expr, ExprKind, LocalId, Place, Projection, Root, Stmt};
use super::types::{Qualified, Type, TypeId};
use crate::bytecode::Failure;
use crate::diagnostic::Diagnostic;
use crate::service::{LENGTH_OFFSET, MapHeader, MapLayout};
use crate::source::Span;
use crate::syntax::ast::{self, BaseKind, InfixOp, Name};

/// The locals that hold what is visited, and how far the loop has come.
#[derive(Clone, Copy)]
struct Walk {
    all: LocalId,
    position: LocalId,
    span: Span,
}

impl<'s> Checker<'_, 's> {
    /// `{ auto all = items; for (int i = 0; i < len(all); i++) { T name = all[i]; body } }`
    pub fn for_each(&mut self, each: &ast::ForEach<'s>, span: Span, out: &mut Vec<Stmt>) {
        let items = match each.items.kind {
            ast::ExprKind::List(_) => self.refuse(
                Diagnostic::error(
                    each.items.span,
                    "cannot loop over a list in braces without a type",
                )
                .help("name it, as in `for (int x : List<int>{1, 2, 3})`"),
            ),
            _ => self.value(&each.items),
        };
        let mut items = self.decay(items);
        let kind = self.types.get(items.ty);
        if !matches!(kind, Type::List(_) | Type::Map(..) | Type::Error)
            && self.types.span_element(items.ty).is_none()
        {
            let message = format!("cannot loop over {}", self.quote(items.ty));
            items = self.refuse(Diagnostic::error(items.span, message));
        }
        let walk =
            Walk { all: self.new_local(items.ty), position: self.new_local(TypeId::INT), span };
        self.declare_local(walk.all, Some(items), span, out);

        let (mut body, start_of_loop) = (Vec::new(), self.body.copies.start_loop());
        let length = if let Type::Map(key, value) = kind {
            self.visit_entry(each, walk, (key, value), out, &mut body);
            header_field(self.read_local(walk.all, span), LENGTH_OFFSET as usize, TypeId::INT)
        } else {
            self.declare_local(walk.position, None, span, out);
            let element = self.index(
                self.read_local(walk.all, span),
                self.read_local(walk.position, span),
                each.name.span,
            );
            self.loop_variable(each, each.name, element, &mut body);
            if let Some(second) = each.value_name {
                self.report(Diagnostic::error(second.span, "only a map has keys and values"));
                self.loop_variable(each, second, Expr::error(span), &mut body);
            }
            self.length(self.read_local(walk.all, span))
        };
        let condition = self.infix(InfixOp::Lt, self.read_local(walk.position, span), length);
        let condition = self.unless_a_key_was_added(walk, condition, out);
        let one = Expr::constant(1, TypeId::INT, span);
        let step =
            Some(self.update(self.read_local(walk.position, span), InfixOp::Add, one, false, span));

        let before = self.body.flow.dead_end;
        body.extend(self.loop_body(&each.body).0);
        self.body.copies.end_loop(start_of_loop);
        self.body.flow.dead_end = before;
        out.push(Stmt::Loop(Box::new(tree::Loop {
            condition,
            step,
            body,
            tests_first: true,
            span,
        })));
    }

    fn read_local(&self, local: LocalId, span: Span) -> Expr {
        Expr::read(self.local_place(local, span))
    }

    /// The start of each iteration over a map: pass over a removed entry, or name its key and value.
    fn visit_entry(
        &mut self,
        each: &ast::ForEach<'s>,
        Walk { all, position, span }: Walk,
        (key, value): (TypeId, TypeId),
        out: &mut Vec<Stmt>,
        body: &mut Vec<Stmt>,
    ) {
        let first =
            header_field(self.read_local(all, span), offset_of!(MapHeader, first), TypeId::INT);
        self.declare_local(position, Some(first), span, out);
        let layout = self.map_layout(key, value, span);
        let part = |this: &Self, offset: fn(&MapLayout) -> u32, ty: Qualified| {
            let Some(layout) = &layout else { return Expr::error(span) };
            let mut place = Place::new(Root::List(Box::new(this.read_local(all, span))), ty, span);
            let entry = Projection::Index {
                index: this.read_local(position, span),
                length: None,
                stride: layout.entry.size,
                span,
            };
            place.path.extend([entry, Projection::Field(offset(layout))]);
            Expr::read(place)
        };

        let is_removed = not(self.truth(part(self, |_| 0, Qualified::mutable(TypeId::INT))));
        body.push(Stmt::If {
            arms: vec![(is_removed, vec![Stmt::Continue(span)])],
            otherwise: Vec::new(),
        });
        let key = part(self, |layout| layout.key_offset, Qualified { ty: key, is_const: true });
        self.loop_variable(each, each.name, key, body);
        if let Some(name) = each.value_name {
            let value = part(self, |layout| layout.value_offset, Qualified::mutable(value));
            self.loop_variable(each, name, value, body);
        }
    }

    /// Adding a key may move a map's entries, and a loop would then miss some without a word.
    fn unless_a_key_was_added(
        &mut self,
        Walk { all, span, .. }: Walk,
        condition: Expr,
        out: &mut Vec<Stmt>,
    ) -> Expr {
        if !matches!(self.types.get(self.body.locals[all.index()].ty), Type::Map(..)) {
            return condition;
        }
        let insertions = |this: &Self| {
            header_field(
                this.read_local(all, span),
                offset_of!(MapHeader, insertions),
                TypeId::LONG,
            )
        };
        let at_start = self.new_local(TypeId::LONG);
        self.declare_local(at_start, Some(insertions(self)), span, out);
        let is_unchanged =
            self.infix(InfixOp::Eq, insertions(self), self.read_local(at_start, span));
        let message = self.text(b"a key was added to the map during this loop over it", span);
        let check = fail_unless(is_unchanged, Failure::Throw, message, span);
        Expr::new(ExprKind::Sequence(vec![check, condition]), TypeId::BOOL, span)
    }

    fn loop_variable(
        &mut self,
        each: &ast::ForEach<'s>,
        name: Name<'s>,
        element: Expr,
        out: &mut Vec<Stmt>,
    ) {
        let span = name.span;
        let is_auto = matches!(each.base.kind, BaseKind::Auto);
        let element = if is_auto && !each.by_reference { self.decay(element) } else { element };
        let mut ty = match &element.kind {
            _ if !is_auto => {
                let declared = self.base_type(&each.base);
                self.erase(declared)
            }
            ExprKind::Read(place) if each.by_reference => {
                Qualified { ty: place.ty, is_const: place.is_const || each.base.is_const }
            }
            _ => Qualified { ty: element.ty, is_const: each.base.is_const },
        };
        let value = if each.by_reference {
            let (address, pointer) = (self.address_of(element, span), self.pointer_to(ty, span));
            self.coerce(address, pointer)
        } else {
            self.coerce(element, ty.ty)
        };
        if value.is_error() {
            ty = Qualified::ERROR;
        }
        let local = self.new_local(value.ty);
        self.name_local(local, name, ty.is_const);
        if !each.by_reference {
            self.body.copies.add(local, name, CopyKind::Element);
        }
        self.declare_local(local, Some(value), span, out);
        let home = if each.by_reference { Home::Through(local) } else { Home::Local(local) };
        self.bind(name, Symbol::Variable(Variable { home, ty, known: None }));
    }
}
