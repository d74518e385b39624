//! The thread that takes new releases, and keeps the last good one on disk.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};

use crate::client::Client;
use crate::models::Folder;
use crate::wire::{Counts, Edition, Models, Published, Refusal, Release, Report, Version};
use crate::{Follow, FollowError, kept};
use dsvm::background::{Lock, Thread};

/// A reason is cut to this many bytes on its way to the workbench.
const LONGEST_REASON: usize = 4096;

/// What a host runs, and what stands in the way of anything newer.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The name that it follows, then any overlays.
    pub running: Vec<Version>,
    /// The latest versions that do not load here.
    pub refused: Vec<Refusal>,
    /// Why the workbench cannot be asked, or the file cannot be read or written.
    pub trouble: Option<String>,
}

/// Follows a workbench on a thread of its own, until it is dropped. A forked child starts its own.
#[derive(Debug)]
#[must_use = "dropping it stops the following"]
pub struct Follower {
    status: Arc<Lock<Status>>,
    thread: Thread,
}

impl Follower {
    /// How things stand now.
    pub fn status(&self) -> Status {
        let mut status = self.status.lock().clone();
        if !self.thread.is_here() {
            status.trouble = Some("the following was started before the process forked".to_owned());
        }
        status
    }
}

/// What a host makes of a release.
#[doc(hidden)]
pub trait Taker: Send + 'static {
    /// Changes `running` as far as `main` and its `overlays` load, and says which do not.
    fn take(
        &mut self,
        main: &Published,
        overlays: &[Published],
        running: &mut Release,
    ) -> Vec<Refusal>;

    /// What each version has served since the last call.
    fn served(&mut self) -> Vec<(Version, Counts)> {
        Vec::new()
    }
}

struct Following<T> {
    follow: Follow,
    client: Client,
    models: Folder,
    taker: T,
    running: Release,
    saved: Release,
    refused: Vec<Refusal>,
    status: Arc<Lock<Status>>,
}

impl Follow {
    /// Finds the models that have been downloaded.
    #[doc(hidden)]
    pub fn models(&self) -> Models {
        let folder = Folder::beside(&self.file);
        Arc::new(move |checksum| folder.read(checksum))
    }

    /// Has `taker` take the saved release or, failing that, the workbench's or the host's own.
    #[doc(hidden)]
    pub fn start(self, taker: impl Taker) -> Result<Follower, FollowError> {
        let mut following = Following {
            client: Client::new(&self).map_err(FollowError)?,
            models: Folder::beside(&self.file),
            follow: self,
            taker,
            running: Release::default(),
            saved: Release::default(),
            refused: Vec::new(),
            status: Arc::default(),
        };
        following.find_first_version()?;
        let status = Arc::clone(&following.status);
        let work = move |owner: Receiver<()>| {
            while owner.recv_timeout(following.follow.interval) == Err(RecvTimeoutError::Timeout) {
                let trouble = following.ask().err();
                following.tell(trouble);
            }
        };
        let thread = Thread::spawn("dsvm-follow", work);
        let thread = thread.map_err(|error| FollowError(error.to_string()))?;
        Ok(Follower { status, thread })
    }
}

impl<T: Taker> Following<T> {
    fn find_first_version(&mut self) -> Result<(), FollowError> {
        let mut troubles = Vec::new();
        match kept::read(&self.follow.file) {
            Ok(saved) => {
                self.take(&saved);
                self.saved = saved;
            }
            Err(trouble) => troubles.push(trouble),
        }
        if !self.has_version() {
            troubles.extend(self.ask().err());
        }
        if let Some(source) = self.follow.built_in.take().filter(|_| !self.has_version()) {
            let (name, refused) = (self.follow.name.clone(), std::mem::take(&mut self.refused));
            let own = Published::new(name, 0, source);
            self.take(&Release { published: vec![own] });
            self.refused.extend(refused);
        }
        if self.has_version() {
            self.tell((!troubles.is_empty()).then(|| troubles.join("\n")));
            return Ok(());
        }
        let reasons = troubles.into_iter().chain(self.refused.drain(..).map(|it| it.reason));
        let reasons = reasons.collect::<Vec<_>>().join("\n");
        Err(FollowError(format!("no version of `{}` can be run: {reasons}", self.follow.name)))
    }

    fn has_version(&self) -> bool {
        !self.running.published.is_empty()
    }

    fn take(&mut self, release: &Release) {
        let Some((main, overlays)) = release.published.split_first() else { return };
        if main.name != self.follow.name {
            return;
        }
        let take = AssertUnwindSafe(|| self.taker.take(main, overlays, &mut self.running));
        // A function of the host's may run in there, and must not end the following.
        self.refused =
            panic::catch_unwind(take).unwrap_or_else(|_| vec![main.refusal("loading panicked")]);
        for Refusal { reason, .. } in &mut self.refused {
            reason.truncate(reason.floor_char_boundary(LONGEST_REASON));
        }
    }

    fn ask(&mut self) -> Result<(), String> {
        // If the workbench is out of reach these are lost, and never counted late or twice.
        let served = self.taker.served();
        let fetched = self.client.fetch(&self.follow.name)?;
        let downloading = fetched.map_or(Ok(()), |release| self.download_and_take(&release));
        let saving = self.save();
        self.client.report(&Report {
            host: self.follow.host.clone(),
            follows: self.follow.name.clone(),
            running: self.running.published.iter().map(Published::id).collect(),
            refused: self.refused.clone(),
            edition: Edition::CURRENT,
            served,
        })?;
        downloading.and(saving)
    }

    /// A model that cannot be had holds up no version that does without it, such as a rollback.
    fn download_and_take(&mut self, release: &Release) -> Result<(), String> {
        let outcomes =
            self.models.lacking(release).map(|model| self.models.download(&self.client, model));
        let outcome = Vec::from_iter(outcomes).into_iter().collect();
        self.take(release);
        if self.models.lacking(release).next().is_some() {
            self.client.forget_release();
        }
        self.models.keep_only(&[release, &self.running, &self.saved]);
        outcome
    }

    fn save(&mut self) -> Result<(), String> {
        let is_published = self.running.published.first().is_some_and(|main| main.version > 0);
        if is_published && self.running != self.saved {
            kept::write(&self.follow.file, &self.running)?;
            self.saved.clone_from(&self.running);
        }
        Ok(())
    }

    fn tell(&mut self, trouble: Option<String>) {
        let running = self.running.published.iter().map(Published::id).collect();
        let status = Status { running, refused: self.refused.clone(), trouble };
        let mut shared = self.status.lock();
        let has_changed = std::mem::replace(&mut *shared, status.clone()) != status;
        drop(shared);
        if let Some(observer) = self.follow.observer.as_mut().filter(|_| has_changed) {
            _ = panic::catch_unwind(AssertUnwindSafe(|| observer(&status)));
        }
    }
}
