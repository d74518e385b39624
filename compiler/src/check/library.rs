//! The generic functions that are written in DScript itself, in `library.ds`.
//!
//! Each use with new types becomes one more function of the program. So they run in every tier,
//! and can be stopped, throw and collect like any other code.

use super::Checker;
use super::call::Call;
use super::items::Callee;
use super::scope::Symbol;
use super::suggest::Usage;
use super::tree::Expr;
use super::types::{Qualified, Type, TypeId};
use super::variables::not_constant;
use crate::bytecode::FunctionId;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, InfixOp, Item, Name};

pub const SOURCE: &str = include_str!("library.ds");

/// The types that the library leaves open.
pub const TYPE_PARAMETERS: [&str; 4] = ["T", "K", "V", "Key"];

/// One use of a library function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub name: &'static str,
    /// `T`, which is also `K`.
    pub element: TypeId,
    /// `V`
    pub value: TypeId,
    /// The script's function that `before` stands for, unless it is the natural order.
    pub order: Option<FunctionId>,
}

impl Instance {
    pub fn of(name: &'static str, element: TypeId) -> Instance {
        Instance { name, element, value: TypeId::VOID, order: None }
    }

    /// Whether it changes the list or the span that it is called on.
    pub fn changes_its_object(self) -> bool {
        ["sort", "reverse", "extend", "pop", "insert", "remove"].contains(&self.name)
    }

    /// Whether it may grow that list. The others grow only lists of their own, which nothing borrows.
    pub fn grows_its_object(self) -> bool {
        ["extend", "insert"].contains(&self.name)
    }
}

/// The type in which a value is only looked at: text need not be copied for that.
pub fn viewed(ty: TypeId) -> TypeId {
    if ty == TypeId::STRING { TypeId::STRING_VIEW } else { ty }
}

impl<'s> Checker<'_, 's> {
    /// Runs `inside` where the script's names are out of sight and the type parameters are bound.
    pub fn in_library<T>(&mut self, instance: Instance, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (
            std::mem::take(&mut self.names),
            std::mem::take(&mut self.tags),
            self.instance.replace(instance),
        );
        let types = [instance.element, instance.element, instance.value, viewed(instance.element)];
        for (text, ty) in TYPE_PARAMETERS.into_iter().zip(types) {
            self.bind(Name { text, span: Span::default() }, Symbol::Type(Qualified::mutable(ty)));
        }
        let result = inside(self);
        (self.names, self.tags, self.instance) = outer;
        result
    }

    fn instantiate(&mut self, instance: Instance) -> FunctionId {
        if let Some(&id) = self.instance_ids.get(&instance) {
            return id;
        }
        let definition = (self.library)().iter().find_map(|item| match item {
            Item::Function(function) if function.name.text == instance.name => Some(function),
            _ => None,
        });
        let definition = definition.expect("the library defines every function that is asked for");
        let signature = Some(self.in_library(instance, |this| this.signature(definition)));
        let id = FunctionId(self.callees.len() as u32);
        self.callees.push(Callee {
            definition,
            signature,
            instance: Some(instance),
            ..Callee::new(definition)
        });
        self.instance_ids.insert(instance, id);
        id
    }

    /// Calls a library function with `first`, and then the arguments of `call`.
    pub fn call_library(
        &mut self,
        instance: Instance,
        first: Expr,
        call: Call<'_, 's>,
    ) -> Option<Expr> {
        self.require_plain(instance.element, call.span).then_some(())?;
        let id = self.instantiate(instance);
        let signature = self.callees[id.index()].signature.clone()?;
        let mut arguments = vec![self.coerce(first, signature.params[0].ty)];
        arguments.extend(self.arguments(call, &signature.params[1..], None)?);
        Some(self.script_call(id, arguments, signature.result, call.span))
    }

    /// `sort(values)` or `sort(values, order)`, where `call` has what follows the values.
    pub fn sort(&mut self, values: Expr, call: Call<'_, 's>) -> Option<Expr> {
        let values = self.as_span(values);
        let Type::Span(element) = self.types.get(values.ty) else {
            let message = format!("cannot sort {}", self.quote(values.ty));
            return (!values.is_error())
                .then(|| self.refuse(Diagnostic::error(values.span, message)));
        };
        let order = match call.arguments {
            [] if element.ty.is_number() || element.ty == TypeId::STRING => None,
            [] => {
                let name = self.types.name(element.ty);
                let error =
                    Diagnostic::error(values.span, format!("`{name}` has no natural order"));
                let help = format!(
                    "name a function `bool before({name} a, {name} b)` as a second argument"
                );
                return Some(self.refuse(error.help(help)));
            }
            [order] if self.is_in_global => return Some(self.refuse(not_constant(order.span))),
            [order] => Some(self.order(order, element.ty)?),
            [_, extra, ..] => {
                return Some(self.refuse(Diagnostic::error(extra.span, "`sort` takes one order")));
            }
        };
        let instance = Instance { order, ..Instance::of("sort", element.ty) };
        self.call_library(instance, values, Call { arguments: &[], ..call })
    }

    /// The function that `order` names, if it can compare two `element`s.
    fn order(&mut self, order: &ast::Expr<'s>, element: TypeId) -> Option<FunctionId> {
        let symbol = match order.kind {
            ast::ExprKind::Name(text) => self.names.get(text).map(|binding| binding.meaning),
            _ => None,
        };
        let takes_element =
            |param: &Qualified| match (self.types.get(param.ty), self.types.get(element)) {
                (Type::Pointer(target), Type::Ref(referred)) if target.ty == referred.ty => {
                    target.is_const || !referred.is_const
                }
                (Type::Pointer(target), _) => target.ty == element,
                (Type::Span(of), Type::Array(inner, _) | Type::List(inner)) => of.ty == inner,
                _ => param.ty == element || param.ty == viewed(element),
            };
        if let Some(Symbol::Function(id)) = symbol
            && let Some(signature) = &self.callees[id.index()].signature
            && signature.params.len() == 2
            && signature.params.iter().all(takes_element)
            && [TypeId::BOOL, TypeId::INT].contains(&signature.result)
        {
            self.orders.push((id, order.span));
            return Some(id);
        }
        if let (None, ast::ExprKind::Name(text)) = (symbol, &order.kind) {
            self.report(self.unknown_name(Name { text, span: order.span }, Usage::Function));
        }
        let name = self.types.name(element);
        let help = format!(
            "write `bool before({name} a, {name} b)`, or take `const {name} *`; \
             it may also return an `int` that is negative when `a` comes first"
        );
        self.report(
            Diagnostic::error(order.span, format!("this is not a function that orders `{name}`"))
                .help(help),
        );
        None
    }

    /// Refuses an `int` order that is never negative, as it would leave everything in place.
    /// This waits for all bodies, since an order may be defined below its use.
    pub fn check_orders(&mut self) {
        for (id, span) in std::mem::take(&mut self.orders) {
            let Callee { definition, returns_truth_as_int: true, .. } = self.callees[id.index()]
            else {
                continue;
            };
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

    /// `before(a, b)` in the library, whose arguments are elements and may be read twice.
    pub fn before(&mut self, instance: Instance, call: Call<'_, 's>) -> Option<Expr> {
        let [a, b] = self.exactly(call)?;
        let Some(id) = instance.order else {
            let less = self.infix(InfixOp::Lt, a, b);
            if !instance.element.is_float() {
                return Some(less);
            }
            // NaN goes last.
            let ([a, b], [same_a, same_b]) = (self.exactly(call)?, self.exactly(call)?);
            let (b_is_nan, a_is_not) =
                (self.infix(InfixOp::Ne, b, same_b), self.infix(InfixOp::Eq, a, same_a));
            let only_b_is_nan = self.infix(InfixOp::And, b_is_nan, a_is_not);
            return Some(self.infix(InfixOp::Or, less, only_b_is_nan));
        };
        let signature = self.callees[id.index()].signature.clone()?;
        let arguments = [a, b].into_iter().zip(signature.params.iter()).map(|(element, param)| {
            let is_by_address =
                matches!(self.types.get(param.ty), Type::Pointer(to) if to.ty == element.ty);
            let argument =
                if is_by_address { self.address_of(element, call.span) } else { element };
            self.coerce(argument, param.ty)
        });
        let arguments = arguments.collect();
        let answer = self.script_call(id, arguments, signature.result, call.span);
        Some(match signature.result {
            TypeId::BOOL => answer,
            _ => self.infix(InfixOp::Lt, answer, Expr::constant(0, TypeId::INT, call.span)),
        })
    }
}
