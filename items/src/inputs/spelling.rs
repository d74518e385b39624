//! Unicode has two spellings of `é`, and macOS saves the other one. Formulas compare bytes.

use std::borrow::Cow;
use std::collections::HashMap;

use dsvm_formula::Source;
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The texts of some formulas that are not in Normalization Form C, by that form.
pub struct Spellings(HashMap<String, String>);

impl Spellings {
    pub fn of(source: &Source) -> Spellings {
        let others = source.texts().filter(|text| !is_nfc(text));
        Spellings(others.map(|text| (text.nfc().collect(), text.to_owned())).collect())
    }

    /// One spelling for all equivalent texts: that of the formulas, or else NFC.
    pub fn unify<'a>(&'a self, text: &'a str) -> Cow<'a, str> {
        if text.is_ascii() {
            return text.into();
        }
        let composed: String = text.nfc().collect();
        self.0.get(&composed).map_or(composed.into(), |theirs| theirs.into())
    }
}
