//! Expressions: literals, assignments, conditionals, casts and `sizeof`.

pub mod convert;
mod initializer;
mod names;
pub mod operators;
mod overloaded;
mod place;
mod references;

use self::convert::convert;
use crate::check::Checker;
use crate::check::functions::Argument;
use crate::check::names::Symbol;
use crate::check::tree::{Expr, ExprKind, Place, Root};
use crate::check::types::resolve::Declared;
use crate::check::types::{Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::scalar::from_f32;
use crate::source::Span;
use crate::syntax::ast::{self, BaseKind, InfixOp, Literal, Name, PrefixOp};

impl<'s> Checker<'_, 's> {
    /// Checks `expr` for its value. A constant variable gives its constant.
    pub fn value(&mut self, expr: &ast::Expr<'s>) -> Expr {
        let value = self.lent_value(expr);
        self.settle(value)
    }

    /// The same, for a caller that can work on a view or on a place that may move.
    pub fn lent_value(&mut self, expr: &ast::Expr<'s>) -> Expr {
        match expr.kind {
            ast::ExprKind::Name(text) => self.name(Name { text, span: expr.span }, true),
            ast::ExprKind::Path(path) => self
                .path_value(path, true, expr.span)
                .unwrap_or_else(|| Expr::error(expr.span))
                .at(expr.span),
            _ => self.lent_operand(expr),
        }
    }

    /// Checks `expr` for a value that is only tested.
    pub fn tested_value(&mut self, expr: &ast::Expr<'s>) -> Expr {
        let value = self.lent_value(expr);
        self.settle_for_test(value)
    }

    /// Checks `expr` as a condition.
    pub fn condition(&mut self, expr: &ast::Expr<'s>) -> Expr {
        self.warn_if_assignment(expr);
        let value = self.tested_value(expr);
        self.truth(value)
    }

    /// The value of `expr`, which `what` needs to be an integer constant.
    pub fn integer_constant(&mut self, expr: &ast::Expr<'s>, what: &str) -> Option<i128> {
        let value = self.value(expr);
        self.require_integer_constant(&value, what)
    }

    pub fn require_integer_constant(&mut self, value: &Expr, what: &str) -> Option<i128> {
        if value.integer().is_none() && !value.is_error() {
            let help = "use a literal, an enum, or a `const` integer whose initialiser is constant";
            let message = format!("{what} must be an integer constant");
            self.report(Diagnostic::error(value.span, message).help(help));
        }
        value.integer()
    }

    /// Checks `expr`, leaving it a place if it is one.
    pub fn operand(&mut self, expr: &ast::Expr<'s>) -> Expr {
        let operand = self.lent_operand(expr);
        self.settle(operand)
    }

    /// The same, for a caller that can work on a view or on a place that may move.
    pub fn lent_operand(&mut self, expr: &ast::Expr<'s>) -> Expr {
        let checked = self.deeper(expr.span, |this| this.unnested(&expr.kind, expr.span));
        let checked = checked.unwrap_or_else(|| Expr::error(expr.span));
        self.note_type(checked.ty);
        checked.at(expr.span)
    }

    fn unnested(&mut self, kind: &ast::ExprKind<'s>, span: Span) -> Expr {
        match kind {
            ast::ExprKind::Literal(literal) => self.literal(literal, span),
            ast::ExprKind::Name(text) => self.name(Name { text, span }, false),
            ast::ExprKind::Path(path) => {
                self.path_value(path, false, span).unwrap_or_else(|| Expr::error(span))
            }
            ast::ExprKind::Lambda(lambda) => self.lambda(lambda, span),
            ast::ExprKind::Interpolated(pieces) => self.interpolate(pieces, span),
            ast::ExprKind::Prefix(op, operand) => self.prefix(*op, operand, span),
            ast::ExprKind::Step { op, operand, is_postfix } => {
                let target = self.lent_operand(operand);
                if self.types.is_user_defined(target.ty) {
                    let target = self.settle(target);
                    return self.overloaded_step(*op, target, *is_postfix, span);
                }
                self.update(target, *op, Expr::constant(1, TypeId::INT, span), *is_postfix, span)
            }
            ast::ExprKind::Infix(first, operations) => self.infix_chain(first, operations),
            ast::ExprKind::New(ty, value) => self.new_object(ty, value.as_deref(), span),
            ast::ExprKind::Assign { op: None, target, value } => {
                let target = match &target.kind {
                    ast::ExprKind::Index(base, index) => {
                        self.subscript(base, index, true, target.span)
                    }
                    _ => self.lent_operand(target),
                };
                self.assign(target, value, span)
            }
            ast::ExprKind::Assign { op: Some(op), target, value } => {
                let (target, value) = (self.lent_operand(target), self.value(value));
                self.update(target, *op, value, false, span)
            }
            ast::ExprKind::Conditional { arms, otherwise } => {
                self.conditional(arms, otherwise, TypeId::VOID)
            }
            ast::ExprKind::Comma(parts) => {
                let parts: Vec<_> = parts.iter().map(|part| self.value(part)).collect();
                let parts: Vec<_> = parts.into_iter().map(|part| self.decay(part)).collect();
                let ty = parts.last().map_or(TypeId::VOID, |last| last.ty);
                if let Type::BorrowingLambda(_) = self.types.get(ty) {
                    return self.refuse(misplaced_lambda(span));
                }
                Expr::new(ExprKind::Sequence(parts), ty, span)
            }
            ast::ExprKind::Cast(ty, operand) => self.cast_expression(ty, operand, span),
            ast::ExprKind::SizeOfType(ty) => {
                let ty = self.whole_type(ty).ty;
                self.size_of(ty, span)
            }
            ast::ExprKind::SizeOf(operand) => {
                let ty = self.type_for_size(operand);
                self.size_of(ty, span)
            }
            ast::ExprKind::Call(callee, arguments) => self.call(callee, arguments, span),
            ast::ExprKind::Index(base, index) => self.subscript(base, index, false, span),
            ast::ExprKind::Member { object, member, is_arrow } => {
                let object = self.lent_value(object);
                let object = self.owner_of_member(object, member.name, *is_arrow, span);
                self.field(object, member.name, span)
            }
            ast::ExprKind::List(_) | ast::ExprKind::RoundList(_) => self.refuse(
                Diagnostic::error(span, "nothing here says what type this list has")
                    .help("name it, as in `Point{1, 2}`"),
            ),
        }
    }

    fn infix_chain(
        &mut self,
        first: &ast::Expr<'s>,
        operations: &[(InfixOp, ast::Expr<'s>)],
    ) -> Expr {
        let mut operations = operations.iter().peekable();
        let is_logical = |op| matches!(op, InfixOp::And | InfixOp::Or);
        // In `Unknown == risk`, the second operand says which enum is meant.
        let mut result = match operations.next_if(|_| self.is_shared_variant(first)) {
            Some((op, operand)) => {
                let rhs = self.value(operand);
                let lhs = self.value_for(first, rhs.ty);
                self.infix(*op, lhs, rhs)
            }
            None if operations.peek().is_some_and(|next| is_logical(next.0)) => {
                self.tested_value(first)
            }
            None => self.value(first),
        };
        while let Some((op, operand)) = operations.next() {
            let rhs = match is_logical(*op) {
                true => self.tested_value(operand),
                false => self.value_for(operand, result.ty),
            };
            if *op != InfixOp::Add || !self.is_concatenation(&result, &rhs) {
                result = self.infix(*op, result, rhs);
                continue;
            }
            let mut parts = vec![result, rhs];
            while let Some((_, operand)) = operations.next_if(|next| next.0 == InfixOp::Add) {
                parts.push(self.value(operand));
            }
            result = self.concatenate(parts);
        }
        result
    }

    /// `base[index]`. As the target of `=`, a key that a map lacks `is_inserted`.
    fn subscript(
        &mut self,
        base: &ast::Expr<'s>,
        index: &ast::Expr<'s>,
        is_inserted: bool,
        span: Span,
    ) -> Expr {
        let base = self.lent_value(base);
        let base = match self.viewed_subscript(base, index) {
            Ok(part) => return part,
            Err(base) => base,
        };
        if let Type::Array(..) = self.types.get(base.ty)
            && base.may_move()
        {
            let index = self.index_of_moving(index);
            return self.index(base, index, span);
        }
        let operator = Name { text: "operator[]", span };
        let base = match self.call_host_method(base, operator, &[*index], span) {
            Ok(element) => return element,
            Err(base) => self.settle(base),
        };
        if let Type::Map(..) = self.types.get(base.ty) {
            return self
                .map_value(base, index, is_inserted, span)
                .map_or_else(|| Expr::error(span), Expr::read);
        }
        self.overloaded_index(base, index, span).unwrap_or_else(|base| {
            let index = self.value(index);
            self.index(base, index, span)
        })
    }

    fn literal(&mut self, literal: &Literal, span: Span) -> Expr {
        let (bits, ty) = match *literal {
            Literal::Bool(value) => (value.into(), TypeId::BOOL),
            Literal::Char(value) => (value as u64, TypeId::CHAR),
            Literal::Integer(value, int) => {
                let ty = TypeId::of_int(int);
                (self.types.class(ty).normalize(value), ty)
            }
            Literal::Float(value) => (from_f32(value), TypeId::FLOAT),
            Literal::Double(value) => (value.to_bits(), TypeId::DOUBLE),
            Literal::Text(text) => return self.text(text, span),
        };
        Expr::constant(bits, ty, span)
    }

    pub fn text(&mut self, text: &[u8], span: Span) -> Expr {
        // A host's long constant may be named any number of times.
        let offset = *self.text_offsets.entry(text.into()).or_insert_with(|| {
            self.program.data.extend(text);
            (self.program.data.len() - text.len()) as u32
        });
        Expr::new(ExprKind::Text { offset, length: text.len() as u32 }, TypeId::STRING, span)
    }

    pub fn assign(&mut self, target: Expr, value: &ast::Expr<'s>, span: Span) -> Expr {
        if self.is_changing(&target) {
            return self.assign_to_changing(target, Argument::Written(*value), span);
        }
        let place = self.writable(target).filter(|place| self.require_plain(place.ty, span));
        let wanted = place.as_ref().map_or(TypeId::ERROR, |place| self.as_variable_type(place.ty));
        let value = self.value_as(value, wanted);
        let Some(place) = place else { return Expr::error(span) };
        let value = self.validated(value, place.ty, place.valid.as_deref());
        if let Some(local) = place.as_local() {
            self.note_assignment(local, &value);
        }
        let ty = place.ty;
        Expr::new(ExprKind::Assign(Box::new(place), Box::new(value)), ty, span)
    }

    /// `target op= rhs`, which may narrow an integer but not turn a float into one.
    pub fn update(
        &mut self,
        target: Expr,
        op: InfixOp,
        rhs: Expr,
        yields_old: bool,
        span: Span,
    ) -> Expr {
        if [&target, &rhs].iter().any(|it| self.types.is_user_defined(it.ty)) {
            return self.overloaded_update(op, target, rhs, span);
        }
        if target.may_move() && !rhs.is_simple() {
            return self.with_local(rhs, |this, rhs| {
                this.update(target, op, this.read_local(rhs, span), yields_old, span)
            });
        }
        let Some(place) = self.writable(target) else { return Expr::error(span) };
        let ty = place.ty;
        let result = self.infix(op, Expr::new(ExprKind::Current, ty, span), rhs).at(span);
        let value = match result.ty.is_integer() && ty.is_integer() {
            true => convert(result, ty),
            false => self.coerce(result, ty),
        };
        let value = self.validated(value, ty, place.valid.as_deref());
        let (place, value) = (Box::new(place), Box::new(value));
        Expr::new(ExprKind::Update { place, value, yields_old }, ty, span)
    }

    /// `wanted` is as for [`Self::value_for`].
    pub fn conditional(
        &mut self,
        arms: &[(ast::Expr<'s>, ast::Expr<'s>)],
        otherwise: &ast::Expr<'s>,
        wanted: TypeId,
    ) -> Expr {
        let arm = |this: &mut Self, value| match this.is_wrapper(wanted) {
            true => this.value_as(value, wanted),
            false => this.value_for(value, wanted),
        };
        let checked: Vec<_> =
            arms.iter().map(|(test, value)| (self.condition(test), arm(self, value))).collect();
        let mut result = arm(self, otherwise);
        // C types a chain from its end, and each change of type is a conversion.
        for (test, value) in checked.into_iter().rev() {
            let span = test.span.to(result.span);
            let (value, rest) = self.unify(value, result);
            let (ty, assigns) = (value.ty, test.assigns || value.assigns || rest.assigns);
            result = match (test.bits(), rest.kind) {
                _ if test.is_error() || value.is_error() => Expr::error(span),
                (Some(1), _) => value.retyped(ty),
                (None, ExprKind::Conditional { mut arms, otherwise }) => {
                    arms.push((test, value));
                    Expr { kind: ExprKind::Conditional { arms, otherwise }, ty, span, assigns }
                }
                (None, kind) => {
                    let otherwise = Box::new(Expr { kind, ..rest });
                    Expr::new(
                        ExprKind::Conditional { arms: vec![(test, value)], otherwise },
                        ty,
                        span,
                    )
                }
                (Some(_), kind @ ExprKind::Read(_)) => Expr { kind, ..rest }.retyped(ty),
                (Some(_), kind) => Expr { kind, ..rest },
            };
        }
        result
    }

    /// Converts the two arms of a conditional, or two pointers being compared, to one type.
    pub fn unify(&mut self, a: Expr, b: Expr) -> (Expr, Expr) {
        let (a, b) = (self.decay(a), self.decay(b));
        let ty = match (self.types.get(a.ty), self.types.get(b.ty)) {
            (Type::BorrowingLambda(_), _) => self.refuse(misplaced_lambda(a.span)).ty,
            _ if a.ty == b.ty => return (a, b),
            _ if a.ty.as_enum().is_some() && a.ty.as_enum() == b.ty.as_enum() => {
                self.as_variable_type(a.ty)
            }
            _ if a.ty.is_number() && b.ty.is_number() => a.ty.common(b.ty),
            _ if self.is_copy_of(b.ty, a.ty) => b.ty,
            (Type::Error, _) | (_, Type::Error) => TypeId::ERROR,
            _ if let Some(wrapper) = self.common_wrapper(&a, &b) => wrapper,
            _ if a.ty.is_text() && b.ty.is_text() => TypeId::STRING_VIEW,
            (Type::Pointer(target) | Type::Span(target), _) if target.is_const => a.ty,
            (Type::Pointer(_), Type::Ref(target)) if !target.is_const => a.ty,
            (Type::Ref(target), Type::Ref(_)) if target.is_const => a.ty,
            (_, Type::Pointer(_) | Type::Span(_) | Type::Ref(_)) => b.ty,
            _ => a.ty,
        };
        let (a, b) = (self.coerce(a, ty), self.coerce(b, ty));
        if b.is_error() { (Expr::error(a.span), b) } else { (a, b) }
    }

    fn cast_expression(&mut self, ty: &ast::Type<'s>, operand: &ast::Expr<'s>, span: Span) -> Expr {
        if let ast::ExprKind::List(_) | ast::ExprKind::RoundList(_) = operand.kind {
            return self.compound_literal(ty, operand, span);
        }
        if let BaseKind::Named(name) = ty.base.kind
            && self.lookup(name).is_some_and(|found| found.symbol.is_value())
            && ty.shape.pointer.is_none()
        {
            let message =
                format!("`({})` reads as a cast, but `{0}` is not a type here", name.text);
            return self.refuse(Diagnostic::error(name.span, message).help("remove the brackets"));
        }
        let to = self.whole_type(ty).ty;
        let to = self.owned(to);
        let value = self.value_for(operand, to);
        self.cast(value.at(span), to)
    }

    /// `(T){...}`: like a variable without a name.
    fn compound_literal(&mut self, ty: &ast::Type<'s>, list: &ast::Expr<'s>, span: Span) -> Expr {
        let base = self.base_type(&ty.base);
        let base = if ty.shape.pointer.is_none() { self.owned_as(base) } else { base };
        let value = match self.shaped_type(base, &ty.shape) {
            Declared::OpenArray(element) => self.open_array(self.types.erased(element.ty), list),
            Declared::Known(known) => match self.value_layout(known.ty, ty.span) {
                Some(_) => self.value_as(list, self.types.erased(known.ty)),
                None => Expr::error(span),
            },
        };
        if !self.types.is_aggregate(value.ty) {
            // It is a copy, so `(int){x}` is not the variable `x`.
            let ty = value.ty;
            return if matches!(value.kind, ExprKind::Read(_)) { value.retyped(ty) } else { value };
        }
        let ty = Qualified { ty: value.ty, is_const: base.is_const };
        Expr::read(Place::new(Root::Temporary(Box::new(value)), ty, span))
    }

    /// The type that C gives `operand`: `int` for several things that are `bool` or `char` here.
    fn type_for_size(&mut self, operand: &ast::Expr<'s>) -> TypeId {
        if let ast::ExprKind::Name(text) = operand.kind
            && let name = (Name { text, span: operand.span })
            && self.lookup(name).is_none_or(|found| !found.symbol.is_value())
            && let Some(found) = self.lookup_type(name).or_else(|| self.type_from_outside(name))
            && let Symbol::Type(ty) = found.symbol
        {
            self.note_found(name, found);
            return ty.ty;
        }
        if let ast::ExprKind::Path(path @ [.., last]) = operand.kind
            && (last.arguments.is_some() || self.names_a_type(path))
        {
            let base =
                ast::BaseType { kind: BaseKind::Path(path), is_const: false, span: operand.span };
            return self.base_type(&base).ty;
        }
        let ty = self.unevaluated(|this| this.value(operand)).ty;
        match &operand.kind {
            ast::ExprKind::Literal(Literal::Text(text)) => {
                self.array_of(TypeId::CHAR, text.len() as i128 + 1, operand.span)
            }
            ast::ExprKind::Literal(_)
            | ast::ExprKind::Infix(..)
            | ast::ExprKind::Conditional { .. }
            | ast::ExprKind::Prefix(PrefixOp::Not, _) => ty.promoted(),
            _ => ty,
        }
    }

    fn size_of(&mut self, ty: TypeId, span: Span) -> Expr {
        if self.types.is_borrow(ty) {
            let message = format!("`sizeof` does not apply to {}", self.quote(ty));
            let help = "for the number of elements in a span, write `len(values)`";
            return self.refuse(Diagnostic::error(span, message).help(help));
        }
        match self.value_layout(ty, span) {
            Some(layout) => Expr::constant(layout.size.into(), TypeId::SIZE, span),
            None => Expr::error(span),
        }
    }
}

pub fn misplaced_lambda(span: Span) -> Diagnostic {
    Diagnostic::error(
        span,
        "a lambda that borrows can only be called, or given to an `auto` variable or a template",
    )
    .help("capture only values, with `[=]`")
}
