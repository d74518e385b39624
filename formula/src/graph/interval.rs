//! The values that an integer can have, as far as is known at load.

use crate::Type;

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub const SIGNED: Interval = Interval::new(i64::MIN as i128, i64::MAX as i128);
    pub const UNSIGNED: Interval = Interval::new(0, u64::MAX as i128);
    /// The integers whose magnitude has 64 bits.
    pub const DIVISIBLE: Interval = Interval::up_to(u64::MAX as i128);
    /// Where a `double` holds every integer.
    pub const OF_DOUBLE: Interval = Interval::up_to(1 << f64::MANTISSA_DIGITS);
    /// Where arithmetic on integers is exact.
    pub const EXACT: Interval = Interval::up_to(1 << 80);

    pub const fn new(low: i128, high: i128) -> Interval {
        Interval { low, high }
    }

    /// From `-magnitude` to `magnitude`.
    pub const fn up_to(magnitude: i128) -> Interval {
        Interval::new(-magnitude, magnitude)
    }

    /// None unless `ty` is an integer type.
    pub fn of(ty: Type) -> Option<Interval> {
        let values = 1 << (8 * ty.size().min(8));
        match ty {
            Type::I8 | Type::I16 | Type::I32 | Type::I64 => {
                Some(Interval::new(-values / 2, values / 2 - 1))
            }
            Type::U8 | Type::U16 | Type::U32 | Type::U64 => Some(Interval::new(0, values - 1)),
            Type::Bool | Type::F32 | Type::F64 | Type::Text => None,
        }
    }

    pub fn contains(self, value: i128) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub fn is_within(self, other: Interval) -> bool {
        other.contains(self.low) && other.contains(self.high)
    }

    /// The greatest absolute value.
    pub fn magnitude(self) -> i128 {
        self.high.max(-self.low)
    }

    pub fn clamped(self, to: Interval) -> Interval {
        Interval::new(self.low.clamp(to.low, to.high), self.high.clamp(to.low, to.high))
    }

    pub fn union(self, other: Interval) -> Interval {
        Interval::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn negated(self) -> Interval {
        Interval::new(-self.high, -self.low)
    }

    pub fn plus(self, other: Interval) -> Interval {
        Interval::new(self.low + other.low, self.high + other.high)
    }

    pub fn times(self, other: Interval) -> Interval {
        let [first, second] = [self.low, self.high].map(|factor| {
            let [a, b] = [other.low, other.high].map(|end| factor.saturating_mul(end));
            Interval::new(a.min(b), a.max(b))
        });
        first.union(second)
    }
}
