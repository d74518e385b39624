//! Tests, and the definitions that only tests have.

use nom::Parser;

use super::declaration::starts_declaration;
use super::function::{function_named, member_name};
use super::input::{List, Parsed, Tokens, braced};
use super::item::{definition, starts_template};
use super::recovery::{attempt, ends_statements};
use super::statement::statement;
use super::types::{indirection, specifiers};
use super::{Mark, salvage};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{BaseKind, BaseType, Block, Function, Item, Name, Shape, Test, Type};
use crate::syntax::literal;
use crate::syntax::token::Kind;

/// Whether `test` comes next as a keyword, and not as the name of a type.
pub fn starts_test(input: Tokens<'_, '_>) -> bool {
    let after = input.skip(1);
    input.is_word("test")
        && (matches!(after.kind(), Kind::Text | Kind::OpenBrace)
            || (!input.is_type_name() && (starts_declaration(after) || starts_template(after))))
}

/// `test = 'test' (text '{' (function | statement)* '}' | definition)`
pub fn test<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Item<'s>> {
    let input = start.skip(1);
    let (rest, item) = match input.kind() {
        Kind::Text => return titled_test(start),
        Kind::OpenBrace => {
            let error = Diagnostic::error(start.span(), "a test needs a name");
            return Err(input.failure(error.help("write `test \"what it shows\" { ... }`")));
        }
        _ if starts_definition(input) => stand_in.map(Item::Function).parse(input)?,
        _ => definition(input)?,
    };
    Ok((rest, Item::ForTests(rest.keep(item))))
}

fn titled_test<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Item<'s>> {
    let (quoted, arena, mut title) = (start.skip(1), start.context.arena, Vec::new());
    literal::unescape(quoted.text(), quoted.span(), &mut title)
        .map_err(|bad| quoted.failure(bad))?;
    let title = arena.alloc_str(&String::from_utf8_lossy(&title));
    let span = start.span().to(quoted.span());
    let name = Name { text: arena.alloc_str(&format!("test {title:?}")), span };

    let (rest, (body, stand_ins)) = braced(Mark::Statements, contents)(quoted.skip(1))?;
    let base = BaseType { kind: BaseKind::Void, is_const: false, span };
    let function = Function {
        name,
        head: span,
        template: &[],
        result: Type { base, shape: Shape::default(), name: None, span },
        params: &[],
        defaults: &[],
        body: Some(body),
        is_static: false,
        is_const: false,
        never_returns: false,
    };
    Ok((rest, Item::Test(rest.keep(Test { title, function, stand_ins }))))
}

fn contents<'t, 's>(first: Tokens<'t, 's>) -> Parsed<'t, 's, (Block<'s>, &'s [Function<'s>])> {
    let (mut input, mut statements, mut stand_ins) = (first, List::new(), List::new());
    while !ends_statements(first, input) {
        input = match starts_definition(input) {
            true => attempt(input, stand_in, |_, _| None, &mut stand_ins),
            false => attempt(input, statement, salvage::statement, &mut statements),
        };
    }
    let body = Block { statements: input.keep_all(&statements), end: input.span() };
    Ok((input, (body, input.keep_all(&stand_ins))))
}

/// Whether the definition of a function comes next: a type, a name, parameters and a body.
pub fn starts_definition(start: Tokens<'_, '_>) -> bool {
    let ends_head = |kind| {
        use Kind::*;
        matches!(kind, Semicolon | OpenBrace | CloseBrace | End)
    };
    let mut head = (0..).map(|ahead| start.peek(ahead).kind);
    let is_end = |kind: &Kind| ends_head(*kind) || matches!(kind, Kind::Equal | Kind::OpenParen);
    starts_declaration(start)
        && head.find(is_end) == Some(Kind::OpenParen)
        && head.find(|&kind| ends_head(kind)) == Some(Kind::OpenBrace)
}

/// A function whose name may be that of a host's method, `Type::name`.
fn stand_in<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Function<'s>> {
    let (input, (_, base)) = specifiers(start)?;
    let (named, shape) = indirection(input)?;
    let is_method = named.peek(1).kind == Kind::ColonColon;
    let (input, mut name) = member_name(named.skip(if is_method { 2 } else { 0 }))?;
    if is_method {
        name.text = input.context.arena.alloc_str(&format!("{}::{}", named.text(), name.text));
    }
    function_named(input, name, Type { span: base.span, base, shape, name: None })
}
