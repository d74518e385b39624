//! A base with overlays, and what its operator is told.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::time::Duration;

use dsvm_formula::{ScoreError, Settings};

use super::formulas::Formulas;
use crate::boundary::{c_string, create, free, guard, required, utf8};
use crate::error::Error;
use crate::user_data::{Destroy, UserData};

/// Formulas to put on top of a base. Threads may share it. Two with the same name and text are the
/// same overlay, so a new text is a new version.
pub struct Overlay(pub dsvm_formula::Overlay);

/// A base that does not change, and a cache of compiled overlays. Threads may share it.
pub struct Experiments {
    pub(super) running: dsvm_formula::Experiments,
}

/// Why the base scored a request that had an overlay. Later versions may add reasons at the end.
#[repr(C)]
pub enum Fallback {
    /// There was no overlay, or it scored the request.
    None,
    /// The overlay is still to be compiled.
    NotLoaded,
    /// It does not compile.
    Invalid,
    /// It failed on this batch.
    Failed,
    /// It ran out of time.
    TimedOut,
    /// It gave no finite score for an item, and the base does.
    NonFinite,
}

impl From<&dsvm_formula::Fallback> for Fallback {
    fn from(cause: &dsvm_formula::Fallback) -> Fallback {
        match cause {
            dsvm_formula::Fallback::NotLoaded => Fallback::NotLoaded,
            dsvm_formula::Fallback::Invalid(_) => Fallback::Invalid,
            dsvm_formula::Fallback::Failed(ScoreError::Timeout) => Fallback::TimedOut,
            dsvm_formula::Fallback::NonFinite { .. } => Fallback::NonFinite,
            _ => Fallback::Failed,
        }
    }
}

/// Hears of each overlay that does not compile, and of each batch that one fails. Several threads
/// may call it at once. The text lasts until it returns.
pub type Alert = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        overlay: *const c_char,
        fallback: Fallback,
        reason: *const c_char,
    ),
>;

/// Totals since `dsvm_experiments_new`. The first seven count requests, by their `dsvm_fallback`.
#[repr(C)]
pub struct Counters {
    pub without_overlay: u64,
    pub by_overlay: u64,
    pub not_loaded: u64,
    pub invalid: u64,
    pub failed: u64,
    pub timed_out: u64,
    pub non_finite: u64,
    /// The overlays that have left the cache. If this keeps rising, the cache is too small.
    pub evicted: u64,
    /// The overlays in the cache now, invalid ones included.
    pub cached: u64,
}

/// Makes an overlay, which messages and results call `name`. Its formulas are not checked yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_overlay_new(
    name: *const c_char,
    text: *const c_char,
    out: Option<&mut MaybeUninit<*mut Overlay>>,
) -> Option<Box<Error>> {
    create(out, || {
        // SAFETY: the header's rules cover the text.
        let (name, text) = unsafe { (utf8(name, "name")?, utf8(text, "text")?) };
        Ok(Overlay(dsvm_formula::Overlay::new(name, text)))
    })
}

/// Frees an overlay. Its compiled form stays in any cache that has it.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_overlay_free(overlay: Option<Box<Overlay>>) {
    free(overlay);
}

/// Starts experiments on `base`. The `capacity` overlays that were used last are kept compiled, and
/// each may take `timeout_microseconds` over a batch. For 0, those are 4,096 overlays and 250 ms.
/// `alert` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_experiments_new(
    base: Option<&Formulas>,
    capacity: usize,
    timeout_microseconds: u64,
    alert: Alert,
    data: *mut c_void,
    destroy: Destroy,
    out: Option<&mut MaybeUninit<*mut Experiments>>,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the data.
    let data = unsafe { UserData::new(data, destroy) };
    create(out, || {
        let base = required(base, "base")?.compiled.clone();
        // SAFETY: the header's rules cover the function.
        let settings = unsafe { settings(capacity, timeout_microseconds, alert, data) };
        Ok(Experiments { running: dsvm_formula::Experiments::new(base, settings) })
    })
}

/// # Safety
/// Any thread must be able to call `alert` with `data`.
pub(super) unsafe fn settings(
    capacity: usize,
    timeout_microseconds: u64,
    alert: Alert,
    data: UserData,
) -> Settings {
    let mut settings = Settings::default();
    if capacity > 0 {
        settings = settings.capacity(capacity);
    }
    if timeout_microseconds > 0 {
        settings = settings.timeout(Duration::from_micros(timeout_microseconds));
    }
    let Some(alert) = alert else { return settings };
    settings.on_alert(move |&dsvm_formula::Alert { overlay, cause, .. }| {
        let (name, reason) = (c_string(overlay.name()), c_string(&cause.to_string()));
        // SAFETY: the caller vouches for this call.
        unsafe { alert(data.get(), name.as_ptr(), cause.into(), reason.as_ptr()) };
    })
}

/// Frees experiments. It waits for an overlay that is being compiled, so no alert follows.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_experiments_free(experiments: Option<Box<Experiments>>) {
    free(experiments);
}

/// Compiles `overlay` on this thread, unless it is loaded, so that no request has to miss it. `out`
/// may be NULL. Otherwise it gets the formulas with the overlay in force, which the caller frees.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_experiments_preload(
    experiments: Option<&Experiments>,
    overlay: Option<&Overlay>,
    out: Option<&mut MaybeUninit<*mut Formulas>>,
) -> Option<Box<Error>> {
    let preload = || {
        let experiments = &required(experiments, "experiments")?.running;
        Ok(experiments.preload(&required(overlay, "overlay")?.0)?)
    };
    match out {
        Some(_) => create(out, || preload().map(Formulas::new)),
        None => guard(|| preload().map(drop)),
    }
}

/// Reads what has happened so far.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_experiments_counters(
    experiments: Option<&Experiments>,
    out: Option<&mut MaybeUninit<Counters>>,
) -> Option<Box<Error>> {
    guard(|| {
        let counters = required(experiments, "experiments")?.running.counters();
        required(out, "out")?.write(Counters {
            without_overlay: counters.without_overlay,
            by_overlay: counters.by_overlay,
            not_loaded: counters.not_loaded,
            invalid: counters.invalid,
            failed: counters.failed,
            timed_out: counters.timed_out,
            non_finite: counters.non_finite,
            evicted: counters.evicted,
            cached: counters.cached,
        });
        Ok(())
    })
}

/// The requests of the base, or of one overlay.
#[repr(C)]
pub struct VersionCounters {
    /// Those that had it. For the base, that is all.
    pub requests: u64,
    /// Those in whose scores it had a part, or for the base, that it scored alone; and the time that they took.
    pub scored: u64,
    pub nanoseconds: u64,
    /// Those from which it was taken off, by their `dsvm_fallback`.
    pub not_loaded: u64,
    pub invalid: u64,
    pub failed: u64,
    pub timed_out: u64,
    pub non_finite: u64,
    /// Those from which it was taken off because the overlay of an earlier layer was.
    pub displaced: u64,
}

/// Reads what has happened to the base or the overlays called `name`. For one that no request has had lately, all is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_experiments_version_counters(
    experiments: Option<&Experiments>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<VersionCounters>>,
) -> Option<Box<Error>> {
    guard(|| {
        // SAFETY: the header's rules cover the text.
        let (name, all) = (
            unsafe { utf8(name, "name") }?,
            required(experiments, "experiments")?.running.counters_by_version(),
        );
        let total = |count: fn(&dsvm_formula::VersionCounters) -> u64| {
            all.iter().filter(|it| it.name == name).map(count).sum()
        };
        required(out, "out")?.write(VersionCounters {
            requests: total(|it| it.requests),
            scored: total(|it| it.scored),
            nanoseconds: total(|it| it.time.as_nanos() as u64),
            not_loaded: total(|it| it.not_loaded),
            invalid: total(|it| it.invalid),
            failed: total(|it| it.failed),
            timed_out: total(|it| it.timed_out),
            non_finite: total(|it| it.non_finite),
            displaced: total(|it| it.displaced),
        });
        Ok(())
    })
}
