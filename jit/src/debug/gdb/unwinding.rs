//! How to find the caller from any instruction.

use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, FrameDescriptionEntry, FrameTable,
};
use gimli::{Encoding, Register, X86_64};
use regalloc2::PReg;

use super::ENCODING;
use crate::debug::Placed;

const WORD: i32 = 8;

pub fn table(pieces: &[Placed<'_>]) -> FrameTable {
    let encoding = Encoding { version: 1, ..ENCODING };
    let mut on_entry = CommonInformationEntry::new(encoding, 1, -WORD as i8, X86_64::RA);
    on_entry.add_instruction(CallFrameInstruction::Cfa(X86_64::RSP, WORD));
    on_entry.add_instruction(CallFrameInstruction::Offset(X86_64::RA, -WORD));
    let mut table = FrameTable::default();
    let on_entry = table.add_cie(on_entry);
    pieces.iter().for_each(|&piece| table.add_fde(on_entry, changes(piece)));
    table
}

fn changes((code, address): Placed<'_>) -> FrameDescriptionEntry {
    let mut entry =
        FrameDescriptionEntry::new(Address::Constant(address as u64), code.size() as u32);
    let mut before: &[PReg] = &[];
    for (position, shape) in &code.notes.frames {
        let mut add = |instruction| entry.add_instruction(*position as u32, instruction);
        let above = WORD + WORD * shape.pushed.len() as i32;
        add(match shape.bytes {
            Some(bytes) => CallFrameInstruction::Cfa(X86_64::RSP, above + bytes),
            None => CallFrameInstruction::Cfa(X86_64::RBP, above),
        });
        let kept = before.iter().zip(&shape.pushed).take_while(|(old, new)| old == new).count();
        before[kept..].iter().for_each(|&it| add(CallFrameInstruction::SameValue(number(it))));
        for (depth, &register) in (2..).zip(&shape.pushed).skip(kept) {
            add(CallFrameInstruction::Offset(number(register), -WORD * depth));
        }
        before = &shape.pushed;
    }
    entry
}

/// The System V ABI numbers the first eight registers in an order of its own.
fn number(register: PReg) -> Register {
    use X86_64 as R;
    let first = [R::RAX, R::RCX, R::RDX, R::RBX, R::RSP, R::RBP, R::RSI, R::RDI];
    first.get(register.hw_enc()).copied().unwrap_or(Register(register.hw_enc() as u16))
}
