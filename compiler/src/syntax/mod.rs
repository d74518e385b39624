//! Source text to a syntax tree. Knows nothing of types or scopes.

pub mod ast;
mod lexer;
mod literal;
mod parser;
mod token;

pub use lexer::{comments, is_identifier, spellings, tokenize, tokenize_part};
pub use literal::unescape;
pub use parser::{Import, Mark, Marks, NameKind, TypeNames, imports, parse};
pub use token::{KEYWORDS_IN_CONTEXT, Kind, Token, keywords};

/// The help for a `main` with parameters.
pub const INSTEAD_OF_ARGV: &str =
    "write `int main()`; in the `dsvm` command, `args()` gives the arguments as a `List<string>`";

/// The help for `List<int>(5, 0)` and the like, by which C++ means a size.
pub const INSTEAD_OF_CONSTRUCTOR: &str = "for a list of some length, declare it and call \
    `resize(length)`; for elements, write braces, as in `List<int> a = {5, 0};`";
