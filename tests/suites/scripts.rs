//! One test for each script in `tests/language` and `examples`, and for each in the documentation.

use std::path::{Path, PathBuf};

use dsvm_tests::script_test;
use dsvm_tests::tiers::Tier;
use libtest_mimic::{Arguments, Trial};

fn files(path: &Path, extension: &str) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else {
        return path
            .extension()
            .filter(|found| *found == extension)
            .map(|_| path.to_owned())
            .into_iter()
            .collect();
    };
    let mut found: Vec<_> =
        entries.flat_map(|entry| files(&entry.unwrap().path(), extension)).collect();
    found.sort();
    found
}

/// The test in every tier, and the ignored ones that need clang or g++.
fn trials_of(name: String, file: &Path, source: String) -> Vec<Trial> {
    let as_cpp = source.contains("// also C++").then(|| source.clone()).map(|source| {
        Trial::test(format!("{name}, as C++"), move || {
            script_test::check_as_cpp(&source);
            Ok(())
        })
    });
    let script = (file.display().to_string(), source);
    let (file, source) = script.clone();
    let with_clang = Trial::test(format!("{name}, built by clang"), move || {
        script_test::check_in(&[Tier::Interpreter, Tier::AheadOfTime], "clang", &file, &source);
        Ok(())
    });
    let in_every_tier = Trial::test(name, move || {
        script_test::check(&script.0, &script.1);
        Ok(())
    });
    let ignored = as_cpp.into_iter().chain([with_clang]).map(|it| it.with_ignored_flag(true));
    ignored.chain([in_every_tier]).collect()
}

fn main() {
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).unwrap();
    let read = |path: &Path| std::fs::read_to_string(path).unwrap();
    let mut trials = Vec::new();
    for path in
        ["tests/language", "examples"].iter().flat_map(|folder| files(Path::new(folder), "ds"))
    {
        let needs_more = ["imported", "ahead_of_time", "rules", "entities", "request_rule"];
        if path.parent().is_some_and(|folder| needs_more.iter().any(|it| folder.ends_with(it))) {
            continue;
        }
        trials.extend(trials_of(path.display().to_string(), &path, read(&path)));
    }
    for path in ["README.md", "docs"].iter().flat_map(|place| files(Path::new(place), "md")) {
        for (number, block) in (1..).zip(read(&path).split("```c\n").skip(1)) {
            let source = block.split("```").next().unwrap().to_owned();
            trials.extend(trials_of(format!("{}, script {number}", path.display()), &path, source));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
