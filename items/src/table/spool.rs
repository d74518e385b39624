//! Columns that must wait. Past a megabyte they do so in a temporary file.

use std::io::{BufWriter, Seek};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, Field, Schema};
use dsvm_columns::Failure;
use tempfile::SpooledTempFile;

use super::Cells;
use crate::text::cannot_spool;

const BYTES_IN_MEMORY: usize = 1 << 20;

pub struct Spool {
    writer: StreamWriter<BufWriter<SpooledTempFile>>,
    schema: Arc<Schema>,
    are_written: Vec<bool>,
}

fn failure(error: impl std::fmt::Display) -> Failure {
    Failure::Refused(cannot_spool(error))
}

impl Spool {
    /// For columns of the types of these, of which there must be one.
    pub fn new(columns: &[Cells]) -> Result<Spool, Failure> {
        let fields = columns.iter().map(|it| Field::new("", it.array.data_type().clone(), true));
        let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
        let writer = StreamWriter::try_new_buffered(SpooledTempFile::new(BYTES_IN_MEMORY), &schema);
        let are_written = columns.iter().map(|it| it.is_written).collect();
        Ok(Spool { writer: writer.map_err(failure)?, schema, are_written })
    }

    pub fn push(&mut self, columns: &[Cells]) -> Result<(), Failure> {
        let arrays = columns.iter().map(|it| Arc::clone(&it.array)).collect();
        let batch = RecordBatch::try_new(Arc::clone(&self.schema), arrays);
        batch.and_then(|batch| self.writer.write(&batch)).map_err(failure)
    }

    /// What was pushed, in that order.
    pub fn replay(self) -> Result<impl Iterator<Item = Result<Vec<Cells>, Failure>>, Failure> {
        let mut file = self.writer.into_inner().map_err(failure)?.into_inner().map_err(failure)?;
        file.rewind().map_err(failure)?;
        let columns = move |batch: Result<RecordBatch, ArrowError>| {
            let batch = batch.map_err(failure)?;
            let all = batch.columns().iter().cloned().zip(&self.are_written);
            Ok(all.map(|(array, &is_written)| Cells { array, is_written }).collect())
        };
        Ok(StreamReader::try_new_buffered(file, None).map_err(failure)?.map(columns))
    }
}
