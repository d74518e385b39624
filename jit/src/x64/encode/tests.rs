//! Every form that we encode, read back by an independent decoder.

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic as M, OpKind, Register};
use regalloc2::RegClass;

use super::*;

const POSITION: usize = 4096;

fn decode(opcode: Opcode, field: u8, target: Target, immediate: &[u8]) -> Instruction {
    let bytes = encode(POSITION, opcode, field, target, immediate);
    let decoded = Decoder::with_ip(64, &bytes, POSITION as u64, DecoderOptions::NONE).decode();
    assert_eq!(decoded.len(), bytes.len(), "{opcode:?} {field} {target:?}");
    decoded
}

fn general(number: usize) -> PReg {
    PReg::new(number, RegClass::Int)
}

/// The number of a register of any width, where `ah` and its kind are never right.
fn number(register: Register) -> usize {
    let name = format!("{register:?}");
    assert!(!["AH", "BH", "CH", "DH"].contains(&&*name));
    let families = [Register::XMM0, Register::RAX, Register::EAX, Register::AX];
    match families.into_iter().find(|&first| register >= first) {
        Some(first) => register as usize - first as usize,
        None if register >= Register::SPL => register as usize - Register::SPL as usize + 4,
        None => register as usize - Register::AL as usize,
    }
}

/// Each opcode, its mnemonic, the size of its memory operand, and whether that comes first.
fn two_operand_forms() -> Vec<(Opcode, M, usize, bool)> {
    let mut forms = vec![
        (LOAD_I8, M::Movsx, 1, false),
        (LOAD_U8, M::Movzx, 1, false),
        (LOAD_I16, M::Movsx, 2, false),
        (LOAD_U16, M::Movzx, 2, false),
        (LOAD_I32, M::Movsxd, 4, false),
        (STORE_8, M::Mov, 1, true),
        (STORE_16, M::Mov, 2, true),
        (MOVAPS, M::Movaps, 16, false),
        (LOAD_VECTOR, M::Movups, 16, false),
        (STORE_VECTOR, M::Movups, 16, true),
        (ANDPS, M::Andps, 16, false),
        (ORPS, M::Orps, 16, false),
        (XORPS, M::Xorps, 16, false),
    ];
    for (wide, size) in [(false, 4), (true, 8)] {
        let integer = [
            (LOAD, M::Mov, false),
            (STORE, M::Mov, true),
            (TEST, M::Test, true),
            (IMUL, M::Imul, false),
            (CMOV.when(4), M::Cmove, false),
            (Alu::Add.opcode(), M::Add, false),
            (Alu::Or.opcode(), M::Or, false),
            (Alu::And.opcode(), M::And, false),
            (Alu::Sub.opcode(), M::Sub, false),
            (Alu::Xor.opcode(), M::Xor, false),
            (Alu::Cmp.opcode(), M::Cmp, false),
            (FROM_INTEGER.scalar(false), M::Cvtsi2ss, false),
            (FROM_INTEGER.scalar(true), M::Cvtsi2sd, false),
        ];
        forms.extend(integer.map(|(opcode, name, stores)| (opcode.wide(wide), name, size, stores)));
        forms.push((TO_INTEGER.scalar(true).wide(wide), M::Cvttsd2si, 8, false));
        forms.push((
            Opcode::compare(wide),
            [M::Ucomiss, M::Ucomisd][usize::from(wide)],
            size,
            false,
        ));
        let float = [
            (LOAD_FLOAT, [M::Movss, M::Movsd]),
            (STORE_FLOAT, [M::Movss, M::Movsd]),
            (SQRT, [M::Sqrtss, M::Sqrtsd]),
            (FADD, [M::Addss, M::Addsd]),
            (FSUB, [M::Subss, M::Subsd]),
            (FMUL, [M::Mulss, M::Mulsd]),
            (FDIV, [M::Divss, M::Divsd]),
            (FMIN, [M::Minss, M::Minsd]),
            (FMAX, [M::Maxss, M::Maxsd]),
            (CHANGE_PRECISION, [M::Cvtss2sd, M::Cvtsd2ss]),
        ];
        forms.extend(float.map(|(opcode, names)| {
            (opcode.scalar(wide), names[usize::from(wide)], size, opcode == STORE_FLOAT)
        }));
    }
    forms
}

#[test]
fn every_opcode_takes_every_pair_of_registers() {
    for (opcode, mnemonic, size, stores) in two_operand_forms() {
        for (field, other) in (0..16).flat_map(|field| (0..16).map(move |other| (field, other))) {
            let decoded = decode(opcode, field as u8, Target::Register(general(other)), &[]);
            let operands = [decoded.op0_register(), decoded.op1_register()].map(number);
            assert_eq!(decoded.mnemonic(), mnemonic);
            assert_eq!(
                operands,
                if stores { [other, field] } else { [field, other] },
                "{opcode:?}"
            );
        }
        let decoded = decode(opcode, 6, Target::at(general(1), 0), &[]);
        assert_eq!(decoded.op_kind(u32::from(!stores)), OpKind::Memory);
        assert_eq!(number(decoded.op_register(u32::from(stores))), 6);
        let found = format!("{:?}", decoded.memory_size());
        assert!(found.contains(&(size * 8).to_string()), "{opcode:?} moves {found}");
    }
}

#[test]
fn every_addressing_mode_decodes() {
    let indices = (0..16)
        .filter(|&index| index != 4)
        .flat_map(|index| (0..4).map(move |shift| (index, shift)));
    for base in 0..16 {
        for index in indices.clone().map(Some).chain([None]) {
            for offset in [0, 1, -128, 127, 128, -129, i32::MAX] {
                let scaled = index.map(|(index, shift)| (general(index), shift));
                let decoded = decode(
                    LEA.wide(true),
                    9,
                    Target::Memory { base: general(base), index: scaled, offset },
                    &[],
                );
                let found = (decoded.memory_index() != Register::None).then(|| {
                    (number(decoded.memory_index()), decoded.memory_index_scale().ilog2() as u8)
                });
                assert_eq!((number(decoded.memory_base()), found), (base, index));
                assert_eq!(decoded.memory_displacement64() as i32, offset);
            }
        }
    }
    assert_eq!(decode(STORE_IMM, 0, Target::Code(32), &[1, 0, 0, 0]).ip_rel_memory_address(), 32);
}

#[test]
fn operations_in_the_register_field_decode() {
    let forms = [
        (ALU_IMM, Alu::Sub as u8, 4, M::Sub),
        (ALU_IMM_8, Alu::Cmp as u8, 1, M::Cmp),
        (SHIFT_IMM, Shift::Left as u8, 1, M::Shl),
        (SHIFT_IMM, Shift::RightSigned as u8, 1, M::Sar),
        (SHIFT_CL, Shift::RightUnsigned as u8, 0, M::Shr),
        (GROUP_3, Group3::Neg as u8, 0, M::Neg),
        (GROUP_3, Group3::Mul as u8, 0, M::Mul),
        (GROUP_3, Group3::Imul as u8, 0, M::Imul),
        (GROUP_3, Group3::Div as u8, 0, M::Div),
        (GROUP_3, Group3::Idiv as u8, 0, M::Idiv),
        (TEST_IMM, 0, 4, M::Test),
        (IMUL_IMM, 7, 4, M::Imul),
        (STORE_IMM, 0, 4, M::Mov),
        (STORE_IMM_16, 0, 2, M::Mov),
        (SET.when(12), 0, 0, M::Setl),
    ];
    for (opcode, field, immediate, mnemonic) in forms {
        let decoded =
            decode(opcode, field, Target::Register(general(7)), &[5, 0, 0, 0][..immediate]);
        assert_eq!((decoded.mnemonic(), number(decoded.op0_register())), (mnemonic, 7));
    }
    assert_eq!(decode(STORE_IMM_8, 0, Target::at(general(7), 0), &[5]).immediate8(), 5);
}
