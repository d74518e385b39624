use std::sync::Arc;

use crate::machine::{HandleGeneration, StopSignal};

/// Stops an [`Instance`](crate::Instance) from any thread.
///
/// ```
/// # use dsvm::{Engine, ErrorKind, Instance};
/// let program = Engine::new().compile("a.ds", "void spin() { for (;;) {} }")?;
/// let mut instance = Instance::new(&program)?;
/// let handle = instance.stop_handle();
/// std::thread::spawn(move || handle.stop());
///
/// let error = instance.call(&program.function::<(), ()>("spin")?, ()).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Stopped);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct StopHandle {
    signal: Arc<StopSignal>,
    generation: HandleGeneration,
}

impl StopHandle {
    pub(super) fn new(signal: &Arc<StopSignal>) -> StopHandle {
        StopHandle { signal: Arc::clone(signal), generation: signal.new_handle() }
    }

    /// Makes the running call fail with [`Stopped`](crate::ErrorKind::Stopped). A request that comes
    /// too late for its call does not reach the next one.
    ///
    /// If no call has begun since the handle was made, the request cannot be late, and waits for the
    /// first. So with a new handle for each call, no request is too early either.
    pub fn stop(&self) {
        self.signal.request(self.generation);
    }

    /// Withdraws a request that is waiting for a call to begin.
    pub fn withdraw(&self) {
        self.signal.withdraw();
    }
}
