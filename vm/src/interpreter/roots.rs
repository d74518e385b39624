//! Walking the interpreter's calls, for the collector.

use dsvm_compiler::bytecode::{FunctionId, Pc};

use super::operations::calls::{Call, outside};
use super::stack::Footprint;
use crate::machine::Machine;

/// One call that is in progress.
pub struct Frame {
    pub function: FunctionId,
    /// The call that it waits for. There is none once machine code has taken over its registers.
    pub waits_at: Option<Pc>,
    pub registers: *const u64,
    /// The address of its frame memory.
    pub memory: usize,
}

/// Visits each call, from the innermost out, while control is outside the interpreter.
pub fn for_each_frame(machine: &Machine, mut visit: impl FnMut(Frame)) {
    let (free, [_, records]) = (machine.stack.free(), machine.stack.in_use());
    let (mut record, mut registers) = (free.records, free.registers);
    // Where the next frame called the last, unless it did so by leaving the interpreter.
    let mut called_at = None;
    while record.addr() < records.end {
        // SAFETY: the records from the published one on are those of calls in progress, each just
        // below its caller's. One that has left the interpreter has published where it waits and
        // where its registers end. Any other made a `Call`.
        unsafe {
            let function = &*(*record).function;
            let waits_at = called_at.or_else(|| {
                registers = registers.sub(function.register_count);
                (*record).waits_at.assume_init()
            });
            visit(Frame {
                function: function.id,
                waits_at,
                registers,
                memory: record.add(1).expose_provenance(),
            });
            let return_to = (*record).return_to;
            called_at = (return_to != outside()).then(|| Call::before(return_to).pc);
            registers = (*record).caller_registers;
            record = record
                .byte_add(Footprint::of(machine.program.module.function(function.id)).below());
        }
    }
}
