//! Matching a program's functions with code that was compiled ahead of time.

use std::sync::Arc;

use dsvm_compiler::abi::{HostEntry, LinkValue, WindowFn};
use dsvm_compiler::aot::{self, Link};
use dsvm_compiler::bytecode::{FunctionId, Module};

use super::{JitMode, Policy, TierEvent};
use crate::ship::AotLibrary;

/// The part of one library that a program uses.
#[derive(Default)]
pub struct AheadOfTime {
    /// One for each function, or none at all.
    pub entries: Box<[Option<WindowFn>]>,
    /// Filled only for the functions that match. Those call no others.
    pub links: Box<[LinkValue]>,
    _library: Option<Arc<AotLibrary>>,
}

impl AheadOfTime {
    /// `module` and what `imports` point to must outlive the result.
    pub fn link(
        libraries: &[Arc<AotLibrary>],
        module: &Module,
        imports: &[HostEntry],
        policy: &Policy,
    ) -> AheadOfTime {
        if libraries.is_empty() || policy.ignores_aot || policy.mode == JitMode::Debug {
            return AheadOfTime::default();
        }
        let meanings: Vec<_> =
            aot::semantic_hashes(module).iter().map(ToString::to_string).collect();
        let matches = |library: &&Arc<AotLibrary>| {
            meanings.iter().filter(|&meaning| library.functions.contains_key(meaning)).count()
        };
        let library = libraries.iter().max_by_key(matches).expect("there is at least one");

        let mut links: Box<[_]> = vec![LinkValue::default(); library.link_count].into();
        let entries = module.function_ids().zip(meanings).map(|(id, hash)| {
            let function = module.function(id).name.clone();
            let Some(found) = library.functions.get(&hash) else {
                policy.notify(|| TierEvent::NotLinked { function });
                return None;
            };
            for (at, link) in aot::links(module, id).into_iter().enumerate() {
                // SAFETY: the generator listed the links of a function with the same meaning.
                let position = unsafe { found.links.add(at).read() };
                links[position as usize] = value(link, module, imports);
            }
            policy.notify(|| TierEvent::Linked { function, hash });
            Some(found.entry)
        });
        AheadOfTime { entries: entries.collect(), links, _library: Some(Arc::clone(library)) }
    }

    #[inline]
    pub fn entry(&self, function: FunctionId) -> Option<WindowFn> {
        *self.entries.get(function.index())?
    }
}

fn value(link: Link, module: &Module, imports: &[HostEntry]) -> LinkValue {
    let (value, data) = match link {
        Link::Function(id) => (id.index(), 0),
        Link::Global(index) => (module.globals[index].offset as usize, 0),
        Link::Text { offset, .. } => {
            (module.data[offset as usize..].as_ptr().expose_provenance(), 0)
        }
        Link::Import(id) => (imports[id.index()].through_window as usize, imports[id.index()].data),
        Link::Math(function) => (function.code() as usize, 0),
    };
    LinkValue { value, data }
}
