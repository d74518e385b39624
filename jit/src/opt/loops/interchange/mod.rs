//! Loop interchange, for a nest whose inner loop sums in order or walks down a column.
//!
//! The inner loops of many outer iterations run together, ahead of their turn, and leave their totals in
//! the frame. The outer loop stays as it is, and takes each iteration's totals from there. So every
//! total keeps its own order, and so does every effect. Running ahead only reads, and tests before it show
//! that no check can fail, and that nothing which it reads is stored meanwhile. Otherwise the inner loop runs.

mod body;
mod checks;
mod copier;
mod linear;
mod plan;
mod sweeps;

use dsvm_compiler::bytecode::{MemKind, Region};
use dsvm_compiler::scalar::BinaryOp::Add;
use dsvm_compiler::scalar::{Class, Cond};

use self::copier::Copier;
use self::plan::Plan;
use self::sweeps::{Columns, Sweeps};
use super::exits;
use super::prologue::Prologue;
use crate::ir::{Address, Block, Function, Inst, Nest, Terminator, Value, Values};
use crate::opt::memory::Aliasing;

/// It bounds the time to compile a function of many nests.
const MOST_NESTS: usize = 8;

/// Returns whether it found such a nest.
pub fn run(function: &mut Function) -> bool {
    // The collector would take what earlier calls have left in the columns for addresses.
    if !function.frame.roots.is_empty() && function.has_calls(&function.order) {
        return false;
    }
    let (nest, aliasing) = (Nest::new(function), Aliasing::new(function));
    let chosen =
        nest.loops.iter().rev().filter(|of| Plan::new(function, &nest, &aliasing, of).is_some());
    let headers: Vec<Block> = chosen.take(MOST_NESTS).map(|of| of.header).collect();
    if headers.is_empty() {
        return false;
    }
    // None of these nests lies in another, so they can share their memory.
    let memory = Memory::new(function);
    for header in headers {
        // The last change has renamed what leaves its loop, so each nest is planned afresh.
        let (nest, aliasing) = (Nest::new(function), Aliasing::new(function));
        let inner = nest.loop_at(header).expect("no loop is removed");
        if let Some(plan) = Plan::new(function, &nest, &aliasing, inner) {
            exits::close(function, &nest, &[header]);
            let exit = exits::exits(function, &nest, inner)[0];
            if function.arguments(exit).iter().all(|&it| plan.body.is_known_afterwards(it)) {
                interchange(function, &plan, exit, memory);
                function.lay_out();
            }
        }
    }
    true
}

#[derive(Clone, Copy)]
struct Memory {
    /// How many outer iterations have their totals in the columns, and how many of those have taken them.
    filled: Address,
    taken: Address,
    /// An offset in the frame.
    columns: u32,
}

impl Memory {
    fn new(function: &mut Function) -> Memory {
        let [counts, columns] = [16, Columns::BYTES].map(|bytes| function.frame.add_object(bytes));
        let [filled, taken] =
            [counts, counts + 8].map(|at| Address::of(function.region(Region::Frame, at)));
        Memory { filled, taken, columns }
    }
}

fn interchange(function: &mut Function, plan: &Plan<'_>, exit: Block, memory: Memory) {
    let (outer, inner, zero) = (plan.body.outer, plan.body.inner, function.constant(Class::I64, 0));
    for count in [memory.filled, memory.taken] {
        function.append(outer.preheader, Inst::Store(MemKind::I64, count, zero));
    }
    let [plain, ready, empty, take] = [(); 4].map(|()| function.new_block());
    function[plain].terminator = std::mem::take(&mut function[inner.preheader].terminator);
    let [taken, filled] = [memory.taken, memory.filled]
        .map(|at| function.append(inner.preheader, Inst::Load(MemKind::I64, at)));
    function[inner.preheader].terminator =
        Terminator::Branch(function.test(Cond::Lt, taken, filled), [ready, empty]);
    function[ready].terminator = Terminator::Jump(take, Values::from_elem(taken, 1));

    let columns = Columns::new(function, plan, memory.columns);
    let checked = checks::require(
        Prologue::new(function, empty, (plain, Values::new())),
        plan,
        columns.length,
    );
    let done = Sweeps { function, plan, checked: &checked, columns: &columns }.fill();
    function.append(done, Inst::Store(MemKind::I64, memory.filled, checked.outer_count));
    function[done].terminator = Terminator::Jump(take, Values::from_elem(zero, 1));

    let row = function.append_param(take, Class::I64);
    let next = function.append_with(take, Add, row, 1);
    function.append(take, Inst::Store(MemKind::I64, memory.taken, next));
    function[take].terminator = function[exit].terminator.clone();
    take_totals(function, plan, &columns, take, row);
}

/// Has `block` store and pass on what the inner loop would have, in its last iteration.
fn take_totals(
    function: &mut Function,
    plan: &Plan<'_>,
    columns: &Columns,
    block: Block,
    row: Value,
) {
    let (body, here) = (&plan.body, function.append_anchor(block));
    let mut copier = Copier::at_inner_loop(body, here);
    for (column, total) in body.totals.iter().enumerate() {
        let last = columns.load(function, block, column, row, here);
        copier.values.insert(total.next, last);
    }
    for &store in &body.stores {
        copier.copy(function, block, store);
    }
    let mut jump = std::mem::take(&mut function[block].terminator);
    jump.map_operands(|operand| copier.copy(function, block, operand));
    function[block].terminator = jump;
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::vectorized;

    fn listing(outer_body: &str) -> String {
        vectorized(&format!(
            "int g(int n) {{ return n < 2 ? n : g(n - 1) * g(n - 2); }}
            double f(int n, int m, double a[][64], double flat[], double x[], double y[], int costs[][64], int w[]) {{
                double best; for (int j = 0; j < n; j++) {{ double s; int t; {outer_body} }} return best;
            }}"
        ))
    }

    #[test]
    fn neighbouring_totals_share_a_vector() {
        for body in [
            "for (int k = 0; k < m; k++) s += x[k] * a[k][j]; y[j] = s;",
            "y[j] = 0; for (int k = 0; k < m; k++) y[j] += x[k] * flat[k * n + j]; y[j] /= m;",
            "for (int k = 0; k < m; k++) s += x[j + k] * a[0][k]; if (s > best) best = s;",
            "for (int k = 0; k < m; k++) s += 1 / (x[2 * j] - x[k]); y[j] = s;",
            "for (int k = 0; k < m; k++) t = max(t, costs[k][j]); w[j] = t;",
        ] {
            let text = listing(body);
            assert!(
                text.contains("frame") && (text.contains("x4 =") || text.contains("x8 =")),
                "{body}\n{text}"
            );
        }
    }

    #[test]
    fn the_sums_of_rows_run_side_by_side() {
        let text = listing("for (int k = 0; k < m; k++) y[j] += a[j][k] * x[k];");
        assert!(text.split("\n  b").any(|block| block.matches("f64 = mul").count() == 4), "{text}");
    }

    #[test]
    fn an_iteration_that_may_not_come_or_needs_an_earlier_one_waits() {
        for body in [
            "for (int k = 0; k < m; k++) s += a[j][k]; if (s > 9) break;",
            "if (w[j]) for (int k = 0; k < m; k++) s += a[j][k]; y[j] = s;",
            "s = y[j]; y[j] = 0; for (int k = 0; k < m; k++) s += a[j][k]; x[j] = s;",
            "for (int k = 0; k < m; k++) best += a[j][k];",
            "for (int k = 0; k < m; k++) y[0] += a[j][k];",
            "for (int k = 0; k < j; k++) y[j] += a[j][k];",
            "for (int k = 0; k < m; k++) y[j] += a[j][w[k]];",
            "for (int k = 0; k < m; k++) y[j] += a[j][k]; g(j);",
        ] {
            assert!(!listing(body).contains("frame"), "{body}");
        }
    }
}
