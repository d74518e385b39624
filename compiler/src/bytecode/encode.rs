//! Instructions to words.

use super::{Instr, Length, MemKind, Op, Operand, Pc, Selector, Word};

/// Appends `instr` to `code`.
///
/// Returns the position of the word that holds its first jump distance, if it has any; the others
/// follow that one. [`set_target`] can change them later.
pub fn encode(instr: &Instr, code: &mut Vec<u32>) -> Pc {
    let op = Op::select(instr);
    let (fields, extension) = operands(instr);
    let (prefix, word) = Word::pack(op, fields);
    if prefix != Word::NO_PREFIX {
        code.push(prefix.0);
    }
    code.push(word.0);

    let mut distances = Pc(code.len() as u32);
    code.extend(&extension[..op.form().extension_words()]);
    if let Instr::Switch { targets, .. } = instr {
        distances = Pc(code.len() as u32);
        code.resize(code.len() + targets.len(), 0);
    }
    for (index, &target) in instr.targets().iter().enumerate() {
        set_target(code, Pc(distances.0 + index as u32), target);
    }
    distances
}

/// Makes the jump distance at `word` lead to `target`. A distance counts from its own word.
pub fn set_target(code: &mut [u32], word: Pc, target: Pc) {
    code[word.index()] = target.0.wrapping_sub(word.0);
}

/// The fields and extension words of `instr`, with zero for jump distances.
fn operands(instr: &Instr) -> ([u32; 3], [u32; 2]) {
    let length_word = |length| match length {
        Length::Fixed(count) => count,
        Length::Span => 0,
    };
    match *instr {
        Instr::Move { dst, src } => ([dst.0, src.0, 0], [0, 0]),
        Instr::Const { dst, class, bits } => {
            ([dst.0, 0, class as u32], [bits as u32, (bits >> 32) as u32])
        }
        Instr::Address { dst, region, offset } => ([dst.0, 0, region as u32], [offset, 0]),
        Instr::Unary { op, dst, src } => ([dst.0, src.0, op as u32], [0, 0]),
        Instr::Binary { op, class, dst, lhs, rhs } => {
            let selector = Selector::new(op as u8, class).0;
            match rhs {
                Operand::Reg(rhs) => ([dst.0, lhs.0, rhs.0], [selector, 0]),
                Operand::Imm(imm) => ([dst.0, lhs.0, selector], [imm as u32, 0]),
            }
        }
        Instr::Math { function, dst, first, second } => {
            ([dst.0, first.0, second.0], [function as u32, 0])
        }
        Instr::Compare { cond, class, dst, lhs, rhs } => {
            ([dst.0, lhs.0, rhs.0], [Selector::new(cond as u8, class).0, 0])
        }
        Instr::Jump { .. } => ([0, 0, 0], [0, 0]),
        Instr::Branch { cond, class, lhs, rhs, .. } => {
            let selector = Selector::new(cond as u8, class).0;
            match rhs {
                Operand::Reg(rhs) => ([lhs.0, rhs.0, selector], [0, 0]),
                Operand::Imm(imm) => ([lhs.0, 0, selector], [0, imm as u32]),
            }
        }
        Instr::Switch { index, ref targets } => ([index.0, 0, 0], [targets.len() as u32, 0]),
        Instr::Load { kind, alias, dst: value, base, offset }
        | Instr::Store { kind, alias, src: value, base, offset } => {
            ([value.0, base.0, (alias as u32) << MemKind::BITS | kind as u32], [offset, 0])
        }
        Instr::Field { dst, base, offset } => ([dst.0, base.0, 0], [offset, 0]),
        Instr::LoadAt { kind, dst: value, base, index, length }
        | Instr::StoreAt { kind, src: value, base, index, length } => {
            ([value.0, base.0, index.0], [length_word(length), kind as u32])
        }
        Instr::Element { dst, base, index, length, stride } => {
            ([dst.0, base.0, index.0], [length_word(length), stride])
        }
        Instr::Slice { dst, span, range, stride } => ([dst.0, span.0, range.0], [stride, 0]),
        Instr::Copy { to, from, size } => ([to.0, from.0, 0], [size, 0]),
        Instr::Zero { to, size } => ([to.0, 0, 0], [size, 0]),
        Instr::Call { function, window } => ([window.0, 0, 0], [function.0, 0]),
        Instr::CallHost { import, window } => ([window.0, 0, 0], [import.0, 0]),
        Instr::Return { src, count } => ([src.0, 0, count.into()], [0, 0]),
        Instr::Fail { failure, message } => ([message.0, 0, failure as u32], [0, 0]),
        Instr::Poll => ([0; 3], [0, 0]),
    }
}
