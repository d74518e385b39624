//! The files that a command works on, and what their `dsvm.toml` says.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use dsvm::Interface;
use dsvm_analysis::project::{Project, sources_in};

use crate::exit::Failure;
use crate::script;

pub fn of(path: &Path) -> Result<Project, Failure> {
    Project::of(path).map_err(Failure::Refused)
}

/// Whether standard input is a pipe or a file, and so holds items that come before the project's.
pub fn is_input_redirected() -> bool {
    #[cfg(unix)]
    return Path::new("/dev/stdin")
        .metadata()
        .is_ok_and(|it| it.is_file() || std::os::unix::fs::FileTypeExt::is_fifo(&it.file_type()));
    #[cfg(not(unix))]
    !std::io::IsTerminal::is_terminal(&std::io::stdin())
}

/// `paths`, with the scripts and the formulas of each folder in its place. With none, it is the project
/// of the current folder, or else that folder.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    if paths.is_empty() {
        let root = of(Path::new("."))?.root.filter(|it| it != Path::new(""));
        return files(&[root.unwrap_or(".".into())]);
    }
    let mut all = Vec::new();
    for path in paths {
        match path.is_dir() {
            true => {
                all.extend(sources_in(path).map_err(|error| script::cannot("read", path, error))?)
            }
            false => all.push(path.clone()),
        }
    }
    if all.is_empty() {
        return Err(Failure::Refused(format!("{} has no .ds or .dsf file", paths[0].display())));
    }
    Ok(all)
}

/// The bindings of each script: those of `--host`, or else of its `dsvm.toml`, or else the command's own.
pub struct Hosts<'a> {
    option: Option<&'a Path>,
    read: HashMap<Option<PathBuf>, Rc<Interface>>,
}

impl<'a> Hosts<'a> {
    pub fn new(option: Option<&'a Path>) -> Hosts<'a> {
        Hosts { option, read: HashMap::new() }
    }

    pub fn of(&mut self, script: &Path) -> Result<Rc<Interface>, Failure> {
        let host = match self.option {
            Some(host) => Some(host.to_owned()),
            None => of(script)?.host,
        };
        if !self.read.contains_key(&host) {
            self.read.insert(host.clone(), Rc::new(script::interface(host.as_deref())?));
        }
        Ok(Rc::clone(&self.read[&host]))
    }
}
