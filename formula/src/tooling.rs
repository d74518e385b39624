//! What an editor or a formatter asks of the formulas' syntax. None of it is stable.

use dsvm_compiler::diagnostic::{Diagnostic, Diagnostics};
use dsvm_compiler::scalar::MathFn;
use dsvm_compiler::source::SourceFile;
use strum::VariantArray;

pub use crate::limits::FILE_BYTES;
pub use crate::syntax::{KEYWORDS as ARGUMENT_NAMES, Kind, Token, name_of, text_of, tokenize};

/// Those of `file` alone, with nothing that it imports.
pub fn syntax_errors(file: &SourceFile) -> Vec<Diagnostic> {
    let mut errors = Diagnostics::default();
    crate::syntax::parse(file, &mut Default::default(), &mut errors);
    errors.into_sorted()
}

/// The functions that every formula has.
pub fn built_in_names() -> impl Iterator<Item = &'static str> {
    let named = crate::graph::builtins::NAMED.iter().map(|entry| entry.0);
    named.chain(MathFn::VARIANTS.iter().map(|&it| it.into())).chain(["if", "xgboost", "lightgbm"])
}
