//! Warns of a write to a copy that nothing then reads, when the original was surely meant.

use std::collections::BTreeMap;

use crate::check::Checker;
use crate::check::names::Home;
use crate::check::tree::{Expr, ExprKind, LocalId, Place, Root};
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
}

/// The copies that are in scope.
#[derive(Default)]
pub struct Copies {
    open: BTreeMap<LocalId, Copy>,
    now: Moment,
    /// The copies that have been written inside the loops that are open.
    written: Vec<LocalId>,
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
            self.open.remove(&local);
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

    /// The warning for `local`, whose scope ends, if it needs one.
    pub fn close(&mut self, local: LocalId) -> Option<Diagnostic> {
        let Copy { name, kind, unread_write, .. } = self.open.remove(&local)?;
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
        Some(Diagnostic::warning(span, message).help(help))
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
        let (ExprKind::Assign(place, _) | ExprKind::Update { place, .. }) = &statement.kind else {
            return;
        };
        let Place { root: Root::Local(local), .. } = **place else { return };
        if let Some(copy) = self.body.copies.open.get_mut(&local) {
            (copy.last_read, copy.unread_write) = (copy.earlier_read, Some(statement.span));
            self.body.copies.written.push(local);
        }
    }
}
