//! New versions. None is ever changed or removed: going back is a new version too.
//!
//! No lock is held while a version is examined. It is committed only if the versions that it was
//! examined against are still the latest, and otherwise examined again.

mod approval;
mod consequences;
mod effect;
mod gate;
mod hiding;
mod history;
mod ledger;
mod merging;
mod promotion;
mod publish;
mod releases;
mod rollback;
mod script_tests;
mod shares;

pub use self::approval::{approve, decline, preview_approval, proposals};
pub use self::consequences::Consequences;
pub use self::history::{diff, history, versions};
pub use self::ledger::{Change, Ledger, cancel};
pub use self::merging::{Merge, merge, merged};
pub use self::promotion::promotion;
pub use self::publish::{Candidate, examine, preview, publish};
pub use self::releases::Releases;
pub use self::rollback::{foresee, preview_rollback, roll_back, withdraw};
pub use self::script_tests::run_tests;
pub use self::shares::{ShareSize, set_share};
use crate::store::Version;

fn overlays_of<'a>(base: &'a str, all: &'a [Version]) -> impl Iterator<Item = &'a Version> {
    all.iter().filter(move |it| it.setup.base.as_deref() == Some(base) && !it.is_withdrawn)
}
