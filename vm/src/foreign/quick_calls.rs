//! The shortest ways into a compiled function that takes only numbers and pointers.
//!
//! They never panic, convert nothing, and do not set the floating-point mode. Whatever needs more is
//! left for [`Instance::call_foreign`], or for [`Instance::take_foreign_error`].

use std::any::Any;

use dsvm_compiler::abi::{CodeAddress, Status};
use dsvm_jit::RegisterArguments;

use super::Handle;
use crate::machine::{ForeignCode, Machine};
use crate::process::float_mode;
use crate::{Instance, RuntimeError};

/// What became of an attempt at a quick call.
pub enum Attempt<T> {
    /// The function has returned.
    Done(T),
    /// It has failed, and [`Instance::take_foreign_error`] must come next.
    Failed,
    /// Nothing has happened.
    NotMade,
}

impl Instance {
    #[inline(always)]
    fn ready_for(&self, function: &Handle) -> Option<(&Machine, ForeignCode)> {
        let (machine, code) = self.foreign_shortcut(function.key)?;
        // Some processors take longer to give the mode than to make the rest of the call.
        if !function.is_simple || !(code.ignores_float_mode || float_mode::is_default_float_mode())
        {
            return None;
        }
        machine.set_host_float_mode(float_mode::DEFAULT);
        Some((machine, code))
    }

    /// Tries what [`Instance::call_foreign`] does.
    ///
    /// # Safety
    /// As for that, and each number must be as [`HostType::normalize`](dsvm_compiler::host::HostType::normalize)
    /// gives it, as a result will be.
    #[inline(always)]
    pub unsafe fn try_call_with_window(
        &mut self,
        state: &mut dyn Any,
        function: &Handle,
        window: *mut u64,
    ) -> Attempt<()> {
        let Some((machine, code)) = self.ready_for(function) else { return Attempt::NotMade };
        let _state = machine.lend_state(state);
        // SAFETY: the shortcut is this machine's code for the export, and the caller vouches for the window.
        unsafe { machine.call_with_window(code, window) };
        if machine.status() == Status::Running { Attempt::Done(()) } else { Attempt::Failed }
    }

    /// The same with no state, and with the floats apart from the other arguments. It gives the two
    /// registers in which a result may be.
    ///
    /// # Safety
    /// Likewise, and the function may take no more of either kind than these.
    #[inline(always)]
    pub unsafe fn try_call_with_registers(
        &mut self,
        function: &Handle,
        integers: [u64; 4],
        floats: [f64; 4],
    ) -> Attempt<(u64, f64)> {
        let Some((machine, ForeignCode { direct: Some(code), .. })) = self.ready_for(function)
        else {
            return Attempt::NotMade;
        };
        let mut arguments = RegisterArguments::default();
        for at in 0..4 {
            arguments.integers[at].write(integers[at]);
            arguments.floats[at].write(floats[at]);
        }
        // SAFETY: the shortcut is this machine's code for the export, and the caller vouches for the values.
        let results = unsafe { machine.call_direct(CodeAddress(code.get()), &arguments) };
        results.map_or(Attempt::Failed, |([integer, _], float)| Attempt::Done((integer, float)))
    }

    /// Ends a call that has [`Attempt::Failed`].
    pub fn take_foreign_error(&mut self) -> RuntimeError {
        self.machine().take_error()
    }
}
