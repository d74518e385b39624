//! In a compilation for tests, a failed `assert` shows its condition and the values in it.

use crate::bytecode::Failure;
use crate::check::Checker;
use crate::check::builtins::fail_unless;
use crate::check::expressions::convert::convert;
use crate::check::tree::{Expr, ExprKind};
use crate::check::types::{Type, TypeId};
use crate::source::Span;
use crate::syntax::ast::{self, InfixOp, PrefixOp};

/// Gives the same value each time, with no effect.
type Reader<'r, 'a, 's> = &'r dyn Fn(&mut Checker<'a, 's>) -> Expr;

/// One condition that must hold.
#[derive(Clone, Copy)]
struct Claim<'c, 's> {
    condition: &'c ast::Expr<'s>,
    message: Option<&'c ast::Expr<'s>>,
    /// That of the whole `assert`.
    span: Span,
}

impl<'a, 's> Checker<'a, 's> {
    pub fn explained_assertion(
        &mut self,
        condition: &ast::Expr<'s>,
        message: Option<&ast::Expr<'s>>,
        span: Span,
    ) -> Expr {
        use InfixOp::*;
        let claim = Claim { condition, message, span };
        match condition.kind {
            // The message is checked for each part, and might hold another `assert`.
            ast::ExprKind::Infix(first, [before @ .., (And, last)])
                if message.is_none() && before.iter().all(|it| it.0 != Or) =>
            {
                let ands = before.iter().position(|it| it.0 == And).unwrap_or(before.len());
                let first = chain(first, &before[..ands]);
                let parts = [&first].into_iter().chain(before[ands..].iter().map(|it| &it.1));
                let steps =
                    parts.chain([last]).map(|part| self.explained_assertion(part, None, span));
                let steps: Vec<_> = steps.collect();
                match steps.iter().any(Expr::is_error) {
                    true => Expr::error(span),
                    false => Expr::new(ExprKind::Sequence(steps), TypeId::VOID, span),
                }
            }
            ast::ExprKind::Infix(
                first,
                [before @ .., (op @ (Eq | Ne | Lt | Le | Gt | Ge), last)],
            ) if !self.is_shared_variant(first) => {
                self.compared(claim, *op, [&chain(first, before), last])
            }
            _ => {
                let (holds, mut shown) = (self.condition(condition), Vec::new());
                for operand in plain_operands(condition) {
                    let value = self.lent_value(operand);
                    shown.extend(self.shown(operand.span, value));
                }
                self.fail_with(claim, holds, shown)
            }
        }
    }

    fn compared(
        &mut self,
        claim: Claim<'_, 's>,
        op: InfixOp,
        [left, right]: [&ast::Expr<'s>; 2],
    ) -> Expr {
        let lhs = self.value(left);
        let rhs = self.value_for(right, lhs.ty);
        // Whether signs may be mixed depends on the expressions, which a local would hide.
        let is_plain = |it: &Expr| it.ty.is_number() && it.ty.as_enum().is_none();
        let common = (is_plain(&lhs) && is_plain(&rhs)).then(|| self.comparison_type(&lhs, &rhs));
        self.holding(lhs, &mut |this, lhs| {
            this.holding(rhs.clone(), &mut |this, rhs| {
                let [a, b] = [lhs, rhs].map(|read| read(this));
                let holds = match common {
                    Some(ty) => this.infix(op, convert(a, ty), convert(b, ty)),
                    None => this.infix(op, a, b),
                };
                let (holds, mut shown) = (this.truth(holds), Vec::new());
                for (written, read) in [(left, lhs), (right, rhs)] {
                    if !is_literal(written) {
                        let value = read(this);
                        shown.extend(this.shown(written.span, value));
                    }
                }
                this.fail_with(claim, holds, shown)
            })
        })
    }

    /// What `inside` makes, once `value` has been evaluated.
    fn holding(
        &mut self,
        value: Expr,
        inside: &mut dyn FnMut(&mut Self, Reader<'_, 'a, 's>) -> Expr,
    ) -> Expr {
        let span = value.span;
        match self.types.get(value.ty) {
            Type::Void | Type::Null | Type::Nullopt | Type::BorrowingLambda(_) => {
                inside(self, &|_| value.clone())
            }
            _ if value.copy_if_constant(span).is_some() => inside(self, &|_| value.clone()),
            Type::Array(..) | Type::Struct(_) => self.with_address(value, |this, address| {
                inside(this, &|this| this.dereference(this.read_local(address, span), span))
            }),
            _ => self.with_local(value, |this, local| {
                inside(this, &|this| this.read_local(local, span))
            }),
        }
    }

    /// The line that shows `value`, unless that has no text or would only repeat the source.
    fn shown(&mut self, written: Span, value: Expr) -> Vec<Expr> {
        let is_hosts = self.types.layout(value.ty).is_none_or(|it| it.is_hosts_own);
        let is_variant = value.ty.as_enum().is_some() && value.bits().is_some();
        let text = match self.types.get(value.ty) {
            Type::Error | Type::Null | Type::Nullopt | Type::BorrowingLambda(_) => {
                return Vec::new();
            }
            _ if is_hosts || is_variant || self.types.as_handle(value.ty).is_some() => {
                return Vec::new();
            }
            Type::Pointer(_) => {
                let [null, other] = [&b"null"[..], b"not null"].map(|it| self.text(it, written));
                let (arms, otherwise) = (vec![(self.truth(value), other)], Box::new(null));
                Expr::new(ExprKind::Conditional { arms, otherwise }, TypeId::STRING, written)
            }
            _ if value.ty.as_enum().is_some() => {
                self.call_library_overloads("name_of", vec![value], written)
            }
            _ => {
                let value = self.settle(value);
                let value =
                    if value.ty.is_text() { self.coerce(value, TypeId::STRING) } else { value };
                self.call_library_overloads("as_operand", vec![value], written)
            }
        };
        let label = format!("\n  `{}` is ", self.on_one_line(written));
        vec![self.text(label.as_bytes(), written), text]
    }

    fn fail_with(
        &mut self,
        Claim { condition, message, span }: Claim<'_, 's>,
        holds: Expr,
        shown: Vec<Expr>,
    ) -> Expr {
        let first = match message {
            Some(message) => self.value_as(message, TypeId::STRING_VIEW),
            None => self.text(self.on_one_line(condition.span).as_bytes(), span),
        };
        let message = self.concatenate([first].into_iter().chain(shown).collect());
        if holds.is_error() || message.is_error() {
            return Expr::error(span);
        }
        let message = self.coerce(message, TypeId::STRING_VIEW);
        fail_unless(holds, Failure::Assertion, message, span)
    }

    fn on_one_line(&self, span: Span) -> String {
        self.sources.text(span).lines().map(str::trim).collect::<Vec<_>>().join(" ")
    }
}

fn chain<'s>(
    first: &'s ast::Expr<'s>,
    operations: &'s [(InfixOp, ast::Expr<'s>)],
) -> ast::Expr<'s> {
    operations.last().map_or(*first, |(_, last)| ast::Expr {
        kind: ast::ExprKind::Infix(first, operations),
        span: first.span.to(last.span),
    })
}

fn is_literal(expr: &ast::Expr<'_>) -> bool {
    match expr.kind {
        ast::ExprKind::Prefix(PrefixOp::Negate, operand) => is_literal(operand),
        kind => matches!(kind, ast::ExprKind::Literal(_)),
    }
}

/// The variables and fields that `condition` has read as the object or the arguments of its call.
/// They can be read again with no effect.
fn plain_operands<'s>(condition: &ast::Expr<'s>) -> Vec<&'s ast::Expr<'s>> {
    fn is_plain(expr: &ast::Expr<'_>) -> bool {
        match expr.kind {
            ast::ExprKind::Member { object, .. } => is_plain(object),
            kind => matches!(kind, ast::ExprKind::Name(_)),
        }
    }
    let all = match condition.kind {
        ast::ExprKind::Prefix(PrefixOp::Not, operand) if is_plain(operand) => vec![operand],
        ast::ExprKind::Prefix(PrefixOp::Not, operand) => plain_operands(operand),
        ast::ExprKind::Call(
            ast::Expr { kind: ast::ExprKind::Member { object, .. }, .. },
            arguments,
        ) => [*object].into_iter().chain(arguments).collect(),
        ast::ExprKind::Call(_, arguments) => arguments.iter().collect(),
        _ => Vec::new(),
    };
    all.into_iter().filter(|it| is_plain(it)).collect()
}
