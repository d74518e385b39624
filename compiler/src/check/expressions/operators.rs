//! Prefix and infix operators.

use crate::check::Checker;
use crate::check::expressions::convert::{convert, integer_range, number_class};
use crate::check::tree::{Expr, ExprKind, Step};
use crate::check::types::{Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::scalar::{BinaryOp, Class, Cond, UnaryOp};
use crate::source::Span;
use crate::syntax::ast::{self, InfixOp, PrefixOp};

/// `lhs op rhs`, computed in `ty`.
pub fn arithmetic(op: BinaryOp, lhs: Expr, rhs: Expr, ty: TypeId) -> Expr {
    let op = match op {
        _ if !ty.is_unsigned() => op,
        BinaryOp::Div => BinaryOp::DivU,
        BinaryOp::Rem => BinaryOp::RemU,
        BinaryOp::Shr => BinaryOp::ShrU,
        BinaryOp::Min => BinaryOp::MinU,
        BinaryOp::Max => BinaryOp::MaxU,
        _ => op,
    };
    let span = lhs.span.to(rhs.span);
    convert(lhs, ty).then(Step::Binary(op, number_class(ty), convert(rhs, ty), span), ty)
}

/// `!condition`
pub fn not(condition: Expr) -> Expr {
    let span = condition.span;
    match condition.bits() {
        Some(bits) => Expr::constant(bits ^ 1, condition.ty, span),
        None => Expr::new(ExprKind::Not(Box::new(condition)), TypeId::BOOL, span),
    }
}

/// `lhs && rhs` if `all`, otherwise `lhs || rhs`, for two conditions.
fn logical(all: bool, lhs: Expr, rhs: Expr) -> Expr {
    let (span, assigns) = (lhs.span, lhs.assigns || rhs.assigns);
    let operands = match lhs.kind {
        _ if lhs.is_error() || rhs.is_error() => return Expr::error(span),
        ExprKind::Constant(bits) if (bits == 1) == all => return rhs.retyped(TypeId::BOOL),
        ExprKind::Constant(_) => return lhs,
        ExprKind::Logical { all: same, mut operands } if same == all => {
            operands.push(rhs);
            operands
        }
        _ => vec![lhs, rhs],
    };
    Expr { kind: ExprKind::Logical { all, operands }, ty: TypeId::BOOL, span, assigns }
}

impl<'s> Checker<'_, 's> {
    pub fn prefix(&mut self, op: PrefixOp, operand: &ast::Expr<'s>, span: Span) -> Expr {
        let value = match op {
            PrefixOp::AddressOf => self.operand(operand),
            PrefixOp::Not => self.tested_value(operand),
            _ => match self.lent_value(operand) {
                value if op == PrefixOp::Deref && self.is_viewed_pointer(&value) => {
                    return self.viewed_target(value);
                }
                value => self.settle(value),
            },
        };
        let ty = value.ty.promoted();
        match op {
            _ if self.types.is_user_defined(value.ty) => self.overloaded_prefix(op, value, span),
            PrefixOp::AddressOf => self.address_of(value, span),
            PrefixOp::Deref => self.dereference(value, span),
            PrefixOp::Not => not(self.truth(value)),
            _ if value.is_error() => value,
            PrefixOp::Plus if ty.is_number() => convert(value, ty).retyped(ty),
            PrefixOp::Negate if ty.is_number() => {
                convert(value, ty).then(Step::Unary(UnaryOp::negate(number_class(ty))), ty)
            }
            PrefixOp::Complement if ty.is_integer() => {
                arithmetic(BinaryOp::Xor, value, Expr::constant(u64::MAX, ty, span), ty)
            }
            PrefixOp::Plus | PrefixOp::Negate | PrefixOp::Complement => {
                let message = format!("this operator does not apply to {}", self.quote(value.ty));
                self.refuse(Diagnostic::error(span, message))
            }
        }
    }

    pub fn infix(&mut self, op: InfixOp, lhs: Expr, rhs: Expr) -> Expr {
        let span = lhs.span.to(rhs.span);
        let result = match op {
            _ if lhs.is_error() || rhs.is_error() => Expr::error(span),
            InfixOp::And | InfixOp::Or => {
                logical(op == InfixOp::And, self.truth(lhs), self.truth(rhs))
            }
            _ if self.types.is_user_defined(lhs.ty) || self.types.is_user_defined(rhs.ty) => {
                self.overloaded_infix(op, lhs, rhs)
            }
            InfixOp::Eq if self.is_collection(lhs.ty) && lhs.ty == rhs.ty => self.equal(lhs, rhs),
            InfixOp::Ne if self.is_collection(lhs.ty) && lhs.ty == rhs.ty => {
                not(self.equal(lhs, rhs))
            }
            InfixOp::Eq => self.compare(op, Cond::Eq, lhs, rhs),
            InfixOp::Ne => self.compare(op, Cond::Ne, lhs, rhs),
            InfixOp::Lt => self.compare(op, Cond::Lt, lhs, rhs),
            InfixOp::Le => self.compare(op, Cond::Le, lhs, rhs),
            InfixOp::Gt => self.compare(op, Cond::Gt, lhs, rhs),
            InfixOp::Ge => self.compare(op, Cond::Ge, lhs, rhs),
            InfixOp::Add if self.is_concatenation(&lhs, &rhs) => self.concatenate(vec![lhs, rhs]),
            InfixOp::Add => self.compute(op, BinaryOp::Add, lhs, rhs),
            InfixOp::Sub => self.compute(op, BinaryOp::Sub, lhs, rhs),
            InfixOp::Mul => self.compute(op, BinaryOp::Mul, lhs, rhs),
            InfixOp::Div => self.compute(op, BinaryOp::Div, lhs, rhs),
            InfixOp::Rem => self.compute(op, BinaryOp::Rem, lhs, rhs),
            InfixOp::Shl => self.compute(op, BinaryOp::Shl, lhs, rhs),
            InfixOp::Shr => self.compute(op, BinaryOp::Shr, lhs, rhs),
            InfixOp::BitAnd => self.compute(op, BinaryOp::And, lhs, rhs),
            InfixOp::BitOr => self.compute(op, BinaryOp::Or, lhs, rhs),
            InfixOp::BitXor => self.compute(op, BinaryOp::Xor, lhs, rhs),
        };
        result.at(span)
    }

    fn compute(&mut self, written: InfixOp, op: BinaryOp, lhs: Expr, rhs: Expr) -> Expr {
        let ty = match op {
            BinaryOp::Shl | BinaryOp::Shr if rhs.ty.is_integer() => lhs.ty.promoted(),
            _ => lhs.ty.common(rhs.ty),
        };
        if !(lhs.ty.is_number() && rhs.ty.is_number() && op.applies_to(number_class(ty))) {
            return self.refuse(self.inapplicable(written, &lhs, &rhs));
        }
        if op.traps_on_zero(number_class(ty))
            && rhs.bits() == Some(0)
            && !self.context.is_unevaluated
        {
            self.report(
                Diagnostic::warning(rhs.span, "division by zero").label("this fails if it runs"),
            );
        }
        let is_bitwise = matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor);
        match is_bitwise && lhs.ty == TypeId::BOOL && rhs.ty == TypeId::BOOL {
            true => arithmetic(op, lhs, rhs, TypeId::BOOL),
            false => arithmetic(op, lhs, rhs, ty),
        }
    }

    fn compare(&mut self, written: InfixOp, cond: Cond, lhs: Expr, rhs: Expr) -> Expr {
        if self.refuse_mixed_enums(lhs.ty, rhs.ty, lhs.span.to(rhs.span)) {
            return Expr::error(lhs.span);
        }
        if lhs.ty.is_number() && rhs.ty.is_number() {
            let ty = self.comparison_type(&lhs, &rhs);
            let cond = if ty.is_unsigned() { cond.toggle_suffix() } else { cond };
            let step = Step::Compare(cond, number_class(ty), convert(rhs, ty));
            return convert(lhs, ty).then(step, TypeId::BOOL);
        }
        if lhs.ty.is_text() && rhs.ty.is_text() {
            return self.compare_text(cond, lhs, rhs);
        }
        let is_pointer =
            |value: &Expr| self.types.is_pointer(value.ty) || value.integer() == Some(0);
        if !(matches!(cond, Cond::Eq | Cond::Ne) && is_pointer(&lhs) && is_pointer(&rhs)) {
            return self.refuse(self.inapplicable(written, &lhs, &rhs));
        }
        let (lhs, rhs) = self.unify(lhs, rhs);
        lhs.then(Step::Compare(cond, Class::Ptr, rhs), TypeId::BOOL)
    }

    /// The type in which two numbers are compared. Refuses to turn a negative one unsigned.
    pub fn comparison_type(&mut self, lhs: &Expr, rhs: &Expr) -> TypeId {
        let ty = lhs.ty.common(rhs.ty);
        let may_turn = |value: &Expr| value.bits().is_none() && *integer_range(value).start() < 0;
        for (signed, other) in [(lhs, rhs), (rhs, lhs)] {
            if ty.is_unsigned() && may_turn(signed) {
                self.report(
                    Diagnostic::error(
                        signed.span,
                        "this comparison would turn a negative value unsigned",
                    )
                    .label(format!("this is {}", self.quote(signed.ty)))
                    .related(other.span, format!("this is {}", self.quote(other.ty)))
                    .help("cast one side to the other's type; `len(array)` is already an `int`"),
                );
            }
        }
        ty
    }

    fn inapplicable(&self, op: InfixOp, lhs: &Expr, rhs: &Expr) -> Diagnostic {
        let (left, right) = (self.quote(lhs.ty), self.quote(rhs.ty));
        let error = Diagnostic::error(
            lhs.span.to(rhs.span),
            format!("`{op}` does not apply to {left} and {right}"),
        );
        let either =
            |test: fn(Type) -> bool| test(self.types.get(lhs.ty)) || test(self.types.get(rhs.ty));
        let points = either(|ty| matches!(ty, Type::Pointer(_) | Type::Array(..) | Type::Span(_)));
        match op {
            InfixOp::Add | InfixOp::Sub if points => error.help(
                "there is no pointer arithmetic: write `values[i]`, `&values[i]` or `values.slice(i, end)`",
            ),
            InfixOp::Rem if either(|ty| matches!(ty, Type::Float | Type::Double)) => {
                error.help("write `fmod(a, b)`")
            }
            InfixOp::BitXor if either(|ty| matches!(ty, Type::Float | Type::Double)) => {
                error.help("for a power, write `pow(a, b)`")
            }
            InfixOp::Eq | InfixOp::Ne if either(|ty| matches!(ty, Type::List(_) | Type::Map(..))) => {
                error.help("a list or a map is never null, and is compared only with another of its type")
            }
            _ => error,
        }
    }
}
