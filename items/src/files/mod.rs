//! Finding the files of a log, and seeing what each is by its first bytes.

mod folders;

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use flate2::bufread::MultiGzDecoder;
use tempfile::{NamedTempFile, TempPath};

pub use self::folders::{PartFile, files_in};

/// It is told of each further number of bytes that have been read.
pub type Advance = Rc<dyn Fn(u64)>;

pub enum Contents {
    Text(Box<dyn Read>),
    ArrowStream(Box<dyn Read>),
    /// These two have their schema at the end.
    Parquet(OnDisk),
    ArrowFile(OnDisk),
}

/// A file that each thread can open for itself.
#[derive(Clone)]
pub enum OnDisk {
    Own(PathBuf),
    /// What came through a pipe, or compressed.
    Copy(Arc<TempPath>),
}

impl OnDisk {
    pub fn open(&self) -> io::Result<File> {
        match self {
            OnDisk::Own(path) => File::open(path),
            OnDisk::Copy(path) => File::open(&**path),
        }
    }

    /// How much of it [`Advance`] has yet to be told of.
    pub fn unreported_bytes(&self) -> u64 {
        match self {
            OnDisk::Own(path) => path.metadata().map_or(0, |it| it.len()),
            OnDisk::Copy(_) => 0,
        }
    }
}

struct Counted<R>(R, Advance);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1(count as u64))
    }
}

/// Its errors say what kind of data it is, which those of the decoders do not.
struct Decompressed<R>(R, &'static str);

impl<R: Read> Read for Decompressed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let explain = |error| format!("its {} data is cut short or damaged: {error}", self.1);
        self.0.read(buffer).map_err(|error| io::Error::new(error.kind(), explain(error)))
    }
}

/// The first bytes, and then all of them again.
fn peek(mut bytes: Box<dyn Read>) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut head = Vec::new();
    bytes.by_ref().take(8).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(bytes))))
}

impl Contents {
    /// `path` is where the `bytes` can be read again, if anywhere.
    pub fn of(
        bytes: Box<dyn Read>,
        path: Option<&Path>,
        advance: &Advance,
    ) -> io::Result<Contents> {
        let (head, bytes) = peek(Box::new(Counted(bytes, Rc::clone(advance))))?;
        let ((head, mut bytes), path) = match head[..] {
            [0x1f, 0x8b, ..] => {
                let decoder = MultiGzDecoder::new(BufReader::new(bytes));
                (peek(Box::new(Decompressed(decoder, "gzip")))?, None)
            }
            // The second is a frame to be skipped, with which parallel compressors start.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                (peek(Box::new(Decompressed(zstd::Decoder::new(bytes)?, "zstd")))?, None)
            }
            _ => ((head, bytes), path),
        };
        let mut on_disk = || match path.filter(|path| path.is_file()) {
            Some(path) => Ok::<_, io::Error>(OnDisk::Own(path.to_owned())),
            None => {
                let mut copy = NamedTempFile::new()?;
                io::copy(&mut bytes, &mut copy)?;
                Ok(OnDisk::Copy(Arc::new(copy.into_temp_path())))
            }
        };
        Ok(match head[..] {
            // A header of CSV may start with the same letters.
            [b'P', b'A', b'R', b'1'] | [b'P', b'A', b'R', b'1', 0x15, ..] => {
                Contents::Parquet(on_disk()?)
            }
            [b'P', b'A', b'R', b'1', ..] if head.contains(&0) => Contents::Parquet(on_disk()?),
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] => Contents::ArrowFile(on_disk()?),
            [0xff, 0xff, 0xff, 0xff, ..] => Contents::ArrowStream(bytes),
            _ => Contents::Text(bytes),
        })
    }
}
