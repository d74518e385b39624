//! Hashing, comparing and showing the keys of maps.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::LazyLock;

use dsvm_compiler::bytecode::MemKind;
use dsvm_compiler::scalar::{Class, as_f32};
use dsvm_compiler::service::{KeyPart, MapLayout};
use foldhash::SharedSeed;
use foldhash::quality::SeedableRandomState;

use super::bulk::{self, STEP, UntilStopped};
use super::excerpt;
use crate::host::{Address, Pair};
use crate::interpreter::load;
use crate::machine::Machine;

/// Seeded by the operating system. A map shows only the order of insertion, so a script learns
/// nothing of the seed, and cannot choose keys that collide.
static HASHER: LazyLock<SeedableRandomState> = LazyLock::new(|| {
    static SEED: LazyLock<SharedSeed> =
        LazyLock::new(|| SharedSeed::from_u64(RandomState::new().hash_one(0)));
    SeedableRandomState::with_seed(RandomState::new().hash_one(1), &SEED)
});

/// A key in memory, live for `'a`.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    layout: &'a MapLayout,
    /// The layout's. Where they are a constant, hashing and comparing are compiled for just those.
    parts: &'a [(u32, KeyPart)],
    pub address: Address,
}

enum Part<'a> {
    Bits(u64),
    Text(&'a [u8]),
}

impl<'a> Key<'a> {
    /// # Safety
    /// `address` must hold a key of `layout` for `'a`.
    #[inline]
    pub unsafe fn at(layout: &'a MapLayout, address: Address) -> Key<'a> {
        Key { layout, parts: &layout.key_parts, address }
    }

    /// # Safety
    /// As for [`Key::at`], and `parts` must equal the layout's.
    #[inline(always)]
    pub unsafe fn of_parts(
        layout: &'a MapLayout,
        parts: &'a [(u32, KeyPart)],
        address: Address,
    ) -> Key<'a> {
        Key { layout, parts, address }
    }

    #[inline(always)]
    fn part(self, (offset, kind): (u32, KeyPart)) -> Part<'a> {
        let address = Address(self.address.0 + u64::from(offset));
        // Adding zero turns -0.0 into 0.0.
        let number =
            |value: f64| Part::Bits(if value.is_nan() { f64::NAN } else { value + 0.0 }.to_bits());
        // SAFETY: whoever made the key vouched that it has this part.
        unsafe {
            match kind {
                KeyPart::Text => Part::Text(Pair::at(address).as_slice()),
                KeyPart::Scalar(MemKind::F32) => {
                    number(as_f32(load(MemKind::F32, address.pointer())).into())
                }
                KeyPart::Scalar(MemKind::F64) => {
                    number(f64::from_bits(load(MemKind::F64, address.pointer())))
                }
                KeyPart::Scalar(kind) => Part::Bits(load(kind, address.pointer())),
            }
        }
    }

    #[inline(always)]
    pub fn is_text(self) -> bool {
        matches!(self.parts, [(_, KeyPart::Text)])
    }

    /// Its hash, which is never zero. It means nothing once `machine` is asked to stop.
    #[inline(always)]
    pub fn tag(self, machine: &Machine) -> u32 {
        let mut hasher = HASHER.build_hasher();
        for &part in self.parts {
            match self.part(part) {
                Part::Bits(bits) => hasher.write_u64(bits),
                Part::Text(text) if text.len() <= STEP => hasher.write(text),
                Part::Text(text) => {
                    text.chunks(STEP).until_stopped(machine).for_each(|step| step.hash(&mut hasher))
                }
            }
        }
        (hasher.finish() as u32).max(1)
    }

    /// As with the hash, the answer means nothing once `machine` is asked to stop.
    #[inline(always)]
    pub fn equals(self, machine: &Machine, other: Key<'_>) -> bool {
        for &part in self.parts {
            let is_equal = match (self.part(part), other.part(part)) {
                (Part::Bits(ours), Part::Bits(theirs)) => ours == theirs,
                (Part::Text(ours), Part::Text(theirs)) => bulk::equal(machine, ours, theirs),
                _ => false,
            };
            if !is_equal {
                return false;
            }
        }
        true
    }

    pub fn show(self) -> String {
        const MOST_PARTS: usize = 8;
        let show = |&part: &(u32, KeyPart)| match (self.part(part), part.1) {
            (Part::Bits(_), KeyPart::Scalar(MemKind::Ptr)) => "a Ref".to_owned(),
            (Part::Bits(bits), KeyPart::Scalar(kind)) if kind.class().is_float() => {
                Class::F64.show(bits)
            }
            (Part::Bits(bits), KeyPart::Scalar(kind)) if self.layout.key_is_unsigned => {
                (bits & (u64::MAX >> (64 - 8 * kind.size()))).to_string()
            }
            (Part::Bits(bits), _) => Class::I64.show(bits),
            (Part::Text(text), _) => format!("{:?}", excerpt(text, 60)),
        };
        match self.parts {
            [only] => show(only),
            parts => {
                let shown: Vec<_> = parts.iter().take(MOST_PARTS).map(show).collect();
                format!(
                    "{{{}{}}}",
                    shown.join(", "),
                    if parts.len() > MOST_PARTS { ", ..." } else { "" }
                )
            }
        }
    }
}
