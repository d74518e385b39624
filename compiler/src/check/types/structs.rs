//! The definitions of structs.

use super::{Access, Field, Layout, Qualified, StructKind, TypeId};
use crate::check::Checker;
use crate::check::functions::{DefaultValue, Kind};
use crate::check::names::free::FreeNames;
use crate::check::names::{NamespaceId, Symbol, defined_twice};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{self, BaseKind, Item, Name, Storage};

/// What a struct without a tag is called until a `typedef` names it.
pub const UNNAMED_STRUCT: &str = "struct {...}";

/// The declaration of fields that `member` is, if it is one.
fn as_fields<'m, 's>(member: &'m Item<'s>) -> Option<&'m ast::Declaration<'s>> {
    match member {
        Item::Declaration(fields)
            if fields.storage == Storage::Plain && !fields.variables.is_empty() =>
        {
            Some(fields)
        }
        _ => None,
    }
}

impl<'s> Checker<'_, 's> {
    /// The struct that `tag` names in the innermost scope, declared now if it is not yet.
    pub fn declare_struct(&mut self, tag: Name<'s>) -> TypeId {
        let known = self.level().tags.get_innermost(tag.text).map(|binding| binding.meaning);
        if let Some(ty) =
            known.filter(|&ty| self.types.as_struct(ty).is_some_and(|it| !it.has_definition))
        {
            return ty;
        }
        let ty = self.types.declare_struct(&self.type_name(tag), self.context.namespace);
        self.bind_tag(tag, ty);
        ty
    }

    /// What messages call the type that is declared here as `tag`.
    pub fn type_name(&self, tag: Name<'s>) -> String {
        if self.context.blocks.names.is_top_level() {
            self.qualified(tag.text)
        } else {
            tag.text.to_owned()
        }
    }

    /// The namespace of the members of `ty`, if it is a struct that has more than fields.
    pub fn members(&mut self, ty: TypeId) -> Option<NamespaceId> {
        self.complete(ty);
        self.types.as_struct(ty)?.members
    }

    pub fn define_struct(
        &mut self,
        tag: Option<Name<'s>>,
        members: &'s [Item<'s>],
        definition: &ast::BaseType<'s>,
    ) -> Qualified {
        let ty = match tag {
            Some(tag) => self.declare_struct(tag),
            None => self.types.declare_struct(UNNAMED_STRUCT, self.context.namespace),
        };
        self.define_members(ty, members, definition);
        Qualified::mutable(ty)
    }

    pub(super) fn define_members(
        &mut self,
        ty: TypeId,
        members: &'s [Item<'s>],
        definition: &ast::BaseType<'s>,
    ) {
        let is_c = |member| {
            as_fields(member).is_some_and(|it| it.variables.iter().all(|it| it.value.is_none()))
        };
        if members.iter().all(is_c) {
            // As in C, a type that it defines for a field belongs to the scope around it.
            return self.while_defining(ty, |this| this.add_members(ty, members));
        }
        let scope = self.open_members(ty, definition);
        self.in_namespace(scope, self.context.origin.clone(), |this| {
            this.while_defining(ty, |this| this.add_members(ty, members));
            this.finish_members(ty, members);
        });
    }

    /// Makes the namespace for the members of `ty`.
    pub(super) fn open_members(
        &mut self,
        ty: TypeId,
        definition: &ast::BaseType<'s>,
    ) -> NamespaceId {
        let parent = match self.context.blocks.names.is_top_level() {
            true => self.context.namespace,
            false => self.surroundings(&FreeNames::of_type(definition)),
        };
        let scope = self.namespaces.add_inside(parent);
        self.make_members(ty, scope);
        scope
    }

    /// Makes the new namespace `scope` that of the members of `ty`.
    pub fn make_members(&mut self, ty: TypeId, scope: NamespaceId) {
        self.namespaces[scope].prefix = self.types.name(ty) + "::";
        self.namespaces[scope].owner = Some(ty);
        self.types.as_struct_mut(ty).into_iter().for_each(|own| own.members = Some(scope));
    }

    /// Gives `ty` the layout that `add_fields` works out.
    pub fn while_defining(&mut self, ty: TypeId, add_fields: impl FnOnce(&mut Self) -> Layout) {
        self.types.as_struct_mut(ty).into_iter().for_each(|own| own.has_definition = true);
        self.generics.open_definitions += 1;
        let layout = add_fields(self);
        self.types.define_struct(
            ty,
            Layout { size: layout.size.max(1).next_multiple_of(layout.align), ..layout },
        );
        self.count_default_parts(ty);
        self.generics.open_definitions -= 1;
        self.define_instances();
    }

    /// Declares `members`, apart from what must wait for `owner` to be complete.
    pub(super) fn add_members(&mut self, owner: TypeId, members: &'s [Item<'s>]) -> Layout {
        for member in members {
            match member {
                Item::Function(method) => self.declare_method(owner, method),
                _ if as_fields(member).is_none() => self.announce(member),
                _ => {}
            }
        }
        let mut layout = Layout::EMPTY;
        for member in members {
            match as_fields(member) {
                Some(fields) => {
                    let base = self.base_type(&fields.base);
                    fields
                        .variables
                        .iter()
                        .for_each(|field| self.add_field(owner, &mut layout, base, field));
                }
                None if needs_complete_owner(member) => {}
                None => self.declare(member),
            }
        }
        layout
    }

    /// Checks the defaults of the fields, and the `static` variables that had to wait.
    pub(super) fn finish_members(&mut self, owner: TypeId, members: &'s [Item<'s>]) {
        let fields = members.iter().filter_map(as_fields).flat_map(|it| it.variables);
        self.check_defaults(owner, fields);
        members
            .iter()
            .filter(|it| needs_complete_owner(it))
            .for_each(|member| self.declare(member));
    }

    fn declare_method(&mut self, owner: TypeId, method: &'s ast::Function<'s>) {
        match method.body {
            Some(_) => self.declare_function(
                method,
                if method.is_static { Kind::Free } else { Kind::Method(owner) },
            ),
            None if method.name.text == "operator==" => {}
            None => {
                let error = Diagnostic::error(
                    method.name.span,
                    format!("`{}` has no body", method.name.text),
                );
                self.report(error.help("define a method inside its struct"));
            }
        }
    }

    fn add_field(
        &mut self,
        owner: TypeId,
        layout: &mut Layout,
        base: Qualified,
        variable: &ast::Variable<'s>,
    ) {
        let (name, ty) = (variable.name, self.closed_type(base, &variable.shape));
        let ty = self.owned_as(ty);
        let own = self.stored_layout(ty.ty, "a struct", name.span);
        let mut field = self.place_field(layout, name, ty, own);
        field.default = variable.value.map(|_| DefaultValue::Open);
        if self.namespaces[self.context.namespace].owner == Some(owner) {
            self.bind(name, Symbol::Field(owner));
        }
        let Some(owner) = self.types.as_struct_mut(owner) else { return };
        let earlier = owner.field_index.insert(name.text.to_owned(), owner.fields.len());
        owner.fields.push(field);
        if let Some(first) = earlier.map(|earlier| owner.fields[earlier].span) {
            self.report(defined_twice(name, first));
        }
    }

    /// Adds room to `layout` for a field, whose `own` layout is missing if it has had an error.
    pub fn place_field(
        &mut self,
        layout: &mut Layout,
        name: Name<'_>,
        ty: Qualified,
        own: Option<Layout>,
    ) -> Field {
        let placed = own.and_then(|own| {
            let offset = layout.size.next_multiple_of(own.align);
            let (size, depth) = (offset + own.size, layout.depth.max(own.depth + 1));
            self.fits_limits(size.into(), depth, name.span).then_some(())?;
            *layout = Layout {
                size,
                align: layout.align.max(own.align),
                depth,
                has_pointers: layout.has_pointers || own.has_pointers || ty.ty == TypeId::NULL,
                has_handles: layout.has_handles || own.has_handles,
                is_hosts_own: false,
            };
            Some((offset, ty))
        });
        let (offset, ty) = placed.unwrap_or((0, Qualified::ERROR));
        let (name, span) = (name.text.to_owned(), name.span);
        Field {
            name,
            ty: self.erase(ty),
            declared: ty.ty,
            offset,
            span,
            access: Access::Direct,
            default: None,
        }
    }

    /// A new struct that stands for something else, and whose `fields` no script can name.
    pub fn hidden_struct(
        &mut self,
        name: &str,
        kind: StructKind,
        fields: &[(Name<'_>, TypeId)],
    ) -> TypeId {
        let ty = self.types.declare_struct(name, self.context.namespace);
        self.types.as_struct_mut(ty).into_iter().for_each(|own| own.kind = kind.clone());
        self.define_hidden_fields(ty, fields);
        ty
    }

    pub(super) fn define_hidden_fields(&mut self, owner: TypeId, fields: &[(Name<'_>, TypeId)]) {
        self.while_defining(owner, |this| {
            let mut layout = Layout::EMPTY;
            for &(name, ty) in fields {
                let own = this.value_layout(ty, name.span);
                let field = this.place_field(&mut layout, name, Qualified::mutable(ty), own);
                this.types
                    .as_struct_mut(owner)
                    .into_iter()
                    .for_each(|own| own.fields.push(field.clone()));
            }
            layout
        });
    }
}

/// Whether `member` is a `static` variable that is not plainly a number, which an array's length could name.
fn needs_complete_owner(member: &Item<'_>) -> bool {
    let Item::Declaration(ast::Declaration { storage: Storage::Static, base, .. }) = member else {
        return false;
    };
    match base.kind {
        BaseKind::Named(name) => super::resolve::built_in_type(name.text).is_none(),
        kind => matches!(kind, BaseKind::Path(_) | BaseKind::Struct(..)),
    }
}
