//! A script's functions, which the host calls.

use std::any::Any;
use std::sync::{Arc, Weak};

use dsvm_compiler::bytecode::{CallGraph, Instructions, Pc};
use dsvm_compiler::host::{self, HostSignature, HostType};
use smallvec::SmallVec;

use super::described::{Described, Kind, Named, Operations};
use super::{for_c, tidy};
use crate::host::copy::{Fallible, Transfer};
use crate::host::form::Form;
use crate::host::{Address, Native, Return};
use crate::machine::{Held, Machine, StopSignal};
use crate::program::{Export, ExportKey, Request, Versions};
use crate::services::Text;
use crate::{BindingError, Caller, Instance, Program, RuntimeError};

/// How the host keeps those parameters, and that result, which cross as copies.
pub struct Conversions {
    pub(super) params: Vec<Option<Arc<Described>>>,
    pub(super) result: Option<Arc<Described>>,
    /// The declarations of the structs and enums among them.
    declarations: Vec<(String, Vec<String>)>,
}

impl Conversions {
    /// `given` has an entry for the result and then for each parameter, as far as any needs one.
    pub(super) fn new(
        named: &Named,
        signature: &HostSignature,
        given: &[Option<Operations>],
    ) -> Result<Conversions, BindingError> {
        let describe = |(ty, at): (&HostType, usize)| {
            ty.is_copied()
                .then(|| named.describe(ty, given.get(at).and_then(Option::as_ref)))
                .transpose()
        };
        let names = signature.types().filter(|ty| ty.is_copied()).flat_map(HostType::names);
        let mut declarations = Vec::new();
        names.for_each(|name| named.add_declarations(name, &mut declarations));
        Ok(Conversions {
            params: signature.params.iter().zip(1..).map(describe).collect::<Result<_, _>>()?,
            result: describe((&signature.result, 0))?,
            declarations,
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.result.is_none() && self.params.iter().all(Option::is_none)
    }

    /// Whether each is a struct that a script keeps as the host does.
    pub(super) fn are_all_plain(&self) -> bool {
        self.params
            .iter()
            .chain([&self.result])
            .flatten()
            .all(|it| matches!(it.kind, Kind::Plain(_)))
    }
}

/// A script's function: one that was looked up by its prototype, or a value that the host holds.
///
/// The window of a call has a register for each argument, or two for text or a span. A value that
/// crosses as a copy is passed by its address in the host's memory, and the address for such a result
/// comes before the arguments. Any other result is left at the start.
pub struct Handle {
    /// A copy of the export's, which spares each call a load.
    pub(super) key: ExportKey,
    /// Whether the window can go to the script as it is, once its numbers are normalised.
    pub(super) is_simple: bool,
    export: Arc<Export>,
    signature: HostSignature,
    conversions: Arc<Conversions>,
    held: Option<(Held, Home)>,
}

/// The instance in which a held function lives.
struct Home {
    signal: Arc<StopSignal>,
    owner: Option<Arc<dyn Any + Send + Sync>>,
}

impl Handle {
    fn parse(
        versions: &Versions,
        prototype: &str,
        types: impl FnOnce(&HostSignature) -> Vec<Option<Operations>>,
    ) -> Result<Handle, BindingError> {
        let named = Arc::clone(&versions.current().linked.named);
        let (name, mut signature) = host::parse_function(&host::Interface::default(), prototype)?;
        // A name that is not one of the host's structs is an enum, which is an `int`.
        signature.turn_structs_into_enums(&|name| !named.has_struct(name));
        let conversions = Conversions::new(&named, &signature, &types(&signature))?;
        Handle::look_up(versions, name, signature, conversions)
    }

    fn look_up(
        versions: &Versions,
        name: &str,
        signature: HostSignature,
        conversions: Conversions,
    ) -> Result<Handle, BindingError> {
        let declarations = conversions.declarations.clone();
        let export =
            versions.export(Request { declarations, ..Request::new(name, signature.clone()) })?;
        Ok(Handle::new(export, signature, Arc::new(conversions), None))
    }

    fn new(
        export: Arc<Export>,
        signature: HostSignature,
        conversions: Arc<Conversions>,
        held: Option<(Held, Home)>,
    ) -> Handle {
        let is_simple = conversions.is_empty() && signature.params.iter().all(|ty| ty.width() == 1);
        Handle {
            key: export.key,
            is_simple: is_simple && held.is_none(),
            export,
            signature,
            conversions,
            held,
        }
    }

    /// Keeps the function at `from` for the host, unless it is empty.
    ///
    /// # Safety
    /// As for [`Machine::hold`].
    pub(super) unsafe fn hold(
        machine: &Machine,
        signature: &HostSignature,
        conversions: &Arc<Conversions>,
        from: Address,
    ) -> Fallible<Option<Handle>> {
        let request = Request {
            declarations: conversions.declarations.clone(),
            ..Request::for_held(signature)
        };
        // SAFETY: the caller's promise is the same.
        Ok(unsafe { machine.hold(request, from) }?.map(|held| {
            let owner = machine.owner.borrow().as_ref().and_then(Weak::upgrade);
            let (export, home) =
                (Arc::clone(&held.export), Home { signal: Arc::clone(&machine.signal), owner });
            Handle::new(export, signature.clone(), Arc::clone(conversions), Some((held, home)))
        }))
    }

    /// The types that it was looked up with.
    #[inline]
    pub fn signature(&self) -> &HostSignature {
        &self.signature
    }

    /// How many registers a call needs.
    pub fn window_len(&self) -> usize {
        let HostSignature { params, result } = &self.signature;
        let arguments: usize = params.iter().map(HostType::width).sum();
        (usize::from(result.is_copied()) + arguments).max(result.width())
    }

    /// For a held function, what [`Instance::set_foreign_owner`] gave its instance.
    #[inline]
    pub fn owner(&self) -> Option<&(dyn Any + Send + Sync)> {
        self.held.as_ref()?.1.owner.as_deref()
    }

    /// For a held function, runs `call` if its instance has called the host on this thread's stack.
    pub fn if_called_from_its_instance<T>(&self, call: impl FnOnce(Caller<'_>) -> T) -> Option<T> {
        self.held.as_ref()?.1.signal.if_running_here(|machine| call(Caller(machine)))
    }

    /// Converts the arguments in `window`, has `run` call the export with them, and converts its result.
    unsafe fn call(
        &self,
        machine: &Machine,
        window: &mut [u64],
        run: impl FnOnce(&mut [u64]) -> Fallible<()>,
    ) -> Fallible<()> {
        let (HostSignature { params, result }, transfer) =
            (&self.signature, &Transfer::new(machine));
        let (mut own, _pins) = (SmallVec::<[u64; 16]>::new(), machine.pins());
        let returned = self.conversions.result.as_ref().map(|it| (it, it.layout()));
        if let Some((_, layout)) = returned.filter(|it| it.1.is_aggregate()) {
            own.push(transfer.pinned_copy(layout, |_| Ok(()))?.0);
        }
        let place = own.first().copied();
        if let Some((held, _)) = &self.held {
            machine.check_holds(held)?;
            own.push(held.number as u64);
        }
        let mut at = usize::from(returned.is_some());
        for (ty, conversion) in params.iter().zip(&self.conversions.params) {
            let registers = &mut window[at..at + ty.width()];
            at += ty.width();
            tidy(ty, registers)?;
            if let Some(it) = conversion {
                // SAFETY: the callers pass on their own callers' promise about the window.
                let write = |to| unsafe { it.write(Address(registers[0]), to, transfer) };
                own.push(transfer.argument(it.layout(), write)?[0]);
            } else {
                own.extend_from_slice(registers);
            }
        }
        if returned.is_some() {
            tidy(result, &mut window[..1])?;
        }
        own.extend([0; 2]);
        run(&mut own)?;
        match returned {
            Some((it, layout)) => transfer.received(layout, [place.unwrap_or(own[0]), 0], |from| {
                // SAFETY: likewise, and the script has just returned that copy.
                unsafe { it.assign(Address(window[0]), from, transfer) }
            }),
            None => {
                own[0] = for_c(result, own[0]);
                window[..result.width()].copy_from_slice(&own[..result.width()]);
                Ok(())
            }
        }
    }

    /// The same, in whichever tier the function has reached.
    unsafe fn call_in_any_tier(&self, machine: &Machine, window: &mut [u64]) -> Fallible<()> {
        machine.adopt_host_float_mode();
        // SAFETY: the callers pass on their own callers' promise, and `call` makes a whole window of it.
        unsafe { self.call(machine, window, |own| machine.call_export(&self.export, own)) }
    }
}

impl Program {
    /// The script's functions, each with its type if a host could call it.
    pub fn foreign_functions(&self) -> Vec<(String, Option<HostSignature>)> {
        let linked = self.0.current().linked;
        let own = linked.module.functions.iter().filter(|function| !function.is_library);
        own.map(|function| (function.name.clone(), function.for_host.clone())).collect()
    }

    /// Whether no function called `name` leads to a loop or to recursion, so that a call is sure to be short.
    pub fn foreign_is_straight(&self, name: &str) -> bool {
        let module = &self.0.current().linked.module;
        let calls = CallGraph::new(module);
        let cycles = calls
            .groups
            .iter()
            .filter(|it| it.len() > 1 || calls.callees[it[0].index()].contains(&it[0]));
        let recursive: foldhash::HashSet<_> = cycles.flatten().collect();
        let may_repeat = calls.reaches(|id| {
            let mut code = Instructions::new(&module.function(id).code, Pc(0));
            recursive.contains(&id)
                || code.any(|(pc, instr)| instr.targets().iter().any(|&it| it <= pc))
        });
        module
            .functions
            .iter()
            .zip(may_repeat)
            .all(|(it, may_repeat)| it.name != name || !may_repeat)
    }

    /// Whether any function whose name starts with `prefix` has machine code.
    pub fn foreign_has_compiled(&self, prefix: &str) -> bool {
        let linked = self.0.current().linked;
        linked.functions_starting(prefix).any(|function| linked.code.entry(function).is_some())
    }

    /// Gives all those machine code, on this thread.
    pub fn foreign_compile(&self, prefix: &str) {
        let linked = self.0.current().linked;
        linked.compile_together(linked.functions_starting(prefix));
    }

    /// Looks up a script's function by its prototype.
    pub fn foreign_function(&self, prototype: &str) -> Result<Handle, BindingError> {
        Handle::parse(&self.0, prototype, |_| Vec::new())
    }

    /// The same, where `types` says how the host keeps the result and then each parameter.
    ///
    /// # Safety
    /// Those descriptions must be true of the values in each call.
    pub unsafe fn foreign_function_with(
        &self,
        prototype: &str,
        types: impl FnOnce(&HostSignature) -> Vec<Option<Operations>>,
    ) -> Result<Handle, BindingError> {
        Handle::parse(&self.0, prototype, types)
    }

    /// The same by its name and its types.
    pub fn foreign_function_of(
        &self,
        name: &str,
        signature: HostSignature,
    ) -> Result<Handle, BindingError> {
        // SAFETY: it describes nothing.
        unsafe { self.foreign_function_described(name, signature, |_| None) }
    }

    /// The same, where `describe` says how the host keeps each type that crosses as a copy.
    ///
    /// # Safety
    /// As for [`Program::foreign_function_with`].
    pub unsafe fn foreign_function_described(
        &self,
        name: &str,
        signature: HostSignature,
        describe: impl Fn(&HostType) -> Option<Operations>,
    ) -> Result<Handle, BindingError> {
        let types: Vec<_> =
            [&signature.result].into_iter().chain(&signature.params).map(describe).collect();
        let conversions = Conversions::new(&self.0.current().linked.named, &signature, &types)?;
        Handle::look_up(&self.0, name, signature, conversions)
    }
}

impl Instance {
    /// Calls `function` with the arguments in `window`, and leaves its result there.
    ///
    /// # Safety
    /// `window` must hold valid arguments, and be [`Handle::window_len`] long.
    pub unsafe fn call_foreign(
        &mut self,
        state: &mut dyn Any,
        function: &Handle,
        window: &mut [u64],
    ) -> Result<(), RuntimeError> {
        // SAFETY: the caller's promise is the same, and `Handle::call` makes a whole window of it.
        self.with_state(state, |instance| unsafe {
            let Some((machine, code)) = instance.foreign_shortcut(function.key) else {
                return instance
                    .run(&function.export, |machine| function.call_in_any_tier(machine, window));
            };
            machine.adopt_host_float_mode();
            function.call(machine, window, |own| {
                machine.call_with_window(code, own.as_mut_ptr());
                machine.outcome()
            })
        })
    }

    /// Lets each function that the host takes from now on lead to `owner`, as [`Handle::owner`].
    pub fn set_foreign_owner(&mut self, owner: Weak<dyn Any + Send + Sync>) {
        self.machine().owner.replace(Some(owner));
    }
}

impl Caller<'_> {
    /// Looks up a script's function, as [`Program::foreign_function_with`] does.
    ///
    /// # Safety
    /// As for that.
    pub unsafe fn foreign_function_with(
        &self,
        prototype: &str,
        types: impl FnOnce(&HostSignature) -> Vec<Option<Operations>>,
    ) -> Result<Handle, BindingError> {
        Handle::parse(&self.0.versions, prototype, types)
    }

    /// Calls `function` with the arguments in `window`, and leaves its result there.
    ///
    /// # Safety
    /// As for [`Instance::call_foreign`].
    pub unsafe fn call_foreign(
        &mut self,
        function: &Handle,
        window: &mut [u64],
    ) -> Result<(), RuntimeError> {
        // SAFETY: the caller's promise is the same.
        self.0.reenter(|| unsafe { function.call_in_any_tier(self.0, window) })
    }

    /// The state of the call, if it has one.
    #[inline]
    pub fn foreign_state(&self) -> Option<&dyn Any> {
        // SAFETY: the call keeps it borrowed, and this is the function's only way to it.
        self.0.state.get().map(|state| unsafe { state.as_ref() })
    }

    /// The registers of a new string, which lives until the instance next allocates.
    pub fn copy_text(&self, text: &[u8]) -> Result<[u64; 2], RuntimeError> {
        Ok(Text::copy(self.0, text)?.put(self.0)?.to_registers())
    }
}
