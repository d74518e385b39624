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

/// A name with its template arguments, if any are written.
#[derive(Clone, Copy, Debug)]
pub struct Segment<'s> {
    pub name: Name<'s>,
    pub arguments: Option<&'s [TemplateArgument<'s>]>,
}

/// `geometry::Box<int>::Corner`. After a leading `::`, the first name is empty.
pub type Path<'s> = &'s [Segment<'s>];

#[derive(Clone, Copy, Debug)]
pub enum TemplateArgument<'s> {
    /// A lone name is read as a type, though it may turn out to be a constant.
    Type(Type<'s>),
    Value(Expr<'s>),
    /// `int(int, double)`
    Signature(Type<'s>, &'s [Type<'s>]),
}

impl TemplateArgument<'_> {
    pub fn span(&self) -> Span {
        match self {
            TemplateArgument::Type(ty) | TemplateArgument::Signature(ty, _) => ty.span,
            TemplateArgument::Value(value) => value.span,
        }
    }
}

/// `typename T = int`, or `int N`.
#[derive(Clone, Copy, Debug)]
pub struct TemplateParameter<'s> {
    pub name: Name<'s>,
    /// The type of a parameter that is a constant.
    pub value_type: Option<BaseType<'s>>,
    pub default: Option<TemplateArgument<'s>>,
}

/// Something at the top level of a file or a namespace, or a member of a struct.
#[derive(Clone, Copy, Debug)]
pub enum Item<'s> {
    Declaration(Declaration<'s>),
    Function(Function<'s>),
    TypeTemplate(&'s TypeTemplate<'s>),
    Namespace(Name<'s>, &'s [Item<'s>]),
    /// `using namespace path;`
    Using(Path<'s>),
    Test(&'s Test<'s>),
    /// `test` before a definition, which only tests then have.
    ForTests(&'s Item<'s>),
}

/// `test "title" { ... }`
#[derive(Clone, Copy, Debug)]
pub struct Test<'s> {
    pub title: &'s str,
    /// Its statements, as a function whose name is all before them.
    pub function: Function<'s>,
    /// The bodies that it gives to functions of the host.
    pub stand_ins: &'s [Function<'s>],
}

/// `template <parameters> struct name { ... };`, or the same with `variant`.
#[derive(Clone, Copy, Debug)]
pub struct TypeTemplate<'s> {
    pub name: Name<'s>,
    pub parameters: &'s [TemplateParameter<'s>],
    pub definition: BaseType<'s>,
}

/// A function's definition or, without a body, its prototype.
#[derive(Clone, Copy, Debug)]
pub struct Function<'s> {
    /// For an operator, `operator+` and the like.
    pub name: Name<'s>,
    /// From its result to the end of its parameters and qualifiers.
    pub head: Span,
    pub template: &'s [TemplateParameter<'s>],
    pub result: Type<'s>,
    pub params: &'s [Type<'s>],
    /// The default arguments of the last parameters.
    pub defaults: &'s [Expr<'s>],
    pub body: Option<Block<'s>>,
    /// In a struct, whether it has no `this`.
    pub is_static: bool,
    /// Whether it leaves its object, or for a lambda the values that it captured, as they are.
    pub is_const: bool,
    pub never_returns: bool,
}

/// `[captures](parameters) { ... }`
#[derive(Clone, Copy, Debug)]
pub struct Lambda<'s> {
    /// How it captures what it does not list.
    pub default: Option<CaptureMode>,
    pub captures: &'s [Capture<'s>],
    pub function: Function<'s>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureMode {
    Value,
    Reference,
}

/// `name`, `&name` or `name = value`. `this` is by reference, and `*this` by value.
#[derive(Clone, Copy, Debug)]
pub struct Capture<'s> {
    pub name: Name<'s>,
    pub mode: CaptureMode,
    pub value: Option<Expr<'s>>,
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
    /// A name with template arguments, or with `::` in it.
    Path(Path<'s>),
    /// `decltype(expression)`
    TypeOf(&'s Expr<'s>),
    /// `struct Tag`, with the members if it is being defined.
    Struct(Option<Name<'s>>, Option<&'s [Item<'s>]>),
    /// `enum Tag`, with the constants if it is being defined.
    Enum(Option<Name<'s>>, Option<&'s EnumBody<'s>>),
    Variant(&'s Variant<'s>),
}

/// `variant name { alternative, ...; members }`
#[derive(Clone, Copy, Debug)]
pub struct Variant<'s> {
    pub name: Name<'s>,
    pub alternatives: &'s [Alternative<'s>],
    pub members: &'s [Item<'s>],
}

#[derive(Clone, Copy, Debug)]
pub struct Alternative<'s> {
    pub name: Name<'s>,
    pub members: &'s [Item<'s>],
}

#[derive(Clone, Copy, Debug)]
pub struct EnumBody<'s> {
    /// `enum class`
    pub is_scoped: bool,
    /// `: uint8_t`
    pub storage: Option<BaseType<'s>>,
    pub constants: &'s [Enumerator<'s>],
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
    pub reference: Option<Reference>,
    /// That of the `&`, or else of what stands in its place.
    pub span: Span,
    pub dimensions: &'s [Dimension<'s>],
}

#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    /// `* const`: the pointer itself cannot change.
    pub is_const: bool,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference {
    /// `&`
    Plain,
    /// `&&`, which also takes a temporary.
    Forwarding,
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
    /// `auto [a, b] = value;`
    Unpack(&'s Binder<'s>, Expr<'s>),
    Block(Block<'s>),
    If {
        arms: &'s [(Condition<'s>, Stmt<'s>)],
        otherwise: Option<&'s Stmt<'s>>,
    },
    Loop(&'s Loop<'s>),
    ForEach(&'s ForEach<'s>),
    Switch(Expr<'s>, Block<'s>),
    /// `case value:`, or `default:` without a label.
    Case(Option<&'s CaseLabel<'s>>),
    Break,
    Continue,
    Return(Option<Expr<'s>>),
    Throw(Expr<'s>),
    Try(&'s Try<'s>),
    /// A statement with a syntax error, and the parts of it that could be read.
    Broken(&'s [Stmt<'s>]),
}

/// `(test)` or `(setup; test)`. In `(auto x = value)`, the test is `x`.
#[derive(Clone, Copy, Debug)]
pub struct Condition<'s> {
    pub setup: Option<&'s Stmt<'s>>,
    pub test: Expr<'s>,
}

#[derive(Clone, Copy, Debug)]
pub struct CaseLabel<'s> {
    pub value: Expr<'s>,
    /// The name in `case Shape::Circle circle:`.
    pub binding: Option<Name<'s>>,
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

/// `T name`, `T &name` or `auto [first, second]`.
#[derive(Clone, Copy, Debug)]
pub struct Binder<'s> {
    pub base: BaseType<'s>,
    /// Whether the names stand for the value or its parts, and are not copies.
    pub by_reference: bool,
    pub names: &'s [Name<'s>],
    /// Whether the names stand in brackets.
    pub unpacks: bool,
}

/// `for (binder : items)`
#[derive(Clone, Copy, Debug)]
pub struct ForEach<'s> {
    pub binder: Binder<'s>,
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
    /// A name with template arguments, or with `::` in it.
    Path(Path<'s>),
    Lambda(&'s Lambda<'s>),
    /// `f"text {value}"`
    Interpolated(&'s [Piece<'s>]),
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
        member: &'s Segment<'s>,
        is_arrow: bool,
    },
    /// `{1, .x = 2, [3] = 4}`
    List(&'s [Element<'s>]),
    /// `(1, 2)` after a type. It means what braces would, but is refused for a collection.
    RoundList(&'s [Element<'s>]),
}

#[derive(Clone, Copy, Debug)]
pub enum Piece<'s> {
    Text(&'s [u8]),
    /// With its format, which is what follows the colon.
    Value(Expr<'s>, Option<Name<'s>>),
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
