//! Functions that no one wrote, and the default values of fields and parameters.

use std::rc::Rc;

use super::{Argument, Body, InstanceId};
use crate::bytecode::{FunctionId, Inlining};
use crate::check::Checker;
use crate::check::tree::{self, Expr, LocalId, Stmt};
use crate::check::types::{Parameter, TypeId};
use crate::diagnostic::Diagnostic;
use crate::host::HostSignature;
use crate::source::Span;
use crate::syntax::ast;

/// The default of a field or a parameter. It is checked once, so a use takes constant time.
#[derive(Clone, Debug)]
pub enum DefaultValue {
    /// A use is a [copy](Expr::copy_if_constant) of this.
    Constant(Rc<Expr>),
    /// A use is a call of this function, which gives this type.
    Call(FunctionId, TypeId),
    /// It is being checked, so a use would never end.
    Open,
}

/// The outside of a function that is made here.
pub struct Head<'h> {
    pub id: FunctionId,
    pub name: String,
    pub params: &'h [TypeId],
    pub result: Parameter,
    pub inlining: Inlining,
    /// Its type as the host knows it, if the host may call it.
    pub for_host: Option<HostSignature>,
    pub span: Span,
}

impl<'s> Checker<'_, 's> {
    /// Adds a function whose statements `build` makes from its parameters.
    pub fn synthesize(
        &mut self,
        head: Head<'_>,
        build: impl FnOnce(&mut Self, &[LocalId]) -> Vec<Stmt>,
    ) {
        let Head { id, name, params, result, inlining, for_host, span } = head;
        // It is real code, even if only `decltype` or an initialiser led to it.
        let outer =
            (self.context.initializing.take(), std::mem::take(&mut self.context.is_unevaluated));
        self.with_body(Body::new(name, result), |this| {
            let locals: Vec<_> = params.iter().map(|&ty| this.new_local(ty)).collect();
            this.note_type(result.ty.ty);
            let statements = build(this, &locals);
            let function = this.take_function(span, locals.len(), statements);
            this.finish_function(id, tree::Function { inlining, for_host, ..function });
        });
        (self.context.initializing, self.context.is_unevaluated) = outer;
    }

    /// The parameters `locals`, as arguments for `params`.
    pub fn forwarded(
        &mut self,
        locals: &[LocalId],
        params: &[Parameter],
        span: Span,
    ) -> Vec<Argument<'s>> {
        let argument = |(&local, param): (&LocalId, &Parameter)| {
            let value = self.read_local(local, span);
            Argument::Checked(if param.is_reference() {
                self.dereference(value, span)
            } else {
                value
            })
        };
        locals.iter().zip(params).map(argument).collect()
    }

    /// Checks `written` as the default of `name`, which takes it as `wanted`.
    pub fn default_value(
        &mut self,
        name: &str,
        written: &ast::Expr<'s>,
        wanted: Parameter,
    ) -> DefaultValue {
        self.with_body(Body::new(format!("{name}::<default>"), wanted), |this| {
            let value = this.pass(Argument::Written(*written), wanted);
            if value.copy_if_constant(value.span).is_some() {
                return DefaultValue::Constant(Rc::new(value));
            }
            this.note_type(value.ty);
            this.note_return(&value);
            let (id, ty) = (this.functions.reserve(), value.ty);
            let function =
                this.take_function(written.span, 0, vec![Stmt::Return(Some(value), written.span)]);
            this.finish_function(id, function);
            DefaultValue::Call(id, ty)
        })
    }

    pub fn use_default(&mut self, default: &DefaultValue, span: Span) -> Expr {
        match *default {
            DefaultValue::Constant(ref value) => {
                value.copy_if_constant(span).unwrap_or_else(|| Expr::error(span))
            }
            DefaultValue::Call(id, ty) => self.script_call(id, Vec::new(), ty, span),
            DefaultValue::Open => {
                self.refuse(Diagnostic::error(span, "this default value needs itself"))
            }
        }
    }

    /// The default of the parameter of `instance` at `position`, which must have one.
    pub(super) fn default_of(&mut self, instance: InstanceId, position: usize) -> DefaultValue {
        let (params, defaults) =
            (self.signature(instance).params, self.syntax_of(instance).defaults);
        let index = position + defaults.len() - params.len();
        if let Some(known) = &self.functions[instance].defaults[index] {
            return known.clone();
        }
        self.functions[instance].defaults[index] = Some(DefaultValue::Open);
        // The temporary for a `const` reference must be the caller's.
        let param = params[position];
        let wanted = if param.ty.is_const { Parameter::by_value(param.ty.ty) } else { param };
        let name = self.functions[instance].name.clone();
        let default =
            self.at_instance(instance, |this| this.default_value(&name, &defaults[index], wanted));
        self.functions[instance].defaults[index].insert(default).clone()
    }

    /// The argument that a call at `span` leaves out, at `position`.
    pub(super) fn default_argument(
        &mut self,
        instance: InstanceId,
        position: usize,
        span: Span,
    ) -> Expr {
        let (default, param) =
            (self.default_of(instance, position), self.signature(instance).params[position]);
        let value = self.use_default(&default, span);
        if param.ty.is_const { self.pass(Argument::Checked(value), param) } else { value }
    }
}
