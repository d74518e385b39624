//! Which items a function over the batch sees, and in which groups: `by=`, and the drops.

use dsvm_compiler::diagnostic::Diagnostic;
use dsvm_compiler::scalar::{BinaryOp, Cond, MathFn, UnaryOp};

use super::lower::Lowering;
use super::rounding::rounds_to_whole;
use super::{Graph, Interval, Kind, Native, NodeId, Op, Sensitive, Sort, Term};
use crate::syntax::{ExprId, ExprKind};

impl Graph {
    /// From now on, functions over the batch do not see the items for which `dropped` holds.
    pub fn hide(&mut self, dropped: NodeId) {
        if self.bits(dropped) != Some(0) {
            let [none, all] = [-1, 0].map(|it| self.long(it));
            (self.hidden, self.groups) = (Some(dropped), Some(self.select(dropped, none, all)));
        }
    }

    /// A column of `node` for a function over the batch. No call is made for an item that it does not see.
    pub fn seen(&mut self, node: NodeId) -> NodeId {
        let node = self.hidden.map_or(node, |hidden| self.unless(hidden, node));
        self.column(node)
    }

    /// `op` over the batch, in the groups that are in force.
    pub fn in_groups(&mut self, op: Op, kind: Kind, operands: &[NodeId]) -> NodeId {
        let mut columns: Vec<_> = operands.iter().map(|&it| self.seen(it)).collect();
        columns.extend(self.groups.map(|groups| self.column(groups)));
        self.add(op, kind, &columns)
    }

    /// What `make` makes while `groups` are in force.
    pub fn with_groups<T>(
        &mut self,
        groups: Option<NodeId>,
        make: impl FnOnce(&mut Graph) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.groups, groups);
        let made = make(self);
        self.groups = outer;
        made
    }

    /// The groups that are in force, split by each of `keys`.
    pub fn split_by(&mut self, keys: &[Term]) -> Option<NodeId> {
        let mut groups = self.groups;
        for &key in keys {
            for part in self.parts_of_key(key) {
                let whole = groups.unwrap_or_else(|| self.long(0));
                let columns = [self.column(whole), self.seen(part), self.seen(key.missing)];
                groups = Some(self.add(Op::Groups, Kind::Long, &columns));
            }
        }
        groups
    }

    /// Whether `op` gives a double that cannot be a fraction, such as `rank(x) - 1`.
    pub(super) fn gives_whole_number(&self, op: &Op, operands: &[NodeId]) -> bool {
        use BinaryOp::{Add, Max, Min, Mul, Sub};
        let are_whole = |operands: &[NodeId]| operands.iter().all(|&it| self[it].is_whole);
        match *op {
            Op::Constant(bits) => {
                f64::from_bits(bits).fract() == 0.0 || f64::from_bits(bits).is_nan()
            }
            Op::Math(function) if rounds_to_whole(function) => true,
            Op::Rank(_) | Op::Unary(UnaryOp::I64ToF64 | UnaryOp::U64ToF64) => true,
            Op::Arithmetic(Add | Sub | Mul | Min | Max)
            | Op::Unary(UnaryOp::NegF64 | UnaryOp::AbsF64)
            | Op::Math(MathFn::Fmod)
            | Op::Spread => are_whole(operands),
            Op::Checked(_) => are_whole(&operands[..1]),
            Op::Select => are_whole(&operands[1..]),
            _ => false,
        }
    }

    /// `Long`s that are all equal only for equal keys.
    fn parts_of_key(&mut self, key: Term) -> Vec<NodeId> {
        if key.sort == Sort::Text {
            return vec![self.add(Op::Native(Native::Intern), Kind::Long, &[key.value])];
        }
        let integer = self.integer(key);
        if [Interval::SIGNED, Interval::UNSIGNED].iter().any(|&it| integer.range.is_within(it)) {
            return vec![integer.bits];
        }
        let (nearest, scale) = (self.nearest(integer), self.number(2_f64.powi(62)));
        let high = self.arithmetic(BinaryOp::Div, nearest, scale);
        vec![integer.bits, self.unary(UnaryOp::F64ToI64, high)]
    }
}

impl Lowering<'_> {
    /// Text or an integer. One that is not exact, such as `x % 0`, is missing.
    pub fn key(&mut self, expr: ExprId) -> Option<Term> {
        let (term, graph) = (self.term(expr)?, &mut self.graph);
        let integer = match term.sort {
            Sort::Text => return Some(term),
            _ if term.is_integer() => graph.integer(term),
            _ if graph[term.value].is_whole => {
                let (size, limit) = (
                    graph.unary(UnaryOp::AbsF64, term.value),
                    graph.number(Interval::OF_DOUBLE.high as f64),
                );
                let (is_exact, is_wrong) =
                    (graph.compare(Cond::Lt, size, limit), graph.is_any_rounded(&[term.value]));
                let value = graph.checked(term.value, Sensitive::Equality, is_wrong, term.missing);
                graph.whole(value, Interval::OF_DOUBLE, is_exact)
            }
            _ => {
                let error = Diagnostic::error(
                    self.span(expr),
                    "a key is an integer or text, and this may be a fraction",
                );
                return self.refuse(error.help(
                    "declare an id as an integer; put a fraction in bands with `floor(x / width)`",
                ));
            }
        };
        let is_inexact = graph.not(integer.is_exact);
        Some(Term::of_integer(integer, graph.or(term.missing, is_inexact)))
    }

    /// The value of `by=`: a key, or a list of them.
    pub fn keys(&mut self, expr: ExprId) -> Option<Vec<Term>> {
        match self.parsed.kind(self.parsed.meant_by(expr)) {
            ExprKind::List(keys) => self.all(keys, Lowering::key),
            _ => self.key(expr).map(|key| vec![key]),
        }
    }
}
