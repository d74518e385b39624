//! The workbench: a web page on which people edit, try, publish and roll back, and from which hosts
//! take what is published.
//!
//! This crate is a part of the `dsvm` command, and its interface may change with any release.
//!
//! | Module | Job |
//! |---|---|
//! | `http` | Connections and routes |
//! | `access` | Tokens, and what each allows |
//! | `project` | The files, and the current text of each name |
//! | `trying` | Checking, running and scoring a draft |
//! | `publishing` | What a version must pass, its approval, its share of users, and its history |
//! | `monitoring` | What hosts run, and how their requests fare |
//! | `work` | The processes in which users' text is compiled and run |
//! | `store` | The database |

#![forbid(unsafe_code)]

mod access;
mod error;
mod http;
mod monitoring;
mod project;
mod publishing;
mod store;
mod trying;
mod work;

use std::io;
use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use self::access::Keyring;
use self::error::{Error, Outcome};
pub use self::http::AllowedHost;
use self::monitoring::{Hosts, Traffic};
use self::project::Project;
pub use self::project::{is_model, is_name, path_to_name, uploaded_as};
pub use self::publishing::merged;
use self::publishing::{Ledger, Releases};
pub use self::store::Role;
use self::store::Store;
use self::work::Workers;
pub use self::work::{WorkerCommand, work};

/// The threads that read and write the folder and the database.
const MOST_THREADS: usize = 32;
const UPKEEP_INTERVAL: Duration = Duration::from_secs(1);

/// Who has made or revoked a token from the server's own machine.
const OPERATOR: &str = "dsvm token";

/// Makes a token for the workbench of `directory`, which may be running, and gives its secret.
pub fn add_token(
    directory: &Path,
    name: &str,
    role: Role,
) -> Result<String, Box<dyn std::error::Error>> {
    Ok(Project::store_of(directory)?.add_token(name, role, OPERATOR)?)
}

/// Revokes one. A running workbench refuses it within a second.
pub fn revoke_token(directory: &Path, name: &str) -> Result<(), Box<dyn std::error::Error>> {
    Ok(Project::store_of(directory)?.revoke_token(name, OPERATOR)?)
}

/// One folder, with its database.
pub struct Workbench {
    project: Project,
    keyring: Keyring,
    warnings: Vec<String>,
    hosts: Hosts,
    traffic: Traffic,
    ledger: Ledger,
    releases: Releases,
    workers: Workers,
}

impl Workbench {
    /// Opens `directory`, and makes the database in its `.dsvm` folder if there never was one.
    pub fn open(
        directory: &Path,
        worker: WorkerCommand,
    ) -> Result<Workbench, Box<dyn std::error::Error>> {
        let project = Project::open(directory)?;
        let keyring = Keyring::default();
        keyring.refresh(&project.store)?;
        Ok(Workbench {
            keyring,
            traffic: Traffic::default(),
            warnings: project.store.damage()?.into_iter().chain(project.folder.warning()).collect(),
            project,
            hosts: Hosts::default(),
            ledger: Ledger::default(),
            releases: Releases::default(),
            workers: Workers::new(worker),
        })
    }

    /// Makes an admin's token and one for hosts, unless there have been tokens before.
    pub fn first_tokens(&self) -> Result<Option<[String; 2]>, Box<dyn std::error::Error>> {
        let store = &self.project.store;
        if !store.tokens()?.is_empty() {
            return Ok(None);
        }
        let [admin, host] = Store::FIRST_TOKENS.map(|(name, role)| store.add_token(name, role, ""));
        self.keyring.refresh(store)?;
        Ok(Some([admin?, host?]))
    }

    /// What was found amiss at the start, such as a damaged version.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Serves until the process ends. Requests must name an address, `localhost` or one of `allowed`.
    pub fn serve(self, listener: TcpListener, allowed: Vec<AllowedHost>) -> io::Result<()> {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.max_blocking_threads(MOST_THREADS).enable_all().build()?;
        let workbench = Arc::new(self);
        runtime.spawn(Arc::clone(&workbench).keep_up());
        runtime.block_on(http::serve(listener, http::router(workbench, allowed)))
    }

    async fn keep_up(self: Arc<Self>) {
        loop {
            tokio::time::sleep(UPKEEP_INTERVAL).await;
            // Requests report a database that fails.
            _ = self
                .blocking(|it| {
                    it.project.store.keep_up().and(it.keyring.refresh(&it.project.store))
                })
                .await;
        }
    }

    /// Runs `action` on a thread where it may wait for the disk.
    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        action: impl FnOnce(&Workbench) -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        let workbench = Arc::clone(self);
        tokio::task::spawn_blocking(move || action(&workbench)).await.map_err(Error::bug)?
    }
}
