//! Reading the files of the layers, and the formula files that those import.

use std::io;

use dsvm::{Engine, Resolver};
use dsvm_compiler::diagnostic::{Diagnostic, Diagnostics};
use dsvm_compiler::source::{SourceMap, Span};
use foldhash::HashSet;

use super::pinned::Pinned;
use crate::limits;
use crate::syntax::{self, Origin, Syntax};

pub struct Reader<'a> {
    pub engine: &'a Engine,
    pub resolver: Option<&'a Pinned>,
    pub files: SourceMap,
    /// Its imports are only those of scripts.
    pub syntax: Syntax,
    pub errors: Diagnostics,
    imported: HashSet<String>,
    /// The files that are being read, each of which imports the next.
    open: Vec<String>,
}

fn is_formula_file(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("dsf"))
}

impl<'a> Reader<'a> {
    pub fn new(engine: &'a Engine, resolver: Option<&'a Pinned>) -> Reader<'a> {
        let (files, syntax, errors, imported, open) = Default::default();
        Reader { engine, resolver, files, syntax, errors, imported, open }
    }

    /// Gives the position of its file.
    pub fn read_layer(&mut self, layer: usize, name: &str, text: &str) -> usize {
        let (position, before) = (self.files.files().len(), self.syntax.formulas.len());
        self.read(Origin { layer, is_imported: false }, name, text);
        if self.syntax.formulas.len() == before && !self.errors.has_errors() {
            let top = self.files.files()[position].span(0..0);
            self.errors.report(Diagnostic::error(top, format!("`{name}` has no formulas")));
        }
        position
    }

    fn read(&mut self, origin: Origin, name: &str, text: &str) {
        let is_too_long = text.len() > limits::FILE_BYTES;
        let file = self.files.add(name, if is_too_long { "" } else { text });
        if is_too_long {
            let message = format!("`{name}` is longer than {} bytes", limits::FILE_BYTES);
            self.errors.report(Diagnostic::error(file.span(0..0), message));
        }
        let (formulas, imports) = (self.syntax.formulas.len(), self.syntax.imports.len());
        syntax::parse(file, &mut self.syntax, &mut self.errors);
        self.syntax.formulas[formulas..].iter_mut().for_each(|it| it.origin = origin);
        if !self.errors.has_errors() {
            self.read_models(formulas);
        }

        let of_formulas: Vec<_> =
            self.syntax.imports.extract_if(imports.., |it| is_formula_file(&it.0)).collect();
        self.open.push(name.to_owned());
        for (path, span) in of_formulas {
            if let Err(error) = self.import(origin.layer, &path, span) {
                self.errors
                    .report(Diagnostic::error(span, format!("cannot import `{path}`: {error}")));
            }
        }
        self.open.pop();
    }

    fn import(&mut self, layer: usize, path: &str, span: Span) -> io::Result<()> {
        let refuse = |problem: String| Err(io::Error::other(problem));
        let Some(resolver) = self.resolver else {
            return refuse("this host allows no imports".to_owned());
        };
        let name = resolver.resolve(self.files.file(span).name(), path)?;
        if let Some(start) = self.open.iter().position(|it| *it == name) {
            return refuse(format!(
                "it imports itself: {} -> {name}",
                self.open[start..].join(" -> ")
            ));
        }
        if self.imported.contains(&name) || self.errors.is_full() {
            return Ok(());
        }
        if self.imported.len() == limits::IMPORTS || self.open.len() > limits::IMPORT_DEPTH {
            return refuse(format!(
                "formulas import at most {} files, {} deep",
                limits::IMPORTS,
                limits::IMPORT_DEPTH
            ));
        }
        let text = resolver.read(&name)?;
        self.imported.insert(name.clone());
        self.read(Origin { layer, is_imported: true }, &name, &text);
        Ok(())
    }
}
