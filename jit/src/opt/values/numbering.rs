//! Value numbering: computes each pure value once, and drops tests whose outcome is known.
//!
//! Every instruction goes through [`super::simplify`] first. A test is known in the blocks that a
//! guard or a branch on it dominates, and the proof of that one stands in for the one that is dropped.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashMapExt};

use super::simplify::{Decided, Simplified};
use crate::ir::{Block, Dominators, Function, Inst, Proof, Terminator, Test, Value, Values};

pub struct Numbering<'a> {
    pub function: &'a mut Function,
    dominators: Dominators,
    block: Block,
    /// By the hash of the instruction, which keeps the table small. Only the latest of each is kept:
    /// in this order of blocks, an older one never serves again.
    computed: HashMap<u32, (Value, Block)>,
    /// Where each test is known from: a guard in that block, or else the edge that leads there.
    holds: HashMap<Test, (Block, Option<Proof>)>,
    replacements: Vec<Option<Value>>,
    has_dropped_an_edge: bool,
}

pub fn run(function: &mut Function) {
    let dominators = Dominators::new(function, &function.predecessors());
    let order = dominators.preorder(function);
    let mut is_reached = vec![false; function.block_count()];
    is_reached[Block::ENTRY.index()] = true;
    let mut branched_on: Vec<Option<Test>> = vec![None; function.block_count()];
    let mut numbering = Numbering {
        dominators,
        block: Block::ENTRY,
        computed: HashMap::with_capacity(function.insts_of(&function.order).count()),
        holds: HashMap::default(),
        replacements: vec![None; function.value_count()],
        has_dropped_an_edge: false,
        function,
    };

    for block in order {
        if !is_reached[block.index()] {
            continue;
        }
        numbering.block = block;
        if let Some(test) = branched_on[block.index()] {
            numbering.holds.insert(test, (block, None));
        }
        let insts = &mut numbering.function[block].insts;
        for value in std::mem::replace(insts, Vec::with_capacity(insts.len())) {
            numbering.visit(value);
        }
        let terminator = numbering.terminator();
        if let Terminator::Branch(test, [then, otherwise]) = terminator {
            branched_on[then.index()] = Some(test);
            branched_on[otherwise.index()] = Some(test.negate());
        }
        for successor in terminator.successors() {
            is_reached[successor.index()] = true;
        }
        numbering.function[block].terminator = terminator;
    }
    if numbering.has_dropped_an_edge {
        function.lay_out();
    }
}

/// What decides whether two instructions are the same. Any proof that a number is not negative serves
/// as well as another, whereas that of an address also says how much of its object lies there.
fn identity(inst: &Inst) -> Cow<'_, Inst> {
    match *inst {
        Inst::Widen(narrow, _) => Cow::Owned(Inst::Widen(narrow, Proof::ALWAYS)),
        _ => Cow::Borrowed(inst),
    }
}

impl Numbering<'_> {
    /// The value of a new pure instruction, at the current point.
    pub fn add(&mut self, inst: Inst) -> Value {
        self.number(inst, None)
    }

    fn replaced(&self, value: Value) -> Value {
        self.replacements[value.index()].unwrap_or(value)
    }

    fn visit(&mut self, value: Value) {
        let mut inst = std::mem::replace(&mut self.function[value], Inst::Removed);
        inst.map_operands(|operand| self.replaced(operand));
        if self.function[self.block].has_vectors && self.function.lanes.contains_key(&value) {
            self.function[value] = inst;
            return self.function[self.block].insts.push(value);
        }
        if let Inst::Guard(test, _) = &mut inst {
            match self.decide(*test) {
                Decided::Known(true, proof) => {
                    self.replacements[value.index()] = Some(proof.0);
                    return;
                }
                Decided::Known(false, _) => {}
                Decided::Depends(simpler) => *test = simpler,
            }
            self.holds.insert(*test, (self.block, Some(Proof(value))));
        }
        self.replacements[value.index()] = Some(self.number(inst, Some(value)));
    }

    /// Simplifies `inst`, and finds its value or else appends it, under its `old` name if it has one.
    fn number(&mut self, inst: Inst, old: Option<Value>) -> Value {
        let inst = match self.simplify(inst) {
            Simplified::To(value) => return value,
            Simplified::Keep(inst) => inst,
        };
        let key = inst.is_pure().then(|| FixedState::default().hash_one(identity(&inst)) as u32);
        if let Some(&(value, home)) = key.and_then(|key| self.computed.get(&key))
            && identity(&self.function[value]) == identity(&inst)
            && self.dominators.dominates(home, self.block)
        {
            return value;
        }
        let value = match old {
            Some(value) => {
                self.function[value] = inst;
                value
            }
            None => self.function.create(inst),
        };
        self.function[self.block].insts.push(value);
        self.computed.extend(key.map(|key| (key, (value, self.block))));
        value
    }

    pub fn decide(&mut self, test: Test) -> Decided {
        let decided = self.simplify_test(test);
        let Decided::Depends(test) = decided else { return decided };
        let source = |test: Test| {
            let mut sources = [test, test.swap()].into_iter().filter_map(|it| self.holds.get(&it));
            sources.find(|(home, _)| self.dominators.dominates(*home, self.block)).copied()
        };
        let known = source(test).map(|source| (true, source));
        let Some((holds, (home, guard))) = known.or_else(|| Some((false, source(test.negate())?)))
        else {
            return decided;
        };
        Decided::Known(holds, guard.unwrap_or_else(|| self.function.edge_proof(home)))
    }

    fn terminator(&mut self) -> Terminator {
        let mut terminator = std::mem::take(&mut self.function[self.block].terminator);
        terminator.map_operands(|operand| self.replaced(operand));
        match terminator {
            Terminator::Branch(test, targets) => match self.decide(test) {
                Decided::Known(holds, proof) => {
                    let target = targets[usize::from(!holds)];
                    if let Some(Proof(edge)) = self.function[target].edge.take() {
                        self.replacements[edge.index()] = Some(proof.0);
                    }
                    self.only(target)
                }
                Decided::Depends(test) => Terminator::Branch(test, targets),
            },
            Terminator::Switch { index, table, targets } => match self.function.bits(index) {
                Some(index) => {
                    let entry = table.get(index as usize).map(|&entry| entry as usize);
                    self.only(targets[entry.unwrap_or(targets.len() - 1)])
                }
                None => Terminator::Switch { index, table, targets },
            },
            other => other,
        }
    }

    fn only(&mut self, target: Block) -> Terminator {
        self.has_dropped_an_edge = true;
        Terminator::Jump(target, Values::new())
    }
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::count;

    #[test]
    fn a_repeated_computation_is_done_once() {
        assert_eq!(count("double f(double a, double b) { return a * b + a * b; }", "mul"), 1);
    }

    #[test]
    fn a_value_from_one_arm_does_not_serve_the_other() {
        assert_eq!(
            count("int f(int a, int b) { if (a) return a * b; return a * b + 1; }", "mul"),
            2
        );
    }

    #[test]
    fn a_check_is_not_repeated() {
        assert_eq!(count("void f(int v[], int i) { v[i] = v[i] + 1; }", "guard"), 1);
        let tested = "struct P { int x; }; int f(P *p) { return p ? p->x : 0; }";
        assert_eq!(count(tested, "guard"), 0);
    }
}
