//! Parquet and Arrow IPC.
//!
//! These state each column's type first. So cells that came as text wait until all have been seen.

use std::borrow::Cow;
use std::io::{self, BufWriter};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::writer::FileWriter;
use arrow_schema::{ArrowError, Field, Schema};
use dsvm_columns::{Cell, Failure, Seen};
use dsvm_formula::Type;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use super::{Format, Target, Unwritten, passed_on, refusal};
use crate::table::Spool;
use crate::text::Notation;
use crate::{Cells, Table};

/// A row group is kept in memory until it is full.
const ROW_GROUP_BYTES: usize = 32 << 20;

pub struct ColumnarWriter<'a> {
    format: Format,
    names: Vec<String>,
    notation: Notation,
    empty: Vec<Cells>,
    state: State<'a>,
}

enum State<'a> {
    Waiting { target: Target<'a>, spool: Box<Spool>, seen: Vec<Seen> },
    Writing(Encoder<'a>),
}

enum Encoder<'a> {
    Parquet(Box<ArrowWriter<Target<'a>>>, Arc<Schema>),
    Arrow(Box<FileWriter<BufWriter<Target<'a>>>>),
}

fn all_cells(table: &Table) -> Vec<Cells> {
    table.columns.iter().flatten().cloned().collect()
}

impl From<Failure> for Unwritten {
    fn from(failure: Failure) -> Unwritten {
        Unwritten::Refused(failure.to_string())
    }
}

impl From<ArrowError> for Unwritten {
    fn from(error: ArrowError) -> Unwritten {
        Unwritten::Io(io::Error::other(error))
    }
}

impl<'a> ColumnarWriter<'a> {
    pub fn new(
        format: Format,
        target: Target<'a>,
        (names, empty): (Vec<String>, &Table),
        notation: Notation,
    ) -> Result<ColumnarWriter<'a>, Unwritten> {
        let empty = all_cells(empty);
        let state = if empty.iter().any(|cells| cells.is_written) {
            State::Waiting {
                target,
                spool: Box::new(Spool::new(&empty)?),
                seen: vec![Seen::default(); empty.len()],
            }
        } else {
            let arrays: Vec<_> = empty.iter().map(|it| Arc::clone(&it.array)).collect();
            State::Writing(Encoder::new(format, target, &names, &arrays)?)
        };
        Ok(ColumnarWriter { format, names, notation, empty, state })
    }

    pub fn write(&mut self, table: &Table) -> Result<(), Unwritten> {
        let columns = all_cells(table);
        let (spool, seen) = match &mut self.state {
            State::Writing(encoder) => {
                return Ok(encoder.write(columns.into_iter().map(|it| it.array).collect())?);
            }
            State::Waiting { spool, seen, .. } => (spool, seen),
        };
        for ((cells, seen), name) in
            columns.iter().zip(seen).zip(&self.names).filter(|it| it.0.0.is_written)
        {
            let written = cells.written().map_err(Unwritten::Refused)?;
            for row in 0..table.len() {
                seen.note(
                    passed_on(written.get(row), &self.notation)
                        .map_err(|it| refusal(table, row, name, &it))?,
                );
            }
        }
        Ok(spool.push(&columns)?)
    }

    pub fn finish(self) -> Result<(), Unwritten> {
        let (target, spool, seen) = match self.state {
            State::Writing(encoder) => return Ok(encoder.finish()?),
            State::Waiting { target, spool, seen } => (target, spool, seen),
        };
        let arrays = |columns: &[Cells]| -> Result<Vec<_>, _> {
            let typed =
                |(cells, &seen)| typed(cells, seen, &self.notation).map_err(Unwritten::Refused);
            columns.iter().zip(&seen).map(typed).collect()
        };
        let mut encoder = Encoder::new(self.format, target, &self.names, &arrays(&self.empty)?)?;
        for columns in spool.replay()? {
            encoder.write(arrays(&columns?)?)?;
        }
        Ok(encoder.finish()?)
    }
}

/// A column is text unless one type of number holds all of it exactly.
fn typed(cells: &Cells, seen: Seen, notation: &Notation) -> Result<ArrayRef, String> {
    if !cells.is_written {
        return Ok(Arc::clone(&cells.array));
    }
    let ty =
        if seen.ty() == Type::F64 && seen.has_long_integers() { Type::Text } else { seen.ty() };
    let written = cells.written()?;
    let cell = |row| match passed_on(written.get(row), notation)? {
        Cell::Integer(_) | Cell::Real(_) if ty == Type::Text => {
            str::from_utf8(written.get(row).1).map(Cell::Text).map_err(|error| error.to_string())
        }
        cell => Ok(cell),
    };
    let all: Vec<_> = (0..cells.array.len()).map(cell).collect::<Result<_, _>>()?;
    Ok(Cell::array(&all, ty, Cow::Borrowed))
}

impl<'a> Encoder<'a> {
    fn new(
        format: Format,
        target: Target<'a>,
        names: &[String],
        empty: &[ArrayRef],
    ) -> Result<Encoder<'a>, ArrowError> {
        let fields = names
            .iter()
            .zip(empty)
            .map(|(name, it)| Field::new(name, it.data_type().clone(), true));
        let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
        if format == Format::Arrow {
            return Ok(Encoder::Arrow(Box::new(FileWriter::try_new_buffered(target, &schema)?)));
        }
        let mut properties = WriterProperties::builder()
            .set_compression(parquet::basic::Compression::SNAPPY)
            .set_max_row_group_bytes(Some(ROW_GROUP_BYTES));
        // Floats seldom repeat, and finding that out takes longer than scoring them.
        for field in schema.fields().iter().filter(|field| field.data_type().is_floating()) {
            properties =
                properties.set_column_dictionary_enabled(field.name().as_str().into(), false);
        }
        let writer = ArrowWriter::try_new(target, Arc::clone(&schema), Some(properties.build()))?;
        Ok(Encoder::Parquet(Box::new(writer), schema))
    }

    fn write(&mut self, arrays: Vec<ArrayRef>) -> Result<(), ArrowError> {
        match self {
            Encoder::Parquet(writer, schema) => {
                Ok(writer.write(&RecordBatch::try_new(Arc::clone(schema), arrays)?)?)
            }
            Encoder::Arrow(writer) => {
                writer.write(&RecordBatch::try_new(Arc::clone(writer.schema()), arrays)?)
            }
        }
    }

    fn finish(self) -> Result<(), ArrowError> {
        match self {
            Encoder::Parquet(writer, _) => Ok(writer.close().map(drop)?),
            Encoder::Arrow(mut writer) => writer.finish(),
        }
    }
}
