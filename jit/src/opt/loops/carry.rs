//! Store-to-load forwarding across iterations, as in `v[i + 1] = f(v[i])`.

use super::Counter;
use super::copying::Iteration;
use crate::ir::{Function, Inst, Loop, Nest, Replacements, Value};
use crate::opt::memory::{Aliasing, Effect, Place};

const LARGEST: usize = 200;

pub fn run(function: &mut Function) {
    let (nest, aliasing) = (Nest::new(function), Aliasing::new(function));
    let mut replacements = Replacements::default();
    for of in nest.loops.iter().filter(|of| of.size <= LARGEST) {
        let Some(counter) = Counter::of_straight_loop(function, &nest, of) else { continue };
        let body = function[of.header].insts.clone();
        let start = function.append_anchor(of.preheader);
        let mut first = Iteration::new(&nest, of, [counter.param, counter.start], start);
        for at in 0..body.len() {
            let Inst::Load(kind, address) = function[body[at]] else { continue };
            let stored = first
                .can_copy_address(function, address)
                .then(|| stored_for(function, &nest, &aliasing, of, &counter, &body, at));
            let Some(Some(stored)) = stored else { continue };
            let address = first.address(function, of.preheader, address);
            let loaded = function.append(of.preheader, Inst::Load(kind, address));
            function.arguments_mut(of.preheader).push(loaded);
            function.arguments_mut(of.latches[0]).push(stored);
            let carried = function.append_param(of.header, kind.class());
            replacements.insert(body[at], carried);
            if let Some(recheck) = function.recheck(body[at], carried) {
                function[of.header].insts[at] = recheck;
            }
        }
    }
    replacements.apply(function);
}

/// The value that the iteration before stored where instruction number `at` loads from.
fn stored_for(
    function: &Function,
    nest: &Nest,
    aliasing: &Aliasing,
    of: &Loop,
    counter: &Counter,
    body: &[Value],
    at: usize,
) -> Option<Value> {
    let loaded = Place::read_by(function, body[at]).filter(|place| place.size >= 4)?;
    let moves_by = loaded.offset.factor_of(counter.param) * function.bits(counter.step)? as i64;
    let may_change = |value, place| {
        Effect::of(function, value).is_some_and(|it| aliasing.may_change(function, &it, place))
    };
    if !loaded.inputs().all(|input| input == counter.param || nest.is_invariant(of, input))
        || body[..at].iter().any(|&value| may_change(value, &loaded))
    {
        return None;
    }
    let mut next = loaded.clone();
    next.offset.constant += moves_by;
    let last_change = *body.iter().rfind(|&&value| may_change(value, &next))?;
    let Inst::Store(_, _, stored) = function[last_change] else { return None };
    Place::written_by(function, last_change)?.is_same(&next).then_some(stored)
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::count_in_loops;

    fn loads(body: &str) -> usize {
        let source = format!(
            "void f(int v[], int w[], int n) {{ for (int i = 1; i < n; i++) {{ {body} }} }}"
        );
        count_in_loops(&source, "load")
    }

    #[test]
    fn a_running_value_is_not_loaded_again() {
        assert_eq!(loads("v[i] += v[i - 1];"), 1);
    }

    #[test]
    fn unless_something_else_may_have_written_it() {
        assert_eq!(loads("v[i] += v[i - 1]; w[i] = 0;"), 2);
    }
}
