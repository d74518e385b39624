//! An access to memory, taken apart so that two can be compared. All of it is true where the access's
//! proof holds, so two places may be compared only where both proofs do.

use std::ops::Range;

use dsvm_compiler::bytecode::{AliasClass, MemKind, Region};

use super::linear::LinearForm;
use crate::ir::{Address, Function, Inst, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    Region(Region),
    /// It may point anywhere that a borrow or a handle can.
    Pointer(Value),
}

/// `size` bytes at `root + offset`.
#[derive(Clone, Debug)]
pub struct Place {
    pub root: Root,
    pub offset: LinearForm,
    pub size: i64,
    /// The bytes after the root within which the checks keep it.
    pub extent: Range<i64>,
    /// Unless it is a whole object.
    pub kind: Option<MemKind>,
    pub alias: AliasClass,
}

impl Place {
    /// How many instructions deep an address is followed.
    pub const DEEPEST: usize = 6;

    /// Whether an access through the address `value` would be too far from its root to find it.
    pub fn is_too_deep(function: &Function, value: Value) -> bool {
        let base = |&value: &Value| match function[value] {
            Inst::Offset(at) => Some(at.base),
            _ => None,
        };
        std::iter::successors(Some(value), base).nth(Place::DEEPEST).is_some()
    }

    pub fn of_scalar(function: &Function, kind: MemKind, at: Address) -> Place {
        Place { kind: Some(kind), ..Place::new(function, at, kind.size()) }
    }

    pub fn of_object(function: &Function, address: Value, size: u32) -> Place {
        Place::new(function, Address::of(address), size)
    }

    /// What the instruction `value` writes.
    pub fn written_by(function: &Function, value: Value) -> Option<Place> {
        match function[value] {
            Inst::Store(kind, at, _) => Some(Place::of_scalar(function, kind, at)),
            Inst::Copy { to, size, .. } | Inst::Zero { to, size } => {
                Some(Place::of_object(function, to, size))
            }
            _ => None,
        }
    }

    /// What the instruction `value` reads.
    pub fn read_by(function: &Function, value: Value) -> Option<Place> {
        match function[value] {
            Inst::Load(kind, at) | Inst::Recheck(kind, at, _) => {
                Some(Place::of_scalar(function, kind, at))
            }
            Inst::Copy { from, size, .. } => Some(Place::of_object(function, from, size)),
            _ => None,
        }
    }

    fn new(function: &Function, mut at: Address, size: u32) -> Place {
        let (root, size) = (Root::Pointer(at.base), i64::from(size));
        let mut place = Place {
            root,
            offset: LinearForm::default(),
            size,
            extent: 0..size,
            kind: None,
            alias: at.alias,
        };
        for _ in 0..Place::DEEPEST {
            place.root = Root::Pointer(at.base);
            place.shift(at.offset.into());
            place.extent.end +=
                if at.reach == Address::UNBOUNDED { 1 << 56 } else { at.reach.into() };
            if let Some(index) = at.index {
                place.offset.add(function, index, 1 << at.shift);
            }
            match function[at.base] {
                Inst::Offset(inner) => at = inner,
                Inst::Region(region, start) => {
                    place.root = Root::Region(region);
                    place.shift(start.into());
                    break;
                }
                _ => break,
            }
        }
        place
    }

    fn shift(&mut self, by: i64) {
        self.offset.constant += by;
        self.extent = self.extent.start + by..self.extent.end + by;
    }

    /// How many bytes after `other` it starts, if that is a constant.
    pub fn distance_from(&self, other: &Place) -> Option<i64> {
        (self.root == other.root).then(|| self.offset.distance_from(&other.offset))?
    }

    /// Whether both are the same scalar, read the same way.
    pub fn is_same(&self, other: &Place) -> bool {
        self.kind == other.kind && self.distance_from(other) == Some(0)
    }

    /// The values on which it depends.
    pub fn inputs(&self) -> impl Iterator<Item = Value> {
        let pointer = if let Root::Pointer(pointer) = self.root { Some(pointer) } else { None };
        self.offset.terms.iter().map(|term| term.0).chain(pointer)
    }
}
