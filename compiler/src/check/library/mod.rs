//! The part of the language that is written in DScript itself.
//!
//! It runs in every tier, and can be stopped, throw and collect like any other code. Each file is
//! parsed only when one of its names is used, and each function is checked only when it is called.

mod features;

use std::ops::Range;

use crate::bytecode::FunctionId;
use crate::check::Checker;
use crate::check::functions::call::{count, wrong_count};
use crate::check::functions::{Argument, Call, DeclarationId, InstanceId, Receiver, Site};
use crate::check::generics::Generic;
use crate::check::names::{Found, NamespaceId, Symbol};
use crate::check::tree::Expr;
use crate::check::types::{Qualified, Type, TypeId};
use crate::feature::Feature;
use crate::source::Span;
use crate::syntax::NameKind::{self, FunctionTemplate, TypeTemplate};
use crate::syntax::ast::{Element, Item, Name};

struct Part {
    text: &'static str,
    /// The names that a script may use.
    public: &'static [(NameKind, &'static [&'static str])],
    /// The names that only the checker uses, which stand in a namespace `internal`.
    internal: &'static [&'static str],
}

macro_rules! parts {
    ($($file:literal: $public:expr, $internal:expr;)*) => {
        /// All of the library, as one file.
        pub const SOURCE: &str = concat!($(include_str!($file)),*);
        const PARTS: &[Part] = &[$(Part { text: include_str!($file), public: &$public, internal: &$internal }),*];
    };
}

parts! {
    "sort.ds": [], ["sort"];
    "methods.ds": [], ["reverse", "find", "is_among", "boxed", "copy", "extend", "pop", "insert", "remove", "get", "entry", "keys", "values", "copy_map"];
    "values.ds": [], ["value_or", "is_after", "smaller", "larger", "fill_with_defaults", "resize_with_defaults"];
    "equality.ds": [], ["equal", "same_elements"];
    "text.ds": [], ["to_text", "as_operand", "name_of", "append", "write", "write_elements"];
    "algorithms.ds": [(FunctionTemplate, &ALGORITHMS), (FunctionTemplate, &["clamp", "swap", "erase_if", "holds_alternative", "get_if"])], [];
    "containers.ds": [(TypeTemplate, &["pair", "less", "greater", "Set", "Deque", "PriorityQueue"])], [];
    "random.ds": [(NameKind::Type, &["Random"])], [];
    "json.ds": [(NameKind::Type, features::JSON)], [];
    "regex.ds": [(NameKind::Type, features::REGEX)], [];
    "time.ds": [(NameKind::Type, features::TIME)], [];
}

/// The functions that take a span first, and so can also be written as its methods.
pub const ALGORITHMS: [&str; 12] = [
    "any",
    "all",
    "count",
    "find_if",
    "filter",
    "map",
    "sum",
    "min_by",
    "max_by",
    "binary_search",
    "lower_bound",
    "top_k",
];

/// The generic types that are not written here. They are not keywords: a variable may be called `span`.
pub const BUILT_IN_GENERICS: [&str; 7] =
    ["span", "List", "Map", "Ref", "Handle", "optional", "function"];

impl Part {
    fn kind_of(&self, name: &str) -> Option<NameKind> {
        self.public.iter().find(|(_, names)| names.contains(&name)).map(|&(kind, _)| kind)
    }
}

/// What every script has under `name`, as far as that changes how it is parsed.
pub fn kind_of(name: &str) -> Option<NameKind> {
    let built_in = BUILT_IN_GENERICS.contains(&name).then_some(TypeTemplate);
    built_in.or_else(|| PARTS.iter().find_map(|part| part.kind_of(name)))
}

/// The names that a script may use.
pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    PARTS.iter().flat_map(|part| part.public).flat_map(|(_, names)| names.iter().copied())
}

/// Whether the function called `name` changes the list, the map or the span that it is called on.
pub fn changes_its_object(name: &str) -> bool {
    [
        "sort",
        "reverse",
        "extend",
        "pop",
        "insert",
        "remove",
        "entry",
        "erase_if",
        "resize_with_defaults",
    ]
    .contains(&name)
}

/// Whether the function called `name` grows only lists and maps that it has made itself.
pub fn grows_only_own_lists(name: &str) -> bool {
    ["sort", "copy", "keys", "values", "copy_map", "pop", "remove", "filter", "map", "write"]
        .contains(&name)
}

/// Whether the method called `name` changes and keeps nothing, and gives a part of its object.
pub fn gives_part_of_its_object(name: &str) -> bool {
    ["Json::operator[]", "Json::get", "Json::items", "Json::members"].contains(&name)
        || (name.starts_with("Deque<") && name.ends_with(">::_at"))
}

/// The type in which a value is only looked at: text need not be copied for that.
pub fn viewed(ty: TypeId) -> TypeId {
    if ty == TypeId::STRING { TypeId::STRING_VIEW } else { ty }
}

/// Gives the items in these bytes of [`SOURCE`].
pub type Parser<'a, 's> = &'a dyn Fn(Range<usize>) -> &'s [Item<'s>];

pub struct Library<'a, 's> {
    parse: Parser<'a, 's>,
    is_loaded: [bool; PARTS.len()],
    /// The features whose absence has been reported.
    missed: Vec<Feature>,
}

impl<'a, 's> Library<'a, 's> {
    pub fn new(parse: Parser<'a, 's>) -> Self {
        Library { parse, is_loaded: [false; PARTS.len()], missed: Vec::new() }
    }
}

impl<'s> Checker<'_, 's> {
    /// Declares the part that `has` something, if there is one.
    fn load(&mut self, has: impl Fn(&Part) -> bool) -> Option<()> {
        let position = PARTS.iter().position(has)?;
        if !std::mem::replace(&mut self.library.is_loaded[position], true) {
            let start = PARTS[..position].iter().map(|part| part.text.len()).sum();
            let items = (self.library.parse)(start..start + PARTS[position].text.len());
            self.visit(items, NamespaceId::LIBRARY, Self::announce);
            self.visit(items, NamespaceId::LIBRARY, Self::declare);
        }
        Some(())
    }

    /// What a script finds in the library under `name`.
    pub fn library_symbol(&mut self, name: Name<'_>) -> Option<Found> {
        self.require_feature(name);
        self.load(|part| part.kind_of(name.text).is_some())?;
        self.lookup_in(NamespaceId::LIBRARY, name)
    }

    /// The checker's own functions called `name`.
    fn internal_overloads(&mut self, name: &'static str) -> Vec<DeclarationId> {
        self.load(|part| part.internal.contains(&name))
            .expect("the library lists each function that is asked for");
        let internal =
            self.lookup_in(NamespaceId::LIBRARY, Name { text: "internal", span: Span::default() });
        let mut all = Vec::new();
        if let Some(Found { symbol: Symbol::Namespace(internal), .. }) = internal {
            self.add_overloads(internal, name, &mut all);
        }
        all
    }

    fn internal_instance(
        &mut self,
        name: &'static str,
        arguments: &[Generic],
        span: Span,
    ) -> Option<InstanceId> {
        let declaration = *self.internal_overloads(name).first()?;
        self.instance(declaration, arguments.into(), span)
    }

    pub fn library_function_id(
        &mut self,
        name: &'static str,
        arguments: &[Generic],
        span: Span,
    ) -> Option<FunctionId> {
        self.internal_instance(name, arguments, span).map(|instance| self.function_id(instance))
    }

    /// Calls `name<types>` as a method of `object`.
    pub fn call_library(
        &mut self,
        name: &'static str,
        types: &[TypeId],
        object: Expr,
        call: Call<'_, 's>,
    ) -> Option<Expr> {
        // These only read the elements, so copies of the host's structs will do.
        let element =
            if ["copy", "find"].contains(&name) { self.owned(types[0]) } else { types[0] };
        self.require_plain(element, call.span).then_some(())?;
        self.call_library_with(name, types, Argument::list(Some(object), call.arguments), call)
    }

    pub fn call_library_with(
        &mut self,
        name: &'static str,
        types: &[TypeId],
        arguments: Vec<Argument<'s>>,
        call: Call<'_, 's>,
    ) -> Option<Expr> {
        let generics: Vec<_> = types.iter().copied().map(Generic::of).collect();
        let instance = self.internal_instance(name, &generics, call.span)?;
        let wanted = self.syntax_of(instance).params.len();
        if arguments.len() != wanted {
            return Some(self.refuse(wrong_count(call, &count(wanted - 1, "argument"))));
        }
        let site = Site { name: call.name, written: None, span: call.span };
        Some(self.call_instance(instance, Receiver::Absent, Vec::new(), arguments, site))
    }

    /// Calls the one of the checker's own functions called `name` that fits `values` best.
    pub fn call_library_overloads(
        &mut self,
        name: &'static str,
        values: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let (overloads, arguments) =
            (self.internal_overloads(name), values.into_iter().map(Argument::Checked));
        self.call_overloaded(
            &overloads,
            Receiver::Absent,
            arguments.collect(),
            Site::of(name, span),
        )
    }

    /// Calls the library's `name`, even if the script has its own.
    pub fn call_public_overloads(
        &mut self,
        name: Name<'s>,
        arguments: Vec<Argument<'s>>,
        span: Span,
    ) -> Expr {
        let mut overloads = Vec::new();
        self.library_symbol(name);
        self.add_overloads(NamespaceId::LIBRARY, name.text, &mut overloads);
        self.call_overloaded(
            &overloads,
            Receiver::Absent,
            arguments,
            Site { name, written: None, span },
        )
    }

    /// The element type, if `ty` is a container of the library's whose braces list its elements.
    pub fn library_element(&self, ty: TypeId) -> Option<TypeId> {
        let definition = self.types.as_struct(ty)?;
        let members = &self.namespaces[definition.members?];
        match (
            members.is_library && members.level.names.get(FROM_ELEMENTS).is_some(),
            &*definition.instance.as_ref()?.1,
        ) {
            (true, &[Generic::Type(Qualified { ty, .. })]) => Some(ty),
            _ => None,
        }
    }

    /// `{a, b}` for such a container.
    pub fn library_literal(
        &mut self,
        elements: &[Element<'s>],
        ty: TypeId,
        element: TypeId,
        span: Span,
    ) -> Expr {
        let (list, mut overloads) = (self.types.intern(Type::List(element)), Vec::new());
        let Some(list) = self.collection_literal(elements, list, span) else {
            return Expr::error(span);
        };
        self.members(ty)
            .into_iter()
            .for_each(|members| _ = self.add_overloads(members, FROM_ELEMENTS, &mut overloads));
        self.call_overloaded(
            &overloads,
            Receiver::Absent,
            vec![Argument::Checked(list)],
            Site::of(FROM_ELEMENTS, span),
        )
    }

    /// The call of one of the functions by which the library asks the checker for what DScript cannot say.
    pub fn intrinsic(&mut self, call: Call<'_, 's>) -> Option<Expr> {
        let result = match call.name.text {
            _ if !self.is_in_library() => return None,
            "__before" => self.before(call),
            "__identity" => self.identity(call),
            "__same_parts" => self.same_parts(call),
            "__same_values" => self.exactly(call).map(|[a, b]| self.same_values(a, b, call.span)),
            "__zero_like" => self.exactly(call).map(|[like]| self.zero(like.ty, call.span)),
            "__variant_name" => self.variant_name(call),
            "__write_parts" => self.write_parts(call),
            name => self.feature_service(name.strip_prefix("__")?.parse().ok()?, call),
        };
        Some(result.unwrap_or_else(|| Expr::error(call.span)))
    }
}

/// The `static` method that makes a container from a list.
const FROM_ELEMENTS: &str = "_of";
