//! Calls of the host's functions, and the choice among those of one name.

use crate::bytecode::{Import, Signature};
use crate::check::Checker;
use crate::check::expressions::convert::is_implicit;
use crate::check::functions::call::Call;
use crate::check::tree::{CallTarget, Expr, ExprKind, Step};
use crate::check::types::{Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::host::{HostFunctionId, HostSignature};
use crate::scalar::UnaryOp;

impl<'s> Checker<'_, 's> {
    pub fn host_call(
        &mut self,
        call: Call<'_, 's>,
        functions: &[(HostFunctionId, HostSignature)],
    ) -> Option<Expr> {
        let mut typed = |(id, signature): &(HostFunctionId, HostSignature)| {
            let params = signature
                .params
                .iter()
                .map(|ty| Qualified::mutable(self.script_type(ty)))
                .collect();
            let result = self.script_type(&signature.result);
            Overload { id: *id, declared: signature.clone(), params, result }
        };
        let mut overloads: Vec<_> = functions.iter().map(&mut typed).collect();
        if overloads.len() > 1 {
            overloads.retain(|overload| overload.params.len() == call.arguments.len());
        }
        let (Overload { id, declared, params, result }, arguments) = match &overloads[..] {
            [only] => (only, self.arguments(call, &only.params)?),
            _ => self.choose_of_host(call, &overloads, functions)?,
        };

        let signature = Signature {
            params: params.iter().flat_map(|param| self.types.classes(param.ty)).copied().collect(),
            results: self.types.classes(*result).into(),
        };
        let (name, declared) = (call.name.text.to_owned(), declared.clone());
        let import = self.import(Import::Host { id: *id, name, declared, signature });
        self.body.effects.calls_host = true;
        let answer =
            Expr::new(ExprKind::Call(CallTarget::Import(import), arguments), *result, call.span);
        // A C function leaves the rest of a narrow result's register undefined.
        Some(match result.int().map(|int| (int.bits(), int.is_signed())) {
            Some((8, true)) => answer.then(Step::Unary(UnaryOp::WrapI8), *result),
            Some((8, false)) => answer.then(Step::Unary(UnaryOp::WrapU8), *result),
            Some((16, true)) => answer.then(Step::Unary(UnaryOp::WrapI16), *result),
            Some((16, false)) => answer.then(Step::Unary(UnaryOp::WrapU16), *result),
            _ => answer,
        })
    }

    /// The one overload that the arguments fit best, and the arguments converted for it.
    fn choose_of_host<'o>(
        &mut self,
        call: Call<'_, 's>,
        overloads: &'o [Overload],
        functions: &[(HostFunctionId, HostSignature)],
    ) -> Option<(&'o Overload, Vec<Expr>)> {
        let mut values = Vec::with_capacity(call.arguments.len());
        for (position, argument) in call.arguments.iter().enumerate() {
            let mut types = overloads.iter().map(|overload| overload.params[position].ty);
            let wanted = types.find(|ty| ty.as_enum().is_some());
            values.push(self.value_for(argument, wanted.unwrap_or(TypeId::VOID)));
        }
        if values.iter().any(Expr::is_error) {
            return None;
        }
        let cost = |overload: &Overload| -> Option<u32> {
            values
                .iter()
                .zip(&overload.params)
                .map(|(value, param)| self.conversion_cost(value, param.ty))
                .sum()
        };
        let least = overloads.iter().filter_map(cost).min();
        let best: Vec<_> = overloads
            .iter()
            .filter(|overload| least.is_some() && cost(overload) == least)
            .collect();
        let [chosen] = best[..] else {
            let offered: Vec<_> =
                functions.iter().map(|it| format!("`({})`", it.1.parameter_list())).collect();
            let problem = if best.is_empty() { "no form" } else { "more than one form" };
            let message = format!("{problem} of `{}` fits these arguments", call.name.text);
            self.report(
                Diagnostic::error(call.span, message)
                    .help(format!("it takes {}", offered.join(" or "))),
            );
            return None;
        };
        Some((
            chosen,
            values
                .into_iter()
                .zip(&chosen.params)
                .map(|(value, param)| self.coerce(value, param.ty))
                .collect(),
        ))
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

struct Overload {
    id: HostFunctionId,
    declared: HostSignature,
    params: Vec<Qualified>,
    result: TypeId,
}
