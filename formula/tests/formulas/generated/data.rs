//! Inputs of every type, as columns, as fields of structs and as a request's values.

use dsvm::Expose;
use dsvm_formula::{Batch, Schema, Type, Value};
use fastrand::Rng;

use super::collections::{self, Collections};
use super::value::Datum;

pub const TEXTS: [&str; 9] = ["", "a", "ab", "b", "A", "书", "é", "say \"*/\\", "a\u{0}b"];

const REALS: [f64; 14] = [
    0.0,
    -0.0,
    0.1,
    0.3,
    0.5,
    -2.5,
    f64::NAN,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::MAX,
    5e-324,
    9007199254740992.0,
    16777216.0,
    710.0,
];

/// Each is cut down to the width of its column.
const INTEGERS: [i128; 13] = [
    -1,
    100,
    127,
    128,
    1 << 15,
    1 << 31,
    (1 << 24) + 1,
    1 << 53,
    (1 << 53) + 1,
    -(1 << 53) - 1,
    (1 << 63) - 1,
    1 << 63,
    1_000_000_000_000_000_001,
];

pub fn real(rng: &mut Rng) -> f64 {
    match rng.u8(..8) {
        0 | 1 => REALS[rng.usize(..REALS.len())],
        2 | 3 => rng.i32(-2..5).into(),
        _ => rng.f64() * 6.0 - 1.0,
    }
}

pub fn integer(rng: &mut Rng) -> i128 {
    match rng.u8(..8) {
        0..3 => INTEGERS[rng.usize(..INTEGERS.len())],
        3 => rng.i64(..).into(),
        _ => rng.i128(0..5),
    }
}

pub fn text(rng: &mut Rng) -> &'static str {
    TEXTS[rng.usize(..TEXTS.len())]
}

macro_rules! inputs {
    ($rng:ident; $($name:ident, $flag:ident: $rust:ty, $ty:ident, $datum:ident = $random:expr;)*) => {
        /// The order of its fields leaves padding, and puts narrow ones at odd offsets.
        #[derive(Expose)]
        #[repr(C)]
        struct Item<'a> { $($name: $rust, $flag: bool,)* }

        impl<'a> Item<'a> {
            fn random($rng: &mut Rng, mut is_missing: impl FnMut(usize) -> bool) -> Item<'a> {
                let mut fields = 0..;
                Item { $($name: $random, $flag: is_missing(fields.next().unwrap()),)* }
            }

            fn request_values(&self) -> Vec<Value<'a>> {
                vec![$((!self.$flag).then_some(self.$name).into()),*]
            }
        }

        impl Item<'static> {
            fn get(&self, field: usize) -> Option<Datum> {
                [$((!self.$flag).then(|| Datum::$datum(self.$name.into()))),*][field]
            }
        }

        struct Columns<'a> { $($name: Vec<$rust>, $flag: Vec<bool>,)* }

        impl<'a> Columns<'a> {
            fn of(items: &[Item<'a>]) -> Columns<'a> {
                Columns { $(
                    $name: items.iter().map(|item| item.$name).collect(),
                    $flag: items.iter().map(|item| item.$flag).collect(),
                )* }
            }

            fn values(&self) -> Vec<(Value<'_>, &[bool])> {
                vec![$(((&self.$name).into(), &self.$flag)),*]
            }
        }

        /// The names as an item's input, as its flag and as a request's input, and the type.
        pub const FIELDS: &[([&str; 3], Type)] = &[$((
            [stringify!($name), stringify!($flag), concat!("request.", stringify!($name))],
            Type::$ty,
        )),*];
    };
}

inputs! { rng;
    flag, no_flag: bool, Bool, integer = rng.bool();
    tiny, no_tiny: i8, I8, integer = integer(rng) as i8;
    x, no_x: f64, F64, real = real(rng);
    byte, no_byte: u8, U8, integer = integer(rng) as u8;
    small, no_small: i16, I16, integer = integer(rng) as i16;
    port, no_port: u16, U16, integer = integer(rng) as u16;
    stock, no_stock: i32, I32, integer = integer(rng) as i32;
    count, no_count: u32, U32, integer = integer(rng) as u32;
    id, no_id: i64, I64, integer = integer(rng) as i64;
    hash, no_hash: u64, U64, integer = integer(rng) as u64;
    y, no_y: f64, F64, real = real(rng);
    city, no_city: &'a str, Text, Text = text(rng);
    brand, no_brand: &'a str, Text, Text = text(rng);
    price, no_price: f32, F32, real = real(rng) as f32;
}

#[derive(Clone, Copy, Debug)]
pub struct Input {
    /// A position in [`FIELDS`].
    pub field: usize,
    pub is_per_item: bool,
}

impl Input {
    pub fn name(self) -> &'static str {
        FIELDS[self.field].0[if self.is_per_item { 0 } else { 2 }]
    }

    pub fn ty(self) -> Type {
        FIELDS[self.field].1
    }
}

/// How the host keeps its items.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Columns,
    Structs,
    StructsWithFlags,
}

impl Layout {
    pub const ALL: [Layout; 3] = [Layout::Columns, Layout::Structs, Layout::StructsWithFlags];

    pub fn schema(self) -> Schema {
        let mut schema =
            if self == Layout::Columns { Schema::new() } else { Schema::of::<Item>().unwrap() };
        for &([name, flag, of_request], ty) in FIELDS {
            schema = match self {
                Layout::Columns => schema.item(name, ty),
                Layout::Structs => schema,
                Layout::StructsWithFlags => schema.missing_when(name, flag).unwrap(),
            }
            .request(of_request, ty);
        }
        collections::declare(schema.item("row", Type::I32))
    }
}

/// One request. What is missing still has a value, which must be ignored.
pub struct Data {
    layout: Layout,
    items: Vec<Item<'static>>,
    request: Item<'static>,
    pub collections: Collections,
}

impl Data {
    pub fn random(rng: &mut Rng, layout: Layout, len: usize, has_gaps: bool) -> Data {
        let mut gaps = rng.fork();
        let request = Item::random(rng, |_| has_gaps && gaps.u8(..5) == 0);
        let rates: Vec<f64> = match has_gaps && layout != Layout::Structs {
            true => FIELDS.iter().map(|_| [0.0, 0.0, 0.1, 0.1, 0.5, 1.0][rng.usize(..6)]).collect(),
            false => vec![0.0; FIELDS.len()],
        };
        let items = (0..len).map(|_| Item::random(rng, |field| gaps.f64() < rates[field]));
        Data {
            layout,
            items: items.collect(),
            request,
            collections: Collections::random(rng, len, has_gaps),
        }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn get(&self, input: Input, item: usize) -> Option<Datum> {
        if input.is_per_item { &self.items[item] } else { &self.request }.get(input.field)
    }

    pub fn with_batch<T>(&self, use_it: impl FnOnce(&Batch<'_>) -> T) -> T {
        let (rows, columns): (Vec<i32>, _) =
            ((0..).take(self.len()).collect(), Columns::of(&self.items));
        let names = |at: usize| FIELDS.iter().map(move |field| field.0[at]);
        let mut inputs: Vec<_> = names(2).zip(self.request.request_values()).collect();
        inputs.push(("row", (&rows).into()));
        inputs.extend(self.collections.inputs());
        if self.layout != Layout::Columns {
            return use_it(&Batch::of(&self.items, &inputs));
        }
        let values = columns.values().into_iter().map(|(column, mask)| {
            let is_all_missing = !mask.is_empty() && !mask.contains(&false);
            if is_all_missing { Value::MISSING } else { column.with_missing(mask) }
        });
        inputs.extend(names(0).zip(values));
        use_it(&Batch::new(self.len(), &inputs))
    }
}
