//! One thread's means of scoring.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use super::binding::{bind, bind_params};
use super::cutoff::{Cutoff, Stop};
use super::execution::Execution;
use super::text::text_at;
use super::{Route, Scores, Scratch};
use crate::schema::InputId;
use crate::{Batch, Formulas, ScoreError};

/// The working memory for scoring, of which each thread needs its own. It serves any
/// [`Formulas`], and once it has seen a batch as large, it allocates nothing.
#[derive(Default)]
pub struct Scorer {
    pub(crate) work: Work,
    /// For the base's scores, while an overlay's are compared with them.
    pub(crate) spare: Work,
}

/// The memory of one run, and what the latest run has left there.
#[derive(Default)]
pub struct Work {
    pub scratch: Scratch,
    pub kernel: usize,
    pub len: usize,
    pub stop: Option<Stop>,
}

/// Formulas, with the code that they had when a request began.
pub struct Running {
    pub formulas: Formulas,
    pub route: Arc<Route>,
}

/// One that has succeeded.
pub struct Attempt(Running);

impl Scorer {
    /// A scorer with no memory yet.
    pub fn new() -> Scorer {
        Scorer::default()
    }

    /// One that `stop` stops.
    #[doc(hidden)]
    pub fn stopped_by(stop: &Stop) -> Scorer {
        Scorer { work: Work { stop: Some(stop.clone()), ..Work::default() }, ..Scorer::default() }
    }

    /// Computes every output for every item.
    pub fn score(
        &mut self,
        formulas: &Formulas,
        batch: &Batch<'_>,
    ) -> Result<Scores<'_>, ScoreError> {
        let running = formulas.running();
        self.work.run(&running, batch, None)?;
        Ok(Scores::new(running, &self.work))
    }

    /// Scores a batch in which nothing is missing, if the formulas' own loop can tell that no input is NaN either.
    /// A search beforehand would take longer than most formulas do, as it waits for memory with nothing to compute.
    #[doc(hidden)]
    pub fn attempt(&mut self, formulas: &Formulas, batch: &Batch<'_>) -> Option<Attempt> {
        let running = formulas.running();
        (formulas.0.schema.refuses_nan && !running.route.compiled.plans[0].has_costly_work)
            .then_some(())?;
        self.work.run(&running, batch, None).ok()?;
        (self.work.kernel == 0).then_some(Attempt(running))
    }

    /// Those of `attempt`, which must be its latest.
    #[doc(hidden)]
    pub fn scores_of(&self, attempt: Attempt) -> Scores<'_> {
        Scores::new(attempt.0, &self.work)
    }
}

impl fmt::Debug for Scorer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scorer").finish_non_exhaustive()
    }
}

impl Work {
    /// Runs the first kernel if nothing is missing, and otherwise the last.
    pub fn run(
        &mut self,
        Running { formulas, route }: &Running,
        batch: &Batch<'_>,
        deadline: Option<Instant>,
    ) -> Result<(), ScoreError> {
        let (source, schema, code) = (formulas.source(), &*formulas.0.schema, &route.compiled.code);
        bind_params(source.outline(), batch, &mut self.scratch.params)?;
        let has_missing = bind(schema, &formulas.0.inputs, batch, &mut self.scratch.bound)?;
        (self.kernel, self.len) = (if has_missing { route.paths.len() - 1 } else { 0 }, batch.len);
        let uses_vectors = formulas.is_jit_enabled();
        code.with_instance(uses_vectors, |instance| {
            let execution = Execution {
                source,
                schema,
                plan: &route.compiled.plans[self.kernel],
                path: &route.paths[self.kernel],
                entries: &code.entries[self.kernel],
                scratch: &mut self.scratch,
                batch,
                instance,
                cutoff: Cutoff { deadline, stop: self.stop.as_ref() },
                uses_vectors,
            };
            execution.run()
        })
    }

    /// The text that `input` has for `item`.
    pub fn text(
        &mut self,
        formulas: &Formulas,
        batch: &Batch<'_>,
        input: InputId,
        item: usize,
    ) -> Result<String, ScoreError> {
        let schema = &*formulas.0.schema;
        bind(schema, &[input], batch, &mut self.scratch.bound)?;
        assert!(item < batch.len && schema.input(input).ty == crate::Type::Text);
        // SAFETY: the two statements above see to all that it asks.
        let text = unsafe {
            text_at(schema, schema.input(input), self.scratch.bound[input.0], batch, item)
        };
        Ok(String::from_utf8_lossy(text).into_owned())
    }
}
