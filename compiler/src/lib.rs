//! The DScript compiler: source text to verified bytecode.
//!
//! This crate is a part of `dsvm`, and its interface may change with any release. Hosts depend on
//! the `dsvm` crate.
//!
//! | Stage | Module | Gives |
//! |---|---|---|
//! | Parse | `syntax` | a syntax tree |
//! | Check | `check` | a tree with types, conversions and offsets |
//! | Emit | `emit` | a [`bytecode::Module`] |
//! | Verify | [`bytecode`] | a [`bytecode::Verified`] module, the only thing that the tiers run |
//!
//! From there, [`aot`] writes C and [`stored`] writes a bytecode file. [`tooling`] answers editors.

#![forbid(unsafe_code)]

pub mod abi;
pub mod aot;
pub mod bytecode;
mod check;
pub mod conversion;
mod damage;
pub mod diagnostic;
mod emit;
pub mod feature;
pub mod format;
pub mod host;
mod imports;
pub mod limits;
pub mod scalar;
pub mod service;
pub mod source;
pub mod stored;
pub mod symbols;
mod syntax;
pub mod timings;
pub mod tooling;

use std::time::Instant;

use bumpalo::Bump;
use dsvm_stack::DefaultStack;

pub use check::{Test, Tests, did_you_mean};
pub use imports::Resolver;
pub use syntax::is_identifier;

use crate::bytecode::Verified;
use crate::check::editing::Notes;
use crate::check::{File, FileImport, Handles, Input, library};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::host::Interface;
use crate::imports::Lexed;
use crate::source::{SourceMap, Span};
use crate::syntax::TypeNames;
use crate::timings::{Phase, Timings};
use crate::tooling::Script;

/// The outcome of compiling a program.
#[derive(Debug)]
pub struct Compilation {
    /// The text that spans refer to.
    pub sources: SourceMap,
    /// Errors and warnings, in source order.
    pub diagnostics: Vec<Diagnostic>,
    /// The bytecode, unless there are errors.
    pub module: Option<Verified>,
    /// How long each stage took.
    pub timings: Timings,
    /// The tests of the first file that were compiled.
    pub tests: Vec<Test>,
}

/// Compiles `text`, which messages call `name`, with all that it imports.
pub fn compile(
    name: &str,
    text: &str,
    host: &Interface,
    resolver: Option<&dyn Resolver>,
) -> Compilation {
    compile_with_tests(Script { name, text, host, resolver }, Tests::LeftOut)
}

/// The same, with `tests` and all that is marked `test`. The host is then [`Interface::for_tests`].
pub fn compile_with_tests(script: Script<'_>, tests: Tests) -> Compilation {
    Job { tests, notes: Notes::Nothing }.run(script).0
}

/// What to compile, and what to note on the way.
struct Job {
    tests: Tests,
    notes: Notes,
}

impl Job {
    fn run(mut self, Script { name, text, host, resolver }: Script<'_>) -> (Compilation, Notes) {
        let (mut sources, mut diagnostics) = (SourceMap::default(), Diagnostics::default());
        let (mut timings, mut tests) = (Timings::default(), Vec::new());
        let files = timings.time(Phase::Read, || {
            imports::load(name, text, resolver, &mut sources, &mut diagnostics)
        });
        sources.add_library();
        let module = on_deep_stack(|| {
            let found =
                Found { diagnostics: &mut diagnostics, timings: &mut timings, tests: &mut tests };
            translate(&sources, files, host, &mut self, found)
        })
        .unwrap_or_else(|error| {
            let message = format!("no memory for the compiler's stack: {error}");
            diagnostics.report(Diagnostic::error(Span::default(), message));
            None
        });
        let diagnostics = diagnostics.into_sorted();
        (Compilation { sources, diagnostics, module, timings, tests }, self.notes)
    }
}

/// What a translation gives beside its bytecode.
struct Found<'a> {
    diagnostics: &'a mut Diagnostics,
    timings: &'a mut Timings,
    tests: &'a mut Vec<Test>,
}

/// The syntax tree of a program that has compiled, as text.
pub fn dump_syntax(sources: &SourceMap, host_types: &[String]) -> std::io::Result<String> {
    let diagnostics = &mut Diagnostics::default();
    let files = (0..sources.scripts().len()).map(|file| lex(sources, file, diagnostics)).collect();
    let (host, host_types) =
        (Interface::default(), host_types.iter().map(String::as_str).collect::<Vec<_>>());
    let arena = &Bump::new();
    on_deep_stack(|| {
        let files = parse(sources, arena, files, &host, &host_types, diagnostics);
        format!("{:#?}\n", files.iter().flat_map(|file| &file.items).collect::<Vec<_>>())
    })
}

/// The stages recurse as deep as the source nests, which a host's small thread may not hold.
/// Only the pages that they reach take memory.
pub fn on_deep_stack<T>(work: impl FnOnce() -> T) -> std::io::Result<T> {
    const BYTES: usize = 64 << 20;
    Ok(dsvm_stack::on_stack(DefaultStack::new(BYTES)?, work))
}

fn lex(sources: &SourceMap, file: usize, diagnostics: &mut Diagnostics) -> Lexed {
    Lexed {
        file,
        tokens: syntax::tokenize(&sources.files()[file], diagnostics),
        imports: Vec::new(),
    }
}

fn type_names<'s>(
    sources: &'s SourceMap,
    files: &[Lexed],
    host: &'s Interface,
    more_types: &[&'s str],
) -> TypeNames<'s> {
    let built_in = check::built_in_type_names().chain(more_types.iter().copied());
    let mut type_names = TypeNames::new(built_in, host, library::kind_of);
    files.iter().for_each(|it| type_names.scan(&sources.files()[it.file], &it.tokens));
    type_names
}

fn parse<'s>(
    sources: &'s SourceMap,
    arena: &'s Bump,
    files: Vec<Lexed>,
    host: &'s Interface,
    more_types: &[&'s str],
    diagnostics: &mut Diagnostics,
) -> Vec<File<'s>> {
    let type_names = type_names(sources, &files, host, more_types);
    let mut positions = vec![0; sources.files().len()];
    for (position, lexed) in files.iter().enumerate() {
        positions[lexed.file] = position;
    }
    let parse = |Lexed { file, tokens, imports }| File {
        items: syntax::parse(
            &sources.files()[file],
            arena,
            &tokens,
            &type_names,
            diagnostics,
            None,
        ),
        imports: imports.iter().map(|it| FileImport { file: positions[it.file], ..*it }).collect(),
    };
    files.into_iter().map(parse).collect()
}

fn translate(
    sources: &SourceMap,
    files: Vec<Lexed>,
    host: &Interface,
    job: &mut Job,
    Found { diagnostics, timings, tests }: Found<'_>,
) -> Option<Verified> {
    let arena = Bump::new();
    let files =
        timings.time(Phase::Parse, || parse(sources, &arena, files, host, &[], diagnostics));
    let is_probing = matches!(job.notes, Notes::Probe(_));
    if is_probing {
        // No error is wanted, and none may end the check early.
        *diagnostics = Diagnostics::default();
        diagnostics.damage.add_everything();
    }
    let no_host = &Interface::default();
    let parse_library = |part| {
        let (diagnostics, file) = (&mut Diagnostics::default(), sources.scripts().len());
        let tokens = syntax::tokenize_part(&sources.files()[file], part, diagnostics);
        let lexed = vec![Lexed { file, tokens, imports: Vec::new() }];
        let parsed = parse(sources, &arena, lexed, no_host, &[], diagnostics);
        debug_assert!(!diagnostics.has_errors(), "{diagnostics:?}");
        &*arena.alloc_slice_copy(&parsed[0].items)
    };
    let input = Input {
        sources,
        files: &files,
        parse_library: &parse_library,
        host,
        tests: job.tests,
        notes: &job.notes,
    };
    let start = Instant::now();
    let of_parser = diagnostics.clone();
    let check_assuming = |handles| {
        let mut functions = emit::Functions::default();
        diagnostics.clone_from(&of_parser);
        let program =
            check::check(input, diagnostics, handles, &mut |types, id, function, growth| {
                timings.time(Phase::Emit, || functions.add(types, id, function, growth))
            })?;
        Some((program, functions))
    };
    let (mut program, functions) = [Handles::NoneYet, Handles::Present]
        .into_iter()
        .find_map(check_assuming)
        .expect("the second attempt assumes nothing");
    timings.record(Phase::Check, start.elapsed().saturating_sub(timings[Phase::Emit]));
    (job.notes, *tests) = (std::mem::take(&mut program.notes), std::mem::take(&mut program.tests));
    // Later stages can reuse the memory of the syntax tree.
    drop(files);
    drop(arena);
    if diagnostics.has_errors() || is_probing {
        return None;
    }
    let module = timings.time(Phase::Emit, || emit::module(program, functions, diagnostics));
    if diagnostics.has_errors() {
        return None;
    }
    let refused = |error| {
        let message = format!("internal error: {error}");
        diagnostics.report(
            Diagnostic::error(Span::default(), message).help("please report this as a bug"),
        );
    };
    timings.time(Phase::Verify, || bytecode::verify(module)).map_err(refused).ok()
}
