//! `printf` and `format`.

use dsvm_compiler::format::Format;

use super::Text;
use super::bulk::{STEP, UntilStopped};
use super::printf::render;
use crate::host::{Callable, Window};
use crate::machine::Output;
use crate::{ErrorKind, RuntimeError};

pub fn print(format: &Format) -> Callable {
    let format = format.clone();
    Callable::variadic(move |machine, window: &mut Window| {
        let Output { sink, line } = &mut *machine.output.borrow_mut();
        // SAFETY: the verifier matched the window to the format, and it keeps the texts alive.
        let rendered = unsafe { render(machine, &format, window, line) }?;
        let steps = rendered.pieces().flat_map(|piece| piece.chunks(STEP));
        steps.until_stopped(machine).try_for_each(|piece| sink.write_all(piece)).map_err(
            |error| {
                RuntimeError::new(ErrorKind::Output, format!("cannot write output: {error}"))
                    .caused_by(error.into())
            },
        )?;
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
