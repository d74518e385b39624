//! Puts the blocks back in order after a pass has changed the edges between them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::{Block, Function};

impl Function {
    /// Drops the blocks that nothing leads to, and has each of the others fall through to the
    /// earliest of its successors that can come next.
    pub fn lay_out(&mut self) {
        self.begin_revision();
        let (forward_counts, latches) = self.classify_edges();
        self.order = self.sorted_by_edges(forward_counts);
        if latches.iter().any(|latches| !latches.is_empty()) {
            self.order = self.with_loops_together(&self.enclosing_headers(&latches), &latches);
        }
    }

    /// For each block, how many forward edges lead to it, and the sources of the back edges.
    fn classify_edges(&self) -> (Vec<u32>, Vec<SmallVec<[Block; 1]>>) {
        let mut forward_counts = vec![0; self.block_count()];
        let mut latches = vec![SmallVec::new(); self.block_count()];
        let mut is_on_path = vec![false; self.block_count()];
        let mut path = vec![(Block::ENTRY, self[Block::ENTRY].terminator.successors().iter())];
        while let Some((block, successors)) = path.last_mut() {
            let (block, next) = (*block, successors.next());
            is_on_path[block.index()] = next.is_some();
            match next {
                None => _ = path.pop(),
                Some(next) if is_on_path[next.index()] => latches[next.index()].push(block),
                Some(&next) => {
                    forward_counts[next.index()] += 1;
                    if forward_counts[next.index()] == 1 {
                        path.push((next, self[next].terminator.successors().iter()));
                    }
                }
            }
        }
        (forward_counts, latches)
    }

    fn sorted_by_edges(&self, mut waiting: Vec<u32>) -> Vec<Block> {
        let positions = self.positions();
        let (mut ready, mut fall_through) = (BinaryHeap::new(), Some(Reverse((0, Block::ENTRY))));
        let mut order = Vec::with_capacity(self.order.len());
        while let Some(Reverse((_, block))) = fall_through.take().or_else(|| ready.pop()) {
            order.push(block);
            for &next in self[block].terminator.successors() {
                // A back edge finds nothing left to wait for.
                if waiting[next.index()] == 1 {
                    // A new block has no position, and goes as early as it can.
                    let next = Some(Reverse((positions[next.index()].wrapping_add(1), next)));
                    ready.extend(fall_through.min(next));
                    fall_through = fall_through.max(next);
                }
                waiting[next.index()] = waiting[next.index()].saturating_sub(1);
            }
        }
        order
    }

    /// For each block, the header of the innermost loop that holds it and does not start with it.
    fn enclosing_headers(&self, latches: &[SmallVec<[Block; 1]>]) -> Vec<Option<Block>> {
        let predecessors = self.predecessors();
        let mut enclosing = vec![None; self.block_count()];
        for &header in self.order.iter().rev() {
            let mut pending = latches[header.index()].to_vec();
            while let Some(block) = pending.pop() {
                match enclosing[block.index()] {
                    _ if block == header => {}
                    // An inner loop has this block, and is left through its own header.
                    Some(inner) => pending.push(inner),
                    None => {
                        enclosing[block.index()] = Some(header);
                        pending.extend(&predecessors[block]);
                    }
                }
            }
        }
        enclosing
    }

    fn with_loops_together(
        &self,
        enclosing: &[Option<Block>],
        latches: &[SmallVec<[Block; 1]>],
    ) -> Vec<Block> {
        let mut members = vec![Vec::new(); self.block_count()];
        let mut pending = Vec::new();
        for &block in self.order.iter().rev() {
            enclosing[block.index()]
                .map_or(&mut pending, |it| &mut members[it.index()])
                .push(block);
        }
        let mut order = Vec::with_capacity(self.order.len());
        while let Some(block) = pending.pop() {
            order.push(block);
            if !latches[block.index()].is_empty() {
                pending.append(&mut members[block.index()]);
            }
        }
        order
    }

    /// Where each block stands in the order.
    pub fn positions(&self) -> Vec<usize> {
        let mut positions = vec![usize::MAX; self.block_count()];
        for (position, block) in self.order.iter().enumerate() {
            positions[block.index()] = position;
        }
        positions
    }
}
