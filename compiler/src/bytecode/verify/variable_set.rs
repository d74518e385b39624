//! A set of variables that is cheap to copy and to merge, however many a function has.
//!
//! Every pending jump holds one, so plain rows of bits would make a long `switch` quadratic.

use std::rc::Rc;

use crate::bytecode::Reg;

const WORD_BITS: usize = u64::BITS as usize;
const BLOCK_WORDS: usize = 64;

type Block = Rc<[u64; BLOCK_WORDS]>;

#[derive(Clone, Default)]
pub(super) struct VariableSet {
    /// Enough for most functions.
    first: u64,
    /// The other words. Copies share the list and each block until they change it.
    blocks: Option<Rc<Vec<Block>>>,
}

/// The block and the word in it that hold `reg`, unless the first word does.
fn position(reg: Reg) -> Option<(usize, usize)> {
    let word = (reg.index() / WORD_BITS).checked_sub(1)?;
    Some((word / BLOCK_WORDS, word % BLOCK_WORDS))
}

fn bit(reg: Reg) -> u64 {
    1 << (reg.index() % WORD_BITS)
}

impl VariableSet {
    #[inline]
    pub fn contains(&self, reg: Reg) -> bool {
        let Some((block, word)) = position(reg) else { return self.first & bit(reg) != 0 };
        let block = self.blocks.as_ref().and_then(|blocks| blocks.get(block));
        block.is_some_and(|block| block[word] & bit(reg) != 0)
    }

    pub fn insert(&mut self, reg: Reg) {
        match position(reg) {
            None => self.first |= bit(reg),
            Some(_) if self.contains(reg) => {}
            Some((block, word)) => {
                let blocks = Rc::make_mut(self.blocks.get_or_insert_default());
                blocks.resize_with(blocks.len().max(block + 1), || Rc::new([0; BLOCK_WORDS]));
                Rc::make_mut(&mut blocks[block])[word] |= bit(reg);
            }
        }
    }

    /// Keeps only those that `other` has too.
    pub fn intersect(&mut self, other: &VariableSet) {
        self.first &= other.first;
        let (Some(ours), Some(theirs)) = (&mut self.blocks, &other.blocks) else {
            self.blocks = None;
            return;
        };
        if Rc::ptr_eq(ours, theirs) {
            return;
        }
        let ours = Rc::make_mut(ours);
        ours.truncate(theirs.len());
        for (ours, theirs) in ours.iter_mut().zip(theirs.iter()) {
            if !Rc::ptr_eq(ours, theirs) {
                let words = Rc::make_mut(ours).iter_mut().zip(theirs.iter());
                words.for_each(|(ours, theirs)| *ours &= theirs);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn copies_behave_as_separate_sets() {
        let registers = [0, 1, 63, 64, 65, 127, 128, 4159, 4160, 9000, 131_071].map(Reg);
        let mut random = fastrand::Rng::with_seed(1);
        let mut sets = vec![(VariableSet::default(), BTreeSet::new()); 4];
        for _ in 0..5000 {
            let other = sets[random.usize(..4)].clone();
            let (set, model) = &mut sets[random.usize(..4)];
            match random.u8(..12) {
                0 => (*set, *model) = Default::default(),
                1 | 2 => (*set, *model) = other,
                3 | 4 => {
                    set.intersect(&other.0);
                    model.retain(|reg| other.1.contains(reg));
                }
                _ => {
                    let reg = registers[random.usize(..registers.len())];
                    set.insert(reg);
                    model.insert(reg);
                }
            }
            for (set, model) in &sets {
                assert!(registers.iter().all(|reg| set.contains(*reg) == model.contains(reg)));
            }
        }
    }
}
