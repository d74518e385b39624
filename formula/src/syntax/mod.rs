//! Formula files to expressions.
//!
//! Expressions lie in one list, each after its operands. So no later stage recurses, and a sum of
//! any length is as easy as a short one.

mod lexer;
mod lines;
mod literal;
mod notation;
mod parser;
mod slips;

use std::ops::Range;
use std::sync::Arc;

use dsvm_compiler::scalar::Cond;
use dsvm_compiler::source::Span;

pub use lexer::{Kind, Token, tokenize};
pub use literal::{name as name_of, text as text_of};
pub use parser::{KEYWORDS, parse};

use crate::source::Scoring;

/// What the files of one set of formulas say.
#[derive(Default)]
pub struct Syntax {
    pub exprs: Vec<Expr>,
    pub formulas: Vec<Formula>,
    pub imports: Vec<(String, Span)>,
}

pub struct Formula {
    /// Unlike `written_name`, it is unique among those in force, and among the values below them.
    pub name: String,
    pub written_name: String,
    pub name_span: Span,
    pub role: Role,
    /// Its expressions, of which the last is the whole.
    pub written: Range<usize>,
    /// The same, once the calls of formulas' own functions are written out.
    pub exprs: Range<usize>,
    pub origin: Origin,
}

/// Where a formula comes from.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    /// 0 for the base, and then one more for each overlay.
    pub layer: usize,
    pub is_imported: bool,
}

#[derive(Clone, PartialEq)]
pub enum Role {
    Value,
    /// With the names of its parameters.
    Function(Vec<String>),
    /// A request's input that has a default, and perhaps a range.
    Param(f64, Option<[f64; 2]>),
    Drop,
}

impl Formula {
    pub fn root(&self) -> ExprId {
        ExprId(self.exprs.end - 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExprId(pub usize);

#[derive(Clone)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone)]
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
    /// A call of a model, once that has been read, and a value for each feature that it uses.
    Model(Arc<Scoring>, Vec<ExprId>),
    /// An argument such as `by=seller`.
    Named(String, ExprId),
    List(Vec<ExprId>),
    /// Keys and their values in turn.
    Map(Vec<ExprId>),
    Index([ExprId; 2]),
    /// The input of this name, which a formula has replaced.
    Input(String),
    /// The value that the request has for the `param` that this defines.
    Param,
    /// The argument at this position, in the body of a function.
    Argument(usize),
    /// A call that has been written out as this.
    Same(ExprId),
}

impl ExprKind {
    pub fn operands_mut(&mut self) -> &mut [ExprId] {
        use ExprKind::*;
        match self {
            Negate(one) | Not(one) | Named(_, one) | Same(one) => std::slice::from_mut(one),
            Infix(_, both) | Index(both) => both,
            If(all) | Call(_, _, all) | Model(_, all) | List(all) | Map(all) => all,
            Number(..) | Truth(_) | Text(_) | Name(_) | Input(_) | Param | Argument(_) => &mut [],
        }
    }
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
