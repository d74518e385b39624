//! A base file, and any overlays, checked as far as they can be without a schema.

mod definition;
mod expansion;
mod files;
mod functions;
mod layers;
mod models;
mod order;
mod outline;
mod pinned;
mod usage;

use std::fmt;
use std::sync::{Arc, OnceLock};

use dsvm::{Diagnostics, Engine};
use dsvm_compiler::diagnostic::{self, Diagnostic};
use dsvm_compiler::source::{SourceMap, Span};
use foldhash::HashMap;

pub use self::definition::{Definition, Param};
use self::files::Reader;
pub(crate) use self::functions::{Functions, Signature};
pub(crate) use self::models::{Scoring, library_called};
use self::order::Outputs;
pub(crate) use self::outline::Outline;
use self::pinned::Pinned;
pub use self::usage::{Need, Usage};
use crate::limits;
use crate::syntax::{Expr, ExprId, ExprKind, Formula, Role, Syntax};

/// Formulas that have been read but not compiled. It says what they need and how they are built.
///
/// ```
/// use dsvm_formula::Source;
///
/// let base = Source::parse(&dsvm::Engine::new(), "a.dsf", "weight = 2\nscore = weight * ctr")?;
/// assert_eq!(base.needs()[0].name(), "ctr");
/// assert!(base.with_overlay("b.dsf", "weight = 3").is_ok());
/// assert!(base.with_overlay("b.dsf", "wieght = 3").unwrap_err().to_string().contains("did you mean `weight`?"));
/// # Ok::<(), dsvm::Diagnostics>(())
/// ```
#[derive(Clone)]
pub struct Source(Arc<Held>);

struct Held {
    outline: Outline,
    parsed: OnceLock<Box<Parsed>>,
    recipe: Option<Recipe>,
}

/// What a version is read from again, if it is asked for.
struct Recipe {
    base: Source,
    overlays: Vec<String>,
    resolver: Option<Pinned>,
}

/// A position in [`Syntax::formulas`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FormulaId(pub usize);

pub(crate) struct Parsed {
    pub engine: Engine,
    /// That engine's resolver.
    resolver: Option<Pinned>,
    pub files: Arc<SourceMap>,
    /// The position in `files` of the base, and of each overlay.
    layers: Vec<usize>,
    pub syntax: Syntax,
    /// The formula for each name: that of the last layer that has one.
    pub ids: HashMap<String, FormulaId>,
    /// The same for the formulas' own functions.
    pub function_ids: HashMap<String, FormulaId>,
    /// Those that are only logged come last.
    pub outputs: Vec<FormulaId>,
    pub unlogged_outputs: usize,
    logged: Vec<String>,
    /// Whether the first output is known to be the one that ranks.
    pub first_output_ranks: bool,
    /// What the outputs and the drops need, each after those that it uses.
    pub needed: Vec<FormulaId>,
    /// How many of those are the drops that need no function over the batch, and what they use.
    pub early_count: usize,
    /// The `param`s among them, and the position there of each name that a request may give.
    pub params: Vec<FormulaId>,
    pub param_positions: HashMap<String, usize>,
    pub functions: Functions,
}

impl Source {
    /// Reads `text`, which messages call `name`.
    ///
    /// Formulas may call the functions that `engine` has registered, and import the scripts that its
    /// resolver finds. They run by its settings.
    pub fn parse(engine: &Engine, name: &str, text: &str) -> Result<Source, Diagnostics> {
        let resolver = engine.foreign_resolver().cloned().map(Pinned::new);
        let request = Request { texts: &[(name, text)], outputs: Outputs::Default, logged: &[] };
        Parsed::read(engine, resolver, request).map(Source::new)
    }

    fn new(parsed: Parsed) -> Source {
        let outline = Outline::of(&parsed);
        Source(Arc::new(Held { outline, parsed: Box::new(parsed).into(), recipe: None }))
    }

    /// The same in little memory. It must be overlays on `base`.
    pub(crate) fn lightened(&self, base: &Source) -> Source {
        let (parsed, outline) = (self.parsed(), self.outline().sharing(base.outline()));
        let overlays = parsed.texts()[1..].iter().map(|it| it.1.to_owned()).collect();
        let recipe =
            Some(Recipe { base: base.clone(), overlays, resolver: parsed.resolver.clone() });
        Source(Arc::new(Held { outline, parsed: OnceLock::new(), recipe }))
    }

    pub(crate) fn outline(&self) -> &Outline {
        &self.0.outline
    }

    /// It may have to be read again, so scoring does not ask for it.
    pub(crate) fn parsed(&self) -> &Parsed {
        self.0.parsed.get_or_init(|| {
            let Recipe { base, overlays, resolver } =
                self.0.recipe.as_ref().expect("it has one or the other");
            let overlays: Vec<_> =
                self.versions().skip(1).zip(overlays.iter().map(String::as_str)).collect();
            Box::new(
                base.read_layers(&overlays, resolver.clone())
                    .expect("the same files have been read before"),
            )
        })
    }

    /// The base with the definitions of `text` in place of its own. The outputs stay the same, and
    /// they must use all of `text`.
    pub fn with_overlay(&self, name: &str, text: &str) -> Result<Source, Diagnostics> {
        self.with_layers(&[(name, text)])
    }

    /// The base with several overlays, each a name and a text, applied in order. Each must also load
    /// on the base alone.
    pub fn with_layers(&self, overlays: &[(&str, &str)]) -> Result<Source, Diagnostics> {
        let all = self.layered(overlays)?;
        let mut each = overlays.iter().filter(|_| overlays.len() > 1);
        each.try_for_each(|&overlay| self.layered(&[overlay]).map(drop))?;
        Ok(all)
    }

    /// The same, where each is known to load alone.
    pub(crate) fn layered(&self, overlays: &[(&str, &str)]) -> Result<Source, Diagnostics> {
        let resolver = self.parsed().resolver.as_ref().map(Pinned::for_overlays);
        self.read_layers(overlays, resolver).map(Source::new)
    }

    fn read_layers(
        &self,
        overlays: &[(&str, &str)],
        resolver: Option<Pinned>,
    ) -> Result<Parsed, Diagnostics> {
        let parsed = self.parsed();
        if overlays.len() > limits::LAYERS {
            let most = limits::LAYERS;
            return Err(parsed.failure(&format_args!("there are more than {most} overlays")));
        }
        let texts = &[&parsed.texts()[..1], overlays].concat();
        let request = Request { texts, outputs: Outputs::SameAs(self), logged: &parsed.logged };
        Parsed::read(&parsed.engine, resolver, request)
    }

    /// The same formulas with other outputs, of which the first ranks. They must use all of an
    /// overlay.
    pub fn with_outputs(&self, outputs: &[&str]) -> Result<Source, Diagnostics> {
        self.again(Outputs::Named(outputs), &[])
    }

    /// The same formulas, with each of `names` as a further output in every version that defines it,
    /// which may be an overlay alone. These are values to log: one that is not finite causes no fallback.
    pub fn with_logged(&self, names: &[&str]) -> Result<Source, Diagnostics> {
        let names: Vec<_> = names.iter().map(|&name| name.to_owned()).collect();
        self.again(Outputs::SameAs(self), &names)
    }

    fn again(&self, outputs: Outputs<'_>, logged: &[String]) -> Result<Source, Diagnostics> {
        let parsed = self.parsed();
        let request = Request { texts: &parsed.texts(), outputs, logged };
        Parsed::read(&parsed.engine, parsed.resolver.clone(), request).map(Source::new)
    }

    /// The name of the base if there is no overlay, and otherwise those of the overlays with `+` between.
    pub fn name(&self) -> &str {
        &self.outline().name
    }

    /// The name of the base, and then that of each overlay.
    pub fn versions(&self) -> impl ExactSizeIterator<Item = &str> {
        self.outline().versions.iter().map(String::as_str)
    }

    /// The names of the outputs: those that the caller named, or else `score`, if there is such a
    /// formula, and then each formula that no other uses. Those that are [logged](Source::with_logged) follow.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = &str> {
        self.outline().outputs.iter().map(String::as_str)
    }

    /// The output that ranks the items, which is always the first: the first that the caller named,
    /// or else `score`, or else the only one. Among several others there is none, until the caller
    /// [chooses](Source::with_outputs).
    pub fn ranked_by(&self) -> Option<&str> {
        self.outputs().next().filter(|_| self.outline().first_output_ranks)
    }

    /// The formulas, functions and `param`s that the outputs need, and the drops, each after those that it uses.
    pub fn definitions(&self) -> impl Iterator<Item = Definition<'_>> {
        let parsed = self.parsed();
        parsed.needed.iter().map(move |&id| Definition { parsed, id })
    }

    /// The formula called `name`, needed or not.
    pub fn definition(&self, name: &str) -> Option<Definition<'_>> {
        let parsed = self.parsed();
        let function = || parsed.function_ids.get(name.strip_suffix("()")?);
        parsed.ids.get(name).or_else(function).map(|&id| Definition { parsed, id })
    }

    /// The `param`s that the outputs need.
    pub fn params(&self) -> impl ExactSizeIterator<Item = Param<'_>> {
        self.outline().params()
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name()).finish()
    }
}

/// What to read.
struct Request<'a> {
    /// The name and the text of the base, and of each overlay.
    texts: &'a [(&'a str, &'a str)],
    outputs: Outputs<'a>,
    logged: &'a [String],
}

impl Parsed {
    fn read(
        engine: &Engine,
        resolver: Option<Pinned>,
        Request { texts, outputs, logged }: Request<'_>,
    ) -> Result<Parsed, Diagnostics> {
        let mut engine = engine.clone();
        resolver.iter().for_each(|resolver| _ = engine.set_resolver(resolver.clone()));
        let mut reader = Reader::new(&engine, resolver.as_ref());
        let layers = texts
            .iter()
            .enumerate()
            .map(|(layer, &(name, text))| reader.read_layer(layer, name, text))
            .collect();
        let Reader { files, syntax, errors, .. } = reader;
        let mut parsed = Parsed {
            engine,
            resolver,
            files: Arc::new(files),
            layers,
            syntax,
            ids: HashMap::default(),
            function_ids: HashMap::default(),
            outputs: Vec::new(),
            unlogged_outputs: 0,
            logged: logged.to_vec(),
            first_output_ranks: false,
            needed: Vec::new(),
            early_count: 0,
            params: Vec::new(),
            param_positions: HashMap::default(),
            functions: Functions::default(),
        };
        parsed.refuse_if_any(errors)?;
        parsed.functions = Functions::find(&parsed)?;
        parsed.arrange(outputs)?;
        parsed.refuse_idle_overlay()?;
        parsed.expand_calls()?;
        Ok(parsed)
    }

    /// The name and the text of each layer.
    fn texts(&self) -> Vec<(&str, &str)> {
        self.layers
            .iter()
            .map(|&at| &self.files.files()[at])
            .map(|it| (it.name(), it.text()))
            .collect()
    }

    pub fn refuse_if_any(&self, errors: diagnostic::Diagnostics) -> Result<(), Diagnostics> {
        match errors.has_errors() {
            true => Err(Diagnostics::new(Arc::clone(&self.files), errors.into_sorted())),
            false => Ok(()),
        }
    }

    /// An error that has no better place than the top of the latest file.
    pub fn failure(&self, cause: &dyn fmt::Display) -> Diagnostics {
        let top =
            self.layers.last().map_or(Span::default(), |&at| self.files.files()[at].span(0..0));
        Diagnostics::new(
            Arc::clone(&self.files),
            vec![Diagnostic::error(top, format!("the formulas cannot be loaded: {cause}"))],
        )
    }

    pub fn formula(&self, id: FormulaId) -> &Formula {
        &self.syntax.formulas[id.0]
    }

    pub fn exprs(&self, id: FormulaId) -> &[Expr] {
        &self.syntax.exprs[self.formula(id).exprs.clone()]
    }

    pub fn kind(&self, expr: ExprId) -> &ExprKind {
        &self.syntax.exprs[expr.0].kind
    }

    /// Those of the needed formulas that have a value, which a function has not.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = FormulaId> {
        self.needed
            .iter()
            .copied()
            .filter(|&id| !matches!(self.formula(id).role, Role::Function(_)))
    }

    /// The expression that `expr` stands for, if it is only a name or a call for another.
    pub fn meant_by(&self, mut expr: ExprId) -> ExprId {
        loop {
            expr = match self.kind(expr) {
                ExprKind::Name(name) if let Some(&id) = self.ids.get(name) => {
                    self.formula(id).root()
                }
                ExprKind::Same(inner) => *inner,
                _ => return expr,
            };
        }
    }

    /// All of its file before `span`, and all after.
    pub fn text_around(&self, span: Span) -> (&str, &str) {
        let file = self.files.file(span);
        let range = file.range(span);
        (&file.text()[..range.start], &file.text()[range.end..])
    }

    pub fn is_constant(&self, name: &str) -> bool {
        name == "pi" && !self.ids.contains_key(name)
    }
}
