//! Compiling scripts without their host.

use crate::host::Registry;
use crate::{BindingError, Bytecode, Diagnostics, Engine, Resolver};

/// What a host offers to scripts, read from its [declarations](crate::Engine::declarations).
///
/// ```
/// let mut engine = dsvm::Engine::new();
/// engine.register("boost", |score: f64| 2.0 * score)?;
///
/// let interface = dsvm::Interface::parse(&engine.declarations())?;
/// assert!(interface.compile("a.ds", "double f() { return boost(1); }", None).is_ok());
/// assert!(interface.compile("a.ds", "double f() { return bost(1); }", None).is_err());
/// # Ok::<(), dsvm::BindingError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Interface(pub(crate) dsvm_compiler::host::Interface);

#[doc(hidden)]
impl From<dsvm_compiler::host::Interface> for Interface {
    fn from(interface: dsvm_compiler::host::Interface) -> Interface {
        Interface(interface)
    }
}

impl Interface {
    /// Reads the text of a `.dsi` file.
    pub fn parse(declarations: &str) -> Result<Interface, BindingError> {
        let at_line = |(line, refusal)| {
            BindingError::Invalid(format!("line {line}: {}", BindingError::from(refusal)))
        };
        dsvm_compiler::host::Interface::parse(declarations).map(Interface).map_err(at_line)
    }

    /// An engine that compiles as the host does, but in which a call of the host's fails.
    pub fn stand_in(&self) -> Engine {
        Engine { registry: Registry::standing_in(self.0.clone()), ..Engine::default() }
    }

    /// Compiles `source` as the host would.
    pub fn compile(
        &self,
        name: &str,
        source: &str,
        resolver: Option<&dyn Resolver>,
    ) -> Result<Bytecode<'_>, Diagnostics> {
        Ok(Bytecode::new(self, dsvm_compiler::compile(name, source, &self.0, resolver).try_into()?))
    }
}
