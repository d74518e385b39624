//! What can go wrong outside loading, whose errors are [`dsvm::Diagnostics`].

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
    /// The time for this batch has run out.
    #[error("scoring ran out of time")]
    Timeout,
    /// A limit of the engine or of the system was reached.
    #[error("{}", .0.message())]
    Limit(#[source] dsvm::RuntimeError),
}

fn for_item(item: Option<usize>) -> String {
    item.map(|item| format!(" for item {item}")).unwrap_or_default()
}
