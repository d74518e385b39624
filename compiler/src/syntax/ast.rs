//! The syntax tree.
//!
//! Whatever can repeat without nesting in the source (terms of a sum, `else if`, chained `?:`)
//! is a list here, so the tree's depth is bounded by the nesting limit and not by the file's size.
//! The nodes live in one arena, and are freed together.

use std::fmt;
use std::ops::RangeInclusive;

use crate::source::Span;

/// An identifier.
#[derive(Clone, Copy)]
pub struct Name<'s> {
    pub text: &'s str,
    pub span: Span,
}

impl fmt::Debug for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {:?}", self.text, self.span)
    }
}

/// Something at the top level of a file.
#[derive(Clone, Copy, Debug)]
pub enum Item<'s> {
    Declaration(Declaration<'s>),
    Function(Function<'s>),
}

/// A function's definition or, without a body, its prototype.
#[derive(Clone, Copy, Debug)]
pub struct Function<'s> {
    pub name: Name<'s>,
    pub result: Type<'s>,
    pub params: &'s [Type<'s>],
    pub body: Option<Block<'s>>,
}

/// `static const int a = 1, *b;`
#[derive(Clone, Copy, Debug)]
pub struct Declaration<'s> {
    pub storage: Storage,
    pub base: BaseType<'s>,
    pub variables: &'s [Variable<'s>],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Plain,
    Static,
    Typedef,
}

/// One name of a [`Declaration`].
#[derive(Clone, Copy, Debug)]
pub struct Variable<'s> {
    pub name: Name<'s>,
    pub shape: Shape<'s>,
    pub value: Option<Expr<'s>>,
}

/// A whole type, as in a cast or, with its name, a parameter.
#[derive(Clone, Copy, Debug)]
pub struct Type<'s> {
    pub base: BaseType<'s>,
    pub shape: Shape<'s>,
    pub name: Option<Name<'s>>,
    pub span: Span,
}

/// The part of a type that all names of a declaration share.
#[derive(Clone, Copy, Debug)]
pub struct BaseType<'s> {
    pub kind: BaseKind<'s>,
    pub is_const: bool,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum BaseKind<'s> {
    Void,
    Bool,
    Int(IntType),
    Float,
    Double,
    Auto,
    Named(Name<'s>),
    /// `span<T>`, `Map<K, V>`
    Generic(Name<'s>, &'s [Type<'s>]),
    /// `struct Tag`, with the fields if it is being defined.
    Struct(Option<Name<'s>>, Option<&'s [Declaration<'s>]>),
    /// `enum Tag`, with the constants if it is being defined.
    Enum(Option<Name<'s>>, Option<&'s [Enumerator<'s>]>),
}

#[derive(Clone, Copy, Debug)]
pub struct Enumerator<'s> {
    pub name: Name<'s>,
    pub value: Option<Expr<'s>>,
}

/// The part of a type that is written around the name: `*name[3][4]`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape<'s> {
    pub pointer: Option<Pointer>,
    pub dimensions: &'s [Dimension<'s>],
}

#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    /// `* const`: the pointer itself cannot change.
    pub is_const: bool,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Dimension<'s> {
    pub length: Option<Expr<'s>>,
    pub span: Span,
}

/// An integer type, by width and sign. `long` and `long long` are one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum IntType {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
}

impl IntType {
    pub const ALL: [IntType; 8] = {
        use IntType::*;
        [I8, U8, I16, U16, I32, U32, I64, U64]
    };

    pub const fn bits(self) -> u32 {
        8 << (self as u32 / 2)
    }

    pub const fn is_signed(self) -> bool {
        (self as u32).is_multiple_of(2)
    }

    pub fn range(self) -> RangeInclusive<i128> {
        match self.is_signed() {
            true => -(1 << (self.bits() - 1))..=(1 << (self.bits() - 1)) - 1,
            false => 0..=(1 << self.bits()) - 1,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Block<'s> {
    pub statements: &'s [Stmt<'s>],
    /// The closing brace.
    pub end: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Stmt<'s> {
    pub kind: StmtKind<'s>,
    /// All of a simple statement; the keyword of one that has a body.
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum StmtKind<'s> {
    Empty,
    Expr(Expr<'s>),
    Declaration(&'s Declaration<'s>),
    Block(Block<'s>),
    If {
        arms: &'s [(Expr<'s>, Stmt<'s>)],
        otherwise: Option<&'s Stmt<'s>>,
    },
    Loop(&'s Loop<'s>),
    ForEach(&'s ForEach<'s>),
    Switch(Expr<'s>, Block<'s>),
    /// `case value:`, or `default:` without a value.
    Case(Option<Expr<'s>>),
    Break,
    Continue,
    Return(Option<Expr<'s>>),
    Throw(Expr<'s>),
    Try(&'s Try<'s>),
}

/// `try { body } catch (string name) { handler }`
#[derive(Clone, Copy, Debug)]
pub struct Try<'s> {
    pub body: Stmt<'s>,
    /// Missing in `catch (...)`.
    pub caught: Option<Type<'s>>,
    pub handler: Stmt<'s>,
}

/// `for`, `while` or `do`.
#[derive(Clone, Copy, Debug)]
pub struct Loop<'s> {
    pub start: Option<Stmt<'s>>,
    pub condition: Option<Expr<'s>>,
    pub step: Option<Expr<'s>>,
    pub body: Stmt<'s>,
    /// False for `do`.
    pub tests_first: bool,
}

/// `for (T name : items)`
#[derive(Clone, Copy, Debug)]
pub struct ForEach<'s> {
    pub base: BaseType<'s>,
    /// `T &name`: the name stands for the element, and is not a copy.
    pub by_reference: bool,
    pub name: Name<'s>,
    /// The second name of `auto [key, value]`.
    pub value_name: Option<Name<'s>>,
    pub items: Expr<'s>,
    pub body: Stmt<'s>,
}

#[derive(Clone, Copy, Debug)]
pub struct Expr<'s> {
    pub kind: ExprKind<'s>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind<'s> {
    Literal(Literal<'s>),
    Name(&'s str),
    /// `Enum::Variant`
    Scoped(&'s [Name<'s>; 2]),
    Prefix(PrefixOp, &'s Expr<'s>),
    /// `++` or `--`, which is `Add` or `Sub`.
    Step {
        op: InfixOp,
        operand: &'s Expr<'s>,
        is_postfix: bool,
    },
    /// Operators applied from left to right, each to the result so far.
    Infix(&'s Expr<'s>, &'s [(InfixOp, Expr<'s>)]),
    /// `target = value`, or `target op= value`.
    Assign {
        op: Option<InfixOp>,
        target: &'s Expr<'s>,
        value: &'s Expr<'s>,
    },
    /// `a ? x : b ? y : otherwise`
    Conditional {
        arms: &'s [(Expr<'s>, Expr<'s>)],
        otherwise: &'s Expr<'s>,
    },
    Comma(&'s [Expr<'s>]),
    /// A cast or, when the operand is a list, a compound literal.
    Cast(&'s Type<'s>, &'s Expr<'s>),
    /// `new T`, perhaps with a list of values.
    New(&'s Type<'s>, Option<&'s Expr<'s>>),
    SizeOfType(&'s Type<'s>),
    SizeOf(&'s Expr<'s>),
    Call(&'s Expr<'s>, &'s [Expr<'s>]),
    Index(&'s Expr<'s>, &'s Expr<'s>),
    Member {
        object: &'s Expr<'s>,
        name: Name<'s>,
        is_arrow: bool,
    },
    /// `{1, .x = 2, [3] = 4}`
    List(&'s [Element<'s>]),
    /// `(1, 2)` after a type. It means what braces would, but is refused for a collection.
    RoundList(&'s [Element<'s>]),
}

#[derive(Clone, Copy, Debug)]
pub enum Literal<'s> {
    Bool(bool),
    Char(i8),
    Integer(u64, IntType),
    Float(f32),
    Double(f64),
    Text(&'s [u8]),
}

#[derive(Clone, Copy, Debug)]
pub struct Element<'s> {
    pub designators: &'s [Designator<'s>],
    pub value: Expr<'s>,
}

#[derive(Clone, Copy, Debug)]
pub enum Designator<'s> {
    Field(Name<'s>),
    Index(Expr<'s>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrefixOp {
    Plus,
    Negate,
    Not,
    Complement,
    Deref,
    AddressOf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum InfixOp {
    #[strum(to_string = "*")]
    Mul,
    #[strum(to_string = "/")]
    Div,
    #[strum(to_string = "%")]
    Rem,
    #[strum(to_string = "+")]
    Add,
    #[strum(to_string = "-")]
    Sub,
    #[strum(to_string = "<<")]
    Shl,
    #[strum(to_string = ">>")]
    Shr,
    #[strum(to_string = "<")]
    Lt,
    #[strum(to_string = "<=")]
    Le,
    #[strum(to_string = ">")]
    Gt,
    #[strum(to_string = ">=")]
    Ge,
    #[strum(to_string = "==")]
    Eq,
    #[strum(to_string = "!=")]
    Ne,
    #[strum(to_string = "&")]
    BitAnd,
    #[strum(to_string = "^")]
    BitXor,
    #[strum(to_string = "|")]
    BitOr,
    #[strum(to_string = "&&")]
    And,
    #[strum(to_string = "||")]
    Or,
}
