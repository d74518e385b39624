//! How many jobs of one kind run at once.

use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::error::{Error, Outcome};

/// Compiling takes memory in step with the text, so jobs of more bytes than this go one at a time.
const LARGE: usize = 256 << 10;

const MOST_WAITING: usize = 32;
const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub struct Lane {
    /// For the jobs that run and those that wait.
    admitted: Semaphore,
    running: Semaphore,
    running_large: Semaphore,
    refusal: &'static str,
}

/// A job may run while it holds this.
pub struct Place<'a> {
    _permits: Vec<SemaphorePermit<'a>>,
}

impl Lane {
    pub fn with_queue(running: usize, refusal: &'static str) -> Lane {
        let lane = Lane::without_queue(running, refusal);
        lane.admitted.add_permits(MOST_WAITING);
        lane
    }

    pub fn without_queue(running: usize, refusal: &'static str) -> Lane {
        Lane {
            admitted: Semaphore::new(running),
            running: Semaphore::new(running),
            running_large: Semaphore::new(1),
            refusal,
        }
    }

    /// Waits for the turn of a job of so many `bytes`.
    pub async fn enter(&self, bytes: usize) -> Outcome<Place<'_>> {
        let turn = async {
            let mut permits = vec![self.admitted.try_acquire().ok()?];
            if bytes > LARGE {
                permits.push(self.running_large.acquire().await.ok()?);
            }
            permits.push(self.running.acquire().await.ok()?);
            Some(Place { _permits: permits })
        };
        let place = tokio::time::timeout(LONGEST_WAIT, turn).await.ok().flatten();
        place.ok_or_else(|| Error::Busy(self.refusal.to_owned()))
    }
}
