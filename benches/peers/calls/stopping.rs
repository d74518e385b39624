//! How long a script goes on after its deadline.

use std::time::{Duration, Instant};

use dsvm::{Engine, ErrorKind, Instance, JitMode};

const ROUNDS: usize = 100;

const SCRIPT: &str = r#"
    void spinning() { for (;;) {} }
    void doubling(int n) { if (n > 0) { doubling(n - 1); doubling(n - 1); } }
    void recursing() { doubling(90); }
    void allocating() { for (;;) { List<string> all; while (len(all) < 200000) all.push(string(1)); } }
"#;

/// Prints the median and the worst, since Criterion's mean would hide the latter.
pub fn report() {
    for mode in [JitMode::Off, JitMode::Eager] {
        let program = Engine::new().set_jit(mode).compile("stopping.ds", SCRIPT).unwrap();
        for name in ["spinning", "recursing", "allocating"] {
            let function = program.function::<(), ()>(name).unwrap();
            let mut instance = Instance::new(&program).unwrap();
            let mut delays = [(); ROUNDS].map(|()| {
                let deadline = Instant::now() + Duration::from_millis(10);
                instance.set_deadline(deadline);
                assert_eq!(instance.call(&function, ()).unwrap_err().kind(), ErrorKind::Timeout);
                deadline.elapsed()
            });
            delays.sort();
            let (median, worst) = (delays[ROUNDS / 2], delays[ROUNDS - 1]);
            println!("stopping/{name}, JIT {mode:?}: median {median:.2?}, worst {worst:.2?}");
        }
    }
}
