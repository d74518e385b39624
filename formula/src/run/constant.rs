//! The lists and maps that formulas write out.

use std::hash::{Hash, Hasher};
use std::mem::{Discriminant, discriminant};

use super::index::Index;
use crate::batch::{Collection, Lists};

pub enum Values {
    Signed(Vec<i64>),
    Unsigned(Vec<u64>),
    Reals(Vec<f64>),
    Texts(Vec<String>),
}

impl Values {
    /// What tells it from others: its form, and its numbers' bits or its texts.
    fn identity(&self) -> (Discriminant<Values>, Vec<u64>, &[String]) {
        let (bits, texts) = match self {
            Values::Signed(all) => (all.iter().map(|it| it.cast_unsigned()).collect(), &[][..]),
            Values::Unsigned(all) => (all.clone(), &[][..]),
            Values::Reals(all) => (all.iter().map(|it| it.to_bits()).collect(), &[][..]),
            Values::Texts(all) => (Vec::new(), &all[..]),
        };
        (discriminant(self), bits, texts)
    }

    fn view(&self) -> Lists {
        match self {
            Values::Signed(all) => Lists::one(all),
            Values::Unsigned(all) => Lists::one(all),
            Values::Reals(all) => Lists::one(all),
            Values::Texts(all) => Lists::one(all),
        }
    }
}

pub struct Constant {
    /// A list's elements, or a map's keys. They never change, as `index` refers to their text.
    first: Values,
    values: Option<Values>,
    pub(super) index: Index,
}

impl PartialEq for Constant {
    fn eq(&self, other: &Constant) -> bool {
        self.parts().map(Values::identity).eq(other.parts().map(Values::identity))
    }
}

impl Eq for Constant {}

impl Hash for Constant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.parts().for_each(|part| part.identity().hash(state));
    }
}

impl Constant {
    fn parts(&self) -> impl Iterator<Item = &Values> {
        [&self.first].into_iter().chain(&self.values)
    }

    fn new(first: Values, values: Option<Values>) -> (Constant, Option<[usize; 2]>) {
        let mut index = Index::default();
        // SAFETY: the elements are kept beside the index, and moving them does not move their text.
        let repeat = unsafe { index.fill(&first.view().of(0)) };
        (Constant { first, values, index }, repeat)
    }

    pub fn list(elements: Values) -> Constant {
        Constant::new(elements, None).0
    }

    /// It fails with the positions of a key that is there twice.
    pub fn map(keys: Values, values: Values) -> Result<Constant, [usize; 2]> {
        let (map, repeat) = Constant::new(keys, Some(values));
        repeat.map_or(Ok(map), Err)
    }

    pub fn is_empty(&self) -> bool {
        matches!(&self.first, Values::Signed(all) if all.is_empty())
    }

    /// A list of integers, as doubles.
    pub fn as_reals(&self) -> Constant {
        Constant::list(Values::Reals(match &self.first {
            Values::Signed(all) => all.iter().map(|&it| it as f64).collect(),
            Values::Unsigned(all) => all.iter().map(|&it| it as f64).collect(),
            Values::Reals(_) | Values::Texts(_) => unreachable!("they are no integers"),
        }))
    }

    /// It is valid for as long as this lives.
    pub fn view(&self) -> Collection {
        match &self.values {
            Some(values) => Collection::Map([self.first.view(), values.view()]),
            None => Collection::List(self.first.view()),
        }
    }
}
