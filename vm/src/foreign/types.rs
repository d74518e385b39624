//! Structs, enums and constants.

use dsvm_compiler::host::{self, FieldKind, HostEnum, HostStruct, HostType};
use dsvm_compiler::scalar::from_f32;

use super::Registered;
use crate::host::{Registry, Types, expose};
use crate::{BindingError, Engine};

/// One field of a C struct.
pub struct Field<'a> {
    /// Such as `const double weights[3]`.
    pub declaration: &'a str,
    /// In bytes, from the start of the struct.
    pub offset: usize,
    /// For text or a span, the offset and the type of its length.
    pub length: Option<(usize, &'a str)>,
}

/// A number for a constant, before it is converted to its declared type.
#[derive(Clone, Copy)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Number {
    Integer(i64),
    Real(f64),
}

fn small(value: usize) -> u32 {
    value.try_into().unwrap_or(u32::MAX)
}

/// The offsets of the address and of the length in a `&str`.
pub fn str_layout() -> [u32; 2] {
    let field = Types::default().field::<&str>("text", 0, true).stable;
    let FieldKind::Length { offset, .. } = field.kind else { unreachable!("text has a length") };
    [field.offset, offset]
}

/// The layout of an exposed struct, with each enum as its integer.
pub fn layout_of<T: expose::Expose>() -> Result<HostStruct, BindingError> {
    let mut registry = Registry::default();
    let ty = registry.with_types(T::script_type)?;
    let item = |name: &str| registry.interface.get(name);
    let (HostType::Struct(_), Some(host::HostItem::Struct(layout))) =
        (&ty, ty.struct_name().and_then(item))
    else {
        return Err(BindingError::Invalid(format!("`{ty}` is not a struct")));
    };
    let mut layout = layout.clone();
    for field in &mut layout.fields {
        if let HostType::Enum(name) = &field.ty
            && let Some(host::HostItem::Enum(definition)) = item(name)
        {
            field.ty = definition.storage.clone();
        }
    }
    Ok(layout)
}

impl Engine {
    /// Registers a struct by its layout.
    ///
    /// # Safety
    /// `layout` must be true of every such struct that a script is given.
    pub unsafe fn add_foreign_layout(&mut self, name: &str, layout: HostStruct) -> Registered {
        Ok(self.registry.interface.add_struct(name, layout)?)
    }

    /// Registers a struct by the declarations of its fields.
    ///
    /// # Safety
    /// The description must be true of every such struct that a script is given.
    pub unsafe fn add_foreign_struct(
        &mut self,
        name: &str,
        size: usize,
        align: usize,
        is_complete: bool,
        fields: &[Field<'_>],
    ) -> Registered {
        let interface = &mut self.registry.interface;
        let describe = |field: &Field<'_>| {
            let mut described = host::parse_field(interface, field.declaration)?;
            described.offset = small(field.offset);
            if let Some((offset, ty)) = field.length {
                described.kind = FieldKind::Length {
                    offset: small(offset),
                    ty: host::parse_type(interface, ty)?,
                };
            }
            Ok(described)
        };
        let fields = fields.iter().map(describe).collect::<Result<_, host::Refusal>>()?;
        Ok(interface.add_struct(
            name,
            HostStruct { size: small(size), align: small(align), is_complete, fields },
        )?)
    }

    /// Registers an enum that is stored as the integer type `storage`.
    pub fn add_foreign_enum(
        &mut self,
        name: &str,
        storage: &str,
        variants: Vec<(String, i32)>,
    ) -> Registered {
        let interface = &mut self.registry.interface;
        Ok(interface.add_enum(
            name,
            HostEnum { storage: host::parse_type(interface, storage)?, variants },
        )?)
    }

    /// Registers a number under a declaration such as `int LIMIT`.
    pub fn add_foreign_constant(&mut self, declaration: &str, value: Number) -> Registered {
        let interface = &mut self.registry.interface;
        let host::HostField { name, ty, .. } = host::parse_field(interface, declaration)?;
        let bits = match (&ty, value) {
            (HostType::F64, Number::Real(value)) => value.to_bits(),
            (HostType::F32, Number::Real(value)) => from_f32(value as f32),
            (HostType::U32, Number::Integer(value @ 0..=0xffff_ffff)) => value as i32 as u64,
            (HostType::F32 | HostType::F64 | HostType::U32, _) | (_, Number::Real(_)) => {
                return Err(BindingError::Invalid(format!(
                    "the value of `{name}` is not a `{ty}`"
                )));
            }
            (_, Number::Integer(value)) => value as u64,
        };
        Ok(interface.add_number(&name, ty, bits)?)
    }
}
