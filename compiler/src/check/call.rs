//! Calls of script functions, host functions and methods.

use super::scope::Symbol;
use super::suggest::Usage;
use super::tree::{CallTarget, Expr, ExprKind};
use super::types::{Qualified, TypeId};
use super::variables::not_constant;
use super::{Checker, builtins};
use crate::bytecode::FunctionId;
use crate::diagnostic::Diagnostic;
use crate::host::HostItem;
use crate::source::Span;
use crate::syntax::ast::{self, Name};

/// A call as written.
#[derive(Clone, Copy)]
pub struct Call<'c, 's> {
    pub name: Name<'s>,
    pub arguments: &'c [ast::Expr<'s>],
    pub span: Span,
}

impl<'s> Checker<'_, 's> {
    pub fn call(
        &mut self,
        callee: &ast::Expr<'s>,
        arguments: &[ast::Expr<'s>],
        span: Span,
    ) -> Expr {
        let name = match &callee.kind {
            ast::ExprKind::Name(text) => Name { text, span: callee.span },
            ast::ExprKind::Member { object, name, is_arrow: false } => {
                let object = self.value(object);
                return self.method(object, Call { name: *name, arguments, span });
            }
            _ => {
                return self
                    .refuse(Diagnostic::error(callee.span, "only a function can be called"));
            }
        };
        let call = Call { name, arguments, span };
        let error = match self.names.get(name.text).map(|binding| (binding.meaning, binding.name)) {
            Some((Symbol::Function(id), defined)) => {
                match self.callees[id.index()].signature.clone().filter(|_| !self.is_in_global) {
                    Some(signature) => {
                        let Some(arguments) =
                            self.arguments(call, &signature.params, Some(defined.span))
                        else {
                            return Expr::error(span);
                        };
                        return self.script_call(id, arguments, signature.result, span);
                    }
                    None => not_constant(span),
                }
            }
            Some((_, defined)) => {
                Diagnostic::error(name.span, format!("`{}` is not a function", name.text))
                    .related(defined.span, "declared here")
            }
            None => {
                if let Some(instance) = self.instance.filter(|_| name.text == "before") {
                    return self.before(instance, call).unwrap_or_else(|| Expr::error(span));
                }
                if let Some(HostItem::Functions(functions)) = self.host_item(name.text) {
                    if self.is_in_global {
                        return self.refuse(not_constant(span));
                    }
                    return self.host_call(call, functions).unwrap_or_else(|| Expr::error(span));
                }
                match builtins::lookup(name.text) {
                    Some(builtin) => return self.builtin(builtin, call),
                    None => self.unknown_name(name, Usage::Function),
                }
            }
        };
        self.refuse(error)
    }

    /// A call of a function of the script or the library, with its checked arguments.
    pub fn script_call(
        &mut self,
        id: FunctionId,
        arguments: Vec<Expr>,
        result: TypeId,
        span: Span,
    ) -> Expr {
        self.body.effects.callees.push(id);
        Expr::new(ExprKind::Call(CallTarget::Script(id), arguments), result, span)
    }

    /// The arguments of `call` converted to `params`, if there are as many.
    pub fn arguments(
        &mut self,
        call: Call<'_, 's>,
        params: &[Qualified],
        definition: Option<Span>,
    ) -> Option<Vec<Expr>> {
        if call.arguments.len() != params.len() {
            let mut error = wrong_count(call, &count(params.len(), "argument"));
            error.related.extend(definition.map(|span| (span, "defined here".to_owned())));
            self.report(error);
            return None;
        }
        let pairs = call.arguments.iter().zip(params);
        Some(pairs.map(|(argument, param)| self.value_as(argument, param.ty)).collect())
    }

    /// The `N` arguments of `call`, as they are, if there are as many and none has an error.
    pub fn exactly<const N: usize>(&mut self, call: Call<'_, 's>) -> Option<[Expr; N]> {
        let values = self.written::<N>(call)?.each_ref().map(|argument| self.value(argument));
        (!values.iter().any(Expr::is_error)).then_some(values)
    }

    /// The `N` arguments of `call`, unchecked, if there are as many.
    pub fn written<'c, const N: usize>(
        &mut self,
        call: Call<'c, 's>,
    ) -> Option<&'c [ast::Expr<'s>; N]> {
        call.arguments
            .try_into()
            .map_err(|_| self.report(wrong_count(call, &count(N, "argument"))))
            .ok()
    }
}

/// "1 argument", "2 arguments"
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn wrong_count(call: Call<'_, '_>, expected: &str) -> Diagnostic {
    let message = format!("`{}` takes {expected}, not {}", call.name.text, call.arguments.len());
    Diagnostic::error(call.span, message)
}
