//! The types that cross between a host and a script.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A type as a host describes it. Structs, variants and enums go by their names in an interface.
///
/// Behind a pointer or a span, a struct is the host's own. Anywhere else it is the script's copy.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum HostType {
    Void,
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    String,
    StringView,
    List(Box<HostType>),
    /// It travels as an `int`, which is checked wherever the host would see it.
    Enum(String),
    Struct(String),
    Array(Box<HostType>, u32),
    Pointer {
        target: Box<HostType>,
        is_const: bool,
    },
    Span {
        element: Box<HostType>,
        is_const: bool,
    },
    Optional(Box<HostType>),
    Map(Box<HostType>, Box<HostType>),
    Ref(Box<HostType>),
    Json,
    /// To the struct of this name.
    Handle(String),
    /// A stored function of the script's. What is a pointer here is a reference there.
    Function(Box<HostSignature>),
}

/// The types that have a name of their own. Of two names for one type, the first is written.
pub(super) static NAMED: [(&str, HostType); 37] = [
    ("void", HostType::Void),
    ("bool", HostType::Bool),
    ("char", HostType::I8),
    ("unsigned char", HostType::U8),
    ("short", HostType::I16),
    ("unsigned short", HostType::U16),
    ("int", HostType::I32),
    ("unsigned int", HostType::U32),
    ("long", HostType::I64),
    ("unsigned long", HostType::U64),
    ("float", HostType::F32),
    ("double", HostType::F64),
    ("string", HostType::String),
    ("string_view", HostType::StringView),
    ("unsigned", HostType::U32),
    ("long long", HostType::I64),
    ("unsigned long long", HostType::U64),
    ("signed char", HostType::I8),
    ("short int", HostType::I16),
    ("unsigned short int", HostType::U16),
    ("signed", HostType::I32),
    ("signed int", HostType::I32),
    ("long int", HostType::I64),
    ("long long int", HostType::I64),
    ("unsigned long int", HostType::U64),
    ("unsigned long long int", HostType::U64),
    ("ssize_t", HostType::I64),
    ("ptrdiff_t", HostType::I64),
    ("size_t", HostType::U64),
    ("int8_t", HostType::I8),
    ("uint8_t", HostType::U8),
    ("int16_t", HostType::I16),
    ("uint16_t", HostType::U16),
    ("int32_t", HostType::I32),
    ("uint32_t", HostType::U32),
    ("int64_t", HostType::I64),
    ("uint64_t", HostType::U64),
];

impl HostType {
    /// The size of a number or a `bool`.
    pub fn scalar_size(&self) -> Option<u32> {
        use HostType::*;
        match self {
            Bool | I8 | U8 => Some(1),
            I16 | U16 => Some(2),
            I32 | U32 | F32 => Some(4),
            I64 | U64 | F64 => Some(8),
            _ => None,
        }
    }

    /// Whether it is one of the eight integer types.
    pub fn is_integer(&self) -> bool {
        self.scalar_size().is_some()
            && !matches!(self, HostType::Bool | HostType::F32 | HostType::F64)
    }

    /// The register that holds the low bits of `bits` as a number or a `bool` of this type.
    pub fn normalize(&self, bits: u64) -> Option<u64> {
        let unused = 64 - 8 * self.scalar_size()?;
        Some(match self {
            HostType::Bool => (bits as u8 != 0).into(),
            HostType::U8 | HostType::U16 | HostType::F32 => bits << unused >> unused,
            _ => ((bits << unused) as i64 >> unused) as u64,
        })
    }

    /// How many registers a value of it takes.
    pub fn width(&self) -> usize {
        match self {
            HostType::Void => 0,
            HostType::String | HostType::StringView | HostType::Span { .. } => 2,
            _ => 1,
        }
    }

    /// The type as which it travels.
    pub fn seen(&self) -> &HostType {
        if let HostType::Enum(_) = self { &HostType::I32 } else { self }
    }

    /// The name of the struct that it is, or that its arrays, spans and pointers lead to.
    pub fn struct_name(&self) -> Option<&str> {
        match self {
            HostType::Struct(name) => Some(name),
            HostType::Array(inner, _)
            | HostType::Pointer { target: inner, .. }
            | HostType::Span { element: inner, .. } => inner.struct_name(),
            _ => None,
        }
    }

    /// The types that it is directly made of.
    pub fn parts(&self) -> Vec<&HostType> {
        use HostType::*;
        match self {
            List(inner) | Array(inner, _) | Optional(inner) | Ref(inner) => vec![inner],
            Pointer { target: inner, .. } | Span { element: inner, .. } => vec![inner],
            Map(key, value) => vec![key, value],
            Function(signature) => signature.types().collect(),
            _ => Vec::new(),
        }
    }

    /// It, and every type in it.
    pub fn all_parts(&self) -> Vec<&HostType> {
        std::iter::once(self).chain(self.parts().into_iter().flat_map(Self::all_parts)).collect()
    }

    /// The names of the structs, variants and enums in it.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.all_parts().into_iter().filter_map(|part| match part {
            HostType::Struct(name) | HostType::Enum(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// Whether a script keeps a value of it only in memory, and so passes its address.
    pub fn is_aggregate(&self) -> bool {
        use HostType::*;
        matches!(self, Struct(_) | Array(..) | Optional(_) | Json | Function(_))
    }

    /// Whether host and script keep it differently, so that it crosses as a copy.
    pub fn is_copied(&self) -> bool {
        use HostType::*;
        self.is_aggregate() || matches!(self, List(_) | Map(..) | Ref(_) | Handle(_))
    }
}

impl fmt::Display for HostType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let qualifier = |is_const: &bool| if *is_const { "const " } else { "" };
        match self {
            HostType::Enum(name) | HostType::Struct(name) => f.write_str(name),
            HostType::List(element) => write!(f, "List<{element}>"),
            HostType::Optional(held) => write!(f, "optional<{held}>"),
            HostType::Map(key, value) => write!(f, "Map<{key}, {value}>"),
            HostType::Ref(target) => write!(f, "Ref<{target}>"),
            HostType::Json => f.write_str("Json"),
            HostType::Handle(target) => write!(f, "Handle<{target}>"),
            HostType::Function(signature) => write!(f, "function<{signature}>"),
            HostType::Pointer { target, is_const } => write!(f, "{}{target}*", qualifier(is_const)),
            HostType::Span { element, is_const } => {
                write!(f, "span<{}{element}>", qualifier(is_const))
            }
            HostType::Array(..) => {
                let (mut element, mut dimensions) = (self, String::new());
                while let HostType::Array(inner, count) = element {
                    dimensions += &format!("[{count}]");
                    element = inner;
                }
                write!(f, "{element}{dimensions}")
            }
            _ => {
                f.write_str(NAMED.iter().find(|named| named.1 == *self).map_or("", |named| named.0))
            }
        }
    }
}

/// How each [`HostSignature::holder_name`] starts. No script can write such a name.
pub const HOLDER_MARK: &str = "<held ";

/// The type of a function that crosses between host and script.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HostSignature {
    /// The parameters.
    pub params: Vec<HostType>,
    /// The result.
    pub result: HostType,
}

impl HostSignature {
    /// The parameters, with commas between.
    pub fn parameter_list(&self) -> String {
        self.params.iter().map(HostType::to_string).collect::<Vec<_>>().join(", ")
    }

    /// The parameters, and then the result.
    pub fn types(&self) -> impl Iterator<Item = &HostType> {
        self.params.iter().chain([&self.result])
    }

    /// Takes each struct that is passed by value, and whose name `is_enum`, for an enum.
    pub fn turn_structs_into_enums(&mut self, is_enum: &dyn Fn(&str) -> bool) {
        let mut waiting: Vec<_> = self.params.iter_mut().chain([&mut self.result]).collect();
        while let Some(ty) = waiting.pop() {
            match ty {
                HostType::Struct(name) if is_enum(name) => {
                    *ty = HostType::Enum(std::mem::take(name))
                }
                HostType::List(part) | HostType::Optional(part) => waiting.push(part),
                HostType::Function(inner) => inner.turn_structs_into_enums(is_enum),
                _ => {}
            }
        }
    }

    /// The name of the global in which a program keeps the functions of this type that its host
    /// holds, and of the function that calls one of them by its number.
    pub fn holder_name(&self) -> String {
        format!("{HOLDER_MARK}{self}>")
    }

    pub(super) fn takes_the_same(&self, other: &HostSignature) -> bool {
        self.params.iter().map(HostType::seen).eq(other.params.iter().map(HostType::seen))
    }
}

impl fmt::Display for HostSignature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.result, self.parameter_list())
    }
}

/// An enum of the host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostEnum {
    /// The integer type that a field of it is.
    pub storage: HostType,
    /// Its constants, which are its only valid values.
    pub variants: Vec<(String, i32)>,
}

/// A struct of the host. One with no fields is opaque.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostStruct {
    /// Its size in bytes.
    pub size: u32,
    /// Its alignment in bytes.
    pub align: u32,
    /// Whether `fields` is all that it has. If not, scripts can neither make nor copy one.
    pub is_complete: bool,
    /// The fields that scripts see.
    pub fields: Vec<HostField>,
}

/// The name and the type of each field of a value that lies in a script's memory, laid out as C would.
pub type Members = Vec<(String, HostType)>;

/// A tagged union of the host's, which scripts only ever have copies of. Such a copy is an `int` tag
/// and then the fields of every alternative, none of which share memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostUnion {
    /// The name and the fields of each alternative, by tag.
    pub alternatives: Vec<(String, Members)>,
}

/// A field of a [`HostStruct`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostField {
    /// Its name in scripts.
    pub name: String,
    /// Where it lies; for text or a span, where the address lies.
    pub offset: u32,
    /// The type that reading it gives or, if it is read on demand, that of a copy.
    pub ty: HostType,
    /// How it is reached.
    pub kind: FieldKind,
}

/// How a [`HostField`] is reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FieldKind {
    /// It lies in the struct, where a script may write it.
    Writable,
    /// It lies in the struct. A pointer is always of this kind.
    ReadOnly,
    /// It is an address, and this other part of the struct holds the number of elements.
    #[expect(missing_docs)]
    Length { offset: u32, ty: HostType },
    /// It is the address of text that ends in a zero, or null for none.
    Terminated,
    /// Only the host's code can read it. It stays as it is during a call, so its parts can be borrowed.
    OnDemand,
    /// The same, but it may change during a call. So its parts are found anew at each use.
    Changing(Writes),
}

/// What a script may write of a [changing](FieldKind::Changing) field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    /// Nothing.
    Nothing,
    /// It may assign the whole.
    Whole,
    /// It may also assign elements, and add them.
    Parts,
}
