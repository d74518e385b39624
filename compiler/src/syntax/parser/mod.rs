//! Tokens to a syntax tree, by recursive descent: one function for each rule of the grammar.
//!
//! Rules choose by looking ahead and never backtrack, so time is linear in the input. An error
//! abandons one statement or item, and parsing resumes at the next.

mod declaration;
mod definition;
mod expression;
mod function;
mod input;
mod item;
mod marks;
mod path;
mod recovery;
mod salvage;
mod statement;
mod test;
mod text;
mod type_names;
mod types;

use std::cell::{Cell, RefCell};

use bumpalo::Bump;
pub use marks::{Mark, Marks};
pub use type_names::{NameKind, TypeNames};

use self::input::{Context, List, Parsed, Tokens, name, semicolon, token};
use super::ast::Item;
use super::token::{Kind, Token};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::source::{SourceFile, Span};

/// Not a keyword, as C programs may use the name for a variable.
const IMPORT: &str = "import";

/// `import "path";` or `import "path" as alias;`
pub struct Import {
    pub path: String,
    pub span: Span,
    pub alias: Option<Span>,
}

/// What `file` imports. That is needed before it can be parsed, for the types.
pub fn imports(file: &SourceFile, tokens: &[Token]) -> Vec<Import> {
    let text = |token: &Token| &file.text()[file.range(token.span)];
    let quoted = (1..tokens.len()).filter(|&at| tokens[at].kind == Kind::Text);
    let import = |at: usize| Import {
        path: text(&tokens[at]).trim_matches('"').to_owned(),
        span: tokens[at].span,
        alias: (text(&tokens[at + 1]) == "as").then(|| tokens[at + 2].span),
    };
    quoted.filter(|&at| text(&tokens[at - 1]) == IMPORT).map(import).collect()
}

/// `'import' text ('as' name)? ';'`
fn import<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, ()> {
    let (rest, _) = token(Kind::Text)(input.skip(1))?;
    semicolon(if rest.is_word("as") { name(rest.skip(1))?.0 } else { rest })
}

/// The items of `file`, whose tokens are `tokens`. It fills `marks`, if those are wanted.
pub fn parse<'s>(
    file: &'s SourceFile,
    arena: &'s Bump,
    tokens: &[Token],
    type_names: &TypeNames<'s>,
    diagnostics: &mut Diagnostics,
    marks: Option<&mut Marks>,
) -> Vec<Item<'s>> {
    let count = |kind| tokens.iter().filter(|token| token.kind == kind).count();
    let context = Context {
        file,
        arena,
        tokens,
        type_names,
        type_parameters: RefCell::default(),
        diagnostics: RefCell::new(std::mem::take(diagnostics)),
        depth: Cell::new(0),
        is_salvaging: Cell::new(false),
        lacks_a_brace: count(Kind::OpenBrace) > count(Kind::CloseBrace),
        marks: marks.is_some().then(RefCell::default),
    };
    let mut input = Tokens::new(&context);
    let mut items = List::new();
    while input.kind() != Kind::End && !context.diagnostics.borrow().is_full() {
        input = match input.kind() {
            Kind::Semicolon => input.skip(1),
            Kind::Identifier if input.text() == IMPORT => {
                recovery::attempt(input, import, salvage::import, &mut List::new())
            }
            Kind::CloseBrace => {
                input.report(Diagnostic::error(input.span(), "this `}` closes nothing"));
                input.skip(1)
            }
            _ => recovery::attempt(input, item::item, salvage::item, &mut items),
        };
    }
    *diagnostics = context.diagnostics.into_inner();
    if let Some((wanted, found)) = marks.zip(context.marks) {
        *wanted = found.into_inner();
    }
    items.into_vec()
}
