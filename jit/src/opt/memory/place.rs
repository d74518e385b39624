//! An access to memory, taken apart so that two can be compared.

use std::ops::Range;

use dsvm_compiler::bytecode::{MemKind, Region};
use dsvm_compiler::scalar::{BinaryOp, Class, UnaryOp};
use smallvec::SmallVec;

use crate::ir::{Address, Function, Inst, Part, Value};

/// Larger factors and addends are left inside their terms, so that the sums here cannot overflow.
const LARGEST: u64 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    Region(Region),
    /// It may point anywhere that a borrow or a handle can.
    Pointer(Value),
}

/// `size` bytes at `root + offset`, plus each term times its factor.
#[derive(Clone, Debug)]
pub struct Place {
    pub root: Root,
    pub terms: SmallVec<[(Value, i64); 2]>,
    pub offset: i64,
    pub size: i64,
    /// The bytes after the root within which the checks keep it.
    pub extent: Range<i64>,
    /// Unless it is a whole object.
    pub kind: Option<MemKind>,
    pub part: Part,
    /// Whether the sum may differ from the address by other than a multiple of some factor.
    pub may_wrap: bool,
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
        Place::new(function, Address::new(address, 0), size)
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
            Inst::Load(kind, at) => Some(Place::of_scalar(function, kind, at)),
            Inst::Copy { from, size, .. } => Some(Place::of_object(function, from, size)),
            _ => None,
        }
    }

    fn new(function: &Function, mut at: Address, size: u32) -> Place {
        let (root, size) = (Root::Pointer(at.base), i64::from(size));
        let mut place = Place {
            root,
            terms: SmallVec::new(),
            offset: 0,
            size,
            extent: 0..size,
            kind: None,
            part: at.part,
            may_wrap: false,
        };
        for _ in 0..Place::DEEPEST {
            place.root = Root::Pointer(at.base);
            place.shift(at.offset.into());
            place.extent.end +=
                if at.reach == Address::UNBOUNDED { 1 << 56 } else { at.reach.into() };
            if let Some(index) = at.index {
                place.add(function, index, 1 << at.shift, Place::DEEPEST);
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
        place.terms.sort();
        // A named place may be loaded ahead of its check, and then be something else altogether.
        if matches!(place.root, Root::Region(_)) && place.terms.is_empty() {
            place.part = Part::Unknown;
        }
        place
    }

    fn shift(&mut self, by: i64) {
        self.offset += by;
        self.extent = self.extent.start + by..self.extent.end + by;
    }

    /// A 32-bit sum may wrap, but two valid indices that differ by a small constant modulo 2^32
    /// differ by just that. So a constant may be taken out of a sum that is widened.
    fn add(&mut self, function: &Function, value: Value, factor: i64, depth: usize) {
        let small = |(inner, constant): (Value, i64)| {
            (constant.unsigned_abs() < LARGEST && depth > 0).then_some((inner, constant))
        };
        let scaled = match function.split(BinaryOp::Shl, value) {
            Some((inner, count @ 0..24)) => Some((inner, 1 << count)),
            _ => function.split(BinaryOp::Mul, value),
        };
        let scaled = scaled.and_then(small).and_then(|(inner, by)| small((inner, by * factor)));
        match (&function[value], function.split(BinaryOp::Add, value).and_then(small), scaled) {
            (&Inst::Widen(narrow), ..) => {
                let (inner, by) =
                    function.split(BinaryOp::Add, narrow).and_then(small).unwrap_or((narrow, 0));
                self.offset += by * factor;
                self.add_term(inner, factor);
            }
            (&Inst::Unary(UnaryOp::SignExtend, narrow), ..) => self.add_term(narrow, factor),
            (_, Some((inner, by)), _) => {
                self.offset += by * factor;
                self.add(function, inner, factor, depth - 1);
            }
            (_, _, Some((inner, factor))) => self.add(function, inner, factor, depth - 1),
            (&Inst::Binary(BinaryOp::Add, Class::I64, lhs, rhs), ..) if depth > 0 => {
                self.add(function, lhs, factor, depth / 2);
                self.add(function, rhs, factor, depth / 2);
            }
            _ => {
                self.may_wrap = true;
                self.add_term(value, factor);
            }
        }
    }

    fn add_term(&mut self, value: Value, factor: i64) {
        match self.terms.iter_mut().find(|term| term.0 == value) {
            Some(term) => (term.1, self.may_wrap) = (term.1 + factor, true),
            None => self.terms.push((value, factor)),
        }
    }

    /// How many bytes after `other` it starts, if that is a constant. An offset is right only
    /// modulo 2^32, so a large distance could really be none.
    pub fn distance_from(&self, other: &Place) -> Option<i64> {
        let distance = i32::try_from(self.offset - other.offset).ok()?;
        (self.root == other.root && self.terms == other.terms).then_some(distance.into())
    }

    /// Whether both are the same scalar, read the same way.
    pub fn is_same(&self, other: &Place) -> bool {
        self.offset == other.offset
            && self.kind == other.kind
            && self.distance_from(other).is_some()
    }

    /// By how many bytes it moves when `value` grows by one.
    pub fn factor_of(&self, value: Value) -> i64 {
        self.terms.iter().find(|term| term.0 == value).map_or(0, |term| term.1)
    }

    /// The values on which it depends.
    pub fn inputs(&self) -> impl Iterator<Item = Value> {
        let pointer = if let Root::Pointer(pointer) = self.root { Some(pointer) } else { None };
        self.terms.iter().map(|term| term.0).chain(pointer)
    }
}
