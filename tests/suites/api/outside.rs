//! dsvm as another project gets it.

use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
#[ignore = "needs git and the registry, and builds the last commit from nothing"]
fn a_crate_that_depends_on_dsvm_by_git_url_runs_the_first_example() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let project = tempfile::tempdir().unwrap();
    let manifest = format!(
        "[package]\nname = \"host\"\nedition = \"2024\"\n\n[dependencies]\ndsvm = {{ git = {:?} }}\n",
        format!("file://{}", root.display())
    );
    fs::write(project.path().join("Cargo.toml"), manifest).unwrap();
    fs::create_dir(project.path().join("src")).unwrap();
    fs::copy(root.join("examples/embed.rs"), project.path().join("src/main.rs")).unwrap();

    let ran = Command::new(env!("CARGO")).arg("run").current_dir(&project).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    assert_eq!(ran.stdout, b"score: 1.125\n");
}
