//! The CSV that `score` prints.

use std::io::{self, StdoutLock};

use csv::{ByteRecord, Writer, WriterBuilder};
use dsvm_formula::Output;
use dsvm_items::{Header, Row, Rows};

use super::best::Best;
use crate::exit::Failure;

pub struct Table {
    writer: Writer<StdoutLock<'static>>,
    /// Until there is something to put under it, so that a refused file prints nothing.
    header: Option<ByteRecord>,
    /// The columns of the input that no output replaces.
    kept: Vec<usize>,
    best: Option<Best>,
    record: ByteRecord,
}

/// The shortest text that reads back as the same number.
pub fn spell(score: Option<f64>, buffer: &mut zmij::Buffer) -> &str {
    let text = score.map_or("", |score| buffer.format(score));
    text.strip_suffix(".0").unwrap_or(text)
}

impl Table {
    /// `outputs` are the names of the columns that it adds.
    pub fn new(header: &Header, outputs: &[&str], top: Option<usize>) -> Table {
        let is_kept = |&at: &usize| !outputs.contains(&&*header.names[at]);
        let kept: Vec<_> = (0..header.names.len()).filter(is_kept).collect();
        let names = kept.iter().map(|&at| &header.cells[at]);
        Table {
            writer: WriterBuilder::new().buffer_capacity(64 << 10).from_writer(io::stdout().lock()),
            header: Some(names.chain(outputs.iter().map(|name| name.as_bytes())).collect()),
            kept,
            best: top.map(Best::new),
            record: ByteRecord::new(),
        }
    }

    pub fn add(
        &mut self,
        rows: Rows<'_>,
        outputs: &[Output<'_>],
        ranked_by: Output<'_>,
    ) -> Result<(), Failure> {
        let mut record = std::mem::take(&mut self.record);
        rows.for_each_whole(|item, row| {
            if ranked_by.is_dropped(item) {
                return Ok(());
            }
            let Some(best) = &mut self.best else {
                fill(&mut record, &self.kept, row, outputs, item);
                return self.write(&record);
            };
            best.offer(ranked_by.standing(item), row.place.row, || {
                fill(&mut record, &self.kept, row, outputs, item);
                record.clone()
            });
            Ok(())
        })?;
        self.record = record;
        Ok(())
    }

    /// Prints the best rows of the request, if only those are wanted.
    pub fn end_request(&mut self) -> Result<(), Failure> {
        let best = self.best.as_mut().map(Best::take);
        best.into_iter().flatten().try_for_each(|record| self.write(&record))
    }

    pub fn finish(mut self) -> Result<(), Failure> {
        self.end_request()?;
        self.write_header()?;
        self.writer.flush().map_err(Failure::Output)
    }

    fn write_header(&mut self) -> Result<(), Failure> {
        let Some(header) = self.header.take() else { return Ok(()) };
        self.writer.write_byte_record(&header).map_err(output_failure)
    }

    fn write(&mut self, record: &ByteRecord) -> Result<(), Failure> {
        self.write_header()?;
        self.writer.write_byte_record(record).map_err(output_failure)
    }
}

fn fill(record: &mut ByteRecord, kept: &[usize], row: &Row, outputs: &[Output<'_>], item: usize) {
    record.clear();
    kept.iter().for_each(|&at| record.push_field(&row.cells[at]));
    for output in outputs {
        match output.long_integer(item) {
            Some(exact) => record.push_field(exact.to_string().as_bytes()),
            None => record.push_field(spell(output.get(item), &mut zmij::Buffer::new()).as_bytes()),
        }
    }
}

/// The crate's own conversion would hide that the pipe is closed.
fn output_failure(error: csv::Error) -> Failure {
    Failure::Output(match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    })
}
