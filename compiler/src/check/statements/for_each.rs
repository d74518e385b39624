//! Range `for`, as a plain loop over hidden locals.

use std::mem::offset_of;

use crate::bytecode::Failure;
use crate::check::Checker;
use crate::check::builtins::collections::header_field;
use crate::check::builtins::fail_unless;
use crate::check::expressions::operators::not;
use crate::check::statements::copies::{CopyKind, Moment};
use crate::check::tree::{self, Arm, Expr, ExprKind, LocalId, Place, Projection, Root, Stmt};
use crate::check::types::{Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::host::HostType;
use crate::service::{LENGTH_OFFSET, MapHeader, MapLayout};
use crate::source::Span;
use crate::syntax::ast::{self, InfixOp, Name};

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
            _ => self.lent_value(&each.items),
        };
        if self.as_view(items.ty).is_some_and(|it| matches!(it.ty, HostType::List(_))) {
            return self.for_each_in_view(each, items, span, out);
        }
        let items = self.settle(items);
        let items = self.sequence_of(items);
        let kind = self.types.get(items.ty);
        let walk =
            Walk { all: self.new_local(items.ty), position: self.new_local(TypeId::INT), span };
        self.declare_local(walk.all, Some(items), span, out);

        let (mut body, start_of_loop) = (Vec::new(), self.body.copies.start_loop());
        let length = if let Type::Map(key, value) = kind {
            self.visit_entry(each, walk, (key, value), out, &mut body);
            header_field(self.read_local(walk.all, span), LENGTH_OFFSET as usize, TypeId::INT)
        } else {
            self.declare_local(walk.position, None, span, out);
            let (element, length) = self.element_and_length(walk, each.binder.names[0].span);
            self.name_element(each, element, &mut body);
            length
        };
        let condition = self.infix(InfixOp::Lt, self.read_local(walk.position, span), length);
        let condition = self.unless_a_key_was_added(walk, condition, out);
        out.push(self.finish_loop(each, (walk.position, condition), body, start_of_loop, span));
    }

    /// The same for a list of the host's, which is found anew in each iteration.
    fn for_each_in_view(
        &mut self,
        each: &ast::ForEach<'s>,
        list: Expr,
        span: Span,
        out: &mut Vec<Stmt>,
    ) {
        let (list, position) = (self.repeatable(list, out), self.new_local(TypeId::INT));
        self.declare_local(position, None, span, out);
        let (mut body, start_of_loop) = (Vec::new(), self.body.copies.start_loop());
        let element = self.viewed_element(list.clone(), self.read_local(position, span));
        self.name_element(each, element, &mut body);
        let length = self.viewed_length(list).unwrap_or_else(|it| it);
        let condition = self.infix(InfixOp::Lt, self.read_local(position, span), length);
        out.push(self.finish_loop(each, (position, condition), body, start_of_loop, span));
    }

    fn name_element(&mut self, each: &ast::ForEach<'s>, element: Expr, body: &mut Vec<Stmt>) {
        match each.binder.unpacks {
            true => self.bind_names(&each.binder, element, body),
            false => self.loop_variable(each, each.binder.names[0], element, body),
        }
    }

    /// The loop that counts `position` up while `condition` holds, and whose body starts with `body`.
    fn finish_loop(
        &mut self,
        each: &ast::ForEach<'s>,
        (position, condition): (LocalId, Expr),
        mut body: Vec<Stmt>,
        start_of_loop: (Moment, usize),
        span: Span,
    ) -> Stmt {
        let one = Expr::constant(1, TypeId::INT, span);
        let step =
            Some(self.update(self.read_local(position, span), InfixOp::Add, one, false, span));

        let before = self.body.flow.dead_end;
        body.extend(self.loop_body(&each.body).0);
        self.body.copies.end_loop(start_of_loop);
        self.body.flow.dead_end = before;
        Stmt::Loop(Box::new(tree::Loop { condition, step, body, tests_first: true, span }))
    }

    /// What a loop over `items` holds on to: a span, text, a list, a map, or the address of a struct.
    fn sequence_of(&mut self, items: Expr) -> Expr {
        // Only the library's containers have this method.
        let items =
            self.call_method(items, "_items", Vec::new()).unwrap_or_else(|items| self.decay(items));
        let has = |name| !self.methods(items.ty, name).is_empty();
        if has("size") && has("operator[]") {
            return self.address_of_any(items);
        }
        if items.is_error()
            || self.is_collection(items.ty)
            || self.types.span_element(items.ty).is_some()
        {
            return items;
        }
        let help = self
            .types
            .has_fields(items.ty)
            .then(|| "give it `int size() const` and `operator[]`".to_owned());
        self.refuse(
            Diagnostic::error(items.span, format!("cannot loop over {}", self.quote(items.ty)))
                .maybe_help(help),
        )
    }

    fn element_and_length(
        &mut self,
        Walk { all, position, span }: Walk,
        name: Span,
    ) -> (Expr, Expr) {
        let [first, second] = [(); 2].map(|()| self.read_local(all, span));
        let position = self.read_local(position, span);
        if !self.types.is_pointer(first.ty) {
            return (self.index(first, position, name), self.length(second));
        }
        let [first, second] = [first, second].map(|address| self.dereference(address, span));
        let element = self.call_method(first, "operator[]", vec![position]).unwrap_or_else(|it| it);
        (element, self.length(second))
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
            arms: vec![Arm {
                setup: Vec::new(),
                condition: is_removed,
                body: vec![Stmt::Continue(span)],
            }],
            otherwise: Vec::new(),
        });
        let key = part(self, |layout| layout.key_offset, Qualified { ty: key, is_const: true });
        let names = each.binder.names;
        if each.binder.unpacks && names.len() != 2 {
            self.report(Diagnostic::error(
                names[0].span,
                "an entry of a map has two parts: `[key, value]`",
            ));
        }
        self.loop_variable(each, names[0], key, body);
        for &name in &names[1..] {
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
        let local = self.bind_name(&each.binder, name, element, out);
        if let Some(local) = local.filter(|_| !each.binder.by_reference) {
            self.body.copies.add(local, name, CopyKind::Element);
        }
    }
}
