use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier, mpsc};

use dsvm::{Engine, Instance, TierEvent};
use dsvm_tests::tiers::Tier;

#[test]
fn a_hot_loop_in_a_function_called_once_moves_to_code_from_another_thread() {
    let (sender, events) = mpsc::channel();
    let (entered, has_entered) = mpsc::channel();
    let has_entered = std::sync::Mutex::new(has_entered);
    let mut engine = Engine::new();
    engine.on_tier_event(move |event| {
        sender.send((event.clone(), std::thread::current().id())).unwrap();
        if let TierEvent::EnteredLoop { .. } = event {
            entered.send(()).unwrap();
        }
    });
    engine.register("has_entered", move || has_entered.lock().unwrap().try_recv().is_ok()).unwrap();
    let source = "bool once() {\n long a, b;\n while (!has_entered()) { a++; b += 2; }\n return b == 2 * a; }";
    let program = engine.compile("test.ds", source).unwrap();
    let mut instance = Instance::new(&program).unwrap();
    assert!(instance.call(&program.function::<(), bool>("once").unwrap(), ()).unwrap());

    let (first, thread) = events.recv().unwrap();
    assert!(matches!(first, TierEvent::Compiled { loop_line: Some(3), .. }), "{first}");
    assert_ne!(thread, std::thread::current().id());
    let counts = &instance.counts()[0];
    assert_eq!(
        (counts.interpreted_calls, counts.loop_entries, counts.tier),
        (1, 1, dsvm::Tier::Interpreter)
    );
}

#[test]
fn the_interpreter_counts_calls_and_turns() {
    let source = "void inner() { for (int i = 0; i < 4; i++) {} } void outer() { inner(); inner(); inner(); }";
    let program = Tier::Interpreter.engine().compile("test.ds", source).unwrap();
    let mut instance = Instance::new(&program).unwrap();
    instance.call(&program.function::<(), ()>("outer").unwrap(), ()).unwrap();
    let counts: Vec<_> =
        instance.counts().iter().map(|it| (it.interpreted_calls, it.interpreted_turns)).collect();
    assert_eq!(counts, [(3, 9), (1, 0)]);
}

#[test]
fn compiled_code_calls_the_interpreter_and_back() {
    let source = "double leaf(double x) { return x / 2; }
                  double cold(int n, double x) { return leaf(x) + n; }
                  double hot(int n) { return n < 0 ? cold(n, 5) : leaf(n); }";
    let program = Tier::Mixed.engine().compile("test.ds", source).unwrap();
    let hot = program.function::<(i32,), f64>("hot").unwrap();
    let mut instance = Instance::new(&program).unwrap();
    assert_eq!([1, 2, -3].map(|n| instance.call(&hot, (n,)).unwrap()), [0.5, 1.0, -0.5]);
    let counts: Vec<_> = instance
        .counts()
        .iter()
        .map(|it| (it.tier == dsvm::Tier::Jit, it.interpreted_calls))
        .collect();
    assert_eq!(counts, [(true, 1), (false, 1), (true, 1)]);
}

#[test]
fn threads_share_code_but_not_globals_while_it_is_being_compiled() {
    let source =
        "long total; long add(int n) { for (int i = 0; i < 50; i++) total += n; return total; }";
    let program = Engine::new().compile("test.ds", source).unwrap();
    let add = program.function::<(i32,), i64>("add").unwrap();
    let start = Barrier::new(8);
    std::thread::scope(|scope| {
        for n in 1..=8 {
            let (program, add, start) = (&program, &add, &start);
            scope.spawn(move || {
                let mut instance = Instance::new(program).unwrap();
                start.wait();
                let (mut calls, mut once_compiled) = (0, 0);
                while once_compiled < 100 {
                    calls += 1;
                    assert_eq!(instance.call(add, (n,)).unwrap(), calls * 50 * i64::from(n));
                    once_compiled += u32::from(instance.counts()[0].tier == dsvm::Tier::Jit);
                }
            });
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_callee_may_lie_more_than_two_gigabytes_away() {
    let mut engine = Tier::Mixed.engine();
    engine.register("host", |n: i32| n + 1).unwrap();
    let source = "int g(int n) { return n * 2; } int f(int n) { return host(g(n)); }";
    let program = engine.compile("test.ds", source).unwrap();
    let mut instance = Instance::new(&program).unwrap();
    let mut twice = |name| {
        [3, 4]
            .map(|n| instance.call(&program.function::<(i32,), i32>(name).unwrap(), (n,)).unwrap())
    };
    assert_eq!(twice("g"), [6, 8]);

    // SAFETY: each is a new private mapping that replaces none and is never touched.
    let reserve = |address: usize, flags| unsafe {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | flags;
        libc::mmap(address as *mut _, 4096, libc::PROT_NONE, flags, -1, 0)
    };
    // New code would go just below this binary, as the old did, so take all of that.
    let own_code = Instance::new as *const () as usize & !4095;
    for address in (own_code.saturating_sub(5 << 28)..own_code).step_by(4096) {
        reserve(address, libc::MAP_FIXED_NOREPLACE);
    }
    assert!((reserve(0, 0) as usize).abs_diff(own_code) > 4 << 30);

    assert_eq!(twice("f"), [7, 9]);
    assert!(instance.counts().iter().all(|counts| counts.tier == dsvm::Tier::Jit));
}

#[cfg(target_os = "linux")]
#[test]
fn no_page_is_writable_and_executable() {
    let program = Tier::Compiled.engine().compile("test.ds", "int f() { return 1; }").unwrap();
    assert_eq!(Instance::new(&program).unwrap().counts()[0].tier, dsvm::Tier::Jit);
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(!maps.contains(" rwx"), "{maps}");
}

#[test]
fn compiling_in_the_foreground_does_not_depend_on_another_threads_pace() {
    let (is_held, may_go_on) = (Arc::new(Barrier::new(2)), Arc::new(Barrier::new(2)));
    let (barriers, is_first) = ([is_held.clone(), may_go_on.clone()], AtomicBool::new(true));
    let mut engine = Tier::Mixed.engine();
    engine.on_tier_event(move |_| {
        if is_first.swap(false, SeqCst) {
            barriers.iter().for_each(|barrier| _ = barrier.wait());
        }
    });
    let program = engine.compile("test.ds", "int f() { return 1; }").unwrap();
    let f = program.function::<(), i32>("f").unwrap();
    let interpreted_calls = || {
        let mut instance = Instance::new(&program).unwrap();
        assert_eq!([(); 3].map(|()| instance.call(&f, ()).unwrap()), [1; 3]);
        instance.counts()[0].interpreted_calls
    };
    std::thread::scope(|scope| {
        scope.spawn(interpreted_calls);
        is_held.wait();
        let calls = interpreted_calls();
        may_go_on.wait();
        assert_eq!(calls, 1);
    });
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_loop_that_is_left_without_vectors_is_reported() {
    let source = "void scale(double to[], double from[]) { for (int i = 0; i < len(to); i++) to[i] = 2 * from[i]; }
        double total(double from[]) { double s; for (int i = 0; i < len(from); i++) s += from[i]; return s; }";
    let (sender, events) = std::sync::mpsc::channel();
    let mut engine = Tier::Compiled.engine();
    engine.on_tier_event(move |event| {
        if let dsvm::TierEvent::ScalarLoop { function, line, .. } = event {
            sender.send((function.clone(), *line)).unwrap();
        }
    });
    // SAFETY: no function is called.
    unsafe { engine.assume_disjoint_spans() };
    engine.compile("test.ds", source).unwrap();
    assert_eq!(events.try_iter().collect::<Vec<_>>(), [("total".to_owned(), 2)]);
}
