//! What can go wrong outside loading, whose errors are [`dsvm::Diagnostics`].

use std::fmt::Display;

/// A [`Schema`](crate::Schema) cannot be as it was asked to be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SchemaError(pub(crate) String);

/// A batch could not be scored. The scorer can be used again.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ScoreError {
    /// The batch does not fit the schema, or lacks an input that the formulas need.
    #[error("{0}")]
    Batch(String),
    /// A function of the host or of a script failed.
    #[error("`{function}` failed in `{formula}`{}: {}", for_item(*.item), .cause.message())]
    #[non_exhaustive]
    Function {
        /// The function's name.
        function: String,
        /// The formula that calls it.
        formula: String,
        /// The item's position in the batch, unless the call is for the whole request.
        item: Option<usize>,
        /// Its error, with the script's stack.
        #[source]
        cause: dsvm::RuntimeError,
    },
    /// An integer that was rounded to a double would have decided a `%`, an `==` or a rank.
    #[error("{}", rounded(operation, formula, format_args!("item {item}")))]
    #[non_exhaustive]
    Rounded {
        /// Which of those, in words.
        operation: &'static str,
        /// The formula that has it.
        formula: String,
        /// The position in the batch of the first such item.
        item: usize,
    },
    /// Two embeddings differ in length.
    #[error("{problem}{}", item.map(|item| format!(", for item {item}")).unwrap_or_default())]
    #[non_exhaustive]
    Lengths {
        /// Which they are, in which formula, and how long.
        problem: String,
        /// The position of the first such item, unless both are the request's.
        item: Option<usize>,
    },
    /// The time for this batch has run out.
    #[error("scoring ran out of time")]
    Timeout,
    /// Another thread has stopped the scorer.
    #[doc(hidden)]
    #[error("scoring was stopped")]
    Stopped,
    /// A limit of the engine or of the system was reached.
    #[error("{}", .0.message())]
    Limit(#[source] dsvm::RuntimeError),
}

impl ScoreError {
    /// Its message, with `name` for the item that it is about in place of that item's position.
    pub fn naming_item<T: Display>(&self, name: impl FnOnce(usize) -> T) -> String {
        match self {
            ScoreError::Function { function, formula, item: Some(item), cause } => {
                format!(
                    "`{function}` failed in `{formula}` for {}: {}",
                    name(*item),
                    cause.message()
                )
            }
            ScoreError::Rounded { operation, formula, item } => {
                rounded(operation, formula, name(*item))
            }
            ScoreError::Lengths { problem, item: Some(item) } => {
                format!("{problem}, for {}", name(*item))
            }
            _ => self.to_string(),
        }
    }
}

fn for_item(item: Option<usize>) -> String {
    item.map(|item| format!(" for item {item}")).unwrap_or_default()
}

fn rounded(operation: &str, formula: &str, item: impl Display) -> String {
    format!(
        "{operation} in `{formula}` needs every digit of an integer that was rounded, for {item}; \
         a long integer stays exact only within 64 bits and among integers, so subtract or take \
         `%` first, and divide with `floor(a / b)`"
    )
}
