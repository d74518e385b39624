//! The memory limit, as the operating system sees it.

#![cfg(target_os = "linux")]

use std::process::{Command, Stdio};

const MIB: i64 = 1 << 20;

/// Running and compiling take memory too, more so in a test build.
const OVERHEAD: i64 = 16 * MIB;

/// The exit code, and the peak memory beyond that of an empty script. How much of the command's own
/// file is resident depends on the size of the kernel's pages for it.
fn measure(arguments: &[&str], source: &str) -> (i32, i64) {
    let (code, peak) = run(arguments, source);
    (code, peak - run(arguments, "int main() { return 0; }").1)
}

#[expect(clippy::zombie_processes, reason = "`wait4` reaps it")]
fn run(arguments: &[&str], source: &str) -> (i32, i64) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("script.ds");
    std::fs::write(&path, source).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_dsvm"));
    let child = command.arg("run").arg(path).args(arguments).stderr(Stdio::null()).spawn().unwrap();
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and both pointers are to locals.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        assert!(libc::wait4(child.id() as i32, &mut status, 0, &mut usage) > 0);
        usage
    };
    assert!(libc::WIFEXITED(status));
    (libc::WEXITSTATUS(status), usage.ru_maxrss * 1024)
}

#[test]
fn three_million_short_lived_lists_fit_32_megabytes() {
    let source = "int main() {
        long total;
        for (int i = 0; i < 3000000; i++) { List<int> list = {i, 1, 2}; total += len(list); }
        return total == 9000000 ? 0 : 1;
    }";
    for mode in ["--jit=off", "--jit=eager", "--jit=auto"] {
        let (code, peak) = measure(&[mode, "--max-memory", "32M"], source);
        assert!(code == 0 && peak < 32 * MIB, "{mode}: exit {code}, peak {peak}");
    }
}

#[test]
fn doubling_a_string_for_ever_stops_near_the_default_limit() {
    let (code, peak) = measure(&[], "int main() { string s = \"x\"; for (;;) s = s + s; }");
    assert!(
        code == 70 && (256 * MIB - OVERHEAD..512 * MIB + OVERHEAD).contains(&peak),
        "exit {code}, peak {peak}"
    );
}

#[test]
fn memory_that_was_freed_or_left_on_the_stack_does_not_add_up() {
    let source = "struct Node { Ref<Node> next; long padding[7]; };
        int down(int n) { char cells[4000]; return n == 0 ? 0 : down(n - 1) + cells[n % 9]; }
        void small() { Ref<Node> head; for (int i = 0; i < 800000; i++) head = new Node{head}; }
        int main() { down(14000); small(); string large = \"x\".repeat(30000000); for (;;) large += large; }";
    for mode in ["--jit=off", "--jit=eager"] {
        let (code, peak) = measure(&[mode, "--max-memory", "64M"], source);
        assert!(code == 70 && peak < 64 * MIB + OVERHEAD, "{mode}: exit {code}, peak {peak}");
    }
}
