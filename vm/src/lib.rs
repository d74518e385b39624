//! dsvm runs DScript, a C-like language, inside a Rust program. A script starts at once in an
//! interpreter, its hot code is compiled to x86-64, and nothing that it does can crash its host.
//!
//! ```
//! use dsvm::{Engine, Instance};
//!
//! let mut engine = Engine::new();
//! engine.register("boost", |score: f64| score * 1.5)?;
//!
//! let program = engine.compile("rank.ds", "
//!     double rank(double clicks, int views) { return boost(clicks / views); }
//! ")?;
//! let rank = program.function::<(f64, i32), f64>("rank")?;
//!
//! let mut instance = Instance::new(&program)?;
//! assert_eq!(instance.call(&rank, (3.0, 4))?, 1.125);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An [`Engine`] holds what scripts may call, and how they are run. A [`Program`] is compiled
//! code, shared between threads. An [`Instance`] has the globals and the stack of one thread.

#[doc(hidden)]
pub mod background;
mod diagnostics;
mod engine;
mod error;
mod expose;
mod files;
pub mod foreign;
mod heap;
mod host;
mod instance;
mod interface;
mod interpreter;
#[allow(missing_docs, reason = "public only to derived code")]
mod machine;
mod process;
mod program;
mod services;
mod ship;
mod testing;
mod tiering;

pub use diagnostics::{Diagnostic, Diagnostics};
pub use dsvm_compiler::Resolver;
pub use dsvm_compiler::timings::{Phase, Timings};
pub use dsvm_derive::{Expose, methods};
pub use engine::Engine;
pub use error::{BindingError, ErrorKind, ReloadError, RuntimeError, StackFrame};
pub use expose::Expose;
pub use files::Files;
pub use host::{
    Argument, Arguments, Callback, Caller, Constant, Halt, HostFunction, Lends, LendsAll, Outcome,
    State,
};
pub use instance::{FunctionCounts, Instance, StopHandle};
pub use interface::Interface;
pub use program::{Function, GlobalChange, Program, ReloadReport, Stage, Watcher};
pub use ship::{AotCode, Bytecode, CSource, LoadError};
pub use testing::{Test, TestFailure, TestRun};
pub use tiering::{JitMode, Tier, TierEvent, Tuning};

/// For the code that `#[derive(Expose)]` writes, and for dsvm's other crates. None of it is stable.
#[doc(hidden)]
pub mod __private {
    pub use dsvm_compiler::host::HostType;

    pub use crate::host::copy::{CopyLayout, Fallible, Fields, KeyLayout, Transfer};
    pub use crate::host::cross::{
        Cross, InPlace, Key, LendsOptional, OptionalArgument, OptionalParam, OptionalReturn, Parts,
        passing,
    };
    pub use crate::host::expose::{Enum, Expose, has_zero, storage_of};
    pub use crate::host::form::{Form, unsupported};
    pub use crate::host::param::{Temporary, variant};
    pub use crate::host::types::NoMethods;
    pub use crate::host::{Address, Argument, Description, Lends, Outcome, Param, Return, Types};
    pub use crate::machine::Machine;
    pub use crate::ship::saving::replace as replace_file;
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct RustPage;

#[cfg(doctest)]
#[doc = include_str!("../../docs/host-types.md")]
struct HostTypesPage;

#[cfg(doctest)]
#[doc = include_str!("../../docs/deployment.md")]
struct DeploymentPage;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
