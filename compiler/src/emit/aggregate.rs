//! Building structs and arrays in memory.

use super::Emitter;
use super::place::Location;
use crate::bytecode::{Reg, Region};
use crate::check::tree::{Expr, ExprKind, Place, Root};
use crate::check::types::TypeId;

impl Emitter<'_> {
    /// Gives `location`, which holds no value yet, its first. It may be known to be all zeros.
    pub fn initialize(&mut self, location: Location, value: &Expr, is_zeroed: bool) {
        self.with_temporaries(|this| match &value.kind {
            ExprKind::Constant(0) if is_zeroed => {}
            ExprKind::Aggregate { parts, prepare } => {
                let location = this.with_base_register(location);
                let size = this.types.size(value.ty);
                let covered: u32 = parts.iter().map(|(_, part)| this.types.size(part.ty)).sum();
                let needs_zeros = !is_zeroed && covered < size;
                if needs_zeros {
                    let to = this.address(location);
                    this.clear(to, value.ty);
                }
                for (offset, part) in parts {
                    let inner = this.offset(location, *offset);
                    this.initialize(inner, part, is_zeroed || needs_zeros);
                }
                if let Some(prepare) = prepare.filter(|_| covered < size) {
                    let address = this.address(location);
                    this.code.set_span(value.span);
                    this.call_import(prepare, &[address], 0);
                }
            }
            ExprKind::Read(Place { root: Root::Temporary(literal), path, .. })
                if path.is_empty() =>
            {
                this.initialize(location, literal, is_zeroed);
            }
            ExprKind::Conditional { arms, otherwise } if this.is_small_aggregate(value.ty) => {
                let location = this.with_base_register(location);
                this.conditional(arms, otherwise, |this, arm| {
                    this.initialize(location, arm, is_zeroed)
                });
            }
            ExprKind::Let(local, parts) => this.with_local(*local, &parts[0], |this| {
                this.initialize(location, &parts[1], is_zeroed)
            }),
            ExprKind::Call(target, arguments) if this.types.is_aggregate(value.ty) => {
                let window = this.frame.temporaries(1);
                this.address_into(location, window);
                this.call(*target, window, arguments, value.span);
                this.frame.release_from(window);
                this.follow_after_call(*target, arguments);
            }
            _ => {
                let src = this.evaluate(value);
                this.store(location, value.ty, src);
            }
        });
    }

    /// Whether a choice between values of `ty` copies the chosen one. If it gave an address, the JIT
    /// would have to keep every arm in memory.
    pub fn is_small_aggregate(&self, ty: TypeId) -> bool {
        const LARGEST: u32 = 64;
        self.types.is_aggregate(ty)
            && self.types.layout(ty).is_some_and(|it| it.size <= LARGEST && !it.is_hosts_own)
    }

    /// Builds `value` in memory of its own, and puts the address into `dst`.
    pub fn temporary_copy_into(&mut self, value: &Expr, dst: Reg) {
        let offset = self.frame.allocate(self.types, value.ty);
        let location = Location::Region(Region::Frame, offset);
        self.initialize(location, value, false);
        self.address_into(location, dst);
        if self.types.is_aggregate(value.ty) && self.types.has_pointers(value.ty) {
            self.spent.push((offset, value.ty));
        }
    }

    /// Clears the copies that a statement has made, so that they keep nothing alive.
    pub fn clear_spent_temporaries(&mut self) {
        for (offset, ty) in std::mem::take(&mut self.spent) {
            self.with_temporaries(|this| {
                let to = this.address(Location::Region(Region::Frame, offset));
                this.clear(to, ty);
            });
        }
    }
}
