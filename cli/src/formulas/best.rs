//! The best few of a stream of scored rows.

use dsvm_columns::{Failure, arrays};
use dsvm_formula::Standing;
use dsvm_items::Table;

/// Rows are weeded out once there are twice as many as are wanted, and this many more.
const SPARE_ROWS: usize = 256;

pub struct Best {
    limit: usize,
    /// Rows that tie are in the order of the log.
    tables: Vec<Table>,
    standings: Vec<Standing>,
    /// What a later row must beat.
    pub threshold: Option<Standing>,
}

/// Keeps the best `limit` of `rows`, the best first. The earlier row wins a tie.
pub fn keep_best(rows: &mut Vec<(Standing, usize)>, limit: usize) {
    if rows.len() > limit {
        rows.select_nth_unstable(limit);
        rows.truncate(limit);
    }
    rows.sort_unstable();
}

impl Best {
    pub fn new(limit: usize) -> Best {
        Best { limit, tables: Vec::new(), standings: Vec::new(), threshold: None }
    }

    /// Rows that come after all so far, each with its standing.
    pub fn offer(
        &mut self,
        table: Table,
        standings: impl Iterator<Item = Standing>,
    ) -> Result<(), Failure> {
        self.tables.extend(Some(table).filter(|table| !table.is_empty()));
        self.standings.extend(standings);
        if self.standings.len() / 2 > self.limit.saturating_add(SPARE_ROWS) {
            self.weed()?;
            self.threshold = self.standings.last().copied();
        }
        Ok(())
    }

    fn weed(&mut self) -> Result<(), Failure> {
        let mut rows = Vec::from_iter(self.standings.drain(..).zip(0..));
        keep_best(&mut rows, self.limit);
        let all = Table::concatenate(std::mem::take(&mut self.tables))?;
        self.tables.push(all.gather(&arrays::runs(rows.iter().map(|it| it.1)))?);
        self.standings.extend(rows.iter().map(|it| it.0));
        Ok(())
    }

    /// The best first, unless there is none. It then starts afresh.
    pub fn take(&mut self) -> Result<Option<Table>, Failure> {
        if !self.tables.is_empty() {
            self.weed()?;
        }
        Ok(std::mem::replace(self, Best::new(self.limit)).tables.pop())
    }
}
