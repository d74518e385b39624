//! Reads declarations: a whole `.dsi` file, or the single ones that the C library is given.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while1};
use nom::character::complete::{char, i32, satisfy, u32};
use nom::combinator::{all_consuming, not, opt, verify};
use nom::multi::{fold_many_m_n, many0, separated_list0};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use super::types::NAMED;
use super::{
    FieldKind, HostEnum, HostField, HostItem, HostSignature, HostStruct, HostType, Interface,
    Refusal,
};
use crate::limits;
use crate::scalar::from_f32;
use crate::source::Span;

type Parsed<'a, T> = IResult<&'a str, T, ()>;

/// Every other rule starts with this, several times for each word of a file that may be long.
#[inline]
fn space(mut input: &str) -> Parsed<'_, ()> {
    while let Some(comment) = input.trim_ascii_start().strip_prefix("//") {
        input = comment.trim_start_matches(|c| c != '\n' && c != '\r');
    }
    Ok((input.trim_ascii_start(), ()))
}

fn mark<'a>(mark: char) -> impl Parser<&'a str, Output = char, Error = ()> {
    preceded(space, char(mark))
}

fn name(input: &str) -> Parsed<'_, &str> {
    preceded(space, take_while1(unicode_ident::is_xid_continue)).parse(input)
}

fn word<'a>(wanted: &'static str) -> impl Parser<&'a str, Output = &'a str, Error = ()> {
    let ends = not(satisfy(unicode_ident::is_xid_continue));
    delimited(space, tag(wanted), ends)
}

fn count(input: &str) -> Parsed<'_, u32> {
    preceded(space, u32).parse(input)
}

fn with_dimensions(input: &str, element: HostType) -> Parsed<'_, HostType> {
    let dimension = delimited(mark('['), count, mark(']'));
    let (rest, counts) =
        fold_many_m_n(0, limits::NESTING.into(), dimension, Vec::new, |mut all, one| {
            all.push(one);
            all
        })
        .parse(input)?;
    Ok((
        rest,
        counts
            .into_iter()
            .rfold(element, |element, count| HostType::Array(Box::new(element), count)),
    ))
}

impl Interface {
    /// `'const'? (built-in | name) ('[' count ']')*`, and whether it is `const`.
    fn element<'a>(&self, input: &'a str) -> Parsed<'a, (HostType, bool)> {
        let (input, (is_const, _)) =
            (opt(word("const")), opt(word("struct").or(word("enum")))).parse(input)?;
        let (_, first) = name(input)?;
        let candidates =
            NAMED.iter().filter(|(spelling, _)| spelling.as_bytes()[0] == first.as_bytes()[0]);
        let spelled = |(spelling, ty): &'static (&str, HostType)| {
            let rest = spelling
                .split(' ')
                .try_fold(input, |rest, part| Some(word(part).parse(rest).ok()?.0))?;
            Some((rest, ty))
        };
        let (rest, ty) = match candidates.filter_map(spelled).min_by_key(|(rest, _)| rest.len()) {
            Some((rest, built_in)) => (rest, built_in.clone()),
            None => match name(input)? {
                (rest, name) if matches!(self.get(name), Some(HostItem::Enum(_))) => {
                    (rest, HostType::Enum(name.to_owned()))
                }
                (rest, name) => (rest, HostType::Struct(name.to_owned())),
            },
        };
        let (rest, ty) = with_dimensions(rest, ty)?;
        Ok((rest, (ty, is_const.is_some())))
    }

    /// `('span' | 'List') '<' element '>' | element '*'?`, and whether the value itself is `const`.
    fn whole_type<'a>(&self, input: &'a str) -> Parsed<'a, (HostType, bool)> {
        let element = |input| {
            self.element(input).map(|(rest, (ty, is_const))| (rest, (Box::new(ty), is_const)))
        };
        let argument = || delimited(mark('<'), element, mark('>'));
        alt((
            preceded(word("span"), argument())
                .map(|(element, is_const)| (HostType::Span { element, is_const }, false)),
            preceded(word("List"), argument()).map(|(element, _)| (HostType::List(element), false)),
            (element, opt(mark('*'))).map(|((target, is_const), star)| match star {
                Some(_) => (HostType::Pointer { target, is_const }, false),
                None => (*target, is_const),
            }),
        ))
        .parse(input)
    }

    /// `type name '(' (type name? '[]'?), ... ')'`
    fn function<'a>(&self, input: &'a str) -> Parsed<'a, (&'a str, HostSignature)> {
        let ty = |input| self.whole_type(input);
        // Otherwise `long double` would be a `long` that is called `double`.
        let param_name =
            verify(name, |name: &str| NAMED.iter().all(|it| it.0 != name) || name == "string");
        let param = (ty, opt(param_name), opt((mark('['), mark(']')))).map(
            |((ty, is_const), _, brackets)| match brackets {
                Some(_) => HostType::Span { element: Box::new(ty), is_const },
                None => ty,
            },
        );
        let (rest, ((result, _), name, mut params)) =
            (ty, name, delimited(mark('('), separated_list0(mark(','), param), mark(')')))
                .parse(input)?;
        if params == [HostType::Void] {
            params.clear();
        }
        Ok((rest, (name, HostSignature { params, result })))
    }

    /// `type name ('[' count ']')*`, at offset 0.
    fn bare_field<'a>(&self, input: &'a str) -> Parsed<'a, HostField> {
        let (input, ((ty, is_const), name)) =
            (|input| self.whole_type(input), name).parse(input)?;
        let (rest, ty) = with_dimensions(input, ty)?;
        let kind = match ty {
            HostType::StringView => FieldKind::Terminated,
            HostType::Pointer { .. } => FieldKind::ReadOnly,
            _ if is_const => FieldKind::ReadOnly,
            _ => FieldKind::Writable,
        };
        Ok((rest, HostField { name: name.to_owned(), offset: 0, ty, kind }))
    }

    /// `bare_field '@' count (',' 'length' type '@' count)? ';'`
    fn field<'a>(&self, input: &'a str) -> Parsed<'a, HostField> {
        let offset = || preceded(mark('@'), count);
        let length = preceded((mark(','), word("length")), (|input| self.element(input), offset()));
        let (rest, (field, offset, length, _)) =
            (|input| self.bare_field(input), offset(), opt(length), mark(';')).parse(input)?;
        let kind = length.map_or(field.kind, |((ty, _), offset)| FieldKind::Length { offset, ty });
        Ok((rest, HostField { offset, kind, ..field }))
    }

    fn struct_declaration<'a>(&self, input: &'a str) -> Parsed<'a, (&'a str, HostStruct)> {
        let size = preceded((mark(':'), word("size")), count);
        let align = preceded((mark(','), word("align")), count);
        let fields = delimited(mark('{'), many0(|input| self.field(input)), mark('}'));
        (word("struct"), name, size, align, opt((mark(','), word("partial"))), fields)
            .map(|(_, name, size, align, partial, fields)| {
                (name, HostStruct { size, align, is_complete: partial.is_none(), fields })
            })
            .parse(input)
    }

    fn enum_declaration<'a>(&self, input: &'a str) -> Parsed<'a, (&'a str, HostEnum)> {
        let variant =
            (name, mark('='), space, i32).map(|(name, _, _, value)| (name.to_owned(), value));
        let variants = delimited(mark('{'), separated_list0(mark(','), variant), mark('}'));
        (word("enum"), name, mark(':'), |input| self.element(input), variants)
            .map(|(_, name, _, (storage, _), variants)| (name, HostEnum { storage, variants }))
            .parse(input)
    }

    fn add_constant(&mut self, name: &str, ty: HostType, value: &str) -> Result<(), Refusal> {
        let bits = match ty {
            HostType::String => {
                let mut bytes = Vec::new();
                let is_quoted = value.len() > 1 && value.starts_with('"') && value.ends_with('"');
                if is_quoted && crate::syntax::unescape(value, Span::default(), &mut bytes).is_ok()
                {
                    return self.add_text(name, &String::from_utf8_lossy(&bytes));
                }
                None
            }
            HostType::Bool => value.parse::<bool>().ok().map(u64::from),
            HostType::F32 => value.parse().ok().map(from_f32),
            HostType::F64 => value.parse().ok().map(f64::to_bits),
            HostType::U32 => value.parse::<u32>().ok().map(|value| value as i32 as u64),
            HostType::U64 => value.parse().ok(),
            _ => value.parse::<i64>().ok().map(|value| value as u64),
        };
        let bits =
            bits.ok_or_else(|| Refusal::Invalid(format!("the value of `{name}` is not a `{ty}`")))?;
        self.add_number(name, ty, bits)
    }

    /// Adds the declaration at the start of `input`, and returns what follows its `;`.
    fn declare<'a>(&mut self, input: &'a str) -> Result<&'a str, Refusal> {
        let end = |rest| {
            mark(';')
                .parse(rest)
                .map(|(rest, _)| rest)
                .map_err(|_| Refusal::Invalid("expected `;`".to_owned()))
        };
        let quoted = nom::combinator::recognize((char('"'), take_till(|c| c == '"'), char('"')));
        let value = preceded(space, quoted.or(take_till(|c| c == ';' || c == '\n')));
        let constant =
            (word("const"), |input| self.element(input), name, mark('='), value).parse(input);
        if let Ok((rest, (_, (ty, _), name, _, value))) = constant {
            self.add_constant(name, ty, value.trim_end()).and(end(rest))
        } else if let Ok((rest, (name, definition))) = self.struct_declaration(input) {
            self.add_struct(name, definition).and(end(rest))
        } else if let Ok((rest, (name, definition))) = self.enum_declaration(input) {
            self.add_enum(name, definition).and(end(rest))
        } else if let Ok((rest, (name, signature))) = self.function(input) {
            self.add_function(name, signature).and(end(rest))
        } else if let Ok((rest, _)) = terminated(word("output"), not(name)).parse(input) {
            self.allows_output = true;
            end(rest)
        } else if let Ok((rest, name)) = preceded(word("feature"), name).parse(input) {
            let unknown = |_| Refusal::Invalid(format!("there is no feature `{name}`"));
            self.features.insert(name.parse().map_err(unknown)?);
            end(rest)
        } else {
            Err(Refusal::Invalid(
                "this is not a declaration of a struct, an enum, a constant or a function"
                    .to_owned(),
            ))
        }
    }

    /// Reads the text of a `.dsi` file. An error comes with the line on which its declaration starts.
    pub fn parse(text: &str) -> Result<Interface, (usize, Refusal)> {
        let mut interface = Interface::default();
        let mut rest = text.strip_prefix('\u{feff}').unwrap_or(text);
        loop {
            rest = space(rest).map_or(rest, |(rest, _)| rest);
            if rest.is_empty() {
                return Ok(interface);
            }
            let line = || text[..text.len() - rest.len()].matches('\n').count() + 1;
            rest = interface.declare(rest).map_err(|refusal| (line(), refusal))?;
        }
    }
}

fn parse_whole<'a, T>(
    text: &'a str,
    what: &str,
    rule: impl Fn(&'a str) -> Parsed<'a, T>,
) -> Result<T, Refusal> {
    let parsed = all_consuming(terminated(rule, (opt(mark(';')), space))).parse(text);
    parsed.map(|(_, value)| value).map_err(|_| Refusal::Invalid(format!("`{text}` is not {what}")))
}

/// Reads a prototype such as `double boost(const Item *item, int values[])`.
pub fn parse_function<'a>(
    interface: &Interface,
    text: &'a str,
) -> Result<(&'a str, HostSignature), Refusal> {
    parse_whole(text, "a prototype", |input| interface.function(input))
}

/// Reads a declaration such as `const double weights[3]`, as a field at offset 0.
pub fn parse_field(interface: &Interface, text: &str) -> Result<HostField, Refusal> {
    parse_whole(text, "the declaration of a field", |input| interface.bare_field(input))
}

/// Reads a type such as `unsigned long`.
pub fn parse_type(interface: &Interface, text: &str) -> Result<HostType, Refusal> {
    parse_whole(text, "a type", |input| interface.whole_type(input)).map(|(ty, _)| ty)
}
