//! What a shell and its user expect of any command.

use crate::{dsvm, run, script};

const COMMANDS: &[&str] = &[
    "run",
    "check",
    "test",
    "fmt",
    "lsp",
    "build",
    "aot",
    "dump",
    "score",
    "diff",
    "eval",
    "tune",
    "serve",
    "token",
    "publish",
    "rollback",
    "withdraw",
    "pull",
    "completions",
];

#[test]
fn no_color_is_honoured_by_every_kind_of_message() {
    for (source, option) in [
        ("int main() { return x; }", "--"),
        ("int z; int main() { return 1 / z; }", "--"),
        ("", "--slip"),
    ] {
        let (_directory, path) = script(source);
        for no_color in ["", "1"] {
            let mut command = dsvm(&["run"]);
            command.arg(&path).arg(option).env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color);
            let message = run(&mut command).err;
            assert_eq!(message.contains('\x1b'), no_color.is_empty(), "{message}");
        }
    }
}

#[test]
fn each_shell_learns_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish"] {
        let script = run(&mut dsvm(&["completions", shell])).out;
        assert!(COMMANDS.iter().chain(&["max-memory"]).all(|word| script.contains(word)));
    }
}

#[test]
fn the_manual_names_every_option() {
    let pages =
        ["cli", "scoring", "offline", "script-tests", "editors", "teams", "workbench-server"].map(
            |page| {
                std::fs::read_to_string(format!("{}/../docs/{page}.md", env!("CARGO_MANIFEST_DIR")))
                    .unwrap()
            },
        );
    for command in COMMANDS {
        let help = run(&mut dsvm(&[command, "--help"])).out;
        assert!(help.contains(&format!("Usage: dsvm {command}")));
        let words = help.split(|c: char| !c.is_ascii_lowercase() && c != '-');
        for option in words.filter(|word| word.starts_with("--") && *word != "--help") {
            assert!(pages.iter().any(|page| page.contains(option)), "{command} {option}");
        }
    }
}
