//! What the versions of a program share, and the switch from one to the next.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use dsvm_compiler::host::HostSignature;
use foldhash::HashMap;

use super::export::{Export, ExportKey, Request};
use super::linked::Linked;
use crate::background::Lock;
use crate::host::{Arguments, Outcome, Types};
use crate::{BindingError, Function, ReloadError, ReloadReport};

pub struct Versions {
    /// Unlike any other program's, and never zero.
    pub id: u64,
    /// Goes up whenever [`Current`] changes. Every call compares it, and takes no lock.
    epoch: AtomicU64,
    state: Lock<State>,
}

/// What instances should be running.
#[derive(Clone)]
pub struct Current {
    pub linked: Arc<Linked>,
    /// For each global, the epoch at which it last started from its initialiser. An instance keeps a
    /// value if this is as it was, however many reloads it has slept through.
    pub lineage: Arc<[u64]>,
    pub is_jit_enabled: bool,
    pub epoch: u64,
}

struct State {
    current: Current,
    last_reload: ReloadReport,
    /// A request keeps its position, even while no handle needs it.
    exports: Vec<(Request, Weak<Export>)>,
    /// The positions of the requests for each name.
    positions: HashMap<String, Vec<usize>>,
}

impl Versions {
    pub fn new(linked: Arc<Linked>) -> Versions {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let lineage = vec![1; linked.module.globals.len()].into();
        let current = Current { linked, lineage, is_jit_enabled: true, epoch: 1 };
        Versions {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            epoch: AtomicU64::new(current.epoch),
            state: Lock::new(State {
                current,
                last_reload: ReloadReport::default(),
                exports: Vec::new(),
                positions: HashMap::default(),
            }),
        }
    }

    /// Never zero.
    #[inline]
    pub fn epoch(&self) -> u64 {
        self.epoch.load(Ordering::Relaxed)
    }

    pub fn current(&self) -> Current {
        self.state.lock().current.clone()
    }

    pub fn last_reload(&self) -> ReloadReport {
        self.state.lock().last_reload.clone()
    }

    fn announce(&self, current: &mut Current) {
        if !current.is_jit_enabled {
            current.linked.translate_if_long(current.linked.module.function_ids());
        }
        current.epoch += 1;
        self.epoch.store(current.epoch, Ordering::Relaxed);
    }

    pub fn set_jit_enabled(&self, is_enabled: bool) {
        let current = &mut self.state.lock().current;
        current.is_jit_enabled = is_enabled;
        self.announce(current);
    }

    /// Makes `linked` current, unless it lacks a function that some handle names or would lose state.
    pub fn replace(&self, linked: Arc<Linked>) -> Result<(), ReloadError> {
        let mut state = self.state.lock();
        for (request, _) in state.exports.iter().filter(|(_, export)| export.strong_count() > 0) {
            request.resolve(&linked)?;
        }
        let is_held = |name: &str| {
            let positions = state.positions.get(name).into_iter().flatten();
            positions.into_iter().any(|&at| state.exports[at].1.strong_count() > 0)
        };
        let (report, kept) =
            ReloadReport::compare([&state.current.linked.module, &linked.module], is_held);
        if let Some(losses) = report.losses().filter(|_| !linked.settings.allows_state_reset) {
            return Err(ReloadError::State(losses));
        }
        let mut lineage = vec![state.current.epoch + 1; linked.module.globals.len()];
        kept.into_iter().for_each(|[from, to]| lineage[to] = state.current.lineage[from]);
        (state.current.lineage, state.last_reload) = (lineage.into(), report);
        let old = std::mem::replace(&mut state.current.linked, linked);
        self.announce(&mut state.current);
        // Dropping it drops the host's closures, which is not done under a lock.
        drop(state);
        drop(old);
        Ok(())
    }

    pub fn export(&self, request: Request) -> Result<Arc<Export>, BindingError> {
        let mut state = self.state.lock();
        request.resolve(&state.current.linked)?;
        let State { exports, positions, .. } = &mut *state;
        let of_name = positions.entry(request.name.clone()).or_default();
        let known = of_name.iter().copied().find(|&at| exports[at].0 == request);
        let index = known.unwrap_or_else(|| {
            of_name.push(exports.len());
            exports.push((request.clone(), Weak::new()));
            exports.len() - 1
        });
        let shared = &mut exports[index].1;
        let export = shared.upgrade().unwrap_or_else(|| {
            Arc::new(Export { request, key: ExportKey { index, program: self.id } })
        });
        *shared = Arc::downgrade(&export);
        Ok(export)
    }

    pub fn typed_export<A: Arguments, R: Outcome>(
        &self,
        name: &str,
    ) -> Result<Function<A, R>, BindingError> {
        let mut types = Types::default();
        let signature = HostSignature {
            params: A::script_types(&mut types),
            result: R::script_type(&mut types),
        };
        self.export(Request { identities: types.identities, ..Request::new(name, signature) })
            .map(Function::new)
    }
}
