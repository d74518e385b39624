//! Any bytes as a model of LightGBM.

#![no_main]

mod model;

libfuzzer_sys::fuzz_target!(|file: &[u8]| model::check(dsvm_model::Library::LightGbm, file));
