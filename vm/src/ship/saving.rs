//! Writing a file so that no reader sees half of it.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

/// Has `fill` write a file beside `path`, and moves that into its place.
pub fn replace(
    path: &Path,
    fill: impl FnOnce(&mut NamedTempFile) -> io::Result<()>,
) -> io::Result<()> {
    // A symbolic link stays one.
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let old = path.metadata().ok();
    let directory = path.parent().filter(|_| old.as_ref().is_none_or(|old| old.is_file()));
    let directory = directory.ok_or_else(|| io::Error::other("it is not a regular file"))?;
    let mut new = tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?;
    fill(&mut new)?;
    // A linker puts a file of its own under the name.
    let filled = File::open(new.path())?;
    old.map_or(Ok(()), |old| filled.set_permissions(old.permissions()))?;
    filled.sync_all()?;
    Ok(new.into_temp_path().persist(path)?)
}
