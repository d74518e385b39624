//! Where the elements of an outgrown buffer have gone, for as long as a borrow still points into it.

use std::sync::Arc;

use dsvm_compiler::service::MapLayout;
use foldhash::HashMap;

use super::pages::Pages;

#[derive(Clone)]
pub enum Move {
    /// To the same positions in the buffer at this address.
    List(usize),
    /// To wherever the map with this header now has their keys.
    Map(usize, Arc<MapLayout>),
}

impl Move {
    fn target(&self) -> usize {
        let (Move::List(target) | Move::Map(target, _)) = self;
        *target
    }
}

/// By the start of the old buffer.
#[derive(Default)]
pub struct Moves(pub(super) HashMap<usize, Move>);

impl Moves {
    /// About how much memory this takes.
    pub fn bytes(&self) -> usize {
        self.0.capacity() * size_of::<(usize, Move)>()
    }

    /// The objects that the buffers which are marked lead to.
    pub(super) fn targets_of_marked(&self, pages: &Pages) -> Vec<usize> {
        let marked = self.0.iter().filter(|(buffer, _)| pages.is_marked(**buffer));
        let chain = |(_, first): (_, &Move)| {
            std::iter::successors(Some(first.target()), |target| {
                self.0.get(target).map(Move::target)
            })
        };
        marked.flat_map(chain).collect()
    }

    pub(super) fn forget_unmarked(&mut self, pages: &Pages) {
        self.0.retain(|&buffer, to| pages.is_marked(buffer) && pages.is_marked(to.target()));
        self.0.shrink_to_fit();
    }
}
