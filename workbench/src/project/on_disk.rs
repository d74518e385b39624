//! Whether the folder's file has a change that a version, or a draft, has not taken into account.

use dsvm_follow::wire::checksum;
use serde::Serialize;

use super::Project;
use crate::error::Outcome;
use crate::store::Version;

/// The folder's file of some name, as it is now.
pub struct OnDisk {
    pub text: Option<String>,
    /// Empty if there is no file.
    pub checksum: String,
}

/// How a file stands to the latest version of its name.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FileState {
    Same,
    /// It has a text that was never published.
    Ahead,
    /// It is missing, or has a text that the version came after.
    Behind,
}

impl OnDisk {
    pub fn state(&self, project: &Project, latest: &Version) -> Outcome<FileState> {
        let Version { published, .. } = latest;
        Ok(match &self.text {
            Some(text) if *text == published.source => FileState::Same,
            Some(text)
                if self.is_news_to(project, latest)?
                    && !project.store.has_had_source(&published.name, text)? =>
            {
                FileState::Ahead
            }
            _ => FileState::Behind,
        })
    }

    pub fn read(project: &Project, name: &str) -> OnDisk {
        OnDisk::of(project.folder.read(name).ok())
    }

    pub fn of(text: Option<String>) -> OnDisk {
        OnDisk { checksum: text.as_ref().map(|text| checksum([text])).unwrap_or_default(), text }
    }

    /// Whether it has a text that the author of `version` had not seen.
    pub fn is_news_to(&self, project: &Project, version: &Version) -> Outcome<bool> {
        let Version { published, setup, .. } = version;
        Ok(match (&self.text, &setup.file_checksum) {
            (None, _) => false,
            (Some(text), _) if *text == published.source => false,
            (_, Some(seen)) => *seen != self.checksum,
            // Schema 1 kept no record of the file.
            (Some(text), None) => !project.store.has_had_source(&published.name, text)?,
        })
    }
}
