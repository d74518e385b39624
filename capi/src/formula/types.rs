//! The types and scopes of inputs. They are plain numbers, since C may pass any value for an enum.

use std::ffi::c_int;

use dsvm_formula::{Scope, Shape, Type};

use crate::error::{Error, Kind, Result};

/// The types of a formula's inputs. A `bool` is one byte, and any but 0 is true.
pub const DSVM_BOOL: c_int = 1;
pub const DSVM_I8: c_int = 2;
pub const DSVM_U8: c_int = 3;
pub const DSVM_I16: c_int = 4;
pub const DSVM_U16: c_int = 5;
pub const DSVM_I32: c_int = 6;
pub const DSVM_U32: c_int = 7;
pub const DSVM_I64: c_int = 8;
pub const DSVM_U64: c_int = 9;
pub const DSVM_F32: c_int = 10;
pub const DSVM_F64: c_int = 11;
/// A `dsvm_text`.
pub const DSVM_TEXT: c_int = 12;
/// With the type of its elements, as in `DSVM_LIST | DSVM_F32`, that of a list. The type of a map is
/// as in `DSVM_KEY(DSVM_TEXT) | DSVM_F64`.
pub const DSVM_LIST: c_int = 65536;
/// In place of a type in a `dsvm_data`: this batch has no value at all for the input.
pub const DSVM_MISSING: c_int = -1;

/// The scope of an input with a value for each item.
pub const DSVM_PER_ITEM: c_int = 0;
/// The scope of an input with one value for the whole batch.
pub const DSVM_PER_REQUEST: c_int = 1;

const TYPES: [(c_int, Type); 12] = [
    (DSVM_BOOL, Type::Bool),
    (DSVM_I8, Type::I8),
    (DSVM_U8, Type::U8),
    (DSVM_I16, Type::I16),
    (DSVM_U16, Type::U16),
    (DSVM_I32, Type::I32),
    (DSVM_U32, Type::U32),
    (DSVM_I64, Type::I64),
    (DSVM_U64, Type::U64),
    (DSVM_F32, Type::F32),
    (DSVM_F64, Type::F64),
    (DSVM_TEXT, Type::Text),
];

/// cbindgen:ignore
const KEY_SHIFT: u32 = 8;

pub fn type_from_c(number: c_int, input: &str) -> Result<(Shape, Type)> {
    let single = |number| TYPES.iter().find(|pair| pair.0 == number).map(|pair| pair.1);
    let shape = match number >> KEY_SHIFT {
        0 => Some(Shape::Single),
        high if high == DSVM_LIST >> KEY_SHIFT => Some(Shape::List),
        key => single(key).map(|key| Shape::Map { key }),
    };
    let found = shape.zip(single(number & ((1 << KEY_SHIFT) - 1)));
    found.ok_or_else(|| Error::new(Kind::Misuse, &format!("`{input}`: {number} is not a type")))
}

pub fn type_to_c(shape: Shape, ty: Type) -> c_int {
    let single =
        |ty| TYPES.iter().find(|pair| pair.1 == ty).expect("C's inputs have only these types").0;
    match shape {
        Shape::List => DSVM_LIST | single(ty),
        Shape::Map { key } => single(key) << KEY_SHIFT | single(ty),
        _ => single(ty),
    }
}

pub fn scope_from_c(number: c_int, input: &str) -> Result<Scope> {
    match number {
        DSVM_PER_ITEM => Ok(Scope::Item),
        DSVM_PER_REQUEST => Ok(Scope::Request),
        _ => Err(Error::new(Kind::Misuse, &format!("`{input}`: {number} is not a scope"))),
    }
}

pub fn scope_to_c(scope: Scope) -> c_int {
    match scope {
        Scope::Item => DSVM_PER_ITEM,
        Scope::Request => DSVM_PER_REQUEST,
    }
}
