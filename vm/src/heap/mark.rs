//! Finding what is reachable, with a list of work in place of recursion.

use std::ops::Range;

use super::Contents;
use super::pages::Pages;
use crate::process::valgrind;

const WORD: usize = size_of::<usize>();

/// A large range is read this many bytes at a time, which keeps the list of work short.
const STEP: usize = 2048;

/// How many steps pass between looks for a request to stop.
const STEPS_BETWEEN_LOOKS: usize = 256;

/// Marks all that `work` reaches, unless `is_stopped` first. Returns how many bytes that adds, and
/// notes in `reached` which of the sorted ranges `outside` it points into.
///
/// # Safety
/// Each range must be readable memory.
pub unsafe fn mark(
    pages: &mut Pages,
    mut work: Vec<Range<usize>>,
    outside: &[Range<usize>],
    reached: &mut [bool],
    is_stopped: impl Fn() -> bool,
) -> Option<usize> {
    let mut live = 0;
    let mut steps = 0_usize;
    let is_checked = valgrind::is_running();
    while let Some(mut range) = work.pop() {
        steps += 1;
        if steps.is_multiple_of(STEPS_BETWEEN_LOOKS) && is_stopped() {
            return None;
        }
        if range.len() > STEP {
            work.push(range.start + STEP..range.end);
            range.end = range.start + STEP;
        }
        if is_checked {
            valgrind::assume_written(&range);
        }
        for index in 0..range.len() / WORD {
            let address = std::ptr::with_exposed_provenance::<usize>(range.start + index * WORD);
            // SAFETY: it is in a root, which the caller vouches for, or in an object of `pages`.
            // Both are aligned. The read is volatile because a frame has gaps that nobody wrote.
            let word = unsafe { address.read_volatile() };
            let Some(cell) = pages.find(word) else {
                let after = outside.partition_point(|range| range.start <= word);
                if after > 0 && outside[after - 1].contains(&word) {
                    reached[after - 1] = true;
                }
                continue;
            };
            if pages.mark(&cell) {
                live += cell.object.size;
                if cell.contents == Contents::Pointers {
                    work.push(cell.object.start..cell.object.start + cell.object.size);
                }
            }
        }
    }
    Some(live)
}
