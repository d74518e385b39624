//! Tokens to a syntax tree, by recursive descent: one function for each rule of the grammar.
//!
//! Rules choose by looking ahead and never backtrack, so time is linear in the input. An error
//! abandons one statement or item, and parsing resumes at the next.

mod declaration;
mod expression;
mod input;
mod recovery;
mod statement;
mod type_names;
mod types;

use std::cell::{Cell, RefCell};

use bumpalo::Bump;
pub use type_names::TypeNames;

use self::input::{Context, List, Parsed, Tokens, semicolon, token};
use super::ast::Item;
use super::token::{Kind, Token};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::source::{SourceFile, Span};

/// Not a keyword, as C programs may use the name for a variable.
const IMPORT: &str = "import";

/// The paths that `file` imports. They are needed before it can be parsed, for their types.
pub fn imports(file: &SourceFile, tokens: &[Token]) -> Vec<(String, Span)> {
    let text = |token: &Token| &file.text()[file.range(token.span)];
    let imports = tokens
        .array_windows()
        .filter(|[word, path]| path.kind == Kind::Text && text(word) == IMPORT);
    imports.map(|[_, path]| (text(path).trim_matches('"').to_owned(), path.span)).collect()
}

/// `'import' text ';'`
fn import<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, ()> {
    let (rest, _) = token(Kind::Text)(input.skip(1))?;
    semicolon(rest)
}

/// The items of `file`, whose tokens are `tokens`.
pub fn parse<'s>(
    file: &'s SourceFile,
    arena: &'s Bump,
    tokens: &[Token],
    type_names: &TypeNames<'s>,
    diagnostics: &mut Diagnostics,
) -> Vec<Item<'s>> {
    let shared = RefCell::new(std::mem::take(diagnostics));
    let context =
        Context { file, arena, tokens, type_names, diagnostics: shared, depth: Cell::new(0) };
    let mut input = Tokens::new(&context);
    let mut items = List::new();
    while input.kind() != Kind::End && !context.diagnostics.borrow().is_full() {
        input = match input.kind() {
            Kind::Semicolon => input.skip(1),
            Kind::Identifier if input.text() == IMPORT => {
                recovery::attempt(input, import, &mut List::new())
            }
            Kind::CloseBrace => {
                input.report(Diagnostic::error(input.span(), "this `}` closes nothing"));
                input.skip(1)
            }
            _ => recovery::attempt(input, declaration::item, &mut items),
        };
    }
    *diagnostics = context.diagnostics.into_inner();
    items.into_vec()
}
