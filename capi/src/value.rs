//! Arguments and results, and the registers in which they travel.

use std::ffi::{c_char, c_void};

use dsvm_compiler::host::HostType;

/// Bytes that need not end in a zero.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Text {
    pub data: *const c_char,
    pub length: usize,
}

/// Elements in a row. Through a span that is not `const`, a script may write to them.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Span {
    pub data: *const c_void,
    /// In elements.
    pub length: usize,
}

/// An argument or a result. The prototype says which member counts.
#[repr(C)]
#[derive(Clone, Copy)]
pub union Value {
    /// `string` or `string_view`.
    pub text: Text,
    /// `span<T>` or `T name[]`.
    pub span: Span,
    /// Through a pointer that is not `const` in the prototype, a script may write. A struct, or a value
    /// that has a `dsvm_type`, is passed by its address here, and copied.
    pub pointer: *const c_void,
    pub boolean: bool,
    pub i8: i8,
    pub u8: u8,
    pub i16: i16,
    pub u16: u16,
    /// `int`, or any enum.
    pub i32: i32,
    pub u32: u32,
    pub i64: i64,
    pub u64: u64,
    pub f32: f32,
    pub f64: f64,
}

// Every member is then the low bytes of the first register.
const _: () = assert!(cfg!(all(target_endian = "little", target_pointer_width = "64")));

impl Value {
    /// `registers` are the none, one or two of a value.
    #[inline]
    pub fn from_registers(registers: &[u64]) -> Value {
        let register = |index: usize| registers.get(index).map_or(0, |&bits| bits as usize);
        Value { span: Span { data: register(0) as *const c_void, length: register(1) } }
    }
}

/// Which member of a value counts.
#[derive(Clone, Copy)]
pub enum Member {
    None,
    Bool,
    I8,
    U8,
    I16,
    U16,
    /// Also an `unsigned`, which a script keeps in a register as it does an `int`.
    I32,
    F32,
    Word,
    Span,
}

impl Member {
    pub fn of(ty: &HostType) -> Member {
        match ty.seen() {
            HostType::Void => Member::None,
            HostType::Bool => Member::Bool,
            HostType::I8 => Member::I8,
            HostType::U8 => Member::U8,
            HostType::I16 => Member::I16,
            HostType::U16 => Member::U16,
            HostType::I32 | HostType::U32 => Member::I32,
            HostType::F32 => Member::F32,
            _ if ty.width() == 2 => Member::Span,
            _ => Member::Word,
        }
    }

    /// Writes the registers of `value`, and says how many those are. It reads only this member, since C
    /// leaves the other bytes undefined.
    ///
    /// # Safety
    /// That must be set, and `registers` must have room for it.
    #[inline(always)]
    pub unsafe fn read(self, value: &Value, registers: *mut u64) -> usize {
        // SAFETY: each arm reads the bytes of the member that the caller vouches for.
        unsafe {
            registers.write(match self {
                Member::None => return 0,
                Member::Bool => (value.u8 != 0).into(),
                Member::I8 => value.i8 as u64,
                Member::U8 => value.u8.into(),
                Member::I16 => value.i16 as u64,
                Member::U16 => value.u16.into(),
                Member::I32 => value.i32 as u64,
                Member::F32 => value.u32.into(),
                Member::Word => value.u64,
                Member::Span => {
                    registers
                        .cast::<[u64; 2]>()
                        .write([value.span.data as u64, value.span.length as u64]);
                    return 2;
                }
            });
        }
        1
    }

    /// The value in `registers`.
    ///
    /// # Safety
    /// They must be those of this member.
    #[inline(always)]
    pub unsafe fn value(self, registers: *const u64) -> Value {
        // SAFETY: the caller vouches for that many.
        unsafe {
            match self {
                Member::None => Value::from_registers(&[]),
                Member::Span => Value::from_registers(&registers.cast::<[u64; 2]>().read()),
                _ => Value::from_registers(&[registers.read()]),
            }
        }
    }
}
