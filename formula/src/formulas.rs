//! Compiled formulas.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use dsvm::{Diagnostics, Engine, JitMode, Stage};

use crate::graph::{self, Results};
use crate::plan::Plan;
use crate::run::Compiled;
use crate::schema::InputId;
use crate::understand::Explainer;
use crate::{Input, Schema, Source};

/// A set of formulas, checked against a schema and ready to score. It never changes.
///
/// Clones share their code, across threads too. It starts in the interpreter, and what gets hot is
/// compiled in the background.
#[derive(Clone)]
pub struct Formulas(pub(crate) Arc<Loaded>);

pub(crate) struct Loaded {
    pub source: Source,
    pub schema: Arc<Schema>,
    pub inputs: Vec<InputId>,
    /// A kernel for batches in which nothing is missing, and one for the others.
    pub compiled: Arc<Compiled>,
    pub explainer: OnceLock<Result<Explainer, Diagnostics>>,
    /// One for a base and all its overlays.
    is_jit_enabled: Arc<AtomicBool>,
}

impl Formulas {
    /// Reads and compiles `text`, which messages call `name`. See [`Source::parse`].
    pub fn new(
        engine: &Engine,
        schema: &Schema,
        name: &str,
        text: &str,
    ) -> Result<Formulas, Diagnostics> {
        Formulas::load(&Source::parse(engine, name, text)?, schema)
    }

    /// Compiles `source` for the inputs of `schema`.
    pub fn load(source: &Source, schema: &Schema) -> Result<Formulas, Diagnostics> {
        let is_jit_enabled = source.0.engine.foreign_jit_mode() != JitMode::Off;
        Formulas::build(source.clone(), Arc::new(schema.clone()), Arc::new(is_jit_enabled.into()))
    }

    /// The base with the definitions of `text` in place of its own. See [`Source::with_overlay`].
    pub fn with_overlay(&self, name: &str, text: &str) -> Result<Formulas, Diagnostics> {
        self.with_layers(&[(name, text)])
    }

    /// The base with several overlays, in order. See [`Source::with_layers`]. If they only give
    /// `param`s other defaults, nothing is compiled.
    pub fn with_layers(&self, overlays: &[(&str, &str)]) -> Result<Formulas, Diagnostics> {
        let Loaded { source: base, schema, inputs, compiled, is_jit_enabled, .. } = &*self.0;
        let (source, schema, is_jit_enabled) =
            (base.with_layers(overlays)?, Arc::clone(schema), Arc::clone(is_jit_enabled));
        if source.0.only_sets_params_of(&base.0) {
            let (inputs, compiled) = (inputs.clone(), Arc::clone(compiled));
            return Ok(Formulas(Arc::new(Loaded {
                source,
                schema,
                inputs,
                compiled,
                explainer: OnceLock::new(),
                is_jit_enabled,
            })));
        }
        for &(name, text) in overlays.iter().filter(|_| overlays.len() > 1) {
            graph::lower(&base.with_overlay(name, text)?.0, &schema, false)?;
        }
        Formulas::build(source, schema, is_jit_enabled)
    }

    /// The same formulas with further outputs. See [`Source::with_logged`].
    pub fn with_logged(&self, names: &[&str]) -> Result<Formulas, Diagnostics> {
        Formulas::load(&self.0.source.with_logged(names)?, &self.0.schema)
    }

    fn build(
        source: Source,
        schema: Arc<Schema>,
        is_jit_enabled: Arc<AtomicBool>,
    ) -> Result<Formulas, Diagnostics> {
        let (parsed, mut plans, mut inputs) = (&*source.0, Vec::new(), Vec::new());
        for (variant, allows_missing) in [("dense", false), ("sparse", true)] {
            let mut lowered = graph::lower(parsed, &schema, allows_missing)?;
            let outputs = Results::of(parsed, &mut lowered);
            inputs = lowered.inputs.iter().map(|&(id, _)| id).collect();
            let (plan, script) =
                Plan::new(parsed, &schema, lowered.graph, [&outputs.columns(), &[]], variant);
            plans.push((plan, script, outputs));
        }
        let compiled = Arc::new(Compiled::new(parsed, &schema, plans)?);
        Ok(Formulas(Arc::new(Loaded {
            source,
            schema,
            inputs,
            compiled,
            explainer: OnceLock::new(),
            is_jit_enabled,
        })))
    }

    /// See [`Source::name`].
    pub fn name(&self) -> &str {
        self.0.source.name()
    }

    /// What it was compiled from.
    pub fn source(&self) -> &Source {
        &self.0.source
    }

    /// The inputs that a batch must have for it, in the order of their first use.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &Input> {
        self.0.inputs.iter().map(|&id| self.0.schema.input(id))
    }

    /// Switches machine code off, or back on, for the next batch: of these formulas, of their base
    /// and of all its overlays. The scores are the same either way.
    pub fn set_jit_enabled(&self, is_enabled: bool) {
        self.0.is_jit_enabled.store(is_enabled, Ordering::Relaxed);
    }

    pub(crate) fn is_jit_enabled(&self) -> bool {
        self.0.is_jit_enabled.load(Ordering::Relaxed)
    }

    /// The DScript that it runs where nothing is missing, for people to read. Its form may change.
    pub fn code(&self) -> &str {
        &self.0.compiled.kernels[0].code
    }

    /// A listing of all its code at a later `stage`.
    pub fn dump(&self, stage: Stage) -> String {
        self.0.compiled.program.dump(stage)
    }

    /// How its functions have been run, by the instances that are idle now. For dsvm's own tests.
    #[doc(hidden)]
    pub fn counts(&self) -> Vec<dsvm::FunctionCounts> {
        self.0.compiled.idle().iter().flat_map(dsvm::Instance::counts).collect()
    }
}

impl fmt::Debug for Formulas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Formulas").field(&self.name()).finish()
    }
}
