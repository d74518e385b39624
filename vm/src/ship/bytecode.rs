//! A script that is compiled, and not yet tied to a host.

use std::fmt;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use dsvm_compiler::bytecode::Verified;
use dsvm_compiler::source::SourceMap;
use dsvm_compiler::timings::{Phase, Timings};
use dsvm_compiler::{Compilation, aot, stored};

use super::{CSource, saving};
use crate::{Diagnostics, Interface};

/// A script that an [`Interface`] has compiled, to be shipped as a file or as C.
///
/// ```
/// let mut engine = dsvm::Engine::new();
/// engine.constant("BOOST", 2)?;
/// let source = "int f(int x) { return BOOST * x; }";
/// let file = engine.interface().compile("a.ds", source, None)?.to_dsb();
///
/// assert!(engine.load(&file).is_ok());
/// assert!(engine.load(&file[..file.len() - 1]).is_err());
/// assert!(dsvm::Engine::new().load(&file).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Bytecode<'a> {
    host: &'a Interface,
    compiled: Compiled,
}

/// A compilation that had no errors.
pub struct Compiled {
    pub module: Verified,
    pub sources: Arc<SourceMap>,
    pub warnings: Diagnostics,
    pub timings: Timings,
}

impl TryFrom<Compilation> for Compiled {
    type Error = Diagnostics;

    fn try_from(compilation: Compilation) -> Result<Compiled, Diagnostics> {
        let Compilation { sources, diagnostics, module, timings, .. } = compilation;
        let sources = Arc::new(sources);
        let diagnostics = Diagnostics::new(Arc::clone(&sources), diagnostics);
        match module {
            Some(module) => Ok(Compiled { module, sources, warnings: diagnostics, timings }),
            None => Err(diagnostics),
        }
    }
}

impl<'a> Bytecode<'a> {
    pub(crate) fn new(host: &'a Interface, compiled: Compiled) -> Bytecode<'a> {
        Bytecode { host, compiled }
    }

    /// The compiler's warnings.
    pub fn warnings(&self) -> &Diagnostics {
        &self.compiled.warnings
    }

    /// How long each stage of the compiler took.
    pub fn timings(&self) -> Timings {
        self.compiled.timings
    }

    /// The bytes of a `.dsb` file, which holds all that the script imports.
    pub fn to_dsb(&self) -> Vec<u8> {
        stored::write(&self.compiled.module, &self.compiled.sources, &self.host.0)
    }

    /// Writes that file. A reader sees the old one or the new, and never a part.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        saving::replace(path.as_ref(), |file| file.write_all(&self.to_dsb()))
    }

    /// Translates the script to C.
    pub fn to_c(&self) -> CSource {
        let Compiled { module, sources, .. } = &self.compiled;
        let mut timings = self.timings();
        let generated = timings.time(Phase::CGeneration, || aot::generate(module, sources));
        let warnings = Diagnostics::new(Arc::clone(sources), generated.left_out);
        CSource { text: generated.text, warnings, timings }
    }
}

impl fmt::Debug for Bytecode<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Bytecode").field(&self.compiled.sources.files()[0].name()).finish()
    }
}
