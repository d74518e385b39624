//! The data of one request, as C lends it. `dsvm_formula` checks it against the schema.

use std::ffi::{c_char, c_int, c_void};
use std::{mem, slice};

use dsvm_formula::{Scope, Shape, Type};

use super::types::{DSVM_MISSING, scope_from_c, type_from_c};
use crate::boundary::{array, required, utf8};
use crate::error::{Error, Kind, Result};
use crate::value::Value;

/// What a batch has for one input.
#[repr(C)]
pub struct Data {
    pub name: *const c_char,
    /// Such as `DSVM_F64`, or `DSVM_MISSING`. A column has exactly the schema's type, and a
    /// request's value any that fits it.
    pub r#type: c_int,
    pub scope: c_int,
    /// For `DSVM_PER_ITEM`, `span` is the column. For `DSVM_PER_REQUEST`, the member for the type.
    /// A column of lists is of `dsvm_span`s, and one of maps of `dsvm_map`s. A request's list is `span`,
    /// and its map is at `pointer`.
    pub value: Value,
    /// NULL, or for each value of a column a byte, which is not 0 if it is missing. Text that is
    /// missing must still be valid, as `{NULL, 0}` is.
    pub missing: *const bool,
}

/// A map, with a value for each key. Of equal keys, the first counts.
#[repr(C)]
#[expect(dead_code, reason = "it is read by its words")]
pub struct Map {
    pub keys: *const c_void,
    pub values: *const c_void,
    pub length: usize,
}

/// The items of a request, and its other inputs. All of it is lent for one call, and not copied.
#[repr(C)]
pub struct Batch {
    /// The number of items.
    pub length: usize,
    /// For a schema of a struct, the array and the `sizeof` of one. Otherwise NULL and 0.
    pub items: *const c_void,
    pub item_size: usize,
    /// `count` inputs. Those that the formulas do not need may be left out.
    pub inputs: *const Data,
    pub count: usize,
}

/// cbindgen:ignore
type Named<'a> = (&'a str, dsvm_formula::Value<'a>);

/// Room for a batch's inputs in Rust's form. It is empty between uses.
#[derive(Default)]
pub struct Room(Vec<Named<'static>>);

impl Room {
    /// Gives `batch` to `body`, with no allocation once it has seen as many inputs.
    ///
    /// # Safety
    /// The pointers in `batch` must be as its comments say, for the formulas that `body` uses.
    pub unsafe fn with_batch<T>(
        &mut self,
        batch: Option<&Batch>,
        body: impl FnOnce(&dsvm_formula::Batch<'_>) -> Result<T>,
    ) -> Result<T> {
        let &Batch { length, items, item_size, inputs, count } = required(batch, "batch")?;
        let mut named: Vec<Named<'_>> = mem::take(&mut self.0);
        // SAFETY: the caller vouches for all the pointers.
        let outcome = unsafe {
            for data in array(inputs, count, "inputs")? {
                named.push(data.read()?);
            }
            body(&dsvm_formula::Batch::foreign(items.cast(), item_size, length, &named))
        };
        named.clear();
        // SAFETY: only a lifetime changes, and the line above has left nothing that is borrowed.
        self.0 = unsafe { mem::transmute::<Vec<Named<'_>>, Vec<Named<'static>>>(named) };
        outcome
    }
}

impl Data {
    /// # Safety
    /// It must be as its comments say.
    unsafe fn read(&self) -> Result<Named<'_>> {
        // SAFETY: the caller vouches for the text.
        let name = unsafe { utf8(self.name, "name") }?;
        if self.r#type == DSVM_MISSING {
            return Ok((name, dsvm_formula::Value::MISSING));
        }
        let (shape, ty) = type_from_c(self.r#type, name)?;
        let value = match scope_from_c(self.scope, name)? {
            // SAFETY: the caller vouches that it is a column of that type.
            Scope::Item => unsafe { self.column(shape, ty, name) }?,
            // SAFETY: the caller vouches for the list or the map.
            Scope::Request if self.missing.is_null() && shape != Shape::Single => unsafe {
                let cell = if shape == Shape::List {
                    (&raw const self.value).cast()
                } else {
                    self.value.pointer
                };
                dsvm_formula::Value::foreign_collection(
                    (Scope::Request, shape, ty),
                    cell.cast(),
                    1,
                    None,
                )
            },
            // SAFETY: the caller vouches for the member of that type.
            Scope::Request if self.missing.is_null() => unsafe { self.single(ty, name) }?,
            Scope::Request => {
                let problem = format!("`{name}` is no column; to leave it out, use `DSVM_MISSING`");
                return Err(Error::new(Kind::Misuse, &problem));
            }
        };
        Ok((name, value))
    }

    /// # Safety
    /// `span` must be set, to a column of `ty` that `missing` is null or as long as.
    unsafe fn column(&self, shape: Shape, ty: Type, name: &str) -> Result<dsvm_formula::Value<'_>> {
        // SAFETY: the caller vouches for the member and for both arrays. The mask is read as bytes,
        // since one of C's may be no `bool` of Rust's.
        unsafe {
            let (values, length) = (self.value.span.data, checked(self.value.span.length, name)?);
            let missing = (!self.missing.is_null())
                .then(|| slice::from_raw_parts(self.missing.cast::<u8>(), length));
            Ok(match shape {
                Shape::Single => dsvm_formula::Value::foreign(ty, values.cast(), length, missing),
                _ => dsvm_formula::Value::foreign_collection(
                    (Scope::Item, shape, ty),
                    values.cast(),
                    length,
                    missing,
                ),
            })
        }
    }

    /// # Safety
    /// The member for `ty` must be set, and valid.
    unsafe fn single(&self, ty: Type, name: &str) -> Result<dsvm_formula::Value<'_>> {
        let value = &self.value;
        // SAFETY: each arm reads only the bytes of the member that the caller vouches for.
        Ok(unsafe {
            match ty {
                Type::Bool => (value.u8 != 0).into(),
                Type::I8 => value.i8.into(),
                Type::U8 => value.u8.into(),
                Type::I16 => value.i16.into(),
                Type::U16 => value.u16.into(),
                Type::I32 => value.i32.into(),
                Type::U32 => value.u32.into(),
                Type::I64 => value.i64.into(),
                Type::U64 => value.u64.into(),
                Type::F32 => value.f32.into(),
                Type::F64 => value.f64.into(),
                Type::Text => {
                    let length = checked(value.text.length, name)?;
                    let text = str::from_utf8(array(value.text.data.cast(), length, name)?);
                    let invalid =
                        |_| Error::new(Kind::InvalidText, &format!("`{name}` is not UTF-8"));
                    text.map_err(invalid)?.into()
                }
                _ => unreachable!("`type_from_c` gives no other type"),
            }
        })
    }
}

/// A negative number that C has converted must not become the length of a slice.
fn checked(length: usize, name: &str) -> Result<usize> {
    match i32::try_from(length) {
        Ok(_) => Ok(length),
        Err(_) => Err(Error::new(Kind::Misuse, &format!("`{name}` cannot have length {length}"))),
    }
}
