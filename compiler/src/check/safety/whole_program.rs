//! The analyses that need every function: [`frozen`](crate::check::safety::frozen) and [`growth`](crate::check::safety::growth).
//! A function that handles no references is no concern of theirs, and is handed over at once. So is
//! every function of a program without lists, maps and `Ref`s, which is assumed until one is seen.

use crate::bytecode::FunctionId;
use crate::check::Checker;
use crate::check::safety::growth::{Effects, FunctionGrowth, Growth};
use crate::check::tree::{self, Expr, ExprKind};
use crate::check::types::TypeId;
use crate::service::Service;
use crate::symbols::Global;

/// What is known of whether the program has a list, a map or a `Ref`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handles {
    NoneYet,
    /// None yet, and a function with a borrow has been handed over as if there were none at all.
    AssumedAbsent,
    Present,
    /// That assumption was wrong, so the program must be checked again.
    WronglyAssumedAbsent,
}

impl Checker<'_, '_> {
    /// Notes that the current function has a value of type `ty`.
    pub fn note_type(&mut self, ty: TypeId) {
        if ty.is_number() {
            return;
        }
        if self.types.has_handles(ty) {
            self.body.has_references = true;
            self.handles = match self.handles {
                Handles::NoneYet | Handles::Present => Handles::Present,
                _ => Handles::WronglyAssumedAbsent,
            };
        }
        if let Some(target) = self.types.borrowed(ty) {
            self.note_borrow_of(target.ty);
        }
    }

    pub fn note_borrow_of(&mut self, target: TypeId) {
        self.body.has_references = true;
        self.body.effects.borrowed.insert(self.types.erased(target));
    }

    /// Notes that `collection`, which holds `element`s, may move them.
    pub fn note_growth(&mut self, collection: &Expr, element: TypeId) {
        let is_literal = matches!(collection.kind, ExprKind::Current);
        if !is_literal && !self.body.grows_only_own_lists {
            self.body.effects.grown.insert(element);
        }
    }

    /// Takes the function whose body has just been checked.
    pub fn finish_function(&mut self, id: FunctionId, function: tree::Function) {
        self.effects.resize_with(self.effects.len().max(id.index() + 1), Effects::default);
        self.effects[id.index()] = std::mem::take(&mut self.body.effects);
        match (self.handles, self.body.has_references) {
            (Handles::WronglyAssumedAbsent, _) => {}
            (_, false) => self.hand_over(id, &function, None),
            (Handles::Present, true) => self.waiting.push((id, function)),
            (Handles::NoneYet | Handles::AssumedAbsent, true) => {
                self.handles = Handles::AssumedAbsent;
                self.hand_over(id, &function, None);
            }
        }
    }

    pub fn finish_program(&mut self) {
        let mut functions = std::mem::take(&mut self.waiting);
        if self.diagnostics.has_errors() || self.is_probing() || self.handles != Handles::Present {
            return;
        }
        self.protect_const_globals(&mut functions);
        let may_hide_handles = self.has_stored_captures();
        let has_mutable_handles = self.program.globals.iter().any(|global| {
            (!global.is_const || may_hide_handles)
                && self
                    .program
                    .global_roots
                    .binary_search_by_key(&global.offset, |root| root.start)
                    .is_ok()
        });
        let growth =
            Growth::analyse(&self.types, &self.effects, has_mutable_handles, &self.program.imports);
        let mut following = None;
        for (id, function) in functions {
            if growth.concerns(id) && following.is_none() {
                following = Some((self.add_move_counter(), self.service_id(Service::Follow)));
            }
            let own = following.filter(|_| growth.concerns(id));
            self.hand_over(
                id,
                &function,
                own.map(|(counter, follow)| growth.of(id, counter, follow)),
            );
        }
    }

    /// A hidden global. No script can name it, and no reload keeps it.
    fn add_move_counter(&mut self) -> u32 {
        let size = self.types.size(TypeId::LONG);
        let offset = self.program.globals_bytes.next_multiple_of(size);
        self.program.globals_bytes = offset + size;
        let (name, ty) = ("<moves>".to_owned(), self.types.position(TypeId::LONG));
        self.program.globals.push(Global { name, offset, ty, is_const: true, initializer: 0 });
        offset
    }

    fn hand_over(
        &mut self,
        id: FunctionId,
        function: &tree::Function,
        growth: Option<FunctionGrowth<'_>>,
    ) {
        if !self.diagnostics.has_errors() && !self.is_probing() {
            (self.consume)(&self.types, id, function, growth);
        }
    }
}
