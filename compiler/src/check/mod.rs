//! Syntax tree to checked tree: names, types, constants, control flow and borrows.
//!
//! The checked tree is a small core. It spells out every conversion and holds offsets in place of
//! names, so that the emitter has no decisions left to make. References are pointers there, methods,
//! operators, lambdas and instances of templates are plain functions, and optionals, variants and
//! stored functions are plain structs. After an error an expression has the error type, which fits
//! everywhere, so that one mistake is reported once.
//!
//! | Folder | Job |
//! |---|---|
//! | `names` | What each name stands for. It infers no types |
//! | `types` | Types as written to types as meant, and their layouts |
//! | `generics` | Deducing template arguments, and bounding instantiation |
//! | `functions` | Signatures, bodies, calls, overloads, lambdas and stored functions |
//! | `expressions`, `statements` | The rest of the language |
//! | `builtins`, `library` | What every script has: the first in Rust, the second in DScript |
//! | `host` | The host's types, functions and objects |
//! | `testing` | Tests, the bodies that they give the host's functions, and `assert`s that show their operands |
//! | `editing` | What an editor wants noted: the meaning of each name, or the names that could stand at one place |
//! | `safety` | The analyses that keep borrows valid and `const` globals unchanged |

mod builtins;
pub mod editing;
mod expressions;
mod functions;
mod generics;
mod host;
mod items;
pub mod library;
mod names;
pub mod safety;
mod statements;
mod testing;
pub mod tree;
pub mod types;

use std::rc::Rc;

use foldhash::HashMap;

use self::editing::Notes;
use self::functions::{Body, Functions};
use self::generics::{Generics, Origin};
pub use self::items::{File, FileImport};
use self::library::Library;
pub use self::names::suggest::did_you_mean;
use self::names::{Level, NamespaceId, Namespaces};
use self::safety::growth::{Effects, FunctionGrowth};
pub use self::safety::whole_program::Handles;
use self::statements::globals::{Globals, Initializing};
use self::testing::Testing;
pub use self::testing::{Test, Tests};
use self::tree::{Expr, Program};
pub use self::types::resolve::built_in_type_names;
use self::types::{TypeId, Types};
use crate::bytecode::{FunctionId, Import, ImportId};
use crate::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::host::Interface;
use crate::limits;
use crate::service::{MapLayout, ShapeId};
use crate::source::{SourceMap, Span};

/// Takes a checked function, and what it must do about lists and maps that grow under its borrows.
pub type Consumer<'a> =
    dyn FnMut(&Types, FunctionId, &tree::Function, Option<FunctionGrowth<'_>>) + 'a;

/// A program as it has been parsed.
#[derive(Clone, Copy)]
pub struct Input<'a, 's> {
    pub sources: &'s SourceMap,
    /// Each comes after those that it imports.
    pub files: &'s [File<'s>],
    pub parse_library: library::Parser<'a, 's>,
    pub host: &'s Interface,
    pub tests: Tests,
    /// What [`Program::notes`] starts as.
    pub notes: &'a Notes,
}

/// Checks a whole program. The result means nothing if `diagnostics` has errors afterwards.
///
/// `consume` gets each function as early as it can, until there is an error, so that few checked
/// trees are in memory at a time. If that was too early, there is no result, and the program must be
/// checked again with [`Handles::Present`].
pub fn check<'a>(
    input: Input<'a, '_>,
    diagnostics: &'a mut Diagnostics,
    handles: Handles,
    consume: &'a mut Consumer<'a>,
) -> Option<Program> {
    let Input { sources, files, parse_library, host, tests, notes } = input;
    let mut checker = Checker {
        sources,
        host,
        diagnostics,
        files,
        consume,
        types: Types::new(),
        program: Program { notes: notes.clone(), ..Program::default() },
        namespaces: Namespaces::new(),
        functions: Functions::default(),
        generics: Generics::default(),
        globals: Globals::default(),
        library: Library::new(parse_library),
        testing: Testing::new(tests),
        context: Context::new(NamespaceId::ROOT, None),
        body: Body::of_initializer(),
        depth: 0,
        error_count: 0,
        import_ids: HashMap::default(),
        shape_ids: HashMap::default(),
        map_layouts: HashMap::default(),
        bindings: host::Bindings::default(),
        text_offsets: HashMap::default(),
        // No bytecode is wanted then, so nothing is gained by an assumption that may be wrong.
        handles: if matches!(notes, Notes::Probe(_)) { Handles::Present } else { handles },
        waiting: Vec::new(),
        effects: Vec::new(),
    };
    checker.check_files();
    let is_done = checker.handles != Handles::WronglyAssumedAbsent;
    is_done.then(|| Program { types: checker.types, ..checker.program })
}

struct Checker<'a, 's> {
    sources: &'s SourceMap,
    host: &'s Interface,
    diagnostics: &'a mut Diagnostics,
    files: &'s [File<'s>],
    consume: &'a mut Consumer<'a>,
    types: Types,
    program: Program,
    namespaces: Namespaces<'s>,
    functions: Functions<'s>,
    generics: Generics<'s>,
    globals: Globals,
    library: Library<'a, 's>,
    testing: Testing<'s>,

    context: Context<'s>,
    body: Body,
    /// How many expressions, statements and types are being checked inside one another.
    depth: u32,
    /// How many errors it has met, with those that were not worth reporting.
    error_count: usize,

    import_ids: HashMap<Import, ImportId>,
    shape_ids: HashMap<TypeId, Option<ShapeId>>,
    /// For each pair of a key's and a value's type, the layout or why there can be none.
    map_layouts: HashMap<(TypeId, TypeId), Result<MapLayout, String>>,
    bindings: host::Bindings,
    /// Where each text lies in [`Program::data`].
    text_offsets: HashMap<Box<[u8]>, u32>,

    handles: Handles,
    /// The functions that handle references, which wait for the analyses of the whole program.
    waiting: Vec<(FunctionId, tree::Function)>,
    /// Those of each function so far, by id.
    effects: Vec<Effects>,
}

/// Where the text that is being checked stands.
struct Context<'s> {
    /// What the open blocks declare.
    blocks: Level<'s>,
    namespace: NamespaceId,
    /// The instantiation that it is checked for.
    origin: Option<Rc<Origin>>,
    /// Inside `sizeof` or `decltype`.
    is_unevaluated: bool,
    /// Inside the initialiser of a global or a `static`.
    initializing: Option<Initializing>,
}

impl Context<'_> {
    fn new(namespace: NamespaceId, origin: Option<Rc<Origin>>) -> Self {
        Context {
            blocks: Level::default(),
            namespace,
            origin,
            is_unevaluated: false,
            initializing: None,
        }
    }
}

/// One level of brackets can hold a tree as deep as there are levels of precedence.
const DEEPEST_TREE: u32 = 12 * limits::NESTING as u32;

impl<'s> Checker<'_, 's> {
    /// Runs `inside` for text that stands directly in `namespace`.
    fn in_namespace<T>(
        &mut self,
        namespace: NamespaceId,
        origin: Option<Rc<Origin>>,
        inside: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.context, Context::new(namespace, origin));
        let result = inside(self);
        self.context = outer;
        result
    }

    /// Runs `inside` one level deeper, unless that would risk the stack. Every recursion passes here.
    #[inline]
    fn deeper<T>(&mut self, span: Span, inside: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth == DEEPEST_TREE {
            let error = Diagnostic::error(span, "this is nested too deeply");
            self.give_up(error.help(
                "move a part of it into a variable, or write out the results that are `auto`",
            ));
            return None;
        }
        self.depth += 1;
        let result = inside(self);
        self.depth -= 1;
        Some(result)
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.error_count += usize::from(diagnostic.severity == Severity::Error);
        if let Some(explained) = self.with_instantiation(diagnostic)
            && !self.diagnostics.damage.may_explain(&explained, self.sources)
        {
            self.diagnostics.report(explained);
        }
    }

    /// Reports a limit, after which nothing more is worth checking.
    fn give_up(&mut self, diagnostic: Diagnostic) {
        self.report(diagnostic);
        self.diagnostics.close();
    }

    /// Whether an error at `span` would be dropped, so that a search for advice is wasted.
    fn would_drop_error_at(&self, span: Span) -> bool {
        self.diagnostics.is_full() || self.diagnostics.damage.covers(span)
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
