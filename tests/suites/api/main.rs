//! Tests that need a host, or a script too large to keep as a file.

mod ahead_of_time;
mod bytecode_files;
mod data_library;
mod diagnostics;
mod generated;
mod host_enums;
mod host_functions;
mod large_programs;
mod lending;
mod limits;
mod memory;
mod names;
mod outside;
mod reloading;
mod state;
mod stopping;
mod templates;
mod tiering;

/// Runs `work` on a thread with a stack as small as a host may bring.
fn on_small_thread(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}
