//! Has borrows follow their elements when a list or a map moves them.
//!
//! The runtime counts the moves. After each place where [`growth`](crate::check::safety::growth) says that
//! there may have been one, the function compares that count with the last that it saw. If they
//! differ, it asks the runtime for the present address of each borrow that it holds.

use super::Emitter;
use super::place::Location;
use crate::bytecode::{ImportId, Operand, Reg, Region};
use crate::check::safety::growth::{Elements, FunctionGrowth};
use crate::check::tree::{CallTarget, Expr, LocalId};
use crate::check::types::{Type, TypeId};
use crate::limits;
use crate::scalar::{Class, Cond};
use crate::symbols::Home;

pub struct Following<'a> {
    growth: FunctionGrowth<'a>,
    /// The variable that holds the count when the borrows were last known to be right.
    seen: Reg,
    /// The locals in scope that may borrow an element, innermost last.
    locals: Vec<(LocalId, Reg, Elements)>,
    /// The most borrows at any one place so far.
    pub most_followed: usize,
}

impl<'a> Following<'a> {
    pub fn new(growth: FunctionGrowth<'a>, seen: Reg) -> Following<'a> {
        Following { growth, seen, locals: Vec::new(), most_followed: 0 }
    }
}

impl Emitter<'_> {
    pub fn start_following(&mut self) {
        let Some(Following { growth, seen, .. }) = self.following else { return };
        self.with_temporaries(|this| this.load_move_count(growth, seen));
        (0..self.function.param_count as u32)
            .for_each(|param| self.follow_local(LocalId(param), 0));
    }

    fn load_move_count(&mut self, growth: FunctionGrowth<'_>, dst: Reg) {
        self.load(Location::Region(Region::Globals, growth.counter), TypeId::LONG, dst);
    }

    /// The elements that may move under a borrow of type `ty`, if there are any.
    pub fn movable_holders(&self, ty: TypeId) -> Option<Elements> {
        let holders = self.following.as_ref()?.growth.holders(self.types.borrowed(ty)?.ty);
        (holders != Elements::default()).then_some(holders)
    }

    /// Runs `inside` with the number of followed locals, and then forgets any that it has added.
    pub fn in_scope(&mut self, inside: impl FnOnce(&mut Self, usize)) {
        let outer = self.following.as_ref().map_or(0, |it| it.locals.len());
        inside(self, outer);
        self.following.iter_mut().for_each(|it| it.locals.truncate(outer));
    }

    /// Notes that `local` has its first value. The first `outer` followed locals stay in any case.
    pub fn follow_local(&mut self, local: LocalId, outer: usize) {
        let (locals, holders) =
            (&self.function.locals, self.movable_holders(self.function.locals[local.index()].ty));
        let Some(following) = &mut self.following else { return };
        // A block is not a statement of its own here, so its end shows only at a later declaration.
        while following.locals.len() > outer
            && following
                .locals
                .pop_if(|(earlier, ..)| locals[earlier.index()].scope_end <= local)
                .is_some()
        {}
        if let (Some(holders), Home::Registers(reg)) = (holders, self.frame.home(local)) {
            following.locals.push((local, reg, holders));
        }
    }

    /// Notes that `reg` keeps the value of `expr` while other operands are evaluated.
    pub fn follow_operand(&mut self, reg: Reg, expr: &Expr) {
        if let Some(holders) =
            self.movable_holders(expr.ty).filter(|_| !self.frame.is_variable(reg))
        {
            self.frame.hold_borrow(reg, holders);
        }
    }

    pub fn follow_after_call(&mut self, target: CallTarget, arguments: &[Expr]) {
        let Some(Following { growth, .. }) = self.following else { return };
        let element = arguments.first().and_then(|first| match self.types.get(first.ty) {
            Type::List(element) | Type::Map(_, element) => Some(element),
            _ => None,
        });
        self.follow(match target {
            CallTarget::Script(callee) => growth.by_call(callee),
            CallTarget::Import(import) => growth.by_import(import, element),
        });
    }

    /// Follows a call of `import` on a collection of `element`.
    pub fn follow_after_import(&mut self, import: ImportId, element: TypeId) {
        if let Some(Following { growth, .. }) = self.following {
            self.follow(growth.by_import(import, Some(element)));
        }
    }

    /// Starts a handler: the code that failed may have grown something first.
    pub fn follow_after_failure(&mut self) {
        if let Some(Following { growth, .. }) = self.following {
            self.follow(growth.anywhere);
        }
    }

    fn follow(&mut self, moved: Elements) {
        let Some(following) = &mut self.following else { return };
        let locals = following.locals.iter().map(|&(_, reg, holders)| (reg, holders));
        let all = locals
            .chain(self.frame.held_borrows().iter().copied())
            .take(limits::FOLLOWED_BORROWS + 1);
        let all: Vec<_> = all.collect();
        let borrows: Vec<_> = all.iter().filter(|(_, holders)| holders.intersects(moved)).collect();
        if borrows.is_empty() && all.len() <= limits::FOLLOWED_BORROWS {
            return;
        }
        following.most_followed = following.most_followed.max(all.len());
        let (growth, seen, done) = (following.growth, following.seen, self.code.new_label());
        self.with_temporaries(|this| {
            let count = this.frame.temporaries(1);
            this.load_move_count(growth, count);
            this.compare_and_jump(Cond::Eq, Class::I64, count, Operand::Reg(seen), done);
            this.copy_registers(seen, count, 1);
            for &(borrow, _) in borrows {
                this.with_temporaries(|this| {
                    let present = this.call_import(growth.follow, &[borrow], 1);
                    this.copy_registers(borrow, present, 1);
                });
            }
        });
        self.code.bind(done);
    }
}
