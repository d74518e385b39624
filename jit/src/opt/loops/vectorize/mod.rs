//! Runs several iterations of a simple loop at once, in the lanes of vectors.
//!
//! Each lane does just what its iteration would have done, so the bits are the same. Only integers are
//! summed across lanes, and floats take their terms one lane after another. The loop itself stays, for the last few iterations and for arrays that overlap.

mod narrow;
mod overlap;
mod plan;
mod reductions;
mod widening;

use dsvm_compiler::scalar::BinaryOp::Sub;
use dsvm_compiler::scalar::{Class, Cond, UnaryOp};

use self::plan::Plan;
use super::copying::choose_loops;
use super::exits;
use super::prologue::Prologue;
use crate::ir::{Block, Function, Inst, Loop, Nest, Site, Terminator, Values};
use crate::opt::memory::Aliasing;

/// All the loops of one function, together. It bounds the time to compile a function of many.
const MOST_COPIED: usize = 4000;

/// Returns whether it found such a loop.
pub fn run(function: &mut Function) -> bool {
    let (nest, aliasing) = (Nest::new(function), Aliasing::new(function));
    let is_wanted = |of: &Loop| Plan::new(function, &nest, &aliasing, of).is_some();
    let headers = choose_loops(&nest, MOST_COPIED, is_wanted);
    function.scalar_loops = left_scalar(function, &nest, &headers);
    if headers.is_empty() {
        return false;
    }
    let (nest, aliasing) = exits::close(function, &nest, &headers);
    for of in headers.iter().filter_map(|&header| nest.loop_at(header)) {
        if let Some(plan) = Plan::new(function, &nest, &aliasing, of) {
            vectorize(function, &nest, of, &plan);
        }
    }
    function.lay_out();
    true
}

/// The back edges of the innermost loops, cold ones aside, that start with none of `headers`.
fn left_scalar(function: &Function, nest: &Nest, headers: &[Block]) -> Vec<Site> {
    let is_left = |of: &&Loop| {
        of.is_innermost && !function[of.header].is_cold && !headers.contains(&of.header)
    };
    let back_edge = |of: &Loop| {
        function[of.header].insts.iter().find_map(|&value| match function[value] {
            Inst::Poll(site) => Some(site),
            _ => None,
        })
    };
    nest.loops.iter().rev().filter(is_left).filter_map(back_edge).collect()
}

fn vectorize(function: &mut Function, nest: &Nest, of: &Loop, plan: &Plan) {
    let starts = Values::from(function.arguments(of.preheader));
    let nexts = Values::from(function.arguments(of.latches[0]));
    let exit = exits::exits(function, nest, of)[0];
    // If what follows wants a value from within an iteration, the last iteration is left to the scalar loop.
    let can_finish =
        function.arguments(exit).iter().all(|&it| nexts.contains(&it) || nest.is_invariant(of, it));

    let scalar = function.new_block();
    let params =
        starts.iter().map(|&start| function.append_param(scalar, function.class(start))).collect();
    function[scalar].terminator = Terminator::Jump(of.header, params);

    let mut prologue = Prologue::new(function, of.preheader, (scalar, starts));
    let ends = prologue.extremes(&plan.counter);
    let margin = i64::from(plan.lanes) - i64::from(can_finish);
    let mut last_start = prologue.function.append_with(prologue.block, Sub, ends.last, margin);
    prologue.require_that(ends.first, Cond::Le, last_start);
    for &(value, range) in &plan.narrow.assumed {
        let wide = prologue.extended(value);
        prologue.require_of(wide, Cond::Ge, range.low as i64);
        prologue.require_of(wide, Cond::Le, range.high as i64);
    }
    let last_apart = overlap::rule_out(&mut prologue, nest, of, plan, ends);
    if last_apart != ends.last {
        last_start = prologue.function.append_with(prologue.block, Sub, last_apart, margin);
        prologue.require_that(ends.first, Cond::Le, last_start);
    }
    let class = prologue.function.class(plan.counter.param);
    let [last_start, last] = [last_start, ends.last].map(|wide| match class {
        Class::I32 => {
            prologue.function.append(prologue.block, Inst::Unary(UnaryOp::Truncate, wide))
        }
        _ => wide,
    });
    let before = prologue.function.new_block();
    prologue.finish(Terminator::Jump(before, Values::new()));

    let (after, counter, finals) = widening::build(function, (nest, of), plan, before, last_start);

    let resume = Terminator::Jump(scalar, nexts.iter().map(|next| finals[next]).collect());
    function[after].terminator = match can_finish {
        false => resume,
        true => {
            let mut finish = function[exit].terminator.clone();
            finish.map_operands(|operand| finals.get(&operand).copied().unwrap_or(operand));
            let targets = [resume, finish].map(|terminator| {
                let edge = function.new_block();
                function[edge].terminator = terminator;
                edge
            });
            Terminator::Branch(function.test(Cond::Le, counter, last), targets)
        }
    };
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::vectorized;

    fn lanes(body: &str) -> Option<u8> {
        let source = format!(
            "double g; long f(double d[], float x[], int v[], int w[], char c[], int n) {{
                long s; int sum; double t; for (int i = 1; i < n; i++) {{ {body} }} g = t; return s + sum;
            }}"
        );
        let text = vectorized(&source);
        [32, 16, 8, 4].into_iter().find(|lanes| text.contains(&format!("x{lanes} =")))
    }

    #[test]
    fn the_widest_value_sets_the_number_of_lanes() {
        assert_eq!(lanes("d[i] += g * x[i];"), Some(4));
        assert_eq!(lanes("v[i] = w[i] > 0 ? w[i] * n : i;"), Some(8));
        assert_eq!(lanes("d[i] = (v[2 * i] + 0.5) / (g + 1);"), Some(4));
        assert_eq!(lanes("c[i] += 3;"), Some(32));
        assert_eq!(lanes("if (v[i] > n) s++;"), Some(4));
    }

    #[test]
    fn lanes_are_as_narrow_as_gives_the_same_result() {
        for (body, expected) in [
            ("if (c[i] == n) s++;", 32),
            ("c[i] = c[i] >= 65 && c[i] <= 90 ? (char)(c[i] + 32) : c[i];", 32),
            ("sum += abs((unsigned char)c[i] - (unsigned char)c[i + 9]);", 32),
            ("if (c[i] > 32 && c[i - 1] <= 32) sum++;", 32),
            ("sum += c[i] * c[i + 9];", 16),
            ("c[i] = (char)(c[i] * n >> 8);", 16),
            ("c[i] = (char)(c[i] * n >> 9);", 8),
            ("c[i] = (char)min(c[i] * 255, 99);", 16),
            ("c[i] = (char)min(c[i] * 257, 99);", 8),
        ] {
            assert_eq!(lanes(body), Some(expected), "{body}");
        }
    }

    #[test]
    fn a_costly_term_is_computed_in_vectors_and_added_in_order() {
        assert_eq!(lanes("t += 1 / d[i];"), Some(4));
    }

    #[test]
    fn iterations_that_depend_on_each_other_stay_apart() {
        for body in [
            "t += d[i];",
            "v[i + 1] = v[i - 1];",
            "v[w[i]] = 1;",
            "s = s * 3 + v[i];",
            "v[2 * i] = 0;",
        ] {
            assert_eq!(lanes(body), None, "{body}");
        }
    }
}
