//! `run`, `check` and `dump`.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::process::Stdio;

use super::{Ran, assert_fails, dsvm, run, script, with_script};

#[test]
fn run_exits_with_the_value_of_main() {
    let ran = with_script(&["run"], "int main() { print(\"hi\"); return 3; }");
    assert_eq!((ran.code, &*ran.out, &*ran.err), (Some(3), "hi\n", ""));
    assert_eq!(with_script(&["run"], "void main() {}").code, Some(0));
}

#[test]
fn each_kind_of_failure_has_its_exit_code() {
    assert_fails(&with_script(&["run"], "int main() { return x; }"), 65, "script.ds:1:21");
    assert_fails(&with_script(&["run"], ""), 65, "has no `int main()`");
    assert_fails(&with_script(&["run"], b"\xff\xfei\0n\0"), 65, "UTF-8");
    assert_fails(&run(&mut dsvm(&["run", "missing.ds"])), 65, "cannot read missing.ds");
    assert_fails(&with_script(&["run", "--jit=sometimes"], ""), 2, "sometimes");

    let ran = with_script(&["run"], "int main() { print(1); int zero; return 1 / zero; }");
    assert_fails(&ran, 70, "division of 1 by zero");
    assert_eq!(ran.out, "1\n");
}

#[test]
fn check_reports_on_every_file_and_runs_none() {
    let (_keep, warned) = script("int main() { print(1); return 1; return 2; }");
    let ran = run(dsvm(&["check"]).arg(&warned));
    assert_eq!((ran.code, &*ran.out), (Some(0), ""));
    assert!(ran.err.starts_with("warning: unreachable code"));

    let ran = run(dsvm(&["check", "missing.ds"]).arg(&warned));
    assert_fails(&ran, 65, "unreachable code");
}

#[test]
fn dump_shows_each_stage() {
    for (stage, expected) in
        [("ast", "Infix"), ("bytecode", "MulImm"), ("ir", "mul v1, 7"), ("asm", "imul")]
    {
        let ran = with_script(&["dump", "--stage", stage], "int f(int n) { return n * 7; }");
        assert!(ran.code == Some(0) && ran.out.contains(expected), "{}{}", ran.out, ran.err);
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let (_directory, path) = script("int main() { for (;;) print(\"y\"); }");
    let mut child =
        dsvm(&["run"]).arg(path).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 2]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &[][..]));
}

fn with_input(arguments: &[&str], source: &str, input: &[u8]) -> Ran {
    let (directory, path) = script(source);
    std::fs::write(directory.path().join("input"), input).unwrap();
    run(dsvm(&["run"])
        .arg(path)
        .args(arguments)
        .stdin(File::open(directory.path().join("input")).unwrap()))
}

#[test]
fn a_script_reads_lines_words_and_numbers_however_they_were_saved() {
    let source = "int main() {
        int count = read_int();
        string title = read_line();
        double sum;
        for (int i = 0; i < count; i++) sum += read_double();
        print(title, sum, read_word(), read_long(), has_word(), has_line(), len(read_all()));
    }";
    for input in [
        "3\nA title\n1 2.5\n\n  4\n词 -9000000000\n\n",
        "\u{feff}3\r\nA title\r\n1\t2.5\r\n\r\n4 词 -9000000000",
    ] {
        assert_eq!(
            with_input(&[], source, input.as_bytes()).out,
            "A title 7.5 词 -9000000000 false false 0\n"
        );
    }
    assert_fails(
        &with_input(&[], source, b"2\nt\n1\n1,5\n"),
        70,
        "line 4 of standard input: \"1,5\" is not a number",
    );
    assert_fails(
        &with_input(&[], source, b"2\n\xff\n"),
        70,
        "line 2 of standard input: stream did not contain valid UTF-8",
    );
    assert_fails(&with_input(&[], source, b"2"), 70, "standard input has ended");
    assert_fails(
        &with_input(&["--max-memory=1M"], source, &vec![b'1'; 2 << 20]),
        70,
        "does not fit the memory limit",
    );
}

#[test]
fn word_frequencies_reads_real_input_in_every_mode() {
    for mode in ["--jit=off", "--jit=eager", "--jit=auto"] {
        let ran = with_input(
            &[mode],
            include_str!("../../../examples/word_frequencies.ds"),
            "b a, B.\n".repeat(9000).as_bytes(),
        );
        assert_eq!(ran.out, "18000 b\n9000 a\n");
    }
}

#[test]
fn arguments_the_clock_and_exit_reach_the_script() {
    let source = "int main() {
        double start = clock();
        print(args().join(\"|\"));
        while (clock() < start + 0.01) {}
        try { exit(7); } catch (...) { print(\"caught\"); }
    }";
    let ran = with_input(&["--", "a b", "--jit"], source, b"");
    assert_eq!((ran.code, &*ran.out, &*ran.err), (Some(7), "a b|--jit\n", ""));
}

#[test]
fn a_prompt_comes_out_before_the_script_waits() {
    let (_directory, path) = script("int main() { printf(\"n? \"); return read_int(); }");
    let mut child =
        dsvm(&["run"]).arg(path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 3]).unwrap();
    child.stdin.take().unwrap().write_all(b"5\n").unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(5));
}

#[test]
fn an_error_in_an_imported_file_names_that_file() {
    let (directory, path) = script("import \"lib/a.ds\";\nint main() { return a(0); }");
    std::fs::create_dir(directory.path().join("lib")).unwrap();
    let write = |name: &str, text: &str| {
        std::fs::write(directory.path().join("lib").join(name), text).unwrap()
    };
    write("a.ds", "import \"b.ds\";\nint a(int n) { return b(n); }");
    write("b.ds", "\u{feff}\r\nint b(int n) { return 1 / n; }\r\n");
    let run = || run(dsvm(&["run"]).arg(path.file_name().unwrap()).current_dir(directory.path()));
    assert_fails(
        &run(),
        70,
        "at b (lib/b.ds:2:23)\n  at a (lib/a.ds:2:23)\n  at main (script.ds:2:21)",
    );
    write("b.ds", "import \"../script.ds\";");
    assert_fails(&run(), 65, "cycle: script.ds -> lib/a.ds -> lib/b.ds -> script.ds");
}

/// As a hardened host does, this refuses any `mprotect` that asks for execution.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn the_interpreter_serves_where_code_cannot_be_mapped() {
    use std::os::unix::process::CommandExt;

    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};

    let forbid_execution = || {
        let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
        let (call_number, third_argument) = (0, 32);
        let mut steps = [
            step(BPF_LD | BPF_W | BPF_ABS, 0, call_number),
            step(BPF_JMP | BPF_JEQ, 3, libc::SYS_mprotect as u32),
            step(BPF_LD | BPF_W | BPF_ABS, 0, third_argument),
            step(BPF_JMP | BPF_JSET, 1, libc::PROT_EXEC as u32),
            step(BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::EACCES as u32),
            step(BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
        ];
        let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
        // SAFETY: the filter outlives the calls, which change only this child process.
        let failed = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0
                || libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const filter)
                    != 0
        };
        if failed { Err(std::io::Error::last_os_error()) } else { Ok(()) }
    };
    let (_directory, path) =
        script("int main() { long s; for (int i = 0; i < 30000000; i++) s += i; print(s); }");
    for mode in ["--jit=eager", "--jit=auto"] {
        let mut command = dsvm(&["run", mode, "--log-tiers"]);
        // SAFETY: the closure makes only system calls, which are safe after a fork.
        let ran = run(unsafe { command.arg(&path).pre_exec(forbid_execution) });
        assert_eq!((ran.code, &*ran.out), (Some(0), "449999985000000\n"));
        assert!(
            ran.err.starts_with("interpreter: keeps main: cannot map executable memory"),
            "{}",
            ran.err
        );
    }
}

fn run_benchmark_program(name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../benches/programs/classic").join(name);
    let expected = std::fs::read_to_string(path.with_extension("out")).unwrap();
    for mode in ["--jit=off", "--jit=eager", "--jit=auto"] {
        let ran = run(dsvm(&["run", mode, "--log-tiers"]).arg(path.with_extension("ds")));
        assert_eq!((ran.code, &ran.out), (Some(0), &expected), "{mode}");
        assert_eq!(ran.err.contains("jit: compiled "), mode != "--jit=off", "{mode}: {}", ran.err);
    }
}

macro_rules! benchmark_programs {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            run_benchmark_program(stringify!($name));
        }
    )*};
}

benchmark_programs!(collatz edit_distance fib mandelbrot matmul nbody queens quicksort ranking sieve);

/// Only with the JIT, as the interpreter would take too long over them.
#[test]
fn the_benchmarks_of_objects_abstraction_and_loops_print_what_they_should() {
    let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../benches/programs");
    for set in ["objects", "abstraction", "loops", "kernels"] {
        let paths = programs.join(set).read_dir().unwrap().map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| path.extension().is_some_and(|it| it == "ds")) {
            // `NAME.ds` and `NAME.by_hand.ds` share `NAME.out`.
            let expected = std::fs::read_to_string(path.with_extension("").with_extension("out"));
            let ran = run(dsvm(&["run"]).arg(&path));
            assert_eq!((ran.code, ran.out), (Some(0), expected.unwrap()), "{}", path.display());
        }
    }
}

#[test]
fn a_timeout_ends_an_endless_script_in_every_mode() {
    for jit in ["--jit=off", "--jit=eager", "--jit=auto"] {
        let ran = with_script(&["run", jit, "--timeout=50ms"], "int main() { for (;;) {} }");
        assert_fails(&ran, 70, "out of time");
    }
    assert_fails(&with_script(&["run", "--timeout=soon"], ""), 2, "--timeout");
}

#[test]
fn check_takes_the_bindings_of_a_host() {
    let (_directory, host) = script("double boost(double);\n");
    let arguments = ["check", "--host", host.to_str().unwrap()];
    assert_eq!(with_script(&arguments, "double f() { return boost(1); }").code, Some(0));
    assert_fails(&with_script(&arguments, "double f() { return bost(1); }"), 65, "`boost`");
    std::fs::write(&host, "double boost(double);\nnonsense\n").unwrap();
    assert_fails(&with_script(&arguments, ""), 65, "line 2");
}

#[test]
fn a_timeout_covers_initialisers_built_ins_and_a_wait_for_input() {
    let slow = r#""é".repeat(10000000)"#.to_owned() + &".to_upper()".repeat(100);
    for source in [
        format!("string s = {slow}; int main() {{}}"),
        format!("int main() {{ string s = {slow}; }}"),
    ] {
        assert_fails(&with_script(&["run", "--timeout=50ms"], source), 70, "out of time");
    }
    let (_directory, path) = script("int main() { read_line(); }");
    let mut waiting = dsvm(&["run", "--timeout=50ms"]);
    let (silent, _never_written) = std::io::pipe().unwrap();
    assert_fails(&run(waiting.arg(path).stdin(silent)), 70, "out of time");
}
