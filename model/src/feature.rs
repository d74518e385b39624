//! A model's inputs, and the names of their categories.

use foldhash::HashMap;

/// One input of a model.
#[derive(Clone, Debug)]
pub struct Feature {
    name: String,
    pub(crate) is_used: bool,
    pub(crate) names: Option<Box<Names>>,
}

/// What a feature's categories were called in training. A model itself takes their codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Categories {
    /// They have no names, or the feature is a plain number.
    Unnamed,
    /// See [`Feature::code_of_text`].
    Texts,
    /// See [`Feature::code_of_number`].
    Numbers,
    /// They had texts, which the file does not give in full, so only their codes can be used.
    Lost,
}

#[derive(Clone, Debug)]
pub(crate) struct Names {
    kind: Categories,
    /// By a text, or by the bits of a number.
    codes: HashMap<Box<[u8]>, u32>,
    /// The code that the library gives any other.
    unseen: f64,
}

fn bytes_of(number: f64) -> [u8; 8] {
    (number + 0.0).to_le_bytes()
}

impl Names {
    pub fn texts<'a>(texts: impl Iterator<Item = &'a [u8]>, unseen: f64) -> Box<Names> {
        Box::new(Names {
            kind: Categories::Texts,
            codes: texts.map(Box::from).zip(0..).collect(),
            unseen,
        })
    }

    pub fn numbers(numbers: &[f64], unseen: f64) -> Box<Names> {
        let codes = numbers.iter().map(|&it| bytes_of(it).into()).zip(0..).collect();
        Box::new(Names { kind: Categories::Numbers, codes, unseen })
    }

    pub fn lost() -> Box<Names> {
        Box::new(Names { kind: Categories::Lost, codes: HashMap::default(), unseen: f64::NAN })
    }

    fn code(&self, name: &[u8]) -> f64 {
        self.codes.get(name).map_or(self.unseen, |&code| code.into())
    }
}

impl Feature {
    pub(crate) fn new(name: String) -> Feature {
        Feature { name, is_used: false, names: None }
    }

    /// Its name in training, or else the library's default: `Column_0` or `f0`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether any tree reads it. [`Items`](crate::Items) are asked for no other.
    pub fn is_used(&self) -> bool {
        self.is_used
    }

    /// What its categories are called.
    pub fn categories(&self) -> Categories {
        self.names.as_ref().map_or(Categories::Unnamed, |names| names.kind)
    }

    /// The texts that its categories are called, in no order.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let names = self.names.iter().filter(|it| it.kind == Categories::Texts);
        names.flat_map(|it| it.codes.keys()).filter_map(|name| str::from_utf8(name).ok())
    }

    /// The value to give the model for the category called `text`. If categories are no texts, it is NaN.
    pub fn code_of_text(&self, text: impl AsRef<[u8]>) -> f64 {
        let names = self.names.as_ref().filter(|it| it.kind == Categories::Texts);
        names.map_or(f64::NAN, |names| names.code(text.as_ref()))
    }

    /// The same for the category called `number`. If categories are no numbers, it is `number`.
    pub fn code_of_number(&self, number: f64) -> f64 {
        let names =
            self.names.as_ref().filter(|it| it.kind == Categories::Numbers && !number.is_nan());
        names.map_or(number, |names| names.code(&bytes_of(number)))
    }
}
