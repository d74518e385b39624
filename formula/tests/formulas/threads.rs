//! Threads share formulas, and nothing else.

use std::sync::Arc;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dsvm::{Engine, TierEvent};
use dsvm_formula::{Batch, Experiments, Overlay, Scorer, Settings};

use crate::samples::{self, FEED};
use crate::support::{PATIENCE, load, wait_until};

const THREADS: usize = 8;

#[test]
fn each_thread_has_its_own_answer_while_code_tiers_up_and_overlays_come_and_go() {
    let (has_compiled, mut engine) = (Arc::new(AtomicBool::new(false)), Engine::new());
    let flag = Arc::clone(&has_compiled);
    engine.on_tier_event(move |event| {
        flag.fetch_or(matches!(event, TierEvent::Compiled { .. }), Relaxed);
    });
    let settings = Settings::default().timeout(PATIENCE).capacity(THREADS - 2);
    let experiments = Experiments::new(load(&engine, &samples::schema(), FEED), settings);
    let (items, request, start) = (samples::items(), samples::request(), Barrier::new(THREADS));

    let serve = |thread: usize| {
        let (items, mut scorer) = (&items[thread * 300..][..200 + thread], Scorer::new());
        let by_base: Vec<f64> = items.iter().map(samples::feed).collect();
        let by_overlay: Vec<f64> = by_base.iter().map(|score| score + thread as f64).collect();
        let overlay = Overlay::new("trial", &format!("score = model * boost + {thread}"));
        let (mut requests, mut since_compiled, mut was_overlaid) = (0, 0, false);
        start.wait();
        wait_until(|| {
            let asked = (requests % 2 == 1).then_some(&overlay);
            let scored =
                experiments.score(&mut scorer, asked, &Batch::of(items, &request)).unwrap();
            let is_overlaid = scored.version() == "trial";
            assert_eq!(is_overlaid, asked.is_some() && scored.fallback.is_none());
            assert_eq!(
                scored.scores.first().values(),
                if is_overlaid { &by_overlay } else { &by_base }
            );
            requests += 1;
            since_compiled += u32::from(has_compiled.load(Relaxed));
            was_overlaid |= is_overlaid;
            was_overlaid && since_compiled > 50
        });
        requests
    };
    let requests: u64 = std::thread::scope(|scope| {
        let threads: Vec<_> =
            (0..THREADS).map(|thread| scope.spawn(move || serve(thread))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    let counters = experiments.counters();
    assert_eq!(counters.without_overlay + counters.by_overlay + counters.not_loaded, requests);
    assert!(counters.evicted >= 2, "{counters:?}");
}
