//! Files that take their place only once they are whole.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use dsvm_items::files_in;

use crate::build::is_same_file;
use crate::exit::Failure;

/// Has `write` fill a file beside `path`, and moves that there unless it fails.
pub fn save<T>(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let mut outcome = None;
    let saved = dsvm::__private::replace_file(path, |file| {
        match outcome.insert(write(file.as_file_mut())) {
            Ok(_) => Ok(()),
            Err(_) => Err(io::ErrorKind::Other.into()),
        }
    });
    match (outcome, saved) {
        (Some(Err(Failure::Output(error))), _) | (None | Some(Ok(_)), Err(error)) => {
            Err(Failure::File(path.to_owned(), error))
        }
        (outcome, _) => outcome.expect("a file is filled before it is moved"),
    }
}

/// Saving must not destroy what the command reads, nor become a part of that for the next run.
pub fn refuse_to_replace(
    path: &Path,
    items: &[PathBuf],
    formulas: &[&PathBuf],
) -> Result<(), Failure> {
    let folder = std::path::absolute(path).ok().and_then(|it| it.parent()?.canonicalize().ok());
    let is_around = |it: &&PathBuf| {
        it.canonicalize().is_ok_and(|it| folder.as_ref().is_some_and(|own| own.starts_with(it)))
    };
    if let Some(items) = items.iter().find(is_around) {
        return Err(Failure::Usage(format!(
            "the output would become one of the items in {}",
            items.display()
        )));
    }
    let files = files_in(items)?;
    match files
        .iter()
        .map(|it| &it.path)
        .chain(formulas.iter().copied())
        .find(|it| is_same_file(it, path))
    {
        Some(input) => Err(Failure::Usage(format!("the output would replace {}", input.display()))),
        None => Ok(()),
    }
}
