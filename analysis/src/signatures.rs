//! The forms of the function whose arguments are being typed.

use std::ops::Range;

use dsvm_compiler::tooling::{Role, Target};

use crate::completion::Offer;
use crate::{Analysis, Language, formulas, scripts};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signatures {
    pub forms: Vec<Signature>,
    /// The first form that has room for the argument.
    pub active_form: usize,
    /// The position of the argument at the cursor.
    pub active_parameter: usize,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub label: String,
    /// Where each stands in the label.
    pub parameters: Vec<Range<usize>>,
}

/// The call that is open at some place.
pub(crate) struct OpenCall {
    pub name: Range<usize>,
    /// How many arguments are complete.
    pub commas: usize,
    /// Whether an object stands before the name.
    pub has_object: bool,
}

/// Finds the innermost open call from the tokens before the cursor, last first. Each is its range and its text.
pub(crate) fn open_call<'t>(
    before: impl Iterator<Item = (Range<usize>, &'t str)>,
) -> Option<OpenCall> {
    let (mut before, mut depth, mut commas) = (before.peekable(), 0_usize, 0);
    let is_name = |text: &str| text.starts_with(|c: char| c.is_alphabetic() || c == '_');
    loop {
        match (before.next()?.1, depth) {
            (")" | "]" | "}", _) => depth += 1,
            ("(", 0) if let Some((name, _)) = before.next_if(|it| is_name(it.1)) => {
                let has_object = before.next().is_some_and(|it| matches!(it.1, "." | "->"));
                return Some(OpenCall { name, commas, has_object });
            }
            ("(" | "[" | "{", 0) => commas = 0,
            ("(" | "[" | "{", _) => depth -= 1,
            (",", 0) => commas += 1,
            (";", 0) => return None,
            _ => {}
        }
    }
}

/// Those in the brackets that follow `name`.
fn parameters(label: &str, name: &str) -> Vec<Range<usize>> {
    let Some(open) = label.find(&format!("{name}(")).map(|at| at + name.len() + 1) else {
        return Vec::new();
    };
    let (mut all, mut start, mut depth) = (Vec::new(), open, 0_usize);
    for (at, c) in label[open..].char_indices().map(|(at, c)| (open + at, c)) {
        match (c, depth) {
            ('(' | '<' | '[' | '{', _) => depth += 1,
            (',' | ')', 0) => {
                let written = label[start..at].trim_start();
                all.extend((!written.is_empty()).then(|| at - written.len()..at));
                start = at + 1;
                if c == ')' {
                    break;
                }
            }
            (')' | '>' | ']' | '}', 1..) => depth -= 1,
            _ => {}
        }
    }
    all
}

impl Analysis {
    pub fn signatures(&self, offset: usize) -> Option<Signatures> {
        let offset = self.text.floor_char_boundary(offset);
        let OpenCall { name, commas, has_object } = match self.language {
            Language::Script => scripts::call_at(&self.text, offset),
            Language::Formulas => formulas::call_at(&self.text, offset),
        }?;
        let (Offer { mut candidates, sources, .. }, name) =
            (self.offer(name.end)?, &self.text[name]);
        candidates.retain(|it| {
            it.name == name && matches!(it.entity.role, Role::Function | Role::Method)
        });
        // The host declares a method with its object first.
        let skipped = has_object && matches!(candidates.first()?.entity.target, Target::Host(_));
        let sources = sources.as_ref().unwrap_or_else(|| self.sources());
        let description = self.describe(candidates.iter().map(|it| &it.entity), sources);
        let form = |label: String| Signature {
            parameters: parameters(&label, name).into_iter().skip(skipped.into()).collect(),
            label,
        };
        let forms: Vec<_> = description.code.into_iter().map(form).collect();
        let active_form = forms.iter().position(|it| commas < it.parameters.len()).unwrap_or(0);
        (!forms.is_empty()).then_some(Signatures {
            forms,
            active_form,
            active_parameter: commas,
            text: description.text,
        })
    }
}
