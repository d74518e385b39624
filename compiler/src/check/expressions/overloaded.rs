//! Operators on structs and on `enum class`: those that a script defines, and those that follow from them.

use super::operators::not;
use crate::check::Checker;
use crate::check::functions::{Argument, DeclarationId, Kind, NoChoice, Receiver, Site};
use crate::check::tree::{Expr, ExprKind};
use crate::check::types::{Qualified, TypeId};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, InfixOp, PrefixOp};

/// The operands that no operator took, and why each that exists did not.
struct Untaken {
    operands: Vec<Expr>,
    unfit: Vec<(DeclarationId, String)>,
}

impl<'s> Checker<'_, 's> {
    /// The first operand's methods called `name`, and the free functions in sight or near any operand's type.
    fn operators_called(&self, name: &str, operands: &[Argument<'s>]) -> Vec<DeclarationId> {
        let mut all = Vec::new();
        self.namespaces
            .outwards(self.context.namespace)
            .for_each(|it| _ = self.add_overloads(it, name, &mut all));
        self.add_overloads_of_arguments(name, operands, &mut all);
        all.retain(|&it| self.functions[it].kind == Kind::Free);
        if let Some(Argument::Checked(first)) = operands.first() {
            let methods = self.methods(first.ty, name).into_iter();
            all.extend(methods.filter(|&it| self.functions[it].kind != Kind::Free));
        }
        all
    }

    /// Calls the script's `operator{symbol}`, or else the host's, if one takes `operands`.
    fn call_operator(
        &mut self,
        symbol: &str,
        operands: Vec<Expr>,
        span: Span,
    ) -> Result<Expr, Untaken> {
        let mut arguments: Vec<_> = operands.into_iter().map(Argument::Checked).collect();
        let candidates = self.operators_called(&format!("operator{symbol}"), &arguments);
        let mut unfit = Vec::new();
        if let Some(&first) = candidates.first() {
            let site = Site::of(self.functions[first].syntax.name.text, span);
            match self.choose(&candidates, Receiver::Operand, &mut arguments, site) {
                Ok(instance) => {
                    return Ok(self.call_instance(
                        instance,
                        Receiver::Operand,
                        Vec::new(),
                        arguments,
                        site,
                    ));
                }
                Err(NoChoice::Reported) => return Ok(Expr::error(span)),
                Err(NoChoice::Unfit(reasons)) => unfit = reasons,
            }
        }
        let checked = |argument| match argument {
            Argument::Checked(value) => Some(value),
            Argument::Written(_) => None,
        };
        let operands = arguments.into_iter().filter_map(checked).collect();
        self.host_operator(symbol, operands, span).map_err(|operands| Untaken { operands, unfit })
    }

    fn no_operator(
        &mut self,
        symbol: &str,
        Untaken { operands, unfit }: Untaken,
        span: Span,
    ) -> Expr {
        let types: Vec<_> = operands.iter().map(|operand| self.quote(operand.ty)).collect();
        let params: Vec<_> = operands
            .iter()
            .zip(["a", "b"])
            .map(|(it, name)| format!("{} {name}", self.types.name(it.ty)))
            .collect();
        let help = match operands
            .iter()
            .find(|it| self.types.as_optional(it.ty).is_some() || it.ty.is_scoped_enum())
        {
            Some(operand) if operand.ty.is_scoped_enum() => {
                "for its number, write a cast: `(int)value`".to_owned()
            }
            Some(_) => "take the optional's value first, with `*` or `value_or`".to_owned(),
            None => format!("define `operator{symbol}({})`", params.join(", ")),
        };
        let error = Diagnostic::error(
            span,
            format!("`{symbol}` does not apply to {}", types.join(" and ")),
        );
        self.refuse(self.with_candidates(error.help(help), unfit))
    }

    /// `lhs op rhs`, where either is of a type for which a script may define operators.
    pub fn overloaded_infix(&mut self, op: InfixOp, lhs: Expr, rhs: Expr) -> Expr {
        let (span, symbol) = (lhs.span.to(rhs.span), op.to_string());
        let untaken = match self.call_operator(&symbol, vec![lhs, rhs], span) {
            Ok(answer) => return answer,
            Err(untaken) => untaken,
        };
        let operands = untaken.operands.into_iter().map(|it| self.kept(it)).collect();
        let untaken = Untaken { operands, ..untaken };
        let [a, b] = [0, 1].map(|at| untaken.operands[at].ty);
        let is_ordering = matches!(op, InfixOp::Lt | InfixOp::Le | InfixOp::Gt | InfixOp::Ge);
        let follows = match op {
            InfixOp::Eq => self.can_compare(a, b),
            InfixOp::Ne => true,
            _ => {
                is_ordering
                    && ((a.is_scoped_enum() && b.as_enum().is_some())
                        || (op != InfixOp::Lt && self.has_operator(InfixOp::Lt, a)))
            }
        };
        if !follows {
            return self.no_operator(&symbol, untaken, span);
        }
        let [lhs, rhs]: [Expr; 2] = untaken.operands.try_into().expect("there were two");
        let answer = match op {
            InfixOp::Ne => self.infix(InfixOp::Eq, lhs, rhs),
            _ if a.is_scoped_enum() => return self.compare_enums(op, lhs, rhs),
            InfixOp::Eq => return self.equal(lhs, rhs),
            InfixOp::Ge => self.infix(InfixOp::Lt, lhs, rhs),
            InfixOp::Gt => return self.call_library_overloads("is_after", vec![lhs, rhs], span),
            _ => self.call_library_overloads("is_after", vec![lhs, rhs], span),
        };
        not(self.truth(answer))
    }

    /// Whether the script or the host defines an `op` that might take a `ty` first.
    pub fn has_operator(&self, op: InfixOp, ty: TypeId) -> bool {
        let operand = Argument::Checked(Expr::placeholder(Qualified::mutable(ty)));
        self.types.is_user_defined(ty)
            && (!self.operators_called(&format!("operator{op}"), &[operand]).is_empty()
                || self.has_host_operator(&op.to_string(), ty))
    }

    fn compare_enums(&mut self, op: InfixOp, lhs: Expr, rhs: Expr) -> Expr {
        if self.refuse_mixed_enums(lhs.ty, rhs.ty, lhs.span.to(rhs.span)) {
            return Expr::error(lhs.span);
        }
        if lhs.ty != rhs.ty {
            return self.equal(lhs, rhs);
        }
        let ty = lhs.ty.underlying();
        self.infix(op, lhs.retyped(ty), rhs.retyped(ty))
    }

    /// `target op= rhs`. Without an operator of its own, it is `target = target op rhs`.
    pub fn overloaded_update(&mut self, op: InfixOp, target: Expr, rhs: Expr, span: Span) -> Expr {
        if self.is_changing(&target) {
            return match self.host_operator(&format!("{op}="), vec![target, rhs], span) {
                Ok(answer) => answer,
                Err(operands) => {
                    let [target, rhs]: [Expr; 2] = operands.try_into().expect("there were two");
                    self.update_changing(target, op, rhs, span)
                }
            };
        }
        let operands = match self.call_operator(&format!("{op}="), vec![target, rhs], span) {
            Ok(answer) => return answer,
            Err(untaken)
                if !untaken.unfit.is_empty() && !self.has_operator(op, untaken.operands[0].ty) =>
            {
                return self.no_operator(&format!("{op}="), untaken, span);
            }
            Err(untaken) => untaken.operands,
        };
        let [target, rhs]: [Expr; 2] = operands.try_into().expect("there were two");
        let Some(place) = self.writable(target) else { return Expr::error(span) };
        self.with_address(Expr::read(place), |this, address| {
            let [old, target] =
                [(); 2].map(|()| this.dereference(this.read_local(address, span), span));
            let new = this.infix(op, old, rhs);
            match (this.coerce(new, target.ty), target.kind) {
                (new, ExprKind::Read(place)) => {
                    Expr::new(ExprKind::Assign(Box::new(place), Box::new(new)), target.ty, span)
                }
                _ => Expr::error(span),
            }
        })
    }

    /// `++operand` and its kind. As in C++, the postfix form takes an `int` that means nothing.
    pub fn overloaded_step(
        &mut self,
        op: InfixOp,
        operand: Expr,
        is_postfix: bool,
        span: Span,
    ) -> Expr {
        let (symbol, marker) =
            (format!("{op}{op}"), is_postfix.then(|| Expr::constant(0, TypeId::INT, span)));
        let operands = std::iter::once(operand).chain(marker).collect();
        self.call_operator(&symbol, operands, span)
            .unwrap_or_else(|untaken| self.no_operator(&symbol, untaken, span))
    }

    pub fn overloaded_prefix(&mut self, op: PrefixOp, operand: Expr, span: Span) -> Expr {
        let symbol = match op {
            PrefixOp::Deref if self.types.as_optional(operand.ty).is_some() => {
                return self.unwrap_optional(operand, span);
            }
            PrefixOp::AddressOf => return self.address_of(operand, span),
            PrefixOp::Deref => "*",
            PrefixOp::Plus => "+",
            PrefixOp::Negate => "-",
            PrefixOp::Not => "!",
            PrefixOp::Complement => "~",
        };
        self.call_operator(symbol, vec![operand], span).unwrap_or_else(|mut untaken| match op {
            PrefixOp::Not => not(self.truth(untaken.operands.remove(0))),
            _ => self.no_operator(symbol, untaken, span),
        })
    }

    /// `object[index]`, if the struct has that operator.
    pub fn overloaded_index(
        &mut self,
        object: Expr,
        index: &ast::Expr<'s>,
        span: Span,
    ) -> Result<Expr, Expr> {
        const NAME: &str = "operator[]";
        let methods = self.methods(object.ty, NAME);
        if methods.is_empty() {
            return Err(object);
        }
        Ok(self.call_overloaded(
            &methods,
            Receiver::Object,
            Argument::list(Some(object), &[*index]),
            Site::of(NAME, span),
        ))
    }
}
