//! "Did you mean", and what to write in place of the C library.

use super::scope::Symbol;
use super::{Checker, builtins, constants, resolve};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Item, Name};
use crate::syntax::keywords;

/// Names the candidate that `name` is most likely a slip for.
pub fn did_you_mean<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    const LONGEST: usize = 100;
    let allowed = name.chars().count().div_ceil(3).min(name.chars().count().saturating_sub(1));
    let lowercase = name.to_lowercase();
    let comparable = |other: &&str| *other != name && other.len().max(name.len()) <= LONGEST;
    let distance = |other: &str| strsim::osa_distance(&lowercase, &other.to_lowercase());
    let scored = candidates.into_iter().filter(comparable).map(|other| (distance(other), other));
    let (distance, best) = scored.min_by_key(|&(distance, _)| distance)?;
    (distance <= allowed).then(|| format!("did you mean `{best}`?"))
}

fn instead_of_library(name: &str) -> Option<&'static str> {
    Some(match name {
        "malloc" | "calloc" | "realloc" | "free" => {
            "there is no manual allocation: write `new T` or a `List<T>`"
        }
        "memcpy" | "memmove" => "assign a struct with `=`, and copy an array with a loop",
        "memset" => "variables start at zero, and `value = {};` clears a struct",
        "strcmp" | "strcpy" | "strcat" => "use `string`, with `==`, `<`, `=` and `+`",
        "sprintf" | "snprintf" => "write `format(...)`, which returns a `string`",
        "atoi" | "atof" | "stoi" | "stod" => "write `text.to_int()` or `text.to_double()`",
        "qsort" => "write `sort(values)` or `sort(values, order)`",
        "strlen" => "write `len(text)`",
        "fprintf" | "cout" => "write `printf` or `print`",
        "endl" => "`print` ends the line itself; in `printf`, write `\\n`",
        "getchar" | "scanf" | "cin" => {
            "in the `dsvm` command, read input with `read_line()`, `read_int()` or `read_all()`"
        }
        "rand" | "srand" => "write a generator, such as `seed = seed * 48271 % 2147483647`",
        _ => return None,
    })
}

/// What to write in place of a template of the C++ library.
pub fn instead_of_template(name: &str) -> Option<&'static str> {
    Some(match name {
        "vector" | "list" | "deque" | "stack" => "write `List<T>`",
        "map" | "unordered_map" => "write `Map<K, V>`",
        "set" | "unordered_set" => "write `Map<T, bool>`",
        "shared_ptr" | "unique_ptr" => "write `Ref<T>`",
        "pair" | "tuple" => "write a struct",
        _ => return None,
    })
}

impl Checker<'_, '_> {
    /// The error for a value or a function that does not exist.
    pub fn unknown_name(&self, name: Name<'_>) -> Diagnostic {
        let error = Diagnostic::error(name.span, format!("cannot find `{}`", name.text));
        if self.diagnostics.is_full() {
            return error;
        }
        if self.type_called(name.text).is_some() || self.host.is_type(name.text) {
            return Diagnostic::error(name.span, format!("`{}` is a type, not a value", name.text));
        }
        if builtins::is_output(name.text) {
            return error.help("this host does not let scripts write output");
        }
        if let Some(later) = self.later_declaration(name) {
            return error.related(later.span, "it is declared here: move that up");
        }
        let declared =
            self.names.all().filter(|binding| !matches!(binding.meaning, Symbol::Type(_)));
        let declared = declared.map(|binding| binding.name.text);
        let built_in = builtins::names().into_iter().chain(constants::names());
        let candidates = declared.chain(self.host.names()).chain(built_in.map(|name| name as &str));
        let library = instead_of_library(name.text).map(str::to_owned);
        let keywords = keywords().iter().copied();
        let help = library.or_else(|| did_you_mean(name.text, candidates.chain(keywords)));
        error.label("not declared in this scope").maybe_help(help)
    }

    /// The error for a type that does not exist.
    pub fn unknown_type(&self, name: Name<'_>) -> Diagnostic {
        let error = Diagnostic::error(name.span, format!("cannot find type `{}`", name.text));
        if self.diagnostics.is_full() {
            return error;
        }
        if let Some(later) = self.later_declaration(name) {
            return error.related(later.span, "it is declared here: move that up");
        }
        let aliases = self.names.all().filter(|binding| matches!(binding.meaning, Symbol::Type(_)));
        let aliases = aliases.map(|binding| binding.name.text);
        let tags = self.tags.all().map(|binding| binding.name.text);
        let built_in = keywords().iter().copied().chain(resolve::built_in_type_names());
        let help = match name.text {
            "List" | "Ref" | "span" => Some(format!("say of what: `{}<T>`", name.text)),
            "Map" => Some("say of what: `Map<K, V>`".to_owned()),
            "var" | "let" => Some("write `auto`, or the type".to_owned()),
            _ => did_you_mean(
                name.text,
                aliases
                    .chain(tags)
                    .chain(self.host.names().into_iter().filter(|name| self.host.is_type(name)))
                    .chain(built_in.map(|name| name as &str)),
            ),
        };
        error.maybe_help(help)
    }

    /// A global or a `typedef` called `name` that has not been reached yet.
    fn later_declaration(&self, name: Name<'_>) -> Option<Name<'_>> {
        let declarations = self.items.iter().filter_map(|item| match item {
            Item::Declaration(declaration) => Some(declaration.variables),
            Item::Function(_) => None,
        });
        let mut names = declarations.flatten().map(|variable| variable.name);
        names.find(|later| later.text == name.text && self.names.get(name.text).is_none())
    }
}
