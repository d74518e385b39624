//! What the author of a change must have seen before it is made.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Outcome};

#[derive(Debug, Serialize, Deserialize)]
pub struct Consequence {
    pub message: String,
    /// A unified diff, if there are lines to show.
    pub diff: Option<String>,
    /// It would ruin the ranking, so the page asks for more than a click.
    pub is_drastic: bool,
}

impl From<String> for Consequence {
    fn from(message: String) -> Consequence {
        Consequence { message, diff: None, is_drastic: false }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Consequences {
    pub consequences: Vec<Consequence>,
    /// A request that brings this has seen them. It holds for one change to one state of things.
    pub accept: String,
}

impl Consequences {
    pub fn require_accepted(self, accepted: Option<&str>) -> Outcome<()> {
        match self.consequences.is_empty() || accepted == Some(&self.accept) {
            true => Ok(()),
            false => Err(Error::Unconfirmed(self)),
        }
    }
}

impl fmt::Display for Consequences {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.consequences.iter().try_for_each(|it| writeln!(f, "{}", it.message))?;
        write!(f, "to go on all the same, send the request again with this answer's `accept`")
    }
}
