//! What stands at the top level of a file or a namespace, and the members of a struct.

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::sequence::{preceded, terminated};

use super::declaration::{alias, starts_alias, starts_declaration, variables};
use super::function::{attributes, function, starts_function};
use super::input::{List, Parsed, Tokens, braced, list, name, semicolon, token};
use super::path::{Position, path, template_argument};
use super::recovery::{attempt, ends_members};
use super::test::{starts_test, test};
use super::types::{base_type, specifiers};
use super::{Mark, salvage};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::syntax::ast::{
    BaseKind, Declaration, Function, Item, Storage, TemplateParameter, TypeTemplate, Variant,
};
use crate::syntax::token::Kind;

const INSTEAD_OF_CONSTRUCTOR: &str = "give the fields defaults, as in `int health = 100;`, make \
    a value with braces, as in `Point{1, 2}`, or write a `static` method that returns one";

/// `item = test | namespace | 'using' 'namespace' path ';' | definition`
pub fn item<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Item<'s>> {
    let after = start.skip(1);
    if starts_test(start) {
        return test(start);
    }
    if start.is_word("using") && after.is_word("namespace") {
        let names = |input| path(input, Position::Expression);
        return terminated(names, semicolon).map(Item::Using).parse(after.skip(1));
    }
    let opens_block = matches!(after.peek(1).kind, Kind::OpenBrace | Kind::ColonColon);
    if start.is_word("namespace") && after.kind() == Kind::OpenBrace {
        return Err(after.unsupported("a namespace without a name is", "give it a name"));
    }
    if start.is_word("namespace") && opens_block {
        return namespace(after);
    }
    let may_start_item = starts_declaration(start)
        || starts_template(start)
        || start.kind() == Kind::OpenBracket
        || matches!(after.kind(), Kind::Star | Kind::Ampersand | Kind::Less | Kind::ColonColon);
    if !may_start_item {
        let help = "statements belong inside a function, such as `int main() { ... }`, \
                    and a function starts with the type of its result";
        let message = "expected a function, a variable or a type";
        return Err(start.failure(Diagnostic::error(start.span(), message).help(help)));
    }
    definition(start)
}

/// `namespace = 'namespace' name ('::' name)* '{' item* '}'`
fn namespace<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Item<'s>> {
    let (input, name) = name(input)?;
    let (rest, items) = match input.kind() {
        Kind::ColonColon => super::input::nested(namespace)
            .map(|inner| input.keep_all(&[inner]))
            .parse(input.skip(1))?,
        _ => braced(Mark::Members, |input| items(input, item))(input)?,
    };
    Ok((rest, Item::Namespace(name, items)))
}

/// All that `rule` reads up to a closing brace.
fn items<'t, 's>(
    mut input: Tokens<'t, 's>,
    rule: fn(Tokens<'t, 's>) -> Parsed<'t, 's, Item<'s>>,
) -> Parsed<'t, 's, &'s [Item<'s>]> {
    let (first, mut items) = (input, List::new());
    loop {
        input = match input.kind() {
            _ if ends_members(first, input) => return Ok((input, input.keep_all(&items))),
            Kind::Semicolon => input.skip(1),
            _ if input.is_word("import") && input.peek(1).kind == Kind::Text => {
                return Err(input.misplaced_import());
            }
            _ => attempt(input, rule, salvage::item, &mut items),
        };
    }
}

/// `members = definition*`
pub fn members<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, &'s [Item<'s>]> {
    items(input, member)
}

fn member<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Item<'s>> {
    let after = start.skip(1);
    match (start.kind(), start.text(), after.kind()) {
        (Kind::Tilde, ..) => {
            let instead = "remove it: the collector frees memory; for other work, call a method";
            Err(start.unsupported("destructors are", instead))
        }
        (Kind::Identifier, "public" | "private" | "protected", Kind::Colon) => {
            let error = Diagnostic::error(start.span(), "access control is not supported");
            start.report(error.help("remove this: every member is public"));
            if after.peek(1).kind == Kind::CloseBrace {
                start.expected("a member")
            } else {
                member(after.skip(1))
            }
        }
        (Kind::Identifier, "virtual", _)
            if starts_declaration(after) || after.kind() == Kind::Tilde =>
        {
            Err(start.unsupported("virtual methods are", INSTEAD_OF_INHERITANCE))
        }
        (Kind::Identifier, "explicit", Kind::Identifier)
            if after.peek(1).kind == Kind::OpenParen =>
        {
            Err(after.unsupported("constructors are", INSTEAD_OF_CONSTRUCTOR))
        }
        (Kind::Identifier, word, Kind::OpenParen)
            if word != "decltype" && after.peek(1).kind != Kind::Star =>
        {
            Err(start.unsupported("constructors are", INSTEAD_OF_CONSTRUCTOR))
        }
        (Kind::Identifier, "explicit", _) if after.is_word("operator") => definition(after),
        (Kind::Identifier, "friend", _) if starts_declaration(after) => match definition(after)? {
            (rest, Item::Function(friend)) => {
                Ok((rest, Item::Function(Function { is_static: true, ..friend })))
            }
            other => Ok(other),
        },
        _ => definition(start),
    }
}

pub const INSTEAD_OF_INHERITANCE: &str = "for a choice of types, write a `variant` and `switch` on \
    it; for shared fields, hold a struct; for a replaceable method, hold a `function<...>`";

pub fn starts_template(input: Tokens<'_, '_>) -> bool {
    input.peek(1).kind == Kind::Less && input.is_word("template")
}

/// `definition = ('template' '<' parameter, ... '>')? (function | declaration) | alias`
pub fn definition<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Item<'s>> {
    if starts_alias(start) {
        return alias.map(Item::Declaration).parse(start);
    }
    if !starts_template(start) {
        return function_or_variables(start, &[]);
    }
    let outer = start.context.type_parameters.borrow().len();
    let result = template(start);
    start.context.type_parameters.borrow_mut().truncate(outer);
    result
}

pub fn refuse_specialisation(input: Tokens<'_, '_>) -> nom::Err<super::input::Error> {
    let instead = "write an overload of the function, or a struct with a name of its own";
    input.unsupported("specialisation is", instead)
}

fn template<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, Item<'s>> {
    let (input, parameters) = list(Kind::Less, template_parameter, Kind::Greater)(start.skip(1))?;
    if parameters.is_empty() {
        return Err(refuse_specialisation(start));
    }
    input.mark(Mark::Aligned);
    if starts_alias(input) {
        return Err(input.unsupported(
            "a template of `using` is",
            "write the whole type, or a struct that holds it",
        ));
    }
    let (rest, item) = function_or_variables(input, parameters)?;
    let Item::Declaration(Declaration { base: definition, variables, storage }) = item else {
        return Ok((rest, item));
    };
    match (definition.kind, variables, storage) {
        (
            BaseKind::Struct(Some(name), Some(_)) | BaseKind::Variant(&Variant { name, .. }),
            [],
            Storage::Plain,
        ) => {
            Ok((rest, Item::TypeTemplate(rest.keep(TypeTemplate { name, parameters, definition }))))
        }
        // As needless as any other `struct Tag;`.
        (BaseKind::Struct(Some(_), None), [], _) => Ok((rest, item)),
        _ => {
            let message = "only a function, a struct or a variant can be a template";
            Err(input.failure(Diagnostic::error(input.span(), message)))
        }
    }
}

/// `parameter = ('typename' | 'class' | type) name ('=' argument)?`
fn template_parameter<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, TemplateParameter<'s>> {
    let (input, value_type) = match start.is_word("typename") || start.is_word("class") {
        true => (start.skip(1), None),
        false => base_type.map(Some).parse(start)?,
    };
    if input.kind() == Kind::Ellipsis {
        return Err(input.unsupported("variadic templates are", "take a span, or write overloads"));
    }
    let default = opt(preceded(token(Kind::Equal), cut(template_argument)));
    let (rest, (name, default)) = (name, default).parse(input)?;
    let mut open = start.context.type_parameters.borrow_mut();
    if open.len() == limits::PARAMETERS {
        let message = format!("a template may have at most {} parameters", limits::PARAMETERS);
        return Err(rest.failure(Diagnostic::error(name.span, message)));
    }
    open.push(if value_type.is_none() { name.text } else { "" });
    Ok((rest, TemplateParameter { name, value_type, default }))
}

fn function_or_variables<'t, 's>(
    start: Tokens<'t, 's>,
    template: &'s [TemplateParameter<'s>],
) -> Parsed<'t, 's, Item<'s>> {
    let (start, never_returns) = attributes(start)?;
    // In `operator bool() const`, the result comes after `operator`.
    let is_conversion = start.is_word("operator") && start.peek(2).kind == Kind::OpenParen;
    if is_conversion && start.peek(1).kind != Kind::Bool {
        return Err(
            start.unsupported("conversions other than to `bool` are", "write a method with a name")
        );
    }
    let (input, (storage, base)) = specifiers(start.skip(is_conversion.into()))?;
    let input = if is_conversion { start } else { input };
    if !starts_function(input) || storage == Storage::Typedef {
        let (input, declaration) = variables(input, storage, base)?;
        return Ok((input, Item::Declaration(declaration)));
    }
    let (rest, function) = function(input, base)?;
    let is_static = storage == Storage::Static;
    Ok((rest, Item::Function(Function { template, is_static, never_returns, ..function })))
}
