//! Cuts a file into batches.

use crate::file::{Items, Row, Selection, Spool};
use crate::{Failure, Requests};

/// Few enough to stay in the processor's cache.
const CHUNK_ROWS: usize = 1024;
const CHUNK_BYTES: usize = 1 << 20;

/// Where a batch may end.
pub enum Split {
    Anywhere,
    /// Only with its request, which is the whole file if there are no ids. As that may be large,
    /// its rows have only the `used` cells in memory.
    BetweenRequests {
        used: Selection,
        /// Whether [`Rows::for_each_whole`] is wanted.
        keeps_other_cells: bool,
    },
}

pub struct Batches {
    items: Items,
    split: Split,
    requests: Option<Requests>,
    /// They are filled again for each batch, which spares their allocations.
    rows: Vec<Row>,
    /// The row that was read last.
    latest: Row,
    /// Whether that is the first of the next request.
    is_at_new_request: bool,
}

/// One batch, all of one request.
pub struct Rows<'a> {
    /// Each has at least the cells that are used.
    pub rows: &'a [Row],
    spool: Option<Spool>,
}

impl Batches {
    pub fn new(items: Items, split: Split, requests: Option<Requests>) -> Batches {
        let (rows, latest) = (Vec::new(), Row::default());
        Batches { items, split, requests, rows, latest, is_at_new_request: false }
    }

    /// Whether the next batch is of another request than the latest.
    pub fn is_at_new_request(&self) -> bool {
        self.is_at_new_request
    }

    pub fn next_batch(&mut self) -> Result<Option<Rows<'_>>, Failure> {
        let is_spooled =
            matches!(self.split, Split::BetweenRequests { keeps_other_cells: true, .. });
        let (mut spool, mut count, mut bytes) = (is_spooled.then(Spool::new), 0, 0);
        while std::mem::take(&mut self.is_at_new_request) || self.read_in_request()? {
            if count == self.rows.len() {
                self.rows.push(Row::default());
            }
            if let Some(spool) = &mut spool {
                spool.push(&self.latest).map_err(Failure::Refused)?;
            }
            let row = &mut self.rows[count];
            count += 1;
            if let Split::BetweenRequests { used, .. } = &self.split {
                *row = self.latest.narrowed(used);
                continue;
            }
            std::mem::swap(row, &mut self.latest);
            bytes += row.bytes();
            if count == CHUNK_ROWS || bytes >= CHUNK_BYTES {
                break;
            }
        }
        // After a full chunk, a batch may be empty. It still marks the end of the request.
        let has_batch = count > 0 || self.is_at_new_request;
        Ok(has_batch.then(|| Rows { rows: &self.rows[..count], spool }))
    }

    /// Reads a row, and says whether there is one and it is of the same request as the one before.
    fn read_in_request(&mut self) -> Result<bool, Failure> {
        if !self.items.read(&mut self.latest)? {
            return Ok(false);
        }
        if let Some(requests) = &mut self.requests {
            let is_first = requests.advance(&self.latest).map_err(|it| self.items.refuse(it))?;
            self.is_at_new_request = is_first && self.latest.place.row > 1;
        }
        Ok(!self.is_at_new_request)
    }

    /// Closes the file, which clears its line of progress, and gives its warning.
    pub fn finish(self) -> Option<String> {
        self.items.warning()
    }
}

impl Rows<'_> {
    /// Calls `visit` with each row's position in the batch, and all of its cells.
    pub fn for_each_whole<E: From<Failure>>(
        self,
        mut visit: impl FnMut(usize, &Row) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(spool) = self.spool else {
            return self.rows.iter().enumerate().try_for_each(|(item, row)| visit(item, row));
        };
        let (mut replay, mut row) = (spool.replay().map_err(Failure::Refused)?, Row::default());
        for item in 0..self.rows.len() {
            replay.read(&mut row).map_err(Failure::Refused)?;
            visit(item, &row)?;
        }
        Ok(())
    }
}
