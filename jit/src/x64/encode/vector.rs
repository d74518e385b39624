//! The opcodes that exist only with a VEX prefix, or that we use only with one.

use super::{Map, Opcode, escaped};

const fn packed(map: Map, byte: u8) -> Opcode {
    Opcode { map, ..escaped(byte).prefixed(0x66) }.vex()
}

/// The forms of one operation for lanes of 1, 2, 4 and 8 bytes, where they exist.
#[derive(Clone, Copy)]
pub struct ByWidth([Option<Opcode>; 4]);

impl ByWidth {
    pub const fn new(map: Map, bytes: [u8; 4]) -> ByWidth {
        let (mut forms, mut at) = ([None; 4], 0);
        while at < 4 {
            if bytes[at] != NONE {
                forms[at] = Some(packed(map, bytes[at]));
            }
            at += 1;
        }
        ByWidth(forms)
    }

    const fn and(mut self, width: u32, opcode: Opcode) -> ByWidth {
        self.0[width.ilog2() as usize] = Some(opcode);
        self
    }

    /// A shift has one opcode, and says the width as an integer instruction would.
    const fn shift(byte: u8) -> ByWidth {
        ByWidth::new(Map::X38, [NONE, NONE, byte, NONE]).and(8, packed(Map::X38, byte).wide(true))
    }

    pub fn of(self, width: u32) -> Opcode {
        let opcode = self.0[width.ilog2() as usize].expect("only what AVX2 has is vectorised");
        if width == 8 { opcode.wide_lanes() } else { opcode }
    }
}

const NONE: u8 = 0;

pub const ADD: ByWidth = ByWidth::new(Map::Escaped, [0xfc, 0xfd, 0xfe, 0xd4]);
pub const SUB: ByWidth = ByWidth::new(Map::Escaped, [0xf8, 0xf9, 0xfa, 0xfb]);
pub const MUL: ByWidth =
    ByWidth::new(Map::X38, [NONE, NONE, 0x40, NONE]).and(2, packed(Map::Escaped, 0xd5));
pub const SHIFT_LEFT: ByWidth = ByWidth::shift(0x47);
pub const SHIFT_RIGHT_UNSIGNED: ByWidth = ByWidth::shift(0x45);
pub const EQUAL: ByWidth =
    ByWidth::new(Map::Escaped, [0x74, 0x75, 0x76, NONE]).and(8, packed(Map::X38, 0x29));
pub const GREATER: ByWidth =
    ByWidth::new(Map::Escaped, [0x64, 0x65, 0x66, NONE]).and(8, packed(Map::X38, 0x37));
pub const MIN: ByWidth =
    ByWidth::new(Map::X38, [0x38, NONE, 0x39, NONE]).and(2, packed(Map::Escaped, 0xea));
pub const MAX: ByWidth =
    ByWidth::new(Map::X38, [0x3c, NONE, 0x3d, NONE]).and(2, packed(Map::Escaped, 0xee));
pub const MIN_UNSIGNED: ByWidth =
    ByWidth::new(Map::X38, [NONE, 0x3a, 0x3b, NONE]).and(1, packed(Map::Escaped, 0xda));
pub const MAX_UNSIGNED: ByWidth =
    ByWidth::new(Map::X38, [NONE, 0x3e, 0x3f, NONE]).and(1, packed(Map::Escaped, 0xde));
pub const ABS: ByWidth = ByWidth::new(Map::X38, [0x1c, 0x1d, 0x1e, NONE]);
pub const FROM_I8: ByWidth = ByWidth::new(Map::X38, [NONE, 0x20, 0x21, NONE]);
pub const FROM_U8: ByWidth = ByWidth::new(Map::X38, [NONE, 0x30, 0x31, NONE]);
pub const BROADCAST: ByWidth = ByWidth::new(Map::X38, [0x78, 0x79, 0x58, 0x59]);

pub const AND: Opcode = packed(Map::Escaped, 0xdb);
/// `!first & second`
pub const AND_NOT: Opcode = packed(Map::Escaped, 0xdf);
pub const OR: Opcode = packed(Map::Escaped, 0xeb);
pub const XOR: Opcode = packed(Map::Escaped, 0xef);

// These have lanes of four bytes.
pub const SHIFT_RIGHT_SIGNED: Opcode = packed(Map::X38, 0x46);
pub const FROM_I16: Opcode = packed(Map::X38, 0x23);
pub const FROM_U16: Opcode = packed(Map::X38, 0x33);
pub const SIGN_EXTEND: Opcode = packed(Map::X38, 0x25);
pub const ZERO_EXTEND: Opcode = packed(Map::X38, 0x35);
pub const INTEGERS_TO_FLOATS: Opcode = escaped(0x5b).vex();
pub const INTEGERS_TO_DOUBLES: Opcode = escaped(0xe6).prefixed(0xf3).vex();
/// Takes the lanes of its second operand that its first names.
pub const PERMUTE: Opcode = packed(Map::X38, 0x36);
/// By the sign bits of a fourth register, which an immediate names.
pub const BLEND: Opcode = packed(Map::X3a, 0x4a);

/// The same for each byte.
pub const BLEND_BYTES: Opcode = packed(Map::X3a, 0x4c);

// These shift lanes of two bytes, all by the number in the low half of their other source.
pub const SHIFT_SHORTS_LEFT: Opcode = packed(Map::Escaped, 0xf1);
pub const SHIFT_SHORTS_RIGHT_SIGNED: Opcode = packed(Map::Escaped, 0xe1);
pub const SHIFT_SHORTS_RIGHT_UNSIGNED: Opcode = packed(Map::Escaped, 0xd1);

/// Of each eight unsigned bytes.
pub const SUM_DISTANCES: Opcode = packed(Map::Escaped, 0xf6);
/// Of each two signed lanes of two bytes.
pub const SUM_PRODUCTS: Opcode = packed(Map::Escaped, 0xf5);

// These saturate.
pub const PACK_TO_U16: Opcode = packed(Map::X38, 0x2b);
pub const PACK_TO_U8: Opcode = packed(Map::Escaped, 0x67);

// These take an immediate.
pub const PERMUTE_QUADS: Opcode = packed(Map::X3a, 0x00).wide(true);
/// Takes from its second operand the four-byte lanes whose bits are set.
pub const BLEND_FIXED: Opcode = packed(Map::X3a, 0x02);
pub const SHUFFLE: Opcode = packed(Map::Escaped, 0x70);
pub const ROUND_DOUBLE: Opcode = packed(Map::X3a, 0x0b);

// These are only in AVX-512.
/// Each lane becomes all ones or zeros, by its bit of a mask register.
pub const FROM_MASK: ByWidth = ByWidth([
    Some(packed(Map::X38, 0x28).prefixed(0xf3)),
    Some(packed(Map::X38, 0x28).prefixed(0xf3).wide(true)),
    Some(packed(Map::X38, 0x38).prefixed(0xf3)),
    Some(packed(Map::X38, 0x38).prefixed(0xf3)),
]);
/// Two quarters of its first operand and then two of its second, as an immediate names them.
pub const SHUFFLE_QUARTERS: Opcode = packed(Map::X3a, 0x43).wide(true);

/// Stores the low `to` bytes of each lane of `from` bytes.
pub fn truncating_store(from: u32, to: u32) -> Opcode {
    let byte = match (from, to) {
        (2, 1) => 0x30,
        (4, 1) => 0x31,
        (4, 2) => 0x33,
        (8, 4) => 0x35,
        _ => unreachable!("no store narrows {from} bytes to {to}"),
    };
    packed(Map::X38, byte).prefixed(0xf3)
}

/// BMI2's shifts, whose count is their other source.
pub const SHLX: Opcode = packed(Map::X38, 0xf7);
pub const SARX: Opcode = SHLX.prefixed(0xf3);
pub const SHRX: Opcode = SHLX.prefixed(0xf2);
