//! Puts generated scripts into files, a piece at a time so that this process stays small.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use crate::Outcome;
use crate::contenders::Contender;

/// Makes a script of one that has an `int run(int x)`.
pub const MAIN: &str = "int main() { print(run(7)); }\n";

/// The least that a script can be.
pub const ONE_LINE: &str = "int main() { print(7); }\n";

pub fn write(path: &Path, pieces: impl Iterator<Item = String>, ending: &str) -> Outcome<()> {
    let mut file = BufWriter::new(File::create(path)?);
    for piece in pieces {
        file.write_all(piece.as_bytes())?;
    }
    file.write_all(ending.as_bytes())?;
    Ok(file.flush()?)
}

/// What `dsvm` prints for `source`, for other runs to agree with. It is an error if the JIT gives up
/// on a function, since its time would then not be that of compiling.
pub fn output(dsvm: &Contender, source: &Path) -> Outcome<String> {
    let scratch = tempfile::tempdir()?;
    let log = scratch.path().join("log");
    let mut command = dsvm.prepare(source, scratch.path())?.expect("dsvm runs every script");
    crate::measure::fork_with_time_limit(&mut command);
    let output = command.arg("--log-tiers").stderr(File::create(&log)?).output()?;
    for line in BufReader::new(File::open(log)?).lines() {
        let line = line?;
        if !line.starts_with("jit:") {
            return Err(format!("{command:?} says: {line}").into());
        }
    }
    if !output.status.success() {
        return Err(format!("{command:?} ended with {}", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
