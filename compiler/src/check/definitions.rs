//! The definitions of structs.

use super::Checker;
use super::scope::{Tag, defined_twice};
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
        let ty = self.types.declare_struct(tag.text, false);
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
            None => self.types.declare_struct(UNNAMED_STRUCT, false),
        };
        if let Some(own) = self.types.as_struct_mut(ty) {
            own.has_definition = true;
        }
        let span = tag.map_or(span, |tag| tag.span);
        let mut layout = Layout {
            size: 0,
            align: 1,
            depth: 1,
            has_pointers: false,
            has_handles: false,
            is_hosts_own: false,
        };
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
                            has_handles: layout.has_handles || field.has_handles,
                            is_hosts_own: false,
                        }
                    }
                    false => ty = Qualified::ERROR,
                }
            }
            None => ty = Qualified::ERROR,
        }

        let (declared, ty) = (ty.ty, self.erase(ty));
        let Some(owner) = self.types.as_struct_mut(owner) else { return };
        let earlier = owner.field_index.insert(name.text.to_owned(), owner.fields.len());
        owner.fields.push(Field {
            name: name.text.to_owned(),
            ty,
            declared,
            offset,
            span: name.span,
            access: Access::Direct,
        });
        if let Some(earlier) = earlier {
            self.diagnostics.report(defined_twice(name, owner.fields[earlier].span));
        }
    }
}

/// What a struct without a tag is called until a `typedef` names it.
pub const UNNAMED_STRUCT: &str = "struct {...}";
