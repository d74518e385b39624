//! What the host offers to a script, as far as the compiler needs to know.

use std::fmt;

use crate::Resolver;

/// The host's own number for one of its functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HostFunctionId(pub u32);

/// A type that crosses between host and script.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
}

impl fmt::Display for HostType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            HostType::Void => "void",
            HostType::Bool => "bool",
            HostType::I8 => "char",
            HostType::U8 => "unsigned char",
            HostType::I16 => "short",
            HostType::U16 => "unsigned short",
            HostType::I32 => "int",
            HostType::U32 => "unsigned int",
            HostType::I64 => "long",
            HostType::U64 => "unsigned long",
            HostType::F32 => "float",
            HostType::F64 => "double",
            HostType::String => "string",
            HostType::StringView => "string_view",
            HostType::List(element) => return write!(f, "List<{element}>"),
        })
    }
}

/// The type of a function that crosses between host and script.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostSignature {
    /// The parameters.
    pub params: Vec<HostType>,
    /// The result.
    pub result: HostType,
}

impl fmt::Display for HostSignature {
    /// Writes it as [`Function::source_type`](crate::bytecode::Function::source_type) does.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params: Vec<_> = self.params.iter().map(HostType::to_string).collect();
        write!(f, "{}({})", self.result, params.join(", "))
    }
}

/// The names that a host has registered. The compiler asks only for those that a script uses.
pub trait HostInterface {
    /// The function called `name`.
    fn function(&self, name: &str) -> Option<(HostFunctionId, &HostSignature)>;

    /// Every name, for "did you mean".
    fn names(&self) -> Vec<&str>;

    /// Whether scripts may call `printf`, `print`, `puts` and `putchar`.
    fn allows_output(&self) -> bool;

    /// What finds imported files, if scripts may import any.
    fn resolver(&self) -> Option<&dyn Resolver> {
        None
    }
}

/// A host that offers nothing.
#[derive(Clone, Copy, Debug)]
pub struct NoHost;

impl HostInterface for NoHost {
    fn function(&self, _: &str) -> Option<(HostFunctionId, &HostSignature)> {
        None
    }

    fn names(&self) -> Vec<&str> {
        Vec::new()
    }

    fn allows_output(&self) -> bool {
        false
    }
}
