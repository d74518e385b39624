//! One program that every thread calls, stops and reloads.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use dsvm::{Engine, ErrorKind, Function, Instance, Program, TierEvent};
use fastrand::Rng;

pub struct Calling {
    engine: Engine,
    program: Program,
    work: Function<(i32,), i64>,
    spin: Function<(), ()>,
    pub counts: Arc<Counts>,
}

#[derive(Debug, Default)]
pub struct Counts {
    calls: AtomicU64,
    traps: AtomicU64,
    timeouts: AtomicU64,
    reloads: AtomicU64,
    refused_reloads: AtomicU64,
    compilations: AtomicU64,
    loop_entries: AtomicU64,
}

/// A result has its version in these low bits, so that a mixture of two versions shows.
const VERSION_BITS: u32 = 20;

fn source(version: i64) -> String {
    format!(
        "long calls;
         Map<int, string> names;
         long scaled_{version}(int i) {{ return same(i) * {version}L; }}
         long work(int n) {{
             calls++;
             List<long> all;
             for (int i = 0; i < n; i++) all.push(scaled_{version}(i));
             names[n % 50] = \"v{version}\" + string(n);
             long total = all[n - 1];
             for (long value : all) total += value;
             return (total + calls) << {VERSION_BITS} | {version};
         }}
         void spin() {{ for (;;) try {{ List<string> all = {{string(calls)}}; }} catch (...) {{}} }}"
    )
}

fn count(counter: &AtomicU64) {
    counter.fetch_add(1, Relaxed);
}

impl Calling {
    pub fn new() -> Calling {
        let (mut engine, counts) = (Engine::new(), Arc::new(Counts::default()));
        let seen = Arc::clone(&counts);
        engine.register("same", |n: i32| n).unwrap().on_tier_event(move |event| match event {
            TierEvent::Compiled { .. } => count(&seen.compilations),
            TierEvent::EnteredLoop { .. } => count(&seen.loop_entries),
            other => panic!("{other}"),
        });
        let program = engine.compile("soak.ds", &source(1)).unwrap();
        let (work, spin) = (program.function("work").unwrap(), program.function("spin").unwrap());
        Calling { engine, program, work, spin, counts }
    }

    pub fn take_turn(&self, random: &mut Rng) {
        let mut instance = Instance::new(&self.program).unwrap();
        let mut calls = 0;
        for _ in 0..random.u32(1..3000) {
            match random.u32(0..4000) {
                0 => self.reload(random),
                1 => self.program.set_jit_enabled(random.u32(0..8) > 0),
                2 | 3 => {
                    instance
                        .set_deadline(Instant::now() + Duration::from_micros(random.u64(..3000)));
                    let error = instance.call(&self.spin, ()).unwrap_err();
                    assert_eq!(error.kind(), ErrorKind::Timeout);
                    instance.set_deadline(None);
                    count(&self.counts.timeouts);
                }
                _ => {
                    calls += 1;
                    self.call(&mut instance, random.i32(0..200), calls);
                }
            }
        }
    }

    fn call(&self, instance: &mut Instance, n: i32, calls: i64) {
        let result = instance.call(&self.work, (n,));
        if n == 0 {
            assert_eq!(result.unwrap_err().message(), "index -1 of length 0 is out of range");
            return count(&self.counts.traps);
        }
        let (result, n) = (result.unwrap(), i64::from(n));
        let version = result % (1 << VERSION_BITS);
        assert_eq!(result >> VERSION_BITS, version * (n - 1 + n * (n - 1) / 2) + calls);
        count(&self.counts.calls);
    }

    fn reload(&self, random: &mut Rng) {
        let source = source(random.i64(1..1 << VERSION_BITS));
        let is_whole = random.u32(0..4) > 0;
        let text = if is_whole { &source } else { &source[..random.usize(..source.len())] };
        assert_eq!(self.program.reload(&self.engine, "soak.ds", text).is_ok(), is_whole);
        count(if is_whole { &self.counts.reloads } else { &self.counts.refused_reloads });
    }

    #[cfg(test)]
    pub fn has_done_everything(&self) -> bool {
        let Counts { traps, timeouts, reloads, refused_reloads, compilations, .. } = &*self.counts;
        [traps, timeouts, reloads, refused_reloads, compilations]
            .iter()
            .all(|it| it.load(Relaxed) > 5)
    }
}
