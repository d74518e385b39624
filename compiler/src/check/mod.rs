//! Syntax tree to checked tree: names, types, constants, control flow and borrows.
//!
//! The checked tree spells out every conversion and holds offsets in place of names, so that the
//! emitter has no decisions left to make. After an error an expression has the error type, which
//! fits everywhere, so that one mistake is reported once.

mod builtins;
mod call;
mod collections;
mod constants;
mod convert;
mod copies;
mod definitions;
mod enums;
mod escape;
mod expression;
mod fingerprint;
mod for_each;
mod frozen;
pub mod growth;
mod host;
mod host_call;
mod initializer;
mod items;
pub mod library;
mod map_layout;
mod operators;
mod outlines;
mod output;
mod owned;
mod place;
mod resolve;
mod scope;
mod slips;
mod statement;
mod suggest;
mod switch;
mod text;
pub mod tree;
pub mod types;
mod variables;
mod whole_program;

pub use self::suggest::did_you_mean;
pub use self::whole_program::Handles;
use std::ops::RangeInclusive;

use foldhash::HashMap;

pub use resolve::built_in_type_names;

use self::copies::Copies;
use self::escape::Escapes;
use self::fingerprint::Fingerprint;
use self::growth::{Effects, FunctionGrowth};
use self::items::Callee;
use self::library::Instance;
use self::scope::{Scopes, Symbol, Tag};
use self::statement::Flow;
use self::tree::{Expr, Local, Program};
use self::types::{EnumId, TypeId, Types};
use crate::bytecode::{FunctionId, Import, ImportId};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::host::Interface;
use crate::service::{MapLayout, ShapeId};
use crate::source::{SourceMap, Span};
use crate::syntax::ast::Item;

/// Takes a checked function, and what it must do about lists and maps that grow under its borrows.
pub type Consumer<'a> =
    dyn FnMut(&Types, FunctionId, &tree::Function, Option<FunctionGrowth<'_>>) + 'a;

/// Checks a whole program. The result means nothing if `diagnostics` has errors afterwards.
///
/// `library` gives the items of [`library::SOURCE`], and is called only if they are needed.
/// `consume` gets each function as early as it can, until there is an error, so that few checked
/// trees are in memory at a time. If that was too early, there is no result, and the program must be
/// checked again with [`Handles::Present`].
pub fn check<'a, 's>(
    sources: &'a SourceMap,
    items: &'a [Item<'s>],
    library: &'a dyn Fn() -> &'a [Item<'s>],
    host: &'a Interface,
    diagnostics: &'a mut Diagnostics,
    handles: Handles,
    consume: &'a mut Consumer<'a>,
) -> Option<Program> {
    let mut checker = Checker {
        sources,
        host,
        diagnostics,
        items,
        consume,
        types: Types::new(),
        program: Program::default(),
        names: Scopes::default(),
        tags: Scopes::default(),
        callees: Vec::new(),
        import_ids: HashMap::default(),
        body: Body::new(TypeId::VOID),
        library,
        instance: None,
        instance_ids: HashMap::default(),
        shape_ids: HashMap::default(),
        map_layouts: HashMap::default(),
        host_enums: HashMap::default(),
        handles,
        waiting: Vec::new(),
        effects: Vec::new(),
        constants_used: Fingerprint::default(),
        text_offsets: HashMap::default(),
        orders: Vec::new(),
        global_values: Vec::new(),
        global_names: HashMap::default(),
        is_in_global: false,
        depth: 0,
        unevaluated: false,
    };
    checker.check_items();
    let is_done = checker.handles != Handles::WronglyAssumedAbsent;
    is_done.then(|| Program { types: checker.types, ..checker.program })
}

struct Checker<'a, 's> {
    sources: &'a SourceMap,
    host: &'a Interface,
    diagnostics: &'a mut Diagnostics,
    items: &'a [Item<'s>],
    consume: &'a mut Consumer<'a>,
    types: Types,
    program: Program,
    /// Variables, functions, constants and `typedef` names.
    names: Scopes<'s, Symbol>,
    /// The names after `struct` and `enum`, which C keeps apart.
    tags: Scopes<'s, Tag>,
    /// The script's functions, by id.
    callees: Vec<Callee<'a, 's>>,
    import_ids: HashMap<Import, ImportId>,
    body: Body,
    shape_ids: HashMap<TypeId, Option<ShapeId>>,
    /// For each pair of a key's and a value's type, the layout or why there can be none.
    map_layouts: HashMap<(TypeId, TypeId), Result<MapLayout, String>>,
    host_enums: HashMap<String, EnumId>,
    handles: Handles,
    /// The functions that handle references, which wait for the analyses of the whole program.
    waiting: Vec<(FunctionId, tree::Function)>,
    /// Those of each function so far, by id.
    effects: Vec<Effects>,
    /// The constants that the current initialiser of a global has named.
    constants_used: Fingerprint,
    /// Where each text lies in [`Program::data`].
    text_offsets: HashMap<Box<[u8]>, u32>,
    library: &'a dyn Fn() -> &'a [Item<'s>],
    /// The library function that is being checked.
    instance: Option<Instance>,
    instance_ids: HashMap<Instance, FunctionId>,
    /// Each function that is given to `sort`, and where.
    orders: Vec<(FunctionId, Span)>,
    /// The body of [`Program::initializer`].
    global_values: Vec<tree::Stmt>,
    /// How often each name of [`Program::globals`] has been used.
    global_names: HashMap<String, u32>,
    /// Inside the initialiser of a global or a `static`.
    is_in_global: bool,
    /// How many expressions are being checked inside one another.
    depth: u32,
    /// Inside `sizeof`.
    unevaluated: bool,
}

/// The state of the function being checked.
struct Body {
    name: String,
    result: TypeId,
    locals: Vec<Local>,
    /// The locals whose scopes are open, innermost last.
    open_locals: Vec<tree::LocalId>,
    /// The statement whose check began last.
    last_statement: Span,
    flow: Flow,
    escapes: Escapes,
    copies: Copies,
    effects: Effects,
    /// Whether it has a borrow, a list, a map or a `Ref` anywhere.
    has_references: bool,
    /// If the result is an `int`, the values that each `return` so far can give.
    returned: Vec<RangeInclusive<i128>>,
}

impl Body {
    fn new(result: TypeId) -> Self {
        let (flow, escapes) = (Flow::default(), Escapes::default());
        Body {
            name: String::new(),
            result,
            locals: Vec::new(),
            open_locals: Vec::new(),
            last_statement: Span::default(),
            flow,
            escapes,
            copies: Copies::default(),
            effects: Effects::default(),
            has_references: false,
            returned: Vec::new(),
        }
    }

    fn returns_truth_as_int(&self) -> bool {
        self.returned.iter().all(|range| *range.start() >= 0 && *range.end() <= 1)
            && self.returned.iter().any(|range| range.contains(&1))
    }
}

impl Checker<'_, '_> {
    fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.report(diagnostic);
    }

    /// Reports an error, and gives an expression to carry on with.
    fn refuse(&mut self, diagnostic: Diagnostic) -> Expr {
        let expr = Expr::error(diagnostic.span);
        self.report(diagnostic);
        expr
    }

    /// The type's name, in backquotes.
    fn quote(&self, ty: TypeId) -> String {
        format!("`{}`", self.types.name(ty))
    }

    fn import(&mut self, import: Import) -> ImportId {
        *self.import_ids.entry(import).or_insert_with_key(|import| {
            self.program.imports.push(import.clone());
            ImportId(self.program.imports.len() as u32 - 1)
        })
    }
}
