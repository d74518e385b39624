//! Collecting the definitions of the Rust types that a signature mentions.

use std::any::TypeId;
use std::sync::Arc;

use dsvm_compiler::host::{
    FieldKind, HostEnum, HostField, HostStruct, HostType, HostUnion, Members, Writes,
};

use super::cross::{Cross, InPlace, form_of};
use super::expose::{Enum, Expose};
use super::form::Form;
use super::{Binding, HostFunction};

/// The definitions of some types.
#[derive(Default)]
pub struct Types {
    /// Each name, with the Rust type that bears it.
    pub(crate) identities: Vec<(&'static str, TypeId)>,
    /// Each comes after those that it contains.
    pub(super) definitions: Vec<Definition>,
}

pub(super) struct Definition {
    pub name: &'static str,
    pub identity: TypeId,
    pub kind: Kind,
    pub describe: fn(&mut Description),
}

pub(super) enum Kind {
    /// With the fields of a script's copy, if it can have one in a layout of its own.
    Struct(HostStruct, Option<Members>, StructForms),
    Enum(HostEnum),
    Union(HostUnion),
    Alias(HostType),
}

/// How the host keeps one struct and its fields.
#[derive(Clone)]
pub struct StructForms {
    pub whole: Arc<dyn Form>,
    /// Each field as it is once a host function can change the struct, with its form.
    pub fields: Vec<(HostField, Option<Arc<dyn Form>>)>,
}

/// One field of a struct.
pub struct Field {
    /// As it is while no host function can change its struct.
    pub(crate) stable: HostField,
    changing: HostField,
    form: Arc<dyn Form>,
    /// Missing if a script could not make one.
    copy_type: Option<HostType>,
}

/// What a type offers beside its data.
#[derive(Default)]
pub struct Description {
    /// Each with the member that it is about, or with no name for the type itself.
    pub(super) comments: Vec<(&'static str, &'static str)>,
    pub(super) methods: Vec<(&'static str, Binding)>,
}

impl Description {
    /// Adds the doc comment of `member`, or of the type if that is empty.
    pub fn comment(&mut self, member: &'static str, text: &'static str) {
        self.comments.push((member, text));
    }

    /// Adds a method, an operator or a `static` function.
    pub fn method<Shape>(&mut self, name: &'static str, function: impl HostFunction<Shape>) {
        self.methods.push((name, function.into_binding()));
    }
}

/// Stands in for the function that `#[methods]` adds to a type, which is found first.
pub trait NoMethods {
    /// Adds nothing.
    fn __dsvm_methods(_: &mut Description) {}
}

impl<T> NoMethods for T {}

impl Types {
    /// Defines `name`, unless that has begun already: a type may lead back to itself.
    fn define(
        &mut self,
        (name, identity): (&'static str, TypeId),
        describe: fn(&mut Description),
        kind: impl FnOnce(&mut Types) -> Kind,
    ) {
        if !self.identities.contains(&(name, identity)) {
            self.identities.push((name, identity));
            let kind = kind(self);
            self.definitions.push(Definition { name, identity, kind, describe });
        }
    }

    /// The field of type `T` at `offset`.
    pub fn field<T: Cross>(&mut self, name: &str, offset: usize, is_read_only: bool) -> Field {
        let ty = T::copy_type(self);
        let is_writable = !is_read_only && T::IS_OWNED;
        let writes = if is_writable { Writes::Whole } else { Writes::Nothing };
        let field = |ty, offset: usize, kind| HostField {
            name: name.to_owned(),
            offset: offset as u32,
            ty,
            kind,
        };
        let on_demand = |kind| field(ty.clone(), offset, kind);
        let (stable, changing) = match T::in_place(self).map(|it| it.moved_by(offset)) {
            Some(InPlace { ty, kind, offset, owns_memory }) => {
                let is_locked = is_read_only && kind == FieldKind::Writable;
                let stable = field(ty, offset, if is_locked { FieldKind::ReadOnly } else { kind });
                (
                    stable.clone(),
                    if owns_memory { on_demand(FieldKind::Changing(writes)) } else { stable },
                )
            }
            // What is only ever read as a copy can be assigned with no harm to a borrow.
            None if !T::LAYOUT.has_pointers || self.is_never_borrowed(&ty) => {
                (on_demand(FieldKind::Changing(writes)), on_demand(FieldKind::Changing(writes)))
            }
            None => (on_demand(FieldKind::OnDemand), on_demand(FieldKind::Changing(writes))),
        };
        Field { stable, changing, form: form_of::<T>(), copy_type: is_writable.then_some(ty) }
    }

    fn is_never_borrowed(&self, ty: &HostType) -> bool {
        match ty {
            HostType::Optional(held) => self.is_never_borrowed(held),
            HostType::Struct(name) => self
                .definitions
                .iter()
                .any(|it| it.name == name && matches!(it.kind, Kind::Union(_))),
            _ => matches!(ty, HostType::Handle(_) | HostType::Function(_)),
        }
    }

    /// Defines the struct `T`.
    pub fn add_struct<T: Expose + Cross>(
        &mut self,
        name: &'static str,
        is_complete: bool,
        fields: impl FnOnce(&mut Types) -> Vec<Field>,
        describe: fn(&mut Description),
    ) -> HostType {
        self.define((name, TypeId::of::<T::Erased>()), describe, |types| {
            let fields = fields(types);
            let members =
                fields.iter().map(|it| Some((it.stable.name.clone(), it.copy_type.clone()?)));
            let has_copy = is_complete && !T::BORROWS && !T::IS_PLAIN;
            let members = members.collect::<Option<_>>().filter(|_| has_copy);
            let (stable, fields) =
                fields.into_iter().map(|it| (it.stable, (it.changing, Some(it.form)))).unzip();
            // No pointer to a type of no size is ever followed, and a script's types all have one.
            let size = size_of::<T>().max(align_of::<T>()).try_into().unwrap_or(u32::MAX);
            let layout =
                HostStruct { size, align: align_of::<T>() as u32, is_complete, fields: stable };
            Kind::Struct(layout, members, StructForms { whole: form_of::<T>(), fields })
        });
        HostType::Struct(name.to_owned())
    }

    /// Defines the enum `T`, which has no fields.
    pub fn add_enum<T: Enum>(&mut self) -> HostType {
        self.define((T::NAME, TypeId::of::<T>()), T::describe, |_| {
            let storage = match T::STORAGE {
                Some((1, true)) => HostType::I8,
                Some((1, false)) => HostType::U8,
                Some((2, true)) => HostType::I16,
                Some((2, false)) => HostType::U16,
                Some((_, false)) => HostType::U32,
                _ => HostType::I32,
            };
            let variants = T::VARIANTS.iter().map(|&(name, value)| (name.to_owned(), value));
            Kind::Enum(HostEnum { storage, variants: variants.collect() })
        });
        HostType::Enum(T::NAME.to_owned())
    }

    /// Defines an enum with fields, which is `T` but for lifetimes.
    pub fn add_union<T: 'static>(
        &mut self,
        name: &'static str,
        alternatives: impl FnOnce(&mut Types) -> Vec<(&'static str, Vec<(&'static str, HostType)>)>,
        describe: fn(&mut Description),
    ) -> HostType {
        self.define((name, TypeId::of::<T>()), describe, |types| {
            let owned = |(name, members): (&str, Vec<(&str, HostType)>)| {
                (
                    name.to_owned(),
                    members.into_iter().map(|(name, ty)| (name.to_owned(), ty)).collect(),
                )
            };
            Kind::Union(HostUnion {
                alternatives: alternatives(types).into_iter().map(owned).collect(),
            })
        });
        HostType::Struct(name.to_owned())
    }

    /// Defines a newtype of `Inner`, which is `T` but for lifetimes.
    pub fn add_newtype<T: 'static, Inner: Cross>(
        &mut self,
        name: &'static str,
        describe: fn(&mut Description),
    ) -> HostType {
        let ty = Inner::copy_type(self);
        self.define((name, TypeId::of::<T>()), describe, |_| Kind::Alias(ty.clone()));
        ty
    }
}
