//! The further instances of a function that borrows a host's struct, for calls that pass the script's
//! own copy of one.

use std::rc::Rc;

use super::{Argument, Instance, InstanceId};
use crate::check::Checker;
use crate::check::types::{Parameter, Signature, TypeId};
use crate::source::Span;

impl<'s> Checker<'_, 's> {
    /// The instance like `instance` that takes `arguments` in the forms which they have.
    pub(super) fn instance_for_copies(
        &mut self,
        instance: InstanceId,
        arguments: &mut [Argument<'s>],
        site: Span,
    ) -> InstanceId {
        let Signature { params, .. } = self.signature(instance);
        if params.iter().all(|&param| self.borrowed_original(param).is_none()) {
            return instance;
        }
        let mut copies = Vec::new();
        for (position, &param) in params.iter().enumerate().take(arguments.len()) {
            if self.borrowed_original(param).is_some() {
                self.check_arguments(&mut arguments[position..=position]);
                copies.extend(self.passes_copy(&arguments[position], param).then_some(position));
            }
        }
        if copies.is_empty() {
            self.functions[instance].is_called_as_written = true;
            return instance;
        }
        if let Some(&known) = self.functions.for_copies.get(&(instance, copies.clone())) {
            return known;
        }
        let Some(twin) = self.twin_of(instance, &copies, site) else { return instance };
        self.functions.for_copies.insert((instance, copies), twin);
        twin
    }

    fn twin_of(&mut self, written: InstanceId, copies: &[usize], site: Span) -> Option<InstanceId> {
        let (Signature { params, mut result }, syntax) =
            (self.signature(written), self.syntax_of(written));
        let mut params = params.to_vec();
        for &position in copies {
            if self.borrowed_original(result) == self.borrowed_original(params[position]) {
                result = self.borrowing_copy(result);
            }
            params[position] = self.borrowing_copy(params[position]);
        }
        let Instance { declaration, ref name, namespace, ref arguments, .. } =
            self.functions[written];
        let (name, arguments) = (name.clone(), Rc::clone(arguments));
        let origin = self.start_instance(&name, syntax.name.span.to(syntax.body?.end), site)?;
        let twin = self.push_instance(declaration, name, namespace, arguments, Some(origin));
        let own = &mut self.functions[twin];
        if own.awaits_result {
            result = Parameter::by_value(TypeId::ERROR);
        }
        own.signature = Some(Signature { params: params.into(), result });
        self.functions[written].has_twin = true;
        Some(twin)
    }

    /// Whether `instance` may be meant only for copies, as it writes to a struct that it borrows. What
    /// a script may do to a copy, it often may not do to the host's own.
    pub(super) fn may_be_only_for_copies(&mut self, instance: InstanceId) -> bool {
        let is_written = |this: &Self, param: Parameter| {
            let target = this.types.borrowed(param.ty.ty).filter(|_| !param.is_reference());
            this.borrowed_original(param).is_some() && !target.unwrap_or(param.ty).is_const
        };
        let params = self.signature(instance).params;
        !self.functions[instance].is_called_as_written
            && params.iter().any(|&it| is_written(self, it))
    }
}
