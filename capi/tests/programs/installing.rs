//! Installs the library, and builds projects outside the checkout against it.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::native::{LIBRARIES, REPOSITORY, run};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const SERIES: &str = concat!(env!("CARGO_PKG_VERSION_MAJOR"), ".", env!("CARGO_PKG_VERSION_MINOR"));

/// The lines that the manual shows, and the same for the archive and for ahead-of-time code.
fn cmake_project() -> String {
    let manual = fs::read_to_string(format!("{REPOSITORY}/docs/c.md")).unwrap();
    let shown = manual.split_once("```cmake\n").unwrap().1.split_once("```").unwrap().0;
    format!(
        "cmake_minimum_required(VERSION 3.18)
        project(outside C CXX)
        set(CMAKE_CXX_STANDARD 17)
        find_package(dsvm 99 QUIET)
        if(dsvm_FOUND)
            message(FATAL_ERROR \"it passes for a later version\")
        endif()
        add_executable(service minimal.c)
        {shown}
        add_executable(linked ahead_of_time.cpp)
        target_link_libraries(linked PRIVATE dsvm::static)
        dsvm_link_script(linked rules rules.ds host.dsi)"
    )
}

fn in_shell(directory: &Path, script: &str) -> String {
    run(Command::new("bash").args(["-ec", script]).current_dir(directory))
}

#[test]
#[ignore = "needs cmake, g++ and pkg-config"]
fn outside_projects_find_the_installed_library() {
    let outside = tempfile::tempdir().unwrap();
    let outside = outside.path();
    let mut install = Command::new(format!("{REPOSITORY}/capi/install"));
    run(install.arg("--from").arg(&*LIBRARIES).arg("--prefix").arg(outside.join("first place")));
    // A package is often made in one place and unpacked in another.
    fs::rename(outside.join("first place"), outside.join("prefix")).unwrap();
    for file in ["c/minimal.c", "cpp/ahead_of_time.cpp", "cpp/rules/rules.ds", "cpp/rules/host.dsi"]
    {
        let from = Path::new(REPOSITORY).join("examples").join(file);
        fs::copy(&from, outside.join(from.file_name().unwrap())).unwrap();
    }

    fs::write(outside.join("CMakeLists.txt"), cmake_project()).unwrap();
    in_shell(outside, "cmake -B build -DCMAKE_PREFIX_PATH=$PWD/prefix && cmake --build build");
    assert_eq!(
        in_shell(outside, "build/service && build/linked rules.ds"),
        "rank = 1.125\nprice = 15\n"
    );

    let by_pkg_config = "
        export PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig LD_LIBRARY_PATH=$PWD/prefix/lib
        cc minimal.c $(pkg-config --cflags --libs dsvm)
        pkg-config --modversion dsvm && ./a.out";
    assert_eq!(in_shell(outside, by_pkg_config), format!("{VERSION}\nrank = 1.125\n"));
    assert!(in_shell(outside, "readelf -d a.out").contains(&format!("[libdsvm.so.{SERIES}]")));
    let exported = in_shell(outside, "nm -Dj --defined-only prefix/lib/libdsvm.so");
    assert!(exported.lines().all(|name| name.starts_with("dsvm_")), "{exported}");
}
