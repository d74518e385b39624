//! `sort`, and the orders that it takes.

use crate::check::Checker;
use crate::check::functions::{Argument, Call};
use crate::check::tree::Expr;
use crate::check::types::{Parameter, Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::InfixOp;

impl<'s> Checker<'_, 's> {
    /// `sort(values)` or `sort(values, order)`, where `call` has what follows the values.
    pub fn sort(&mut self, values: Expr, call: Call<'_, 's>) -> Option<Expr> {
        let values = self.as_span(values);
        let Type::Span(Qualified { ty: element, .. }) = self.types.get(values.ty) else {
            let message = format!("cannot sort {}", self.quote(values.ty));
            return (!values.is_error())
                .then(|| self.refuse(Diagnostic::error(values.span, message)));
        };
        let is_ordered =
            element.is_number() || element.is_scoped_enum() || element == TypeId::STRING;
        let order = match call.arguments {
            [] if is_ordered || self.has_operator(InfixOp::Lt, element) => {
                Expr::constant(0, NATURAL, call.span)
            }
            [] => {
                let name = self.types.name(element);
                let error =
                    Diagnostic::error(values.span, format!("`{name}` has no natural order"));
                let help = format!(
                    "define `operator<`, or give a second argument such as `[](const {name} &a, const {name} &b) {{ ... }}`"
                );
                return Some(self.refuse(error.help(help)));
            }
            [order] => {
                let order = self.value(order);
                self.checked_order(order, element)?
            }
            [_, extra, ..] => {
                return Some(self.refuse(Diagnostic::error(extra.span, "`sort` takes one order")));
            }
        };
        self.require_plain(element, call.span).then_some(())?;
        let types = [element, order.ty];
        self.call_library_with(
            "sort",
            &types,
            vec![Argument::Checked(values), Argument::Checked(order)],
            call,
        )
    }

    /// `order`, unless it plainly cannot compare two `element`s.
    fn checked_order(&mut self, order: Expr, element: TypeId) -> Option<Expr> {
        (!order.is_error()).then_some(())?;
        let is_valid = match self.fixed_signature(order.ty, order.span) {
            Some(signature) => {
                let takes_element = |param: &Parameter| {
                    self.points_to(*param, element)
                        || self.fits(Parameter::by_value(element), *param)
                };
                signature.params.len() == 2
                    && signature.params.iter().all(takes_element)
                    && [TypeId::BOOL, TypeId::INT, TypeId::ERROR].contains(&signature.result.ty.ty)
            }
            None => self.is_callable(order.ty),
        };
        if is_valid {
            let target = self.only_target(order.ty, order.span);
            self.functions.orders.extend(target.map(|target| (target, order.span)));
            return Some(order);
        }
        let name = self.types.name(element);
        let help = format!(
            "write `bool before({name} a, {name} b)`, or take `const {name} &`; \
             it may also return an `int` that is negative when `a` comes first"
        );
        self.report(
            Diagnostic::error(order.span, format!("this is not a function that orders `{name}`"))
                .help(help),
        );
        None
    }

    fn points_to(&self, param: Parameter, element: TypeId) -> bool {
        matches!(self.types.get(param.ty.ty), Type::Pointer(target) if target.ty == element)
    }

    /// Refuses an `int` order that is never negative, as it would leave everything in place.
    /// This waits for all bodies, since an order may be defined below its use.
    pub fn check_orders(&mut self) {
        for (instance, span) in std::mem::take(&mut self.functions.orders) {
            if !self.functions[instance].returns_truth_as_int {
                continue;
            }
            let definition = self.syntax_of(instance);
            let message =
                format!("`{}` is never negative, so it would not sort", definition.name.text);
            let help = "declare it to return `bool`, or return a negative, zero or positive `int`";
            self.report(
                Diagnostic::error(span, message)
                    .related(
                        definition.result.span,
                        "this is `int`, but it returns only true or false",
                    )
                    .help(help),
            );
        }
    }

    /// `__before(order, a, b)`, whose arguments may be read twice.
    pub fn before(&mut self, call: Call<'_, 's>) -> Option<Expr> {
        let ([order, a, b], span) = (self.exactly(call)?, call.span);
        if order.ty == NATURAL {
            let is_float = a.ty.is_float();
            let less = self.infix(InfixOp::Lt, a, b);
            if !is_float {
                return Some(less);
            }
            // NaN goes last.
            let ([_, a, b], [_, same_a, same_b]) = (self.exactly(call)?, self.exactly(call)?);
            let (b_is_nan, a_is_not) =
                (self.infix(InfixOp::Ne, b, same_b), self.infix(InfixOp::Eq, a, same_a));
            let only_b_is_nan = self.infix(InfixOp::And, b_is_nan, a_is_not);
            return Some(self.infix(InfixOp::Or, less, only_b_is_nan));
        }
        let params = self
            .fixed_signature(order.ty, span)
            .map(|signature| signature.params)
            .unwrap_or_default();
        let argument = |(position, element): (usize, Expr)| {
            let is_by_address =
                params.get(position).is_some_and(|&param| self.points_to(param, element.ty));
            Argument::Checked(if is_by_address { self.address_of(element, span) } else { element })
        };
        let arguments = [a, b].into_iter().enumerate().map(argument).collect();
        let answer = self.call_value(order, arguments, span);
        Some(match answer.ty {
            TypeId::INT => self.infix(InfixOp::Lt, answer, Expr::constant(0, TypeId::INT, span)),
            TypeId::BOOL | TypeId::ERROR => answer,
            ty => self.refuse(Diagnostic::error(
                span,
                format!("an order must return `bool` or `int`, not {}", self.quote(ty)),
            )),
        })
    }
}

/// The type that stands for the natural order, as no function has it.
const NATURAL: TypeId = TypeId::NULLOPT;
