//! Loads formulas for the types that the data turns out to have.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::ArrayRef;
use dsvm::background::Lock;
use dsvm_formula::{
    Batch, Explanation, Formulas, Need, Schema, Scope, Scorer, Scores, Shape, Source, Type, Usage,
};
use foldhash::HashSet;

use crate::lending::{Lent, Nan, Part};
use crate::typed::{Expected, Typed, holds_text};
use crate::{Failure, Places, suggestion};

/// For how many sets of types the formulas are kept.
const MOST_LOADED: usize = 16;

/// The data for one of the [needs](Loader::needs).
pub struct Input {
    /// An input of the request has one value.
    pub scope: Scope,
    pub values: ArrayRef,
    /// Its doubles beyond 2^53 stand for integers that they do not hold.
    pub has_rounded_integers: bool,
}

impl Input {
    pub fn new(scope: Scope, values: ArrayRef) -> Input {
        Input { scope, values, has_rounded_integers: false }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct InputType {
    need: usize,
    scope: Scope,
    shape: Shape,
    ty: Type,
    has_rounded_integers: bool,
}

pub struct Loader {
    source: Source,
    needs: Arc<[Need]>,
    uses_batch_functions: bool,
    loaded: Lock<Vec<(Vec<InputType>, Formulas)>>,
}

/// The inputs of some items, and formulas that fit their types.
pub struct Columns {
    pub formulas: Formulas,
    /// Those that are set. The others have their defaults.
    pub params: Vec<(String, Option<f64>)>,
    needs: Arc<[Need]>,
    inputs: Vec<(InputType, Typed)>,
    /// Until then, batches are scored with no search for NaN beforehand.
    may_have_gaps: AtomicBool,
}

impl Loader {
    pub fn new(source: &Source) -> Loader {
        let (needs, uses_batch_functions) = (source.needs().into(), source.uses_batch_functions());
        Loader { source: source.clone(), needs, uses_batch_functions, loaded: Lock::default() }
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn needs(&self) -> &[Need] {
        &self.needs
    }

    /// The source's answer, which takes a while to find.
    pub fn uses_batch_functions(&self) -> bool {
        self.uses_batch_functions
    }

    /// Whether any types have fitted yet.
    pub fn has_loaded(&self) -> bool {
        !self.loaded.lock().is_empty()
    }

    /// `inputs` has an entry for each need. One that is none is reported with its place in the formulas.
    ///
    /// With the names of all the data's `columns`, a message can suggest one, or say that a formula hides it.
    pub fn load(
        &self,
        inputs: Vec<Option<Input>>,
        columns: impl FnOnce() -> Vec<String>,
        places: Places<'_>,
    ) -> Result<Columns, Failure> {
        let is_text = |input: &Option<Input>| {
            input.as_ref().is_some_and(|it| holds_text(it.values.data_type()))
        };
        let text_usages =
            self.needs.iter().zip(&inputs).filter(|it| is_text(it.1)).map(|it| it.0.usage());
        let text_groups: HashSet<_> = text_usages
            .filter_map(
                |usage| if let Usage::Either { group } = usage { Some(group) } else { None },
            )
            .collect();
        let mut typed = Vec::with_capacity(inputs.len());
        for (need, input) in inputs.into_iter().enumerate() {
            let Some(Input { scope, values, has_rounded_integers }) = input else { continue };
            let usage = self.needs[need].usage();
            let is_compared_with_text =
                matches!(usage, Usage::Either { group } if text_groups.contains(&group));
            let expected = Expected::new(&self.needs[need], is_compared_with_text);
            let values = Typed::new(&values, expected, places).map_err(|problem| {
                let kind = if scope == Scope::Item { "column" } else { "input" };
                Failure::Refused(format!("{kind} `{}`: {problem}", self.needs[need].name()))
            })?;
            let (shape, ty) = values.ty();
            let has_rounded_integers = has_rounded_integers && ty == Type::F64;
            typed.push((InputType { need, scope, shape, ty, has_rounded_integers }, values));
        }
        let formulas = self.formulas(typed.iter().map(|it| it.0).collect(), columns)?;
        let may_have_gaps =
            typed.iter().any(|it| it.1.nulls.as_ref().is_some_and(|it| it.null_count() > 0)).into();
        Ok(Columns {
            formulas,
            params: Vec::new(),
            needs: Arc::clone(&self.needs),
            inputs: typed,
            may_have_gaps,
        })
    }

    fn formulas(
        &self,
        types: Vec<InputType>,
        columns: impl FnOnce() -> Vec<String>,
    ) -> Result<Formulas, Failure> {
        if let Some((_, formulas)) = self.loaded.lock().iter().find(|it| it.0 == types) {
            return Ok(formulas.clone());
        }
        let source = &self.source;
        let is_old_score = |name: &str| {
            source.outputs().any(|output| output == name)
                || source.definition(name).is_some()
                    && source.definitions().all(|needed| needed.name() != name)
        };
        let mut schema = Schema::new().refusing_nan();
        for name in
            columns().iter().filter(|it| !it.contains(char::is_control) && !is_old_score(it))
        {
            schema = schema.item(name, Type::Text);
        }
        for input in &types {
            let name = self.needs[input.need].name();
            schema = schema.input_of(name, input.scope, input.shape, input.ty);
            if input.has_rounded_integers {
                schema = schema.with_rounded_integers(name);
            }
        }
        let formulas = Formulas::load(source, &schema)?;
        let mut loaded = self.loaded.lock();
        loaded.truncate(MOST_LOADED - 1);
        loaded.insert(0, (types, formulas.clone()));
        Ok(formulas)
    }
}

impl Columns {
    pub fn lend(&self, rows: Range<usize>) -> Lent<'_> {
        self.lend_with(rows, Nan::Marked)
    }

    fn lend_with(&self, rows: Range<usize>, nan: Nan) -> Lent<'_> {
        let parts = self.inputs.iter().map(|(input, typed)| {
            (self.needs[input.need].name(), Part::new(typed, input.scope, rows.clone(), nan))
        });
        Lent { parts: parts.collect(), params: &self.params }
    }

    /// Scores `rows` as one batch.
    pub fn score<'s>(
        &self,
        scorer: &'s mut Scorer,
        rows: Range<usize>,
        places: Places<'_>,
    ) -> Result<Scores<'s>, Failure> {
        if !self.may_have_gaps.load(Ordering::Relaxed) {
            let lent = self.lend_with(rows.clone(), Nan::Unmarked);
            match scorer.attempt(&self.formulas, &Batch::new(rows.len(), &lent.inputs())) {
                Some(attempt) => return Ok(scorer.scores_of(attempt)),
                None => self.may_have_gaps.store(true, Ordering::Relaxed),
            }
        }
        let lent = self.lend(rows.clone());
        let scores = scorer.score(&self.formulas, &Batch::new(rows.len(), &lent.inputs()));
        scores.map_err(|error| Failure::of_batch(&error, rows.start, places))
    }

    /// Explains `row`, which is one of `request`.
    pub fn explain(
        &self,
        scorer: Scorer,
        (request, row): (Range<usize>, usize),
        places: Places<'_>,
    ) -> Result<Explanation, Failure> {
        let rows =
            if self.formulas.source().uses_batch_functions() { request } else { row..row + 1 };
        let lent = self.lend(rows.clone());
        let inputs = lent.inputs();
        let explanation =
            self.formulas.explain_with(scorer, &Batch::new(rows.len(), &inputs), row - rows.start);
        explanation.map_err(|error| Failure::of_batch(&error, rows.start, places))
    }
}

/// Refuses a setting that is repeated, or that none of the `sources` reads, with its name and the cause.
/// Give the base beside an overlay, so that one set of settings serves both.
pub fn check_settings<'a>(names: &[&'a str], sources: &[&Source]) -> Result<(), (&'a str, String)> {
    let needs: Vec<Need> = sources.iter().flat_map(|source| source.needs()).collect();
    let settable = || {
        let params = sources.iter().flat_map(|it| it.params()).map(|it| it.name);
        needs.iter().map(Need::name).chain(params)
    };
    let is_formula =
        |name| sources.iter().any(|it| it.definition(name).is_some_and(|it| !it.is_param()));
    for (at, &name) in names.iter().enumerate() {
        let problem = if names[..at].contains(&name) {
            "it is given twice".to_owned()
        } else if settable().any(|it| it == name) {
            continue;
        } else if is_formula(name) {
            "that is a formula, not an input; an overlay can replace it, or you can make it a `param`".to_owned()
        } else {
            format!("no output reads it{}", suggestion(name, settable()))
        };
        return Err((name, problem));
    }
    Ok(())
}
