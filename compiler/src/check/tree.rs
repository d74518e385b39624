//! The checked tree: what the checker hands to the emitter.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::Test;
use super::editing::Notes;
use super::types::{Qualified, TypeId, Types};
use crate::bytecode::{Failure, FunctionId, Import, ImportId, Inlining};
use crate::host::HostSignature;
use crate::scalar::{BinaryOp, Class, Cond, MathFn, UnaryOp};
use crate::service::Shape;
use crate::source::Span;
use crate::symbols::Global;

#[derive(Debug, Default)]
pub struct Program {
    pub types: Types,
    pub imports: Vec<Import>,
    pub globals_bytes: u32,
    pub initial_globals: Vec<(u32, Vec<u8>)>,
    pub initializer: Option<FunctionId>,
    pub global_roots: Vec<Range<u32>>,
    pub shapes: Vec<Shape>,
    pub globals: Vec<Global>,
    /// The offsets of the `const` globals that hold a list, a map or a `Ref`.
    pub frozen_globals: HashSet<u32>,
    /// The host's structs that the program uses, by name.
    pub host_structs: HashMap<String, TypeId>,
    /// The names of the host's constants and enums that it uses.
    pub host_values: BTreeSet<String>,
    /// The bytes of all string literals.
    pub data: Vec<u8>,
    pub tests: Vec<Test>,
    pub notes: Notes,
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub span: Span,
    /// The closing brace.
    pub end: Span,
    /// How many of the locals, from the first on, are parameters.
    pub param_count: usize,
    pub result: TypeId,
    pub locals: Vec<Local>,
    pub body: Vec<Stmt>,
    pub is_library: bool,
    /// Whether it is a built-in method that changes the list, the map or the span that comes first.
    pub changes_its_object: bool,
    pub inlining: Inlining,
    pub for_host: Option<HostSignature>,
}

/// Locals are numbered in the order of their declarations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalId(pub u32);

impl LocalId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug)]
pub struct Local {
    pub ty: TypeId,
    /// Its bits, if it is a `const` number with a constant initialiser.
    pub constant: Option<u64>,
    pub name: Option<LocalName>,
    pub is_const: bool,
    /// Whether it is a pointer that was not null when it was bound.
    pub is_reference: bool,
    /// Whether it belongs to an [`ExprKind::Let`], and not to a declaration.
    pub is_temporary: bool,
    pub address_taken: bool,
    /// The first local declared after this one's scope closed. That one may reuse its register.
    pub scope_end: LocalId,
    /// The statement with which its scope ends.
    pub last_statement: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum LocalName {
    Written(Span),
    /// It is `this`, in the function whose name stands here.
    This(Span),
}

#[derive(Debug)]
pub enum Stmt {
    Expr(Expr),
    /// Gives a local its first value: zero if there is none.
    Declare(LocalId, Option<Expr>, Span),
    If {
        arms: Vec<Arm>,
        otherwise: Vec<Stmt>,
    },
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    Break(Span),
    Continue(Span),
    Return(Option<Expr>, Span),
    /// The handler starts by taking the failure's message.
    Try {
        body: Vec<Stmt>,
        handler: Vec<Stmt>,
    },
    /// Gives the global at this offset, which is all zeros, its first value.
    Initialize(u32, Expr),
}

#[derive(Debug)]
pub struct Arm {
    /// Runs before the condition. What it declares is in scope in the later arms too.
    pub setup: Vec<Stmt>,
    pub condition: Expr,
    pub body: Vec<Stmt>,
}

#[derive(Debug)]
pub struct Loop {
    pub condition: Expr,
    pub step: Option<Expr>,
    pub body: Vec<Stmt>,
    pub tests_first: bool,
    pub span: Span,
}

#[derive(Debug)]
pub struct Switch {
    pub value: Expr,
    /// Each case's value, as it lies in a register, and its section. Sorted by value.
    pub cases: Vec<(i64, usize)>,
    pub default: Option<usize>,
    /// The runs of statements between labels. Each falls through into the next.
    pub sections: Vec<Vec<Stmt>>,
    /// Gives a value to each local whose declaration a jump to a label can skip.
    pub defaults: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: TypeId,
    pub span: Span,
    /// Whether evaluating it may assign to a local, so that earlier reads must be copied.
    pub assigns: bool,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// A number or a null pointer, as it lies in a register.
    Constant(u64),
    /// Text in [`Program::data`].
    Text {
        offset: u32,
        length: u32,
    },
    Read(Place),
    AddressOf(Place),
    /// A span of a whole array.
    SpanOf(Place),
    /// The span whose address is at `place`. Its length is the integer of this type that lies this
    /// many bytes on. `too_long` is the message if that is more than an `int` holds.
    HostSpan {
        place: Box<Place>,
        length: (i32, TypeId),
        too_long: Box<Expr>,
    },
    Length(Box<Expr>),
    /// Part of a span: the span, the start and the end.
    Slice(Box<[Expr; 3]>),
    /// A value put through each step in turn. With no steps, the same bits under another type.
    Chain(Box<Expr>, Vec<Step>),
    Not(Box<Expr>),
    /// `&&` if `all`, otherwise `||`.
    Logical {
        all: bool,
        operands: Vec<Expr>,
    },
    /// The arms are stored last first.
    Conditional {
        arms: Vec<(Expr, Expr)>,
        otherwise: Box<Expr>,
    },
    Sequence(Vec<Expr>),
    Assign(Box<Place>, Box<Expr>),
    /// Stores `value`, whose first operand is [`ExprKind::Current`].
    Update {
        place: Box<Place>,
        value: Box<Expr>,
        yields_old: bool,
    },
    /// A value, after each of these effects has had it as its first operand, [`ExprKind::Current`].
    With(Box<Expr>, Vec<Expr>),
    /// The second expression, once the local has the value of the first.
    Let(LocalId, Box<[Expr; 2]>),
    /// What the enclosing update or [`ExprKind::With`] is about.
    Current,
    Call(CallTarget, Vec<Expr>),
    /// Raises an error with this text.
    Fail(Failure, Box<Expr>),
    /// The address of an object that this import allocates, with this value unless it is zero.
    New(ImportId, Option<Box<Expr>>),
    /// The address of a copy of a value, in the frame.
    Spill(Box<Expr>),
    /// A struct or an array: zero, then these values at these offsets. Then `prepare` gives it
    /// the lists and maps that it still lacks.
    Aggregate {
        parts: Vec<(u32, Expr)>,
        prepare: Option<ImportId>,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum CallTarget {
    Script(FunctionId),
    Import(ImportId),
}

#[derive(Clone, Debug)]
pub enum Step {
    Unary(UnaryOp),
    /// The span is that of the whole operation, for a trap to point at.
    Binary(BinaryOp, Class, Expr, Span),
    Compare(Cond, Class, Expr),
    Math(MathFn, Option<Expr>),
}

/// Somewhere that a value is kept.
#[derive(Clone, Debug)]
pub struct Place {
    pub root: Root,
    pub path: Vec<Projection>,
    pub ty: TypeId,
    pub is_const: bool,
    /// Whether a call of the host may move or free it, so that its address must not be kept.
    pub may_move: bool,
    /// The host's enum, if it may hold no other values.
    pub valid: Option<Box<ValidValues>>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct ValidValues {
    pub name: Rc<str>,
    pub values: Rc<[i32]>,
}

#[derive(Clone, Debug)]
pub enum Root {
    Local(LocalId),
    /// At this offset among the globals.
    Global(u32),
    Pointer(Box<Expr>),
    /// The elements of a span. The path starts with the index.
    Span(Box<Expr>),
    /// A struct or an array that is the result of an expression.
    Temporary(Box<Expr>),
    /// The elements of a list, or the entries of a map. The path starts with the index.
    List(Box<Expr>),
    /// A new last element of a list, for which `grow` makes room.
    Append {
        list: Box<Expr>,
        grow: ImportId,
    },
    /// The value whose address `lookup` gives, for a map and the address of a key.
    Entry {
        map: Box<Expr>,
        key: Box<Expr>,
        lookup: ImportId,
    },
}

#[derive(Clone, Debug)]
pub enum Projection {
    Field(u32),
    /// `length` is missing for a span.
    Index {
        index: Expr,
        length: Option<u32>,
        stride: u32,
        span: Span,
    },
}

impl Step {
    pub fn operand(&self) -> Option<&Expr> {
        match self {
            Step::Unary(_) => None,
            Step::Binary(_, _, operand, _) | Step::Compare(_, _, operand) => Some(operand),
            Step::Math(_, operand) => operand.as_ref(),
        }
    }
}

impl Place {
    /// The local that this is the whole of.
    pub fn as_local(&self) -> Option<LocalId> {
        match self.root {
            Root::Local(local) if self.path.is_empty() => Some(local),
            _ => None,
        }
    }

    /// The index expressions of the path, in order.
    pub fn indices(&self) -> impl Iterator<Item = &Expr> {
        self.path.iter().filter_map(|projection| match projection {
            Projection::Field(_) => None,
            Projection::Index { index, .. } => Some(index),
        })
    }

    /// Whether finding the place has no effect and cannot fail.
    pub fn is_fixed(&self) -> bool {
        let is_inside = |projection: &Projection| match projection {
            Projection::Field(_) => true,
            Projection::Index { index, length, .. } => {
                index.bits().zip(*length).is_some_and(|(index, length)| index < length.into())
            }
        };
        matches!(self.root, Root::Local(_) | Root::Global(_)) && self.path.iter().all(is_inside)
    }

    /// Whether finding the place may assign to a local.
    pub fn assigns(&self) -> bool {
        let root = match &self.root {
            Root::Local(_) | Root::Global(_) => false,
            Root::Pointer(base) | Root::Span(base) | Root::Temporary(base) => base.assigns,
            Root::List(list) | Root::Append { list, .. } => list.assigns,
            Root::Entry { map, key, .. } => map.assigns || key.assigns,
        };
        root || self.indices().any(|index| index.assigns)
    }
}

impl Expr {
    pub fn new(kind: ExprKind, ty: TypeId, span: Span) -> Expr {
        let any = |exprs: &[Expr]| exprs.iter().any(|expr| expr.assigns);
        let assigns = match &kind {
            ExprKind::Constant(_) | ExprKind::Text { .. } | ExprKind::Current => false,
            ExprKind::Read(place) | ExprKind::AddressOf(place) | ExprKind::SpanOf(place) => {
                place.assigns()
            }
            ExprKind::HostSpan { place, .. } => place.assigns(),
            ExprKind::Length(inner)
            | ExprKind::Not(inner)
            | ExprKind::Fail(_, inner)
            | ExprKind::Spill(inner) => inner.assigns,
            ExprKind::New(_, value) => value.as_ref().is_some_and(|value| value.assigns),
            ExprKind::With(first, effects) => first.assigns || any(effects),
            ExprKind::Slice(parts) => any(&parts[..]),
            ExprKind::Let(_, parts) => any(&parts[..]),
            ExprKind::Chain(first, steps) => {
                first.assigns || steps.iter().filter_map(Step::operand).any(|rhs| rhs.assigns)
            }
            ExprKind::Logical { operands, .. }
            | ExprKind::Sequence(operands)
            | ExprKind::Call(_, operands) => any(operands),
            ExprKind::Conditional { arms, otherwise } => {
                otherwise.assigns || arms.iter().any(|(test, value)| test.assigns || value.assigns)
            }
            ExprKind::Assign(place, value) | ExprKind::Update { place, value, .. } => {
                place.as_local().is_some() || place.assigns() || value.assigns
            }
            ExprKind::Aggregate { parts, .. } => parts.iter().any(|(_, part)| part.assigns),
        };
        Expr { kind, ty, span, assigns }
    }

    pub fn constant(bits: u64, ty: TypeId, span: Span) -> Expr {
        Expr::new(ExprKind::Constant(bits), ty, span)
    }

    pub fn error(span: Span) -> Expr {
        Expr::constant(0, TypeId::ERROR, span)
    }

    pub fn read(place: Place) -> Expr {
        let (ty, span) = (place.ty, place.span);
        Expr::new(ExprKind::Read(place), ty, span)
    }

    pub fn is_error(&self) -> bool {
        self.ty == TypeId::ERROR
    }

    /// Whether it is plainly no more than arithmetic on variables and constants.
    pub fn is_simple(&self) -> bool {
        match &self.kind {
            ExprKind::Constant(_) | ExprKind::Text { .. } | ExprKind::Current => true,
            ExprKind::Read(place) => place.is_fixed(),
            ExprKind::Chain(first, steps) => {
                first.is_simple() && steps.iter().filter_map(Step::operand).all(Expr::is_simple)
            }
            _ => false,
        }
    }

    /// Stands for some variable of type `ty`, to ask what that would convert to.
    pub fn placeholder(ty: Qualified) -> Expr {
        Expr::read(Place::new(Root::Global(0), ty, Span::default()))
    }

    /// Whether it names memory that outlasts the expression.
    pub fn is_lvalue(&self) -> bool {
        match &self.kind {
            ExprKind::Read(place) => !matches!(place.root, Root::Temporary(_)),
            ExprKind::Conditional { arms, otherwise } => {
                otherwise.is_lvalue() && arms.iter().all(|(_, arm)| arm.is_lvalue())
            }
            _ => false,
        }
    }

    /// Whether it names memory that must not change. A new value that nothing else holds may.
    pub fn is_const_place(&self) -> bool {
        match &self.kind {
            ExprKind::Read(Place { root: Root::Temporary(value), .. }) => !matches!(
                value.kind,
                ExprKind::Call(..) | ExprKind::Aggregate { .. } | ExprKind::Let(..)
            ),
            ExprKind::Read(place) => place.is_const || place.valid.is_some(),
            ExprKind::Conditional { arms, otherwise } => {
                otherwise.is_const_place() || arms.iter().any(|(_, arm)| arm.is_const_place())
            }
            _ => false,
        }
    }

    /// The same value at `span`, if it is made of a few numbers and texts.
    pub fn copy_if_constant(&self, span: Span) -> Option<Expr> {
        const MOST_PARTS: usize = 16;
        self.copy_within(&mut { MOST_PARTS }, span)
    }

    fn copy_within(&self, parts_left: &mut usize, span: Span) -> Option<Expr> {
        *parts_left = parts_left.checked_sub(1)?;
        let kind = match self.kind {
            ExprKind::Constant(bits) => ExprKind::Constant(bits),
            ExprKind::Text { offset, length } => ExprKind::Text { offset, length },
            ExprKind::Aggregate { ref parts, prepare } => {
                let copy = |(offset, part): &(u32, Expr)| {
                    Some((*offset, part.copy_within(parts_left, span)?))
                };
                ExprKind::Aggregate {
                    parts: parts.iter().map(copy).collect::<Option<_>>()?,
                    prepare,
                }
            }
            ExprKind::Read(Place { root: Root::Temporary(ref literal), ref path, .. })
                if path.is_empty() =>
            {
                return literal.copy_within(parts_left, span);
            }
            _ => return None,
        };
        Some(Expr::new(kind, self.ty, span))
    }

    /// The bits, if this is a constant.
    pub fn bits(&self) -> Option<u64> {
        match self.kind {
            ExprKind::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// The value, if this is an integer constant.
    pub fn integer(&self) -> Option<i128> {
        let (bits, int) = (self.bits()?, self.ty.int()?);
        Some(match int.is_signed() {
            true => (bits as i64).into(),
            false => (bits & (u64::MAX >> (64 - int.bits()))).into(),
        })
    }

    /// This value put through `step`, giving a `ty`. Constants are folded.
    pub fn then(self, step: Step, ty: TypeId) -> Expr {
        if let Some(bits) = self.bits().and_then(|bits| fold(bits, &step)) {
            return Expr::constant(bits, ty, self.span);
        }
        let assigns = self.assigns || step.operand().is_some_and(|operand| operand.assigns);
        let span = self.span;
        let kind = match self.kind {
            ExprKind::Chain(first, mut steps) => {
                steps.push(step);
                ExprKind::Chain(first, steps)
            }
            _ => ExprKind::Chain(Box::new(self), vec![step]),
        };
        Expr { kind, ty, span, assigns }
    }

    /// The same bits as a value, never a place, of type `ty`.
    pub fn retyped(self, ty: TypeId) -> Expr {
        match self.kind {
            ExprKind::Constant(_) | ExprKind::Text { .. } => Expr { ty, ..self },
            ExprKind::Chain(..) => Expr { ty, ..self },
            _ => {
                let (span, assigns) = (self.span, self.assigns);
                Expr { kind: ExprKind::Chain(Box::new(self), Vec::new()), ty, span, assigns }
            }
        }
    }

    /// The same, standing at `span`.
    pub fn at(self, span: Span) -> Expr {
        Expr { span, ..self }
    }
}

fn fold(bits: u64, step: &Step) -> Option<u64> {
    match step {
        Step::Unary(op) => Some(op.eval(bits)),
        Step::Binary(op, class, rhs, _) => op.eval(*class, bits, rhs.bits()?),
        Step::Compare(cond, class, rhs) => Some(cond.eval(*class, bits, rhs.bits()?).into()),
        Step::Math(function, None) => Some(function.eval(bits, bits)),
        Step::Math(function, Some(second)) => Some(function.eval(bits, second.bits()?)),
    }
}
