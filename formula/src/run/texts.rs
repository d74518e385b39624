//! The text that one batch makes, and the numbers that stand for text in it.

use foldhash::HashMap;

use super::index::RawText;

const SMALLEST_CHUNK: usize = 4096;

/// All that it gives lasts until it is cleared, and all that it is given must.
#[derive(Default)]
pub struct Texts {
    /// None is ever given more than it has room for, so no text moves.
    chunks: Vec<Vec<u8>>,
    current: usize,
    /// Where text is put together.
    spare: Vec<u8>,
    numbers: HashMap<RawText, u32>,
    by_number: Vec<RawText>,
    /// The lower case of each text that has been asked for, so that memory follows the batch and not the formulas.
    lowered: HashMap<RawText, RawText>,
}

impl Texts {
    pub fn clear(&mut self) {
        if !self.by_number.is_empty() || !self.lowered.is_empty() {
            self.chunks.iter_mut().for_each(Vec::clear);
            self.current = 0;
            self.numbers.clear();
            self.by_number.clear();
            self.lowered.clear();
        }
    }

    #[inline]
    pub fn intern(&mut self, text: &[u8]) -> i64 {
        let number = self.numbers.entry(RawText::of(text)).or_insert_with_key(|&text| {
            self.by_number.push(text);
            self.by_number.len() as u32 - 1
        });
        (*number).into()
    }

    pub fn interned(&self, number: i64) -> &[u8] {
        self.by_number.get(number as usize).map_or(&[], |text| text.bytes())
    }

    /// Each character by itself. What is not UTF-8 stays as it is.
    pub fn lower<'a>(&'a mut self, text: &'a [u8]) -> &'a [u8] {
        if text.iter().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
            return text;
        }
        if let Some(known) = self.lowered.get(&RawText::of(text)) {
            return known.bytes();
        }
        self.spare.clear();
        for part in text.utf8_chunks() {
            for lower in part.valid().chars().flat_map(char::to_lowercase) {
                self.spare.extend_from_slice(lower.encode_utf8(&mut [0; 4]).as_bytes());
            }
            self.spare.extend_from_slice(part.invalid());
        }
        let kept = self.keep_spare();
        self.lowered.insert(RawText::of(text), kept);
        kept.bytes()
    }

    fn keep_spare(&mut self) -> RawText {
        let needed = self.spare.len();
        while self.chunks.get(self.current).is_some_and(|it| it.capacity() - it.len() < needed) {
            self.current += 1;
        }
        if self.current == self.chunks.len() {
            let size = self.chunks.last().map_or(SMALLEST_CHUNK, |last| 2 * last.capacity());
            self.chunks.push(Vec::with_capacity(size.max(needed)));
        }
        let chunk = &mut self.chunks[self.current];
        chunk.extend_from_slice(&self.spare);
        RawText::of(&chunk[chunk.len() - needed..])
    }
}
