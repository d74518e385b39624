//! Named tokens. Only their hashes are stored, so each is shown once, when it is made.

use dsvm_follow::wire::checksum;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use super::{Store, now};
use crate::error::{Error, Outcome};

const LONGEST_NAME: usize = 100;

/// What a token allows. Each role allows all that the one before it does.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Role {
    /// Fetching what is published, reporting what runs, and reading the metrics.
    Host,
    /// Reading, trying, publishing and rolling back.
    Ci,
    /// Approving what others propose.
    Person,
    /// Making and revoking tokens.
    Admin,
}

#[derive(Clone, Serialize)]
pub struct Token {
    #[serde(skip)]
    pub hash: String,
    pub name: String,
    pub role: Role,
    created: i64,
    created_by: String,
    revoked: Option<i64>,
    pub revoked_by: Option<String>,
}

/// A token has too many random bits to be guessed, so its hash needs no salt and need not be slow.
pub fn hash_of(secret: &str) -> String {
    checksum([secret])
}

fn insert(
    connection: &Connection,
    secret: &str,
    name: &str,
    role: Role,
    by: &str,
) -> rusqlite::Result<usize> {
    let insert = "INSERT OR IGNORE INTO named_tokens VALUES (?, ?, ?, ?, ?, NULL, NULL)";
    connection.execute(insert, params![hash_of(secret), name, <&str>::from(role), now(), by])
}

/// The end of the migration to schema 4.
pub fn hash_the_unnamed(connection: &Connection) -> rusqlite::Result<()> {
    let mut query = connection.prepare("SELECT role, token FROM tokens")?;
    let all = query.query_map([], |row| row.try_into())?;
    for (role, secret) in all.collect::<rusqlite::Result<Vec<(String, String)>>>()? {
        let (name, role) = Store::FIRST_TOKENS[usize::from(role != "editor")];
        insert(connection, &secret, name, role, "")?;
    }
    drop(query);
    connection.execute_batch("DROP TABLE tokens")
}

fn read(row: &Row<'_>) -> rusqlite::Result<Token> {
    Ok(Token {
        hash: row.get("hash")?,
        name: row.get("name")?,
        role: row.get::<_, String>("role")?.parse().unwrap_or(Role::Host),
        created: row.get("created")?,
        created_by: row.get("created_by")?,
        revoked: row.get("revoked")?,
        revoked_by: row.get("revoked_by")?,
    })
}

impl Store {
    pub const FIRST_TOKENS: [(&str, Role); 2] = [("owner", Role::Admin), ("hosts", Role::Host)];

    pub fn folder_key(&self) -> Outcome<String> {
        self.with(|connection| connection.query_row("SELECT key FROM folder", [], |row| row.get(0)))
    }

    /// The revoked ones too, after the others.
    pub fn tokens(&self) -> Outcome<Vec<Token>> {
        let query = "SELECT * FROM named_tokens ORDER BY revoked IS NOT NULL, name";
        self.with(|connection| connection.prepare(query)?.query_map([], read)?.collect())
    }

    /// Gives the secret.
    pub fn add_token(&self, name: &str, role: Role, by: &str) -> Outcome<String> {
        let name = name.trim();
        if !(1..=LONGEST_NAME).contains(&name.len()) || name.contains(char::is_control) {
            return Err(Error::Invalid(format!(
                "a token needs a name: one line, of up to {LONGEST_NAME} bytes"
            )));
        }
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|error| Error::Internal(error.to_string()))?;
        let secret = format!("{}{:032x}", self.folder_key()?, u128::from_le_bytes(random));
        match self.write(|connection| Ok(insert(connection, &secret, name, role, by)?))? {
            0 => Err(Error::Refused(format!("{name} has a token already; revoke that first"))),
            _ => Ok(secret),
        }
    }

    pub fn revoke_token(&self, name: &str, by: &str) -> Outcome<()> {
        let update = "UPDATE named_tokens SET revoked = ?, revoked_by = ? WHERE name = ? AND revoked IS NULL";
        match self
            .write(|connection| Ok(connection.execute(update, params![now(), by, name.trim()])?))?
        {
            0 => Err(Error::NotFound(format!("{name} has no token"))),
            _ => Ok(()),
        }
    }
}
