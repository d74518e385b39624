//! Programs that are also C++: references, methods, operators, overloads, templates, lambdas, optionals.
//!
//! Expressions have no effects, so the order of evaluation cannot matter. The two texts of a seed differ
//! only where C++ has no such syntax: in a variant's definition, and in a `switch` on one or on text.

mod declarations;
mod expression;
mod statement;

use std::fmt::{self, Write};

use fastrand::Rng;

use super::Steering;

/// What C++ needs in place of the built-in types and the library. As ours does, a list shares its
/// elements with its copies, and a reference to one stays good when it grows.
pub const CPP_PRELUDE: &str = include_str!("prelude.hpp");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    DScript,
    Cpp,
}

#[derive(Clone, PartialEq, Eq)]
enum Type {
    Int,
    Long,
    Double,
    Text,
    Enum,
    Variant,
    Function,
    Struct(usize),
    Ref(usize),
    Optional(Box<Type>),
    Holder(Box<Type>),
    List(Box<Type>),
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Int => write!(f, "int"),
            Type::Long => write!(f, "long"),
            Type::Double => write!(f, "double"),
            Type::Text => write!(f, "string"),
            Type::Enum => write!(f, "Mode"),
            Type::Variant => write!(f, "Choice"),
            Type::Function => write!(f, "function<long(int)>"),
            Type::Struct(number) => write!(f, "space{number}::S{number}"),
            Type::Ref(number) => write!(f, "Ref<{}>", Type::Struct(*number)),
            Type::Optional(held) => write!(f, "optional<{held}>"),
            Type::Holder(held) => write!(f, "Holder<{held}>"),
            Type::List(held) => write!(f, "List<{held}>"),
        }
    }
}

impl Type {
    fn holds_function(&self) -> bool {
        match self {
            Type::Optional(held) | Type::Holder(held) | Type::List(held) => held.holds_function(),
            other => *other == Type::Function,
        }
    }
}

/// A variable, or a part of one.
#[derive(Clone)]
struct Place {
    text: String,
    ty: Type,
    is_writable: bool,
}

#[derive(Clone)]
struct Function {
    name: String,
    /// Each with whether it is a reference that is not `const`. A function without one has no effects.
    params: Vec<(Type, bool)>,
    result: Type,
}

/// What the code being made can name.
#[derive(Clone, Default)]
struct Scope {
    variables: Vec<Place>,
    /// The `auto` variables that hold a lambda from `int` to `long`.
    lambdas: Vec<String>,
    /// Only in a plain function: in a method `[=]` would capture `this`, and C++ refuses it in a global.
    may_store_lambdas: bool,
    loop_depth: usize,
}

struct Generator {
    random: Rng,
    steering: Steering,
    language: Language,
    text: String,
    names_made: usize,
    /// The fields of each struct that is complete, and of each alternative.
    structs: Vec<Vec<Type>>,
    alternatives: Vec<Vec<Type>>,
    functions: Vec<Function>,
    scope: Scope,
}

pub(super) fn generate(seed: u64, steering: Steering, language: Language) -> String {
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        steering,
        language,
        text: String::new(),
        names_made: 0,
        structs: Vec::new(),
        alternatives: Vec::new(),
        functions: Vec::new(),
        scope: Scope::default(),
    };
    generator.program();
    generator.text
}

impl Generator {
    fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn line(&mut self, line: impl AsRef<str>) {
        writeln!(self.text, "{}", line.as_ref()).unwrap();
    }

    fn line_in_each(&mut self, in_dscript: impl AsRef<str>, in_cpp: impl AsRef<str>) {
        self.line(if self.language == Language::Cpp {
            in_cpp.as_ref()
        } else {
            in_dscript.as_ref()
        });
    }

    fn new_name(&mut self, stem: &str) -> String {
        self.names_made += 1;
        format!("{stem}{}", self.names_made)
    }

    fn add_variable(&mut self, text: &str, ty: Type, is_writable: bool) {
        self.scope.variables.push(Place { text: text.to_owned(), ty, is_writable });
    }

    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let result = inside(self);
        self.scope = outer;
        result
    }

    /// A type that is not generic. A function is never in a field, where it could come to call itself.
    fn plain_type(&mut self) -> Type {
        match self.random.usize(..10) {
            0 => Type::Long,
            1 => Type::Double,
            2 => Type::Text,
            3 => Type::Enum,
            4 | 5 if !self.structs.is_empty() => {
                Type::Struct(self.random.usize(..self.structs.len()))
            }
            6 if !self.structs.is_empty() => Type::Ref(self.random.usize(..self.structs.len())),
            7 | 8 if !self.alternatives.is_empty() => Type::Variant,
            _ => Type::Int,
        }
    }

    fn wrapped(&mut self, held: Type) -> Type {
        match self.random.usize(..8) {
            0 => Type::Optional(Box::new(held)),
            1 => Type::Holder(Box::new(held)),
            2 => Type::List(Box::new(held)),
            _ => held,
        }
    }

    fn field_type(&mut self) -> Type {
        let held = self.plain_type();
        self.wrapped(held)
    }

    fn local_type(&mut self) -> Type {
        if self.one_in(7) { self.wrapped(Type::Function) } else { self.field_type() }
    }
}
