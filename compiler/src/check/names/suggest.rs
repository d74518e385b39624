//! "Did you mean", and what to write in place of the C library.

use super::{Binding, Level, Symbol};
use crate::check::builtins::{self, constants};
use crate::check::types::TypeId;
use crate::check::types::resolve::built_in_type_names;
use crate::check::{Checker, library};
use crate::diagnostic::Diagnostic;
use crate::host::HostItem;
use crate::syntax::ast::{Item, Name};
use crate::syntax::keywords;

/// Names the candidate that `name` is most likely a slip for.
pub fn did_you_mean<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    const LONGEST: usize = 100;
    let lowercase = name.to_lowercase();
    let length = lowercase.chars().count();
    let is_close = |other: &str, distance: usize| match length {
        _ if distance == 0 => true,
        ..=1 => false,
        // Most short words are one letter from another word, and people get the first one right.
        2..=4 => {
            distance == 1
                && (lowercase.chars().next() == other.chars().next()
                    || is_anagram(&lowercase, other))
        }
        _ => distance <= (length + 1) / 3,
    };
    let comparable = |other: &&str| {
        *other != name
            && other.len().max(name.len()) <= LONGEST
            && other.chars().count().abs_diff(length) <= length.div_ceil(3) + 1
    };
    let scored = |other: &'a str| {
        let folded = other.to_lowercase();
        let distance = strsim::osa_distance(&lowercase, &folded);
        is_close(&folded, distance).then_some((distance, other))
    };
    let (_, best) =
        candidates.into_iter().filter(comparable).filter_map(scored).min_by_key(|it| it.0)?;
    Some(format!("did you mean `{best}`?"))
}

fn is_anagram(first: &str, second: &str) -> bool {
    first.len() == second.len() && first.chars().all(|c| second.contains(c))
}

/// What a name that cannot be found is used as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Value,
    Function,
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
        "rand" | "srand" | "random" => {
            "declare a generator, as in `Random random = {42};`, and call `random.below(n)` or `random.uniform()`"
        }
        "this" => "only a method that is not `static` has `this`",
        "runtime_error" | "invalid_argument" => "throw the text itself: `throw \"message\";`",
        "move" | "forward" => "pass the value itself: a list, a map or a string is not copied",
        "make_pair" => "write `pair<A, B>{a, b}`, or only the braces where the type is known",
        "make_shared" | "make_unique" => "write `new T{...}`",
        "dynamic_cast" | "typeid" => "write a `variant`, and `switch` on it",
        "reinterpret_cast" | "const_cast" => "no cast changes what memory is: convert the value",
        "time" | "now" => "scripts have no clock of their own: let the host pass the time in",
        _ => return None,
    })
}

/// What to write in place of a template of the C++ library.
pub fn instead_of_template(name: &str) -> Option<&'static str> {
    Some(match name {
        "vector" | "list" | "stack" => "write `List<T>`",
        "deque" | "queue" => "write `Deque<T>`",
        "priority_queue" => "write `PriorityQueue<T>`",
        "array" => "write `T name[N]`",
        "variant" => "name the alternatives: `variant Shape { Circle { double radius; }, Dot };`",
        "std" => "leave out `std::`: the library's names need no prefix",
        "map" | "unordered_map" => "write `Map<K, V>`",
        "set" | "unordered_set" => "write `Set<T>`",
        "shared_ptr" | "unique_ptr" => "write `Ref<T>`",
        "tuple" => "write a struct, or `pair<A, B>`",
        _ => return None,
    })
}

pub fn type_as_value(name: Name<'_>) -> Diagnostic {
    Diagnostic::error(name.span, format!("`{}` is a type, not a value", name.text))
        .help(format!("to make one, write braces: `{}{{...}}`", name.text))
}

impl<'s> Checker<'_, 's> {
    /// The levels in which a name at this place is looked for, innermost first.
    fn levels(&self) -> impl Iterator<Item = &Level<'s>> {
        let outer = self.namespaces.outwards(self.context.namespace);
        std::iter::once(&self.context.blocks).chain(outer.map(|it| &self.namespaces[it].level))
    }

    fn visible(&self) -> impl Iterator<Item = &Binding<'s, Symbol>> {
        self.levels().flat_map(|level| level.names.all())
    }

    /// The error for a value or a function that does not exist.
    pub fn unknown_name(&self, name: Name<'_>, usage: Usage) -> Diagnostic {
        let error = Diagnostic::error(name.span, format!("cannot find `{}`", name.text));
        if self.would_drop_error_at(name.span) {
            return error;
        }
        let is_tag = self.levels().any(|level| level.tags.get(name.text).is_some());
        if is_tag || built_in_type_names().any(|it| it == name.text) || self.host.is_type(name.text)
        {
            return type_as_value(name);
        }
        if builtins::is_output(name.text) {
            return error.help("this host does not let scripts write output");
        }
        if let Some(later) = self.later_declaration(name) {
            return error.related(later.span, "it is declared here: move that up");
        }
        let is_owner = |&ty: &TypeId| {
            ty.is_scoped_enum()
                && self.types.enum_of(ty).is_some_and(|it| it.by_name.contains_key(name.text))
        };
        if let Some(owner) = self.types.all().find(is_owner) {
            return error.help(format!("write `{}::{}`", self.types.name(owner), name.text));
        }
        let candidates = match usage {
            Usage::Value => self.value_names(),
            Usage::Function => self.function_names(),
        };
        let library = instead_of_library(name.text).map(str::to_owned);
        let similar = || did_you_mean(name.text, candidates);
        // A variable may well be called `now` or `free`.
        let help =
            if usage == Usage::Value { similar().or(library) } else { library.or_else(similar) };
        error.label("not declared in this scope").maybe_help(help)
    }

    fn value_names(&self) -> Vec<&str> {
        let is_value = |symbol: Symbol| symbol.is_value() && !matches!(symbol, Symbol::Function(_));
        let declared = self.visible().filter(|it| is_value(it.meaning)).map(|it| it.name.text);
        let hosts = self.host.names_of(|it| !it.is_type() && !matches!(it, HostItem::Functions(_)));
        let built_in = constants::names().chain(keywords().iter().copied());
        declared.chain(hosts).chain(built_in.map(|name| name as &str)).collect()
    }

    fn function_names(&self) -> Vec<&str> {
        let declared = self.visible().filter(|it| matches!(it.meaning, Symbol::Function(_)));
        let hosts = self.host.names_of(|it| matches!(it, HostItem::Functions(_)));
        let is_offered = |name: &&str| self.host.allows_output || !builtins::is_output(name);
        let keywords = ["if", "for", "while", "switch", "return", "sizeof"];
        let built_in = builtins::names()
            .into_iter()
            .filter(is_offered)
            .chain(library::names())
            .chain(keywords);
        declared
            .map(|it| it.name.text)
            .chain(hosts)
            .chain(built_in.map(|name| name as &str))
            .collect()
    }

    /// The error for a type that does not exist.
    pub fn unknown_type(&self, name: Name<'_>) -> Diagnostic {
        let error = Diagnostic::error(name.span, format!("cannot find type `{}`", name.text));
        if self.would_drop_error_at(name.span) {
            return error;
        }
        if let Some(later) = self.later_declaration(name) {
            return error.related(later.span, "it is declared here: move that up");
        }
        let aliases = self.visible().filter(|binding| !binding.meaning.is_value());
        let aliases = aliases.map(|binding| binding.name.text);
        let tags =
            self.levels().flat_map(|level| level.tags.all()).map(|binding| binding.name.text);
        let built_in =
            keywords().iter().copied().chain(built_in_type_names()).chain(library::names());
        let help = match name.text {
            _ if let Some(instead) = instead_of_template(name.text) => Some(instead.to_owned()),
            "function" => Some("say of what: `function<int(int)>`".to_owned()),
            "List" | "Ref" | "span" | "optional" => {
                Some(format!("say of what: `{}<T>`", name.text))
            }
            "Map" => Some("say of what: `Map<K, V>`".to_owned()),
            "var" | "let" => Some("write `auto`, or the type".to_owned()),
            _ => did_you_mean(
                name.text,
                aliases
                    .chain(tags)
                    .chain(self.host.names_of(HostItem::is_type))
                    .chain(built_in.map(|name| name as &str)),
            ),
        };
        error.maybe_help(help)
    }

    /// A global or a `typedef` called `name` that has not been reached yet.
    fn later_declaration(&self, name: Name<'_>) -> Option<Name<'_>> {
        let declarations =
            self.files.iter().flat_map(|file| &file.items).filter_map(|item| match item {
                Item::Declaration(declaration) => Some(declaration.variables),
                _ => None,
            });
        let mut names = declarations.flatten().map(|variable| variable.name);
        names.find(|later| later.text == name.text && later.span > name.span)
    }
}
