//! A base with overlays, any of which may fail without losing a request.

mod cache;
mod counters;
mod outcome;
mod overlay;
mod traffic;

use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::{Duration, Instant};

use dsvm::Diagnostics;

use self::cache::{Cache, Layers, OwnedCache, State};
pub use self::counters::{Counters, VersionCounters};
pub use self::outcome::{Alert, Fallback, Scored};
pub use self::overlay::Overlay;
pub use self::traffic::{Traffic, TrafficError, UserId};
use crate::run::Running;
use crate::{Batch, Formulas, ScoreError, Scorer, Scores};

type Observer = Arc<dyn Fn(&Alert<'_>) + Send + Sync>;

/// How [`Experiments`] behave.
#[derive(Clone)]
pub struct Settings {
    capacity: usize,
    timeout: Duration,
    on_alert: Option<Observer>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings { capacity: 4096, timeout: Duration::from_millis(250), on_alert: None }
    }
}

impl Settings {
    /// How many overlays, or combinations of them, are kept loaded: 4,096 unless told. The one that was used least recently
    /// gives way.
    #[must_use]
    pub fn capacity(self, overlays: usize) -> Settings {
        Settings { capacity: overlays.max(1), ..self }
    }

    /// How long an overlay may take over a batch before the base scores it: 250 ms unless told.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Settings {
        Settings { timeout, ..self }
    }

    /// Tells `observer`, on any thread, of each overlay that is refused and each batch that one fails.
    #[must_use]
    pub fn on_alert(self, observer: impl Fn(&Alert<'_>) + Send + Sync + 'static) -> Settings {
        Settings { on_alert: Some(Arc::new(observer)), ..self }
    }

    fn alert(&self, overlay: &Overlay, cause: &Fallback) {
        if let Some(observer) = &self.on_alert {
            // The request must be served whatever becomes of the telling.
            _ = panic::catch_unwind(AssertUnwindSafe(|| observer(&Alert { overlay, cause })));
        }
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("capacity", &self.capacity)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}

/// A base that does not change, and the overlays that requests bring. Clones share all of it.
/// Dropping the last waits for an overlay that is being compiled.
///
/// ```
/// use dsvm_formula::{Batch, Experiments, Formulas, Overlay, Schema, Scorer, Settings, Type};
///
/// let schema = Schema::new().item("ctr", Type::F64);
/// let base = Formulas::new(&dsvm::Engine::new(), &schema, "base", "power = 1\nscore = ctr ^ power")?;
/// let experiments = Experiments::new(base, Settings::default());
/// let (inputs, mut scorer) = ([("ctr", (&[0.5, 0.0]).into())], Scorer::new());
///
/// for (text, version) in [("power = 2", "trial"), ("power = -1", "base")] {
///     let overlay = Overlay::new("trial", text);
///     experiments.preload(&overlay)?;
///     let scored = experiments.score(&mut scorer, Some(&overlay), &Batch::new(2, &inputs))?;
///     assert_eq!(scored.version(), version);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Experiments(Arc<OwnedCache>);

impl Experiments {
    /// Experiments on `base`, with no overlay loaded yet.
    pub fn new(base: Formulas, settings: Settings) -> Experiments {
        Experiments(Arc::new(OwnedCache(Arc::new(Cache::new(base, settings)))))
    }

    /// The base. Its [switch](Formulas::set_jit_enabled) covers the overlays too.
    pub fn base(&self) -> &Formulas {
        &self.0.base
    }

    /// Compiles `overlay` on this thread, unless it is loaded, so that no request has to miss it.
    pub fn preload(&self, overlay: &Overlay) -> Result<Formulas, Diagnostics> {
        self.preload_layers(&[overlay])
    }

    /// The same for several that apply together, in order.
    pub fn preload_layers(&self, overlays: &[&Overlay]) -> Result<Formulas, Diagnostics> {
        self.0.load(&overlays.iter().copied().cloned().collect())
    }

    /// The same for all that `traffic` can give a request. They must fit the [cache](Settings::capacity).
    pub fn preload_traffic(&self, traffic: &Traffic) -> Result<(), Diagnostics> {
        let Some(combinations) = traffic.combinations(self.0.settings.capacity) else {
            let problem = format!(
                "the layers make more combinations than the cache's capacity of {}",
                self.0.settings.capacity
            );
            return Err(self.0.base.source().parsed().failure(&problem));
        };
        let all: Vec<Layers> =
            combinations.iter().map(|it| it.iter().copied().cloned().collect()).collect();
        self.0.load_all(&all)
    }

    /// What has happened so far.
    pub fn counters(&self) -> Counters {
        self.0.counters()
    }

    /// The same for the base, and then for each overlay that requests have had lately, by name.
    pub fn counters_by_version(&self) -> Vec<VersionCounters> {
        self.0.tally.by_version(self.0.base.name())
    }

    /// Scores all of `batch` by `overlay` if that is loaded and works, and otherwise all of it by the
    /// base. An overlay that is not loaded is compiled in the background, for later requests.
    ///
    /// It fails only if the base does.
    pub fn score<'s>(
        &self,
        scorer: &'s mut Scorer,
        overlay: Option<&Overlay>,
        batch: &Batch<'_>,
    ) -> Result<Scored<'s>, ScoreError> {
        self.score_by(scorer, overlay.into_iter().cloned().collect(), batch)
    }

    /// The same with several overlays, applied in order. While they fail, the last is taken off.
    pub fn score_layers<'s>(
        &self,
        scorer: &'s mut Scorer,
        overlays: &[&Overlay],
        batch: &Batch<'_>,
    ) -> Result<Scored<'s>, ScoreError> {
        self.score_by(scorer, overlays.iter().copied().cloned().collect(), batch)
    }

    /// The same with the overlays that `traffic` assigns to `user`.
    pub fn score_user<'s, 'u>(
        &self,
        scorer: &'s mut Scorer,
        traffic: &Traffic,
        user: impl Into<UserId<'u>>,
        batch: &Batch<'_>,
    ) -> Result<Scored<'s>, ScoreError> {
        self.score_by(scorer, traffic.assign(user).cloned().collect(), batch)
    }

    fn score_by<'s>(
        &self,
        scorer: &'s mut Scorer,
        overlays: Layers,
        batch: &Batch<'_>,
    ) -> Result<Scored<'s>, ScoreError> {
        let (base, start) = (&self.0.base, Instant::now());
        // The cause that counts is that of the overlay without which the rest worked.
        let (mut kept, mut fallback) = (overlays.len(), None);
        let running = loop {
            if kept == 0 {
                let base = base.running();
                // Finding a score that is not finite took the base's scores.
                if !matches!(fallback, Some(Fallback::NonFinite { .. })) {
                    scorer.work.run(&base, batch, None)?;
                }
                break base;
            }
            fallback = Some(match self.0.find(&overlays[..kept]) {
                State::Waiting => Fallback::NotLoaded,
                State::Invalid(errors) => Fallback::Invalid(errors),
                State::Ready(formulas) => match self.attempt(scorer, formulas.running(), batch) {
                    Ok(running) => break running,
                    Err(cause) => cause,
                },
            });
            kept -= 1;
        };
        // A batch that the base cannot score either has gone, and is not held against an overlay.
        self.0.tally.count(&overlays, kept, fallback.as_ref(), start.elapsed());
        if let Some(cause) =
            fallback.as_ref().filter(|it| !matches!(it, Fallback::NotLoaded | Fallback::Invalid(_)))
        {
            self.0.settings.alert(&overlays[kept], cause);
        }
        Ok(Scored {
            scores: Scores::new(running, &scorer.work),
            fallback,
            left_off: overlays.len() - kept,
        })
    }

    /// Scores by the base a request whose overlay is not even known.
    #[cfg(feature = "follow")]
    pub(crate) fn score_for_unknown<'s>(
        &self,
        scorer: &'s mut Scorer,
        batch: &Batch<'_>,
    ) -> Result<Scored<'s>, ScoreError> {
        let (start, scores) = (Instant::now(), scorer.score(&self.0.base, batch)?);
        self.0.tally.count(&[], 0, Some(&Fallback::NotLoaded), start.elapsed());
        Ok(Scored { scores, fallback: Some(Fallback::NotLoaded), left_off: 1 })
    }

    /// Leaves the overlay's scores in `scorer` or, if they are not finite, the base's.
    fn attempt(
        &self,
        scorer: &mut Scorer,
        overlay: Running,
        batch: &Batch<'_>,
    ) -> Result<Running, Fallback> {
        let deadline = Instant::now().checked_add(self.0.settings.timeout);
        let run = AssertUnwindSafe(|| scorer.work.run(&overlay, batch, deadline));
        panic::catch_unwind(run).map_err(|_| Fallback::Panicked)?.map_err(Fallback::Failed)?;

        let theirs = Scores::new(overlay, &scorer.work);
        let ranked = self.0.base.source().outline().unlogged_outputs;
        // With no early exit, this is vector code.
        let is_finite =
            |values: &[f64]| values.iter().fold(true, |all, value| all & value.is_finite());
        if theirs.outputs().take(ranked).all(|output| {
            is_finite(output.values())
                || output.non_finite().chain(output.missing_items()).next().is_none()
        }) {
            return Ok(theirs.into_running());
        }
        let base = self.0.base.running();
        if scorer.spare.run(&base, batch, None).is_err() {
            return Ok(theirs.into_running());
        }
        let ours = Scores::new(base, &scorer.spare);
        let worse = theirs.outputs().zip(ours.outputs()).take(ranked).find_map(|(new, old)| {
            let is_worse = |&item: &usize| {
                old.values()[item].is_finite()
                    && !new.values()[item].is_finite()
                    && !new.is_dropped(item)
            };
            let item = (0..batch.len()).find(is_worse)?;
            Some(Fallback::NonFinite { output: new.name().to_owned(), item, value: new.get(item) })
        });
        let Some(cause) = worse else { return Ok(theirs.into_running()) };
        std::mem::swap(&mut scorer.work, &mut scorer.spare);
        Err(cause)
    }
}

impl fmt::Debug for Experiments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Experiments").field(&self.0.base.name()).finish()
    }
}
