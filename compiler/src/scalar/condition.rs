use std::cmp::Ordering;

use strum::{Display, FromRepr, VariantArray};

use super::{Class, as_f32};

/// A comparison of two values of one class.
///
/// A `U` suffix means *unsigned* for integers and *or unordered* for floats, where `LtU` is
/// "not `>=`". With those, every comparison has an exact negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, FromRepr, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Cond {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    LtU,
    LeU,
    GtU,
    GeU,
}

impl Cond {
    /// Whether the comparison holds.
    #[inline(always)]
    pub fn eval(self, class: Class, lhs: u64, rhs: u64) -> bool {
        let order = match class {
            Class::F32 => as_f32(lhs).partial_cmp(&as_f32(rhs)),
            Class::F64 => f64::from_bits(lhs).partial_cmp(&f64::from_bits(rhs)),
            _ if self.is_unsigned_or_unordered() => Some(lhs.cmp(&rhs)),
            _ => Some((lhs as i64).cmp(&(rhs as i64))),
        };
        match self {
            Cond::Eq => order.is_some_and(Ordering::is_eq),
            Cond::Ne => order.is_none_or(Ordering::is_ne),
            Cond::Lt => order.is_some_and(Ordering::is_lt),
            Cond::Le => order.is_some_and(Ordering::is_le),
            Cond::Gt => order.is_some_and(Ordering::is_gt),
            Cond::Ge => order.is_some_and(Ordering::is_ge),
            Cond::LtU => order.is_none_or(Ordering::is_lt),
            Cond::LeU => order.is_none_or(Ordering::is_le),
            Cond::GtU => order.is_none_or(Ordering::is_gt),
            Cond::GeU => order.is_none_or(Ordering::is_ge),
        }
    }

    /// Whether this is one of the `U` comparisons.
    pub const fn is_unsigned_or_unordered(self) -> bool {
        matches!(self, Cond::LtU | Cond::LeU | Cond::GtU | Cond::GeU)
    }

    /// The same order with the `U` suffix added or removed.
    pub const fn toggle_suffix(self) -> Cond {
        match self {
            Cond::Eq | Cond::Ne => self,
            Cond::Lt => Cond::LtU,
            Cond::Le => Cond::LeU,
            Cond::Gt => Cond::GtU,
            Cond::Ge => Cond::GeU,
            Cond::LtU => Cond::Lt,
            Cond::LeU => Cond::Le,
            Cond::GtU => Cond::Gt,
            Cond::GeU => Cond::Ge,
        }
    }

    /// The comparison that holds exactly when this one does not.
    pub const fn negate(self, class: Class) -> Cond {
        let opposite = match self {
            Cond::Eq => Cond::Ne,
            Cond::Ne => Cond::Eq,
            Cond::Lt => Cond::Ge,
            Cond::Le => Cond::Gt,
            Cond::Gt => Cond::Le,
            Cond::Ge => Cond::Lt,
            Cond::LtU => Cond::GeU,
            Cond::LeU => Cond::GtU,
            Cond::GtU => Cond::LeU,
            Cond::GeU => Cond::LtU,
        };
        if class.is_float() { opposite.toggle_suffix() } else { opposite }
    }

    /// The comparison that gives the same answer with its operands exchanged.
    pub const fn swap(self) -> Cond {
        match self {
            Cond::Eq | Cond::Ne => self,
            Cond::Lt => Cond::Gt,
            Cond::Le => Cond::Ge,
            Cond::Gt => Cond::Lt,
            Cond::Ge => Cond::Le,
            Cond::LtU => Cond::GtU,
            Cond::LeU => Cond::GeU,
            Cond::GtU => Cond::LtU,
            Cond::GeU => Cond::LeU,
        }
    }

    /// Whether this is one of the "greater" comparisons.
    pub const fn is_greater(self) -> bool {
        matches!(self, Cond::Gt | Cond::Ge | Cond::GtU | Cond::GeU)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn negation_and_swapping_are_exact() {
        let values = [0.0, -0.0, 1.0, -1.0, f64::NAN, f64::INFINITY].map(f64::to_bits);
        for class in [Class::I64, Class::F64] {
            for &cond in Cond::VARIANTS {
                for (a, b) in values.iter().flat_map(|&a| values.map(|b| (a, b))) {
                    let holds = cond.eval(class, a, b);
                    assert_eq!(cond.negate(class).eval(class, a, b), !holds);
                    assert_eq!(cond.swap().eval(class, b, a), holds);
                }
            }
        }
    }
}
