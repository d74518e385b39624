//! Lets a loop that is sure to end soon look for a request to stop only once, on its way in.

use super::Counter;
use crate::ir::{Block, Function, Inst, Nest, Value};

/// Iterations times instructions. Even if each misses the cache, that is under two milliseconds.
const MOST_UNWATCHED: u64 = 1 << 14;

pub fn run(function: &mut Function) {
    let nest = Nest::new(function);
    for of in nest.loops.iter().filter(|of| of.is_innermost) {
        let iterations =
            Counter::all(function, &nest, of).iter().filter_map(|it| it.iterations(function)).min();
        let may_be_slow = |value| {
            matches!(
                function[value],
                Inst::Call(_) | Inst::Math(..) | Inst::Copy { .. } | Inst::Zero { .. }
            )
        };
        if iterations.is_none_or(|iterations| iterations * of.size as u64 > MOST_UNWATCHED)
            || function.insts_of(nest.blocks(of)).any(may_be_slow)
        {
            continue;
        }
        let poll = take_first(function, of.header);
        function[of.preheader].insts.extend(poll);
    }
}

/// Removes a loop's own poll from its `header`. Any later one follows slow code, and stays.
pub fn take_first(function: &mut Function, header: Block) -> Option<Value> {
    let is_poll = |&value: &Value| matches!(function[value], Inst::Poll(_));
    let position = function[header].insts.iter().position(is_poll)?;
    Some(function[header].insts.remove(position))
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::{count, count_in_loops};

    fn polls(head: &str) -> (usize, usize) {
        let source = format!("int f(int n) {{ for ({head}) n = n * n + 1; return n; }}");
        (count_in_loops(&source, "poll"), count(&source, "poll"))
    }

    #[test]
    fn only_a_loop_that_is_surely_short_goes_unwatched() {
        assert_eq!(polls("int i = 0; i < 100; i++"), (0, 1));
        assert_eq!(polls("int i = 0; i < 100000; i++"), (1, 1));
        assert_eq!(polls("int i = 2147483600; i <= 2147483646; i += 5"), (1, 1));
        assert_eq!(polls("unsigned i = 100; i > 2; i -= 7"), (0, 1));
        assert_eq!(polls("unsigned i = 100; i > 0; i -= 7"), (1, 1));
    }
}
