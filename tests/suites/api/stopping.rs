//! How soon a stop or a deadline takes effect, and which call it ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use dsvm::{Engine, ErrorKind, Instance, State, StopHandle};
use dsvm_tests::tiers::{CompileFor, Tier};

#[derive(Clone, Copy, Debug)]
enum Limit {
    Timeout,
    Deadline,
    Stop,
}

#[test]
fn no_host_function_starts_after_a_limit_has_struck() {
    const LIMIT: Duration = Duration::from_millis(20);
    let source = "
        int f() { lookup(); lookup(); lookup(); charge(); return 1; }
        int last() { lookup(); return 1; }
        int stubborn() { try { lookup(); } catch (...) {} charge(); return 1; }
        int fine() { return 2; }";
    for tier in Tier::ALL {
        let calls = Arc::new(AtomicUsize::new(0));
        let (lookups, charges) = (Arc::clone(&calls), Arc::clone(&calls));
        // It lasts until the limit has struck, which a call back into the script shows.
        let lookup = move |mut caller: dsvm::Caller| {
            lookups.fetch_add(1, SeqCst);
            caller.state::<StopHandle>().inspect(|handle| handle.stop()).ok();
            let fine = caller.function::<(), i32>("fine").unwrap();
            while caller.call(&fine, ()).is_ok() {
                thread::yield_now();
            }
        };
        let mut engine = tier.engine();
        engine.register("lookup", lookup).unwrap();
        engine.register("charge", move || _ = charges.fetch_add(100, SeqCst)).unwrap();
        engine.link_for(tier, "test.ds", source).unwrap();

        for limit in [Limit::Timeout, Limit::Deadline, Limit::Stop] {
            engine.set_timeout(matches!(limit, Limit::Timeout).then_some(LIMIT));
            let program = engine.compile("test.ds", source).unwrap();
            let mut instance = Instance::new(&program).unwrap();
            for name in ["f", "last", "stubborn"] {
                let function = program.function::<(), i32>(name).unwrap();
                instance
                    .set_deadline(matches!(limit, Limit::Deadline).then(|| Instant::now() + LIMIT));
                let (outcome, expected) = match limit {
                    Limit::Stop => (
                        instance.call_with(&mut instance.stop_handle(), &function, ()),
                        ErrorKind::Stopped,
                    ),
                    _ => (instance.call(&function, ()), ErrorKind::Timeout),
                };
                assert_eq!(outcome.unwrap_err().kind(), expected, "{name}, {limit:?}, {tier:?}");
                assert!(calls.swap(0, SeqCst) <= 1, "{name}, {limit:?}, {tier:?}");
            }
            tier.assert_ran(&instance);
        }
    }
}

#[test]
fn a_stop_ends_only_the_call_that_it_met() {
    let source = "int fine() { return 1; } int fails() { stop(); return 1; } int halts() { stop_and_halt(); return 1; }";
    for tier in Tier::ALL {
        let mut engine = tier.engine();
        engine.register("stop", |handle: State<StopHandle>| handle.stop()).unwrap();
        let stop_and_halt = |handle: State<StopHandle>| {
            handle.stop();
            Err::<(), _>(dsvm::Halt::new("first"))
        };
        engine.register("stop_and_halt", stop_and_halt).unwrap();
        let program = engine.compile_for(tier, "test.ds", source).unwrap();
        let [fine, fails, halts] =
            ["fine", "fails", "halts"].map(|name| program.function::<(), i32>(name).unwrap());
        let mut instance = Instance::new(&program).unwrap();
        let mut handle = instance.stop_handle();
        for _ in 0..3 {
            for (function, kind) in [(&fails, ErrorKind::Stopped), (&halts, ErrorKind::Halted)] {
                assert_eq!(instance.call_with(&mut handle, function, ()).unwrap_err().kind(), kind);
                assert_eq!(instance.call(&fine, ()).unwrap(), 1);
            }
            // Too late, even if a handle has since been made for the next call.
            handle.stop();
            assert_eq!(instance.call(&fine, ()).unwrap(), 1);
            let for_next_call = instance.stop_handle();
            handle.stop();
            assert_eq!(instance.call(&fine, ()).unwrap(), 1);
            for_next_call.stop();
            assert_eq!(instance.call(&fine, ()).unwrap(), 1);
        }
        tier.assert_ran(&instance);
    }
}

const SLOW_GLOBAL: &str =
    r#"string big = "é".repeat(4000000).to_upper().to_lower().to_upper().to_lower();"#;

#[test]
fn initialisers_run_under_the_timeout() {
    for tier in Tier::ALL {
        let mut engine = tier.engine();
        engine.set_timeout(Duration::from_millis(1));
        let program = engine.compile_for(tier, "test.ds", SLOW_GLOBAL).unwrap();
        assert_eq!(Instance::new(&program).unwrap_err().kind(), ErrorKind::Timeout);
        assert!(engine.compile("test.ds", "").unwrap().replace_with(&program).is_err());
    }
}

#[test]
fn a_deadline_interrupts_one_attempt_to_change_over() {
    let engine = Engine::new();
    let program = engine.compile("test.ds", "int calls; int f() { return ++calls; }").unwrap();
    let f = program.function::<(), i32>("f").unwrap();
    let mut instance = Instance::new(&program).unwrap();
    assert_eq!(instance.call(&f, ()).unwrap(), 1);
    let new = format!("{SLOW_GLOBAL} long calls; int f() {{ return (int)++calls + len(big); }}");
    program.reload(&engine, "test.ds", &new).unwrap();

    let mut stack_of_late_call = || {
        instance.set_deadline(Instant::now());
        let error = instance.call(&f, ()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Timeout);
        error.stack().iter().map(|frame| frame.function.clone()).collect::<Vec<_>>()
    };
    stack_of_late_call();
    assert!(stack_of_late_call().is_empty());
    assert!(instance.counts().iter().any(|it| it.name == "<globals>"), "it has not changed over");
    instance.set_deadline(None);
    assert_eq!(instance.call(&f, ()).unwrap(), 8_000_002);
}

/// These read the thread's own processor time, which other load on the machine does not change.
#[cfg(target_os = "linux")]
mod promptly {
    use std::sync::mpsc;

    use super::*;

    const MOST_AFTER_STOP: Duration = Duration::from_millis(50);

    fn processor_time(clock: libc::clockid_t) -> Duration {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: it only writes `time`.
        assert_eq!(unsafe { libc::clock_gettime(clock, &mut time) }, 0);
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }

    /// Calls `setup` once. Stops each of `functions` a moment after it has called `begun()`, and then
    /// has `sound()` check the state.
    fn assert_stops_promptly(tier: Tier, source: &str, functions: &[String]) {
        let mut clock = 0;
        // SAFETY: it only writes `clock`.
        assert_eq!(unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) }, 0);
        let mut engine = tier.engine();
        engine
            .register("begun", |sender: State<mpsc::Sender<()>>| sender.send(()).unwrap())
            .unwrap();
        let program =
            engine.set_memory_limit(2 << 30).compile_for(tier, "test.ds", source).unwrap();
        let mut instance = Instance::new(&program).unwrap();
        instance.set_output(std::io::sink());
        instance.call(&program.function::<(), ()>("setup").unwrap(), ()).unwrap();
        for name in functions {
            let ((mut sender, begun), handle) = (mpsc::channel::<()>(), instance.stop_handle());
            let stopper = thread::spawn(move || {
                begun.recv().unwrap();
                thread::sleep(Duration::from_millis(2));
                handle.stop();
                processor_time(clock)
            });
            let outcome =
                instance.call_with(&mut sender, &program.function::<(), ()>(name).unwrap(), ());
            let late = processor_time(clock).saturating_sub(stopper.join().unwrap());
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Stopped, "{name} in {tier:?}");
            assert!(late < MOST_AFTER_STOP, "{name} went on for {late:?} in {tier:?}");
            assert!(instance.call(&program.function::<(), bool>("sound").unwrap(), ()).unwrap());
        }
        tier.assert_ran(&instance);
    }

    /// A function for each of `bodies`, which never returns, and their names.
    fn functions(bodies: &[&str]) -> (String, Vec<String>) {
        let names: Vec<_> = (0..bodies.len()).map(|number| format!("f{number}")).collect();
        let function =
            |(name, body)| format!("void {name}() {{ begun(); for (;;) {{ {body} }} }}\n");
        (names.iter().zip(bodies).map(function).collect(), names)
    }

    #[test]
    fn inside_one_long_built_in() {
        let (code, names) = functions(&[
            "t += len(text.to_upper());",
            "t += len(text.replace(\"é\", \"e\"));",
            "t += len(text.chars());",
            "t += len(text.split(\"a\"));",
            "t += len(text.split());",
            "t += len(spaces.trim()) + len(spaces.lines());",
            "t += len(\"x\".repeat(900000000));",
            "t += len(text + text + text + text + text + text + text + text);",
            "t += len(format(\"%s%s%s%s%s%s\", text, text, text, text, text, text));",
            "t += text.find(needle) + text.find_last(needle);",
            "t += text.find_last(\"aéb\");",
            "by_text[key] = {1};",
            "List<List<int>> rows; rows.resize(20000000);",
            "List<long> numbers; numbers.resize(100000000);",
        ]);
        let source = r#"
            struct K0 { string a, b, c, d; };
            struct K1 { K0 a, b, c, d; };
            struct K { K1 a, b, c, d; };
            string text, spaces, needle;
            K key;
            Map<K, List<int>> by_text;
            long t;
            void setup() {
                text = "aé".repeat(1000).repeat(20000);
                spaces = " ".repeat(1000).repeat(100000);
                needle = text.slice(0, 30000000) + "b";
                K0 a = {text, text, text, text}; K1 b = {a, a, a, a}; key = {b, b, b, b};
            }
            bool sound() { for (auto [k, list] : by_text) if (len(list) != 1) return false; return true; }"#;
        assert_stops_promptly(Tier::Compiled, &format!("{source}{code}"), &names);
    }

    #[test]
    fn in_code_with_no_loop() {
        let calls = "leaf(); ".repeat(600);
        let (code, names) =
            functions(&[&"a = b; b = a; ".repeat(250), "huge = other;", &calls, "unwind(20000);"]);
        let source = format!(
            r#"struct Large {{ long words[500000]; }};
            struct Medium {{ long words[25000]; }};
            struct Entry {{ long number; string name; }};
            struct Huge {{ Entry entries[4000000]; }};
            Large a, b;
            Medium c, d;
            Huge huge, other;
            void setup() {{ for (int i = 0; i < 12; i++) other.entries[(i << 23) / 24].name = "name"; }}
            void leaf() {{ {} }}
            void unwind(int depth) {{ if (depth > 0) unwind(depth - 1); c = d; }}
            bool sound() {{
                for (int i = 0; i < 12; i++) if (!"name".contains(huge.entries[(i << 23) / 24].name)) return false;
                return true;
            }}
            {code}"#,
            "c = d; d = c; ".repeat(30),
        );
        for tier in Tier::ALL {
            assert_stops_promptly(tier, &source, &names);
        }
    }
}

#[test]
fn long_texts_are_searched_and_compared_in_steps_with_the_same_answers() {
    let source = r#"
        int main() {
            string filler = "ab".repeat(131071), needle = "c" + "ab".repeat(140000) + "d";
            string text = filler + "xyz" + filler + needle + filler + needle + "xyz";
            print(text.find("xyz"), text.find_last("xyz"), text.find(needle), text.find_last(needle));
            print(len(text.split(needle)), text.find(needle + "q"), needle.find(text), text.find_last(""));
            print(text == filler + text.slice(len(filler)), text < text + "a", text + "b" < text + "a");
            print(text.starts_with(filler), text.ends_with(needle + "xyz"), text.ends_with(needle));
            print(("x" + "é".repeat(200000)).to_upper() == "X" + "É".repeat(200000));
            print(len((filler + "\r\n" + filler + "ab\n\n").lines()), len((filler + "ab " + filler).split()));
            Map<string, int> seen = {{text, 1}};
            print(seen.get(filler + text.slice(len(filler)), 0), seen.contains(text + "!"));
        }"#;
    let expected = "262142 1346433 524287 1066431\n3 -1 -1 1346436\ntrue true false\ntrue true false\ntrue\n3 2\n1 false\n";
    dsvm_tests::tiers::assert_prints(source, expected);
}
