//! `Instance::reset`, and what a host can learn and do about an instance's memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use dsvm::{Engine, ErrorKind, Instance};

use crate::{in_every_tier, kind};

const SOURCE: &str = r#"
    int count = 10;
    double table[600];
    List<string> log = {"first"};
    const Map<string, List<int>> fixed = {{"a", {1}}};
    string step() {
        static int calls;
        List<int> own = fixed["a"];
        own.push(2);
        log.push(f"{++count} {++calls} {table[599]++} {len(own)}");
        return log.join(",");
    }
    void spin() { for (;;) {} }"#;

#[test]
fn a_reset_instance_is_as_a_new_one() {
    in_every_tier(
        |_| (),
        SOURCE,
        |program, instance| {
            let (step, fresh) =
                (program.function::<(), String>("step").unwrap(), instance.memory_in_use());
            assert_eq!(instance.call(&step, ()).unwrap(), "first,11 1 0.0 2");
            assert_eq!(instance.call(&step, ()).unwrap(), "first,11 1 0.0 2,12 2 1.0 2");
            instance.set_deadline(Instant::now());
            assert_eq!(
                kind(instance.call(&program.function::<(), ()>("spin").unwrap(), ())),
                ErrorKind::Timeout
            );
            instance.reset().unwrap();
            assert!(instance.memory_in_use() <= fresh);
        },
    );
}

#[test]
fn a_reset_takes_up_a_new_version_and_none_of_the_old_state() {
    let engine = Engine::new();
    let program = engine.compile("a.ds", SOURCE).unwrap();
    let (step, mut instance) =
        (program.function::<(), String>("step").unwrap(), Instance::new(&program).unwrap());
    instance.call(&step, ()).unwrap();
    program.reload(&engine, "a.ds", &SOURCE.replace("++count", "count += 5")).unwrap();
    instance.reset().unwrap();
    assert_eq!(instance.call(&step, ()).unwrap(), "first,15 1 0.0 2");
}

#[test]
fn no_call_runs_on_what_a_failed_reset_has_left() {
    let (mut engine, is_down) = (Engine::new(), Arc::new(AtomicBool::new(false)));
    let down = Arc::clone(&is_down);
    engine
        .register("load", move || if down.load(Relaxed) { Err("it is down") } else { Ok(4) })
        .unwrap();
    let program = engine.compile("a.ds", "int size = load(); int f() { return size++; }").unwrap();
    let (f, mut instance) =
        (program.function::<(), i32>("f").unwrap(), Instance::new(&program).unwrap());
    assert_eq!(instance.call(&f, ()).unwrap(), 4);
    is_down.store(true, Relaxed);
    assert_eq!(kind(instance.reset()), ErrorKind::Host);
    assert_eq!(kind(instance.call(&f, ())), ErrorKind::Host);
    is_down.store(false, Relaxed);
    assert_eq!([(); 2].map(|()| instance.call(&f, ()).unwrap()), [4, 5]);
}

#[test]
fn a_stop_that_waits_for_a_call_outlasts_a_reset_and_a_collection() {
    let program = Engine::new().compile("a.ds", SOURCE).unwrap();
    let mut instance = Instance::new(&program).unwrap();
    instance.stop_handle().stop();
    instance.reset().unwrap();
    instance.collect();
    assert_eq!(
        kind(instance.call(&program.function::<(), ()>("spin").unwrap(), ())),
        ErrorKind::Stopped
    );
}

#[test]
fn a_collection_frees_what_is_no_longer_reached() {
    let source = "List<long> big; void size(int count) { big = {}; big.resize(count); }";
    let program = Engine::new().compile("a.ds", source).unwrap();
    let (size, mut instance) =
        (program.function::<(i32,), ()>("size").unwrap(), Instance::new(&program).unwrap());
    instance.call(&size, (1 << 16,)).unwrap();
    instance.collect();
    assert!((8 << 16..9 << 16).contains(&instance.memory_in_use()));
    instance.call(&size, (0,)).unwrap();
    assert!(instance.memory_in_use() > 8 << 16);
    instance.collect();
    assert!(instance.memory_in_use() < 1 << 16);
}
