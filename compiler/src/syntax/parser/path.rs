//! Names with `::` or template arguments.

use nom::Parser;
use nom::combinator::cut;

use super::expression::additive;
use super::input::{List, Parsed, Tokens, list, name};
use super::type_names::{LOOKAHEAD, NameKind};
use super::types::{is_type_keyword, whole_type};
use crate::syntax::ast::{Name, Path, Segment, TemplateArgument};
use crate::syntax::token::Kind;

/// Where a name stands, which decides what a `<` after it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    /// It always opens template arguments.
    Type,
    /// It does if the name is a template's, and the arguments are closed.
    Unknown,
    /// It does if also a call, braces or `::` follow them.
    Expression,
}

/// The end of a path that has only been looked at.
#[derive(Clone, Copy)]
pub struct Skipped<'t, 's> {
    pub last: Tokens<'t, 's>,
    pub has_arguments: bool,
    pub rest: Tokens<'t, 's>,
}

impl Skipped<'_, '_> {
    /// Whether the path is known to be a type.
    pub fn is_type(self) -> bool {
        match self.has_arguments {
            true => template_kind(self.last) == Some(NameKind::TypeTemplate),
            false => self.last.is_type_name(),
        }
    }
}

/// Looks past the path that comes next.
#[inline(always)]
pub fn skip_path<'t, 's>(start: Tokens<'t, 's>, position: Position) -> Skipped<'t, 's> {
    let rest = start.skip(1);
    match (start.kind(), rest.kind()) {
        (Kind::ColonColon, _) | (_, Kind::ColonColon | Kind::Less) => {
            skip_segments(start, position)
        }
        // Most are one plain name.
        _ => Skipped { last: start, has_arguments: false, rest },
    }
}

fn skip_segments<'t, 's>(start: Tokens<'t, 's>, position: Position) -> Skipped<'t, 's> {
    let mut last = start.skip(usize::from(start.kind() == Kind::ColonColon));
    loop {
        let after_arguments = skip_arguments(last, position);
        let rest = after_arguments.unwrap_or(last.skip(1));
        if rest.kind() != Kind::ColonColon || rest.peek(1).kind != Kind::Identifier {
            return Skipped { last, has_arguments: after_arguments.is_some(), rest };
        }
        last = rest.skip(1);
    }
}

fn template_kind(name: Tokens<'_, '_>) -> Option<NameKind> {
    let names = name.context.type_names;
    let kind = names.template(name.text()).or_else(|| names.in_library(name.text()));
    kind.filter(|&kind| kind != NameKind::Type)
}

/// What follows the template arguments of the name that comes next, if it has any.
#[inline]
fn skip_arguments<'t, 's>(name: Tokens<'t, 's>, position: Position) -> Option<Tokens<'t, 's>> {
    if name.peek(1).kind != Kind::Less {
        return None;
    }
    let (kind, first) = (template_kind(name)?, name.skip(2));
    let rest = skip_angle_brackets(name.skip(1))?;
    let fits = match kind {
        _ if is_type_keyword(first.kind()) => true,
        // The library has such common names as `count`, and `f(count < a, b > (c))` is valid C.
        NameKind::FunctionTemplate => {
            let is_own = name.context.type_names.template(name.text()).is_some();
            rest.kind() == Kind::OpenParen
                && (is_own
                    || first.peek(1).kind == Kind::ColonColon
                    || first.is_type_name()
                    || first.peek(1).kind == Kind::Less)
        }
        _ if position == Position::Expression => {
            matches!(rest.kind(), Kind::OpenParen | Kind::OpenBrace | Kind::ColonColon)
        }
        _ => true,
    };
    fits.then_some(rest)
}

fn skip_angle_brackets<'t, 's>(open: Tokens<'t, 's>) -> Option<Tokens<'t, 's>> {
    use Kind::*;
    let (mut angles, mut brackets) = (0_usize, 0_usize);
    for ahead in 0..LOOKAHEAD {
        match open.peek(ahead).kind {
            OpenParen | OpenBracket => brackets += 1,
            CloseParen | CloseBracket => brackets = brackets.checked_sub(1)?,
            Semicolon | End => break,
            _ if brackets > 0 => {}
            Less => angles += 1,
            Greater if angles == 1 => return Some(open.skip(ahead + 1)),
            Greater => angles -= 1,
            Identifier | Number | Comma | Star | Ampersand | ColonColon | Plus | Minus => {}
            Slash | ShiftLeft | Sizeof | True | False => {}
            kind if is_type_keyword(kind) => {}
            _ => break,
        }
    }
    None
}

/// `path = '::'? segment ('::' segment)*`
pub fn path<'t, 's>(mut input: Tokens<'t, 's>, position: Position) -> Parsed<'t, 's, Path<'s>> {
    let mut segments = List::new();
    if input.kind() == Kind::ColonColon {
        segments.push(Segment { name: Name { text: "", span: input.span() }, arguments: None });
        input = input.skip(1);
    }
    loop {
        let (rest, found) = cut(|input| segment(input, position)).parse(input)?;
        segments.push(found);
        if rest.kind() != Kind::ColonColon {
            return Ok((rest, rest.keep_all(&segments)));
        }
        input = rest.skip(1);
    }
}

/// `segment = name ('<' argument, ... '>')?`
pub fn segment<'t, 's>(start: Tokens<'t, 's>, position: Position) -> Parsed<'t, 's, Segment<'s>> {
    let (input, name) = name(start)?;
    let has_arguments = input.kind() == Kind::Less
        && (position == Position::Type
            || is_type_keyword(input.peek(1).kind)
            || skip_arguments(start, position).is_some());
    if !has_arguments {
        return Ok((input, Segment { name, arguments: None }));
    }
    let (rest, arguments) = list(Kind::Less, template_argument, Kind::Greater)(input)?;
    Ok((rest, Segment { name, arguments: Some(arguments) }))
}

/// `argument = type ('(' type, ... ')')? | additive`
pub fn template_argument<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, TemplateArgument<'s>> {
    use Kind::*;
    let is_value = match [0, 1, 2].map(|ahead| input.peek(ahead).kind) {
        [Identifier, Plus | Minus | Slash | ShiftLeft, _]
        | [Identifier, Star, Number | Identifier] => true,
        [first, ..] => matches!(first, Number | OpenParen | Minus | Sizeof | True | False),
    };
    if is_value {
        return additive.map(TemplateArgument::Value).parse(input);
    }
    let (input, ty) = whole_type(input)?;
    if input.kind() != OpenParen {
        return Ok((input, TemplateArgument::Type(ty)));
    }
    list(OpenParen, whole_type, CloseParen)
        .map(|params| TemplateArgument::Signature(ty, params))
        .parse(input)
}
