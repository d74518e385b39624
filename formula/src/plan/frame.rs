//! The one struct through which the script sees a batch: the request's values, and a span for each
//! column. The scorer keeps it as a list of words.

use dsvm_compiler::host::{FieldKind, HostField, HostStruct, HostType};
use foldhash::HashMap;

use super::SlotId;
use crate::schema::InputId;

/// A position in the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word(pub usize);

/// The words with which every frame starts.
pub struct Header {
    /// How many items the tile has, which is the length of every span.
    pub count: Word,
    /// The node that last called a user's function, and for which item of the tile.
    pub call: Word,
    pub item: Word,
}

pub const HEADER: Header = Header { count: Word(0), call: Word(1), item: Word(2) };

/// What the scorer puts into a word.
#[derive(Clone, Copy)]
pub enum Feed {
    /// A request's value. Text has its length in the next word.
    Value(InputId),
    ValueIsMissing(InputId),
    Param(usize),
    /// The rest are addresses.
    Column(InputId),
    Mask(InputId),
    Records,
    Slot(SlotId),
}

pub struct Frame {
    fields: Vec<HostField>,
    pub words: usize,
    pub request_values: Vec<(Word, Feed)>,
    pub spans: HashMap<Word, Feed>,
}

impl Word {
    fn offset(self) -> u32 {
        8 * self.0 as u32
    }

    /// The name of its field.
    pub fn name(self) -> String {
        ["count", "call", "item"]
            .get(self.0)
            .map_or_else(|| format!("w{}", self.0), |&name| name.to_owned())
    }
}

impl Frame {
    pub fn new() -> Frame {
        let mut frame = Frame {
            fields: Vec::new(),
            words: 0,
            request_values: Vec::new(),
            spans: HashMap::default(),
        };
        frame.add(HostType::I32, FieldKind::ReadOnly, None);
        frame.add(HostType::I64, FieldKind::Writable, None);
        frame.add(HostType::I64, FieldKind::Writable, None);
        frame
    }

    fn add(&mut self, ty: HostType, kind: FieldKind, feed: Option<Feed>) -> Word {
        let word = Word(self.words);
        self.words += 1;
        self.fields.push(HostField { name: word.name(), offset: word.offset(), ty, kind });
        match feed {
            Some(feed @ (Feed::Value(_) | Feed::ValueIsMissing(_) | Feed::Param(_))) => {
                self.request_values.push((word, feed));
            }
            Some(feed) => _ = self.spans.insert(word, feed),
            None => {}
        }
        word
    }

    /// A value that fills its word, or text.
    pub fn value(&mut self, ty: HostType, feed: Option<Feed>) -> Word {
        if ty != HostType::StringView {
            return self.add(ty, FieldKind::Writable, feed);
        }
        let length = FieldKind::Length { offset: Word(self.words + 1).offset(), ty: HostType::U64 };
        let word = self.add(ty, length, feed);
        self.words += 1;
        word
    }

    pub fn span(&mut self, element: HostType, feed: Feed) -> Word {
        let ty =
            HostType::Span { element: Box::new(element), is_const: !matches!(feed, Feed::Slot(_)) };
        self.add(
            ty,
            FieldKind::Length { offset: HEADER.count.offset(), ty: HostType::I32 },
            Some(feed),
        )
    }

    pub fn layout(&self) -> HostStruct {
        HostStruct {
            size: Word(self.words).offset(),
            align: 8,
            is_complete: false,
            fields: self.fields.clone(),
        }
    }
}
