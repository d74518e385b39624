//! A line on the terminal that says how far the work has come.

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};
use std::rc::Rc;

use dsvm_items::Advance;

const MEGABYTE: u64 = 1_000_000;

/// Wider than the line ever is.
const WIDTH: usize = 72;

/// It shows only on a terminal, and is cleared when it is dropped.
pub struct Line {
    is_wanted: bool,
    is_shown: Cell<bool>,
}

impl Line {
    pub fn new(is_wanted: bool) -> Line {
        Line { is_wanted: is_wanted && io::stderr().is_terminal(), is_shown: Cell::new(false) }
    }

    pub fn show(&self, text: &str) {
        if self.is_wanted {
            self.is_shown.set(true);
            // The work goes on whether or not anybody can watch.
            let _ = io::stderr().write_all(format!("\r{text:WIDTH$}\r").as_bytes());
        }
    }

    /// Shows how much of `size` bytes has been read, from the first megabyte on. That of a pipe is 0.
    pub fn of_reading(self, size: u64) -> Advance {
        let total = Cell::new(0);
        Rc::new(move |count| {
            let shown = total.replace(total.get() + count) / MEGABYTE;
            let megabytes = total.get() / MEGABYTE;
            if megabytes > shown {
                self.show(&match (100 * total.get()).checked_div(size) {
                    Some(percent) => format!("{megabytes} MB read, {}%", percent.min(100)),
                    None => format!("{megabytes} MB read"),
                });
            }
        })
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        if self.is_shown.get() {
            self.show("");
        }
    }
}
