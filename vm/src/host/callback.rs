//! A script's function value, in the host's hands.

use std::fmt;
use std::sync::Arc;

use dsvm_compiler::host::{HostSignature, HostType};

use super::copy::{CopyLayout, Fallible, Transfer};
use super::cross::Cross;
use super::form::unsupported;
use super::{Address, Arguments, Outcome, Types};
use crate::machine::Held;
use crate::program::Request;
use crate::{ErrorKind, Function, RuntimeError};

/// A script's `function<R(A...)>`, which the host may keep and call later.
///
/// A host function takes one as a parameter, or a script's function returns one. What it has captured
/// stays alive in its own instance until the last clone is dropped, which may happen on any thread.
/// After a [reload](crate::Program::reload) it runs the new code. Calling it on another instance, or after
/// a [reset](crate::Instance::reset), fails with [`ErrorKind::Misuse`].
///
/// ```
/// # use dsvm::{Callback, Engine, Instance, State};
/// type Handlers = Vec<Callback<(i32,), i32>>;
///
/// let mut engine = Engine::new();
/// engine.register("on_hit", |mut all: State<Handlers>, it: Callback<(i32,), i32>| all.push(it))?;
/// let program = engine.compile("a.ds", "
///     void start(int armour) { on_hit([=](int damage) { return damage - armour; }); }")?;
///
/// let (mut instance, mut handlers) = (Instance::new(&program)?, Handlers::new());
/// instance.call_with(&mut handlers, &program.function::<(i32,), ()>("start")?, (3,))?;
/// assert_eq!(instance.invoke(&handlers[0], (10,))?, 7);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Callback<A, R> {
    /// It takes the number of `held` before `A`.
    pub(crate) function: Function<A, R>,
    pub(crate) held: Arc<Held>,
}

fn signature<A: Arguments, R: Outcome>(types: &mut Types) -> HostSignature {
    let params = A::script_types(types);
    // A view would have nothing to point to, once the function has returned.
    let result = match R::script_type(types) {
        HostType::StringView => HostType::String,
        other => other,
    };
    HostSignature { params, result }
}

// SAFETY: a copy is a stored function of that type.
unsafe impl<A: Arguments, R: Outcome> Cross for Callback<A, R> {
    type Native = Address;
    const LAYOUT: CopyLayout = CopyLayout::FUNCTION;

    fn copy_type(types: &mut Types) -> HostType {
        HostType::Function(Box::new(signature::<A, R>(types)))
    }

    unsafe fn write(&self, _: Address, _: &Transfer<'_>) -> Fallible<()> {
        Err(unsupported())
    }

    unsafe fn read(from: Address, transfer: &Transfer<'_>) -> Fallible<Self> {
        let mut types = Types::default();
        let request = Request::for_held(&signature::<A, R>(&mut types));
        // SAFETY: the caller vouches for the function.
        let held = unsafe {
            transfer.machine.hold(Request { identities: types.identities, ..request }, from)
        }?;
        let held =
            held.ok_or_else(|| RuntimeError::new(ErrorKind::NullPointer, "the function is empty"))?;
        Ok(Callback { function: Function::new(Arc::clone(&held.export)), held: Arc::new(held) })
    }
}

crate::__cross_by_value!(place [A: Arguments, R: Outcome] Callback<A, R>);

impl<A, R> Clone for Callback<A, R> {
    fn clone(&self) -> Self {
        Callback { function: self.function.clone(), held: Arc::clone(&self.held) }
    }
}

impl<A, R> fmt::Debug for Callback<A, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Callback").field(&self.held.number).finish()
    }
}
