//! The bodies that tests give to the host's functions. The host's declarations still choose the overload
//! and say what a call may pass, so a script is checked as it would be without them.

use crate::check::functions::{Argument, InstanceId, Receiver, Site};
use crate::check::host::Overload;
use crate::check::tree::Expr;
use crate::check::types::{Parameter, Type, TypeId};
use crate::check::{Checker, did_you_mean};
use crate::diagnostic::Diagnostic;
use crate::host::{HostItem, function_declaration};
use crate::source::Span;
use crate::syntax::ast::{Function, Item};

#[derive(Clone, Copy)]
pub struct StandIn {
    instance: InstanceId,
    /// The test that it stands in, unless it is for all.
    test: Option<Span>,
}

fn is_function(item: &HostItem) -> bool {
    matches!(item, HostItem::Functions(_))
}

impl<'s> Checker<'_, 's> {
    /// Whether `item`, which is marked `test`, is a body for the host and not a helper.
    pub fn is_body_for_host(&self, item: &Item<'_>) -> bool {
        matches!(item, Item::Function(Function { name, .. })
            if name.text.contains("::") || self.host.get(name.text).is_some_and(is_function))
    }

    pub fn declare_shared_stand_in(&mut self, body: &'s Function<'s>) {
        self.declare_stand_in(body, None);
    }

    pub(super) fn declare_stand_in(&mut self, body: &'s Function<'s>, test: Option<Span>) {
        let name = body.name;
        if !self.host.get(name.text).is_some_and(is_function) {
            let error =
                Diagnostic::error(name.span, format!("the host has no function `{}`", name.text));
            let helper = || "a helper stands outside the test, with `test` before it".to_owned();
            let similar = did_you_mean(name.text, self.host.names_of(is_function));
            return self.report(error.help(similar.unwrap_or_else(helper)));
        }
        self.note_stand_in(name);
        let Some(instance) = self.declare_unbound(body).filter(|_| body.body.is_some()) else {
            let message =
                "a body for the host's function needs braces, and the types that the host declares";
            return self.report(Diagnostic::error(name.span, message));
        };
        let all = self.testing.stand_ins.entry(name.text).or_default();
        let position = all.partition_point(|it| it.test.is_some() <= test.is_some());
        all.insert(position, StandIn { instance, test });
    }

    pub fn is_stand_in(&self, instance: InstanceId) -> bool {
        let all = self.testing.stand_ins.get(self.syntax_of(instance).name.text);
        all.is_some_and(|all| all.iter().any(|it| it.instance == instance))
    }

    /// Reports each body that is for none of the host's overloads, or is the second for one.
    pub fn check_stand_ins(&mut self) {
        let mut names: Vec<_> = self.testing.stand_ins.keys().copied().collect();
        names.sort_unstable();
        for name in names {
            let (overloads, mut taken) = (self.host_overloads(name), foldhash::HashMap::default());
            for StandIn { instance, test } in self.testing.stand_ins[name].clone() {
                let span = self.syntax_of(instance).name.span;
                let Some(position) = overloads.iter().position(|it| self.serves(instance, it))
                else {
                    let forms = overloads.iter().map(|it| function_declaration(name, &it.declared));
                    let forms: Vec<_> =
                        forms.map(|it| format!("`{}`", it.trim_end_matches(';'))).collect();
                    let error =
                        Diagnostic::error(span, format!("the host's `{name}` has other types"));
                    self.report(error.help(format!("it is {}", forms.join(" or "))));
                    continue;
                };
                let file = self.sources.file(span).name();
                if let Some(first) = taken.insert((position, test, file), span) {
                    let error = Diagnostic::error(span, format!("`{name}` is given two bodies"));
                    self.report(error.related(first, "the first is here"));
                }
            }
        }
    }

    fn serves(&mut self, instance: InstanceId, overload: &Overload) -> bool {
        let signature = self.signature(instance);
        let hosts_result = Parameter::by_value(overload.result);
        let result = match self.borrowed_original(hosts_result) {
            Some(_) => self.borrowing_copy(hosts_result).ty.ty,
            None => overload.result,
        };
        let mut params = signature.params.iter().zip(&overload.params);
        signature.has_error()
            || (signature.params.len() == overload.params.len()
                && self.is_written_as(signature.result, result)
                && params.all(|(&written, &hosts)| self.is_written_as(written, hosts)))
    }

    /// A reference serves for a pointer or a value, and either kind of text for the other.
    fn is_written_as(&mut self, written: Parameter, hosts: TypeId) -> bool {
        let ty = written.ty.ty;
        self.carrier(written) == hosts
            || ((written.ty.is_const || !written.is_reference())
                && (self.owned(ty) == hosts || (ty.is_text() && hosts.is_text())))
    }

    pub fn stand_in_for(&mut self, overload: &Overload) -> Option<InstanceId> {
        let all = self.testing.stand_ins.get(&*overload.name)?.clone();
        // A body can only give a pointer to a copy, which does not mix with the host's own structs.
        if self.borrowed_original(Parameter::by_value(overload.result)).is_some()
            && let Some(caller) = self.body.instance
            && self.signature(caller).params.iter().any(|&it| self.borrowed_original(it).is_some())
            && !self.is_stand_in(caller)
        {
            return None;
        }
        all.into_iter().rev().map(|it| it.instance).find(|&it| self.serves(it, overload))
    }

    pub fn call_stand_in(
        &mut self,
        body: InstanceId,
        overload: &Overload,
        arguments: Vec<Argument<'s>>,
        span: Span,
    ) -> Expr {
        let signature = self.signature(body);
        if signature.has_error() {
            return Expr::error(span);
        }
        let mut passed = Vec::new();
        for ((mut argument, &hosts), written) in
            arguments.into_iter().zip(&overload.params).zip(&*signature.params)
        {
            if let Type::Pointer(_) = self.types.get(hosts) {
                self.check_for_host(&mut argument, hosts);
                let wanted = self.form_for(&argument, self.host_parameter(&argument, hosts));
                if let Argument::Checked(value) = argument {
                    argument = Argument::Checked(self.settle(value));
                }
                let pointer = self.pass(argument, wanted);
                argument = Argument::Checked(match written.is_reference() {
                    true => self.dereference(pointer, span),
                    false => pointer,
                });
            }
            passed.push(argument);
        }
        let site = Site::of(self.syntax_of(body).name.text, span);
        let answer = self.call_instance(body, Receiver::Absent, Vec::new(), passed, site);
        match self.types.get(overload.result) {
            Type::Pointer(_) if signature.result.is_reference() => self.address_of(answer, span),
            _ => answer,
        }
    }
}
