//! The parser's input and error types, and the combinators that all rules share.

use std::cell::{Cell, RefCell};

use bumpalo::Bump;
use nom::error::{ErrorKind, ParseError};
use nom::{IResult, Parser};
use smallvec::SmallVec;

use super::{Mark, Marks, TypeNames};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::limits;
use crate::source::{SourceFile, Span};
use crate::syntax::ast::Name;
use crate::syntax::token::{Kind, Token};

/// What all rules share while one file is parsed.
pub struct Context<'t, 's> {
    pub file: &'s SourceFile,
    pub arena: &'s Bump,
    pub tokens: &'t [Token],
    pub type_names: &'t TypeNames<'s>,
    /// The type parameters of the templates that are being read.
    pub type_parameters: RefCell<Vec<&'s str>>,
    pub diagnostics: RefCell<Diagnostics>,
    pub depth: Cell<u16>,
    /// Whether the parts of a statement that has had its error are being read.
    pub is_salvaging: Cell<bool>,
    /// Whether the file has more `{` than `}`.
    pub lacks_a_brace: bool,
    /// Only a formatter wants them.
    pub marks: Option<RefCell<Marks>>,
}

/// A list of the tree, while it is read.
pub type List<T> = SmallVec<[T; 4]>;

/// The tokens that remain. Reading past the end gives [`Kind::End`] for ever.
#[derive(Clone, Copy)]
pub struct Tokens<'t, 's> {
    rest: &'t [Token],
    pub context: &'t Context<'t, 's>,
}

/// Why a rule did not match. It is cheap to make, as optional parts fail all the time.
pub enum Mismatch {
    Expected(&'static str),
    Diagnosed(Box<Diagnostic>),
}

pub struct Error {
    /// How many tokens remained.
    pub remaining: usize,
    pub mismatch: Mismatch,
}

pub type Parsed<'t, 's, T> = IResult<Tokens<'t, 's>, T, Error>;

impl<'t, 's> Tokens<'t, 's> {
    pub fn new(context: &'t Context<'t, 's>) -> Self {
        Tokens { rest: context.tokens, context }
    }

    pub fn remaining(self) -> usize {
        self.rest.len()
    }

    pub fn peek(self, ahead: usize) -> Token {
        self.rest[ahead.min(self.rest.len() - 1)]
    }

    pub fn kind(self) -> Kind {
        self.rest[0].kind
    }

    pub fn span(self) -> Span {
        self.rest[0].span
    }

    pub fn text(self) -> &'s str {
        let file = self.context.file;
        &file.text()[file.range(self.span())]
    }

    /// Whether the identifier `word` comes next. Words that C lacks are keywords only in context.
    pub fn is_word(self, word: &str) -> bool {
        self.kind() == Kind::Identifier && self.text() == word
    }

    /// Whether the next token may be the name of a type.
    pub fn is_type_name(self) -> bool {
        self.context.type_names.contains(self.text())
            || self.context.type_parameters.borrow().contains(&self.text())
    }

    pub fn skip(self, count: usize) -> Self {
        Tokens { rest: &self.rest[count.min(self.rest.len() - 1)..], ..self }
    }

    fn position(self) -> usize {
        self.context.tokens.len() - self.rest.len()
    }

    /// The same, with the last token put back.
    pub fn back(self) -> Self {
        Tokens { rest: &self.context.tokens[self.position().saturating_sub(1)..], ..self }
    }

    /// The span of the token before the next.
    pub fn previous(self) -> Span {
        self.back().span()
    }

    /// Notes the role of the next token.
    #[inline]
    pub fn mark(self, mark: Mark) {
        if let Some(marks) = &self.context.marks {
            marks.borrow_mut().push((self.position(), mark));
        }
    }

    /// Skips an infix operator of `length` tokens.
    #[inline]
    pub fn skip_infix(self, length: usize) -> Self {
        if self.context.marks.is_some() {
            (0..length).for_each(|ahead| self.skip(ahead).mark(Mark::Infix));
            (1..length).for_each(|ahead| self.skip(ahead).mark(Mark::Joined));
        }
        self.skip(length)
    }

    /// The span from `start` to the last token read.
    pub fn since(self, start: Tokens<'_, '_>) -> Span {
        start.span().to(self.previous())
    }

    /// Whether a line break stands before the next token.
    pub fn starts_line(self) -> bool {
        let file = self.context.file;
        file.text()[file.range(self.previous().after().to(self.span()))].contains('\n')
    }

    /// Moves `node` to the arena.
    pub fn keep<T: Copy>(self, node: T) -> &'s T {
        self.context.arena.alloc(node)
    }

    pub fn keep_all<T: Copy>(self, nodes: &[T]) -> &'s [T] {
        self.context.arena.alloc_slice_copy(nodes)
    }

    /// Records a problem that does not stop the current rule.
    pub fn report(self, diagnostic: Diagnostic) {
        self.context.diagnostics.borrow_mut().report(diagnostic);
    }

    /// Fails in a way that lets the caller try something else.
    pub fn expected<T>(self, what: &'static str) -> Parsed<'t, 's, T> {
        let mismatch = Mismatch::Expected(what);
        Err(nom::Err::Error(Error { remaining: self.remaining(), mismatch }))
    }

    /// Fails the enclosing statement.
    pub fn failure(self, diagnostic: impl Into<Box<Diagnostic>>) -> nom::Err<Error> {
        let mismatch = Mismatch::Diagnosed(diagnostic.into());
        nom::Err::Failure(Error { remaining: self.remaining(), mismatch })
    }

    /// Refuses a feature of C at the next token.
    pub fn unsupported(self, what: &str, instead: &str) -> nom::Err<Error> {
        self.failure(Diagnostic::error(self.span(), format!("{what} not supported")).help(instead))
    }

    pub fn misplaced_import(self) -> nom::Err<Error> {
        self.failure(Diagnostic::error(self.span(), "`import` belongs at the top level of a file"))
    }

    /// "expected `what`, found" the next token.
    pub fn mismatch(self, what: &str) -> Diagnostic {
        let found = match self.kind() {
            Kind::Identifier | Kind::Number => format!("`{}`", self.text()),
            kind => kind.describe().to_owned(),
        };
        let message = format!("expected {what}, found {found}");
        // What is missing at the end of a line belongs there, not at the start of the next.
        let span = if self.starts_line() { self.previous().after() } else { self.span() };
        Diagnostic::error(span, message).label(format!("expected {what}"))
    }

    /// Refuses to go `extra` levels deeper than the nesting limit allows.
    pub fn check_depth(self, extra: u16) -> Result<(), nom::Err<Error>> {
        if self.context.depth.get() + extra <= limits::NESTING {
            return Ok(());
        }
        let message = format!("this is nested more than {} levels deep", limits::NESTING);
        let help = "move a part of it into a variable or a function";
        Err(self.failure(Diagnostic::error(self.span(), message).help(help)))
    }
}

impl ParseError<Tokens<'_, '_>> for Error {
    fn from_error_kind(input: Tokens<'_, '_>, _: ErrorKind) -> Self {
        Error { remaining: input.remaining(), mismatch: Mismatch::Expected("something else") }
    }

    fn append(_: Tokens<'_, '_>, _: ErrorKind, other: Self) -> Self {
        other
    }
}

/// One token of `kind`.
pub fn token<'t, 's: 't>(kind: Kind) -> impl Fn(Tokens<'t, 's>) -> Parsed<'t, 's, Span> {
    move |input| match input.kind() == kind {
        true => Ok((input.skip(1), input.span())),
        false => input.expected(kind.describe()),
    }
}

/// The same, between two operands.
pub fn infix_token<'t, 's: 't>(kind: Kind) -> impl Fn(Tokens<'t, 's>) -> Parsed<'t, 's, Span> {
    move |input| token(kind)(input).inspect(|_| input.mark(Mark::Infix))
}

pub fn name<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Name<'s>> {
    match input.kind() {
        Kind::Identifier => Ok((input.skip(1), Name { text: input.text(), span: input.span() })),
        _ => input.expected("a name"),
    }
}

/// A `;`. One that is missing at the end of a line is reported and then taken as read.
pub fn semicolon<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, ()> {
    if input.kind() == Kind::Semicolon {
        Ok((input.skip(1), ()))
    } else if input.starts_line() || input.kind() == Kind::CloseBrace {
        input.report(input.mismatch("`;`"));
        Ok((input, ()))
    } else {
        input.expected("`;`")
    }
}

/// Runs `rule` one level deeper. Every cycle of the grammar passes through here.
pub fn nested<'t, 's: 't, T>(
    mut rule: impl Parser<Tokens<'t, 's>, Output = T, Error = Error>,
) -> impl FnMut(Tokens<'t, 's>) -> Parsed<'t, 's, T> {
    move |input| {
        input.check_depth(1)?;
        input.context.depth.update(|depth| depth + 1);
        let result = rule.parse(input);
        input.context.depth.update(|depth| depth - 1);
        result
    }
}

/// `open rule close`. Once `open` is read, there is no going back.
pub fn between<'t, 's: 't, T>(
    open: Kind,
    rule: impl Parser<Tokens<'t, 's>, Output = T, Error = Error>,
    close: Kind,
) -> impl FnMut(Tokens<'t, 's>) -> Parsed<'t, 's, T> {
    let mut rule = nested(nom::combinator::cut(rule));
    move |input| {
        let (input, opened) = token(open)(input)?;
        let (input, value) = rule(input)?;
        if input.kind() != close {
            let mismatch = input.mismatch(close.describe());
            return Err(input.failure(mismatch.related(opened, "to close this")));
        }
        Ok((input.skip(1), value))
    }
}

/// `'{' rule '}'`, where a missing `}` is reported and then taken as read.
pub fn braced<'t, 's: 't, T>(
    mark: Mark,
    rule: impl Parser<Tokens<'t, 's>, Output = T, Error = Error>,
) -> impl FnMut(Tokens<'t, 's>) -> Parsed<'t, 's, T> {
    let mut rule = nested(nom::combinator::cut(rule));
    move |start| {
        let (input, opened) = token(Kind::OpenBrace)(start)?;
        start.mark(mark);
        let (input, value) = rule(input)?;
        if input.kind() == Kind::CloseBrace {
            return Ok((input.skip(1), value));
        }
        input.report(input.mismatch("`}`").related(opened, "to close this"));
        // The brace that is really missing may be an inner one.
        input.context.diagnostics.borrow_mut().damage.add_span(opened.to(input.span()));
        Ok((input, value))
    }
}

/// `open (item (',' item)* ','?)? close`
pub fn list<'t, 's: 't, T: Copy + 's>(
    open: Kind,
    item: impl Fn(Tokens<'t, 's>) -> Parsed<'t, 's, T>,
    close: Kind,
) -> impl FnMut(Tokens<'t, 's>) -> Parsed<'t, 's, &'s [T]> {
    let items = move |mut input: Tokens<'t, 's>| {
        let mut items = List::new();
        while input.kind() != close {
            let (rest, value) = item(input)?;
            items.push(value);
            if rest.kind() != Kind::Comma {
                return Ok((rest, rest.keep_all(&items)));
            }
            input = rest.skip(1);
        }
        Ok((input, input.keep_all(&items)))
    };
    between(open, items, close)
}
