//! The parameters of host functions that come from the call, and not from the script.

use std::any::{Any, type_name};
use std::ops::{Deref, DerefMut};

use super::param::{Hold, Temporary};
use super::{Arguments, Callback, LendsAll, Outcome, Param};
use crate::machine::Machine;
use crate::{BindingError, ErrorKind, Function, RuntimeError};

/// A parameter that gives a host function the state of
/// [`Instance::call_with`](crate::Instance::call_with). Scripts do not pass it.
///
/// If the call has no state of type `S`, the host function fails without being run.
#[derive(Debug)]
pub struct State<'call, S>(&'call mut S);

impl<S> Deref for State<'_, S> {
    type Target = S;

    fn deref(&self) -> &S {
        self.0
    }
}

impl<S> DerefMut for State<'_, S> {
    fn deref_mut(&mut self) -> &mut S {
        self.0
    }
}

/// # Safety
/// Nothing else may use the state for `'a`.
#[inline]
unsafe fn state<'a, S: Any>(machine: &Machine) -> Result<&'a mut S, RuntimeError> {
    // SAFETY: `call_with` keeps the state borrowed for as long as the machine has its address.
    let state = machine.state.get().and_then(|mut state| unsafe { state.as_mut() }.downcast_mut());
    state.ok_or_else(|| {
        RuntimeError::new(
            ErrorKind::Misuse,
            format!("this call has no state of type `{}`", type_name::<S>()),
        )
    })
}

// SAFETY: it travels as the script's type does.
unsafe impl<S: Any> Param for State<'_, S> {
    type Item<'call> = State<'call, S>;
    type Native = ();
    const HOLDS: Hold = Hold::State;

    #[inline]
    unsafe fn get<'call>(
        machine: &'call Machine,
        (): (),
        _: &'call mut Temporary,
    ) -> Result<State<'call, S>, RuntimeError> {
        // SAFETY: no other parameter of this function reaches the state, as those would clash. A
        // host function further out has lent its `Caller` to this call, and so holds no reference.
        unsafe { state(machine) }.map(State)
    }
}

/// A parameter with which a host function calls back into the script. Scripts do not pass it.
///
/// Such a function cannot also take a reference to a struct or a slice, since the script could change
/// what that leads to.
///
/// ```
/// # use dsvm::{Caller, Engine, Instance};
/// let mut engine = Engine::new();
/// engine.register("twice", |mut caller: Caller, x: i32| -> Result<i32, Box<dyn std::error::Error + Send + Sync>> {
///     let step = caller.function::<(i32,), i32>("step")?;
///     let once = caller.call(&step, (x,))?;
///     Ok(caller.call(&step, (once,))?)
/// })?;
/// let program = engine.compile("a.ds", "int step(int x) { return 3 * x; } int f() { return twice(2); }")?;
/// assert_eq!(Instance::new(&program)?.call(&program.function::<(), i32>("f")?, ())?, 18);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Caller<'call>(pub(crate) &'call Machine);

impl Caller<'_> {
    /// Looks a function up, as [`Program::function`](crate::Program::function) does.
    pub fn function<A: Arguments, R: Outcome>(
        &self,
        name: &str,
    ) -> Result<Function<A, R>, BindingError> {
        self.0.versions.typed_export(name)
    }

    /// Calls `function` in the running instance, under the same limits and with the same state.
    pub fn call<A: Arguments, R: Outcome>(
        &mut self,
        function: &Function<A, R>,
        arguments: impl LendsAll<A>,
    ) -> Result<R, RuntimeError> {
        self.0.reenter(|| function.call_through_window(self.0, None, arguments))
    }

    /// The same for a function that the host holds.
    pub fn invoke<A: Arguments, R: Outcome>(
        &mut self,
        Callback { function, held }: &Callback<A, R>,
        arguments: impl LendsAll<A>,
    ) -> Result<R, RuntimeError> {
        self.0.check_holds(held)?;
        self.0.reenter(|| function.call_through_window(self.0, Some(held.number), arguments))
    }

    /// The state of [`Instance::call_with`](crate::Instance::call_with).
    pub fn state<S: Any>(&mut self) -> Result<&mut S, RuntimeError> {
        // SAFETY: the result borrows this, which is the function's only way to the state.
        unsafe { state(self.0) }
    }
}

// SAFETY: it travels as the script's type does.
unsafe impl Param for Caller<'_> {
    type Item<'call> = Caller<'call>;
    type Native = ();
    const HOLDS: Hold = Hold::Instance;

    unsafe fn get<'call>(
        machine: &'call Machine,
        (): (),
        _: &'call mut Temporary,
    ) -> Result<Caller<'call>, RuntimeError> {
        Ok(Caller(machine))
    }
}

impl std::fmt::Debug for Caller<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Caller").finish_non_exhaustive()
    }
}
