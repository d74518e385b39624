//! The system's C and C++ compilers: the oracles for the parts of the language that are C and C++, and a tier.

use std::path::{Path, PathBuf};
use std::process::Command;

const HEADERS: &str = "#include <assert.h>\n#include <float.h>\n#include <limits.h>\n\
    #include <math.h>\n#include <stdbool.h>\n#include <stdint.h>\n#include <stdio.h>\n";

const CPP_HEADERS: &str = "#include <functional>\n#include <optional>\n\
                           using std::function, std::nullopt, std::optional;\n";

/// The system's own.
pub fn compiler() -> String {
    std::env::var("CC").unwrap_or_else(|_| "cc".to_owned())
}

fn build(compiler: &str, flags: &[&str], file: &Path, output: &Path) {
    let mut compiler = Command::new(compiler);
    let built = compiler.args(flags).arg(file).arg("-o").arg(output).arg("-lm").output().unwrap();
    let messages = String::from_utf8_lossy(&built.stderr);
    // A report shows only the first line, so the first error is repeated there.
    let first_error = messages.lines().find(|line| line.contains("error")).unwrap_or_default();
    assert!(built.status.success(), "{first_error}\n{messages}");
}

/// Builds generated C in `directory`, with no flag that a host might leave out.
pub fn build_library(compiler: &str, c: &str, directory: &Path) -> PathBuf {
    let (file, library) = (directory.join("script.c"), directory.join("script.so"));
    std::fs::write(&file, c).unwrap();
    build(compiler, &["-std=c11", "-Wall", "-Werror", "-O2", "-fPIC", "-shared"], &file, &library);
    library
}

/// What `source` prints when it is compiled as C.
pub fn run_as_c(source: &str) -> String {
    run_as(&compiler(), "-std=gnu17", "program.c", &format!("{HEADERS}{source}"))
}

/// What `source` prints when g++ compiles it.
pub fn run_as_cpp(source: &str) -> String {
    run_as("g++", "-std=c++20", "program.cpp", &format!("{HEADERS}{CPP_HEADERS}{source}"))
}

fn run_as(compiler: &str, standard: &str, name: &str, source: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    let (file, binary) = (directory.path().join(name), directory.path().join("program"));
    std::fs::write(&file, source).unwrap();

    // Without `-frounding-math`, gcc folds `0.0 - (double)i` into a negation, which gives -0.0.
    let flags = [standard, "-O0", "-w", "-fwrapv", "-ffp-contract=off", "-frounding-math"];
    build(compiler, &flags, &file, &binary);

    let ran = Command::new(&binary).output().unwrap();
    assert!(ran.status.code().is_some(), "the program ended with {}", ran.status);
    String::from_utf8_lossy(&ran.stdout).into_owned()
}
