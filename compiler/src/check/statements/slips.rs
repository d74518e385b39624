//! Warnings for code that is valid, but probably not what was meant.

use crate::check::types::TypeId;
use crate::check::{Checker, builtins};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Expr, ExprKind, InfixOp, Name, Segment, Stmt, StmtKind};

impl<'s> Checker<'_, 's> {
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

    /// `text.trim();` or `map.get(key, {}).push(x);`, whose result has type `result`.
    pub fn warn_if_without_effect(&mut self, statement: &Expr<'s>, result: TypeId) {
        let ExprKind::Call(callee, _) = statement.kind else { return };
        let warning = match callee.kind {
            ExprKind::Member { .. } if self.body.last_built_in_method != statement.span => None,
            ExprKind::Member { object, member, .. }
                if CHANGING_METHODS.contains(&member.name.text) =>
            {
                change_of_temporary(object)
            }
            // These are called to see whether they fail.
            ExprKind::Member { member, .. }
                if ["to_int", "to_long", "to_double", "entry"].contains(&member.name.text) =>
            {
                None
            }
            ExprKind::Member { member, .. } => Some(unused_result(member.name.text)),
            ExprKind::Name(name)
                if self.lookup(Name { text: name, span: callee.span }).is_none()
                    && self.host.get(name).is_none() =>
            {
                (result != TypeId::VOID
                    && builtins::lookup(name).is_some()
                    && !builtins::is_output(name))
                .then(|| unused_result(name))
            }
            _ => None,
        };
        if let Some((message, help)) = warning {
            self.report(Diagnostic::warning(statement.span, message).help(help));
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

const CHANGING_METHODS: [&str; 10] =
    ["push", "pop", "insert", "remove", "extend", "clear", "resize", "reserve", "sort", "reverse"];

fn unused_result(name: &str) -> (String, &'static str) {
    let message = format!("`{name}` changes nothing, and its result is not used");
    (message, "assign the result, as in `text = text.trim();`")
}

/// The warning for changing `object`, if that is or may be a new collection which nothing holds.
fn change_of_temporary(mut object: &Expr<'_>) -> Option<(String, &'static str)> {
    let mut is_whole = true;
    while let ExprKind::Member { object: outer, .. } | ExprKind::Index(outer, _) = object.kind {
        (object, is_whole) = (outer, false);
    }
    let ExprKind::Call(
        Expr { kind: ExprKind::Member { member: Segment { name, .. }, .. }, .. },
        arguments,
    ) = object.kind
    else {
        return None;
    };
    match (name.text, arguments) {
        (
            "get",
            [_, Expr { kind: ExprKind::List(_) | ExprKind::Cast(..) | ExprKind::New(..), .. }],
        ) => Some((
            "if the key is missing, this changes only the fallback".to_owned(),
            "write `map.entry(key)`, which adds the key if it is missing",
        )),
        ("copy" | "keys" | "values" | "split" | "lines" | "chars", _) if is_whole => Some((
            format!("this changes only the new collection that `{}` gives", name.text),
            "keep that in a variable first",
        )),
        _ => None,
    }
}
