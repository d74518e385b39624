//! What the checker notes for an editor. It calls in here wherever it looks a name up, and in an
//! ordinary compilation each of those calls is one test.
//!
//! | File | Job |
//! |---|---|
//! | `entities` | Describing what a name stands for |
//! | `uses` | Noting that for each name |
//! | `probe` | Listing the names that could stand at one place |

mod entities;
mod probe;
mod uses;

pub use self::probe::{MOST_CANDIDATES, Probe, built_in_names, matches_typed};
use crate::source::Span;

#[derive(Clone, Debug, Default)]
pub enum Notes {
    #[default]
    Nothing,
    Uses(Vec<Use>),
    Probe(Probe),
}

/// What a name stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entity {
    /// Which one it is.
    pub target: Target,
    /// What kind of thing it is.
    pub role: Role,
    /// Its declaration in one line, or nothing for a built-in function.
    pub detail: String,
}

/// Where a name is defined.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// At this name in a script, or in the library.
    Source(Span),
    /// By the host, as `name` or `Type::member`.
    Host(String),
    /// By the language, as `len` or `List.push`.
    BuiltIn(String),
}

/// A kind of thing that has a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Role {
    Variable,
    Constant,
    Field,
    Function,
    Method,
    Type,
    /// Of an enum, or an alternative of a variant.
    Variant,
    Namespace,
    Keyword,
}

/// One place at which a script has a name. At a definition, the target is that place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Use {
    /// The name.
    pub span: Span,
    /// What it stands for there.
    pub entity: Entity,
}

/// A name that could stand at some place. A function has one for each overload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    /// What would be written.
    pub name: String,
    /// What it would stand for.
    pub entity: Entity,
}
