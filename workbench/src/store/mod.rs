//! The database: every version that was ever published, those that wait for approval, and the tokens.

mod file;
mod models;
mod proposals;
mod rows;
mod tokens;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use dsvm_follow::wire::{Edition, Published};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use self::file::Database;
pub use self::proposals::ProposalId;
pub use self::tokens::{Role, Token, hash_of};
use crate::error::{Error, Outcome};
use crate::project::Setup;

pub struct Store(Mutex<State>);

struct State {
    database: Database,
    /// The latest versions, and the state of the database that they were read from.
    latest: Option<(Arc<[Version]>, [u64; 3])>,
}

/// In seconds since 1970.
pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64)
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Version {
    pub published: Published,
    /// In seconds since 1970.
    pub created: i64,
    pub message: String,
    /// The name of a token. It is empty for a version from before tokens had names.
    pub author: String,
    pub approver: Option<String>,
    /// Its text came from a file, and was not written in the page or brought back by a rollback.
    pub is_from_file: bool,
    /// What it was tried with.
    pub setup: Setup,
    /// It takes an overlay away from the hosts.
    pub is_withdrawn: bool,
    /// What is stored does not match its checksum, so its own text is not here.
    pub is_damaged: bool,
}

impl Version {
    pub fn damage(&self) -> Option<String> {
        let Published { name, version, .. } = &self.published;
        self.is_damaged.then(|| {
            format!(
                "version {version} of {name} is damaged in the database; while it is the latest, its \
                 hosts keep what they run and get nothing new, so roll it back or restore a backup"
            )
        })
    }

    pub fn intact(&self) -> Outcome<&Version> {
        self.damage().map_or(Ok(self), |damage| Err(Error::Internal(damage)))
    }
}

impl Store {
    pub fn open(folder: &Path) -> Result<Store, Box<dyn std::error::Error>> {
        Ok(Store(Mutex::new(State { database: Database::own(folder)?, latest: None })))
    }

    pub fn open_to_read(folder: &Path) -> Outcome<Store> {
        Ok(Store(Mutex::new(State { database: Database::read(folder)?, latest: None })))
    }

    pub fn visit(folder: &Path) -> Result<Store, Box<dyn std::error::Error>> {
        Ok(Store(Mutex::new(State { database: Database::visit(folder)?, latest: None })))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with<T>(&self, action: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Outcome<T> {
        Ok(action(self.state().database.connection().map_err(Error::Internal)?)?)
    }

    pub fn keep_up(&self) -> Outcome<()> {
        Ok(self.state().database.keep_up()?)
    }

    /// Reads every version, and describes those that are damaged.
    pub fn damage(&self) -> Outcome<Vec<String>> {
        self.with(|connection| {
            let mut all = connection.prepare("SELECT * FROM versions")?;
            let damage = all.query_map([], |row| Ok(rows::read(row)?.damage()))?;
            damage.filter_map(Result::transpose).collect()
        })
    }

    /// Adds all or none. The first gets the `change_id`, and any proposal that it was `approved` as goes.
    pub fn add(
        &self,
        versions: &[Version],
        change_id: Option<&str>,
        approved: Option<ProposalId>,
    ) -> Outcome<()> {
        self.write(|connection| {
            for (at, version) in versions.iter().enumerate() {
                rows::insert(connection, version, change_id.filter(|_| at == 0))?;
            }
            approved.map_or(Ok(()), |id| proposals::remove(connection, id))
        })
    }

    /// One transaction.
    fn write<T>(&self, action: impl FnOnce(&Connection) -> Outcome<T>) -> Outcome<T> {
        let mut state = self.state();
        let connection = state.database.connection().map_err(Error::Internal)?;
        let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
        let result = action(&transaction)?;
        transaction.commit()?;
        // It is committed, whatever becomes of this.
        _ = state.database.keep_up();
        Ok(result)
    }

    /// Up to `count` versions of all names, each with its position, from the one before `position` down.
    pub fn changes_before(&self, position: i64, count: u32) -> Outcome<Vec<(i64, Version)>> {
        let query = "SELECT rowid, * FROM versions WHERE rowid < ? ORDER BY rowid DESC LIMIT ?";
        let read = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, rows::read(row)?));
        self.with(|connection| {
            connection.prepare(query)?.query_map(params![position, count], read)?.collect()
        })
    }

    /// The newest version of `name` whose text a host of `edition` reads as it was meant.
    pub fn latest_in(&self, name: &str, edition: Edition) -> Outcome<Option<Version>> {
        let query =
            "SELECT * FROM versions WHERE name = ? AND edition <= ? ORDER BY number DESC LIMIT 1";
        self.with(|connection| {
            connection.query_row(query, params![name, edition.0], rows::read).optional()
        })
    }

    pub fn version(&self, name: &str, number: u64) -> Outcome<Version> {
        let found =
            self.history(name, number, 1)?.pop().filter(|it| it.published.version == number);
        found.ok_or_else(|| Error::NotFound(format!("{name} has no version {number}")))
    }

    /// The number of the version that was added under `change_id`.
    pub fn added_by(&self, change_id: &str) -> Outcome<Option<u64>> {
        let query = "SELECT number FROM versions WHERE change_id = ?";
        let number = |row: &rusqlite::Row<'_>| Ok(row.get::<_, i64>(0)? as u64);
        self.with(|connection| connection.query_row(query, [change_id], number).optional())
    }

    /// Up to `count` versions of `name`, from number `newest` down.
    pub fn history(&self, name: &str, newest: u64, count: u32) -> Outcome<Vec<Version>> {
        let newest = i64::try_from(newest).unwrap_or(i64::MAX);
        let query =
            "SELECT * FROM versions WHERE name = ? AND number <= ? ORDER BY number DESC LIMIT ?";
        self.with(|connection| {
            connection
                .prepare(query)?
                .query_map(params![name, newest, count], rows::read)?
                .collect()
        })
    }

    /// The version of `name` that was the latest when `other` was added.
    pub fn latest_before(&self, name: &str, other: &Published) -> Outcome<Option<Version>> {
        let query = "SELECT * FROM versions WHERE name = ? \
            AND rowid < (SELECT rowid FROM versions WHERE name = ? AND number = ?) \
            ORDER BY number DESC LIMIT 1";
        let values = params![name, other.name, other.version as i64];
        self.with(|connection| connection.query_row(query, values, rows::read).optional())
    }

    pub fn has_had_source(&self, name: &str, source: &str) -> Outcome<bool> {
        let query = "SELECT 1 FROM versions WHERE name = ? AND source = ?";
        self.with(|connection| connection.prepare(query)?.exists([name, source]))
    }

    /// If it is damaged, it has the text and the setup of the newest version that is not.
    pub fn latest(&self, name: &str) -> Outcome<Option<Version>> {
        self.with(|connection| latest(connection, name))
    }

    /// The [latest](Store::latest) version of each name, in their order. It is the same allocation
    /// for as long as the database stays the same.
    pub fn latest_of_all(&self) -> Outcome<Arc<[Version]>> {
        let State { database, latest: known } = &mut *self.state();
        database.connection().map_err(Error::Internal)?;
        let openings = database.openings();
        let connection = database.connection().map_err(Error::Internal)?;
        let by_others: i64 =
            connection.pragma_query_value(None, "data_version", |row| row.get(0))?;
        let now = [openings, by_others as u64, connection.total_changes()];
        if let Some((all, _)) = known.as_ref().filter(|(_, then)| *then == now) {
            return Ok(Arc::clone(all));
        }
        let mut names = connection.prepare("SELECT DISTINCT name FROM versions ORDER BY name")?;
        let all = names.query_map([], |row| latest(connection, &row.get::<_, String>(0)?))?;
        let all: Arc<[_]> = all.filter_map(Result::transpose).collect::<Result<_, _>>()?;
        *known = Some((Arc::clone(&all), now));
        Ok(all)
    }
}

fn latest(connection: &Connection, name: &str) -> rusqlite::Result<Option<Version>> {
    let mut query =
        connection.prepare("SELECT * FROM versions WHERE name = ? ORDER BY number DESC")?;
    let mut versions = query.query_map([name], rows::read)?;
    let Some(mut latest) = versions.next().transpose()? else { return Ok(None) };
    if latest.is_damaged
        && let Some(intact) = versions.flatten().find(|version| !version.is_damaged)
    {
        latest.published = Published { version: latest.published.version, ..intact.published };
        latest.setup = intact.setup;
    }
    Ok(Some(latest))
}
