//! Which formula each name means, which are outputs, and in what order they can be computed.

use dsvm_compiler::diagnostic::{Diagnostic, Diagnostics};
use dsvm_compiler::did_you_mean;
use dsvm_compiler::source::Span;
use foldhash::HashSet;

use super::{FormulaId, Parsed, Source};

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
        self.in_order(self.in_force(), &mut errors);
        (self.outputs, self.first_output_ranks) = match outputs {
            Outputs::Default => {
                let outputs = self.default_outputs();
                let has_one_to_rank = outputs.len() == 1 || self.ids.contains_key(SCORE);
                (outputs, has_one_to_rank)
            }
            Outputs::Named(names) => (self.named_outputs(names, &mut errors), true),
            Outputs::SameAs(base) => {
                let names: Vec<_> = base.outputs().collect();
                (self.named_outputs(&names, &mut errors), base.0.first_output_ranks)
            }
        };
        self.refuse_if_any(std::mem::take(&mut errors))?;

        self.needed = self.in_order(self.outputs.iter().copied(), &mut errors);
        self.refuse_if_any(errors)
    }

    fn in_force(&self) -> impl Iterator<Item = FormulaId> {
        (0..self.syntax.formulas.len())
            .map(FormulaId)
            .filter(|&id| self.ids[&self.formula(id).name] == id)
    }

    fn define_names(&mut self, errors: &mut Diagnostics) {
        for (at, formula) in self.syntax.formulas.iter().enumerate() {
            let earlier = self.ids.insert(formula.name.clone(), FormulaId(at));
            if let Some(earlier) =
                earlier.filter(|it| (it.0 < self.base_count) == (at < self.base_count))
            {
                let error = Diagnostic::error(
                    formula.name_span,
                    format!("`{}` is defined twice", formula.name),
                );
                errors.report(error.related(self.formula(earlier).name_span, "first defined here"));
            }
        }
    }

    fn uses(&self, id: FormulaId) -> impl Iterator<Item = (FormulaId, Span)> {
        self.names_in(id).filter_map(|(name, span)| Some((*self.ids.get(name)?, span)))
    }

    /// `score` is one even if another formula uses it, or a line for debugging would displace it.
    fn default_outputs(&self) -> Vec<FormulaId> {
        let used: HashSet<_> =
            self.in_force().flat_map(|id| self.uses(id)).map(|(used, _)| used).collect();
        let score = self.ids.get(SCORE).copied();
        let unused = self.in_force().filter(|id| !used.contains(id) && Some(*id) != score);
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
            errors.report(
                error.maybe_help(did_you_mean(
                    name,
                    self.in_force().map(|id| &*self.formula(id).name),
                )),
            );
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
        if let Some(at) = path.iter().rposition(|id| id.0 >= self.base_count) {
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
        let replaces_base =
            self.syntax.formulas[..self.base_count].iter().any(|it| it.name == first.name);
        match path[..] {
            [only] if only.0 >= self.base_count && replaces_base => {
                error.help("an overlay replaces the base's formula, so write that out in full")
            }
            [_] => error.help("a formula cannot have the name of an input that it uses"),
            _ => error.related(first.name_span, "the cycle starts here"),
        }
    }

    /// Otherwise a slip of the pen would run an experiment that changes nothing.
    pub(super) fn refuse_idle_overlay(&self) -> Result<(), dsvm::Diagnostics> {
        let mut errors = Diagnostics::default();
        let needed: HashSet<_> = self.needed.iter().collect();
        let (base, overlay) = self.syntax.formulas.split_at(self.base_count);
        for (_, formula) in
            (self.base_count..).zip(overlay).filter(|(at, _)| !needed.contains(&FormulaId(*at)))
        {
            if errors.is_full() {
                break;
            }
            let name = &formula.name;
            let help = match base.iter().any(|it| it.name == *name) {
                true => None,
                false => did_you_mean(name, base.iter().map(|it| &*it.name)),
            };
            let error = Diagnostic::error(
                formula.name_span,
                format!("no output uses `{name}`, so it would change nothing"),
            );
            errors.report(error.maybe_help(help));
        }
        self.refuse_if_any(errors)
    }
}
