//! Samples and models that come through the API. They lie beside the database, so the folder stays as git has it.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::sync::Arc;

use serde::Deserialize;

use super::folder::{Folder, Kind, REQUEST, is_model};
use crate::Workbench;
use crate::error::{Error, Outcome};
use crate::http::Named;

const LARGEST_UPLOAD: u64 = dsvm_model::FILE_BYTES as u64;
const LONGEST_ID: usize = 64;

/// Where the bytes of one request belong. A file gets its name once it has all `size` bytes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UploadPart {
    name: String,
    /// The same for all the parts of one file.
    id: String,
    offset: u64,
    size: u64,
}

fn require_uploadable(name: &str) -> Outcome<()> {
    match (is_model(name) && name != REQUEST) || Kind::Items.require(name).is_ok() {
        true => Ok(()),
        false => Err(Error::Invalid(format!(
            "{name} is not the name of a sample (.csv, .tsv or .jsonl) or of a model (.json, .ubj or .txt)"
        ))),
    }
}

impl Folder {
    pub fn receive(
        &self,
        UploadPart { name, id, offset, size }: &UploadPart,
        bytes: &[u8],
    ) -> Outcome<()> {
        require_uploadable(name)?;
        if self.has_own(name) {
            return Err(Error::Refused(format!(
                "the folder has its own {name}; upload this under another name"
            )));
        }
        if !(1..=LONGEST_ID).contains(&id.len())
            || !id.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-')
        {
            return Err(Error::Invalid(format!(
                "an upload's id has 1 to {LONGEST_ID} letters, digits and hyphens"
            )));
        }
        let end = offset.saturating_add(bytes.len() as u64);
        if end.max(*size) > LARGEST_UPLOAD {
            return Err(Error::Refused(format!(
                "an upload may have up to {} MiB",
                LARGEST_UPLOAD >> 20
            )));
        }
        let unfinished = self.uploads.join(".unfinished");
        let (part, target) = (unfinished.join(id), self.uploads.join(name));
        if fs::metadata(&part).map_or(0, |it| it.len()) != *offset || end > *size {
            return Err(Error::Invalid(format!(
                "this part of {name} does not follow the last; upload it again"
            )));
        }
        let write = || -> io::Result<()> {
            fs::create_dir_all(&unfinished)?;
            let mut file = OpenOptions::new().create(true).append(true).open(&part)?;
            file.write_all(bytes)?;
            if end == *size {
                file.sync_all()?;
                target.parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::rename(&part, &target)?;
            }
            Ok(())
        };
        write().map_err(|error| Error::Internal(format!("cannot save {name}: {error}")))
    }

    pub fn remove_upload(&self, name: &str) -> Outcome<()> {
        require_uploadable(name)?;
        fs::remove_file(self.uploads.join(name))
            .map_err(|_| Error::NotFound(format!("{name} is not an upload")))
    }

    pub fn remove_unfinished_uploads(&self) {
        _ = fs::remove_dir_all(self.uploads.join(".unfinished"));
    }
}

pub async fn remove_upload(workbench: Arc<Workbench>, Named { name }: Named) -> Outcome<()> {
    workbench.blocking(move |it| it.project.folder.remove_upload(&name)).await
}
