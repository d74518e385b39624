//! Which request each row of a log belongs to.

use std::fmt;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float32Type, Float64Type, UInt64Type};
use arrow_array::{Array, ArrayRef};
use arrow_buffer::Buffer;
use arrow_schema::DataType;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::arrays::decoded;
use crate::typed::{is_text, texts};
use crate::{Cell, Failure, Places, may_be_long_integer};

/// What logs call their column of request ids.
pub const USUAL_ID_COLUMNS: [&str; 6] =
    ["request_id", "requestid", "req_id", "query_id", "queryid", "qid"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum RequestId {
    Integer(i128),
    Text(String),
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST: usize = 60;
        match self {
            RequestId::Integer(integer) => integer.fmt(f),
            RequestId::Text(text) if text.len() <= LONGEST => write!(f, "{text:?}"),
            RequestId::Text(text) => {
                write!(f, "{:?}...", &text[..text.floor_char_boundary(LONGEST)])
            }
        }
    }
}

/// A column of request ids, of which none is missing.
pub struct Ids {
    array: ArrayRef,
    /// If each has this many bytes, those of all.
    fixed: Option<(usize, Buffer)>,
}

/// The rows of a log, request by request.
pub struct Grouping {
    /// The order into which the rows must be [gathered](crate::arrays::gather), unless they are in it.
    /// Requests keep the order of their first rows, and their rows keep theirs.
    pub order: Option<Vec<Range<usize>>>,
    /// Which rows each request then has.
    pub requests: Vec<Range<usize>>,
}

impl Ids {
    pub fn new(array: &ArrayRef, places: Places<'_>) -> Result<Ids, Failure> {
        let array = decoded(array).map_err(Failure::Refused)?;
        let (data, ty) = (array.to_data(), array.data_type());
        let width = match ty {
            &DataType::FixedSizeBinary(width) => Some(width as usize),
            _ => ty.primitive_width(),
        };
        if width.is_none() && !is_text(ty) && !ty.is_binary() && !ty.is_null() {
            return Err(Failure::Refused(format!("request ids cannot have the type {ty}")));
        }
        let fixed = width.map(|width| (width, data.buffers()[0].slice(data.offset() * width)));
        let (nulls, ids) = (array.logical_nulls(), Ids { array, fixed });
        let first_null =
            nulls.filter(|it| it.null_count() > 0).and_then(|it| it.iter().position(|it| !it));
        let floats = (0..ids.array.len()).map_while(|row| Some((row, ids.float(row)?)));
        let mut floats = floats.filter(|it| it.1.is_nan() || may_be_long_integer(Cell::Real(it.1)));
        let (row, problem) = match (first_null, floats.next()) {
            (None, None) => return Ok(ids),
            (None, Some((row, id))) if !id.is_nan() => (
                row,
                "has a request id that has lost digits as a float; keep ids as integers or text",
            ),
            (Some(row), _) | (_, Some((row, _))) => (row, "has no request id"),
        };
        Err(Failure::Refused(format!("{} {problem}", places(row))))
    }

    fn float(&self, row: usize) -> Option<f64> {
        let single = || Some(self.array.as_primitive_opt::<Float32Type>()?.value(row).into());
        self.array.as_primitive_opt::<Float64Type>().map(|all| all.value(row)).or_else(single)
    }

    fn bytes(&self, row: usize) -> &[u8] {
        match (&self.fixed, self.array.data_type()) {
            (Some((width, all)), _) => &all[row * width..][..*width],
            (_, DataType::Binary) => self.array.as_binary::<i32>().value(row),
            (_, DataType::LargeBinary) => self.array.as_binary::<i64>().value(row),
            (_, DataType::BinaryView) => self.array.as_binary_view().value(row),
            _ => texts(&self.array)(row).as_bytes(),
        }
    }

    /// Bytes that are no text are shown in hexadecimal.
    pub fn get(&self, row: usize) -> RequestId {
        let (bytes, ty) = (self.bytes(row), self.array.data_type());
        if let Some(float) = self.float(row) {
            let is_whole = float as i128 as f64 == float;
            return if is_whole {
                RequestId::Integer(float as i128)
            } else {
                RequestId::Text(float.to_string())
            };
        }
        match ty {
            DataType::UInt64 => {
                RequestId::Integer(self.array.as_primitive::<UInt64Type>().value(row).into())
            }
            DataType::Decimal128(..) => {
                RequestId::Integer(self.array.as_primitive::<Decimal128Type>().value(row))
            }
            _ if ty.is_primitive() && bytes.len() <= size_of::<i64>() => {
                let is_negative = !ty.is_unsigned_integer() && bytes[bytes.len() - 1] >= 0x80;
                let mut wide = [if is_negative { u8::MAX } else { 0 }; size_of::<i64>()];
                wide[..bytes.len()].copy_from_slice(bytes);
                RequestId::Integer(i64::from_le_bytes(wide).into())
            }
            _ => RequestId::Text(match str::from_utf8(bytes) {
                Ok(text) => text.to_owned(),
                Err(_) => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
            }),
        }
    }

    /// The ranges of rows that have one id.
    pub fn runs(&self) -> Vec<Range<usize>> {
        fn cut(len: usize, is_start: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
            let ends = (1..=len).filter(|&row| row == len || is_start(row));
            ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end)).collect()
        }
        let len = self.array.len();
        match &self.fixed {
            Some((8, all)) => {
                let (ids, _) = all.as_chunks::<8>();
                cut(len, |row| ids[row] != ids[row - 1])
            }
            _ if is_text(self.array.data_type()) => {
                let text = texts(&self.array);
                cut(len, |row| text(row) != text(row - 1))
            }
            _ => cut(len, |row| self.bytes(row) != self.bytes(row - 1)),
        }
    }

    pub fn grouping(&self) -> Grouping {
        let (runs, mut numbers) = (self.runs(), HashMap::default());
        let mut numbered: Vec<(usize, Range<usize>)> = Vec::with_capacity(runs.len());
        for run in &runs {
            let next = numbers.len();
            numbered.push((*numbers.entry(self.bytes(run.start)).or_insert(next), run.clone()));
        }
        if numbers.len() == runs.len() {
            return Grouping { order: None, requests: runs };
        }
        numbered.sort_by_key(|it| it.0);
        let requests = numbered.chunk_by(|a, b| a.0 == b.0).scan(0, |start, runs| {
            let end = *start + runs.iter().map(|it| it.1.len()).sum::<usize>();
            Some(std::mem::replace(start, end)..end)
        });
        let requests = requests.collect();
        Grouping { order: Some(numbered.into_iter().map(|it| it.1).collect()), requests }
    }
}
