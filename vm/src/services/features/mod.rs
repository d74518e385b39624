//! The services beneath `Json`, `Regex` and `DateTime`, each behind a Cargo feature.
//!
//! The crates that do the work know nothing of deadlines or of an instance's heap. So each is either
//! driven in steps, or given input of a size that bounds both its time and its memory.

#[cfg(feature = "json")]
mod json;
#[cfg(feature = "regex")]
pub mod regex;
#[cfg(feature = "time")]
mod time;

use dsvm_compiler::feature::{Feature, FeatureOp};
use dsvm_compiler::service::Service;

use crate::host::{Binding, Callable};
use crate::{ErrorKind, RuntimeError};

/// Those of this build.
pub const FEATURES: &[Feature] = &[
    #[cfg(feature = "json")]
    Feature::Json,
    #[cfg(feature = "regex")]
    Feature::Regex,
    #[cfg(feature = "time")]
    Feature::Time,
];

/// Each gives the code of its own feature's services.
const BINDERS: &[fn(FeatureOp) -> Option<Binding>] = &[
    #[cfg(feature = "json")]
    json::binding,
    #[cfg(feature = "regex")]
    regex::binding,
    #[cfg(feature = "time")]
    time::binding,
];

pub fn link(op: FeatureOp) -> Callable {
    match BINDERS.iter().find_map(|binder| binder(op)) {
        Some(binding) => binding.for_signature(&Service::Feature(op).signature()),
        // An engine may stand in for a host that has more features than this build.
        None => Callable::variadic(move |_, _| {
            let message = format!("this build of dsvm lacks the feature `{}`", op.feature());
            Err::<(), _>(RuntimeError::new(ErrorKind::Halted, message))
        }),
    }
}
