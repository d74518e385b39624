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
        let room =
            |Layout { size, align, has_pointers, .. }| (Storage { size, has_pointers }, align);
        Ok(MapLayout::new(key_parts, key.is_unsigned(), room(key_layout), room(value_layout)))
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
