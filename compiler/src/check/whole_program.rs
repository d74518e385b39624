//! The analyses that need every function: [`frozen`](super::frozen) and [`growth`](super::growth).
//! A function that handles no references is no concern of theirs, and is handed over at once.

use super::Checker;
use super::growth::{FunctionGrowth, Growth};
use super::tree::{self, Expr, ExprKind};
use super::types::TypeId;
use crate::bytecode::FunctionId;
use crate::service::Service;
use crate::symbols::Global;

impl Checker<'_, '_> {
    /// Notes that the current function has a value of type `ty`.
    pub fn note_type(&mut self, ty: TypeId) {
        if ty.is_number() {
            return;
        }
        self.body.has_references |= self.types.has_handles(ty);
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
        if !is_literal && self.instance.is_none_or(|instance| instance.grows_its_object()) {
            self.body.effects.grown.insert(element);
        }
    }

    /// Takes the function whose body has just been checked.
    pub fn finish_function(&mut self, id: FunctionId, function: tree::Function) {
        self.effects.push(std::mem::take(&mut self.body.effects));
        match self.body.has_references {
            true => self.waiting.push((id, function)),
            false => self.hand_over(id, &function, None),
        }
    }

    pub fn finish_program(&mut self) {
        let mut functions = std::mem::take(&mut self.waiting);
        if self.diagnostics.has_errors() {
            return;
        }
        self.protect_const_globals(&mut functions);
        let has_mutable_handles = self.program.globals.iter().any(|global| {
            !global.is_const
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

    pub fn hand_over(
        &mut self,
        id: FunctionId,
        function: &tree::Function,
        growth: Option<FunctionGrowth<'_>>,
    ) {
        if !self.diagnostics.has_errors() {
            (self.consume)(&self.types, id, function, growth);
        }
    }
}
