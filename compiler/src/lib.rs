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

#![forbid(unsafe_code)]

pub mod bytecode;
mod check;
pub mod diagnostic;
mod emit;
pub mod format;
pub mod host;
pub mod limits;
pub mod scalar;
pub mod source;
mod syntax;

use corosensei::stack::DefaultStack;

pub use syntax::is_identifier;

use crate::bytecode::Verified;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::host::HostInterface;
use crate::source::{SourceMap, Span};
use crate::syntax::TypeNames;
use crate::syntax::ast::Item;

/// The outcome of compiling a program.
#[derive(Debug)]
pub struct Compilation {
    /// The text that spans refer to.
    pub sources: SourceMap,
    /// Errors and warnings, in source order.
    pub diagnostics: Vec<Diagnostic>,
    /// The bytecode, unless there are errors.
    pub module: Option<Verified>,
}

/// Compiles `text`, which messages call `name`.
pub fn compile(name: &str, text: &str, host: &dyn HostInterface) -> Compilation {
    let mut sources = SourceMap::default();
    let mut diagnostics = Diagnostics::default();
    let module = if text.len() > limits::SOURCE_BYTES {
        let message = format!("the source is longer than {} bytes", limits::SOURCE_BYTES);
        diagnostics.report(Diagnostic::error(sources.add(name, "").span(0..0), message));
        None
    } else {
        sources.add(name, text);
        on_deep_stack(|| translate(&sources, host, &mut diagnostics)).unwrap_or_else(|error| {
            let message = format!("no memory for the compiler's stack: {error}");
            diagnostics.report(Diagnostic::error(Span::default(), message));
            None
        })
    };
    Compilation { sources, diagnostics: diagnostics.into_sorted(), module }
}

/// The syntax tree of a program that has compiled, as text.
pub fn dump_syntax(sources: &SourceMap) -> std::io::Result<String> {
    on_deep_stack(|| format!("{:#?}\n", parse(sources, &mut Diagnostics::default())))
}

/// The stages recurse as deep as the source nests, which a host's small thread may not hold.
/// Only the pages that they reach take memory.
fn on_deep_stack<T>(work: impl FnOnce() -> T) -> std::io::Result<T> {
    const BYTES: usize = 64 << 20;
    Ok(corosensei::on_stack(DefaultStack::new(BYTES)?, work))
}

fn parse<'s>(sources: &'s SourceMap, diagnostics: &mut Diagnostics) -> Vec<Item<'s>> {
    let mut type_names = TypeNames::new(check::built_in_type_names());
    let file = &sources.files()[0];
    let tokens = syntax::tokenize(file, diagnostics);
    type_names.scan(file, &tokens);
    syntax::parse(file, &tokens, &type_names, diagnostics)
}

fn translate(
    sources: &SourceMap,
    host: &dyn HostInterface,
    diagnostics: &mut Diagnostics,
) -> Option<Verified> {
    let items = parse(sources, diagnostics);
    if diagnostics.has_errors() {
        return None;
    }
    let program = check::check(&items, host, diagnostics);
    drop(items);
    if diagnostics.has_errors() {
        return None;
    }
    let module = emit::emit(program, diagnostics);
    if diagnostics.has_errors() {
        return None;
    }
    let refused = |error| {
        let message = format!("internal error: {error}");
        diagnostics.report(
            Diagnostic::error(Span::default(), message).help("please report this as a bug"),
        );
    };
    bytecode::verify(module).map_err(refused).ok()
}
