//! The text of an experiment, as requests carry it.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::{Arc, LazyLock};

/// Formulas to put on top of a base. Two with the same name and text are the same overlay, so a new
/// text is a new version.
///
/// Making one reads its text, and a clone is cheap.
#[derive(Clone, PartialEq, Eq)]
pub struct Overlay(Arc<Text>);

#[derive(PartialEq, Eq)]
struct Text {
    hash: u64,
    name: String,
    text: String,
}

impl Overlay {
    /// `name` is what messages and results call it. Nothing is checked yet.
    pub fn new(name: &str, text: &str) -> Overlay {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Overlay(Arc::new(Text {
            hash: HASHER.hash_one((name, text)),
            name: name.to_owned(),
            text: text.to_owned(),
        }))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its formulas.
    pub fn text(&self) -> &str {
        &self.0.text
    }
}

impl Hash for Overlay {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl fmt::Debug for Overlay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Overlay").field(&self.name()).finish()
    }
}
