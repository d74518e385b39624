//! Finds the base case of a function that makes calls, which can return before there is a frame.

use super::Lowering;
use super::operands::flags;
use crate::abi::argument_homes;
use crate::ir::{Block, Terminator, Value};
use crate::x64::inst::{Compare, EarlyExit, Reg, RegOrImm, Test};
use crate::x64::registers;

impl Lowering<'_> {
    /// If the function starts by comparing integer arguments, and may then at once return one of
    /// them, a constant or nothing. Its body still makes that test, and always passes it.
    pub fn early_exit(&self) -> Option<EarlyExit> {
        let (function, entry) = (self.function, &self.function[Block::ENTRY]);
        let Terminator::Branch(test, targets) = entry.terminator else { return None };
        let returned = |target: Block| match &function[target].terminator {
            Terminator::Return(values) if function[target].insts.is_empty() => Some(&values[..]),
            _ => None,
        };
        let (test, values) = [test, test.negate()]
            .into_iter()
            .zip(targets)
            .find_map(|(test, to)| Some((test, returned(to)?)))?;
        let result = match *values {
            _ if self.linkage.options.is_for_debugging => return None,
            _ if !self.has_calls || !entry.insts.is_empty() => return None,
            [] => None,
            [value] => Some((self.on_arrival(value)?, function.class(value).bits() / 8)),
            _ => return None,
        };
        let RegOrImm::Reg(lhs) = self.on_arrival(test.lhs)? else { return None };
        let compare = Compare::Integers {
            wide: super::is_wide(test.class),
            lhs,
            rhs: self.on_arrival(test.rhs)?,
        };
        Some(EarlyExit { test: Test { compare, flags: flags(test.cond) }, result })
    }

    /// An integer as it is on entry, if it is a constant or in a register then.
    fn on_arrival(&self, value: Value) -> Option<RegOrImm> {
        let params = &self.function[Block::ENTRY].params;
        let mut homes = argument_homes(params.iter().map(|&param| self.function.class(param)));
        match params.iter().position(|&param| param == value) {
            _ if self.function.class(value).is_float() => None,
            Some(position) => {
                Some(RegOrImm::Reg(Reg::Real(registers::argument(homes.nth(position)?)?)))
            }
            None => self.immediate(value).map(RegOrImm::Imm),
        }
    }
}
