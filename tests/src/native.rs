//! The system's C compiler, as the oracle for the part of the language that is C.

use std::process::Command;

const HEADERS: &str = "#include <assert.h>\n#include <float.h>\n#include <limits.h>\n\
    #include <math.h>\n#include <stdbool.h>\n#include <stdint.h>\n#include <stdio.h>\n";

/// What `source` prints when it is compiled as C.
pub fn run_as_c(source: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    let (file, binary) = (directory.path().join("program.c"), directory.path().join("program"));
    std::fs::write(&file, format!("{HEADERS}{source}")).unwrap();

    // Without `-frounding-math`, gcc folds `0.0 - (double)i` into a negation, which gives -0.0.
    let flags = ["-O0", "-w", "-fwrapv", "-ffp-contract=off", "-frounding-math"];
    let mut compiler = Command::new(std::env::var("CC").unwrap_or_else(|_| "cc".to_owned()));
    let built = compiler.args(flags).arg(&file).arg("-o").arg(&binary).arg("-lm").output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));

    let ran = Command::new(&binary).output().unwrap();
    assert!(ran.status.code().is_some(), "the C program ended with {}", ran.status);
    String::from_utf8_lossy(&ran.stdout).into_owned()
}
