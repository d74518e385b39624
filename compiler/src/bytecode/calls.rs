//! Which functions lead to which.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::{Function, FunctionId, ImportId, Instr, Instructions, Module, Pc};

/// The calls between a module's functions.
pub struct CallGraph {
    /// For each function, the callee of each of its calls, in order.
    pub callees: Vec<Vec<FunctionId>>,
    /// The sets of functions that all lead to each other. Each comes after those that it calls.
    pub groups: Vec<Vec<FunctionId>>,
}

impl CallGraph {
    /// That of `module`.
    pub fn new(module: &Module) -> CallGraph {
        let callees: Vec<Vec<_>> =
            module.functions.iter().map(|it| callees(it).collect()).collect();
        let mut graph = DiGraph::<FunctionId, ()>::new();
        let nodes: Vec<_> = module.function_ids().map(|id| graph.add_node(id)).collect();
        for (&caller, callees) in nodes.iter().zip(&callees) {
            for callee in callees {
                graph.add_edge(caller, nodes[callee.index()], ());
            }
        }
        let groups = kosaraju_scc(&graph).into_iter();
        let groups = groups.map(|group| group.into_iter().map(|node| graph[node]).collect());
        CallGraph { callees, groups: groups.collect() }
    }

    /// For each function, whether `holds` is true of it or of one that it leads to.
    pub fn reaches(&self, holds: impl Fn(FunctionId) -> bool) -> Vec<bool> {
        let mut reaches = vec![false; self.callees.len()];
        for group in &self.groups {
            let is_reached = group.iter().any(|&id| {
                holds(id) || self.callees[id.index()].iter().any(|callee| reaches[callee.index()])
            });
            group.iter().for_each(|id| reaches[id.index()] = is_reached);
        }
        reaches
    }

    /// For each function, whether a call of it may lead to an import that `is_wanted`.
    pub fn reaches_import(
        &self,
        module: &Module,
        is_wanted: impl Fn(ImportId) -> bool,
    ) -> Vec<bool> {
        self.reaches(|id| {
            Instructions::new(&module.function(id).code, Pc(0)).any(
                |(_, instr)| matches!(instr, Instr::CallHost { import, .. } if is_wanted(import)),
            )
        })
    }
}

fn callees(function: &Function) -> impl Iterator<Item = FunctionId> {
    Instructions::new(&function.code, Pc(0)).filter_map(|(_, instr)| match instr {
        Instr::Call { function, .. } => Some(function),
        _ => None,
    })
}
