//! Converting a number or an enum without loss.

use foldhash::HashMap;

use crate::symbols::{TypeKind, TypeOutline};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Format {
    kind: Kind,
    size: u32,
}

impl Format {
    fn of(ty: &TypeOutline) -> Option<Format> {
        let kind = match ty.kind {
            TypeKind::Bool => Kind::Bool,
            TypeKind::Signed => Kind::Signed,
            TypeKind::Unsigned => Kind::Unsigned,
            TypeKind::Float => Kind::Float,
            _ => return None,
        };
        Some(Format { kind, size: ty.size })
    }

    /// Whether every value of `self` is one of `other`.
    fn fits(self, other: Format) -> bool {
        match (self.kind, other.kind) {
            (Kind::Bool, _) => true,
            (from, to) if from == to => self.size <= other.size,
            (Kind::Unsigned, Kind::Signed) | (Kind::Signed | Kind::Unsigned, Kind::Float) => {
                self.size < other.size
            }
            _ => false,
        }
    }
}

/// How to convert the bits of one number.
#[derive(Clone, Debug)]
pub struct NumberPlan {
    old: Format,
    new: Format,
    /// The new value of each variant, if any has changed.
    renumbered: HashMap<i64, i64>,
}

impl NumberPlan {
    /// The plan, or what would be lost. There is neither unless both types are numbers.
    pub(super) fn new(
        old_type: &TypeOutline,
        new_type: &TypeOutline,
    ) -> Option<Result<NumberPlan, String>> {
        let (old, new) = Format::of(old_type).zip(Format::of(new_type))?;
        let are_enums = !old_type.variants.is_empty() && !new_type.variants.is_empty();
        let plan = |renumbered| NumberPlan { old, new, renumbered };
        Some(match are_enums {
            true => renumbering(old_type, new_type).map(plan),
            false if old.fits(new) => Ok(plan(HashMap::default())),
            false => Err(format!("not every `{}` fits `{}`", old_type.name, new_type.name)),
        })
    }

    /// Whether it gives the same bytes.
    pub(super) fn changes_nothing(&self) -> bool {
        self.old == self.new && self.renumbered.is_empty()
    }

    /// The sizes of the old and the new number.
    pub fn sizes(&self) -> [usize; 2] {
        [self.old.size as usize, self.new.size as usize]
    }

    /// The bits of the new number, from those of the old.
    pub fn convert(&self, bits: u64) -> u64 {
        let unused = 64 - 8 * self.old.size;
        let integer = match self.old.kind {
            Kind::Float => return f64::from(f32::from_bits(bits as u32)).to_bits(),
            Kind::Signed => (bits << unused) as i64 >> unused,
            Kind::Bool | Kind::Unsigned => bits as i64,
        };
        match self.new {
            Format { kind: Kind::Float, size: 4 } => (integer as f32).to_bits().into(),
            Format { kind: Kind::Float, .. } => (integer as f64).to_bits(),
            _ => self.renumber(integer) as u64,
        }
    }

    /// A value that is no variant may be several flags. Any other stays as it is.
    fn renumber(&self, value: i64) -> i64 {
        let as_flags = || {
            let mut flags = (0..i32::BITS).map(|bit| 1 << bit).filter(|flag| value & flag != 0);
            flags.try_fold(0, |all, flag| Some(all | self.renumbered.get(&flag)?))
        };
        match self.renumbered.get(&value) {
            None if self.renumbered.is_empty() || value >> i32::BITS != 0 => value,
            known => known.copied().or_else(as_flags).unwrap_or(value),
        }
    }
}

fn renumbering(old: &TypeOutline, new: &TypeOutline) -> Result<HashMap<i64, i64>, String> {
    let by_name: HashMap<&str, i32> =
        new.variants.iter().map(|(name, value)| (&**name, *value)).collect();
    let mut renumbered = HashMap::default();
    for (name, value) in &old.variants {
        if let Some(&new_value) = by_name.get(&**name) {
            renumbered.entry(i64::from(*value)).or_insert(i64::from(new_value));
        }
    }
    if let Some((name, _)) =
        old.variants.iter().find(|(_, value)| !renumbered.contains_key(&i64::from(*value)))
    {
        return Err(format!("`{}` no longer has the variant `{name}`", new.name));
    }
    if renumbered.iter().all(|(old, new)| old == new) {
        renumbered.clear();
    }
    Ok(renumbered)
}
