//! The graph as steps to run.
//!
//! A batch takes one *pass*, and another after each function that must see all of it. A pass goes
//! over the items a *tile* at a time, so that what one step hands the next stays in the cache. Most
//! steps are loops in a script that is written here, and which the JIT turns into vector code. A
//! maths function, a lookup or a product of embeddings is a step of its own, over a whole column.

mod demand;
mod frame;
mod names;
mod schedule;
mod script;
mod spelling;
mod storage;

use std::ops::Range;

use dsvm_compiler::scalar::MathFn;

use self::demand::Demand;
pub use self::frame::{Feed, HEADER, Word};
use self::schedule::{Schedule, Style};
pub use self::script::{PREFIX, Script};
pub use self::storage::{Home, SlotId, Storage, element_layouts};
use crate::Schema;
use crate::graph::{Audience, Graph, Native, NodeId, Op};

/// A pass whose steps hand each other nothing takes this many items at a time.
pub const LONGEST_TILE: usize = 4096;
/// Otherwise its tiles together have about this many values, but each has at least the next.
const TILED_VALUES: usize = 4096;
const SHORTEST_TILE: usize = 256;

pub struct Plan {
    pub graph: Graph,
    pub storage: Storage,
    pub passes: Vec<Pass>,
    /// The most items in a tile.
    pub tile: usize,
    /// Whether it may call a user's function.
    pub has_calls: bool,
    /// See [`Graph::has_costly_work`].
    pub has_costly_work: bool,
}

#[derive(Default)]
pub struct Pass {
    /// The statistics and ranks that the earlier passes have made possible, and then the request's values.
    pub once: Vec<(Step, Audience)>,
    pub for_items: Vec<(Step, Audience)>,
    /// The spans of the frame that its steps use. The first pass also has the request's values.
    pub feeds: Vec<(Word, Feed)>,
    /// How many of those, from the first, differ from tile to tile.
    pub moving_feeds: usize,
}

#[derive(Clone, Copy)]
pub enum Step {
    /// A position in [`Script::entries`].
    Script(usize),
    OverBatch(NodeId),
    Model(NodeId),
    Math(MathFn, NodeId),
    Native(Native, NodeId),
    Choose(NodeId),
}

impl Plan {
    /// A plan that leaves each of `results` in a column. The `observed` can be read afterwards too,
    /// if they were computed: none is a reason to call a user's function. The lazy nodes must be marked.
    ///
    /// `variant` goes into the script's names.
    pub fn new(
        schema: &Schema,
        graph: Graph,
        [results, observed]: [&[NodeId]; 2],
        variant: &str,
    ) -> (Plan, Script) {
        let demand = Demand::new(&graph, results, observed);
        let schedule = Schedule::new(&graph, &demand);
        let storage = Storage::new(&graph, schema, &demand, &schedule);
        let script = Script::write(schema, &graph, &demand, &schedule, &storage, variant);

        let (mut passes, mut entries) = (Vec::<Pass>::new(), 0..);
        for group in &schedule.groups {
            passes.resize_with(group.pass + 1, Pass::default);
            let pass = &mut passes[group.pass];
            let is_once = matches!(group.style, Style::OverBatch | Style::Request);
            let steps = if is_once { &mut pass.once } else { &mut pass.for_items };
            for &id in &group.nodes {
                let step = match (group.style, &graph[id].op) {
                    (_, Op::Choice(_)) => Step::Choose(id),
                    (_, Op::Model(_)) => Step::Model(id),
                    (Style::OverBatch, _) => Step::OverBatch(id),
                    (Style::Column, &Op::Math(function)) => Step::Math(function, id),
                    (Style::Column, &Op::Native(native)) => Step::Native(native, id),
                    _ if id == group.nodes[0] => Step::Script(entries.next().unwrap_or_default()),
                    _ => break,
                };
                steps.push((step, graph[id].audience));
            }
        }
        for (pass, groups) in
            schedule.groups.chunk_by(|a, b| a.pass == b.pass).map(|it| (it[0].pass, it))
        {
            let nodes = groups.iter().flat_map(|group| &group.nodes).copied();
            let Pass { feeds, moving_feeds, .. } = &mut passes[pass];
            let is_fixed =
                |it: &(Word, Feed)| matches!(it.1, Feed::Slot(id) if !storage.slots[id.0].is_whole);
            *feeds = storage.feeds_for(&graph, &demand, nodes);
            feeds.sort_by_key(is_fixed);
            *moving_feeds = feeds.partition_point(|it| !is_fixed(it));
        }
        passes[0].feeds.extend(storage.frame.request_values.iter().copied());
        let tile = match storage.slots.iter().filter(|slot| !slot.is_whole).count() {
            0 => LONGEST_TILE,
            slots => (TILED_VALUES / slots.next_power_of_two()).clamp(SHORTEST_TILE, LONGEST_TILE),
        };
        let has_calls = demand.needed(&graph).any(|node| matches!(graph[node].op, Op::Call(_)));
        let has_costly_work = graph.has_costly_work();
        (Plan { graph: graph.finish(), storage, passes, tile, has_calls, has_costly_work }, script)
    }

    /// The slot of a node that the scorer itself reads or writes for each item.
    pub fn slot(&self, node: NodeId) -> SlotId {
        let Some(Home::Slot(_, slot)) = self.storage.home(node) else {
            unreachable!("{node:?} has no slot")
        };
        slot
    }

    /// Where the values for `items` lie in that slot.
    pub fn part(&self, node: NodeId, items: &Range<usize>) -> Range<usize> {
        if self.storage.slots[self.slot(node).0].is_whole { items.clone() } else { 0..items.len() }
    }

    /// The word of one that it writes for the request.
    pub fn word(&self, node: NodeId) -> Word {
        let Some(Home::Word(word)) = self.storage.home(node) else {
            unreachable!("{node:?} has no word")
        };
        word
    }
}
