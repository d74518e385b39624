//! One version of a program: bytecode with everything that it needs to run.

use std::any::TypeId;
use std::sync::Arc;

use dsvm_compiler::bytecode::Verified;
use dsvm_compiler::source::SourceMap;
use dsvm_jit::abi::HostEntry;
use foldhash::HashMap;

use crate::engine::Settings;
use crate::host::Callable;
use crate::interpreter::Translations;
use crate::tiering::CodeCache;
use crate::{Diagnostics, Engine};

/// Machine code holds addresses into this.
pub struct Linked {
    pub module: Verified,
    pub sources: Arc<SourceMap>,
    pub imports: Box<[HostEntry]>,
    pub translations: Translations,
    pub code: CodeCache,
    pub settings: Settings,
    pub warnings: Diagnostics,
    /// The host's structs that it was compiled for.
    pub host_structs: HashMap<String, HostLayout>,
    /// Owns what `imports` point to.
    _callables: Vec<Callable>,
}

/// What makes a host's struct the one that it is.
#[derive(Clone, Debug, PartialEq)]
pub enum HostLayout {
    Rust(TypeId),
    /// Described through the C library, where the host vouches for its types.
    Foreign,
}

impl Linked {
    pub fn build(engine: &Engine, name: &str, source: &str) -> Result<Arc<Linked>, Diagnostics> {
        let registry = &engine.registry;
        let compilation =
            dsvm_compiler::compile(name, source, &registry.interface, engine.resolver.as_deref());
        let sources = Arc::new(compilation.sources);
        let diagnostics = Diagnostics::new(Arc::clone(&sources), compilation.diagnostics);
        let Some(module) = compilation.module else { return Err(diagnostics) };

        let callables: Vec<_> = module.imports.iter().map(|import| registry.link(import)).collect();
        let layout = |name: &String| {
            registry.identities.get(name).map_or(HostLayout::Foreign, |&id| HostLayout::Rust(id))
        };
        let linked = Arc::new(Linked {
            imports: callables.iter().map(Callable::entry).collect(),
            translations: Translations::new(&module),
            code: CodeCache::new(&module),
            settings: engine.settings.clone(),
            warnings: diagnostics,
            host_structs: module
                .host_structs
                .iter()
                .map(|name| (name.clone(), layout(name)))
                .collect(),
            _callables: callables,
            module,
            sources,
        });
        linked.translate_long_functions();
        linked.compile_if_eager();
        Ok(linked)
    }
}
