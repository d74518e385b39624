//! Experiments that follow a workbench.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use dsvm::Engine;
use dsvm::background::Lock;
use dsvm_follow::wire::{Counts, Enclosed, Models, Published, Release, Share, Version};
use dsvm_follow::{Follow, FollowError, Follower, Refusal, Status, Taker};

use crate::{
    Batch, Experiments, Formulas, Overlay, Schema, ScoreError, Scored, Scorer, Settings, Traffic,
    UserId, VersionCounters,
};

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
    traffic: Traffic,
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
        let (given, has_run, reported, unreported) = Default::default();
        let loader = Loader {
            engine,
            schema,
            settings,
            imports,
            models: follow.models(),
            given,
            has_run,
            reported,
            unreported,
            live: Arc::clone(&live),
        };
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

    /// Scores by the overlays whose shares in the workbench hold `user`, as [`Experiments::score_user`] does.
    pub fn score_user<'s, 'u>(
        &self,
        scorer: &'s mut Scorer,
        user: impl Into<UserId<'u>>,
        batch: &Batch<'_>,
    ) -> Result<Scored<'s>, ScoreError> {
        let live = self.live();
        live.experiments.score_user(scorer, &live.traffic, user, batch)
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
    models: Models,
    /// The checksum of each overlay that the current experiments have been given, by its label.
    given: HashMap<String, String>,
    /// The checksums of the overlays that have run on the current base.
    has_run: HashSet<String>,
    /// The totals of the current experiments when they were last read, by label.
    reported: HashMap<String, Counts>,
    /// The last requests of experiments that have been replaced.
    unreported: Vec<(Version, Counts)>,
    live: Shared,
}

impl Loader {
    fn load_base(&mut self, base: &Published) -> Result<Experiments, Refusal> {
        let (imports, mut engine) =
            (Enclosed::with_models(Arc::clone(&self.models)), self.engine.clone());
        imports.hold(base, []);
        engine.set_resolver(imports.clone());
        let formulas = Formulas::new(&engine, &self.schema, &base.label(), &base.source)
            .map_err(|errors| base.refusal(errors))?;
        if let Some(old) = current(&self.live) {
            let old = old.experiments.base();
            formulas.set_jit_enabled(old.is_jit_enabled());
        }
        self.unreported = self.served();
        self.reported.clear();
        self.imports = imports;
        self.given.clear();
        self.has_run.clear();
        Ok(Experiments::new(formulas, self.settings.clone()))
    }

    /// A workbench that was restored from a backup gives out numbers a second time, and the
    /// experiments may hold what such a number meant before.
    fn reuses_a_number(&self, overlay: &Published) -> bool {
        self.given.get(&overlay.label()).is_some_and(|before| *before != overlay.checksum())
    }

    fn compile(&mut self, live: &Live, published: &Published) -> Result<Overlay, Refusal> {
        self.given.insert(published.label(), published.checksum());
        let overlay = Overlay::new(&published.label(), &published.source);
        live.experiments.preload(&overlay).map_err(|errors| published.refusal(errors))?;
        Ok(overlay)
    }
}

impl Taker for Loader {
    fn take(
        &mut self,
        latest_base: &Published,
        overlays: &[Published],
        running: &mut Release,
    ) -> Vec<Refusal> {
        let old = current(&self.live).map(|live| live.experiments.clone());
        let is_same = running.published.first() == Some(latest_base)
            && !overlays.iter().any(|overlay| self.reuses_a_number(overlay));
        let loaded =
            old.clone().filter(|_| is_same).map_or_else(|| self.load_base(latest_base), Ok);
        // A base that is refused must not keep a withdrawal or a rollback from its overlays.
        let (base, experiments, mut refused) = match (loaded, running.published.first().zip(old)) {
            (Ok(experiments), _) => (latest_base, experiments, Vec::new()),
            (Err(refusal), Some((old_base, old))) => (old_base, old, vec![refusal]),
            (Err(refusal), None) => return vec![refusal],
        };
        let old_overlays = running.published.get(1..).unwrap_or_default();
        self.imports.hold(base, old_overlays.iter().chain(overlays));

        let mut live = Live { experiments, overlays: HashMap::new(), traffic: Traffic::new() };
        let mut taken = vec![base.clone()];
        for latest in overlays {
            let last_good = old_overlays
                .iter()
                .find(|old| old.name == latest.name && old.checksum() != latest.checksum());
            for published in [latest].into_iter().chain(last_good) {
                match self.compile(&live, published) {
                    Err(refusal) => {
                        refused.push(refusal);
                        continue;
                    }
                    Ok(_)
                        if base != latest_base && !self.has_run.contains(&published.checksum()) =>
                    {
                        let (theirs, ours) = (latest_base.label(), base.label());
                        let reason = format!("it is meant for {theirs}, and this host runs {ours}");
                        refused.push(published.refusal(reason));
                    }
                    Ok(overlay) => {
                        self.has_run.insert(published.checksum());
                        live.overlays.insert(published.name.clone(), overlay);
                        // A new share holds even if the text that came with it is refused.
                        taken.push(Published { share: latest.share.clone(), ..published.clone() });
                    }
                }
                break;
            }
        }
        refused.extend(live.share_out(&taken[1..]));
        running.published = taken;
        let live = Arc::new(live);
        let old = self.live.lock().replace(Arc::clone(&live));
        // Freeing its code holds up no request.
        drop(old);
        // A rollback must not wait for this. A combination that fails is counted as a fallback.
        _ = live.experiments.preload_traffic(&live.traffic);
        refused
    }

    fn served(&mut self) -> Vec<(Version, Counts)> {
        let mut served = std::mem::take(&mut self.unreported);
        let Some(live) = current(&self.live) else { return served };
        let before = std::mem::take(&mut self.reported);
        for counters in live.experiments.counters_by_version() {
            let (total, label) = (counts_of(&counters), counters.name);
            let new =
                total.combine(before.get(&label).copied().unwrap_or_default(), u64::saturating_sub);
            served
                .extend(Version::of_label(&label).filter(|_| new.requests > 0).map(|it| (it, new)));
            self.reported.insert(label, total);
        }
        served
    }
}

impl Live {
    /// Layers apply in the order of their names.
    fn share_out(&mut self, overlays: &[Published]) -> Vec<Refusal> {
        let mut shared: Vec<_> =
            overlays.iter().filter_map(|it| Some((it.share.as_ref()?, it))).collect();
        shared.sort_by_key(|(share, _)| &share.layer);
        let give = |(share, published): (&Share, &Published)| {
            let given =
                self.traffic.set_slots(&share.layer, &self.overlays[&published.name], &share.slots);
            given.err().map(|error| published.refusal(error))
        };
        shared.into_iter().filter_map(give).collect()
    }
}

fn counts_of(it: &VersionCounters) -> Counts {
    Counts {
        requests: it.requests,
        scored: it.scored,
        nanoseconds: it.time.as_nanos() as u64,
        fallbacks: [
            it.not_loaded,
            it.invalid,
            it.failed,
            it.timed_out,
            it.non_finite,
            it.displaced,
        ],
    }
}
