//! The table that generated C defines, and the ways in which it reaches an engine.

use std::ffi::{CStr, c_char};
use std::io;
use std::path::Path;
use std::sync::Arc;

use dsvm_compiler::abi::WindowFn;
use dsvm_compiler::bytecode::VERSION;
use foldhash::HashMap;

use super::library::{Library, explain};
use crate::Engine;

/// The functions of one C file from `dsvm aot`, each under the hash of its meaning.
///
/// Only that file makes one. [`aot_code!`](crate::aot_code) finds it in the host's own binary.
#[derive(Debug)]
#[repr(C)]
pub struct AotCode {
    /// First in every release. What follows is only read if this is ours.
    version: *const c_char,
    link_count: u32,
    function_count: u32,
    functions: *const AotFunction,
}

// SAFETY: the C file defines it, and all that it points to, as constants.
unsafe impl Sync for AotCode {}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AotFunction {
    meaning: *const c_char,
    pub entry: WindowFn,
    /// For each of its links, in order, the position in the table.
    pub links: *const u32,
}

/// The [`AotCode`] of a C file that is linked into the host. Its name is `dsvm_aot`, unless that
/// file was compiled with `-DDSVM_AOT_NAME=another`.
///
/// `examples/ahead_of_time` builds and uses one.
#[macro_export]
macro_rules! aot_code {
    ($name:ident) => {{
        unsafe extern "C" {
            safe static $name: $crate::AotCode;
        }
        &$name
    }};
}

/// An [`AotCode`] that stays in memory for as long as this lives.
pub struct AotLibrary {
    pub link_count: usize,
    /// By their meanings.
    pub functions: HashMap<String, AotFunction>,
    _loaded: Option<Library>,
}

// SAFETY: its pointers lead to constants.
unsafe impl Send for AotLibrary {}
// SAFETY: likewise.
unsafe impl Sync for AotLibrary {}

impl AotLibrary {
    /// # Safety
    /// `code` must be static, or else a part of `loaded`.
    unsafe fn new(code: *const AotCode, loaded: Option<Library>) -> AotLibrary {
        let mut library =
            AotLibrary { link_count: 0, functions: HashMap::default(), _loaded: loaded };
        // SAFETY: the caller vouches for the table, which this release's generator has written if
        // the version is this release's.
        unsafe {
            if CStr::from_ptr((*code).version).to_bytes() == VERSION.as_bytes() {
                let AotCode { link_count, function_count, functions, .. } = *code;
                let functions = std::slice::from_raw_parts(functions, function_count as usize);
                let meaning =
                    |it: &AotFunction| CStr::from_ptr(it.meaning).to_string_lossy().into();
                library.functions.extend(functions.iter().map(|it| (meaning(it), *it)));
                library.link_count = link_count as usize;
            }
        }
        library
    }
}

impl Engine {
    /// Lets programs run `code` for each function that still means what it did when that was
    /// generated. Of several, a program uses the one that has the most of its functions.
    pub fn link_aot(&mut self, code: &'static AotCode) -> &mut Engine {
        // SAFETY: it is static.
        self.aot_libraries.push(Arc::new(unsafe { AotLibrary::new(code, None) }));
        self
    }

    /// The same, for a shared library as its file is now. That is unloaded with the last engine or
    /// program to use it.
    ///
    /// # Safety
    /// Loading a library runs its code. It must have been built from the C of `dsvm aot`.
    pub unsafe fn load_aot(&mut self, path: impl AsRef<Path>) -> io::Result<&mut Engine> {
        // SAFETY: the caller vouches for the library, and so for the type of that symbol.
        let library = unsafe {
            let library = Library::load(path.as_ref())?;
            let code = *library.loaded.get::<*const AotCode>("dsvm_aot").map_err(explain)?;
            AotLibrary::new(code, Some(library))
        };
        self.aot_libraries.push(Arc::new(library));
        Ok(self)
    }

    /// Says whether programs use code that was compiled ahead of time. By default they do.
    pub fn set_aot_enabled(&mut self, is_enabled: bool) -> &mut Engine {
        self.settings.tiers.ignores_aot = !is_enabled;
        self
    }
}
