//! Names as values.

use crate::check::Checker;
use crate::check::builtins::{self, constants};
use crate::check::editing::Entity;
use crate::check::functions::DeclarationId;
use crate::check::names::suggest::{Usage, type_as_value};
use crate::check::names::{Found, Symbol, Variable};
use crate::check::tree::Expr;
use crate::check::types::{Qualified, TypeId};
use crate::diagnostic::Diagnostic;
use crate::host::HostItem;
use crate::source::Span;
use crate::syntax::ast::{Name, Path};

impl<'s> Checker<'_, 's> {
    /// To `fold` is to give a constant variable's constant, and not its place.
    pub fn name(&mut self, name: Name<'s>, fold: bool) -> Expr {
        let Name { text, span } = name;
        self.probe_visible(name);
        if let Some(found) = self.lookup(name) {
            return match found.symbol {
                Symbol::Function(_) => self.named_function(self.visible_overloads(text), name),
                _ => self.named_value(found, name, fold),
            };
        }
        if let Some(constant) = self.host_constant(text, span) {
            self.note_host_name(name, text);
            return constant;
        }
        if builtins::lookup(text).is_some()
            || matches!(self.host_item(text), Some(HostItem::Functions(_)))
        {
            self.note_outside_function(name);
            let error = Diagnostic::error(
                span,
                format!("`{text}` is a function: call it, as in `{text}(...)`"),
            );
            return self.refuse(error.help(format!(
                "to pass it on, write a lambda: `[](auto x) {{ return {text}(x); }}`"
            )));
        }
        match (constants::lookup(text), self.lookup_type(name)) {
            (Some((bits, ty)), _) => {
                self.note(name, |this| Entity::built_in_constant(text, &this.types.name(ty)));
                Expr::constant(bits, ty, span)
            }
            (None, Some(found)) => self.named_value(found, name, fold),
            (None, None) => self.refuse(self.unknown_name(name, Usage::Value)),
        }
    }

    /// `a::b::name`
    pub fn path_value(&mut self, path: Path<'s>, fold: bool, span: Span) -> Option<Expr> {
        let (&last, outer) = path.split_last()?;
        let name = Name { span, ..last.name };
        if last.arguments.is_some() {
            let error = match self.lookup(last.name) {
                Some(Found { symbol: Symbol::Function(_), .. }) => {
                    Diagnostic::error(span, "a function with template arguments must be called")
                        .help("to pass it on, call it in a lambda")
                }
                _ => self.resolve_type_path(path).map(|_| type_as_value(name))?,
            };
            return Some(self.refuse(error));
        }
        let owner = self.resolve_type_path(outer)?;
        self.probe_scope(owner, last.name);
        if let Symbol::Type(Qualified { ty, .. }) = owner
            && let Some(id) = ty.as_enum()
        {
            return Some(self.scoped_variant(ty, id, last.name, span));
        }
        let scope = self.as_scope(owner, outer.last()?.name)?;
        let (found, mut overloads) = (self.member_of(scope, last.name)?, Vec::new());
        Some(match self.add_overloads(scope, name.text, &mut overloads) {
            true => self.named_function(overloads, last.name),
            false => self.named_value(found, last.name, fold),
        })
    }

    fn named_function(&mut self, overloads: Vec<DeclarationId>, name: Name<'s>) -> Expr {
        overloads.iter().for_each(|&it| self.note_function(name, it));
        self.function_value(overloads, name)
    }

    /// The value of what `name` was `found` to be.
    pub fn named_value(&mut self, found: Found, name: Name<'s>, fold: bool) -> Expr {
        let value = match found.symbol {
            Symbol::Variable(variable) if !self.is_being_initialized(variable) => {
                self.variable_value(variable, fold, name.span)
            }
            _ => self.other_value(found, name).unwrap_or_else(|error| self.refuse(*error)),
        };
        self.note_found(name, found);
        self.note_type(value.ty);
        value
    }

    /// The value of a name that is not a variable which can be read.
    #[inline(never)]
    fn other_value(&mut self, found: Found, name: Name<'s>) -> Result<Expr, Box<Diagnostic>> {
        let Name { text, span } = name;
        let message = match found.symbol {
            Symbol::BorrowingLambda(ty, parts) => {
                self.note_run_time(span);
                return Ok(self.read_parts(ty, parts, span));
            }
            Symbol::Field(owner) => match self.this_object(owner, span) {
                Some(object) => return Ok(self.field(object, name, span)),
                None => format!("`{text}` is a field, and there is no object here"),
            },
            Symbol::Constant(id, value) => {
                if self.types[id].name.is_none() {
                    self.note_constant(value);
                }
                return Ok(Expr::constant(value as u64, TypeId::INT, span));
            }
            Symbol::Number(bits, ty) => return Ok(Expr::constant(bits, ty, span)),
            Symbol::Uninitialized(ty) if self.context.is_unevaluated && ty != TypeId::ERROR => {
                return Ok(Expr::placeholder(Qualified::mutable(ty)));
            }
            // An alternative that has no fields needs no braces.
            Symbol::Type(ty)
                if self
                    .types
                    .as_struct(ty.ty)
                    .is_some_and(|it| it.variant().is_some() && it.fields.is_empty()) =>
            {
                return Ok(self.aggregate(Vec::new(), ty.ty, span));
            }
            Symbol::Type(ty)
                if self.types.as_struct(ty.ty).is_some_and(|it| it.variant().is_some()) =>
            {
                let name = self.types.name(ty.ty);
                let help = format!(
                    "to test for it, write `holds_alternative<{name}>(value)`; to make one, `{name}{{...}}`"
                );
                return Err(Box::new(
                    Diagnostic::error(span, format!("`{name}` has fields, so it is not a value"))
                        .help(help),
                ));
            }
            Symbol::Variable(_) | Symbol::Uninitialized(_) => {
                format!("`{text}` is used in its own initialiser")
            }
            Symbol::OutOfReach => format!("`{text}` is a local of the function around this"),
            Symbol::Type(_) | Symbol::TypeTemplate(_) => return Err(Box::new(type_as_value(name))),
            Symbol::Function(_) | Symbol::Namespace(_) => format!("`{text}` is not a value"),
        };
        Err(Box::new(Diagnostic::error(span, message)))
    }

    fn variable_value(&mut self, variable: Variable, fold: bool, span: Span) -> Expr {
        match variable.known {
            _ if variable.ty.ty == TypeId::ERROR => Expr::error(span),
            Some(bits) if fold => {
                self.note_constant(bits);
                Expr::constant(bits, variable.ty.ty, span)
            }
            _ => {
                self.note_run_time(span);
                self.body.copies.note_use(variable.home);
                Expr::read(self.variable_place(variable, span))
            }
        }
    }
}
