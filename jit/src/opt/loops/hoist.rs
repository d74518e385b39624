//! Loop-invariant code motion.
//!
//! An instruction may leave once all of its operands have, and its proof is one of them. Position
//! matters only to a guard, which must not trap ahead of an earlier effect.

use foldhash::HashSet;

use crate::ir::{Block, Function, Inst, Loop, Nest, Test, Value};
use crate::opt::memory::{Aliasing, Effect, Place};

/// A larger loop is left alone: what it would gain is small, and nests of them would cost much.
const LARGEST: usize = 3000;

/// Only from a loop this small is code hoisted that an iteration may skip, as it takes up registers.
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
        let insts = std::mem::take(&mut function[block].insts).into_iter();
        let left = |value| {
            if values.contains(&value) { function.recheck(value, value) } else { Some(value) }
        };
        function[block].insts = insts.filter_map(left).collect();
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
    /// Whether a store, a call, a guard that stays or an exit comes before this point.
    is_after_an_effect: bool,
}

impl<'a> Survey<'a> {
    pub fn new(
        function: &'a Function,
        nest: &'a Nest,
        aliasing: &'a Aliasing,
        of: &'a Loop,
    ) -> Survey<'a> {
        nest.assert_describes(function);
        let effects = Effect::of_all(function, nest.blocks(of));
        let leaving = HashSet::default();
        Survey { function, nest, of, aliasing, effects, leaving, is_after_an_effect: false }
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
            let always_runs = nest.is_in_every_iteration(of, block);
            for &value in &function[block].insts {
                let is_checked = matches!(function[value], Inst::Guard(test, _) if is_checked(&self, block, test));
                if is_checked || self.can_leave(value, block, always_runs) {
                    self.leaving.insert(value);
                    leaving.push(value);
                } else if !matches!(function[value], Inst::Poll(_) | Inst::Recheck(..)) {
                    self.is_after_an_effect |= function[value].has_effect();
                }
            }
            // An inner loop may never end.
            let leaves = |&next: &Block| !nest.contains(of, next) || nest.loop_at(next).is_some();
            self.is_after_an_effect |= function[block].terminator.successors().iter().any(leaves);
        }
        leaving
    }

    fn can_leave(&self, value: Value, block: Block, always_runs: bool) -> bool {
        let (function, inst) = (self.function, &self.function[value]);
        let mut is_invariant = true;
        inst.for_each_operand(|operand| is_invariant &= self.is_invariant(operand));
        let is_worth_speculating = self.of.size <= LARGEST_SPECULATED
            && !function[block].is_cold
            && !is_slow(function, inst);
        match *inst {
            _ if !is_invariant => false,
            Inst::Guard(..) => always_runs && !self.is_after_an_effect,
            _ if !(always_runs || is_worth_speculating || inst.is_only_proof()) => false,
            Inst::Load(kind, at) => {
                let place = Place::of_scalar(function, kind, at);
                !self.effects.iter().any(|it| self.aliasing.may_change(function, it, &place))
            }
            _ => inst.is_pure(),
        }
    }
}

fn is_slow(function: &Function, inst: &Inst) -> bool {
    match *inst {
        Inst::Divide(_, _, [_, divisor], _) => function.bits(divisor).is_none(),
        _ => inst.is_slow(),
    }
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
    fn a_load_whose_check_is_ahead_of_the_loop_passes_the_checks_that_stay() {
        let source = "struct P { int x; };
            int f(const P *p, int v[], int w[]) {
                if (!p) return 0;
                int s;
                for (int i = 0; i < len(w); i++) s += v[w[i]] * p->x;
                return s;
            }";
        assert_eq!((count_in_loops(source, "load"), count_in_loops(source, "guard")), (2, 1));
    }

    #[test]
    fn a_length_is_not_changed_by_a_store_to_a_field() {
        let source = "struct P { int count; };
            void f(P *p, List<int> all) { while (p->count < len(all)) p->count += 2; }";
        assert_eq!(count_in_loops(source, "load"), 0);
    }

    #[test]
    fn a_load_that_a_store_may_change_stays() {
        assert_eq!(in_loop("v[s] = p->x + 1;", "load"), 1);
    }
}
