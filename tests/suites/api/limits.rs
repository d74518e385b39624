use std::sync::mpsc;

use dsvm::{ErrorKind, Instance};
use dsvm_tests::tiers::{self, Tier};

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
        let program = engine.compile("test.ds", source).unwrap();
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
