//! The contract between machine code and the runtime that calls it.
//!
//! Compiled functions call each other by the System V convention, with three changes: `r15`
//! always holds the [`Context`]; a 32-bit integer has zeros in the upper half of its register;
//! and a function returns with the carry flag set if it failed.
//!
//! The prelude of generated C repeats the start of [`Context`], [`Roots`], [`Status`] and [`TrapKind`].

use std::sync::atomic::{AtomicUsize, Ordering};

use dsvm_compiler::bytecode::{Failure, FunctionId, Module, Pc};
use dsvm_compiler::scalar::Class;

/// The part of an instance that machine code reads and writes. The instance's globals follow it
/// in memory, at [`Context::GLOBALS_OFFSET`], so one register reaches both.
#[derive(Debug)]
#[repr(C)]
pub struct Context {
    /// The lowest stack pointer that a call may have without asking [`Context::grow_stack`]. It is
    /// [`Context::STOP`] while there is a request to stop, so one check on entry serves for both.
    pub stack_limit: AtomicUsize,
    /// [`Context::STOP`] while there is a request to stop, and otherwise zero.
    pub stop: AtomicUsize,
    /// Whether a failure is on its way out.
    pub status: Status,
    /// The values that the latest [`TrapKind`] describes.
    pub trap_values: [u64; 3],
    /// The roots of the innermost call in machine code that has any, or null.
    pub roots: *const Roots,
    /// Makes the stack reach down to an address. Returns whether it has begun a failure instead.
    pub grow_stack: unsafe extern "C" fn(*mut Context, usize) -> bool,
    /// Called for every frame that a failure leaves, innermost first.
    pub record_failure: unsafe extern "C" fn(*mut Context, TrapKind, FunctionId, Pc),
    /// The program's table for code that was compiled ahead of time.
    pub links: *const LinkValue,
    /// Runs a function that has no machine code. Returns whether it failed.
    pub interpret: unsafe extern "C" fn(*mut Context, FunctionId, *mut SavedArguments) -> bool,
    /// The MXCSR that a [`Direct::Plain`] function expects.
    pub host_float_mode: u32,
    /// The MXCSR of scripts.
    pub script_float_mode: u32,
}

/// Words in a native frame that may be addresses of objects. These records form a shadow stack,
/// and the collector reads no other part of the native stack.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Roots {
    /// The next record out, or null.
    pub previous: *const Roots,
    /// The first word.
    pub start: *const u64,
    /// The function whose registers the words are, or [`Roots::NO_FUNCTION`].
    pub function: FunctionId,
    /// With a function, the position of the call that it waits for. Otherwise, how many words.
    pub extent: u32,
}

impl Roots {
    /// Says that every word counts.
    pub const NO_FUNCTION: FunctionId = FunctionId(u32::MAX);
}

impl Context {
    /// Where the globals start. The runtime keeps its own state in the gap.
    pub const GLOBALS_OFFSET: usize = 2048;

    /// Asks running code to stop. Any stack pointer is below it.
    pub const STOP: usize = usize::MAX;
}

/// What one [`Link`](dsvm_compiler::aot::Link) stands for in one program.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct LinkValue {
    /// A number, an offset or an address.
    pub value: usize,
    /// For an import, [`HostEntry::data`].
    pub data: usize,
}

/// Whether an instance is failing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Status {
    /// All is well.
    Running,
    /// It is failing, unless a handler catches that.
    Catchable,
    /// It is failing, all the way to the host.
    Fatal,
}

/// Why code left a frame early, and what [`Context::trap_values`] then holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum TrapKind {
    /// Something that it called failed.
    Propagated,
    /// It found a request to stop.
    Polled,
    /// A signed integer was divided by zero: the dividend.
    DivisionByZero,
    /// An unsigned integer was divided by zero: the dividend, extended with zeros.
    UnsignedDivisionByZero,
    /// A null pointer was followed.
    NullPointer,
    /// An index was out of range: the index and the length.
    Index,
    /// A slice was out of range: its start, its end and the length.
    Slice,
    /// An assertion failed: the address and the length of its message.
    Assertion,
    /// A `throw`: the address and the length of its message.
    Throw,
    /// A host's field cannot hold a value: the address and the length of the message.
    Invalid,
    /// In audit mode, something that the optimiser assumed is false.
    Audit,
}

impl From<Failure> for TrapKind {
    fn from(failure: Failure) -> TrapKind {
        match failure {
            Failure::Assertion => TrapKind::Assertion,
            Failure::Throw => TrapKind::Throw,
            Failure::Invalid => TrapKind::Invalid,
        }
    }
}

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

/// The address of machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeAddress(pub usize);

/// The ways into one piece of machine code.
#[derive(Clone, Copy, Debug)]
pub struct Entries {
    /// For [`enter`](crate::enter).
    pub from_window: CodeAddress,
    /// For a [`CallSlot`]. Of no use for a loop entry.
    pub from_code: CodeAddress,
}

/// A host function that takes its arguments from, and leaves its results in, a row of registers.
pub type WindowFn = unsafe extern "C" fn(*mut Context, data: *const (), window: *mut u64);

/// How to call an import. Either way, it reports failure through [`Context::status`].
#[derive(Clone, Copy, Debug)]
pub struct HostEntry {
    /// The way that always works.
    pub through_window: WindowFn,
    /// The way that machine code prefers.
    pub direct: Option<Direct>,
    /// The address that is passed as `data`.
    pub data: usize,
    /// Whether the collector may run during a call of it.
    pub may_collect: bool,
}

/// A C function that takes a call's arguments in the machine's registers.
#[derive(Clone, Copy, Debug)]
pub enum Direct {
    /// It takes the context and the data first.
    WithContext(CodeAddress),
    /// It takes only the arguments, and can neither fail nor reach the instance.
    Plain(CodeAddress),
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
