//! A base file, and perhaps an overlay, checked as far as they can be without a schema.

mod functions;
mod order;
mod usage;

use std::fmt;
use std::sync::Arc;

use dsvm::{Diagnostics, Engine};
use dsvm_compiler::diagnostic::{self, Diagnostic};
use dsvm_compiler::source::{SourceMap, Span};
use foldhash::HashMap;

pub(crate) use self::functions::{Functions, Signature};
use self::order::Outputs;
pub use self::usage::{Need, Usage};
use crate::limits;
use crate::syntax::{self, Expr, ExprKind, Formula, Syntax};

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
    pub syntax: Syntax,
    /// The formula in force for each name: the overlay's, where both have one.
    pub ids: HashMap<String, FormulaId>,
    /// How many of the formulas are the base's. They come first.
    pub base_count: usize,
    pub outputs: Vec<FormulaId>,
    /// Whether the first output is known to be the one that ranks.
    pub first_output_ranks: bool,
    /// What the outputs need, each after those that it uses.
    pub needed: Vec<FormulaId>,
    pub functions: Functions,
}

/// One formula of a [`Source`].
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    parsed: &'a Parsed,
    id: FormulaId,
}

impl Source {
    /// Reads `text`, which messages call `name`.
    ///
    /// Formulas may call the functions that `engine` has registered, and import the scripts that its
    /// resolver finds. They run by its settings.
    pub fn parse(engine: &Engine, name: &str, text: &str) -> Result<Source, Diagnostics> {
        Parsed::read(Arc::new(engine.clone()), &[(name, text)], Outputs::Default)
    }

    /// The base with the definitions of `text` in place of its own. The outputs stay the same, and
    /// they must use all of `text`.
    pub fn with_overlay(&self, name: &str, text: &str) -> Result<Source, Diagnostics> {
        let base = &self.0.files.files()[0];
        let texts = [(base.name(), base.text()), (name, text)];
        Parsed::read(Arc::clone(&self.0.engine), &texts, Outputs::SameAs(self))
    }

    /// The same formulas with other outputs, of which the first ranks. They must use all of an
    /// overlay.
    pub fn with_outputs(&self, outputs: &[&str]) -> Result<Source, Diagnostics> {
        let files: Vec<_> =
            self.0.files.files().iter().map(|file| (file.name(), file.text())).collect();
        Parsed::read(Arc::clone(&self.0.engine), &files, Outputs::Named(outputs))
    }

    /// The name of the overlay, or of the base if there is none.
    pub fn name(&self) -> &str {
        self.0.files.files().last().map_or("", |file| file.name())
    }

    /// The names of the outputs: those that the caller named, or else `score`, if there is such a
    /// formula, and then each formula that no other uses.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.outputs.iter().map(|&id| &*self.0.formula(id).name)
    }

    /// The output that ranks the items, which is always the first: the first that the caller named,
    /// or else `score`, or else the only one. Among several others there is none, until the caller
    /// [chooses](Source::with_outputs).
    pub fn ranked_by(&self) -> Option<&str> {
        self.outputs().next().filter(|_| self.0.first_output_ranks)
    }

    /// The formulas that the outputs need, each after those that it uses.
    pub fn definitions(&self) -> impl Iterator<Item = Definition<'_>> {
        self.0.needed.iter().map(|&id| Definition { parsed: &self.0, id })
    }

    /// The formula called `name`, needed or not.
    pub fn definition(&self, name: &str) -> Option<Definition<'_>> {
        self.0.ids.get(name).map(|&id| Definition { parsed: &self.0, id })
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name()).finish()
    }
}

impl<'a> Definition<'a> {
    /// What it defines.
    pub fn name(&self) -> &'a str {
        &self.parsed.formula(self.id).name
    }

    /// Its expression, as written.
    pub fn text(&self) -> &'a str {
        let span = self.parsed.syntax.exprs[self.parsed.formula(self.id).root().0].span;
        self.parsed.files.text(span)
    }

    /// The formulas and inputs that it names, each once.
    pub fn uses(&self) -> Vec<&'a str> {
        let mut seen = foldhash::HashSet::default();
        let names = self.parsed.names_in(self.id).map(|(name, _)| name);
        names.filter(|name| !self.parsed.is_constant(name) && seen.insert(*name)).collect()
    }

    /// The line of its file on which it starts, from 1.
    pub fn line(&self) -> usize {
        self.parsed.files.line(self.parsed.formula(self.id).name_span)
    }

    /// Whether it is the overlay's.
    pub fn is_overlaid(&self) -> bool {
        self.id.0 >= self.parsed.base_count
    }
}

impl fmt::Debug for Definition<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.name(), self.text())
    }
}

impl Parsed {
    fn read(
        engine: Arc<Engine>,
        texts: &[(&str, &str)],
        outputs: Outputs<'_>,
    ) -> Result<Source, Diagnostics> {
        let (mut files, mut syntax) = (SourceMap::default(), Syntax::default());
        let (mut errors, mut counts) = (diagnostic::Diagnostics::default(), Vec::new());
        for &(name, text) in texts {
            let (before, is_too_long) = (syntax.formulas.len(), text.len() > limits::FILE_BYTES);
            let file = files.add(name, if is_too_long { "" } else { text });
            syntax::parse(file, &mut syntax, &mut errors);
            counts.push(syntax.formulas.len() - before);
            if syntax.formulas.len() == before && !errors.has_errors() {
                let problem = match is_too_long {
                    true => format!("is longer than {} bytes", limits::FILE_BYTES),
                    false => "has no formulas".to_owned(),
                };
                errors.report(Diagnostic::error(file.span(0..0), format!("`{name}` {problem}")));
            }
        }
        let mut parsed = Parsed {
            engine,
            files: Arc::new(files),
            syntax,
            ids: HashMap::default(),
            base_count: counts[0],
            outputs: Vec::new(),
            first_output_ranks: false,
            needed: Vec::new(),
            functions: Functions::default(),
        };
        parsed.refuse_if_any(errors)?;
        parsed.arrange(outputs)?;
        parsed.refuse_idle_overlay()?;
        parsed.functions = Functions::find(&parsed)?;
        Ok(Source(Arc::new(parsed)))
    }

    pub fn refuse_if_any(&self, errors: diagnostic::Diagnostics) -> Result<(), Diagnostics> {
        match errors.has_errors() {
            true => Err(Diagnostics::new(Arc::clone(&self.files), errors.into_sorted())),
            false => Ok(()),
        }
    }

    /// An error that has no better place than the top of the latest file.
    pub fn failure(&self, cause: &dyn fmt::Display) -> Diagnostics {
        let top = self.files.files().last().map_or(Span::default(), |file| file.span(0..0));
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

    /// The formulas, inputs and constants that a formula names.
    pub fn names_in(&self, id: FormulaId) -> impl Iterator<Item = (&str, Span)> {
        self.exprs(id).iter().filter_map(|expr| match &expr.kind {
            ExprKind::Name(name) => Some((&**name, expr.span)),
            _ => None,
        })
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
