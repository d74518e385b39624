//! Dead store elimination.

use foldhash::HashMap;

use super::{Aliasing, Place};
use crate::ir::{Block, Function, Inst, Nest, Value};

/// How many later stores an earlier one is compared with.
const MOST_PENDING: usize = 16;

pub fn run(function: &mut Function) {
    let aliasing = Aliasing::new(function);
    let last_reads = last_reads(function, &aliasing);
    for (position, block) in function.order.clone().into_iter().enumerate() {
        let is_read_later = |object| last_reads.get(&object).is_some_and(|&last| last >= position);
        remove_dead(function, &aliasing, block, is_read_later);
    }
}

/// For each private object, the position of the last block after which it may still be read.
fn last_reads(function: &Function, aliasing: &Aliasing) -> HashMap<u32, usize> {
    let mut last_reads = HashMap::default();
    if function.frame.bytes == 0 {
        return last_reads;
    }
    let nest = Nest::new(function);
    let mut end_of_loop = 0;
    for (position, &block) in function.order.iter().enumerate() {
        end_of_loop = end_of_loop.max(nest.loop_at(block).map_or(0, |of| of.positions.end - 1));
        let reads = function[block].insts.iter().filter_map(|&it| Place::read_by(function, it));
        for object in reads.filter_map(|place| aliasing.private_object(function, &place)) {
            last_reads.insert(object, position.max(end_of_loop));
        }
    }
    last_reads
}

fn remove_dead(
    function: &mut Function,
    aliasing: &Aliasing,
    block: Block,
    is_read_later: impl Fn(u32) -> bool,
) {
    // The places that are written further on, before anything can look at them, each with the last
    // guard that it depends on. Above that guard, nothing that is known of the place need be true.
    let mut overwritten: Vec<(Place, Option<Value>)> = Vec::new();
    let mut insts = std::mem::take(&mut function[block].insts);
    let last_guards = last_guards(function, &insts);
    let is_private = |place: &Place| aliasing.private_object(function, place).is_some();
    insts.reverse();
    insts.retain(|&value| {
        if let Some(place) = Place::written_by(function, value) {
            let covers = |(later, _): &(Place, _)| {
                place
                    .distance_from(later)
                    .is_some_and(|at| at >= 0 && at + place.size <= later.size)
            };
            let is_unread =
                aliasing.private_object(function, &place).is_some_and(|it| !is_read_later(it));
            if is_unread || overwritten.iter().any(covers) {
                return false;
            }
            overwritten.truncate(MOST_PENDING);
            overwritten.insert(0, (place, last_guards.get(&value).map(|&(_, guard)| guard)));
        }
        if let Some(read) = Place::read_by(function, value) {
            overwritten.retain(|(place, _)| !aliasing.may_overlap(function, place, &read));
        }
        // The host sees the memory that a failure leaves behind.
        if matches!(function[value], Inst::Guard(..) | Inst::Poll(_) | Inst::Call(_)) {
            overwritten.retain(|(place, guard)| is_private(place) && *guard != Some(value));
        }
        true
    });
    insts.reverse();
    function[block].insts = insts;
}

/// For each of `insts` that depends on a guard among them, the last such guard and its position.
fn last_guards(function: &Function, insts: &[Value]) -> HashMap<Value, (usize, Value)> {
    let (mut last_guards, mut latest) = (HashMap::default(), None);
    for (position, &value) in insts.iter().enumerate() {
        let mut last = None;
        match function[value] {
            Inst::Guard(..) => last = Some(*latest.insert((position, value))),
            Inst::Anchor => last = latest,
            ref inst => inst.for_each_operand(|it| last = last.max(last_guards.get(&it).copied())),
        }
        last_guards.extend(last.map(|last| (value, last)));
    }
    last_guards
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::count;

    #[test]
    fn a_local_struct_needs_no_memory() {
        let source = "struct V { double x, y, z; };
            V add(V a, V b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
            double f(int n) { V p, v = {1, 2, 3}; for (int i = 0; i < n; i++) p = add(p, v); return p.y; }";
        assert_eq!(count(source, "frame"), 0);
    }

    #[test]
    fn a_store_that_a_trap_would_show_stays() {
        assert_eq!(count("int g; void f(int a) { g = 1; g = a; }", "store"), 1);
        assert_eq!(count("int g; void f(int a) { g = 1; g = 9 / a; }", "store"), 2);
    }
}
