//! The contract between the runtime and every tier: an instance's context, failures, and calls of the host.
//!
//! The prelude of generated C repeats a part of this, and the generator has the C compiler assert that
//! the two agree.

use std::ffi::c_void;
use std::sync::atomic::AtomicUsize;

use crate::bytecode::{Failure, FunctionId, Pc};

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
    /// Runs a function that has no machine code, given the JIT's saved arguments. Returns whether it failed.
    pub interpret: unsafe extern "C" fn(*mut Context, FunctionId, *mut c_void) -> bool,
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

/// What one [`Link`](crate::aot::Link) stands for in one program.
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

/// The address of machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeAddress(pub usize);

/// A host function that takes its arguments from, and leaves its results in, a row of registers.
pub type WindowFn = unsafe extern "C" fn(*mut Context, data: *const (), window: *mut u64);

/// How to call an import. Either way, it reports failure through [`Context::status`].
#[derive(Clone, Copy, Debug)]
pub struct HostEntry {
    /// The way that always works.
    pub through_window: WindowFn,
    /// The way that machine code prefers.
    pub direct: Option<Direct>,
    /// What machine code may do itself, in place of any call.
    pub inline: Option<ListAccess>,
    /// The address that is passed as `data`.
    pub data: usize,
    /// Whether the collector may run during a call of it.
    pub may_collect: bool,
    /// Whether it has no result, and is called only on a path that is seldom taken.
    pub is_rare: bool,
}

/// A C function that takes a call's arguments in the machine's registers.
#[derive(Clone, Copy, Debug)]
pub enum Direct {
    /// It takes the context and the data first.
    WithContext(CodeAddress),
    /// It takes only the arguments, and can neither fail nor reach the instance.
    Plain(CodeAddress),
    /// It takes the context and this data first. Like a plain one, it is the host's own code, so the
    /// caller looks for a request to stop and sets the floating-point mode.
    Closure(CodeAddress, usize),
}

/// A read of a host's list that starts with two addresses: of its first element, and past its last.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "a stride is the size of an element")]
pub enum ListAccess {
    /// As [`LentOp::Length`](crate::service::LentOp::Length).
    Length { stride: u32 },
    /// As [`LentOp::Element`](crate::service::LentOp::Element).
    Element { stride: u32 },
}
