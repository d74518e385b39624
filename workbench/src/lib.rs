//! The workbench: a web page on which people edit, try, publish and roll back, and from which hosts
//! take what is published.
//!
//! This crate is a part of the `dsvm` command, and its interface may change with any release.
//!
//! | Module | Job |
//! |---|---|
//! | `http` | Routes, and who may use them |
//! | `project` | The files, and the current text of each name |
//! | `trying` | Checking, running and scoring a draft |
//! | `publishing` | What a version must pass, its history, and the hosts that follow it |
//! | `store` | The database |

#![forbid(unsafe_code)]

mod error;
mod http;
mod project;
mod publishing;
mod store;
mod trying;

use std::error::Error;
use std::io;
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, Mutex};

use tokio::sync::Semaphore;

use self::project::Project;
use self::publishing::Hosts;
pub use self::store::Tokens;

/// How many scripts may run at once. More are refused, and no other request waits for them.
const MOST_RUNS: usize = 4;

/// One folder, with its database.
pub struct Workbench {
    project: Arc<Project>,
    tokens: Tokens,
    hosts: Hosts,
    /// Held from the checks of a version to its commit, so that a base and an overlay cannot each
    /// pass against the other's past.
    publishing: Mutex<()>,
    runs: Semaphore,
}

impl Workbench {
    /// Opens `directory`, and makes the database in its `.dsvm` folder if there is none.
    pub fn open(directory: &Path) -> Result<Workbench, Box<dyn Error>> {
        let project = Arc::new(Project::open(directory)?);
        Ok(Workbench {
            tokens: project.store.tokens()?,
            project,
            hosts: Hosts::default(),
            publishing: Mutex::new(()),
            runs: Semaphore::new(MOST_RUNS),
        })
    }

    /// What requests must bring.
    pub fn tokens(&self) -> &Tokens {
        &self.tokens
    }

    /// Serves until the process ends. Requests must name an address, `localhost` or one of `host_names`.
    pub fn serve(self, listener: TcpListener, host_names: Vec<String>) -> io::Result<()> {
        listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            axum::serve(
                tokio::net::TcpListener::from_std(listener)?,
                http::router(self, host_names),
            )
            .await
        })
    }
}
