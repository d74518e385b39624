//! Whether scripts could safely use what a host describes.

use std::ops::Range;

use super::{FieldKind, HostField, HostItem, HostStruct, HostType, Interface};
use crate::limits;

impl Interface {
    pub(super) fn check_passed(&self, ty: &HostType) -> Result<(), String> {
        match ty {
            HostType::Pointer { target, .. } | HostType::Span { element: target, .. } => {
                self.layout(target).map(drop)
            }
            HostType::Enum(name) if self.is_type(name) => Ok(()),
            HostType::String | HostType::StringView => Ok(()),
            HostType::List(element) if **element == HostType::String => Ok(()),
            _ if ty.scalar_size().is_some() => Ok(()),
            _ => Err(format!("`{ty}` cannot be passed; a struct is passed by pointer")),
        }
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
        let mut names = foldhash::HashSet::default();
        let mut parts = Vec::new();
        for field @ HostField { name, offset, ty, kind } in fields {
            if !crate::is_identifier(name) || !names.insert(name) {
                return Err(format!("a field cannot be called `{name}`"));
            }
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
