//! Warns of a write to a copy that nothing then reads, when the original was surely meant.

use std::collections::BTreeMap;

use crate::bytecode::FunctionId;
use crate::check::Checker;
use crate::check::names::Home;
use crate::check::tree::{CallTarget, Expr, ExprKind, LocalId, LocalName, Place, Root};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::Name;

#[derive(Clone, Copy)]
pub enum CopyKind {
    /// The variable of a range `for`.
    Element,
    /// A struct that was passed by value.
    Parameter,
    /// A struct that was initialised from an element, or through a pointer.
    Variable,
    /// What a `case` of a variant binds.
    Payload,
}

/// Counts the names that have been checked so far.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(u32);

struct Copy {
    name: String,
    kind: CopyKind,
    declared: Moment,
    /// The last use that was not only the target of a write.
    last_read: Moment,
    /// The same, before the current statement named it.
    earlier_read: Moment,
    /// A write that no use has followed.
    unread_write: Option<Span>,
    /// The method that makes that write, if it does write.
    writer: Option<FunctionId>,
}

/// The copies that are in scope.
#[derive(Default)]
pub struct Copies {
    open: BTreeMap<LocalId, Copy>,
    now: Moment,
    /// The copies that have been written inside the loops that are open.
    written: Vec<LocalId>,
    /// The last copy to be borrowed, in case that was only for a call of a method.
    last_borrowed: Option<(LocalId, Copy)>,
}

impl Copies {
    pub fn add(&mut self, local: LocalId, name: Name<'_>, kind: CopyKind) {
        self.now.0 += 1;
        let (name, never) = (name.text.to_owned(), Moment::default());
        let copy = Copy {
            name,
            kind,
            declared: self.now,
            last_read: never,
            earlier_read: never,
            unread_write: None,
            writer: None,
        };
        self.open.insert(local, copy);
    }

    pub fn note_use(&mut self, home: Home) {
        if let Home::Local(local) = home
            && let Some(copy) = self.open.get_mut(&local)
        {
            self.now.0 += 1;
            copy.earlier_read = std::mem::replace(&mut copy.last_read, self.now);
            copy.unread_write = None;
        }
    }

    /// Forgets the copy that `place` is part of, as it may now be read through a borrow.
    pub fn note_borrow(&mut self, place: &Place) {
        if let Root::Local(local) = place.root {
            self.last_borrowed = self.open.remove(&local).map(|copy| (local, copy));
        }
    }

    pub fn start_loop(&mut self) -> (Moment, usize) {
        (self.now, self.written.len())
    }

    /// A read anywhere in a loop may follow a write in it, unless each iteration has its own copy.
    pub fn end_loop(&mut self, (start, written_before): (Moment, usize)) {
        for local in self.written.split_off(written_before) {
            match self.open.get_mut(&local) {
                Some(copy) if copy.declared <= start && copy.last_read > start => {
                    copy.unread_write = None
                }
                Some(_) => self.written.push(local),
                None => {}
            }
        }
    }

    /// The warning for `local`, whose scope ends, if it needs one. It may depend on what a method does.
    pub fn close(&mut self, local: LocalId) -> Option<(Diagnostic, Option<FunctionId>)> {
        let Copy { name, kind, unread_write, writer, .. } = self.open.remove(&local)?;
        let span = unread_write?;
        let help = match kind {
            CopyKind::Element => {
                "to change the element, write `&` in the loop: `for (auto &... : ...)`".to_owned()
            }
            CopyKind::Parameter => format!("to change the caller's, take a reference: `T &{name}`"),
            CopyKind::Payload => format!("to change the variant, assign `{name}` back to it"),
            CopyKind::Variable => {
                format!("to change the original, take a reference: `auto &{name} = ...`")
            }
        };
        let message = format!("this changes only `{name}`, a copy that is not read again");
        Some((Diagnostic::warning(span, message).help(help), writer))
    }
}

impl Checker<'_, '_> {
    /// Notes `local` if its `value` copies a struct that lives elsewhere.
    pub fn note_if_copy(&mut self, local: LocalId, name: Name<'_>, value: Option<&Expr>) {
        if let Some(Expr { kind: ExprKind::Read(place), ty, .. }) = value
            && self.types.as_struct(*ty).is_some()
            && !matches!(place.root, Root::Temporary(_))
            && place.as_local().is_none()
        {
            self.body.copies.add(local, name, CopyKind::Variable);
        }
    }

    /// Notes a `statement` that does nothing but write to a copy.
    pub fn note_if_write_to_copy(&mut self, statement: &Expr) {
        let call = match &statement.kind {
            ExprKind::Read(Place { root: Root::Pointer(returned), .. }) => returned,
            _ => statement,
        };
        let (place, writer) = match &call.kind {
            ExprKind::Assign(place, _) | ExprKind::Update { place, .. } => (&**place, None),
            ExprKind::Call(CallTarget::Script(id), arguments)
                if let Some(place) = arguments.first().and_then(borrowed_place) =>
            {
                (place, Some(*id))
            }
            _ => return,
        };
        let copies = &mut self.body.copies;
        match place.root {
            Root::Local(local) => {
                copies.open.extend(
                    copies.last_borrowed.take().filter(|it| writer.is_some() && it.0 == local),
                );
                let Some(copy) = copies.open.get_mut(&local) else { return };
                (copy.last_read, copy.unread_write, copy.writer) =
                    (copy.earlier_read, Some(statement.span), writer);
                copies.written.push(local);
            }
            Root::Pointer(ref base)
                if writer.is_none()
                    && matches!(&base.kind, ExprKind::Read(it) if it.as_local() == Some(LocalId(0))) =>
            {
                let is_method = matches!(self.body.locals[0].name, Some(LocalName::This(_)));
                let id = self
                    .body
                    .instance
                    .filter(|_| is_method)
                    .map(|instance| self.function_id(instance));
                self.functions.assigning_methods.extend(id);
            }
            _ => {}
        }
    }

    /// Reports each call on a copy whose function has turned out to write to that.
    pub fn warn_of_lost_calls(&mut self) {
        for (warning, callee) in std::mem::take(&mut self.functions.calls_on_copies) {
            if self.functions.assigning_methods.contains(&callee) {
                self.report(warning);
            }
        }
    }
}

fn borrowed_place(argument: &Expr) -> Option<&Place> {
    match &argument.kind {
        ExprKind::Chain(inner, _) => borrowed_place(inner),
        ExprKind::AddressOf(place) => Some(place),
        _ => None,
    }
}
