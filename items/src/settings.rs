//! `--set NAME=VALUE`

use dsvm_formula::{Need, Source, Usage};

use crate::Failure;
use crate::file::{Cell, Decimal, Notation, Parts, quoted, why_not_a_number};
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

    pub(crate) fn refuse(&self, problem: String) -> Failure {
        Failure::Refused(format!("--set {}: {problem}", self.name))
    }

    /// The value as a list or a map, unless it is missing.
    pub(crate) fn parts(&self) -> Result<Option<Parts>, Failure> {
        let notation = Notation { decimal: None, missing: Vec::new() };
        notation.read_parts(self.value.as_bytes()).map_err(|problem| self.refuse(problem))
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

/// The values that `settings` give the `param`s of `source`.
pub fn of_params(
    settings: &[Setting],
    source: &Source,
) -> Result<Vec<(String, Option<f64>)>, Failure> {
    let value = |setting: &Setting| {
        let value = match setting.cell(Usage::Number)? {
            Cell::Integer(integer) => Some(integer as f64),
            Cell::Real(real) => Some(real),
            Cell::Missing | Cell::Text(_) => None,
        };
        Ok((setting.name.clone(), value))
    };
    settings
        .iter()
        .filter(|it| source.params().any(|param| param.name == it.name))
        .map(value)
        .collect()
}

/// Refuses a setting that is repeated, or that none of the `sources` reads. Give the base beside an
/// overlay, so that one command line serves both.
pub fn check(settings: &[Setting], sources: &[&Source]) -> Result<(), Failure> {
    let needs: Vec<Need> = sources.iter().flat_map(|source| source.needs()).collect();
    let settable = || {
        needs
            .iter()
            .map(Need::name)
            .chain(sources.iter().flat_map(|it| it.params()).map(|it| it.name))
    };
    for (at, Setting { name, .. }) in settings.iter().enumerate() {
        let problem = if settings[..at].iter().any(|earlier| earlier.name == *name) {
            "it is given twice".to_owned()
        } else if settable().any(|it| it == name) {
            continue;
        } else if sources
            .iter()
            .any(|source| source.definition(name).is_some_and(|it| !it.is_param()))
        {
            "that is a formula, not an input; an overlay can replace it, or you can make it a `param`".to_owned()
        } else {
            format!("no output reads it{}", suggestion(name, settable()))
        };
        return Err(Failure::Refused(format!("--set {name}: {problem}")));
    }
    Ok(())
}
