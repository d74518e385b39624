//! The definitions of structs and enums.

use super::Checker;
use super::scope::{Symbol, Tag, defined_twice};
use super::types::{Access, Field, Layout, Qualified, TypeId};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, Name, Storage};

impl<'s> Checker<'_, 's> {
    /// The struct that `tag` names in the innermost scope, declared now if it is not yet.
    pub fn declare_struct(&mut self, tag: Name<'s>) -> TypeId {
        if let Some(binding) = self.tags.get_innermost(tag.text)
            && let Tag::Struct(ty) = binding.meaning
            && self.types.as_struct(ty).is_some_and(|it| !it.has_definition)
        {
            return ty;
        }
        let ty = self.types.declare_struct(tag.text);
        if let Some(duplicate) = self.tags.bind(tag, Tag::Struct(ty)) {
            self.report(duplicate);
        }
        ty
    }

    pub fn define_struct(
        &mut self,
        tag: Option<Name<'s>>,
        declarations: &[ast::Declaration<'s>],
        span: Span,
    ) -> Qualified {
        let ty = match tag {
            Some(tag) => self.declare_struct(tag),
            None => self.types.declare_struct(UNNAMED_STRUCT),
        };
        if let Some(own) = self.types.as_struct_mut(ty) {
            own.has_definition = true;
        }
        let span = tag.map_or(span, |tag| tag.span);
        let mut layout =
            Layout { size: 0, align: 1, depth: 1, has_pointers: false, is_hosts_own: false };
        for declaration in declarations {
            if declaration.storage != Storage::Plain || declaration.variables.is_empty() {
                let message = "a struct holds only fields, each with a name";
                self.report(Diagnostic::error(declaration.base.span, message));
            }
            let base = self.base_type(&declaration.base);
            for variable in declaration.variables {
                self.add_field(ty, &mut layout, base, variable);
            }
        }
        if declarations.is_empty() {
            self.report(Diagnostic::error(span, "a struct needs at least one field"));
        }
        layout.size = layout.size.max(1).next_multiple_of(layout.align);
        self.types.define_struct(ty, layout);
        Qualified::mutable(ty)
    }

    fn add_field(
        &mut self,
        owner: TypeId,
        layout: &mut Layout,
        base: Qualified,
        variable: &ast::Variable<'s>,
    ) {
        let name = variable.name;
        if let Some(value) = &variable.value {
            let help = "fields start at zero; give other values where the struct is made";
            self.report(
                Diagnostic::error(value.span, "a field cannot have an initialiser").help(help),
            );
        }
        let mut ty = self.closed_type(base, &variable.shape);
        let mut offset = 0;
        match self.stored_layout(ty.ty, "a struct", name.span) {
            Some(field) => {
                offset = layout.size.next_multiple_of(field.align);
                let (size, depth) = (offset + field.size, layout.depth.max(field.depth + 1));
                match self.fits_limits(size.into(), depth, name.span) {
                    true => {
                        *layout = Layout {
                            size,
                            align: layout.align.max(field.align),
                            depth,
                            has_pointers: layout.has_pointers || field.has_pointers,
                            is_hosts_own: false,
                        }
                    }
                    false => ty = Qualified::ERROR,
                }
            }
            None => ty = Qualified::ERROR,
        }

        let Some(owner) = self.types.as_struct_mut(owner) else { return };
        let earlier = owner.field_index.insert(name.text.to_owned(), owner.fields.len());
        owner.fields.push(Field {
            name: name.text.to_owned(),
            ty,
            offset,
            span: name.span,
            access: Access::Direct,
        });
        if let Some(earlier) = earlier {
            self.diagnostics.report(defined_twice(name, owner.fields[earlier].span));
        }
    }

    /// An enum is `int` with named constants.
    pub fn define_enum(
        &mut self,
        tag: Option<Name<'s>>,
        constants: &[ast::Enumerator<'s>],
    ) -> Qualified {
        if let Some(duplicate) = tag.and_then(|tag| self.tags.bind(tag, Tag::Enum)) {
            self.report(duplicate);
        }
        let mut next = 0;
        for ast::Enumerator { name, value } in constants {
            let given =
                value.as_ref().and_then(|value| self.integer_constant(value, "an enum's value"));
            let value = given.unwrap_or(next);
            let value = i32::try_from(value).unwrap_or_else(|_| {
                let message = format!("`{}` would be {value}, which does not fit `int`", name.text);
                self.report(Diagnostic::error(name.span, message));
                0
            });
            self.bind(*name, Symbol::Constant(value));
            next = i128::from(value) + 1;
        }
        Qualified::mutable(TypeId::INT)
    }
}

/// What a struct without a tag is called until a `typedef` names it.
pub const UNNAMED_STRUCT: &str = "struct {...}";
