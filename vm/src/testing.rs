//! Running the `test` blocks of a script.

use std::any::Any;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, mem};

use dsvm_compiler::Tests;
use dsvm_compiler::host::Interface;
use dsvm_compiler::tooling::Script;

use crate::program::Linked;
use crate::ship::Compiled;
use crate::{Diagnostics, Engine, Instance, Program, RuntimeError};

/// The bytes of a test's output that are kept.
const MOST_OUTPUT: usize = 64 << 10;

/// A script, ready to be compiled for any of its tests.
struct Suite {
    engine: Engine,
    host: Interface,
    name: String,
    source: String,
}

impl Suite {
    fn compile(&self, tests: Tests) -> Result<(Compiled, Vec<dsvm_compiler::Test>), Diagnostics> {
        let resolver = self.engine.resolver.as_deref();
        let script = Script { name: &self.name, text: &self.source, host: &self.host, resolver };
        let mut compilation = dsvm_compiler::compile_with_tests(script, tests);
        let found = mem::take(&mut compilation.tests);
        Ok((compilation.try_into()?, found))
    }

    fn program(&self, tests: Tests) -> Result<Program, Diagnostics> {
        Ok(Program::new(Linked::new(&self.engine, self.compile(tests)?.0)))
    }
}

impl Engine {
    /// The tests in `source`, to be run against this engine's bindings and under its limits.
    /// It fails if the script does not compile, with or without them.
    ///
    /// ```
    /// let mut engine = dsvm::Engine::new();
    /// engine.register("fee", |cents: i32| cents / 50)?;
    /// let tests = engine.tests("rule.ds", r#"
    ///     int total(int cents) { return cents + fee(cents); }
    ///     test "adds the fee" { assert(total(100) == 102); }
    ///     test "rounds it up" { assert(total(10) == 11); }
    /// "#)?;
    /// assert!(tests[0].run().failure.is_none());
    /// assert!(tests[1].run().to_string().contains("`total(10)` is 10"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn tests(&self, name: &str, source: &str) -> Result<Vec<Test>, Diagnostics> {
        let host = &self.registry.interface;
        Compiled::try_from(dsvm_compiler::compile(name, source, host, self.resolver.as_deref()))?;
        let (name, source) = (name.to_owned(), source.to_owned());
        let suite = Arc::new(Suite { engine: self.clone(), host: host.for_tests(), name, source });
        let (all, found) = suite.compile(Tests::All)?;
        let sources = Arc::clone(&all.sources);
        let shared = match found.iter().any(|it| it.has_bodies) {
            true => suite.program(Tests::WithoutBodies),
            false => Ok(Program::new(Linked::new(self, all))),
        };
        let test = |found: dsvm_compiler::Test| Test {
            suite: Arc::clone(&suite),
            shared: (!found.has_bodies).then(|| shared.clone()),
            line: sources.line(found.span),
            found,
        };
        Ok(found.into_iter().map(test).collect())
    }
}

/// One `test` block of a script.
#[derive(Clone)]
pub struct Test {
    suite: Arc<Suite>,
    /// A test that gives bodies to the host's functions is compiled on its own, when it is run.
    shared: Option<Result<Program, Diagnostics>>,
    found: dsvm_compiler::Test,
    line: usize,
}

impl Test {
    /// What stands between its quotes.
    pub fn name(&self) -> &str {
        &self.found.title
    }

    /// The line on which it starts, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// Runs it in an instance of its own, so that its globals are new.
    pub fn run(&self) -> TestRun {
        self.run_with(&mut ())
    }

    /// The same, with the `state` of [`Instance::call_with`].
    pub fn run_with(&self, state: &mut impl Any) -> TestRun {
        let (start, output) = (Instant::now(), Output::default());
        let failure = self.attempt(state, output.clone()).err();
        let kept = output.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut output = String::from_utf8_lossy(&kept).into_owned();
        if kept.len() == MOST_OUTPUT {
            output += "\n... the rest is not kept\n";
        }
        TestRun { name: self.name().to_owned(), failure, output, duration: start.elapsed() }
    }

    fn attempt(&self, state: &mut dyn Any, output: Output) -> Result<(), TestFailure> {
        let own = || self.suite.program(Tests::Only(self.found.span));
        let program = self.shared.clone().unwrap_or_else(own)?;
        let function = program.function::<(), ()>(&self.found.function);
        let function = function.expect("a test is a function with no parameters and no result");
        let mut instance = Instance::new(&program)?;
        instance.set_output(output);
        let outcome = instance.with_state(state, |instance| instance.call(&function, ()));
        // It goes to memory, which cannot fail.
        let _ = instance.flush_output();
        Ok(outcome?)
    }
}

impl fmt::Debug for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Test").field(&self.name()).finish()
    }
}

/// What came of running a [`Test`]. Displaying it says so, with the failure and the output if it failed.
/// The alternate form, `{:#}`, adds ANSI colours.
#[derive(Debug)]
#[non_exhaustive]
pub struct TestRun {
    /// The test's name.
    pub name: String,
    /// Why it failed, if it did.
    pub failure: Option<TestFailure>,
    /// The first 64 KiB of what it printed. A test may print, whatever the host allows.
    pub output: String,
    /// How long it took.
    pub duration: Duration,
}

impl fmt::Display for TestRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(failure) = &self.failure else { return write!(f, "ok      {}", self.name) };
        write!(f, "FAILED  {}\n{}", self.name, failure.report(f.alternate()))?;
        if !self.output.is_empty() {
            write!(f, "\nIt printed:\n{}", self.output.trim_end())?;
        }
        Ok(())
    }
}

/// Why a test failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TestFailure {
    /// An `assert` did not hold, or there was another error as it ran.
    #[error(transparent)]
    Run(#[from] RuntimeError),
    /// It does not compile without a body that only another test gives.
    #[error(transparent)]
    Compile(#[from] Diagnostics),
}

impl TestFailure {
    /// The message above the underlined source, in ANSI colours if `styled`.
    pub fn report(&self, styled: bool) -> String {
        match self {
            TestFailure::Run(error) => error.report(styled),
            TestFailure::Compile(errors) if styled => format!("{errors:#}"),
            TestFailure::Compile(errors) => errors.to_string(),
        }
    }
}

#[derive(Clone, Default)]
struct Output(Arc<Mutex<Vec<u8>>>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let room = MOST_OUTPUT - kept.len();
        kept.extend(bytes.iter().take(room));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
