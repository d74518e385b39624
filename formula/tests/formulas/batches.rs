//! What a host may hand over, and what it is told when that does not fit.

use dsvm::{Engine, Expose};
use dsvm_formula::{Batch, Schema, ScoreError, Scorer, Type, Value};
use memmap2::MmapMut;

use crate::support::{Tier, assert_scores, library, load, score};

#[derive(Expose, Clone, Copy)]
#[repr(C)]
struct Item {
    price: f32,
    stock: u16,
    is_unpriced: bool,
    grade: u8,
}

#[test]
fn a_bad_batch_is_refused_and_the_scorer_goes_on() {
    let schema =
        Schema::new().item("x", Type::F64).request("hour", Type::U8).item("idle", Type::I8);
    let formulas = load(&Engine::new(), &schema, "y = x + hour");
    let (x, hour) = (("x", Value::from(&[1.0, 2.0])), ("hour", Value::from(3)));
    let mut scorer = Scorer::new();
    for (inputs, message) in [
        (&[hour][..], "the batch has no `x`"),
        (&[x], "the batch has no `hour`"),
        (&[x, hour, x], "`x` is given twice"),
        (&[("x", (&[1.0; 3]).into()), hour], "`x` has 3 values for 2 items"),
        (&[("x", x.1.with_missing(&[true; 3])), hour], "`x` has a mask of 3 values for 2 items"),
        (&[("x", (&[1, 2]).into()), hour], "`x` must be a column of f64, not a column of 2 i32"),
        (&[("x", 1.5.into()), hour], "`x` must be a column of f64, not 1.5"),
        (&[x, ("hour", x.1)], "`hour` must be one u8, not a column of 2 f64"),
        (&[x, ("hour", 256.into())], "`hour` must be one u8, not 256"),
        (&[x, ("hour", (-1).into())], "`hour` must be one u8, not -1"),
        (&[x, ("hour", 2.5.into())], "`hour` must be one u8, not 2.5"),
        (&[x, ("hour", f64::NAN.into())], "`hour` must be one u8, not NaN"),
        (&[x, ("hour", "3".into())], "`hour` must be one u8, not \"3\""),
        (
            &[x, ("hour", hour.1.with_missing(&[true]))],
            "`hour` is of the request, and cannot have a mask",
        ),
    ] {
        let error = scorer.score(&formulas, &Batch::new(2, inputs)).unwrap_err();
        assert!(matches!(error, ScoreError::Batch(_)));
        assert_eq!(error.to_string(), message);
    }
    let inputs = [("unknown", 1.into()), ("hour", 3.0.into()), x];
    assert_eq!(
        scorer.score(&formulas, &Batch::new(2, &inputs)).unwrap().first().values(),
        [4.0, 5.0]
    );
    let error = formulas.explain(&Batch::new(2, &inputs), 2).unwrap_err();
    assert_eq!(error.to_string(), "there is no item 2 in a batch of 2");
}

#[test]
fn structs_must_be_the_schemas() {
    #[derive(Expose)]
    #[repr(C)]
    struct Other {
        price: f32,
    }
    let schema = Schema::of::<Item>().unwrap();
    let formulas = load(&Engine::new(), &schema, "y = price");
    let refusal = |batch| Scorer::new().score(&formulas, &batch).unwrap_err().to_string();
    let not_these = "`price` is a field, and the batch is not of the schema's struct";
    assert_eq!(refusal(Batch::of(&[Other { price: 1.0 }], &[])), not_these);
    assert_eq!(refusal(Batch::new(1, &[])), not_these);
    let apart = [("price", (&[1.0_f32]).into())];
    assert_eq!(
        refusal(Batch::new(1, &apart)),
        "`price` is a field of the items, and cannot be given apart"
    );
    let error = |name, flag| schema.clone().missing_when(name, flag).unwrap_err().to_string();
    assert_eq!(error("price", "grade"), "the items have no `bool` field `grade`");
    assert_eq!(error("cost", "is_unpriced"), "the items have no field `cost`");
}

/// Values after which no byte can be read.
struct Guarded<T> {
    pages: MmapMut,
    len: usize,
    element: std::marker::PhantomData<T>,
}

const ROOM: usize = 1 << 16;

impl<T: Copy> Guarded<T> {
    fn new(value: T, len: usize) -> Guarded<T> {
        assert!(len * size_of::<T>() <= ROOM);
        let mut pages = MmapMut::map_anon(2 * ROOM).unwrap();
        // SAFETY: both halves lie in `pages`, and nothing but a faulty load touches the second.
        unsafe {
            let end = pages.as_mut_ptr().add(ROOM);
            assert_eq!(libc::mprotect(end.cast(), ROOM, libc::PROT_NONE), 0);
            (1..=len).for_each(|back| end.cast::<T>().sub(back).write(value));
        }
        Guarded { pages, len, element: std::marker::PhantomData }
    }

    fn values(&self) -> &[T] {
        // SAFETY: `new` wrote these.
        unsafe {
            let end = self.pages.as_ptr().add(ROOM).cast::<T>();
            std::slice::from_raw_parts(end.sub(self.len), self.len)
        }
    }
}

const LENGTHS: [usize; 6] = [1, 7, 8, 2999, 3000, 3001];

#[test]
fn a_column_may_end_at_a_guard_page() {
    macro_rules! check {
        ($($ty:ident $value:expr, $text:expr;)*) => {$(
            for len in LENGTHS {
                let (column, mask) = (Guarded::new($value, len), Guarded::new(true, len));
                let (schema, column) = (Schema::new().item("x", Type::$ty), Value::from(column.values()));
                assert_scores(&schema, $text, &[("x", column)], &vec![2.0; len]);
                assert_scores(&schema, $text, &[("x", column.with_missing(mask.values()))], &vec![None; len]);
            }
        )*};
    }
    check! {
        Bool true, "y = x + 1";
        I8 1_i8, "y = x + 1";
        U8 1_u8, "y = x + 1";
        I16 1_i16, "y = x + 1";
        U16 1_u16, "y = x + 1";
        I32 1_i32, "y = x + 1";
        U32 1_u32, "y = x + 1";
        I64 1_i64, "y = x + 1";
        U64 1_u64, "y = x + 1";
        F32 1_f32, "y = x + 1";
        F64 0_f64, "y = exp(x) + 1";
        Text "a", "y = (x == 'a') + 1";
    }
}

#[test]
fn structs_may_end_at_a_guard_page() {
    let schema = Schema::of::<Item>().unwrap();
    for schema in [schema.clone(), schema.missing_when("price", "is_unpriced").unwrap()] {
        for tier in Tier::ALL {
            let formulas = load(&tier.engine(), &schema, "y = price + stock + grade");
            for len in LENGTHS {
                let items =
                    Guarded::new(Item { price: 0.5, stock: 2, is_unpriced: false, grade: 4 }, len);
                assert_eq!(score(&formulas, &Batch::of(items.values(), &[])), vec![Some(6.5); len]);
            }
            tier.assert_ran(&formulas);
        }
    }
}

#[test]
fn a_number_reaches_a_function_that_takes_a_hosts_enum() {
    #[derive(Expose, Clone, Copy)]
    #[repr(u8)]
    enum Grade {
        Poor = 1,
        Good = 4,
    }
    let script = "Grade better(Grade grade) { return grade == Poor ? Good : grade; }";
    for tier in Tier::ALL {
        let mut engine = tier.engine();
        engine.register("weight", |grade: Grade| f64::from(grade as u8) / 2.0).unwrap();
        engine.set_resolver(library(script));
        let text = "import \"lib.ds\"\ny = weight(x) + 10 * weight(better(x))";
        let formulas = load(&engine, &Schema::new().item("x", Type::I32), text);
        let grades = [Grade::Poor as i32, Grade::Good as i32];
        let inputs = [("x", (&grades).into())];
        assert_eq!(score(&formulas, &Batch::new(2, &inputs)), [Some(20.5), Some(22.0)]);
        let inputs = [("x", (&[2]).into())];
        assert!(Scorer::new().score(&formulas, &Batch::new(1, &inputs)).is_err());
        tier.assert_ran(&formulas);
    }
}
