//! Runs XGBoost and LightGBM models, with the libraries' raw scores in every bit.
//!
//! ```
//! use dsvm_model::{Matrix, Model, Predictor};
//!
//! let model = Model::lightgbm(include_bytes!("../tests/fixtures/lightgbm-binary.txt"))?;
//! assert_eq!(model.features()[0].name(), "x");
//!
//! let rows = [0.5_f32, f32::NAN, 0.0, 3.0, -1.0, 0.25, 1.0, 7.0];
//! let mut predictor = Predictor::new();
//! let probabilities = predictor.predict(&model, &Matrix::new(&rows, 4));
//! assert!(probabilities.len() == 2 && probabilities.iter().all(|it| (0.0..1.0).contains(it)));
//! # Ok::<(), dsvm_model::ModelError>(())
//! ```
//!
//! A [`Model`] never changes, and threads share it. A [`Predictor`] has the working memory of one
//! thread, and reads any [`Items`].

mod blocks;
mod contributions;
mod feature;
mod forest;
mod items;
mod limits;
mod link;
mod predictor;
mod read;
mod walk;

use std::fmt;

pub use self::blocks::Kernel;
use self::blocks::Tables;
pub use self::contributions::Contributions;
pub use self::feature::{Categories, Feature};
use self::forest::Forest;
pub use self::items::{Column, Items, Matrix, Real, Spare};
pub use self::limits::FILE_BYTES;
use self::link::Link;
pub use self::predictor::{Predictor, Score};

/// A trained ensemble of trees.
pub struct Model {
    library: Library,
    features: Vec<Feature>,
    forest: Forest,
    link: Link,
    /// None if its trees can only be walked.
    tables: Option<Tables>,
}

/// What trained a model. That decides how it rounds, and what a category is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Library {
    /// It compares and adds as `double`s.
    LightGbm,
    /// It compares and adds as `float`s.
    XgBoost,
}

/// A file is no model, is damaged, or has something that cannot be reproduced.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ModelError(String);

impl Model {
    /// Reads the text that LightGBM's `save_model` writes.
    pub fn lightgbm(file: &[u8]) -> Result<Model, ModelError> {
        Model::read(Library::LightGbm, file)
    }

    /// Reads the JSON or the UBJSON that XGBoost's `save_model` writes.
    pub fn xgboost(file: &[u8]) -> Result<Model, ModelError> {
        Model::read(Library::XgBoost, file)
    }

    /// Reads a file of `library`.
    pub fn read(library: Library, file: &[u8]) -> Result<Model, ModelError> {
        let (mut features, forest, link) = read::model(library, file).map_err(ModelError)?;
        forest.features_in_use().for_each(|at| features[at].is_used = true);
        Ok(Model { library, features, tables: Tables::of(&forest), forest, link })
    }

    /// Every feature that it was trained with, in order.
    pub fn features(&self) -> &[Feature] {
        &self.features
    }

    /// How many scores it gives each item: one for each class or target, and one for two classes.
    pub fn outputs(&self) -> usize {
        self.forest.base.len()
    }

    /// What trained it.
    pub fn library(&self) -> Library {
        self.library
    }

    /// Each feature's part in one raw score of `item`, by TreeSHAP. Linear trees have none.
    ///
    /// # Panics
    /// If there is no such item or output.
    pub fn contributions(
        &self,
        items: &impl Items,
        item: usize,
        output: usize,
    ) -> Option<Contributions> {
        contributions::of(self, items, item, output)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let trees = self.forest.trees.len();
        f.debug_struct("Model")
            .field("library", &self.library)
            .field("trees", &trees)
            .finish_non_exhaustive()
    }
}
