//! The few operations on vectors of bytes that the kernel needs, and their portable form.

use std::array::from_fn;

use super::Strip;

/// Sixteen bytes to look up in.
pub type Table = [u8; 16];

/// A value of such a type shows that the processor has its instructions.
pub trait Lanes: Copy {
    const WIDTH: usize;
    type Bytes: Copy;
    type Mask: Copy;

    /// Runs `work`, which is inlined, where those instructions may be used.
    fn enter(self, work: impl FnOnce());

    /// The four bytes of `word` must be equal. Loading a word into all lanes needs no shuffle, as a byte would.
    fn repeat(self, word: u32) -> Self::Bytes;
    fn load(self, strip: &Strip, vector: usize) -> Self::Bytes;
    fn store(self, strip: &mut Strip, vector: usize, bytes: Self::Bytes);

    fn add(self, a: Self::Bytes, b: Self::Bytes) -> Self::Bytes;
    fn and(self, a: Self::Bytes, b: Self::Bytes) -> Self::Bytes;
    fn or(self, a: Self::Bytes, b: Self::Bytes) -> Self::Bytes;

    /// As signed bytes.
    fn greater(self, a: Self::Bytes, b: Self::Bytes) -> Self::Mask;
    fn equal(self, a: Self::Bytes, b: Self::Bytes) -> Self::Mask;
    fn both(self, a: Self::Mask, b: Self::Mask) -> Self::Mask;
    fn either(self, a: Self::Mask, b: Self::Mask) -> Self::Mask;

    /// `higher` where `mask` holds, and otherwise `bytes`. There it must be no less, as unsigned bytes.
    fn raise(self, bytes: Self::Bytes, mask: Self::Mask, higher: Self::Bytes) -> Self::Bytes;

    /// For each `n`, `tables[index / 16][n][index % 16]`. There are at most eight, and no index is beyond them.
    fn look_up<const N: usize>(
        self,
        tables: &[[Table; N]],
        indices: Self::Bytes,
    ) -> [Self::Bytes; N];
}

pub const fn word_of(byte: u8) -> u32 {
    u32::from_ne_bytes([byte; 4])
}

/// Plain loops, which the compiler turns into whatever vectors every processor of the target has.
#[derive(Clone, Copy)]
pub struct Portable<const WIDTH: usize>;

macro_rules! lane_by_lane {
    ($($name:ident($a:ident, $b:ident) = $result:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, a: [u8; WIDTH], b: [u8; WIDTH]) -> [u8; WIDTH] {
            let mut results = a;
            for (result, $b) in results.iter_mut().zip(b) {
                let $a = *result;
                *result = $result;
            }
            results
        }
    )*};
}

impl<const WIDTH: usize> Lanes for Portable<WIDTH> {
    const WIDTH: usize = WIDTH;
    type Bytes = [u8; WIDTH];
    type Mask = [u8; WIDTH];

    #[inline(never)]
    fn enter(self, work: impl FnOnce()) {
        work();
    }

    #[inline(always)]
    fn repeat(self, word: u32) -> [u8; WIDTH] {
        [word as u8; WIDTH]
    }

    #[inline(always)]
    fn load(self, strip: &Strip, vector: usize) -> [u8; WIDTH] {
        strip.0.as_chunks().0[vector]
    }

    #[inline(always)]
    fn store(self, strip: &mut Strip, vector: usize, bytes: [u8; WIDTH]) {
        strip.0.as_chunks_mut().0[vector] = bytes;
    }

    lane_by_lane! {
        add(a, b) = a.wrapping_add(b);
        and(a, b) = a & b;
        or(a, b) = a | b;
        greater(a, b) = u8::from(a.cast_signed() > b.cast_signed()).wrapping_neg();
        equal(a, b) = u8::from(a == b).wrapping_neg();
        both(a, b) = a & b;
        either(a, b) = a | b;
    }

    #[inline(always)]
    fn raise(self, bytes: [u8; WIDTH], mask: [u8; WIDTH], higher: [u8; WIDTH]) -> [u8; WIDTH] {
        from_fn(|at| bytes[at].max(mask[at] & higher[at]))
    }

    #[inline(always)]
    fn look_up<const N: usize>(
        self,
        tables: &[[Table; N]],
        indices: [u8; WIDTH],
    ) -> [[u8; WIDTH]; N] {
        let mut found = [[0; WIDTH]; N];
        for (at, index) in indices.map(usize::from).into_iter().enumerate() {
            found
                .iter_mut()
                .zip(&tables[index / 16])
                .for_each(|(found, table)| found[at] = table[index % 16]);
        }
        found
    }
}
