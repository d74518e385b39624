//! Words to instructions.

use super::{
    AliasClass, Failure, Form, FunctionId, ImportId, Instr, Length, MemKind, Op, Operand, Pc, Reg,
    Region, Selector, Word,
};
use crate::scalar::{BinaryOp, Class, Cond, MathFn, UnaryOp};

/// The words at some position are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed instruction")]
pub struct DecodeError;

/// The instruction at `pc`, and the position of the next.
#[inline]
pub fn decode(code: &[u32], pc: Pc) -> Result<(Instr, Pc), DecodeError> {
    try_decode(code, pc).ok_or(DecodeError)
}

/// The instructions of well-formed code, each with its position.
#[derive(Clone, Debug)]
pub struct Instructions<'a> {
    code: &'a [u32],
    next: Pc,
}

impl<'a> Instructions<'a> {
    /// Starts at `pc`.
    pub fn new(code: &'a [u32], pc: Pc) -> Self {
        Instructions { code, next: pc }
    }

    /// The position of the instruction that comes next.
    pub fn position(&self) -> Pc {
        self.next
    }
}

impl Iterator for Instructions<'_> {
    type Item = (Pc, Instr);

    fn next(&mut self) -> Option<(Pc, Instr)> {
        let (instr, next) = try_decode(self.code, self.next)?;
        Some((std::mem::replace(&mut self.next, next), instr))
    }
}

#[inline(always)]
fn try_decode(code: &[u32], pc: Pc) -> Option<(Instr, Pc)> {
    let first = Word(*code.get(pc.index())?);
    let (prefix, word, extension) = if first.opcode() == Op::Wide as u8 {
        (first, Word(*code.get(pc.index() + 1)?), pc.index() + 2)
    } else {
        (Word::NO_PREFIX, first, pc.index() + 1)
    };
    let op = Op::from_repr(word.opcode())?;
    let mut end = extension + op.form().extension_words();
    let ext = code.get(extension..end)?;

    let (a, b, c) = (Reg(word.a(prefix)), Reg(word.b(prefix)), Reg(word.c(prefix)));
    let byte = |value: u32| u8::try_from(value).ok();
    let selector = |value: u32| byte(value).map(|_| Selector(value));
    let target = |at: usize| Pc((at as u32).wrapping_add(code[at]));
    let length = |count: u32| if count == 0 { Length::Span } else { Length::Fixed(count) };
    let kind = |value: u32| MemKind::from_repr(byte(value)?);
    let access = || {
        let alias = AliasClass::from_repr(byte(c.0 >> MemKind::BITS)?)?;
        Some((kind(c.0 % (1 << MemKind::BITS))?, alias))
    };
    let binary = |selector: Selector, rhs| {
        let op = BinaryOp::from_repr(selector.operation())?;
        Some(Instr::Binary { op, class: selector.class()?, dst: a, lhs: b, rhs })
    };
    let branch = |rhs| {
        let selector = selector(c.0)?;
        let (cond, class) = (Cond::from_repr(selector.operation())?, selector.class()?);
        Some(Instr::Branch { cond, class, lhs: a, rhs, target: target(extension) })
    };
    let constant = |bits| Some(Instr::Const { dst: a, class: Class::from_repr(byte(c.0)?)?, bits });

    let instr = match op.form() {
        Form::Move => Instr::Move { dst: a, src: b },
        Form::Int => constant(ext[0] as i32 as u64)?,
        Form::Const => constant(u64::from(ext[0]) | u64::from(ext[1]) << 32)?,
        Form::Address => {
            Instr::Address { dst: a, region: Region::from_repr(byte(c.0)?)?, offset: ext[0] }
        }
        Form::Unary => Instr::Unary { op: UnaryOp::from_repr(byte(c.0)?)?, dst: a, src: b },
        Form::Arithmetic(op, class) => binary(Selector::new(op as u8, class), Operand::Reg(c))?,
        Form::Binary => binary(selector(ext[0])?, Operand::Reg(c))?,
        Form::BinaryImm => binary(selector(c.0)?, Operand::Imm(ext[0] as i32))?,
        Form::Math => {
            Instr::Math { function: MathFn::from_repr(byte(ext[0])?)?, dst: a, first: b, second: c }
        }
        Form::Compare => {
            let selector = selector(ext[0])?;
            let (cond, class) = (Cond::from_repr(selector.operation())?, selector.class()?);
            Instr::Compare { cond, class, dst: a, lhs: b, rhs: c }
        }
        Form::Jump => Instr::Jump { target: target(extension) },
        Form::Branch => branch(Operand::Reg(b))?,
        Form::BranchImm => branch(Operand::Imm(ext[1] as i32))?,
        Form::Switch => {
            let table = end..end + ext[0] as usize;
            end = table.end;
            code.get(table.clone())?;
            Instr::Switch { index: a, targets: table.map(target).collect() }
        }
        Form::Load => {
            let (kind, alias) = access()?;
            Instr::Load { kind, alias, dst: a, base: b, offset: ext[0] }
        }
        Form::Store => {
            let (kind, alias) = access()?;
            Instr::Store { kind, alias, src: a, base: b, offset: ext[0] }
        }
        Form::Field => Instr::Field { dst: a, base: b, offset: ext[0] },
        Form::LoadAt => {
            Instr::LoadAt { kind: kind(ext[1])?, dst: a, base: b, index: c, length: length(ext[0]) }
        }
        Form::StoreAt => {
            let length = length(ext[0]);
            Instr::StoreAt { kind: kind(ext[1])?, src: a, base: b, index: c, length }
        }
        Form::Element => {
            Instr::Element { dst: a, base: b, index: c, length: length(ext[0]), stride: ext[1] }
        }
        Form::Slice => Instr::Slice { dst: a, span: b, range: c, stride: ext[0] },
        Form::Copy => Instr::Copy { to: a, from: b, size: ext[0] },
        Form::Zero => Instr::Zero { to: a, size: ext[0] },
        Form::Call => Instr::Call { function: FunctionId(ext[0]), window: a },
        Form::CallHost => Instr::CallHost { import: ImportId(ext[0]), window: a },
        Form::Return => Instr::Return { src: a, count: byte(c.0)? },
        Form::Fail => Instr::Fail { failure: Failure::from_repr(byte(c.0)?)?, message: a },
        Form::Poll => Instr::Poll,
        Form::Prefix => return None,
    };
    // An instruction has one encoding, so an opcode must agree with its selector.
    (Op::select(&instr) == op).then_some((instr, Pc(end as u32)))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::bytecode::encode;

    #[test]
    fn whatever_decodes_encodes_to_the_same_instruction() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut seen = HashSet::new();
        for _ in 0..400_000 {
            let op = Op::from_repr(random.u8(..Op::Wide as u8)).unwrap();
            let mut field =
                || if random.u8(..8) == 0 { random.u32(..70_000) } else { random.u32(..80) };
            let (prefix, word) = Word::pack(op, [field(), field(), field()]);
            let words = [prefix.0, word.0, field(), field(), field(), field()];
            let Ok((instr, _)) = decode(&words, Pc(0)) else { continue };

            let mut code = Vec::new();
            encode(&instr, &mut code);
            assert_eq!(decode(&code, Pc(0)), Ok((instr, Pc(code.len() as u32))));
            assert_eq!(decode(&code[..code.len() - 1], Pc(0)), Err(DecodeError));
            seen.insert(op);
        }
        assert_eq!(seen.len(), Op::COUNT - 1);
    }
}
