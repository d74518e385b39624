//! The variables of a compiled program and their types, for reloads, debuggers and listings.

use serde::{Deserialize, Serialize};

use crate::bytecode::{Module, Reg};
use crate::service::MapLayout;
use crate::source::Span;

/// The position of a type in [`Module::types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TypeIndex(pub u32);

/// A global or a `static`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Global {
    /// Unlike any other's. For a `static` local, its function's name comes first.
    pub name: String,
    /// Where it lies among the globals.
    pub offset: u32,
    /// Its type.
    pub ty: TypeIndex,
    /// Whether a script cannot change it.
    pub is_const: bool,
    /// A fingerprint of its initialiser, which changes when that is edited.
    pub initializer: u64,
}

/// A parameter or a local variable that has a name.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Local {
    /// Where it is declared.
    pub name: Span,
    /// Whether it is `this`, in which case `name` is that of its function.
    pub is_this: bool,
    /// The source in which it is in scope.
    pub scope: Span,
    /// Its type.
    pub ty: TypeIndex,
    /// Where it lives.
    pub home: Home,
    /// Whether it is a parameter.
    pub is_parameter: bool,
}

/// Where a local lives.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Home {
    /// In this register and, for a span, the next.
    Registers(Reg),
    /// At this offset in the frame's memory.
    Memory(u32),
    /// Where this register points: a struct parameter, which the caller has copied.
    Indirect(Reg),
}

/// One type, apart from the types that it is made of.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TypeOutline {
    /// As a script writes it.
    pub name: String,
    /// In bytes.
    pub size: u32,
    /// What kind of type it is.
    pub kind: TypeKind,
    /// Its element, field or target types. These may lead back to it.
    pub parts: Vec<TypeIndex>,
    /// Those of the enum that it is or, if it is an array, that it has an element for each of. For a
    /// variant or a stored function, what each tag stands for.
    pub variants: Vec<(String, i32)>,
    /// Whether it may hold the address of an object on the heap.
    pub has_pointers: bool,
    /// Whether it is a struct or an enum of the host's, whose values the host relies on.
    pub is_hosts: bool,
}

/// What kind of type a [`TypeOutline`] describes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum TypeKind {
    Signed,
    Unsigned,
    Bool,
    Float,
    /// A borrow or a `Ref`.
    Pointer,
    /// A span, or text.
    Span,
    Array(u32),
    /// One member for each part.
    Struct(Vec<Member>),
    List,
    /// With the layout of its entries, unless its key cannot be one.
    Map(Option<MapLayout>),
    /// An `int` tag comes first. The part for each tag is a struct that lies over the whole.
    Variant,
    /// The same, for a stored function. A part has no field, or a `Ref` to what was captured.
    Function,
    /// The address of an object that stands for one of the host's. It is never copied.
    Handle,
    /// No value has it.
    Void,
}

/// A field of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    /// Its name.
    pub name: String,
    /// Where it lies in the struct.
    pub offset: u32,
    /// Whether a value of its type lies there. A host may keep a span's length elsewhere.
    pub is_in_place: bool,
    /// What it starts as.
    pub initial: Initial,
}

/// The default of a field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Initial {
    /// It has none, and starts as any variable of its type does.
    Empty,
    /// The same, and then these at these offsets.
    Literals(Vec<(u32, Literal)>),
    /// Only code can work it out.
    Computed,
}

/// A constant that lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Literal {
    Number {
        bits: u64,
        size: u32,
    },
    /// In [`Module::data`].
    Text {
        start: u32,
        length: u32,
    },
}

const LAMBDA_MARK: &str = "::<lambda ";

/// What a stored function calls a lambda that stands in `owner`, and whose text has this `fingerprint`.
pub fn lambda_identity(owner: &str, fingerprint: u64) -> String {
    format!("{owner}{LAMBDA_MARK}{fingerprint:x}>")
}

/// The function or the global in which the lambda called `identity` stands, if it is a lambda.
pub fn lambda_owner(identity: &str) -> Option<&str> {
    identity.rsplit_once(LAMBDA_MARK).map(|(owner, _)| owner)
}

impl Module {
    /// The type at `index`.
    pub fn outline(&self, index: TypeIndex) -> &TypeOutline {
        &self.types[index.0 as usize]
    }
}
