//! The functions through which generated scripts do each [`Native`](crate::graph::Native) operation.

use dsvm::foreign::{Bytes, LentBytes};
use dsvm::{BindingError, Engine, State};
use memchr::memmem;
use strum::VariantArray;

use super::lent::Lent;
use crate::batch::Key;
use crate::bucket::bucket;
use crate::graph::{CollectionId, Metric};
use crate::plan::PREFIX;

fn id(number: i32) -> CollectionId {
    CollectionId(number as usize)
}

fn lend(text: &[u8]) -> LentBytes {
    // SAFETY: it is the batch's text, a constant's, the script's own or one that `Texts` keeps, and all of
    // those stay as they are while the batch is scored.
    unsafe { LentBytes::new(text) }
}

/// An `item` counts from the start of the tile.
pub fn register_natives(engine: &mut Engine) -> Result<(), BindingError> {
    let name = |name: &str| format!("{PREFIX}{name}");
    // Registers a function for an integer key, and for text.
    macro_rules! by_key {
        ($name:literal, |$lent:ident, $of:ident, $item:ident, $key:ident| $body:expr) => {
            engine.register(
                &name($name),
                |mut $lent: State<Lent>, of: i32, item: i32, key: i64| {
                    let ($of, $item, $key) =
                        (id(of), $lent.start + item as usize, $lent.key_of_bits(id(of), key));
                    $body
                },
            )?;
            engine.register(
                &name($name),
                |mut $lent: State<Lent>, of: i32, item: i32, key: Bytes| {
                    let ($of, $item, $key) =
                        (id(of), $lent.start + item as usize, Key::Text(key.0));
                    $body
                },
            )?;
        };
    }
    by_key!("has", |lent, of, item, key| lent.has(of, item, key));
    by_key!("get_long", |lent, of, item, key| lent
        .number(of, item, key)
        .unwrap_or(0)
        .cast_signed());
    by_key!("get_double", |lent, of, item, key| lent
        .number(of, item, key)
        .map_or(f64::NAN, f64::from_bits));
    by_key!("get_string_view", |lent, of, item, key| lend(lent.text(of, item, key)));

    engine.register(&name("len"), |lent: State<Lent>, of: i32, item: i32| {
        lent.length(id(of), lent.start + item as usize) as i64
    })?;
    engine.register(&name("overlap"), |mut lent: State<Lent>, a: i32, b: i32, item: i32| {
        let item = lent.start + item as usize;
        lent.overlap([id(a), id(b)], item) as i64
    })?;
    for &metric in Metric::VARIANTS {
        engine.register(
            &name(metric.into()),
            move |mut lent: State<Lent>, a: i32, b: i32, item: i32, node: i32| {
                let (item, mut result) = (lent.start + item as usize, [0.0]);
                lent.measure((metric, [id(a), id(b)]), node as usize, item, &mut result);
                result[0]
            },
        )?;
    }

    engine.register(&name("intern"), |mut lent: State<Lent>, text: Bytes| {
        lent.texts.intern(text.0)
    })?;
    engine.register(&name("interned"), |lent: State<Lent>, number: i64| {
        lend(lent.texts.interned(number))
    })?;
    engine.register(&name("lower"), |mut lent: State<Lent>, text: Bytes| {
        lend(lent.texts.lower(text.0))
    })?;
    engine.register(&name("contains"), |text: Bytes, part: Bytes| {
        memmem::find(text.0, part.0).is_some()
    })?;
    engine.register(&name("starts_with"), |text: Bytes, part: Bytes| text.0.starts_with(part.0))?;

    let in_bucket =
        |id: Key<'_>, count: i64, salt: Bytes| bucket(id, count.max(1) as u64, salt.0) as i64;
    engine.register(&name("bucket"), move |id: Bytes, count: i64, salt: Bytes| {
        in_bucket(Key::Text(id.0), count, salt)
    })?;
    engine.register(
        &name("bucket"),
        move |bits: i64, count: i64, salt: Bytes, is_negative: i32| {
            let id = i128::from(bits.cast_unsigned()) - (i128::from(is_negative != 0) << 64);
            in_bucket(Key::Integer(id), count, salt)
        },
    )?;
    Ok(())
}
