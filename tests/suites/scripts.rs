//! One test for each script in `tests/language` and `examples`, and for each in the documentation.

use std::path::{Path, PathBuf};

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

fn trial(name: String, file: &Path, source: String) -> Trial {
    let file = file.display().to_string();
    Trial::test(name, move || {
        dsvm_tests::script_test::check(&file, &source);
        Ok(())
    })
}

fn main() {
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).unwrap();
    let read = |path: &Path| std::fs::read_to_string(path).unwrap();
    let mut trials = Vec::new();
    for path in
        ["tests/language", "examples"].iter().flat_map(|folder| files(Path::new(folder), "ds"))
    {
        if path.parent().is_some_and(|folder| folder.ends_with("imported")) {
            continue;
        }
        trials.push(trial(path.display().to_string(), &path, read(&path)));
    }
    for path in ["README.md", "docs"].iter().flat_map(|place| files(Path::new(place), "md")) {
        for (number, block) in (1..).zip(read(&path).split("```c\n").skip(1)) {
            let source = block.split("```").next().unwrap().to_owned();
            trials.push(trial(format!("{}, script {number}", path.display()), &path, source));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
