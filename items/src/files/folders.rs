//! The part files of a folder, as Spark and Hive write them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use dsvm_columns::Failure;

/// Deeper than any partitioning. A link to a folder above would otherwise never end.
const DEEPEST: usize = 16;

/// What Hive calls a partition whose value is missing.
const MISSING: &str = "__HIVE_DEFAULT_PARTITION__";

#[derive(Clone)]
pub struct PartFile {
    pub path: PathBuf,
    /// The name and the value of each column that its folders stand for, such as `day=2024-03-01`.
    pub(crate) partition: Vec<(String, Vec<u8>)>,
}

/// Each of `paths` that is a file, and all files within each that is a folder.
pub fn files_in(paths: &[PathBuf]) -> Result<Vec<PartFile>, Failure> {
    let mut files = Vec::new();
    for path in paths {
        let (before, part) = (files.len(), PartFile { path: path.clone(), partition: Vec::new() });
        if !path.is_dir() {
            files.push(part);
            continue;
        }
        add_folder(part, 0, &mut files)?;
        if files.len() == before {
            return Err(Failure::Refused(format!(
                "the folder {} has no files of items",
                path.display()
            )));
        }
    }
    Ok(files)
}

fn add_folder(folder: PartFile, depth: usize, files: &mut Vec<PartFile>) -> Result<(), Failure> {
    let refuse = |path: &Path, problem: &dyn std::fmt::Display| {
        Failure::Refused(format!("cannot read {}: {problem}", path.display()))
    };
    if depth == DEEPEST {
        return Err(refuse(&folder.path, &format_args!("it is {DEEPEST} folders deep")));
    }
    let names = folder.path.read_dir().and_then(|all| all.map(|it| Ok(it?.file_name())).collect());
    let mut names: Vec<_> = names.map_err(|error| refuse(&folder.path, &error))?;
    names.sort_by_cached_key(|name| (sort_key(name), name.to_owned()));
    for name in names {
        let (text, path) = (name.to_string_lossy(), folder.path.join(&name));
        // Such as `_SUCCESS`, `_temporary` and checksums.
        if text.starts_with('.') || text.starts_with('_') && !text.contains('=') {
            continue;
        }
        let metadata = path.metadata().map_err(|error| refuse(&path, &error))?;
        let mut part = PartFile { path, partition: folder.partition.clone() };
        if metadata.is_dir() {
            part.partition.extend(text.split_once('=').map(|(column, value)| {
                let value = if value == MISSING { Vec::new() } else { unescaped(value) };
                (String::from_utf8_lossy(&unescaped(column)).into_owned(), value)
            }));
            add_folder(part, depth + 1, files)?;
        } else if metadata.len() > 0 || text.ends_with(".parquet") {
            // Spark writes an empty file for a part with no text. An empty Parquet file has been cut.
            files.push(part);
        }
    }
    Ok(())
}

/// It puts `part-2` before `part-10`.
fn sort_key(name: &OsStr) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_encoded_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    runs.map(|run| (run.iter().skip_while(|&&it| it == b'0').count(), run.to_owned())).collect()
}

fn unescaped(text: &str) -> Vec<u8> {
    percent_encoding::percent_decode_str(text).collect()
}
