//! Which request each row of a log belongs to.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use crate::Failure;
use crate::file::{Items, Row, quoted};
use crate::suggest::suggestion;

/// What logs call their column of request ids.
const USUAL_NAMES: [&str; 6] = ["request_id", "requestid", "req_id", "query_id", "queryid", "qid"];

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

    /// The name of a column that says it holds request ids, such as `request_id` or `qid`.
    pub fn usual_column(items: &Items) -> Option<&str> {
        let column =
            USUAL_NAMES.iter().find_map(|name| items.header.find(name, |_| false).ok()?)?;
        Some(&items.header.names[column])
    }

    /// The column of the ids.
    pub fn column(&self) -> usize {
        self.column
    }

    /// Reorders `rows` of `items` so that those of each request stand together, and gives the range
    /// of each request. Requests keep the order of their first rows, and their rows keep theirs.
    pub fn gather(&self, items: &Items, rows: &mut Vec<Row>) -> Result<Vec<Range<usize>>, Failure> {
        let mut numbers: HashMap<Vec<u8>, usize> = HashMap::new();
        let mut requests: Vec<Vec<Row>> = Vec::new();
        for row in rows.drain(..) {
            let id = self.id(&row).map_err(|problem| items.refuse(problem))?;
            let number = *numbers.entry(id.to_owned()).or_insert(requests.len());
            requests.resize_with(numbers.len(), Vec::new);
            requests[number].push(row);
        }
        let ranges = requests.into_iter().map(|request| {
            let start = rows.len();
            rows.extend(request);
            start..rows.len()
        });
        Ok(ranges.collect())
    }

    fn id<'a>(&self, row: &'a Row) -> Result<&'a [u8], String> {
        match row.cell(self.column).trim_ascii() {
            [] => Err(format!("{} has no request id", row.place)),
            id => Ok(id),
        }
    }

    /// Whether `row` is the first of a request.
    pub(crate) fn advance(&mut self, row: &Row) -> Result<bool, String> {
        let id = self.id(row)?;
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
