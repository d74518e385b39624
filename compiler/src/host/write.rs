//! An interface as the text of a `.dsi` file.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};

use super::{FieldKind, HostField, HostItem, HostStruct, HostType, Interface};
use crate::scalar::as_f32;

impl Display for Interface {
    /// Types come first, each after those that it contains.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "// What a host offers to scripts. Written by dsvm.")?;
        if self.allows_output {
            writeln!(f, "output;")?;
        }
        let (names, mut written) = (self.names(), HashSet::new());
        for name in &names {
            self.write_type(f, name, &mut written)?;
        }
        for name in names {
            match &self.items[name] {
                HostItem::Number(ty, bits) => {
                    writeln!(f, "const {ty} {name} = {};", number(ty, *bits))?
                }
                HostItem::Text(text) => writeln!(f, "const string {name} = \"{}\";", escape(text))?,
                HostItem::Functions(functions) => {
                    for (_, signature) in functions {
                        writeln!(
                            f,
                            "{} {name}({});",
                            signature.result,
                            signature.parameter_list()
                        )?;
                    }
                }
                HostItem::Variant(_) | HostItem::Enum(_) | HostItem::Struct(_) => {}
            }
        }
        Ok(())
    }
}

impl Interface {
    fn write_type<'a>(
        &'a self,
        f: &mut Formatter<'_>,
        name: &'a str,
        written: &mut HashSet<&'a str>,
    ) -> fmt::Result {
        match self.get(name).filter(|_| written.insert(name)) {
            Some(HostItem::Enum(definition)) => {
                let variants: Vec<_> = definition
                    .variants
                    .iter()
                    .map(|(name, value)| format!("{name} = {value}"))
                    .collect();
                writeln!(f, "enum {name} : {} {{ {} }};", definition.storage, variants.join(", "))
            }
            Some(HostItem::Struct(HostStruct { size, align, is_complete, fields })) => {
                for field in fields {
                    match &field.ty {
                        HostType::Pointer { .. } | HostType::Span { .. } => {}
                        HostType::Enum(inner) => self.write_type(f, inner, written)?,
                        ty => ty
                            .struct_name()
                            .map_or(Ok(()), |inner| self.write_type(f, inner, written))?,
                    }
                }
                writeln!(
                    f,
                    "struct {name} : size {size}, align {align}{} {{",
                    if *is_complete { "" } else { ", partial" }
                )?;
                fields.iter().try_for_each(|field| writeln!(f, "    {field};"))?;
                writeln!(f, "}};")
            }
            _ => Ok(()),
        }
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
