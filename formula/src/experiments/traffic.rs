//! Which users get which overlays.

use std::ops::Range;

use super::Overlay;
use crate::batch::Key;
use crate::bucket::bucket;
use crate::limits;

/// Layers of overlays, each with a share of the users. A user gets at most one overlay of each layer.
///
/// A layer has [`Traffic::SLOTS`] slots, and a user's is `bucket(id, 10000, layer)` in a formula. An overlay
/// owns some of them. One that grows takes free ones, and one that shrinks gives up its latest, so no other user moves.
///
/// ```
/// use dsvm_formula::{Overlay, Traffic};
///
/// let (mut traffic, bolder) = (Traffic::new(), Overlay::new("bolder", "weight = 3"));
/// traffic.set_share("ranking", &bolder, 0.01)?;
/// let user = (0_u64..).find(|&id| traffic.assign(id).next().is_some()).unwrap();
/// traffic.set_share("ranking", &bolder, 0.05)?;
/// assert_eq!(traffic.assign(user).next(), Some(&bolder));
/// # Ok::<(), dsvm_formula::TrafficError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    layers: Vec<Layer>,
}

#[derive(Clone, Debug)]
struct Layer {
    name: String,
    /// Each with its slots, in the order in which it took them.
    overlays: Vec<(Overlay, Vec<u32>)>,
    /// For each slot, a position in `overlays`, or one beyond.
    owners: Vec<u16>,
}

/// A share or slots cannot be as they were asked to be. Nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TrafficError(String);

/// An integer or text. An integer is the same user as its decimal text.
#[derive(Clone, Copy)]
pub struct UserId<'a>(Key<'a>);

impl std::fmt::Debug for UserId<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("UserId").finish_non_exhaustive()
    }
}

macro_rules! user_ids {
    ($($rust:ty),*; $id:ident => $key:expr) => {$(
        impl<'a> From<$rust> for UserId<'a> {
            fn from($id: $rust) -> UserId<'a> {
                UserId($key)
            }
        }
    )*};
}

user_ids!(i32, u32, i64, u64; id => Key::Integer(id.into()));
user_ids!(&'a str, &'a String; id => Key::Text(id.as_bytes()));
user_ids!(&'a [u8]; id => Key::Text(id));

impl Traffic {
    /// How many slots a layer has, so the least share is 0.01%.
    pub const SLOTS: u32 = 10_000;

    /// No layers.
    pub fn new() -> Traffic {
        Traffic::default()
    }

    /// Gives `overlay` a `share` of `layer`, from 0 to 1. A layer applies after those that were named before it.
    ///
    /// Overlays go by name here, so a new text keeps the users of the old.
    pub fn set_share(
        &mut self,
        layer: &str,
        overlay: &Overlay,
        share: f64,
    ) -> Result<(), TrafficError> {
        let count = (share * f64::from(Traffic::SLOTS)).round() as usize;
        if !(0.0..=1.0).contains(&share) || count == 0 && share > 0.0 {
            return Err(TrafficError(format!(
                "a share is 0, or from 0.0001 to 1, and not {share}; for 5% give 0.05"
            )));
        }
        let mut slots = self.owned(layer, overlay.name()).to_vec();
        let owners = self.layer(layer).map_or(&[][..], |it| &it.owners);
        slots.extend(
            (0..Traffic::SLOTS)
                .filter(|&slot| owners.get(slot as usize).is_none_or(|&it| it == u16::MAX)),
        );
        if slots.len() < count {
            let (name, most) = (overlay.name(), slots.len() as f64 / f64::from(Traffic::SLOTS));
            return Err(TrafficError(format!(
                "the layer `{layer}` has room for a share of {most} for `{name}`, and not {share}"
            )));
        }
        slots.truncate(count);
        self.give(layer, overlay, slots)
    }

    /// The slots that the overlay called `overlay` owns. They depend on the order of all changes, so store
    /// them, and give them to other hosts and to later runs with [`Traffic::set_slots`].
    pub fn slots(&self, layer: &str, overlay: &str) -> Vec<Range<u32>> {
        let runs = self.owned(layer, overlay).chunk_by(|a, b| a + 1 == *b);
        runs.map(|run| run[0]..run[run.len() - 1] + 1).collect()
    }

    /// Gives `overlay` just these slots of `layer`, which no other may own.
    pub fn set_slots(
        &mut self,
        layer: &str,
        overlay: &Overlay,
        slots: &[Range<u32>],
    ) -> Result<(), TrafficError> {
        let mut is_taken = vec![false; Traffic::SLOTS as usize];
        let others = self
            .layer(layer)
            .into_iter()
            .flat_map(|it| &it.overlays)
            .filter(|it| it.0.name() != overlay.name());
        others.flat_map(|it| &it.1).for_each(|&slot| is_taken[slot as usize] = true);
        let all = || slots.iter().cloned().flatten();
        match all().find(|&slot| {
            is_taken.get_mut(slot as usize).is_none_or(|it| std::mem::replace(it, true))
        }) {
            Some(slot) => Err(TrafficError(format!(
                "the layer `{layer}` has no free slot {slot} for `{}`",
                overlay.name()
            ))),
            None => self.give(layer, overlay, all().collect()),
        }
    }

    /// The overlays for `user`, in the order in which they apply. It allocates nothing.
    pub fn assign<'a>(&self, user: impl Into<UserId<'a>>) -> impl Iterator<Item = &Overlay> {
        let UserId(id) = user.into();
        self.layers.iter().filter_map(move |layer| {
            let slot = bucket(id, Traffic::SLOTS.into(), layer.name.as_bytes());
            layer.overlays.get(usize::from(layer.owners[slot as usize])).map(|it| &it.0)
        })
    }

    /// All that [`Traffic::assign`] can give, but for nothing, and all that is left of those when layers
    /// are taken off. None if that is more than `most`.
    pub(super) fn combinations(&self, most: usize) -> Option<Vec<Vec<&Overlay>>> {
        let mut all = vec![Vec::new()];
        for layer in &self.layers {
            if all.len() * (layer.overlays.len() + 1) - 1 > most {
                return None;
            }
            let earlier = all.clone();
            for (overlay, _) in &layer.overlays {
                all.extend(earlier.iter().map(|start| [&start[..], &[overlay]].concat()));
            }
        }
        Some(all.split_off(1))
    }

    fn layer(&self, name: &str) -> Option<&Layer> {
        self.layers.iter().find(|layer| layer.name == name)
    }

    fn owned(&self, layer: &str, overlay: &str) -> &[u32] {
        self.layer(layer).map_or(&[], |layer| layer.owned(overlay))
    }

    fn give(&mut self, name: &str, overlay: &Overlay, slots: Vec<u32>) -> Result<(), TrafficError> {
        if let Some(other) =
            self.layers.iter().find(|it| it.name != name && !it.owned(overlay.name()).is_empty())
        {
            return Err(TrafficError(format!(
                "`{}` is already in the layer `{}`",
                overlay.name(),
                other.name
            )));
        }
        let position =
            self.layers.iter().position(|layer| layer.name == name).unwrap_or(self.layers.len());
        if position == limits::LAYERS {
            return Err(TrafficError(format!("there are at most {} layers", limits::LAYERS)));
        }
        if position == self.layers.len() {
            self.layers.push(Layer {
                name: name.to_owned(),
                overlays: Vec::new(),
                owners: Vec::new(),
            });
        }
        let Layer { overlays, owners, .. } = &mut self.layers[position];
        overlays.retain(|it| it.0.name() != overlay.name());
        overlays.extend((!slots.is_empty()).then(|| (overlay.clone(), slots)));
        *owners = vec![u16::MAX; Traffic::SLOTS as usize];
        for (owner, (_, slots)) in (0..).zip(overlays) {
            slots.iter().for_each(|&slot| owners[slot as usize] = owner);
        }
        Ok(())
    }
}

impl Layer {
    fn owned(&self, overlay: &str) -> &[u32] {
        self.overlays.iter().find(|it| it.0.name() == overlay).map_or(&[], |it| &it.1)
    }
}
