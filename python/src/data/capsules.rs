//! The Arrow PyCapsule interface.

use std::ffi::CStr;
use std::ptr::NonNull;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{ArrayRef, make_array, new_empty_array};
use arrow_schema::{ArrowError, DataType};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::Chunked;
use crate::errors::refused;

fn contents<T>(capsule: &Bound<'_, PyAny>, name: &CStr) -> PyResult<NonNull<T>> {
    Ok(capsule.cast::<PyCapsule>()?.pointer_checked(Some(name))?.cast())
}

/// None if `source` has no such interface.
pub fn import(source: &Bound<'_, PyAny>) -> PyResult<Option<Chunked>> {
    let (py, unreadable) =
        (source.py(), |error| refused(format!("its Arrow data cannot be read: {error}")));
    if let Some(export) = source.getattr_opt(intern!(py, "__arrow_c_stream__"))? {
        let capsule = export.call0()?;
        // SAFETY: the interface puts such a struct into a capsule of this name, and lets us move it out.
        let stream = unsafe {
            FFI_ArrowArrayStream::from_raw(contents(&capsule, c"arrow_array_stream")?.as_ptr())
        };
        // A stream may run a query, whose threads need the GIL.
        return py.detach(|| read_all(stream)).map(Some).map_err(unreadable);
    }
    let Some(export) = source.getattr_opt(intern!(py, "__arrow_c_array__"))? else {
        return Ok(None);
    };
    let (schema, array): (Bound<'_, PyAny>, Bound<'_, PyAny>) = export.call0()?.extract()?;
    // SAFETY: likewise, and the two describe one array. The schema's capsule outlives this borrow.
    let array = unsafe {
        let ty =
            DataType::try_from(contents::<FFI_ArrowSchema>(&schema, c"arrow_schema")?.as_ref());
        let array = FFI_ArrowArray::from_raw(contents(&array, c"arrow_array")?.as_ptr());
        ty.and_then(|ty| imported(array, ty))
    };
    Ok(Some(Chunked(vec![array.map_err(unreadable)?])))
}

/// # Safety
/// `array` must be of the type `ty`.
unsafe fn imported(array: FFI_ArrowArray, ty: DataType) -> Result<ArrayRef, ArrowError> {
    // Polars gives an array of nulls a buffer, which the Arrow crates refuse.
    if ty == DataType::Null {
        return Ok(arrow_array::new_null_array(&ty, array.len()));
    }
    // SAFETY: the caller's promise is the same.
    let mut data = unsafe { from_ffi_and_data_type(array, ty) }?;
    data.align_buffers();
    Ok(make_array(data))
}

/// Arrow's own reader takes only streams of structs, and a column is a stream of its values.
fn read_all(mut stream: FFI_ArrowArrayStream) -> Result<Chunked, ArrowError> {
    let released = || ArrowError::CDataInterface("the stream has been read already".to_owned());
    let (get_schema, get_next) =
        stream.release().and(stream.get_schema().zip(stream.get_next())).ok_or_else(released)?;
    let (mut schema, mut chunks) = (FFI_ArrowSchema::empty(), Vec::new());
    // SAFETY: these are the stream's own functions, called as the C stream interface says. It promises
    // that each array has the type of the schema.
    unsafe {
        let check = |stream: &mut FFI_ArrowArrayStream, code| {
            if code == 0 {
                return Ok(());
            }
            let message = stream.get_last_error().map(|get| get(stream)).filter(|it| !it.is_null());
            let message = message.map(|it| CStr::from_ptr(it).to_string_lossy().into_owned());
            Err(ArrowError::CDataInterface(message.unwrap_or_else(|| format!("error {code}"))))
        };
        let code = get_schema(&mut stream, &mut schema);
        check(&mut stream, code)?;
        let ty = DataType::try_from(&schema)?;
        loop {
            let mut array = FFI_ArrowArray::empty();
            let code = get_next(&mut stream, &mut array);
            check(&mut stream, code)?;
            if array.is_released() {
                break;
            }
            chunks.push(imported(array, ty.clone())?);
        }
        Ok(Chunked(if chunks.is_empty() { vec![new_empty_array(&ty)] } else { chunks }))
    }
}
