//! What bytecode asks of the runtime, and the layouts on which the two agree.
//!
//! A `string` lies in memory as it does in registers: an address, then a 32-bit length. So does the
//! start of a list or a map, which lets bytecode read either as a span.

use serde::{Deserialize, Serialize};

use crate::bytecode::{MemKind, Signature};
use crate::feature::FeatureOp;
use crate::format::Format;
use crate::scalar::Class::{self, F64, I32, I64, Ptr};
use crate::symbols::TypeIndex;

/// The offset of the length in a string, a list or a map.
pub const LENGTH_OFFSET: u32 = 8;

/// The object that a `List` handle points to. All zeros is an empty list.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct ListHeader {
    /// The address of the elements.
    pub data: u64,
    /// How many there are.
    pub length: u32,
    /// How many there is room for. Those past the length are all zeros.
    pub capacity: u32,
}

/// The object that a `Map` handle points to. All zeros is an empty map.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct MapHeader {
    /// The entries in the order of their insertion, removed ones included. Each starts with a
    /// 32-bit tag, which is zero once it is removed.
    pub entries: ListHeader,
    /// The address of the hash table.
    pub table: u64,
    /// How many entries are not removed.
    pub count: u32,
    /// No entry before this one is left.
    pub first: u32,
    /// How many keys have ever been added, so that a loop can tell if one is.
    pub insertions: u64,
}

/// The room that one value takes on the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Storage {
    /// Its size in bytes.
    pub size: u32,
    /// Whether the collector must look inside it.
    pub has_pointers: bool,
}

/// The position of a shape in [`Module::shapes`](crate::bytecode::Module::shapes).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ShapeId(pub u32);

/// Where a type has lists and maps, which start empty and never null.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// It is itself a handle, to a header of this many bytes.
    Handle(u32),
    /// In each element.
    #[expect(missing_docs)]
    Array { element: ShapeId, count: u32, stride: u32 },
    /// In the fields at these offsets.
    Struct(Vec<(u32, ShapeId)>),
}

/// One scalar or string within a map's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum KeyPart {
    /// Compared by value; all NaNs are one key, as are 0.0 and -0.0.
    Scalar(MemKind),
    /// Compared by content.
    Text,
}

/// How a map's entries are laid out.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct MapLayout {
    /// Each part with its offset in the key.
    pub key_parts: Vec<(u32, KeyPart)>,
    /// Whether a key that is one integer is unsigned, for messages.
    pub key_is_unsigned: bool,
    pub key_offset: u32,
    pub key_size: u32,
    pub value_offset: u32,
    pub entry: Storage,
}

impl MapLayout {
    /// That of entries which are a tag, then a key and a value. Each comes with its alignment.
    pub fn new(
        key_parts: Vec<(u32, KeyPart)>,
        key_is_unsigned: bool,
        (key, key_align): (Storage, u32),
        (value, value_align): (Storage, u32),
    ) -> MapLayout {
        let tag_size = size_of::<u32>() as u32;
        let mut end = tag_size;
        let mut place = |storage: Storage, align| {
            end = end.next_multiple_of(align) + storage.size;
            end - storage.size
        };
        // The less aligned of the two may fit the gap after the tag.
        let (key_offset, value_offset) = if value_align < key_align {
            let value_offset = place(value, value_align);
            (place(key, key_align), value_offset)
        } else {
            (place(key, key_align), place(value, value_align))
        };
        let size = end.next_multiple_of(tag_size.max(key_align).max(value_align));
        let entry = Storage { size, has_pointers: key.has_pointers || value.has_pointers };
        MapLayout {
            key_parts,
            key_is_unsigned,
            key_offset,
            key_size: key.size,
            value_offset,
            entry,
        }
    }
}

/// An operation on a list. Each takes the handle first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ListOp {
    /// Makes room for one more element.
    Grow,
    /// Makes room for this many in all.
    Reserve,
    /// Sets the length. New elements are zero, with empty lists and maps where the shape says.
    Resize(Option<ShapeId>),
}

/// An operation on a map. Each takes the handle and, except for `Clear`, the address of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MapOp {
    /// The address of the value, or null.
    Find,
    /// The address of the value; a missing key is an error.
    Get,
    /// The address of the value, in a new entry if need be.
    Insert,
    /// Whether there was such a key.
    Remove,
    /// Removes every key.
    Clear,
}

/// An operation on text. Most take the text first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "`docs/builtins.md` describes them")]
pub enum TextOp {
    Copy,
    /// A view of the C string at an address.
    FromC,
    Equal,
    /// Negative, zero or positive.
    Compare,
    Slice,
    SliceFrom,
    Find,
    FindFrom,
    FindLast,
    Contains,
    StartsWith,
    EndsWith,
    Trim,
    TrimStart,
    TrimEnd,
    Split,
    SplitWords,
    Lines,
    Chars,
    Replace,
    Repeat,
    ToUpper,
    ToLower,
    ToInt,
    ToLong,
    ToDouble,
    ToIntOr,
    ToLongOr,
    ToDoubleOr,
    Join,
    Byte(ByteOp),
}

/// A function of `ctype.h`, for ASCII.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the names are C's")]
pub enum ByteOp {
    IsAlnum,
    IsAlpha,
    IsDigit,
    IsLower,
    IsPunct,
    IsSpace,
    IsUpper,
    IsXDigit,
    ToLower,
    ToUpper,
}

/// An operand of a concatenation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TextPart {
    /// Two registers.
    Text,
    /// One register.
    Byte,
}

/// A value of the host's that only the host's code can read.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LentSite {
    /// The name of a struct.
    pub owner: String,
    /// Its field, unless the struct itself is meant.
    pub field: Option<String>,
    /// How many containers inside that field the value lies.
    pub depth: u32,
}

/// An operation on a [`LentSite`]. Each takes the value's address last, so that nothing can move
/// the value between finding and using it. A key or a new value is passed by address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LentOp {
    /// How many elements it has.
    Length,
    /// The address of the element at an index. One out of range is an error.
    Element,
    /// The same, or null.
    FindElement,
    /// The address of the value for a key. A missing key is an error.
    Value,
    /// The same, or null.
    FindValue,
    /// The address of what an optional or a box holds. An empty one is an error.
    Target,
    /// The same, or null.
    FindTarget,
    /// A view of its text.
    Text,
    /// The address of a copy, which must be read before any other call.
    Copy,
    /// Gives it a new value.
    Assign,
    /// Adds a last element.
    Append,
}

/// An operation on a `Handle`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum HandleOp {
    /// The address of the object, which then lives until the host's call ends.
    Target,
    /// Whether there still is an object.
    IsAlive,
}

/// A function of the runtime.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Service {
    /// Writes formatted text to the instance's output, and returns how many bytes that was.
    Print(Format),
    /// Returns formatted text.
    Format(Format),
    /// Joins its operands.
    Concatenate(Vec<TextPart>),
    /// See [`TextOp`].
    Text(TextOp),
    /// Returns the address of a new object that is all zeros.
    Allocate(Storage),
    /// Gives an empty list or map to each null handle of the value at an address.
    Prepare(ShapeId),
    /// See [`ListOp`]. The storage is that of one element.
    List(ListOp, Storage),
    /// See [`MapOp`].
    Map(MapOp, MapLayout),
    /// Ends the failure that has reached a handler, and returns its message.
    Catch,
    /// Replaces what the value at an address shares with a `const` global by a deep copy. Returns
    /// the address.
    Thaw(TypeIndex),
    /// Notes that what the `const` global at an address reaches is frozen.
    Freeze {
        /// The global's type.
        ty: TypeIndex,
        /// Whether other variables may reach the same objects, so that it must first get its own copy.
        may_be_shared: bool,
    },
    /// Returns where the byte at an address is now, if its list or map has moved it.
    Follow,
    /// See [`FeatureOp`].
    Feature(FeatureOp),
    /// See [`LentOp`].
    Lent(LentOp, LentSite),
    /// See [`HandleOp`]. The name is that of the host's struct.
    Handle(HandleOp, String),
}

const TEXT: &[Class] = &[Ptr, I32];
const TWO_TEXTS: &[Class] = &[Ptr, I32, Ptr, I32];

impl Service {
    /// The registers that it takes and returns.
    pub fn signature(&self) -> Signature {
        let with = |params, results: &[Class]| Signature { params, results: results.into() };
        let (params, results): (&[Class], &[Class]) = match self {
            Service::Print(format) => return with(format.argument_classes().collect(), &[I32]),
            Service::Format(format) => return with(format.argument_classes().collect(), TEXT),
            Service::Concatenate(parts) => {
                let classes = parts
                    .iter()
                    .flat_map(|&part| if part == TextPart::Text { TEXT } else { &[I32] });
                return with(classes.copied().collect(), TEXT);
            }
            Service::Feature(op) => return op.signature(),
            Service::Text(op) => op.classes(),
            Service::Allocate(_) => (&[], &[Ptr]),
            Service::Prepare(_)
            | Service::Freeze { .. }
            | Service::List(ListOp::Grow, _)
            | Service::Map(MapOp::Clear, _) => (&[Ptr], &[]),
            Service::List(ListOp::Reserve | ListOp::Resize(_), _) => (&[Ptr, I64], &[]),
            Service::Map(MapOp::Find | MapOp::Get | MapOp::Insert, _) => (&[Ptr, Ptr], &[Ptr]),
            Service::Map(MapOp::Remove, _) => (&[Ptr, Ptr], &[I32]),
            Service::Catch => (&[], TEXT),
            Service::Lent(op, _) => op.classes(),
            Service::Handle(HandleOp::Target, _) => (&[Ptr], &[Ptr]),
            Service::Handle(HandleOp::IsAlive, _) => (&[Ptr], &[I32]),
            Service::Thaw(_) | Service::Follow => (&[Ptr], &[Ptr]),
        };
        with(params.into(), results)
    }

    /// Whether it may allocate, and so collect.
    pub fn allocates(&self) -> bool {
        match self {
            Service::Print(_) | Service::Follow | Service::Handle(..) => false,
            Service::Lent(op, _) => matches!(op, LentOp::Copy | LentOp::Assign | LentOp::Append),
            Service::Text(op) => op.allocates(),
            Service::Feature(op) => op.allocates(),
            Service::Map(op, _) => *op == MapOp::Insert,
            Service::Format(_)
            | Service::Concatenate(_)
            | Service::Catch
            | Service::Freeze { .. } => true,
            Service::Allocate(_) | Service::Prepare(_) | Service::List(..) | Service::Thaw(_) => {
                true
            }
        }
    }

    /// A short name, for listings.
    pub fn describe(&self) -> String {
        match self {
            Service::Print(format) => format!("print {:?}", format.to_string()),
            Service::Format(format) => format!("format {:?}", format.to_string()),
            Service::Concatenate(_) => "concatenate".to_owned(),
            Service::Text(op) => format!("text {op:?}"),
            Service::Allocate(storage) => format!("allocate {} bytes", storage.size),
            Service::Prepare(_) => "prepare".to_owned(),
            Service::List(op, _) => format!("list {op:?}"),
            Service::Map(op, _) => format!("map {op:?}"),
            Service::Catch => "catch".to_owned(),
            Service::Thaw(_) => "thaw".to_owned(),
            Service::Freeze { .. } => "freeze".to_owned(),
            Service::Follow => "follow".to_owned(),
            Service::Feature(op) => op.to_string(),
            Service::Lent(op, LentSite { owner, field: Some(field), .. }) => {
                format!("lent {op:?} of {owner}.{field}")
            }
            Service::Lent(op, LentSite { owner, .. }) => format!("lent {op:?} of {owner}"),
            Service::Handle(op, name) => format!("handle {op:?} of {name}"),
        }
    }
}

impl LentOp {
    fn classes(self) -> (&'static [Class], &'static [Class]) {
        use LentOp::*;
        match self {
            Length => (&[Ptr], &[I32]),
            Element | FindElement => (&[I64, Ptr], &[Ptr]),
            Value | FindValue => (&[Ptr, Ptr], &[Ptr]),
            Target | FindTarget | Copy => (&[Ptr], &[Ptr]),
            Text => (&[Ptr], TEXT),
            Assign | Append => (&[Ptr, Ptr], &[]),
        }
    }
}

impl TextOp {
    fn allocates(self) -> bool {
        use TextOp::*;
        match self {
            Copy | Split | SplitWords | Lines | Chars | Replace | Repeat | ToUpper | ToLower
            | Join => true,
            FromC | Equal | Compare | Slice | SliceFrom | Trim | TrimStart | TrimEnd | Byte(_) => {
                false
            }
            Find | FindFrom | FindLast | Contains | StartsWith | EndsWith => false,
            ToInt | ToLong | ToDouble | ToIntOr | ToLongOr | ToDoubleOr => false,
        }
    }

    fn classes(self) -> (&'static [Class], &'static [Class]) {
        use TextOp::*;
        match self {
            Copy | Trim | TrimStart | TrimEnd | ToUpper | ToLower => (TEXT, TEXT),
            Equal | Compare | Find | FindLast | Contains | StartsWith | EndsWith => {
                (TWO_TEXTS, &[I32])
            }
            FromC => (&[Ptr], TEXT),
            FindFrom => (&[Ptr, I32, Ptr, I32, I64], &[I32]),
            Slice => (&[Ptr, I32, I64, I64], TEXT),
            SliceFrom | Repeat => (&[Ptr, I32, I64], TEXT),
            Split => (TWO_TEXTS, &[Ptr]),
            SplitWords | Lines | Chars => (TEXT, &[Ptr]),
            Replace => (&[Ptr, I32, Ptr, I32, Ptr, I32], TEXT),
            Join => (TWO_TEXTS, TEXT),
            ToInt => (TEXT, &[I32]),
            ToLong => (TEXT, &[I64]),
            ToDouble => (TEXT, &[F64]),
            ToIntOr => (&[Ptr, I32, I32], &[I32]),
            ToLongOr => (&[Ptr, I32, I64], &[I64]),
            ToDoubleOr => (&[Ptr, I32, F64], &[F64]),
            Byte(_) => (&[I32], &[I32]),
        }
    }
}
