//! Walking the interpreter's calls, for the collector.

use dsvm_compiler::bytecode::{FunctionId, Pc};

use super::Position;
use super::stack::Footprint;
use crate::machine::Machine;

/// One call that is in progress.
pub struct Activation {
    pub function: FunctionId,
    /// The call that it waits for. There is none once machine code has taken over its registers.
    pub waits_at: Option<Pc>,
    pub registers: *const u64,
    /// The address of its frame memory.
    pub memory: usize,
}

/// Visits each call, from the innermost out, while control is outside the interpreter.
pub fn for_each_frame(machine: &Machine, mut visit: impl FnMut(Activation)) {
    let (free, [_, records]) = (machine.stack.free(), machine.stack.in_use());
    let (mut record, mut registers) = (free.records, free.registers);
    // Where the last call that was visited returns to.
    let mut return_to = Position::outside();
    while record.addr() < records.end {
        // SAFETY: the records from the published one on are those of calls in progress, each just
        // below its caller's. One that has left the interpreters has published where its registers
        // end. All have noted where they wait, unless that is a call within threaded code.
        unsafe {
            let function = &*(*record).function;
            if return_to == Position::outside() {
                registers = registers.sub(function.register_count);
            }
            let waits_at = return_to.call_before().or_else(|| (*record).waits_at.assume_init());
            visit(Activation {
                function: function.id,
                waits_at,
                registers,
                memory: record.add(1).expose_provenance(),
            });
            return_to = (*record).return_to;
            registers = (*record).caller_registers;
            record = record
                .byte_add(Footprint::of(machine.program.module.function(function.id)).below());
        }
    }
}
