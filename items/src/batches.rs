//! Cuts a file into batches.

use crate::file::{Items, Row};
use crate::{Failure, Requests};

/// Few enough to stay in the processor's cache.
const CHUNK_ROWS: usize = 1024;

/// Where a batch may end.
#[derive(Clone, Copy, PartialEq)]
pub enum Split {
    Anywhere,
    /// Only with its request, which is the whole file if there are no ids.
    BetweenRequests,
}

pub struct Batches {
    items: Items,
    split: Split,
    requests: Option<Requests>,
    /// They are filled again for each batch, which spares their allocations.
    rows: Vec<Row>,
    /// Where in `rows` the first of the next request waits.
    waiting: Option<usize>,
}

impl Batches {
    pub fn new(items: Items, split: Split, requests: Option<Requests>) -> Batches {
        Batches { items, split, requests, rows: Vec::new(), waiting: None }
    }

    /// Whether the next batch is of another request than the latest.
    pub fn is_at_new_request(&self) -> bool {
        self.waiting.is_some()
    }

    /// The next rows, which are all of one request.
    pub fn next_batch(&mut self) -> Result<Option<&[Row]>, Failure> {
        let mut count = 0;
        if let Some(waiting) = self.waiting.take() {
            self.rows.swap(0, waiting);
            count = 1;
        }
        while count < CHUNK_ROWS || self.split == Split::BetweenRequests {
            if count == self.rows.len() {
                self.rows.push(Row::default());
            }
            let row = &mut self.rows[count];
            if !self.items.read(row)? {
                break;
            }
            if let Some(requests) = &mut self.requests
                && requests.advance(row).map_err(|problem| self.items.refuse(problem))?
                && row.place.row > 1
            {
                // After a full chunk this batch is empty. It still marks the end of the request.
                self.waiting = Some(count);
                return Ok(Some(&self.rows[..count]));
            }
            count += 1;
        }
        Ok((count > 0).then(|| &self.rows[..count]))
    }

    /// Closes the file, which clears its line of progress, and gives its warning.
    pub fn finish(self) -> Option<String> {
        self.items.warning()
    }
}
