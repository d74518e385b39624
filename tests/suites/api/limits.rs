use std::sync::mpsc;
use std::time::{Duration, Instant};

use dsvm::{Caller, ErrorKind, Instance, StopHandle};
use dsvm_tests::tiers::{self, CompileFor, Tier};

#[test]
fn running_code_can_be_stopped_and_the_next_call_works() {
    let source = "
        void spin() { for (int i = 0; i < 50; i++) {} started(); for (;;) {} }
        void doubling(int n) { if (n == 50) started(); if (n > 0) { doubling(n - 1); doubling(n - 1); } }
        void recurse() { doubling(90); }
        void stubborn() { started(); for (;;) try { for (;;) throw \"again\"; } catch (...) {} }
        void hoarding() { started(); for (;;) { List<string> all; while (len(all) < 200000) all.push(string(1)); } }
        int fine() { int s; for (int i = 0; i < 5; i++) s += i; return s; }";
    let endless = ["spin", "recurse", "stubborn", "hoarding"];
    for (tier, endless) in Tier::ALL.into_iter().flat_map(|tier| endless.map(|name| (tier, name))) {
        let (sender, started) = mpsc::channel();
        let mut engine = tier.engine();
        engine.register("started", move || _ = sender.send(())).unwrap();
        let program = engine.compile_for(tier, "test.ds", source).unwrap();
        let mut instance = Instance::new(&program).unwrap();
        let handle = instance.stop_handle();
        let stopper = std::thread::spawn(move || started.recv().map(|()| handle.stop()));

        let error = instance.call(&program.function::<(), ()>(endless).unwrap(), ()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Stopped, "{endless} in {tier:?}");
        stopper.join().unwrap().unwrap();
        assert_eq!(instance.call(&program.function::<(), i32>("fine").unwrap(), ()).unwrap(), 10);
        tier.assert_ran(&instance);
    }
}

#[test]
fn a_request_to_stop_can_be_withdrawn_and_can_outlive_its_instance() {
    let program = Tier::Compiled
        .engine()
        .compile("test.ds", "void f() { for (int i = 0; i < 5; i++) {} }")
        .unwrap();
    let mut instance = Instance::new(&program).unwrap();
    let handle = instance.stop_handle();
    handle.stop();
    handle.withdraw();
    assert!(instance.call(&program.function::<(), ()>("f").unwrap(), ()).is_ok());
    drop(instance);
    handle.stop();
}

#[test]
fn a_deep_stack_is_reported_by_its_two_ends() {
    let source = "int even(int n) { return n == 0 ? 1 / n : odd(n - 1); }
                  int odd(int n) { return even(n - 1); }
                  int main() { return even(1000); }";
    let reports =
        Tier::ALL.map(|tier| tiers::run(source, tier).unwrap().result.unwrap_err().to_string());
    assert!(reports.iter().all(|report| *report == reports[0]));
    assert!(
        reports[0].contains("\n  ... 970 more calls\n")
            && reports[0].ends_with("at main (test.ds:3:39)"),
        "{}",
        reports[0]
    );
}

#[test]
fn a_timeout_is_for_each_call_and_a_deadline_for_all() {
    let source = "
        void spin() { for (;;) try { for (;;) {} } catch (...) {} }
        void doubling(int n) { if (n > 0) { doubling(n - 1); doubling(n - 1); } }
        void recurse() { doubling(90); }
        int fine() { int s; for (int i = 0; i < 5; i++) s += i; return s; }";
    for tier in Tier::ALL {
        for timeout in [Some(Duration::from_millis(200)), None] {
            let program =
                tier.engine().set_timeout(timeout).compile_for(tier, "test.ds", source).unwrap();
            let fine = program.function::<(), i32>("fine").unwrap();
            let mut instance = Instance::new(&program).unwrap();
            for endless in ["spin", "recurse"] {
                let endless = program.function::<(), ()>(endless).unwrap();
                if timeout.is_none() {
                    instance.set_deadline(Instant::now() + Duration::from_millis(5));
                }
                assert_eq!(instance.call(&endless, ()).unwrap_err().kind(), ErrorKind::Timeout);
                if timeout.is_none() {
                    assert_eq!(instance.call(&fine, ()).unwrap_err().kind(), ErrorKind::Timeout);
                    instance.set_deadline(None);
                }
                assert_eq!(instance.call(&fine, ()).unwrap(), 10);
            }
            tier.assert_ran(&instance);
        }
    }
}

#[test]
fn a_stack_that_ends_inside_a_frame_with_a_loop_is_still_an_overflow() {
    for (tier, padding) in Tier::ALL.into_iter().flat_map(|tier| (1..=8).map(move |n| (tier, n))) {
        let variables: String =
            (0..3 * padding).map(|n| format!("long v{n} = s * {n} ^ n;")).collect();
        let sum: String = (0..3 * padding).map(|n| format!(" ^ v{n}")).collect();
        let source = format!(
            "long down(long n) {{ long s; while (s < n) s++; {variables} return down(n){sum}; }}"
        );
        let program =
            tier.engine().set_stack_limit(64 << 10).compile_for(tier, "test.ds", &source).unwrap();
        let down = program.function::<(i64,), i64>("down").unwrap();
        let mut instance = Instance::new(&program).unwrap();
        assert_eq!(instance.call(&down, (3,)).unwrap_err().kind(), ErrorKind::StackOverflow);
        tier.assert_ran(&instance);
    }
}

#[test]
fn a_stop_reaches_a_function_with_no_loop_and_survives_a_host_that_rewords_it() {
    let source = "
        int leaf() { return 1; }
        int guarded() { for (int i = 0; i < 3; i++) try { back(); } catch (...) { return 2; } return 3; }";
    for tier in Tier::ALL {
        let mut engine = tier.engine();
        let back = |mut caller: Caller| {
            caller.state::<StopHandle>().inspect(|handle| handle.stop()).ok();
            let leaf = caller.function::<(), i32>("leaf").unwrap();
            caller.call(&leaf, ()).map_err(|error| error.to_string())
        };
        let program =
            engine.register("back", back).unwrap().compile_for(tier, "test.ds", source).unwrap();
        let [leaf, guarded] =
            ["leaf", "guarded"].map(|name| program.function::<(), i32>(name).unwrap());
        let mut instance = Instance::new(&program).unwrap();
        let mut handle = instance.stop_handle();
        for _ in 0..3 {
            assert_eq!(instance.call(&leaf, ()).unwrap(), 1);
            instance.stop_handle().stop();
            assert_eq!(instance.call(&leaf, ()).unwrap_err().kind(), ErrorKind::Stopped);
            instance.set_deadline(Instant::now());
            assert_eq!(instance.call(&leaf, ()).unwrap_err().kind(), ErrorKind::Timeout);
            instance.set_deadline(None);
            assert_eq!(instance.call(&guarded, ()).unwrap(), 3);
            let error = instance.call_with(&mut handle, &guarded, ()).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Stopped);
        }
        tier.assert_ran(&instance);
    }
}
