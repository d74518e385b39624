//! One thread's means of running models.

use std::fmt;

use crate::blocks::{self, Kernel, Workspace};
use crate::{Items, Model, walk};

/// The working memory for running models, of which each thread needs its own. It serves any
/// [`Model`], and once it has seen a batch as large, it allocates nothing.
#[derive(Default)]
pub struct Predictor {
    kernel: Kernel,
    blocks: Workspace,
    keys: Vec<i64>,
    scores: Vec<f64>,
}

/// Which of its scores a model is to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Score {
    /// The sum of the trees.
    Raw,
    /// That through the objective's link, such as a probability.
    Prediction,
}

impl Predictor {
    /// A predictor with no memory yet, and the best kernel of this processor.
    pub fn new() -> Predictor {
        Predictor::default()
    }

    /// Chooses the kernel. All give the same bits.
    pub fn set_kernel(&mut self, kernel: Kernel) -> &mut Predictor {
        self.kernel = kernel;
        self
    }

    /// What the library's `predict` gives: all the [outputs](Model::outputs) of one item after another.
    ///
    /// # Panics
    /// If `items` lack a feature that the model uses.
    pub fn predict(&mut self, model: &Model, items: &impl Items) -> &[f64] {
        self.score_while(model, items, Score::Prediction, || true).unwrap_or_default()
    }

    /// The same before the objective's link.
    pub fn raw_scores(&mut self, model: &Model, items: &impl Items) -> &[f64] {
        self.score_while(model, items, Score::Raw, || true).unwrap_or_default()
    }

    /// Either of those, or none if `may_go_on` ever says no. It is asked after every 256 items at the most.
    pub fn score_while(
        &mut self,
        model: &Model,
        items: &impl Items,
        score: Score,
        mut may_go_on: impl FnMut() -> bool,
    ) -> Option<&[f64]> {
        let (count, outputs, mut start) = (items.count(), model.outputs(), 0);
        self.scores.resize(self.scores.len().max(count * outputs), 0.0);
        while start < count {
            let tables = model.tables.as_ref().filter(|_| count - start >= blocks::FEWEST_ITEMS);
            let part = start..count.min(start + tables.map_or(walk::ITEMS, |_| blocks::ITEMS));
            let scores = &mut self.scores[part.start * outputs..part.end * outputs];
            start = part.end;
            match tables {
                Some(tables) => {
                    self.blocks.score(self.kernel, (&model.forest, tables), items, part, scores)
                }
                None => walk::score(&model.forest, items, part, &mut self.keys, scores),
            }
            if score == Score::Prediction {
                model.link.apply(model.library, scores, outputs);
            }
            if start < count && !may_go_on() {
                return None;
            }
        }
        Some(&self.scores[..count * outputs])
    }
}

impl fmt::Debug for Predictor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Predictor").field("kernel", &self.kernel).finish_non_exhaustive()
    }
}
