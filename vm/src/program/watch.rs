//! Reloading a program when its files are saved.
//!
//! It resolves each import and reads each file, again and again. Unlike the system's notifications,
//! that sees an editor's rename-and-replace, a changed symbolic link and a network file system alike.

use std::collections::BTreeMap;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use dsvm_compiler::source::SourceMap;

use super::Program;
use crate::background::Thread;
use crate::{Engine, Files, ReloadError, Resolver};

/// A change counts once two readings this far apart agree, which passes over a save in progress.
const INTERVAL: Duration = Duration::from_millis(100);

/// After a refusal, it tries again after this many readings: a missing import may have appeared.
const READINGS_BETWEEN_RETRIES: u32 = 10;

/// Reloads a program on a thread of its own, until it is dropped. A forked child starts its own.
#[derive(Debug)]
#[must_use = "dropping it stops the watching"]
pub struct Watcher {
    _thread: Thread,
}

/// The files of a program, as they were at one time.
#[derive(Clone, Default, PartialEq)]
struct Reading {
    /// The text of each by name, if it can be read.
    texts: BTreeMap<String, Option<String>>,
    /// For each importer and path, the name of the file that it means, if there is one.
    imports: BTreeMap<(String, String), Option<String>>,
}

impl Reading {
    fn as_compiled(sources: &SourceMap) -> Reading {
        let texts = sources
            .scripts()
            .iter()
            .map(|file| (file.name().to_owned(), Some(file.text().to_owned())));
        let imports = sources.imports.iter().map(|import| {
            ((import.importer.clone(), import.path.clone()), Some(import.name.clone()))
        });
        Reading { texts: texts.collect(), imports: imports.collect() }
    }
}

/// The text as a [`SourceMap`] keeps it.
fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

struct Watch<F> {
    program: Program,
    engine: Engine,
    path: String,
    report: F,
    /// What was last compiled, whether or not it was taken.
    tried: Reading,
    refusal: Option<String>,
}

impl<F: FnMut(Result<(), ReloadError>)> Watch<F> {
    /// The files and imports of `earlier`, as they are now.
    fn read_again(&self, earlier: &Reading) -> Reading {
        let resolver = self.engine.resolver.as_deref();
        let read = |name: &String| match resolver {
            Some(resolver) if *name != self.path => resolver.read(name),
            _ => Files::anywhere().read(name),
        };
        let text = |name: &String| {
            (name.clone(), read(name).ok().map(|text| without_mark(&text).to_owned()))
        };
        let import = |key: &(String, String)| {
            (key.clone(), resolver.and_then(|it| it.resolve(&key.0, &key.1).ok()))
        };
        Reading {
            texts: earlier.texts.keys().map(text).collect(),
            imports: earlier.imports.keys().map(import).collect(),
        }
    }

    fn reload(&mut self, mut reading: Reading) {
        let is_retry = reading == self.tried;
        let source = Files::anywhere().read(&self.path).map_err(ReloadError::from);
        // It may have begun to change again since the reading.
        if source.as_ref().ok().map(|text| without_mark(text))
            != reading.texts[&self.path].as_deref()
        {
            return;
        }
        let compiled = source.and_then(|source| Ok(self.engine.compile(&self.path, &source)?));
        match &compiled {
            Ok(program) => {
                reading = Reading::as_compiled(&program.0.current().linked.sources);
                // A link that moved meanwhile may have given files of two releases.
                if self.read_again(&reading) != reading {
                    return;
                }
            }
            Err(ReloadError::Compile(errors)) => {
                let Reading { texts, imports } = Reading::as_compiled(errors.sources());
                reading.texts.extend(texts);
                reading.imports.extend(imports);
            }
            Err(_) => {}
        }
        self.tried = reading;
        let outcome = compiled.and_then(|program| self.program.replace_with(&program));
        let refusal = outcome.as_ref().err().map(ToString::to_string);
        if std::mem::replace(&mut self.refusal, refusal) != self.refusal || !is_retry {
            (self.report)(outcome);
        }
    }
}

impl Program {
    /// [Reloads](Self::reload) the program with `engine` whenever its file or one of its imports is
    /// saved, and tells `report` how that went. The program's name must be its path.
    pub fn watch(
        &self,
        engine: &Engine,
        report: impl FnMut(Result<(), ReloadError>) + Send + 'static,
    ) -> std::io::Result<Watcher> {
        let sources = &self.0.current().linked.sources;
        let (path, tried) = (sources.files()[0].name().to_owned(), Reading::as_compiled(sources));
        Files::anywhere().read(&path)?;
        let mut watch = Watch {
            program: self.clone(),
            engine: engine.clone(),
            path,
            report,
            tried,
            refusal: None,
        };
        let thread = Thread::spawn("dsvm-watch", move |owner| {
            let mut previous = Reading::default();
            for count in (1..=READINGS_BETWEEN_RETRIES).cycle() {
                if owner.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Timeout) {
                    break;
                }
                let reading = watch.read_again(&watch.tried);
                let is_due = reading != watch.tried
                    || (watch.refusal.is_some() && count == READINGS_BETWEEN_RETRIES);
                if is_due && reading == previous {
                    watch.reload(reading.clone());
                }
                previous = reading;
            }
        })?;
        Ok(Watcher { _thread: thread })
    }
}
