//! Loading formulas, on the sample items if there are any, for their problems and their values.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use dsvm::{Diagnostics, Resolver};
use dsvm_columns::Failure;
use dsvm_compiler::source::SourceMap;
use dsvm_compiler::tooling::{Role, Target, Use};
use dsvm_formula::tooling::{name_of, syntax_errors};
use dsvm_formula::{Formulas, Source};
use dsvm_items::Samples;

use super::statements::{Head, statements};
use crate::{Analysis, Problem, offsets};

/// A hover shows the values of this many items.
const SHOWN_ITEMS: usize = 5;

#[derive(Default)]
pub struct Trial {
    pub(crate) problems: Vec<Problem>,
    /// The formulas, without those that have syntax errors, if they could be read.
    source: Option<Source>,
    /// The sample, if it could be opened.
    samples: Option<Samples>,
    /// Whether the formulas are loaded for it.
    is_loaded: bool,
    has_syntax_errors: bool,
}

impl Trial {
    /// The formulas and the sample, if both could be read whole.
    pub fn whole(&self) -> Option<(&Source, &Samples)> {
        self.source.as_ref().zip(self.samples.as_ref()).filter(|_| !self.has_syntax_errors)
    }
}

struct Shared(Arc<dyn Resolver>);

impl Resolver for Shared {
    fn resolve(&self, importer: &str, path: &str) -> io::Result<String> {
        self.0.resolve(importer, path)
    }

    fn read(&self, name: &str) -> io::Result<String> {
        self.0.read(name)
    }

    fn read_model(&self, name: &str, most: usize) -> io::Result<Vec<u8>> {
        self.0.read_model(name, most)
    }
}

fn problems_of(diagnostics: &Diagnostics) -> Vec<Problem> {
    let (sources, list) = diagnostics.parts();
    list.iter().map(|it| Problem::of(it, sources)).collect()
}

/// The text with spaces in place of each statement that has a syntax error, those errors, and the names that are lost.
fn without_broken(name: &str, text: &str) -> (String, Vec<Problem>, Vec<String>) {
    let mut sources = SourceMap::default();
    let (errors, mut text) = (syntax_errors(sources.add(name, text)), text.to_owned());
    let (all, mut lost) = (statements(&sources.files()[0]), Vec::new());
    for error in &errors {
        let Some(broken) = all.iter().rfind(|it| it.span().start <= error.span.start) else {
            continue;
        };
        let range = offsets(broken.span());
        text.replace_range(range.clone(), &" ".repeat(range.len()));
        lost.extend(match broken.head() {
            Head::Definition { name, .. } => name_of(name),
            _ => name_of(broken.tokens[0]),
        });
    }
    (text, errors.iter().map(|it| Problem::of(it, &sources)).collect(), lost)
}

impl Analysis {
    /// For formulas.
    pub fn trial(&self) -> &Trial {
        self.trial.get_or_init(|| {
            let (text, syntax_errors, lost) = without_broken(&self.name, &self.text);
            let mut trial =
                Trial { has_syntax_errors: !syntax_errors.is_empty(), ..Trial::default() };
            let mut problems = match self.load(&text, &mut trial) {
                Ok(warnings) => {
                    warnings.into_iter().map(|it| Problem::without_place(false, it)).collect()
                }
                Err(Failure::Diagnosed(errors)) => problems_of(&errors),
                Err(other) => vec![Problem::without_place(true, other.to_string())],
            };
            // What is left has other outputs and other inputs than the whole would.
            let may_follow = |it: &Problem| {
                it.location.is_none()
                    || ["output", "has no formulas", "expected "]
                        .iter()
                        .any(|words| it.message.contains(words))
                    || lost.iter().any(|name| it.message.contains(&format!("`{name}`")))
            };
            problems.retain(|it| syntax_errors.is_empty() || !may_follow(it));
            Trial { problems: [syntax_errors, problems].concat(), ..trial }
        })
    }

    /// Gives the warnings.
    fn load(&self, text: &str, trial: &mut Trial) -> Result<BTreeSet<String>, Failure> {
        let mut engine = self.context.host.stand_in();
        engine.set_resolver(Shared(Arc::clone(&self.context.resolver)));
        let base = self.context.base.as_ref().map(|it| Source::parse(&engine, &it.name, &it.text));
        let base = base.transpose().map_err(Failure::Diagnosed)?;
        let source = match &base {
            Some(base) => base.with_overlay(&self.name, text),
            None => Source::parse(&engine, &self.name, text),
        };
        let source = &*trial.source.insert(source.map_err(Failure::Diagnosed)?);
        let Some(open) = &self.context.samples else {
            Formulas::load(source, &source.assumed_schema()).map_err(Failure::Diagnosed)?;
            return Ok(BTreeSet::new());
        };
        let sources: Vec<_> = [source].into_iter().chain(&base).collect();
        let samples = trial.samples.insert(open(&sources)?);
        samples.load(&sources)?;
        trial.is_loaded = true;
        Ok(samples.warnings().collect())
    }

    /// Those of the formula or the input that `uses` are the meanings of.
    pub(crate) fn sample_values(&self, uses: &[Use]) -> Vec<String> {
        let (Use { span, entity }, Trial { samples: Some(samples), is_loaded: true, .. }) =
            (&uses[0], self.trial())
        else {
            return Vec::new();
        };
        if entity.role == Role::Function || entity.detail.starts_with("parameter ") {
            return Vec::new();
        }
        let name = self.sources().text(*span).trim_matches('`');
        // What an overlay has replaced and still uses has a name of its own.
        let replaced = match entity.target {
            Target::Source(definition) => {
                format!("{name} ({})", self.sources().file(definition).name())
            }
            _ => format!("{name} (input)"),
        };
        let value = |item| {
            let explanation = samples.explain(item).ok()?;
            Some(explanation.value(&replaced).or(explanation.value(name))?.to_string())
        };
        (0..samples.table.len().min(SHOWN_ITEMS)).map_while(value).collect()
    }
}
