//! Writes out a loop of a few iterations, so that its indices become constants.
//!
//! The copies go ahead of the loop, which is always right. That the loop is then never reached is
//! for value numbering to find.

use super::copying::copy_blocks;
use super::{Counter, exits, polls};
use crate::ir::{Block, Function, Loop, Nest};

const MOST_ITERATIONS: u64 = 8;
const LARGEST_RESULT: usize = 200;

/// All the copies in one function, together.
const MOST_COPIED: usize = 2000;

/// Returns whether it found such a loop.
pub fn run(function: &mut Function) -> bool {
    let nest = Nest::new(function);
    let mut copied = 0;
    let chosen = nest.loops.iter().filter_map(|of| Some((of, iterations(function, &nest, of)?)));
    let chosen = chosen.take_while(|(of, iterations)| {
        copied += of.size * iterations;
        copied <= MOST_COPIED
    });
    let (headers, iterations): (Vec<Block>, Vec<usize>) =
        chosen.map(|(of, iterations)| (of.header, iterations)).unzip();
    if headers.is_empty() {
        return false;
    }
    let (nest, _) = exits::close(function, &nest, &headers);
    for (of, iterations) in
        headers.iter().filter_map(|&header| nest.loop_at(header)).zip(iterations)
    {
        let blocks = [nest.blocks(of), &exits::exits(function, &nest, of)].concat();
        let mut before = of.preheader;
        for _ in 0..iterations {
            let copies = copy_blocks(function, &blocks);
            let header = copies[&of.header];
            polls::take_first(function, header);
            function[before].terminator.successors_mut()[0] = header;
            before = copies[&of.latches[0]];
        }
        function[before].terminator.successors_mut()[0] = of.header;
    }
    function.lay_out();
    true
}

fn iterations(function: &Function, nest: &Nest, of: &Loop) -> Option<usize> {
    if !of.is_innermost || of.size > LARGEST_RESULT || function[of.header].is_cold {
        return None;
    }
    let iterations =
        Counter::all(function, nest, of).iter().find_map(|counter| counter.iterations(function))?;
    let has_calls = function.has_calls(nest.blocks(of));
    (iterations <= MOST_ITERATIONS && iterations as usize * of.size <= LARGEST_RESULT && !has_calls)
        .then_some(iterations as usize)
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::count;

    #[test]
    fn a_small_local_array_ends_up_in_registers() {
        let source = "double f(double x) {
            double v[3], sum;
            for (int i = 0; i < 3; i++) v[i] = x * i;
            for (int i = 0; i < 3; i++) for (int j = 2; j >= 0; j--) sum += v[i] * v[j];
            return sum;
        }";
        assert_eq!((count(source, "frame"), count(source, "jump")), (0, 0));
    }
}
