//! Writes out each call of the formulas' own functions, so that no later stage knows of them.
//!
//! A copy of the body takes the call's place, and shares its arguments. So a function serves for any
//! types that its body does.

use std::ops::Range;

use dsvm_compiler::diagnostic::{Diagnostic, Diagnostics};

use super::{FormulaId, Parsed};
use crate::limits;
use crate::syntax::{Expr, ExprId, ExprKind, Role};

impl Parsed {
    pub(super) fn expand_calls(&mut self) -> Result<(), dsvm::Diagnostics> {
        let (mut errors, most) =
            (Diagnostics::default(), self.syntax.exprs.len() * 2 + limits::EXPANSION);
        // Each comes after the functions that it calls, which are then free of calls themselves.
        for id in self.needed.clone() {
            if let Err(error) = self.expand(id, most) {
                errors.report(*error);
                break;
            }
        }
        self.refuse_if_any(errors)
    }

    fn callee(&self, kind: &ExprKind) -> Option<FormulaId> {
        self.named_by(kind).filter(|_| matches!(kind, ExprKind::Call(..)))
    }

    fn expand(&mut self, id: FormulaId, most: usize) -> Result<(), Box<Diagnostic>> {
        if self.exprs(id).iter().all(|expr| self.callee(&expr.kind).is_none()) {
            return Ok(());
        }
        let (written, start) = (self.formula(id).written.clone(), self.syntax.exprs.len());
        let mut copies = Vec::new();
        for at in written.clone() {
            let mut expr = self.copy(at, &written, &copies);
            if let Some(callee) = self.callee(&expr.kind) {
                let arguments = expr.kind.operands_mut().to_vec();
                self.check_call(&expr, callee, &arguments, most)?;
                expr.kind = ExprKind::Same(self.inline(callee, &arguments));
            }
            copies.push(self.append(expr));
        }
        self.syntax.formulas[id.0].exprs = start..self.syntax.exprs.len();
        Ok(())
    }

    fn check_call(
        &self,
        call: &Expr,
        callee: FormulaId,
        arguments: &[ExprId],
        most: usize,
    ) -> Result<(), Box<Diagnostic>> {
        let function = self.formula(callee);
        let Role::Function(parameters) = &function.role else { unreachable!("it is called") };
        let (name, is_named) =
            (&function.written_name, |&it: &ExprId| matches!(self.kind(it), ExprKind::Named(..)));
        let message = if arguments.len() != parameters.len() {
            format!("`{name}` takes ({}), and is given {}", parameters.join(", "), arguments.len())
        } else if arguments.iter().any(is_named) {
            format!("`{name}` takes its arguments by position")
        } else if self.syntax.exprs.len() + function.exprs.len() > most {
            format!(
                "written out, the calls of functions take more than {} expressions",
                limits::EXPANSION
            )
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(call.span, message)
            .related(function.name_span, "it is defined here")
            .into())
    }

    /// Copies the body of `function`, and gives its value.
    fn inline(&mut self, function: FormulaId, arguments: &[ExprId]) -> ExprId {
        let (body, mut copies) = (self.formula(function).exprs.clone(), Vec::new());
        for at in body.clone() {
            let expr = self.copy(at, &body, &copies);
            copies.push(match expr.kind {
                ExprKind::Argument(position) => arguments[position],
                _ => self.append(expr),
            });
        }
        copies[copies.len() - 1]
    }

    /// The expression `at`, with the `copies` of those of `range` as its operands.
    fn copy(&self, at: usize, range: &Range<usize>, copies: &[ExprId]) -> Expr {
        let mut expr = self.syntax.exprs[at].clone();
        expr.kind.operands_mut().iter_mut().for_each(|it| *it = copies[it.0 - range.start]);
        expr
    }

    fn append(&mut self, expr: Expr) -> ExprId {
        self.syntax.exprs.push(expr);
        ExprId(self.syntax.exprs.len() - 1)
    }
}
