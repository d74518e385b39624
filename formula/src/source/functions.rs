//! The user's own functions: the host's, and those of imported scripts.

use std::fmt::Write;
use std::io;
use std::sync::Arc;

use dsvm::{Engine, JitMode, Resolver};
use dsvm_compiler::diagnostic::{Diagnostic, Diagnostics};
use dsvm_compiler::host::{HostItem, HostSignature, HostType};
use foldhash::HashMap;

use super::Parsed;
use crate::Type;
use crate::plan::PREFIX;

/// The name of every script that we write.
const GENERATED: &str = "<formulas>";

#[derive(Default)]
pub struct Functions {
    /// The imported files, as the resolver names them.
    scripts: Vec<String>,
    /// None for a function whose type a host could not call.
    of_scripts: HashMap<String, Option<HostSignature>>,
}

/// The type of a function that formulas can call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub params: Vec<Type>,
    /// The same as declared, where an enum is not yet an integer.
    pub declared: Vec<HostType>,
    pub result: Type,
}

impl Signature {
    fn of(signature: &HostSignature) -> Option<Signature> {
        let params =
            signature.params.iter().map(|ty| Type::of_host(ty.seen())).collect::<Option<_>>()?;
        let result = Type::of_host(signature.result.seen()).filter(|&ty| ty != Type::Text)?;
        Some(Signature { params, declared: signature.params.clone(), result })
    }
}

impl Functions {
    pub(super) fn find(parsed: &Parsed) -> Result<Functions, dsvm::Diagnostics> {
        let (mut functions, mut errors) = (Functions::default(), Diagnostics::default());
        for (path, span) in &parsed.syntax.imports {
            let no_resolver = || io::Error::other("this host allows no imports");
            let resolver = parsed.engine.foreign_resolver().ok_or_else(no_resolver);
            match resolver.and_then(|it| it.resolve(parsed.files.file(*span).name(), path)) {
                Ok(name) => functions.scripts.push(name),
                Err(error) => errors
                    .report(Diagnostic::error(*span, format!("cannot import `{path}`: {error}"))),
            }
        }
        parsed.refuse_if_any(errors)?;
        if !functions.scripts.is_empty() {
            let mut engine = Engine::clone(&parsed.engine);
            engine.set_jit(JitMode::Off);
            functions.of_scripts =
                functions.compile(engine, "")?.foreign_functions().into_iter().collect();
        }
        let mut errors = Diagnostics::default();
        if let Some(name) = functions.of_scripts.keys().filter(|it| it.starts_with(PREFIX)).min() {
            let message =
                format!("the imported `{name}` has a name that is kept for generated code");
            let error = Diagnostic::error(parsed.syntax.imports[0].1, message);
            errors.report(error.help(format!("do not start it with `{PREFIX}`")));
        }
        parsed.refuse_if_any(errors)?;
        Ok(functions)
    }

    pub fn has_scripts_of(&self, other: &Functions) -> bool {
        self.scripts == other.scripts
    }

    /// Compiles `code` together with the imported scripts.
    pub fn compile(
        &self,
        mut engine: Engine,
        code: &str,
    ) -> Result<dsvm::Program, dsvm::Diagnostics> {
        if let Some(host) = engine.foreign_resolver().cloned() {
            engine.set_resolver(Numbered { scripts: self.scripts.clone(), host });
        }
        let mut text = String::new();
        (0..self.scripts.len()).for_each(|number| _ = write!(text, "import \"{number}\"; "));
        engine.compile(GENERATED, &(text + code))
    }

    /// The forms of `name` that formulas can call, if the user has a function of that name.
    pub fn get(&self, engine: &Engine, name: &str) -> Option<Vec<Signature>> {
        match (self.of_scripts.get(name), engine.foreign_interface().get(name)) {
            (Some(signature), _) => Some(signature.iter().filter_map(Signature::of).collect()),
            (_, Some(HostItem::Functions(all))) => {
                Some(all.iter().filter_map(|it| Signature::of(&it.1)).collect())
            }
            _ => None,
        }
    }

    pub fn names<'a>(&'a self, engine: &'a Engine) -> Vec<&'a str> {
        let mut names = engine.foreign_interface().names();
        names.retain(|name| self.get(engine, name).is_some());
        names.extend(self.of_scripts.keys().map(String::as_str));
        names.sort_unstable();
        names
    }
}

/// Generated code imports by number, so no path has to be written into it.
struct Numbered {
    scripts: Vec<String>,
    host: Arc<dyn Resolver>,
}

impl Resolver for Numbered {
    fn resolve(&self, importer: &str, path: &str) -> io::Result<String> {
        match path.parse().ok().and_then(|number: usize| self.scripts.get(number)) {
            Some(name) if importer == GENERATED => Ok(name.clone()),
            _ => self.host.resolve(importer, path),
        }
    }

    fn read(&self, name: &str) -> io::Result<String> {
        self.host.read(name)
    }
}
