//! Proves that no function returns a borrow into its own frame.
//!
//! Borrows live only in locals, parameters and results, and nothing can point to one, so
//! returning is the only way out of a call. The analysis ignores the order of statements: a
//! local may point to whatever is assigned to it anywhere, and a call's result may point into any
//! of its borrow arguments.

use foldhash::HashMap;

use crate::check::Checker;
use crate::check::tree::{Expr, ExprKind, LocalId, Place, Root};
use crate::check::types::{TypeId, Types};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// Where a borrow may have come from. Globals, the heap and the caller's memory need no record.
#[derive(Clone, Copy)]
enum Origin {
    /// Part of the frame, borrowed here.
    Frame(Span),
    /// Whatever this local holds.
    Local(LocalId),
}

/// How borrows flow in one function.
#[derive(Default)]
pub struct Escapes {
    assigned: Vec<(LocalId, Origin)>,
    returned: Vec<(Span, Origin)>,
}

fn origins(types: &Types, borrow: &Expr, found: &mut impl FnMut(Origin)) {
    if !types.is_borrow(borrow.ty) {
        return;
    }
    match &borrow.kind {
        ExprKind::Read(place) => {
            place.as_local().into_iter().for_each(|local| found(Origin::Local(local)))
        }
        ExprKind::AddressOf(place) | ExprKind::SpanOf(place) => place_origins(types, place, found),
        ExprKind::Slice(parts) => origins(types, &parts[0], found),
        ExprKind::Chain(inner, _) | ExprKind::Assign(_, inner) => origins(types, inner, found),
        ExprKind::Sequence(parts) => {
            parts.last().into_iter().for_each(|last| origins(types, last, found))
        }
        ExprKind::Let(_, parts) => origins(types, &parts[1], found),
        ExprKind::Call(_, arguments) => {
            let may_hold_result = |argument: &&Expr| may_point_into(types, borrow.ty, argument.ty);
            arguments.iter().filter(may_hold_result).for_each(|each| origins(types, each, found))
        }
        ExprKind::Conditional { arms, otherwise } => {
            arms.iter().for_each(|(_, arm)| origins(types, arm, found));
            origins(types, otherwise, found);
        }
        // What a host's struct points to outlives the call.
        ExprKind::HostSpan { .. } => {}
        // The runtime keeps no pointer to a spilled key, which has no type.
        ExprKind::Spill(_) if borrow.ty == TypeId::NULL => {}
        ExprKind::Spill(_) => found(Origin::Frame(borrow.span)),
        ExprKind::Constant(_) | ExprKind::Text { .. } => {}
        // None of these is ever a borrow in a program without errors.
        ExprKind::Length(_) | ExprKind::Not(_) | ExprKind::Logical { .. } | ExprKind::Fail(..) => {}
        ExprKind::Update { .. } | ExprKind::Current | ExprKind::Aggregate { .. } => {}
        ExprKind::With(..) | ExprKind::New(..) => {}
    }
}

/// A string or a handle has no parts to borrow, and what it leads to is on the heap.
fn may_point_into(types: &Types, result: TypeId, argument: TypeId) -> bool {
    let [result, argument] =
        [result, argument].map(|ty| types.borrowed(ty).map(|target| target.ty));
    result == argument
        || argument.is_none_or(|ty| types.is_aggregate(ty) || !types.has_pointers(ty))
}

fn place_origins(types: &Types, place: &Place, found: &mut impl FnMut(Origin)) {
    match &place.root {
        Root::Local(_) | Root::Temporary(_) => found(Origin::Frame(place.span)),
        // A borrow keeps a heap object alive.
        Root::Global(_) | Root::List(_) | Root::Append { .. } | Root::Entry { .. } => {}
        Root::Pointer(borrow) | Root::Span(borrow) => origins(types, borrow, found),
    }
}

impl Checker<'_, '_> {
    pub fn note_assignment(&mut self, local: LocalId, value: &Expr) {
        origins(&self.types, value, &mut |origin| self.body.escapes.assigned.push((local, origin)));
    }

    pub fn note_return(&mut self, value: &Expr) {
        origins(&self.types, value, &mut |origin| {
            self.body.escapes.returned.push((value.span, origin))
        });
    }

    pub fn check_escapes(&mut self) {
        let Escapes { assigned, returned } = std::mem::take(&mut self.body.escapes);
        if returned.is_empty() {
            return;
        }
        let mut copied_to: HashMap<LocalId, Vec<LocalId>> = HashMap::default();
        let mut pending = Vec::new();
        for (local, origin) in assigned {
            match origin {
                Origin::Frame(borrowed) => pending.push((local, borrowed)),
                Origin::Local(source) => copied_to.entry(source).or_default().push(local),
            }
        }
        let mut into_frame = HashMap::default();
        while let Some((local, borrowed)) = pending.pop() {
            into_frame.entry(local).or_insert(borrowed);
            pending.extend(
                copied_to.remove(&local).into_iter().flatten().map(|copy| (copy, borrowed)),
            );
        }

        for (result, origin) in returned {
            let borrowed = match origin {
                Origin::Frame(borrowed) => Some(borrowed),
                Origin::Local(local) => into_frame.get(&local).copied(),
            };
            if let Some(borrowed) = borrowed {
                self.report(
                    Diagnostic::error(
                        result,
                        "the result may point into this function's own frame",
                    )
                    .related(borrowed, "this is gone once the function returns")
                    .help("return a copy, or let the caller pass the memory in"),
                );
            }
        }
    }
}
