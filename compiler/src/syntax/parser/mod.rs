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

pub use type_names::TypeNames;

use self::input::{Context, Tokens};
use super::ast::Item;
use super::token::{Kind, Token};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::source::SourceFile;

/// The items of `file`, whose tokens are `tokens`.
pub fn parse<'s>(
    file: &'s SourceFile,
    tokens: &[Token],
    type_names: &TypeNames<'s>,
    diagnostics: &mut Diagnostics,
) -> Vec<Item<'s>> {
    let shared = RefCell::new(std::mem::take(diagnostics));
    let context = Context { file, tokens, type_names, diagnostics: shared, depth: Cell::new(0) };
    let mut input = Tokens::new(&context);
    let mut items = Vec::new();
    while input.kind() != Kind::End && !context.diagnostics.borrow().is_full() {
        input = match input.kind() {
            Kind::Semicolon => input.skip(1),
            Kind::CloseBrace => {
                input.report(Diagnostic::error(input.span(), "this `}` closes nothing"));
                input.skip(1)
            }
            _ => recovery::attempt(input, declaration::item, &mut items),
        };
    }
    *diagnostics = context.diagnostics.into_inner();
    items
}
