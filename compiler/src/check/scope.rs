//! Nested scopes of names.

use foldhash::HashMap;

use super::Checker;
use super::tree::{Local, LocalId};
use super::types::{EnumId, Qualified, TypeId};
use crate::bytecode::FunctionId;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::Name;

/// What an ordinary name stands for.
#[derive(Clone, Copy, Debug)]
pub enum Symbol {
    Variable(Variable),
    /// A variable whose initialiser is being checked. Its type is known unless it is `auto`.
    Uninitialized(TypeId),
    /// A member of an enum.
    Constant(EnumId, i32),
    Function(FunctionId),
    Type(Qualified),
}

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub home: Home,
    pub ty: Qualified,
    /// The value of a `const` number whose initialiser is constant.
    pub known: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub enum Home {
    Local(LocalId),
    Global(u32),
    /// The element that this local points to: `for (auto &name : items)`.
    Through(LocalId),
}

/// What a name after `struct` or `enum` stands for.
#[derive(Clone, Copy, Debug)]
pub enum Tag {
    Struct(TypeId),
    Enum(TypeId),
}

pub struct Binding<'s, T> {
    pub name: Name<'s>,
    pub meaning: T,
    /// The binding that this one hides.
    hidden: Option<usize>,
}

/// A stack of scopes in which looking a name up takes constant time.
pub struct Scopes<'s, T> {
    bindings: Vec<Binding<'s, T>>,
    visible: HashMap<&'s str, usize>,
    /// Where each open scope but the outermost starts in `bindings`.
    starts: Vec<usize>,
}

impl<T> Default for Scopes<'_, T> {
    fn default() -> Self {
        Scopes { bindings: Vec::new(), visible: HashMap::default(), starts: Vec::new() }
    }
}

impl<'s, T> Scopes<'s, T> {
    fn open(&mut self) {
        self.starts.push(self.bindings.len());
    }

    fn close(&mut self) {
        let start = self.starts.pop().unwrap_or(0);
        for binding in self.bindings.drain(start..).rev() {
            match binding.hidden {
                Some(outer) => self.visible.insert(binding.name.text, outer),
                None => self.visible.remove(binding.name.text),
            };
        }
    }

    pub fn is_top_level(&self) -> bool {
        self.starts.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&Binding<'s, T>> {
        self.visible.get(name).map(|&index| &self.bindings[index])
    }

    /// The binding of `name`, if the innermost scope made it.
    pub fn get_innermost(&self, name: &str) -> Option<&Binding<'s, T>> {
        let start = self.starts.last().copied().unwrap_or(0);
        self.visible.get(name).filter(|&&index| index >= start).map(|&index| &self.bindings[index])
    }

    /// Binds `name`. If the innermost scope already has it, says so.
    pub fn bind(&mut self, name: Name<'s>, meaning: T) -> Option<Diagnostic> {
        let duplicate =
            self.get_innermost(name.text).map(|first| defined_twice(name, first.name.span));
        let hidden = self.visible.insert(name.text, self.bindings.len());
        self.bindings.push(Binding { name, meaning, hidden });
        duplicate
    }

    /// Changes what the visible `name` stands for.
    pub fn rebind(&mut self, name: &str, meaning: T) {
        if let Some(&index) = self.visible.get(name) {
            self.bindings[index].meaning = meaning;
        }
    }

    /// Every binding, innermost first.
    pub fn all(&self) -> impl Iterator<Item = &Binding<'s, T>> {
        self.bindings.iter().rev()
    }
}

pub fn defined_twice(name: Name<'_>, first: Span) -> Diagnostic {
    Diagnostic::error(name.span, format!("`{}` is defined twice", name.text))
        .label("defined again here")
        .related(first, "first defined here")
}

impl<'s> Checker<'_, 's> {
    /// Runs `inside` in a new scope.
    pub fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.names.open();
        self.tags.open();
        let outer_locals = self.body.open_locals.len();
        let result = inside(self);
        let scope_end = LocalId(self.body.locals.len() as u32);
        for local in self.body.open_locals.drain(outer_locals..) {
            if let Some(warning) = self.body.copies.close(local) {
                self.diagnostics.report(warning);
            }
            let local = &mut self.body.locals[local.index()];
            (local.scope_end, local.last_statement) = (scope_end, self.body.last_statement);
        }
        self.tags.close();
        self.names.close();
        result
    }

    pub fn bind(&mut self, name: Name<'s>, symbol: Symbol) {
        if let Some(duplicate) = self.names.bind(name, symbol) {
            self.report(duplicate);
        }
    }

    /// A local that lasts to the end of the innermost scope, and has no name yet.
    pub fn new_local(&mut self, ty: TypeId) -> LocalId {
        self.note_type(ty);
        let id = LocalId(self.body.locals.len() as u32);
        self.body.locals.push(Local {
            ty,
            name: None,
            constant: None,
            is_const: false,
            address_taken: false,
            scope_end: LocalId(u32::MAX),
            last_statement: Span::default(),
        });
        self.body.open_locals.push(id);
        id
    }

    pub fn name_local(&mut self, local: LocalId, name: Name<'s>, is_const: bool) {
        let local = &mut self.body.locals[local.index()];
        (local.name, local.is_const) = (Some(name.span), is_const);
    }
}
