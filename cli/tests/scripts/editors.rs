//! `dsvm lsp`, with Neovim as its client.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::{documented, dsvm, folder, run};

#[test]
#[ignore = "it needs Neovim 0.11 or later"]
fn neovim_gets_every_answer_with_the_manuals_lines() {
    let project = folder(&[
        ("init.lua", &documented("editors.md", "lua", "vim.lsp.enable")),
        ("my 项目/dsvm.toml", "host = 'host.dsi'\nitems = 'items.csv'\n"),
        (
            "my 项目/host.dsi",
            "/// What is bought.\nstruct Order : size 8, align 8 {\n    /// In cents, 😀.\n    long total @ 0;\n};\n/// From 0 to 1.\ndouble risk(const Order* order, int days);\n",
        ),
        ("my 项目/fees.ds", "/* 费 😀 */ long fee(long cents) { return cents / 50; }\n"),
        (
            "my 项目/rule.ds",
            "import \"fees.ds\";\nlong due(const Order &order) {\n    string 备注 = \"好😀\"; return order.totl + fee(len(备注));\n}\n",
        ),
        ("my 项目/items.csv", "点击率,price\n0.5,3\n0.25,4\n"),
        ("my 项目/feed.dsf", "# The base's weight.\nweight = 2\nscore = weight * 点击率\n"),
        ("my 项目/feed-trial.dsf", "weight = if(\"😀\" == \"好\", 点击率, weight) * prise\n"),
    ]);
    let bin = Path::new(env!("CARGO_BIN_EXE_dsvm")).parent().unwrap();
    let steps = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scripts/neovim.lua");
    let ran = run(Command::new("nvim")
        .args(["--headless", "-n", "-i", "NONE", "-u", "../init.lua", "-l"])
        .arg(steps)
        .current_dir(project.path().join("my 项目"))
        .env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()))
        .envs(
            ["XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"].map(|it| (it, project.path())),
        ));
    assert!(ran.code == Some(0) && ran.out == "passed", "{}{}", ran.out, ran.err);
}

#[test]
fn the_server_outlasts_requests_that_make_no_sense() {
    let document = r#""textDocument": {"uri": "untitled:1", "text": "int n = nope;"}"#;
    let messages = [
        r#""id": 1, "method": "initialize", "params": {"capabilities": {}}"#.to_owned(),
        r#""method": "initialized", "params": {}"#.to_owned(),
        r#""method": "textDocument/didChange", "params": 7"#.to_owned(),
        r#""id": 2, "method": "nope""#.to_owned(),
        r#""id": 3, "method": "textDocument/hover", "params": {"textDocument": {"uri": "file:///gone.ds"}}"#.to_owned(),
        format!(r#""method": "textDocument/didOpen", "params": {{{document}}}"#),
        format!(r#""id": 4, "method": "textDocument/completion", "params": {{{document}, "position": {{"line": 99, "character": 99}}}}"#),
        r#""id": 5, "method": "shutdown""#.to_owned(),
        r#""method": "exit""#.to_owned(),
    ];
    let mut server = dsvm(&["lsp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    for message in messages.map(|it| format!(r#"{{"jsonrpc": "2.0", {it}}}"#)) {
        write!(
            server.stdin.as_mut().unwrap(),
            "Content-Length: {}\r\n\r\n{message}",
            message.len()
        )
        .unwrap();
    }
    let output = server.wait_with_output().unwrap();
    let answers = String::from_utf8(output.stdout).unwrap();
    for part in ["dsvm has no `nope`", "cannot read /gone.ds", r#""label":"read_line""#] {
        assert!(answers.contains(part), "{part}: {answers}");
    }
    assert!(output.status.success());
}
