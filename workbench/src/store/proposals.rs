//! The changes that wait for approval. An author has at most one for each name.

use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::{Error, Outcome};
use crate::publishing::Change;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ProposalId(i64);

impl ProposalId {
    fn is_gone(self) -> Error {
        Error::NotFound(format!(
            "proposal {} no longer waits: it was approved, declined or replaced",
            self.0
        ))
    }
}

pub fn remove(connection: &Connection, id: ProposalId) -> Outcome<()> {
    match connection.execute("DELETE FROM proposals WHERE id = ?", [id.0])? {
        0 => Err(id.is_gone()),
        _ => Ok(()),
    }
}

impl Store {
    pub fn propose(&self, change: &Change, change_id: Option<&str>) -> Outcome<ProposalId> {
        let (version, json) = (&change.version, serde_json::json!(change).to_string());
        let values = params![version.published.name, version.author, json, change_id];
        self.write(|connection| {
            connection.execute("INSERT INTO proposals VALUES (NULL, ?, ?, ?, ?)", values)?;
            Ok(ProposalId(connection.last_insert_rowid()))
        })
    }

    /// The oldest comes first.
    pub fn proposals(&self) -> Outcome<Vec<ProposalId>> {
        self.with(|connection| {
            let mut query = connection.prepare("SELECT id FROM proposals ORDER BY id")?;
            query.query_map([], |row| row.get(0).map(ProposalId))?.collect()
        })
    }

    pub fn proposal(&self, id: ProposalId) -> Outcome<Change> {
        let query = "SELECT change FROM proposals WHERE id = ?";
        let json: Option<String> =
            self.with(|it| it.query_row(query, [id.0], |row| row.get(0)).optional())?;
        serde_json::from_str(&json.ok_or_else(|| id.is_gone())?)
            .map_err(|error| Error::Internal(format!("proposal {} is damaged: {error}", id.0)))
    }

    pub fn proposed_by(&self, change_id: &str) -> Outcome<Option<ProposalId>> {
        let query = "SELECT id FROM proposals WHERE change_id = ?";
        self.with(|it| {
            it.query_row(query, [change_id], |row| row.get(0).map(ProposalId)).optional()
        })
    }

    pub fn decline(&self, id: ProposalId) -> Outcome<()> {
        self.write(|connection| remove(connection, id))
    }
}
