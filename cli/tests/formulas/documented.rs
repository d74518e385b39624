//! The examples of `docs/scoring.md`, in which a line `...` stands for any lines.

use std::path::Path;

use crate::Folder;

#[test]
fn each_example_prints_what_the_page_shows() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let page = std::fs::read_to_string(root.join("docs/scoring.md")).unwrap();
    let examples: Vec<_> = page.split("```console\n$ dsvm ").skip(1).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let (arguments, shown) = example.split("```").next().unwrap().split_once('\n').unwrap();
        let folder = Folder::new("", "");
        let mut command = folder.command(arguments);
        let output = command.current_dir(root.join("examples/formulas")).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments}: {output:?}");

        let printed = String::from_utf8(output.stdout).unwrap();
        let mut parts = shown.split("...\n");
        let start = printed.strip_prefix(parts.next().unwrap());
        let rest = parts.fold(start, |rest, part| Some(rest?.split_once(part)?.1));
        assert_eq!(rest, Some(""), "{arguments} printed\n{printed}");
    }
}
