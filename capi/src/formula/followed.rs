//! Experiments that follow a workbench.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use super::batch::Batch;
use super::experiments::{Alert, settings};
use super::schema::Schema;
use super::scorer::{Scorer, Scores, score};
use crate::boundary::{create, create_string, free, required, utf8};
use crate::engine::Engine;
use crate::error::Error;
use crate::follow::{self, Follow};
use crate::user_data::{Destroy, UserData};

/// A base and all its overlays, as a workbench last published them. Threads may share it.
pub struct Followed(dsvm_formula::Followed);

/// Starts to follow a base. The arguments from `capacity` to `destroy` are those of `dsvm_experiments_new`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_follow_formulas(
    follow: Option<&Follow>,
    engine: Option<&Engine>,
    schema: Option<&Schema>,
    capacity: usize,
    timeout_microseconds: u64,
    alert: Alert,
    data: *mut c_void,
    destroy: Destroy,
    out: Option<&mut MaybeUninit<*mut Followed>>,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the options, the function and its data.
    let (follow, settings) = unsafe {
        let data = UserData::new(data, destroy);
        (follow::read(follow), settings(capacity, timeout_microseconds, alert, data))
    };
    create(out, || {
        let (engine, schema) = (required(engine, "engine")?, required(schema, "schema")?);
        Ok(Followed(dsvm_formula::Followed::start(follow?, &engine.0, &schema.0, settings)?))
    })
}

/// Scores as `dsvm_experiments_score` does, by the overlay that has this name in the workbench, or by none for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_followed_score(
    followed: Option<&Followed>,
    scorer: Option<&Scorer>,
    overlay: *const c_char,
    batch: Option<&Batch>,
    out: Option<&mut MaybeUninit<Scores>>,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the text and the batch.
    unsafe {
        score(scorer, batch, out, |scorer, batch, results| {
            let overlay = (!overlay.is_null()).then(|| utf8(overlay, "overlay")).transpose()?;
            Ok(results
                .keep_scored(&required(followed, "followed")?.0.score(scorer, overlay, batch)?))
        })
    }
}

/// The same with the overlays whose shares in the workbench hold `user`. Write an integer in decimal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_followed_score_user(
    followed: Option<&Followed>,
    scorer: Option<&Scorer>,
    user: *const c_char,
    batch: Option<&Batch>,
    out: Option<&mut MaybeUninit<Scores>>,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the text and the batch.
    unsafe {
        score(scorer, batch, out, |scorer, batch, results| {
            let (followed, user) = (required(followed, "followed")?, utf8(user, "user")?);
            Ok(results.keep_scored(&followed.0.score_user(scorer, user, batch)?))
        })
    }
}

/// Gives the JSON of `dsvm_follower_status`.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_followed_status(
    followed: Option<&Followed>,
    out: Option<&mut MaybeUninit<*mut c_char>>,
) -> Option<Box<Error>> {
    create_string(out, || Ok(follow::status_json(&required(followed, "followed")?.0.status())))
}

/// Stops following, and frees all the versions.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_followed_free(followed: Option<Box<Followed>>) {
    free(followed);
}
