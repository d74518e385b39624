//! Compiles the C loops beside which formulas are measured.

fn main() {
    println!("cargo::rerun-if-changed=formulas/native.c");
    let mut build = cc::Build::new();
    build.file("formulas/native.c").opt_level(2).flag("-ffp-contract=off").compile("native");

    println!("cargo::rerun-if-changed=ranking/by_hand.c");
    let mut build = cc::Build::new();
    build
        .file("ranking/by_hand.c")
        .opt_level(3)
        .flag("-march=native")
        .flag("-ffp-contract=off")
        .compile("by_hand");
}
