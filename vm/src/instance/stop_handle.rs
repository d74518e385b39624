use std::sync::Arc;

use crate::machine::StopSignal;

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
pub struct StopHandle(pub(super) Arc<StopSignal>);

impl StopHandle {
    /// Makes the running call fail with [`Stopped`](crate::ErrorKind::Stopped) at its next call or turn.
    /// If it ends first, or none is running, the request waits for a later call.
    pub fn stop(&self) {
        self.0.request(true);
    }

    /// Withdraws a request that has not stopped a call yet.
    pub fn withdraw(&self) {
        self.0.request(false);
    }
}
