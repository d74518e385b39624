//! Users' text is compiled and run in worker processes, one for each job, and never in the server.
//!
//! Compiling has no deadline and no memory limit, and scoring is many calls, each with limits of its
//! own. A process can be bounded as a whole, and ends when nobody waits for its answer. Each kind
//! of job has a [`Lane`], so that no kind waits for another.
//!
//! A worker reads an [`Order`] as one line of JSON, and answers with the last line of its standard
//! error. Its standard output is left to whatever the imports of formulas print.

mod lane;
mod worker;

use std::ffi::OsString;
use std::io;
use std::mem::take;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use self::lane::Lane;
pub use self::worker::work;
use crate::error::{Error, Outcome};
use crate::http::Named;
use crate::project::{Draft, Texts};
use crate::publishing::{Candidate, Merge};
use crate::store::Version;
use crate::trying::{Assist, Run, Try};

const TIME: Duration = Duration::from_secs(20);
const TIME_FOR_EACH_OVERLAY: Duration = Duration::from_secs(1);
const TIME_FOR_ROLLBACK: Duration = Duration::from_secs(10);
const MEBIBYTES: usize = 1024;
const LARGEST_ANSWER: u64 = 128 << 20;

/// The exit codes of a worker that has reached a limit.
const OUT_OF_TIME: i32 = 3;
const OUT_OF_MEMORY: i32 = 4;

/// A command that calls [`work`] for the workbench's folder.
pub struct WorkerCommand {
    /// The executable.
    pub program: PathBuf,
    /// Its arguments.
    pub arguments: Vec<OsString>,
}

#[derive(Serialize, Deserialize)]
pub enum Job {
    Setup(Draft),
    Check(Draft),
    Assist(Assist),
    Try(Try),
    Diff(Draft),
    Merge(Merge),
    Promotion(Named),
    Run(Run),
    /// Finds out whether something may be published under so many overlays.
    Publish {
        candidate: Candidate,
        overlays: u32,
    },
    /// Finds out what would follow if this became the latest version.
    RollBack(Version),
}

impl Job {
    fn take_stand_ins(&mut self) -> Texts {
        match self {
            Job::Setup(draft) | Job::Check(draft) | Job::Diff(draft) => take(&mut draft.files),
            Job::Publish { candidate: Candidate::Draft { draft, .. }, .. } => {
                take(&mut draft.files)
            }
            Job::Assist(Assist { files, .. })
            | Job::Try(Try { files, .. })
            | Job::Run(Run { files, .. }) => take(files),
            _ => Texts::new(),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Order {
    job: Job,
    time: Duration,
    mebibytes: usize,
}

pub struct Workers {
    command: WorkerCommand,
    assists: Lane,
    trials: Lane,
    runs: Lane,
    publications: Lane,
    rollbacks: Lane,
}

impl Workers {
    pub fn new(command: WorkerCommand) -> Workers {
        Workers {
            command,
            assists: Lane::with_queue(2, "too many editors are asking"),
            trials: Lane::with_queue(3, "too many drafts are being tried"),
            runs: Lane::without_queue(4, "too many scripts are running"),
            publications: Lane::with_queue(2, "too many versions are being published"),
            rollbacks: Lane::without_queue(4, "too many rollbacks are being tried"),
        }
    }

    /// Dropping the future ends the worker.
    pub async fn perform<T: DeserializeOwned>(&self, job: Job) -> Outcome<T> {
        let (lane, time, mebibytes) = match &job {
            Job::Assist(_) => (&self.assists, TIME, MEBIBYTES),
            Job::Setup(_)
            | Job::Check(_)
            | Job::Try(_)
            | Job::Diff(_)
            | Job::Merge(_)
            | Job::Promotion(_) => (&self.trials, TIME, MEBIBYTES),
            Job::Run(run) => {
                let (time, mebibytes) = run.limits()?;
                (&self.runs, TIME + time, MEBIBYTES + mebibytes)
            }
            Job::Publish { overlays, .. } => {
                (&self.publications, TIME + TIME_FOR_EACH_OVERLAY * *overlays, MEBIBYTES)
            }
            Job::RollBack(_) => (&self.rollbacks, TIME_FOR_ROLLBACK, MEBIBYTES),
        };
        let mut order = serde_json::to_vec(&Order { job, time, mebibytes }).map_err(Error::bug)?;
        order.push(b'\n');
        let _place = lane.enter(order.len()).await?;
        let ended = self.run(&order).await;
        let (status, said) =
            ended.map_err(|error| Error::Internal(format!("cannot run a worker: {error}")))?;

        let past = |limit| Error::Refused(format!("this was stopped at its limit of {limit}"));
        match status.code() {
            _ if said.len() as u64 == LARGEST_ANSWER => {
                Err(past(format!("{} MiB for the answer", LARGEST_ANSWER >> 20)))
            }
            Some(OUT_OF_TIME) => Err(past(format!("{} seconds", time.as_secs()))),
            Some(OUT_OF_MEMORY) => Err(past(format!("{mebibytes} MiB of memory"))),
            Some(0) => {
                let answer = said.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
                serde_json::from_slice(answer).map_err(Error::bug)?
            }
            _ => Err(Error::Internal(format!(
                "a worker ended with {status}: {}",
                String::from_utf8_lossy(&said).trim()
            ))),
        }
    }

    async fn run(&self, order: &[u8]) -> io::Result<(ExitStatus, Vec<u8>)> {
        let mut command = Command::new(&self.command.program);
        command.args(&self.command.arguments).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let pipes = child.stdin.take().zip(child.stderr.take());
        let (mut input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        // A worker that reads no order has ended, and says why.
        _ = input.write_all(order).await;
        let mut said = Vec::new();
        output.take(LARGEST_ANSWER).read_to_end(&mut said).await?;
        // Its input stays open until now, as it ends when that does.
        drop(input);
        Ok((child.wait().await?, said))
    }
}
