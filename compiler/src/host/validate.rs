//! Whether scripts could safely use what a host describes.

use std::ops::Range;

use super::{
    FieldKind, HostField, HostItem, HostSignature, HostStruct, HostType, HostUnion, Interface,
    Members,
};
use crate::feature::Feature;
use crate::limits;

impl Interface {
    pub(super) fn check_signature(&self, signature: &HostSignature) -> Result<(), String> {
        let result = Some(&signature.result).filter(|ty| **ty != HostType::Void);
        signature.params.iter().chain(result).try_for_each(|ty| self.check_passed(ty))
    }

    fn check_passed(&self, ty: &HostType) -> Result<(), String> {
        match ty {
            HostType::Pointer { target, .. } | HostType::Span { element: target, .. } => {
                self.layout(target).map(drop)
            }
            HostType::Array(..) => Err(format!("`{ty}` cannot be passed; pass a span")),
            HostType::StringView => Ok(()),
            _ => self.check_copyable(ty),
        }
    }

    /// Says why a script cannot have a `ty` of its own, if it cannot.
    pub fn check_copyable(&self, ty: &HostType) -> Result<(), String> {
        check_stored(ty)?;
        let (mut waiting, mut seen) = (vec![ty], foldhash::HashSet::default());
        while let Some(ty) = waiting.pop() {
            let missing = |name| Err(format!("there is no type `{name}`"));
            match ty {
                _ if !seen.insert(ty) => {}
                HostType::Struct(name) => match (self.get(name), self.copy_of(name)) {
                    (_, Some(members)) => waiting.extend(members.iter().map(|it| &it.1)),
                    (Some(HostItem::Union(definition)), _) => {
                        let members = definition.alternatives.iter().flat_map(|it| &it.1);
                        waiting.extend(members.map(|it| &it.1));
                    }
                    (Some(HostItem::Struct(_)), _) if self.is_plain(name) => {}
                    (Some(HostItem::Struct(_)), _) => {
                        return Err(format!(
                            "a script cannot have its own `{name}`, as it cannot see and write every field; lend it by pointer"
                        ));
                    }
                    _ => return missing(name),
                },
                HostType::Enum(name) if !matches!(self.get(name), Some(HostItem::Enum(_))) => {
                    return missing(name);
                }
                HostType::Handle(name) if !matches!(self.get(name), Some(HostItem::Struct(_))) => {
                    return missing(name);
                }
                HostType::Json if !self.features.contains(&Feature::Json) => {
                    return Err("`Json` needs the feature `json`".to_owned());
                }
                HostType::Function(signature) => {
                    waiting.extend(signature.types().filter(|it| it.is_copied()));
                }
                _ => waiting.extend(ty.parts()),
            }
        }
        Ok(())
    }

    /// Whether a script sees all of the struct `name`, may write all of it, and may start it as zeros.
    /// Then the host's layout serves the script too.
    pub fn is_plain(&self, name: &str) -> bool {
        /// A script's own memory is aligned to no more than this.
        const SCRIPT_ALIGNMENT: u32 = 8;
        let (mut waiting, mut seen) = (vec![name], foldhash::HashSet::default());
        while let Some(name) = waiting.pop() {
            let Some(HostItem::Struct(it)) = self.get(name) else { return false };
            let is_plain = |field: &HostField| match &field.ty {
                _ if field.kind != FieldKind::Writable => false,
                HostType::Enum(name) => matches!(self.get(name), Some(HostItem::Enum(it))
                    if it.variants.iter().any(|variant| variant.1 == 0)),
                _ => true,
            };
            if !it.is_complete
                || it.align > SCRIPT_ALIGNMENT
                || it.fields.is_empty()
                || !it.fields.iter().all(is_plain)
            {
                return false;
            }
            let inner = it.fields.iter().filter_map(|field| field.ty.struct_name());
            waiting.extend(inner.filter(|&name| seen.insert(name)));
        }
        true
    }

    /// The size and the alignment of a type that can lie in a host's memory.
    fn layout(&self, ty: &HostType) -> Result<(u32, u32), String> {
        match (ty, ty.scalar_size()) {
            (_, Some(size)) => Ok((size, size)),
            (HostType::Struct(name), _) => match self.get(name) {
                Some(HostItem::Struct(definition)) => Ok((definition.size, definition.align)),
                _ => Err(format!("there is no struct `{name}`")),
            },
            (HostType::Array(element, count @ 1..), _) => {
                let (size, align) = self.layout(element)?;
                let size = size.checked_mul(*count).filter(|&size| size <= limits::OBJECT_BYTES);
                Ok((size.ok_or_else(|| format!("`{ty}` is too large"))?, align))
            }
            (HostType::String, _) => {
                Err("`string` cannot lie in the host's memory; write `string_view`".to_owned())
            }
            _ => Err(format!("`{ty}` cannot lie in the host's memory")),
        }
    }

    pub(super) fn check_struct(&self, definition: &HostStruct) -> Result<(), String> {
        let HostStruct { size, align, ref fields, .. } = *definition;
        if !(1..=limits::OBJECT_BYTES).contains(&size)
            || !align.is_power_of_two()
            || !size.is_multiple_of(align)
        {
            return Err(format!("it cannot have size {size} and alignment {align}"));
        }
        check_names(fields.iter().map(|field| &field.name))?;
        let mut parts = Vec::new();
        for field @ HostField { name, offset, ty, kind } in fields {
            let part = |offset: u32, (bytes, align): (u32, u32)| match offset.checked_add(bytes) {
                Some(end) if end <= size && offset.is_multiple_of(align) => {
                    Ok(Part { bytes: offset..end, field })
                }
                _ => Err(format!("`{name}` is misaligned, or outside the struct")),
            };
            let may_come_later = |target: &HostType| {
                matches!(target, HostType::Struct(_)) || self.layout(target).is_ok()
            };
            let layout = match (kind, ty) {
                (_, HostType::Span { element, .. }) if !may_come_later(element) => {
                    return Err(format!("`{name}` cannot be a span of `{element}`"));
                }
                (
                    FieldKind::Length { offset, ty: length },
                    HostType::StringView | HostType::Span { .. },
                ) if length.is_integer() => {
                    parts.push(part(*offset, self.layout(length)?)?);
                    (8, 8)
                }
                (FieldKind::Terminated, HostType::StringView) => (8, 8),
                (FieldKind::OnDemand | FieldKind::Changing(_), _) => {
                    check_viewed(ty)?;
                    // Its size is the host's business, and may be zero.
                    part(*offset, (0, 1))?;
                    continue;
                }
                (FieldKind::ReadOnly, HostType::Pointer { target, .. })
                    if may_come_later(target) =>
                {
                    (8, 8)
                }
                (FieldKind::Writable | FieldKind::ReadOnly, HostType::Enum(name)) => {
                    match self.get(name) {
                        Some(HostItem::Enum(definition)) => self.layout(&definition.storage)?,
                        _ => return Err(format!("there is no enum `{name}`")),
                    }
                }
                (FieldKind::Writable | FieldKind::ReadOnly, _) => self.layout(ty)?,
                _ => return Err(format!("`{name}` cannot be a `{ty}` in that form")),
            };
            parts.push(part(*offset, layout)?);
        }
        check_apart(parts)
    }
}

/// Whether `ty` has a form that a script can keep. The types that it names are not looked up.
pub(super) fn check_stored(ty: &HostType) -> Result<(), String> {
    use HostType::*;
    match ty {
        Void | StringView | Pointer { .. } | Span { .. } | Array(_, 0) => {
            Err(format!("a script cannot keep a `{ty}`"))
        }
        Map(key, _) if !key.seen().is_integer() && !matches!(**key, String | Bool) => {
            Err(format!("the keys of `{ty}` must be integers, enums or text"))
        }
        Ref(target) if !matches!(**target, Struct(_)) => Err(format!("`{ty}` is not of a struct")),
        Function(signature) => {
            let is_lent = |ty: &HostType| matches!(ty, StringView | Pointer { .. } | Span { .. });
            let result = Some(&signature.result).filter(|ty| **ty != Void);
            signature
                .params
                .iter()
                .filter(|it| !is_lent(it))
                .chain(result)
                .try_for_each(check_stored)
        }
        _ => ty.parts().into_iter().try_for_each(check_stored),
    }
}

/// The same for a field that is read on demand, whose elements may also be pointers.
fn check_viewed(ty: &HostType) -> Result<(), String> {
    match ty {
        HostType::List(element) if matches!(**element, HostType::Pointer { .. }) => Ok(()),
        _ => check_stored(ty),
    }
}

fn check_names<'a>(mut names: impl Iterator<Item = &'a String>) -> Result<(), String> {
    let mut seen = foldhash::HashSet::default();
    match names.find(|&name| !crate::is_identifier(name) || !seen.insert(name)) {
        Some(name) => Err(format!("a field cannot be called `{name}`")),
        None => Ok(()),
    }
}

pub(super) fn check_members(members: &Members) -> Result<(), String> {
    check_names(members.iter().map(|it| &it.0))?;
    members.iter().try_for_each(|it| check_stored(&it.1))
}

pub(super) fn check_union(HostUnion { alternatives }: &HostUnion) -> Result<(), String> {
    if alternatives.is_empty() {
        return Err("it needs an alternative".to_owned());
    }
    check_names(alternatives.iter().map(|it| &it.0))?;
    alternatives.iter().try_for_each(|it| check_members(&it.1))
}

/// The bytes that a field takes, or those that hold its length.
struct Part<'a> {
    bytes: Range<u32>,
    field: &'a HostField,
}

/// Through a writable field that overlaps another, a script could forge an address, a length or an
/// enum's value.
fn check_apart(mut parts: Vec<Part<'_>>) -> Result<(), String> {
    parts.sort_by_key(|part| part.bytes.start);
    // If any earlier part reaches into this one, the one that ends last does.
    let mut furthest: Option<&Part<'_>> = None;
    for part in &parts {
        if let Some(earlier) = furthest.filter(|it| it.bytes.end > part.bytes.start) {
            for [written, other] in [[earlier.field, part.field], [part.field, earlier.field]] {
                if written.kind == FieldKind::Writable {
                    return Err(format!(
                        "`{}` must be `const`, as writing it would change `{}`",
                        written.name, other.name
                    ));
                }
            }
        }
        furthest = furthest.filter(|it| it.bytes.end > part.bytes.end).or(Some(part));
    }
    Ok(())
}
