//! Cuts a file into batches.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::Failure;
use crate::file::{Items, Row, quoted};
use crate::suggest::suggestion;

/// Few enough to stay in the processor's cache.
const CHUNK_ROWS: usize = 1024;

/// Where a batch may end.
#[derive(Clone, Copy, PartialEq)]
pub enum Split {
    Anywhere,
    /// Only with its request, which is the whole file if there are no ids.
    BetweenRequests,
}

/// The column of request ids.
pub struct Requests {
    column: usize,
    /// The id of the latest row.
    current: Vec<u8>,
    /// A hash of each id so far, if an id that came back would make the results wrong.
    seen: Option<HashSet<u64>>,
}

impl Requests {
    pub fn new(items: &Items, name: &str, must_be_together: bool) -> Result<Requests, Failure> {
        let column = items.header.find(name, |_| false).map_err(|it| items.refuse(it))?;
        let column = column.ok_or_else(|| {
            let help = suggestion(name, items.header.names.iter().map(String::as_str));
            items.refuse(format!("there is no column `{name}` for --request-id{help}"))
        })?;
        Ok(Requests { column, current: Vec::new(), seen: must_be_together.then(HashSet::new) })
    }

    /// Whether `row` is the first of a request.
    fn advance(&mut self, row: &Row) -> Result<bool, String> {
        let id = row.cells[self.column].trim_ascii();
        if id.is_empty() {
            return Err(format!("{} has no request id", row.place));
        }
        if id == self.current {
            return Ok(false);
        }
        id.clone_into(&mut self.current);
        let mut hasher = DefaultHasher::new();
        id.hash(&mut hasher);
        if self.seen.as_mut().is_some_and(|seen| !seen.insert(hasher.finish())) {
            return Err(format!(
                "{}: request {} comes back after other requests, so its earlier rows were ranked \
                 without this one; sort the file by request id",
                row.place,
                quoted(id)
            ));
        }
        Ok(true)
    }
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
