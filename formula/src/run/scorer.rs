//! One thread's means of scoring.

use std::fmt;
use std::time::Instant;

use super::binding::{bind, bind_params};
use super::execution::Execution;
use super::text::text_at;
use super::{Compiled, Scores, Scratch};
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
}

impl Scorer {
    /// A scorer with no memory yet.
    pub fn new() -> Scorer {
        Scorer::default()
    }

    /// Computes every output for every item.
    pub fn score(
        &mut self,
        formulas: &Formulas,
        batch: &Batch<'_>,
    ) -> Result<Scores<'_>, ScoreError> {
        self.work.run(formulas, &formulas.0.compiled, batch, None)?;
        Ok(Scores::new(formulas.clone(), &self.work))
    }
}

impl fmt::Debug for Scorer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scorer").finish_non_exhaustive()
    }
}

impl Work {
    /// Runs the first kernel of `compiled` if nothing is missing, and otherwise the last.
    pub fn run(
        &mut self,
        formulas: &Formulas,
        compiled: &Compiled,
        batch: &Batch<'_>,
        deadline: Option<Instant>,
    ) -> Result<(), ScoreError> {
        let (parsed, schema) = (&*formulas.0.source.0, &*formulas.0.schema);
        bind_params(parsed, batch, &mut self.scratch.params)?;
        let has_missing = bind(schema, &formulas.0.inputs, batch, &mut self.scratch.bound)?;
        (self.kernel, self.len) =
            (if has_missing { compiled.kernels.len() - 1 } else { 0 }, batch.len);
        let (kernel, scratch) = (&compiled.kernels[self.kernel], &mut self.scratch);
        let uses_vectors = formulas.is_jit_enabled();
        compiled.with_instance(uses_vectors, |instance| {
            Execution { parsed, schema, kernel, scratch, batch, instance, deadline, uses_vectors }
                .run()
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
