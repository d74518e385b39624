//! The loops of a function that has been laid out, and what is defined inside each.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Block, Dominators, Function, Predecessors, Revision, Terminator, Test, Value};

#[derive(Clone, Debug)]
pub struct Loop {
    pub header: Block,
    pub preheader: Block,
    /// The blocks that jump back to the header.
    pub latches: SmallVec<[Block; 1]>,
    /// Where its blocks stand in the order.
    pub positions: Range<usize>,
    pub is_innermost: bool,
    /// Its instructions and blocks, counted together.
    pub size: usize,
}

/// It stays true while blocks are only added, and values only moved with [`Nest::note_home`].
pub struct Nest {
    revision: Revision,
    /// An inner loop comes before the loop around it.
    pub loops: Vec<Loop>,
    pub dominators: Dominators,
    pub predecessors: Predecessors,
    order: Vec<Block>,
    positions: Vec<usize>,
    /// The position of the block that defines each value.
    homes: Vec<usize>,
}

/// The home of a value that stands in no block.
const NOWHERE: usize = usize::MAX;
/// The home of a value that is newer than the analysis.
const UNKNOWN: usize = usize::MAX - 1;

impl Nest {
    pub fn new(function: &Function) -> Nest {
        let (predecessors, positions) = (function.predecessors(), function.positions());
        let mut homes = vec![NOWHERE; function.value_count()];
        let mut sizes_before = Vec::with_capacity(function.order.len() + 1);
        sizes_before.push(0);
        for (position, &block) in function.order.iter().enumerate() {
            let data = &function[block];
            data.values().for_each(|value| homes[value.index()] = position);
            sizes_before.push(sizes_before[position] + function.size_of(block) + 1);
        }

        let mut loops: Vec<Loop> = Vec::new();
        for (start, &header) in function.order.iter().enumerate().rev() {
            if let [preheader, ref latches @ .., last] = predecessors[header][..]
                && positions[last.index()] >= start
            {
                let end = positions[last.index()] + 1;
                loops.push(Loop {
                    header,
                    preheader,
                    latches: latches.iter().copied().chain([last]).collect(),
                    positions: start..end,
                    is_innermost: loops.last().is_none_or(|later| later.positions.start >= end),
                    size: sizes_before[end] - sizes_before[start],
                });
            }
        }
        let (dominators, order) =
            (Dominators::new(function, &predecessors), function.order.clone());
        Nest {
            revision: function.revision(),
            loops,
            dominators,
            predecessors,
            order,
            positions,
            homes,
        }
    }

    pub fn assert_describes(&self, function: &Function) {
        assert_eq!(self.revision, function.revision(), "the loops are out of date");
    }

    /// The loop that starts with `header`.
    pub fn loop_at(&self, header: Block) -> Option<&Loop> {
        let position = self.positions[header.index()];
        let index = self.loops.binary_search_by(|it| position.cmp(&it.positions.start)).ok()?;
        Some(&self.loops[index])
    }

    /// The loop that holds `block`, if that has no loop inside it.
    pub fn innermost_around(&self, block: Block) -> Option<&Loop> {
        let position = self.positions[block.index()];
        let latest =
            self.loops.get(self.loops.partition_point(|it| it.positions.start > position))?;
        (latest.is_innermost && latest.positions.contains(&position)).then_some(latest)
    }

    /// The loop around `inner`, if it holds no other.
    pub fn around_only(&self, inner: &Loop) -> Option<&Loop> {
        let at = self.loops.partition_point(|it| it.positions.start >= inner.positions.start);
        let outer =
            self.loops.get(at).filter(|it| it.positions.contains(&inner.positions.start))?;
        let following = at.checked_sub(2).map(|at| &self.loops[at]);
        following.is_none_or(|it| !outer.positions.contains(&it.positions.start)).then_some(outer)
    }

    pub fn blocks(&self, of: &Loop) -> &[Block] {
        &self.order[of.positions.clone()]
    }

    pub fn contains(&self, of: &Loop, block: Block) -> bool {
        self.positions.get(block.index()).is_some_and(|position| of.positions.contains(position))
    }

    /// Whether `value` is known to be defined outside the loop.
    pub fn is_invariant(&self, of: &Loop, value: Value) -> bool {
        let home = self.homes.get(value.index()).filter(|&&home| home != UNKNOWN);
        home.is_some_and(|home| !of.positions.contains(home))
    }

    /// The block that defines `value`.
    pub fn home(&self, value: Value) -> Option<Block> {
        self.order.get(*self.homes.get(value.index())?).copied()
    }

    pub fn note_home(&mut self, value: Value, block: Block) {
        self.homes.resize(self.homes.len().max(value.index() + 1), UNKNOWN);
        self.homes[value.index()] = self.positions.get(block.index()).copied().unwrap_or(UNKNOWN);
    }

    /// Whether every complete iteration passes through `block`.
    pub fn is_in_every_iteration(&self, of: &Loop, block: Block) -> bool {
        of.latches.iter().all(|&latch| self.dominators.dominates(block, latch))
    }

    /// The test that holds whenever `block` is entered, if a branch leads to it.
    pub fn entry_test(&self, function: &Function, block: Block) -> Option<Test> {
        self.assert_describes(function);
        let [from] = self.predecessors[block][..] else { return None };
        let Terminator::Branch(test, [then, _]) = function[from].terminator else { return None };
        Some(if block == then { test } else { test.negate() })
    }

    /// The tests that the current iteration has passed on its way to `block`, latest first.
    pub fn tests_before<'a>(
        &'a self,
        function: &'a Function,
        of: &'a Loop,
        block: Block,
    ) -> impl Iterator<Item = Test> + 'a {
        let dominators = std::iter::successors(Some(block), |&it| Some(self.dominators.parent(it)));
        dominators.take_while(|&it| it != of.header).filter_map(|it| self.entry_test(function, it))
    }
}
