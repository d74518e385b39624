//! Parquet and Arrow IPC, of which only the wanted columns are read.

mod guard;
mod parquet;
mod unifying;

use std::io::Read;
use std::rc::Rc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, DataType, SchemaRef};
use dsvm_columns::arrays;

use self::guard::guarded;
use self::parquet::ParquetFile;
pub use self::unifying::{common_type, converted};
use crate::files::{Advance, OnDisk};

/// A number of rows, and an array for each column.
type Chunk = (usize, Vec<ArrayRef>);
type Chunks = Box<dyn Iterator<Item = Result<Chunk, String>>>;

enum Unread {
    Parquet(ParquetFile),
    ArrowFile(OnDisk),
    ArrowStream(Box<StreamReader<std::io::BufReader<Box<dyn Read>>>>),
}

pub struct ColumnarFile {
    format: &'static str,
    /// Those of the schema, and then the wanted fields of structs.
    pub columns: Vec<Column>,
    unread: Option<Unread>,
    chunks: Option<Chunks>,
}

pub struct Column {
    pub name: String,
    /// For a dictionary, that of its values.
    pub ty: DataType,
    /// Its position in the schema, and any path within that.
    root: usize,
    path: Option<String>,
}

fn damaged(format: &str, cause: impl std::fmt::Display) -> String {
    format!(
        "this {format} file is cut short or damaged, or has a feature that dsvm cannot read: {cause}"
    )
}

impl ColumnarFile {
    pub fn parquet(file: OnDisk, wanted: &[&str]) -> Result<ColumnarFile, String> {
        ColumnarFile::new("Parquet", wanted, || {
            let file = ParquetFile::open(file)?;
            Ok((file.schema(), Unread::Parquet(file)))
        })
    }

    pub fn arrow_file(file: OnDisk, wanted: &[&str]) -> Result<ColumnarFile, String> {
        ColumnarFile::new("Arrow", wanted, || {
            Ok((FileReader::try_new(file.open()?, None)?.schema(), Unread::ArrowFile(file)))
        })
    }

    pub fn arrow_stream(bytes: Box<dyn Read>, wanted: &[&str]) -> Result<ColumnarFile, String> {
        ColumnarFile::new("Arrow", wanted, || {
            let reader = StreamReader::try_new_buffered(bytes, None)?;
            Ok((reader.schema(), Unread::ArrowStream(Box::new(reader))))
        })
    }

    fn new(
        format: &'static str,
        wanted: &[&str],
        open: impl FnOnce() -> Result<(SchemaRef, Unread), ArrowError>,
    ) -> Result<ColumnarFile, String> {
        let (schema, unread) = guarded(open).map_err(|cause| damaged(format, cause))?;
        let column = |name: &str, ty: &DataType, root, path: Option<&str>| {
            let ty = if let DataType::Dictionary(_, values) = ty { values } else { ty };
            Column { name: name.to_owned(), ty: ty.clone(), root, path: path.map(str::to_owned) }
        };
        let fields = || schema.fields().iter().enumerate();
        let mut columns: Vec<_> =
            fields().map(|(root, it)| column(it.name(), it.data_type(), root, None)).collect();
        for &name in wanted.iter().filter(|name| name.contains('.')) {
            let inner = fields().find_map(|(root, field)| {
                let path = name.strip_prefix(field.name())?.strip_prefix('.')?;
                let array = arrays::nested(&arrow_array::new_empty_array(field.data_type()), path)?;
                Some(column(name, array.data_type(), root, Some(path)))
            });
            columns.extend(inner.filter(|_| columns.iter().all(|other| other.name != name)));
        }
        Ok(ColumnarFile { format, columns, unread: Some(unread), chunks: None })
    }

    /// The next rows of these `columns`, which must be the same each time.
    pub fn read_chunk(
        &mut self,
        columns: &[usize],
        threads: usize,
        advance: &Advance,
    ) -> Result<Option<Chunk>, String> {
        let mut roots: Vec<_> = columns.iter().map(|&at| self.columns[at].root).collect();
        roots.sort_unstable();
        roots.dedup();
        if let Some(unread) = self.unread.take() {
            let chunks = guarded(|| unread.start(roots.clone(), threads, Rc::clone(advance)));
            self.chunks = Some(chunks.map_err(|cause| damaged(self.format, cause))?);
        }
        let next = self.chunks.as_mut().and_then(Iterator::next).transpose();
        let Some((len, read)) = next.map_err(|cause| damaged(self.format, cause))? else {
            return Ok(None);
        };
        let array = |&at: &usize| {
            let Column { root, path, .. } = &self.columns[at];
            let whole = &read[roots.partition_point(|other| other < root)];
            let inner = path.as_ref().and_then(|path| arrays::nested(whole, path));
            arrays::decoded(inner.as_ref().unwrap_or(whole))
        };
        Ok(Some((len, columns.iter().map(array).collect::<Result<_, _>>()?)))
    }
}

impl Unread {
    fn start(
        self,
        roots: Vec<usize>,
        threads: usize,
        advance: Advance,
    ) -> Result<Chunks, ArrowError> {
        Ok(match self {
            Unread::Parquet(file) => file.start(&roots, threads, advance)?,
            Unread::ArrowFile(file) => {
                let reader = FileReader::try_new_buffered(file.open()?, Some(roots))?;
                let share = file.unreported_bytes() / reader.num_batches().max(1) as u64;
                Box::new(chunks(reader).inspect(move |_| advance(share)))
            }
            Unread::ArrowStream(reader) => {
                Box::new(chunks(reader.map(move |it| it?.project(&roots))))
            }
        })
    }
}

fn chunks(
    mut batches: impl Iterator<Item = Result<RecordBatch, ArrowError>>,
) -> impl Iterator<Item = Result<Chunk, String>> {
    let next = move || guarded(|| batches.next().transpose()).transpose();
    std::iter::from_fn(next).map(|batch| batch.map(|it| (it.num_rows(), it.columns().to_vec())))
}
