//! Decodes a Parquet file's columns on several threads, a little ahead of their use.

use std::sync::{Arc, mpsc};
use std::thread;

use arrow_schema::{ArrowError, SchemaRef};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};

use super::{Chunk, Chunks, chunks};
use crate::files::{Advance, OnDisk};

/// A chunk has about this many bytes, within these numbers of rows.
const CHUNK_BYTES: u64 = 3 << 20;
const FEWEST_ROWS: u64 = 16;
const MOST_ROWS: u64 = 65_536;

pub struct ParquetFile {
    file: OnDisk,
    metadata: ArrowReaderMetadata,
}

impl ParquetFile {
    pub fn open(file: OnDisk) -> Result<ParquetFile, ArrowError> {
        let metadata = ArrowReaderMetadata::load(&file.open()?, Default::default())?;
        Ok(ParquetFile { file, metadata })
    }

    pub fn schema(&self) -> SchemaRef {
        Arc::clone(self.metadata.schema())
    }

    fn rows(&self) -> u64 {
        self.metadata.metadata().file_metadata().num_rows().max(1) as u64
    }

    fn chunk_rows(&self, roots: &[usize]) -> usize {
        let schema = self.metadata.parquet_schema();
        let columns = self
            .metadata
            .metadata()
            .row_groups()
            .iter()
            .flat_map(|it| it.columns().iter().enumerate());
        let bytes = columns
            .filter(|(leaf, _)| roots.binary_search(&schema.get_column_root_idx(*leaf)).is_ok())
            .map(|(_, it)| {
                it.uncompressed_size().max(it.num_values().saturating_mul(8)).max(0) as u64
            })
            .fold(0, u64::saturating_add);
        (CHUNK_BYTES / (bytes / self.rows()).max(1)).clamp(FEWEST_ROWS, MOST_ROWS) as usize
    }

    /// Each thread takes every so many of the `roots`.
    pub fn start(
        self,
        roots: &[usize],
        threads: usize,
        advance: Advance,
    ) -> Result<Chunks, ArrowError> {
        let (chunk_rows, shares) = (self.chunk_rows(roots), threads.min(roots.len()).max(1));
        let mut readers: Vec<Chunks> = Vec::new();
        for share in 0..shares {
            let own = roots.iter().copied().skip(share).step_by(shares);
            let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(
                self.file.open()?,
                self.metadata.clone(),
            )
            .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), own))
            .with_batch_size(chunk_rows)
            .build()?;
            if threads == 1 || self.rows() <= chunk_rows as u64 {
                readers.push(Box::new(chunks(reader)));
                continue;
            }
            // The thread ends when its receiver is dropped.
            let (sender, receiver) = mpsc::sync_channel(1);
            thread::Builder::new()
                .spawn(move || chunks(reader).try_for_each(|it| sender.send(it)))?;
            readers.push(Box::new(receiver.into_iter()));
        }
        let (bytes, rows) = (self.file.unreported_bytes() as f64, self.rows() as f64);
        let mut unread = self.metadata.metadata().file_metadata().num_rows();
        Ok(Box::new(std::iter::from_fn(move || {
            let parts =
                readers.iter_mut().filter_map(Iterator::next).collect::<Result<Vec<_>, _>>();
            let chunk = match parts {
                Ok(parts) if parts.is_empty() && unread == 0 => return None,
                parts => parts.and_then(|parts| interleaved(parts, shares)),
            };
            Some(chunk.inspect(|&(len, _)| {
                unread -= len as i64;
                advance((bytes * len as f64 / rows) as u64);
            }))
        })))
    }
}

fn interleaved(parts: Vec<Chunk>, shares: usize) -> Result<Chunk, String> {
    if parts.len() != shares || parts.iter().any(|it| it.0 != parts[0].0) {
        return Err("its columns do not have the number of rows that it states".to_owned());
    }
    let count = parts.iter().map(|it| it.1.len()).sum();
    let columns = (0..count).map(|at| Arc::clone(&parts[at % shares].1[at / shares]));
    Ok((parts[0].0, columns.collect()))
}
