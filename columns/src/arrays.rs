//! Rearranging arrays of any type, and building those of lists and maps.
//!
//! One routine of Arrow's copies ranges of every type. Its faster kernels take minutes to compile.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, LargeListArray, MapArray, StructArray, make_array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_data::transform::MutableArrayData;
use arrow_schema::{ArrowError, DataType, Field};

/// The `rows` as ranges, each as long as can be.
pub fn runs(rows: impl IntoIterator<Item = usize>) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for row in rows {
        match runs.last_mut() {
            Some(last) if last.end == row => last.end += 1,
            _ => runs.push(row..row + 1),
        }
    }
    runs
}

/// A copy of those `runs` of `array`, end to end.
pub fn gather(array: &dyn Array, runs: &[Range<usize>]) -> Result<ArrayRef, String> {
    let (data, len) = (array.to_data(), runs.iter().map(Range::len).sum());
    let mut copy = MutableArrayData::new(vec![&data], false, len);
    runs.iter().try_for_each(|run| copy.try_extend(0, run.start, run.end)).map_err(explain)?;
    Ok(make_array(copy.freeze()))
}

/// The `parts` end to end. There must be one, and all must have one type.
pub fn concatenate(parts: &[ArrayRef]) -> Result<ArrayRef, String> {
    if let [only] = parts {
        return Ok(Arc::clone(only));
    }
    let parts = parts.iter().map(|part| Ok(decoded(part)?.to_data()));
    let parts = parts.collect::<Result<Vec<_>, String>>()?;
    let len = parts.iter().map(|part| part.len()).sum();
    let mut copy =
        MutableArrayData::try_new(parts.iter().collect(), false, len).map_err(explain)?;
    for (at, part) in parts.iter().enumerate() {
        copy.try_extend(at, 0, part.len()).map_err(explain)?;
    }
    Ok(make_array(copy.freeze()))
}

/// The values that a dictionary array stands for. Any other array is itself.
pub fn decoded(array: &ArrayRef) -> Result<ArrayRef, String> {
    let Some(dictionary) = array.as_any_dictionary_opt() else { return Ok(Arc::clone(array)) };
    let values = dictionary.values().to_data();
    let keys = if values.is_empty() { Vec::new() } else { dictionary.normalized_keys() };
    let (mut copy, nulls) =
        (MutableArrayData::new(vec![&values], true, array.len()), array.nulls());
    for row in 0..array.len() {
        match keys.get(row).filter(|_| nulls.is_none_or(|nulls| nulls.is_valid(row))) {
            Some(&key) => copy.try_extend(0, key, key + 1),
            None => copy.try_extend_nulls(1),
        }
        .map_err(explain)?;
    }
    Ok(make_array(copy.freeze()))
}

/// The field that the dotted `path` leads to within an array of structs.
pub fn nested(array: &ArrayRef, path: &str) -> Option<ArrayRef> {
    let (fields, children) = array.as_struct_opt()?.flatten();
    fields.iter().zip(children).find_map(|(field, child)| {
        match path.strip_prefix(field.name().as_str())? {
            "" => Some(child),
            rest => nested(&child, rest.strip_prefix('.')?),
        }
    })
}

/// Lists of `firsts`, or with `values` maps from them. A length that is none makes a missing one.
pub fn collections(
    firsts: ArrayRef,
    values: Option<ArrayRef>,
    lengths: &[Option<usize>],
) -> Result<ArrayRef, String> {
    let nulls = Some(NullBuffer::from_iter(lengths.iter().map(Option::is_some)));
    let lengths = lengths.iter().map(|length| length.unwrap_or(0));
    let field =
        |name, ty: &DataType, is_nullable| Arc::new(Field::new(name, ty.clone(), is_nullable));
    let Some(values) = values else {
        let (element, offsets) =
            (field("item", firsts.data_type(), true), OffsetBuffer::from_lengths(lengths));
        return Ok(Arc::new(
            LargeListArray::try_new(element, offsets, firsts, nulls).map_err(explain)?,
        ));
    };
    if i32::try_from(firsts.len()).is_err() {
        return Err("its maps have more than 2^31 entries in all".to_owned());
    }
    let fields =
        [field("key", firsts.data_type(), false), field("value", values.data_type(), true)];
    let entries =
        StructArray::try_new(fields.into(), vec![firsts, values], None).map_err(explain)?;
    let (entry, offsets) =
        (field("entries", entries.data_type(), false), OffsetBuffer::from_lengths(lengths));
    Ok(Arc::new(MapArray::try_new(entry, offsets, entries, nulls, false).map_err(explain)?))
}

fn explain(error: ArrowError) -> String {
    error.to_string()
}
