//! Names, numbers and comments in C. Nothing that a script's author wrote can become code.

use super::links::Link;
use crate::bytecode::{FunctionId, Import, MemKind, Module};
use crate::scalar::{Class, as_f32};

/// The ASCII letters and digits of `name`. It always follows a prefix and a number, which keep it
/// apart from C's own words and from other names.
pub fn identifier(name: &str) -> String {
    const LONGEST: usize = 40;
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.flat_map(|word| "_".chars().chain(word.chars())).take(LONGEST).collect()
}

/// `text` as it can stand in a comment: one line that neither ends it nor holds a trigraph.
pub fn comment(text: &str) -> String {
    const LONGEST: usize = 120;
    let mut safe = String::new();
    for c in text.trim().chars().take(LONGEST) {
        if matches!(
            (safe.chars().next_back(), c),
            (Some('*'), '/') | (Some('/'), '*') | (Some('?'), '?')
        ) {
            safe.push(' ');
        }
        // Compilers warn of the characters that change the direction of text.
        safe.push(if c.is_ascii_graphic() || c.is_alphanumeric() { c } else { ' ' });
    }
    safe
}

pub fn function_name(module: &Module, id: FunctionId) -> String {
    link_name(module, Link::Function(id))
}

pub fn link_name(module: &Module, link: Link) -> String {
    match link {
        Link::Function(id) => format!("fn{}{}", id.0, identifier(&module.function(id).name)),
        Link::Global(index) => format!("g{index}{}", identifier(&module.globals[index].name)),
        Link::Text { offset, length } => format!("text{offset}_{length}"),
        Link::Import(id) => match &module.imports[id.index()] {
            Import::Host { name, .. } => format!("host{}{}", id.0, identifier(name)),
            Import::Service(service) => {
                let description = service.describe();
                let kind = description.split('"').next().unwrap_or_default();
                format!("runtime{}{}", id.0, identifier(kind))
            }
        },
        Link::Math(function) => format!("math_{function}"),
    }
}

pub fn class_type(class: Class) -> &'static str {
    memory_type(MemKind::of(class))
}

pub fn memory_type(kind: MemKind) -> &'static str {
    match kind {
        MemKind::I8 => "int8_t",
        MemKind::U8 => "uint8_t",
        MemKind::I16 => "int16_t",
        MemKind::U16 => "uint16_t",
        MemKind::I32 => "int32_t",
        MemKind::I64 => "int64_t",
        MemKind::F32 => "float",
        MemKind::F64 => "double",
        MemKind::Ptr => "ds_ptr",
    }
}

/// A literal that gives exactly `bits`, a NaN's payload aside.
pub fn constant(class: Class, bits: u64) -> String {
    match class {
        Class::F32 => float(as_f32(bits).into(), "f"),
        Class::F64 => float(f64::from_bits(bits), ""),
        _ if bits as i64 == i64::MIN => "INT64_MIN".to_owned(),
        Class::I32 | Class::I64 | Class::Ptr => (bits as i64).to_string(),
    }
}

fn float(value: f64, suffix: &str) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    match value {
        _ if value.is_nan() => format!("__builtin_nan{suffix}(\"\")"),
        _ if value.is_infinite() => format!("{sign}__builtin_inf{suffix}()"),
        _ if suffix.is_empty() => format!("{value:?}"),
        _ => format!("{:?}{suffix}", value as f32),
    }
}
