//! Checking scripts without their host.

use std::sync::Arc;

use crate::{BindingError, Diagnostics, Resolver};

/// What a host offers to scripts, read from its [declarations](crate::Engine::declarations).
///
/// ```
/// let mut engine = dsvm::Engine::new();
/// engine.register("boost", |score: f64| 2.0 * score)?;
///
/// let interface = dsvm::Interface::parse(&engine.declarations())?;
/// assert!(interface.check("a.ds", "double f() { return boost(1); }", None).is_ok());
/// assert!(interface.check("a.ds", "double f() { return bost(1); }", None).is_err());
/// # Ok::<(), dsvm::BindingError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Interface(dsvm_compiler::host::Interface);

impl Interface {
    /// Reads the text of a `.dsi` file.
    pub fn parse(declarations: &str) -> Result<Interface, BindingError> {
        let at_line = |(line, refusal)| {
            BindingError::Invalid(format!("line {line}: {}", BindingError::from(refusal)))
        };
        dsvm_compiler::host::Interface::parse(declarations).map(Interface).map_err(at_line)
    }

    /// Compiles `source` as the host would, and gives the warnings or else the errors.
    pub fn check(
        &self,
        name: &str,
        source: &str,
        resolver: Option<&dyn Resolver>,
    ) -> Result<Diagnostics, Diagnostics> {
        let compilation = dsvm_compiler::compile(name, source, &self.0, resolver);
        let diagnostics = Diagnostics::new(Arc::new(compilation.sources), compilation.diagnostics);
        if compilation.module.is_some() { Ok(diagnostics) } else { Err(diagnostics) }
    }
}
