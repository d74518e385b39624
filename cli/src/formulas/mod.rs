//! The commands for ranking formulas.

mod best;
mod check;
mod diff;
mod eval;
mod judging;
mod loading;
mod options;
mod printing;
mod progress;
mod run;
mod saving;
mod score;
mod tally;
mod tune;

use std::path::{Path, PathBuf};

pub use self::check::check;
pub use self::diff::diff;
pub use self::eval::eval;
pub use self::loading::load;
pub use self::options::{DataOptions, DiffOptions, EvalOptions, ScoreOptions, TuneOptions};
pub use self::score::score;
pub use self::tune::tune;
use crate::exit::Failure;

pub fn is_formula_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("dsf"))
}

/// A script would ignore the options that are for formulas.
pub fn refuse_options_for_script(
    file: &Path,
    overlays: &[PathBuf],
    data: &DataOptions,
) -> Result<(), Failure> {
    let has_any = !overlays.is_empty()
        || !data.items.is_empty()
        || !data.settings.is_empty()
        || data.request.is_some();
    if has_any && !is_formula_file(file) {
        return Err(Failure::Usage(format!(
            "--overlay, --items and --set are for formulas, and {} is not a .dsf file",
            file.display()
        )));
    }
    Ok(())
}
