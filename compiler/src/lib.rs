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
//! From there, [`aot`] writes C and [`stored`] writes a bytecode file.

#![forbid(unsafe_code)]

pub mod abi;
pub mod aot;
pub mod bytecode;
mod check;
pub mod conversion;
pub mod diagnostic;
mod emit;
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

use std::cell::LazyCell;
use std::time::Instant;

use bumpalo::Bump;
use dsvm_stack::DefaultStack;

pub use check::did_you_mean;
pub use imports::Resolver;
pub use syntax::is_identifier;

use crate::bytecode::Verified;
use crate::check::{Handles, library};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::host::Interface;
use crate::imports::Lexed;
use crate::source::{SourceMap, Span};
use crate::syntax::TypeNames;
use crate::syntax::ast::Item;
use crate::timings::{Phase, Timings};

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
}

/// Compiles `text`, which messages call `name`, with all that it imports.
pub fn compile(
    name: &str,
    text: &str,
    host: &Interface,
    resolver: Option<&dyn Resolver>,
) -> Compilation {
    let mut sources = SourceMap::default();
    let mut diagnostics = Diagnostics::default();
    let mut timings = Timings::default();
    let files = timings
        .time(Phase::Read, || imports::load(name, text, resolver, &mut sources, &mut diagnostics));
    sources.add(LIBRARY_NAME, library::SOURCE);
    let module = on_deep_stack(|| translate(&sources, files, host, &mut diagnostics, &mut timings))
        .unwrap_or_else(|error| {
            let message = format!("no memory for the compiler's stack: {error}");
            diagnostics.report(Diagnostic::error(Span::default(), message));
            None
        });
    Compilation { sources, diagnostics: diagnostics.into_sorted(), module, timings }
}

/// The last file of every program.
const LIBRARY_NAME: &str = "<library>";

/// The syntax tree of a program that has compiled, as text.
pub fn dump_syntax(sources: &SourceMap, host_types: &[String]) -> std::io::Result<String> {
    let diagnostics = &mut Diagnostics::default();
    let files = (0..sources.scripts().len()).map(|file| lex(sources, file, diagnostics)).collect();
    let (host, host_types) =
        (Interface::default(), host_types.iter().map(String::as_str).collect::<Vec<_>>());
    let arena = &Bump::new();
    on_deep_stack(|| {
        format!("{:#?}\n", parse(sources, arena, files, &host, &host_types, diagnostics))
    })
}

/// The stages recurse as deep as the source nests, which a host's small thread may not hold.
/// Only the pages that they reach take memory.
pub fn on_deep_stack<T>(work: impl FnOnce() -> T) -> std::io::Result<T> {
    const BYTES: usize = 64 << 20;
    Ok(dsvm_stack::on_stack(DefaultStack::new(BYTES)?, work))
}

fn lex(sources: &SourceMap, file: usize, diagnostics: &mut Diagnostics) -> Lexed {
    Lexed { file, tokens: syntax::tokenize(&sources.files()[file], diagnostics) }
}

fn parse<'s>(
    sources: &'s SourceMap,
    arena: &'s Bump,
    files: Vec<Lexed>,
    host: &'s Interface,
    more_types: &[&'s str],
    diagnostics: &mut Diagnostics,
) -> Vec<Item<'s>> {
    let mut type_names =
        TypeNames::new(check::built_in_type_names().chain(more_types.iter().copied()), host);
    for Lexed { file, tokens } in &files {
        type_names.scan(&sources.files()[*file], tokens);
    }
    let parse = |Lexed { file, tokens }| {
        syntax::parse(&sources.files()[file], arena, &tokens, &type_names, diagnostics)
    };
    files.into_iter().flat_map(parse).collect()
}

fn translate(
    sources: &SourceMap,
    files: Vec<Lexed>,
    host: &Interface,
    diagnostics: &mut Diagnostics,
    timings: &mut Timings,
) -> Option<Verified> {
    let arena = Bump::new();
    let items =
        timings.time(Phase::Parse, || parse(sources, &arena, files, host, &[], diagnostics));
    if diagnostics.has_errors() {
        return None;
    }
    let library = LazyCell::new(|| {
        let diagnostics = &mut Diagnostics::default();
        let file = lex(sources, sources.scripts().len(), diagnostics);
        parse(sources, &arena, vec![file], host, &library::TYPE_PARAMETERS, diagnostics)
    });
    let start = Instant::now();
    let of_parser = diagnostics.clone();
    let check_assuming = |handles| {
        let mut functions = emit::Functions::default();
        diagnostics.clone_from(&of_parser);
        let program = check::check(
            sources,
            &items,
            &|| &library,
            host,
            diagnostics,
            handles,
            &mut |types, id, function, growth| {
                timings.time(Phase::Emit, || functions.add(types, id, function, growth))
            },
        )?;
        Some((program, functions))
    };
    let (program, functions) = [Handles::NoneYet, Handles::Present]
        .into_iter()
        .find_map(check_assuming)
        .expect("the second attempt assumes nothing");
    timings.record(Phase::Check, start.elapsed().saturating_sub(timings[Phase::Emit]));
    // Later stages can reuse the memory of the syntax tree.
    drop((items, library));
    drop(arena);
    if diagnostics.has_errors() {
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
