//! Loops that are sure to end soon. Those look for a request to stop only on their way in, which
//! leaves the C compiler free to unroll or vectorise them.

use foldhash::HashMap;

use crate::bytecode::{Instr, Operand, Pc};
use crate::scalar::{BinaryOp, Class, Cond};

/// Iterations times instructions. Even if each misses the cache, that is under two milliseconds.
const MOST_UNWATCHED: i64 = 1 << 14;

/// Whether the loop `body[header..=last]` counts from one constant up to another nearby.
/// `ways_in` says how many jumps and handlers lead to each label.
pub fn is_short(
    body: &[(Pc, Instr)],
    header: usize,
    last: usize,
    ways_in: &HashMap<Pc, usize>,
) -> bool {
    let [
        ..,
        (_, Instr::Const { dst: counter, class: Class::I32, bits: start }),
        (guard, Instr::Branch { .. }),
    ] = body[..header]
    else {
        return false;
    };
    let [
        ref iteration @ ..,
        (_, Instr::Binary { op: BinaryOp::Add, dst, lhs, rhs: Operand::Imm(step @ 1..), .. }),
        (
            test,
            Instr::Branch {
                cond: Cond::Lt | Cond::Le, lhs: tested, rhs: Operand::Imm(end), ..
            },
        ),
    ] = body[header..=last]
    else {
        return false;
    };
    let is_quick = |(pc, instr): &(Pc, Instr)| {
        use Instr::{Call, CallHost, Copy, Math, Zero};
        !matches!(instr, Call { .. } | CallHost { .. } | Math { .. } | Copy { .. } | Zero { .. })
            && instr.targets().iter().all(|target| target > pc)
            && instr.destinations().all(|written| written != counter)
    };
    let (start, end, step) = (start as i64, i64::from(end), i64::from(step));
    [dst, lhs, tested] == [counter; 3]
        && !ways_in.contains_key(&guard)
        && !ways_in.contains_key(&test)
        && ways_in[&body[header].0] == 1
        && start.max(end) + step <= i32::MAX.into()
        && ((end - start).max(0) / step + 1) * (iteration.len() as i64 + 2) <= MOST_UNWATCHED
        && iteration.iter().all(is_quick)
}
