//! Which formula each name means, where several layers define it.
//!
//! In an overlay, a formula's own name means what it replaces. That is given a name of its own here,
//! so no later stage knows of layers.

use dsvm_compiler::diagnostic::{Diagnostic, Diagnostics};
use dsvm_compiler::did_you_mean;
use foldhash::{HashMap, HashSet};

use super::{FormulaId, Parsed};
use crate::syntax::{ExprKind, Formula, Role};

/// It follows the name of an input that a formula has replaced.
const INPUT_MARK: &str = " (input)";

impl Formula {
    fn is_function(&self) -> bool {
        matches!(self.role, Role::Function(_))
    }
}

impl Parsed {
    pub(super) fn define_names(&mut self, errors: &mut Diagnostics) {
        for id in (0..self.syntax.formulas.len()).map(FormulaId) {
            let formula = self.formula(id);
            let (name, layer) = (formula.written_name.clone(), formula.origin.layer);
            let below = self.define(id, name.clone());
            match below.map(|below| self.formula(below)) {
                Some(twin) if twin.origin.layer == layer => {
                    let error = Diagnostic::error(
                        self.formula(id).name_span,
                        format!("`{name}` is defined twice"),
                    );
                    errors.report(error.related(twin.name_span, "first defined here"));
                }
                _ if layer > 0 => self.bind_own_name(id, below),
                _ => {}
            }
        }
    }

    /// Puts `id` in force as `name`, and gives what was.
    fn define(&mut self, id: FormulaId, name: String) -> Option<FormulaId> {
        let is_function = self.formula(id).is_function();
        self.syntax.formulas[id.0].name =
            if is_function { format!("{name}()") } else { name.clone() };
        self.names_of_kind(id).insert(name, id)
    }

    fn names_of_kind(&mut self, id: FormulaId) -> &mut HashMap<String, FormulaId> {
        if self.formula(id).is_function() { &mut self.function_ids } else { &mut self.ids }
    }

    /// Makes each use in `id` of its own name mean `below`, or else the input.
    fn bind_own_name(&mut self, id: FormulaId, below: Option<FormulaId>) {
        let formula = self.formula(id);
        let is_own = |&at: &usize| self.named_by(&self.syntax.exprs[at].kind) == Some(id);
        let uses: Vec<_> = formula.written.clone().filter(is_own).collect();
        let name = formula.written_name.clone();
        let new_name = below.filter(|_| !uses.is_empty()).map(|below| {
            let mut new_name =
                format!("{name} ({})", self.files.file(self.formula(below).name_span).name());
            while self.names_of_kind(id).contains_key(&new_name) {
                new_name.push('\'');
            }
            self.define(below, new_name.clone());
            new_name
        });
        for at in uses {
            match (&mut self.syntax.exprs[at].kind, &new_name) {
                (ExprKind::Name(used) | ExprKind::Call(used, ..), Some(new_name)) => {
                    used.clone_from(new_name)
                }
                (kind @ ExprKind::Name(_), None) => {
                    *kind = ExprKind::Input(format!("{name}{INPUT_MARK}"))
                }
                _ => {}
            }
        }
    }

    /// The name of the input in an [`ExprKind::Input`].
    pub fn replaced_input(label: &str) -> &str {
        &label[..label.len() - INPUT_MARK.len()]
    }

    /// What to call the input `name` beside the formulas.
    pub fn input_label(&self, name: &str) -> String {
        format!("{name}{}", if self.ids.contains_key(name) { INPUT_MARK } else { "" })
    }

    /// The formula or the function of formulas that an expression names.
    pub fn named_by(&self, kind: &ExprKind) -> Option<FormulaId> {
        match kind {
            ExprKind::Name(name) => self.ids.get(name).copied(),
            ExprKind::Call(name, ..) => self.function_ids.get(name).copied(),
            _ => None,
        }
    }

    /// All that a name can mean, in the order of the files.
    pub(super) fn in_force(&self) -> Vec<FormulaId> {
        let mut all: Vec<_> =
            self.ids.values().chain(self.function_ids.values()).copied().collect();
        all.sort_unstable();
        all
    }

    /// Whether its overlays do nothing but give other defaults to the `param`s of `base`.
    pub fn only_sets_params_of(&self, base: &Parsed) -> bool {
        let mut added = self.syntax.formulas.iter().filter(|it| it.origin.layer > 0);
        self.functions.has_scripts_of(&base.functions)
            && added.all(|it| {
                matches!(it.role, Role::Param(..)) && base.param_positions.contains_key(&it.name)
            })
    }

    /// Whether its overlays are short beside `base`, and add no script.
    pub fn is_close_to(&self, base: &Parsed) -> bool {
        const FEW: usize = 256;
        let size = |of_overlays: bool| -> usize {
            let formulas = self.needed.iter().map(|&id| self.formula(id));
            formulas
                .filter(|it| (it.origin.layer > 0) == of_overlays)
                .map(|it| it.exprs.len())
                .sum()
        };
        self.functions.has_scripts_of(&base.functions) && size(true) <= FEW.max(size(false) / 8)
    }

    /// Otherwise a slip of the pen would run an experiment that changes nothing. Among several, one
    /// overlay may undo another.
    pub(super) fn refuse_idle_overlay(&self) -> Result<(), dsvm::Diagnostics> {
        if self.layers.len() != 2 {
            return Ok(());
        }
        let mut errors = Diagnostics::default();
        let needed: HashSet<_> = self.needed.iter().map(|id| id.0).collect();
        let formulas = &self.syntax.formulas;
        let (base, overlay) =
            formulas.split_at(formulas.partition_point(|it| it.origin.layer == 0));
        let is_used = |at: usize| needed.contains(&(base.len() + at));
        // What it imports may be a library, of which it needs a part.
        let has_effect = (0..overlay.len()).any(is_used);
        for (at, formula) in overlay.iter().enumerate() {
            if is_used(at) || formula.origin.is_imported && has_effect || errors.is_full() {
                continue;
            }
            let name = &formula.name;
            let help = match base.iter().any(|it| it.name == *name) {
                true => None,
                false => did_you_mean(name, base.iter().map(|it| &*it.name)),
            };
            let message = format!("no output uses `{name}`, so it would change nothing");
            errors.report(Diagnostic::error(formula.name_span, message).maybe_help(help));
        }
        self.refuse_if_any(errors)
    }
}
