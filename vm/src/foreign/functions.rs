//! The host's functions, which scripts call.

use std::error::Error;

use dsvm_compiler::abi::CodeAddress;
use dsvm_compiler::host::{self, HostSignature, HostType};
use smallvec::SmallVec;

use super::{Registered, for_c, tidy};
use crate::host::{Callable, Window, script_error};
use crate::process::float_mode::in_host_float_mode;
use crate::{BindingError, Caller, Engine, ErrorKind, RuntimeError};

/// A script's `int` is any number, and the host's enum only some.
fn enum_values(engine: &Engine, signature: &HostSignature) -> Vec<(usize, String, Vec<i32>)> {
    let mut register = 0;
    let describe = |ty: &HostType| {
        register += ty.width();
        let HostType::Enum(name) = ty else { return None };
        let Some(host::HostItem::Enum(definition)) = engine.registry.interface.get(name) else {
            return None;
        };
        Some((
            register - 1,
            name.clone(),
            definition.variants.iter().map(|variant| variant.1).collect(),
        ))
    };
    signature.params.iter().filter_map(describe).collect()
}

impl Engine {
    /// The types in a prototype such as `double boost(double)`.
    pub fn foreign_signature(&self, prototype: &str) -> Result<HostSignature, BindingError> {
        Ok(host::parse_function(&self.registry.interface, prototype)?.1)
    }

    /// Registers `callback`, which finds its arguments in the registers that it is given and leaves
    /// its result in the first. Text must come from [`Caller::copy_text`], or outlive the call.
    ///
    /// # Safety
    /// It must leave a valid value of the prototype's result type.
    pub unsafe fn add_foreign_callback(
        &mut self,
        prototype: &str,
        callback: impl Fn(Caller<'_>, &mut [u64]) -> Result<(), Box<dyn Error + Send + Sync>>
        + Send
        + Sync
        + 'static,
    ) -> Registered {
        let (name, signature) = host::parse_function(&self.registry.interface, prototype)?;
        let callable = self.foreign_callable(&signature, callback)?;
        self.registry.add_function(name, signature, callable)
    }

    fn foreign_callable(
        &self,
        signature: &HostSignature,
        callback: impl Fn(Caller<'_>, &mut [u64]) -> Result<(), Box<dyn Error + Send + Sync>>
        + Send
        + Sync
        + 'static,
    ) -> Result<Callable, BindingError> {
        if signature
            .params
            .iter()
            .chain([&signature.result])
            .any(|ty| matches!(ty, HostType::List(_)))
        {
            return Err(BindingError::Invalid("a list cannot cross to C; pass a span".to_owned()));
        }
        let (enums, HostSignature { params, result }) =
            (enum_values(self, signature), signature.clone());
        Ok(Callable::variadic(move |machine, window: &mut Window| {
            let types = params.iter().flat_map(|ty| std::iter::repeat_n(ty, ty.width()));
            // SAFETY: the verifier matched the window to the signature.
            let mut registers: SmallVec<[u64; 16]> =
                types.map(|ty| for_c(ty, unsafe { window.take() })).collect();
            if let Some((at, name, _)) =
                enums.iter().find(|(at, _, values)| !values.contains(&(registers[*at] as i32)))
            {
                return Err(RuntimeError::new(
                    ErrorKind::OutOfRange,
                    format!("{} is not a `{name}`", registers[*at] as i32),
                ));
            }
            registers.extend([0; 2]);
            callback(Caller(machine), &mut registers).map_err(script_error)?;
            tidy(&result, &mut registers[..result.width()])?;
            // SAFETY: the window has room for the result, whose validity the registrant vouched for.
            unsafe { window.start().copy_from_nonoverlapping(registers.as_ptr(), result.width()) };
            Ok(())
        }))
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
            || floats.len() > dsvm_jit::MOST_C_ARGUMENTS
            || !dsvm_jit::IS_SYSTEM_V
        {
            return Err(BindingError::Invalid(format!(
                "`{name}` cannot be called directly; register it as a callback"
            )));
        }
        let (code, returns_float) = (CodeAddress(function as usize), is_float(&signature.result));
        let mut callable = self.foreign_callable(&signature, move |_, registers| {
            // SAFETY: the registrant vouched for the prototype, which the registers follow.
            let (integer, float) = in_host_float_mode(|| unsafe {
                dsvm_jit::call_c(code, floats.iter().copied().zip(registers.iter().copied()))
            });
            registers[0] = if returns_float { float.to_bits() } else { integer };
            Ok(())
        })?;
        if enum_values(self, &signature).is_empty() {
            callable = callable.or_plain(code);
        }
        self.registry.add_function(name, signature, callable)
    }
}
