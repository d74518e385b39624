//! Types.

use nom::Parser;
use nom::combinator::opt;

use super::definition::{enum_type, starts_definition, struct_type, variant_type};
use super::expression::{conditional, expression};
use super::input::{List, Parsed, Tokens, between, name, token};
use super::path::{Position, path};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{
    BaseKind, BaseType, Dimension, IntType, Name, Pointer, Reference, Shape, Storage, Type,
};
use crate::syntax::token::Kind;

/// Whether a keyword can start a type.
pub fn is_type_keyword(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Void | Bool | Char | Short | Int | Long | Signed | Unsigned | Float | Double)
        || matches!(kind, Auto | Const | Struct | Enum | Union | Static | Typedef | Inline)
        || matches!(kind, Extern | Register | Volatile)
}

/// Whether `constexpr` or `typename` comes next as a part of a type, and not as a name.
pub fn is_qualifier(input: Tokens<'_, '_>) -> bool {
    let next = input.peek(1).kind;
    (next == Kind::Identifier || is_type_keyword(next))
        && (input.is_word("constexpr") || input.is_word("typename"))
        && !input.is_type_name()
}

/// The keywords of a built-in type, which C takes in any order.
#[derive(Default)]
struct Keywords {
    main: Option<Kind>,
    sign: Option<Kind>,
    shorts: usize,
    longs: usize,
    repeated: bool,
}

impl Keywords {
    fn is_empty(&self) -> bool {
        self.main.is_none() && self.sign.is_none() && self.shorts + self.longs == 0
    }

    fn resolve<'s>(&self) -> Option<BaseKind<'s>> {
        let int = |signed, unsigned| {
            Some(BaseKind::Int(if self.sign == Some(Kind::Unsigned) { unsigned } else { signed }))
        };
        match (self.main, self.shorts, self.longs) {
            _ if self.repeated => None,
            (Some(Kind::Char), 0, 0) => int(IntType::I8, IntType::U8),
            (Some(Kind::Int) | None, 1, 0) => int(IntType::I16, IntType::U16),
            (Some(Kind::Int) | None, 0, 0) => int(IntType::I32, IntType::U32),
            (Some(Kind::Int) | None, 0, 1 | 2) => int(IntType::I64, IntType::U64),
            _ if self.sign.is_some() => None,
            (Some(Kind::Void), 0, 0) => Some(BaseKind::Void),
            (Some(Kind::Bool), 0, 0) => Some(BaseKind::Bool),
            (Some(Kind::Float), 0, 0) => Some(BaseKind::Float),
            (Some(Kind::Double), 0, 0) => Some(BaseKind::Double),
            (Some(Kind::Auto), 0, 0) => Some(BaseKind::Auto),
            _ => None,
        }
    }
}

/// `specifiers = ('static' | 'typedef' | 'inline' | 'const' | keyword | struct | enum | name)+`
pub fn specifiers<'t, 's>(start: Tokens<'t, 's>) -> Parsed<'t, 's, (Storage, BaseType<'s>)> {
    let mut input = start;
    let mut storage = Storage::Plain;
    let mut is_const = false;
    let mut keywords = Keywords::default();
    let mut named = None;
    loop {
        let kind = input.kind();
        let is_first = named.is_none() && keywords.is_empty();
        match kind {
            Kind::Identifier if is_first && is_qualifier(input) => {
                is_const |= input.text() == "constexpr"
            }
            Kind::Struct | Kind::Enum | Kind::Identifier | Kind::ColonColon if is_first => {
                let (rest, base) = named_type(input)?;
                (input, named) = (rest, Some(base));
                continue;
            }
            Kind::Const => is_const = true,
            Kind::Union => {
                let instead =
                    "write a `variant`, as in `variant Shape { Circle { double radius; }, Dot };`";
                return Err(input.unsupported("`union` is", instead));
            }
            Kind::Extern | Kind::Register | Kind::Volatile => {
                let what = format!("{} is", kind.describe());
                return Err(input.unsupported(&what, "remove it: it has no meaning in a script"));
            }
            // What follows a struct's `}` on a new line starts something else: `;` is missing.
            _ if named.is_some() && input.starts_line() => break,
            Kind::Static => storage = Storage::Static,
            Kind::Typedef => storage = Storage::Typedef,
            Kind::Inline => {}
            _ if named.is_some() => break,
            Kind::Short => keywords.shorts += 1,
            Kind::Long => keywords.longs += 1,
            Kind::Signed | Kind::Unsigned => {
                keywords.repeated |= keywords.sign.replace(kind).is_some()
            }
            Kind::Struct | Kind::Enum => break,
            _ if is_type_keyword(kind) => {
                keywords.repeated |= keywords.main.replace(kind).is_some()
            }
            _ if is_first => return input.expected("a type"),
            _ => break,
        }
        input = input.skip(1);
    }

    let span = input.since(start);
    let Some(kind) = named.or_else(|| keywords.resolve()) else {
        return Err(input.failure(match keywords.main {
            Some(Kind::Double) if keywords.longs == 1 => {
                Diagnostic::error(span, "`long double` is not supported").help("write `double`")
            }
            _ => Diagnostic::error(span, "these keywords do not make a type together"),
        }));
    };
    Ok((input, (storage, BaseType { kind, is_const, span })))
}

/// Specifiers where `static` and `typedef` make no sense.
pub fn base_type<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, BaseType<'s>> {
    let (rest, (storage, base)) = specifiers(input)?;
    if storage != Storage::Plain {
        input.report(Diagnostic::error(base.span, "`static` and `typedef` are not allowed here"));
    }
    Ok((rest, base))
}

/// `struct | enum | variant | 'decltype' '(' expression ')' | path`
fn named_type<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, BaseKind<'s>> {
    match (input.kind(), input.peek(1).kind) {
        (Kind::Struct, _) => struct_type(input),
        (Kind::Enum, _) => enum_type(input),
        (Kind::ColonColon, _) | (_, Kind::ColonColon | Kind::Less) => {
            path(input, Position::Type).map(|(rest, path)| (rest, BaseKind::Path(path)))
        }
        (_, Kind::OpenParen) if input.is_word("decltype") => {
            between(Kind::OpenParen, expression, Kind::CloseParen)
                .map(|operand| BaseKind::TypeOf(input.keep(operand)))
                .parse(input.skip(1))
        }
        _ if starts_definition(input, "variant") => variant_type(input),
        _ if starts_definition(input, "class") => {
            Err(input.unsupported("`class` is", "write `struct`, whose members are all public"))
        }
        _ => name.map(BaseKind::Named).parse(input),
    }
}

/// `type = specifiers declarator`
pub fn whole_type<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Type<'s>> {
    let (rest, (base, (name, shape))) = (base_type, declarator).parse(input)?;
    Ok((rest, Type { base, shape, name, span: rest.since(input) }))
}

/// `indirection = ('*' 'const'?)? ('&' | '&&')?`
pub fn indirection<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Shape<'s>> {
    let (input, pointer) = opt((token(Kind::Star), opt(token(Kind::Const)))).parse(input)?;
    let pointer = pointer.map(|(span, fixed)| Pointer { is_const: fixed.is_some(), span });
    let reference = match (input.kind(), input.peek(1).kind) {
        (Kind::Star, _) => {
            let instead = "return the new pointer, or keep an index into an array";
            return Err(input.unsupported("a pointer to a pointer is", instead));
        }
        (Kind::OpenParen, Kind::Star | Kind::Ampersand) => {
            let instead = "for a function, write `function<int(int)> name`; for an array, \
                           `T name[]` or `T rows[][N]`";
            return Err(input.unsupported("pointers to functions and arrays are", instead));
        }
        (Kind::Ampersand, _) => Some(Reference::Plain),
        (Kind::AndAnd, _) => Some(Reference::Forwarding),
        _ => None,
    };
    Ok((
        input.skip(reference.is_some().into()),
        Shape { pointer, reference, span: input.span(), dimensions: &[] },
    ))
}

/// `declarator = indirection name? ('[' conditional? ']')*`
pub fn declarator<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, (Option<Name<'s>>, Shape<'s>)> {
    let (input, shape) = indirection(input)?;
    let (mut input, name) = opt(name).parse(input)?;
    let mut dimensions = List::new();
    while input.kind() == Kind::OpenBracket {
        input.check_depth(dimensions.len() as u16 + 1)?;
        let (rest, length) =
            between(Kind::OpenBracket, opt(conditional), Kind::CloseBracket)(input)?;
        dimensions.push(Dimension { length, span: rest.since(input) });
        input = rest;
    }
    Ok((input, (name, Shape { dimensions: input.keep_all(&dimensions), ..shape })))
}
