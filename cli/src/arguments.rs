//! The command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

use crate::format::FormatOptions;
use crate::formulas::{
    DataOptions, DiffOptions, EvalOptions, ScoreOptions, TuneOptions, is_formula_file,
};
use crate::testing::TestOptions;
use crate::timings::TimingOptions;
use crate::workbench::{
    PublishOptions, PullOptions, RollbackOptions, ServeOptions, TokenOptions, WithdrawOptions,
};

/// Runs DScript, a safe C-like language, and ranking formulas, and compiles their hot code to x86-64.
#[derive(Parser)]
#[command(name = "dsvm", version, after_help = AFTER_HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

const AFTER_HELP: &str = "\
Examples:
  dsvm run game.ds -- level1
  dsvm test rules --filter refund
  dsvm score feed.dsf --items items.csv --set hour=20 --top 10
  dsvm eval feed.dsf --overlay trial.dsf --items log.parquet --request-id qid --label click
  dsvm serve formulas

`run` exits with the value of `main`, and `test` with 1 if a test fails. Refused input exits 65, a run-time error 70, and bad usage 2.";

/// Repeats `--items` for each further file that follows it, as those of `logs/*.parquet` do.
/// An option with any number of values would also take the formulas that follow it.
pub fn with_each_items_option(mut typed: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut all: Vec<OsString> = Vec::new();
    for argument in typed.by_ref() {
        let is_file =
            !argument.as_encoded_bytes().starts_with(b"-") && !is_formula_file(argument.as_ref());
        if is_file && matches!(&all[..], [.., option, _] if option == "--items") {
            all.push("--items".into());
        }
        all.push(argument);
        if all.ends_with(&["--".into()]) {
            break;
        }
    }
    all.into_iter().chain(typed).collect()
}

/// The script with which `shell` completes these arguments.
pub fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "dsvm", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a script's `main`
    Run(RunOptions),
    /// Report the errors and warnings of scripts or formulas without running them
    Check(CheckOptions),
    /// Run the `test` blocks of scripts
    Test(TestOptions),
    /// Format scripts and formulas, in place
    Fmt(FormatOptions),
    /// Be the language server of an editor, on standard input and output
    Lsp {
        /// Some editors pass this
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Compile a script, with all that it imports, to one bytecode file (.dsb)
    Build(BuildOptions),
    /// Compile a script ahead of time, to C (.c) or to a shared library (.so)
    Aot(BuildOptions),
    /// Show a script or formulas at one stage of their compilation
    Dump(DumpOptions),
    /// Score items with formulas, and print them as CSV or save them
    Score(ScoreOptions),
    /// Show what an overlay changes: in the formulas, the code and the scores
    Diff(DiffOptions),
    /// Measure how well formulas and their overlays rank a log with labels
    Eval(EvalOptions),
    /// Search for the `param`s that rank a log best, and save them as an overlay
    Tune(TuneOptions),
    /// Start the workbench: edit, try, publish and roll back from a browser
    Serve(ServeOptions),
    /// Make or revoke a token for a workbench, on its own machine
    Token(TokenOptions),
    /// Publish the files that have changed to a workbench
    Publish(PublishOptions),
    /// Have a workbench's hosts run an earlier version
    Rollback(RollbackOptions),
    /// Take an overlay off a workbench's hosts
    Withdraw(WithdrawOptions),
    /// Write what a workbench has published into the folder
    Pull(PullOptions),
    /// Print a script that teaches a shell to complete dsvm's commands
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// For a command on one set of formulas.
    pub fn formulas_and_data(&mut self) -> Option<(&Path, &mut DataOptions)> {
        match self {
            Command::Score(it) => Some((&it.base, &mut it.data)),
            Command::Diff(it) => Some((&it.base, &mut it.data)),
            Command::Eval(EvalOptions { judging, .. })
            | Command::Tune(TuneOptions { judging, .. }) => {
                Some((&judging.base, &mut judging.data))
            }
            Command::Dump(it) if is_formula_file(&it.file) => Some((&it.file, &mut it.data)),
            _ => None,
        }
    }
}

#[derive(Args)]
pub struct CheckOptions {
    /// Scripts, formulas (.dsf) or folders; the default is the whole project
    pub files: Vec<PathBuf>,
    /// Check scripts against the bindings in this .dsi file, which a host wrote
    #[arg(long, value_name = "FILE")]
    pub host: Option<PathBuf>,
    /// Formulas that replace or add to those of the file
    #[arg(long = "overlay", value_name = "FILE")]
    pub overlays: Vec<PathBuf>,
    #[command(flatten)]
    pub data: DataOptions,
}

#[derive(Args)]
pub struct BuildOptions {
    /// The script
    pub file: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// Compile against the bindings in this .dsi file, which a host wrote
    #[arg(long, value_name = "FILE")]
    pub host: Option<PathBuf>,
    #[command(flatten)]
    pub timings: TimingOptions,
}

#[derive(Args)]
pub struct DumpOptions {
    /// The script, or the formulas (.dsf)
    pub file: PathBuf,
    /// What to show
    #[arg(long, value_enum, default_value_t = Stage::Bytecode)]
    pub stage: Stage,
    /// Formulas that replace or add to those of the file
    #[arg(long = "overlay", value_name = "FILE")]
    pub overlays: Vec<PathBuf>,
    #[command(flatten)]
    pub data: DataOptions,
}

#[derive(Args)]
pub struct RunOptions {
    /// The script, or a bytecode file (.dsb)
    pub file: PathBuf,
    /// When to compile to machine code
    #[arg(long, value_enum, default_value_t = Jit::Auto)]
    pub jit: Jit,
    /// Use this library from `dsvm aot` for each function that has not changed since
    #[arg(long, value_name = "LIB")]
    pub aot: Option<PathBuf>,
    /// Take the bytecode of a .dsb as it is, and skip the compiler. A forged file can then do
    /// whatever a native program can
    #[arg(long)]
    pub trust: bool,
    /// Say on standard error what is compiled or linked, and when a loop moves to machine code
    #[arg(long)]
    pub log_tiers: bool,
    #[command(flatten)]
    pub timings: TimingOptions,
    /// Name machine code in /tmp/perf-PID.map, for `perf`
    #[arg(long)]
    pub perf_map: bool,
    /// The most memory for the script's heap, globals and stack, as in 64M or 2G
    #[arg(long, value_name = "SIZE", default_value = "512M", value_parser = size)]
    pub max_memory: usize,
    /// Fail once the script has run this long, as in 250ms or 2s
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub timeout: Option<Duration>,
    /// What the script's `args()` returns
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<String>,
}

pub fn size(text: &str) -> Result<usize, parse_size::Error> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text)?;
    Ok(usize::try_from(bytes).unwrap_or(usize::MAX))
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Jit {
    /// Interpret at first, and compile what gets hot
    Auto,
    /// Only interpret
    Off,
    /// Compile every function before running
    Eager,
    /// The same without optimising, so that GDB can step by line and show variables
    Debug,
}

impl From<Jit> for dsvm::JitMode {
    fn from(jit: Jit) -> Self {
        match jit {
            Jit::Auto => Self::Auto,
            Jit::Off => Self::Off,
            Jit::Eager => Self::Eager,
            Jit::Debug => Self::Debug,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Stage {
    /// A script's syntax tree
    Ast,
    /// The graph of formulas, in Graphviz's DOT language
    Dag,
    /// The DScript that formulas become
    Code,
    /// The interpreter's instructions
    Bytecode,
    /// The JIT's optimised SSA form
    Ir,
    /// x86-64 instructions
    Asm,
}

impl Stage {
    /// The same stage of a script, if scripts have it.
    pub fn of_script(self) -> Option<dsvm::Stage> {
        match self {
            Stage::Ast => Some(dsvm::Stage::Ast),
            Stage::Bytecode => Some(dsvm::Stage::Bytecode),
            Stage::Ir => Some(dsvm::Stage::Ir),
            Stage::Asm => Some(dsvm::Stage::Asm),
            Stage::Dag | Stage::Code => None,
        }
    }
}
