//! A compiled program: functions, imports and initial data.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{AliasClass, Instr, MemKind, Pc, decode};
use crate::host::{HostFunctionId, HostSignature};
use crate::scalar::Class;
use crate::service::{Service, Shape};
use crate::source::Span;
use crate::symbols::{Global, Local, TypeOutline};

/// The position of a function in [`Module::functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[repr(transparent)]
pub struct FunctionId(pub u32);

impl FunctionId {
    /// The position as an index.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// The position of an import in [`Module::imports`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImportId(pub u32);

impl ImportId {
    /// The position as an index.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// The registers that a call passes and returns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature {
    /// A span takes two. A struct travels by address, as does a struct result, which comes first.
    pub params: SmallVec<[Class; 16]>,
    /// None, one, or the two of a span.
    pub results: SmallVec<[Class; 2]>,
}

impl Signature {
    /// How many registers the call's window needs.
    pub fn window_len(&self) -> usize {
        self.params.len().max(self.results.len())
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |classes: &[Class]| classes.iter().map(Class::to_string).collect::<Vec<_>>();
        write!(f, "({}) -> ({})", list(&self.params).join(", "), list(&self.results).join(", "))
    }
}

/// Code outside the script that the script calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Import {
    /// A function that the host registered.
    #[expect(missing_docs)]
    Host {
        id: HostFunctionId,
        name: String,
        declared: HostSignature,
        signature: Signature,
        /// The parameters that point to a host's struct, for which the script passes its own copy.
        copied: Vec<usize>,
    },
    /// A function of the runtime.
    Service(Service),
}

impl Import {
    /// The registers that it takes and returns.
    pub fn signature(&self) -> Signature {
        match self {
            Import::Host { signature, .. } => signature.clone(),
            Import::Service(service) => service.signature(),
        }
    }

    /// Whether the collector may run during a call of it. A host function may call the script.
    pub fn may_collect(&self) -> bool {
        match self {
            Import::Host { .. } => true,
            Import::Service(service) => service.allocates(),
        }
    }

    /// Whether it prints.
    pub fn is_output(&self) -> bool {
        matches!(self, Import::Service(Service::Print(_)))
    }
}

/// The scalars of a small struct or array, each with its offset.
pub type Fields = Vec<Field>;

/// One scalar of an object.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Field {
    pub offset: u32,
    pub kind: MemKind,
    pub alias: AliasClass,
}

/// Whether a function's code may take the place of a call of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Inlining {
    /// If it is small.
    #[default]
    Usual,
    /// Also if it is not so small, as a lambda has few callers.
    Eager,
    /// If it is small. What its first argument points to has the right type only at the call,
    /// so no access through it may move above that.
    Anchored,
}

/// One function's code.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Function {
    /// The name in the source.
    pub name: String,
    /// The type in the source, such as `int(long, double)`.
    pub source_type: String,
    /// The same type as the host knows it, if the host can call this function.
    pub for_host: Option<HostSignature>,
    /// Where the name stands in the source.
    pub span: Span,
    /// The registers that it takes and returns.
    pub signature: Signature,
    /// The class of each *variable* register, parameters first. The registers above these are
    /// *temporaries*, whose class may change from one instruction to the next.
    pub variables: Vec<Class>,
    /// How many registers it has, of both kinds.
    pub register_count: u32,
    /// The size of its [`Region::Frame`](super::Region::Frame) in bytes: a multiple of 16.
    pub frame_bytes: u32,
    /// Where each object of that region starts, in order. No borrow reaches from one to another.
    pub frame_objects: Vec<u32>,
    /// The objects of that region in which the collector must look for pointers.
    pub frame_roots: Vec<Range<u32>>,
    /// The instructions.
    pub code: Vec<u32>,
    /// From each listed position up to the next, the source that the code stands for.
    pub spans: Vec<(Pc, Span)>,
    /// From each listed position up to the next, where a failure is caught, if it is.
    pub handlers: Vec<(Pc, Option<Pc>)>,
    /// What the `Copy` or `Zero` at each listed position works on.
    pub fields: Vec<(Pc, Fields)>,
    /// Its named parameters and locals, in the order of their declarations.
    pub locals: Vec<Local>,
    /// Whether it is part of the language's own library, which stack traces leave out.
    pub is_library: bool,
    /// What the JIT may do with a call of it.
    pub inlining: Inlining,
    /// Whether the host promises that what one of its loops writes through one span, that loop reaches
    /// through no other. Vector code then need not test for that.
    #[serde(skip)]
    pub has_disjoint_spans: bool,
}

impl Function {
    /// Where a failure of the instruction that holds the word at `pc` is caught.
    pub fn handler_at(&self, pc: Pc) -> Option<Pc> {
        let after = self.handlers.partition_point(|&(start, _)| start <= pc);
        self.handlers[..after].last()?.1
    }

    /// The function that the instruction at `pc`, which must be a call, calls.
    pub fn callee_at(&self, pc: Pc) -> FunctionId {
        match decode(&self.code, pc) {
            Ok((Instr::Call { function, .. }, _)) => function,
            other => unreachable!("{other:?} is not a call"),
        }
    }

    /// The fields of what the instruction at `pc` copies or clears, if they are known.
    pub fn fields_at(&self, pc: Pc) -> Option<&Fields> {
        let index = self.fields.binary_search_by_key(&pc, |&(at, _)| at).ok()?;
        Some(&self.fields[index].1)
    }

    /// The source of the instruction that holds the word at `pc`.
    pub fn span_at(&self, pc: Pc) -> Span {
        let after = self.spans.partition_point(|&(start, _)| start <= pc);
        self.spans[..after].last().map_or(self.span, |&(_, span)| span)
    }
}

/// A whole program. Only [`verify`](super::verify()) makes it fit to run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Module {
    /// The script's functions.
    pub functions: Vec<Function>,
    /// What it calls outside itself.
    pub imports: Vec<Import>,
    /// The size of [`Region::Globals`](super::Region::Globals).
    pub globals_bytes: u32,
    /// The globals that do not start as zero, as runs of bytes at offsets.
    pub initial_globals: Vec<(u32, Vec<u8>)>,
    /// The function that gives the other globals their first values: those that need the heap.
    pub initializer: Option<FunctionId>,
    /// The globals in which the collector must look for pointers.
    pub global_roots: Vec<Range<u32>>,
    /// The global in which to count the moves of elements, if any borrow has to follow them.
    pub move_counter: Option<u32>,
    /// Where types have lists and maps. A shape refers only to earlier ones.
    pub shapes: Vec<Shape>,
    /// The bytes of [`Region::Data`](super::Region::Data).
    pub data: Arc<[u8]>,
    /// The globals, in the order of their offsets.
    pub globals: Vec<Global>,
    /// The types of the globals and the locals.
    pub types: Vec<TypeOutline>,
    /// The names of the host's constants and enums that it uses.
    pub host_values: Vec<String>,
    /// The names of the host's structs that it uses.
    pub host_structs: Vec<String>,
}

impl Module {
    /// The function numbered `id`.
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.index()]
    }

    /// The number of every function.
    pub fn function_ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.functions.len() as u32).map(FunctionId)
    }
}
