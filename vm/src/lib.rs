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

mod diagnostics;
mod engine;
mod error;
mod files;
mod heap;
mod host;
mod instance;
mod interpreter;
mod machine;
mod program;
mod services;
mod tiering;

pub use diagnostics::{Diagnostic, Diagnostics};
pub use dsvm_compiler::Resolver;
pub use engine::Engine;
pub use error::{BindingError, ErrorKind, RuntimeError, StackFrame};
pub use files::Files;
pub use host::{Arguments, Halt, HostFunction, Value};
pub use instance::{FunctionCounts, Instance, StopHandle};
pub use program::{Function, Program, Stage};
pub use tiering::{JitMode, TierEvent, Tuning};
