//! A script's function, and the passing of values to it.

use dsvm::RuntimeError;
use dsvm::foreign::Handle;
use dsvm_compiler::host::{HostSignature, HostType};
use smallvec::SmallVec;

use crate::boundary::{array, free};
use crate::error::{Error, Kind, Result};
use crate::value::Value;

/// A script's function whose type has been checked. It works with every instance of its program,
/// on any thread. While it exists, a reload that lacks the function is refused.
pub struct Function(Handle);

impl Function {
    pub fn new(handle: Handle) -> Result<Function> {
        let HostSignature { params, result } = handle.signature();
        if params.iter().chain([result]).any(|ty| matches!(ty, HostType::List(_))) {
            return Err(Error::new(Kind::Binding, "a list cannot cross to C; pass a span"));
        }
        Ok(Function(handle))
    }

    /// Lays the arguments out in a window for `run`, and takes the result from it.
    ///
    /// # Safety
    /// `arguments` must lead to `count` values of the prototype's types. `result` must be null or
    /// writable, and may be one of them.
    pub unsafe fn call(
        &self,
        arguments: *const Value,
        count: usize,
        result: *mut Value,
        run: impl FnOnce(&Handle, &mut [u64]) -> std::result::Result<(), RuntimeError>,
    ) -> Result<()> {
        let signature = self.0.signature();
        if count != signature.params.len() {
            let message = format!("`{signature}` cannot be called with {count} arguments");
            return Err(Error::new(Kind::Misuse, &message));
        }
        // SAFETY: the caller vouches for the array and for the type of each value.
        let mut window: SmallVec<[u64; 16]> = unsafe {
            let typed = array(arguments, count, "arguments")?.iter().zip(&signature.params);
            typed.flat_map(|(value, ty)| value.registers(ty)).collect()
        };
        window.resize(self.0.window_len(), 0);
        run(&self.0, &mut window)?;
        if !result.is_null() {
            // SAFETY: the caller vouches for it, and the arguments are no longer borrowed.
            unsafe { result.write(Value::from_registers(&window[..signature.result.width()])) };
        }
        Ok(())
    }
}

/// Frees a function.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_function_free(function: Option<Box<Function>>) {
    free(function);
}
