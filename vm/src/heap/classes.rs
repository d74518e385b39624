//! The sizes to which small objects are rounded up.

use super::pages::PAGE;

/// The smallest size, and a divisor of all.
pub const GRANULE: usize = 16;

/// The larger ones are the largest that fit a page some number of times.
const SIZES: [u16; 28] = [
    16, 32, 48, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 448, 512, 640, 768, 1024, 1360,
    1632, 2048, 2336, 2720, 3264, 4096, 5456, 8192,
];

const LARGEST: usize = SIZES[SIZES.len() - 1] as usize;

/// The class for each number of granules.
static BY_GRANULES: [u8; LARGEST / GRANULE + 1] = {
    let mut table = [0; _];
    let (mut granules, mut class) = (0, 0);
    while granules < table.len() {
        if granules * GRANULE > SIZES[class] as usize {
            class += 1;
        }
        table[granules] = class as u8;
        granules += 1;
    }
    table
};

/// 2^32 over each size, rounded up: exact for division of any offset in a page.
static RECIPROCALS: [u32; SIZES.len()] = {
    let mut table = [0; _];
    let mut class = 0;
    while class < table.len() {
        table[class] = u32::MAX / SIZES[class] as u32 + 1;
        class += 1;
    }
    table
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeClass(u8);

impl SizeClass {
    pub const COUNT: usize = SIZES.len();

    /// The smallest that holds `size` bytes, unless that is a large object.
    #[inline]
    pub fn of(size: usize) -> Option<SizeClass> {
        BY_GRANULES.get(size.div_ceil(GRANULE)).copied().map(SizeClass)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    #[inline]
    pub fn size(self) -> usize {
        SIZES[self.index()].into()
    }

    /// How many fit a page.
    #[inline]
    pub fn cells(self) -> usize {
        self.cell_at(PAGE)
    }

    /// The cell that holds the byte at `offset` in a page.
    #[inline]
    pub fn cell_at(self, offset: usize) -> usize {
        ((offset as u64 * u64::from(RECIPROCALS[self.index()])) >> 32) as usize
    }
}
