//! The machine's registers and what each is for.

use regalloc2::{MachineEnv, PReg, PRegSet, RegClass};

use crate::abi::{ArgumentHome, INTEGER_ARGUMENTS};

const fn general(number: usize) -> PReg {
    PReg::new(number, RegClass::Int)
}

pub const fn xmm(number: usize) -> PReg {
    PReg::new(number, RegClass::Float)
}

pub const RAX: PReg = general(0);
pub const RCX: PReg = general(1);
pub const RDX: PReg = general(2);
pub const RBX: PReg = general(3);
pub const RSP: PReg = general(4);
pub const RBP: PReg = general(5);
pub const RSI: PReg = general(6);
pub const RDI: PReg = general(7);

/// Holds the [`Context`](dsvm_compiler::abi::Context).
pub const CONTEXT: PReg = general(15);

/// Never allocated, so that any one instruction's expansion may use them.
pub const SCRATCH: PReg = general(11);
pub const FLOAT_SCRATCH: PReg = xmm(15);

/// The mask register `k1`, which is encoded as a register of that number is.
pub const MASK: PReg = xmm(1);

const ARGUMENTS: [PReg; INTEGER_ARGUMENTS] = [RDI, RSI, RDX, RCX, general(8), general(9)];

pub const CALLEE_SAVED: [PReg; 5] = [RBX, RBP, general(12), general(13), general(14)];

const CALLER_SAVED: [PReg; 8] = [RAX, RCX, RDX, RSI, RDI, general(8), general(9), general(10)];

pub fn argument(home: ArgumentHome) -> Option<PReg> {
    match home {
        ArgumentHome::Integer(index) => Some(ARGUMENTS[index]),
        ArgumentHome::Float(index) => Some(xmm(index)),
        ArgumentHome::Stack(_) => None,
    }
}

/// Where result number `index` comes back.
pub fn result(index: usize, class: RegClass) -> PReg {
    if class == RegClass::Int { [RAX, RDX][index] } else { xmm(index) }
}

fn floats() -> impl Iterator<Item = PReg> {
    (0..FLOAT_SCRATCH.hw_enc()).map(xmm)
}

fn set(registers: impl IntoIterator<Item = PReg>) -> PRegSet {
    registers.into_iter().fold(PRegSet::empty(), PRegSet::with)
}

/// The allocatable registers that a call may overwrite.
pub fn clobbered_by_call() -> PRegSet {
    set(CALLER_SAVED.into_iter().chain(floats()))
}

/// What is saved around a [rare call](super::inst::CallTarget::Rare), each in one outgoing word.
pub fn kept_by_rare_call(has_floats: bool) -> impl Iterator<Item = PReg> {
    CALLER_SAVED.into_iter().chain(floats().filter(move |_| has_floats))
}

pub fn environment() -> MachineEnv {
    MachineEnv {
        preferred_regs_by_class: [set(CALLER_SAVED), set(floats()), PRegSet::empty()],
        non_preferred_regs_by_class: [set(CALLEE_SAVED), PRegSet::empty(), PRegSet::empty()],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}
