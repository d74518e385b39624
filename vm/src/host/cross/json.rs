//! `serde_json::Value`, which is the library's variant `Json` to a script.

use std::sync::Arc;

use dsvm_compiler::host::HostType;
use serde_json::{Map, Number, Value};

use super::{Container, Cross, Key, Parts, form_of};
use crate::host::copy::{CopyLayout, Fallible, Fields, Transfer};
use crate::host::form::{Form, Step};
use crate::host::{Address, Pair, Types};
use crate::{ErrorKind, RuntimeError};

/// The alternatives of `Json` in `json.ds`. Each after the first has one field.
#[derive(Clone, Copy)]
enum Tag {
    Null,
    Bool,
    Integer,
    Unsigned,
    Number,
    Text,
    Array,
    Object,
}

const TAGS: [Tag; 8] = [
    Tag::Null,
    Tag::Bool,
    Tag::Integer,
    Tag::Unsigned,
    Tag::Number,
    Tag::Text,
    Tag::Array,
    Tag::Object,
];

/// The tag, and then the field of each alternative but `Null`.
const FIELDS: [CopyLayout; 8] = [
    CopyLayout::INT,
    bool::LAYOUT,
    i64::LAYOUT,
    u64::LAYOUT,
    f64::LAYOUT,
    CopyLayout::TEXT,
    CopyLayout::POINTER,
    CopyLayout::POINTER,
];

/// The place of the field of `tag`, in the `Json` at `whole`.
#[inline]
fn field(whole: Address, tag: Tag) -> Address {
    let mut fields = Fields::at(whole);
    fields.skip(&FIELDS[..tag as usize]);
    fields.next(FIELDS[tag as usize])
}

// SAFETY: a copy is a `Json`, as `json.ds` declares that.
unsafe impl Cross for Value {
    type Native = Address;
    const LAYOUT: CopyLayout = CopyLayout::of_fields(&FIELDS);

    fn copy_type(_: &mut Types) -> HostType {
        HostType::Json
    }

    unsafe fn write(&self, to: Address, transfer: &Transfer<'_>) -> Fallible<()> {
        // SAFETY: the caller vouches for the whole, and each field is written as its own type.
        unsafe {
            let choose = |tag: Tag| {
                to.pointer::<i32>().write(tag as i32);
                field(to, tag)
            };
            match self {
                Value::Null => Ok(()),
                Value::Bool(value) => value.write(choose(Tag::Bool), transfer),
                Value::Number(number) => match (number.as_i64(), number.as_u64()) {
                    (Some(value), _) => value.write(choose(Tag::Integer), transfer),
                    (_, Some(value)) => value.write(choose(Tag::Unsigned), transfer),
                    _ => number.as_f64().unwrap_or(f64::NAN).write(choose(Tag::Number), transfer),
                },
                Value::String(text) => text.write(choose(Tag::Text), transfer),
                Value::Array(items) => items.write(choose(Tag::Array), transfer),
                Value::Object(members) => transfer.write_map(
                    choose(Tag::Object),
                    (String::KEY, Value::LAYOUT),
                    members.iter(),
                    |key, to| key.write(to, transfer),
                    |value, to| value.write(to, transfer),
                ),
            }
        }
    }

    unsafe fn read(from: Address, transfer: &Transfer<'_>) -> Fallible<Value> {
        // SAFETY: the caller vouches for the whole, whose tag says which field counts.
        unsafe {
            let tag = TAGS[from.pointer::<u32>().read() as usize];
            let field = field(from, tag);
            Ok(match tag {
                Tag::Null => Value::Null,
                Tag::Bool => bool::read(field, transfer)?.into(),
                Tag::Integer => i64::read(field, transfer)?.into(),
                Tag::Unsigned => u64::read(field, transfer)?.into(),
                // As when it is written as text, what is not finite becomes `null`.
                Tag::Number => Number::from_f64(f64::read(field, transfer)?).into(),
                Tag::Text => String::read(field, transfer)?.into(),
                Tag::Array => Value::Array(Vec::read(field, transfer)?),
                Tag::Object => {
                    let (mut members, size) = (Map::new(), size_of::<(String, Value)>());
                    transfer.read_map(
                        field,
                        (String::KEY, Value::LAYOUT),
                        size,
                        |key, value| {
                            members.insert(
                                String::read(key, transfer)?,
                                Value::read(value, transfer)?,
                            );
                            Ok(())
                        },
                    )?;
                    Value::Object(members)
                }
            })
        }
    }

    #[inline]
    fn parts(&self) -> Parts<'_> {
        Parts::Container(self)
    }

    fn part_form() -> Option<Arc<dyn Form>> {
        Some(form_of::<Value>())
    }
}

impl Container for Value {
    fn length(&self) -> Fallible<usize> {
        match self {
            Value::Array(items) => Ok(items.len()),
            Value::Object(members) => Ok(members.len()),
            other => Err(expected("an array or an object", other)),
        }
    }

    #[inline]
    unsafe fn find(&self, step: Step, _: &Transfer<'_>) -> Fallible<Address> {
        let found = match step {
            Step::Index(at) => self.get(at),
            // SAFETY: the caller vouches that the key is text.
            Step::Key(key) => match str::from_utf8(unsafe { Pair::at(key).as_slice() }) {
                Ok(key) => self.get(key),
                Err(_) => None,
            },
            Step::Target => None,
        };
        Ok(found.map(Address::of).unwrap_or_default())
    }
}

#[cold]
fn expected(wanted: &str, found: &Value) -> RuntimeError {
    let found = match found {
        Value::Null => "null",
        Value::Bool(_) => "a bool",
        Value::Number(number) => &number.to_string(),
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    };
    RuntimeError::new(ErrorKind::Thrown, format!("expected {wanted} in JSON, found {found}"))
}

crate::__cross_by_value!([] Value);
