//! Any contents under a right checksum are loaded or refused, and the verifier gives a verdict on any
//! bytecode. What it accepts is not run, since only trusted bytecode ever is.

#![no_main]

use dsvm_compiler::host::Interface;
use dsvm_compiler::stored::{Contents, seal};

const HEADER_BYTES: usize = 52;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = seal(bytes.get(HEADER_BYTES..).unwrap_or_default());
    let mut host = Interface::default();
    host.allows_output = true;
    if let Ok(contents) = Contents::open(&file, &host) {
        _ = contents.take_bytecode(&host);
    }
    let mut engine = dsvm::Engine::new();
    for file in [bytes, &file] {
        if let Err(refusal) = engine.allow_output().load(file) {
            assert!(!refusal.to_string().is_empty());
        }
    }
});
