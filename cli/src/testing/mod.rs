//! `dsvm test`

mod junit;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use dsvm::{Files, TestRun};
use dsvm_analysis::{Language, may_have_tests};

use crate::arguments::{Jit, size};
use crate::exit::{Failure, print};
use crate::project::{self, Hosts};
use crate::script;

#[derive(Args)]
pub struct TestOptions {
    /// Scripts or folders; the default is the whole project
    paths: Vec<PathBuf>,
    /// Run only the tests whose names contain this, in any letter case
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Compile against the bindings in this .dsi file, which a host wrote
    #[arg(long, value_name = "FILE")]
    host: Option<PathBuf>,
    /// Fail each test that runs this long, as in 250ms or 2s
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// The most memory for each test, as in 64M or 2G
    #[arg(long, value_name = "SIZE", default_value = "512M", value_parser = size)]
    max_memory: usize,
    /// When to compile to machine code
    #[arg(long, value_enum, default_value_t = Jit::Auto)]
    jit: Jit,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

/// The tests of one script.
struct Suite {
    file: String,
    /// Each with its line.
    runs: Vec<(usize, TestRun)>,
    /// Why none could be run.
    refusal: Option<String>,
}

impl Suite {
    fn failures(&self) -> usize {
        self.runs.iter().filter(|(_, run)| run.failure.is_some()).count()
    }
}

pub fn test(options: &TestOptions) -> Result<ExitCode, Failure> {
    let (mut hosts, mut suites, mut refused) =
        (Hosts::new(options.host.as_deref()), Vec::new(), None);
    for path in project::files(&options.paths)? {
        let mut suite = Suite { file: path.display().to_string(), runs: Vec::new(), refusal: None };
        match run_file(options, &mut hosts, &path, &mut suite) {
            Err(failure) => {
                suite.refusal = Some(anstream::adapter::strip_str(&failure.text()).to_string());
                refused = Some(failure.report());
            }
            Ok(()) if suite.runs.is_empty() => continue,
            Ok(()) => {}
        }
        suites.push(suite);
    }
    if let Some(path) = &options.junit {
        let made = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        let written = made
            .and_then(|()| dsvm::__private::replace_file(path, |file| junit::write(&suites, file)));
        written.map_err(|error| Failure::File(path.clone(), error))?;
    }
    if suites.is_empty() {
        return Err(Failure::Refused(match &options.filter {
            Some(filter) => format!("no test has `{filter}` in its name"),
            None if !options.paths.is_empty() => {
                "there are no tests in what was named; plain `dsvm test` runs those of the whole project".to_owned()
            }
            None => "there are no tests; write one as `test \"what it shows\" { assert(...); }`"
                .to_owned(),
        }));
    }
    let (count, failed) = suites
        .iter()
        .fold((0, 0), |(all, failed), it| (all + it.runs.len(), failed + it.failures()));
    let unread = suites
        .iter()
        .filter(|it| it.refusal.is_some())
        .map(|it| format!("; {} was not run", it.file));
    _ = print(&format!(
        "\n{} passed, {failed} failed{}\n",
        count - failed,
        unread.collect::<String>()
    ));
    Ok(refused.unwrap_or(ExitCode::from(u8::from(failed > 0))))
}

fn run_file(
    options: &TestOptions,
    hosts: &mut Hosts<'_>,
    path: &Path,
    suite: &mut Suite,
) -> Result<(), Failure> {
    let source = script::read(path)?;
    if Language::of(&suite.file) == Some(Language::Formulas) || !may_have_tests(&source) {
        return Ok(());
    }
    let mut engine = hosts.of(path)?.stand_in();
    engine.set_resolver(Files::anywhere()).set_jit(options.jit.into());
    engine.set_timeout(options.timeout).set_memory_limit(options.max_memory);
    let wanted = options.filter.as_deref().unwrap_or_default().to_lowercase();
    let tests = engine.tests(&suite.file, &source).map_err(Failure::Diagnosed)?;
    for test in tests.iter().filter(|it| it.name().to_lowercase().contains(&wanted)) {
        let heading =
            if suite.runs.is_empty() { format!("{}\n", suite.file) } else { String::new() };
        let run = test.run();
        let gap = if run.failure.is_some() { "\n" } else { "" };
        // The exit code is the result, whether or not anyone still reads this.
        _ = writeln!(anstream::stdout(), "{heading}{run:#}{gap}");
        suite.runs.push((test.line(), run));
    }
    Ok(())
}
