//! The bytes of a file or of standard input, whose beginning can be looked at first.

use std::io::{self, BufRead, Chain, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Room for a title and a header of thousands of columns.
const HEAD_BYTES: u64 = 256 << 10;

/// With no byte-order mark the bytes pass as they are, so Latin-1 comes out unchanged.
pub fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub struct Stream(Chain<Cursor<Vec<u8>>, Box<dyn Read>>);

impl Stream {
    pub fn open(bytes: Box<dyn Read>) -> io::Result<Stream> {
        let mut text = decoded(bytes);
        let mut head = Vec::new();
        text.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        Ok(Stream(Cursor::new(head).chain(Box::new(text))))
    }

    pub fn head(&self) -> &[u8] {
        self.0.get_ref().0.get_ref()
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

pub fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Adds the next line to `text`, with its LF, CR or both, unless `reader` has ended.
pub fn append_line(reader: &mut impl BufRead, text: &mut Vec<u8>) -> io::Result<bool> {
    let start = text.len();
    loop {
        let buffer = reader.fill_buf()?;
        let end = buffer.iter().position(is_line_end);
        let taken = end.map_or(buffer.len(), |end| end + 1);
        text.extend_from_slice(&buffer[..taken]);
        reader.consume(taken);
        if end.is_some() || taken == 0 {
            break;
        }
    }
    if text[start..].ends_with(b"\r") && reader.fill_buf()?.starts_with(b"\n") {
        text.push(b'\n');
        reader.consume(1);
    }
    Ok(text.len() > start)
}
