//! An overlay's share of the users. The workbench hands out the slots, so all hosts agree on each user.

use std::fmt;
use std::sync::Arc;

use dsvm_follow::wire::Share;
use dsvm_formula::{Overlay, Traffic, TrafficError};
use serde::{Deserialize, Serialize};

use super::ledger::{
    ATTEMPTS, Added, Approval, Change, ChangeId, Context, commit, message, overtaken,
};
use super::overlays_of;
use crate::Workbench;
use crate::access::Caller;
use crate::error::{Error, Outcome};
use crate::store::Version;

const LONGEST_LAYER: usize = 100;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ShareSize {
    layer: String,
    /// From 0 to 1.
    share: f64,
}

impl ShareSize {
    pub fn of(Share { layer, slots }: &Share) -> ShareSize {
        let count: u32 = slots.iter().map(|it| it.end - it.start).sum();
        ShareSize { layer: layer.clone(), share: f64::from(count) / f64::from(Traffic::SLOTS) }
    }

    pub fn in_version(version: &Version) -> ShareSize {
        version.published.share.as_ref().map(ShareSize::of).unwrap_or_default()
    }

    /// As much of it as lies within `other`.
    pub fn within(self, other: &ShareSize) -> ShareSize {
        let share = if self.layer == other.layer { self.share.min(other.share) } else { 0.0 };
        ShareSize { share, ..self }
    }
}

impl fmt::Display for ShareSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.share * f64::from(Traffic::SLOTS)).round() / 100.0 {
            0.0 => write!(f, "no share of the users"),
            percent => write!(f, "{percent}% of the layer {}", self.layer),
        }
    }
}

/// The slots of the overlay that `change` is to, beside those that `all` the latest versions have.
pub fn allocate(change: &Change, all: &[Version]) -> Outcome<Option<Share>> {
    let Version { published, setup, is_withdrawn, .. } = &change.version;
    let Some(base) = setup.base.as_deref().filter(|_| !is_withdrawn) else { return Ok(None) };
    let mut shares = overlays_of(base, all)
        .filter_map(|it| Some((&it.published.name, it.published.share.as_ref()?)));
    let Some(ShareSize { layer, share }) = &change.share else {
        return Ok(shares.find(|it| *it.0 == published.name).map(|it| it.1.clone()));
    };
    if *share == 0.0 {
        return Ok(None);
    }
    let (mut traffic, refuse) =
        (Traffic::new(), |error: TrafficError| Error::Refused(error.to_string()));
    for (name, own) in shares.filter(|(name, own)| **name != published.name || own.layer == *layer)
    {
        traffic.set_slots(&own.layer, &Overlay::new(name, ""), &own.slots).map_err(refuse)?;
    }
    traffic.set_share(layer, &Overlay::new(&published.name, ""), *share).map_err(refuse)?;
    Ok(Some(Share { layer: layer.clone(), slots: traffic.slots(layer, &published.name) }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetShare {
    name: String,
    layer: String,
    share: f64,
    parent: u64,
    #[serde(default)]
    message: String,
    id: Option<ChangeId>,
}

pub async fn set_share(
    workbench: Arc<Workbench>,
    caller: Caller,
    request: SetShare,
) -> Outcome<Added> {
    let wanted = ShareSize { layer: request.layer.trim().to_owned(), share: request.share };
    if !(1..=LONGEST_LAYER).contains(&wanted.layer.len()) || wanted.layer.contains(char::is_control)
    {
        return Err(Error::Invalid(format!(
            "a layer needs a name: one line, of up to {LONGEST_LAYER} bytes"
        )));
    }
    let message = message(&format!("Give it {wanted}"), &request.message)?;
    for _ in 0..ATTEMPTS {
        let (context, overlay) =
            Context::of_overlay(&workbench, &request.name, request.parent).await?;
        overlay.intact()?;
        let is_lower = wanted.clone().within(&ShareSize::in_version(&overlay)) == wanted;
        let approval = if is_lower { Approval::Exempt } else { Approval::IfRequired };
        let change = Change { share: Some(wanted.clone()), ..Change::of(overlay) }
            .signed(&caller, message.clone());
        if let Some(added) =
            commit(&workbench, change, context, approval, request.id.clone()).await?
        {
            return Ok(added);
        }
    }
    Err(overtaken())
}
