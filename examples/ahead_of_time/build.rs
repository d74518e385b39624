//! Compiles the script to C, and links that in.

use std::error::Error;
use std::path::Path;

#[path = "src/bindings.rs"]
mod bindings;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=rank.ds");
    let (interface, source) =
        (bindings::engine()?.interface(), std::fs::read_to_string("rank.ds")?);
    let c = Path::new(&std::env::var("OUT_DIR")?).join("rank.c");
    interface.compile("rank.ds", &source, None)?.to_c().save(&c)?;
    cc::Build::new().file(c).opt_level(2).flag("-fno-math-errno").compile("rank");
    Ok(())
}
