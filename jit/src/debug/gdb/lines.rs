//! Which line each instruction comes from.

use std::ops::Range;

use dsvm_compiler::source::Span;
use gimli::write::{Address, FileId, LineProgram, LineString};

use super::{ENCODING, extent, text};
use crate::debug::{Origin, Placed};
use crate::ir::{InlinedCall, Site};

/// A run of instructions with one source.
pub struct Stretch {
    pub addresses: Range<u64>,
    pub span: Span,
    /// The innermost inlined call that it is part of.
    pub call: Option<InlinedCall>,
}

pub fn span_of(site: Site, origin: Origin<'_>) -> Span {
    origin.module.function(site.function).span_at(site.pc)
}

pub fn stretches(piece @ (code, address): Placed<'_>, origin: Origin<'_>) -> Vec<Stretch> {
    let (all, whole) = (extent(piece), origin.module.function(code.unit.function).span);
    let noted =
        code.notes.sites.iter().map(|&(position, site)| ((address + position) as u64, site));
    let starts = [(all.start, None)].into_iter().chain(noted);
    let ends = starts.clone().skip(1).map(|it| it.0).chain([all.end]);
    let stretches = starts.zip(ends).map(|((start, site), end)| Stretch {
        addresses: start..end,
        span: site.map_or(whole, |site| span_of(site, origin)),
        call: site.and_then(|site| site.caller),
    });
    stretches.filter(|stretch| !stretch.addresses.is_empty()).collect()
}

/// An empty table, whose relative paths start from where the process is.
pub fn new_table(origin: Origin<'_>) -> LineProgram {
    let main_file = LineString::String(text(origin.sources.files()[0].name()));
    let here = LineString::String(b".".into());
    LineProgram::new(ENCODING, Default::default(), here, None, main_file, None)
}

pub fn file_and_line(table: &mut LineProgram, span: Span, origin: Origin<'_>) -> (FileId, u64) {
    let name = LineString::String(text(origin.sources.file(span).name()));
    (table.add_file(name, table.default_directory(), None), origin.sources.line(span) as u64)
}

/// Adds the rows of one function.
pub fn add(table: &mut LineProgram, all: Range<u64>, stretches: &[Stretch], origin: Origin<'_>) {
    table.begin_sequence(Some(Address::Constant(all.start)));
    let mut previous = None;
    let body = stretches.iter().position(|stretch| stretch.span != stretches[0].span);
    for (index, stretch) in stretches.iter().enumerate() {
        let place = (origin.sources.file(stretch.span).name(), origin.sources.line(stretch.span));
        // GDB takes the second row for the end of the prologue, even on the same line.
        if previous.replace((place, stretch.call)) != previous || Some(index) == body {
            let (file, line) = file_and_line(table, stretch.span, origin);
            let row = table.row();
            (row.address_offset, row.file, row.line) =
                (stretch.addresses.start - all.start, file, line);
            table.generate_row();
        }
    }
    table.end_sequence(all.end - all.start);
}
