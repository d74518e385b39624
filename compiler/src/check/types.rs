//! Types, interned so that equal types have equal ids, and their layout in memory.

use std::rc::Rc;

use foldhash::HashMap;

use crate::bytecode::MemKind;
use crate::scalar::Class;
use crate::source::Span;
use crate::symbols::{Member, TypeIndex, TypeKind, TypeOutline};
pub use crate::syntax::ast::IntType;

/// About how long the name of a type may be before its parts are left out.
const NAME_BYTES: usize = 160;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(u32);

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

    pub fn index(self) -> TypeIndex {
        TypeIndex(self.0)
    }

    pub const fn of_int(int: IntType) -> TypeId {
        TypeId(int as u32)
    }

    /// The integer type that this is. A `bool` is stored and promoted as an unsigned byte.
    pub fn int(self) -> Option<IntType> {
        match self {
            TypeId::BOOL => Some(IntType::U8),
            _ => IntType::ALL.get(self.0 as usize).copied(),
        }
    }

    pub fn is_integer(self) -> bool {
        self.int().is_some()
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
        if self.int().is_some_and(|int| int.bits() < 32) { TypeId::INT } else { self }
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
    StringView,
    Pointer(Qualified),
    Span(Qualified),
    Array(TypeId, u32),
    Struct(StructId),
    String,
    List(TypeId),
    Map(TypeId, TypeId),
    Ref(Qualified),
}

#[derive(Debug)]
pub struct Struct {
    pub name: String,
    /// From the start of its definition, so that none inside that can give it another layout.
    pub has_definition: bool,
    pub fields: Vec<Field>,
    pub field_index: HashMap<String, usize>,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub ty: Qualified,
    pub offset: u32,
    pub span: Span,
    pub access: Access,
}

impl Field {
    fn member(&self) -> Member {
        Member {
            name: self.name.clone(),
            offset: self.offset,
            is_const: self.ty.is_const,
            valid_values: match &self.access {
                Access::OneOf(_, values) => values.to_vec(),
                _ => Vec::new(),
            },
            is_in_place: !matches!(self.access, Access::Counted { .. } | Access::Terminated),
        }
    }
}

/// How a field is reached. All but the first kind are a host's.
#[derive(Clone, Debug)]
pub enum Access {
    Direct,
    /// It may hold only the values of the enum of this name.
    OneOf(Rc<str>, Rc<[i32]>),
    Pointer,
    /// An address, whose length is the integer at this offset in the struct.
    Counted {
        offset: u32,
        ty: TypeId,
    },
    /// The address of text that ends in a zero.
    Terminated,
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
    /// Whether only the host may make or copy one.
    pub is_hosts_own: bool,
}

/// Every type of a program.
#[derive(Debug, Default)]
pub struct Types {
    /// The layout is missing for `void`, and for a struct until it is defined.
    list: Vec<(Type, Option<Layout>)>,
    ids: HashMap<Type, TypeId>,
    structs: Vec<Struct>,
}

impl Types {
    pub fn new() -> Types {
        let mut types = Types::default();
        let others = {
            use Type::*;
            [Bool, Float, Double, Void, Error, Null, StringView, String]
        };
        for ty in IntType::ALL.map(Type::Int).into_iter().chain(others) {
            types.intern(ty);
        }
        types
    }

    /// The id of `ty`. The caller has checked that an array's size is within the limit.
    pub fn intern(&mut self, ty: Type) -> TypeId {
        if let Some(&id) = self.ids.get(&ty) {
            return id;
        }
        let scalar = |size: u32| {
            Some(Layout {
                size,
                align: size.min(8),
                depth: 0,
                has_pointers: false,
                is_hosts_own: false,
            })
        };
        let depth = |id| self.layout(id).map_or(0, |layout| layout.depth);
        let owner = |size, depth| {
            Some(Layout { size, align: 8, depth, has_pointers: true, is_hosts_own: false })
        };
        let layout = match ty {
            Type::Int(int) => scalar(int.bits() / 8),
            Type::Bool | Type::Error => scalar(1),
            Type::Float => scalar(4),
            Type::Double | Type::Null | Type::Pointer(_) => scalar(8),
            Type::StringView | Type::Span(_) => scalar(16),
            Type::String => owner(16, 0),
            Type::List(held) | Type::Ref(Qualified { ty: held, .. }) => owner(8, depth(held) + 1),
            Type::Map(key, value) => owner(8, depth(key).max(depth(value)) + 1),
            Type::Void | Type::Struct(_) => None,
            Type::Array(element, length) => self.layout(element).map(|element| Layout {
                size: element.size * length,
                depth: element.depth + 1,
                ..element
            }),
        };
        let id = TypeId(self.list.len() as u32);
        self.list.push((ty, layout));
        self.ids.insert(ty, id);
        id
    }

    pub fn get(&self, id: TypeId) -> Type {
        self.list[id.0 as usize].0
    }

    pub fn layout(&self, id: TypeId) -> Option<Layout> {
        self.list[id.0 as usize].1
    }

    pub fn size(&self, id: TypeId) -> u32 {
        self.layout(id).map_or(0, |layout| layout.size)
    }

    /// Whether a value of the type may hold the address of an object on the heap.
    pub fn has_pointers(&self, id: TypeId) -> bool {
        self.layout(id).is_some_and(|layout| layout.has_pointers)
    }

    /// A new struct that has no fields or layout yet.
    pub fn declare_struct(&mut self, name: &str) -> TypeId {
        let field_index = HashMap::default();
        self.structs.push(Struct {
            name: name.to_owned(),
            has_definition: false,
            fields: Vec::new(),
            field_index,
        });
        self.intern(Type::Struct(StructId(self.structs.len() as u32 - 1)))
    }

    pub fn define_struct(&mut self, id: TypeId, layout: Layout) {
        self.list[id.0 as usize].1 = Some(layout);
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
        matches!(self.get(id), Type::Pointer(_) | Type::Span(_) | Type::StringView | Type::Null)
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
            Type::Void => &[],
            Type::Int(IntType::I64 | IntType::U64) => &[Class::I64],
            Type::Int(_) | Type::Bool | Type::Error => &[Class::I32],
            Type::Float => &[Class::F32],
            Type::Double => &[Class::F64],
            Type::Null | Type::Pointer(_) | Type::Array(..) | Type::Struct(_) => &[Class::Ptr],
            Type::List(_) | Type::Map(..) | Type::Ref(_) => &[Class::Ptr],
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

    /// Every type, by the position that [`TypeId::index`] gives.
    pub fn outlines(&self) -> Vec<TypeOutline> {
        (0..self.list.len() as u32).map(|id| self.outline(TypeId(id))).collect()
    }

    fn outline(&self, id: TypeId) -> TypeOutline {
        let (kind, parts) = match self.get(id) {
            Type::Int(int) if int.is_signed() => (TypeKind::Signed, Vec::new()),
            Type::Int(_) => (TypeKind::Unsigned, Vec::new()),
            Type::Bool => (TypeKind::Bool, Vec::new()),
            Type::Float | Type::Double => (TypeKind::Float, Vec::new()),
            Type::Void | Type::Error | Type::Null => (TypeKind::Void, Vec::new()),
            Type::String | Type::StringView => (TypeKind::Span, vec![TypeId::CHAR]),
            Type::Span(element) => (TypeKind::Span, vec![element.ty]),
            Type::Pointer(target) | Type::Ref(target) => (TypeKind::Pointer, vec![target.ty]),
            Type::Array(element, count) => (TypeKind::Array(count), vec![element]),
            Type::List(element) => (TypeKind::List, vec![element]),
            Type::Map(key, value) => (TypeKind::Map, vec![key, value]),
            Type::Struct(index) => {
                let fields = self.structs[index.0 as usize].fields.iter();
                let (members, parts) = fields.map(|field| (field.member(), field.ty.ty)).unzip();
                (TypeKind::Struct(members), parts)
            }
        };
        let parts = parts.into_iter().map(TypeId::index).collect();
        TypeOutline { name: self.name(id), size: self.size(id), kind, parts }
    }

    /// The type as a script would write it.
    pub fn name(&self, id: TypeId) -> String {
        self.abridged_name(id, NAME_BYTES)
    }

    /// With `typedef`, the name of a map can double in length at each level. So parts are left out
    /// once `room` is used up.
    fn abridged_name(&self, id: TypeId, room: usize) -> String {
        let inner = |ty, used: usize| match room.checked_sub(used) {
            Some(left) => self.abridged_name(ty, left),
            None => "...".to_owned(),
        };
        let qualified = |Qualified { ty, is_const }| {
            format!("{}{}", if is_const { "const " } else { "" }, inner(ty, "span<>".len()))
        };
        match self.get(id) {
            Type::Int(int) => {
                let width = ["char", "short", "int", "long"][int as usize / 2];
                format!("{}{width}", if int.is_signed() { "" } else { "unsigned " })
            }
            Type::Bool => "bool".to_owned(),
            Type::Float => "float".to_owned(),
            Type::Double => "double".to_owned(),
            Type::Void => "void".to_owned(),
            Type::Error => "_".to_owned(),
            Type::Null => "NULL".to_owned(),
            Type::StringView => "string_view".to_owned(),
            Type::String => "string".to_owned(),
            Type::List(element) => format!("List<{}>", inner(element, "List<>".len())),
            Type::Map(key, value) => {
                let start = format!("Map<{}, ", inner(key, "Map<, >".len()));
                format!("{start}{}>", inner(value, start.len()))
            }
            Type::Ref(target) => format!("Ref<{}>", qualified(target)),
            Type::Pointer(target) => format!("{}*", qualified(target)),
            Type::Span(element) => format!("span<{}>", qualified(element)),
            Type::Struct(index) => self.structs[index.0 as usize].name.clone(),
            Type::Array(..) => {
                let (mut element, mut dimensions) = (id, String::new());
                while let Type::Array(next, length) = self.get(element)
                    && dimensions.len() <= room
                {
                    dimensions += &format!("[{length}]");
                    element = next;
                }
                inner(element, dimensions.len()) + &dimensions
            }
        }
    }
}
