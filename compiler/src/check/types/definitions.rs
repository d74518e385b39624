//! What is known of each struct, enum and signature.

use std::rc::Rc;

use foldhash::HashMap;

use super::{IntType, Layout, Qualified, Type, TypeId, Types};
use crate::check::functions::DefaultValue;
use crate::check::generics::{Generic, TemplateId};
use crate::check::host::View;
use crate::check::names::NamespaceId;
use crate::source::Span;

#[derive(Debug)]
pub struct Enum {
    /// Missing in `enum { A, B };`, which only names some numbers.
    pub name: Option<String>,
    pub kind: EnumKind,
    /// What holds a variable of it.
    pub storage: IntType,
    pub namespace: NamespaceId,
    pub variants: Vec<(String, i32)>,
    /// The value of each variant, and where it is defined.
    pub by_name: HashMap<String, (i32, Span)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EnumKind {
    /// Another name for `int`, as in C.
    Plain,
    /// A type of its own, which converts to a number.
    Hosts,
    /// `enum class`: a type of its own, which converts only by a cast.
    Scoped,
}

/// A lambda, or the name of a function that is used as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClosureId(pub u32);

impl ClosureId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug)]
pub struct Struct {
    pub name: String,
    pub kind: StructKind,
    /// From the start of its definition, so that none inside that can give it another layout.
    pub has_definition: bool,
    /// Whether it is laid out as the host's own are.
    pub is_hosts: bool,
    /// Whether it is a script's copy of the host's struct or variant of this name.
    pub is_hosts_copy: bool,
    pub fields: Vec<Field>,
    /// Only the fields that a script can name.
    pub field_index: HashMap<String, usize>,
    /// The alternatives of a variant, or the targets of a stored function, by tag.
    pub choices: Vec<Choice>,
    /// About how many parts the defaults of its fields, and of theirs, give a new value.
    pub default_parts: u32,
    /// Where it is declared.
    pub namespace: NamespaceId,
    /// Missing if it has nothing but fields.
    pub members: Option<NamespaceId>,
    pub instance: Option<(TemplateId, Rc<[Generic]>)>,
}

/// What a struct stands for. To the emitter, all are alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StructKind {
    Plain,
    /// Of this variant, with this tag.
    Alternative(TypeId, u32),
    /// With the type of each alternative.
    Variant(Rc<[TypeId]>),
    Optional(TypeId),
    Function(Signature),
    Closure(ClosureId),
    /// A value of the host's that only the host's code can read.
    View(Rc<View>),
    /// What a `Handle` to this struct of the host's is a `Ref` to.
    HandleCell(TypeId),
}

/// What a variant or a stored function holds under one tag.
#[derive(Debug)]
pub struct Choice {
    pub name: String,
    /// A struct as large as the whole, with each of this choice's fields where it lies there.
    pub view: TypeId,
}

impl Struct {
    pub fn new(name: &str, namespace: NamespaceId) -> Struct {
        Struct {
            name: name.to_owned(),
            kind: StructKind::Plain,
            has_definition: false,
            is_hosts: false,
            is_hosts_copy: false,
            fields: Vec::new(),
            field_index: HashMap::default(),
            choices: Vec::new(),
            default_parts: 0,
            namespace,
            members: None,
            instance: None,
        }
    }

    /// The variant that it is an alternative of.
    pub fn variant(&self) -> Option<TypeId> {
        match self.kind {
            StructKind::Alternative(variant, _) => Some(variant),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub ty: Qualified,
    /// The same before it was [erased](Types::erased).
    pub declared: TypeId,
    pub offset: u32,
    pub span: Span,
    pub access: Access,
    pub default: Option<DefaultValue>,
}

impl Field {
    pub fn with_type(&self, ty: TypeId) -> Field {
        Field { ty: Qualified::mutable(ty), declared: ty, ..self.clone() }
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

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub params: Rc<[Parameter]>,
    pub result: Parameter,
}

impl Signature {
    /// Without what concerns only the body: whether a copy is `const`.
    pub fn normalized(&self) -> Signature {
        let plain = |param: &Parameter| {
            if param.is_reference() { *param } else { Parameter::by_value(param.ty.ty) }
        };
        Signature { params: self.params.iter().map(plain).collect(), result: self.result }
    }

    pub fn has_error(&self) -> bool {
        self.params.iter().chain([&self.result]).any(|param| param.ty.ty == TypeId::ERROR)
    }
}

/// A parameter, a result or a variable, which unlike any other thing may be a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub ty: Qualified,
    pub passing: Passing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Passing {
    Value,
    Reference,
    /// A reference that takes a temporary even if it is not `const`.
    Forwarding,
}

impl Parameter {
    pub const fn by_value(ty: TypeId) -> Parameter {
        Parameter { ty: Qualified::mutable(ty), passing: Passing::Value }
    }

    pub fn is_reference(self) -> bool {
        self.passing != Passing::Value
    }
}

impl Types {
    /// Those of a struct of any kind.
    pub fn fields(&self, id: TypeId) -> &[Field] {
        self.as_struct(id).map_or(&[], |it| &it.fields)
    }

    /// Whether it is a struct whose fields a script can name, and fill from braces.
    pub fn has_fields(&self, id: TypeId) -> bool {
        self.as_struct(id)
            .is_some_and(|it| matches!(it.kind, StructKind::Plain | StructKind::Alternative(..)))
    }

    pub fn as_function(&self, id: TypeId) -> Option<&Signature> {
        match &self.as_struct(id)?.kind {
            StructKind::Function(signature) => Some(signature),
            _ => None,
        }
    }

    /// What the optional `id` may hold.
    pub fn as_optional(&self, id: TypeId) -> Option<TypeId> {
        match self.as_struct(id)?.kind {
            StructKind::Optional(held) => Some(held),
            _ => None,
        }
    }

    /// The struct that `id` is a `Handle` to.
    pub fn as_handle(&self, id: TypeId) -> Option<TypeId> {
        let Type::Ref(cell) = self.get(id) else { return None };
        match self.as_struct(cell.ty)?.kind {
            StructKind::HandleCell(target) => Some(target),
            _ => None,
        }
    }

    /// The alternatives of the variant `id`.
    pub fn as_variant(&self, id: TypeId) -> Option<Rc<[TypeId]>> {
        match &self.as_struct(id)?.kind {
            StructKind::Variant(alternatives) => Some(Rc::clone(alternatives)),
            _ => None,
        }
    }

    /// Whether a script may define operators for it.
    pub fn is_user_defined(&self, id: TypeId) -> bool {
        id.is_scoped_enum() || self.as_struct(id).is_some()
    }

    /// Where to start looking for the functions that belong with a struct or an enum.
    pub fn home(&self, id: TypeId) -> Option<NamespaceId> {
        let of_struct = self.as_struct(id).map(|it| it.members.unwrap_or(it.namespace));
        of_struct.or_else(|| Some(self[id.as_enum()?].namespace))
    }

    /// Gives the next tag of `owner` to `name`, which has these `fields` there.
    pub fn add_choice(&mut self, owner: TypeId, name: &str, fields: Vec<Field>) {
        let view = self.declare_struct(name, NamespaceId::ROOT);
        self.define_struct(view, self.layout(owner).unwrap_or(Layout::EMPTY));
        self.as_struct_mut(view).into_iter().for_each(|own| own.fields = fields.clone());
        self.as_struct_mut(owner)
            .into_iter()
            .for_each(|own| own.choices.push(Choice { name: name.to_owned(), view }));
    }
}

impl Layout {
    /// That of a struct before its first field.
    pub const EMPTY: Layout = Layout {
        size: 0,
        align: 1,
        depth: 1,
        has_pointers: false,
        has_handles: false,
        is_hosts_own: false,
    };
}
