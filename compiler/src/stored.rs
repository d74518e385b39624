//! Bytecode files, `*.dsb`.
//!
//! The header and [`Contents`] are format 1, which every later release must open. The bytecode
//! inside is free to change, because the source lies beside it.

use std::io;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::bytecode::{self, Import, Module, Verified};
use crate::feature::Feature;
use crate::host::{HostItem, Interface, function_declaration};
use crate::source::{Resolution, SourceMap};
use crate::timings::{Phase, Timings};
use crate::{Compilation, Resolver};

/// No source starts with these bytes, and a transfer that changes line ends changes them.
const MAGIC: &[u8; 8] = b"\x89DSB\r\n\x1a\n";
const FORMAT: u32 = 1;

/// Why a bytecode file is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it all")]
pub enum Refusal {
    #[error("it is not a dsvm bytecode file")]
    NotBytecode,
    #[error("it has format {0}, and this release reads format {FORMAT}")]
    UnknownFormat(u32),
    #[error("it is truncated: it ends after {0} bytes")]
    Truncated(usize),
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("it was built for a host that has `{built_for}`, and this one has {found}")]
    BindingsDiffer { built_for: String, found: String },
}

/// All that follows the header.
#[derive(Debug, Serialize, Deserialize)]
pub struct Contents<'a> {
    /// The name and the text of each file, the main one first.
    files: Vec<(&'a str, &'a str)>,
    imports: Vec<Resolution>,
    /// The name and the declaration of everything of the host's that the program uses.
    bindings: Vec<(&'a str, String)>,
    bytecode_version: &'a str,
    bytecode: &'a [u8],
}

/// The file for `module`, which was compiled from `sources` against `host`.
pub fn write(module: &Module, sources: &SourceMap, host: &Interface) -> Vec<u8> {
    let mut bindings = Vec::new();
    for name in module.host_structs.iter().chain(&module.host_values) {
        bindings.extend(host.declarations(name).into_iter().map(|text| (name.as_str(), text)));
    }
    for import in &module.imports {
        if let Import::Host { name, declared, .. } = import {
            bindings.push((name, function_declaration(name, declared)));
        }
    }
    if module.imports.iter().any(Import::is_output) {
        bindings.push(("", OUTPUT.to_owned()));
    }
    bindings.extend(Feature::used_by(module).map(|it| (FEATURE, it.declaration())));
    seal(&encode(&Contents {
        files: sources.scripts().iter().map(|file| (file.name(), file.text())).collect(),
        imports: sources.imports.clone(),
        bindings,
        bytecode_version: bytecode::VERSION,
        bytecode: &encode(module),
    }))
}

/// The declaration that lets scripts print. It has no name.
const OUTPUT: &str = "output;";

/// Stands for the name of each feature, and is no identifier.
const FEATURE: &str = "#feature";

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("every sequence has a known length")
}

/// Puts the header before `contents`.
pub fn seal(contents: &[u8]) -> Vec<u8> {
    let length = (contents.len() as u64).to_le_bytes();
    [MAGIC, &FORMAT.to_le_bytes()[..], &length, &Sha256::digest(contents), contents].concat()
}

fn unseal(file: &[u8]) -> Result<&[u8], Refusal> {
    if !file.starts_with(&MAGIC[..file.len().min(MAGIC.len())]) {
        return Err(Refusal::NotBytecode);
    }
    let truncated = || Refusal::Truncated(file.len());
    let rest = file.strip_prefix(MAGIC).ok_or_else(truncated)?;
    let (format, rest) = rest.split_first_chunk().ok_or_else(truncated)?;
    if u32::from_le_bytes(*format) != FORMAT {
        return Err(Refusal::UnknownFormat(u32::from_le_bytes(*format)));
    }
    let (length, rest) = rest.split_first_chunk().ok_or_else(truncated)?;
    let (checksum, contents) = rest.split_first_chunk::<32>().ok_or_else(truncated)?;
    let length = u64::from_le_bytes(*length);
    if (contents.len() as u64) < length {
        return Err(truncated());
    }
    if contents.len() as u64 > length || Sha256::digest(contents)[..] != checksum[..] {
        return Err(damaged("its checksum does not match"));
    }
    Ok(contents)
}

fn damaged(reason: impl ToString) -> Refusal {
    Refusal::Damaged(reason.to_string())
}

impl<'a> Contents<'a> {
    /// Opens `file`, if it is whole and `host` has the bindings that it was built for.
    pub fn open(file: &'a [u8], host: &Interface) -> Result<Contents<'a>, Refusal> {
        let contents: Contents<'a> = postcard::from_bytes(unseal(file)?).map_err(damaged)?;
        if contents.files.is_empty() {
            return Err(damaged("it holds no source"));
        }
        for (name, declaration) in &contents.bindings {
            let offered = match *name {
                "" => host.allows_output.then(|| OUTPUT.to_owned()).into_iter().collect(),
                FEATURE => host.features.iter().map(|it| it.declaration()).collect(),
                name => host.declarations(name),
            };
            if !offered.contains(declaration) {
                let found = match offered.is_empty() {
                    true => "no such binding".to_owned(),
                    false => format!("`{}`", offered.join(" ")),
                };
                return Err(Refusal::BindingsDiffer { built_for: declaration.clone(), found });
            }
        }
        Ok(contents)
    }

    /// Compiles the source, and leaves the bytecode alone.
    pub fn compile(&self, host: &Interface) -> Compilation {
        let imports = self.imports.iter().map(|it| ((&*it.importer, &*it.path), &*it.name));
        let files =
            Enclosed { names: imports.collect(), texts: self.files.iter().copied().collect() };
        let (name, text) = self.files[0];
        crate::compile(name, text, host, Some(&files))
    }

    /// Takes the bytecode, if this release knows its version, and otherwise compiles the source.
    /// The verifier cannot tell whether the compiler made it.
    pub fn take_bytecode(&self, host: &Interface) -> Result<Compilation, Refusal> {
        if self.bytecode_version != bytecode::VERSION {
            return Ok(self.compile(host));
        }
        let mut timings = Timings::default();
        let module = timings.time(Phase::Read, || self.decode(host))?;
        let module: Verified =
            timings.time(Phase::Verify, || bytecode::verify(module)).map_err(damaged)?;
        let mut sources = SourceMap::default();
        for (name, text) in &self.files {
            sources.add(name, text);
        }
        sources.add_library();
        sources.imports.clone_from(&self.imports);
        Ok(Compilation {
            sources,
            diagnostics: Vec::new(),
            module: Some(module),
            timings,
            tests: Vec::new(),
        })
    }

    /// The module, with the numbers that `host` has for its functions.
    fn decode(&self, host: &Interface) -> Result<Module, Refusal> {
        let mut module: Module = postcard::from_bytes(self.bytecode).map_err(damaged)?;
        for import in &mut module.imports {
            if let Import::Host { id, name, declared, .. } = import {
                let overloads = match host.get(name) {
                    Some(HostItem::Functions(overloads)) => &overloads[..],
                    _ => &[],
                };
                let found = overloads.iter().find(|overload| overload.1 == *declared);
                *id = found.ok_or_else(|| damaged(format!("it does not list `{name}`")))?.0;
            }
        }
        Ok(module)
    }
}

/// Finds imports among the files that a bytecode file holds, and nowhere else.
struct Enclosed<'a> {
    names: HashMap<(&'a str, &'a str), &'a str>,
    texts: HashMap<&'a str, &'a str>,
}

impl Resolver for Enclosed<'_> {
    fn resolve(&self, importer: &str, path: &str) -> io::Result<String> {
        Ok((*self.names.get(&(importer, path)).ok_or(io::ErrorKind::NotFound)?).to_owned())
    }

    fn read(&self, name: &str) -> io::Result<String> {
        Ok((*self.texts.get(name).ok_or(io::ErrorKind::NotFound)?).to_owned())
    }
}
