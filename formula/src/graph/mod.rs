//! Checked formulas as one graph of plain operations, in which equal work is one node.
//!
//! Nothing here is missing or of a doubtful type: a formula is a node for its value, and another
//! that says whether to ignore that. Each node comes after its operands.

mod builtins;
mod calls;
mod comparing;
mod division;
mod faults;
mod folding;
mod integers;
mod interval;
mod lower;
mod over_batch;
mod results;
mod rounding;
mod tables;
mod terms;
mod unknown;

use std::ops::Index;

use dsvm_compiler::scalar::{BinaryOp, Cond, MathFn, UnaryOp};
use foldhash::HashMap;
use smallvec::SmallVec;

pub use self::builtins::Builtin;
pub use self::faults::{Fault, Sensitive};
pub use self::integers::Integer;
pub use self::interval::Interval;
pub use self::lower::{Lowered, lower};
pub use self::results::Results;
use self::rounding::Roundings;
pub use self::terms::{Sort, Term};
use crate::schema::InputId;
use crate::source::{FormulaId, Signature};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a node's value is to the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Double,
    Long,
    /// 0 or 1.
    Flag,
    Text,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant(u64),
    Literal(Box<str>),
    Input(InputId),
    IsMissing(InputId),
    /// Its operand, once for each item.
    Spread,
    Arithmetic(BinaryOp),
    Unary(UnaryOp),
    Math(MathFn),
    /// On `Long`s, modulo 2^64. A divisor is never zero.
    Wrapping(BinaryOp),
    Compare(Cond),
    /// Whether its operand is among these constants, which are sorted.
    Member(Box<[NodeId]>),
    And,
    Or,
    Not,
    /// Its second operand if the first holds, else its third. The other's calls are not made.
    Select,
    Call(Box<(String, Signature)>),
    /// One number from the whole batch. It passes over NaN.
    Statistic(Statistic),
    /// The place of each item by its first operand. Of the others, a `Flag` says which items are
    /// missing, and a `Double` orders those whose first operands are equal.
    Rank(Ties),
    /// Whether another item has the same first operand, and another second.
    IsFalseTie,
    /// Its first operand. Using that where its second holds is a [`Fault`].
    Checked(Sensitive),
}

impl Op {
    /// Whether it must see every item before it gives anything.
    pub fn is_over_batch(&self) -> bool {
        matches!(self, Op::Statistic(_) | Op::Rank(_) | Op::IsFalseTie)
    }
}

/// The places of items that are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ties {
    /// All have that of the first, as in SQL's `RANK`.
    Shared,
    ByPosition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Statistic {
    Sum,
    Mean,
    Least,
    Greatest,
    Deviation,
}

pub type Operands = SmallVec<[NodeId; 3]>;

#[derive(Debug)]
pub struct Node {
    pub op: Op,
    pub kind: Kind,
    pub operands: Operands,
    /// Otherwise it has one value for the whole batch.
    pub is_per_item: bool,
    /// Whether computing it may call a user's function.
    pub has_calls: bool,
    /// Whether it is or depends on an [`Op::Checked`].
    pub has_checks: bool,
    /// The first formula that needed it.
    pub origin: FormulaId,
}

impl Node {
    /// Whether it matters if it is computed for an item whose branches do not lead to it.
    pub fn has_effects(&self) -> bool {
        self.has_calls || self.has_checks
    }
}

pub struct Graph {
    nodes: Vec<Node>,
    ids: HashMap<(Op, Kind, Operands), NodeId>,
    /// The dividend and the divisor of each [`Sort::Quotient`].
    quotients: Vec<[Term; 2]>,
    roundings: Roundings,
    /// The formula that is being added.
    pub origin: FormulaId,
}

impl Graph {
    pub fn new() -> Graph {
        Graph {
            nodes: Vec::new(),
            ids: HashMap::default(),
            quotients: Vec::new(),
            roundings: Roundings::default(),
            origin: FormulaId(0),
        }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + Clone + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// The node that was made after `id`.
    pub fn next(&self, id: NodeId) -> Option<NodeId> {
        Some(NodeId(id.0 + 1)).filter(|next| next.index() < self.len())
    }

    /// A node with no operands.
    pub fn leaf(&mut self, op: Op, kind: Kind, is_per_item: bool) -> NodeId {
        self.intern(op, kind, Operands::new(), is_per_item)
    }

    pub fn add(&mut self, op: Op, kind: Kind, operands: &[NodeId]) -> NodeId {
        if let Some(simpler) = self.fold(&op, kind, operands) {
            return simpler;
        }
        let is_per_item = match op {
            Op::Statistic(_) => false,
            Op::Spread => true,
            _ => operands.iter().any(|&operand| self[operand].is_per_item),
        };
        self.intern(op, kind, operands.into(), is_per_item)
    }

    fn intern(&mut self, op: Op, kind: Kind, operands: Operands, is_per_item: bool) -> NodeId {
        let has_calls = matches!(op, Op::Call(_)) || operands.iter().any(|&it| self[it].has_calls);
        let has_checks =
            matches!(op, Op::Checked(_)) || operands.iter().any(|&it| self[it].has_checks);
        *self.ids.entry((op, kind, operands)).or_insert_with_key(|(op, _, operands)| {
            let (op, operands) = (op.clone(), operands.clone());
            self.nodes.push(Node {
                op,
                kind,
                operands,
                is_per_item,
                has_calls,
                has_checks,
                origin: self.origin,
            });
            NodeId(self.nodes.len() as u32 - 1)
        })
    }

    pub fn constant(&mut self, kind: Kind, bits: u64) -> NodeId {
        self.leaf(Op::Constant(bits), kind, false)
    }

    pub fn number(&mut self, value: f64) -> NodeId {
        self.constant(Kind::Double, value.to_bits())
    }

    pub fn flag(&mut self, value: bool) -> NodeId {
        self.constant(Kind::Flag, value.into())
    }

    pub fn bits(&self, node: NodeId) -> Option<u64> {
        if let Op::Constant(bits) = self[node].op { Some(bits) } else { None }
    }

    pub fn arithmetic(&mut self, op: BinaryOp, lhs: NodeId, rhs: NodeId) -> NodeId {
        self.add(Op::Arithmetic(op), Kind::Double, &[lhs, rhs])
    }

    pub fn unary(&mut self, op: UnaryOp, operand: NodeId) -> NodeId {
        let kind = if op == UnaryOp::F64ToI64 { Kind::Long } else { Kind::Double };
        self.add(Op::Unary(op), kind, &[operand])
    }

    pub fn compare(&mut self, cond: Cond, lhs: NodeId, rhs: NodeId) -> NodeId {
        self.add(Op::Compare(cond), Kind::Flag, &[lhs, rhs])
    }

    pub fn and(&mut self, lhs: NodeId, rhs: NodeId) -> NodeId {
        self.add(Op::And, Kind::Flag, &[lhs.min(rhs), lhs.max(rhs)])
    }

    pub fn or(&mut self, lhs: NodeId, rhs: NodeId) -> NodeId {
        self.add(Op::Or, Kind::Flag, &[lhs.min(rhs), lhs.max(rhs)])
    }

    pub fn not(&mut self, operand: NodeId) -> NodeId {
        self.add(Op::Not, Kind::Flag, &[operand])
    }

    pub fn select(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        self.add(Op::Select, self[then].kind, &[condition, then, otherwise])
    }

    /// `node`, whose calls and checks are not made where `skip` holds. There it means nothing.
    pub fn unless(&mut self, skip: NodeId, node: NodeId) -> NodeId {
        let unused = match self[node].kind {
            _ if !self[node].has_effects() => return node,
            Kind::Text => self.leaf(Op::Literal("".into()), Kind::Text, false),
            kind => self.constant(kind, 0),
        };
        self.select(skip, unused, node)
    }

    /// A node with the value of `node` that some step writes into a column of its own.
    pub fn column(&mut self, node: NodeId) -> NodeId {
        let is_computed = self[node].is_per_item && !self[node].operands.is_empty();
        if is_computed { node } else { self.add(Op::Spread, self[node].kind, &[node]) }
    }

    /// Over items, a function runs on whole columns. Only its second operand may be one number.
    pub fn math(&mut self, function: MathFn, operands: &[NodeId]) -> NodeId {
        if let Some(simpler) = self.fold(&Op::Math(function), Kind::Double, operands) {
            return simpler;
        }
        let mut operands = Operands::from(operands);
        if operands.iter().any(|&operand| self[operand].is_per_item) {
            for at in 0..operands.len() {
                if at == 0 || self[operands[at]].is_per_item {
                    operands[at] = self.column(operands[at]);
                }
            }
        }
        self.add(Op::Math(function), Kind::Double, &operands)
    }
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}
