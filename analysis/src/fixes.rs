//! Turning a message's advice into an edit, where the advice spells out all that is to be written.

use std::ops::Range;

use dsvm_compiler::diagnostic::Diagnostic;
use dsvm_compiler::source::SourceFile;

use crate::{Edit, Language, formulas};

/// The code between the first pair of backquotes that follows `words`, if nothing else does.
fn quoted_after<'a>(advice: &'a str, words: &str) -> Option<&'a str> {
    let (code, rest) = advice.split_once(words)?.1.strip_prefix('`')?.rsplit_once('`')?;
    (matches!(rest, "" | "?") && !code.contains('`')).then_some(code)
}

pub fn of(diagnostic: &Diagnostic, file: &SourceFile, range: Range<usize>) -> Option<Edit> {
    let (text, help) = (file.text(), diagnostic.help.as_deref().unwrap_or_default());
    let (before, written) = (text[..range.start].trim_end(), &text[range.clone()]);
    let replacing = |range, text: &str| Some(Edit { range, text: text.to_owned() });

    if let Some(meant) = quoted_after(help, "did you mean ") {
        let is_formula = Language::of(file.name()) == Some(Language::Formulas);
        let meant = if is_formula {
            formulas::spelled(meant.trim_end_matches("()"))
        } else {
            meant.to_owned()
        };
        // A formula's message may underline the whole call.
        let length =
            written.find('(').filter(|_| !written.starts_with('`')).unwrap_or(written.len());
        return replacing(range.start..range.start + length, &meant);
    }
    if let Some(twin) = quoted_after(help, "but is not: write ") {
        return replacing(range, twin);
    }
    if let Some(code) = quoted_after(help, "write ").filter(|_| !written.is_empty()) {
        return match (code.strip_suffix(written), code.strip_prefix(written)) {
            (Some("->"), _) => replacing(before.strip_suffix('.')?.len()..range.end, code),
            (Some("."), _) => replacing(before.strip_suffix("->")?.len()..range.end, code),
            (Some(owner), _) if owner.ends_with("::") => replacing(range, code),
            (_, Some("()")) if help.contains("is a method") => replacing(range, code),
            _ => None,
        };
    }
    let missing = quoted_after(diagnostic.label.as_deref()?, "expected ")?;
    let is_at_an_end = written.is_empty() || matches!(written, ";" | "}" | "{");
    let is_certain = is_at_an_end && matches!(missing, ";" | ")" | "]");
    replacing(before.len()..before.len(), missing).filter(|_| is_certain)
}
