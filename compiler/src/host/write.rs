//! An interface as the text of a `.dsi` file.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};

use super::{
    FieldKind, HostEnum, HostField, HostItem, HostSignature, HostStruct, HostType, Interface,
};
use crate::scalar::as_f32;

impl Display for Interface {
    /// Types come first, each after those that it contains.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "// What a host offers to scripts. Written by dsvm.")?;
        if self.allows_output {
            writeln!(f, "output;")?;
        }
        self.features.iter().try_for_each(|it| writeln!(f, "{}", it.declaration()))?;
        let (names, mut written) = (self.names(), HashSet::new());
        for name in &names {
            self.write_type(f, name, &mut written)?;
        }
        for name in names {
            if let HostItem::Number(..) | HostItem::Text(_) | HostItem::Functions(_) =
                self.items[name]
            {
                self.declarations(name).iter().try_for_each(|line| writeln!(f, "{line}"))?;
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
        let Some(item) = self.get(name) else { return Vec::new() };
        vec![match item {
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
                let variants: Vec<_> =
                    variants.iter().map(|(name, value)| format!("{name} = {value}")).collect();
                format!("enum {name} : {storage} {{ {} }};", variants.join(", "))
            }
            HostItem::Struct(HostStruct { size, align, is_complete, fields }) => {
                let partial = if *is_complete { "" } else { ", partial" };
                let fields: String = fields.iter().map(|field| format!("    {field};\n")).collect();
                format!("struct {name} : size {size}, align {align}{partial} {{\n{fields}}};")
            }
        }]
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
                let inner = match &field.ty {
                    HostType::Pointer { .. } | HostType::Span { .. } => None,
                    HostType::Enum(inner) => Some(inner.as_str()),
                    ty => ty.struct_name(),
                };
                inner.map_or(Ok(()), |inner| self.write_type(f, inner, written))?;
            }
        }
        self.declarations(name).iter().try_for_each(|text| writeln!(f, "{text}"))
    }
}

impl Display for HostField {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let HostField { name, offset, ty, kind } = self;
        let is_marked = *kind == FieldKind::ReadOnly && !matches!(ty, HostType::Pointer { .. });
        write!(f, "{}{ty} {name} @ {offset}", if is_marked { "const " } else { "" })?;
        match kind {
            FieldKind::Length { offset, ty } => write!(f, ", length {ty} @ {offset}"),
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
