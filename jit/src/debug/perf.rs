//! The file from which `perf` learns the names of machine code.

use std::fs::File;
use std::io;
use std::sync::{Mutex, PoisonError};

/// This process's perf map.
#[derive(Debug)]
pub struct PerfMap(File);

impl PerfMap {
    /// Opens the map. The first time, that replaces any which an earlier process has left.
    pub fn open() -> io::Result<PerfMap> {
        static OPEN: Mutex<Option<(u32, File)>> = Mutex::new(None);
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        let process = std::process::id();
        let file = match &*open {
            Some((owner, file)) if *owner == process => file,
            _ => {
                // perf looks nowhere else.
                let path = format!("/tmp/perf-{process}.map");
                // Anyone can write there, so a file or a link that exists is never opened.
                let _ = std::fs::remove_file(&path);
                &open.insert((process, File::options().append(true).create_new(true).open(path)?)).1
            }
        };
        file.try_clone().map(PerfMap)
    }

    #[cfg(feature = "backend")]
    pub(crate) fn add(&self, pieces: &[super::Placed<'_>], origin: super::Origin<'_>) {
        use io::Write;

        let line = |&(code, address): &super::Placed<'_>| {
            let function = origin.module.function(code.unit.function);
            let file = origin.sources.file(function.span).name().escape_debug();
            format!("{address:x} {:x} {} [{file}]\n", code.size(), function.name)
        };
        // A full disk costs the profile its names, and must not cost the script its speed.
        let _ = (&self.0).write_all(pieces.iter().map(line).collect::<String>().as_bytes());
    }
}
