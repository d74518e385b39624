//! Which temporaries will still be read.
//!
//! The verifier lets none survive a loop header or reach a handler, so one pass backwards is exact.

use std::ops::{BitAnd, BitOr, Sub};

use dsvm_compiler::bytecode::{Function, Instr, Module, Pc, Reg};

/// A set of a function's first [`Temporaries::CAPACITY`] temporaries. The others are never folded
/// away, so nothing need be known of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Temporaries(u32);

impl Temporaries {
    pub const CAPACITY: usize = u32::BITS as usize;
    pub const NONE: Temporaries = Temporaries(0);

    /// Those among `count` registers from `first` on, where the temporaries begin at `base`.
    pub fn range(base: Reg, first: Reg, count: usize) -> Temporaries {
        let below = |reg: Reg| {
            let bits = reg.0.saturating_sub(base.0).min(u32::BITS);
            ((1_u64 << bits) - 1) as u32
        };
        Temporaries(below(first.plus(count)) ^ below(first))
    }

    pub fn is_empty(self) -> bool {
        self == Temporaries::NONE
    }

    pub fn registers(self, base: Reg) -> impl Iterator<Item = Reg> {
        let mut left = self.0;
        std::iter::from_fn(move || {
            let lowest = (left != 0).then(|| left.trailing_zeros())?;
            left &= left - 1;
            Some(Reg(base.0 + lowest))
        })
    }
}

impl BitOr for Temporaries {
    type Output = Temporaries;

    fn bitor(self, other: Temporaries) -> Temporaries {
        Temporaries(self.0 | other.0)
    }
}

impl BitAnd for Temporaries {
    type Output = Temporaries;

    fn bitand(self, other: Temporaries) -> Temporaries {
        Temporaries(self.0 & other.0)
    }
}

impl Sub for Temporaries {
    type Output = Temporaries;

    fn sub(self, other: Temporaries) -> Temporaries {
        Temporaries(self.0 & !other.0)
    }
}

pub fn first_temporary(function: &Function) -> Reg {
    Reg(function.variables.len() as u32)
}

/// What is live before each instruction, by its position.
pub struct Liveness(Vec<Temporaries>);

impl Liveness {
    pub fn of(module: &Module, function: &Function, body: &[(Pc, Instr)]) -> Liveness {
        let base = first_temporary(function);
        let mut liveness = Liveness(vec![Temporaries::NONE; function.code.len() + 1]);
        let mut next = Pc(function.code.len() as u32);
        for (pc, instr) in body.iter().rev() {
            let live = liveness.after(instr, next) - written(base, instr);
            liveness.0[pc.index()] = live | read(module, base, instr);
            next = *pc;
        }
        liveness
    }

    pub fn before(&self, pc: Pc) -> Temporaries {
        self.0[pc.index()]
    }

    /// What is live after `instr`, which `next` follows.
    pub fn after(&self, instr: &Instr, next: Pc) -> Temporaries {
        let straight_on = if instr.falls_through() { self.before(next) } else { Temporaries::NONE };
        instr.targets().iter().fold(straight_on, |live, &target| live | self.before(target))
    }
}

fn written(base: Reg, instr: &Instr) -> Temporaries {
    match *instr {
        Instr::Call { window, .. } | Instr::CallHost { window, .. } => {
            Temporaries::range(base, window, Temporaries::CAPACITY)
        }
        _ => instr
            .destinations()
            .fold(Temporaries::NONE, |all, dst| all | Temporaries::range(base, dst, 1)),
    }
}

fn read(module: &Module, base: Reg, instr: &Instr) -> Temporaries {
    let mut read = Temporaries::NONE;
    instr.for_each_source(module, |first, count| {
        read = read | Temporaries::range(base, first, count)
    });
    read
}
