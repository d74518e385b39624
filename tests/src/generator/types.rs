//! The types of generated programs.

use super::Generator;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scalar {
    Bool,
    /// The order of the fields is that of C's usual conversions.
    Int {
        bits: u32,
        is_unsigned: bool,
    },
    Float,
    Double,
}

impl Scalar {
    pub const INT: Scalar = Scalar::Int { bits: 32, is_unsigned: false };

    pub fn name(self) -> String {
        match self {
            Scalar::Bool => "bool".to_owned(),
            Scalar::Int { bits, is_unsigned } => {
                format!("{}int{bits}_t", if is_unsigned { "u" } else { "" })
            }
            Scalar::Float => "float".to_owned(),
            Scalar::Double => "double".to_owned(),
        }
    }

    pub fn is_float(self) -> bool {
        self >= Scalar::Float
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Scalar::Int { is_unsigned: true, .. })
    }

    pub fn bits(self) -> u32 {
        if let Scalar::Int { bits, .. } = self { bits } else { 1 }
    }

    pub fn promoted(self) -> Scalar {
        self.max(Scalar::INT)
    }

    pub fn common(self, other: Scalar) -> Scalar {
        self.promoted().max(other)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Scalar(Scalar),
    Array(Box<Type>, usize),
    Struct(usize),
    Pointer(Box<Type>),
    /// A parameter `T name[]`, with the length that every argument has at least.
    Span(Box<Type>, usize),
    String,
    List(Box<Type>),
    Map {
        has_text_keys: bool,
        value: Box<Type>,
    },
    Ref(Box<Type>),
}

impl Generator {
    pub fn integer(&mut self) -> Scalar {
        Scalar::Int { bits: self.pick(&[8, 16, 32, 32, 32, 64, 64]), is_unsigned: self.one_in(3) }
    }

    pub fn scalar(&mut self) -> Scalar {
        match self.random.usize(..20) {
            0 => Scalar::Bool,
            1..=2 => Scalar::Float,
            3..=6 => Scalar::Double,
            _ => self.integer(),
        }
    }

    pub fn struct_type(&mut self) -> Type {
        Type::Struct(self.random.usize(..self.structs.len()))
    }

    /// A type that a global or a field may have, nested at most `depth` deep.
    pub fn stored_type(&mut self, depth: usize) -> Type {
        match self.random.usize(..10) {
            0..=2 if depth > 0 => {
                let element = self.stored_type(depth - 1);
                let longest =
                    if matches!(element, Type::Scalar(_)) { self.pick(&[6, 12, 50]) } else { 4 };
                Type::Array(Box::new(element), self.random.usize(1..longest))
            }
            3..=4 if depth > 0 && !self.structs.is_empty() => self.struct_type(),
            5..=6 if !self.is_c() && (depth > 0 || self.one_in(3)) => self.owned_type(depth),
            _ => Type::Scalar(self.scalar()),
        }
    }

    /// Borrows are of things that the globals hold, so that an argument can always be found.
    pub fn parameter_type(&mut self) -> Type {
        if !self.one_in(3) {
            return Type::Scalar(self.scalar());
        }
        match self.any_place(false).1 {
            Type::Array(element, length) => Type::Span(element, length),
            Type::List(element) if self.random.bool() => Type::Span(element, 2),
            whole if self.random.bool() => whole,
            target => Type::Pointer(Box::new(target)),
        }
    }

    pub fn define_struct(&mut self) {
        let fields: Vec<_> = (0..self.random.usize(1..6)).map(|_| self.stored_type(1)).collect();
        let declared = fields
            .iter()
            .enumerate()
            .map(|(at, ty)| self.declaration(ty, &format!("m{at}")) + "; ");
        let declared: String = declared.collect();
        self.line(format!("struct {}s{} {{ {declared}}};", self.prefix, self.structs.len()));
        self.structs.push(fields);
    }

    pub fn declaration(&self, ty: &Type, name: &str) -> String {
        match ty {
            Type::Scalar(scalar) => format!("{} {name}", scalar.name()),
            Type::Struct(index) => format!("struct {}s{index} {name}", self.prefix),
            Type::Array(element, length) => self.declaration(element, &format!("{name}[{length}]")),
            Type::Span(element, _) => self.declaration(element, &format!("{name}[]")),
            Type::String => format!("string {name}"),
            Type::List(element) => format!("List<{}> {name}", self.declaration(element, "")),
            Type::Ref(target) => format!("Ref<{}> {name}", self.declaration(target, "")),
            Type::Map { has_text_keys, value } => {
                format!(
                    "Map<{}, {}> {name}",
                    if *has_text_keys { "string" } else { "int" },
                    self.declaration(value, "")
                )
            }
            Type::Pointer(target) => self.declaration(target, &format!("*{name}")),
        }
    }

    /// An initialiser for `ty`, which may leave the later parts to be zero.
    pub fn initializer(&mut self, ty: &Type, is_constant: bool) -> String {
        let parts = match ty {
            Type::Scalar(scalar) if is_constant => return self.literal(*scalar),
            Type::String | Type::List(_) | Type::Map { .. } | Type::Ref(_) => {
                return self.owned_initializer(ty, is_constant);
            }
            Type::Array(element, length) if self.is_owning(ty) => {
                vec![(**element).clone(); *length]
            }
            Type::Array(element, length) => vec![(**element).clone(); (*length).min(8)],
            Type::Struct(index) => self.structs[*index].clone(),
            _ => return self.value(ty, 1),
        };
        let count = if self.one_in(3) && !self.is_owning(ty) {
            self.random.usize(1..=parts.len())
        } else {
            parts.len()
        };
        let values: Vec<_> =
            parts[..count].iter().map(|part| self.initializer(part, is_constant)).collect();
        format!("{{{}}}", values.join(", "))
    }
}
