//! The functions that a host has looked up, and the handles with which it calls them.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use dsvm_compiler::bytecode::FunctionId;
use dsvm_compiler::host::{HostSignature, HostType};
use smallvec::SmallVec;

use super::linked::{HostLayout, Linked};
use crate::host::copy::Transfer;
use crate::host::lend::Passing;
use crate::host::{Address, Argument, Arguments, LendsAll, Native, Outcome, Pair};
use crate::machine::Machine;
use crate::{BindingError, RuntimeError};

/// A function that the host expects of every version of a program.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub name: String,
    pub signature: HostSignature,
    /// The Rust types that the signature's names stand for.
    pub identities: Vec<(&'static str, TypeId)>,
    /// For a C host, the declarations of the types that it copies.
    pub declarations: Vec<(String, Vec<String>)>,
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
    /// One that names none of Rust's types.
    pub fn new(name: &str, signature: HostSignature) -> Request {
        Request {
            name: name.to_owned(),
            signature,
            identities: Vec::new(),
            declarations: Vec::new(),
        }
    }

    pub fn resolve(&self, version: &Linked) -> Result<Resolved, BindingError> {
        let Request { name, signature: ours, identities, declarations } = self;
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
                && declarations
                    .iter()
                    .all(|(name, it)| version.named.declarations(name) == Some(it))
                && ours.types().flat_map(HostType::all_parts).all(|part| match part {
                    HostType::Struct(name) | HostType::Handle(name) => is_ours(name),
                    _ => true,
                })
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

        // The place for a result that is an aggregate comes first.
        let (mut kept_text, mut register) = (0, u32::from(theirs.result.is_aggregate()));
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
    pub(crate) fn new(export: Arc<Export>) -> Self {
        Function { key: export.key, export, signature: PhantomData }
    }

    /// Passes what comes before the arguments: the place for the result, if it needs one, and the `number`
    /// of a function that the host holds. Gives that place, which it has pinned.
    #[inline(always)]
    pub(crate) fn begin_call(
        machine: &Machine,
        number: Option<i64>,
        to: &mut impl Passing,
    ) -> Result<Option<Address>, RuntimeError> {
        let place = match R::MEMORY {
            Some(layout) => Some(Transfer::new(machine).pinned_copy(layout, |_| Ok(()))?),
            None => None,
        };
        place.into_iter().for_each(|place| to.pass::<u64>(place.0));
        number.into_iter().for_each(|number| to.pass::<i64>(number as u64));
        Ok(place)
    }

    /// The way to call that works in every tier, with any arguments.
    pub(crate) fn call_through_window(
        &self,
        machine: &Machine,
        number: Option<i64>,
        mut arguments: impl LendsAll<A>,
    ) -> Result<R, RuntimeError> {
        let (mut window, _pins) =
            (WindowBuilder { registers: SmallVec::new(), outcome: Ok(()) }, machine.pins());
        let place = Self::begin_call(machine, number, &mut window)?;
        arguments.pass(machine, &mut window)?;
        let WindowBuilder { mut registers, outcome } = window;
        outcome?;
        registers.extend([0; 2]);
        // SAFETY: the export was requested with these types, and `Lends` vouches for the values.
        // The result is taken before anything else can allocate.
        unsafe {
            machine.call_export(&self.export, &mut registers)?;
            let first = place.map_or(registers[0], |place| place.0);
            R::take(machine, Native::from_registers([first, registers[1]]))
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
