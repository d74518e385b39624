//! The inputs that a host supplies.

use std::any::TypeId;
use std::fmt;

use dsvm::__private::Expose;
use dsvm_compiler::host::{FieldKind, HostField, HostItem, HostStruct, HostType};
use foldhash::HashMap;

use crate::SchemaError;

/// The type of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names are Rust's")]
pub enum Type {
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
    /// `&str`
    Text,
}

static HOST_TYPES: [(Type, HostType); 12] = [
    (Type::Bool, HostType::Bool),
    (Type::I8, HostType::I8),
    (Type::U8, HostType::U8),
    (Type::I16, HostType::I16),
    (Type::U16, HostType::U16),
    (Type::I32, HostType::I32),
    (Type::U32, HostType::U32),
    (Type::I64, HostType::I64),
    (Type::U64, HostType::U64),
    (Type::F32, HostType::F32),
    (Type::F64, HostType::F64),
    (Type::Text, HostType::StringView),
];

impl Type {
    /// How a script reads it in place. A `bool` is read as a byte, of which C may pass any.
    pub(crate) fn in_memory(self) -> HostType {
        if self == Type::Bool { HostType::U8 } else { HOST_TYPES[self as usize].1.clone() }
    }

    /// The bytes of one value in a column.
    pub(crate) fn size(self) -> usize {
        HOST_TYPES[self as usize].1.scalar_size().map_or(size_of::<&str>(), |size| size as usize)
    }

    pub(crate) fn align(self) -> usize {
        self.size().min(align_of::<&str>())
    }

    pub(crate) fn of_host(ty: &HostType) -> Option<Type> {
        let ty = if *ty == HostType::String { &HostType::StringView } else { ty };
        HOST_TYPES.iter().find(|pair| pair.1 == *ty).map(|pair| pair.0)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// How many values an input has in a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// One for each item.
    Item,
    /// One for all.
    Request,
}

/// What an input has for one item, or for the request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shape {
    /// One value of its [`Type`].
    Single,
    /// Any number of them. An embedding is a list of `F32` or `F64`.
    List,
    /// One for each of its keys.
    Map {
        /// An integer type, or text.
        key: Type,
    },
}

impl Shape {
    /// Such as `list of f32`, with values of `ty`.
    pub fn described(self, ty: Type) -> String {
        match self {
            Shape::Single => ty.to_string(),
            Shape::List => format!("list of {ty}"),
            Shape::Map { key } => format!("map from {key} to {ty}"),
        }
    }
}

/// One input of a [`Schema`].
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub(crate) name: String,
    pub(crate) ty: Type,
    pub(crate) shape: Shape,
    pub(crate) scope: Scope,
    pub(crate) field: Option<Field>,
    /// Its doubles beyond 2^53 stand for integers that they do not hold.
    pub(crate) has_rounded_integers: bool,
}

impl Input {
    /// What formulas call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its type, or that of a list's elements or a map's values.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// Whether it is one value, a list or a map.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Whether it belongs to each item or to the request.
    pub fn scope(&self) -> Scope {
        self.scope
    }
}

/// Where a value lies in a struct.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    pub offset: u32,
    /// For text or a span, how its length is found.
    pub kind: FieldKind,
    /// For an array, its length.
    pub elements: Option<u32>,
    /// The offset of a byte that says that it is missing.
    pub missing: Option<u32>,
}

/// The struct of which a batch is an array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Record {
    pub identity: Identity,
    pub size: u32,
    pub align: u32,
}

/// What tells one struct from another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Identity {
    Rust(TypeId),
    /// Of a struct of C, no more can be known.
    Foreign {
        size: usize,
    },
}

/// A position in [`Schema::inputs`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct InputId(pub usize);

/// The inputs that formulas may name, with their types.
///
/// A later input replaces an earlier one of the same name.
///
/// ```
/// use dsvm_formula::{Schema, Type};
///
/// #[derive(dsvm::Expose)]
/// struct Item { price: f32, has_no_price: bool }
///
/// let schema = Schema::of::<Item>()?.missing_when("price", "has_no_price")?.request("hour", Type::I32);
/// assert_eq!(schema.inputs().len(), 3);
/// # Ok::<(), dsvm_formula::SchemaError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    inputs: Vec<Input>,
    ids: HashMap<String, InputId>,
    pub(crate) record: Option<Record>,
    /// The offsets of the address and of the length in one cell of a column of text.
    pub(crate) text_cell: [u32; 2],
    pub(crate) is_foreign: bool,
    pub(crate) refuses_nan: bool,
}

impl Default for Schema {
    fn default() -> Schema {
        let text_cell = dsvm::foreign::str_layout();
        Schema {
            inputs: Vec::new(),
            ids: HashMap::default(),
            record: None,
            text_cell,
            is_foreign: false,
            refuses_nan: false,
        }
    }
}

impl Schema {
    /// A schema with no inputs.
    pub fn new() -> Schema {
        Schema::default()
    }

    /// A schema whose items are a slice of `T`, which derives [`dsvm::Expose`]. Each field that is a
    /// number, a `bool`, an enum, text, or an array or a `Vec` of numbers is an input, read in place.
    pub fn of<T: Expose>() -> Result<Schema, SchemaError> {
        let layout =
            dsvm::foreign::layout_of::<T>().map_err(|error| SchemaError(error.to_string()))?;
        Ok(Schema::of_layout(Identity::Rust(TypeId::of::<T::Erased>()), layout))
    }

    fn of_layout(identity: Identity, HostStruct { size, align, fields, .. }: HostStruct) -> Schema {
        let schema = Schema { record: Some(Record { identity, size, align }), ..Schema::new() };
        fields.into_iter().fold(schema, |schema, HostField { name, offset, ty, kind }| {
            let is_in_place = !matches!(kind, FieldKind::OnDemand | FieldKind::Changing(_));
            let (shape, ty, elements) = match ty {
                HostType::Span { element, .. } => (Shape::List, *element, None),
                HostType::Array(element, count) => (Shape::List, *element, Some(count)),
                ty => (Shape::Single, ty, None),
            };
            let is_readable =
                |&ty: &Type| is_in_place && (shape == Shape::Single || ty != Type::Text);
            let Some(ty) = Type::of_host(&ty).filter(is_readable) else { return schema };
            let kind =
                if ty == Type::Text || shape == Shape::List { kind } else { FieldKind::ReadOnly };
            let field = Some(Field { offset, kind, elements, missing: None });
            schema.with(Input {
                name,
                ty,
                shape,
                scope: Scope::Item,
                field,
                has_rounded_integers: false,
            })
        })
    }

    /// A schema for the C library, whose cells of text are an address and then a length.
    #[doc(hidden)]
    pub fn foreign() -> Schema {
        Schema::new().with_foreign_text()
    }

    /// The same, with the fields of the struct that `engine` has checked and knows as `name`.
    #[doc(hidden)]
    pub fn foreign_struct(engine: &dsvm::Engine, name: &str) -> Result<Schema, SchemaError> {
        let interface = engine.foreign_interface();
        let Some(HostItem::Struct(layout)) = interface.get(name) else {
            return Err(SchemaError(format!("the engine has no struct `{name}`")));
        };
        let mut layout = layout.clone();
        for field in &mut layout.fields {
            if let HostType::Enum(name) = &field.ty
                && let Some(HostItem::Enum(definition)) = interface.get(name)
            {
                field.ty = definition.storage.clone();
            }
        }
        let (identity, align) = (Identity::Foreign { size: layout.size as usize }, layout.align);
        let schema = Schema::of_layout(identity, layout).with_foreign_text();

        // A plan knows a field by its offset alone, so it cannot tell the members of a union apart.
        let mut by_offset = HashMap::default();
        let singles = schema.inputs.iter().filter(|input| input.shape == Shape::Single);
        for Input { name: input, ty, field, .. } in singles {
            let earlier = by_offset.insert(field.as_ref().map(|field| field.offset), input);
            let problem = match earlier {
                Some(earlier) => format!("`{earlier}` and `{input}` have the same offset"),
                None if ty.align() > align as usize => {
                    format!("`{input}` needs an alignment of {}, not {align}", ty.align())
                }
                None => continue,
            };
            return Err(SchemaError(format!("`{name}`: {problem}")));
        }
        Ok(schema)
    }

    fn with_foreign_text(self) -> Schema {
        Schema { text_cell: [0, 8], is_foreign: true, ..self }
    }

    /// Adds an input that comes as a column, with a value for each item.
    #[must_use]
    pub fn item(self, name: &str, ty: Type) -> Schema {
        self.input_of(name, Scope::Item, Shape::Single, ty)
    }

    /// Adds an input with one value for the whole batch.
    #[must_use]
    pub fn request(self, name: &str, ty: Type) -> Schema {
        self.input_of(name, Scope::Request, Shape::Single, ty)
    }

    /// Adds an input of any shape, such as a list of `ty` for each item.
    #[must_use]
    pub fn input_of(self, name: &str, scope: Scope, shape: Shape, ty: Type) -> Schema {
        self.with(Input {
            name: name.to_owned(),
            ty,
            shape,
            scope,
            field: None,
            has_rounded_integers: false,
        })
    }

    /// Says that the field `name` is missing in the items whose `bool` field `flag` is true.
    pub fn missing_when(mut self, name: &str, flag: &str) -> Result<Schema, SchemaError> {
        let flag_input =
            self.id(flag).map(|id| self.input(id)).filter(|input| input.ty == Type::Bool);
        let offset = flag_input.and_then(|input| input.field.as_ref()).map(|field| field.offset);
        let offset = offset
            .ok_or_else(|| SchemaError(format!("the items have no `bool` field `{flag}`")))?;
        let field = self.id(name).and_then(|id| self.inputs[id.0].field.as_mut());
        field.ok_or_else(|| SchemaError(format!("the items have no field `{name}`")))?.missing =
            Some(offset);
        Ok(self)
    }

    /// For a reader of files, which has had to put long integers into the `f64` input `name`.
    #[doc(hidden)]
    #[must_use]
    pub fn with_rounded_integers(mut self, name: &str) -> Schema {
        if let Some(id) = self.id(name) {
            self.inputs[id.0].has_rounded_integers = true;
        }
        self
    }

    /// For a reader of logs, to which NaN means missing. See [`Scorer::attempt`](crate::Scorer::attempt).
    #[doc(hidden)]
    #[must_use]
    pub fn refusing_nan(self) -> Schema {
        Schema { refuses_nan: true, ..self }
    }

    fn with(mut self, input: Input) -> Schema {
        let id = *self.ids.entry(input.name.clone()).or_insert(InputId(self.inputs.len()));
        match self.inputs.get_mut(id.0) {
            Some(earlier) => *earlier = input,
            None => self.inputs.push(input),
        }
        self
    }

    /// Every input, in the order in which they were added.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    pub(crate) fn id(&self, name: &str) -> Option<InputId> {
        self.ids.get(name).copied()
    }

    pub(crate) fn input(&self, id: InputId) -> &Input {
        &self.inputs[id.0]
    }
}
