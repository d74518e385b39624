//! Reloading a program when its files are saved.
//!
//! It reads the files by name, again and again. Unlike the system's notifications, that sees an
//! editor's rename-and-replace, a changed symbolic link and a network file system all alike.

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

/// The text of each file by name, if it can be read.
type Reading = BTreeMap<String, Option<String>>;

fn as_compiled(sources: &SourceMap) -> Reading {
    sources
        .scripts()
        .iter()
        .map(|file| (file.name().to_owned(), Some(file.text().to_owned())))
        .collect()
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
    fn read(&self) -> Reading {
        let read = |name: &String| match &self.engine.resolver {
            Some(resolver) if *name != self.path => resolver.read(name),
            _ => Files::anywhere().read(name),
        };
        self.tried
            .keys()
            .map(|name| (name.clone(), read(name).ok().map(|text| without_mark(&text).to_owned())))
            .collect()
    }

    fn reload(&mut self, reading: Reading) {
        let is_retry = reading == self.tried;
        let source = Files::anywhere().read(&self.path).map_err(ReloadError::from);
        // It may have begun to change again since the reading.
        if source.as_ref().ok().map(|text| without_mark(text)) != reading[&self.path].as_deref() {
            return;
        }
        let outcome =
            source.and_then(|source| self.program.reload(&self.engine, &self.path, &source));
        self.tried = match &outcome {
            Ok(()) => as_compiled(&self.program.0.current().linked.sources),
            Err(ReloadError::Compile(errors)) => {
                reading.into_iter().chain(as_compiled(errors.sources())).collect()
            }
            Err(_) => reading,
        };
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
        let (path, tried) = (sources.files()[0].name().to_owned(), as_compiled(sources));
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
            let mut previous = Reading::new();
            for count in (1..=READINGS_BETWEEN_RETRIES).cycle() {
                if owner.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Timeout) {
                    break;
                }
                let reading = watch.read();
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
