//! What the first rows show of a file's decimal mark.

use super::{Decimal, Place, Row, quoted};

#[derive(Default)]
pub struct Marks(Vec<ColumnMarks>);

#[derive(Clone, Default)]
struct ColumnMarks {
    /// The first mark that can only be decimal, and its row.
    certain: Option<(u64, Decimal)>,
    /// The first cell with any point or comma.
    first: Option<(Place, String)>,
}

pub fn has_mark(cell: &[u8]) -> bool {
    cell.iter().any(|byte| matches!(byte, b'.' | b','))
}

pub fn ask_for_mark(quoted_cell: &str) -> String {
    format!("{quoted_cell} may have decimals or thousands; pass --decimal point or --decimal comma")
}

impl Marks {
    pub fn note(&mut self, row: &Row) {
        self.0.resize(self.0.len().max(row.cells.len()), ColumnMarks::default());
        for (column, cell) in self.0.iter_mut().zip(&row.cells) {
            if column.certain.is_none() && has_mark(cell) {
                column.certain = Decimal::shown_by(cell).map(|mark| (row.place.row, mark));
                column.first.get_or_insert_with(|| (row.place, quoted(cell)));
            }
        }
    }

    /// The mark of the `numbers` columns. It is none if the file may have either, and has not yet
    /// had a number for which that matters.
    pub fn decide(
        &self,
        numbers: &[usize],
        has_semicolons: bool,
    ) -> Result<Option<Decimal>, String> {
        let of_numbers = || numbers.iter().filter_map(|&column| self.0.get(column));
        let shown = earliest_certain(of_numbers());
        if shown.is_some() || !has_semicolons {
            return Ok(shown.or(Some(Decimal::Point)));
        }
        // Between semicolons `1.234` may well be a thousand, so the other columns have their say.
        let doubtful = of_numbers().filter_map(|column| column.first.as_ref());
        match (earliest_certain(self.0.iter()), doubtful.min_by_key(|(place, _)| place.row)) {
            (None, Some((place, cell))) => Err(format!("{place}: {}", ask_for_mark(cell))),
            (shown, _) => Ok(shown),
        }
    }
}

fn earliest_certain<'a>(columns: impl Iterator<Item = &'a ColumnMarks>) -> Option<Decimal> {
    columns.filter_map(|column| column.certain).min_by_key(|&(row, _)| row).map(|(_, mark)| mark)
}
