//! `switch`, on an integer, an enum, text or a variant. Each becomes one on an integer.

use std::collections::BTreeMap;

use super::JumpTarget;
use crate::check::Checker;
use crate::check::expressions::convert::convert;
use crate::check::names::Symbol;
use crate::check::statements::copies::CopyKind;
use crate::check::tree::{Expr, ExprKind, Local, LocalId, Stmt, Switch};
use crate::check::types::{EnumKind, Parameter, Qualified, StructKind, TypeId};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, CaseLabel, InfixOp, StmtKind};

/// What a `switch` tests.
#[derive(Clone, Copy)]
enum Subject {
    /// Of this type, before it is promoted.
    Integer(TypeId),
    Text,
    /// Of this type, at the address in this local.
    Variant(TypeId, LocalId),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Default,
    /// The bits of an integer, or the tag of an alternative.
    Number(i64),
    Text(Vec<u8>),
}

/// The section and the place of each label.
type Labels = BTreeMap<Label, (usize, Span)>;

impl<'s> Checker<'_, 's> {
    pub fn switch(
        &mut self,
        value: &ast::Expr<'s>,
        body: &ast::Block<'s>,
        span: Span,
        out: &mut Vec<Stmt>,
    ) {
        let (subject, value) = self.subject(value, out);
        let before = self.body.flow.dead_end;
        self.body.flow.stop(span);
        self.body.flow.targets.push(JumpTarget::default());
        let (mut labels, mut sections) = (Labels::new(), vec![Vec::new()]);
        let (mut scope, outer_locals) = (self.open_scope(), self.body.open_locals.len());
        // A jump can skip only the declarations above the last label.
        let mut above_last_label = outer_locals;
        for statement in body.statements {
            let section = sections.len() - 1;
            let StmtKind::Case(written) = statement.kind else {
                self.statement(statement, &mut sections[section]);
                continue;
            };
            // Each case of a variant has a scope of its own.
            if let Subject::Variant(..) = subject {
                self.close_scope(scope);
                scope = self.open_scope();
            }
            above_last_label = self.body.open_locals.len();
            let label = match written {
                Some(written) => {
                    self.case_label(written, subject, value.ty, sections.push_mut(Vec::new()))
                }
                None => {
                    sections.push(Vec::new());
                    Some(Label::Default)
                }
            };
            self.body.flow.join(before);
            if let Some((_, first)) =
                label.and_then(|label| labels.insert(label, (section + 1, statement.span)))
            {
                let error =
                    Diagnostic::error(statement.span, "this label appears twice in the `switch`");
                self.report(error.related(first, "first here"));
            }
        }
        let skippable = self.body.open_locals[outer_locals..above_last_label].to_vec();
        self.close_scope(scope);

        let default = labels.remove(&Label::Default).map(|(section, _)| section);
        let has_break = self.body.flow.targets.pop().is_some_and(|target| target.has_break);
        let may_lack_a_label =
            body.statements.iter().any(|it| matches!(it.kind, StmtKind::Broken(_)));
        let is_complete =
            default.is_some() || may_lack_a_label || self.covers_all(subject, &labels, span);
        let ends = has_break || !is_complete || self.body.flow.is_reachable();
        self.body.flow.dead_end = before;
        match (ends, default) {
            (true, _) => {}
            (false, Some(_)) => self.body.flow.stop(span),
            (false, None) => {
                self.body.flow.stop_quietly(span);
                self.body.flow.trusts_an_enum = true;
            }
        }
        let (value, cases) = self.numbered_cases(subject, value, labels);
        let declare = |local: LocalId| {
            let Local { ty, constant, is_temporary, .. } = self.body.locals[local.index()];
            let constant = constant.map(|bits| Expr::constant(bits, ty, span));
            (!is_temporary).then(|| {
                Stmt::Declare(local, constant.or_else(|| self.fresh_value(ty, span)), span)
            })
        };
        let defaults = skippable.into_iter().filter_map(declare).collect();
        out.push(Stmt::Switch(Box::new(Switch { value, cases, default, sections, defaults })));
    }

    /// What `written` is, and the integer or the text to test.
    fn subject(&mut self, written: &ast::Expr<'s>, out: &mut Vec<Stmt>) -> (Subject, Expr) {
        let value = self.value(written);
        let value = match self.types.as_struct(value.ty).and_then(|it| it.variant()) {
            Some(variant) => self.coerce(value, variant),
            None => value,
        };
        let (ty, span) = (value.ty, value.span);
        if self.types.as_variant(ty).is_some() {
            let address = self.address_of_any(value);
            let address = self.declare_hidden(address, out);
            (Subject::Variant(ty, address), self.tag_through(address, span))
        } else if ty.is_text() {
            (Subject::Text, value)
        } else if ty.int().is_some() || value.is_error() {
            (Subject::Integer(ty), convert(value, ty.promoted()))
        } else {
            let message = format!(
                "a `switch` needs an integer, an enum, text or a variant, not {}",
                self.quote(ty)
            );
            (
                Subject::Integer(TypeId::ERROR),
                self.refuse(Diagnostic::error(span, message).help("write `if` and `else if`")),
            )
        }
    }

    /// Checks a label, and starts its `section` with what it binds. The value that is tested has type `ty`.
    fn case_label(
        &mut self,
        label: &CaseLabel<'s>,
        subject: Subject,
        ty: TypeId,
        section: &mut Vec<Stmt>,
    ) -> Option<Label> {
        let span = label.value.span;
        match (subject, label.binding) {
            (Subject::Variant(variant, address), _) => {
                self.alternative_label(label, variant, address, section)
            }
            (_, Some(name)) => {
                self.bind(name, Symbol::Number(0, TypeId::ERROR));
                if ty != TypeId::ERROR {
                    self.report(Diagnostic::error(
                        name.span,
                        "only a `case` of a variant binds a name",
                    ));
                }
                None
            }
            (Subject::Integer(TypeId::ERROR), _) => None,
            (Subject::Integer(tested), _) => {
                self.case_value(&label.value, tested, ty).map(Label::Number)
            }
            (Subject::Text, _) => {
                let value = self.value(&label.value);
                let ExprKind::Text { offset, length } = value.kind else {
                    let error =
                        Diagnostic::error(span, "a `case` label for text must be a string literal");
                    return (!value.is_error()).then(|| self.report(error)).and(None);
                };
                Some(Label::Text(self.program.data[offset as usize..][..length as usize].to_vec()))
            }
        }
    }

    /// The bits of a `case` label, converted to `ty`, which is the `tested` type once promoted.
    fn case_value(&mut self, label: &ast::Expr<'s>, tested: TypeId, ty: TypeId) -> Option<i64> {
        let value = self.value_for(label, tested);
        if self.refuse_mixed_enums(tested, value.ty, label.span) {
            return None;
        }
        let value = if tested.is_scoped_enum() || value.ty.is_scoped_enum() {
            self.coerce(value, tested)
        } else {
            value
        };
        let constant = self.require_integer_constant(&value, "a `case` label")?;
        let written = if constant < 0 { TypeId::LONG } else { TypeId::SIZE };
        let mut value = Expr::constant(constant as u64, written, label.span);
        if ty.is_unsigned() && i32::try_from(constant).is_ok() {
            value = convert(value, TypeId::INT);
        }
        let value = self.coerce(value, ty);
        value.bits().filter(|_| !value.is_error()).map(|bits| bits as i64)
    }

    /// `case Variant::Alternative name:`
    fn alternative_label(
        &mut self,
        label: &CaseLabel<'s>,
        variant: TypeId,
        address: LocalId,
        section: &mut Vec<Stmt>,
    ) -> Option<Label> {
        let alternative = self.named_alternative(&label.value, variant);
        let Some(name) = label.binding else {
            return alternative.map(|(_, tag)| Label::Number(tag.into()));
        };
        if self.body.flow.is_reachable() {
            let error = Diagnostic::error(
                name.span,
                format!(
                    "the case above falls into this one, where there would be no `{}`",
                    name.text
                ),
            );
            self.report(error.help("end that case with `break`"));
        }
        let payload = alternative
            .map_or(Expr::error(name.span), |(ty, _)| self.payload_through(address, ty, name.span));
        let held = Parameter::by_value(payload.ty);
        let local = self.declare_hidden(payload, section);
        self.bind_local(local, name, held);
        self.body.copies.add(local, name, CopyKind::Payload);
        alternative.map(|(_, tag)| Label::Number(tag.into()))
    }

    /// The alternative of `variant` that `written` names, with or without the variant's own name, and its tag.
    fn named_alternative(
        &mut self,
        written: &ast::Expr<'s>,
        variant: TypeId,
    ) -> Option<(TypeId, u32)> {
        let symbol = match written.kind {
            ast::ExprKind::Path(path) => Some(self.resolve_type_path(path)?),
            ast::ExprKind::Name(text) => {
                let (scope, name) =
                    (self.members(variant)?, ast::Name { text, span: written.span });
                self.probe_alternatives(scope, name);
                let found = self.lookup_in(scope, name).or_else(|| self.lookup_type(name));
                let found = found.or_else(|| self.member_of(scope, name))?;
                self.note_found(name, found);
                Some(found.symbol)
            }
            _ => None,
        };
        if let Some(Symbol::Type(Qualified { ty, .. })) = symbol
            && let Some(&StructKind::Alternative(owner, tag)) =
                self.types.as_struct(ty).map(|it| &it.kind)
            && owner == variant
        {
            return Some((ty, tag));
        }
        self.report(Diagnostic::error(
            written.span,
            format!("this is not an alternative of {}", self.quote(variant)),
        ));
        None
    }

    /// Whether `labels` has every variant or alternative of `subject`. Warns of those that it lacks.
    fn covers_all(&mut self, subject: Subject, labels: &Labels, span: Span) -> bool {
        const MOST_SHOWN: usize = 5;
        let (ty, all, warns): (_, Vec<(&str, i64)>, _) = match subject {
            Subject::Integer(ty) if let Some(id) = ty.as_enum() => {
                let variants =
                    self.types[id].variants.iter().map(|(name, value)| (&**name, (*value).into()));
                (ty, variants.collect(), self.types[id].kind == EnumKind::Scoped)
            }
            Subject::Variant(ty, _) if let Some(definition) = self.types.as_struct(ty) => {
                (ty, definition.choices.iter().map(|choice| &*choice.name).zip(0..).collect(), true)
            }
            _ => return false,
        };
        let missing =
            all.into_iter().filter(|&(_, number)| !labels.contains_key(&Label::Number(number)));
        let missing: Vec<_> = missing
            .take(MOST_SHOWN)
            .map(|(name, _)| format!("`{}::{name}`", self.types.name(ty)))
            .collect();
        if warns && !missing.is_empty() && !self.diagnostics.has_errors() {
            let warning = Diagnostic::warning(
                span,
                format!("this `switch` has no case for {}", missing.join(", ")),
            );
            self.report(warning.help("add each, or a `default`"));
        }
        missing.is_empty()
    }

    /// The integer to switch on, and the section for each of its values.
    fn numbered_cases(
        &mut self,
        subject: Subject,
        value: Expr,
        labels: Labels,
    ) -> (Expr, Vec<(i64, usize)>) {
        let span = value.span;
        let (mut cases, mut texts) = (Vec::new(), Vec::new());
        for (position, (label, (section, _))) in (0..).zip(labels) {
            match label {
                Label::Number(number) => cases.push((number, section)),
                Label::Text(text) => {
                    texts.push((
                        self.text(&text, span),
                        Expr::constant(position as u64, TypeId::INT, span),
                    ));
                    cases.push((position, section));
                }
                Label::Default => {}
            }
        }
        let Subject::Text = subject else { return (value, cases) };
        let none = |_: &mut Self| Expr::constant(u64::MAX, TypeId::INT, span);
        (self.with_local(value, |this, text| this.binary_search(text, texts, &none, span)), cases)
    }

    /// The result that goes with the key which the local `wanted` equals, or else `fallback`.
    /// `entries` has pairs of a key and a result, in the order of the keys.
    pub fn binary_search(
        &mut self,
        wanted: LocalId,
        mut entries: Vec<(Expr, Expr)>,
        fallback: &dyn Fn(&mut Self) -> Expr,
        span: Span,
    ) -> Expr {
        const FEW: usize = 4;
        let (arms, otherwise) = if entries.len() <= FEW {
            let arm = |(key, result)| {
                (self.infix(InfixOp::Eq, self.read_local(wanted, span), key), result)
            };
            (entries.into_iter().rev().map(arm).collect(), fallback(self))
        } else {
            let upper = entries.split_off(entries.len() / 2);
            let middle = upper[0].0.copy_if_constant(span).expect("a key is a constant");
            let is_lower = self.infix(InfixOp::Lt, self.read_local(wanted, span), middle);
            (
                vec![(is_lower, self.binary_search(wanted, entries, fallback, span))],
                self.binary_search(wanted, upper, fallback, span),
            )
        };
        let ty = otherwise.ty;
        Expr::new(ExprKind::Conditional { arms, otherwise: Box::new(otherwise) }, ty, span)
    }
}
