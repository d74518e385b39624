//! `switch`.

use std::collections::BTreeMap;

use super::Checker;
use super::convert::convert;
use super::statement::JumpTarget;
use super::tree::{Expr, Local, LocalId, Stmt, Switch};
use super::types::TypeId;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, StmtKind};

impl<'s> Checker<'_, 's> {
    pub fn switch(&mut self, value: &ast::Expr<'s>, body: &ast::Block<'s>, span: Span) -> Stmt {
        let value = self.value(value);
        let (written, ty) = (value.ty, value.ty.promoted());
        let value = if ty.is_integer() || value.is_error() {
            convert(value, ty)
        } else {
            let message = format!("a `switch` needs an integer, not {}", self.quote(ty));
            self.refuse(Diagnostic::error(value.span, message).help("write `if` and `else if`"))
        };

        let before = self.body.flow.dead_end;
        self.body.flow.stop(span);
        self.body.flow.targets.push(JumpTarget::default());
        // The section and the place of each label. `default` has no value.
        let mut labels: BTreeMap<Option<i64>, (usize, Span)> = BTreeMap::new();
        let mut sections = vec![Vec::new()];
        let skippable = self.scoped(|this| {
            let outer_locals = this.body.open_locals.len();
            for statement in body.statements {
                let section = sections.len() - 1;
                let StmtKind::Case(label) = &statement.kind else {
                    this.statement(statement, &mut sections[section]);
                    continue;
                };
                sections.push(Vec::new());
                this.body.flow.join(before);
                let label = label.as_ref().map(|label| this.case_value(label, written, value.ty));
                if label != Some(None)
                    && let Some((_, first)) =
                        labels.insert(label.flatten(), (section + 1, statement.span))
                {
                    let error = Diagnostic::error(
                        statement.span,
                        "this label appears twice in the `switch`",
                    );
                    this.report(error.related(first, "first here"));
                }
            }
            this.body.open_locals[outer_locals..].to_vec()
        });

        let default = labels.remove(&None).map(|(section, _)| section);
        let has_break = self.body.flow.targets.pop().is_some_and(|target| target.has_break);
        let ends = has_break || default.is_none() || self.body.flow.is_reachable();
        self.body.flow.dead_end = before;
        if !ends {
            self.body.flow.stop(span);
        }
        let cases =
            labels.into_iter().filter_map(|(value, label)| Some((value?, label.0))).collect();
        let declare = |local: LocalId| {
            let Local { ty, constant, .. } = self.body.locals[local.index()];
            let constant = constant.map(|bits| Expr::constant(bits, ty, span));
            Stmt::Declare(local, constant.or_else(|| self.fresh_value(ty, span)), span)
        };
        let defaults = skippable.into_iter().map(declare).collect();
        Stmt::Switch(Box::new(Switch { value, cases, default, sections, defaults }))
    }

    /// The bits of a `case` label, converted to `ty`, which is the `tested` type once promoted.
    fn case_value(&mut self, label: &ast::Expr<'s>, tested: TypeId, ty: TypeId) -> Option<i64> {
        let value = self.value_for(label, tested);
        if self.refuse_mixed_enums(tested, value.ty, label.span) {
            return None;
        }
        let constant = self.require_integer_constant(&value, "a `case` label")?;
        let written = if constant < 0 { TypeId::LONG } else { TypeId::SIZE };
        let mut value = Expr::constant(constant as u64, written, label.span);
        if ty.is_unsigned() && i32::try_from(constant).is_ok() {
            value = convert(value, TypeId::INT);
        }
        let value = self.coerce(value, ty);
        value.bits().filter(|_| !value.is_error()).map(|bits| bits as i64)
    }
}
