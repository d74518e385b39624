//! Arguments and results, and the registers in which they travel.

use std::ffi::c_void;

use arrow_schema::DataType;
use dsvm::foreign::{Elements, Handle, Operations};
use dsvm_compiler::host::{HostSignature, HostType};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyInt, PyString, PyTuple};

use crate::data::Numbers;

/// Each type of number, as Arrow has it and as NumPy names it.
const NUMBERS: [(HostType, DataType, &str); 11] = [
    (HostType::Bool, DataType::Boolean, "bool"),
    (HostType::I8, DataType::Int8, "int8"),
    (HostType::U8, DataType::UInt8, "uint8"),
    (HostType::I16, DataType::Int16, "int16"),
    (HostType::U16, DataType::UInt16, "uint16"),
    (HostType::I32, DataType::Int32, "int32"),
    (HostType::U32, DataType::UInt32, "uint32"),
    (HostType::I64, DataType::Int64, "int64"),
    (HostType::U64, DataType::UInt64, "uint64"),
    (HostType::F32, DataType::Float32, "float32"),
    (HostType::F64, DataType::Float64, "float64"),
];

fn names_of(ty: &HostType) -> (DataType, &'static str) {
    NUMBERS
        .into_iter()
        .find(|it| it.0 == *ty)
        .map(|it| (it.1, it.2))
        .expect("`can_call` has seen that it is a number")
}

fn size_of_number(ty: &HostType) -> usize {
    ty.scalar_size().map_or(0, |size| size as usize)
}

pub fn can_call(signature: &HostSignature) -> bool {
    signature.types().all(|ty| match ty {
        HostType::Void | HostType::String | HostType::StringView => true,
        HostType::Span { element, .. } | HostType::List(element) => element.scalar_size().is_some(),
        _ => ty.scalar_size().is_some(),
    })
}

/// A list on its way to or from a script. There is a word for each element, which is room for any.
#[derive(Default)]
struct List(Vec<u64>);

pub fn operations(ty: &HostType) -> Option<Operations> {
    // For each, the VM passes the address of a `List`, or of room for one.
    unsafe extern "C" fn construct(list: *mut c_void) {
        // SAFETY: as above.
        unsafe { list.cast::<List>().write(List::default()) }
    }
    unsafe extern "C" fn destroy(list: *mut c_void) {
        // SAFETY: as above.
        unsafe { list.cast::<List>().drop_in_place() }
    }
    unsafe extern "C" fn view(list: *const c_void) -> Elements {
        // SAFETY: as above. The VM writes through the result only if it may change the list.
        let words = unsafe { &(*list.cast::<List>()).0 };
        Elements { data: words.as_ptr().cast(), length: words.len() }
    }
    unsafe extern "C" fn resize(list: *mut c_void, len: usize) -> bool {
        // SAFETY: as above.
        let words = unsafe { &mut (*list.cast::<List>()).0 };
        words.try_reserve(len).inspect(|()| words.resize(len, 0)).is_ok()
    }
    matches!(ty, HostType::List(_)).then(|| Operations {
        size: size_of::<List>(),
        align: align_of::<List>(),
        construct: Some(construct),
        destroy: Some(destroy),
        view: Some(view),
        resize: Some(resize),
        ..Operations::default()
    })
}

/// One call's registers, and what they point to.
#[derive(Default)]
pub struct Call<'py> {
    pub window: Vec<u64>,
    arrays: Vec<Numbers>,
    #[expect(clippy::vec_box, reason = "the window has their addresses")]
    lists: Vec<Box<List>>,
    /// Each Python list that the script may write to, and the array that stands for it.
    copies: Vec<[Bound<'py, PyAny>; 2]>,
}

fn helper<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("dsvm._arrays")?.getattr(name)
}

/// How far `value` is from being just a `ty`, for choosing among overloads.
fn distance(ty: &HostType, value: &Bound<'_, PyAny>) -> usize {
    let is_exact = match ty {
        HostType::Bool => value.is_instance_of::<PyBool>(),
        HostType::I64 => value.is_exact_instance_of::<PyInt>(),
        HostType::F64 => value.is_instance_of::<PyFloat>(),
        HostType::Span { element, .. } | HostType::List(element) => {
            Numbers::of(value).is_some_and(|it| it.ty == names_of(element).0)
        }
        _ => false,
    };
    match ty {
        _ if is_exact => 0,
        _ if ty.is_integer() => 1,
        _ => 2,
    }
}

impl<'py> Call<'py> {
    pub fn for_best_of<'h>(
        name: &str,
        handles: &'h [Handle],
        arguments: &Bound<'py, PyTuple>,
    ) -> PyResult<(&'h Handle, Call<'py>)> {
        let mut fitting: Vec<_> =
            handles.iter().filter(|it| it.signature().params.len() == arguments.len()).collect();
        if fitting.len() > 1 {
            fitting.sort_by_cached_key(|it| {
                it.signature()
                    .params
                    .iter()
                    .zip(arguments)
                    .map(|(ty, it)| distance(ty, &it))
                    .sum::<usize>()
            });
        }
        let mut first_error = None;
        for handle in fitting {
            match Call::new(name, handle, arguments) {
                Ok(call) => return Ok((handle, call)),
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        Err(first_error.unwrap_or_else(|| {
            PyTypeError::new_err(format!(
                "`{name}` is `{}`, and is given {} arguments",
                handles[0].signature(),
                arguments.len()
            ))
        }))
    }

    fn new(name: &str, handle: &Handle, arguments: &Bound<'py, PyTuple>) -> PyResult<Call<'py>> {
        let (py, mut call) = (arguments.py(), Call::default());
        if handle.signature().result.is_copied() {
            call.add_list(List::default());
        }
        for (position, (ty, value)) in (1..).zip(handle.signature().params.iter().zip(arguments)) {
            call.add(ty, &value).map_err(|error| {
                let message = format!(
                    "argument {position} of `{name}`, which is `{ty}`: {}",
                    error.value(py)
                );
                if error.is_instance_of::<pyo3::exceptions::PyOverflowError>(py) {
                    PyErr::from_type(error.get_type(py), message)
                } else {
                    PyTypeError::new_err(message)
                }
            })?;
        }
        call.window.resize(handle.window_len(), 0);
        Ok(call)
    }

    fn add_list(&mut self, list: List) {
        let list = self.lists.push_mut(Box::new(list));
        self.window.push((&raw mut **list).expose_provenance() as u64);
    }

    /// Text is read where the tuple of the arguments keeps it.
    fn add(&mut self, ty: &HostType, value: &Bound<'py, PyAny>) -> PyResult<()> {
        let bits = match ty {
            HostType::String | HostType::StringView => {
                let text = value.cast::<PyString>()?.to_str()?;
                self.window.push(text.as_ptr().expose_provenance() as u64);
                text.len() as u64
            }
            HostType::Span { element, is_const } => {
                let buffer = &self.add_array(element, value, !is_const)?.buffer;
                let (address, len) = (buffer.buf_ptr().expose_provenance(), buffer.item_count());
                self.window.push(address as u64);
                len as u64
            }
            HostType::List(element) => {
                let buffer = &self.add_array(element, value, false)?.buffer;
                let mut words = vec![0_u64; buffer.item_count()];
                // SAFETY: the buffer has that many bytes, and no element is larger than a word.
                unsafe {
                    words
                        .as_mut_ptr()
                        .cast::<u8>()
                        .copy_from(buffer.buf_ptr().cast(), buffer.len_bytes())
                };
                self.add_list(List(words));
                return Ok(());
            }
            HostType::Bool => value.extract::<bool>()?.into(),
            HostType::I8 => value.extract::<i8>()? as u64,
            HostType::U8 => value.extract::<u8>()?.into(),
            HostType::I16 => value.extract::<i16>()? as u64,
            HostType::U16 => value.extract::<u16>()?.into(),
            HostType::I32 => value.extract::<i32>()? as u64,
            HostType::U32 => value.extract::<u32>()?.into(),
            HostType::I64 => value.extract::<i64>()? as u64,
            HostType::U64 => value.extract()?,
            HostType::F32 => value.extract::<f32>()?.to_bits().into(),
            _ => value.extract::<f64>()?.to_bits(),
        };
        self.window.push(bits);
        Ok(())
    }

    fn add_array(
        &mut self,
        element: &HostType,
        value: &Bound<'py, PyAny>,
        is_written: bool,
    ) -> PyResult<&Numbers> {
        let (ty, name) = names_of(element);
        let array = helper(value.py(), "lent")?.call1((value, name, is_written))?;
        let fits = |it: &Numbers| it.ty == ty && !(is_written && it.buffer.readonly());
        let numbers = Numbers::of(&array)
            .filter(fits)
            .ok_or_else(|| PyTypeError::new_err(format!("it is no array of {name}")))?;
        if is_written && value.is_instance_of::<pyo3::types::PyList>() {
            self.copies.push([value.clone(), array]);
        }
        Ok(self.arrays.push_mut(numbers))
    }

    /// # Safety
    /// The window must hold a result of the type `ty`, and what that points to must still be there.
    pub unsafe fn finish(self, py: Python<'py>, ty: &HostType) -> PyResult<Bound<'py, PyAny>> {
        for [list, array] in &self.copies {
            helper(py, "write_back")?.call1((list, array))?;
        }
        let bytes = |address: u64, len: usize| match len {
            0 => &[][..],
            // SAFETY: the caller vouches for the result, and `resize` has made room for a list's elements.
            _ => unsafe {
                std::slice::from_raw_parts(
                    std::ptr::with_exposed_provenance::<u8>(address as usize),
                    len,
                )
            },
        };
        let array = |element: &HostType, address, len: usize| {
            let copy = PyBytes::new(py, bytes(address, len * size_of_number(element)));
            helper(py, "of_bytes")?.call1((copy, names_of(element).1))
        };
        let bits = self.window.first().copied().unwrap_or(0);
        match ty {
            HostType::Void => py.None().into_bound_py_any(py),
            HostType::String | HostType::StringView => {
                String::from_utf8_lossy(bytes(bits, self.window[1] as usize)).into_bound_py_any(py)
            }
            HostType::Span { element, .. } => array(element, bits, self.window[1] as usize),
            HostType::List(element) => array(
                element,
                self.lists[0].0.as_ptr().expose_provenance() as u64,
                self.lists[0].0.len(),
            ),
            HostType::Bool => (bits != 0).into_bound_py_any(py),
            HostType::U32 | HostType::U64 => bits.into_bound_py_any(py),
            HostType::F32 => f32::from_bits(bits as u32).into_bound_py_any(py),
            HostType::F64 => f64::from_bits(bits).into_bound_py_any(py),
            _ => bits.cast_signed().into_bound_py_any(py),
        }
    }
}
