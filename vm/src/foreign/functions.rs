//! The host's functions, which scripts call.

use std::error::Error;
use std::ffi::c_void;

use dsvm_compiler::abi::{CodeAddress, Direct};
use dsvm_compiler::host::{self, HostSignature, HostType};
use smallvec::SmallVec;

use super::calls::Conversions;
use super::described::{Kind, Operations};
use super::{Registered, for_c, tidy};
use crate::host::copy::Transfer;
use crate::host::form::Form;
use crate::host::{Address, Callable, Window, script_error};
use crate::machine::Machine;
use crate::process::float_mode::in_host_float_mode;
use crate::{BindingError, Caller, Engine};

type Failure = Box<dyn Error + Send + Sync>;

/// A C function that does the same as a callback, and that machine code calls with nothing in between.
///
/// It takes a context for [`fail`], its data, and then the arguments. It takes a struct by its address,
/// and returns one by an address that is valid until it is next called on that thread.
pub struct Closure {
    /// The function.
    pub code: unsafe extern "C" fn(),
    /// Its second argument.
    pub data: *mut c_void,
}

/// Makes the call of the [`Closure`] that was given `context` fail, once that returns.
///
/// # Safety
/// That closure must be running on this thread, and not have failed already.
pub unsafe fn fail(context: *mut c_void, error: Failure) {
    // SAFETY: the caller vouches that it is the running context.
    unsafe { Machine::from_context(context.cast()) }.fail_in_host(script_error(error));
}

impl Engine {
    /// The types in a prototype such as `double boost(double)`.
    pub fn foreign_signature(&self, prototype: &str) -> Result<HostSignature, BindingError> {
        Ok(host::parse_function(&self.registry.interface, prototype)?.1)
    }

    /// Registers `callback`, which finds its arguments in the registers that it is given and leaves
    /// its result in the first. Text must come from [`Caller::copy_text`], or outlive the call.
    ///
    /// `types` says how the host keeps the result and then each parameter, where that needs saying. A
    /// value that crosses as a copy is passed by its address, and such a result is assigned to the new
    /// object whose address comes last. `direct` is used if only structs cross as copies, and no text is returned.
    ///
    /// # Safety
    /// The descriptions must be true, and both functions must give a valid value of the result's type.
    pub unsafe fn add_foreign_callback(
        &mut self,
        prototype: &str,
        types: &[Option<Operations>],
        callback: impl Fn(Caller<'_>, &mut [u64], *mut c_void) -> Result<(), Failure>
        + Send
        + Sync
        + 'static,
        direct: Option<Closure>,
    ) -> Registered {
        let (name, signature) = host::parse_function(&self.registry.interface, prototype)?;
        let conversions = Conversions::new(&self.registry.named, &signature, types)?;
        let direct = direct.filter(|_| conversions.are_all_plain() && signature.result.width() < 2);
        let mut callable = foreign_callable(&signature, conversions, callback);
        if let Some(Closure { code, data }) = direct {
            callable = callable
                .or_directly(Direct::Closure(CodeAddress(code as usize), data.expose_provenance()));
        }
        self.registry.add_function(name, signature, callable)
    }

    /// Registers a C function, which compiled scripts call with nothing in between.
    ///
    /// # Safety
    /// It must have that prototype, with a pointer and a `size_t` for each span or text, and return
    /// a valid value without unwinding.
    pub unsafe fn add_foreign_function(
        &mut self,
        prototype: &str,
        function: unsafe extern "C" fn(),
    ) -> Registered {
        let (name, signature) = host::parse_function(&self.registry.interface, prototype)?;
        let is_float = |ty: &HostType| matches!(ty, HostType::F32 | HostType::F64);
        let floats: Vec<bool> = signature
            .params
            .iter()
            .flat_map(|ty| std::iter::repeat_n(is_float(ty), ty.width()))
            .collect();
        if signature.result.width() > 1
            || signature.types().any(HostType::is_copied)
            || floats.len() > dsvm_jit::MOST_C_ARGUMENTS
            || !dsvm_jit::IS_SYSTEM_V
        {
            return Err(BindingError::Invalid(format!(
                "`{name}` cannot be called directly; register it as a callback"
            )));
        }
        let (code, returns_float) = (CodeAddress(function as usize), is_float(&signature.result));
        let conversions = Conversions::new(&self.registry.named, &signature, &[])?;
        let callable = foreign_callable(&signature, conversions, move |_, registers, _| {
            // SAFETY: the registrant vouched for the prototype, which the registers follow.
            let (integer, float) = in_host_float_mode(|| unsafe {
                dsvm_jit::call_c(code, floats.iter().copied().zip(registers.iter().copied()))
            });
            registers[0] = if returns_float { float.to_bits() } else { integer };
            Ok(())
        });
        self.registry.add_function(name, signature, callable.or_directly(Direct::Plain(code)))
    }
}

fn foreign_callable(
    signature: &HostSignature,
    conversions: Conversions,
    callback: impl Fn(Caller<'_>, &mut [u64], *mut c_void) -> Result<(), Failure>
    + Send
    + Sync
    + 'static,
) -> Callable {
    let HostSignature { params, result } = signature.clone();
    let is_as_in_c = |ty: &HostType| ty.width() < 2 && !ty.is_copied() && *ty != HostType::U32;
    if signature.types().all(is_as_in_c) && !params.is_empty() {
        return Callable::variadic(move |machine, window: &mut Window| {
            // SAFETY: the verifier matched the window to the signature, with a register for each.
            let registers = unsafe { std::slice::from_raw_parts_mut(window.start(), params.len()) };
            callback(Caller(machine), registers, std::ptr::null_mut()).map_err(script_error)?;
            registers[0] = result.seen().normalize(registers[0]).unwrap_or(registers[0]);
            Ok(())
        });
    }
    Callable::variadic(move |machine, window: &mut Window| {
        let (transfer, mut made) = (&Transfer::new(machine), SmallVec::<[_; 2]>::new());
        let mut registers = SmallVec::<[u64; 16]>::new();
        for (ty, conversion) in params.iter().zip(&conversions.params) {
            // SAFETY: the verifier matched the window to the signature, so each copy is of its type.
            unsafe {
                let first = for_c(ty, window.take());
                match conversion.as_ref().filter(|it| !matches!(it.kind, Kind::Plain(_))) {
                    Some(it) => {
                        let object = transfer
                            .received(it.layout(), [first, 0], |from| it.make(from, transfer))?;
                        registers.push(object.address().0);
                        made.push(object);
                    }
                    None => registers.push(first),
                }
                if ty.width() == 2 {
                    registers.push(window.take());
                }
            }
        }
        registers.extend_from_slice(&[0; 2]);
        let returned = conversions.result.as_ref().map(|it| (it, it.construct()));
        let place = returned.as_ref().map_or(Address(0), |(_, object)| object.address);
        callback(Caller(machine), &mut registers, place.pointer()).map_err(script_error)?;
        match &returned {
            Some((it, _)) => {
                // SAFETY: the object is of the result's type.
                let write = |to| unsafe { it.write(place, to, transfer) };
                registers[0] = transfer.result(it.layout(), write)?[0];
            }
            None => tidy(&result, &mut registers[..result.width()])?,
        }
        // SAFETY: the window has room for the result, whose validity the registrant vouched for.
        unsafe { window.start().copy_from_nonoverlapping(registers.as_ptr(), result.width()) };
        Ok(())
    })
}
