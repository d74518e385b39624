//! Typed values as text. Lists, maps and structs become JSON.

use std::io::Write;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, downcast_integer_array};
use arrow_schema::{DataType, TimeUnit};
use dsvm_columns::{arrays, is_text, numbers, texts};

use crate::Cells;
use crate::table::{Origin, WrittenBuilder};

pub fn spelled(array: &ArrayRef) -> Result<Cells, String> {
    let (mut cells, mut text, nulls) =
        (WrittenBuilder::default(), Vec::new(), array.logical_nulls());
    let write = speller(array)?;
    for row in 0..array.len() {
        text.clear();
        let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        let origin = if is_null { Origin::Json } else { write(row, &mut text) };
        cells.push(origin, &text);
    }
    Ok(cells.finish())
}

pub fn write_string(json: &mut Vec<u8>, text: &str) {
    serde_json::to_writer(json, text).expect("a vector takes any text");
}

/// Adds the value of a row, which is not null, and says whether it is a string. That has no quotes yet.
type Speller = Box<dyn Fn(usize, &mut Vec<u8>) -> Origin>;

fn shown<T: std::fmt::Display>(origin: Origin, value: impl Fn(usize) -> T + 'static) -> Speller {
    Box::new(move |row, text| {
        _ = write!(text, "{}", value(row));
        origin
    })
}

fn floats<T: zmij::Float + Into<f64> + Copy>(value: impl Fn(usize) -> T + 'static) -> Speller {
    Box::new(move |row, text| {
        text.extend_from_slice(zmij::Buffer::new().format(value(row)).as_bytes());
        if value(row).into().is_finite() { Origin::Json } else { Origin::String }
    })
}

fn speller(array: &ArrayRef) -> Result<Speller, String> {
    let array = arrays::decoded(array)?;
    let hexadecimal =
        |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let borrowed = &*array;
    Ok(match array.data_type().clone() {
        DataType::Null => shown(Origin::Json, |_| ""),
        DataType::Boolean => shown(Origin::Json, move |row| array.as_boolean().value(row)),
        ty if ty.is_integer() => downcast_integer_array!(
            borrowed => {
                let values = borrowed.values().clone();
                shown(Origin::Json, move |row| values[row])
            }
            _ => unreachable!("it has integers"),
        ),
        DataType::Float32 => floats(move |row| array.as_primitive::<Float32Type>().value(row)),
        DataType::Float16
        | DataType::Float64
        | DataType::Duration(_)
        | DataType::Time32(_)
        | DataType::Time64(_) => {
            let all = numbers(&array)?;
            floats(move |row| all[row])
        }
        ty if is_text(&ty) => Box::new(move |row, text| {
            text.extend_from_slice(texts(&array)(row).as_bytes());
            Origin::String
        }),
        DataType::Decimal32(..) => shown(Origin::Json, move |row| {
            array.as_primitive::<Decimal32Type>().value_as_string(row)
        }),
        DataType::Decimal64(..) => shown(Origin::Json, move |row| {
            array.as_primitive::<Decimal64Type>().value_as_string(row)
        }),
        DataType::Decimal128(..) => shown(Origin::Json, move |row| {
            array.as_primitive::<Decimal128Type>().value_as_string(row)
        }),
        DataType::Date32 | DataType::Date64 => {
            let seconds = numbers(&array)?;
            shown(Origin::String, move |row| time(seconds[row] as i128 * NANOSECONDS, "T00:00:00Z"))
        }
        DataType::Timestamp(unit, zone) => {
            let data = array.to_data();
            let per_tick = match unit {
                TimeUnit::Second => NANOSECONDS,
                TimeUnit::Millisecond => 1_000_000,
                TimeUnit::Microsecond => 1_000,
                TimeUnit::Nanosecond => 1,
            };
            let unwanted = if zone.is_some() { "" } else { "Z" };
            shown(Origin::String, move |row| {
                time(i128::from(data.buffer::<i64>(0)[row]) * per_tick, unwanted)
            })
        }
        DataType::Binary => {
            shown(Origin::String, move |row| hexadecimal(array.as_binary::<i32>().value(row)))
        }
        DataType::LargeBinary => {
            shown(Origin::String, move |row| hexadecimal(array.as_binary::<i64>().value(row)))
        }
        DataType::BinaryView => {
            shown(Origin::String, move |row| hexadecimal(array.as_binary_view().value(row)))
        }
        DataType::FixedSizeBinary(_) => {
            shown(Origin::String, move |row| hexadecimal(array.as_fixed_size_binary().value(row)))
        }
        DataType::List(_) => {
            let offsets = array.as_list::<i32>().offsets().clone();
            list(array.as_list::<i32>().values(), move |row| offsets[row] as usize)?
        }
        DataType::LargeList(_) => {
            let offsets = array.as_list::<i64>().offsets().clone();
            list(array.as_list::<i64>().values(), move |row| offsets[row] as usize)?
        }
        DataType::FixedSizeList(_, width) => {
            list(array.as_fixed_size_list().values(), move |row| row * width as usize)?
        }
        DataType::Map(..) => map(&array)?,
        DataType::Struct(_) => object(&array)?,
        other => return Err(format!("its type, {other}, has no form as text")),
    })
}

const NANOSECONDS: i128 = 1_000_000_000;

/// In UTC, without the `unwanted` end. Beyond the year 9999 it is a number of seconds.
fn time(nanoseconds: i128, unwanted: &str) -> String {
    let (seconds, rest) =
        (nanoseconds.div_euclid(NANOSECONDS), nanoseconds.rem_euclid(NANOSECONDS));
    let time =
        i64::try_from(seconds).ok().and_then(|it| jiff::Timestamp::new(it, rest as i32).ok());
    let text = time.map_or_else(|| seconds.to_string(), |time| time.to_string());
    text.strip_suffix(unwanted).unwrap_or(&text).to_owned()
}

/// Adds a value as JSON, or as the key of an object.
fn as_json(array: &ArrayRef, is_key: bool) -> Result<impl Fn(usize, &mut Vec<u8>) + use<>, String> {
    let (write, nulls) = (speller(array)?, array.logical_nulls());
    Ok(move |row, json: &mut Vec<u8>| {
        let start = json.len();
        if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            json.extend_from_slice(b"null");
        } else if write(row, json) == Origin::String || is_key {
            let text = json.split_off(start);
            write_string(json, &String::from_utf8_lossy(&text));
        }
    })
}

fn enclosed(
    json: &mut Vec<u8>,
    [open, close]: &[u8; 2],
    parts: std::ops::Range<usize>,
    write: impl Fn(usize, &mut Vec<u8>),
) -> Origin {
    json.push(*open);
    for at in parts.clone() {
        json.extend((at > parts.start).then_some(b','));
        write(at, json);
    }
    json.push(*close);
    Origin::Json
}

fn list(elements: &ArrayRef, start: impl Fn(usize) -> usize + 'static) -> Result<Speller, String> {
    let element = as_json(elements, false)?;
    Ok(Box::new(move |row, json| enclosed(json, b"[]", start(row)..start(row + 1), &element)))
}

fn map(array: &ArrayRef) -> Result<Speller, String> {
    let (maps, offsets) = (array.as_map(), array.as_map().offsets().clone());
    let (key, value) = (as_json(maps.keys(), true)?, as_json(maps.values(), false)?);
    Ok(Box::new(move |row, json| {
        enclosed(json, b"{}", offsets[row] as usize..offsets[row + 1] as usize, |at, json| {
            key(at, json);
            json.push(b':');
            value(at, json);
        })
    }))
}

fn object(array: &ArrayRef) -> Result<Speller, String> {
    let fields = array.as_struct().fields().clone();
    let values = array.as_struct().columns().iter().map(|it| as_json(it, false));
    let values: Vec<_> = values.collect::<Result<_, _>>()?;
    Ok(Box::new(move |row, json| {
        enclosed(json, b"{}", 0..fields.len(), |at, json| {
            write_string(json, fields[at].name());
            json.push(b':');
            values[at](row, json);
        })
    }))
}
