//! An interface as the text of a `.dsi` file.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};

use super::{
    FieldKind, HostEnum, HostField, HostItem, HostSignature, HostStruct, HostType, Interface,
    Members, Writes,
};
use crate::scalar::as_f32;

impl Display for Interface {
    /// Enums come first, and then the other types, each after those that it contains.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "// What a host offers to scripts. Written by dsvm.")?;
        if self.allows_output {
            writeln!(f, "output;")?;
        }
        if self.is_c {
            writeln!(f, "c_host;")?;
        }
        self.features.iter().try_for_each(|it| writeln!(f, "{}", it.declaration()))?;
        let (names, mut written) = (self.names(), HashSet::new());
        let enums = names.iter().filter(|name| matches!(self.items[**name], HostItem::Enum(_)));
        for name in enums.chain(&names) {
            self.write_type(f, name, &mut written)?;
        }
        for name in names {
            if let HostItem::Number(..) | HostItem::Text(_) | HostItem::Functions(_) =
                self.items[name]
            {
                self.write_item(f, name)?;
            }
        }
        Ok(())
    }
}

/// How a function of the host is declared.
pub fn function_declaration(name: &str, signature: &HostSignature) -> String {
    format!("{} {name}({});", signature.result, signature.parameter_list())
}

impl Interface {
    /// All that is declared under `name`. Bytecode files hold this text, so it must not change.
    pub fn declarations(&self, name: &str) -> Vec<String> {
        self.declarations_with(name, |_| String::new())
    }

    /// The same, with what `before` gives for the name of each member of a type.
    fn declarations_with(&self, name: &str, before: impl Fn(&str) -> String) -> Vec<String> {
        let Some(item) = self.get(name) else { return Vec::new() };
        let copy = self.copy_of(name).map(|it| format!("copy {name} {};", members(it)));
        let own = match item {
            HostItem::Functions(functions) => {
                return functions.iter().map(|it| function_declaration(name, &it.1)).collect();
            }
            HostItem::Number(ty, bits) => format!("const {ty} {name} = {};", number(ty, *bits)),
            HostItem::Text(text) => format!("const string {name} = \"{}\";", escape(text)),
            HostItem::Variant(owners) => {
                return owners
                    .iter()
                    .map(|(_, value)| format!("const int {name} = {value};"))
                    .collect();
            }
            HostItem::Enum(HostEnum { storage, variants }) => {
                let variant = |(name, value): &(String, i32)| {
                    let comment = before(name);
                    let (start, end) = if comment.is_empty() { ("", "") } else { ("\n", "    ") };
                    format!("{start}{comment}{end}{name} = {value}")
                };
                let variants: Vec<_> = variants.iter().map(variant).collect();
                format!("enum {name} : {storage} {{ {} }};", variants.join(", "))
            }
            HostItem::Struct(HostStruct { size, align, is_complete, fields }) => {
                let partial = if *is_complete { "" } else { ", partial" };
                let field = |field: &HostField| format!("{}    {field};\n", before(&field.name));
                let fields: String = fields.iter().map(field).collect();
                format!("struct {name} : size {size}, align {align}{partial} {{\n{fields}}};")
            }
            HostItem::Union(definition) => {
                let alternative = |(name, fields): &(String, Members)| {
                    format!("{}    {name} {},\n", before(name), members(fields))
                };
                let all: String = definition.alternatives.iter().map(alternative).collect();
                format!("variant {name} {{\n{all}}};")
            }
            HostItem::Alias(ty) => format!("using {name} = {ty};"),
        };
        std::iter::once(own).chain(copy).collect()
    }

    fn comment_lines(&self, name: &str, indent: &str) -> String {
        let lines = self.comment(name).into_iter().flat_map(str::lines);
        lines.map(|line| format!("{}\n", format!("{indent}/// {line}").trim_end())).collect()
    }

    fn write_item(&self, f: &mut Formatter<'_>, name: &str) -> fmt::Result {
        f.write_str(&self.comment_lines(name, ""))?;
        let of_member = |member: &str| self.comment_lines(&format!("{name}::{member}"), "    ");
        self.declarations_with(name, of_member).iter().try_for_each(|text| writeln!(f, "{text}"))
    }

    fn write_type<'a>(
        &'a self,
        f: &mut Formatter<'_>,
        name: &'a str,
        written: &mut HashSet<&'a str>,
    ) -> fmt::Result {
        if !self.is_type(name) || !written.insert(name) {
            return Ok(());
        }
        if let Some(HostItem::Struct(definition)) = self.get(name) {
            for field in &definition.fields {
                let is_in_place = matches!(field.kind, FieldKind::Writable | FieldKind::ReadOnly)
                    && !matches!(field.ty, HostType::Pointer { .. });
                let inner = field.ty.struct_name().filter(|_| is_in_place);
                inner.map_or(Ok(()), |inner| self.write_type(f, inner, written))?;
            }
        }
        self.write_item(f, name)
    }
}

fn members(members: &Members) -> String {
    let members: String = members.iter().map(|(name, ty)| format!("{ty} {name}; ")).collect();
    format!("{{ {members}}}")
}

impl Display for HostField {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let HostField { name, offset, ty, kind } = self;
        let is_marked = match kind {
            FieldKind::ReadOnly => !matches!(ty, HostType::Pointer { .. }),
            kind => *kind == FieldKind::Changing(Writes::Nothing),
        };
        write!(f, "{}{ty} {name} @ {offset}", if is_marked { "const " } else { "" })?;
        match kind {
            FieldKind::Length { offset, ty } => write!(f, ", length {ty} @ {offset}"),
            FieldKind::OnDemand => f.write_str(", on_demand"),
            FieldKind::Changing(Writes::Whole) => f.write_str(", changing whole"),
            FieldKind::Changing(_) => f.write_str(", changing"),
            FieldKind::Writable | FieldKind::ReadOnly | FieldKind::Terminated => Ok(()),
        }
    }
}

fn number(ty: &HostType, bits: u64) -> String {
    match ty {
        HostType::Bool => (bits != 0).to_string(),
        HostType::F32 => format!("{:?}", as_f32(bits)),
        HostType::F64 => format!("{:?}", f64::from_bits(bits)),
        HostType::U32 => (bits as u32).to_string(),
        HostType::U64 => bits.to_string(),
        _ => (bits as i64).to_string(),
    }
}

fn escape(text: &str) -> String {
    let escape = |c: char| {
        if c.is_control() || "\"\\".contains(c) {
            format!("\\u{:04x}", c as u32)
        } else {
            c.to_string()
        }
    };
    text.chars().map(escape).collect()
}
