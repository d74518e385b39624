//! One file of items, or several that are read as one. The first gives the header.

mod part;

use std::fmt::Display;
use std::io::Read;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use arrow_array::{LargeBinaryArray, new_empty_array};
use arrow_schema::DataType;
use dsvm_columns::{Failure, Grouping, Ids, USUAL_ID_COLUMNS, suggestion};

use self::part::{Chunk, Part};
use crate::columnar::{common_type, converted};
use crate::files::{Advance, PartFile};
use crate::table::Origin;
use crate::text::{TextFile, refusal};
use crate::{Cells, Decimal, Dialect, Header, Table};

#[derive(Clone)]
pub struct Opening {
    /// The header of CSV is the row with most of these names.
    pub wanted: Vec<String>,
    pub dialect: Dialect,
    pub threads: usize,
    pub advance: Advance,
}

impl Opening {
    pub fn new<'a>(wanted: impl IntoIterator<Item = &'a str>, dialect: Dialect) -> Opening {
        let wanted = wanted.into_iter().map(str::to_owned).collect();
        Opening { wanted, dialect, threads: 1, advance: Rc::new(|_| ()) }
    }
}

pub struct Log {
    /// What messages call it.
    pub name: String,
    pub header: Header,
    opening: Opening,
    part: Part,
    first_name: String,
    /// The files after that, the next last.
    later: Vec<PartFile>,
    has_several_files: bool,
    /// The columns that are read, each with its type, unless its cells are written as text.
    selected: Vec<(usize, Option<DataType>)>,
    /// Where those are in `part`.
    positions: Vec<Option<usize>>,
    warnings: Vec<String>,
}

impl Log {
    /// There must be a file.
    pub fn open(name: String, mut files: Vec<PartFile>, opening: Opening) -> Result<Log, Failure> {
        files.reverse();
        let first = Part::open(&files.pop().expect("there is a file"), &opening)?;
        Ok(Log {
            name,
            has_several_files: !files.is_empty(),
            later: files,
            ..Log::of_part(first, opening)
        })
    }

    pub fn of_stream(name: String, bytes: Box<dyn Read>, opening: Opening) -> Result<Log, Failure> {
        Ok(Log::of_part(Part::of(name, bytes, None, &opening)?, opening))
    }

    fn of_part(part: Part, opening: Opening) -> Log {
        let (later, selected, positions, warnings) = Default::default();
        let (name, first_name, header) =
            (part.name.clone(), part.name.clone(), part.header.clone());
        Log {
            name,
            header,
            opening,
            part,
            first_name,
            later,
            has_several_files: false,
            selected,
            positions,
            warnings,
        }
    }

    pub fn refuse(&self, problem: impl Display) -> Failure {
        refusal(&self.name, problem)
    }

    /// The column that the user has named with `option`.
    pub fn column(&self, name: &str, option: &str) -> Result<usize, Failure> {
        self.header.find(name, |_| false).map_err(|it| self.refuse(it))?.ok_or_else(|| {
            let help = suggestion(name, self.header.names.iter().map(String::as_str));
            self.refuse(format!("there is no column `{name}` for {option}{help}"))
        })
    }

    /// The name of a column that says it holds request ids, such as `request_id` or `qid`.
    pub fn usual_id_column(&self) -> Option<&str> {
        let column =
            USUAL_ID_COLUMNS.iter().find_map(|name| self.header.find(name, |_| false).ok()?)?;
        Some(&self.header.names[column])
    }

    /// Chooses the columns to read, before any row is. It opens each file that has types, to compare those.
    pub fn select(&mut self, columns: impl IntoIterator<Item = usize>) -> Result<(), Failure> {
        let mut columns = Vec::from_iter(columns);
        columns.sort_unstable();
        columns.dedup();
        self.selected =
            columns.iter().map(|&column| (column, self.part.ty(column).cloned())).collect();
        self.positions = columns.into_iter().map(Some).collect();
        let quiet = Opening { advance: Rc::new(|_| ()), ..self.opening.clone() };
        // A pipe can be opened only once. Its types must fit those of the others.
        for file in
            self.later.iter().rev().filter(|it| self.part.as_text().is_none() && it.path.is_file())
        {
            let part = Part::open(file, &quiet)?;
            self.selected = self.fit(&part)?.0;
        }
        Ok(())
    }

    /// The selected columns with types that also hold those of `part`, and where they are in that.
    #[expect(clippy::type_complexity, reason = "they are the types of the two fields")]
    fn fit(
        &self,
        part: &Part,
    ) -> Result<(Vec<(usize, Option<DataType>)>, Vec<Option<usize>>), Failure> {
        let (first, refuse) = (&self.first_name, |problem: String| refusal(&part.name, problem));
        if part.as_text().is_some() != self.part.as_text().is_some() {
            return Err(refuse(format!(
                "it cannot be read with {first}, as only one of them is text"
            )));
        }
        let has_same_header = part.header.names == self.header.names;
        let fit = |(column, ty): &(usize, Option<DataType>)| {
            let name = &self.header.names[*column];
            let is_taken = |other: &str| self.header.names.iter().any(|it| it == other);
            let position = match has_same_header {
                true => Some(*column),
                false => part.header.find(name, is_taken).map_err(refuse)?,
            };
            if position.is_none() && !part.as_text().is_some_and(TextFile::is_json) {
                return Err(refuse(format!("there is no column `{name}`, which {first} has")));
            }
            let common = match (ty, position.and_then(|it| part.ty(it))) {
                (None, None) => None,
                (Some(ty), Some(own)) => Some(common_type(ty, own).ok_or_else(|| {
                    refuse(format!(
                        "the column `{name}` has the type {own}, and in earlier files {ty}"
                    ))
                })?),
                _ => {
                    return Err(refuse(format!(
                        "`{name}` is a partition of only one of it and {first}"
                    )));
                }
            };
            Ok(((*column, common), position))
        };
        self.selected.iter().map(fit).collect()
    }

    /// A table with the selected columns, and no rows.
    pub fn empty_table(&self) -> Table {
        let mut columns = vec![None; self.header.names.len()];
        for (column, ty) in &self.selected {
            let typed = ty.as_ref().map(|ty| Cells::typed(new_empty_array(ty)));
            columns[*column] = Some(typed.unwrap_or_else(|| Cells::repeated(Origin::Csv, b"", 0)));
        }
        Table::new(columns)
    }

    /// The next rows, of which there is at least one, unless the log has ended.
    pub fn read(&mut self) -> Result<Option<Table>, Failure> {
        loop {
            match self.part.read(&self.positions, &self.opening)? {
                Some(chunk) if chunk.places.iter().all(|it| it.1 == 0) => {}
                Some(chunk) => return self.table(chunk).map(Some),
                None => match self.later.pop() {
                    Some(file) => self.go_on_with(Part::open(&file, &self.opening)?)?,
                    None => return Ok(None),
                },
            }
        }
    }

    fn go_on_with(&mut self, part: Part) -> Result<(), Failure> {
        let (selected, positions) = self.fit(&part)?;
        if selected != self.selected {
            return Err(refusal(
                &part.name,
                "its columns have wider types than those of earlier files",
            ));
        }
        let is_new = |(at, _): &(usize, &String)| !positions.contains(&Some(*at));
        if self.selected.len() == self.header.names.len()
            && self.warnings.is_empty()
            && let Some((_, name)) = part.header.names.iter().enumerate().find(is_new)
        {
            let (file, first) = (&part.name, &self.first_name);
            self.warnings
                .push(format!("{file}: the column `{name}` is not in {first}, so it is left out"));
        }
        self.warnings.extend(self.part.as_text().and_then(TextFile::warning));
        (self.part, self.positions) = (part, positions);
        Ok(())
    }

    fn table(&self, chunk: Chunk) -> Result<Table, Failure> {
        let mut table = Table::new(vec![None; self.header.names.len()]);
        for ((column, ty), mut cells) in self.selected.iter().zip(chunk.cells) {
            if let Some(ty) = ty {
                let name = &self.header.names[*column];
                cells.array = converted(cells.array, ty).map_err(|problem| {
                    refusal(&self.part.name, format!("column `{name}`: {problem}"))
                })?;
            }
            table.columns[*column] = Some(cells);
        }
        let file = self.has_several_files.then(|| Arc::from(&*self.part.name));
        chunk.places.into_iter().for_each(|(place, count)| table.add_places(&file, place, count));
        Ok(table)
    }

    /// All the rows that are left, or the first chunks that have more than `most` between them.
    pub fn read_up_to(&mut self, most: usize) -> Result<Table, Failure> {
        let (mut tables, mut len) = (vec![self.empty_table()], 0);
        while len <= most
            && let Some(table) = self.read()?
        {
            len += table.len();
            tables.push(table);
        }
        Table::concatenate(tables)
    }

    /// The request ids of `table`, which are in `column`.
    pub fn ids(&self, table: &Table, column: usize) -> Result<Ids, Failure> {
        let cells = table.cells(column);
        let mut array = Arc::clone(&cells.array);
        if cells.is_written {
            let written = cells.written().map_err(|it| self.refuse(it))?;
            let id = |row| Some(written.get(row).1.trim_ascii()).filter(|id| !id.is_empty());
            array = Arc::new(LargeBinaryArray::from_iter((0..table.len()).map(id)));
        }
        Ids::new(&array, &|row| table.place(row)).map_err(|it| it.within(&self.name))
    }

    /// `table` with the rows of each request together, and which those are. With no ids it is one request.
    pub fn by_request(
        &self,
        table: Table,
        ids: Option<usize>,
    ) -> Result<(Table, Vec<Range<usize>>), Failure> {
        let Some(column) = ids else {
            let all = 0..table.len();
            return Ok((table, vec![all]));
        };
        let Grouping { order, requests } = self.ids(&table, column)?.grouping();
        Ok((order.map_or(Ok(table.clone()), |order| table.gather(&order))?, requests))
    }

    pub(crate) fn first_cell(&self, column: usize) -> Option<(&[u8], bool)> {
        self.part.first_cell(column)
    }

    /// The decimal mark that the first rows show, unless it may be either.
    pub(crate) fn decimal_mark(
        &self,
        number_columns: &[usize],
    ) -> Result<Option<Decimal>, Failure> {
        self.part
            .as_text()
            .map_or(Ok(Some(Decimal::Point)), |file| file.decimal_mark(number_columns))
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings
            .iter()
            .cloned()
            .chain(self.part.as_text().and_then(TextFile::warning))
            .collect()
    }
}
