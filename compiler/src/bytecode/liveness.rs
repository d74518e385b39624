//! Which registers are live while a function waits for a call.
//!
//! The collector takes only those for roots, so a value that will not be read again keeps nothing
//! alive. This is the usual backward dataflow analysis, repeated until the loops add nothing.

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use super::{Function, Instr, Instructions, Module, Pc, Reg};
use crate::scalar::Class;

/// The most instructions times registers that are analysed: a few milliseconds of work.
const LARGEST_ANALYSIS: usize = 1 << 28;

/// The live registers at each call of one function.
#[derive(Debug)]
pub struct LiveAtCalls(HashMap<Pc, FixedBitSet>);

impl LiveAtCalls {
    /// Analyses `function`, which must be verified. In a huge one, every register counts as live.
    pub fn of(module: &Module, function: &Function) -> LiveAtCalls {
        let mut analysis =
            Analysis { module, function, labels: HashMap::default(), calls: HashMap::default() };
        if function.code.len() * function.register_count as usize <= LARGEST_ANALYSIS {
            let body: Vec<_> = Instructions::new(&function.code, Pc(0)).collect();
            let handlers = function.handlers.iter().filter_map(|&(_, handler)| handler);
            let targets = body.iter().flat_map(|(_, instr)| instr.targets()).copied();
            analysis.labels =
                targets.chain(handlers).map(|label| (label, FixedBitSet::new())).collect();
            while analysis.pass(&body) {}
        }
        LiveAtCalls(analysis.calls)
    }

    /// The registers that may hold an address, and are needed during or after the call at `pc`.
    pub fn addresses(&self, function: &Function, pc: Pc) -> Vec<Reg> {
        let may_be_address = |reg: &Reg| {
            function.variables.get(reg.index()).is_none_or(|&class| class == Class::Ptr)
        };
        match self.0.get(&pc) {
            Some(live) => {
                live.ones().map(|index| Reg(index as u32)).filter(may_be_address).collect()
            }
            None => (0..function.register_count).map(Reg).filter(may_be_address).collect(),
        }
    }
}

struct Analysis<'a> {
    module: &'a Module,
    function: &'a Function,
    /// What is live at each target of a jump, and at each handler.
    labels: HashMap<Pc, FixedBitSet>,
    calls: HashMap<Pc, FixedBitSet>,
}

impl Analysis<'_> {
    /// Goes through `body` once, backwards. Returns whether more is now live at some label.
    fn pass(&mut self, body: &[(Pc, Instr)]) -> bool {
        let mut live = FixedBitSet::with_capacity(self.function.register_count as usize);
        let mut has_changed = false;
        for (pc, instr) in body.iter().rev() {
            if !instr.falls_through() {
                live.clear();
            }
            instr.targets().iter().for_each(|target| live.union_with(&self.labels[target]));
            instr.destinations().for_each(|written| live.remove(written.index()));
            if let Instr::Call { window, .. } | Instr::CallHost { window, .. } = instr {
                live.remove_range(window.index()..);
            }
            if let Some(handler) = self.function.handler_at(*pc).filter(|_| instr.can_fail()) {
                live.union_with(&self.labels[&handler]);
            }
            // A script function keeps its own arguments alive, and an import does not.
            if let Instr::Call { .. } = instr {
                self.calls.insert(*pc, live.clone());
            }
            instr.for_each_source(self.module, |first, count| {
                live.insert_range(first.index()..first.index() + count)
            });
            if let Instr::CallHost { .. } = instr {
                self.calls.insert(*pc, live.clone());
            }
            if let Some(at_label) = self.labels.get_mut(pc).filter(|known| **known != live) {
                at_label.clone_from(&live);
                has_changed = true;
            }
        }
        has_changed
    }
}
