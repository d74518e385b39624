//! The workbench: a web page on which people edit, try, publish and roll back, and from which hosts
//! take what is published.
//!
//! This crate is a part of the `dsvm` command, and its interface may change with any release.
//!
//! | Module | Job |
//! |---|---|
//! | `http` | Connections, routes, and who may use them |
//! | `project` | The files, and the current text of each name |
//! | `trying` | Checking, running and scoring a draft |
//! | `publishing` | What a version must pass, its history, and the hosts that follow it |
//! | `work` | The processes in which users' text is compiled and run |
//! | `store` | The database |

#![forbid(unsafe_code)]

mod error;
mod http;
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

use self::error::{Error, Outcome};
pub use self::http::AllowedHost;
use self::project::Project;
use self::publishing::{Hosts, Ledger, Releases};
pub use self::store::Tokens;
use self::work::Workers;
pub use self::work::{WorkerCommand, work};

/// The threads that read and write the folder and the database.
const MOST_THREADS: usize = 32;
const UPKEEP_INTERVAL: Duration = Duration::from_secs(1);

/// One folder, with its database.
pub struct Workbench {
    project: Project,
    tokens: Tokens,
    warnings: Vec<String>,
    hosts: Hosts,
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
        Ok(Workbench {
            tokens: project.store.tokens()?,
            warnings: project.store.damage()?.into_iter().chain(project.folder.warning()).collect(),
            project,
            hosts: Hosts::default(),
            ledger: Ledger::default(),
            releases: Releases::default(),
            workers: Workers::new(worker),
        })
    }

    /// What requests must bring.
    pub fn tokens(&self) -> &Tokens {
        &self.tokens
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
            _ = self.blocking(|workbench| workbench.project.store.keep_up()).await;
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
