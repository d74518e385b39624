//! Running a script within limits, and looking at what it became.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use dsvm::{Instance, Program, RuntimeError, Stage, TestRun};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Outcome};
use crate::project::{Imports, Kind, Project, Setup, Texts};
use crate::publishing::run_tests;

const MOST_SECONDS: f64 = 30.0;
const MOST_MEBIBYTES: usize = 512;

/// The bytes of output, and of each listing, that are shown.
const MOST_SHOWN: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Run {
    name: String,
    source: String,
    #[serde(default)]
    setup: Setup,
    #[serde(default)]
    pub files: Texts,
    seconds: Option<f64>,
    mebibytes: Option<usize>,
}

#[derive(Serialize)]
pub struct Ran {
    output: String,
    /// The value of `main`, if it has one and ended.
    result: Option<i32>,
    error: Option<String>,
    bytecode: String,
    machine_code: String,
    milliseconds: Vec<(String, f64)>,
    functions: Vec<Function>,
}

#[derive(Serialize)]
struct Function {
    name: String,
    tier: String,
    interpreted_calls: u64,
    interpreted_turns: u64,
    loop_entries: u64,
}

/// Keeps a little more than is shown, and lets the script go on.
#[derive(Clone, Default)]
struct Output(Arc<Mutex<Vec<u8>>>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let room = MOST_SHOWN + 1 - kept.len();
        kept.extend(bytes.iter().take(room));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn shown(mut text: String) -> String {
    if text.len() > MOST_SHOWN {
        text.truncate(text.floor_char_boundary(MOST_SHOWN));
        text += "\n... the rest is not shown";
    }
    text
}

impl Run {
    /// The time and the mebibytes that the script gets.
    pub fn limits(&self) -> Outcome<(Duration, usize)> {
        let (seconds, mebibytes) = (self.seconds.unwrap_or(2.0), self.mebibytes.unwrap_or(64));
        if !(0.001..=MOST_SECONDS).contains(&seconds) || !(1..=MOST_MEBIBYTES).contains(&mebibytes)
        {
            let limits =
                format!("a run may have up to {MOST_SECONDS} seconds and {MOST_MEBIBYTES} MiB");
            return Err(Error::Invalid(limits));
        }
        Ok((Duration::from_secs_f64(seconds), mebibytes))
    }
}

pub fn run(project: &Arc<Project>, request: &Run) -> Outcome<Ran> {
    Kind::Script.require(&request.name)?;
    let (time, mebibytes) = request.limits()?;
    let mut engine = project.script_engine(&request.setup)?;
    engine.set_timeout(time).set_memory_limit(mebibytes << 20);
    engine.set_resolver(Imports::new(project, &[])).time_calls();
    let program = engine.compile(&request.name, &request.source)?;

    let mut instance =
        Instance::new(&program).map_err(|error| Error::Refused(error.report(false)))?;
    let output = Output::default();
    instance.set_output(output.clone());
    let (result, error) = match call_main(&program, &mut instance) {
        Some(Ok(result)) => (Some(result), None),
        Some(Err(error)) => (None, Some(error.report(false))),
        None => (
            None,
            report_tests(&run_tests(&engine, &request.name, &request.source)?, output.clone()),
        ),
    };
    // It goes to memory, which cannot fail.
    let _ = instance.flush_output();
    let functions = instance.counts().into_iter().map(|it| Function {
        name: it.name,
        tier: it.tier.to_string(),
        interpreted_calls: it.interpreted_calls,
        interpreted_turns: it.interpreted_turns,
        loop_entries: it.loop_entries,
    });
    let timings =
        program.timings().iter().map(|(phase, time)| (phase.to_string(), 1e3 * time.as_secs_f64()));
    let output = output.0.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(Ran {
        output: shown(String::from_utf8_lossy(&output).into_owned()),
        result,
        error,
        milliseconds: timings.collect(),
        functions: functions.collect(),
        bytecode: shown(program.dump(Stage::Bytecode)),
        machine_code: shown(program.dump(Stage::Asm)),
    })
}

/// A script with no `main` runs its tests. This lists them in `output`, and gives their failures.
fn report_tests(runs: &[TestRun], mut output: Output) -> Option<String> {
    if runs.is_empty() {
        return Some("There is no `int main()` to run, and no test.".to_owned());
    }
    let (failed, passed): (Vec<_>, Vec<_>) = runs.iter().partition(|it| it.failure.is_some());
    passed.iter().for_each(|run| _ = writeln!(output, "{run}"));
    (!failed.is_empty())
        .then(|| shown(Vec::from_iter(failed.iter().map(ToString::to_string)).join("\n\n")))
}

fn call_main(program: &Program, instance: &mut Instance) -> Option<Result<i32, RuntimeError>> {
    match program.function::<(), ()>("main") {
        Ok(main) => Some(instance.call(&main, ()).map(|()| 0)),
        Err(_) => Some(instance.call(&program.function::<(), i32>("main").ok()?, ())),
    }
}
