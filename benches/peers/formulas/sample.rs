//! The sample items, in the form that each contender reads.

use dsvm_formula::{Schema, Type, Value};

pub const REALS: [&str; 7] =
    ["ctr", "cvr", "like_rate", "dwell_s", "price", "age_hours", "quality"];
pub const INTEGERS: [&str; 2] = ["category", "stock"];
pub const REQUEST: [(&str, i32); 3] = [("wanted_category", 14), ("user_days", 12), ("hour", 20)];

pub struct Sample {
    pub reals: [Vec<f64>; 7],
    pub integers: [Vec<i32>; 2],
}

#[derive(dsvm::Expose)]
#[repr(C)]
pub struct Item {
    ctr: f64,
    cvr: f64,
    like_rate: f64,
    dwell_s: f64,
    price: f64,
    age_hours: f64,
    quality: f64,
    category: i32,
    stock: i32,
}

/// `struct Items` of `native.c`.
#[repr(C)]
pub struct NativeItems([*const f64; 7], [*const i32; 2], i32, [i32; 3]);

impl Sample {
    pub fn read() -> Sample {
        fn column<T: std::str::FromStr<Err: std::fmt::Debug>>(name: &str) -> Vec<T> {
            let mut rows = include_str!("../../../examples/formulas/items.csv")
                .lines()
                .map(|row| row.split(','));
            let position = rows.next().unwrap().position(|header| header == name).unwrap();
            rows.map(|mut row| row.nth(position).unwrap().parse().unwrap()).collect()
        }
        Sample { reals: REALS.map(column), integers: INTEGERS.map(column) }
    }

    pub fn len(&self) -> usize {
        self.reals[0].len()
    }

    pub fn schema(of_structs: bool) -> Schema {
        let columns = REALS
            .map(|name| (name, Type::F64))
            .into_iter()
            .chain(INTEGERS.map(|name| (name, Type::I32)));
        let items = match of_structs {
            true => Schema::of::<Item>().unwrap(),
            false => columns.fold(Schema::new(), |schema, (name, ty)| schema.item(name, ty)),
        };
        REQUEST.iter().fold(items, |schema, (name, _)| schema.request(name, Type::I32))
    }

    pub fn request() -> [(&'static str, Value<'static>); 3] {
        REQUEST.map(|(name, value)| (name, value.into()))
    }

    pub fn columns(&self) -> Vec<(&str, Value<'_>)> {
        let reals = REALS.into_iter().zip(self.reals.iter().map(Value::from));
        reals
            .chain(INTEGERS.into_iter().zip(self.integers.iter().map(Value::from)))
            .chain(Sample::request())
            .collect()
    }

    pub fn structs(&self) -> Vec<Item> {
        let item = |at: usize| {
            let [ctr, cvr, like_rate, dwell_s, price, age_hours, quality] =
                self.reals.each_ref().map(|it| it[at]);
            let [category, stock] = self.integers.each_ref().map(|it| it[at]);
            Item { ctr, cvr, like_rate, dwell_s, price, age_hours, quality, category, stock }
        };
        (0..self.len()).map(item).collect()
    }

    pub fn for_c(&self) -> NativeItems {
        let (reals, integers) = (
            self.reals.each_ref().map(|it| it.as_ptr()),
            self.integers.each_ref().map(|it| it.as_ptr()),
        );
        NativeItems(reals, integers, self.len() as i32, REQUEST.map(|(_, value)| value))
    }
}
