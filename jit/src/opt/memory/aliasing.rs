//! Which accesses may touch the same bytes.
//!
//! A script cannot cast a pointer, so scalars of different types or alias classes never overlap. A host's bytes may
//! lie over its other data, as C allows. And a local whose address goes nowhere is reached by name
//! alone.

use dsvm_compiler::bytecode::{MemKind, Region};
use foldhash::HashSet;

use super::place::{Place, Root};
use crate::ir::{Address, Block, Function, Inst, Revision, Value};

/// What an instruction may change.
pub enum Effect {
    Write(Place),
    /// Anything that a borrow or a name can reach.
    Call,
}

impl Effect {
    pub fn of(function: &Function, value: Value) -> Option<Effect> {
        match function[value] {
            Inst::Call(_) => Some(Effect::Call),
            _ => Place::written_by(function, value).map(Effect::Write),
        }
    }

    pub fn of_all(function: &Function, blocks: &[Block]) -> Vec<Effect> {
        function.insts_of(blocks).filter_map(|value| Effect::of(function, value)).collect()
    }
}

pub struct Aliasing {
    revision: Revision,
    /// The starts of the frame's objects to which some pointer may point.
    exposed: HashSet<u32>,
    /// All objects below this offset are exposed.
    exposed_below: u32,
}

impl Aliasing {
    pub fn new(function: &Function) -> Aliasing {
        let mut aliasing = Aliasing {
            revision: function.revision(),
            exposed: HashSet::default(),
            exposed_below: 0,
        };
        if function.frame.bytes == 0 {
            return aliasing;
        }
        let mut expose = |operand: Value| {
            if let Some(start) = frame_object(function, operand) {
                aliasing.exposed.insert(start);
            }
        };
        for &block in &function.order {
            for &value in &function[block].insts {
                match function[value] {
                    Inst::Load(..) | Inst::Copy { .. } | Inst::Zero { .. } => {}
                    Inst::Recheck(..) => {}
                    Inst::Offset(_) if !Place::is_too_deep(function, value) => {}
                    Inst::Store(_, _, stored) => expose(stored),
                    ref other => other.for_each_operand(&mut expose),
                }
            }
            function[block].terminator.for_each_operand(&mut expose);
        }
        if !function.frame.possible_borrows.is_empty() {
            let uses = function.use_counts();
            if function.frame.possible_borrows.iter().any(|borrow| uses[borrow.index()] > 0) {
                aliasing.exposed_below = function.frame.borrowed_bytes();
            }
        }
        aliasing
    }

    /// The start of the object that holds `place`, if it is a local that no pointer reaches.
    pub fn private_object(&self, function: &Function, place: &Place) -> Option<u32> {
        assert_eq!(self.revision, function.revision(), "the aliasing is out of date");
        let start = u32::try_from(place.extent.start)
            .ok()
            .filter(|_| place.root == Root::Region(Region::Frame))?;
        let start = function.frame.object_at(start).start;
        (start >= self.exposed_below && !self.exposed.contains(&start)).then_some(start)
    }

    pub fn may_change(&self, function: &Function, effect: &Effect, place: &Place) -> bool {
        match effect {
            Effect::Write(written) => self.may_overlap(function, written, place),
            Effect::Call => self.private_object(function, place).is_none(),
        }
    }

    /// Whether the two may overlap while the values in both are the same.
    pub fn may_overlap(&self, function: &Function, a: &Place, b: &Place) -> bool {
        match a.distance_from(b) {
            Some(distance) => -a.size < distance && distance < b.size,
            None => self.may_ever_overlap(function, a, b),
        }
    }

    /// Whether the two may overlap, whatever indices each has.
    pub fn may_ever_overlap(&self, function: &Function, a: &Place, b: &Place) -> bool {
        let may_meet = match (a.root, b.root) {
            (Root::Region(first), Root::Region(second)) if first != second => false,
            (first, second) if first == second => extents_meet(a, b) && strides_meet(a, b),
            _ => [a, b].iter().all(|place| self.private_object(function, place).is_none()),
        };
        may_meet && types_agree(a, b)
    }
}

/// The start of the frame's object into which `pointer` points, if it is known to.
fn frame_object(function: &Function, mut pointer: Value) -> Option<u32> {
    // Past the depth at which an offset exposes its own base, there is nothing new to find.
    for _ in 0..2 * Place::DEEPEST {
        match function[pointer] {
            Inst::Offset(Address { base, .. }) => pointer = base,
            Inst::Region(Region::Frame, offset) => {
                return Some(function.frame.object_at(offset).start);
            }
            _ => break,
        }
    }
    None
}

fn extents_meet(a: &Place, b: &Place) -> bool {
    a.extent.start < b.extent.end && b.extent.start < a.extent.end
}

/// Two fields of an array of structs are apart, whichever elements they belong to.
fn strides_meet(a: &Place, b: &Place) -> bool {
    let Some(stride) = a.offset.common_stride(&b.offset) else { return true };
    let distance = (a.offset.constant - b.offset.constant).rem_euclid(stride);
    distance < b.size || stride - distance < a.size
}

fn types_agree(a: &Place, b: &Place) -> bool {
    let (Some(first), Some(second)) = (a.kind, b.kind) else { return true };
    let may_be_the_hosts =
        |place: &Place| matches!(place.root, Root::Pointer(_)) && place.kind != Some(MemKind::Ptr);
    match (first.size(), second.size()) {
        _ if !a.alias.may_alias(b.alias) => false,
        (1, _) | (_, 1) => {
            first.size() == second.size() || (may_be_the_hosts(a) && may_be_the_hosts(b))
        }
        _ => first.size() == second.size() && first.class() == second.class(),
    }
}
