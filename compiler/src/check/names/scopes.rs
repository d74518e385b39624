//! Nested scopes of names.

use foldhash::HashMap;

use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::Name;

#[derive(Clone, Copy)]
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
    pub fn reserve(&mut self, names: usize) {
        self.bindings.reserve(names);
        self.visible.reserve(names);
    }

    pub fn open(&mut self) {
        self.starts.push(self.bindings.len());
    }

    pub fn close(&mut self) {
        let start = self.starts.pop().unwrap_or(0);
        if start == self.bindings.len() {
            return;
        }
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
        self.if_innermost(*self.visible.get(name)?)
    }

    fn if_innermost(&self, index: usize) -> Option<&Binding<'s, T>> {
        (index >= self.starts.last().copied().unwrap_or(0)).then(|| &self.bindings[index])
    }

    /// Binds `name`. If the innermost scope already has it, says so.
    pub fn bind(&mut self, name: Name<'s>, meaning: T) -> Option<Diagnostic> {
        let hidden = self.visible.insert(name.text, self.bindings.len());
        self.bindings.push(Binding { name, meaning, hidden });
        self.if_innermost(hidden?).map(|first| defined_twice(name, first.name.span))
    }

    /// Changes what the visible `name` stands for.
    pub fn rebind(&mut self, name: &str, meaning: T) {
        if let Some(&index) = self.visible.get(name) {
            self.bindings[index].meaning = meaning;
        }
    }

    /// The bindings of the innermost scope.
    pub fn innermost(&self) -> &[Binding<'s, T>] {
        &self.bindings[self.starts.last().copied().unwrap_or(0)..]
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
