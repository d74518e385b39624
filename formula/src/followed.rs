//! Experiments that follow a workbench.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use dsvm::Engine;
use dsvm::background::Lock;
use dsvm::follow::wire::{Enclosed, Published, Release};
use dsvm::follow::{Follow, FollowError, Follower, Refusal, Status, Taker};

use crate::{Batch, Experiments, Formulas, Overlay, Schema, ScoreError, Scored, Scorer, Settings};

/// A base and all its overlays, as a workbench last published them. Threads share it.
///
/// Each new version is compiled in the background, and one that does not load here leaves the last
/// good one serving. `examples/following.rs` is a whole host. It needs the feature `follow`.
pub struct Followed {
    live: Shared,
    follower: Follower,
}

type Shared = Arc<Lock<Option<Arc<Live>>>>;

struct Live {
    experiments: Experiments,
    /// By their names in the workbench.
    overlays: HashMap<String, Overlay>,
}

fn current(live: &Shared) -> Option<Arc<Live>> {
    live.lock().clone()
}

impl Followed {
    /// Starts to follow a base, whose formulas may call what `engine` has.
    pub fn start(
        follow: Follow,
        engine: &Engine,
        schema: &Schema,
        settings: Settings,
    ) -> Result<Followed, FollowError> {
        let live = Shared::default();
        let (engine, schema, imports) = (engine.clone(), schema.clone(), Enclosed::default());
        let loader = Loader { engine, schema, settings, imports, live: Arc::clone(&live) };
        Ok(Followed { follower: follow.start(loader)?, live })
    }

    fn live(&self) -> Arc<Live> {
        current(&self.live).expect("a version has been taken")
    }

    /// Scores by the overlay that has this name in the workbench, as [`Experiments::score`] does.
    /// A [version](Scored::version) is a name and a number, such as `feed.dsf@3`.
    pub fn score<'s>(
        &self,
        scorer: &'s mut Scorer,
        overlay: Option<&str>,
        batch: &Batch<'_>,
    ) -> Result<Scored<'s>, ScoreError> {
        let live = self.live();
        match overlay.map(|name| live.overlays.get(name)) {
            Some(None) => live.experiments.score_for_unknown(scorer, batch),
            known => live.experiments.score(scorer, known.flatten(), batch),
        }
    }

    /// The experiments on the current base, for their counters and their switch. A new base brings
    /// new ones, with the switch as it was.
    pub fn experiments(&self) -> Experiments {
        self.live().experiments.clone()
    }

    /// Which versions run, and what stands in the way of any newer.
    pub fn status(&self) -> Status {
        self.follower.status()
    }
}

impl fmt::Debug for Followed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Followed").field(&self.status()).finish()
    }
}

struct Loader {
    engine: Engine,
    schema: Schema,
    settings: Settings,
    /// What the current base and its overlays import. One that was evicted is compiled again.
    imports: Enclosed,
    live: Shared,
}

impl Loader {
    fn load_base(&mut self, base: &Published) -> Result<Experiments, Refusal> {
        let (imports, mut engine) = (Enclosed::default(), self.engine.clone());
        imports.hold(base, []);
        engine.set_resolver(imports.clone());
        let formulas = Formulas::new(&engine, &self.schema, &base.label(), &base.source)
            .map_err(|errors| base.refusal(errors))?;
        if let Some(old) = current(&self.live) {
            let old = old.experiments.base();
            formulas.set_jit_enabled(old.is_jit_enabled());
        }
        self.imports = imports;
        Ok(Experiments::new(formulas, self.settings.clone()))
    }
}

impl Taker for Loader {
    fn take(
        &mut self,
        base: &Published,
        overlays: &[Published],
        running: &mut Release,
    ) -> Vec<Refusal> {
        let kept = current(&self.live).filter(|_| running.published.first() == Some(base));
        let experiments =
            match kept.map_or_else(|| self.load_base(base), |it| Ok(it.experiments.clone())) {
                Ok(experiments) => experiments,
                // The overlays were tried on that base, and on no other.
                Err(refusal) => return vec![refusal],
            };
        let old_overlays = running.published.get(1..).unwrap_or_default();
        self.imports.hold(base, old_overlays.iter().chain(overlays));

        let mut live = Live { experiments, overlays: HashMap::new() };
        let (mut taken, mut refused) = (vec![base.clone()], Vec::new());
        let mut load = |published: &Published| {
            let overlay = Overlay::new(&published.label(), &published.source);
            live.experiments.preload(&overlay).map_err(|errors| published.refusal(errors))?;
            live.overlays.insert(published.name.clone(), overlay);
            taken.push(published.clone());
            Ok(())
        };
        for overlay in overlays {
            if let Err(refusal) = load(overlay) {
                refused.push(refusal);
                let last_good = old_overlays.iter().find(|old| old.name == overlay.name);
                refused.extend(
                    last_good.filter(|&old| old != overlay).and_then(|old| load(old).err()),
                );
            }
        }
        running.published = taken;
        let old = self.live.lock().replace(Arc::new(live));
        // Freeing its code holds up no request.
        drop(old);
        refused
    }
}
