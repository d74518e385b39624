//! Computes values of a nest again, somewhere else, for other values of its counters.

use foldhash::HashMap;

use super::body::Body;
use crate::ir::{Block, Function, Inst, Loop, Nest, Proof, Value};

#[derive(Clone)]
pub struct Copier<'a> {
    nest: &'a Nest,
    /// What is defined outside it stays as it is.
    of: &'a Loop,
    pub values: HashMap<Value, Value>,
    /// It stands for every guard, all of which have been tested by then.
    pub checked: Proof,
}

impl<'a> Copier<'a> {
    /// For the present outer iteration, and the first inner one.
    pub fn at_inner_loop(body: &Body<'a>, checked: Proof) -> Copier<'a> {
        let values = HashMap::from_iter([(body.inner_counter.param, body.inner_counter.start)]);
        Copier { nest: body.nest, of: body.inner, values, checked }
    }

    /// For the outer iteration whose counter is `counter`, and the first inner one. `fixed` has all
    /// that never varies.
    pub fn at_outer(
        body: &Body<'a>,
        fixed: &HashMap<Value, Value>,
        counter: Value,
        checked: Proof,
    ) -> Copier<'a> {
        let mut copier = Copier { of: body.outer, ..Copier::at_inner_loop(body, checked) };
        copier.values.extend(fixed);
        copier.values.insert(body.outer_counter, counter);
        copier
    }

    /// The recursion is bounded by the size of the outer loop.
    pub fn copy(&mut self, function: &mut Function, block: Block, value: Value) -> Value {
        match function[value] {
            _ if let Some(&known) = self.values.get(&value) => return known,
            ref inst if inst.is_floating() || self.nest.is_invariant(self.of, value) => {
                return value;
            }
            Inst::Guard(..) | Inst::Anchor | Inst::Edge => return self.checked.0,
            _ => {}
        }
        let mut inst = function[value].clone();
        inst.map_operands(|operand| self.copy(function, block, operand));
        let copy = function.create_like(value, inst);
        function[block].insts.push(copy);
        self.values.insert(value, copy);
        copy
    }
}
