//! One version of a program: bytecode with everything that it needs to run.

use std::any::TypeId;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use dsvm_compiler::abi::HostEntry;
use dsvm_compiler::bytecode::{Function, FunctionId, Import, LiveAtCalls, Pc, Reg, Verified};
use dsvm_compiler::service::{HandleOp, Service};
use dsvm_compiler::source::SourceMap;
use dsvm_compiler::timings::{Phase, Timings};
use foldhash::HashMap;

use crate::background::{Lock, Locked};
use crate::engine::Settings;
use crate::foreign::Named;
use crate::host::Callable;
use crate::interpreter::Translations;
use crate::services::Thawing;
use crate::ship::Compiled;
use crate::tiering::{AheadOfTime, CodeCache};
use crate::{Diagnostics, Engine};

/// Machine code holds addresses into this.
pub struct Linked {
    pub module: Verified,
    pub sources: Arc<SourceMap>,
    pub imports: Box<[HostEntry]>,
    /// Whether a call may leave [loans](crate::machine::Machine::end_loans) to end.
    pub follows_handles: bool,
    pub translations: Translations,
    /// The functions of each name, worked out when a host first looks one up.
    by_name: OnceLock<HashMap<String, Vec<FunctionId>>>,
    /// For each function, worked out when the collector first finds it running.
    liveness: Box<[OnceLock<Box<LiveAtCalls>>]>,
    pub thawing: Option<Thawing>,
    pub code: CodeCache,
    pub ahead_of_time: AheadOfTime,
    timings: Lock<Timings>,
    pub settings: Settings,
    pub warnings: Diagnostics,
    /// The host's structs that it was compiled for.
    pub host_structs: HashMap<String, HostLayout>,
    /// How a C host keeps its structs and enums.
    pub named: Arc<Named>,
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
        let (host, resolver) = (&engine.registry.interface, engine.resolver.as_deref());
        Ok(Linked::new(engine, dsvm_compiler::compile(name, source, host, resolver).try_into()?))
    }

    /// `compiled` must have been compiled against the bindings of `engine`.
    pub fn new(engine: &Engine, compiled: Compiled) -> Arc<Linked> {
        let Compiled { mut module, sources, warnings, mut timings } = compiled;
        if engine.settings.has_disjoint_spans {
            let main = &sources.files()[0];
            module.promise_disjoint_spans(|it| std::ptr::eq(sources.file(it.span), main));
        }
        let (registry, start) = (&engine.registry, Instant::now());
        let callables: Vec<_> = module.imports.iter().map(|import| registry.link(import)).collect();
        let layout = |name: &String| {
            registry.identities.get(name).map_or(HostLayout::Foreign, |&id| HostLayout::Rust(id))
        };
        let imports: Box<[_]> = callables
            .iter()
            .zip(&module.imports)
            .map(|(code, import)| code.entry(import))
            .collect();
        let ahead_of_time =
            AheadOfTime::link(&engine.aot_libraries, &module, &imports, &engine.settings.tiers);
        timings.record(Phase::Link, start.elapsed());
        let linked = Arc::new(Linked {
            imports,
            follows_handles: module
                .imports
                .iter()
                .any(|it| matches!(it, Import::Service(Service::Handle(HandleOp::Target, _)))),
            ahead_of_time,
            timings: Lock::new(timings),
            by_name: OnceLock::new(),
            translations: Translations::new(&module),
            liveness: module.function_ids().map(|_| OnceLock::new()).collect(),
            thawing: Thawing::of(&module),
            code: CodeCache::new(&module),
            settings: engine.settings.clone(),
            warnings,
            host_structs: module
                .host_structs
                .iter()
                .map(|name| (name.clone(), layout(name)))
                .collect(),
            named: Arc::clone(&registry.named),
            _callables: callables,
            module,
            sources,
        });
        if !linked.settings.tiers.may_compile() {
            linked.translate_if_long(linked.module.function_ids());
        }
        linked.compile_if_eager();
        linked
    }

    /// The registers of `function` that are roots while it waits for the call at `pc`.
    pub fn live_addresses(&self, function: FunctionId, pc: Pc) -> Vec<Reg> {
        let code = self.module.function(function);
        let live = self.liveness[function.index()]
            .get_or_init(|| Box::new(LiveAtCalls::of(&self.module, code)));
        live.addresses(code, pc)
    }

    /// The script's own functions called `name`: several if it is overloaded.
    pub fn functions_named(&self, name: &str) -> &[FunctionId] {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::default();
            let is_visible = |it: &Function| !it.is_library || it.for_host.is_some();
            for id in self.module.function_ids().filter(|&id| is_visible(self.module.function(id)))
            {
                by_name.entry(self.module.function(id).name.clone()).or_default().push(id);
            }
            by_name
        });
        by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn timings(&self) -> Locked<'_, Timings> {
        self.timings.lock()
    }

    /// Runs `work`, and adds what it has timed to this program's timings.
    pub fn timed<T>(&self, work: impl FnOnce(&mut Timings) -> T) -> T {
        let mut timings = Timings::default();
        let result = work(&mut timings);
        *self.timings() += timings;
        result
    }
}
