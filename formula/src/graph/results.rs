//! The columns that a run leaves for the scorer.

use super::{Graph, Lowered, NodeId, Site, Term};
use crate::source::Parsed;

#[derive(Clone)]
pub struct Results {
    pub outputs: Vec<OutputColumns>,
    /// Unless no item can be.
    pub dropped: Option<NodeId>,
    /// Each item's [`Fault`](super::Fault), if there can be one.
    pub faults: Option<NodeId>,
}

#[derive(Clone)]
pub struct OutputColumns {
    pub values: NodeId,
    /// Unless it is never missing.
    pub missing: Option<NodeId>,
    /// For an integer that a double may not hold.
    pub residuals: Option<NodeId>,
}

impl Results {
    pub fn of(parsed: &Parsed, lowered: &mut Lowered) -> Results {
        let (graph, dropped) = (&mut lowered.graph, lowered.dropped);
        let [nan, always] = [graph.number(f64::NAN), graph.flag(true)];
        let unless_never =
            |graph: &mut Graph, flag| (graph.bits(flag) != Some(0)).then(|| graph.column(flag));
        let outputs = parsed.outputs.iter().map(|id| {
            (graph.origin, graph.site) = (*id, Site::of(&parsed.formula(*id).name));
            let term = lowered.formulas[id];
            let (values, residuals) = graph.with_residual(term);
            let missing = graph.select(dropped, always, term.missing);
            let if_kept = |graph: &mut Graph, node| {
                let node = graph.select(dropped, nan, node);
                graph.column(node)
            };
            OutputColumns {
                values: if_kept(graph, values),
                missing: unless_never(graph, missing),
                residuals: residuals.map(|residuals| if_kept(graph, residuals)),
            }
        });
        let mut results = Results {
            outputs: outputs.collect(),
            dropped: unless_never(graph, dropped),
            faults: None,
        };
        if !lowered.model_calls.is_empty() {
            let gated = graph.gate_models(&results.columns());
            let terms = lowered
                .formulas
                .values_mut()
                .chain(lowered.batch_calls.iter_mut().map(|it| &mut it.2));
            let nodes = terms
                .flat_map(Term::nodes_mut)
                .chain(lowered.model_calls.iter_mut().map(|it| &mut it.2));
            nodes
                .chain(results.roles().map(|it| it.1))
                .for_each(|node| *node = gated[node.index()]);
        }
        Results { faults: graph.faults(&results.columns()), ..results }
    }

    /// Each column, after a number that says what it is for in any version.
    pub fn roles(&mut self) -> impl Iterator<Item = (usize, &mut NodeId)> {
        let of_outputs = self
            .outputs
            .iter_mut()
            .flat_map(|it| [Some(&mut it.values), it.missing.as_mut(), it.residuals.as_mut()]);
        let all = [self.dropped.as_mut(), self.faults.as_mut()].into_iter().chain(of_outputs);
        all.enumerate().filter_map(|(role, column)| Some((role, column?)))
    }

    pub fn columns(&self) -> Vec<NodeId> {
        let of_outputs =
            self.outputs.iter().flat_map(|it| [Some(it.values), it.missing, it.residuals]);
        of_outputs.chain([self.dropped, self.faults]).flatten().collect()
    }
}
