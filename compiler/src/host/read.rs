//! Reads declarations: a whole `.dsi` file, or the single ones that the C library is given.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while1};
use nom::character::complete::{char, i32, satisfy, u32};
use nom::combinator::{all_consuming, not, opt, recognize, verify};
use nom::multi::{fold_many_m_n, many0, separated_list0};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use super::types::NAMED;
use super::{
    FieldKind, HostEnum, HostField, HostItem, HostSignature, HostStruct, HostType, HostUnion,
    Interface, Members, OPERATORS, Refusal, Writes,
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

/// The `///` comment that stands at the start of `input`, which is not consumed.
fn comment(input: &str) -> Parsed<'_, String> {
    let before = &input[..input.len() - space(input)?.0.len()];
    let lines = before.split(['\n', '\r']).filter_map(|line| line.trim_start().strip_prefix("///"));
    Ok((input, lines.collect::<Vec<_>>().join("\n")))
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

/// `(name '::')? (name | 'operator' symbol)`, with no space inside.
fn function_name(input: &str) -> Parsed<'_, &str> {
    let identifier = || take_while1(unicode_ident::is_xid_continue);
    let symbol =
        |input: &'_ str| OPERATORS.iter().find(|it| input.starts_with(**it)).map(|it| it.len());
    let (input, ()) = space(input)?;
    let (rest, name) = recognize((opt((identifier(), tag("::"))), identifier())).parse(input)?;
    let more = symbol(rest).filter(|_| name.ends_with("operator")).unwrap_or(0);
    Ok((&rest[more..], &input[..name.len() + more]))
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

/// The comments on the members of a type, by their names.
type Comments = Vec<(String, String)>;

impl Interface {
    /// `name '<' ... '>'`, for the generic types. `depth` counts those around it.
    fn generic<'a>(&self, input: &'a str, depth: u16) -> Parsed<'a, HostType> {
        let (input, template) = terminated(name, mark('<')).parse(input)?;
        let inner = |input| match depth < limits::NESTING {
            true => self.whole_type_at(input, depth + 1).map(|(rest, it)| (rest, Box::new(it.0))),
            false => Err(nom::Err::Failure(())),
        };
        let (rest, ty) = match template {
            "List" => inner.map(HostType::List).parse(input)?,
            "optional" => inner.map(HostType::Optional).parse(input)?,
            "Ref" => inner.map(HostType::Ref).parse(input)?,
            "Handle" => name.map(|name| HostType::Handle(name.to_owned())).parse(input)?,
            "Map" => (inner, mark(','), inner).map(|(k, _, v)| HostType::Map(k, v)).parse(input)?,
            "function" => {
                let (input, result) = inner(input)?;
                let (rest, params) = self.parameters(input, depth + 1)?;
                (rest, HostType::Function(Box::new(HostSignature { params, result: *result })))
            }
            _ => return Err(nom::Err::Error(())),
        };
        mark('>').parse(rest).map(|(rest, _)| (rest, ty))
    }

    /// `'const'? (generic | built-in | name) ('[' count ']')*`, and whether it is `const`.
    fn element<'a>(&self, input: &'a str, depth: u16) -> Parsed<'a, (HostType, bool)> {
        let (input, (is_const, _)) =
            (opt(word("const")), opt(word("struct").or(word("enum")))).parse(input)?;
        if let (rest, Some(ty)) = opt(|input| self.generic(input, depth)).parse(input)? {
            return with_dimensions(rest, ty).map(|(rest, ty)| (rest, (ty, is_const.is_some())));
        }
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
            None => {
                let (rest, name) = name(input)?;
                let ty = match self.get(name) {
                    Some(HostItem::Enum(_)) => HostType::Enum(name.to_owned()),
                    None if name == "Json" => HostType::Json,
                    _ => HostType::Struct(name.to_owned()),
                };
                (rest, ty)
            }
        };
        let (rest, ty) = with_dimensions(rest, ty)?;
        Ok((rest, (ty, is_const.is_some())))
    }

    fn whole_type<'a>(&self, input: &'a str) -> Parsed<'a, (HostType, bool)> {
        self.whole_type_at(input, 0)
    }

    /// `'span' '<' element '>' | element '*'?`, and whether the value itself is `const`.
    fn whole_type_at<'a>(&self, input: &'a str, depth: u16) -> Parsed<'a, (HostType, bool)> {
        let element = |input| {
            let (rest, (ty, is_const)) = self.element(input, depth)?;
            Ok((rest, (Box::new(ty), is_const)))
        };
        alt((
            preceded(word("span"), delimited(mark('<'), element, mark('>')))
                .map(|(element, is_const)| (HostType::Span { element, is_const }, false)),
            (element, opt(mark('*'))).map(|((target, is_const), star)| match star {
                Some(_) => (HostType::Pointer { target, is_const }, false),
                None => (*target, is_const),
            }),
        ))
        .parse(input)
    }

    /// `type function_name parameters`
    fn function<'a>(&self, input: &'a str) -> Parsed<'a, (&'a str, HostSignature)> {
        (|input| self.whole_type(input), function_name, |input| self.parameters(input, 0))
            .map(|((result, _), name, params)| (name, HostSignature { params, result }))
            .parse(input)
    }

    /// `'(' (type name? '[]'?), ... ')'`
    fn parameters<'a>(&self, input: &'a str, depth: u16) -> Parsed<'a, Vec<HostType>> {
        let ty = |input| self.whole_type_at(input, depth);
        // Otherwise `long double` would be a `long` that is called `double`.
        let param_name =
            verify(name, |name: &str| NAMED.iter().all(|it| it.0 != name) || name == "string");
        let param = (ty, opt(param_name), opt((mark('['), mark(']')))).map(
            |((ty, is_const), _, brackets)| match brackets {
                Some(_) => HostType::Span { element: Box::new(ty), is_const },
                None => ty,
            },
        );
        let (rest, mut params) =
            delimited(mark('('), separated_list0(mark(','), param), mark(')')).parse(input)?;
        if params == [HostType::Void] {
            params.clear();
        }
        Ok((rest, params))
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

    /// `bare_field '@' count (',' ('length' type '@' count | 'on_demand' | 'changing' 'whole'?))? ';'`
    fn field<'a>(&self, input: &'a str) -> Parsed<'a, HostField> {
        let offset = || preceded(mark('@'), count);
        let (input, (field, at)) = (|input| self.bare_field(input), offset()).parse(input)?;
        let length = preceded(word("length"), (|input| self.element(input, 0), offset()));
        let changing = preceded(word("changing"), opt(word("whole"))).map(|whole| match whole {
            _ if field.kind != FieldKind::Writable => Writes::Nothing,
            Some(_) => Writes::Whole,
            None => Writes::Parts,
        });
        let kind = alt((
            length.map(|((ty, _), offset)| FieldKind::Length { offset, ty }),
            word("on_demand").map(|_| FieldKind::OnDemand),
            changing.map(FieldKind::Changing),
        ));
        let (rest, kind) = terminated(opt(preceded(mark(','), kind)), mark(';')).parse(input)?;
        Ok((rest, HostField { offset: at, kind: kind.unwrap_or(field.kind), ..field }))
    }

    fn struct_declaration<'a>(
        &self,
        input: &'a str,
    ) -> Parsed<'a, (&'a str, HostStruct, Comments)> {
        let size = preceded((mark(':'), word("size")), count);
        let align = preceded((mark(','), word("align")), count);
        let field = (comment, |input| self.field(input))
            .map(|(comment, field)| ((field.name.clone(), comment), field));
        let fields = delimited(mark('{'), many0(field), mark('}'));
        (word("struct"), name, size, align, opt((mark(','), word("partial"))), fields)
            .map(|(_, name, size, align, partial, fields)| {
                let (comments, fields) = fields.into_iter().unzip();
                (name, HostStruct { size, align, is_complete: partial.is_none(), fields }, comments)
            })
            .parse(input)
    }

    fn enum_declaration<'a>(&self, input: &'a str) -> Parsed<'a, (&'a str, HostEnum, Comments)> {
        let variant = (comment, name, mark('='), space, i32).map(|(comment, name, _, _, value)| {
            ((name.to_owned(), comment), (name.to_owned(), value))
        });
        let variants = delimited(mark('{'), separated_list0(mark(','), variant), mark('}'));
        (word("enum"), name, mark(':'), |input| self.element(input, 0), variants)
            .map(|(_, name, _, (storage, _), variants)| {
                let (comments, variants) = variants.into_iter().unzip();
                (name, HostEnum { storage, variants }, comments)
            })
            .parse(input)
    }

    /// `'{' (bare_field ';')* '}'`
    fn members<'a>(&self, input: &'a str) -> Parsed<'a, Members> {
        let member =
            terminated(|input| self.bare_field(input), mark(';')).map(|it| (it.name, it.ty));
        delimited(mark('{'), many0(member), mark('}')).parse(input)
    }

    fn union_declaration<'a>(&self, input: &'a str) -> Parsed<'a, (&'a str, HostUnion, Comments)> {
        let alternative = (comment, name, |input| self.members(input), opt(mark(','))).map(
            |(comment, name, members, _)| ((name.to_owned(), comment), (name.to_owned(), members)),
        );
        (word("variant"), name, delimited(mark('{'), many0(alternative), mark('}')))
            .map(|(_, name, alternatives)| {
                let (comments, alternatives) = alternatives.into_iter().unzip();
                (name, HostUnion { alternatives }, comments)
            })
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

    /// Adds the declaration at the start of `input`, and returns what follows its `;`. It sets `declared` to the name.
    fn declare<'a>(
        &mut self,
        input: &'a str,
        declared: &mut Option<&'a str>,
    ) -> Result<&'a str, Refusal> {
        let end = |rest| {
            mark(';')
                .parse(rest)
                .map(|(rest, _)| rest)
                .map_err(|_| Refusal::Invalid("expected `;`".to_owned()))
        };
        let quoted = recognize((char('"'), take_till(|c| c == '"'), char('"')));
        let value = preceded(space, quoted.or(take_till(|c| c == ';' || c == '\n')));
        let constant =
            (word("const"), |input| self.element(input, 0), name, mark('='), value).parse(input);
        let copy = (word("copy"), name, |input| self.members(input)).parse(input);
        let alias = (word("using"), name, mark('='), |input| self.whole_type(input)).parse(input);
        let flag = |wanted| terminated(word(wanted), not(name)).parse(input);
        let mut describe = |this: &mut Self, name: &'a str, of_members: Comments| {
            *declared = Some(name);
            this.add_comment(name, &comment(input).map(|it| it.1).unwrap_or_default());
            for (member, text) in of_members.iter().filter(|it| !it.1.is_empty()) {
                this.add_comment(&format!("{name}::{member}"), text);
            }
        };
        if let Ok((rest, (_, (ty, _), name, _, value))) = constant {
            describe(self, name, Vec::new());
            self.add_constant(name, ty, value.trim_end()).and(end(rest))
        } else if let Ok((rest, (name, definition, comments))) = self.struct_declaration(input) {
            describe(self, name, comments);
            self.add_struct(name, definition).and(end(rest))
        } else if let Ok((rest, (name, definition, comments))) = self.enum_declaration(input) {
            describe(self, name, comments);
            self.add_enum(name, definition).and(end(rest))
        } else if let Ok((rest, (name, definition, comments))) = self.union_declaration(input) {
            describe(self, name, comments);
            self.add_union(name, definition).and(end(rest))
        } else if let Ok((rest, (_, name, members))) = copy {
            self.add_copy(name, members).and(end(rest))
        } else if let Ok((rest, (_, name, _, (ty, _)))) = alias {
            describe(self, name, Vec::new());
            self.add_alias(name, ty).and(end(rest))
        } else if let Ok((rest, (name, signature))) = self.function(input) {
            describe(self, name, Vec::new());
            self.add_function(name, signature).and(end(rest))
        } else if let Ok((rest, _)) = flag("output") {
            self.allows_output = true;
            end(rest)
        } else if let Ok((rest, _)) = flag("c_host") {
            self.is_c = true;
            end(rest)
        } else if let Ok((rest, name)) = preceded(word("feature"), name).parse(input) {
            let unknown = |_| Refusal::Invalid(format!("there is no feature `{name}`"));
            self.features.insert(name.parse().map_err(unknown)?);
            end(rest)
        } else {
            Err(Refusal::Invalid(expected_form(input).to_owned()))
        }
    }

    /// Reads the text of a `.dsi` file. An error comes with the line on which its declaration starts.
    pub fn parse(text: &str) -> Result<Interface, (usize, Refusal)> {
        Interface::parse_noting(text, |_, _| {})
    }

    /// The same, telling `note` the name and the text of each declaration. Both are slices of `text`.
    pub fn parse_noting<'a>(
        text: &'a str,
        mut note: impl FnMut(&'a str, &'a str),
    ) -> Result<Interface, (usize, Refusal)> {
        let mut interface = Interface::default();
        let mut rest = text.strip_prefix('\u{feff}').unwrap_or(text);
        loop {
            let start = space(rest).map_or(rest, |(rest, _)| rest);
            if start.is_empty() {
                return Ok(interface);
            }
            let line = || text[..text.len() - start.len()].matches('\n').count() + 1;
            let mut name = None;
            rest = interface.declare(rest, &mut name).map_err(|refusal| (line(), refusal))?;
            name.into_iter().for_each(|name| note(name, &start[..start.len() - rest.len()]));
        }
    }
}

/// For someone who writes a declaration by hand, as they would in a script.
fn expected_form(input: &str) -> &'static str {
    match name(input).map(|it| it.1) {
        Ok("struct") => {
            "a host's struct needs its layout, and types that are declared above it: \
             write `struct Line : size 24, align 8 { string_view sku @ 0; int cents @ 16; };`"
        }
        Ok("enum") => {
            "a host's enum needs its integer type and every value: write `enum Tier : int { Basic = 0, Gold = 1 };`"
        }
        _ => "this is not a declaration of a struct, an enum, a constant or a function",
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
