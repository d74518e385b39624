//! How the entries of a map lie in memory: a tag, then the key and the value.

use crate::check::types::{Layout, Type, TypeId, Types};
use crate::limits;
use crate::service::{KeyPart, MapLayout, Storage};

impl Types {
    /// The layout of a map's entries, or why there can be no such map.
    pub fn map_layout(&self, key: TypeId, value: TypeId) -> Result<MapLayout, String> {
        let (key_layout, value_layout) =
            self.layout(key).zip(self.layout(value)).ok_or("it is not defined")?;
        let mut key_parts = Vec::new();
        self.key_parts(key, 0, &mut key_parts)?;

        let tag_size = size_of::<u32>() as u32;
        let mut end = tag_size;
        let mut place = |layout: Layout| {
            end = end.next_multiple_of(layout.align) + layout.size;
            end - layout.size
        };
        // The less aligned of the two may fit the gap after the tag.
        let (key_offset, value_offset) = if value_layout.align < key_layout.align {
            let value_offset = place(value_layout);
            (place(key_layout), value_offset)
        } else {
            (place(key_layout), place(value_layout))
        };
        let size = end.next_multiple_of(tag_size.max(key_layout.align).max(value_layout.align));
        let has_pointers = key_layout.has_pointers || value_layout.has_pointers;
        Ok(MapLayout {
            key_parts,
            key_is_unsigned: key.is_unsigned(),
            key_offset,
            key_size: key_layout.size,
            value_offset,
            entry: Storage { size, has_pointers },
        })
    }

    fn key_parts(
        &self,
        ty: TypeId,
        offset: u32,
        parts: &mut Vec<(u32, KeyPart)>,
    ) -> Result<(), String> {
        match (self.get(ty), self.as_struct(ty)) {
            (Type::List(_) | Type::Map(..), _) => Err("a list or a map can change".to_owned()),
            _ if self.as_function(ty).is_some() => Err("functions cannot be compared".to_owned()),
            (Type::Array(element, count), _) => (0..count).try_for_each(|at| {
                self.key_parts(element, offset + at * self.size(element), parts)
            }),
            (_, Some(definition)) => definition
                .fields
                .iter()
                .try_for_each(|field| self.key_parts(field.ty.ty, offset + field.offset, parts)),
            _ if parts.len() == limits::KEY_PARTS => {
                Err(format!("it has more than {} parts", limits::KEY_PARTS))
            }
            _ => {
                let part = if ty == TypeId::STRING {
                    KeyPart::Text
                } else {
                    KeyPart::Scalar(self.mem_kind(ty))
                };
                parts.push((offset, part));
                Ok(())
            }
        }
    }
}
