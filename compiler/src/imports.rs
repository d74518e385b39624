//! Finding every file of a program.

use std::io;

use foldhash::HashMap;

use crate::check::FileImport;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::limits;
use crate::source::{Resolution, SourceMap};
use crate::syntax::{self, Import, Token};

/// Finds the files that scripts import.
pub trait Resolver: Send + Sync {
    /// The name of the file that `import "path";` means in the file called `importer`. Messages
    /// show this name, and a file is read once however often its name comes up.
    fn resolve(&self, importer: &str, path: &str) -> io::Result<String>;

    /// The text of the file that [`Self::resolve`] called `name`.
    fn read(&self, name: &str) -> io::Result<String>;

    /// The same for a model that formulas name, which may be binary. It need give no more than `most` bytes.
    fn read_model(&self, name: &str, most: usize) -> io::Result<Vec<u8>> {
        _ = most;
        self.read(name).map(String::into_bytes)
    }
}

/// The tokens of one file of a [`SourceMap`].
pub(crate) struct Lexed {
    pub file: usize,
    pub tokens: Vec<Token>,
    /// Each with the position of its file in the [`SourceMap`].
    pub imports: Vec<FileImport>,
}

/// A file whose imports are being followed.
struct Open {
    lexed: Lexed,
    imports: std::vec::IntoIter<Import>,
}

struct Loader<'a> {
    sources: &'a mut SourceMap,
    diagnostics: &'a mut Diagnostics,
    /// From the first file to the one being read, each importing the next.
    open: Vec<Open>,
    /// The position of each file that has been seen, and whether it is still open.
    seen: HashMap<String, (usize, bool)>,
    bytes: usize,
}

/// Adds the first file and all that it imports to `sources`. Each comes after those it imports.
pub(crate) fn load(
    name: &str,
    text: &str,
    resolver: Option<&dyn Resolver>,
    sources: &mut SourceMap,
    diagnostics: &mut Diagnostics,
) -> Vec<Lexed> {
    let mut loader =
        Loader { sources, diagnostics, open: Vec::new(), seen: HashMap::default(), bytes: 0 };
    if let Err(problem) = loader.open(name, text) {
        loader
            .diagnostics
            .report(Diagnostic::error(loader.sources.add(name, "").span(0..0), problem));
    }
    let mut done = Vec::new();
    while let Some(innermost) = loader.open.last_mut() {
        let importer = loader.sources.files()[innermost.lexed.file].name().to_owned();
        let Some(Import { path, span, alias }) =
            innermost.imports.next().filter(|_| !loader.diagnostics.is_full())
        else {
            loader.seen.insert(importer, (innermost.lexed.file, false));
            done.extend(loader.open.pop().map(|finished| finished.lexed));
            continue;
        };
        let depth = loader.open.len() - 1;
        match loader.follow(resolver, &importer, &path) {
            Ok(file) => {
                loader.open[depth].lexed.imports.push(FileImport { file, path: span, alias })
            }
            Err(problem) => {
                let message = format!("cannot import `{path}`: {problem}");
                loader.diagnostics.report(Diagnostic::error(span, message));
                loader.diagnostics.damage.add_everything();
            }
        }
    }
    done
}

impl Loader<'_> {
    fn open(&mut self, name: &str, text: &str) -> Result<usize, String> {
        if self.bytes + text.len() > limits::SOURCE_BYTES {
            return Err(format!("the source is longer than {} bytes", limits::SOURCE_BYTES));
        }
        if self.sources.files().len() == limits::FILES {
            return Err(format!("a program may have at most {} files", limits::FILES));
        }
        self.bytes += text.len();
        let index = self.sources.files().len();
        let file = self.sources.add(name, text);
        let tokens = syntax::tokenize(file, self.diagnostics);
        let imports = syntax::imports(file, &tokens).into_iter();
        self.open.push(Open { lexed: Lexed { file: index, tokens, imports: Vec::new() }, imports });
        self.seen.insert(name.to_owned(), (index, true));
        Ok(index)
    }

    fn follow(
        &mut self,
        resolver: Option<&dyn Resolver>,
        importer: &str,
        path: &str,
    ) -> Result<usize, String> {
        let resolver = resolver.ok_or("this host does not let scripts import files")?;
        let name = resolver.resolve(importer, path).map_err(|error| error.to_string())?;
        self.sources.imports.push(Resolution {
            importer: importer.to_owned(),
            path: path.to_owned(),
            name: name.clone(),
        });
        match self.seen.get(&name) {
            None => self.open(&name, &resolver.read(&name).map_err(|error| error.to_string())?),
            Some(&(file, false)) => Ok(file),
            Some((_, true)) => {
                let names =
                    self.open.iter().map(|open| self.sources.files()[open.lexed.file].name());
                let cycle: Vec<_> =
                    names.skip_while(|&open| open != name).chain([&*name]).collect();
                Err(format!("the imports form a cycle: {}", cycle.join(" -> ")))
            }
        }
    }
}
