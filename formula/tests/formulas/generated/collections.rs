//! Lists, maps and embeddings in each way that a host can lend them, and what the reference makes of them.

use std::collections::HashMap;

use dsvm_formula::{Schema, Scope, Shape, Type, Value};
use fastrand::Rng;

use super::data::{integer, real, text};
use super::value::Datum;

/// One pass over all sixteen sums, and a few more.
const WIDTH: usize = 19;

/// The file that every set may import.
pub const COMMON: &str = r#"
param w_set = 0.25 from 0 to 1
param w_kept = 2
media = ["a", "书", "a"]
sizes = [3, 100, -1]
prices = {"a": 1.5, "ab": 2, "": -0.25}
labels = {1: "b", 9007199254740993: "A"}
twice(v) = v + v
model(a, b, c, d) = lightgbm("model.txt", features=[a, b, c, d])
better(a, b) = if(a > b, a, twice(b) * w_set)
"#;

/// A name, the type of its keys if it is a map, and that of its values.
pub type Declared = (&'static str, Option<Type>, Type);

const OF_ITEMS: [Declared; 4] = [
    ("tags", None, Type::Text),
    ("codes", None, Type::I64),
    ("vector", None, Type::F32),
    ("traits", Some(Type::Text), Type::F32),
];
const OF_REQUEST: [Declared; 6] = [
    ("liked", None, Type::Text),
    ("wanted", None, Type::U64),
    ("query", None, Type::F32),
    ("wide", None, Type::F64),
    ("boosts", Some(Type::Text), Type::F64),
    ("stocks", Some(Type::I32), Type::I16),
];
const WRITTEN: [Declared; 4] = [
    ("media", None, Type::Text),
    ("sizes", None, Type::I64),
    ("prices", Some(Type::Text), Type::F64),
    ("labels", Some(Type::I64), Type::Text),
];

pub fn all() -> impl Iterator<Item = Declared> {
    OF_ITEMS.into_iter().chain(OF_REQUEST).chain(WRITTEN)
}

pub fn declare(schema: Schema) -> Schema {
    let scoped = OF_ITEMS.map(|it| (Scope::Item, it)).into_iter();
    scoped.chain(OF_REQUEST.map(|it| (Scope::Request, it))).fold(
        schema,
        |schema, (scope, (name, key, ty))| {
            schema.input_of(name, scope, key.map_or(Shape::List, |key| Shape::Map { key }), ty)
        },
    )
}

pub struct Collections {
    tags: Vec<Vec<&'static str>>,
    codes: Vec<Vec<i64>>,
    vector: Vec<f32>,
    traits: Vec<HashMap<&'static str, f32>>,
    liked: Vec<&'static str>,
    wanted: Vec<u64>,
    query: Vec<f32>,
    wide: Vec<f64>,
    boosts: (Vec<&'static str>, Vec<f64>),
    stocks: HashMap<i32, i16>,
    /// By the position in `OF_ITEMS`, and in `OF_REQUEST`.
    masks: [Vec<bool>; 4],
    is_missing: [bool; 6],
    pub w_set: Option<f64>,
}

/// Empty, short enough to be scanned, or long enough to be indexed.
fn some<T, All: FromIterator<T>>(rng: &mut Rng, make: impl Fn(&mut Rng) -> T) -> All {
    (0..[0, 1, 3, 3, 12][rng.usize(..5)]).map(|_| make(rng)).collect()
}

impl Collections {
    pub fn random(rng: &mut Rng, len: usize, has_gaps: bool) -> Collections {
        let element = |rng: &mut Rng| if rng.u8(..100) == 0 { real(rng) } else { rng.f64() - 0.5 };
        let boosts: Vec<_> = some(rng, |rng| (text(rng), real(rng)));
        Collections {
            tags: (0..len).map(|_| some(rng, text)).collect(),
            codes: (0..len).map(|_| some(rng, |rng| integer(rng) as i64)).collect(),
            vector: (0..len * WIDTH).map(|_| element(rng) as f32).collect(),
            traits: (0..len).map(|_| some(rng, |rng| (text(rng), real(rng) as f32))).collect(),
            liked: some(rng, text),
            wanted: some(rng, |rng| integer(rng) as u64),
            query: (0..WIDTH).map(|_| element(rng) as f32).collect(),
            wide: (0..WIDTH).map(|_| element(rng)).collect(),
            boosts: boosts.into_iter().unzip(),
            stocks: some(rng, |rng| (integer(rng) as i32, integer(rng) as i16)),
            masks: std::array::from_fn(|_| {
                (0..len).map(|_| has_gaps && rng.u8(..6) == 0).collect()
            }),
            is_missing: std::array::from_fn(|_| has_gaps && rng.u8(..6) == 0),
            w_set: rng.bool().then(|| real(rng)),
        }
    }

    pub fn inputs(&self) -> Vec<(&'static str, Value<'_>)> {
        let of_items = [
            Value::lists(&self.tags),
            Value::lists_of(&self.codes, |codes| &codes[..]),
            Value::rows(&self.vector, WIDTH),
            self.traits[..].into(),
        ];
        let of_request = [
            Value::list(&self.liked),
            Value::list(&self.wanted),
            (&self.query).into(),
            Value::list(&self.wide),
            Value::map(&self.boosts.0, &self.boosts.1),
            (&self.stocks).into(),
        ];
        let of_items =
            (0..4).map(|at| (OF_ITEMS[at].0, of_items[at].with_missing(&self.masks[at])));
        let of_request = (0..6).map(|at| {
            (OF_REQUEST[at].0, if self.is_missing[at] { Value::MISSING } else { of_request[at] })
        });
        of_items.chain(of_request).chain(self.w_set.map(|it| ("w_set", it.into()))).collect()
    }

    /// Keys and values. The keys of a list are its positions.
    pub fn get(&self, name: &str, item: usize) -> Option<Vec<(Datum, Datum)>> {
        fn list<T: Copy>(all: &[T], datum: impl Fn(T) -> Datum) -> Vec<(Datum, Datum)> {
            (0..).map(Datum::integer).zip(all.iter().copied().map(datum)).collect()
        }
        let position = |all: &[Declared]| all.iter().position(|it| it.0 == name);
        if position(&OF_ITEMS).is_some_and(|at| self.masks[at][item])
            || position(&OF_REQUEST).is_some_and(|at| self.is_missing[at])
        {
            return None;
        }
        let float = |value: f32| Datum::real(value.into());
        let priced = |(key, value)| (Datum::Text(key), Datum::real(value));
        Some(match name {
            "tags" => list(&self.tags[item], Datum::Text),
            "codes" => list(&self.codes[item], |it| Datum::integer(it.into())),
            "vector" => list(&self.vector[item * WIDTH..][..WIDTH], float),
            "traits" => {
                self.traits[item].iter().map(|(key, &it)| (Datum::Text(key), float(it))).collect()
            }
            "liked" => list(&self.liked, Datum::Text),
            "wanted" => list(&self.wanted, |it| Datum::integer(it.into())),
            "query" => list(&self.query, float),
            "wide" => list(&self.wide, Datum::real),
            "boosts" => self
                .boosts
                .0
                .iter()
                .copied()
                .zip(self.boosts.1.iter().copied())
                .map(priced)
                .collect(),
            "stocks" => self
                .stocks
                .iter()
                .map(|(&key, &it)| (Datum::integer(key.into()), Datum::integer(it.into())))
                .collect(),
            "media" => list(&["a", "书", "a"], Datum::Text),
            "sizes" => list(&[3, 100, -1], Datum::integer),
            "prices" => [("a", 1.5), ("ab", 2.0), ("", -0.25)].map(priced).into(),
            _ => [(1, "b"), ((1 << 53) + 1, "A")]
                .map(|(key, it)| (Datum::integer(key), Datum::Text(it)))
                .into(),
        })
    }

    /// `len`, `overlap` or a measure of two embeddings.
    pub fn function(&self, name: &str, of: &[Declared], item: usize) -> Option<Datum> {
        let values =
            |it: &Declared| Some(self.get(it.0, item)?.into_iter().map(|it| it.1).collect());
        let lists: Vec<Vec<Datum>> = of.iter().map(values).collect::<Option<_>>()?;
        let keys = |at: usize| {
            lists[at].iter().map(|it| it.key()).collect::<std::collections::HashSet<_>>()
        };
        // One operation on floats, done in double and then rounded, gives the float's result.
        let round = |value: f64| {
            if of.iter().all(|it| it.2 == Type::F32) { (value as f32).into() } else { value }
        };
        let sum = |[a, b]: [usize; 2], term: &dyn Fn(f64, f64) -> f64| {
            let mut sums = [0.0; 16];
            for (at, (a, b)) in lists[a].iter().zip(&lists[b]).enumerate() {
                sums[at % 16] = round(sums[at % 16] + round(term(a.double(), b.double())));
            }
            for half in [8, 4, 2, 1] {
                (0..half).for_each(|at| sums[at] = round(sums[at] + sums[at + half]));
            }
            sums[0]
        };
        let dot = |both| sum(both, &|a, b| a * b);
        Some(match name {
            "len" => Datum::integer(lists[0].len() as i128),
            "overlap" => Datum::integer(keys(0).intersection(&keys(1)).count() as i128),
            "dot" => Datum::real(dot([0, 1])),
            "cosine" => Datum::real(dot([0, 1]) / (dot([0, 0]).sqrt() * dot([1, 1]).sqrt())),
            _ => Datum::real(sum([0, 1], &|a, b| round(a - b) * round(a - b)).sqrt()),
        })
    }
}
