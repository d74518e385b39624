//! Encodes the instructions that take a register and a register-or-memory operand.
//!
//! dynasm gives a register that is chosen at run time the longest encoding, and needs a separate
//! template for each addressing mode. These are most of the code, so they are packed here, and
//! dynasm assembles the rest.

pub mod vector;

use regalloc2::PReg;

/// An opcode with everything that goes before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opcode {
    prefix: Option<u8>,
    map: Map,
    byte: u8,
    /// 64-bit operands.
    is_wide: bool,
    /// A register operand is one byte, and `sil` and `dil` exist only with a REX prefix.
    has_byte_register: bool,
    /// Its lanes have 64 bits, which an EVEX prefix must say even where the opcode does.
    has_wide_lanes: bool,
    vex: Option<Vex>,
}

/// The table that an opcode is in, numbered as a VEX prefix has it. We use the last two only there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Map {
    Plain = 0,
    Escaped = 1,
    X38 = 2,
    X3a = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Vex {
    /// The size of its operands: 16, 32 or, with an EVEX prefix in place of this one, 64.
    bytes: u8,
    /// The number of a further source register, or zero where there is none.
    source: u8,
}

const fn plain(byte: u8) -> Opcode {
    Opcode {
        prefix: None,
        map: Map::Plain,
        byte,
        is_wide: false,
        has_byte_register: false,
        has_wide_lanes: false,
        vex: None,
    }
}

const fn escaped(byte: u8) -> Opcode {
    Opcode { map: Map::Escaped, ..plain(byte) }
}

impl Opcode {
    pub const fn wide(self, is_wide: bool) -> Opcode {
        Opcode { is_wide, ..self }
    }

    /// For a scalar SSE opcode, its `sd` form or its `ss` form.
    pub const fn scalar(self, is_double: bool) -> Opcode {
        self.prefixed(if is_double { 0xf2 } else { 0xf3 })
    }

    /// For an SSE opcode, its `pd` form or its `ps` form.
    pub const fn packed(self, is_double: bool) -> Opcode {
        if is_double { self.prefixed(0x66).wide_lanes() } else { self }
    }

    const fn wide_lanes(self) -> Opcode {
        Opcode { has_wide_lanes: true, ..self }
    }

    /// Its AVX form, of 128 bits.
    pub const fn vex(self) -> Opcode {
        Opcode { vex: Some(Vex { bytes: 16, source: 0 }), ..self }
    }

    /// For an AVX form, the size of its vectors.
    pub fn sized(self, bytes: u32) -> Opcode {
        debug_assert!(matches!(bytes, 16 | 32 | 64));
        Opcode { vex: self.vex.map(|vex| Vex { bytes: bytes as u8, ..vex }), ..self }
    }

    /// For an AVX form, its first source.
    pub fn with_source(self, source: PReg) -> Opcode {
        Opcode { vex: self.vex.map(|vex| Vex { source: source.hw_enc() as u8, ..vex }), ..self }
    }

    /// For `ucomiss`, its `sd` form or its `ss` form.
    pub const fn compare(is_double: bool) -> Opcode {
        escaped(0x2e).packed(is_double)
    }

    /// For a conditional opcode, its form for a condition code.
    pub const fn when(self, condition: u8) -> Opcode {
        Opcode { byte: self.byte + condition, ..self }
    }

    const fn prefixed(self, prefix: u8) -> Opcode {
        Opcode { prefix: Some(prefix), ..self }
    }

    const fn bytes(self) -> Opcode {
        Opcode { has_byte_register: true, ..self }
    }
}

pub const LOAD: Opcode = plain(0x8b);
pub const LOAD_I8: Opcode = escaped(0xbe).bytes();
pub const LOAD_U8: Opcode = escaped(0xb6).bytes();
pub const LOAD_I16: Opcode = escaped(0xbf);
pub const LOAD_U16: Opcode = escaped(0xb7);
pub const LOAD_I32: Opcode = plain(0x63).wide(true);
pub const STORE: Opcode = plain(0x89);
pub const STORE_8: Opcode = plain(0x88).bytes();
pub const STORE_16: Opcode = STORE.prefixed(0x66);
pub const STORE_IMM: Opcode = plain(0xc7);
pub const STORE_IMM_8: Opcode = plain(0xc6);
pub const STORE_IMM_16: Opcode = STORE_IMM.prefixed(0x66);
pub const LEA: Opcode = plain(0x8d);
pub const TEST: Opcode = plain(0x85);
pub const TEST_IMM: Opcode = plain(0xf7);
pub const IMUL: Opcode = escaped(0xaf);
pub const IMUL_IMM: Opcode = plain(0x69);
pub const ALU_IMM: Opcode = plain(0x81);
pub const ALU_IMM_8: Opcode = plain(0x83);
pub const SHIFT_IMM: Opcode = plain(0xc1);
pub const SHIFT_CL: Opcode = plain(0xd3);
/// `neg`, `mul`, `div` and the like: see [`Group3`].
pub const GROUP_3: Opcode = plain(0xf7);
pub const CMOV: Opcode = escaped(0x40);
pub const SET: Opcode = escaped(0x90).bytes();

pub const MOVAPS: Opcode = escaped(0x28);
pub const LOAD_VECTOR: Opcode = escaped(0x10);
pub const STORE_VECTOR: Opcode = escaped(0x11);
pub const ANDPS: Opcode = escaped(0x54);
pub const ORPS: Opcode = escaped(0x56);
pub const XORPS: Opcode = escaped(0x57);
/// `movd` or `movq`, from a general register and, with the operands turned round, to one.
pub const TO_FLOAT_BITS: Opcode = escaped(0x6e).prefixed(0x66);
pub const FROM_FLOAT_BITS: Opcode = escaped(0x7e).prefixed(0x66);

// These take `Opcode::scalar` or, where there is such a form, `Opcode::packed`.
pub const LOAD_FLOAT: Opcode = escaped(0x10);
pub const STORE_FLOAT: Opcode = escaped(0x11);
pub const FROM_INTEGER: Opcode = escaped(0x2a);
pub const TO_INTEGER: Opcode = escaped(0x2c);
pub const SQRT: Opcode = escaped(0x51);
pub const FADD: Opcode = escaped(0x58);
pub const FMUL: Opcode = escaped(0x59);
pub const CHANGE_PRECISION: Opcode = escaped(0x5a);
pub const FSUB: Opcode = escaped(0x5c);
pub const FMIN: Opcode = escaped(0x5d);
pub const FDIV: Opcode = escaped(0x5e);
pub const FMAX: Opcode = escaped(0x5f);
/// All ones where the comparison that its immediate names holds.
pub const FLOAT_MASK: Opcode = escaped(0xc2);

/// The operations of [`ALU_IMM`], numbered as in its register field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

impl Alu {
    /// The form whose destination is the register operand.
    pub const fn opcode(self) -> Opcode {
        plain(self as u8 * 8 + 3)
    }
}

/// The operations of [`SHIFT_IMM`] and [`SHIFT_CL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    RotateLeft = 0,
    Left = 4,
    RightUnsigned = 5,
    RightSigned = 7,
}

/// The operations of [`GROUP_3`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group3 {
    Neg = 3,
    Mul = 4,
    Imul = 5,
    Div = 6,
    Idiv = 7,
}

/// The register-or-memory operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Register(PReg),
    /// `base + (index << shift) + offset`
    Memory {
        base: PReg,
        index: Option<(PReg, u8)>,
        offset: i32,
    },
    /// An earlier position in the code, reached relative to the instruction pointer.
    Code(usize),
}

impl Target {
    pub const fn at(base: PReg, offset: i32) -> Target {
        Target::Memory { base, index: None, offset }
    }
}

/// One instruction, to stand at `position`. `field` is a register's number or an operation's.
pub fn encode(
    position: usize,
    opcode: Opcode,
    field: u8,
    target: Target,
    immediate: &[u8],
) -> smallvec::SmallVec<[u8; 16]> {
    let number = |register: PReg| register.hw_enc() as u8;
    let (base, index) = match target {
        Target::Register(register) => (number(register), 0),
        Target::Memory { base, index, .. } => (number(base), index.map_or(0, |it| number(it.0))),
        Target::Code(_) => (0, 0),
    };
    let mut bytes = smallvec::SmallVec::new();
    let rex = u8::from(opcode.is_wide) << 3 | field >> 3 << 2 | index >> 3 << 1 | base >> 3;
    if let Some(vex) = opcode.vex {
        bytes.extend(vex_prefix(opcode, vex, rex));
    } else {
        bytes.extend(opcode.prefix);
        let has_high_byte_name = field >= 4 || matches!(target, Target::Register(_) if base >= 4);
        if rex != 0 || (opcode.has_byte_register && has_high_byte_name) {
            bytes.push(0x40 | rex);
        }
        bytes.extend((opcode.map == Map::Escaped).then_some(0x0f));
    }
    bytes.push(opcode.byte);

    let pack = |top: u8, middle: u8, low: u8| top << 6 | (middle & 7) << 3 | low & 7;
    // In the low three bits, 4 means that an index byte follows, and 5 alone means "relative".
    const INDEXED: u8 = 4;
    const RELATIVE: u8 = 5;
    match target {
        Target::Register(_) => bytes.push(pack(3, field, base)),
        Target::Code(earlier) => {
            bytes.push(pack(0, field, RELATIVE));
            let end = position + bytes.len() + 4 + immediate.len();
            bytes.extend((earlier.wrapping_sub(end) as i32).to_le_bytes());
        }
        Target::Memory { index: scaled, offset, .. } => {
            let (mode, offset_bytes) = match i8::try_from(offset) {
                Ok(0) if base & 7 != RELATIVE => (0, 0),
                // An EVEX prefix would scale a short offset.
                Ok(_) if opcode.vex.is_none_or(|vex| vex.bytes < 64) => (1, 1),
                _ => (2, 4),
            };
            match scaled {
                Some((_, shift)) => {
                    bytes.extend([pack(mode, field, INDEXED), pack(shift, index, base)])
                }
                None if base & 7 == INDEXED => {
                    bytes.extend([pack(mode, field, INDEXED), pack(0, INDEXED, base)])
                }
                None => bytes.push(pack(mode, field, base)),
            }
            bytes.extend_from_slice(&offset.to_le_bytes()[..offset_bytes]);
        }
    }
    bytes.extend_from_slice(immediate);
    bytes
}

/// It holds the bits of a REX prefix, which are `WRXB`, and the source register, most of them inverted.
fn vex_prefix(opcode: Opcode, vex: Vex, rex: u8) -> smallvec::SmallVec<[u8; 4]> {
    let implied =
        [None, Some(0x66), Some(0xf3), Some(0xf2)].iter().position(|&it| it == opcode.prefix);
    let last = (!vex.source & 15) << 3 | u8::from(vex.bytes > 16) << 2 | implied.unwrap_or(0) as u8;
    match (opcode.map, rex & 0b1011) {
        (map, _) if vex.bytes == 64 => {
            /// These say that no register is past the sixteenth, that none is a mask, and 512 bits.
            const LOW_FIELD: u8 = 0x10;
            const PLAIN_512: u8 = 0x48;
            let wide = u8::from(opcode.is_wide || opcode.has_wide_lanes);
            smallvec::smallvec![
                0x62,
                (!rex & 7) << 5 | LOW_FIELD | map as u8,
                wide << 7 | last,
                PLAIN_512
            ]
        }
        (Map::Escaped, 0) => smallvec::smallvec![0xc5, (!rex & 4) << 5 | last],
        (map, _) => smallvec::smallvec![0xc4, (!rex & 7) << 5 | map as u8, (rex & 8) << 4 | last],
    }
}

#[cfg(test)]
mod tests;
