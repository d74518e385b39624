//! Scoring a block of items at once, with a byte for each item in a vector.
//!
//! 1. Each feature becomes a *strip* of bytes that count the thresholds below each item's value.
//! 2. A tree's leaves are numbered from the left, and each item holds the first leaf of the subtree that it
//!    has come to. Every split, parents first, moves the items that hold its first leaf and go right.
//! 3. The leaves' values are added in the order of the trees, and in the library's own type.
//!
//! No step branches on an item or gathers. It is written once, over [`Lanes`].

mod lanes;
mod quantising;
mod tables;
mod trees;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::Range;

use self::lanes::{Lanes, Portable};
use self::quantising::Planes;
pub use self::tables::Tables;
use crate::forest::Forest;
use crate::{Items, Spare};

pub const ITEMS: usize = 256;

/// Fewer are walked faster.
pub const FEWEST_ITEMS: usize = 5;

/// A byte for each item of a block.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Strip([u8; ITEMS]);

impl Default for Strip {
    fn default() -> Strip {
        Strip([0; ITEMS])
    }
}

/// A set of vector instructions that this processor has. The default is the fastest.
#[derive(Clone, Copy, Debug)]
pub struct Kernel(Instructions);

#[derive(Clone, Copy, Debug)]
enum Instructions {
    Portable,
    /// It tests the width of AVX-512 on any processor.
    #[cfg(test)]
    Wide,
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(x86::Avx512),
}

impl Kernel {
    /// All that can run here, the fastest first.
    pub fn available() -> impl Iterator<Item = Kernel> {
        let all = [
            #[cfg(target_arch = "x86_64")]
            x86::Avx2::detect().map(Instructions::Avx2),
            // Each split waits for the one before, and a comparison into a mask register is slow.
            #[cfg(target_arch = "x86_64")]
            x86::Avx512::detect().map(Instructions::Avx512),
            Some(Instructions::Portable),
        ];
        all.into_iter().flatten().map(Kernel)
    }

    /// The one that any processor has.
    pub fn portable() -> Kernel {
        Kernel(Instructions::Portable)
    }

    /// `AVX-512`, `AVX2` or `portable`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2(_) => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512(_) => "AVX-512",
            _ => "portable",
        }
    }
}

impl Default for Kernel {
    fn default() -> Kernel {
        Kernel::available().next().unwrap_or(Kernel::portable())
    }
}

#[derive(Default)]
pub struct Workspace {
    strips: Vec<Strip>,
    planes: Box<Planes>,
    spare: Spare,
    sums: trees::Sums,
}

/// The work on one block.
struct Block<'a> {
    forest: &'a Forest,
    tables: &'a Tables,
    items: &'a dyn Items,
    part: Range<usize>,
    work: &'a mut Workspace,
    scores: &'a mut [f64],
}

impl Workspace {
    /// Writes the raw scores of `part`, item after item.
    pub fn score(
        &mut self,
        kernel: Kernel,
        (forest, tables): (&Forest, &Tables),
        items: &dyn Items,
        part: Range<usize>,
        scores: &mut [f64],
    ) {
        self.strips.resize(self.strips.len().max(tables.strips), Strip::default());
        let block = Block { forest, tables, items, part, work: self, scores };
        match kernel.0 {
            Instructions::Portable => block.run(Portable::<16>),
            #[cfg(test)]
            Instructions::Wide => block.run(Portable::<64>),
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2(lanes) => block.run(lanes),
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512(lanes) => block.run(lanes),
        }
    }
}

impl Block<'_> {
    fn run(self, lanes: impl Lanes) {
        let Block { forest, tables, items, part, work, scores } = self;
        for (source, quantiser) in forest.sources.iter().zip(&tables.quantisers) {
            let column = items.column(source.feature, part.clone(), &mut work.spare);
            quantiser.run(
                lanes,
                (forest, source.reading),
                column,
                &mut work.planes,
                &mut work.strips,
            );
        }
        work.sums.add_trees(lanes, (forest, tables), &mut work.strips, scores);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Matrix, Model, Predictor};

    #[test]
    fn vectors_as_wide_as_those_of_avx_512_give_the_same_bits() {
        let model =
            Model::lightgbm(include_bytes!("../../tests/fixtures/lightgbm-large.txt")).unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        let values: Vec<f64> = (0..4 * 600)
            .map(|at| if at % 4 == 3 { rng.u16(..300).into() } else { 4.0 * rng.f64() - 2.0 })
            .collect();
        for count in [5, 64, 65, 129, 200, 600] {
            let items = Matrix::new(&values[..4 * count], 4);
            let [narrow, wide] = [Instructions::Portable, Instructions::Wide].map(|it| {
                Predictor::new().set_kernel(Kernel(it)).raw_scores(&model, &items).to_vec()
            });
            assert_eq!(narrow, wide);
        }
    }
}
