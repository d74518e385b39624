//! `--set NAME=VALUE`

use dsvm_formula::{Need, Source, Usage};

use crate::Failure;
use crate::file::{Cell, Decimal, Notation, quoted, why_not_a_number};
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
        let notation = Notation { decimal: Some(Decimal::Point), missing: Vec::new() };
        let cell = notation.read(self.value.as_bytes(), false, usage).map_err(|_| {
            let cause = match Decimal::Comma.parse(&self.value) {
                Some(_) => Some("write it with a decimal point and no commas".to_owned()),
                None => why_not_a_number(self.value.trim()),
            };
            let help = cause.map(|cause| format!("; {cause}")).unwrap_or_default();
            let value = quoted(self.value.as_bytes());
            Failure::Refused(format!("--set {}: {value} is not a number{help}", self.name))
        })?;
        Ok(match cell {
            Cell::Real(real) if usage == Usage::Number => round_integer(real).unwrap_or(cell),
            _ => cell,
        })
    }
}

/// Whoever types `1.7e18` means that integer. In a file, it would be an id that has lost digits.
fn round_integer(real: f64) -> Option<Cell<'static>> {
    let digits = real.to_string();
    let is_round =
        digits.trim_start_matches('-').trim_end_matches('0').len() <= f64::DIGITS as usize;
    Decimal::Point.parse(&digits).filter(|_| is_round)
}

/// Refuses a setting that is repeated, or that none of the `sources` reads. Give the base beside an
/// overlay, so that one command line serves both.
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
