//! Compiled formulas.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use dsvm::{Diagnostics, Engine, JitMode, Stage};

use crate::run::{Route, Running};
use crate::schema::InputId;
use crate::sharing::{Family, Graphs, Member, Setback};
use crate::understand::Explainer;
use crate::{Input, Schema, Source, graph};

/// The name and the text of each overlay of a version.
pub(crate) type Texts<'a> = [(&'a str, &'a str)];

/// A set of formulas, checked against a schema and ready to score. It never changes.
///
/// Clones share their code, across threads too. It starts in the interpreter, and what gets hot is
/// compiled in the background.
#[derive(Clone)]
pub struct Formulas(pub(crate) Arc<Loaded>);

pub(crate) struct Loaded {
    source: Source,
    pub schema: Arc<Schema>,
    pub inputs: Vec<InputId>,
    member: Arc<Member>,
    pub explainer: OnceLock<Result<Explainer, Diagnostics>>,
    script: OnceLock<String>,
    common: Arc<Common>,
}

/// What a base and all its overlays have in common.
struct Common {
    /// The first of them to be loaded.
    base: Source,
    family: Family,
    is_jit_enabled: AtomicBool,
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
        let graphs = Graphs::of(source.parsed(), schema)?;
        let is_jit_enabled = (source.parsed().engine.foreign_jit_mode() != JitMode::Off).into();
        let common = Common { base: source.clone(), family: Family::new(&graphs), is_jit_enabled };
        Ok(Formulas(Arc::new(Loaded {
            source: source.clone(),
            schema: Arc::new(schema.clone()),
            inputs: graphs.inputs.clone(),
            member: graphs.compile(source.parsed(), schema)?,
            explainer: OnceLock::new(),
            script: OnceLock::new(),
            common: Arc::new(common),
        })))
    }

    /// The base with the definitions of `text` in place of its own. See [`Source::with_overlay`].
    pub fn with_overlay(&self, name: &str, text: &str) -> Result<Formulas, Diagnostics> {
        self.with_layers(&[(name, text)])
    }

    /// The base with several overlays, in order. See [`Source::with_layers`].
    ///
    /// Overlays of one base share their code, so each takes little memory. For those that only give
    /// `param`s other defaults, nothing is compiled.
    pub fn with_layers(&self, overlays: &[(&str, &str)]) -> Result<Formulas, Diagnostics> {
        for &overlay in overlays.iter().filter(|_| overlays.len() > 1) {
            let alone = self.0.common.base.layered(&[overlay])?;
            graph::lower(alone.parsed(), &self.0.schema, false)?;
        }
        self.with_each(&[overlays]).swap_remove(0)
    }

    /// The same for many versions, which are compiled together. None of their overlays is tried alone.
    pub(crate) fn with_each(&self, versions: &[&Texts<'_>]) -> Vec<Result<Formulas, Diagnostics>> {
        let mut loaded = Vec::new();
        while loaded.len() < versions.len() {
            let rest = &versions[loaded.len()..];
            match self.join_family(rest) {
                Ok(some) => loaded.extend(some),
                Err(Setback::Overtaken) => {}
                Err(Setback::Misfit) if rest.len() == 1 => loaded.push(self.apart(rest[0])),
                Err(Setback::Misfit) => {
                    loaded.extend(
                        rest.chunks(rest.len().div_ceil(2)).flat_map(|half| self.with_each(half)),
                    );
                }
            }
        }
        loaded
    }

    /// Loads as many of `versions`, from the first, as the family has room for.
    fn join_family(
        &self,
        versions: &[&Texts<'_>],
    ) -> Result<Vec<Result<Formulas, Diagnostics>>, Setback> {
        let Common { base, family, .. } = &*self.0.common;
        let (mut growth, mut outcomes, mut newcomers) = (None, Vec::new(), Vec::new());
        for &overlays in versions {
            let mut load = |source: Source| match source.parsed() {
                parsed if self.is_base() && parsed.only_sets_params_of(base.parsed()) => {
                    Ok(Some(self.version(
                        source.lightened(base),
                        self.0.inputs.clone(),
                        Arc::clone(&self.0.member),
                    )))
                }
                parsed if parsed.is_close_to(base.parsed()) => {
                    let graphs = Graphs::of(parsed, &self.0.schema)?;
                    newcomers.push((source.lightened(base), graphs.inputs.clone()));
                    growth.get_or_insert_with(|| family.grow()).add(graphs);
                    Ok(None)
                }
                _ => self.apart(overlays).map(Some),
            };
            outcomes.push(base.layered(overlays).and_then(&mut load).transpose());
            if growth.as_ref().is_some_and(|it| it.is_full()) {
                break;
            }
        }
        let members =
            growth.map_or(Ok(Vec::new()), |it| it.finish(base.parsed(), &self.0.schema))?;
        let mut joined = newcomers
            .into_iter()
            .zip(members)
            .map(|((source, inputs), member)| Ok(self.version(source, inputs, member)));
        Ok(outcomes.into_iter().filter_map(|outcome| outcome.or_else(|| joined.next())).collect())
    }

    /// A version with code of its own.
    fn apart(&self, overlays: &Texts<'_>) -> Result<Formulas, Diagnostics> {
        let source = self.0.common.base.layered(overlays)?;
        let graphs = Graphs::of(source.parsed(), &self.0.schema)?;
        let (inputs, member) =
            (graphs.inputs.clone(), graphs.compile(source.parsed(), &self.0.schema)?);
        Ok(self.version(source.lightened(&self.0.common.base), inputs, member))
    }

    fn is_base(&self) -> bool {
        self.source().versions().len() == 1
    }

    fn version(&self, source: Source, inputs: Vec<InputId>, member: Arc<Member>) -> Formulas {
        let (schema, common) = (Arc::clone(&self.0.schema), Arc::clone(&self.0.common));
        let (explainer, script) = Default::default();
        Formulas(Arc::new(Loaded { source, schema, inputs, member, explainer, script, common }))
    }

    /// The same source, run by other code.
    pub(crate) fn with_code(
        &self,
        schema: &Schema,
        inputs: Vec<InputId>,
        route: Route,
    ) -> Formulas {
        Formulas(Arc::new(Loaded {
            source: self.0.source.clone(),
            schema: Arc::new(schema.clone()),
            inputs,
            member: Arc::new(Member::new(Arc::new(route))),
            explainer: OnceLock::new(),
            script: OnceLock::new(),
            common: Arc::clone(&self.0.common),
        }))
    }

    pub(crate) fn running(&self) -> Running {
        Running { formulas: self.clone(), route: Arc::clone(&self.0.member.lock()) }
    }

    /// The same formulas with further outputs. See [`Source::with_logged`].
    pub fn with_logged(&self, names: &[&str]) -> Result<Formulas, Diagnostics> {
        Formulas::load(&self.0.source.with_logged(names)?, &self.0.schema)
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
        self.0.common.is_jit_enabled.store(is_enabled, Ordering::Relaxed);
    }

    pub(crate) fn is_jit_enabled(&self) -> bool {
        self.0.common.is_jit_enabled.load(Ordering::Relaxed)
    }

    /// The DScript for it alone, where nothing is missing, for people to read. Its form may change.
    pub fn code(&self) -> &str {
        self.0.script.get_or_init(|| {
            let graphs = Graphs::of(self.source().parsed(), &self.0.schema);
            graphs.expect("it has been lowered before").script(&self.0.schema).text
        })
    }

    /// A listing of all its code at a later `stage`, which includes that of any overlay that shares it.
    pub fn dump(&self, stage: Stage) -> String {
        self.running().route.compiled.code.program.dump(stage)
    }

    /// How its functions have been run, by the instances that are idle now. For dsvm's own tests.
    #[doc(hidden)]
    pub fn counts(&self) -> Vec<dsvm::FunctionCounts> {
        self.running().route.compiled.code.idle().iter().flat_map(dsvm::Instance::counts).collect()
    }

    /// Whether it runs the same program as `other`. For dsvm's own tests.
    #[doc(hidden)]
    pub fn shares_code_with(&self, other: &Formulas) -> bool {
        Arc::ptr_eq(&self.running().route.compiled.code, &other.running().route.compiled.code)
    }
}

impl fmt::Debug for Formulas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Formulas").field(&self.name()).finish()
    }
}
