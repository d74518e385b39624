//! The top level of a program: first every function and struct is announced, then the declarations
//! are checked in order, and then the bodies.

use super::Checker;
use super::functions::Kind;
use super::names::{NamespaceId, Symbol};
use crate::source::Span;
use crate::syntax::ast::{BaseKind, Item, Name};

/// One file of a program.
#[derive(Debug)]
pub struct File<'s> {
    pub items: Vec<Item<'s>>,
    pub imports: Vec<FileImport>,
}

#[derive(Clone, Copy, Debug)]
pub struct FileImport {
    /// The position of the imported file among all files.
    pub file: usize,
    /// The text in quotes.
    pub path: Span,
    /// The name after `as`.
    pub alias: Option<Span>,
}

impl<'s> Checker<'_, 's> {
    pub fn check_files(&mut self) {
        let homes = self.file_namespaces();
        for pass in [Self::announce, Self::declare] {
            for (file, &home) in self.files.iter().zip(&homes) {
                self.visit(&file.items, home, pass);
            }
        }
        self.probe_outermost();
        self.check_signatures();
        self.check_stand_ins();
        for (file, &home) in self.files.iter().zip(&homes) {
            self.visit(&file.items, home, Self::check_if_prototype);
        }
        self.check_bodies();
        self.note_lasting_definitions();
        self.check_orders();
        self.warn_of_lost_calls();
        self.add_holders();
        self.add_dispatchers();
        self.add_initializer();
        self.finish_program();
    }

    /// Runs `pass` on each of `items`, and on those in the namespaces among them.
    pub fn visit(
        &mut self,
        items: &'s [Item<'s>],
        namespace: NamespaceId,
        pass: fn(&mut Self, &'s Item<'s>),
    ) {
        self.in_namespace(namespace, None, |this| {
            for item in items {
                match *item {
                    Item::Namespace(name, inner) => {
                        let namespace = this.open_namespace(name);
                        this.visit(inner, namespace, pass);
                    }
                    Item::Test(_) | Item::ForTests(_) if !this.is_testing() => {}
                    Item::ForTests(inner) if !this.is_body_for_host(inner) => pass(this, inner),
                    _ => pass(this, item),
                }
            }
        });
    }

    /// The namespace of each file. A file has its own unless plain imports lead to it from the first.
    fn file_namespaces(&mut self) -> Vec<NamespaceId> {
        let mut homes = vec![None; self.files.len()];
        homes.last_mut().into_iter().for_each(|main| *main = Some(NamespaceId::ROOT));
        // Backwards, each importer comes before what it imports.
        for (position, file) in self.files.iter().enumerate().rev() {
            for import in file.imports.iter().filter(|import| import.alias.is_none()) {
                homes[import.file] = homes[import.file].or(homes[position]);
            }
        }
        for (position, file) in self.files.iter().enumerate().rev() {
            let importer = homes[position].unwrap_or(NamespaceId::ROOT);
            for &FileImport { file, path, alias } in &file.imports {
                let span = alias.unwrap_or(path);
                let name = Name { text: self.sources.text(span), span };
                let home = *homes[file].get_or_insert_with(|| {
                    let own = self.namespaces.add_inside(NamespaceId::ROOT);
                    self.namespaces[own].prefix = match alias {
                        Some(_) => format!("{}{}::", self.namespaces[importer].prefix, name.text),
                        None => self.namespaces[importer].prefix.clone(),
                    };
                    own
                });
                match alias {
                    Some(_) => {
                        self.in_namespace(importer, None, |this| this.alias_namespace(name, home))
                    }
                    None => self.namespaces.add_using(importer, home),
                }
            }
        }
        let homes: Vec<_> =
            homes.into_iter().map(|home| home.unwrap_or(NamespaceId::ROOT)).collect();
        for import in
            self.files.iter().flat_map(|file| &file.imports).filter(|it| it.alias.is_some())
        {
            self.check_usings(homes[import.file], import.path);
        }
        homes
    }

    /// Makes a function, a struct or a template known to the whole program.
    pub fn announce(&mut self, item: &'s Item<'s>) {
        match item {
            Item::Function(function) if function.body.is_some() => {
                self.declare_function(function, Kind::Free);
            }
            Item::Declaration(declaration) => match declaration.base.kind {
                BaseKind::Struct(Some(tag), Some(_)) => _ = self.declare_struct(tag),
                BaseKind::Variant(variant) => _ = self.declare_struct(variant.name),
                _ => {}
            },
            Item::TypeTemplate(template) => {
                let id = self.generics.add(template, self.context.namespace);
                self.bind(template.name, Symbol::TypeTemplate(id));
            }
            Item::Test(test) => self.declare_test(test),
            Item::ForTests(Item::Function(body)) => self.declare_shared_stand_in(body),
            Item::Function(_) | Item::Namespace(..) | Item::Using(_) | Item::ForTests(_) => {}
        }
    }

    pub fn declare(&mut self, item: &'s Item<'s>) {
        match item {
            Item::Declaration(declaration) => self.declaration(declaration, &mut Vec::new()),
            Item::Using(path) => self.use_namespace(path),
            Item::Function(_) | Item::TypeTemplate(_) | Item::Namespace(..) => {}
            Item::Test(_) | Item::ForTests(_) => {}
        }
    }

    fn check_if_prototype(&mut self, item: &'s Item<'s>) {
        if let Item::Function(prototype) = item
            && prototype.body.is_none()
        {
            self.check_prototype(prototype);
        }
    }
}
