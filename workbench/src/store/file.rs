//! The database as a file: making it, migrating it, and noticing what others have done to it.
//!
//! It has a write-ahead log, so that a backup that reads it holds up no commit. The log is emptied
//! into the file as soon as no reader needs it, so that the file alone is a whole backup.

use std::error::Error;
use std::fs::{self, DirBuilder, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};

use super::{rows, tokens};

const NAME: &str = "workbench.sqlite";
const SCHEMA: i64 = 4;
const LOCK_WAIT: Duration = Duration::from_secs(5);
const ADVICE: &str = "restore a backup, or remove the folder .dsvm to start with no versions";

/// It differs once the file has been written to or replaced.
type Stamp = Option<(u64, SystemTime, Option<SystemTime>)>;

pub struct Database {
    connection: Result<Connection, String>,
    owner: Option<Owner>,
    /// How often it has been opened.
    openings: u64,
}

/// What only the server has. Workers just read.
struct Owner {
    path: PathBuf,
    /// As the server left the file.
    stamp: Stamp,
    /// A second workbench on the folder would not share the lock on publishing.
    _only_user: File,
}

impl Database {
    pub fn own(folder: &Path) -> Result<Database, Box<dyn Error>> {
        let mut private = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
        private.recursive(true).create(folder)?;
        let lock = File::create(folder.join("lock"))?;
        lock.try_lock().map_err(|error| format!("another workbench may be serving it: {error}"))?;

        // The second is written after the first, so alone it shows that a database has been lost.
        let (path, ignore_file) = (folder.join(NAME), folder.join(".gitignore"));
        if !path.try_exists()? && !ignore_file.try_exists()? {
            create(&path)?;
        }
        fs::write(ignore_file, "# This is the workbench's own.\n*\n")?;
        let connection = Ok(open(&path)?);
        let owner = Owner { stamp: stamp(&path), path, _only_user: lock };
        Ok(Database { connection, owner: Some(owner), openings: 1 })
    }

    pub fn read(folder: &Path) -> rusqlite::Result<Database> {
        let connection =
            Connection::open_with_flags(folder.join(NAME), OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        Ok(Database { connection: Ok(connection), owner: None, openings: 1 })
    }

    /// To write, whether or not a server has it open. It is neither made nor migrated.
    pub fn visit(folder: &Path) -> Result<Database, Box<dyn Error>> {
        let unserved = "start `dsvm serve` on it first";
        let connection =
            Connection::open_with_flags(folder.join(NAME), OpenFlags::SQLITE_OPEN_READ_WRITE);
        let connection = connection.map_err(|_| format!("it has no workbench; {unserved}"))?;
        connection.busy_timeout(LOCK_WAIT)?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            SCHEMA => Ok(Database { connection: Ok(connection), owner: None, openings: 1 }),
            other => {
                Err(format!("its database has schema {other}, and not {SCHEMA}; {unserved}").into())
            }
        }
    }

    /// The connection, to the file as it is now.
    pub fn connection(&mut self) -> Result<&Connection, String> {
        if self.owner.as_ref().is_some_and(|owner| owner.stamp != stamp(&owner.path)) {
            self.reopen();
        }
        self.connection.as_ref().map_err(String::clone)
    }

    pub fn openings(&self) -> u64 {
        self.openings
    }

    fn reopen(&mut self) {
        let Some(owner) = &mut self.owner else { return };
        // The old connection goes first, with all that it has cached.
        self.connection = Err(String::new());
        owner.stamp = stamp(&owner.path);
        self.connection = open(&owner.path).map_err(|error| error.to_string());
        self.openings += 1;
    }

    /// Tries again to open it, if that has failed, and empties the log unless a reader needs it.
    pub fn keep_up(&mut self) -> rusqlite::Result<()> {
        if self.connection().is_err() {
            self.reopen();
        }
        let (Ok(connection), Some(owner)) = (&self.connection, &mut self.owner) else {
            return Ok(());
        };
        if fs::metadata(owner.path.with_extension("sqlite-wal")).is_ok_and(|log| log.len() > 0) {
            connection.busy_timeout(Duration::ZERO)?;
            let emptied = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
            connection.busy_timeout(LOCK_WAIT)?;
            owner.stamp = stamp(&owner.path);
            emptied?;
        }
        Ok(())
    }
}

fn stamp(path: &Path) -> Stamp {
    let file = fs::metadata(path).ok()?;
    Some((file.len(), file.modified().ok()?, file.created().ok()))
}

/// It gets its name only once it is whole, so a file with no schema is never a new one.
fn create(path: &Path) -> Result<(), Box<dyn Error>> {
    let unfinished = path.with_extension("new");
    File::create(&unfinished)?;
    let schema = format!("BEGIN; {} COMMIT;", include_str!("schema.sql"));
    Connection::open(&unfinished)?.execute_batch(&schema)?;
    Ok(fs::rename(unfinished, path)?)
}

fn open(path: &Path) -> Result<Connection, Box<dyn Error>> {
    let unusable = |cause: &str| format!("the database .dsvm/{NAME} {cause}; {ADVICE}");
    let damaged = |error: rusqlite::Error| match error.sqlite_error_code() {
        Some(rusqlite::ErrorCode::DatabaseBusy) => format!(".dsvm/{NAME}: {error}"),
        _ => unusable(&format!("is damaged ({error})")),
    };
    match stamp(path) {
        None => return Err(unusable("is missing").into()),
        Some((0, ..)) => return Err(unusable("is empty").into()),
        Some(_) => {}
    }
    let mut connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(LOCK_WAIT)?;
    let schema: i64 =
        connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(damaged)?;
    if schema > SCHEMA {
        return Err(
            format!("its database has schema {schema}, and this release knows {SCHEMA}").into()
        );
    }
    if schema < 1 {
        return Err(unusable("is not a workbench's").into());
    }
    let verdict: String =
        connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)).map_err(damaged)?;
    if verdict != "ok" {
        return Err(unusable(&format!("is damaged ({verdict})")).into());
    }

    // A commit is on the disk before anyone hears of it.
    connection.pragma_update(None, "synchronous", "EXTRA")?;
    if schema < SCHEMA {
        // No token may be left in a freed page.
        connection.pragma_update(None, "secure_delete", true)?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        migrate(&transaction, schema)?;
        transaction.commit()?;
    }
    connection.pragma_update(None, "journal_mode", "WAL")?;
    Ok(connection)
}

fn migrate(transaction: &Transaction<'_>, from: i64) -> rusqlite::Result<()> {
    let steps =
        [include_str!("schema-2.sql"), include_str!("schema-3.sql"), include_str!("schema-4.sql")];
    steps[from as usize - 1..].iter().try_for_each(|step| transaction.execute_batch(step))?;
    if from < 2 {
        add_checksums(transaction)?;
    }
    tokens::hash_the_unnamed(transaction)
}

fn add_checksums(transaction: &Transaction<'_>) -> rusqlite::Result<()> {
    let mut all = transaction.prepare("SELECT rowid, * FROM versions")?;
    let checksums = all.query_map([], |row| Ok((rows::checksum(row)?, row.get::<_, i64>(0)?)))?;
    for values in checksums.collect::<rusqlite::Result<Vec<_>>>()? {
        transaction.execute("UPDATE versions SET checksum = ? WHERE rowid = ?", values)?;
    }
    transaction.execute_batch(
        "CREATE TRIGGER versions_never_change BEFORE UPDATE ON versions
         BEGIN SELECT RAISE(ABORT, 'versions are immutable'); END;",
    )
}
