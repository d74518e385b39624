//! `printf` and `format`.

use std::io::{self, Write};

use dsvm_compiler::format::Format;

use super::Text;
use super::bulk::{STEP, UntilStopped};
use super::printf::render;
use crate::host::{Callable, Window};
use crate::machine::Output;
use crate::{ErrorKind, RuntimeError};

const MOST_EARLY_BYTES: usize = 1 << 20;

fn cannot_write(error: io::Error) -> RuntimeError {
    RuntimeError::new(ErrorKind::Output, format!("cannot write output: {error}"))
        .caused_by(error.into())
}

pub fn print(format: &Format) -> Callable {
    let format = format.clone();
    Callable::variadic(move |machine, window: &mut Window| {
        let output = &mut *machine.output.borrow_mut();
        if !output.is_initializing && !output.early.is_empty() {
            output.write_early().map_err(cannot_write)?;
        }
        let Output { sink, line, early, is_initializing } = output;
        // SAFETY: the verifier matched the window to the format, and it keeps the texts alive.
        let rendered = unsafe { render(machine, &format, window, line) }?;
        if *is_initializing && early.len() + rendered.len() > MOST_EARLY_BYTES {
            return Err(cannot_write(io::Error::other(format!(
                "initialisers may print at most {MOST_EARLY_BYTES} bytes"
            ))));
        }
        let sink: &mut dyn Write = if *is_initializing { early } else { sink };
        let steps = rendered.pieces().flat_map(|piece| piece.chunks(STEP));
        steps
            .until_stopped(machine)
            .try_for_each(|piece| sink.write_all(piece))
            .map_err(cannot_write)?;
        Ok(i32::try_from(rendered.len()).unwrap_or(i32::MAX))
    })
}

pub fn format(format: &Format) -> Callable {
    let format = format.clone();
    Callable::variadic(move |machine, window: &mut Window| {
        let line = &mut machine.output.borrow_mut().line;
        // SAFETY: as in `print`.
        let rendered = unsafe { render(machine, &format, window, line) }?;
        Text::build(machine, rendered.len(), |text| {
            rendered.pieces().until_stopped(machine).for_each(|piece| text.put(piece))
        })
    })
}
