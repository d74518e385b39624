//! Finding a key among the elements of a list, in constant time.

use std::hash::{Hash, Hasher};

use foldhash::HashMap;

use crate::batch::{Elements, Key};

/// The position of the first of each element. It keeps its memory from one list to the next.
#[derive(Default)]
pub struct Index {
    integers: HashMap<u64, u32>,
    texts: HashMap<RawText, u32>,
}

/// Text that is kept only for as long as it is lent. Whoever makes one sees to that.
#[derive(Clone, Copy)]
pub struct RawText(usize, usize);

impl RawText {
    pub fn of(text: &[u8]) -> RawText {
        RawText(text.as_ptr().expose_provenance(), text.len())
    }

    #[inline]
    pub fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: it was a slice, and `Index` and `Texts` are cleared before they are used for other text.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.0), self.1) }
    }
}

impl Hash for RawText {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.bytes());
    }
}

impl PartialEq for RawText {
    #[inline]
    fn eq(&self, other: &RawText) -> bool {
        self.bytes() == other.bytes()
    }
}

impl Eq for RawText {}

/// What is sought for each item of a tile.
pub enum TileKeys<'a, Texts> {
    Integers(&'a [i64]),
    Texts(Texts),
}

impl Index {
    /// Adds to `found` what `result` makes of the position of each key.
    #[inline(never)]
    pub fn find_each<'k>(
        &self,
        keys: TileKeys<'_, impl Iterator<Item = &'k [u8]>>,
        found: &mut Vec<u64>,
        result: impl Fn(Option<usize>) -> u64,
    ) {
        let result = |position: Option<&u32>| result(position.map(|&at| at as usize));
        match keys {
            TileKeys::Integers(keys) => {
                found.extend(keys.iter().map(|&key| result(self.integers.get(&(key as u64)))))
            }
            TileKeys::Texts(keys) => {
                found.extend(keys.map(|key| result(self.texts.get(&RawText::of(key)))))
            }
        }
    }

    /// Gives the first two positions that have the same element, if any do.
    ///
    /// # Safety
    /// `keys` must stay lent for as long as this is searched.
    pub unsafe fn fill(&mut self, keys: &Elements) -> Option<[usize; 2]> {
        // Clearing takes time even for an empty table.
        if !self.integers.is_empty() || !self.texts.is_empty() {
            self.integers.clear();
            self.texts.clear();
        }
        let mut repeat = None;
        for at in 0..keys.len {
            // SAFETY: the caller vouches for them, and the loop keeps within them.
            let first = *match unsafe { keys.key(at) } {
                Key::Integer(key) => self.integers.entry(key as u64).or_insert(at as u32),
                Key::Text(key) => self.texts.entry(RawText::of(key)).or_insert(at as u32),
            } as usize;
            repeat = repeat.or((first != at).then_some([first, at]));
        }
        repeat
    }

    /// An integer must fit the 64-bit type that holds the list's.
    #[inline]
    pub fn find(&self, key: Key<'_>) -> Option<usize> {
        let position = match key {
            Key::Integer(key) => self.integers.get(&(key as u64)),
            Key::Text(key) => self.texts.get(&RawText::of(key)),
        };
        position.map(|&at| at as usize)
    }
}
