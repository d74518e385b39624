//! The instructions that form an address or touch memory, with their checks.

use dsvm_compiler::abi::TrapKind;
use dsvm_compiler::bytecode::{MemKind, Reg};

use super::{Interpreter, Step, bounds};
use crate::interpreter::memory::{address, load, store};

/// An address that has passed its check, and so is that of a live value.
#[derive(Clone, Copy)]
pub struct Checked(pub u64);

impl Interpreter<'_> {
    /// The `size` bytes that lie `offset` bytes after `base`, in the same object.
    #[inline(always)]
    fn within_object(&self, base: u64, offset: u64, size: u64) -> Step<Checked> {
        if self.checks_accesses {
            // SAFETY: see the invariant.
            unsafe { bounds::check(self.machine, self.frame, base, offset + size) }?;
        }
        Ok(Checked(base + offset))
    }

    /// The field of `base` whose offset is the next word.
    #[inline(always)]
    pub(super) fn field(&mut self, base: Reg, size: u32) -> Step<Checked> {
        let (base, offset) = (self.get(base), self.word());
        if base == 0 {
            return Err(self.trap(TrapKind::NullPointer, [0; 3]));
        }
        self.within_object(base, offset.into(), size.into())
    }

    /// An element of an array of `length` or, if that is zero, of a span.
    #[inline(always)]
    pub(super) fn element(&self, base: Reg, index: Reg, length: u32, stride: u32) -> Step<Checked> {
        let length = if length == 0 { self.get(base.plus(1)) } else { length.into() };
        let index = self.get(index);
        // Unsigned, a negative index is a large one.
        if index >= length {
            return Err(self.trap(TrapKind::Index, [index, length, 0]));
        }
        self.within_object(self.get(base), index * u64::from(stride), stride.into())
    }

    pub(super) fn slice(&mut self, dst: Reg, span: Reg, range: Reg) -> Step {
        let stride = u64::from(self.word());
        let [start, end, length] = [range, range.plus(1), span.plus(1)].map(|reg| self.get(reg));
        if end > length || start > end {
            return Err(self.trap(TrapKind::Slice, [start, end, length]));
        }
        let first = self.within_object(self.get(span), start * stride, (end - start) * stride)?;
        self.set(dst, first.0);
        self.set(dst.plus(1), end - start);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn load(&mut self, kind: MemKind, dst: Reg, from: Checked) {
        // SAFETY: see the invariant.
        self.set(dst, unsafe { load(kind, address(from.0)) });
    }

    #[inline(always)]
    pub(super) fn store(&mut self, kind: MemKind, src: Reg, to: Checked) {
        // SAFETY: see the invariant. The type checker also allows no store through `const`.
        unsafe { store(kind, address(to.0), self.get(src)) };
    }

    pub(super) fn copy(&mut self, to: Reg, from: Reg) -> Step {
        let size = self.word();
        let to = self.within_object(self.get(to), 0, size.into())?;
        let from = self.within_object(self.get(from), 0, size.into())?;
        // SAFETY: the emitter has checked both addresses earlier, and both objects have this size.
        unsafe { address(to.0).copy_from(address(from.0), size as usize) };
        Ok(())
    }

    pub(super) fn zero(&mut self, to: Reg) -> Step {
        let size = self.word();
        let to = self.within_object(self.get(to), 0, size.into())?;
        // SAFETY: as in `copy`.
        unsafe { address(to.0).write_bytes(0, size as usize) };
        Ok(())
    }
}
