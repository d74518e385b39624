//! Which overlays hide a change to their base, by replacing the formulas that would pass it on.

use std::collections::{BTreeSet, HashSet};

use dsvm::Engine;
use dsvm_follow::wire::{Enclosed, Published};
use dsvm_formula::{Change, Source};

use crate::project::Kind;

const MOST_NAMED: usize = 8;

pub struct BaseChange<'a> {
    base: &'a Source,
    /// The formulas that are new or have another expression.
    formulas: HashSet<&'a str>,
    /// The imported functions, if any import has changed.
    functions: HashSet<String>,
}

impl<'a> BaseChange<'a> {
    pub fn between(
        engine: &Engine,
        (older, older_published): (&'a Source, &Published),
        (newer, newer_published): (&'a Source, &Published),
    ) -> BaseChange<'a> {
        let formulas = newer.changes_from(older).into_iter().filter_map(|change| match change {
            Change::Added(new) | Change::Replaced { new, .. } => Some(new.name()),
            _ => None,
        });
        let functions = match older_published.imports == newer_published.imports {
            true => HashSet::new(),
            false => imported_functions(engine, newer_published),
        };
        BaseChange { base: newer, formulas: formulas.collect(), functions }
    }

    /// Says what of the change does not reach the requests of `overlaid`, if anything.
    pub fn hidden_by(&self, name: &str, overlaid: &Source) -> Option<String> {
        let (mut replaced, mut hidden) = (BTreeSet::new(), BTreeSet::new());
        for own in overlaid.definitions().filter(|it| it.is_overlaid()) {
            let passed_on = self.changes_under(overlaid, own.name());
            let lost = &self.changes_under(self.base, own.name()) - &passed_on;
            replaced.extend((!lost.is_empty()).then_some(own.name()));
            hidden.extend(lost);
        }
        (!hidden.is_empty()).then(|| {
            format!(
                "the overlay {name} replaces {}, so its requests will not get the change to {}",
                list(&replaced),
                list(&hidden)
            )
        })
    }

    /// The changed formulas and functions that the value of `root` depends on in `source`.
    fn changes_under<'s>(&self, source: &'s Source, root: &'s str) -> BTreeSet<&'s str> {
        let (mut changes, mut seen, mut pending) = (BTreeSet::new(), HashSet::new(), vec![root]);
        while let Some(name) = pending.pop() {
            let Some(formula) = source.definition(name).filter(|_| seen.insert(name)) else {
                continue;
            };
            // An overlay's formula may build on the one that it replaces, which then has a longer name.
            let name =
                if self.base.definition(name).is_some() { name } else { formula.written_name() };
            let is_as_in_base =
                self.base.definition(name).is_some_and(|it| it.text() == formula.text());
            changes.extend((is_as_in_base && self.formulas.contains(name)).then_some(name));
            let words = formula.text().split(|c: char| !c.is_alphanumeric() && c != '_');
            changes.extend(words.filter(|&word| self.functions.contains(word)));
            pending.extend(formula.uses());
        }
        changes
    }
}

fn imported_functions(engine: &Engine, base: &Published) -> HashSet<String> {
    let imports = Enclosed::default();
    imports.hold(base, []);
    let direct = base
        .imports
        .iter()
        .filter(|it| it.importer == base.name && Kind::Script.require(&it.name).is_ok());
    let script: String = direct.map(|import| format!("import \"{}\";", import.path)).collect();
    let program = engine.clone().set_resolver(imports).compile(&base.label(), &script);
    program.iter().flat_map(|it| it.foreign_functions()).map(|(name, _)| name).collect()
}

fn list(names: &BTreeSet<&str>) -> String {
    let named: Vec<_> = names.iter().take(MOST_NAMED).map(|name| format!("`{name}`")).collect();
    match names.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
