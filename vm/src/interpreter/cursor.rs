//! The interpreter's position, and its access to operands.

use dsvm_compiler::bytecode::{Pc, Word};

use super::stack::{Free, Record};
use crate::machine::{FunctionState, Machine};

/// Where the interpreter is.
///
/// A cursor is *valid* when `pc` is at an instruction of the verified function that `record`
/// names, `registers` has room for that function's, and they hold what the verifier inferred.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub pc: *const u32,
    pub registers: *mut u64,
    pub record: *mut Record,
}

/// An instruction's first word, with its prefix.
#[derive(Clone, Copy)]
pub struct Fields {
    pub word: Word,
    pub prefix: Word,
}

impl Fields {
    #[inline(always)]
    pub fn a(self) -> u32 {
        self.word.a(self.prefix)
    }

    #[inline(always)]
    pub fn b(self) -> u32 {
        self.word.b(self.prefix)
    }

    #[inline(always)]
    pub fn c(self) -> u32 {
        self.word.c(self.prefix)
    }
}

impl Cursor {
    /// Stands for a caller outside the interpreter. It is not valid.
    pub fn outside(free: Free) -> Cursor {
        Cursor { pc: std::ptr::null(), registers: free.registers, record: free.records }
    }

    /// The start of a new call of `callee`, unless the stack is full or a stop is requested.
    #[inline(always)]
    pub fn pushed(
        self,
        machine: &Machine,
        callee: &FunctionState,
        window: *mut u64,
        return_to: *const u32,
    ) -> Option<Cursor> {
        // The caller's registers above the window are dead, but must not meet the record either.
        // They lay below the caller's own record, so they are safe again once this call returns.
        let needed =
            callee.register_count * size_of::<u64>() + size_of::<Record>() + callee.frame_bytes;
        if self.record.addr() - window.addr() < needed + machine.stack.withheld()
            || machine.is_asked_to_stop()
        {
            return None;
        }
        // SAFETY: the test above leaves the record inside the stack, and frames keep it aligned.
        unsafe {
            let record = self.record.byte_sub(callee.frame_bytes).sub(1);
            record.write(Record { function: callee, return_to, caller_registers: self.registers });
            Some(Cursor { pc: callee.code, registers: window, record })
        }
    }

    /// The caller, after its call; `None` if that is outside the interpreter.
    ///
    /// # Safety
    /// The cursor's record must be that of a call in progress.
    #[inline(always)]
    pub unsafe fn popped(self) -> Option<Cursor> {
        // SAFETY: `pushed` wrote the record this far below the caller's.
        unsafe {
            let Record { return_to, caller_registers, .. } = self.record.read();
            let record = self.record.add(1).byte_add(self.function().frame_bytes);
            (!return_to.is_null()).then_some(Cursor {
                pc: return_to,
                registers: caller_registers,
                record,
            })
        }
    }

    /// # Safety
    /// The cursor's record must be that of a call in progress.
    #[inline(always)]
    pub unsafe fn function<'a>(self) -> &'a FunctionState {
        // SAFETY: `pushed` put there a reference into the machine, which outlives its calls.
        unsafe { &*(*self.record).function }
    }

    /// The position of `word` in the current function.
    ///
    /// # Safety
    /// The cursor's record must be that of a call in progress, and `word` in its code.
    pub unsafe fn position(self, word: *const u32) -> Pc {
        // SAFETY: the caller vouches for both.
        Pc(unsafe { word.offset_from_unsigned(self.function().code) } as u32)
    }

    #[inline(always)]
    pub fn frame_memory(self) -> *mut u8 {
        self.record.wrapping_add(1).cast()
    }

    /// The address of a register.
    #[inline(always)]
    pub fn register(self, reg: u32) -> *mut u64 {
        self.registers.wrapping_add(reg as usize)
    }

    /// # Safety
    /// The cursor must be valid, and `reg` an operand of its instruction.
    #[inline(always)]
    pub unsafe fn get(self, reg: u32) -> u64 {
        // SAFETY: the verifier refused operands outside the frame, and `pushed` made room for it.
        unsafe { self.register(reg).read() }
    }

    /// # Safety
    /// As for [`Self::get`].
    #[inline(always)]
    pub unsafe fn set(self, reg: u32, bits: u64) {
        // SAFETY: as in `get`.
        unsafe { self.register(reg).write(bits) }
    }

    /// Extension word number `index`.
    ///
    /// # Safety
    /// The cursor must be valid, and its instruction have that word.
    #[inline(always)]
    pub unsafe fn extension(self, index: usize) -> u32 {
        // SAFETY: the verifier decoded the whole instruction.
        unsafe { self.pc.add(1 + index).read() }
    }

    /// Extension word number `index`, sign-extended.
    ///
    /// # Safety
    /// As for [`Self::extension`].
    #[inline(always)]
    pub unsafe fn immediate(self, index: usize) -> u64 {
        // SAFETY: the caller's promise is the same.
        unsafe { self.extension(index) as i32 as u64 }
    }
}
