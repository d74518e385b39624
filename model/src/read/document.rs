//! A JSON or UBJSON document, whose arrays of numbers are read only when they are asked for.
//!
//! A general JSON reader does not serve: XGBoost writes bare `NaN`, and a threshold that is read by way of
//! a double can be rounded twice.

use std::borrow::Cow;
use std::str::FromStr;

use super::{counted, number, ubjson};
use crate::limits;

pub enum Value<'a> {
    Object(Vec<(Cow<'a, str>, Value<'a>)>),
    Array(Vec<Value<'a>>),
    Text(Cow<'a, str>),
    /// Numbers as JSON writes them, with commas between. `true`, `false` and `null` are among those.
    Written(&'a str),
    /// Numbers of one UBJSON type.
    Packed(u8, &'a [u8]),
}

/// What is still to be read, and how much more the document may hold.
pub struct Cursor<'a> {
    pub rest: &'a [u8],
    length: usize,
    values: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(file: &'a [u8]) -> Cursor<'a> {
        Cursor { rest: file, length: file.len(), values: 0 }
    }

    pub fn damage(&self) -> String {
        match self.rest {
            [] => "it is cut short".to_owned(),
            _ => format!("it is damaged at byte {}", self.length - self.rest.len()),
        }
    }

    pub fn take(&mut self, count: usize) -> Result<&'a [u8], String> {
        self.rest.split_off(..count).ok_or_else(|| "it is cut short".to_owned())
    }

    pub fn accept(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).inspect(|rest| self.rest = rest).is_some()
    }

    /// Counts one value that lies `depth` levels in.
    pub fn enter(&mut self, depth: usize) -> Result<(), String> {
        self.values += 1;
        match depth > limits::NESTING || self.values > limits::VALUES {
            true => Err(format!(
                "it has more than {} levels or {} values",
                limits::NESTING,
                limits::VALUES
            )),
            false => Ok(()),
        }
    }
}

/// A type in which numbers are read.
pub trait Number: FromStr {
    /// Every number that a model needs is exact as a double.
    fn of(value: f64) -> Option<Self>;
}

macro_rules! numbers {
    ($value:ident; $($rust:ty => $is_fit:expr),*) => {$(
        impl Number for $rust {
            fn of($value: f64) -> Option<$rust> {
                $is_fit.then_some($value as $rust)
            }
        }
    )*};
}

numbers!(value; f32 => true, f64 => true, i32 => f64::from(value as i32) == value, u32 => f64::from(value as u32) == value);

impl<'a> Value<'a> {
    pub fn find(&self, key: &str) -> Option<&Value<'a>> {
        let Value::Object(members) = self else { return None };
        members.iter().find(|member| member.0 == key).map(|member| &member.1)
    }

    pub fn get(&self, key: &str) -> Result<&Value<'a>, String> {
        self.find(key).ok_or_else(|| format!("it has no `{key}`"))
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Value::Text(text) = self { Some(text) } else { None }
    }

    pub fn text(&self, key: &str) -> Result<&str, String> {
        self.get(key)?.as_text().ok_or_else(|| format!("`{key}` is not text"))
    }

    /// A number that is kept as text, or `default` if there is none.
    pub fn setting(&self, key: &str, default: usize) -> Result<usize, String> {
        self.find(key).map_or(Ok(default), |_| number(key, self.text(key)?))
    }

    /// None, if it is absent or no array of objects or texts.
    pub fn elements(&self, key: &str) -> &[Value<'a>] {
        if let Some(Value::Array(elements)) = self.find(key) { elements } else { &[] }
    }

    /// None, if it is absent.
    pub fn numbers<T: Number>(&self, key: &str) -> Result<Vec<T>, String> {
        let mut all = Vec::new();
        let parts = match self.find(key) {
            Some(Value::Array(elements)) => &elements[..],
            other => other.map(std::slice::from_ref).unwrap_or_default(),
        };
        for part in parts {
            match *part {
                Value::Written(text) => {
                    for word in text.split(',').map(str::trim_ascii).filter(|_| !text.is_empty()) {
                        all.push(number(
                            key,
                            match word {
                                "true" => "1",
                                "false" => "0",
                                "null" => "NaN",
                                _ => word,
                            },
                        )?);
                    }
                }
                Value::Packed(marker, bytes) => {
                    for value in ubjson::unpack(marker, bytes) {
                        all.push(T::of(value).ok_or_else(|| format!("`{key}` cannot be {value}"))?);
                    }
                }
                _ => return Err(format!("`{key}` is not of numbers")),
            }
        }
        Ok(all)
    }

    pub fn counted<T: Number>(&self, key: &str, count: usize) -> Result<Vec<T>, String> {
        counted(key, self.numbers(key)?, count)
    }
}
