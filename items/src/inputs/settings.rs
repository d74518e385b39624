//! The inputs of the request: `--set NAME=VALUE`, and the members of a JSON file.

use std::io::Read;

use dsvm_columns::{Cell, Failure, check_settings, near_miss};
use dsvm_formula::{Source, Usage};

use crate::text::{
    Decimal, Notation, Parts, decoded, json_text, members, quoted, why_not_a_number,
};

#[derive(Clone)]
pub struct Setting {
    pub name: String,
    pub value: String,
    /// Whether it is a string of JSON, and so text unless it has to be a number.
    is_string: bool,
    /// Unless it was typed. A file may have more than the formulas read, and a column comes before it.
    pub(crate) file: Option<String>,
}

impl Setting {
    pub fn new(name: &str, value: &str) -> Setting {
        Setting { name: name.to_owned(), value: value.to_owned(), is_string: false, file: None }
    }

    pub fn parse(argument: &str) -> Result<Setting, &'static str> {
        let parts = argument.split_once('=').filter(|(name, _)| !name.trim().is_empty());
        let (name, value) = parts.ok_or("write NAME=VALUE")?;
        Ok(Setting::new(name.trim(), value))
    }

    /// One for each member of the JSON object in `bytes`.
    pub fn all_in(file: &str, bytes: impl Read) -> Result<Vec<Setting>, Failure> {
        let (mut text, refuse) =
            (Vec::new(), |problem| Failure::Refused(format!("{file}: {problem}")));
        decoded(bytes).read_to_end(&mut text).map_err(|error| refuse(error.to_string()))?;
        let members = members(&text).map_err(|problem| {
            let cause = problem.split_once(';').map_or(&*problem, |it| it.0);
            refuse(format!("{cause}; it must be one JSON object, such as {{\"hour\": 20}}"))
        })?;
        let mut settings: Vec<Setting> = Vec::new();
        for (name, value) in members {
            if settings.iter().any(|earlier| earlier.name == name) {
                return Err(refuse(format!("the key {} is there twice", quoted(name.as_bytes()))));
            }
            let is_string = value.starts_with(b"\"");
            let value = if is_string {
                json_text(value).map_err(refuse)?
            } else {
                String::from_utf8_lossy(value).into_owned()
            };
            settings.push(Setting { name, value, is_string, file: Some(file.to_owned()) });
        }
        Ok(settings)
    }

    pub(crate) fn refuse(&self, problem: String) -> Failure {
        Failure::Refused(match &self.file {
            Some(file) => format!("{file}: `{}`: {problem}", self.name),
            None => format!("--set {}: {problem}", self.name),
        })
    }

    /// The value as a list or a map, unless it is missing.
    pub(crate) fn parts(&self) -> Result<Option<Parts>, Failure> {
        let notation = Notation { decimal: None, missing: Vec::new() };
        notation.read_parts(self.value.as_bytes()).map_err(|problem| self.refuse(problem))
    }

    /// The value, read as a cell of a plain CSV file is.
    pub fn cell(&self, usage: Usage) -> Result<Cell<'_>, Failure> {
        let notation = Notation { decimal: Some(Decimal::Point), missing: Vec::new() };
        let cell = notation.read(self.value.as_bytes(), self.is_string, usage).map_err(|_| {
            let cause = match Decimal::Comma.parse(&self.value) {
                Some(_) => Some("write it with a decimal point and no commas".to_owned()),
                None => why_not_a_number(self.value.trim()),
            };
            let help = cause.map(|cause| format!("; {cause}")).unwrap_or_default();
            let value = quoted(self.value.as_bytes());
            self.refuse(format!("{value} is not a number{help}"))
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
    let value = |setting: &Setting| Ok((setting.name.clone(), setting.cell(Usage::Number)?.real()));
    settings
        .iter()
        .filter(|it| source.params().any(|param| param.name == it.name))
        .map(value)
        .collect()
}

/// Refuses a typed setting that is repeated, or that none of the `sources` reads. Gives a warning for
/// each of a file that seems to misspell a `param`, which would otherwise keep its default unnoticed.
pub fn check(settings: &[Setting], sources: &[&Source]) -> Result<Vec<String>, Failure> {
    let typed: Vec<_> =
        settings.iter().filter(|it| it.file.is_none()).map(|it| &*it.name).collect();
    check_settings(&typed, sources)
        .map_err(|(name, problem)| Failure::Refused(format!("--set {name}: {problem}")))?;
    let params = || sources.iter().flat_map(|it| it.params()).map(|it| it.name);
    let warnings = settings.iter().filter_map(|Setting { name, file, .. }| {
        let meant =
            near_miss(name, params()).filter(|_| check_settings(&[name], sources).is_err())?;
        Some(format!("{}: no output reads `{name}`; did you mean `{meant}`?", file.as_ref()?))
    });
    Ok(warnings.collect())
}
