//! Declarations of variables and `typedef` names.

use crate::check::Checker;
use crate::check::expressions::convert::convert;
use crate::check::expressions::misplaced_lambda;
use crate::check::functions::Argument;
use crate::check::host::Referent;
use crate::check::names::{Symbol, Variable};
use crate::check::tree::{Expr, Stmt};
use crate::check::types::resolve::Declared;
use crate::check::types::{Parameter, Passing, Qualified, Type, TypeId, UNNAMED_STRUCT};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{self, BaseKind, Shape, Storage};

impl<'s> Checker<'_, 's> {
    pub fn declaration(&mut self, declaration: &ast::Declaration<'s>, out: &mut Vec<Stmt>) {
        let ast::Declaration { storage, base, variables } = *declaration;
        if let (BaseKind::Struct(Some(_), None), []) = (&base.kind, variables) {
            // `struct Tag;` is needless, as structs are known to the whole file.
            return;
        }
        let is_auto = matches!(base.kind, BaseKind::Auto) && storage != Storage::Typedef;
        let shared = (!is_auto).then(|| self.base_type(&base));
        let is_global = storage == Storage::Static || self.context.blocks.names.is_top_level();
        for variable in variables {
            match shared {
                Some(shared) if storage == Storage::Typedef => self.type_alias(shared, variable),
                _ if is_global => self.global_variable(shared, base.is_const, variable),
                _ if variable.shape.reference.is_some() => {
                    self.reference_variable(shared, base.is_const, variable, out)
                }
                _ => {
                    let (declared, value) =
                        self.variable_and_value(shared, base.is_const, variable, |_, _| {});
                    let held = Parameter { ty: self.erase(declared), passing: Passing::Value };
                    self.local_variable(variable.name, held, value, out);
                }
            }
        }
    }

    /// Binds `variable` for its initialiser, and gives its type as it is declared and its first value.
    /// If the type is written in full, `on_type` is told it before the initialiser is checked.
    pub fn variable_and_value(
        &mut self,
        base: Option<Qualified>,
        is_const: bool,
        variable: &ast::Variable<'s>,
        on_type: impl FnOnce(&mut Self, Qualified),
    ) -> (Qualified, Option<Expr>) {
        let (declared, value) = match base {
            Some(base) => self.typed_variable(base, variable, on_type),
            None => self.auto_variable(is_const, variable),
        };
        (
            declared,
            value.or_else(|| self.fresh_value(self.types.erased(declared.ty), variable.name.span)),
        )
    }

    fn local_variable(
        &mut self,
        name: ast::Name<'s>,
        held: Parameter,
        value: Option<Expr>,
        out: &mut Vec<Stmt>,
    ) {
        let symbol = match (self.types.get(held.ty.ty), value) {
            (Type::BorrowingLambda(closure), Some(value)) => {
                Symbol::BorrowingLambda(held.ty.ty, self.declare_parts(closure, value, out))
            }
            (Type::BorrowingLambda(_), None) => {
                Symbol::Number(0, self.refuse(misplaced_lambda(name.span)).ty)
            }
            (_, value) => {
                let ty = self.carrier(held);
                let (local, known) = (self.new_local(ty), known_value(held.ty, value.as_ref()));
                self.note_if_copy(local, name, value.as_ref());
                self.body.locals[local.index()].constant = known;
                self.declare_local(local, value, name.span, out);
                Symbol::Variable(Variable { known, ..self.name_local(local, name, held) })
            }
        };
        self.level().names.rebind(name.text, symbol);
    }

    /// `T &name = value`, where `base` is missing for `auto`.
    fn reference_variable(
        &mut self,
        base: Option<Qualified>,
        is_const: bool,
        variable: &ast::Variable<'s>,
        out: &mut Vec<Stmt>,
    ) {
        let ast::Variable { name, shape, value } = *variable;
        self.bind(name, Symbol::Uninitialized(TypeId::ERROR));
        let (Some(value), []) = (value, shape.dimensions) else {
            self.report(Diagnostic::error(
                name.span,
                "a reference needs an initialiser, and cannot be an array",
            ));
            return self.local_variable(name, Parameter::by_value(TypeId::ERROR), None, out);
        };
        let declared = base.map(|base| {
            let declared = self.closed_type(base, &Shape { reference: None, ..shape });
            self.erase(declared)
        });
        let (ty, argument) = match declared {
            Some(ty) if self.needs_its_type(&value, ty.ty) => (ty, Argument::Written(value)),
            _ => {
                let value = match declared {
                    Some(_) => self.lent_value(&value),
                    None => self.lent_operand(&value),
                };
                match self.referent(value, declared, is_const, out) {
                    Referent::Alias(alias) => {
                        return self.level().names.rebind(name.text, Symbol::Variable(alias));
                    }
                    Referent::Value(ty, value) => (ty, Argument::Checked(value)),
                }
            }
        };
        let held = self.passed_as(ty, shape.reference, name.span);
        let held = self.form_for(&argument, held);
        let value = self.pass(argument, held);
        self.local_variable(name, held, Some(value), out);
    }

    /// Whether what `value` means depends on its being wanted as a `ty`.
    fn needs_its_type(&mut self, value: &ast::Expr<'s>, ty: TypeId) -> bool {
        match value.kind {
            ast::ExprKind::List(_) => true,
            ast::ExprKind::Conditional { .. } => self.is_wrapper(ty) || ty.as_enum().is_some(),
            _ => self.is_shared_variant(value),
        }
    }

    fn type_alias(&mut self, base: Qualified, variable: &ast::Variable<'s>) {
        if let Some(value) = &variable.value {
            self.report(Diagnostic::error(value.span, "a `typedef` cannot have a value"));
        }
        let ty = self.closed_type(base, &variable.shape);
        if let Some(unnamed) =
            self.types.as_struct_mut(ty.ty).filter(|it| it.name == UNNAMED_STRUCT)
        {
            unnamed.name = variable.name.text.to_owned();
        }
        if let Some(id) = ty.ty.as_enum() {
            self.types[id].name.get_or_insert_with(|| variable.name.text.to_owned());
        }
        let earlier = self.declared_here(variable.name.text);
        if !matches!(earlier, Some(Symbol::Type(same)) if self.erase(same) == self.erase(ty)) {
            self.bind(variable.name, Symbol::Type(ty));
        }
    }

    /// Gives the type as it is declared, and the value.
    fn typed_variable(
        &mut self,
        base: Qualified,
        variable: &ast::Variable<'s>,
        on_type: impl FnOnce(&mut Self, Qualified),
    ) -> (Qualified, Option<Expr>) {
        let name = variable.name;
        match (self.shaped_type(base, &variable.shape), &variable.value) {
            (Declared::Known(ty), Some(value))
                if self.borrowed_original(Parameter::by_value(ty.ty)).is_some()
                    && !self.needs_its_type(value, ty.ty) =>
            {
                self.bind(name, Symbol::Uninitialized(ty.ty));
                let value = Argument::Checked(self.value(value));
                let held = self.form_for(&value, Parameter { ty, passing: Passing::Value });
                on_type(self, held.ty);
                (held.ty, Some(self.pass(value, held)))
            }
            (Declared::Known(ty), value) => {
                let ty = self.owned_as(ty);
                let ty = self.variable_layout(ty.ty, name.span).map_or(Qualified::ERROR, |_| ty);
                let erased = self.types.erased(ty.ty);
                self.bind(name, Symbol::Uninitialized(erased));
                on_type(self, ty);
                (ty, value.as_ref().map(|value| self.value_as(value, erased)))
            }
            (Declared::OpenArray(element), Some(value)) => {
                let element = self.owned_as(element);
                self.bind(name, Symbol::Uninitialized(TypeId::ERROR));
                let value = self.open_array(self.types.erased(element.ty), value);
                let ty = match self.types.get(value.ty) {
                    Type::Array(_, length) => self.types.intern(Type::Array(element.ty, length)),
                    _ => value.ty,
                };
                (Qualified { ty, ..element }, Some(value))
            }
            (Declared::OpenArray(_), None) => {
                self.bind(name, Symbol::Uninitialized(TypeId::ERROR));
                (self.missing_length(variable.shape.dimensions[0].span), None)
            }
        }
    }

    /// As in C++, `auto` copies a value, and an array becomes a borrow: here, a span.
    fn auto_variable(
        &mut self,
        is_const: bool,
        variable: &ast::Variable<'s>,
    ) -> (Qualified, Option<Expr>) {
        let ast::Variable { name, shape, value } = variable;
        self.bind(*name, Symbol::Uninitialized(TypeId::ERROR));
        let (Some(value), []) = (value, shape.dimensions) else {
            let message = "`auto` needs an initialiser, and cannot make an array";
            self.report(Diagnostic::error(name.span, message).help("write the type"));
            return (Qualified::ERROR, None);
        };
        let value = self.value(value);
        let value = self.kept(value);
        let value = self.decay(value);
        // As a pointer to a function would be in C++, it can then be assigned another.
        let signature = self
            .as_named_function(value.ty)
            .and_then(|_| self.fixed_signature(value.ty, value.span));
        let value = match signature.map(|signature| self.function_type(&signature)) {
            Some(ty) => self.coerce(value, ty),
            None => value,
        };
        let ty = match (self.types.get(value.ty), shape.pointer) {
            (Type::Pointer(target), Some(pointer)) => {
                let target = Qualified { is_const: target.is_const || is_const, ..target };
                Qualified { ty: self.pointer_to(target, pointer.span), is_const: pointer.is_const }
            }
            (Type::Error, _) => Qualified::ERROR,
            _ if !self.require_plain(value.ty, value.span) => Qualified::ERROR,
            (Type::Null | Type::Nullopt | Type::Void, _) | (_, Some(_)) => {
                let message = format!("`auto` cannot take its type from {}", self.quote(value.ty));
                self.report(Diagnostic::error(value.span, message).help("write the type"));
                Qualified::ERROR
            }
            (_, None) if value.ty.as_enum().is_some() => {
                let ty = self.as_variable_type(value.ty);
                return (Qualified { ty, is_const }, Some(convert(value, ty)));
            }
            (_, None) => Qualified { ty: value.ty, is_const },
        };
        (ty, Some(value))
    }
}

/// The bits of a `const` number or enum whose first `value` is constant.
pub fn known_value(ty: Qualified, value: Option<&Expr>) -> Option<u64> {
    value?.bits().filter(|_| ty.is_const && (ty.ty.is_number() || ty.ty.is_scoped_enum()))
}
