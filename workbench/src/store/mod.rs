//! The database: every version that was ever published, and the tokens.

mod file;
mod models;
mod rows;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dsvm_follow::wire::Published;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use self::file::Database;
use crate::error::{Error, Outcome};
use crate::project::Setup;

pub struct Store(Mutex<State>);

struct State {
    database: Database,
    /// The latest versions, and the state of the database that they were read from.
    latest: Option<(Arc<[Version]>, [u64; 3])>,
}

/// The secrets that requests bring. They last from one start to the next.
pub struct Tokens {
    /// Allows everything.
    pub editor: String,
    /// Allows fetching what is published, and reporting what runs.
    pub host: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Version {
    pub published: Published,
    /// In seconds since 1970.
    pub created: i64,
    pub message: String,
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

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with<T>(&self, action: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Outcome<T> {
        Ok(action(self.state().database.connection().map_err(Error::Internal)?)?)
    }

    pub fn keep_up(&self) -> Outcome<()> {
        Ok(self.state().database.keep_up()?)
    }

    pub fn tokens(&self) -> Outcome<Tokens> {
        let token = |role: &str| {
            let mut random = [0; 16];
            getrandom::fill(&mut random).map_err(|error| Error::Internal(error.to_string()))?;
            let new = format!("{:032x}", u128::from_le_bytes(random));
            self.with(|connection| {
                connection.execute("INSERT OR IGNORE INTO tokens VALUES (?, ?)", [role, &new])?;
                let query = "SELECT token FROM tokens WHERE role = ?";
                connection.query_row(query, [role], |row| row.get(0))
            })
        };
        let tokens = Tokens { editor: token("editor")?, host: token("host")? };
        self.keep_up().map(|()| tokens)
    }

    /// Reads every version, and describes those that are damaged.
    pub fn damage(&self) -> Outcome<Vec<String>> {
        self.with(|connection| {
            let mut all = connection.prepare("SELECT * FROM versions")?;
            let damage = all.query_map([], |row| Ok(rows::read(row)?.damage()))?;
            damage.filter_map(Result::transpose).collect()
        })
    }

    pub fn add(&self, version: &Version, change_id: Option<&str>) -> Outcome<()> {
        self.with(|connection| rows::insert(connection, version, change_id))?;
        // It is committed, whatever becomes of this.
        _ = self.keep_up();
        Ok(())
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
