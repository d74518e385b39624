//! Rust closures as functions that scripts call.

use dsvm_compiler::host::{HostSignature, HostType};
use dsvm_jit::abi::{CodeAddress, Context};

use super::value::sealed::Value as _;
use super::value::{Value, for_each_arity};
use super::{Binding, Callable};
use crate::error::BoxedError;
use crate::machine::Machine;
use crate::{ErrorKind, RuntimeError};

/// A closure that scripts can call: it takes up to 20 [`Value`]s and gives a [`HostResult`].
///
/// `Shape` only tells the implementations apart, and is always inferred.
pub trait HostFunction<Shape>: sealed::HostFunction<Shape> {}

impl<Shape, F: sealed::HostFunction<Shape>> HostFunction<Shape> for F {}

/// What a host function returns: a [`Value`], or a `Result` of one.
pub trait HostResult: sealed::HostResult {}

impl<R: sealed::HostResult> HostResult for R {}

mod sealed {
    pub trait HostFunction<Shape> {
        fn into_binding(self) -> super::Binding;
    }

    pub trait HostResult {
        type Value: super::Value;

        fn into_result(self) -> Result<Self::Value, crate::RuntimeError>;
    }
}

impl<T: Value> sealed::HostResult for T {
    type Value = T;

    #[inline]
    fn into_result(self) -> Result<T, RuntimeError> {
        Ok(self)
    }
}

impl<T: Value, E: Into<BoxedError>> sealed::HostResult for Result<T, E> {
    type Value = T;

    #[inline]
    fn into_result(self) -> Result<T, RuntimeError> {
        self.map_err(|error| {
            let error = error.into();
            RuntimeError::new(ErrorKind::Host, error.to_string()).caused_by(error)
        })
    }
}

macro_rules! host_function {
    ($($ty:ident $name:ident)*) => {
        impl<F, R, $($ty: Value),*> sealed::HostFunction<fn($($ty),*) -> R> for F
        where
            F: Fn($($ty),*) -> R + Send + Sync + 'static,
            R: HostResult,
        {
            fn into_binding(self) -> Binding {
                #[allow(clippy::too_many_arguments, reason = "as many as the closure has")]
                unsafe extern "C" fn direct<F: Fn($($ty),*) -> R, R: HostResult, $($ty: Value),*>(
                    context: *mut Context,
                    data: *const (),
                    $($name: $ty::Native),*
                ) -> <R::Value as super::value::sealed::Value>::Native {
                    // SAFETY: both tiers pass the running instance's context, and the `data` of
                    // the `Callable` made below, which the program keeps alive.
                    let (machine, function) = unsafe { (Machine::from_context(context), &*data.cast::<F>()) };
                    let result = machine.guard_host(|| function($($ty::from_native($name)),*).into_result());
                    result.map(|value| value.to_native()).unwrap_or_default()
                }

                unsafe extern "C" fn through_window<F: Fn($($ty),*) -> R, R: HostResult, $($ty: Value),*>(
                    context: *mut Context,
                    data: *const (),
                    window: *mut u64,
                ) {
                    // SAFETY: as in `direct`. The verifier matched the window to the signature
                    // below: one register for each argument, and one for a result.
                    unsafe {
                        let [$($name),*] = window.cast::<[u64; _]>().read();
                        let result = direct::<F, R, $($ty),*>(context, data, $($ty::from_register($name).to_native()),*);
                        if R::Value::TYPE != HostType::Void {
                            window.write(R::Value::from_native(result).to_register());
                        }
                    }
                }

                let direct = Some(CodeAddress(direct::<F, R, $($ty),*> as *const () as usize));
                Binding {
                    signature: HostSignature { params: vec![$($ty::TYPE),*], result: R::Value::TYPE },
                    callable: Callable { direct, ..Callable::new(through_window::<F, R, $($ty),*>, self) },
                }
            }
        }
    };
}

for_each_arity!(host_function);
