use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use dsvm::{Engine, ErrorKind, Instance};
use dsvm_formula::{Batch, Experiments, Formulas, Overlay, Schema, Scorer, Settings, Type};

use crate::{SUMS, sum, sum_until_compiled};

/// Runs `work` in a child. The parent keeps `state`, of which the child drops its copy.
fn in_child<T>(state: T, work: impl FnOnce(T)) -> T {
    // SAFETY: the child runs only `work`, and leaves without returning to the test's caller.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            // A child that hangs is ended, and fails the test.
            libc::alarm(120);
            libc::_exit(panic::catch_unwind(AssertUnwindSafe(|| work(state))).is_err().into());
        }
        let mut status = -1;
        assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
    }
    state
}

#[test]
fn a_child_compiles_what_its_parent_had_queued() {
    for calls in 0..30 {
        let program = Engine::new().compile("a.ds", SUMS).unwrap();
        let mut instance = Instance::new(&program).unwrap();
        (0..calls).for_each(|_| _ = sum(&program, &mut instance));
        let (program, mut instance) = in_child((program, instance), |(program, mut instance)| {
            sum_until_compiled(&program, &mut instance);
        });
        sum_until_compiled(&program, &mut instance);
    }
}

#[test]
fn a_child_keeps_new_deadlines_and_takes_old_ones_as_passed() {
    let program = Engine::new().compile("a.ds", SUMS).unwrap();
    let spin = program.function::<(), ()>("spin").unwrap();
    let mut instance = Instance::new(&program).unwrap();
    instance.set_deadline(Instant::now() + Duration::from_secs(3600));
    let mut instance = in_child(instance, |mut instance| {
        assert_eq!(instance.call(&spin, ()).unwrap_err().kind(), ErrorKind::Timeout);
        instance.set_deadline(Instant::now() + Duration::from_secs(3600));
        sum(&program, &mut instance);
        instance.set_deadline(Instant::now() + Duration::from_millis(20));
        assert_eq!(instance.call(&spin, ()).unwrap_err().kind(), ErrorKind::Timeout);
    });
    sum(&program, &mut instance);
}

#[test]
fn a_child_loads_overlays() {
    let schema = Schema::new().item("x", Type::F64);
    let base = Formulas::new(&Engine::new(), &schema, "base", "k = 1\nscore = k * x").unwrap();
    let inputs = [("x", (&[2.0]).into())];
    let score = |experiments: &Experiments, k: u32| {
        let (overlay, mut scorer) = (Overlay::new("trial", &format!("k = {k}")), Scorer::new());
        let scored = experiments.score(&mut scorer, Some(&overlay), &Batch::new(1, &inputs));
        scored.unwrap().scores.first().values()[0]
    };
    let mut experiments = Experiments::new(base, Settings::default());
    for k in 2..20 {
        assert_eq!(score(&experiments, k), 2.0);
        experiments = in_child(experiments, |it| while score(&it, k) != f64::from(2 * k) {});
    }
}

#[test]
fn a_child_can_drop_a_watcher_and_start_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.ds");
    std::fs::write(&path, SUMS).unwrap();
    let engine = Engine::new();
    let program = engine.compile(path.to_str().unwrap(), SUMS).unwrap();
    _ = in_child(program.watch(&engine, drop).unwrap(), |inherited| {
        let (sender, reloads) = std::sync::mpsc::channel();
        let _own = program.watch(&engine, move |outcome| _ = sender.send(outcome)).unwrap();
        drop(inherited);
        std::fs::write(&path, format!("{SUMS} int more;")).unwrap();
        while reloads.recv().unwrap().is_err() {}
    });
}

#[test]
fn a_fork_finds_no_lock_held_by_another_thread() {
    let mut engine = Engine::new();
    engine.set_timeout(Duration::from_secs(3600));
    let program = engine.compile("a.ds", SUMS).unwrap();
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                program.set_jit_enabled(true);
                _ = program.timings();
            }
        });
        let forks = panic::catch_unwind(AssertUnwindSafe(|| {
            for _ in 0..100 {
                in_child((), |()| _ = sum(&program, &mut Instance::new(&program).unwrap()));
            }
        }));
        is_over.store(true, Ordering::Relaxed);
        forks.unwrap();
    });
}
