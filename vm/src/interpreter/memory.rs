//! Reading and writing a script's memory.

use dsvm_compiler::bytecode::MemKind;

/// A register's bits as an address.
#[inline(always)]
pub fn address(bits: u64) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(bits as usize)
}

/// An address as a register's bits.
#[inline(always)]
pub fn bits(address: *const u8) -> u64 {
    address.expose_provenance() as u64
}

/// # Safety
/// `from` must point to a live value of `kind`.
#[inline(always)]
pub unsafe fn load(kind: MemKind, from: *const u8) -> u64 {
    // SAFETY: the caller vouches for the address.
    unsafe {
        match kind {
            MemKind::I8 => from.cast::<i8>().read() as u64,
            MemKind::U8 => from.read().into(),
            MemKind::I16 => from.cast::<i16>().read_unaligned() as u64,
            MemKind::U16 => from.cast::<u16>().read_unaligned().into(),
            MemKind::I32 | MemKind::F32 => from.cast::<i32>().read_unaligned() as u64,
            MemKind::I64 | MemKind::F64 | MemKind::Ptr => from.cast::<u64>().read_unaligned(),
        }
    }
}

/// # Safety
/// `to` must point to a live, writable value of `kind`.
#[inline(always)]
pub unsafe fn store(kind: MemKind, to: *mut u8, bits: u64) {
    // SAFETY: the caller vouches for the address.
    unsafe {
        match kind.size() {
            8 => to.cast::<u64>().write_unaligned(bits),
            4 => to.cast::<u32>().write_unaligned(bits as u32),
            1 => to.write(bits as u8),
            _ => to.cast::<u16>().write_unaligned(bits as u16),
        }
    }
}
