//! Joins stores of zero that lie side by side in the frame, and that no pass could remove.

use dsvm_compiler::bytecode::Region;

use crate::ir::{Address, Function, Inst, Value};

/// Fewer bytes than one SSE store takes are left as they are.
const SHORTEST: u32 = 16;

pub fn run(function: &mut Function) {
    for block in function.order.clone() {
        let insts = std::mem::take(&mut function[block].insts);
        let adjoins = |&first: &Value, &second: &Value| {
            let pair = cleared(function, first).zip(cleared(function, second));
            pair.is_some_and(|(first, second)| {
                first.end == second.start
                    && function.frame.object_at(first.start).contains(&second.start)
            })
        };
        for run in insts.chunk_by(adjoins).collect::<Vec<_>>() {
            match cleared(function, run[0]).zip(cleared(function, run[run.len() - 1])) {
                Some((first, last)) if last.end - first.start >= SHORTEST => {
                    let to = function.region(Region::Frame, first.start);
                    function.append(block, Inst::Zero { to, size: last.end - first.start });
                }
                _ => function[block].insts.extend(run),
            }
        }
    }
}

/// The bytes of the frame that `value` sets to zero.
fn cleared(function: &Function, value: Value) -> Option<std::ops::Range<u32>> {
    let Inst::Store(kind, at @ Address { base, offset, .. }, stored) = function[value] else {
        return None;
    };
    let Inst::Region(Region::Frame, start) = function[base] else { return None };
    (function.is_named(at) && function.bits(stored) == Some(0))
        .then(|| start + offset as u32..start + offset as u32 + kind.size())
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::count;

    #[test]
    fn a_small_array_that_stays_in_memory_is_cleared_at_once() {
        let source = "int f(int i, int j) { int v[12]; v[i] = 1; return v[j]; }";
        assert_eq!((count(source, "zero frame+0, 48"), count(source, "store")), (1, 1));
    }
}
