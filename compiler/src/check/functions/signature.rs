//! Parameters and results.

use foldhash::HashMap;

use super::{Declaration, InstanceId, Kind};
use crate::check::generics::{Generic, is_auto};
use crate::check::names::{NamespaceId, Symbol, defined_twice};
use crate::check::types::resolve::Declared;
use crate::check::types::{Parameter, Passing, Qualified, Signature, Type, TypeId};
use crate::check::{Checker, builtins};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Span;
use crate::syntax::INSTEAD_OF_ARGV;
use crate::syntax::ast::{self, Reference, Shape};

impl<'s> Checker<'_, 's> {
    /// Its result is the error type while that is [awaited](super::Instance::awaits_result).
    pub fn signature(&mut self, instance: InstanceId) -> Signature {
        if let Some(known) = &self.functions[instance].signature {
            return known.clone();
        }
        let Declaration { syntax, kind, .. } = self.functions[self.functions[instance].declaration];
        let arguments = self.functions[instance].arguments.clone();
        let autos = &arguments[syntax.template.len()..];
        let mut signature =
            self.at_instance(instance, |this| this.written_signature(syntax, kind, autos));
        // A test has only its own copies of the host's structs to point to.
        if self.is_stand_in(instance) && self.borrowed_original(signature.result).is_some() {
            signature.result = self.borrowing_copy(signature.result);
        }
        self.functions[instance].signature.get_or_insert(signature).clone()
    }

    /// `autos` has the type of each `auto` parameter.
    fn written_signature(
        &mut self,
        function: &ast::Function<'s>,
        kind: Kind,
        autos: &[Generic],
    ) -> Signature {
        let result = match is_auto(&function.result) {
            true => Parameter::by_value(TypeId::ERROR),
            false => self.result_type(&function.result),
        };
        if let Some(excess) = function.params.get(limits::PARAMETERS) {
            let message = format!("a function may have at most {} parameters", limits::PARAMETERS);
            self.report(Diagnostic::error(excess.span, message).help("pass a struct"));
        }
        let returns_status = [TypeId::INT, TypeId::VOID].map(Parameter::by_value).contains(&result)
            || (result.ty.ty == TypeId::ERROR && !is_auto(&function.result));
        if self.is_main(function) && !(returns_status && function.params.is_empty()) {
            let message = "`main` must be `int main()` or `void main()`";
            let help = (!function.params.is_empty()).then(|| INSTEAD_OF_ARGV.to_owned());
            self.report(Diagnostic::error(function.name.span, message).maybe_help(help));
            let params = function.params.iter().map(|_| Parameter::by_value(TypeId::ERROR));
            return Signature { params: params.collect(), result };
        }
        let this = match kind {
            Kind::Method(ty) => Some(Parameter {
                ty: Qualified { ty, is_const: function.is_const },
                passing: Passing::Forwarding,
            }),
            Kind::Free | Kind::Lambda(_) => None,
        };
        let mut autos = autos.iter();
        let written = function.params.iter().map(|param| {
            let base = match is_auto(param).then(|| autos.next()) {
                Some(Some(&Generic::Type(ty))) => {
                    Qualified { is_const: ty.is_const || param.base.is_const, ..ty }
                }
                _ => self.base_type(&param.base),
            };
            self.parameter(base, param)
        });
        Signature { params: this.into_iter().chain(written).collect(), result }
    }

    pub fn is_main(&self, function: &ast::Function<'s>) -> bool {
        function.name.text == "main" && self.context.namespace == NamespaceId::ROOT
    }

    pub fn result_type(&mut self, written: &ast::Type<'s>) -> Parameter {
        let base = self.base_type(&written.base);
        let declared = self.closed_type(base, &Shape { reference: None, ..written.shape });
        self.checked_result(self.erase(declared), written.shape.reference, written.span)
    }

    pub fn checked_result(
        &mut self,
        ty: Qualified,
        reference: Option<Reference>,
        span: Span,
    ) -> Parameter {
        let (message, help) = match self.types.get(ty.ty) {
            Type::Void if reference.is_none() => return Parameter::by_value(TypeId::VOID),
            Type::BorrowingLambda(_) => (
                "a lambda that borrows cannot be returned",
                "capture only values, with `[=]`; capture a `Ref`, a `List` or a `string` in place of a borrow",
            ),
            Type::Array(..) if reference.is_none() => (
                "a function cannot return an array",
                "return a struct that holds it, or fill a span parameter",
            ),
            _ => {
                let result = self.passed_as(ty, reference, span);
                return if result.is_reference() {
                    result
                } else {
                    Parameter::by_value(result.ty.ty)
                };
            }
        };
        self.report(Diagnostic::error(span, message).help(help));
        Parameter::by_value(TypeId::ERROR)
    }

    /// A parameter that is written as an array is a span.
    pub fn parameter(&mut self, base: Qualified, param: &ast::Type<'s>) -> Parameter {
        let reference = param.shape.reference;
        let element = match self.shaped_type(base, &Shape { reference: None, ..param.shape }) {
            _ if reference.is_some() && !param.shape.dimensions.is_empty() => {
                let error = Diagnostic::error(param.span, "there is no array of references");
                self.report(
                    error.help("remove `&`: a parameter `T name[]` already borrows the elements"),
                );
                Qualified::ERROR
            }
            Declared::OpenArray(element) => element,
            Declared::Known(declared) => match self.types.get(declared.ty) {
                Type::Array(element, _) if reference.is_none() => {
                    Qualified { ty: element, ..declared }
                }
                _ => return self.passed_as(self.erase(declared), reference, param.span),
            },
        };
        Parameter::by_value(self.span_of(self.erase(element), param.span))
    }

    /// How a parameter, a result or a local of type `ty` is held, if it is or is not a `reference`.
    pub fn passed_as(
        &mut self,
        ty: Qualified,
        reference: Option<Reference>,
        span: Span,
    ) -> Parameter {
        let ty = if reference.is_none() { self.owned_as(ty) } else { ty };
        let by_value = Parameter { ty, passing: Passing::Value };
        let is_lambda = matches!(self.types.get(ty.ty), Type::BorrowingLambda(_));
        let valid = match reference {
            None => self.variable_layout(ty.ty, span).map(|_| by_value),
            // Nothing can point to a borrow, and a copy serves as well unless it is to be assigned.
            Some(kind) if self.types.is_borrow(ty.ty) => {
                if kind == Reference::Plain && !ty.is_const && !is_lambda {
                    let message =
                        format!("there is no reference to a borrow, such as {}", self.quote(ty.ty));
                    self.report(
                        Diagnostic::error(span, message)
                            .help("pass it by value, and return the new one"),
                    );
                }
                Some(Parameter { ty: Qualified { is_const: true, ..ty }, ..by_value })
            }
            Some(_) if ty.ty == TypeId::VOID => self.value_layout(ty.ty, span).map(|_| by_value),
            Some(Reference::Plain) => Some(Parameter { ty, passing: Passing::Reference }),
            Some(Reference::Forwarding) => Some(Parameter { ty, passing: Passing::Forwarding }),
        };
        valid.filter(|_| ty.ty != TypeId::ERROR).unwrap_or(Parameter::by_value(TypeId::ERROR))
    }

    /// The type of the value that is really passed: for a reference, a pointer.
    pub fn carrier(&mut self, param: Parameter) -> TypeId {
        if param.is_reference() { self.pointer_to(param.ty, Span::default()) } else { param.ty.ty }
    }

    /// Works out every signature so far, and reports two overloads that take the same types.
    pub fn check_signatures(&mut self) {
        let mut seen = HashMap::default();
        for instance in self.functions.queue.clone() {
            let signature = self.signature(instance);
            let Declaration { syntax, namespace, .. } =
                self.functions[self.functions[instance].declaration];
            let is_overloaded = matches!(
                self.namespaces[namespace].level.names.get(syntax.name.text).map(|it| it.meaning),
                Some(Symbol::Function(last)) if self.functions[last].previous.is_some()
            );
            if is_overloaded
                && !signature.params.iter().any(|param| param.ty.ty == TypeId::ERROR)
                && let Some(first) = seen.insert(
                    (namespace, syntax.name.text, signature.normalized().params),
                    syntax.name.span,
                )
            {
                self.report(defined_twice(syntax.name, first));
            }
        }
    }

    /// A prototype adds nothing, as order does not matter, but it must not contradict.
    pub fn check_prototype(&mut self, prototype: &ast::Function<'s>) {
        let name = prototype.name;
        if let Some(default) = prototype.defaults.first() {
            let error =
                Diagnostic::error(default.span, "default arguments belong in the definition");
            self.report(
                error.help("move them there; a function is known everywhere without a prototype"),
            );
        }
        self.note_prototype(prototype);
        if !prototype.template.is_empty()
            || prototype.params.iter().chain([&prototype.result]).any(is_auto)
        {
            return;
        }
        let declared = self.written_signature(prototype, Kind::Free, &[]).normalized();
        let Some(found) = self.lookup(name) else {
            if builtins::lookup(name.text).is_none() && self.host.get(name.text).is_none() {
                let message = format!("`{}` is declared but never defined", name.text);
                self.report(Diagnostic::warning(name.span, message));
            }
            return;
        };
        let Symbol::Function(last) = found.symbol else {
            return self
                .report(defined_twice(ast::Name { span: found.definition, ..name }, name.span));
        };
        let overloads = self.functions.overloads(last);
        let instances: Vec<_> =
            overloads.filter_map(|it| self.functions[it].only_instance).collect();
        let agrees = |defined: Signature| defined.has_error() || defined.normalized() == declared;
        if !declared.has_error() && !instances.into_iter().any(|it| agrees(self.signature(it))) {
            let message = format!("this prototype of `{}` differs from its definition", name.text);
            self.report(
                Diagnostic::error(name.span, message).related(found.definition, "defined here"),
            );
        }
    }
}
