//! The operations on text, lists and maps. Rust does these, for a script or over a column.

use super::CollectionId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Native {
    Length(CollectionId),
    /// Whether its operand is an element of a list, or a key of a map.
    Has(CollectionId),
    /// The element at a position, or the value for a key. If there is none: NaN, 0 or no text.
    Get(CollectionId),
    Overlap([CollectionId; 2]),
    Vectors(Metric, [CollectionId; 2]),
    /// A number for text, which is the same only for the same text of one batch.
    Intern,
    /// The text that has such a number.
    Interned,
    Lower,
    Contains,
    StartsWith,
    /// Of an id, a number of buckets and a salt. An integer's last operand says whether it is negative.
    Bucket,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Metric {
    Dot,
    Cosine,
    Distance,
}

impl Native {
    pub fn collections(self) -> impl Iterator<Item = CollectionId> {
        let both = match self {
            Native::Length(one) | Native::Has(one) | Native::Get(one) => [Some(one), None],
            Native::Overlap(both) | Native::Vectors(_, both) => both.map(Some),
            _ => [None; 2],
        };
        both.into_iter().flatten()
    }

    pub fn collections_mut(&mut self) -> &mut [CollectionId] {
        match self {
            Native::Length(one) | Native::Has(one) | Native::Get(one) => std::slice::from_mut(one),
            Native::Overlap(both) | Native::Vectors(_, both) => both,
            _ => &mut [],
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Native::Length(_) => "len",
            Native::Has(_) => "has",
            Native::Get(_) => "get",
            Native::Overlap(_) => "overlap",
            Native::Vectors(metric, _) => metric.into(),
            Native::Intern => "intern",
            Native::Interned => "interned",
            Native::Lower => "lower",
            Native::Contains => "contains",
            Native::StartsWith => "starts_with",
            Native::Bucket => "bucket",
        }
    }
}
