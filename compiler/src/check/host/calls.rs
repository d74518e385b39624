//! Calls of the host's functions, methods and operators, and the choice among those of one name.

use crate::bytecode::{Import, Signature};
use crate::check::Checker;
use crate::check::expressions::convert::is_implicit;
use crate::check::functions::call::{count, wrong_count};
use crate::check::functions::{Argument, Call};
use crate::check::tree::{CallTarget, Expr, ExprKind, Step, ValidValues};
use crate::check::types::{Parameter, Passing, Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::host::{HostFunctionId, HostItem, HostSignature};
use crate::scalar::UnaryOp;
use crate::source::Span;
use crate::syntax::ast::{self, Name};

pub struct Overload {
    id: HostFunctionId,
    /// With its type's name, if it is a method.
    pub name: String,
    pub declared: HostSignature,
    pub params: Vec<TypeId>,
    pub result: TypeId,
}

/// What a call of the host is given.
#[derive(Default)]
struct Passed {
    values: Vec<Expr>,
    /// The positions of those that lead to a script's copy of a struct.
    copied: Vec<usize>,
    /// The positions of those that are the address of a place which may move.
    moving: Vec<usize>,
}

impl<'s> Checker<'_, 's> {
    pub fn host_overloads(&mut self, name: &str) -> Vec<Overload> {
        let Some(HostItem::Functions(functions)) = self.host.get(name) else { return Vec::new() };
        let typed = |(id, declared): &(HostFunctionId, HostSignature)| Overload {
            id: *id,
            name: name.to_owned(),
            declared: declared.clone(),
            params: declared.params.iter().map(|ty| self.script_type(ty)).collect(),
            result: self.script_type(&declared.result),
        };
        functions.iter().map(typed).collect()
    }

    /// The name of the host's method or `static` function `name` of `ty`, if it has one.
    pub fn host_method(&self, ty: TypeId, name: &str) -> Option<String> {
        Some(format!("{}::{name}", self.host_name(ty)?)).filter(|it| self.host.get(it).is_some())
    }

    /// The names of the host's methods of `ty`.
    pub fn host_method_names(&self, ty: TypeId) -> Vec<&'s str> {
        let Some(prefix) = self.host_name(ty).map(|name| format!("{name}::")) else {
            return Vec::new();
        };
        let mut names: Vec<_> =
            self.host.items().filter_map(|it| it.0.strip_prefix(&prefix)).collect();
        names.sort_unstable();
        names
    }

    /// Calls the host's function `name`, with `object` before the arguments of `call`.
    pub fn host_call(&mut self, name: &str, object: Option<Expr>, call: Call<'_, 's>) -> Expr {
        let (objects, mut arguments) =
            (usize::from(object.is_some()), Argument::list(object, call.arguments));
        self.note_host_name(call.name, name);
        let mut overloads = self.host_overloads(name);
        let forms: Vec<_> =
            overloads.iter().map(|it| format!("`({})`", it.declared.parameter_list())).collect();
        if let [only] = &overloads[..] {
            if only.params.len() == arguments.len() {
                return self.call_host_overload(only, arguments, call.span);
            }
            return self.refuse(match only.params.len().checked_sub(objects) {
                Some(wanted) => wrong_count(call, &count(wanted, "argument")),
                None => Diagnostic::error(call.name.span, format!("`{name}` takes no object"))
                    .help(format!("write `{name}()`")),
            });
        }
        overloads.retain(|overload| overload.params.len() == arguments.len());
        for (position, argument) in arguments.iter_mut().enumerate() {
            let mut types = overloads.iter().map(|overload| overload.params[position]);
            let wanted = types.find(|ty| ty.as_enum().is_some());
            self.check_for_host(argument, wanted.unwrap_or(TypeId::VOID));
            if matches!(argument, Argument::Checked(value) if value.is_error()) {
                return Expr::error(call.span);
            }
        }
        let problem = match self.best_overloads(&overloads, &arguments)[..] {
            [best] => return self.call_host_overload(best, arguments, call.span),
            [] => "no form",
            _ => "more than one form",
        };
        let message = format!("{problem} of `{name}` fits these arguments");
        self.refuse(
            Diagnostic::error(call.span, message).help(format!("it takes {}", forms.join(" or "))),
        )
    }

    /// The host's `operator{symbol}`s that may take a `first` operand of that type.
    fn host_operators(&mut self, symbol: &str, first: TypeId) -> Vec<Overload> {
        let name = format!("operator{symbol}");
        let names = self.host_method(first, &name).into_iter().chain([name]);
        names.flat_map(|name| self.host_overloads(&name)).collect()
    }

    /// Whether the host has an `operator{symbol}` for a `first` operand of that type.
    pub fn has_host_operator(&self, symbol: &str, first: TypeId) -> bool {
        let name = format!("operator{symbol}");
        let is_free = self.host_name(first).is_some() && self.host.get(&name).is_some();
        is_free || self.host_method(first, &name).is_some()
    }

    /// Calls the host's `operator{symbol}`, if just one fits `operands` best.
    pub fn host_operator(
        &mut self,
        symbol: &str,
        operands: Vec<Expr>,
        span: Span,
    ) -> Result<Expr, Vec<Expr>> {
        let mut overloads = self.host_operators(symbol, operands[0].ty);
        overloads.retain(|overload| overload.params.len() == operands.len());
        if overloads.is_empty() {
            return Err(operands);
        }
        let arguments: Vec<_> = operands.iter().cloned().map(Argument::Checked).collect();
        match self.best_overloads(&overloads, &arguments)[..] {
            [best] => Ok(self.call_host_overload(best, arguments, span)),
            _ => Err(operands),
        }
    }

    /// `object.name(...)`, if the host has that method.
    pub fn call_host_method(
        &mut self,
        object: Expr,
        name: Name<'s>,
        arguments: &[ast::Expr<'s>],
        span: Span,
    ) -> Result<Expr, Expr> {
        match self.host_method(object.ty, name.text) {
            Some(method) => {
                Ok(self.host_call(&method, Some(object), Call { name, arguments, span }))
            }
            None => Err(object),
        }
    }

    /// Checks `argument`, unless it is in braces. A struct that may move stays where it lies.
    pub fn check_for_host(&mut self, argument: &mut Argument<'s>, wanted: TypeId) {
        let value = match argument {
            Argument::Written(ast::Expr { kind: ast::ExprKind::List(_), .. }) => return,
            Argument::Written(written) if wanted.as_enum().is_some() => {
                self.value_for(written, wanted)
            }
            Argument::Written(written) => self.lent_value(written),
            Argument::Checked(_) => return,
        };
        let is_struct = self.types.as_struct(value.ty).is_some_and(|it| it.is_hosts);
        *argument = Argument::Checked(if is_struct { value } else { self.settle(value) });
    }

    /// Those of `overloads` that `arguments` fit best.
    fn best_overloads<'o>(
        &mut self,
        overloads: &'o [Overload],
        arguments: &[Argument<'s>],
    ) -> Vec<&'o Overload> {
        let mut cost = |overload: &Overload| -> Option<u32> {
            arguments.iter().zip(&overload.params).map(|(it, &to)| self.cost_for_host(it, to)).sum()
        };
        let costs: Vec<_> = overloads.iter().map(&mut cost).collect();
        let least = costs.iter().flatten().min();
        let is_best = |(_, cost): &(_, &Option<u32>)| least.is_some() && cost.as_ref() == least;
        overloads.iter().zip(&costs).filter(is_best).map(|(overload, _)| overload).collect()
    }

    fn cost_for_host(&mut self, argument: &Argument<'s>, to: TypeId) -> Option<u32> {
        /// For a new value that is made around or from the argument.
        const WRAPPING: u32 = 50;
        let wanted = self.form_for(argument, self.host_parameter(argument, to));
        let cost = match argument {
            Argument::Checked(value) if !wanted.is_reference() => {
                self.conversion_cost(value, wanted.ty.ty)
            }
            _ => None,
        };
        let is_number = matches!(argument, Argument::Checked(value) if value.ty.is_number());
        match cost {
            None if is_number && to.is_number() => None,
            None if !self.takes(argument, wanted) => None,
            None if wanted.is_reference() => Some(1 + u32::from(wanted.ty.is_const)),
            None => Some(WRAPPING),
            known => known,
        }
    }

    /// How the parameter `to` takes `argument`. A pointer to a struct takes the struct itself too.
    pub fn host_parameter(&self, argument: &Argument<'s>, to: TypeId) -> Parameter {
        let is_struct = |ty| self.types.as_struct(ty).is_some();
        match (self.types.get(to), argument) {
            (_, Argument::Checked(value)) if !is_struct(value.ty) => Parameter::by_value(to),
            (Type::Pointer(ty), _) if is_struct(ty.ty) => {
                Parameter { ty, passing: Passing::Forwarding }
            }
            _ => Parameter::by_value(to),
        }
    }

    fn pass_to_host(&mut self, mut argument: Argument<'s>, to: TypeId, passed: &mut Passed) {
        let position = passed.values.len();
        if let Type::Pointer(_) = self.types.get(to) {
            self.check_for_host(&mut argument, to);
        }
        let mut wanted = self.host_parameter(&argument, to);
        if matches!(self.types.get(to), Type::Pointer(_)) && self.passes_copy(&argument, wanted) {
            wanted = self.borrowing_copy(wanted);
            passed.copied.push(position);
        }
        let argument = match argument {
            Argument::Checked(value) if value.may_move() && wanted.is_reference() => {
                passed.moving.push(position);
                Argument::Checked(value)
            }
            Argument::Checked(value) => Argument::Checked(self.settle(value)),
            written => written,
        };
        let value = self.pass(argument, wanted);
        // Rust checks an enum as it converts it. C would take any number.
        let valid = to.as_enum().filter(|_| self.host.is_c).map(|id| ValidValues {
            name: self.types.name(to).into(),
            values: self.types[id].variants.iter().map(|variant| variant.1).collect(),
        });
        let value = self.validated(value, to, valid.as_ref());
        passed.values.push(value);
    }

    fn call_host_overload(
        &mut self,
        overload: &Overload,
        arguments: Vec<Argument<'s>>,
        span: Span,
    ) -> Expr {
        if let Some(body) = self.stand_in_for(overload) {
            return self.call_stand_in(body, overload, arguments, span);
        }
        let (Overload { id, name, declared, params, result }, mut passed) =
            (overload, Passed::default());
        for (argument, &to) in arguments.into_iter().zip(params) {
            self.pass_to_host(argument, to, &mut passed);
        }
        if let Some(problem) = self.hazard_of(&passed, *result) {
            let help = (self.is_testing() && !passed.copied.is_empty())
                .then(|| "give it a body for the test".to_owned());
            return self
                .refuse(Diagnostic::error(span, format!("`{name}` {problem}")).maybe_help(help));
        }
        // An aggregate comes back as the address of one.
        let returned = match self.types.is_aggregate(*result) {
            true => self.pointer_to(Qualified::mutable(*result), span),
            false => *result,
        };
        let signature = Signature {
            params: params.iter().flat_map(|&ty| self.types.classes(ty)).copied().collect(),
            results: self.types.classes(returned).into(),
        };
        let (name, declared, copied) = (name.clone(), declared.clone(), passed.copied);
        let import = self.import(Import::Host { id: *id, name, declared, signature, copied });
        self.body.effects.calls_host = true;
        self.note_run_time(span);
        let answer = self.with_moving_last(passed.values, &passed.moving, |values| {
            Expr::new(ExprKind::Call(CallTarget::Import(import), values), returned, span)
        });
        // A C function leaves the rest of a narrow result's register undefined.
        match result.int().map(|int| (int.bits(), int.is_signed())) {
            _ if returned != *result => self.read_at_once(answer),
            Some((8, true)) => answer.then(Step::Unary(UnaryOp::WrapI8), *result),
            Some((8, false)) => answer.then(Step::Unary(UnaryOp::WrapU8), *result),
            Some((16, true)) => answer.then(Step::Unary(UnaryOp::WrapI16), *result),
            Some((16, false)) => answer.then(Step::Unary(UnaryOp::WrapU16), *result),
            _ => answer,
        }
    }

    /// Why the host could not safely be given `passed`, if it could not.
    fn hazard_of(&self, passed: &Passed, result: TypeId) -> Option<&'static str> {
        let is_mutable =
            |value: &Expr| self.types.borrowed(value.ty).is_some_and(|it| !it.is_const);
        let gives_borrow = self.types.borrowed(result).is_some();
        let may_alias = !self.host.is_c && passed.values.iter().any(is_mutable);
        match (passed.copied.is_empty(), passed.moving.is_empty()) {
            (false, _) if gives_borrow => Some("gives a borrow, so it cannot take a script's copy"),
            (_, false) if gives_borrow => Some("gives a borrow, so it cannot take what may move"),
            (_, false) if may_alias => Some("could move one argument while it changes another"),
            _ => None,
        }
    }

    /// How far `value` is from a `to`, if it converts: not at all, within its kind, or across kinds.
    pub fn conversion_cost(&self, value: &Expr, to: TypeId) -> Option<u32> {
        let viewed = match (self.types.get(value.ty), self.types.get(to)) {
            _ if value.ty == to => return Some(0),
            _ if to.as_enum().is_some() => return is_implicit(value, to).then_some(0),
            _ if value.ty.is_number() && to.is_number() => {
                let changes_kind = value.ty.is_float() != to.is_float() || to == TypeId::BOOL;
                return is_implicit(value, to).then_some(if changes_kind { 100 } else { 1 });
            }
            (Type::Null, Type::Pointer(_)) | (Type::String, Type::StringView) => return Some(1),
            // These change the kind of value, so a form that does not is preferred.
            (Type::StringView, Type::String) => return Some(10),
            (Type::Int(_), Type::Pointer(_)) if value.bits() == Some(0) => return Some(200),
            (Type::Pointer(_) | Type::Ref(_), Type::Bool) => return Some(200),
            (Type::String | Type::StringView, Type::Span(wanted)) => {
                return (self.types.span_element(value.ty) == Some(wanted)).then_some(10);
            }
            (Type::Array(element, _), Type::Pointer(wanted)) => {
                return (element == wanted.ty).then_some(10 + u32::from(wanted.is_const));
            }
            (Type::Array(element, _) | Type::List(element), Type::Span(wanted)) => {
                (Qualified::mutable(element), wanted)
            }
            (Type::Pointer(from) | Type::Ref(from), Type::Pointer(wanted))
            | (Type::Span(from), Type::Span(wanted)) => (from, wanted),
            _ => return None,
        };
        (viewed.0.ty == viewed.1.ty && viewed.0.is_const <= viewed.1.is_const)
            .then_some(1 + u32::from(viewed.1.is_const))
    }
}
