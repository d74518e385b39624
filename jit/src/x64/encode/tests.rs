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
    let families = [
        Register::K0,
        Register::ZMM0,
        Register::YMM0,
        Register::XMM0,
        Register::RAX,
        Register::EAX,
        Register::AX,
    ];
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
        let name = [M::Movd, M::Movq][usize::from(wide)];
        forms.push((TO_FLOAT_BITS.wide(wide), name, size, false));
        forms.push((FROM_FLOAT_BITS.wide(wide), name, size, true));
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
        (SHIFT_IMM, Shift::RotateLeft as u8, 1, M::Rol),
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

/// Each AVX and BMI2 form as it is written in a manual: `d`, `s` and `m` stand for the register
/// field, the further source and the register-or-memory operand. A vector that has a short and a
/// long form is `v`, and one that is half as long is `x`.
fn vex_forms() -> Vec<(Opcode, String)> {
    use vector::*;
    let three = |opcode: Opcode, name: &str| (opcode, format!("{name} vd, vs, vm"));
    let mut forms = vec![
        three(AND, "vpand"),
        three(AND_NOT, "vpandn"),
        three(OR, "vpor"),
        three(XOR, "vpxor"),
        three(MUL.of(2), "vpmullw"),
        three(MUL.of(4), "vpmulld"),
        three(SHIFT_RIGHT_SIGNED, "vpsravd"),
        three(SUM_DISTANCES, "vpsadbw"),
        three(SUM_PRODUCTS, "vpmaddwd"),
        three(PACK_TO_U16, "vpackusdw"),
        three(PACK_TO_U8, "vpackuswb"),
    ];
    let others = [
        (LOAD_VECTOR.vex(), "vmovups vd, vm"),
        (STORE_VECTOR.vex(), "vmovups vm, vd"),
        (FROM_I8.of(2), "vpmovsxbw vd, xm"),
        (FROM_U8.of(2), "vpmovzxbw vd, xm"),
        (FROM_I8.of(4), "vpmovsxbd vd, xm"),
        (FROM_U8.of(4), "vpmovzxbd vd, xm"),
        (SHIFT_SHORTS_LEFT, "vpsllw vd, vs, xm"),
        (SHIFT_SHORTS_RIGHT_SIGNED, "vpsraw vd, vs, xm"),
        (SHIFT_SHORTS_RIGHT_UNSIGNED, "vpsrlw vd, vs, xm"),
        (BLEND_BYTES, "vpblendvb vd, vs, vm, v7"),
        (FROM_I16, "vpmovsxwd vd, xm"),
        (FROM_U16, "vpmovzxwd vd, xm"),
        (SIGN_EXTEND, "vpmovsxdq vd, xm"),
        (ZERO_EXTEND, "vpmovzxdq vd, xm"),
        (INTEGERS_TO_FLOATS, "vcvtdq2ps vd, vm"),
        (INTEGERS_TO_DOUBLES, "vcvtdq2pd vd, xm"),
        (CHANGE_PRECISION.packed(false).vex(), "vcvtps2pd vd, xm"),
        (CHANGE_PRECISION.packed(true).vex(), "vcvtpd2ps xd, vm"),
        (PERMUTE.sized(32), "vpermd yd, ys, ym"),
        (PERMUTE_QUADS.sized(32), "vpermq yd, ym, 0x70"),
        (SHUFFLE, "vpshufd vd, vm, 0x70"),
        (BLEND_FIXED, "vpblendd vd, vs, vm, 0x70"),
        (BLEND, "vblendvps vd, vs, vm, v7"),
        (ROUND_DOUBLE, "vroundsd xd, xs, xm, 0x70"),
        (TO_FLOAT_BITS.wide(true).vex(), "vmovq xd, qm"),
        (FROM_FLOAT_BITS.wide(true).vex(), "vmovq qm, xd"),
        (FROM_FLOAT_BITS.vex(), "vmovd em, xd"),
    ];
    forms.extend(others.map(|(opcode, text)| (opcode, text.to_owned())));
    for (width, suffix) in [(1, "b"), (2, "w"), (4, "d"), (8, "q")] {
        forms.push((BROADCAST.of(width), format!("vpbroadcast{suffix} vd, xm")));
        forms.extend((width < 8).then(|| (ABS.of(width), format!("vpabs{suffix} vd, vm"))));
        let wide_only = [(SHIFT_LEFT, "sllv"), (SHIFT_RIGHT_UNSIGNED, "srlv")];
        let extremes =
            [(MIN, "mins"), (MAX, "maxs"), (MIN_UNSIGNED, "minu"), (MAX_UNSIGNED, "maxu")];
        let by_width = [(ADD, "add"), (SUB, "sub"), (EQUAL, "cmpeq"), (GREATER, "cmpgt")]
            .into_iter()
            .chain(wide_only.into_iter().filter(|_| width >= 4))
            .chain(extremes.into_iter().filter(|_| width < 8));
        forms.extend(
            by_width.map(|(opcode, name)| three(opcode.of(width), &format!("vp{name}{suffix}"))),
        );
    }
    for (is_double, suffix, size) in [(false, "s", "e"), (true, "d", "q")] {
        for (opcode, name) in [
            (FADD, "add"),
            (FSUB, "sub"),
            (FMUL, "mul"),
            (FDIV, "div"),
            (FMIN, "min"),
            (FMAX, "max"),
        ] {
            forms.push(three(opcode.packed(is_double).vex(), &format!("v{name}p{suffix}")));
            forms.push((opcode.scalar(is_double).vex(), format!("v{name}s{suffix} xd, xs, xm")));
        }
        forms.push((SQRT.packed(is_double).vex(), format!("vsqrtp{suffix} vd, vm")));
        forms.push((FLOAT_MASK.packed(is_double).vex(), format!("vcmpp{suffix} vd, vs, vm, 0x70")));
        for (opcode, name) in [(SHLX, "shlx"), (SARX, "sarx"), (SHRX, "shrx")] {
            forms.push((opcode.wide(is_double), format!("{name} {size}d, {size}m, {size}s")));
        }
    }
    forms
}

/// An instruction in the notation of [`vex_forms`], with each register's number after its size.
fn describe(decoded: &Instruction) -> String {
    let operand = |at| match decoded.op_kind(at) {
        OpKind::Register => {
            let register = decoded.op_register(at);
            let sizes = [
                (Register::K0, 'k'),
                (Register::ZMM0, 'z'),
                (Register::YMM0, 'y'),
                (Register::XMM0, 'x'),
                (Register::RAX, 'q'),
            ];
            let size =
                sizes.into_iter().find(|&(first, _)| register >= first).map_or('e', |it| it.1);
            format!("{size}{}", number(register))
        }
        _ => format!("{:#x}", decoded.immediate(at)),
    };
    let operands: Vec<_> = (0..decoded.op_count()).map(operand).collect();
    format!("{:?} {}", decoded.mnemonic(), operands.join(", ")).to_lowercase()
}

#[test]
fn every_vex_form_takes_every_register_in_each_place() {
    for (opcode, form) in vex_forms() {
        let (name, operands) = form.split_once(' ').unwrap();
        let immediate: &[u8] = if form.contains('7') { &[0x70] } else { &[] };
        let lengths: &[_] =
            if operands.contains('v') { &[Some(false), Some(true)] } else { &[None] };
        for (&is_long, [d, s, m]) in lengths
            .iter()
            .flat_map(|it| (0..4096).step_by(7).map(move |n| (it, [n % 16, n / 16 % 16, n / 256])))
        {
            let opcode =
                is_long.map_or(opcode, |is_long| opcode.sized(if is_long { 32 } else { 16 }));
            let opcode =
                if operands.contains('s') { opcode.with_source(general(s)) } else { opcode };
            let expected = operands.replace('v', if is_long == Some(true) { "y" } else { "x" });
            let expected = [('d', d), ('s', s), ('m', m)]
                .iter()
                .fold(expected, |text, (place, number)| text.replace(*place, &number.to_string()));
            let decoded = decode(opcode, d as u8, Target::Register(general(m)), immediate);
            assert_eq!(describe(&decoded), format!("{name} {expected}"));

            let memory = Target::Memory {
                base: general(m),
                index: Some((general(8 + s % 8), 2)),
                offset: 300,
            };
            let decoded = decode(opcode, d as u8, memory, immediate);
            assert_eq!([decoded.memory_base(), decoded.memory_index()].map(number), [m, 8 + s % 8]);
        }
    }
    for (is_double, mnemonic) in [(false, M::Vmovss), (true, M::Vmovsd)] {
        let decoded =
            decode(STORE_FLOAT.scalar(is_double).vex(), 9, Target::at(general(3), 0), &[]);
        assert_eq!(
            (decoded.mnemonic(), decoded.op0_kind(), decoded.op1_register()),
            (mnemonic, OpKind::Memory, Register::XMM9)
        );
    }
}

/// The forms of 512 bits, in the same notation.
fn evex_forms() -> Vec<(Opcode, String)> {
    use vector::*;
    let mut forms = vec![
        (SHUFFLE_QUARTERS, "vshufi64x2 zd, zs, zm, 0x70".to_owned()),
        (truncating_store(2, 1), "vpmovwb ym, zd".to_owned()),
        (truncating_store(4, 1), "vpmovdb xm, zd".to_owned()),
        (truncating_store(4, 2), "vpmovdw ym, zd".to_owned()),
        (truncating_store(8, 4), "vpmovqd ym, zd".to_owned()),
    ];
    for (width, suffix) in [(1, "b"), (2, "w"), (4, "d"), (8, "q")] {
        forms.push((FROM_MASK.of(width), format!("vpmovm2{suffix} zd, km")));
    }
    for (opcode, form) in vex_forms() {
        let (name, operands) = form.split_once(' ').unwrap();
        let is_used =
            operands.contains('v') && !["blend", "pack", "shuf"].iter().any(|it| name.contains(it));
        let doubles_its_lanes =
            ["bw", "wd", "dq", "2pd", "pd2ps"].iter().any(|it| name.ends_with(it));
        let mut operands =
            operands.replace('v', "z").replace('x', if doubles_its_lanes { "y" } else { "x" });
        if name.contains("cmp") {
            operands = operands.replace("zd", "kd");
        }
        let suffix = if ["vpand", "vpandn", "vpor", "vpxor"].contains(&name) { "d" } else { "" };
        forms.extend(is_used.then(|| (opcode, format!("{name}{suffix} {operands}"))));
    }
    forms
}

#[test]
fn every_evex_form_takes_every_register_and_offset() {
    for (opcode, form) in evex_forms() {
        let (name, operands) = form.split_once(' ').unwrap();
        let immediate: &[u8] = if form.contains("0x70") { &[0x70] } else { &[] };
        for [d, s, m] in (0..4096).step_by(7).map(|n| [n % 16, n / 16 % 16, n / 256]) {
            let [d, m] = [("kd", d), ("km", m)]
                .map(|(mask, number)| if operands.contains(mask) { 1 } else { number });
            let opcode =
                opcode.sized(64).with_source(general(if operands.contains('s') { s } else { 0 }));
            let places = [('d', d), ('s', s), ('m', m)];
            let expected = places.iter().fold(operands.to_owned(), |text, (place, number)| {
                text.replace(*place, &number.to_string())
            });
            let decoded = decode(opcode, d as u8, Target::Register(general(m)), immediate);
            assert_eq!(describe(&decoded), format!("{name} {expected}"));

            for offset in [0, 8, -64, 300].into_iter().filter(|_| !operands.contains("km")) {
                let memory = Target::Memory {
                    base: general(m),
                    index: Some((general(8 + s % 8), 2)),
                    offset,
                };
                let decoded = decode(opcode, d as u8, memory, immediate);
                assert_eq!(
                    [decoded.memory_base(), decoded.memory_index()].map(number),
                    [m, 8 + s % 8]
                );
                assert_eq!(decoded.memory_displacement64() as i32, offset, "{form}");
            }
        }
    }
}
