//! The value that each bytecode register holds at one point.

use std::rc::Rc;

use dsvm_compiler::bytecode::Reg;
use smallvec::SmallVec;

use crate::ir::Value;

const CHUNK: usize = 64;
const CHUNKS_IN_GROUP: usize = 32;
const GROUP: usize = CHUNK * CHUNKS_IN_GROUP;

type Chunk = [Option<Value>; CHUNK];
type Group = SmallVec<[Rc<Chunk>; 2]>;

/// Every jump keeps a copy of this, so copies share the groups and chunks that they have not changed.
#[derive(Clone, Default)]
pub struct Registers {
    variable_count: usize,
    groups: SmallVec<[Rc<Group>; 1]>,
    temporaries: SmallVec<[Option<Value>; 8]>,
}

/// The positions at which two lists do not share an item, with both items.
fn unshared<'a, T>(
    ours: &'a [Rc<T>],
    theirs: &'a [Rc<T>],
) -> impl Iterator<Item = (usize, (&'a Rc<T>, &'a Rc<T>))> {
    ours.iter().zip(theirs).enumerate().filter(|(_, (ours, theirs))| !Rc::ptr_eq(ours, theirs))
}

impl Registers {
    pub fn new(variable_count: usize) -> Registers {
        let group =
            Group::from_elem(Rc::new([None; CHUNK]), variable_count.min(GROUP).div_ceil(CHUNK));
        let groups = SmallVec::from_elem(Rc::new(group), variable_count.div_ceil(GROUP));
        Registers { variable_count, groups, temporaries: SmallVec::new() }
    }

    pub fn get(&self, reg: Reg) -> Option<Value> {
        match reg.index().checked_sub(self.variable_count) {
            None => {
                self.groups[reg.index() / GROUP][reg.index() % GROUP / CHUNK][reg.index() % CHUNK]
            }
            Some(temporary) => self.temporaries.get(temporary).copied().flatten(),
        }
    }

    pub fn set(&mut self, reg: Reg, value: impl Into<Option<Value>>) {
        let slot = match reg.index().checked_sub(self.variable_count) {
            None => {
                let group = Rc::make_mut(&mut self.groups[reg.index() / GROUP]);
                &mut Rc::make_mut(&mut group[reg.index() % GROUP / CHUNK])[reg.index() % CHUNK]
            }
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
        let starts = unshared(&self.groups, &other.groups).flat_map(|(group, (ours, theirs))| {
            unshared(ours, theirs).map(move |(chunk, _)| group * GROUP + chunk * CHUNK)
        });
        let variables = starts.flat_map(|start| start..self.variable_count.min(start + CHUNK));
        let temporaries = self.variable_count..self.variable_count + self.temporaries.len();
        let candidates = variables.chain(temporaries).map(|index| Reg(index as u32));
        candidates.filter(|&reg| self.get(reg).is_some() && self.get(reg) != other.get(reg))
    }
}
