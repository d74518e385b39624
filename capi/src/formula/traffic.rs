//! Which users get which overlays.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::experiments::{Experiments, Overlay};
use crate::boundary::{array, free, guard, required, utf8};
use crate::error::{Error, Kind};

/// Layers of overlays, each with a share of the users. Threads may share it while none changes it.
///
/// A layer has 10,000 slots, and each user has one. An overlay that grows takes free slots, and one that
/// shrinks gives up its latest, so no other user moves.
pub struct Traffic(pub dsvm_formula::Traffic);

impl From<dsvm_formula::TrafficError> for Box<Error> {
    fn from(error: dsvm_formula::TrafficError) -> Box<Error> {
        Error::new(Kind::Misuse, &error.to_string())
    }
}

/// Makes traffic with no layers.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_traffic_new() -> Box<Traffic> {
    Box::new(Traffic(dsvm_formula::Traffic::new()))
}

/// Frees traffic.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_traffic_free(traffic: Option<Box<Traffic>>) {
    free(traffic);
}

/// Gives `overlay` a `share` of `layer`, from 0 to 1. A layer applies after those that were named before
/// it. Overlays go by name here, so a new text keeps the users of the old.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_traffic_set_share(
    traffic: Option<&mut Traffic>,
    layer: *const c_char,
    overlay: Option<&Overlay>,
    share: f64,
) -> Option<Box<Error>> {
    guard(|| {
        // SAFETY: the header's rules cover the text.
        let layer = unsafe { utf8(layer, "layer") }?;
        Ok(required(traffic, "traffic")?.0.set_share(
            layer,
            &required(overlay, "overlay")?.0,
            share,
        )?)
    })
}

/// Writes the slots that `overlay` owns to `slots`, which has room for 10,000, and their number to `count`.
/// They depend on the order of all changes, so store them for other hosts and later runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_traffic_slots(
    traffic: Option<&Traffic>,
    layer: *const c_char,
    overlay: Option<&Overlay>,
    slots: *mut u32,
    count: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<Error>> {
    guard(|| {
        // SAFETY: the header's rules cover the text.
        let layer = unsafe { utf8(layer, "layer") }?;
        let ranges =
            required(traffic, "traffic")?.0.slots(layer, required(overlay, "overlay")?.0.name());
        let owned: Vec<_> = ranges.into_iter().flatten().collect();
        required((!slots.is_null()).then_some(()), "slots")?;
        // SAFETY: the host vouches for room for all the slots of a layer.
        unsafe { slots.copy_from_nonoverlapping(owned.as_ptr(), owned.len()) };
        required(count, "count")?.write(owned.len());
        Ok(())
    })
}

/// Gives `overlay` just these slots of `layer`, which no other may own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_traffic_set_slots(
    traffic: Option<&mut Traffic>,
    layer: *const c_char,
    overlay: Option<&Overlay>,
    slots: *const u32,
    count: usize,
) -> Option<Box<Error>> {
    guard(|| {
        // SAFETY: the header's rules cover the text and the array.
        let (layer, slots) = unsafe { (utf8(layer, "layer")?, array(slots, count, "slots")?) };
        let ranges: Vec<_> =
            slots.iter().map(|&slot| slot.min(u32::MAX - 1)).map(|slot| slot..slot + 1).collect();
        Ok(required(traffic, "traffic")?.0.set_slots(
            layer,
            &required(overlay, "overlay")?.0,
            &ranges,
        )?)
    })
}

/// Compiles all that `traffic` can give a request, so that none has to miss an overlay. The combinations
/// must fit the capacity of `experiments`.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_experiments_preload_traffic(
    experiments: Option<&Experiments>,
    traffic: Option<&Traffic>,
) -> Option<Box<Error>> {
    guard(|| {
        Ok(required(experiments, "experiments")?
            .running
            .preload_traffic(&required(traffic, "traffic")?.0)?)
    })
}
