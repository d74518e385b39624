//! Arguments and results, and the registers in which they travel.

use std::ffi::{c_char, c_void};
use std::ptr;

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
    /// Through a pointer that is not `const` in the prototype, a script may write.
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
    pub fn from_registers(registers: &[u64]) -> Value {
        let register = |index: usize| registers.get(index).map_or(0, |&bits| bits as usize);
        Value { span: Span { data: register(0) as *const c_void, length: register(1) } }
    }

    /// Reads only the member for `ty`, since C leaves the other bytes undefined.
    ///
    /// # Safety
    /// That member must be set.
    pub unsafe fn registers(&self, ty: &HostType) -> impl Iterator<Item = u64> + use<> {
        // SAFETY: each arm reads the bytes of the member that the caller vouches for.
        let registers = unsafe {
            match (ty.seen().scalar_size(), ty.width()) {
                (Some(1), _) => [self.u8.into(), 0],
                (Some(2), _) => [self.u16.into(), 0],
                (Some(4), _) => [self.u32.into(), 0],
                (_, 0) => [0, 0],
                (_, 1) => [self.u64, 0],
                // C's empty span may be null, and Rust's may not.
                _ if self.span.length == 0 => [ptr::dangling::<u128>() as u64, 0],
                _ => [self.span.data as u64, self.span.length as u64],
            }
        };
        registers.into_iter().take(ty.width())
    }
}
