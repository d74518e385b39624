//! Programs that are built in one place and run in another: as bytecode files, or as C.

mod aot_code;
mod bytecode;
mod c_source;
mod library;
mod loading;
pub mod saving;

pub use self::aot_code::{AotCode, AotLibrary};
pub use self::bytecode::{Bytecode, Compiled};
pub use self::c_source::CSource;
pub use self::loading::LoadError;
