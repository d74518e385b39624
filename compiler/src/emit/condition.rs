//! Conditions as jumps.

use super::Emitter;
use super::code::{Label, UNSET};
use crate::bytecode::{Instr, Operand, Reg};
use crate::check::tree::{Expr, ExprKind, Step};
use crate::scalar::{Class, Cond};

impl Emitter<'_> {
    /// Jumps to `label` if `condition` is `when`, and otherwise goes on.
    pub fn branch(&mut self, condition: &Expr, when: bool, label: Label) {
        self.code.set_span(condition.span);
        match &condition.kind {
            ExprKind::Constant(bits) if (*bits != 0) == when => self.code.go_to(label),
            ExprKind::Constant(_) => {}
            ExprKind::Not(inner) => self.branch(inner, !when, label),
            ExprKind::Chain(inner, steps) if steps.is_empty() => self.branch(inner, when, label),
            ExprKind::Sequence(parts) if let [effects @ .., last] = &parts[..] => {
                effects.iter().for_each(|effect| self.effect(effect));
                self.branch(last, when, label);
            }
            ExprKind::Logical { all, operands } => {
                // An operand that is not `all` decides the whole.
                let decided = if when == *all { self.code.new_label() } else { label };
                let (last, others) = operands.split_last().expect("`&&` and `||` have operands");
                for operand in others {
                    self.branch(operand, !all, decided);
                }
                self.branch(last, when, label);
                if decided != label {
                    self.code.bind(decided);
                }
            }
            _ => self.with_temporaries(|this| {
                let (cond, class, lhs, rhs) = this.comparison(condition);
                this.code.set_span(condition.span);
                this.compare_and_jump(
                    if when { cond } else { cond.negate(class) },
                    class,
                    lhs,
                    rhs,
                    label,
                );
            }),
        }
    }

    /// Evaluates `condition` up to its last comparison, or else compares it with zero.
    fn comparison(&mut self, condition: &Expr) -> (Cond, Class, Reg, Operand) {
        if let ExprKind::Chain(first, steps) = &condition.kind
            && let [before @ .., Step::Compare(cond, class, rhs)] = &steps[..]
        {
            let lhs = self.evaluate_steps(first, before);
            let lhs = self.keep(lhs, 1, rhs.assigns);
            return (*cond, *class, lhs, self.right_operand(rhs, *class));
        }
        (Cond::Ne, Class::I32, self.evaluate(condition), Operand::Imm(0))
    }

    /// Rewrites the comparison into one that has an opcode of its own, where there is one.
    pub fn compare_and_jump(
        &mut self,
        cond: Cond,
        class: Class,
        lhs: Reg,
        rhs: Operand,
        label: Label,
    ) {
        let (cond, lhs, rhs) = match (cond, rhs) {
            (_, Operand::Reg(rhs)) if cond.is_greater() => (cond.swap(), rhs, Operand::Reg(lhs)),
            (Cond::Le, Operand::Imm(imm)) if imm < i32::MAX => {
                (Cond::Lt, lhs, Operand::Imm(imm + 1))
            }
            (Cond::Gt, Operand::Imm(imm)) if imm < i32::MAX => {
                (Cond::Ge, lhs, Operand::Imm(imm + 1))
            }
            _ => (cond, lhs, rhs),
        };
        self.code.jump(&Instr::Branch { cond, class, lhs, rhs, target: UNSET }, &[label]);
    }

    /// Puts 1 or 0 into `dst`.
    pub fn condition_into(&mut self, condition: &Expr, dst: Reg) {
        let [fails, end] = [(); 2].map(|()| self.code.new_label());
        self.branch(condition, false, fails);
        self.push(Instr::Const { dst, class: Class::I32, bits: 1 });
        self.code.go_to(end);
        self.code.bind(fails);
        self.push(Instr::Const { dst, class: Class::I32, bits: 0 });
        self.code.bind(end);
    }

    /// Runs `emit` for the arm that is chosen.
    pub fn conditional(
        &mut self,
        arms: &[(Expr, Expr)],
        otherwise: &Expr,
        emit: impl Fn(&mut Self, &Expr),
    ) {
        let end = self.code.new_label();
        for (condition, value) in arms.iter().rev() {
            if matches!(&value.kind, ExprKind::Sequence(parts) if parts.is_empty()) {
                self.branch(condition, true, end);
                continue;
            }
            let next = self.code.new_label();
            self.branch(condition, false, next);
            emit(self, value);
            self.code.go_to(end);
            self.code.bind(next);
        }
        emit(self, otherwise);
        self.code.bind(end);
    }
}
