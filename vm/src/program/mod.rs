//! Compiled programs.

mod dump;
mod export;
mod linked;
mod state;
mod versions;
mod watch;

use std::fmt;
use std::sync::Arc;

pub use self::dump::Stage;
pub use self::export::{Export, ExportKey, Function, Request, Resolved};
pub use self::linked::Linked;
pub use self::state::{GlobalChange, ReloadReport, namesakes};
pub use self::versions::{Current, Versions};
pub use self::watch::Watcher;
use crate::host::{Arguments, Outcome};
use crate::{BindingError, Diagnostics, Engine, Instance, ReloadError, Timings};

/// A compiled script, which can be replaced while it runs.
///
/// Clones are the same program: they share its bytecode, its machine code and its reloads, across
/// threads too.
#[derive(Clone)]
pub struct Program(pub(crate) Arc<Versions>);

impl Program {
    pub(crate) fn new(linked: Arc<Linked>) -> Program {
        Program(Arc::new(Versions::new(linked)))
    }

    /// The compiler's warnings about the current version.
    pub fn warnings(&self) -> Diagnostics {
        self.0.current().linked.warnings.clone()
    }

    /// Looks up the function `name`, which must take the tuple `A` and return `R`.
    ///
    /// ```
    /// let source = "long total(const int values[], string_view unit) { return len(values); }";
    /// let program = dsvm::Engine::new().compile("a.ds", source)?;
    /// assert!(program.function::<(&[i32], &str), i64>("total").is_ok());
    /// assert!(program.function::<(&[i64], &str), i64>("total").is_err());
    /// # Ok::<(), dsvm::Diagnostics>(())
    /// ```
    pub fn function<A: Arguments, R: Outcome>(
        &self,
        name: &str,
    ) -> Result<Function<A, R>, BindingError> {
        self.0.typed_export(name)
    }

    /// Replaces the program with `source`, while other threads go on calling it.
    ///
    /// Each instance changes over between two of its calls. Its globals keep their values, by the
    /// names of fields and variants, unless their initialisers were edited. A version that would lose
    /// a value is [refused](ReloadError::State). Handles go on working. If this fails, nothing changes.
    ///
    /// ```
    /// # use dsvm::{Engine, Instance};
    /// let engine = Engine::new();
    /// let program = engine.compile("a.ds", "int total; int next() { return total += 1; }")?;
    /// let next = program.function::<(), i32>("next")?;
    /// let mut instance = Instance::new(&program)?;
    /// assert_eq!(instance.call(&next, ())?, 1);
    ///
    /// program.reload(&engine, "a.ds", "int total; int next() { return total += 10; }")?;
    /// assert!(program.reload(&engine, "a.ds", "int total; int nxet() { return 0; }").is_err());
    /// assert_eq!(instance.call(&next, ())?, 11);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn reload(&self, engine: &Engine, name: &str, source: &str) -> Result<(), ReloadError> {
        self.replace_with(&engine.compile(name, source)?)
    }

    /// The same, with the current version of `other`, such as one from [`Engine::load`].
    pub fn replace_with(&self, other: &Program) -> Result<(), ReloadError> {
        let linked = other.0.current().linked;
        Instance::new(&Program::new(Arc::clone(&linked)))?;
        self.0.replace(linked)
    }

    /// What the latest successful reload kept and reset. It is empty before the first.
    pub fn last_reload(&self) -> ReloadReport {
        self.0.last_reload()
    }

    /// Where the current version's time has gone so far, on all threads.
    ///
    /// ```
    /// use dsvm::{Engine, Phase};
    ///
    /// let timings = Engine::new().compile("a.ds", "int f() { return 1; }")?.timings();
    /// assert!(timings.iter().any(|(phase, _)| phase == Phase::Parse));
    /// assert!(timings[Phase::JitOptimize].is_zero());
    /// # Ok::<(), dsvm::Diagnostics>(())
    /// ```
    pub fn timings(&self) -> Timings {
        *self.0.current().linked.timings()
    }

    /// Switches all machine code off, or back on, for the next call of every instance. That
    /// includes code that was compiled ahead of time.
    pub fn set_jit_enabled(&self, is_enabled: bool) {
        self.0.set_jit_enabled(is_enabled);
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.0.current().linked.sources.files()[0].name()).finish()
    }
}
