//! Compiles the C loops beside which formulas are measured.

fn main() {
    println!("cargo::rerun-if-changed=formulas/native.c");
    let mut build = cc::Build::new();
    build.file("formulas/native.c").opt_level(2).flag("-ffp-contract=off").compile("native");
}
