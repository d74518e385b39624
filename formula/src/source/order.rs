//! Which formulas are outputs, and in what order all that those need can be computed.

use dsvm_compiler::diagnostic::{Diagnostic, Diagnostics};
use dsvm_compiler::did_you_mean;
use dsvm_compiler::source::Span;
use foldhash::HashSet;

use super::{FormulaId, Parsed, Source};
use crate::graph::Builtin;
use crate::syntax::{ExprKind, Role};

/// The formula that ranks the items, unless the caller names the outputs.
const SCORE: &str = "score";

/// A longer cycle is shown by its two ends.
const LONGEST_CYCLE: usize = 12;

/// How the outputs are chosen.
#[derive(Clone, Copy)]
pub enum Outputs<'a> {
    Default,
    Named(&'a [&'a str]),
    SameAs(&'a Source),
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    NotYet,
    /// At this place on the path.
    Open(usize),
    Done,
}

impl Parsed {
    pub(super) fn arrange(&mut self, outputs: Outputs<'_>) -> Result<(), dsvm::Diagnostics> {
        let mut errors = Diagnostics::default();
        self.define_names(&mut errors);
        self.in_order(self.in_force().into_iter(), &mut errors);
        (self.outputs, self.first_output_ranks) = match outputs {
            Outputs::Default => {
                let mut outputs = self.default_outputs(|_| true);
                if outputs.is_empty() {
                    outputs = self.default_outputs(|role| *role != Role::Drop);
                }
                let has_one_to_rank = outputs.len() == 1 || self.ids.contains_key(SCORE);
                (outputs, has_one_to_rank)
            }
            Outputs::Named(names) => (self.named_outputs(names, &mut errors), true),
            Outputs::SameAs(base) => {
                let names: Vec<_> = base.outputs().take(base.outline().unlogged_outputs).collect();
                (self.named_outputs(&names, &mut errors), base.outline().first_output_ranks)
            }
        };
        if self.outputs.is_empty() && !errors.has_errors() {
            return Err(
                self.failure(&"none is an output; write one, such as `score = ctr * price`")
            );
        }
        self.refuse_if_any(errors)?;
        self.unlogged_outputs = self.outputs.len();
        let mut known: HashSet<_> = self.outputs.iter().copied().collect();
        let logged = self.logged.iter().filter_map(|name| self.ids.get(name).copied());
        self.outputs.extend(logged.filter(|&id| known.insert(id)));
        self.find_needed();
        Ok(())
    }

    /// There is no cycle by now.
    fn find_needed(&mut self) {
        let in_order = |roots: &[&[FormulaId]]| {
            self.in_order(roots.concat().into_iter(), &mut Diagnostics::default())
        };
        let mut drops = self.in_force();
        drops.retain(|&id| self.formula(id).role == Role::Drop);
        let mut is_late = vec![false; self.syntax.formulas.len()];
        for id in in_order(&[&drops]) {
            is_late[id.0] =
                self.calls_batch_function(id) || self.uses(id).any(|(used, _)| is_late[used.0]);
        }
        let (late, early): (Vec<_>, Vec<_>) = drops.into_iter().partition(|id| is_late[id.0]);
        (self.early_count, self.needed) =
            (in_order(&[&early]).len(), in_order(&[&early, &self.outputs, &late]));

        let is_param = |&id: &FormulaId| matches!(self.formula(id).role, Role::Param(..));
        self.params = self.needed.iter().copied().filter(is_param).collect();
        self.param_positions =
            self.params.iter().map(|&id| self.formula(id).written_name.clone()).zip(0..).collect();
    }

    /// The built-in function that a call of `name` means, unless one of the user's hides it.
    pub fn builtin(&self, name: &str) -> Option<Builtin> {
        Builtin::named(name).filter(|_| {
            !self.function_ids.contains_key(name)
                && self.functions.get(&self.engine, name).is_none()
        })
    }

    pub(super) fn calls_batch_function(&self, id: FormulaId) -> bool {
        self.exprs(id).iter().any(|expr| {
            matches!(&expr.kind, ExprKind::Call(name, ..) if self.builtin(name).is_some_and(Builtin::is_over_batch))
        })
    }

    fn uses(&self, id: FormulaId) -> impl Iterator<Item = (FormulaId, Span)> {
        let exprs = &self.syntax.exprs[self.formula(id).written.clone()];
        exprs.iter().filter_map(|expr| Some((self.named_by(&expr.kind)?, expr.span)))
    }

    /// `score` is one even if another formula uses it, or a line for debugging would displace it.
    fn default_outputs(&self, counts_as_user: fn(&Role) -> bool) -> Vec<FormulaId> {
        let mut all = self.in_force();
        let used: HashSet<_> = all
            .iter()
            .filter(|&&id| counts_as_user(&self.formula(id).role))
            .flat_map(|&id| self.uses(id))
            .map(|(used, _)| used)
            .collect();
        let score = self.ids.get(SCORE).copied();
        all.retain(|&id| {
            self.formula(id).role == Role::Value && !self.formula(id).origin.is_imported
        });
        let unused = all.into_iter().filter(|id| !used.contains(id) && Some(*id) != score);
        score.into_iter().chain(unused).collect()
    }

    fn named_outputs(&self, names: &[&str], errors: &mut Diagnostics) -> Vec<FormulaId> {
        if names.is_empty() {
            errors.report(Diagnostic::error(Span::default(), "no output is asked for"));
        }
        if let Some(name) = names.iter().find(|&&name| !self.ids.contains_key(name)) {
            let error = Diagnostic::error(
                Span::default(),
                format!("there is no formula `{name}` to be an output"),
            );
            errors.report(error.maybe_help(did_you_mean(
                name,
                self.in_force().into_iter().map(|id| &*self.formula(id).name),
            )));
        }
        names.iter().filter_map(|&name| self.ids.get(name).copied()).collect()
    }

    /// `roots` and all that they use, each after what it uses. Reports the cycles.
    fn in_order(
        &self,
        roots: impl Iterator<Item = FormulaId>,
        errors: &mut Diagnostics,
    ) -> Vec<FormulaId> {
        let (mut order, mut visits) = (Vec::new(), vec![Visit::NotYet; self.syntax.formulas.len()]);
        for root in roots {
            let mut path = Vec::new();
            let mut next = Some(root).filter(|root| visits[root.0] == Visit::NotYet);
            loop {
                if let Some(id) = next.take() {
                    visits[id.0] = Visit::Open(path.len());
                    path.push((id, self.uses(id)));
                }
                let Some((id, uses)) = path.last_mut() else { break };
                match uses.next().map(|(used, span)| (used, span, visits[used.0])) {
                    Some((used, _, Visit::NotYet)) => next = Some(used),
                    Some((_, span, Visit::Open(start))) if !errors.is_full() => {
                        errors.report(
                            self.cycle(path[start..].iter().map(|step| step.0).collect(), span),
                        );
                    }
                    Some(_) => {}
                    None => {
                        visits[id.0] = Visit::Done;
                        order.extend(path.pop().map(|step| step.0));
                    }
                }
            }
        }
        order
    }

    fn cycle(&self, mut path: Vec<FormulaId>, mut closing: Span) -> Diagnostic {
        // The base has no cycle, so the fault is shown where an overlay closes this one.
        if let Some(at) = path.iter().rposition(|&id| self.formula(id).origin.layer > 0) {
            let last = path[at];
            path.rotate_left(at + 1);
            closing = self.uses(last).find(|used| used.0 == path[0]).map_or(closing, |used| used.1);
        }
        let first = self.formula(path[0]);
        let mut names: Vec<&str> =
            path.iter().map(|&id| &*self.formula(id).name).chain([&*first.name]).collect();
        if names.len() > LONGEST_CYCLE {
            names.splice(LONGEST_CYCLE / 2..names.len() - LONGEST_CYCLE / 2, ["..."]);
        }
        let error = Diagnostic::error(
            closing,
            format!("`{}` depends on itself: {}", first.name, names.join(" -> ")),
        );
        match path[..] {
            _ if path.iter().all(|&id| matches!(self.formula(id).role, Role::Function(_))) => error
                .help("a function cannot be recursive; write it in a script, and `import` that"),
            [_] => error.help("only in an overlay can a formula use the input of its own name"),
            _ => error.related(first.name_span, "the cycle starts here"),
        }
    }
}
