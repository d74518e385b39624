//! SSA form. `docs/ir.md` gives its semantics.
//!
//! Basic blocks take parameters in place of phis. These invariants hold between passes, and [`check`]
//! tests them:
//! - every operand is defined on every path to its use, and that includes [proofs](proof);
//! - [`Function::order`] puts each block after its predecessors, back edges aside;
//! - a loop is entered by one jump, from its preheader to its header;
//! - only a [`Terminator::Jump`] passes arguments or leads to a block with several predecessors;
//! - constants and the addresses of regions stand in no block, and can be used anywhere.

mod check;
mod display;
mod dominators;
mod frame;
mod inst;
mod layout;
mod liveness;
mod loops;
mod predecessors;
mod proof;
mod replacements;

use std::ops::{Index, IndexMut};

use dsvm_compiler::bytecode::Region;
use dsvm_compiler::scalar::{BinaryOp, Class, Cond, UnaryOp};
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::target::Target;

pub use check::check;
pub use dominators::Dominators;
pub use frame::{Frame, RootRecord};
pub use inst::{Address, Call, Callee, InlinedCall, Inst, Site, Terminator, Terms, Test, Trap};
pub use liveness::{MOST_LIVE_BLOCKS, for_each_live_out};
pub use loops::{Loop, Nest};
pub use predecessors::Predecessors;
pub use proof::Proof;
pub use replacements::Replacements;

/// An instruction, and the value that it gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);

impl Block {
    pub const ENTRY: Block = Block(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A state of a function's blocks and edges. An analysis may be used only on the one that it describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision(u32);

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Values,
    /// An [`Inst::Edge`], if a branch leads here and something depends on its test.
    pub edge: Option<Proof>,
    pub insts: Vec<Value>,
    pub terminator: Terminator,
    /// The source of the terminator.
    pub site: Option<Site>,
    /// It is expected to run rarely.
    pub is_cold: bool,
    /// Vectors may be live in it.
    pub has_vectors: bool,
}

#[derive(Debug)]
pub struct Function {
    pub target: Target,
    /// In audit mode, the site to blame for an instruction that has none.
    pub audit: Option<Site>,
    revision: Revision,
    insts: Vec<Inst>,
    blocks: Vec<BlockData>,
    floating: HashMap<Inst, Value>,
    /// The source of each instruction, for line tables. One that a pass made has none.
    sites: Vec<Option<Site>>,
    /// The source of the instructions that are made next.
    pub current_site: Option<Site>,
    /// The reachable blocks, in the order of the machine code.
    pub order: Vec<Block>,
    pub frame: Frame,
    pub globals_bytes: u32,
    /// See [`dsvm_compiler::bytecode::Function::has_disjoint_spans`].
    pub has_disjoint_spans: bool,
    /// The calls that have been replaced by their callee's code.
    pub inlined_calls: Vec<Site>,
    /// How many lanes each vector has, and each store of one. A vector is made by the same instruction as a scalar.
    pub lanes: HashMap<Value, u8>,
    /// The back edges of the innermost loops that the vectoriser has looked at, and left scalar.
    pub scalar_loops: Vec<Site>,
}

impl Function {
    /// One that has only an empty entry block.
    pub fn new(target: Target) -> Function {
        Function {
            target,
            audit: None,
            revision: Revision(0),
            insts: vec![Inst::Always],
            blocks: vec![BlockData::default()],
            floating: HashMap::default(),
            sites: vec![None],
            current_site: None,
            order: vec![Block::ENTRY],
            frame: Frame::default(),
            globals_bytes: 0,
            has_disjoint_spans: false,
            inlined_calls: Vec::new(),
            lanes: HashMap::default(),
            scalar_loops: Vec::new(),
        }
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// Makes every earlier analysis unusable.
    pub fn begin_revision(&mut self) {
        self.revision.0 += 1;
    }

    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    /// Whether it has any, counting those that are no longer used.
    pub fn has_had_floats_or_calls(&self) -> bool {
        self.insts
            .iter()
            .any(|inst| matches!(inst, Inst::Call(_)) || inst.class().is_some_and(Class::is_float))
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// A new block, for which [`Function::lay_out`] finds a place.
    pub fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        Block(self.blocks.len() as u32 - 1)
    }

    /// A new block, last in the order.
    pub fn append_block(&mut self) -> Block {
        let block = self.new_block();
        self.order.push(block);
        block
    }

    /// A new block that only jumps to `target`, to be put on the edge that leads there.
    pub fn edge_to(&mut self, target: Block) -> Block {
        self.replace_edge_proof(target, Inst::Anchor);
        let edge = self.new_block();
        self[edge].terminator = Terminator::Jump(target, Values::new());
        self[edge].is_cold = self[target].is_cold;
        edge
    }

    /// Moves all of `next`, to which only `block` leads, to the end of `block`.
    pub fn absorb(&mut self, block: Block, next: Block) {
        let BlockData { insts, terminator, site, is_cold, .. } = std::mem::take(&mut self[next]);
        self[block].insts.extend(insts);
        self[block].terminator = terminator;
        self[block].site = site;
        self[block].is_cold |= is_cold && block != Block::ENTRY;
    }

    /// A value that the caller puts into a block, unless it is of a kind that stands in none.
    pub fn create(&mut self, inst: Inst) -> Value {
        let mut push = |inst| {
            self.insts.push(inst);
            self.sites.push(self.current_site);
            Value(self.insts.len() as u32 - 1)
        };
        match inst.is_floating() {
            true => *self.floating.entry(inst).or_insert_with_key(|inst| push(inst.clone())),
            false => push(inst),
        }
    }

    /// The same, for an instruction that stands for the same source as `original`.
    pub fn create_like(&mut self, original: Value, inst: Inst) -> Value {
        let value = self.create(inst);
        self.sites[value.index()] = self.sites[original.index()];
        value
    }

    pub fn site(&self, value: Value) -> Option<Site> {
        self.sites[value.index()]
    }

    pub fn append(&mut self, block: Block, inst: Inst) -> Value {
        let value = self.create(inst);
        if !self[value].is_floating() {
            self[block].insts.push(value);
        }
        value
    }

    /// Appends `lhs op rhs`.
    pub fn append_binary(&mut self, block: Block, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        self.append(block, Inst::Binary(op, self.class(lhs), lhs, rhs))
    }

    /// Appends `lhs op constant`, for an integer.
    pub fn append_with(&mut self, block: Block, op: BinaryOp, lhs: Value, constant: i64) -> Value {
        let rhs = self.constant(self.class(lhs), constant as u64);
        self.append_binary(block, op, lhs, rhs)
    }

    /// An integer as an `I64`, extended with its sign.
    pub fn append_extended(&mut self, block: Block, value: Value) -> Value {
        match self[value] {
            _ if self.class(value) == Class::I64 => value,
            Inst::Const(_, bits) => self.constant(Class::I64, bits),
            _ => self.append(block, Inst::Unary(UnaryOp::SignExtend, value)),
        }
    }

    pub fn append_param(&mut self, block: Block, class: Class) -> Value {
        let value = self.create(Inst::Param(class));
        self[block].params.push(value);
        value
    }

    pub fn constant(&mut self, class: Class, bits: u64) -> Value {
        self.create(Inst::Const(class, class.normalize(bits)))
    }

    pub fn region(&mut self, region: Region, offset: u32) -> Value {
        self.create(Inst::Region(region, offset))
    }

    /// The class of an instruction that gives a value.
    pub fn class(&self, value: Value) -> Class {
        self[value].class().expect("an operand gives a value")
    }

    /// The bits of `value`, if it is a constant.
    pub fn bits(&self, value: Value) -> Option<u64> {
        match self[value] {
            Inst::Const(_, bits) => Some(bits),
            _ => None,
        }
    }

    /// The test `lhs cond rhs`.
    pub fn test(&self, cond: Cond, lhs: Value, rhs: Value) -> Test {
        Test { cond, class: self.class(lhs), lhs, rhs }
    }

    /// The other operand and the constant, if `value` is `op` with a constant on its right.
    pub fn split(&self, op: BinaryOp, value: Value) -> Option<(Value, i64)> {
        match self[value] {
            Inst::Binary(found, _, lhs, rhs) | Inst::Divide(found, _, [lhs, rhs], _)
                if found == op =>
            {
                Some((lhs, self.bits(rhs)? as i64))
            }
            _ => None,
        }
    }

    /// Whether `at` is a variable among the globals or in the frame, which can be accessed anywhere.
    pub fn is_named(&self, at: Address) -> bool {
        matches!(self[at.base], Inst::Region(Region::Globals | Region::Frame, _))
            && at.index.is_none()
            && at.offset >= 0
            && at.proof == Proof::ALWAYS
    }

    /// What the jump that ends `block` passes.
    pub fn arguments(&self, block: Block) -> &[Value] {
        match &self[block].terminator {
            Terminator::Jump(_, arguments) => arguments,
            _ => &[],
        }
    }

    pub fn arguments_mut(&mut self, block: Block) -> &mut Values {
        match &mut self[block].terminator {
            Terminator::Jump(_, arguments) => arguments,
            _ => unreachable!("only a jump leads to a block that can have parameters"),
        }
    }

    /// Every instruction of `blocks`, in order.
    pub fn insts_of<'a>(&'a self, blocks: &'a [Block]) -> impl Iterator<Item = Value> + Clone + 'a {
        blocks.iter().flat_map(|&block| &self[block].insts).copied()
    }

    /// How many of the instructions of `block` become machine code, an audit's aside.
    pub fn size_of(&self, block: Block) -> usize {
        let is_free = |inst: &Inst| inst.is_only_proof() || matches!(inst, Inst::Recheck(..));
        self[block].insts.iter().filter(|&&value| !is_free(&self[value])).count()
    }

    pub fn has_calls(&self, blocks: &[Block]) -> bool {
        self.insts_of(blocks).any(|value| matches!(self[value], Inst::Call(_)))
    }

    /// Passes each operand in `block` through `map`.
    pub fn map_operands(&mut self, block: Block, mut map: impl FnMut(Value) -> Value) {
        let data = &mut self.blocks[block.index()];
        for value in &data.insts {
            self.insts[value.index()].map_operands(&mut map);
        }
        data.terminator.map_operands(map);
    }

    /// How many operands name each value.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut uses = vec![0; self.value_count()];
        let mut count = |operand: Value| uses[operand.index()] += 1;
        for &block in &self.order {
            self[block].insts.iter().for_each(|&value| self[value].for_each_operand(&mut count));
            self[block].terminator.for_each_operand(&mut count);
        }
        uses
    }

    pub fn predecessors(&self) -> Predecessors {
        Predecessors::new(self)
    }
}

impl BlockData {
    /// Every value that it defines, in order.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        let edge = self.edge.map(|proof| proof.0);
        self.params.iter().copied().chain(edge).chain(self.insts.iter().copied())
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value.index()]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl IndexMut<Block> for Function {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block.index()]
    }
}
