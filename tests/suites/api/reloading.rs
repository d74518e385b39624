//! Replacing a program that is in use.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use dsvm::{Engine, ErrorKind, Files, Instance, JitMode, ReloadError};
use dsvm_tests::tiers::{CompileFor, Tier};

fn version(n: i32) -> String {
    format!(
        "long calls; const int UNIT = {n};
        int part() {{ return {n}; }}
        int whole() {{ calls++; int s; for (int i = 0; i < 50; i++) s += part() + UNIT; return s; }}
        long count() {{ return calls; }}"
    )
}

#[test]
fn each_call_sees_one_whole_good_version() {
    for tier in Tier::ALL {
        let mut engine = tier.engine();
        engine.link_for(tier, "test.ds", &version(7)).unwrap();
        engine.link_for(tier, "test.ds", &version(1)).unwrap();
        let program = engine.compile("test.ds", &version(1)).unwrap();
        let whole = program.function::<(), i32>("whole").unwrap();
        let count = program.function::<(), i64>("count").unwrap();
        let (is_done, latest) = (AtomicBool::new(false), AtomicUsize::new(0));
        let serve = || {
            let (mut instance, mut calls) = (Instance::new(&program).unwrap(), 0);
            while !is_done.load(SeqCst) {
                latest.store(instance.call(&whole, ()).unwrap() as usize, SeqCst);
                assert!(matches!(latest.load(SeqCst), 100 | 700));
                calls += 1;
            }
            assert_eq!(instance.call(&count, ()).unwrap(), calls);
            for _ in 0..9 {
                assert_eq!(instance.call(&whole, ()).unwrap(), 700);
            }
            tier.assert_ran(&instance);
        };
        thread::scope(|scope| {
            let servers = [scope.spawn(serve), scope.spawn(serve)];
            for n in [1, 7].repeat(10) {
                let good = version(n);
                program.reload(&engine, "test.ds", &good).unwrap();
                let without_count = good.split("long count").next().unwrap();
                for bad in [&good.replace("s +=", "t +="), &good[..60], without_count, ""] {
                    assert!(program.reload(&engine, "test.ds", bad).is_err());
                }
                while latest.load(SeqCst) != 100 * n as usize && !servers[0].is_finished() {
                    thread::yield_now();
                }
            }
            is_done.store(true, SeqCst);
        });
    }
}

#[test]
fn globals_and_the_old_text_that_they_hold_outlive_several_reloads() {
    let common = r#"struct Node { string name; Ref<Node> next; };
        Ref<Node> head; Map<string, List<string>> groups; string literal;"#;
    let old = format!(
        r#"{common} struct Pair {{ int a, b; }}; Pair pair; int retyped;
        string f() {{
            head = new Node{{"first", null}}; groups["key"] = {{"x", string(12)}};
            literal = "old text"; pair = {{1, 2}}; retyped = 5; return "";
        }}"#
    );
    let new = format!(
        r#"int added = 3; {common} struct Pair {{ int b, a; }}; Pair pair; double retyped = 0.5;
        string f() {{
            for (int i = 0; i < 20; i++) groups[string(i)] = {{string(i)}};
            return format("%d %s %s %s %d %g", added, head->name, groups["key"].join("+"), literal, pair.a, retyped);
        }}"#
    );
    for tier in Tier::ALL {
        let mut engine = tier.engine();
        engine.stress_the_collector().link_for(tier, "test.ds", &new).unwrap();
        let program =
            engine.compile_for(tier, "test.ds", &old).unwrap_or_else(|errors| panic!("{errors}"));
        let f = program.function::<(), String>("f").unwrap();
        let mut instance = Instance::new(&program).unwrap();
        instance.call(&f, ()).unwrap();
        for _ in 0..3 {
            program.reload(&engine, "test.ds", &new).unwrap_or_else(|error| panic!("{error}"));
            assert_eq!(instance.call(&f, ()).unwrap(), "3 first x+12 old text 1 0.5");
        }
        tier.assert_ran(&instance);
    }
}

#[test]
fn switching_the_jit_off_takes_effect_on_the_next_call() {
    let program = Engine::new().set_jit(JitMode::Eager).compile("test.ds", &version(1)).unwrap();
    let whole = program.function::<(), i32>("whole").unwrap();
    let mut instance = Instance::new(&program).unwrap();
    for is_enabled in [true, false, true, false] {
        program.set_jit_enabled(is_enabled);
        let interpreted = |instance: &Instance| -> u64 {
            instance.counts().iter().map(|counts| counts.interpreted_calls).sum()
        };
        for _ in 0..3 {
            let before = interpreted(&instance);
            assert_eq!(instance.call(&whole, ()).unwrap(), 100);
            assert_eq!(interpreted(&instance) > before, !is_enabled);
        }
    }
}

#[test]
fn the_watcher_follows_saves_renames_and_imports() {
    let directory = tempfile::tempdir().unwrap();
    let [main, import, draft] =
        ["main.ds", "unit.ds", "draft"].map(|name| directory.path().join(name));
    let source =
        |factor: i32| format!("import \"unit.ds\";\nint f() {{ return {factor} * UNIT; }}\n");
    fs::write(&import, "const int UNIT = 1;").unwrap();
    fs::write(&main, source(1)).unwrap();
    let mut engine = Engine::new();
    engine.set_resolver(Files::anywhere());
    let program = engine.compile(main.to_str().unwrap(), &source(1)).unwrap();
    let f = program.function::<(), i32>("f").unwrap();
    let mut instance = Instance::new(&program).unwrap();

    let (sender, reports) = mpsc::channel();
    let _watcher = program.watch(&engine, move |outcome| _ = sender.send(outcome)).unwrap();
    let mut next = || {
        let outcome = reports.recv_timeout(Duration::from_secs(60)).unwrap();
        (outcome, instance.call(&f, ()).unwrap())
    };
    fs::write(&main, source(2)).unwrap();
    assert!(matches!(next(), (Ok(()), 2)));
    fs::write(&draft, format!("\u{feff}{}", source(3).replace('\n', "\r\n"))).unwrap();
    fs::rename(&draft, &main).unwrap();
    assert!(matches!(next(), (Ok(()), 3)));
    fs::write(&import, "const int UNIT = ").unwrap();
    assert!(matches!(next(), (Err(ReloadError::Compile(_)), 3)));
    fs::write(&import, "const int UNIT = 10;").unwrap();
    assert!(matches!(next(), (Ok(()), 30)));
    fs::remove_file(&main).unwrap();
    assert!(matches!(next(), (Err(ReloadError::Read(_)), 30)));
    fs::write(&main, source(4)).unwrap();
    assert!(matches!(next(), (Ok(()), 40)));
}

#[test]
fn an_instance_with_no_room_for_new_globals_says_so_once_and_keeps_the_old_version() {
    let version = |length: i32| {
        format!(
            "List<int> kept; int table[{length}];
            int f(int n) {{ if (n == 0) kept = {{}}; while (len(kept) < n) kept.push(1); return len(table); }}"
        )
    };
    for tier in Tier::ALL {
        let mut engine = tier.engine();
        engine.link_for(tier, "test.ds", &version(400_001)).unwrap();
        let program =
            engine.set_memory_limit(2 << 20).compile_for(tier, "test.ds", &version(1)).unwrap();
        let f = program.function::<(i32,), i32>("f").unwrap();
        let mut instance = Instance::new(&program).unwrap();
        assert_eq!(instance.call(&f, (150_000,)).unwrap(), 1);

        program.reload(&engine, "test.ds", &version(400_000)).unwrap();
        let error = instance.call(&f, (1,)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        assert!(error.message().contains("keeps the old version"), "{error}");
        assert_eq!(instance.call(&f, (0,)).unwrap(), 1);

        program.reload(&engine, "test.ds", &version(400_001)).unwrap();
        assert_eq!(instance.call(&f, (9,)).unwrap(), 400_001);
        tier.assert_ran(&instance);
    }
}

#[test]
#[cfg(unix)]
fn the_watcher_follows_a_link_that_is_switched_to_another_release() {
    let directory = tempfile::tempdir().unwrap();
    let (current, main) =
        (directory.path().join("current"), "import \"lib.ds\"; int f() { return lib(); }");
    let deploy = |number: i32, main: &str| {
        let (release, link) =
            (directory.path().join(number.to_string()), directory.path().join("next"));
        fs::create_dir(&release).unwrap();
        fs::write(release.join("lib.ds"), format!("int lib() {{ return {number}; }}")).unwrap();
        fs::write(release.join("a.ds"), main).unwrap();
        std::os::unix::fs::symlink(release, &link).unwrap();
        fs::rename(link, &current).unwrap();
    };
    deploy(1, main);
    let mut engine = Engine::new();
    engine.set_resolver(Files::under(&current).unwrap());
    let program = engine.compile(current.join("a.ds").to_str().unwrap(), main).unwrap();
    let (f, mut instance) =
        (program.function::<(), i32>("f").unwrap(), Instance::new(&program).unwrap());
    let (sender, reports) = mpsc::channel();
    let _watcher = program.watch(&engine, move |outcome| _ = sender.send(outcome)).unwrap();

    // First only the import changes, and then both files.
    for (number, main, expected) in [(2, main, 2), (3, &main.replace("lib()", "10 * lib()"), 30)] {
        deploy(number, main);
        reports.recv_timeout(Duration::from_secs(60)).unwrap().unwrap();
        assert_eq!(instance.call(&f, ()).unwrap(), expected);
    }
    let outside = engine.compile(current.join("a.ds").to_str().unwrap(), "import \"../2/lib.ds\";");
    assert!(outside.unwrap_err().to_string().contains("outside the directory"));
}
