//! The file in which a host keeps what it runs.

use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::wire::{Edition, Published, Release};
use dsvm::__private::replace_file;

#[derive(Serialize, Deserialize)]
struct Kept {
    /// The first form had the other name, and 0.1.0 must not start from what it would read differently.
    #[serde(rename = "versions", alias = "published")]
    published: Vec<Published>,
    /// The first form of the file had none.
    checksum: Option<String>,
}

/// An empty release, if there is no file yet.
pub fn read(path: &Path) -> Result<Release, String> {
    let unusable = |cause: String| format!("cannot start from {}: {cause}", path.display());
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Release::default()),
        other => other.map_err(|error| unusable(error.to_string()))?,
    };
    let Kept { published, checksum } = serde_json::from_slice(&bytes)
        .map_err(|error| unusable(format!("it is damaged: {error}")))?;
    let release = Release { published };
    if checksum.is_some_and(|checksum| checksum != release.checksum()) {
        return Err(unusable("it is damaged: its checksum does not match".to_owned()));
    }
    if release.published.iter().any(|it| it.edition > Edition::CURRENT) {
        return Err(unusable("it holds a version for a later release of dsvm".to_owned()));
    }
    Ok(release)
}

pub fn write(path: &Path, release: &Release) -> Result<(), String> {
    let kept = Kept { published: release.published.clone(), checksum: Some(release.checksum()) };
    replace_file(path, |file| file.write_all(&serde_json::to_vec(&kept)?))
        .map_err(|error| format!("cannot write {}: {error}", path.display()))
}
