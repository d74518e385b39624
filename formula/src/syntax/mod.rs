//! Formula files to expressions.
//!
//! Expressions lie in one list, each after its operands. So no later stage recurses, and a sum of
//! any length is as easy as a short one.

mod lexer;
mod literal;
mod notation;
mod parser;
mod slips;

use std::ops::Range;

use dsvm_compiler::scalar::Cond;
use dsvm_compiler::source::Span;

pub use parser::parse;

/// What the files of one set of formulas say.
#[derive(Default)]
pub struct Syntax {
    pub exprs: Vec<Expr>,
    pub formulas: Vec<Formula>,
    pub imports: Vec<(String, Span)>,
}

pub struct Formula {
    pub name: String,
    pub name_span: Span,
    /// Its expressions, of which the last is the whole.
    pub exprs: Range<usize>,
}

impl Formula {
    pub fn root(&self) -> ExprId {
        ExprId(self.exprs.end - 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExprId(pub usize);

pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

pub enum ExprKind {
    /// With its exact value, if that is an integer.
    Number(f64, Option<i128>),
    Truth(bool),
    Text(String),
    Name(String),
    Negate(ExprId),
    Not(ExprId),
    Infix(Infix, [ExprId; 2]),
    /// Conditions and their values in turn, then the value if none holds.
    If(Vec<ExprId>),
    Call(String, Span, Vec<ExprId>),
    /// Only after `in`, and in tables.
    List(Vec<ExprId>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Infix {
    Or,
    And,
    Compare(Cond),
    In,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}
