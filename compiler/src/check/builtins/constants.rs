//! The constants that C's headers would define.

use std::f64::consts;

use crate::check::types::{IntType, TypeId};
use crate::scalar::from_f32;

const fn int(value: i64, ty: IntType) -> (u64, TypeId) {
    (value as u64, TypeId::of_int(ty))
}

const fn double(value: f64) -> (u64, TypeId) {
    (value.to_bits(), TypeId::DOUBLE)
}

const fn float(value: f32) -> (u64, TypeId) {
    (from_f32(value), TypeId::FLOAT)
}

/// The names of each constant, its bits and its type. An unsigned maximum is all ones.
const CONSTANTS: &[(&[&str], (u64, TypeId))] = &[
    (&["NULL", "nullptr", "null"], (0, TypeId::NULL)),
    (&["nullopt"], (0, TypeId::NULLOPT)),
    (&["CHAR_BIT"], int(8, IntType::I32)),
    (&["CHAR_MIN", "SCHAR_MIN", "INT8_MIN"], int(-128, IntType::I32)),
    (&["CHAR_MAX", "SCHAR_MAX", "INT8_MAX"], int(127, IntType::I32)),
    (&["UCHAR_MAX", "UINT8_MAX"], int(255, IntType::I32)),
    (&["SHRT_MIN", "INT16_MIN"], int(-32768, IntType::I32)),
    (&["SHRT_MAX", "INT16_MAX"], int(32767, IntType::I32)),
    (&["USHRT_MAX", "UINT16_MAX"], int(65535, IntType::I32)),
    (&["INT_MIN", "INT32_MIN"], int(i32::MIN as i64, IntType::I32)),
    (&["INT_MAX", "INT32_MAX"], int(i32::MAX as i64, IntType::I32)),
    (&["UINT_MAX", "UINT32_MAX"], int(-1, IntType::U32)),
    (&["LONG_MIN", "LLONG_MIN", "INT64_MIN"], int(i64::MIN, IntType::I64)),
    (&["LONG_MAX", "LLONG_MAX", "INT64_MAX"], int(i64::MAX, IntType::I64)),
    (&["ULONG_MAX", "ULLONG_MAX", "UINT64_MAX", "SIZE_MAX"], int(-1, IntType::U64)),
    (&["INFINITY"], float(f32::INFINITY)),
    (&["NAN"], float(f32::NAN)),
    (&["FLT_MIN"], float(f32::MIN_POSITIVE)),
    (&["FLT_MAX"], float(f32::MAX)),
    (&["FLT_EPSILON"], float(f32::EPSILON)),
    (&["HUGE_VAL"], double(f64::INFINITY)),
    (&["DBL_MIN"], double(f64::MIN_POSITIVE)),
    (&["DBL_MAX"], double(f64::MAX)),
    (&["DBL_EPSILON"], double(f64::EPSILON)),
    (&["M_E"], double(consts::E)),
    (&["M_LN2"], double(consts::LN_2)),
    (&["M_LN10"], double(consts::LN_10)),
    (&["M_LOG2E"], double(consts::LOG2_E)),
    (&["M_LOG10E"], double(consts::LOG10_E)),
    (&["M_PI"], double(consts::PI)),
    (&["M_PI_2"], double(consts::FRAC_PI_2)),
    (&["M_PI_4"], double(consts::FRAC_PI_4)),
    (&["M_SQRT2"], double(consts::SQRT_2)),
    (&["M_SQRT1_2"], double(consts::FRAC_1_SQRT_2)),
];

/// The bits and the type of the constant called `name`.
pub fn lookup(name: &str) -> Option<(u64, TypeId)> {
    CONSTANTS.iter().find(|(names, _)| names.contains(&name)).map(|&(_, constant)| constant)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    CONSTANTS.iter().flat_map(|(names, _)| names.iter().copied())
}
