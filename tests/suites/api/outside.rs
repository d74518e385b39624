//! dsvm as another project gets it.

use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
#[ignore = "needs git and the registry, and builds dsvm from nothing"]
fn a_crate_that_depends_on_dsvm_by_git_url_runs_the_examples() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let [repository, project] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    // A repository of its own, so that what is not yet committed is tested too.
    for arguments in ["init", "add --all", "-c user.name=test -c user.email= commit -m snapshot"] {
        let mut git = Command::new("git");
        git.env("GIT_DIR", repository.path()).env("GIT_WORK_TREE", root).current_dir(root);
        let ran = git.args(arguments.split(' ')).output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    }
    let manifest = format!(
        "[package]\nname = \"host\"\nedition = \"2024\"\n\n[dependencies]\ndsvm = {{ git = {:?} }}\n",
        format!("file://{}", repository.path().display())
    );
    fs::write(project.path().join("Cargo.toml"), manifest).unwrap();
    fs::create_dir(project.path().join("src")).unwrap();
    fs::copy(root.join("examples/embed.rs"), project.path().join("src/main.rs")).unwrap();

    let ran = Command::new(env!("CARGO")).arg("run").current_dir(&project).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    assert_eq!(ran.stdout, b"score: 1.125\n");

    // The workspace's own tests have the feature `gdb`, under which a warm call takes another way.
    fs::copy(root.join("examples/ranking_service.rs"), project.path().join("src/main.rs")).unwrap();
    let ran = Command::new(env!("CARGO")).arg("test").current_dir(&project).output().unwrap();
    assert!(String::from_utf8_lossy(&ran.stdout).contains("ok. 1 passed"), "{ran:?}");
}
