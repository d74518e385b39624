//! The database: every version that was ever published, and the tokens.

use std::error::Error;
use std::fs::{DirBuilder, File};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use dsvm::follow::wire::Published;
use rusqlite::types::Type;
use rusqlite::{Connection, Params, Row, params};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::project::Setup;

const SCHEMA: u32 = 1;

pub struct Store {
    connection: Mutex<Connection>,
    /// A second workbench on the folder would not share the lock on publishing.
    _only_user: File,
}

/// The secrets that requests bring. They last from one start to the next.
pub struct Tokens {
    /// Allows everything.
    pub editor: String,
    /// Allows fetching what is published, and reporting what runs.
    pub host: String,
}

#[derive(Clone)]
pub struct Version {
    pub published: Published,
    /// In seconds since 1970.
    pub created: i64,
    pub message: String,
    /// What it was tried with.
    pub setup: Setup,
    /// It takes an overlay away from the hosts.
    pub is_withdrawn: bool,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Store, Box<dyn Error>> {
        let mut private = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
        private.recursive(true).create(folder)?;
        std::fs::write(folder.join(".gitignore"), "# The database holds the tokens.\n*\n")?;
        let lock = File::create(folder.join("lock"))?;
        lock.try_lock().map_err(|error| format!("another workbench may be serving it: {error}"))?;

        let mut connection = Connection::open(folder.join("workbench.sqlite"))?;
        // A commit is on the disk before anyone hears of it.
        connection.pragma_update(None, "synchronous", "EXTRA")?;
        let transaction = connection.transaction()?;
        match transaction.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => transaction.execute_batch(include_str!("schema.sql"))?,
            SCHEMA => {}
            newer => {
                return Err(format!(
                    "its database has schema {newer}, and this release knows {SCHEMA}"
                )
                .into());
            }
        }
        transaction.commit()?;
        Ok(Store { connection: Mutex::new(connection), _only_user: lock })
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn tokens(&self) -> Result<Tokens, Box<dyn Error>> {
        let token = |role: &str| -> Result<String, Box<dyn Error>> {
            let mut random = [0; 16];
            getrandom::fill(&mut random).map_err(|error| error.to_string())?;
            let (connection, new) =
                (self.connection(), format!("{:032x}", u128::from_le_bytes(random)));
            connection.execute("INSERT OR IGNORE INTO tokens VALUES (?, ?)", [role, &new])?;
            Ok(connection
                .query_row("SELECT token FROM tokens WHERE role = ?", [role], |row| row.get(0))?)
        };
        Ok(Tokens { editor: token("editor")?, host: token("host")? })
    }

    /// Adds a version, and stamps it with the time.
    pub fn add(&self, version: &Version) -> rusqlite::Result<()> {
        let Version { published, message, setup, is_withdrawn, .. } = version;
        let Published { name, version: number, source, imports } = published;
        let (imports, setup) = (json!(imports).to_string(), json!(setup).to_string());
        let values = params![name, *number as i64, message, source, imports, setup, is_withdrawn];
        let insert = "INSERT INTO versions VALUES (?, ?, unixepoch(), ?, ?, ?, ?, ?)";
        self.connection().execute(insert, values).map(drop)
    }

    /// Up to `count` versions of `name`, from number `newest` down.
    pub fn history(&self, name: &str, newest: u64, count: u32) -> rusqlite::Result<Vec<Version>> {
        let newest = i64::try_from(newest).unwrap_or(i64::MAX);
        let query =
            "SELECT * FROM versions WHERE name = ? AND number <= ? ORDER BY number DESC LIMIT ?";
        self.select(query, params![name, newest, count])
    }

    pub fn latest(&self, name: &str) -> rusqlite::Result<Option<Version>> {
        Ok(self.history(name, u64::MAX, 1)?.pop())
    }

    /// The latest version of each name, in their order.
    pub fn latest_of_all(&self) -> rusqlite::Result<Vec<Version>> {
        let query = "SELECT * FROM versions WHERE (name, number) IN \
            (SELECT name, max(number) FROM versions GROUP BY name) ORDER BY name";
        self.select(query, [])
    }

    /// How many versions there are. Nothing else about them ever changes.
    pub fn count(&self) -> rusqlite::Result<i64> {
        self.connection()
            .query_row("SELECT ifnull(max(rowid), 0) FROM versions", [], |row| row.get(0))
    }

    fn select(&self, query: &str, values: impl Params) -> rusqlite::Result<Vec<Version>> {
        self.connection().prepare(query)?.query_map(values, version)?.collect()
    }
}

fn version(row: &Row<'_>) -> rusqlite::Result<Version> {
    Ok(Version {
        published: Published {
            name: row.get("name")?,
            version: row.get::<_, i64>("number")? as u64,
            source: row.get("source")?,
            imports: from_json(row, "imports")?,
        },
        created: row.get("created")?,
        message: row.get("message")?,
        setup: from_json(row, "setup")?,
        is_withdrawn: row.get("is_withdrawn")?,
    })
}

fn from_json<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> rusqlite::Result<T> {
    let index = row.as_ref().column_index(column)?;
    serde_json::from_str(&row.get::<_, String>(index)?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(index, Type::Text, error.into()))
}
