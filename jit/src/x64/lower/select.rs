//! A choice between two values, without a branch where the machine has a way.

use dsvm_compiler::scalar::{Class, Cond};

use super::vector::{Shape, predicate};
use super::{Lowering, is_wide};
use crate::ir::{Test, Value};
use crate::x64::encode;
use crate::x64::inst::{Inst, Source};

impl Lowering<'_> {
    pub fn select(
        &mut self,
        test: Test,
        class: Class,
        values @ [then, otherwise]: [Value; 2],
        value: Value,
    ) {
        if class.is_float() && test.class == class {
            // `a < b ? a : b` is just what `minsd` does, with NaNs and zeros too.
            let forms = [(test, values), (test.negate(), [otherwise, then])];
            let mut forms = forms
                .into_iter()
                .flat_map(|(test, values)| [(test, values), (test.swap(), values)]);
            let is_extreme = |(test, values): &(Test, [Value; 2])| {
                matches!(test.cond, Cond::Lt | Cond::Gt) && [test.lhs, test.rhs] == *values
            };
            if let Some((test, [lhs, rhs])) = forms.find(is_extreme) {
                let opcode = if test.cond == Cond::Lt { encode::FMIN } else { encode::FMAX };
                let inst = self.float_operation(opcode.scalar(is_wide(class)), lhs, rhs, value);
                return self.push(inst);
            }
            if self.has_avx2() {
                let (shape, lhs, rhs) =
                    (Shape::lowest_lane(class), self.reg(test.lhs), self.reg(test.rhs));
                let mask = self.compare_floats(shape, predicate(test.cond), lhs, Source::Reg(rhs));
                let values = values.map(|value| self.reg(value));
                let chosen = self.blend(shape, mask, values);
                return self.name(value, chosen);
            }
        }
        // The value that is overwritten had better be one that nothing else needs.
        let is_swapped = self.is_last_use(then) && !self.is_last_use(otherwise);
        let (test, [chosen, lhs]) =
            if is_swapped { (test.negate(), [otherwise, then]) } else { (test, values) };
        let (lhs, chosen) = (self.reg(lhs), self.reg(chosen));
        let inst = Inst::Select { test: self.test(test), dst: self.output(value), lhs, chosen };
        self.push(inst);
    }
}
