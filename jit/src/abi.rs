//! What the JIT's code adds to the [contract of all tiers](dsvm_compiler::abi).
//!
//! Compiled functions call each other by the System V convention, with three changes: `r15`
//! always holds the [`Context`]; a 32-bit integer has zeros in the upper half of its register;
//! and a function returns with the carry flag set if it failed.

use std::sync::atomic::{AtomicUsize, Ordering};

use dsvm_compiler::abi::{CodeAddress, Context, HostEntry, TrapKind, WindowFn};
use dsvm_compiler::bytecode::{FunctionId, Module};
use dsvm_compiler::scalar::Class;

/// Where compiled code finds a function to call: machine code, or a way into the interpreter.
#[derive(Debug)]
#[repr(C)]
pub struct CallSlot {
    pub(crate) code: AtomicUsize,
    pub(crate) function: FunctionId,
}

impl CallSlot {
    /// A slot that leads to [`Context::interpret`].
    #[inline]
    pub fn new(function: FunctionId) -> CallSlot {
        CallSlot { code: AtomicUsize::new(crate::native::interpreter_stub()), function }
    }

    /// Where calls go now.
    pub fn code(&self) -> CodeAddress {
        CodeAddress(self.code.load(Ordering::Acquire))
    }

    /// Sends later calls to `code`, which the caller keeps mapped for as long as this slot lives.
    pub fn redirect(&self, code: CodeAddress) {
        self.code.store(code.0, Ordering::Release);
    }
}

/// The ways into one piece of machine code.
#[derive(Clone, Copy, Debug)]
pub struct Entries {
    /// For [`enter`](crate::enter).
    pub from_window: CodeAddress,
    /// For a [`CallSlot`]. Of no use for a loop entry.
    pub from_code: CodeAddress,
}

/// What a program's machine code refers to. All of it must outlive that code, and not move.
#[derive(Clone, Copy, Debug)]
pub struct Linkage<'a> {
    /// The verified bytecode.
    pub module: &'a dsvm_compiler::bytecode::Verified,
    /// One for each function.
    pub slots: &'a [CallSlot],
    /// One for each import.
    pub imports: &'a [HostEntry],
    /// For each function, whether the collector may run during a call of it.
    pub may_collect: &'a [bool],
    /// For each function, any code that was compiled ahead of time. It may be empty.
    pub ahead_of_time: &'a [Option<WindowFn>],
    /// How its code is compiled.
    pub options: crate::Options,
    /// Begins a failure that the current function catches, given the values that its kind lists.
    pub raise: unsafe extern "C" fn(*mut Context, TrapKind, u64, u64, u64),
}

/// How many integer arguments travel in registers.
pub const INTEGER_ARGUMENTS: usize = 6;
pub(crate) const FLOAT_ARGUMENTS: usize = 8;

/// Where an argument travels, counted within its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ArgumentHome {
    Integer(usize),
    Float(usize),
    Stack(usize),
}

/// Assigns arguments of `classes` as System V does.
pub(crate) fn argument_homes(
    classes: impl IntoIterator<Item = Class>,
) -> impl Iterator<Item = ArgumentHome> {
    let (mut integers, mut floats, mut stack) = (0..INTEGER_ARGUMENTS, 0..FLOAT_ARGUMENTS, 0);
    classes.into_iter().map(move |class| {
        let register = match class.is_float() {
            true => floats.next().map(ArgumentHome::Float),
            false => integers.next().map(ArgumentHome::Integer),
        };
        register.unwrap_or_else(|| {
            stack += 1;
            ArgumentHome::Stack(stack - 1)
        })
    })
}

/// The arguments of a call from machine code to the interpreter, as they lie on the stack.
#[derive(Debug)]
#[repr(C)]
pub struct SavedArguments {
    /// The first two hold the results afterwards.
    integers: [u64; INTEGER_ARGUMENTS],
    floats: [u64; FLOAT_ARGUMENTS],
    on_stack: *const u64,
}

impl SavedArguments {
    /// The arguments, as the interpreter's registers hold them.
    ///
    /// # Safety
    /// `module` and `function` must be those of the call that saved them.
    pub unsafe fn values(
        &self,
        module: &Module,
        function: FunctionId,
    ) -> impl Iterator<Item = u64> {
        let classes = module.function(function).signature.params.iter().copied();
        argument_homes(classes.clone()).zip(classes).map(|(home, class)| {
            class.normalize(match home {
                ArgumentHome::Integer(index) => self.integers[index],
                ArgumentHome::Float(index) => self.floats[index],
                // SAFETY: the calling code placed its arguments by `argument_homes` of the same
                // signature, which our caller vouches for, and the stub noted where they start.
                ArgumentHome::Stack(index) => unsafe { self.on_stack.add(index).read() },
            })
        })
    }

    /// Hands back result number `index`.
    pub fn set_result(&mut self, index: usize, class: Class, bits: u64) {
        self.integers[index] = if class == Class::I32 { bits as u32 as u64 } else { bits };
    }
}
