//! Moves what is the same on every turn out of its loop.

use dsvm_compiler::scalar::{BinaryOp, UnaryOp};
use foldhash::HashSet;

use crate::ir::{Block, Function, Inst, Loop, Nest, Test, Value};
use crate::opt::memory::{Aliasing, Effect, Place};

/// A larger loop is left alone: what it would gain is small, and nests of them would cost much.
const LARGEST: usize = 3000;

/// Only from a loop this small is work hoisted that a turn may skip, as it takes up registers.
const LARGEST_SPECULATED: usize = 120;

pub fn run(function: &mut Function) {
    let (mut nest, aliasing) = (Nest::new(function), Aliasing::new(function));
    for of in nest.loops.clone().iter().filter(|of| of.size <= LARGEST) {
        let hoisted = Survey::new(function, &nest, &aliasing, of).walk(|_, _, _| false);
        take_out(function, &nest, of, &hoisted);
        for value in hoisted {
            function[of.preheader].insts.push(value);
            nest.note_home(value, of.preheader);
        }
    }
}

/// Removes `values` from the blocks of a loop.
pub fn take_out(function: &mut Function, nest: &Nest, of: &Loop, values: &[Value]) {
    let values: HashSet<_> = values.iter().collect();
    for &block in nest.blocks(of).iter().filter(|_| !values.is_empty()) {
        function[block].insts.retain(|value| !values.contains(value));
    }
}

/// A walk through one loop, to find what can leave it.
pub struct Survey<'a> {
    pub function: &'a Function,
    pub nest: &'a Nest,
    pub of: &'a Loop,
    aliasing: &'a Aliasing,
    effects: Vec<Effect>,
    leaving: HashSet<Value>,
    /// Nothing so far can have vouched for a fixed address or divisor, so what was safe here is
    /// safe ahead of the loop.
    is_unprotected: bool,
    /// Nothing so far can have been seen to happen, so a trap may come ahead of the loop.
    is_quiet: bool,
}

impl<'a> Survey<'a> {
    pub fn new(
        function: &'a Function,
        nest: &'a Nest,
        aliasing: &'a Aliasing,
        of: &'a Loop,
    ) -> Survey<'a> {
        let effects = Effect::of_all(function, nest.blocks(of));
        let leaving = HashSet::default();
        Survey {
            function,
            nest,
            of,
            aliasing,
            effects,
            leaving,
            is_unprotected: true,
            is_quiet: true,
        }
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        self.nest.is_invariant(self.of, value) || self.leaving.contains(&value)
    }

    /// The instructions that can leave, in order. Among them are the guards for which `is_checked`
    /// says that the caller will test them some other way.
    pub fn walk(mut self, is_checked: impl Fn(&Survey<'_>, Block, Test) -> bool) -> Vec<Value> {
        let mut leaving = Vec::new();
        let (function, nest, of) = (self.function, self.nest, self.of);
        for &block in nest.blocks(of) {
            let is_certain = nest.is_on_every_turn(of, block);
            for &value in &function[block].insts {
                let is_checked = matches!(function[value], Inst::Guard(test, _) if is_checked(&self, block, test));
                if is_checked || self.can_leave(value, block, is_certain) {
                    self.leaving.insert(value);
                    leaving.push(value);
                } else {
                    self.pass(value);
                }
            }
            let successors = function[block].terminator.successors().iter();
            if successors
                .clone()
                .any(|&next| !nest.contains(of, next) || nest.loop_at(next).is_some())
            {
                (self.is_unprotected, self.is_quiet) = (false, false);
            }
        }
        leaving
    }

    fn can_leave(&self, value: Value, block: Block, is_certain: bool) -> bool {
        let (function, inst) = (self.function, &self.function[value]);
        let mut is_invariant = true;
        inst.for_each_operand(|operand| is_invariant &= self.is_invariant(operand));
        let is_worth_a_guess =
            self.of.size <= LARGEST_SPECULATED && !function[block].is_cold && !is_slow(inst);
        let is_safe_ahead = is_certain && self.is_unprotected;
        match *inst {
            _ if !is_invariant => false,
            Inst::Guard(..) => is_certain && self.is_quiet,
            Inst::Load(kind, at) => {
                let place = Place::of_scalar(function, kind, at);
                (is_safe_ahead || (function.is_named(kind, at) && (is_certain || is_worth_a_guess)))
                    && !self.effects.iter().any(|it| self.aliasing.may_change(function, it, &place))
            }
            _ if function.is_harmless(value) => is_certain || is_worth_a_guess,
            _ => inst.is_pure() && is_safe_ahead,
        }
    }

    /// Notes an instruction that stays.
    fn pass(&mut self, value: Value) {
        match self.function[value] {
            // Even a guard of what changes may be why a fixed address has lost its own check: once
            // `v[i]` has passed, `v` is known not to be empty.
            Inst::Guard(..) | Inst::Call(_) => {
                (self.is_unprotected, self.is_quiet) = (false, false)
            }
            Inst::Store(..) | Inst::Copy { .. } | Inst::Zero { .. } => self.is_quiet = false,
            _ => {}
        }
    }
}

fn is_slow(inst: &Inst) -> bool {
    matches!(inst, Inst::Math(..) | Inst::Unary(UnaryOp::SqrtF32 | UnaryOp::SqrtF64, _))
        || matches!(inst, Inst::Binary(BinaryOp::Div, class, ..) if class.is_float())
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::count_in_loops;

    fn in_loop(body: &str, text: &str) -> usize {
        let source = format!(
            "struct P {{ int x; }}; double g;
            int f(P *p, int a, int b, double x, int v[]) {{
                int s; while (s < 99) {{ {body} s = s * 3 + 1; }} return s;
            }}"
        );
        count_in_loops(&source, text)
    }

    #[test]
    fn fixed_work_leaves_with_its_checks() {
        assert_eq!(in_loop("g += exp(x);", "exp"), 0);
        assert_eq!((in_loop("s += p->x / b;", "load"), in_loop("s += p->x / b;", "guard")), (0, 0));
    }

    #[test]
    fn what_a_test_protects_stays_behind_it() {
        assert_eq!(in_loop("if (p) s += p->x;", "load"), 1);
        assert_eq!(in_loop("if (!p) break; s += p->x;", "load"), 1);
        assert_eq!(in_loop("if (b != 0) s += a / b;", "div"), 1);
    }

    #[test]
    fn a_fixed_element_of_a_changing_slice_stays_behind_its_check() {
        assert_eq!(in_loop("s += v.slice(0, s)[0];", "load"), 1);
        assert_eq!(in_loop("s += v.slice(0, s)[a];", "load"), 1);
    }

    #[test]
    fn a_load_that_a_store_may_change_stays() {
        assert_eq!(in_loop("v[s] = p->x + 1;", "load"), 1);
    }
}
