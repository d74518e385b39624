//! CSV and JSON Lines.

use std::io::{self, Write};

use csv::ByteRecord;
use dsvm_columns::{Cell, spell};

use super::spelling::write_string;
use super::{Compressed, Unwritten, passed_on, refusal};
use crate::Table;
use crate::table::{Origin, Written};
use crate::text::Notation;

/// The text is handed on in blocks of about this many rows.
const BLOCK_ROWS: usize = 1024;

pub struct TextWriter<'a> {
    target: Compressed<'a>,
    names: Vec<String>,
    /// For JSON Lines, which must tell a number from text.
    notation: Option<Notation>,
    /// A header waits here for the first rows, so that a refused file prints nothing.
    block: Vec<u8>,
}

impl<'a> TextWriter<'a> {
    pub fn csv(target: Compressed<'a>, names: Vec<String>, header: &ByteRecord) -> TextWriter<'a> {
        let mut block = Vec::new();
        _ = csv::Writer::from_writer(&mut block).write_byte_record(header);
        TextWriter { target, names, notation: None, block }
    }

    pub fn json(target: Compressed<'a>, names: Vec<String>, notation: Notation) -> TextWriter<'a> {
        TextWriter { target, names, notation: Some(notation), block: Vec::new() }
    }

    pub fn write(&mut self, table: &Table) -> Result<(), Unwritten> {
        for start in (0..table.len()).step_by(BLOCK_ROWS) {
            let table = table.slice(start..table.len().min(start + BLOCK_ROWS));
            let written = |(column, name)| {
                table.cells(column).written().map_err(|problem| {
                    Unwritten::Refused(format!(
                        "column `{name}`: {problem}; leave it out with --columns"
                    ))
                })
            };
            let columns: Vec<_> =
                self.names.iter().enumerate().map(written).collect::<Result<_, _>>()?;
            match &self.notation {
                Some(notation) => {
                    add_objects(&mut self.block, (&table, &columns), &self.names, notation)?
                }
                None => add_records(&mut self.block, table.len(), &columns)?,
            }
            self.target.write_all(&self.block)?;
            self.block.clear();
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.target.write_all(&self.block)?;
        self.target.finish()
    }
}

fn add_records(block: &mut Vec<u8>, len: usize, columns: &[Written]) -> io::Result<()> {
    let (mut writer, mut record) = (csv::Writer::from_writer(block), ByteRecord::new());
    for row in 0..len {
        record.clear();
        columns.iter().for_each(|column| record.push_field(column.get(row).1));
        writer.write_byte_record(&record)?;
    }
    writer.flush()
}

fn add_objects(
    block: &mut Vec<u8>,
    (table, columns): (&Table, &[Written]),
    names: &[String],
    notation: &Notation,
) -> Result<(), Unwritten> {
    for row in 0..table.len() {
        for (at, (name, column)) in names.iter().zip(columns).enumerate() {
            block.push(if at == 0 { b'{' } else { b',' });
            write_string(block, name);
            block.push(b':');
            let cell = match column.get(row) {
                (Origin::Json, bytes @ [_, ..]) => {
                    block.extend_from_slice(bytes);
                    continue;
                }
                cell => passed_on(cell, notation).map_err(|it| refusal(table, row, name, &it))?,
            };
            match cell {
                Cell::Missing => block.extend_from_slice(b"null"),
                Cell::Integer(integer) => write!(block, "{integer}")?,
                Cell::Real(real) => {
                    block.extend_from_slice(spell(Some(real), &mut Default::default()).as_bytes())
                }
                Cell::Text(text) => write_string(block, text),
            }
        }
        block.extend_from_slice(b"}\n");
    }
    Ok(())
}
