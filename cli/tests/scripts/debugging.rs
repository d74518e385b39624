//! What GDB and perf see.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::{dsvm, run, script};

const DSVM: &str = env!("CARGO_BIN_EXE_dsvm");

/// It waits for input beneath an inlined call, a recursion and a frame with saved registers.
const WAITING: &str = "\
int wait() {
    return len(read_line());
}
int descend(int depth, double scale) {
    int seen[40];
    for (int i = 0; i < 40; i++) seen[i] = depth * i;
    for (int i = 0; i < 40; i++) seen[i] += seen[seen[i] % 40] % 7;
    if (depth > 0) return descend(depth - 1, scale * 2) + seen[depth];
    print(\"ready\");
    return wait() + (int)scale;
}
int main() {
    return descend(2, 0.5);
}
";

const FRAMES: [&str; 5] = ["wait :2", "descend :10", "descend :8", "descend :8", "main :13"];

/// Kills its process when the test ends.
struct Waiting(Child);

impl Drop for Waiting {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn start_waiting(script: &Path, options: &[&str]) -> Waiting {
    let mut command = dsvm(&["run"]);
    command.args(options).arg(script).stdin(Stdio::piped()).stdout(Stdio::piped());
    // SAFETY: `prctl` may be called between fork and exec. It lets a sibling attach.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PTRACER, libc::PR_SET_PTRACER_ANY);
            Ok(())
        })
    };
    let mut child = Waiting(command.spawn().unwrap());
    // Output is flushed when the script asks for input, so it is now beneath `read_line`.
    let mut line = String::new();
    BufReader::new(child.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "ready\n");
    child
}

fn gdb(commands: &[&str], target: &[&str]) -> String {
    let mut gdb = Command::new("gdb");
    gdb.args(["-nx", "-batch", "-iex", "set breakpoint pending on", "-iex", "set auto-load off"]);
    gdb.args(["-iex", "set backtrace past-main on"]).env_remove("DEBUGINFOD_URLS");
    let ran = run(gdb.args(commands.iter().flat_map(|command| ["-ex", command])).args(target));
    ran.out + &ran.err
}

/// Asserts that a backtrace has `FRAMES`, and goes on to the command's own `main`.
fn assert_whole_stack(output: &str) {
    let frames = output.lines().filter(|line| line.starts_with('#'));
    let script_frames = frames.filter_map(|frame| {
        let (call, line) = frame.split_once("script.ds")?;
        Some(format!("{} {line}", call.split_once(" (")?.0.rsplit(' ').next()?))
    });
    assert_eq!(script_frames.collect::<Vec<_>>(), FRAMES, "{output}");
    assert!(output.split_once("script.ds:13").unwrap().1.contains(" in main ()"), "{output}");
}

#[test]
#[ignore = "needs gdb"]
fn an_attached_debugger_sees_script_frames_down_to_main() {
    let (_directory, path) = script(WAITING);
    for mode in ["--jit=eager", "--jit=debug"] {
        let process = start_waiting(&path, &[mode]);
        assert_whole_stack(&gdb(&["bt"], &["-p", &process.0.id().to_string()]));
    }
}

#[test]
#[ignore = "needs gdb"]
fn a_core_dump_has_script_frames() {
    let (directory, path) = script(WAITING);
    let core = directory.path().join("core").display().to_string();
    let process = start_waiting(&path, &["--jit=eager", "--max-memory=4M"]);
    gdb(&[&format!("generate-core-file {core}")], &["-p", &process.0.id().to_string()]);
    drop(process);
    assert_whole_stack(&gdb(&["bt"], &[DSVM, &core]));
}

#[test]
#[ignore = "needs gdb"]
fn a_debugger_breaks_steps_and_prints() {
    let (_directory, path) = script(
        "\
struct Point { int x; double y; };
double shift(Point p, const Point *by, string label, float rate) {
    int values[3] = {4, 5, 6};
    double sum = p.y + by->y;
    for (int i = 0; i < 2; i++) {
        long sum = values[i];
        p.x += (int)sum;
    }
    return sum * rate;
}
int main() {
    Point a = {1, 2.5};
    List<short> sizes = {7, 8};
    double moved = shift(a, &a, \"left\", 2);
    return (int)moved;
}
",
    );
    let steps = [
        ("break script.ds:14", "Breakpoint 1"),
        ("run", "main () at"),
        ("print *sizes->data@sizes->length", "= {7, 8}"),
        ("step", "shift (p=..., by=0x"),
        ("print p", "= {x = 1, y = 2.5}"),
        ("print *label.data@label.length", "= \"left\""),
        ("print by->y * rate", "= 5"),
        ("next", "4\t    double sum"),
        ("print values", "= {4, 5, 6}"),
        ("next", "5\t    for"),
        ("break script.ds:7", "Breakpoint 2"),
        ("continue", "7\t"),
        ("continue", "7\t"),
        ("info locals", "sum = 5\ni = 1\n"),
        ("break script.ds:9", "Breakpoint 3"),
        ("continue", "9\t"),
        ("print p.x + sum / 2", "= 12.5"),
        ("print i", ""),
        ("finish", "14\t    double moved"),
        ("next", "15\t"),
        ("print moved", "= 10"),
        ("maint info jit", "jit_code_entry"),
        ("delete", ""),
        ("break _exit", "Breakpoint 4"),
        ("continue", "_exit"),
        ("maint info jit", "No symbol \"i\" in current context"),
    ];
    let script = path.display().to_string();
    let output = gdb(&steps.map(|step| step.0), &["--args", DSVM, "run", "--jit=debug", &script]);
    steps.iter().fold(&*output, |rest, (command, reply)| {
        rest.split_once(reply).unwrap_or_else(|| panic!("{command}: no {reply:?} in\n{output}")).1
    });
    assert_eq!(
        output.matches("jit_code_entry").count(),
        1,
        "an entry outlived its code:\n{output}"
    );
}

#[test]
#[ignore = "needs gdb"]
fn a_debugger_shows_methods_lambdas_enums_optionals_and_variants() {
    let (_directory, path) = script(
        "\
enum class Risk { Low, High };
variant Payment { Card { int bin; }, Cash };
namespace bank {
template <typename T> struct Account {
    T balance;
    void add(const T &amount) {
        balance += amount;
    }
};
}
int main() {
    Risk risk = Risk::High;
    optional<int> age = 7;
    Payment payment = Payment::Card{4111};
    bank::Account<long> account = {5};
    int fee = 2;
    function<int()> stored = [=] { return fee; };
    auto pay = [&](int times) {
        account.add(fee * times);
    };
    pay(3);
    return stored();
}
",
    );
    let steps = [
        ("break script.ds:7", "Breakpoint 1"),
        ("run", "bank::Account<long>::add (this=0x"),
        ("print *this", "= {balance = 5}"),
        ("print *amount", "= 6"),
        ("up", "main::<lambda> (account=0x"),
        ("print *fee * times", "= 6"),
        ("up", "21\t    pay(3);"),
        ("print risk", "= High"),
        ("print age", "= {value = 7, has_value = true}"),
        ("print payment", "= {tag = Card, Card = {bin = 4111}"),
        ("print stored", "= {tag = main::<lambda "),
    ];
    let script = path.display().to_string();
    let output = gdb(&steps.map(|step| step.0), &["--args", DSVM, "run", "--jit=debug", &script]);
    steps.iter().fold(&*output, |rest, (command, reply)| {
        rest.split_once(reply).unwrap_or_else(|| panic!("{command}: no {reply:?} in\n{output}")).1
    });
}

/// A warm call takes a way of its own onto the instance's stack, which here lies above the thread's.
#[test]
#[ignore = "needs gdb"]
fn a_debugger_follows_a_warm_call_back_to_its_thread() {
    #[unsafe(no_mangle)]
    #[inline(never)]
    extern "C" fn host_function_under_test(round: i32) -> i32 {
        std::hint::black_box(round)
    }

    if std::env::var_os("IS_DEBUGGED").is_some() {
        let mut engine = dsvm::Engine::new();
        engine
            .set_jit(dsvm::JitMode::Eager)
            .register("host", |n: i32| host_function_under_test(n))
            .unwrap();
        let program = engine.compile("warm.ds", "int f(int n) { return host(n) + 1; }").unwrap();
        let f = program.function::<(i32,), i32>("f").unwrap();
        let mut instance = dsvm::Instance::new(&program).unwrap();
        let calls = move || [1, 2].map(|round| instance.call(&f, (round,)).unwrap());
        let thread = std::thread::Builder::new().stack_size(256 << 20).spawn(calls).unwrap();
        return assert_eq!(thread.join().unwrap(), [2, 3]);
    }
    let this = std::env::current_exe().unwrap().display().to_string();
    let output = gdb(
        &[
            "set environment IS_DEBUGGED 1",
            "break host_function_under_test",
            "run",
            "continue",
            "bt",
        ],
        &["--args", &this, "--ignored", "follows_a_warm_call"],
    );
    let (_, callers) = output.split_once("f () at warm.ds:1").unwrap_or_else(|| panic!("{output}"));
    assert!(callers.contains("call_direct") && callers.contains("thread_start"), "{output}");
}

#[test]
fn the_perf_map_names_executable_memory() {
    let (_directory, path) = script(WAITING);
    let process = start_waiting(&path, &["--jit=eager", "--perf-map"]);
    let (id, hex) = (process.0.id(), |text| u64::from_str_radix(text, 16).unwrap());
    let map = std::fs::read_to_string(format!("/tmp/perf-{id}.map")).unwrap();
    std::fs::remove_file(format!("/tmp/perf-{id}.map")).unwrap();
    let mappings = std::fs::read_to_string(format!("/proc/{id}/maps")).unwrap();
    let executable =
        mappings.lines().filter_map(|line| line.split_once(" r-xp")?.0.split_once('-'));
    let names = map.lines().map(|line| {
        let [start, size, name, _] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let holds = |(from, to)| hex(from) <= hex(start) && hex(start) + hex(size) <= hex(to);
        assert!(executable.clone().any(holds), "{line}");
        name
    });
    assert_eq!(names.collect::<Vec<_>>(), ["wait", "descend", "main"]);
}
