//! What a formatter must know of a token, and only the parser can tell.

/// A role that a token has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// It starts a statement, a member or an item.
    Start,
    /// It starts the statement, not in braces, that an `if` or a loop governs.
    Governed,
    /// It ends such a statement.
    GovernedEnd,
    /// It is no continuation if it starts a line, as with what follows `template <...>`.
    Aligned,
    /// A `{` that opens statements.
    Statements,
    /// A `{` that opens members, enumerators or items.
    Members,
    /// It stands between two operands.
    Infix,
    /// It belongs to the token before, as the second half of `>>` and the `++` of `i++` do.
    Joined,
    /// The `)` of a cast.
    CastEnd,
}

/// Each mark with the position of its token.
pub type Marks = Vec<(usize, Mark)>;
