//! Checked formulas as one graph of plain operations, in which equal work is one node.
//!
//! Nothing here is missing or of a doubtful type: a formula is a node for its value, and another
//! that says whether to ignore that. Each node comes after its operands.

pub mod builtins;
mod calls;
mod collections;
mod comparing;
mod division;
mod everyday;
mod faults;
mod folding;
mod gating;
mod groups;
mod integers;
mod interval;
mod laziness;
mod lower;
mod merging;
mod models;
mod native;
mod over_batch;
mod results;
mod rounding;
mod staging;
mod tables;
mod terms;
mod text;
mod unknown;

use std::hash::{BuildHasher, Hash};
use std::ops::Index;
use std::sync::Arc;

use dsvm_compiler::scalar::{BinaryOp, Cond, MathFn, UnaryOp};
use foldhash::HashMap;
use foldhash::fast::FixedState;
use smallvec::SmallVec;

pub use self::builtins::Builtin;
pub use self::collections::{CollectionId, Declared, Holder, OfCollections};
pub use self::faults::{Fault, Sensitive};
pub use self::integers::Integer;
pub use self::interval::Interval;
pub use self::lower::{Lowered, lower};
pub use self::merging::{Audience, Draft, Path};
pub use self::models::{ModelCall, Supply};
pub use self::native::{Metric, Native};
pub use self::results::Results;
use self::rounding::Roundings;
pub use self::terms::{Sort, Term};
pub use self::text::OfText;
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
    /// The `param` at this position.
    Param(usize),
    /// Its operand, once for each item.
    Spread,
    Arithmetic(BinaryOp),
    Unary(UnaryOp),
    Math(MathFn),
    /// On `Long`s, modulo 2^64. A divisor is never zero.
    Wrapping(BinaryOp),
    Compare(Cond),
    /// Whether its operand is among these constants, which are sorted.
    Member(Box<[Op]>),
    And,
    Or,
    Not,
    /// Its second operand if the first holds, else its third. The other's calls are not made.
    Select,
    Call(Box<(String, Signature)>),
    Native(Native),
    Model(Arc<ModelCall>),
    /// One number from the whole batch. It passes over NaN. A quantile's fraction is a further operand.
    ///
    /// This and the next three may have a last operand, a `Long` that is each item's group. They then
    /// work on each group apart, give each item its group's result, and leave out those of group -1.
    Statistic(Statistic),
    /// The place of each item by its first operand. Of the others, a `Flag` says which items are
    /// missing, and a `Double` orders those whose first operands are equal.
    Rank(Ties),
    /// With the same operands, the position of the item beside each in that order, or -1.
    Neighbour(Side),
    /// Whether another item has the same first operand, and another second.
    IsFalseTie,
    /// Splits the groups that are its first operand by its second, a `Long`. Where its third holds,
    /// an item is alone. Groups are numbered from 0.
    Groups,
    /// Its first operand, for the item at the position that is its second.
    Gather,
    /// Its first operand. Using that where its second holds is a [`Fault`].
    Checked(Sensitive),
    /// In code that versions share, the operand that a [`Path`] has at this position. Only that one is computed.
    Choice(usize),
}

impl Op {
    /// Whether it must see every item before it gives anything.
    pub fn is_over_batch(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Statistic(_) | Rank(_) | Neighbour(_) | IsFalseTie | Groups | Gather | Model(_)
        )
    }

    /// Whether it is done only for the items whose branches lead to it, being costly or able to fail.
    pub fn is_call(&self) -> bool {
        matches!(self, Op::Call(_) | Op::Native(Native::Vectors(..)))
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
    Quantile,
}

/// Of an item, in an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Previous,
    Next,
}

pub type Operands = SmallVec<[NodeId; 3]>;

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub kind: Kind,
    pub operands: Operands,
    /// Otherwise it has one value for the whole batch.
    pub is_per_item: bool,
    /// Whether computing it may make a [call](Op::is_call).
    pub has_calls: bool,
    /// Whether it is or depends on an [`Op::Checked`].
    pub has_checks: bool,
    /// Whether it is a double that cannot be a fraction.
    pub is_whole: bool,
    /// The first formula that needed it.
    pub origin: FormulaId,
    pub site: Site,
    /// It makes a call that only some items' branches lead to, or uses one. See [`Graph::mark_lazy`].
    pub is_lazy: bool,
    pub audience: Audience,
}

/// A hash of the place in a formula that a node comes from, by which versions find the nodes they can share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site(u64);

impl Site {
    fn of(place: impl Hash) -> Site {
        Site(FixedState::default().hash_one(place))
    }
}

impl Node {
    /// Whether it is known without any step: a constant or an input.
    pub fn is_leaf(&self) -> bool {
        self.operands.is_empty() && !matches!(self.op, Op::Call(_) | Op::Native(_))
    }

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
    site: Site,
    /// The name of each origin.
    names: Vec<Box<str>>,
    pub collections: Vec<Declared>,
    /// The items that functions over the batch do not see, and the groups in which they see the others.
    hidden: Option<NodeId>,
    groups: Option<NodeId>,
}

impl Graph {
    pub fn new() -> Graph {
        Graph {
            nodes: Vec::new(),
            ids: HashMap::default(),
            quotients: Vec::new(),
            roundings: Roundings::default(),
            origin: FormulaId(0),
            site: Site::default(),
            names: Vec::new(),
            collections: Vec::new(),
            hidden: None,
            groups: None,
        }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + Clone + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// The name of the formula that first needed `id`.
    pub fn formula_of(&self, id: NodeId) -> &str {
        &self.names[self[id].origin.0]
    }

    /// Frees what only adding nodes needs.
    pub fn finish(mut self) -> Graph {
        self.nodes.shrink_to_fit();
        Graph {
            nodes: self.nodes,
            names: self.names,
            collections: self.collections,
            ..Graph::new()
        }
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
            Op::Statistic(_) => operands.iter().any(|&it| self[it].kind == Kind::Long),
            Op::Spread | Op::Model(_) => true,
            Op::Native(native) if native.collections().any(|it| self.declared(it).is_per_item) => {
                true
            }
            _ => operands.iter().any(|&operand| self[operand].is_per_item),
        };
        self.intern(op, kind, operands.into(), is_per_item)
    }

    fn intern(&mut self, op: Op, kind: Kind, operands: Operands, is_per_item: bool) -> NodeId {
        let has_calls = op.is_call() || operands.iter().any(|&it| self[it].has_calls);
        let has_checks =
            matches!(op, Op::Checked(_)) || operands.iter().any(|&it| self[it].has_checks);
        let is_whole = kind == Kind::Double && self.gives_whole_number(&op, &operands);
        *self.ids.entry((op, kind, operands)).or_insert_with_key(|(op, _, operands)| {
            let (op, operands) = (op.clone(), operands.clone());
            self.nodes.push(Node {
                op,
                kind,
                operands,
                is_per_item,
                has_calls,
                has_checks,
                is_whole,
                origin: self.origin,
                site: self.site,
                is_lazy: false,
                audience: Audience::default(),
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
        let is_computed = self[node].is_per_item && !self[node].is_leaf();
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
