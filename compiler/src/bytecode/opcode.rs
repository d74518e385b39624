//! The one table of opcodes.
//!
//! A row gives an opcode its name, its [`Form`] and the instructions that it stands for. The
//! encoder takes the first row that matches, so a special case stands above the general opcode.

use strum::{Display, FromRepr, VariantArray};

use super::Operand::{Imm, Reg};
use super::{Instr, MemKind};
use crate::scalar::BinaryOp::{self, Add, And, Div, Mul, Or, Rem, Sub, Xor};
use crate::scalar::Class::{self, F32, F64, I32, I64, Ptr};
use crate::scalar::Cond;

/// Where an opcode keeps its operands: in the fields `A B C`, then in extension words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `dst src -`
    Move,
    /// `dst - class`, the value
    Int,
    /// `dst - class`, the low half, the high half
    Const,
    /// `dst - region`, offset
    Address,
    /// `dst src operation`
    Unary,
    /// `dst lhs rhs`
    Arithmetic(BinaryOp, Class),
    /// `dst lhs rhs`, selector
    Binary,
    /// `dst lhs selector`, immediate
    BinaryImm,
    /// `dst first second`, function
    Math,
    /// `dst lhs rhs`, selector
    Compare,
    /// `- - -`, distance
    Jump,
    /// `lhs rhs selector`, distance
    Branch,
    /// `lhs - selector`, distance, immediate
    BranchImm,
    /// `index - -`, count, that many distances
    Switch,
    /// `dst base access`, offset
    Load,
    /// `src base access`, offset
    Store,
    /// `dst base -`, offset
    Field,
    /// `dst base index`, length, kind
    LoadAt,
    /// `src base index`, length, kind
    StoreAt,
    /// `dst base index`, length, stride
    Element,
    /// `dst span range`, stride
    Slice,
    /// `to from -`, size
    Copy,
    /// `to - -`, size
    Zero,
    /// `window - -`, function
    Call,
    /// `window - -`, import
    CallHost,
    /// `src - count`
    Return,
    /// `message - failure`
    Fail,
    /// `- - -`
    Poll,
    /// The high bits of the next word's fields
    Prefix,
}

impl Form {
    /// How many extension words follow, a switch's table aside.
    pub const fn extension_words(self) -> usize {
        use Form::*;
        match self {
            Move | Unary | Arithmetic(..) | Return | Fail | Poll | Prefix => 0,
            Int | Address | Binary | BinaryImm | Math | Compare | Jump | Branch | Switch => 1,
            Load | Store | Field | Slice | Copy | Zero | Call | CallHost => 1,
            Const | BranchImm | LoadAt | StoreAt | Element => 2,
        }
    }
}

macro_rules! opcodes {
    ($($name:ident $form:ident $(($($detail:expr),*))?: $matches:pat $(if $guard:expr)?,
       $meaning:literal;)*) => {
        /// An opcode.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, FromRepr, VariantArray)]
        #[repr(u8)]
        pub enum Op {
            $(#[doc = $meaning] $name,)*
            /// Supplies the high bits of the next instruction's fields.
            Wide,
        }

        impl Op {
            /// How many opcodes there are.
            pub const COUNT: usize = Op::Wide as usize + 1;

            /// Where it keeps its operands.
            #[inline(always)]
            pub const fn form(self) -> Form {
                match self {
                    $(Op::$name => Form::$form $(($($detail),*))?,)*
                    Op::Wide => Form::Prefix,
                }
            }

            /// What it does, in one line.
            pub const fn meaning(self) -> &'static str {
                match self {
                    $(Op::$name => $meaning,)*
                    Op::Wide => "the high bits of the next instruction's fields",
                }
            }

            /// The opcode that encodes `instr`.
            pub fn select(instr: &Instr) -> Op {
                match *instr { $($matches $(if $guard)? => Op::$name,)* }
            }
        }
    };
}

macro_rules! binary {
    ($op:pat, $class:pat, $rhs:pat) => {
        Instr::Binary { op: $op, class: $class, rhs: $rhs, .. }
    };
}

macro_rules! branch {
    ($cond:ident, $class:pat, $rhs:pat) => {
        Instr::Branch { cond: Cond::$cond, class: $class, rhs: $rhs, .. }
    };
}

macro_rules! sized {
    ($instr:ident, 32) => {
        Instr::$instr { kind: MemKind::I32 | MemKind::F32, .. }
    };
    ($instr:ident, 64) => {
        Instr::$instr { kind: MemKind::I64 | MemKind::F64 | MemKind::Ptr, .. }
    };
}

opcodes! {
    Move      Move:      Instr::Move { .. },                      "`a = b`";
    Int       Int:       Instr::Const { bits, .. } if bits as i32 as u64 == bits, "`a =` a 32-bit constant";
    Const     Const:     Instr::Const { .. },                     "`a =` a 64-bit constant";
    Address   Address:   Instr::Address { .. },                   "`a =` an address among the globals, the frame or the data";
    Unary     Unary:     Instr::Unary { .. },                     "`a = op(b)`: negation, conversions, `abs`, `sqrt`";
    Math      Math:      Instr::Math { .. },                      "`a = function(b, c)`: `exp`, `pow` and the like";
    Compare   Compare:   Instr::Compare { .. },                   "`a =` 1 if `b cond c`, else 0";

    Add32     Arithmetic(Add, I32): binary!(Add, I32, Reg(_)),    "`a = b + c`, 32 bits";
    Sub32     Arithmetic(Sub, I32): binary!(Sub, I32, Reg(_)),    "`a = b - c`, 32 bits";
    Mul32     Arithmetic(Mul, I32): binary!(Mul, I32, Reg(_)),    "`a = b * c`, 32 bits";
    Add64     Arithmetic(Add, I64): binary!(Add, I64, Reg(_)),    "`a = b + c`, 64 bits";
    Sub64     Arithmetic(Sub, I64): binary!(Sub, I64, Reg(_)),    "`a = b - c`, 64 bits";
    Mul64     Arithmetic(Mul, I64): binary!(Mul, I64, Reg(_)),    "`a = b * c`, 64 bits";
    AddF32    Arithmetic(Add, F32): binary!(Add, F32, Reg(_)),    "`a = b + c`, floats";
    MulF32    Arithmetic(Mul, F32): binary!(Mul, F32, Reg(_)),    "`a = b * c`, floats";
    AddF64    Arithmetic(Add, F64): binary!(Add, F64, Reg(_)),    "`a = b + c`, doubles";
    SubF64    Arithmetic(Sub, F64): binary!(Sub, F64, Reg(_)),    "`a = b - c`, doubles";
    MulF64    Arithmetic(Mul, F64): binary!(Mul, F64, Reg(_)),    "`a = b * c`, doubles";
    DivF64    Arithmetic(Div, F64): binary!(Div, F64, Reg(_)),    "`a = b / c`, doubles";
    And       Binary:    binary!(And, _, Reg(_)),                 "`a = b & c`";
    Or        Binary:    binary!(Or, _, Reg(_)),                  "`a =` bitwise or of `b` and `c`";
    Xor       Binary:    binary!(Xor, _, Reg(_)),                 "`a = b ^ c`";
    Binary    Binary:    binary!(_, _, Reg(_)),                   "`a = b op c`, any other";

    AddImm32  BinaryImm: binary!(Add, I32, Imm(_)),               "`a = b + imm`, 32 bits";
    AddImm64  BinaryImm: binary!(Add, I64, Imm(_)),               "`a = b + imm`, 64 bits";
    MulImm    BinaryImm: binary!(Mul, _, Imm(_)),                 "`a = b * imm`";
    AndImm    BinaryImm: binary!(And, _, Imm(_)),                 "`a = b & imm`";
    DivImm    BinaryImm: binary!(Div, _, Imm(1..)),               "`a = b / imm`, signed, for a positive `imm`";
    RemImm    BinaryImm: binary!(Rem, _, Imm(1..)),               "`a = b % imm`, signed, for a positive `imm`";
    BinaryImm BinaryImm: binary!(_, _, Imm(_)),                   "`a = b op imm`, any other";

    Jump      Jump:      Instr::Jump { .. },                      "jump";
    JumpEq    Branch:    branch!(Eq, I32 | I64 | Ptr, Reg(_)),    "jump if `a == b`, integers or pointers";
    JumpNe    Branch:    branch!(Ne, I32 | I64 | Ptr, Reg(_)),    "jump if `a != b`, integers or pointers";
    JumpLt    Branch:    branch!(Lt, I32 | I64, Reg(_)),          "jump if `a < b`, signed";
    JumpLe    Branch:    branch!(Le, I32 | I64, Reg(_)),          "jump if `a <= b`, signed";
    JumpLtF   Branch:    branch!(Lt, F64, Reg(_)),                "jump if `a < b`, doubles";
    JumpLeF   Branch:    branch!(Le, F64, Reg(_)),                "jump if `a <= b`, doubles";
    JumpLtUF  Branch:    branch!(LtU, F64, Reg(_)),               "jump unless `a >= b`, doubles";
    JumpLeUF  Branch:    branch!(LeU, F64, Reg(_)),               "jump unless `a > b`, doubles";
    Branch    Branch:    Instr::Branch { rhs: Reg(_), .. },       "jump if `a cond b`, any other";
    JumpEqImm BranchImm: branch!(Eq, _, Imm(_)),                  "jump if `a == imm`";
    JumpNeImm BranchImm: branch!(Ne, _, Imm(_)),                  "jump if `a != imm`";
    JumpLtImm BranchImm: branch!(Lt, _, Imm(_)),                  "jump if `a < imm`, signed";
    JumpGeImm BranchImm: branch!(Ge, _, Imm(_)),                  "jump if `a >= imm`, signed";
    BranchImm BranchImm: Instr::Branch { rhs: Imm(_), .. },       "jump if `a cond imm`, any other";
    Switch    Switch:    Instr::Switch { .. },                    "jump by entry `a` of a table, if it has one";

    Load64    Load:      sized!(Load, 64),                        "`a = *(b + offset)`, 8 bytes";
    Load      Load:      Instr::Load { .. },                      "`a = *(b + offset)`, any other";
    Store     Store:     Instr::Store { .. },                     "`*(b + offset) = a`";
    Field     Field:     Instr::Field { .. },                     "`a = b + offset`, unless `b` is null";
    LoadAt32  LoadAt:    sized!(LoadAt, 32),                      "`a = b[c]`, 4 bytes";
    LoadAt    LoadAt:    Instr::LoadAt { .. },                    "`a = b[c]`, any other";
    StoreAt   StoreAt:   Instr::StoreAt { .. },                   "`b[c] = a`";
    Element   Element:   Instr::Element { .. },                   "`a = &b[c]`";
    Slice     Slice:     Instr::Slice { .. },                     "span `a =` the part of span `b` whose start is in `c` and whose end is in the next register";
    Copy      Copy:      Instr::Copy { .. },                      "copy bytes from `*b` to `*a`";
    Zero      Zero:      Instr::Zero { .. },                      "clear bytes at `*a`";

    Call      Call:      Instr::Call { .. },                      "call a script function, whose frame starts at `a`";
    CallHost  CallHost:  Instr::CallHost { .. },                  "call an import, with arguments and results from `a` on";
    Return    Return:    Instr::Return { .. },                    "return `c` values from `a` on";
    Fail      Fail:      Instr::Fail { .. },                      "raise an error with the text of span `a`";
    Poll      Poll:      Instr::Poll,                             "fail if the instance has been asked to stop";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_opcode() {
        let manual =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/bytecode.md"))
                .unwrap();
        for &op in Op::VARIANTS {
            let (start, end) =
                (format!("| {} | `{op}` |", op as u8), format!("| {} |", op.meaning()));
            assert!(
                manual.lines().any(|row| row.starts_with(&start) && row.ends_with(&end)),
                "{op}"
            );
        }
    }
}
