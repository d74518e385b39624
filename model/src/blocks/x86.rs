//! [`Lanes`] in AVX2 and in AVX-512.
//!
//! Invariant: only `detect` makes a value of either type, so whoever has one may use its instructions.

use std::arch::x86_64::*;

use super::Strip;
use super::lanes::{Lanes, Table};

#[derive(Clone, Copy, Debug)]
pub struct Avx2(());

#[derive(Clone, Copy, Debug)]
pub struct Avx512(());

impl Avx2 {
    pub fn detect() -> Option<Avx2> {
        is_x86_feature_detected!("avx2").then_some(Avx2(()))
    }
}

impl Avx512 {
    pub fn detect() -> Option<Avx512> {
        is_x86_feature_detected!("avx512bw").then_some(Avx512(()))
    }
}

/// Implements the methods that differ only in the names of their instructions, and then those that are given.
macro_rules! lanes {
    ($lanes:ty, $feature:literal, $bytes:ty, $mask:ty, [$broadcast:ident, $shuffle:ident, $saturating_add:ident];
     $($name:ident($($parameter:ident: $ty:ty),*) -> $result:ty = $body:expr;)*) => {
        impl Lanes for $lanes {
            const WIDTH: usize = size_of::<$bytes>();
            type Bytes = $bytes;
            type Mask = $mask;

            #[inline(always)]
            fn enter(self, work: impl FnOnce()) {
                #[target_feature(enable = $feature)]
                fn with_instructions(work: impl FnOnce()) {
                    work();
                }
                // SAFETY: `detect` has found the feature.
                unsafe { with_instructions(work) }
            }

            #[inline(always)]
            fn load(self, strip: &Strip, vector: usize) -> $bytes {
                // SAFETY: any bytes are a vector.
                unsafe { std::mem::transmute::<[u8; size_of::<$bytes>()], $bytes>(strip.0.as_chunks().0[vector]) }
            }

            #[inline(always)]
            fn store(self, strip: &mut Strip, vector: usize, bytes: $bytes) {
                // SAFETY: any vector is bytes.
                strip.0.as_chunks_mut().0[vector] = unsafe { std::mem::transmute::<$bytes, [u8; size_of::<$bytes>()]>(bytes) };
            }

            #[inline(always)]
            fn look_up<const N: usize>(self, tables: &[[Table; N]], indices: $bytes) -> [$bytes; N] {
                // SAFETY: `detect` has found the instructions, and any sixteen bytes are a vector.
                unsafe {
                    let (mut found, mut indices) = ([self.repeat(0); N], indices);
                    for tables in tables {
                        // A shuffle gives zero where the top bit is set, as it then is for the other tables' indices.
                        let own = $saturating_add(indices, self.repeat(0x7070_7070));
                        for at in 0..N {
                            let table = $broadcast(std::mem::transmute::<Table, __m128i>(tables[at]));
                            found[at] = self.or(found[at], $shuffle(table, own));
                        }
                        indices = self.add(indices, self.repeat(0xf0f0_f0f0));
                    }
                    found
                }
            }

            $(
                #[inline(always)]
                fn $name(self, $($parameter: $ty),*) -> $result {
                    // SAFETY: `detect` has found the instructions.
                    unsafe { $body }
                }
            )*
        }
    };
}

lanes! {
    Avx2, "avx2", __m256i, __m256i, [_mm256_broadcastsi128_si256, _mm256_shuffle_epi8, _mm256_adds_epu8];
    repeat(word: u32) -> __m256i = _mm256_set1_epi32(word.cast_signed());
    add(a: __m256i, b: __m256i) -> __m256i = _mm256_add_epi8(a, b);
    and(a: __m256i, b: __m256i) -> __m256i = _mm256_and_si256(a, b);
    or(a: __m256i, b: __m256i) -> __m256i = _mm256_or_si256(a, b);
    greater(a: __m256i, b: __m256i) -> __m256i = _mm256_cmpgt_epi8(a, b);
    equal(a: __m256i, b: __m256i) -> __m256i = _mm256_cmpeq_epi8(a, b);
    both(a: __m256i, b: __m256i) -> __m256i = _mm256_and_si256(a, b);
    either(a: __m256i, b: __m256i) -> __m256i = _mm256_or_si256(a, b);
    raise(bytes: __m256i, mask: __m256i, higher: __m256i) -> __m256i = _mm256_max_epu8(bytes, _mm256_and_si256(mask, higher));
}

lanes! {
    Avx512, "avx512bw", __m512i, __mmask64, [_mm512_broadcast_i32x4, _mm512_shuffle_epi8, _mm512_adds_epu8];
    repeat(word: u32) -> __m512i = _mm512_set1_epi32(word.cast_signed());
    add(a: __m512i, b: __m512i) -> __m512i = _mm512_add_epi8(a, b);
    and(a: __m512i, b: __m512i) -> __m512i = _mm512_and_si512(a, b);
    or(a: __m512i, b: __m512i) -> __m512i = _mm512_or_si512(a, b);
    greater(a: __m512i, b: __m512i) -> __mmask64 = _mm512_cmpgt_epi8_mask(a, b);
    equal(a: __m512i, b: __m512i) -> __mmask64 = _mm512_cmpeq_epi8_mask(a, b);
    both(a: __mmask64, b: __mmask64) -> __mmask64 = _kand_mask64(a, b);
    either(a: __mmask64, b: __mmask64) -> __mmask64 = _kor_mask64(a, b);
    raise(bytes: __m512i, mask: __mmask64, higher: __m512i) -> __m512i = _mm512_mask_mov_epi8(bytes, mask, higher);
}
