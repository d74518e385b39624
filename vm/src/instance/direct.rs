//! Calls straight from Rust into machine code, with the arguments in registers.

use dsvm_jit::RegisterArguments;

use crate::host::lend::Passing;
use crate::host::{Argument, Native};

/// Arguments on their way into registers. For a typed call, all of this folds away.
#[derive(Default)]
pub struct DirectArguments {
    pub registers: RegisterArguments,
    integers: usize,
    floats: usize,
    /// There are too many for the registers, or a span is too long.
    pub do_not_fit: bool,
}

impl DirectArguments {
    #[inline(always)]
    fn integer(&mut self, bits: u64) {
        self.do_not_fit |=
            self.registers.integers.get_mut(self.integers).map(|slot| slot.write(bits)).is_none();
        self.integers += 1;
    }
}

impl Passing for DirectArguments {
    #[inline(always)]
    fn pass<A: Argument>(&mut self, value: A::Native) {
        let [first, second] = value.to_registers();
        match A::Native::INTEGERS {
            0 => {
                self.do_not_fit |= self
                    .registers
                    .floats
                    .get_mut(self.floats)
                    .map(|slot| slot.write(f64::from_bits(first)))
                    .is_none();
                self.floats += 1;
            }
            1 => self.integer(if A::IS_NARROW { first as u32 as u64 } else { first }),
            _ => {
                self.do_not_fit |= second > i32::MAX as u64;
                self.integer(first);
                self.integer(second);
            }
        }
    }
}
