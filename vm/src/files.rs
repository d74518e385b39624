//! Imports from the file system.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use dsvm_compiler::limits::SOURCE_BYTES;

use crate::Resolver;

/// Finds imports on disk, relative to the file that imports them.
///
/// The name that is given to [`Engine::compile`](crate::Engine::compile) must be the script's path.
#[derive(Clone, Debug)]
pub struct Files {
    root: Option<PathBuf>,
}

impl Files {
    /// Allows only files inside `directory`, wherever `..` or a symbolic link may lead.
    /// If `directory` is itself a link, each import follows it anew.
    pub fn under(directory: impl AsRef<Path>) -> io::Result<Files> {
        directory.as_ref().canonicalize()?;
        Ok(Files { root: Some(std::path::absolute(directory)?) })
    }

    /// Allows any file. Error messages quote the source, so a script can then make the compiler
    /// show any file that the process can read.
    pub fn anywhere() -> Files {
        Files { root: None }
    }
}

impl Resolver for Files {
    fn resolve(&self, importer: &str, path: &str) -> io::Result<String> {
        let found = Path::new(importer).with_file_name("").join(path).canonicalize()?;
        let root = self.root.as_deref().map(Path::canonicalize).transpose()?;
        if root.is_some_and(|root| !found.starts_with(root)) {
            return Err(io::Error::other(
                "it is outside the directory that scripts may import from",
            ));
        }
        let here = std::env::current_dir().unwrap_or_default();
        Ok(found.strip_prefix(here).unwrap_or(&found).display().to_string())
    }

    fn read(&self, name: &str) -> io::Result<String> {
        io::read_to_string(open(name)?.take(SOURCE_BYTES as u64 + 1))
    }

    fn read_model(&self, name: &str, most: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        open(name)?.take(most as u64).read_to_end(&mut bytes).map(|_| bytes)
    }
}

fn open(name: &str) -> io::Result<File> {
    // Opening a pipe would wait for ever.
    if !std::fs::metadata(name)?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    File::open(name)
}
