//! Lays out the release binary so that a short run maps little of it.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=rarely_run.ld");
    let value = |name| var(name).unwrap_or_default();
    // Some linkers, such as mold, refuse the script.
    let flags = value("CARGO_ENCODED_RUSTFLAGS");
    let has_usual_linker = value("RUSTC_LINKER").is_empty()
        && !["linker", "fuse-ld", "ld-path"].iter().any(|flag| flags.contains(flag));
    if has_usual_linker
        && value("TARGET") == "x86_64-unknown-linux-gnu"
        && value("PROFILE") == "release"
    {
        println!("cargo::rustc-link-arg-bins=-T{}/rarely_run.ld", value("CARGO_MANIFEST_DIR"));
    }
}
