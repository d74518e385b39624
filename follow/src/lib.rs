//! Running whatever a workbench has published under a name.
//!
//! ```
//! use dsvm_follow::Follow;
//!
//! # let directory = tempfile::tempdir()?;
//! # let (url, token, file) = ("http://127.0.0.1:0", "", directory.path().join("rank.json"));
//! let follow = Follow::new(url, token, "rank.ds", file).or_start_with("int rank() { return 1; }");
//! let (program, follower) = follow.script(&dsvm::Engine::new())?;
//! let rank = program.function::<(), i32>("rank")?;
//!
//! // No workbench answers here, and the host serves all the same.
//! assert_eq!(dsvm::Instance::new(&program)?.call(&rank, ())?, 1);
//! assert!(follower.status().trouble.is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[doc(hidden)]
#[allow(missing_docs, reason = "public only to the `dsvm` command")]
pub mod client;
mod kept;
mod models;
mod thread;
#[cfg(feature = "tls")]
mod tls;
#[doc(hidden)]
#[allow(missing_docs, reason = "public only to dsvm's other crates")]
pub mod wire;

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use self::thread::{Follower, Status, Taker};
use self::wire::{Enclosed, Published, Release};
pub use self::wire::{Refusal, Version};
use dsvm::{Engine, Instance, Program, ReloadError};

type Observer = Box<dyn FnMut(&Status) + Send>;

/// What to follow, and where.
pub struct Follow {
    url: String,
    token: String,
    name: String,
    file: PathBuf,
    host: String,
    interval: Duration,
    built_in: Option<String>,
    observer: Option<Observer>,
    certificates: Vec<Vec<u8>>,
}

/// A certificate cannot be read, or there is no version to start with: none on disk, none from the
/// workbench, and none built in.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct FollowError(String);

impl Follow {
    /// Follows `name` at the workbench `url`, with its read-only `token`. The last good version is
    /// kept in `file`, and a host that finds one there starts without waiting for the workbench.
    /// Models are kept in a folder beside it, whose name adds `.models`.
    pub fn new(url: &str, token: &str, name: &str, file: impl Into<PathBuf>) -> Follow {
        let machine = std::fs::read_to_string("/etc/hostname").unwrap_or_default();
        Follow {
            url: url.to_owned(),
            token: token.to_owned(),
            name: name.to_owned(),
            file: file.into(),
            host: format!("{} (process {})", machine.trim(), std::process::id()),
            interval: Duration::from_secs(1),
            built_in: None,
            observer: None,
            certificates: Vec::new(),
        }
    }

    /// What the workbench calls this host. Unless told, that is its machine and process.
    #[must_use]
    pub fn host(self, name: &str) -> Follow {
        Follow { host: name.to_owned(), ..self }
    }

    /// How long to wait before each look for a new version: a second unless told.
    #[must_use]
    pub fn interval(self, interval: Duration) -> Follow {
        Follow { interval, ..self }
    }

    /// What to run, as version 0, if neither the file nor the workbench has a version that loads.
    #[must_use]
    pub fn or_start_with(self, source: &str) -> Follow {
        Follow { built_in: Some(source.to_owned()), ..self }
    }

    /// Trusts the certificate authorities in `pem` for an `https` address, beside the system's. Such
    /// an address needs the feature `tls`.
    #[must_use]
    pub fn trust_certificates(mut self, pem: &[u8]) -> Follow {
        self.certificates.push(pem.to_owned());
        self
    }

    /// Tells `observer`, on any thread, whenever the [`Status`] changes.
    #[must_use]
    pub fn on_change(self, observer: impl FnMut(&Status) + Send + 'static) -> Follow {
        Follow { observer: Some(Box::new(observer)), ..self }
    }

    /// Starts to follow a script. Each new version is a [reload](Program::reload) of the program.
    pub fn script(self, engine: &Engine) -> Result<(Program, Follower), FollowError> {
        let program = Arc::new(OnceLock::new());
        let follower =
            self.start(Script { engine: engine.clone(), program: Arc::clone(&program) })?;
        Ok((program.get().expect("a version has been taken").clone(), follower))
    }
}

impl fmt::Debug for Follow {
    /// It leaves out the token.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Follow")
            .field("url", &self.url)
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

impl Published {
    /// Compiles a script with the imports that were published, and tries its globals.
    #[doc(hidden)]
    pub fn load_script(&self, engine: &Engine) -> Result<Program, ReloadError> {
        let imports = Enclosed::default();
        imports.hold(self, []);
        let program = engine.clone().set_resolver(imports).compile(&self.label(), &self.source)?;
        Instance::new(&program)?;
        Ok(program)
    }
}

struct Script {
    engine: Engine,
    program: Arc<OnceLock<Program>>,
}

impl Taker for Script {
    fn take(&mut self, script: &Published, _: &[Published], running: &mut Release) -> Vec<Refusal> {
        if running.published.first() == Some(script) {
            return Vec::new();
        }
        let outcome =
            script.load_script(&self.engine).and_then(|new| match self.program.set(new) {
                Ok(()) => Ok(()),
                Err(new) => self.program.wait().replace_with(&new),
            });
        if let Err(error) = outcome {
            return vec![script.refusal(error)];
        }
        running.published = vec![script.clone()];
        Vec::new()
    }
}
