//! `--set NAME=VALUE`

use dsvm_formula::{Need, Source, Usage};

use crate::Failure;
use crate::file::{Cell, Decimal, Notation, quoted};
use crate::suggest::suggestion;

#[derive(Clone)]
pub struct Setting {
    pub name: String,
    pub value: String,
}

impl Setting {
    pub fn parse(argument: &str) -> Result<Setting, &'static str> {
        let parts = argument.split_once('=').filter(|(name, _)| !name.trim().is_empty());
        let (name, value) = parts.ok_or("write NAME=VALUE")?;
        Ok(Setting { name: name.trim().to_owned(), value: value.to_owned() })
    }

    /// The value, read as a cell of a plain CSV file is.
    pub fn cell(&self, usage: Usage) -> Result<Cell<'_>, Failure> {
        let (notation, value) =
            (Notation { decimal: Decimal::Point, missing: Vec::new() }, self.value.as_bytes());
        notation.read(value, false, usage).map_err(|_| {
            Failure::Refused(format!("--set {}: {} is not a number", self.name, quoted(value)))
        })
    }
}

/// Refuses a setting that is repeated, or that none of the `sources` reads.
pub fn check(settings: &[Setting], sources: &[&Source]) -> Result<(), Failure> {
    let needs: Vec<Need> = sources.iter().flat_map(|source| source.needs()).collect();
    for (at, Setting { name, .. }) in settings.iter().enumerate() {
        let problem = if settings[..at].iter().any(|earlier| earlier.name == *name) {
            "it is given twice".to_owned()
        } else if sources.iter().any(|source| source.definition(name).is_some()) {
            "that is a formula, not an input; an overlay can replace it".to_owned()
        } else if needs.iter().all(|need| need.name() != name) {
            format!("no output reads it{}", suggestion(name, needs.iter().map(Need::name)))
        } else {
            continue;
        };
        return Err(Failure::Refused(format!("--set {name}: {problem}")));
    }
    Ok(())
}
