//! Rust closures as functions that scripts call.

use std::error::Error;
use std::fmt;
use std::ops::Range;

use dsvm_compiler::abi::{CodeAddress, Context};
use dsvm_compiler::host::{HostSignature, HostType};
use dsvm_jit::abi::INTEGER_ARGUMENTS;

use super::param::Hold;
use super::{Binding, Callable, Native, Param, Return, Types, Window, for_each_arity};
use crate::error::BoxedError;
use crate::machine::Machine;
use crate::{ErrorKind, RuntimeError};

/// A closure that scripts can call, with up to 20 parameters.
///
/// | It may take | It may return |
/// |---|---|
/// | Any type that [crosses](crate::Expose) as a copy, by value or by `&`; `&str` | The same by value, also in a `Box` or an `Arc`; `()` |
/// | `&T`, `&mut T`, either in an `Option`, `&[T]`, `&mut [T]` | `&'static T`, in an `Option` too; `&'static [T]` |
/// | A [`Callback`](crate::Callback); one [`State`](crate::State) or [`Caller`](crate::Caller) | A `Result` of any of these |
///
/// `T` is a number, an [exposed](crate::Expose) struct, or an array of those. A call in which a
/// `&mut` would overlap another reference fails instead.
///
/// `Shape` only tells the implementations apart, and is always inferred.
///
/// # What does not compile
///
/// Keeping a borrow beyond the call:
///
/// ```compile_fail,E0521
/// static KEPT: std::sync::Mutex<Option<&'static i32>> = std::sync::Mutex::new(None);
/// dsvm::Engine::new().register("keep", |value: &i32| *KEPT.lock().unwrap() = Some(value));
/// ```
///
/// Claiming that a borrow lasts for ever:
///
/// ```compile_fail
/// dsvm::Engine::new().register("keep", |_: &'static i32| ());
/// ```
///
/// Returning a borrow that a later call could free:
///
/// ```compile_fail
/// fn same(value: &i32) -> &i32 { value }
/// dsvm::Engine::new().register("same", same);
/// ```
///
/// Calling back into the script while holding a reference:
///
/// ```compile_fail,E0080
/// dsvm::Engine::new().register("both", |_: dsvm::Caller, _: &mut i32| ());
/// ```
///
/// Taking the state twice:
///
/// ```compile_fail,E0080
/// dsvm::Engine::new().register("twice", |_: dsvm::State<i32>, _: dsvm::State<i32>| ());
/// ```
///
/// Changing a struct that has a lifetime:
///
/// ```compile_fail,E0080
/// #[derive(dsvm::Expose)]
/// struct Item<'a> { title: &'a str }
/// dsvm::Engine::new().register("clear", |item: &mut Item| item.title = "");
/// ```
#[diagnostic::on_unimplemented(
    message = "scripts cannot call this function",
    label = "a parameter or the result cannot cross, or the function is not `Fn + Send + Sync + 'static`",
    note = "for a type of your own, write `#[derive(dsvm::Expose)]` on it",
    note = "return an owned value in place of a borrow, and take an opaque struct by reference",
    note = "`dsvm::HostFunction` lists all that may cross"
)]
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
    #[diagnostic::on_unimplemented(
        message = "scripts cannot call this function",
        label = "a parameter or the result cannot cross",
        note = "for a type of your own, write `#[derive(dsvm::Expose)]` on it",
        note = "return an owned value in place of a borrow, and take an opaque struct by reference",
        note = "`dsvm::HostFunction` lists all that may cross"
    )]
    pub trait HostFunction<Shape> {
        fn into_binding(self) -> super::Binding;
    }
}

// SAFETY: it travels as the script's type does.
unsafe impl<T: Return, E: Into<BoxedError>> Return for Result<T, E> {
    type Native = T::Native;
    const MUST_BE_USED: bool = T::MUST_BE_USED;

    fn script_type(types: &mut Types) -> HostType {
        T::script_type(types)
    }

    #[inline]
    fn put(self, machine: &Machine) -> Result<T::Native, RuntimeError> {
        self.map_err(|error| script_error(error.into()))?.put(machine)
    }
}

#[cold]
pub(crate) fn script_error(error: BoxedError) -> RuntimeError {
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

const fn contains(holds: &[Hold], wanted: Hold) -> bool {
    matches!(holds, [first, rest @ ..] if *first as u8 == wanted as u8 || contains(rest, wanted))
}

const fn any_clash(holds: &[Hold]) -> bool {
    let [first, rest @ ..] = holds else { return false };
    let mut at = 0;
    while at < rest.len() && !first.clashes(rest[at]) {
        at += 1;
    }
    at < rest.len() || any_clash(rest)
}

#[inline]
fn check_disjoint(extents: &[(Hold, Range<u64>)]) -> Result<(), RuntimeError> {
    for (at, (hold, extent)) in extents.iter().enumerate() {
        let collides = |(other_hold, other): &(Hold, Range<u64>)| {
            [hold, other_hold].contains(&&Hold::Unique)
                && extent.start.max(other.start) < extent.end.min(other.end)
        };
        if extents[..at].iter().any(collides) {
            return Err(RuntimeError::new(
                ErrorKind::Overlap,
                "the host needs arguments that do not overlap",
            ));
        }
    }
    Ok(())
}

macro_rules! host_function {
    ($($ty:ident $temporary:ident $name:ident)*) => {
        impl<F, R: Return, $($ty: Param),*> sealed::HostFunction<fn($($ty),*) -> R> for F
        where
            // The first bound infers the types. The second keeps a borrow from outliving the call.
            F: Fn($($ty),*) -> R + for<'call> Fn($($ty::Item<'call>),*) -> R + Send + Sync + 'static,
        {
            fn into_binding(self) -> Binding {
                #[allow(non_snake_case, reason = "the temporaries have the spare names of types")]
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
                    // type checker matched to the signature. What a `&mut` leads to overlaps no other
                    // argument, and no script runs while the function holds it.
                    let result = unsafe {
                        let (machine, function) = (Machine::from_context(context), &*data.cast::<F>());
                        machine.guard_host(|| {
                            if const { contains(&[$($ty::HOLDS),*], Hold::Unique) } {
                                check_disjoint(&[$(($ty::HOLDS, $ty::extent($name))),*])?;
                            }
                            $(let mut $temporary = None;)*
                            Ok(function($($ty::get(machine, $name, &mut $temporary)?),*))
                        })
                    };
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
                const {
                    assert!(
                        !any_clash(&[$($ty::HOLDS),*]),
                        "a host function may take one `State` or `Caller`, and no reference beside a `Caller`",
                    );
                }
                let calls_back = contains(&[$($ty::HOLDS),*], Hold::Instance);
                Binding {
                    signature: |types| {
                        let params: &[Option<_>] = &[$($ty::script_type(types)),*];
                        HostSignature { params: params.iter().flatten().cloned().collect(), result: R::script_type(types) }
                    },
                    widths: (0 $(+ $ty::Native::WIDTH)*, R::Native::WIDTH),
                    callable: Callable::new(through_window::<F, R, $($ty),*>, direct, calls_back, self),
                }
            }
        }
    };
}

for_each_arity!(host_function);
