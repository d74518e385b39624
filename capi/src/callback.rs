//! Host functions that have data, can fail, and can call back into the script.

use std::cell::{Cell, RefCell, RefMut};
use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use dsvm::foreign::in_host_float_mode;
use dsvm_compiler::host::{HostSignature, HostType};
use smallvec::SmallVec;

use crate::boundary::{array, create, guard, required, utf8};
use crate::engine::{Engine, change};
use crate::error::{Error, Kind, Result};
use crate::function::Function;
use crate::instance::CallState;
use crate::user_data::{Destroy, UserData};
use crate::value::Value;

/// Sets `result` and returns NULL, or returns an error, which dsvm frees. The arguments last until
/// it returns. A pointer or a span that it gives must outlast the host's call of the script.
pub type Callback = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        caller: &Caller,
        arguments: *const Value,
        result: *mut Value,
    ) -> Option<Box<Error>>,
>;

/// A callback's way to the call in progress, on its own thread and until it returns.
pub struct Caller<'call> {
    script: RefCell<dsvm::Caller<'call>>,
    state: *mut c_void,
    text_result: Cell<Vec<u8>>,
}

impl<'call> Caller<'call> {
    fn new(mut script: dsvm::Caller<'call>) -> Caller<'call> {
        let state = script.state::<CallState>().map_or(ptr::null_mut(), |state| state.0);
        Caller { script: RefCell::new(script), state, text_result: Cell::default() }
    }

    fn script(&self) -> Result<RefMut<'_, dsvm::Caller<'call>>> {
        let busy = |_| Error::new(Kind::Misuse, "this caller is already calling the script");
        self.script.try_borrow_mut().map_err(busy)
    }
}

fn arguments_in(mut registers: &[u64], params: &[HostType]) -> SmallVec<[Value; 8]> {
    let take = |ty: &HostType| {
        let (own, rest) = registers.split_at(ty.width());
        registers = rest;
        Value::from_registers(own)
    };
    params.iter().map(take).collect()
}

/// Adds a function with `prototype`, such as `double price(const Item *item, int count)`.
/// `data` is destroyed when the engine and everything made from it are freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_engine_add_callback(
    engine: Option<&mut Engine>,
    prototype: *const c_char,
    callback: Callback,
    data: *mut c_void,
    destroy: Destroy,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the text and the data.
    let (prototype, data) = unsafe { (utf8(prototype, "prototype"), UserData::new(data, destroy)) };
    change(engine, |engine| {
        let (prototype, callback) = (prototype?, required(callback, "callback")?);
        let HostSignature { params, result: result_type } = engine.foreign_signature(prototype)?;
        let run = move |script: dsvm::Caller<'_>, registers: &mut [u64]| {
            let (caller, arguments) = (Caller::new(script), arguments_in(registers, &params));
            let mut result = Value::from_registers(&[]);
            // SAFETY: these are the arguments that the host registered it for.
            let call = || unsafe { callback(data.get(), &caller, arguments.as_ptr(), &mut result) };
            let failure = in_host_float_mode(call);
            if let Some(error) = failure {
                return Err(error.for_script());
            }
            if matches!(result_type, HostType::String | HostType::StringView) {
                let text = caller.script.into_inner().copy_text(&caller.text_result.take())?;
                registers[..2].copy_from_slice(&text);
            } else {
                // SAFETY: every member was zero, and the callback has set at most this one.
                let result = unsafe { result.registers(&result_type) };
                registers.iter_mut().zip(result).for_each(|(register, bits)| *register = bits);
            }
            Ok(())
        };
        // SAFETY: text is copied, and `Callback` asks for any other result to be valid.
        Ok(unsafe { engine.add_foreign_callback(prototype, run) }?)
    })
}

/// The `state` of the `dsvm_instance_call` in progress, or NULL for a null caller.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_caller_state(caller: Option<&Caller>) -> *mut c_void {
    caller.map_or(ptr::null_mut(), |caller| caller.state)
}

/// Copies `length` bytes as the result. A callback that returns text does this, and leaves `result`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_caller_return_text(
    caller: Option<&Caller>,
    text: *const c_char,
    length: usize,
) -> Option<Box<Error>> {
    guard(|| {
        // SAFETY: the header's rules cover the bytes.
        let text = unsafe { array(text.cast::<u8>(), length, "text") }?;
        required(caller, "caller")?.text_result.set(text.to_vec());
        Ok(())
    })
}

/// As `dsvm_program_function`, in the running program.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_caller_function(
    caller: Option<&Caller>,
    prototype: *const c_char,
    out: Option<&mut MaybeUninit<*mut Function>>,
) -> Option<Box<Error>> {
    create(out, || {
        // SAFETY: the header's rules cover the text.
        let prototype = unsafe { utf8(prototype, "prototype") }?;
        Function::new(required(caller, "caller")?.script()?.foreign_function(prototype)?)
    })
}

/// As `dsvm_instance_call`, in the running instance, with the same limits and state. Text in the
/// result lasts until the callback next calls the script or returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_caller_call(
    caller: Option<&Caller>,
    function: Option<&Function>,
    arguments: *const Value,
    count: usize,
    result: *mut Value,
) -> Option<Box<Error>> {
    guard(|| {
        let (mut script, function) =
            (required(caller, "caller")?.script()?, required(function, "function")?);
        // SAFETY: the host vouches for the values, of which `Function::call` makes a whole window.
        unsafe {
            function.call(arguments, count, result, |handle, window| {
                script.call_foreign(handle, window)
            })
        }
    })
}
