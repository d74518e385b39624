//! A line on the terminal that says how much of the items has been read.
//!
//! `indicatif` calls `pow`, and loading the system's maths library for that would add a third of a
//! megabyte to every `dsvm run`.

use std::io::{self, Read, Write};

const MEGABYTE: u64 = 1_000_000;

/// Wider than the line ever is.
const WIDTH: usize = 40;

/// A reader that shows its progress, from the first megabyte until it is dropped.
pub struct Progress<R> {
    reader: R,
    /// That of a pipe is 0.
    size: u64,
    read: u64,
}

impl<R> Progress<R> {
    pub fn new(reader: R, size: u64) -> Progress<R> {
        Progress { reader, size, read: 0 }
    }
}

fn show(line: &str) {
    // Scoring goes on whether or not anybody can watch.
    let _ = io::stderr().write_all(format!("\r{line:WIDTH$}\r").as_bytes());
}

impl<R: Read> Read for Progress<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (count, shown) = (self.reader.read(buffer)?, self.read / MEGABYTE);
        self.read += count as u64;
        let megabytes = self.read / MEGABYTE;
        if megabytes > shown {
            show(&match (100 * self.read).checked_div(self.size) {
                Some(percent) => format!("{megabytes} MB read, {percent}%"),
                None => format!("{megabytes} MB read"),
            });
        }
        Ok(count)
    }
}

impl<R> Drop for Progress<R> {
    fn drop(&mut self) {
        if self.read >= MEGABYTE {
            show("");
        }
    }
}
