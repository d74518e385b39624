//! Bytecode to C, which a host links in or loads.
//!
//! The C holds no number that depends on the rest of the program: it reaches globals, text, imports
//! and its own name through a table of [`Link`]s, which the runtime fills for each program. So code
//! fits any function with the same [`SemanticHash`], whatever else has changed.

mod function;
mod instruction;
mod layout;
mod links;
mod polls;
mod registers;
mod roots;
mod semantic_hash;
mod spelling;

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use foldhash::HashSet;

use self::function::Writer;
pub use self::links::{Link, links};
pub use self::semantic_hash::{SemanticHash, semantic_hashes};
use self::spelling::{comment, function_name, link_name};
use crate::bytecode::{CallGraph, FunctionId, Import, Module, VERSION, Verified};
use crate::diagnostic::Diagnostic;
use crate::source::SourceMap;

/// The most words of bytecode in a function. A C compiler takes minutes over much more.
const LONGEST_FUNCTION: usize = 50_000;

/// A C file.
#[derive(Debug)]
pub struct Generated {
    /// Its text.
    pub text: String,
    /// One warning for each function that it lacks.
    pub left_out: Vec<Diagnostic>,
}

/// Translates every function that can be.
pub fn generate(module: &Verified, sources: &SourceMap) -> Generated {
    let calls = CallGraph::new(module);
    let is_too_long = |id| module.function(id).code.len() > LONGEST_FUNCTION;
    let is_left_out = calls.reaches(is_too_long);
    let warning = |id| {
        let function = module.function(id);
        let reason = match is_too_long(id) {
            true => format!("it has more than {LONGEST_FUNCTION} words of bytecode"),
            false => "it leads to a function that is too long".to_owned(),
        };
        let message = format!("`{}` is not compiled ahead of time: {reason}", function.name);
        Diagnostic::warning(function.span, message).help("the interpreter and the JIT will run it")
    };
    let (left_out, functions): (Vec<_>, _) =
        module.function_ids().partition(|id| is_left_out[id.index()]);
    let file = File {
        module,
        sources,
        calls: &calls,
        may_collect: calls.reaches_import(module, |id| module.imports[id.index()].may_collect()),
        functions: functions.into_iter().map(|id| (id, links(module, id))).collect(),
    };
    let mut text = String::new();
    file.write(&mut text).expect("a string takes any text");
    Generated { text, left_out: left_out.into_iter().map(warning).collect() }
}

struct File<'a> {
    module: &'a Module,
    sources: &'a SourceMap,
    calls: &'a CallGraph,
    /// For each function, whether the collector may run during a call of it.
    may_collect: Vec<bool>,
    functions: Vec<(FunctionId, Vec<Link>)>,
}

impl File<'_> {
    fn write(&self, out: &mut String) -> fmt::Result {
        let script = comment(self.sources.files()[0].name());
        writeln!(out, "/* {script}, compiled ahead of time by dsvm {VERSION}. Do not edit. */\n")?;
        out.push_str(include_str!("prelude.h"));
        out.push_str(&layout::assertions());
        let link_count = self.write_links(out)?;
        let writers = self.functions.iter().map(|(id, links)| Writer::new(self, *id, links));
        for writer in writers.clone() {
            writeln!(out, "{};", writer.prototype())?;
        }
        let (mut definitions, mut views) = (String::new(), BTreeSet::new());
        for mut writer in writers {
            writer.write(&mut definitions)?;
            views.append(&mut writer.views);
        }
        if !views.is_empty() {
            writeln!(
                out,
                "\n/* Each global has types of its own, which say that it overlaps no other. */"
            )?;
        }
        views.iter().try_for_each(|view| writeln!(out, "{view}"))?;
        out.push_str(&definitions);
        self.write_table(out, link_count)
    }

    /// Declares each link once, and says how many there are.
    fn write_links(&self, out: &mut String) -> Result<usize, fmt::Error> {
        let mut seen = HashSet::default();
        writeln!(out, "\n/* What the runtime supplies. */\nenum {{")?;
        for &link in self.functions.iter().flat_map(|(_, links)| links) {
            if !seen.insert(link) {
                continue;
            }
            let note = match link {
                Link::Text { offset, length } => {
                    let text = links::text(self.module, offset, length);
                    format!("\"{}\"", String::from_utf8_lossy(text))
                }
                Link::Import(id) => match &self.module.imports[id.index()] {
                    Import::Host { declared, .. } => declared.to_string(),
                    Import::Service(service) => service.describe(),
                },
                Link::Function(_) | Link::Global(_) | Link::Math(_) => String::new(),
            };
            let note = if note.is_empty() { note } else { format!(" /* {} */", comment(&note)) };
            writeln!(out, "    LINK_{},{note}", link_name(self.module, link))?;
        }
        writeln!(out, "    LINKS\n}};\n")?;
        Ok(seen.len())
    }

    fn write_table(&self, out: &mut String, link_count: usize) -> fmt::Result {
        let meanings = semantic_hashes(self.module);
        writeln!(out, "\n/* Each function under the hash of its meaning. */")?;
        writeln!(out, "static const ds_function functions[] = {{")?;
        for (id, links) in &self.functions {
            let names = links.iter().map(|&link| format!("LINK_{}", link_name(self.module, link)));
            writeln!(
                out,
                "    {{\"{}\", enter_{}, (const uint32_t[]){{{}}}}},",
                meanings[id.index()],
                function_name(self.module, *id),
                names.collect::<Vec<_>>().join(", ")
            )?;
        }
        // C has no empty arrays.
        writeln!(out, "    {{0, 0, 0}}\n}};\n")?;
        let count = self.functions.len();
        writeln!(out, "DS_EXPORT const struct dsvm_aot_code DSVM_AOT_NAME =")?;
        writeln!(out, "    {{\"{VERSION}\", {link_count}, {count}, functions}};")
    }
}
