//! Host functions that have data, can fail, and can call back into the script.

use std::cell::{Cell, RefCell, RefMut};
use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use dsvm::foreign::{Closure, in_host_float_mode};
use dsvm_compiler::host::{HostSignature, HostType};
use smallvec::SmallVec;

use crate::bindings::CFunction;
use crate::boundary::{array, create, guard, required, utf8};
use crate::calling::CallState;
use crate::engine::{Engine, change};
use crate::error::{Error, Kind, Result};
use crate::function::{Function, with_window};
use crate::types::{Type, of_signature};
use crate::user_data::{Destroy, UserData};
use crate::value::{Member, Value};

/// Sets `result` and returns NULL, or returns an error, which dsvm frees. The arguments last until
/// it returns. A pointer or a span that it gives must outlast the host's call of the script. For a result
/// that is passed by `pointer`, that already leads to an empty one, which it fills.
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
    fn new(script: dsvm::Caller<'call>) -> Caller<'call> {
        let state = script.foreign_state().and_then(|state| state.downcast_ref::<CallState>());
        let state = state.map_or(ptr::null_mut(), |state| state.0);
        Caller { script: RefCell::new(script), state, text_result: Cell::default() }
    }

    fn script(&self) -> Result<RefMut<'_, dsvm::Caller<'call>>> {
        let busy = |_| Error::new(Kind::Misuse, "this caller is already calling the script");
        self.script.try_borrow_mut().map_err(busy)
    }
}

/// `widths` has the number of registers of each.
#[inline]
fn read_arguments(mut registers: &[u64], widths: &[usize], arguments: &mut SmallVec<[Value; 8]>) {
    for &width in widths {
        let (own, rest) = registers.split_at(width);
        registers = rest;
        arguments.push(Value::from_registers(own));
    }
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
    // SAFETY: the caller's promises are the same.
    unsafe {
        dsvm_engine_add_callback_with(engine, prototype, ptr::null(), callback, None, data, destroy)
    }
}

/// The same, where `types` is NULL or has an entry for the result and then for each parameter, as the
/// `parts` of a `dsvm_type` do.
///
/// `direct` may be a C function that does the same, which compiled scripts call with nothing in between,
/// unless a type needs an entry or the result is text or a span. It takes a `dsvm_context *`, `data`, and
/// then the arguments as for `dsvm_engine_add_function`. It takes a struct by its address, and returns
/// one by an address that lasts until it is next called on that thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_engine_add_callback_with(
    engine: Option<&mut Engine>,
    prototype: *const c_char,
    types: *const *const Type,
    callback: Callback,
    direct: CFunction,
    data: *mut c_void,
    destroy: Destroy,
) -> Option<Box<Error>> {
    let direct = direct.map(|code| Closure { code, data });
    // SAFETY: the header's rules cover the text and the data.
    let (prototype, data) = unsafe { (utf8(prototype, "prototype"), UserData::new(data, destroy)) };
    change(engine, |engine| {
        let (prototype, callback) = (prototype?, required(callback, "callback")?);
        let signature = engine.foreign_signature(prototype)?;
        // SAFETY: the host vouches for the types.
        let types = unsafe { of_signature(types, &signature) };
        let HostSignature { params, result: result_type } = signature;
        let member = Member::of(&result_type);
        let widths: Vec<_> = params.iter().map(HostType::width).collect();
        let run = move |script: dsvm::Caller<'_>, registers: &mut [u64], place: *mut c_void| {
            let (caller, mut arguments) = (Caller::new(script), SmallVec::new());
            read_arguments(registers, &widths, &mut arguments);
            let mut result = Value::from_registers(&[place.expose_provenance() as u64]);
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
                // SAFETY: every byte was set, and the callback has changed at most this member.
                unsafe { member.read(&result, registers.as_mut_ptr()) };
            }
            Ok(())
        };
        // SAFETY: text is copied, and `Callback` asks for any other result to be valid.
        Ok(unsafe { engine.add_foreign_callback(prototype, &types, run, direct) }?)
    })
}

/// A direct function's way to the call in progress.
pub struct Context;

/// Makes the direct function that was given `context` fail with `error`, which dsvm frees. That function
/// must then return, with any value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_context_fail(context: *mut Context, error: Option<Box<Error>>) {
    if let Some(error) = error.filter(|_| !context.is_null()) {
        // SAFETY: by the header's rules it is the context of the function that is running.
        unsafe { dsvm::foreign::fail(context.cast(), error.for_script()) };
    }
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
    // SAFETY: the caller's promises are the same.
    unsafe { dsvm_caller_function_with(caller, prototype, ptr::null(), out) }
}

/// As `dsvm_program_function_with`, in the running program.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_caller_function_with(
    caller: Option<&Caller>,
    prototype: *const c_char,
    types: *const *const Type,
    out: Option<&mut MaybeUninit<*mut Function>>,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the text, and the host vouches for the types.
    create(out, || unsafe {
        let (prototype, script) =
            (utf8(prototype, "prototype")?, required(caller, "caller")?.script()?);
        Ok(Function::new(script.foreign_function_with(prototype, |it| of_signature(types, it))?))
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
    // SAFETY: the host vouches for the values, of which `with_window` makes a whole window.
    unsafe {
        with_window(function, arguments, count, result, |window| {
            dsvm_caller_call_words(caller, function, window)
        })
    }
}

/// As `dsvm_instance_call_words`, in the running instance.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_caller_call_words(
    caller: Option<&Caller>,
    function: Option<&Function>,
    words: *mut u64,
) -> Option<Box<Error>> {
    guard(|| {
        let (mut script, function) =
            (required(caller, "caller")?.script()?, required(function, "function")?);
        // SAFETY: the host vouches for the words.
        Ok(unsafe { script.call_foreign(&function.handle, function.window(words)?) }?)
    })
}
