//! Declarations of locals, globals and `typedef` names.

use super::Checker;
use super::convert::convert;
use super::definitions::UNNAMED_STRUCT;
use super::fingerprint::Fingerprint;
use super::resolve::Declared;
use super::scope::{Home, Symbol, Variable};
use super::tree::{Expr, ExprKind, LocalId, Place, Root, Stmt};
use super::types::{Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Span;
use crate::symbols::Global;
use crate::syntax::ast::{self, BaseKind, Storage};

impl<'s> Checker<'_, 's> {
    pub fn declaration(&mut self, declaration: &ast::Declaration<'s>, out: &mut Vec<Stmt>) {
        let ast::Declaration { storage, base, variables } = *declaration;
        if let (BaseKind::Struct(Some(_), None), []) = (&base.kind, variables) {
            // `struct Tag;` is needless, as structs are known to the whole file.
            return;
        }
        let is_auto = matches!(base.kind, BaseKind::Auto) && storage != Storage::Typedef;
        let shared = (!is_auto).then(|| self.base_type(&base));
        let is_global = storage == Storage::Static || self.names.is_top_level();
        self.is_in_global = is_global;
        for variable in variables {
            self.constants_used = Fingerprint::default();
            let (declared, value) = match shared {
                Some(shared) if storage == Storage::Typedef => {
                    self.type_alias(shared, variable);
                    continue;
                }
                Some(shared) => self.typed_variable(shared, variable),
                None => self.auto_variable(base.is_const, variable),
            };
            let (span, ty) = (variable.name.span, self.erase(declared));
            let value = value.or_else(|| self.fresh_value(ty.ty, span));
            let is_known = ty.is_const && ty.ty.is_number();
            let known = value.as_ref().and_then(Expr::bits).filter(|_| is_known);
            let (home, ty) = if is_global {
                self.global(variable, declared, value)
            } else {
                let local = self.new_local(ty.ty);
                self.name_local(local, variable.name, ty.is_const);
                self.note_if_copy(local, variable.name, value.as_ref());
                self.body.locals[local.index()].constant = known;
                self.declare_local(local, value, span, out);
                (Home::Local(local), ty)
            };
            self.names.rebind(variable.name.text, Symbol::Variable(Variable { home, ty, known }));
        }
        self.is_in_global = false;
    }

    pub fn declare_local(
        &mut self,
        local: LocalId,
        value: Option<Expr>,
        span: Span,
        out: &mut Vec<Stmt>,
    ) {
        if let Some(value) = &value {
            self.note_assignment(local, value);
        }
        out.push(Stmt::Declare(local, value, span));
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
        let earlier = self.names.get_innermost(variable.name.text).map(|binding| binding.meaning);
        if !matches!(earlier, Some(Symbol::Type(same)) if self.erase(same) == self.erase(ty)) {
            self.bind(variable.name, Symbol::Type(ty));
        }
    }

    /// Gives the type as it is declared, and the value.
    fn typed_variable(
        &mut self,
        base: Qualified,
        variable: &ast::Variable<'s>,
    ) -> (Qualified, Option<Expr>) {
        let name = variable.name;
        match (self.shaped_type(base, &variable.shape), &variable.value) {
            (Declared::Known(ty), value) => {
                let ty = self.variable_layout(ty.ty, name.span).map_or(Qualified::ERROR, |_| ty);
                let erased = self.types.erased(ty.ty);
                self.bind(name, Symbol::Uninitialized(erased));
                (ty, value.as_ref().map(|value| self.value_as(value, erased)))
            }
            (Declared::OpenArray(element), Some(value)) => {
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
        let value = self.decay(value);
        let ty = match (self.types.get(value.ty), shape.pointer) {
            (Type::Pointer(target), Some(pointer)) => {
                let target = Qualified { is_const: target.is_const || is_const, ..target };
                Qualified { ty: self.pointer_to(target, pointer.span), is_const: pointer.is_const }
            }
            (Type::Error, _) => Qualified::ERROR,
            _ if !self.require_plain(value.ty, value.span) => Qualified::ERROR,
            (Type::Null | Type::Void, _) | (_, Some(_)) => {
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

    fn global(
        &mut self,
        variable: &ast::Variable<'s>,
        declared: Qualified,
        value: Option<Expr>,
    ) -> (Home, Qualified) {
        let (name, ty) = (variable.name, self.erase(declared));
        let span = name.span;
        let Some(layout) = self.stored_layout(ty.ty, "a global", span) else {
            return (Home::Global(0), Qualified::ERROR);
        };
        let offset = self.program.globals_bytes.next_multiple_of(layout.align);
        if offset + layout.size > limits::OBJECT_BYTES {
            let message = format!("the globals take more than {} bytes", limits::OBJECT_BYTES);
            self.report(Diagnostic::error(span, message));
            return (Home::Global(0), Qualified::ERROR);
        }
        self.program.globals_bytes = offset + layout.size;
        let mut name = format!("{}::{}", self.body.name, name.text);
        // Two `static`s of one function may have the same name.
        let uses = self.global_names.entry(name.clone()).or_default();
        name.extend((*uses > 0).then(|| format!("#{uses}")));
        *uses += 1;
        let is_const = ty.is_const;
        let written = variable.value.as_ref().zip(value.as_ref()).filter(|_| !is_const);
        let initializer =
            written.map_or(0, |(written, value)| self.fingerprint(written, value, declared.ty));
        let declared = self.types.position(declared.ty);
        self.program.globals.push(Global { name, offset, ty: declared, is_const, initializer });
        if is_const && layout.has_handles {
            self.program.frozen_globals.insert(offset);
        }
        if layout.has_pointers {
            self.program.global_roots.push(offset..offset + layout.size);
        }
        match value {
            Some(value) if layout.has_pointers => {
                self.global_values.push(Stmt::Initialize(offset, value))
            }
            Some(value) => self.store_initial(offset, &value),
            None => {}
        }
        (Home::Global(offset), ty)
    }

    fn store_initial(&mut self, offset: u32, value: &Expr) {
        match &value.kind {
            ExprKind::Constant(bits) => {
                let bytes = &bits.to_le_bytes()[..self.types.size(value.ty).min(8) as usize];
                match self.program.initial_globals.last_mut() {
                    Some((start, run)) if *start + run.len() as u32 == offset => run.extend(bytes),
                    _ => self.program.initial_globals.push((offset, bytes.to_vec())),
                }
            }
            ExprKind::Aggregate { parts, .. } => {
                for (inner, part) in parts {
                    self.store_initial(offset + inner, part);
                }
            }
            ExprKind::Read(Place { root: Root::Temporary(literal), path, .. })
                if path.is_empty() =>
            {
                self.store_initial(offset, literal);
            }
            _ => self.report(not_constant(value.span)),
        }
    }
}

pub fn not_constant(span: Span) -> Diagnostic {
    Diagnostic::error(span, "a global or `static` needs a constant initialiser")
        .label("not a constant")
        .help("assign it in a function")
}
