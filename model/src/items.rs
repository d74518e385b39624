//! How a model reads its features.

use std::ops::Range;

/// The features of some items. NaN is missing.
///
/// It is implemented for a slice of columns, and for a [`Matrix`] of rows.
pub trait Items {
    /// How many items there are.
    fn count(&self) -> usize;

    /// One feature of one item.
    fn value(&self, feature: usize, item: usize) -> f64;

    /// One feature of some items in a row: where it lies, or else put together in `spare`.
    fn column<'a>(
        &'a self,
        feature: usize,
        items: Range<usize>,
        spare: &'a mut Spare,
    ) -> Column<'a> {
        spare.fill(items.map(|item| self.value(feature, item)))
    }
}

/// One feature of some items. A LightGBM model reads floats faster than doubles.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Column<'a> {
    F32(&'a [f32]),
    F64(&'a [f64]),
}

/// Room for a [`Column`] that does not lie in one piece.
#[derive(Debug, Default)]
pub struct Spare {
    floats: Vec<f32>,
    doubles: Vec<f64>,
}

impl Spare {
    /// The column of `values`.
    pub fn fill<T: Real>(&mut self, values: impl Iterator<Item = T>) -> Column<'_> {
        let room = T::room(self);
        room.clear();
        room.extend(values);
        T::column(room)
    }
}

mod sealed {
    pub trait Real: Sized + 'static {
        fn column(values: &[Self]) -> super::Column<'_>;
        fn room(spare: &mut super::Spare) -> &mut Vec<Self>;
    }
}

/// `f32` or `f64`.
pub trait Real: sealed::Real + Copy + Into<f64> {}

macro_rules! reals {
    ($($rust:ty: $variant:ident, $room:ident;)*) => {$(
        impl Real for $rust {}

        impl sealed::Real for $rust {
            fn column(values: &[$rust]) -> Column<'_> {
                Column::$variant(values)
            }

            fn room(spare: &mut Spare) -> &mut Vec<$rust> {
                &mut spare.$room
            }
        }
    )*};
}

reals! { f32: F32, floats; f64: F64, doubles; }

/// A column for each feature. Those that the model uses must be as long as the longest.
impl<T: Real> Items for &[&[T]] {
    fn count(&self) -> usize {
        self.iter().map(|column| column.len()).max().unwrap_or(0)
    }

    #[inline]
    fn value(&self, feature: usize, item: usize) -> f64 {
        self[feature][item].into()
    }

    fn column<'a>(&'a self, feature: usize, items: Range<usize>, _: &'a mut Spare) -> Column<'a> {
        T::column(&self[feature][items])
    }
}

/// A row of features for each item, as NumPy keeps them.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a, T> {
    values: &'a [T],
    width: usize,
}

impl<'a, T: Real> Matrix<'a, T> {
    /// # Panics
    /// If `values` are not a whole number of rows of `width`.
    pub fn new(values: &'a [T], width: usize) -> Matrix<'a, T> {
        assert!(
            width > 0 && values.len().is_multiple_of(width),
            "{} values are not rows of {width}",
            values.len()
        );
        Matrix { values, width }
    }
}

impl<T: Real> Items for Matrix<'_, T> {
    fn count(&self) -> usize {
        self.values.len() / self.width
    }

    #[inline]
    fn value(&self, feature: usize, item: usize) -> f64 {
        self.values[item * self.width..][..self.width][feature].into()
    }

    fn column<'a>(
        &'a self,
        feature: usize,
        items: Range<usize>,
        spare: &'a mut Spare,
    ) -> Column<'a> {
        let rows =
            self.values[items.start * self.width..items.end * self.width].chunks_exact(self.width);
        spare.fill(rows.map(|row| row[feature]))
    }
}
