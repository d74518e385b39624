//! Plans for turning a value of one type into a value of another, with all that it reaches.
//!
//! A reload uses them to keep state: fields and variants go by name, and numbers may widen. With one
//! program on both sides, a plan makes the deep copy of a `const` global's value. Types may lead back
//! to themselves, so plans form a graph, and refer to each other by [`PlanId`].

mod choices;
mod number;
mod planner;

use std::ops::Index;
use std::sync::Arc;

pub use self::number::NumberPlan;
use self::planner::Planner;
use crate::bytecode::Module;
use crate::service::{MapLayout, Storage};
use crate::symbols::{Literal, TypeIndex};

/// A position in [`Plans`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PlanId(u32);

/// How to fill a value that is all zeros so far.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the variants' comments describe their fields")]
pub enum Plan {
    /// Copy this many bytes. Any objects that they refer to are shared.
    Bytes(u32),
    /// Convert a number or an enum.
    Number(NumberPlan),
    /// Fill the fields of a struct, or the elements of an array.
    Parts(Vec<Run>),
    /// There is no old value: make an empty list or map, whose header has this size.
    Empty(u32),
    /// There is no old value: start as `empty` says, and then write these at these offsets.
    Default { empty: PlanId, literals: Vec<(u32, Literal)> },
    /// Go by the old tag of a variant or a stored function, to the new tag and its fields.
    Choice(Vec<(i32, Vec<Run>)>),
    /// Make a new object from the `target` of a `Ref`.
    Ref { storage: Storage, target: PlanId },
    /// Make a new list from one whose elements lie `old_stride` bytes apart.
    List { old_stride: u32, storage: Storage, element: PlanId },
    /// Make a new map.
    Map { old: MapLayout, new: Arc<MapLayout>, key: PlanId, value: PlanId },
}

/// Values side by side, such as one field or all of an array. Each pair is the old and the new.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Run {
    pub offsets: [u32; 2],
    pub strides: [u32; 2],
    pub count: u32,
    pub plan: PlanId,
}

/// What plans are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Finding out whether a reload would lose anything.
    Judge,
    /// Carrying out reloads that have been accepted. A part that cannot be converted starts empty:
    /// it was dropped and added again, by two reloads that the instance slept through.
    Migrate,
    /// Copying: no object is shared.
    Copy,
}

/// The plans for some pairs of types.
#[derive(Debug)]
pub struct Plans(Vec<Plan>);

impl Plans {
    /// Plans for each pair of a type of `old` and one of `new`, and for each its own or why it has none.
    pub fn new(
        [old, new]: [&Module; 2],
        pairs: impl IntoIterator<Item = [TypeIndex; 2]>,
        purpose: Purpose,
    ) -> (Plans, Vec<Result<PlanId, String>>) {
        let mut planner = Planner::new(old, new, purpose);
        let roots: Vec<_> =
            pairs.into_iter().map(|[old, new]| planner.request(Some(old), new)).collect();
        let (plans, problems) = planner.finish();
        let verdict =
            |root: PlanId| problems.get(&root).map_or(Ok(root), |problem| Err(problem.to_string()));
        (Plans(plans), roots.into_iter().map(verdict).collect())
    }
}

impl Index<PlanId> for Plans {
    type Output = Plan;

    fn index(&self, id: PlanId) -> &Plan {
        &self.0[id.0 as usize]
    }
}
