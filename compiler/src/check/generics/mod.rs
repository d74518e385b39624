//! Templates. Each use with new arguments checks the template's syntax again, in a namespace that
//! binds them, and so gives one more plain struct or function.

mod deduce;
mod origin;

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::HashMap;

pub use self::deduce::{is_auto, specificity};
pub use self::origin::Origin;
use crate::check::Checker;
use crate::check::names::{NamespaceId, Symbol};
use crate::check::types::{Qualified, TypeId, abridged};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, BaseKind, Name, TemplateArgument, TemplateParameter};

/// The value of one template parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Generic {
    Type(Qualified),
    Number(i64),
}

impl Generic {
    pub fn of(ty: TypeId) -> Generic {
        Generic::Type(Qualified::mutable(ty))
    }
}

/// The template of a struct or a variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TemplateId(u32);

#[derive(Default)]
pub struct Generics<'s> {
    templates: Vec<(&'s ast::TypeTemplate<'s>, NamespaceId)>,
    instances: HashMap<(TemplateId, Rc<[Generic]>), TypeId>,
    /// The instances that are named but not yet defined, as they may hold a struct that is not complete.
    undefined: HashMap<TypeId, Undefined<'s>>,
    to_define: VecDeque<TypeId>,
    /// How many structs are being defined inside one another.
    pub open_definitions: u32,
    instance_count: usize,
    /// The length of all the text that has been checked for instances.
    instance_bytes: usize,
}

pub enum Undefined<'s> {
    Instance {
        definition: &'s ast::BaseType<'s>,
        namespace: NamespaceId,
        origin: Rc<Origin>,
    },
    Optional(Qualified, Span),
    /// A script's copy of a struct or a variant of the host's.
    HostsCopy,
}

impl<'s> Generics<'s> {
    pub fn add(
        &mut self,
        template: &'s ast::TypeTemplate<'s>,
        namespace: NamespaceId,
    ) -> TemplateId {
        self.templates.push((template, namespace));
        TemplateId(self.templates.len() as u32 - 1)
    }

    fn name(&self, template: TemplateId) -> &'s str {
        self.templates[template.0 as usize].0.name.text
    }
}

impl<'s> Checker<'_, 's> {
    /// The template that `ty` is an instance of, if that is called `name`.
    pub fn template_called(&self, ty: TypeId, name: &str) -> Option<TemplateId> {
        let &(template, _) = self.types.as_struct(ty)?.instance.as_ref()?;
        (self.generics.name(template) == name).then_some(template)
    }

    /// What is `written` for `parameter`, which is not erased.
    pub fn template_argument(
        &mut self,
        written: &TemplateArgument<'s>,
        parameter: &TemplateParameter<'s>,
    ) -> Option<Generic> {
        let value = match (written, parameter.value_type) {
            (TemplateArgument::Type(ty), None) => {
                let ty = self.declared_type(ty);
                return (ty.ty != TypeId::ERROR).then_some(Generic::Type(ty));
            }
            (TemplateArgument::Value(value), Some(_)) => *value,
            (&TemplateArgument::Type(ast::Type { base, span, .. }), Some(_))
                if let Some(kind) = as_value(base.kind) =>
            {
                ast::Expr { kind, span }
            }
            (_, value_type) => {
                let wanted = if value_type.is_some() { "a constant" } else { "a type" };
                let message = format!("`{}` must be {wanted}", parameter.name.text);
                self.report(Diagnostic::error(written.span(), message));
                return None;
            }
        };
        self.integer_constant(&value, "a template's argument").map(|it| Generic::Number(it as i64))
    }

    /// The arguments that are `written` for the first of `parameters`.
    pub fn written_arguments(
        &mut self,
        name: Name<'s>,
        written: &[TemplateArgument<'s>],
        parameters: &[TemplateParameter<'s>],
    ) -> Option<Vec<Option<Generic>>> {
        if let Some(extra) = written.get(parameters.len()) {
            let message = format!("`{}` has no template parameter for this", name.text);
            self.report(Diagnostic::error(extra.span(), message));
            return None;
        }
        let mut given = vec![None; parameters.len()];
        for ((slot, written), parameter) in given.iter_mut().zip(written).zip(parameters) {
            *slot = Some(self.template_argument(written, parameter)?);
        }
        Some(given)
    }

    /// `given` with the default of each parameter that it lacks, or else the first that has none.
    pub fn with_default_arguments(
        &mut self,
        given: &[Option<Generic>],
        parameters: &[TemplateParameter<'s>],
        home: NamespaceId,
    ) -> Result<Rc<[Generic]>, Name<'s>> {
        let mut all = Vec::with_capacity(given.len());
        for (position, &argument) in given.iter().enumerate() {
            let default = |this: &mut Self| {
                let parameter = parameters.get(position)?;
                let (default, namespace) =
                    (parameter.default?, this.bind_arguments(home, parameters, &all));
                this.in_namespace(namespace, this.context.origin.clone(), |this| {
                    this.template_argument(&default, parameter)
                })
            };
            let unnamed = Name { text: "auto", span: Span::default() };
            let name = parameters.get(position).map_or(unnamed, |parameter| parameter.name);
            all.push(argument.or_else(|| default(self)).ok_or(name)?);
        }
        Ok(all.into())
    }

    /// A new namespace inside `home`, in which `parameters` stand for `arguments`.
    pub fn bind_arguments(
        &mut self,
        home: NamespaceId,
        parameters: &[TemplateParameter<'s>],
        arguments: &[Generic],
    ) -> NamespaceId {
        let namespace = self.namespaces.add_inside(home);
        self.namespaces[namespace].is_lazy = true;
        self.in_namespace(namespace, self.context.origin.clone(), |this| {
            for (parameter, argument) in parameters.iter().zip(arguments) {
                let symbol = match *argument {
                    Generic::Type(ty) => Symbol::Type(ty),
                    Generic::Number(value) => this.template_constant(parameter, value),
                };
                this.bind(parameter.name, symbol);
            }
        });
        namespace
    }

    fn template_constant(&mut self, parameter: &TemplateParameter<'s>, value: i64) -> Symbol {
        let declared = parameter.value_type.map_or(Qualified::ERROR, |it| self.base_type(&it));
        let ty = self.erase(declared).ty;
        let range = if ty == TypeId::BOOL { Some(0..=1) } else { ty.int().map(|int| int.range()) };
        if range.is_some_and(|range| range.contains(&value.into())) {
            return Symbol::Number(self.types.class(ty).normalize(value as u64), ty);
        }
        let message = format!(
            "{value} is not a value of {}; a template's constant is an integer or an enum",
            self.quote(ty)
        );
        self.report(Diagnostic::error(parameter.name.span, message));
        Symbol::Number(0, TypeId::ERROR)
    }

    /// `name<int, 4>`
    pub fn instance_name(&self, name: &str, arguments: &[Generic]) -> String {
        let shown = arguments.iter().map(|argument| match *argument {
            Generic::Type(ty) => self.types.qualified_name(ty),
            Generic::Number(value) => value.to_string(),
        });
        abridged(name, &shown.collect::<Vec<_>>().join(", "))
    }

    pub fn erase_arguments(&self, arguments: &[Generic]) -> Rc<[Generic]> {
        let erased = |argument: &Generic| match *argument {
            Generic::Type(ty) => Generic::Type(self.erase(ty)),
            number => number,
        };
        arguments.iter().map(erased).collect()
    }

    /// `name<written>`, for the template of a type.
    pub fn instantiate_type(
        &mut self,
        template: TemplateId,
        name: Name<'s>,
        written: &[TemplateArgument<'s>],
    ) -> TypeId {
        let (syntax, home) = self.generics.templates[template.0 as usize];
        let Some(given) = self.written_arguments(name, written, syntax.parameters) else {
            return TypeId::ERROR;
        };
        match self.with_default_arguments(&given, syntax.parameters, home) {
            Ok(arguments) => self.type_instance(template, arguments, name.span),
            Err(missing) => {
                let message = format!("`{}` needs an argument for `{}`", name.text, missing.text);
                self.report(Diagnostic::error(name.span, message));
                TypeId::ERROR
            }
        }
    }

    fn type_instance(
        &mut self,
        template: TemplateId,
        arguments: Rc<[Generic]>,
        span: Span,
    ) -> TypeId {
        let key = (template, arguments);
        if let Some(&known) = self.generics.instances.get(&key) {
            return known;
        }
        let (syntax, home) = self.generics.templates[template.0 as usize];
        let name =
            self.instance_name(&[&self.namespaces[home].prefix, syntax.name.text].concat(), &key.1);
        let Some(origin) = self.start_instance(&name, syntax.definition.span, span) else {
            return TypeId::ERROR;
        };
        let namespace = self.bind_arguments(home, syntax.parameters, &key.1);
        let ty = self.types.declare_struct(&name, namespace);
        self.namespaces[namespace].level.tags.bind(syntax.name, ty);
        self.types.as_struct_mut(ty).into_iter().for_each(|own| own.instance = Some(key.clone()));
        let erased = self.erase_arguments(&key.1);
        let is_erased = erased == key.1;
        self.generics.instances.insert(key, ty);
        if !is_erased {
            let erased = self.type_instance(template, erased, span);
            self.types.set_erased(ty, erased);
        }
        self.define_later(
            ty,
            Undefined::Instance { definition: &syntax.definition, namespace, origin },
        );
        ty
    }

    pub fn define_optional_later(&mut self, optional: TypeId, value: Qualified, span: Span) {
        self.define_later(optional, Undefined::Optional(value, span));
    }

    pub fn define_later(&mut self, ty: TypeId, undefined: Undefined<'s>) {
        self.generics.undefined.insert(ty, undefined);
        self.generics.to_define.push_back(ty);
        self.define_instances();
    }

    /// Defines the instances that are waiting, unless a struct is still open.
    pub fn define_instances(&mut self) {
        if self.generics.open_definitions > 0 {
            return;
        }
        self.generics.open_definitions += 1;
        while let Some(ty) = self.generics.to_define.pop_front() {
            self.complete(ty);
        }
        self.generics.open_definitions -= 1;
    }

    /// Defines `ty` now, if it is an instance that is waiting.
    pub fn complete(&mut self, ty: TypeId) {
        match self.generics.undefined.remove(&ty) {
            Some(Undefined::Instance { definition, namespace, origin }) => {
                self.in_namespace(namespace, Some(origin), |this| this.base_type(definition));
            }
            Some(Undefined::Optional(value, span)) => {
                _ = self.deeper(span, |this| this.define_optional(ty, value, span))
            }
            Some(Undefined::HostsCopy) => {
                _ = self.deeper(Span::default(), |this| this.define_copy(ty))
            }
            None => return,
        }
        self.complete(self.types.erased(ty));
    }
}

/// A lone name among template arguments, read as a constant.
fn as_value(kind: BaseKind<'_>) -> Option<ast::ExprKind<'_>> {
    match kind {
        BaseKind::Named(name) => Some(ast::ExprKind::Name(name.text)),
        BaseKind::Path(path) => Some(ast::ExprKind::Path(path)),
        _ => None,
    }
}
