//! Keeps `dsvm.h` in step with the source.

use std::fs;
use std::path::Path;

#[test]
fn the_header_is_what_cbindgen_makes() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs"));
    let mut generated = Vec::new();
    builder.generate().unwrap().write(&mut generated);

    let header = root.join("include/dsvm.h");
    if std::env::var_os("DSVM_BLESS").is_some() {
        fs::write(&header, &generated).unwrap();
    }
    assert!(
        fs::read(header).unwrap() == generated,
        "dsvm.h is out of step; run `DSVM_BLESS=1 cargo test -p dsvm-capi --test header`"
    );
}
