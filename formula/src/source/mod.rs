//! A base file, and any overlays, checked as far as they can be without a schema.

mod definition;
mod expansion;
mod files;
mod functions;
mod layers;
mod order;
mod usage;

use std::fmt;
use std::sync::Arc;

use dsvm::{Diagnostics, Engine};
use dsvm_compiler::diagnostic::{self, Diagnostic};
use dsvm_compiler::source::{SourceMap, Span};
use foldhash::HashMap;

pub use self::definition::{Definition, Param};
use self::files::Reader;
pub(crate) use self::functions::{Functions, Signature};
use self::order::Outputs;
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
pub struct Source(pub(crate) Arc<Parsed>);

/// A position in [`Syntax::formulas`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FormulaId(pub usize);

pub(crate) struct Parsed {
    pub engine: Arc<Engine>,
    pub files: Arc<SourceMap>,
    /// The position in `files` of the base, and of each overlay.
    layers: Vec<usize>,
    name: String,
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
        let request = Request {
            texts: &[(name, text)],
            outputs: Outputs::Default,
            logged: &[],
            parent: None,
        };
        Parsed::read(Arc::new(engine.clone()), request)
    }

    /// The base with the definitions of `text` in place of its own. The outputs stay the same, and
    /// they must use all of `text`.
    pub fn with_overlay(&self, name: &str, text: &str) -> Result<Source, Diagnostics> {
        self.with_layers(&[(name, text)])
    }

    /// The base with several overlays, each a name and a text, applied in order. Each must also load
    /// on the base alone.
    pub fn with_layers(&self, overlays: &[(&str, &str)]) -> Result<Source, Diagnostics> {
        if overlays.len() > limits::LAYERS {
            return Err(self
                .0
                .failure(&format_args!("there are more than {} overlays", limits::LAYERS)));
        }
        if overlays.len() > 1 {
            overlays
                .iter()
                .try_for_each(|&(name, text)| self.with_overlay(name, text).map(drop))?;
        }
        let texts = [&self.0.texts()[..1], overlays].concat();
        self.again(&texts, Outputs::SameAs(self), &self.0.logged)
    }

    /// The same formulas with other outputs, of which the first ranks. They must use all of an
    /// overlay.
    pub fn with_outputs(&self, outputs: &[&str]) -> Result<Source, Diagnostics> {
        self.again(&self.0.texts(), Outputs::Named(outputs), &[])
    }

    /// The same formulas, with each of `names` as a further output in every version that defines it,
    /// which may be an overlay alone. These are values to log: one that is not finite causes no fallback.
    pub fn with_logged(&self, names: &[&str]) -> Result<Source, Diagnostics> {
        let names: Vec<_> = names.iter().map(|&name| name.to_owned()).collect();
        self.again(&self.0.texts(), Outputs::SameAs(self), &names)
    }

    fn again(
        &self,
        texts: &[(&str, &str)],
        outputs: Outputs<'_>,
        logged: &[String],
    ) -> Result<Source, Diagnostics> {
        Parsed::read(
            Arc::clone(&self.0.engine),
            Request { texts, outputs, logged, parent: Some(&self.0) },
        )
    }

    /// The name of the base if there is no overlay, and otherwise those of the overlays with `+` between.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The name of the base, and then that of each overlay.
    pub fn versions(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.layers.iter().map(|&file| self.0.files.files()[file].name())
    }

    /// The names of the outputs: those that the caller named, or else `score`, if there is such a
    /// formula, and then each formula that no other uses. Those that are [logged](Source::with_logged) follow.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.outputs.iter().map(|&id| &*self.0.formula(id).name)
    }

    /// The output that ranks the items, which is always the first: the first that the caller named,
    /// or else `score`, or else the only one. Among several others there is none, until the caller
    /// [chooses](Source::with_outputs).
    pub fn ranked_by(&self) -> Option<&str> {
        self.outputs().next().filter(|_| self.0.first_output_ranks)
    }

    /// The formulas, functions and `param`s that the outputs need, and the drops, each after those that it uses.
    pub fn definitions(&self) -> impl Iterator<Item = Definition<'_>> {
        self.0.needed.iter().map(|&id| Definition { parsed: &self.0, id })
    }

    /// The formula called `name`, needed or not.
    pub fn definition(&self, name: &str) -> Option<Definition<'_>> {
        let function = || self.0.function_ids.get(name.strip_suffix("()")?);
        self.0.ids.get(name).or_else(function).map(|&id| Definition { parsed: &self.0, id })
    }

    /// The `param`s that the outputs need.
    pub fn params(&self) -> impl ExactSizeIterator<Item = Param<'_>> {
        self.0.params.iter().map(|&id| Param::of(self.0.formula(id)))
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
    /// A version of the same base, whose imported formulas are not read again.
    parent: Option<&'a Parsed>,
}

impl Parsed {
    fn read(
        engine: Arc<Engine>,
        Request { texts, outputs, logged, parent }: Request<'_>,
    ) -> Result<Source, Diagnostics> {
        let mut reader = Reader::new(&engine, parent);
        let layers = texts
            .iter()
            .enumerate()
            .map(|(layer, &(name, text))| reader.read_layer(layer, name, text))
            .collect();
        let Reader { files, syntax, errors, .. } = reader;
        let names: Vec<_> = texts[usize::from(texts.len() > 1)..].iter().map(|it| it.0).collect();
        let mut parsed = Parsed {
            engine,
            files: Arc::new(files),
            layers,
            name: names.join("+"),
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
        Ok(Source(Arc::new(parsed)))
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
