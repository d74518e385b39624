//! From the values of one feature to strips of bytes.
//!
//! A number is split into its bytes, each in a *plane* of its own, so that a binary search among the
//! thresholds can fetch each item's next one by shuffles. Strips hold their bytes less 128, as vectors
//! compare signed bytes.

use foldhash::HashMap;

use super::lanes::{Lanes, Table, word_of};
use super::{ITEMS, Strip};
use crate::forest::{Forest, Reading, TINY, ordered};
use crate::{Column, Library};

/// A byte counts this many thresholds. A feature with more has several searches.
pub const THRESHOLDS: usize = 255;

/// A shuffle tests an item for this many categories.
pub const CATEGORIES: usize = 128;

pub const SIGN: u8 = 0x80;

pub enum Quantiser {
    Number(Vec<Search>),
    /// Categories that any split lists are numbered in a row. From the first strip on, one has each item's
    /// number modulo 16, and then one for each 128 numbers has a bit for which sixteen of those it is in.
    Category {
        numbers: HashMap<u32, u32>,
        first_strip: usize,
    },
}

pub struct Search {
    in_floats: Levels<4>,
    /// None for a library that rounds its inputs to floats.
    in_doubles: Option<Levels<8>>,
    /// Where its counts go: with a missing value as the least, and as the greatest.
    pub strips: [Option<usize>; 2],
}

/// For each level of a binary search, the threshold to try after each outcome of the earlier ones.
struct Levels<const BYTES: usize>(Vec<Box<[[Table; BYTES]]>>);

#[derive(Default)]
pub struct Planes {
    /// The least significant first.
    bytes: [Strip; 8],
    /// All bits are set for an item that is missing.
    missing: Strip,
    counts: Strip,
}

#[inline(always)]
fn float_key(value: f32) -> i32 {
    let bits = value.to_bits().cast_signed();
    bits ^ ((bits >> 31) & i32::MAX)
}

#[inline(always)]
fn double_key(value: f64) -> i64 {
    ordered(value.to_bits().cast_signed())
}

/// The byte of a signed key of `BYTES` bytes, such that keys compare as their bytes do, each as a signed one.
#[inline(always)]
fn plane_byte<const BYTES: usize>(byte: u8, plane: usize) -> u8 {
    if plane + 1 == BYTES { byte } else { byte ^ SIGN }
}

impl<const BYTES: usize> Levels<BYTES> {
    fn new(keys: &[i64], greatest: i64) -> Levels<BYTES> {
        let depth = keys.len().ilog2() + 1;
        let level = |level: u32| {
            let mut tables = vec![[Table::default(); BYTES]; (1_usize << level).div_ceil(16)];
            for outcome in 0..1 << level {
                let key =
                    keys.get(((2 * outcome + 1) << (depth - 1 - level)) - 1).unwrap_or(&greatest);
                for (plane, table) in tables[outcome / 16].iter_mut().enumerate() {
                    table[outcome % 16] = plane_byte::<BYTES>(key.to_le_bytes()[plane], plane);
                }
            }
            tables.into()
        };
        Levels((0..depth).map(level).collect())
    }

    #[inline(always)]
    fn count_below<L: Lanes>(&self, lanes: L, planes: &mut Planes, vectors: usize) {
        planes.counts = Strip::default();
        for tables in &self.0 {
            for vector in 0..vectors {
                let outcome = lanes.load(&planes.counts, vector);
                let tried = lanes.look_up(tables, outcome);
                let mut is_above = lanes.greater(lanes.load(&planes.bytes[0], vector), tried[0]);
                for (plane, &tried) in planes.bytes[1..BYTES].iter().zip(&tried[1..]) {
                    let byte = lanes.load(plane, vector);
                    is_above = lanes.either(
                        lanes.greater(byte, tried),
                        lanes.both(lanes.equal(byte, tried), is_above),
                    );
                }
                let doubled = lanes.add(outcome, outcome);
                let outcome =
                    lanes.raise(doubled, is_above, lanes.or(doubled, lanes.repeat(word_of(1))));
                lanes.store(&mut planes.counts, vector, outcome);
            }
        }
    }
}

impl Search {
    /// `bounds` rise, and are from one to [`THRESHOLDS`].
    pub fn new(library: Library, bounds: &[f64]) -> Search {
        // A float is above a bound just if it is above the greatest float that is not.
        let rounded_down = |&bound: &f64| {
            let nearest = bound as f32;
            i64::from(float_key(if f64::from(nearest) > bound {
                nearest.next_down()
            } else {
                nearest
            }))
        };
        let doubles = || Vec::from_iter(bounds.iter().copied().map(double_key));
        Search {
            in_floats: Levels::new(
                &Vec::from_iter(bounds.iter().map(rounded_down)),
                i32::MAX.into(),
            ),
            in_doubles: (library == Library::LightGbm).then(|| Levels::new(&doubles(), i64::MAX)),
            strips: [None; 2],
        }
    }
}

impl Planes {
    /// Takes four bytes of each value from `word`, as the planes from `FIRST` on of a key of `BYTES`.
    #[inline(always)]
    fn split<const FIRST: usize, const BYTES: usize, T: Copy>(
        &mut self,
        values: &[T],
        word: impl Fn(T) -> i32,
    ) {
        let mut words = [0; ITEMS];
        words.iter_mut().zip(values).for_each(|(place, &value)| *place = word(value));
        // Whole vectors need no scalar loop after them.
        let words = &words[..values.len().next_multiple_of(32)];
        for plane in 0..4 {
            for (byte, word) in self.bytes[FIRST + plane].0.iter_mut().zip(words) {
                *byte = plane_byte::<BYTES>((word >> (8 * plane)) as u8, FIRST + plane);
            }
        }
    }

    /// A missing value has the least key, whose two top bytes no number has.
    #[inline(always)]
    fn find_missing<const BYTES: usize>(&mut self) {
        let top = self.bytes[BYTES - 1].0.iter().zip(&self.bytes[BYTES - 2].0);
        for (mark, (&first, &second)) in self.missing.0.iter_mut().zip(top) {
            *mark = u8::from((first == SIGN) & (second == SIGN)).wrapping_neg();
        }
    }

    #[inline(always)]
    fn take_floats<T: Copy>(&mut self, values: &[T], tiny: f32, float: impl Fn(T) -> f32) {
        self.split::<0, 4, T>(values, |value| {
            if float(value).abs() > tiny { float_key(float(value)) } else { i32::MIN }
        });
        self.find_missing::<4>();
    }

    #[inline(always)]
    fn take_doubles(&mut self, values: &[f64], tiny: f64) {
        let key = |value: f64| if value.abs() > tiny { double_key(value) } else { i64::MIN };
        self.split::<0, 8, f64>(values, |value| key(value) as i32);
        self.split::<4, 8, f64>(values, |value| (key(value) >> 32) as i32);
        self.find_missing::<8>();
    }
}

impl Quantiser {
    pub fn run<L: Lanes>(
        &self,
        lanes: L,
        (forest, reading): (&Forest, Reading),
        column: Column<'_>,
        planes: &mut Planes,
        strips: &mut [Strip],
    ) {
        match self {
            Quantiser::Number(searches) => {
                // What is no larger than this is missing, as NaN is.
                let tiny = if reading == Reading::ZeroIsMissing { TINY } else { -1.0 };
                lanes.enter(
                    #[inline(always)]
                    || count(lanes, searches, (column, tiny), planes, strips),
                );
            }
            Quantiser::Category { numbers, first_strip } => {
                let (lows, bits) = strips[*first_strip..].split_at_mut(1);
                lows[0] = Strip::default();
                bits[..numbers.len().div_ceil(CATEGORIES)].fill(Strip::default());
                let mut note = |item: usize, value: f64| {
                    if let Some(&number) = numbers.get(&forest.category(value)) {
                        lows[0].0[item] = number as u8 % 16;
                        bits[number as usize / CATEGORIES].0[item] = 1 << (number / 16 % 8);
                    }
                };
                match column {
                    Column::F32(values) => values
                        .iter()
                        .enumerate()
                        .for_each(|(item, &value)| note(item, value.into())),
                    Column::F64(values) => {
                        values.iter().enumerate().for_each(|(item, &value)| note(item, value))
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn count<L: Lanes>(
    lanes: L,
    searches: &[Search],
    (column, tiny): (Column<'_>, f64),
    planes: &mut Planes,
    strips: &mut [Strip],
) {
    // Doubles that came from floats are searched for as those, in half the time.
    let are_floats = |values: &[f64]| {
        values.iter().fold(true, |all, &it| all & (f64::from(it as f32) == it || it.is_nan()))
    };
    let (len, is_wide) = match column {
        Column::F32(values) => {
            planes.take_floats(values, tiny as f32, |value| value);
            (values.len(), false)
        }
        Column::F64(values) if searches[0].in_doubles.is_none() || are_floats(values) => {
            planes.take_floats(values, tiny as f32, |value| value as f32);
            (values.len(), false)
        }
        Column::F64(values) => {
            planes.take_doubles(values, tiny);
            (values.len(), true)
        }
    };
    let vectors = len.div_ceil(L::WIDTH);
    for search in searches {
        match search.in_doubles.as_ref().filter(|_| is_wide) {
            Some(levels) => levels.count_below(lanes, planes, vectors),
            None => search.in_floats.count_below(lanes, planes, vectors),
        }
        for (strip, missing_bits) in search.strips.into_iter().zip([0, u32::MAX]) {
            let Some(strip) = strip.map(|at| &mut strips[at]) else { continue };
            for vector in 0..vectors {
                let missing =
                    lanes.and(lanes.load(&planes.missing, vector), lanes.repeat(missing_bits));
                let counts = lanes.or(lanes.load(&planes.counts, vector), missing);
                lanes.store(strip, vector, lanes.add(counts, lanes.repeat(word_of(SIGN))));
            }
        }
    }
}
