//! Finds the separator and the header of a CSV file, from its beginning.

use std::cmp::Reverse;
use std::collections::HashSet;

use csv::ByteRecord;

use super::is_blank;
use super::records::{Quotes, Records};
use crate::header::{loosely, name_in};

/// Of those that fit a file equally well, the first is taken.
const SEPARATORS: [u8; 4] = *b",;\t|";

/// The header is one of this many first rows.
const HEADER_ROWS: usize = 50;

#[derive(Clone, Copy)]
pub struct Layout {
    pub separator: u8,
    /// What stands above the header.
    pub title_bytes: usize,
    pub title_lines: u64,
}

impl Layout {
    /// The header is the row with most `wanted` names. An empty file has none.
    pub fn find(head: &[u8], wanted: &[&str], quotes: Quotes) -> Option<Layout> {
        let wanted: HashSet<_> = wanted.iter().map(|name| loosely(name)).collect();
        let mut candidates = Vec::new();
        for separator in SEPARATORS {
            let filled =
                first_rows(head, separator, quotes).filter(|it| !it.1.iter().all(is_blank));
            let mut widest = 0;
            for (layout, cells) in filled.take(HEADER_ROWS) {
                let names: HashSet<_> = cells.iter().map(|cell| loosely(&name_in(cell))).collect();
                let matches = names.intersection(&wanted).count();
                // Below a row as full as itself it is an item, whose text happens to be a name.
                let is_under_title = matches > 0 && widest < cells.len().max(2);
                if widest == 0 || is_under_title {
                    candidates.push(((matches, cells.len()), layout));
                }
                widest = widest.max(cells.iter().filter(|cell| !is_blank(cell)).count());
            }
        }
        candidates.into_iter().min_by_key(|&(fit, _)| Reverse(fit)).map(|(_, layout)| layout)
    }
}

/// Each row, with the layout in which it is the header.
fn first_rows(
    head: &[u8],
    separator: u8,
    quotes: Quotes,
) -> impl Iterator<Item = (Layout, ByteRecord)> {
    let mut next = Layout { separator, title_bytes: 0, title_lines: 0 };
    std::iter::from_fn(move || {
        let (layout, mut cells) = (next, ByteRecord::new());
        // A title may have any quotes.
        let records = [quotes, Quotes::None].into_iter().find_map(|quotes| {
            let mut records = Records::new(&head[layout.title_bytes..], separator, quotes);
            records.read(&mut cells).ok()?.then_some(records)
        })?;
        next.title_bytes += records.text.len();
        next.title_lines += records.lines;
        Some((layout, cells))
    })
}
