//! NumPy's arrays, through the buffer protocol.

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, FixedSizeListArray, make_array};
use arrow_buffer::{Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field, TimeUnit};
use dsvm_columns::arrays;
use pyo3::buffer::{ElementType, PyUntypedBuffer};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;

use crate::errors::refused;

/// Numbers or flags that lie in a row, aligned and in this machine's byte order.
pub struct Numbers {
    pub buffer: PyUntypedBuffer,
    pub ty: DataType,
}

impl Numbers {
    pub fn of(array: &Bound<'_, PyAny>) -> Option<Numbers> {
        use ElementType::{Bool, Float, SignedInteger, UnsignedInteger};
        let buffer = PyUntypedBuffer::get(array).ok()?;
        let ty = match (ElementType::from_format(buffer.format()), buffer.item_size()) {
            (Bool, 1) => DataType::Boolean,
            (SignedInteger { .. }, 1) => DataType::Int8,
            (SignedInteger { .. }, 2) => DataType::Int16,
            (SignedInteger { .. }, 4) => DataType::Int32,
            (SignedInteger { .. }, 8) => DataType::Int64,
            (UnsignedInteger { .. }, 1) => DataType::UInt8,
            (UnsignedInteger { .. }, 2) => DataType::UInt16,
            (UnsignedInteger { .. }, 4) => DataType::UInt32,
            (UnsignedInteger { .. }, 8) => DataType::UInt64,
            (Float { .. }, 4) => DataType::Float32,
            (Float { .. }, 8) => DataType::Float64,
            _ => return None,
        };
        let is_native = buffer.format().count_bytes() == 1;
        let is_aligned = buffer.buf_ptr().addr().is_multiple_of(buffer.item_size());
        (is_native && is_aligned && buffer.is_c_contiguous()).then_some(Numbers { buffer, ty })
    }

    /// A matrix becomes an array of its rows.
    fn into_array(self) -> Option<ArrayRef> {
        let Numbers { buffer, ty } = self;
        let (len, bytes, start) =
            (buffer.item_count(), buffer.len_bytes(), NonNull::new(buffer.buf_ptr().cast())?);
        let width = match *buffer.shape() {
            [_] => None,
            [_, width @ (1..)] => Some(i32::try_from(width).ok()?),
            _ => return None,
        };
        // SAFETY: the buffer protocol keeps that many bytes there until the buffer is dropped. Nothing
        // depends for its safety on what numbers they hold, should another thread change them.
        let memory = unsafe {
            Buffer::from_custom_allocation(start, bytes, Arc::new(AssertUnwindSafe(buffer)))
        };
        let values: ArrayRef = match ty {
            DataType::Boolean => {
                Arc::new(BooleanArray::new(memory.iter().map(|&it| it != 0).collect(), None))
            }
            DataType::Float64 => Arc::new(arrow_array::Float64Array::new(memory.into(), None)),
            _ => make_array(ArrayData::builder(ty).len(len).add_buffer(memory).build().ok()?),
        };
        let Some(width) = width else { return Some(values) };
        let field = Arc::new(Field::new_list_field(values.data_type().clone(), false));
        Some(Arc::new(FixedSizeListArray::try_new(field, width, values, None).ok()?))
    }
}

/// None unless it is a NumPy array with no mask, whose memory serves as it is.
pub fn plain_array(column: &Bound<'_, PyAny>) -> PyResult<Option<ArrayRef>> {
    static ARRAY: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let is_array = column.get_type().is(ARRAY.import(column.py(), "numpy", "ndarray")?);
    Ok(is_array.then(|| Numbers::of(column)?.into_array()).flatten())
}

/// The parts of a `Described` of `dsvm/_frames.py`.
pub fn described_array(
    values: &Bound<'_, PyAny>,
    is_missing: Option<Bound<'_, PyAny>>,
    unit: Option<String>,
    lengths: Option<Vec<Option<usize>>>,
) -> PyResult<ArrayRef> {
    let plain =
        |values| plain_array(values)?.ok_or_else(|| refused("formulas cannot read its type"));
    let array = plain(values)?;
    if let Some(lengths) = lengths {
        return arrays::collections(array, None, &lengths).map_err(refused);
    }
    let mask = is_missing.as_ref().map(plain).transpose()?;
    let nulls = mask.map(|it| NullBuffer::new(!arrow_array::cast::as_boolean_array(&it).values()));
    let ty = match unit.as_deref() {
        None => array.data_type().clone(),
        Some("s") => DataType::Duration(TimeUnit::Second),
        Some("ms") => DataType::Duration(TimeUnit::Millisecond),
        Some("us") => DataType::Duration(TimeUnit::Microsecond),
        Some(_) => DataType::Duration(TimeUnit::Nanosecond),
    };
    let data = array.to_data().into_builder().data_type(ty).nulls(nulls).build();
    Ok(make_array(data.map_err(|error| refused(error.to_string()))?))
}

/// Has `fill` write `count` new NumPy arrays of `len` doubles. NumPy asks for huge pages, which fill faster.
pub fn new_doubles<'py, T>(
    py: Python<'py>,
    [count, len]: [usize; 2],
    fill: impl FnOnce(Vec<&mut [f64]>) -> PyResult<T>,
) -> PyResult<(Vec<Bound<'py, PyAny>>, T)> {
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let empty = EMPTY.import(py, "numpy", "empty")?;
    let arrays = (0..count).map(|_| empty.call1((len,))).collect::<PyResult<Vec<_>>>()?;
    let buffers =
        arrays.iter().map(pyo3::buffer::PyBuffer::<f64>::get).collect::<PyResult<Vec<_>>>()?;
    // SAFETY: each buffer is of a new array of doubles in a row, which nothing else can reach yet. Any
    // bits are a double, and the buffers outlive the slices.
    let slices = buffers.iter().filter_map(|it| Some(unsafe { it.as_slice_ptr()?.as_mut() }));
    Ok((arrays, fill(slices.collect())?))
}
