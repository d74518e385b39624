//! Types, interned so that equal types have equal ids, and their layout in memory.

mod defaults;
mod definitions;
mod enums;
mod map_layout;
mod optionals;
mod outlines;
mod owned;
pub mod resolve;
mod structs;
mod variants;

use std::ops::{Index, IndexMut};

use foldhash::HashMap;

pub use self::definitions::{
    Access, ClosureId, Enum, EnumKind, Field, Parameter, Passing, Signature, Struct, StructKind,
};
pub use self::optionals::OPTIONAL_METHODS;
pub use self::outlines::abridged;
pub use self::structs::UNNAMED_STRUCT;
use crate::bytecode::MemKind;
use crate::check::names::NamespaceId;
use crate::scalar::Class;
use crate::symbols::TypeIndex;
pub use crate::syntax::ast::IntType;

/// A position in [`Types`]. An enum's id instead has the top bit set, then the enum's number, and in
/// its low bits the integer type that holds it, so that arithmetic needs no table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(u32);

const IS_ENUM: u32 = 1 << 31;
/// The bit of an [`EnumId`] that marks an `enum class`.
const IS_SCOPED: u32 = 1 << 27;
const INT_BITS: u32 = IntType::ALL.len().ilog2();

impl TypeId {
    pub const CHAR: TypeId = TypeId::of_int(IntType::I8);
    pub const INT: TypeId = TypeId::of_int(IntType::I32);
    pub const LONG: TypeId = TypeId::of_int(IntType::I64);
    pub const SIZE: TypeId = TypeId::of_int(IntType::U64);
    pub const BOOL: TypeId = TypeId(8);
    pub const FLOAT: TypeId = TypeId(9);
    pub const DOUBLE: TypeId = TypeId(10);
    pub const VOID: TypeId = TypeId(11);
    pub const ERROR: TypeId = TypeId(12);
    pub const NULL: TypeId = TypeId(13);
    pub const STRING_VIEW: TypeId = TypeId(14);
    pub const STRING: TypeId = TypeId(15);
    pub const NULLOPT: TypeId = TypeId(16);

    pub const fn of_int(int: IntType) -> TypeId {
        TypeId(int as u32)
    }

    /// The enum that this is, if it is one.
    pub fn as_enum(self) -> Option<EnumId> {
        (self.0 & IS_ENUM != 0).then_some(EnumId((self.0 & !IS_ENUM) >> INT_BITS))
    }

    /// For an enum, the integer type that holds it. Any other type stays as it is.
    pub fn underlying(self) -> TypeId {
        if self.as_enum().is_some() { TypeId(self.0 % (1 << INT_BITS)) } else { self }
    }

    /// The integer type that this is. A `bool` is stored and promoted as an unsigned byte.
    pub fn int(self) -> Option<IntType> {
        match self {
            TypeId::BOOL => Some(IntType::U8),
            _ => IntType::ALL.get(self.underlying().0 as usize).copied(),
        }
    }

    pub fn is_scoped_enum(self) -> bool {
        self.as_enum().is_some_and(|id| id.0 & IS_SCOPED != 0)
    }

    /// An `enum class` is held as one, but is none.
    pub fn is_integer(self) -> bool {
        self.int().is_some() && !self.is_scoped_enum()
    }

    pub fn is_float(self) -> bool {
        self == TypeId::FLOAT || self == TypeId::DOUBLE
    }

    pub fn is_number(self) -> bool {
        self.is_integer() || self.is_float()
    }

    pub fn is_text(self) -> bool {
        self == TypeId::STRING || self == TypeId::STRING_VIEW
    }

    pub fn is_unsigned(self) -> bool {
        self.int().is_some_and(|int| !int.is_signed())
    }

    /// C's integer promotion.
    pub fn promoted(self) -> TypeId {
        if self.int().is_some_and(|int| int.bits() < 32) { TypeId::INT } else { self.underlying() }
    }

    /// C's usual arithmetic conversions, for two numbers.
    pub fn common(self, other: TypeId) -> TypeId {
        // The ids of the promoted types are in the order of their rank.
        TypeId(self.promoted().0.max(other.promoted().0))
    }
}

/// A type, and whether a place of that type may be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Qualified {
    pub ty: TypeId,
    pub is_const: bool,
}

impl Qualified {
    pub const ERROR: Qualified = Qualified::mutable(TypeId::ERROR);

    pub const fn mutable(ty: TypeId) -> Qualified {
        Qualified { ty, is_const: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StructId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EnumId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Int(IntType),
    Bool,
    Float,
    Double,
    Void,
    /// The type of whatever has had an error reported.
    Error,
    /// The type of `NULL`, which converts to any pointer.
    Null,
    /// The type of `nullopt`, which converts to any optional.
    Nullopt,
    /// A lambda that captures a reference or a borrow. Its value is never in one place.
    BorrowingLambda(ClosureId),
    StringView,
    Pointer(Qualified),
    Span(Qualified),
    Array(TypeId, u32),
    Struct(StructId),
    String,
    List(TypeId),
    Map(TypeId, TypeId),
    Ref(Qualified),
    /// [`Types::get`] gives the integer type in its place.
    Enum(EnumId, IntType),
    /// An array with an element for each variant of an enum. [`Types::get`] gives a plain array.
    Table(TypeId, u32, EnumId),
}

/// How much room a type takes.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub size: u32,
    pub align: u32,
    /// How many arrays, structs and handles lie inside one another in it.
    pub depth: u16,
    /// Whether it may hold the address of an object on the heap.
    pub has_pointers: bool,
    /// Whether it is or holds a list, a map or a `Ref`.
    pub has_handles: bool,
    /// Whether only the host may make or copy one.
    pub is_hosts_own: bool,
}

/// Every type of a program.
#[derive(Debug, Default)]
pub struct Types {
    list: Vec<Entry>,
    positions: HashMap<Type, u32>,
    structs: Vec<Struct>,
    enums: Vec<Enum>,
    /// The optional of each type that has one.
    optionals: HashMap<TypeId, TypeId>,
}

#[derive(Debug)]
struct Entry {
    ty: Type,
    /// Missing for `void`, and for a struct until it is defined.
    layout: Option<Layout>,
    erased: TypeId,
}

impl Types {
    pub fn new() -> Types {
        let mut types = Types::default();
        let others = {
            use Type::*;
            [Bool, Float, Double, Void, Error, Null, StringView, String, Nullopt]
        };
        for ty in IntType::ALL.map(Type::Int).into_iter().chain(others) {
            types.intern(ty);
        }
        types
    }

    /// The id of `ty`. The caller has checked that an array's size is within the limit.
    pub fn intern(&mut self, ty: Type) -> TypeId {
        let position = self.positions.get(&ty).copied().unwrap_or_else(|| self.add(ty));
        id_of(ty, position)
    }

    fn add(&mut self, ty: Type) -> u32 {
        let erased = self.erase_parts(ty).map(|erased| self.intern(erased));
        let scalar = |size: u32| {
            Some(Layout {
                size,
                align: size.min(8),
                depth: 0,
                has_pointers: false,
                has_handles: false,
                is_hosts_own: false,
            })
        };
        let depth = |id| self.layout(id).map_or(0, |layout| layout.depth);
        let owner = |size, depth| {
            Some(Layout {
                size,
                align: 8,
                depth,
                has_pointers: true,
                has_handles: ty != Type::String,
                is_hosts_own: false,
            })
        };
        let layout = match ty {
            Type::Int(int) | Type::Enum(_, int) => scalar(int.bits() / 8),
            Type::Bool | Type::Error | Type::BorrowingLambda(_) => scalar(1),
            Type::Float | Type::Nullopt => scalar(4),
            Type::Double | Type::Null | Type::Pointer(_) => scalar(8),
            Type::StringView | Type::Span(_) => scalar(16),
            Type::String => owner(16, 0),
            Type::List(held) | Type::Ref(Qualified { ty: held, .. }) => owner(8, depth(held) + 1),
            Type::Map(key, value) => owner(8, depth(key).max(depth(value)) + 1),
            Type::Void | Type::Struct(_) => None,
            Type::Array(element, length) | Type::Table(element, length, _) => {
                self.layout(element).map(|element| Layout {
                    size: element.size * length,
                    depth: element.depth + 1,
                    ..element
                })
            }
        };
        let position = self.list.len() as u32;
        self.list.push(Entry { ty, layout, erased: erased.unwrap_or(id_of(ty, position)) });
        self.positions.insert(ty, position);
        position
    }

    /// `id` with `int` for each of the script's own enums. Expressions have only such types. The
    /// declared ones are kept for globals and fields, so that a reload knows what their numbers mean.
    pub fn erased(&self, id: TypeId) -> TypeId {
        self.entry(id).erased
    }

    /// Says that the struct `id` is `erased` with a plain enum among its template arguments.
    pub fn set_erased(&mut self, id: TypeId, erased: TypeId) {
        self.list[id.0 as usize].erased = erased;
    }

    /// The erased form of `ty`, if that differs.
    fn erase_parts(&self, ty: Type) -> Option<Type> {
        let target = |target: Qualified| Qualified { ty: self.erased(target.ty), ..target };
        let erased = match ty {
            Type::Enum(id, int) if self[id].kind == EnumKind::Plain => Type::Int(int),
            Type::Pointer(to) => Type::Pointer(target(to)),
            Type::Span(of) => Type::Span(target(of)),
            Type::Ref(to) => Type::Ref(target(to)),
            Type::Array(of, length) | Type::Table(of, length, _) => {
                Type::Array(self.erased(of), length)
            }
            Type::List(of) => Type::List(self.erased(of)),
            Type::Map(key, value) => Type::Map(self.erased(key), self.erased(value)),
            _ => ty,
        };
        (erased != ty).then_some(erased)
    }

    /// Its position among the [outlines](Self::outlines).
    pub fn position(&self, id: TypeId) -> TypeIndex {
        TypeIndex(match id.as_enum().zip(id.int()) {
            Some((id, int)) => self.positions[&Type::Enum(id, int)],
            None => id.0,
        })
    }

    fn entry(&self, id: TypeId) -> &Entry {
        &self.list[self.position(id).0 as usize]
    }

    /// Every type, in order.
    pub fn all(&self) -> impl Iterator<Item = TypeId> {
        (0..).zip(&self.list).map(|(position, entry)| id_of(entry.ty, position))
    }

    pub fn get(&self, id: TypeId) -> Type {
        match self.list[id.underlying().0 as usize].ty {
            Type::Table(element, length, _) => Type::Array(element, length),
            ty => ty,
        }
    }

    /// The enum that `id` is, or for whose variants it has an element each.
    pub fn enum_of(&self, id: TypeId) -> Option<&Enum> {
        match self.entry(id).ty {
            Type::Enum(id, _) | Type::Table(_, _, id) => Some(&self[id]),
            _ => None,
        }
    }

    pub fn declare_enum(&mut self, definition: Enum) -> EnumId {
        let flag = if definition.kind == EnumKind::Scoped { IS_SCOPED } else { 0 };
        self.enums.push(definition);
        EnumId((self.enums.len() as u32 - 1) | flag)
    }

    pub fn layout(&self, id: TypeId) -> Option<Layout> {
        self.list[id.underlying().0 as usize].layout
    }

    pub fn size(&self, id: TypeId) -> u32 {
        self.layout(id).map_or(0, |layout| layout.size)
    }

    /// Whether a value of the type may hold the address of an object on the heap.
    pub fn has_pointers(&self, id: TypeId) -> bool {
        self.layout(id).is_some_and(|layout| layout.has_pointers)
    }

    /// Whether a value of the type is or holds a list, a map or a `Ref`, which its copies share.
    pub fn has_handles(&self, id: TypeId) -> bool {
        self.layout(id).is_some_and(|layout| layout.has_handles)
    }

    /// What a pointer or a span refers to.
    pub fn borrowed(&self, id: TypeId) -> Option<Qualified> {
        match self.get(id) {
            Type::Pointer(target) | Type::Span(target) => Some(target),
            _ => None,
        }
    }

    /// A new struct that has no fields or layout yet.
    pub fn declare_struct(&mut self, name: &str, namespace: NamespaceId) -> TypeId {
        self.structs.push(Struct::new(name, namespace));
        self.intern(Type::Struct(StructId(self.structs.len() as u32 - 1)))
    }

    pub fn define_struct(&mut self, id: TypeId, layout: Layout) {
        self.list[id.0 as usize].layout = Some(layout);
    }

    pub fn as_struct(&self, id: TypeId) -> Option<&Struct> {
        let Type::Struct(index) = self.get(id) else { return None };
        Some(&self.structs[index.0 as usize])
    }

    pub fn as_struct_mut(&mut self, id: TypeId) -> Option<&mut Struct> {
        let Type::Struct(index) = self.get(id) else { return None };
        Some(&mut self.structs[index.0 as usize])
    }

    /// Whether values of the type live only in memory.
    pub fn is_aggregate(&self, id: TypeId) -> bool {
        matches!(self.get(id), Type::Array(..) | Type::Struct(_))
    }

    /// Whether values of the type point at memory that they do not own.
    pub fn is_borrow(&self, id: TypeId) -> bool {
        use Type::*;
        matches!(self.get(id), Pointer(_) | Span(_) | StringView | Null | BorrowingLambda(_))
    }

    /// Whether values of the type point to one value, or are null.
    pub fn is_pointer(&self, id: TypeId) -> bool {
        matches!(self.get(id), Type::Pointer(_) | Type::Ref(_) | Type::Null)
    }

    /// What a span or text is a run of.
    pub fn span_element(&self, id: TypeId) -> Option<Qualified> {
        match self.get(id) {
            Type::Span(element) => Some(element),
            Type::StringView | Type::String => Some(Qualified { ty: TypeId::CHAR, is_const: true }),
            _ => None,
        }
    }

    /// The registers that a value takes. An aggregate is handled by its address.
    pub fn classes(&self, id: TypeId) -> &'static [Class] {
        match self.get(id) {
            Type::Void | Type::BorrowingLambda(_) => &[],
            Type::Int(_) if self.size(id) == 8 => &[Class::I64],
            Type::Int(_) | Type::Enum(..) | Type::Bool | Type::Error | Type::Nullopt => {
                &[Class::I32]
            }
            Type::Float => &[Class::F32],
            Type::Double => &[Class::F64],
            Type::Null | Type::Pointer(_) | Type::Array(..) | Type::Struct(_) => &[Class::Ptr],
            Type::Table(..) | Type::List(_) | Type::Map(..) | Type::Ref(_) => &[Class::Ptr],
            Type::String | Type::StringView | Type::Span(_) => &[Class::Ptr, Class::I32],
        }
    }

    /// The class of a value that takes one register.
    pub fn class(&self, id: TypeId) -> Class {
        self.classes(id).first().copied().unwrap_or(Class::I32)
    }

    /// How a scalar lies in memory.
    pub fn mem_kind(&self, id: TypeId) -> MemKind {
        match id.int() {
            Some(IntType::I8) => MemKind::I8,
            Some(IntType::U8) => MemKind::U8,
            Some(IntType::I16) => MemKind::I16,
            Some(IntType::U16) => MemKind::U16,
            _ => MemKind::of(self.class(id)),
        }
    }
}

fn id_of(ty: Type, position: u32) -> TypeId {
    match ty {
        Type::Enum(id, int) => TypeId(IS_ENUM | id.0 << INT_BITS | int as u32),
        _ => TypeId(position),
    }
}

impl Index<EnumId> for Types {
    type Output = Enum;

    fn index(&self, id: EnumId) -> &Enum {
        &self.enums[(id.0 & !IS_SCOPED) as usize]
    }
}

impl IndexMut<EnumId> for Types {
    fn index_mut(&mut self, id: EnumId) -> &mut Enum {
        &mut self.enums[(id.0 & !IS_SCOPED) as usize]
    }
}
