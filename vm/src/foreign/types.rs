//! Structs, enums and constants.

use std::sync::{Arc, Weak};

use dsvm_compiler::host::{
    self, FieldKind, HostEnum, HostField, HostStruct, HostType, Members, Writes,
};
use dsvm_compiler::scalar::from_f32;

use super::Registered;
use super::described::{Definition, Described, Kind, Operations};
use crate::host::copy::CopyLayout;
use crate::host::form::Form;
use crate::host::types::StructForms;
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
    /// How the host keeps it, if it is a `string`, a list, an optional, a handle or a function.
    pub operations: Option<Operations>,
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

fn declare(interface: &host::Interface, field: &Field<'_>) -> Result<HostField, host::Refusal> {
    let declared = host::parse_field(interface, field.declaration)?;
    let kind = match (field.length, &field.operations, declared.kind) {
        (Some((offset, ty)), ..) => {
            FieldKind::Length { offset: small(offset), ty: host::parse_type(interface, ty)? }
        }
        // Any of the host's functions may change it.
        (_, Some(_), FieldKind::Writable) => FieldKind::Changing(Writes::Parts),
        (_, Some(_), _) => FieldKind::Changing(Writes::Nothing),
        (_, None, kind) => kind,
    };
    Ok(HostField { offset: small(field.offset), kind, ..declared })
}

/// How a struct of `fields` is copied, if scripts may write each and can read it back.
fn copied_struct(fields: &[(HostField, Option<Arc<Described>>)]) -> Option<Kind> {
    let is_value = |ty: &&HostType| !matches!(ty, HostType::Function(_) | HostType::Pointer { .. });
    let copied = |(field, form): &(HostField, Option<Arc<Described>>)| {
        let is_writable =
            matches!(field.kind, FieldKind::Writable | FieldKind::Changing(Writes::Parts));
        let form =
            form.clone().filter(|_| is_writable && field.ty.all_parts().iter().all(is_value))?;
        (!form.holds_its_owner()).then_some((field.offset as usize, form))
    };
    let fields: Vec<_> =
        fields.iter().map(copied).collect::<Option<_>>().filter(|_| !fields.is_empty())?;
    let layouts: Vec<_> = fields.iter().map(|(_, form)| form.layout()).collect();
    Some(Kind::Struct(CopyLayout::of_fields(&layouts), fields))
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

    /// The type in a declaration of a field.
    pub fn foreign_field_type(&self, declaration: &str) -> Result<HostType, BindingError> {
        Ok(host::parse_field(&self.registry.interface, declaration)?.ty)
    }

    /// Registers a struct by the declarations of its fields. Of `whole`, only the size, the alignment
    /// and how one is made and destroyed count.
    ///
    /// # Safety
    /// The description must be true of every such struct that a script is given.
    pub unsafe fn add_foreign_struct(
        &mut self,
        name: &str,
        whole: Operations,
        is_complete: bool,
        fields: &[Field<'_>],
    ) -> Registered {
        let interface = &mut self.registry.interface;
        let declared =
            fields.iter().map(|field| declare(interface, field)).collect::<Result<Vec<_>, _>>()?;
        let (size, align) = (small(whole.size), small(whole.align));
        let owns_memory = whole.destroy.is_some();
        interface
            .add_struct(name, HostStruct { size, align, is_complete, fields: declared.clone() })?;
        let added = match owns_memory && interface.is_plain(name) {
            true => Err(BindingError::Invalid(format!(
                "`{name}` has a destructor, so the fields that are listed cannot be all that it has"
            ))),
            false => {
                self.describe_struct(name, whole, is_complete, declared.into_iter().zip(fields))
            }
        };
        added.inspect_err(|_| self.registry.interface.take_back(&[name.to_owned()]))
    }

    /// Notes how the host keeps the struct `name`, which has just been added.
    fn describe_struct<'f>(
        &mut self,
        name: &str,
        whole: Operations,
        is_complete: bool,
        fields: impl Iterator<Item = (HostField, &'f Field<'f>)>,
    ) -> Registered {
        let Registry { interface, named, forms, .. } = &mut self.registry;
        let named = Arc::make_mut(named);
        let mut described = Ok(Vec::new());
        let own = Arc::new_cyclic(|itself| {
            // A list of the struct may be one of its fields.
            let stand_in = Arc::new(Described::new(
                Kind::Itself(Weak::clone(itself)),
                whole.size,
                whole.align,
            ));
            named.0.insert(
                name.to_owned(),
                Definition { described: stand_in, declarations: Vec::new(), holds: Vec::new() },
            );
            let describe = |(field, given): (HostField, &Field<'_>)| {
                let form = match field.kind {
                    FieldKind::Writable => named.describe(&field.ty, None).ok(),
                    FieldKind::Changing(_) => {
                        Some(named.describe(&field.ty, given.operations.as_ref())?)
                    }
                    _ => None,
                };
                Ok::<_, BindingError>((field, form))
            };
            described = fields.map(describe).collect();
            let kind = match described.as_deref() {
                _ if interface.is_plain(name) => {
                    Kind::Plain(CopyLayout::plain(whole.size, whole.align))
                }
                Ok(fields) if is_complete => copied_struct(fields).unwrap_or(Kind::Opaque),
                _ => Kind::Opaque,
            };
            Described { kind, operations: whole.clone() }
        });
        named.0.remove(name);
        let fields = described?;
        let members: Members =
            fields.iter().map(|(it, _)| (it.name.clone(), it.ty.clone())).collect();
        let holds = members.iter().flat_map(|it| it.1.names()).map(str::to_owned).collect();
        if let Kind::Struct(..) = own.kind {
            interface.add_copy(name, members)?;
        }
        let fields =
            fields.into_iter().map(|(field, form)| (field, form.map(|it| it as _))).collect();
        forms.insert(name.to_owned(), StructForms { whole: Arc::<Described>::clone(&own), fields });
        named.0.insert(
            name.to_owned(),
            Definition { described: own, declarations: interface.declarations(name), holds },
        );
        interface.is_c = true;
        Ok(())
    }

    /// Registers an enum that is stored as the integer type `storage`.
    pub fn add_foreign_enum(
        &mut self,
        name: &str,
        storage: &str,
        variants: Vec<(String, i32)>,
    ) -> Registered {
        let Registry { interface, named, .. } = &mut self.registry;
        let (storage, values) =
            (host::parse_type(interface, storage)?, variants.iter().map(|it| it.1).collect());
        interface.add_enum(name, HostEnum { storage: storage.clone(), variants })?;
        let size = storage.scalar_size().unwrap_or(1) as usize;
        let described = Arc::new(Described::new(
            Kind::Enum { name: name.to_owned(), storage, values },
            size,
            size,
        ));
        let definition =
            Definition { described, declarations: interface.declarations(name), holds: Vec::new() };
        Arc::make_mut(named).0.insert(name.to_owned(), definition);
        interface.is_c = true;
        Ok(())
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
