//! A worker's side: one job, under a watchdog.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{process, thread};

use serde::Serialize;

use super::{Job, OUT_OF_MEMORY, OUT_OF_TIME, Order};
use crate::error::{Error, Outcome};
use crate::project::Project;
use crate::{publishing, trying};

const NICENESS: i32 = 10;
const WATCH_INTERVAL: Duration = Duration::from_millis(5);

/// Does one job for the workbench that serves `directory`, which must have started this process.
pub fn work(directory: &Path) -> io::Result<()> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let Order { mut job, time, mebibytes } = serde_json::from_str(&line)?;
    drop(line);
    thread::Builder::new().spawn(move || watch(time, mebibytes))?;
    thread::Builder::new().spawn(end_with_the_server)?;
    if !matches!(job, Job::RollBack(_)) {
        // Hosts and rollbacks get the processor first. If this fails, they only share it.
        _ = rustix::process::nice(NICENESS);
    }

    let project = match Project::open_to_read(directory, job.take_stand_ins()) {
        Ok(project) => &Arc::new(project),
        Err(error) => return answer::<()>(Err(error)),
    };
    match job {
        Job::Setup(draft) => answer(trying::fitting_setup(project, draft)),
        Job::Assist(request) => answer(trying::assist(project, request)),
        Job::Merge(request) => answer(publishing::merge(project, &request)),
        Job::Promotion(named) => answer(publishing::promotion(project, &named.name)),
        Job::Check(draft) => answer(trying::check(project, &draft)),
        Job::Try(request) => answer(trying::score(project, &request)),
        Job::Diff(draft) => answer(publishing::diff(project, draft)),
        Job::Run(request) => answer(trying::run(project, &request)),
        Job::Publish { candidate, .. } => answer(publishing::examine(project, candidate)),
        Job::RollBack(version) => answer(publishing::foresee(project, version)),
    }
}

fn answer<T: Serialize>(outcome: Outcome<T>) -> io::Result<()> {
    let outcome = outcome.map_err(|error| match error {
        Error::Diagnosed(diagnostics) => Error::Refused(diagnostics.to_string()),
        other => other,
    });
    let mut output = BufWriter::new(io::stderr().lock());
    output.write_all(b"\n")?;
    serde_json::to_writer(&mut output, &outcome)?;
    output.flush()
}

fn watch(time: Duration, mebibytes: usize) {
    let start = Instant::now();
    while start.elapsed() < time {
        if memory_stats::memory_stats().is_some_and(|used| used.physical_mem > mebibytes << 20) {
            process::exit(OUT_OF_MEMORY);
        }
        thread::sleep(WATCH_INTERVAL);
    }
    process::exit(OUT_OF_TIME);
}

fn end_with_the_server() {
    _ = io::copy(&mut io::stdin(), &mut io::sink());
    process::exit(1);
}
