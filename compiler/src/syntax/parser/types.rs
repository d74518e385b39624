//! Types.

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::sequence::preceded;

use super::declaration::field;
use super::expression::conditional;
use super::input::{List, Parsed, Tokens, between, list, name, token};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{
    BaseKind, BaseType, Declaration, Dimension, Enumerator, IntType, Name, Pointer, Shape, Storage,
    Type,
};
use crate::syntax::token::Kind;

/// The built-in types that take arguments. They are not keywords: a variable may be called `span`.
const GENERICS: [&str; 4] = ["span", "List", "Map", "Ref"];

/// Whether a keyword can start a type.
pub fn is_type_keyword(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Void | Bool | Char | Short | Int | Long | Signed | Unsigned | Float | Double)
        || matches!(kind, Auto | Const | Struct | Enum | Union | Static | Typedef | Inline)
        || matches!(kind, Extern | Register | Volatile)
}

/// Whether `span<T` or the like comes next, and not a comparison.
pub fn starts_generic(input: Tokens<'_, '_>) -> bool {
    let argument = input.skip(2);
    let argument_is_type = || match argument.kind() {
        Kind::Identifier => {
            input.context.type_names.contains(argument.text())
                || GENERICS.contains(&argument.text())
                || argument.peek(1).kind == Kind::Greater
                || input.text() == "Map"
        }
        kind => is_type_keyword(kind),
    };
    input.peek(1).kind == Kind::Less && GENERICS.contains(&input.text()) && argument_is_type()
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
            Kind::Struct | Kind::Enum | Kind::Identifier if is_first => {
                let (rest, base) = named_type(input)?;
                (input, named) = (rest, Some(base));
                continue;
            }
            Kind::Const => is_const = true,
            Kind::Union => {
                let instead = "write a struct with a field for each case, and one that says which";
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

/// `'struct' name? fields? | 'enum' name? enumerators? | name ('<' type, ... '>')?`
fn named_type<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, BaseKind<'s>> {
    let (rest, kind) = match input.kind() {
        Kind::Struct => (opt(name), opt(between(Kind::OpenBrace, fields, Kind::CloseBrace)))
            .map(|(tag, fields)| BaseKind::Struct(tag, fields))
            .parse(input.skip(1))?,
        Kind::Enum => (opt(name), opt(list(Kind::OpenBrace, enumerator, Kind::CloseBrace)))
            .map(|(tag, constants)| BaseKind::Enum(tag, constants))
            .parse(input.skip(1))?,
        _ => (name, opt(list(Kind::Less, whole_type, Kind::Greater)))
            .map(|(name, arguments)| match arguments {
                Some(arguments) => BaseKind::Generic(name, arguments),
                None => BaseKind::Named(name),
            })
            .parse(input)?,
    };
    match kind {
        BaseKind::Struct(None, None) | BaseKind::Enum(None, None) => rest.expected("a name or `{`"),
        _ => Ok((rest, kind)),
    }
}

/// `fields = declaration*`
fn fields<'t, 's>(mut input: Tokens<'t, 's>) -> Parsed<'t, 's, &'s [Declaration<'s>]> {
    let mut fields = List::new();
    while !matches!(input.kind(), Kind::CloseBrace | Kind::End) {
        let (rest, declaration) = field(input)?;
        fields.push(declaration);
        input = rest;
    }
    Ok((input, input.keep_all(&fields)))
}

/// `enumerator = name ('=' conditional)?`
fn enumerator<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Enumerator<'s>> {
    (name, opt(preceded(token(Kind::Equal), cut(conditional))))
        .map(|(name, value)| Enumerator { name, value })
        .parse(input)
}

/// `type = specifiers declarator`
pub fn whole_type<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, Type<'s>> {
    let (rest, (base, (name, shape))) = (base_type, declarator).parse(input)?;
    Ok((rest, Type { base, shape, name, span: rest.since(input) }))
}

/// `declarator = ('*' 'const'?)? name? ('[' conditional? ']')*`
pub fn declarator<'t, 's>(input: Tokens<'t, 's>) -> Parsed<'t, 's, (Option<Name<'s>>, Shape<'s>)> {
    let (input, pointer) = opt((token(Kind::Star), opt(token(Kind::Const)))).parse(input)?;
    let pointer = pointer.map(|(span, fixed)| Pointer { is_const: fixed.is_some(), span });
    match (input.kind(), input.peek(1).kind) {
        (Kind::Star, _) => {
            let instead = "return the new pointer, or keep an index into an array";
            return Err(input.unsupported("a pointer to a pointer is", instead));
        }
        (Kind::Ampersand, _) => {
            let instead = "write a pointer, `T *name`, and pass `&value`";
            return Err(input.unsupported("references are", instead));
        }
        (Kind::OpenParen, Kind::Star) => {
            let instead =
                "for a function, `switch` on an enum; for rows of an array, write `T rows[][N]`";
            return Err(input.unsupported("pointers to functions and arrays are", instead));
        }
        _ => {}
    }
    let (mut input, name) = opt(name).parse(input)?;
    let mut dimensions = List::new();
    while input.kind() == Kind::OpenBracket {
        input.check_depth(dimensions.len() as u16 + 1)?;
        let (rest, length) =
            between(Kind::OpenBracket, opt(conditional), Kind::CloseBracket)(input)?;
        dimensions.push(Dimension { length, span: rest.since(input) });
        input = rest;
    }
    Ok((input, (name, Shape { pointer, dimensions: input.keep_all(&dimensions) })))
}
