//! The files of published models. They lie in parts, so that no reader or writer holds the database for long.

use dsvm_follow::wire::{MODEL_PART, checksum};
use rusqlite::{OptionalExtension, params};

use super::Store;
use crate::error::{Error, Outcome};

impl Store {
    pub fn model_part(&self, checksum: &str, number: u32) -> Outcome<Option<Vec<u8>>> {
        let query = "SELECT bytes FROM model_parts WHERE checksum = ? AND number = ?";
        self.with(|connection| {
            connection.query_row(query, params![checksum, number], |row| row.get(0)).optional()
        })
    }

    /// None if it is not here whole.
    pub fn model(&self, wanted: &str) -> Outcome<Option<Vec<u8>>> {
        let mut file = Vec::new();
        for number in 0.. {
            let Some(part) = self.model_part(wanted, number)? else { break };
            file.extend(part);
        }
        Ok((checksum([&file]) == wanted).then_some(file))
    }

    /// It also mends a copy that is damaged, or that was cut short.
    pub fn add_model(&self, wanted: &str, file: &[u8]) -> Outcome<()> {
        if checksum([file]) != wanted {
            return Err(Error::Refused(
                "a model has changed in the folder meanwhile; publish again".to_owned(),
            ));
        }
        let insert = "INSERT OR REPLACE INTO model_parts VALUES (?, ?, ?)";
        for number in 0..=file.len() / MODEL_PART {
            let part = &file[number * MODEL_PART..file.len().min((number + 1) * MODEL_PART)];
            self.with(|connection| {
                connection.execute(insert, params![wanted, number as u32, part])
            })?;
            self.keep_up()?;
        }
        Ok(())
    }
}
