//! New versions. None is ever changed or removed: going back is a new version too.
//!
//! No lock is held while a version is examined. It is committed only if the versions that it was
//! examined against are still the latest, and otherwise examined again.

mod consequences;
mod gate;
mod hiding;
mod history;
mod hosts;
mod ledger;
mod publish;
mod releases;
mod rollback;

pub use self::consequences::Consequences;
pub use self::history::{diff, versions};
pub use self::hosts::{Hosts, hosts, report};
pub use self::ledger::{Ledger, cancel};
pub use self::publish::{examine, publish};
pub use self::releases::Releases;
pub use self::rollback::{foresee, preview_rollback, roll_back, withdraw};
use crate::store::Version;

fn overlays_of<'a>(base: &'a str, all: &'a [Version]) -> impl Iterator<Item = &'a Version> {
    all.iter().filter(move |it| it.setup.base.as_deref() == Some(base) && !it.is_withdrawn)
}
