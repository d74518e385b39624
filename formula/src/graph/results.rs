//! The columns that a run leaves for the scorer.

use super::{Lowered, NodeId};
use crate::source::Parsed;

pub struct Results {
    pub outputs: Vec<OutputColumns>,
    /// Each item's [`Fault`](super::Fault), if there can be one.
    pub faults: Option<NodeId>,
}

pub struct OutputColumns {
    pub values: NodeId,
    /// Unless it is never missing.
    pub missing: Option<NodeId>,
    /// For an integer that a double may not hold.
    pub residuals: Option<NodeId>,
}

impl Results {
    pub fn of(parsed: &Parsed, lowered: &mut Lowered) -> Results {
        let graph = &mut lowered.graph;
        let outputs = parsed.outputs.iter().map(|id| {
            graph.origin = *id;
            let term = lowered.formulas[id];
            let (values, residuals) = graph.with_residual(term);
            OutputColumns {
                values: graph.column(values),
                missing: (graph.bits(term.missing) != Some(0)).then(|| graph.column(term.missing)),
                residuals: residuals.map(|residuals| graph.column(residuals)),
            }
        });
        let results = Results { outputs: outputs.collect(), faults: None };
        Results { faults: graph.faults(&results.columns()), ..results }
    }

    pub fn columns(&self) -> Vec<NodeId> {
        let of_outputs =
            self.outputs.iter().flat_map(|it| [Some(it.values), it.missing, it.residuals]);
        of_outputs.chain([self.faults]).flatten().collect()
    }
}
