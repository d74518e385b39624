//! Loop-closed SSA form: every value that leaves a loop passes through a block parameter, so that a
//! copy of the loop can supply it just as well.

use foldhash::HashMap;

use crate::ir::{Block, Function, Loop, Nest, Value};
use crate::opt::memory::Aliasing;

/// The blocks outside a loop to which it branches.
pub fn exits(function: &Function, nest: &Nest, of: &Loop) -> Vec<Block> {
    let successors =
        nest.blocks(of).iter().flat_map(|&block| function[block].terminator.successors());
    successors.copied().filter(|&next| !nest.contains(of, next)).collect()
}

/// Afterwards each exit of the loops at `headers`, which are innermost, is a block that only jumps
/// on, and nothing else outside such a loop uses a value from within. Gives the new analyses:
/// an address of a local that has passed through a parameter is a pointer like any other.
pub fn close(function: &mut Function, nest: &Nest, headers: &[Block]) -> (Nest, Aliasing) {
    for of in headers.iter().filter_map(|&header| nest.loop_at(header)) {
        for &block in nest.blocks(of) {
            let mut terminator = std::mem::take(&mut function[block].terminator);
            for next in terminator.successors_mut().iter_mut().filter(|it| !nest.contains(of, **it))
            {
                *next = function.edge_to(*next);
            }
            function[block].terminator = terminator;
        }
    }
    function.lay_out();
    let nest = Nest::new(function);
    Closing::new(function, &nest, headers).run(function);
    function.begin_revision();
    (Nest::new(function), Aliasing::new(function))
}

struct Closing<'a> {
    nest: &'a Nest,
    /// For each block of these loops, and each exit, the header.
    owners: HashMap<Block, Block>,
    /// For each loop, the first blocks beyond its exits that it dominates.
    frontiers: HashMap<Block, Vec<Block>>,
    params: HashMap<(Block, Value), Value>,
    /// The parameters in the order of their making, which is that of their arguments.
    made: Vec<(Block, Value)>,
}

impl<'a> Closing<'a> {
    fn new(function: &Function, nest: &'a Nest, headers: &[Block]) -> Closing<'a> {
        let mut owners = HashMap::default();
        for of in headers.iter().filter_map(|&header| nest.loop_at(header)) {
            let blocks = nest.blocks(of).iter().copied().chain(exits(function, nest, of));
            owners.extend(blocks.map(|block| (block, of.header)));
        }
        let mut frontiers: HashMap<Block, Vec<Block>> = HashMap::default();
        for &block in function.order[1..].iter().filter(|block| !owners.contains_key(block)) {
            if let Some(&header) = owners.get(&nest.dominators.parent(block)) {
                frontiers.entry(header).or_default().push(block);
            }
        }
        Closing { nest, owners, frontiers, params: HashMap::default(), made: Vec::new() }
    }

    fn run(mut self, function: &mut Function) {
        for block in function.order.clone() {
            let mut operands = Vec::new();
            function.map_operands(block, |operand| {
                operands.push(operand);
                operand
            });
            let seen: Vec<_> =
                operands.iter().map(|&it| self.seen_from(function, block, it)).collect();
            let mut seen = seen.into_iter();
            function.map_operands(block, |operand| seen.next().unwrap_or(operand));
        }
        let mut done = 0;
        while let Some(&(block, value)) = self.made.get(done) {
            for &from in &self.nest.predecessors[block] {
                let argument = self.seen_from(function, from, value);
                function.arguments_mut(from).push(argument);
            }
            done += 1;
        }
    }

    /// What stands for `value` in `block`. For a proof, that is the fact of having left the loop.
    fn seen_from(&mut self, function: &mut Function, block: Block, value: Value) -> Value {
        let owner = self.nest.home(value).and_then(|home| self.owners.get(&home));
        let Some(header) = owner.filter(|&owner| self.owners.get(&block) != Some(owner)) else {
            return value;
        };
        let mut frontier = self.frontiers[header].iter().copied();
        let gate = frontier.find(|&it| self.nest.dominators.dominates(it, block));
        let gate = gate.expect("the loop dominates the uses of its values");
        if function[value].class().is_none() {
            return function.anchor_at_start(gate).0;
        }
        *self.params.entry((gate, value)).or_insert_with(|| {
            self.made.push((gate, value));
            function.append_param(gate, function.class(value))
        })
    }
}
