//! Warnings for code that is valid, but one keystroke away from what was probably meant.

use super::Checker;
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Expr, ExprKind, InfixOp, Stmt, StmtKind};

impl Checker<'_, '_> {
    /// `if (x = 1)`
    pub fn warn_if_assignment(&mut self, condition: &Expr<'_>) {
        // Parentheses leave no node in the tree, but they do widen the span.
        if let ExprKind::Assign { op: None, target, .. } = &condition.kind
            && target.span.start == condition.span.start
        {
            let warning = Diagnostic::warning(condition.span, "this condition is an assignment");
            self.report(
                warning.help("write `==` to compare, or put it in a second pair of parentheses"),
            );
        }
    }

    /// `x == 2;`
    pub fn warn_if_comparison(&mut self, discarded: &Expr<'_>) {
        if let ExprKind::Infix(_, operations) = &discarded.kind
            && let Some((InfixOp::Eq, _)) = operations.last()
        {
            let warning =
                Diagnostic::warning(discarded.span, "the result of this comparison is not used");
            self.report(warning.help("write `=` to assign"));
        }
    }

    /// `if (x);`
    pub fn warn_if_empty(&mut self, body: &Stmt<'_>) {
        if let StmtKind::Empty = body.kind {
            let warning = Diagnostic::warning(body.span, "this `;` is the whole body of the `if`");
            self.report(warning.help("remove it, or write `{}` if nothing is meant to happen"));
        }
    }
}
