//! The data of one request, borrowed from the host.

mod collection;
mod lending;

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;

use dsvm::__private::Expose;

pub(crate) use self::collection::{Collection, Elements, Key, Lists, Rows, TextForm};
pub use self::lending::{Element, MapKey};
use crate::Type;
use crate::schema::Identity;

/// The items of a request, and its other inputs by name. Making one allocates and copies nothing.
///
/// It must hold every input that the formulas need. Others are ignored.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    pub(crate) len: usize,
    pub(crate) inputs: &'a [(&'a str, Value<'a>)],
    /// The address of the structs, and their type.
    pub(crate) records: Option<(usize, Identity)>,
}

impl<'a> Batch<'a> {
    /// A batch of `len` items, whose inputs come as columns.
    pub fn new(len: usize, inputs: &'a [(&'a str, Value<'a>)]) -> Batch<'a> {
        Batch { len, inputs, records: None }
    }

    /// A batch of structs, for a schema from [`Schema::of`](crate::Schema::of). `inputs` has the
    /// request's values, and any further columns.
    pub fn of<T: Expose + Sync>(items: &'a [T], inputs: &'a [(&'a str, Value<'a>)]) -> Batch<'a> {
        let identity = Identity::Rust(TypeId::of::<T::Erased>());
        let records = Some((items.as_ptr().expose_provenance(), identity));
        Batch { len: items.len(), inputs, records }
    }

    /// `len` structs of C, of `size` bytes each. Scoring refuses them if they are null, misaligned
    /// or not of the schema's size, or have null text with a length.
    ///
    /// # Safety
    /// Otherwise they must be as the schema of whatever scores them describes, and last for `'a`.
    #[doc(hidden)]
    pub unsafe fn foreign(
        items: *const u8,
        size: usize,
        len: usize,
        inputs: &'a [(&'a str, Value<'a>)],
    ) -> Batch<'a> {
        let records = Some((items.expose_provenance(), Identity::Foreign { size }));
        Batch { len, inputs, records }
    }

    /// Its inputs.
    #[doc(hidden)]
    pub fn inputs(&self) -> &'a [(&'a str, Value<'a>)] {
        self.inputs
    }

    /// The same items with other inputs.
    #[doc(hidden)]
    pub fn with_inputs(self, inputs: &'a [(&'a str, Value<'a>)]) -> Batch<'a> {
        Batch { inputs, ..self }
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

/// What a [`Batch`] has for one input. Make it with `into()`.
///
/// | From | Is |
/// |---|---|
/// | A slice or a `&Vec` of numbers, `bool`s or `&str`s | A column, of exactly the schema's type |
/// | A number, a `bool` or a `&str` | A request's value, which must fit the schema's type |
/// | A `&HashMap`; a slice of them | A request's map; one for each item |
/// | An `Option` of any of these | That, or missing throughout |
///
/// Its constructors lend lists, and maps that lie in arrays.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(crate) data: Data<'a>,
    /// Any byte but 0 is true.
    pub(crate) missing: Option<&'a [u8]>,
}

#[derive(Clone, Copy)]
pub(crate) enum Data<'a> {
    Missing,
    Integer(i128),
    Real(f64),
    Text(&'a str),
    Column(Column<'a>),
    Collection(Collection),
}

#[derive(Clone, Copy)]
pub(crate) struct Column<'a> {
    pub ty: Type,
    pub address: usize,
    pub len: usize,
    /// Whether its cells of text are laid out as C's.
    pub is_foreign: bool,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Value<'a> {
    /// No value: for a request's input, or for every item of a column.
    pub const MISSING: Value<'static> = Value { data: Data::Missing, missing: None };

    /// This column, without the items for which `missing` is true. Their values are ignored.
    #[must_use]
    pub fn with_missing(self, missing: &'a [bool]) -> Value<'a> {
        // SAFETY: Rust makes each `bool` one initialised byte, and the borrow is the same.
        let bytes = unsafe { std::slice::from_raw_parts(missing.as_ptr().cast(), missing.len()) };
        Value { missing: Some(bytes), ..self }
    }

    /// A column of C, in which text is an address and a length, and any byte but 0 is true. Scoring
    /// refuses it if it is null or misaligned, or has null text with a length.
    ///
    /// # Safety
    /// Otherwise `values` must be `len` values of `ty` that last for `'a`.
    #[doc(hidden)]
    pub unsafe fn foreign(
        ty: Type,
        values: *const u8,
        len: usize,
        missing: Option<&'a [u8]>,
    ) -> Value<'a> {
        let address = values.expose_provenance();
        let column = Column { ty, address, len, is_foreign: true, borrow: PhantomData };
        Value { data: Data::Column(column), missing }
    }

    fn of(data: Data<'a>) -> Value<'a> {
        Value { data, missing: None }
    }
}

macro_rules! values {
    ($($rust:ty: $ty:ident, $single:ident;)*) => {$(
        impl<'a> From<$rust> for Value<'a> {
            fn from(value: $rust) -> Value<'a> {
                Value::of(Data::$single(value.into()))
            }
        }

        impl<'a> From<&'a [$rust]> for Value<'a> {
            fn from(values: &'a [$rust]) -> Value<'a> {
                let (address, len) = (values.as_ptr().expose_provenance(), values.len());
                Value::of(Data::Column(Column { ty: Type::$ty, address, len, is_foreign: false, borrow: PhantomData }))
            }
        }

        impl<'a> From<&'a Vec<$rust>> for Value<'a> {
            fn from(values: &'a Vec<$rust>) -> Value<'a> {
                values.as_slice().into()
            }
        }

        impl<'a, const N: usize> From<&'a [$rust; N]> for Value<'a> {
            fn from(values: &'a [$rust; N]) -> Value<'a> {
                values.as_slice().into()
            }
        }
    )*};
}

values! {
    bool: Bool, Integer;
    i8: I8, Integer;
    u8: U8, Integer;
    i16: I16, Integer;
    u16: U16, Integer;
    i32: I32, Integer;
    u32: U32, Integer;
    i64: I64, Integer;
    u64: U64, Integer;
    f32: F32, Real;
    f64: F64, Real;
    &'a str: Text, Text;
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Value<'a> {
        value.map_or(Value::MISSING, T::into)
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.data {
            Data::Missing => f.write_str("missing"),
            Data::Integer(value) => value.fmt(f),
            Data::Real(value) => value.fmt(f),
            Data::Text(value) => value.fmt(f),
            Data::Column(Column { ty, len, .. }) => write!(f, "a column of {len} {ty}"),
            Data::Collection(it) => match it.count() {
                Some(count) => {
                    write!(f, "a column of {count}, each a {}", it.shape().described(it.ty()))
                }
                None => write!(f, "one {}", it.shape().described(it.ty())),
            },
        }
    }
}
