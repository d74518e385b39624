//! Reading and quoting JSON, with `serde_json`.
//!
//! A document becomes a flat list of tokens on the instance's heap, from which `json.ds` builds the
//! value. So no tree lies outside the memory limit, and nothing here knows how a `Json` is laid out.
//! `serde_json` refuses to nest deeper than 127 levels, which bounds the recursion.

use std::cell::Cell;
use std::{fmt, io};

use bstr::ByteSlice;
use dsvm_compiler::feature::FeatureOp;
use dsvm_compiler::service::Storage;
use serde_core::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::host::{Address, Binding};
use crate::machine::Machine;
use crate::services::bulk::UntilStopped;
use crate::services::text::pieces;
use crate::services::{List, Outcome, Run, Text, bind};
use crate::{ErrorKind, RuntimeError};

/// `serde_json` holds each string or number whole, in a buffer of its own.
const LONGEST_TOKEN: usize = 16 << 20;

pub fn binding(op: FeatureOp) -> Option<Binding> {
    Some(match op {
        FeatureOp::JsonRead => {
            bind(|machine: &Machine, text: Run<u8>, tokens: List, texts: List| {
                read(machine, text.0, tokens, texts)
            })
        }
        FeatureOp::JsonNumber => bind(f64::from_bits),
        FeatureOp::JsonQuote => bind(|machine: &Machine, text: Run<u8>| quote(machine, text.0)),
        _ => return None,
    })
}

/// `_JsonToken` in `json.ds` has the same numbers. The bits of a number follow its token.
#[derive(Clone, Copy)]
enum Token {
    Null,
    False,
    True,
    Integer,
    Unsigned,
    Number,
    Text,
    Array,
    Object,
    End,
}

fn read(machine: &Machine, text: &[u8], tokens: List, texts: List) -> Outcome<()> {
    let reader =
        Reader { machine, tokens, texts, token_length: Cell::new(0), failure: Cell::new(None) };
    let rest = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut parser = serde_json::Deserializer::from_reader(Input { reader: &reader, rest });
    reader.deserialize(&mut parser).and_then(|()| parser.end()).map_err(|error| {
        let invalid = || {
            let message = format!("invalid JSON: {error}")
                .replace("recursion limit exceeded", "more than 127 levels of nesting");
            RuntimeError::new(ErrorKind::InvalidText, message)
        };
        reader.failure.take().unwrap_or_else(invalid)
    })
}

struct Reader<'a> {
    machine: &'a Machine,
    /// A `List<long>`.
    tokens: List,
    /// A `List<string>`, with an element for each [`Token::Text`].
    texts: List,
    /// How many bytes of the next token the parser has taken.
    token_length: Cell<usize>,
    /// The reason for giving up, which cannot travel through the parser.
    failure: Cell<Option<RuntimeError>>,
}

/// Feeds the parser byte by byte, so that it can be stopped inside a token or white space.
struct Input<'a> {
    reader: &'a Reader<'a>,
    rest: &'a [u8],
}

impl io::Read for Input<'_> {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Reader { machine, token_length, .. } = self.reader;
        let Some(first) = buffer.first_mut() else { return Ok(0) };
        let Some(&byte) = self.rest.split_off_first() else { return Ok(0) };
        let is_between_tokens = byte.is_ascii_whitespace() || matches!(byte, b',' | b':');
        if token_length.get() > 0 || !is_between_tokens {
            token_length.update(|length| length + 1);
        }
        // After a request to stop, `Machine::guard_host` replaces the error.
        if token_length.get() > LONGEST_TOKEN || machine.is_asked_to_stop() {
            return Err(io::Error::other("a string or a number is longer than 16 MiB"));
        }
        *first = byte;
        Ok(1)
    }
}

impl Reader<'_> {
    /// Adds what `make` gives to `list`, which must be a list of `T`.
    fn push<T, E: de::Error>(
        &self,
        list: List,
        has_pointers: bool,
        make: impl FnOnce() -> Outcome<T>,
    ) -> Result<(), E> {
        let storage = Storage { size: size_of::<T>() as u32, has_pointers };
        let last = list.header().length as usize;
        // Room is made first, so that nothing is allocated while a new string is unreachable.
        let made = list.resize(self.machine, storage, None, last + 1).and_then(|()| make());
        let value = made.map_err(|error| {
            self.failure.set(Some(error));
            E::custom("the instance has failed")
        })?;
        // SAFETY: the checker matched both lists to `FeatureOp::operands`, and this one has just
        // been given that element.
        unsafe { Address(list.header().data).pointer::<T>().add(last).write(value) };
        Ok(())
    }

    fn token<E: de::Error>(&self, token: Token) -> Result<(), E> {
        self.token_length.set(0);
        self.push(self.tokens, false, || Ok(token as u64))
    }

    fn number<E: de::Error>(&self, token: Token, bits: u64) -> Result<(), E> {
        self.token(token)?;
        self.push(self.tokens, false, || Ok(bits))
    }
}

impl<'de> DeserializeSeed<'de> for &Reader<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &Reader<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.token(Token::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.token(if value { Token::True } else { Token::False })
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.number(Token::Integer, value as u64)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.number(if value > i64::MAX as u64 { Token::Unsigned } else { Token::Integer }, value)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        self.number(Token::Number, value.to_bits())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.token(Token::Text)?;
        self.push(self.texts, true, || Text::copy(self.machine, text.as_bytes()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        self.token(Token::Array)?;
        while elements.next_element_seed(self)?.is_some() {}
        self.token(Token::End)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        // If a crate of the host's turns on `serde_json`'s `arbitrary_precision`, a number comes as
        // a map that holds its digits. Only a true object has had just its brace read.
        if self.token_length.get() > 1 {
            let digits = members.next_entry::<de::IgnoredAny, String>()?.unwrap_or_default().1;
            let number = digits.parse().ok().filter(|number: &f64| number.is_finite());
            return self.visit_f64(number.ok_or_else(|| de::Error::custom("number out of range"))?);
        }
        self.token(Token::Object)?;
        while members.next_entry_seed(self, self)?.is_some() {}
        self.token(Token::End)
    }
}

/// Bytes that are not UTF-8 become U+FFFD.
fn quote(machine: &Machine, text: &[u8]) -> Outcome<Text> {
    let write = |put: &mut dyn FnMut(&[u8])| {
        put(b"\"");
        for piece in pieces(text).until_stopped(machine) {
            let quoted =
                serde_json::to_vec(&*piece.to_str_lossy()).expect("any string can be written");
            put(&quoted[1..quoted.len() - 1]);
        }
        put(b"\"");
    };
    let mut length = 0;
    write(&mut |bytes| length += bytes.len());
    machine.check_for_stop()?;
    Text::build(machine, length, |new| write(&mut |bytes| new.put(bytes)))
}
