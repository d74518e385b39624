//! Which functions use linked code, and what the C holds. Every other suite runs that code.

use std::sync::{Arc, Mutex};

use dsvm::{Engine, ErrorKind, Expose, Instance, JitMode, Phase, Program, TierEvent};
use dsvm_tests::native::{build_library, compiler};
use dsvm_tests::tiers::{CompileFor, Tier};

const BUILT: &str = r#"
    const int FACTOR = 3;
    const int TABLE[] = {10, 20};
    struct Pair { int first; int second; };
    int total;
    int scaled(int n) { return n * FACTOR; }
    int looked_up(int n) { return TABLE[n]; }
    int second(int n) { Pair pairs[2] = {{1, 2}, {3, 4}}; return pairs[n].second; }
    int greeting(int n) { static int calls; List<string> all = {"hi"}; return len(all[0]) + calls++; }
    bool even(int n) { return n == 0 || odd(n - 1); }
    bool odd(int n) { return n != 0 && even(n - 1); }
    int all(int n) { return total += scaled(n) + looked_up(n) + second(n) + greeting(n) + odd(n); }
"#;

fn linking(source: &str, mut engine: Engine) -> Engine {
    engine.link_c(&compiler(), "built.ds", source).unwrap();
    engine
}

fn not_linked(program: &Program) -> Vec<String> {
    let counts = Instance::new(program).unwrap().counts().into_iter();
    counts.filter(|it| it.tier != dsvm::Tier::Aot).map(|it| it.name).collect()
}

fn call(program: &Program, name: &str, argument: i32) -> i32 {
    let function = program.function::<(i32,), i32>(name).unwrap();
    Instance::new(program).unwrap().call(&function, (argument,)).unwrap()
}

#[test]
fn an_edit_unlinks_what_it_changes_and_nothing_else() {
    let unrelated = r#"
        // A comment, and more lines.
        string motto = "moves every other global"; double weights[7];
        int other() { static long count; Map<int, List<int>> m; m[1].push(2); return len("new text"); }
        const int FACTOR"#;
    let edits: [(&str, &str, &[&str], i32); 8] = [
        ("", "", &[], 30),
        ("const int FACTOR", unrelated, &["other", "<globals>"], 30),
        ("(int n) { return n * FACTOR", "(int renamed) { return renamed * FACTOR", &[], 30),
        ("FACTOR = 3", "FACTOR = 4", &["scaled", "all"], 31),
        ("10, 20", "10, 25", &["looked_up", "all"], 35),
        ("int first; int second;", "int second; int first;", &["second", "all"], 29),
        ("\"hi\"", "\"ho\"", &["greeting", "all"], 30),
        ("n == 0 ||", "n != 0 &&", &["even", "odd", "all"], 29),
    ];
    for mode in [JitMode::Off, JitMode::Eager] {
        let mut engine = linking(BUILT, Engine::new());
        engine.set_jit(mode).never_inline();
        for (old, new, unlinked, result) in edits {
            let program = engine.compile("edited.ds", &BUILT.replacen(old, new, 1)).unwrap();
            assert_eq!(not_linked(&program), unlinked, "{new}");
            assert_eq!(call(&program, "all", 1), result, "{new}");
        }
    }
}

#[test]
fn a_moved_field_or_a_changed_binding_unlinks_its_users() {
    mod old {
        #[derive(dsvm::Expose)]
        #[repr(C)]
        pub struct Item {
            pub price: i32,
            pub stock: i32,
        }
    }
    #[derive(Expose)]
    #[repr(C)]
    struct Item {
        stock: i32,
        price: i32,
    }
    let source = "int price(const Item *item) { return item->price; }
        int taxed(int n) { return tax(n); }
        int limited(int n) { return min(n, MOST); }
        int shipped(int n) { return fee(n); }";
    let mut built = Engine::new();
    built.expose::<old::Item>().unwrap().constant("MOST", 5).unwrap();
    built.register("tax", |n: i32| n).unwrap().register("fee", |n: i32| n).unwrap();
    let directory = tempfile::tempdir().unwrap();
    let library = directory.path().join("a.so");
    built
        .interface()
        .compile("a.ds", source, None)
        .unwrap()
        .to_c()
        .build_library(&library)
        .unwrap();

    let mut engine = Engine::new();
    engine
        .register("fee", |n: i32| n + 100)
        .unwrap()
        .register("tax", |n: i64| n as i32 + 1)
        .unwrap();
    engine.expose::<Item>().unwrap().constant("MOST", 6).unwrap();
    // SAFETY: it has just been built from generated C.
    let program = unsafe { engine.load_aot(library) }.unwrap().compile("a.ds", source).unwrap();
    assert_eq!(not_linked(&program), ["price", "taxed", "limited"]);
    assert_eq!(["taxed", "limited", "shipped"].map(|name| call(&program, name, 9)), [10, 6, 109]);
    let price = program.function::<(&Item,), i32>("price").unwrap();
    let item = Item { stock: 1, price: 2 };
    assert_eq!(Instance::new(&program).unwrap().call(&price, (&item,)).unwrap(), 2);
}

#[test]
fn a_trace_has_the_lines_of_the_source_that_is_running() {
    let source = "int inner(int n) { return 1 / n; }\nint outer(int n) { return inner(n); }";
    let engine = linking(source, Engine::new());
    let program =
        engine.compile("moved.ds", &format!("int f() {{ return 0; }}\n\n{source}")).unwrap();
    let outer = program.function::<(i32,), i32>("outer").unwrap();
    let error = Instance::new(&program).unwrap().call(&outer, (0,)).unwrap_err();
    let frames = error.stack().iter().map(|it| (&*it.function, &*it.file, it.line));
    assert!(frames.eq([("inner", "moved.ds", 3), ("outer", "moved.ds", 4)]), "{error}");
    assert_eq!(not_linked(&program), ["f"]);
}

#[test]
fn the_policy_and_the_switch_turn_it_off_and_each_match_is_told() {
    let events = Arc::new(Mutex::new(Vec::new()));
    let (mut engine, log) = (linking(BUILT, Tier::AheadOfTime.engine()), Arc::clone(&events));
    engine.on_tier_event(move |event| log.lock().unwrap().push(event.clone()));
    let program = engine.compile("a.ds", BUILT).unwrap();
    let c = engine.interface().compile("a.ds", BUILT, None).unwrap().to_c();
    let is_registered = |event: &TierEvent| matches!(event, TierEvent::Linked { hash, .. } if c.text().contains(&format!("\"{hash}\"")));
    assert_eq!(events.lock().unwrap().iter().filter(|it| is_registered(it)).count(), 7);

    let scaled = program.function::<(i32,), i32>("scaled").unwrap();
    let mut instance = Instance::new(&program).unwrap();
    for (is_enabled, interpreted) in [(true, 0), (false, 1), (true, 1)] {
        program.set_jit_enabled(is_enabled);
        assert_eq!(instance.call(&scaled, (2,)).unwrap(), 6);
        assert_eq!(instance.counts()[0].interpreted_calls, interpreted);
    }
    assert_eq!(not_linked(&engine.set_aot_enabled(false).compile("a.ds", BUILT).unwrap()).len(), 7);
}

#[test]
fn code_from_another_release_is_not_used() {
    let c = Engine::new().interface().compile("a.ds", BUILT, None).unwrap().to_c();
    let version = format!("\"{}\"", dsvm_compiler::bytecode::VERSION);
    let directory = tempfile::tempdir().unwrap();
    let older = c.text().replace(&version, "\"0.0.1+1\"");
    let library = dsvm_tests::native::build_library(&compiler(), &older, directory.path());
    let mut engine = Engine::new();
    // SAFETY: it has just been built from generated C.
    let program = unsafe { engine.load_aot(library) }.unwrap().compile("a.ds", BUILT).unwrap();
    assert_eq!((not_linked(&program).len(), call(&program, "all", 1)), (7, 30));
}

#[test]
fn the_c_declares_each_used_binding_once_and_nothing_of_a_function_that_is_left_out() {
    let mut engine = Engine::new();
    for name in ["wanted", "never_called", "only_in_huge"] {
        engine.register(name, |n: i32| n + 1).unwrap();
    }
    let source = format!(
        "int small(int n) {{ return wanted(n) + wanted(n); }}
        int also_small(int n) {{ return wanted(n); }}
        int huge(int n) {{ {} return only_in_huge(n) + len(\"huge text\".trim()); }}
        int above(int n) {{ return huge(n) + small(n); }}",
        "n += 1;".repeat(30_000)
    );
    let c = engine.interface().compile("a.ds", &source, None).unwrap().to_c();
    assert_eq!(c.text().matches("_wanted, /* int(int) */").count(), 1);
    for absent in ["never_called", "huge", "above", "Trim"] {
        assert!(!c.text().contains(absent), "{absent}");
    }
    assert_eq!(c.warnings().iter().map(|it| it.line()).collect::<Vec<_>>(), [3, 4]);

    let program = linking(&source, engine).compile("a.ds", &source).unwrap();
    assert_eq!(not_linked(&program), ["huge", "above"]);
    assert_eq!(call(&program, "above", 0), 30_012);
}

#[test]
fn a_frame_larger_than_the_stack_is_an_overflow() {
    let source = "int large(int n) { int v[100000000]; v[n] = n; return v[2 * n]; }
                  int caller(int n) { return large(n); }";
    for tier in Tier::ALL {
        let program = tier.engine().compile_for(tier, "a.ds", source).unwrap();
        let mut instance = Instance::new(&program).unwrap();
        for name in ["large", "caller"] {
            let error = instance.call(&program.function::<(i32,), i32>(name).unwrap(), (1,));
            assert_eq!(error.unwrap_err().kind(), ErrorKind::StackOverflow, "{tier:?}");
        }
    }
}

#[test]
fn every_phase_is_timed() {
    let directory = tempfile::tempdir().unwrap();
    let mut engine = Engine::new();
    let mut c = engine.interface().compile("a.ds", BUILT, None).unwrap().to_c();
    c.build_library(directory.path().join("a.so")).unwrap();
    let names = |timings: dsvm::Timings| {
        timings.iter().map(|(phase, _)| phase.to_string()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(names(c.timings()), "read parse check emit verify c_generation c_compiler");

    let program = engine.set_jit(JitMode::Eager).time_calls().compile("a.ds", BUILT).unwrap();
    let all = program.function::<(i32,), i32>("all").unwrap();
    let mut instance = Instance::new(&program).unwrap();
    for _ in 0..3 {
        let before = program.timings()[Phase::Run];
        instance.call(&all, (1,)).unwrap();
        assert!(program.timings()[Phase::Run] > before);
    }
    let jit = "jit_build jit_optimize jit_lower jit_allocate jit_emit jit_map";
    assert_eq!(names(program.timings()), format!("read parse check emit verify link {jit} run"));
}

#[test]
fn a_library_is_loaded_as_its_file_is_now_and_outlives_that() {
    let directory = tempfile::tempdir().unwrap();
    let deployed = directory.path().join("rank.so");
    let mut programs = Vec::new();
    for (factor, is_renamed) in [(3, true), (5, true), (7, false)] {
        let source = format!("int f(int n) {{ return n * {factor}; }}");
        let mut engine = Engine::new();
        let c = engine.interface().compile("a.ds", &source, None).unwrap().to_c();
        let built = build_library(&compiler(), c.text(), directory.path());
        match is_renamed {
            true => std::fs::rename(built, &deployed).unwrap(),
            false => _ = std::fs::copy(built, &deployed).unwrap(),
        }
        // SAFETY: it has just been built from generated C.
        unsafe { engine.load_aot(&deployed) }.unwrap();
        programs.push((factor, engine.compile("a.ds", &source).unwrap()));
    }
    for (factor, program) in programs {
        assert_eq!((not_linked(&program), call(&program, "f", 2)), (vec![], 2 * factor));
    }
}

/// Asserts that with each of `flags`, generated C gives the interpreter's bits or does not build.
/// Returns how many built.
fn builds_with_the_same_bits(compiler: &str, flags: &[&str]) -> usize {
    let source = "
        double f(double x, double big, int which) {
            double results[] = {x / 10.0, (x + big) - big, x / 10.0 * 10.0 - x, 0.1 * x, -x * 0.0 + 0.0,
                                1.0f / sqrtf((float)x), x * 1e-300 * 1e-10, x / 0.0 > big, (big - big) / 0.0 != 0};
            return results[which];
        }";
    let bits = |engine: &Engine| {
        let program = engine.compile("a.ds", source).unwrap();
        let (f, mut instance) = (
            program.function::<(f64, f64, i32), f64>("f").unwrap(),
            Instance::new(&program).unwrap(),
        );
        let bits: Vec<_> =
            (0..9).map(|which| instance.call(&f, (3.0, 1e17, which)).unwrap().to_bits()).collect();
        (bits, instance.counts()[0].tier)
    };
    let expected = bits(&Engine::new()).0;
    let c = Engine::new().interface().compile("a.ds", source, None).unwrap().to_c();
    let builds = |flags: &&&str| {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("a.c"), c.text()).unwrap();
        let mut command = std::process::Command::new(compiler);
        command
            .args(["-O2", "-fPIC", "-shared", "-march=native", "a.c", "-o", "a.so", "-lm"])
            .args(flags.split(' '));
        let output = command.current_dir(&directory).output().unwrap();
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            assert!(complaint.contains("this file"), "{flags}: {complaint}");
            return false;
        }
        let mut engine = Engine::new();
        // SAFETY: it has just been built from generated C.
        unsafe { engine.load_aot(directory.path().join("a.so")) }.unwrap();
        assert_eq!(bits(&engine), (expected.clone(), dsvm::Tier::Aot), "{flags}");
        true
    };
    flags.iter().filter(builds).count()
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn no_flag_of_gcc_changes_a_result() {
    let flags = [
        "-ffp-contract=fast",
        "-fsingle-precision-constant",
        "-mfpmath=both",
        "-funsafe-math-optimizations",
    ];
    assert!(builds_with_the_same_bits(&compiler(), &flags) >= 1);
}

#[test]
#[ignore = "needs clang"]
fn no_flag_of_clang_changes_a_result() {
    let flags = [
        "-funsafe-math-optimizations",
        "-ffp-contract=fast",
        "-ffast-math -fno-finite-math-only",
        "-fno-honor-nans",
        "-freciprocal-math -fno-signed-zeros -fassociative-math",
    ];
    assert!(builds_with_the_same_bits("clang", &flags) >= 2);
}
