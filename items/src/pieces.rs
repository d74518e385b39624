//! Cuts a log into pieces that can be scored alone.

use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use dsvm_columns::{Failure, RequestId};

use crate::table::Spool;
use crate::{Cells, Log, Table};

/// Where a piece may end.
pub enum Split {
    Anywhere,
    /// Only with a request, which is the whole log if there are no `ids`. As that may be large,
    /// only its `used` columns are sure to stay in memory, if those are named.
    BetweenRequests {
        used: Option<Vec<usize>>,
    },
}

pub struct Pieces {
    pub log: Log,
    split: Split,
    ids: Option<usize>,
    ready: VecDeque<Piece>,
    /// The request that the latest table ended in.
    open: Option<Open>,
    /// A hash of each id so far.
    seen: HashSet<u64>,
    has_scattered_request: bool,
}

pub struct Piece {
    /// It has at least the columns that are used.
    pub table: Table,
    /// Which rows each request has, or else a part of a request.
    pub requests: Vec<Range<usize>>,
    /// The other columns, and which they are.
    waiting: Option<(Spool, Vec<usize>)>,
}

struct Open {
    id: Option<RequestId>,
    tables: Vec<Table>,
    /// If those have been cut down to the used columns: which those are, and of how many.
    narrowed: Option<(Vec<usize>, usize)>,
    waiting: Option<(Spool, Vec<usize>)>,
}

impl Pieces {
    /// `ids` is the column of request ids.
    pub fn new(log: Log, split: Split, ids: Option<usize>) -> Pieces {
        let (ready, open, seen) = Default::default();
        Pieces { log, split, ids, ready, open, seen, has_scattered_request: false }
    }

    /// Whether it has failed because the rows of a request are not together.
    pub fn has_scattered_request(&self) -> bool {
        self.has_scattered_request
    }

    pub fn next_piece(&mut self) -> Result<Option<Piece>, Failure> {
        while self.ready.is_empty() {
            match (self.log.read()?, &self.split) {
                (None, _) => return self.open.take().map(Open::finish).transpose(),
                (Some(table), Split::Anywhere) => {
                    self.ids.map(|column| self.log.ids(&table, column)).transpose()?;
                    return Ok(Some(Piece::whole(table)));
                }
                (Some(table), Split::BetweenRequests { .. }) => self.cut(table)?,
            }
        }
        Ok(self.ready.pop_front())
    }

    fn cut(&mut self, table: Table) -> Result<(), Failure> {
        let ids = self.ids.map(|column| self.log.ids(&table, column)).transpose()?;
        let id = |run: &Range<usize>| ids.as_ref().map(|ids| ids.get(run.start));
        let runs =
            ids.as_ref().map_or_else(|| std::iter::once(0..table.len()).collect(), |it| it.runs());
        let mut runs = &runs[..];
        if let (Some(open), Split::BetweenRequests { used }) = (&mut self.open, &self.split)
            && open.id == id(&runs[0])
        {
            open.add(table.slice(runs[0].clone()), used.as_deref())?;
            runs = &runs[1..];
        }
        let Some((last, whole)) = runs.split_last() else { return Ok(()) };
        for (run, id) in runs.iter().filter_map(|run| Some((run, id(run)?))) {
            if !self.seen.insert(BuildHasherDefault::<DefaultHasher>::default().hash_one(&id)) {
                self.has_scattered_request = true;
                return Err(self.log.refuse(format!(
                    "{}: request {id} comes back after other requests, so its earlier rows were ranked \
                     without this one; sort the file by request id",
                    table.place(run.start)
                )));
            }
        }
        let open = Open {
            id: id(last),
            tables: vec![table.slice(last.clone())],
            narrowed: None,
            waiting: None,
        };
        self.ready.extend(self.open.replace(open).map(Open::finish).transpose()?);
        if let Some(start) = whole.first().map(|first| first.start) {
            let requests = whole.iter().map(|run| run.start - start..run.end - start).collect();
            self.ready.push_back(Piece {
                table: table.slice(start..last.start),
                requests,
                waiting: None,
            });
        }
        Ok(())
    }
}

impl Open {
    /// A request that is in only two tables is as small as those, and needs no spool.
    fn add(&mut self, table: Table, used: Option<&[usize]>) -> Result<(), Failure> {
        self.tables.push(table);
        let Some(used) = used else { return Ok(()) };
        let first_whole = match self.tables.len() {
            ..3 => return Ok(()),
            3 => 0,
            count => count - 1,
        };
        for table in &mut self.tables[first_whole..] {
            let unused = table.columns.iter_mut().enumerate().filter(|it| !used.contains(&it.0));
            let (columns, cells): (Vec<usize>, Vec<Cells>) =
                unused.filter_map(|(column, cells)| Some((column, cells.take()?))).unzip();
            if self.waiting.is_none() && !cells.is_empty() {
                self.waiting = Some((Spool::new(&cells)?, columns));
            }
            self.waiting.as_mut().map_or(Ok(()), |(spool, _)| spool.push(&cells))?;
            self.narrowed.get_or_insert_with(|| (used.to_owned(), table.width()));
            *table = table.project(used);
        }
        Ok(())
    }

    fn finish(self) -> Result<Piece, Failure> {
        let mut table = Table::concatenate(self.tables)?;
        if let Some((used, width)) = self.narrowed {
            let narrow = std::mem::replace(&mut table.columns, vec![None; width]);
            used.into_iter().zip(narrow).for_each(|(column, cells)| table.columns[column] = cells);
        }
        Ok(Piece { waiting: self.waiting, ..Piece::whole(table) })
    }
}

impl Piece {
    fn whole(table: Table) -> Piece {
        let all = 0..table.len();
        Piece { table, requests: vec![all], waiting: None }
    }

    /// Calls `visit` with some rows at a time, which have all their columns, and the position of the first.
    /// A piece of several requests comes all at once.
    pub fn for_each_whole<E: From<Failure>>(
        self,
        mut visit: impl FnMut(usize, &Table) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some((spool, columns)) = self.waiting else { return visit(0, &self.table) };
        let mut start = 0;
        for others in spool.replay()? {
            let others = others?;
            let mut table = self.table.slice(start..start + others[0].array.len());
            columns
                .iter()
                .zip(others)
                .for_each(|(&column, cells)| table.columns[column] = Some(cells));
            visit(start, &table)?;
            start += table.len();
        }
        Ok(())
    }
}
