//! Enums. A plain one is `int` with named constants, as in C. An `enum class` is a type of its own, and
//! so is a host's, two of which may each have a variant of one name.

use foldhash::HashMap;

use super::{Enum, EnumId, EnumKind, IntType, Qualified, Type, TypeId};
use crate::check::Checker;
use crate::check::names::suggest::did_you_mean;
use crate::check::names::{NamespaceId, Symbol};
use crate::check::tree::Expr;
use crate::diagnostic::Diagnostic;
use crate::host::HostItem;
use crate::source::Span;
use crate::syntax::ast::{self, Name};

impl<'s> Checker<'_, 's> {
    pub fn define_enum(&mut self, tag: Option<Name<'s>>, body: &ast::EnumBody<'s>) -> Qualified {
        let definition = Enum {
            name: tag.map(|tag| self.type_name(tag)),
            kind: if body.is_scoped { EnumKind::Scoped } else { EnumKind::Plain },
            storage: body.storage.map_or(IntType::I32, |written| self.enum_storage(&written)),
            namespace: self.context.namespace,
            variants: Vec::new(),
            by_name: HashMap::default(),
        };
        let id = self.types.declare_enum(definition);
        let ty = self.enum_type(id);
        tag.into_iter().for_each(|tag| self.bind_tag(tag, ty));
        match body.is_scoped {
            // The later constants may name the earlier ones, as numbers.
            true => self.scoped(|this| this.add_variants(id, body.constants)),
            false => self.add_variants(id, body.constants),
        }
        Qualified::mutable(ty)
    }

    fn enum_storage(&mut self, written: &ast::BaseType<'s>) -> IntType {
        let ty = self.base_type(written).ty;
        if !ty.is_integer() && ty != TypeId::ERROR {
            self.report(Diagnostic::error(written.span, "an enum is held in an integer type"));
        }
        ty.int().unwrap_or(IntType::I32)
    }

    fn add_variants(&mut self, id: EnumId, constants: &[ast::Enumerator<'s>]) {
        let (storage, mut next) = (self.types[id].storage, 0);
        for ast::Enumerator { name, value } in constants {
            let given =
                value.as_ref().and_then(|value| self.integer_constant(value, "an enum's value"));
            let value = given.unwrap_or(next);
            let too_small =
                [storage, IntType::I32].into_iter().find(|int| !int.range().contains(&value));
            if let Some(int) = too_small {
                let message = format!(
                    "`{}` would be {value}, which does not fit {}",
                    name.text,
                    self.quote(TypeId::of_int(int))
                );
                self.report(Diagnostic::error(name.span, message));
            }
            let value = if too_small.is_some() { 0 } else { value as i32 };
            self.bind(*name, Symbol::Constant(id, value));
            self.types[id].variants.push((name.text.to_owned(), value));
            self.types[id].by_name.insert(name.text.to_owned(), (value, name.span));
            next = i128::from(value) + 1;
        }
    }

    /// The type of a variable of the enum. Only a host's field may be narrower or wider.
    pub fn enum_type(&mut self, id: EnumId) -> TypeId {
        self.types.intern(Type::Enum(id, self.types[id].storage))
    }

    /// `ty`, or for a host's field the type of a variable of its enum.
    pub fn as_variable_type(&mut self, ty: TypeId) -> TypeId {
        ty.as_enum().map_or(ty, |id| self.enum_type(id))
    }

    /// The host's enum called `name`.
    pub fn host_enum(&mut self, name: &str) -> EnumId {
        if let Some(&id) = self.bindings.enums.get(name) {
            return id;
        }
        let variants = match self.host.get(name) {
            Some(HostItem::Enum(definition)) => definition.variants.clone(),
            _ => Vec::new(),
        };
        let by_name = variants
            .iter()
            .map(|(name, value)| (name.clone(), (*value, Span::default())))
            .collect();
        let id = self.types.declare_enum(Enum {
            name: Some(name.to_owned()),
            kind: EnumKind::Hosts,
            storage: IntType::I32,
            namespace: NamespaceId::ROOT,
            variants,
            by_name,
        });
        self.bindings.enums.insert(name.to_owned(), id);
        id
    }

    /// `array`, or a table if its `length` is the last variant of an enum and counts the others.
    pub fn as_table(&mut self, array: TypeId, length: &ast::Expr<'s>) -> TypeId {
        if let Type::Array(element, count) = self.types.get(array)
            && let Some((id, name)) = self.named_variant(length)
            && let Some((last, others)) = self.types[id].variants.split_last()
            && last.0 == name
            && others.iter().map(|variant| variant.1).eq(0..count as i32)
        {
            return self.types.intern(Type::Table(element, count, id));
        }
        array
    }

    /// The enum and the variant that `expr` names, perhaps under a cast.
    fn named_variant(&mut self, expr: &ast::Expr<'s>) -> Option<(EnumId, &'s str)> {
        match expr.kind {
            ast::ExprKind::Cast(_, operand) => self.named_variant(operand),
            ast::ExprKind::Name(text) => {
                match self.lookup(Name { text, span: expr.span })?.symbol {
                    Symbol::Constant(id, _) => Some((id, text)),
                    _ => None,
                }
            }
            ast::ExprKind::Path([owner @ .., variant]) => match self.resolve_type_path(owner)? {
                Symbol::Type(ty) => Some((ty.ty.as_enum()?, variant.name.text)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The variant `name` of the one host's enum among `owners` that has it, or that is `wanted`.
    pub fn host_variant(
        &mut self,
        name: Name<'_>,
        owners: &[(String, i32)],
        wanted: TypeId,
    ) -> Expr {
        let wanted = wanted.as_enum().and_then(|id| self.types[id].name.as_ref());
        let chosen = owners.iter().find(|(owner, _)| owners.len() == 1 || Some(owner) == wanted);
        let Some((owner, value)) = chosen else {
            let spellings: Vec<_> =
                owners.iter().map(|(owner, _)| format!("`{owner}::{}`", name.text)).collect();
            let message = format!("more than one enum has a variant `{}`", name.text);
            return self.refuse(
                Diagnostic::error(name.span, message)
                    .help(format!("write {}", spellings.join(" or "))),
            );
        };
        self.note_host_value(name.text);
        let id = self.host_enum(owner);
        self.note(name, |this| this.variant_entity(id, name.text));
        Expr::constant(*value as u64, self.enum_type(id), name.span)
    }

    /// Whether `expr` is a name that several of the host's enums have.
    pub fn is_shared_variant(&mut self, expr: &ast::Expr<'s>) -> bool {
        matches!(expr.kind, ast::ExprKind::Name(name)
            if matches!(self.host_item(name), Some(HostItem::Variant(owners)) if owners.len() > 1)
                && self.lookup(Name { text: name, span: expr.span }).is_none())
    }

    /// Checks `expr` for its value. If `wanted` is an enum, that decides whose a shared name is.
    pub fn value_for(&mut self, expr: &ast::Expr<'s>, wanted: TypeId) -> Expr {
        match expr.kind {
            ast::ExprKind::Conditional { arms, otherwise } if self.is_wrapper(wanted) => {
                self.conditional(arms, otherwise, wanted).at(expr.span)
            }
            _ if wanted.as_enum().is_none() => self.value(expr),
            ast::ExprKind::Name(text)
                if self.is_shared_variant(expr)
                    && let Some(HostItem::Variant(owners)) = self.host_item(text) =>
            {
                self.host_variant(Name { text, span: expr.span }, owners, wanted)
            }
            ast::ExprKind::Conditional { arms, otherwise } => {
                self.conditional(arms, otherwise, wanted).at(expr.span)
            }
            _ => self.value(expr),
        }
    }

    /// `Enum::name`, for the enum `ty`.
    pub fn scoped_variant(&mut self, ty: TypeId, id: EnumId, name: Name<'s>, span: Span) -> Expr {
        let Some(&(value, _)) = self.types[id].by_name.get(name.text) else {
            let help =
                did_you_mean(name.text, self.types[id].variants.iter().map(|variant| &*variant.0));
            let message = format!("{} has no variant `{}`", self.quote(ty), name.text);
            return self.refuse(Diagnostic::error(name.span, message).maybe_help(help));
        };
        self.note(name, |this| this.variant_entity(id, name.text));
        Expr::constant(value as u64, self.types.erased(ty), span)
    }

    /// Reports values of two different enums that are compared, and says whether they were.
    pub fn refuse_mixed_enums(&mut self, first: TypeId, second: TypeId, span: Span) -> bool {
        let differ = first.as_enum().zip(second.as_enum()).is_some_and(|(a, b)| a != b);
        if differ {
            let message =
                format!("cannot compare {} with {}", self.quote(first), self.quote(second));
            self.report(
                Diagnostic::error(span, message)
                    .help("if their numbers are meant, cast one to `int`"),
            );
        }
        differ
    }
}
