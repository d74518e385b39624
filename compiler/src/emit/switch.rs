//! `switch`: a table where the cases are dense, a binary search where they are not.

use super::Emitter;
use super::code::{Label, UNSET};
use crate::bytecode::{Instr, Reg};
use crate::check::tree::Switch;
use crate::scalar::{BinaryOp, Class, Cond};

/// Up to this many cases are tested one by one.
const FEW: usize = 3;

/// A table may have this many entries for each case.
const TABLE_SLACK: u64 = 4;

#[derive(Clone, Copy)]
struct Scrutinee {
    reg: Reg,
    class: Class,
    default: Label,
}

impl Emitter<'_> {
    pub fn switch(&mut self, switch: &Switch) {
        self.in_scope(|this, outer| this.switch_in_scope(switch, outer));
    }

    fn switch_in_scope(&mut self, switch: &Switch, outer: usize) {
        let end = self.code.new_label();
        let sections: Vec<_> = switch.sections.iter().map(|_| self.code.new_label()).collect();
        let cases: Vec<_> = switch.cases.iter().map(|&(value, at)| (value, sections[at])).collect();
        self.with_temporaries(|this| {
            let reg = this.evaluate_before(&switch.value, !switch.defaults.is_empty());
            this.statements_in_scope(&switch.defaults, outer);
            let default = switch.default.map_or(end, |at| sections[at]);
            this.dispatch(
                Scrutinee { reg, class: this.types.class(switch.value.ty), default },
                &cases,
            );
        });

        self.break_labels.push(end);
        for (statements, &label) in switch.sections.iter().zip(&sections) {
            self.code.bind(label);
            self.statements(statements);
        }
        self.break_labels.pop();
        self.code.bind(end);
    }

    fn dispatch(&mut self, on: Scrutinee, cases: &[(i64, Label)]) {
        match *cases {
            _ if cases.len() <= FEW => {
                for &(value, label) in cases {
                    self.test_case(on, Cond::Eq, value, label);
                }
            }
            [(low, _), .., (high, _)] if high.abs_diff(low) < TABLE_SLACK * cases.len() as u64 => {
                let mut labels = vec![on.default; high.abs_diff(low) as usize + 1];
                for &(value, label) in cases {
                    labels[value.abs_diff(low) as usize] = label;
                }
                self.with_temporaries(|this| this.table(on, low, &labels));
            }
            _ => {
                let (lower, upper) = cases.split_at(cases.len() / 2);
                let upper_half = self.code.new_label();
                self.test_case(on, Cond::Ge, upper[0].0, upper_half);
                self.dispatch(on, lower);
                self.code.bind(upper_half);
                self.dispatch(on, upper);
            }
        }
        self.code.go_to(on.default);
    }

    fn table(&mut self, on: Scrutinee, low: i64, labels: &[Label]) {
        let mut index = on.reg;
        if low != 0 {
            index = self.frame.temporaries(1);
            let rhs = self.constant_operand(on.class, low as u64);
            self.binary(BinaryOp::Sub, on.class, index, on.reg, rhs);
        }
        self.code.jump(&Instr::Switch { index, targets: vec![UNSET; labels.len()] }, labels);
    }

    fn test_case(&mut self, on: Scrutinee, cond: Cond, value: i64, label: Label) {
        self.with_temporaries(|this| {
            let rhs = this.constant_operand(on.class, value as u64);
            this.compare_and_jump(cond, on.class, on.reg, rhs, label);
        });
    }
}
