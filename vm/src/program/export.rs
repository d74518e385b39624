//! The functions that a host has looked up, and the handles with which it calls them.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use dsvm_compiler::bytecode::FunctionId;
use dsvm_compiler::host::{HostSignature, HostType};
use smallvec::SmallVec;

use super::linked::{HostLayout, Linked};
use crate::host::lend::Passing;
use crate::host::{Argument, Arguments, LendsAll, Native, Outcome, Pair};
use crate::machine::Machine;
use crate::{BindingError, RuntimeError};

/// A function that the host expects of every version of a program.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub name: String,
    pub signature: HostSignature,
    /// The Rust types that the signature's names stand for.
    pub identities: Vec<(&'static str, TypeId)>,
}

/// A request that one program has granted.
#[derive(Debug)]
pub struct Export {
    pub request: Request,
    pub key: ExportKey,
}

#[derive(Clone, Copy, Debug)]
pub struct ExportKey {
    /// The position among its program's exports.
    pub index: usize,
    /// Unlike that of any export of another program, and never zero.
    pub program: u64,
}

/// The function that one version has for a request.
#[derive(Clone, Copy)]
pub struct Resolved {
    pub function: FunctionId,
    /// A bit for each register at which starts text that the script may keep, and so must own.
    pub kept_text: u64,
}

/// Whether the host may pass a `given` for a `wanted`.
fn converts(given: &HostType, wanted: &HostType) -> bool {
    use HostType::{Enum, Pointer, Span, String, StringView};
    if let (Enum(given), Enum(wanted)) = (given, wanted) {
        return given == wanted;
    }
    match (given.seen(), wanted.seen()) {
        (Pointer { target: a, is_const: from }, Pointer { target: b, is_const: to })
        | (Span { element: a, is_const: from }, Span { element: b, is_const: to }) => {
            a == b && from <= to
        }
        (String | StringView, String | StringView) => true,
        (a, b) => a == b,
    }
}

impl Request {
    pub fn resolve(&self, version: &Linked) -> Result<Resolved, BindingError> {
        let Request { name, signature: ours, identities } = self;
        let module = &version.module;
        let overloads = version.functions_named(name);
        if overloads.is_empty() {
            return Err(BindingError::NoSuchFunction(name.clone()));
        }

        let is_ours = |name: &str| {
            let mut named = identities.iter().filter(|identity| identity.0 == name).peekable();
            match version.host_structs.get(name) {
                Some(&HostLayout::Rust(theirs)) => {
                    named.peek().is_some() && named.all(|identity| identity.1 == theirs)
                }
                _ => named.peek().is_none(),
            }
        };
        let fits = |theirs: &&HostSignature| {
            ours.params.len() == theirs.params.len()
                && ours
                    .params
                    .iter()
                    .zip(&theirs.params)
                    .all(|(given, wanted)| converts(given, wanted))
                && converts(&theirs.result, &ours.result)
                && ours.params.iter().filter_map(HostType::struct_name).all(is_ours)
        };
        let wrong = || BindingError::WrongSignature {
            name: name.clone(),
            expected: ours.to_string(),
            found: overloads
                .iter()
                .map(|&id| &*module.function(id).source_type)
                .collect::<Vec<_>>()
                .join(" or "),
        };
        let fitting = overloads
            .iter()
            .filter_map(|&id| Some((id, module.function(id).for_host.as_ref().filter(fits)?)));
        let differences = |theirs: &HostSignature| {
            ours.params.iter().zip(&theirs.params).filter(|(a, b)| a != b).count()
        };
        let (function, theirs) =
            fitting.min_by_key(|(_, theirs)| differences(theirs)).ok_or_else(wrong)?;

        let (mut kept_text, mut register) = (0, 0);
        for param in &theirs.params {
            if *param == HostType::String {
                kept_text |= 1_u64.checked_shl(register).ok_or_else(wrong)?;
            }
            register += param.width() as u32;
        }
        Ok(Resolved { function, kept_text })
    }
}

/// A script's function whose type has been checked: it takes the tuple `A` and returns `R`.
///
/// It works with every [`Instance`](crate::Instance) of its program, on any thread. While it
/// exists, a [reload](crate::Program::reload) that lacks the function is refused.
pub struct Function<A, R> {
    /// A copy of the export's, which spares each call a load.
    pub(crate) key: ExportKey,
    pub(crate) export: Arc<Export>,
    signature: PhantomData<fn(A) -> R>,
}

impl<A: Arguments, R: Outcome> Function<A, R> {
    /// `export` must have been requested with the types of `A` and `R`.
    pub(super) fn new(export: Arc<Export>) -> Self {
        Function { key: export.key, export, signature: PhantomData }
    }

    /// The way to call that works in every tier, with any arguments.
    pub(crate) fn call_through_window<B: LendsAll<A>>(
        &self,
        machine: &Machine,
        arguments: B,
    ) -> Result<R, RuntimeError> {
        self.call_with_natives::<B>(machine, arguments.lend_all())
    }

    pub(crate) fn call_with_natives<B: LendsAll<A>>(
        &self,
        machine: &Machine,
        natives: B::Natives,
    ) -> Result<R, RuntimeError> {
        let mut window = WindowBuilder { registers: SmallVec::new(), outcome: Ok(()) };
        B::pass(natives, &mut window);
        let WindowBuilder { mut registers, outcome } = window;
        outcome?;
        registers.extend([0; 2]);
        // SAFETY: the export was requested with these types, and `Lends` vouches for the values.
        // The result is taken before anything else can allocate.
        unsafe {
            machine.call_export(&self.export, &mut registers)?;
            R::take(Native::from_registers([registers[0], registers[1]]))
        }
    }
}

struct WindowBuilder {
    registers: SmallVec<[u64; 16]>,
    outcome: Result<(), RuntimeError>,
}

impl Passing for WindowBuilder {
    fn pass<A: Argument>(&mut self, value: A::Native) {
        let registers = value.to_registers();
        if let (2, Err(too_long)) = (A::Native::WIDTH, Pair::from_registers(registers).checked()) {
            self.outcome = Err(too_long);
        }
        self.registers.extend_from_slice(&registers[..A::Native::WIDTH]);
    }
}

impl<A, R> Clone for Function<A, R> {
    fn clone(&self) -> Self {
        Function { export: Arc::clone(&self.export), ..*self }
    }
}

impl<A, R> fmt::Debug for Function<A, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Function").field(&self.export.request.name).finish()
    }
}
