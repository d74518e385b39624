use std::sync::{Arc, Barrier, mpsc};

use dsvm::{Engine, Instance};

use crate::{SUMS, sum, sum_until_compiled};

#[test]
fn a_program_can_be_dropped_while_it_is_being_compiled() {
    let may_go_on = Arc::new(Barrier::new(2));
    let (barrier, (sender, events)) = (Arc::clone(&may_go_on), mpsc::channel());
    let once = std::sync::Once::new();
    let mut engine = Engine::new();
    engine.on_tier_event(move |_| {
        once.call_once(|| {
            sender.send(()).unwrap();
            barrier.wait();
        })
    });
    let program = engine.compile("a.ds", SUMS).unwrap();
    let mut instance = Instance::new(&program).unwrap();
    while events.try_recv().is_err() {
        sum(&program, &mut instance);
    }
    drop((engine, program, instance));
    may_go_on.wait();
    // The compiler's thread has dropped the program, and the observer with it.
    events.recv().unwrap_err();

    let program = Engine::new().compile("a.ds", SUMS).unwrap();
    sum_until_compiled(&program, &mut Instance::new(&program).unwrap());
}

#[test]
fn a_program_can_be_dropped_at_any_moment_on_its_way_to_machine_code() {
    for calls in 0..300 {
        let program = Engine::new().compile("a.ds", SUMS).unwrap();
        let mut instance = Instance::new(&program).unwrap();
        (0..calls).for_each(|_| _ = sum(&program, &mut instance));
    }
}
