//! Scoring a batch, and keeping the results where C can read them.

use std::ffi::c_char;
use std::fmt::{Display, Write};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Mutex;

use smallvec::SmallVec;

use super::batch::{Batch, Room};
use super::experiments::{Experiments, Fallback, Overlay};
use super::formulas::Formulas;
use super::traffic::Traffic;
use crate::boundary::{array, free, guard, required, unshared, utf8};
use crate::error::{Error, Result};

/// The working memory for scoring, by any formulas. Once it has seen a batch as large, it allocates
/// nothing. Any thread may use it, one at a time: a second use at once gives `DSVM_KIND_MISUSE`.
pub struct Scorer(Mutex<Memory>);

#[derive(Default)]
struct Memory {
    scorer: dsvm_formula::Scorer,
    room: Room,
    results: Results,
}

/// One output, for every item in the order of the batch.
#[repr(C)]
pub struct Output {
    pub name: *const c_char,
    /// One that is missing is NaN here.
    pub values: *const f64,
    /// Which are missing. It may be NULL if none is.
    pub missing: *const bool,
}

/// The results for one batch. What it points to lies in the scorer until that is next used or is
/// freed, so copy an output to pass it back in.
#[repr(C)]
pub struct Scores {
    /// The number of items.
    pub length: usize,
    /// `count` outputs, in the order of `dsvm_formulas_output`. There is at least one.
    pub outputs: *const Output,
    pub count: usize,
    /// The name of the overlay, or of the base, that gave all of them. Several overlays have `+` between.
    pub version: *const c_char,
    /// Why an overlay was taken off, if one was.
    pub fallback: Fallback,
    /// The same in words, or "".
    pub reason: *const c_char,
    /// How many of the request's overlays were taken off, from the last.
    pub left_off: usize,
    /// Which items are dropped, and so missing in every output. It may be NULL if none is.
    pub dropped: *const bool,
}

/// What a `Scores` points to, other than numbers. Text is copied, since its formulas may be freed.
#[derive(Default)]
pub(super) struct Results {
    outputs: Vec<Output>,
    names: Vec<String>,
    version: String,
    reason: String,
}

/// Puts `text` and a zero into `buffer`, which allocates only to grow.
fn terminated(buffer: &mut String, text: impl Display) -> *const c_char {
    buffer.clear();
    _ = write!(buffer, "{text}\0");
    buffer.as_ptr().cast()
}

impl Results {
    fn keep(
        &mut self,
        scores: &dsvm_formula::Scores<'_>,
        cause: Option<&dsvm_formula::Fallback>,
    ) -> Scores {
        self.names.resize_with(self.names.len().max(scores.outputs().len()), String::new);
        self.outputs.clear();
        self.outputs.extend(scores.outputs().zip(&mut self.names).map(|(output, name)| Output {
            name: terminated(name, output.name()),
            values: output.values().as_ptr(),
            missing: output.missing().map_or(ptr::null(), <[bool]>::as_ptr),
        }));
        Scores {
            length: scores.first().values().len(),
            outputs: self.outputs.as_ptr(),
            count: self.outputs.len(),
            version: terminated(&mut self.version, scores.formulas().name()),
            fallback: cause.map_or(Fallback::None, Fallback::from),
            reason: cause.map_or(c"".as_ptr(), |cause| terminated(&mut self.reason, cause)),
            left_off: 0,
            dropped: scores.first().dropped().map_or(ptr::null(), <[bool]>::as_ptr),
        }
    }

    pub(super) fn keep_scored(&mut self, scored: &dsvm_formula::Scored<'_>) -> Scores {
        Scores { left_off: scored.left_off, ..self.keep(&scored.scores, scored.fallback.as_ref()) }
    }
}

/// Runs the body of a function that scores.
///
/// # Safety
/// The pointers in `batch` must be as its comments say.
pub(super) unsafe fn score(
    scorer: Option<&Scorer>,
    batch: Option<&Batch>,
    out: Option<&mut MaybeUninit<Scores>>,
    body: impl FnOnce(&mut dsvm_formula::Scorer, &dsvm_formula::Batch, &mut Results) -> Result<Scores>,
) -> Option<Box<Error>> {
    guard(|| {
        // A host that overlooks an error finds no items, and not those of its last request.
        let out = required(out, "out")?.write(Scores {
            length: 0,
            outputs: ptr::null(),
            count: 0,
            version: c"".as_ptr(),
            fallback: Fallback::None,
            reason: c"".as_ptr(),
            left_off: 0,
            dropped: ptr::null(),
        });
        let mut memory = unshared(&required(scorer, "scorer")?.0, "scorer")?;
        let Memory { scorer, room, results } = &mut *memory;
        // SAFETY: the caller's promise is the same.
        *out = unsafe { room.with_batch(batch, |batch| body(scorer, batch, results)) }?;
        Ok(())
    })
}

/// Makes a scorer with no memory yet.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_scorer_new() -> Box<Scorer> {
    Box::new(Scorer(Mutex::default()))
}

/// Frees a scorer, with its latest scores.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_scorer_free(scorer: Option<Box<Scorer>>) {
    free(scorer);
}

/// Computes every output for every item. On failure, `out` has no items and no outputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_formulas_score(
    formulas: Option<&Formulas>,
    scorer: Option<&Scorer>,
    batch: Option<&Batch>,
    out: Option<&mut MaybeUninit<Scores>>,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the batch.
    unsafe {
        score(scorer, batch, out, |scorer, batch, results| {
            let scores = scorer.score(&required(formulas, "formulas")?.compiled, batch)?;
            Ok(results.keep(&scores, None))
        })
    }
}

/// Scores all of the batch by `overlay` if that is loaded and works, and otherwise all of it by the
/// base. It fails only if the base does. `overlay` may be NULL. One that is not loaded is compiled
/// in the background, for later requests.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_experiments_score(
    experiments: Option<&Experiments>,
    scorer: Option<&Scorer>,
    overlay: Option<&Overlay>,
    batch: Option<&Batch>,
    out: Option<&mut MaybeUninit<Scores>>,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the batch.
    unsafe {
        score(scorer, batch, out, |scorer, batch, results| {
            let experiments = &required(experiments, "experiments")?.running;
            let scored = experiments.score(scorer, overlay.map(|overlay| &overlay.0), batch)?;
            Ok(results.keep_scored(&scored))
        })
    }
}

/// The same with `count` overlays, applied in order. While they fail, the last is taken off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_experiments_score_layers(
    experiments: Option<&Experiments>,
    scorer: Option<&Scorer>,
    overlays: *const Option<&Overlay>,
    count: usize,
    batch: Option<&Batch>,
    out: Option<&mut MaybeUninit<Scores>>,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the array and the batch.
    unsafe {
        score(scorer, batch, out, |scorer, batch, results| {
            let overlays = array(overlays, count, "overlays")?
                .iter()
                .map(|&it| Ok(&required(it, "overlay")?.0));
            let overlays = overlays.collect::<Result<SmallVec<[_; 8]>>>()?;
            Ok(results.keep_scored(
                &required(experiments, "experiments")?
                    .running
                    .score_layers(scorer, &overlays, batch)?,
            ))
        })
    }
}

/// The same with the overlays that `traffic` assigns to `user`. Write an integer in decimal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_experiments_score_user(
    experiments: Option<&Experiments>,
    scorer: Option<&Scorer>,
    traffic: Option<&Traffic>,
    user: *const c_char,
    batch: Option<&Batch>,
    out: Option<&mut MaybeUninit<Scores>>,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the text and the batch.
    unsafe {
        score(scorer, batch, out, |scorer, batch, results| {
            let (traffic, user) = (&required(traffic, "traffic")?.0, utf8(user, "user")?);
            Ok(results.keep_scored(
                &required(experiments, "experiments")?
                    .running
                    .score_user(scorer, traffic, user, batch)?,
            ))
        })
    }
}
