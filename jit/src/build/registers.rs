//! The value that each bytecode register holds at one point.

use std::rc::Rc;

use dsvm_compiler::bytecode::Reg;
use smallvec::SmallVec;

use crate::ir::Value;

const CHUNK: usize = 64;

type Chunk = [Option<Value>; CHUNK];

/// Every jump keeps a copy of this, so copies share the chunks that they have not changed.
#[derive(Clone, Default)]
pub struct Registers {
    variable_count: usize,
    chunks: SmallVec<[Rc<Chunk>; 2]>,
    temporaries: SmallVec<[Option<Value>; 8]>,
}

impl Registers {
    pub fn new(variable_count: usize) -> Registers {
        let chunks = SmallVec::from_elem(Rc::new([None; CHUNK]), variable_count.div_ceil(CHUNK));
        Registers { variable_count, chunks, temporaries: SmallVec::new() }
    }

    pub fn get(&self, reg: Reg) -> Option<Value> {
        match reg.index().checked_sub(self.variable_count) {
            None => self.chunks[reg.index() / CHUNK][reg.index() % CHUNK],
            Some(temporary) => self.temporaries.get(temporary).copied().flatten(),
        }
    }

    pub fn set(&mut self, reg: Reg, value: impl Into<Option<Value>>) {
        let slot = match reg.index().checked_sub(self.variable_count) {
            None => &mut Rc::make_mut(&mut self.chunks[reg.index() / CHUNK])[reg.index() % CHUNK],
            Some(temporary) => {
                self.temporaries.resize(self.temporaries.len().max(temporary + 1), None);
                &mut self.temporaries[temporary]
            }
        };
        *slot = value.into();
    }

    /// Forgets the temporaries from `first` on.
    pub fn clobber_from(&mut self, first: Reg) {
        self.temporaries.truncate(first.index().saturating_sub(self.variable_count));
    }

    /// The registers that hold a value here and do not hold the same one in `other`.
    pub fn differences<'a>(&'a self, other: &'a Registers) -> impl Iterator<Item = Reg> + 'a {
        let chunks = self.chunks.iter().zip(&other.chunks).enumerate();
        let changed = chunks.filter(|(_, (ours, theirs))| !Rc::ptr_eq(ours, theirs));
        let variables =
            changed.flat_map(|(at, _)| at * CHUNK..self.variable_count.min((at + 1) * CHUNK));
        let temporaries = self.variable_count..self.variable_count + self.temporaries.len();
        let candidates = variables.chain(temporaries).map(|index| Reg(index as u32));
        candidates.filter(|&reg| self.get(reg).is_some() && self.get(reg) != other.get(reg))
    }
}
