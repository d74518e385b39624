//! The commands for ranking formulas.

mod batches;
mod best;
mod check;
mod column;
mod diff;
mod inputs;
mod loading;
mod options;
mod score;
mod settings;
mod table;

use std::path::Path;

pub use self::check::check;
pub use self::diff::diff;
pub use self::loading::load;
pub use self::options::{DataOptions, DiffOptions, ScoreOptions};
pub use self::score::score;
use crate::exit::Failure;

pub fn is_formula_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("dsf"))
}

/// A script would ignore the options that are for formulas.
pub fn refuse_options_for_script(
    file: &Path,
    overlay: Option<&Path>,
    data: &DataOptions,
) -> Result<(), Failure> {
    let has_any = overlay.is_some() || data.items.is_some() || !data.settings.is_empty();
    if has_any && !is_formula_file(file) {
        return Err(Failure::Usage(format!(
            "--overlay, --items and --set are for formulas, and {} is not a .dsf file",
            file.display()
        )));
    }
    Ok(())
}

/// The candidate that `name` is most likely a slip for.
fn near_miss<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    /// Comparing takes quadratic time.
    const LONGEST: usize = 100;
    let (allowed, name) = ((name.chars().count() + 1) / 4, name.to_lowercase());
    let comparable = candidates.filter(|other| other.len().max(name.len()) <= LONGEST);
    let distances = comparable.map(|it| (strsim::osa_distance(&name, &it.to_lowercase()), it));
    distances.min().filter(|&(distance, _)| distance <= allowed).map(|(_, nearest)| nearest)
}

/// The end of a message about an unknown `name`. It is empty if no candidate is near.
fn suggestion<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> String {
    let nearest = near_miss(name, candidates);
    nearest.map(|it| format!("; did you mean `{}`?", it.escape_debug())).unwrap_or_default()
}
