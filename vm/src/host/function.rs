//! Rust closures as functions that scripts call.

use std::error::Error;
use std::fmt;

use dsvm_compiler::host::{HostSignature, HostType};
use dsvm_jit::abi::{CodeAddress, Context, INTEGER_ARGUMENTS};

use super::native::{Native, Window};
use super::value::for_each_arity;
use super::value::sealed::{Param, Return};
use super::{Binding, Callable};
use crate::error::BoxedError;
use crate::machine::Machine;
use crate::{ErrorKind, RuntimeError};

/// A closure that scripts can call.
///
/// It takes up to 20 parameters, each a [`Value`](crate::Value) or a `&str`. It returns a `Value`,
/// a `String` or a `Vec<String>`, or a `Result` of one of those.
///
/// `Shape` only tells the implementations apart, and is always inferred.
pub trait HostFunction<Shape>: sealed::HostFunction<Shape> {}

impl<Shape, F: sealed::HostFunction<Shape>> HostFunction<Shape> for F {}

/// An error of a host function that a script cannot catch.
///
/// The call ends with [`ErrorKind::Halted`], whose [`source`](Error::source) is the inner error.
///
/// ```
/// # use dsvm::{Engine, ErrorKind, Halt, Instance};
/// let mut engine = Engine::new();
/// engine.register("quit", || Err::<(), _>(Halt::new("the script quit")))?;
/// let program = engine.compile("a.ds", "void f() { try { quit(); } catch (...) {} }")?;
/// let error = Instance::new(&program)?.call(&program.function::<(), ()>("f")?, ()).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Halted);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Halt(BoxedError);

impl Halt {
    /// Wraps `reason`.
    pub fn new(reason: impl Into<Box<dyn Error + Send + Sync>>) -> Halt {
        Halt(reason.into())
    }
}

impl fmt::Display for Halt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Error for Halt {}

pub(crate) mod sealed {
    pub trait HostFunction<Shape> {
        fn into_binding(self) -> super::Binding;
    }
}

impl<T: Return, E: Into<BoxedError>> Return for Result<T, E> {
    type Native = T::Native;

    fn script_type() -> HostType {
        T::script_type()
    }

    #[inline]
    fn put(self, machine: &Machine) -> Result<T::Native, RuntimeError> {
        self.map_err(|error| script_error(error.into()))?.put(machine)
    }
}

#[cold]
fn script_error(error: BoxedError) -> RuntimeError {
    let (kind, source) =
        match error.downcast::<RuntimeError>().map_err(|other| other.downcast::<Halt>()) {
            Ok(own) => return *own,
            Err(Ok(halt)) => (ErrorKind::Halted, halt.0),
            Err(Err(other)) => (ErrorKind::Host, other),
        };
    RuntimeError::new(kind, source.to_string()).caused_by(source)
}

/// C passes both halves of a pair on the stack if only one fits a register, and the JIT does not.
fn splits_a_pair(integers: &[usize]) -> bool {
    // The context and the data come first.
    let mut taken = 2;
    integers.iter().any(|&width| {
        taken += width;
        width == 2 && taken == INTEGER_ARGUMENTS + 1
    })
}

macro_rules! host_function {
    ($($ty:ident $name:ident)*) => {
        impl<F, R: Return, $($ty: Param),*> sealed::HostFunction<fn($($ty),*) -> R> for F
        where
            // The first bound infers the types. The second keeps a borrow from outliving the call.
            F: Fn($($ty),*) -> R + for<'call> Fn($($ty::Item<'call>),*) -> R + Send + Sync + 'static,
        {
            fn into_binding(self) -> Binding {
                #[allow(clippy::too_many_arguments, reason = "as many as the closure has")]
                unsafe extern "C" fn direct<F, R: Return, $($ty: Param),*>(
                    context: *mut Context,
                    data: *const (),
                    $($name: $ty::Native),*
                ) -> R::Native
                where
                    F: for<'call> Fn($($ty::Item<'call>),*) -> R,
                {
                    // SAFETY: both tiers pass the running instance's context, the `data` of the
                    // `Callable` made below, which the program keeps alive, and arguments that the
                    // type checker matched to the signature.
                    let result = unsafe {
                        let (machine, function) = (Machine::from_context(context), &*data.cast::<F>());
                        machine.guard_host(|| function($($ty::get(machine, $name)?),*).put(machine))
                    };
                    $($name.keep_alive();)*
                    result.unwrap_or_default()
                }

                #[allow(unused_mut, reason = "there may be no arguments")]
                unsafe extern "C" fn through_window<F, R: Return, $($ty: Param),*>(
                    context: *mut Context,
                    data: *const (),
                    window: *mut u64,
                ) where
                    F: for<'call> Fn($($ty::Item<'call>),*) -> R,
                {
                    let mut window = Window::new(window);
                    // SAFETY: as in `direct`, and the verifier matched the window to the signature.
                    unsafe {
                        let result = direct::<F, R, $($ty),*>(context, data, $(window.take::<$ty::Native>()),*);
                        window.give(result);
                    }
                }

                let direct = CodeAddress(direct::<F, R, $($ty),*> as *const () as usize);
                let direct = (!splits_a_pair(&[$($ty::Native::INTEGERS),*])).then_some(direct);
                let params: &[Option<_>] = &[$($ty::script_type()),*];
                Binding {
                    signature: HostSignature { params: params.iter().flatten().cloned().collect(), result: R::script_type() },
                    widths: (0 $(+ $ty::Native::WIDTH)*, R::Native::WIDTH),
                    callable: Callable { direct, ..Callable::new(through_window::<F, R, $($ty),*>, self) },
                }
            }
        }
    };
}

for_each_arity!(host_function);
