//! Source text to a syntax tree. Knows nothing of types or scopes.

pub mod ast;
mod lexer;
mod literal;
mod parser;
mod token;

pub use lexer::{is_identifier, tokenize};
pub use literal::unescape;
pub use parser::{TypeNames, imports, parse};
pub use token::{Token, keywords};
