//! Compiling a version, and giving the overlays of one base the same code.
//!
//! Short overlays form a *family*, whose graphs are [merged](Draft) and compiled as one. A newcomer has
//! all of it compiled again, unless the script turns out the same, and the members move to the new
//! code between requests. The base keeps its own code, so nothing here can slow it or fail it.

use std::sync::{Arc, Weak};

use dsvm::Diagnostics;
use dsvm::background::Lock;

use crate::Schema;
use crate::graph::{self, Draft, Graph, NodeId, Path, Results};
use crate::plan::{Plan, Script};
use crate::run::{Compiled, Route};
use crate::schema::InputId;
use crate::source::Parsed;

/// Each kernel's name in scripts, and whether it allows for missing values.
const KERNELS: [(&str, bool); 2] = [("dense", false), ("sparse", true)];

/// A family takes no more members once it has this many times the base's nodes, and this many besides.
const GROWTH: usize = 3;
const SPARE_NODES: usize = 512;

/// Where a version finds its code.
pub type Member = Lock<Arc<Route>>;

/// A version's own graph for each kernel.
pub struct Graphs {
    kernels: Vec<(Graph, Results)>,
    pub inputs: Vec<InputId>,
}

impl Graphs {
    pub fn of(parsed: &Parsed, schema: &Schema) -> Result<Graphs, Diagnostics> {
        let mut graphs = Graphs { kernels: Vec::new(), inputs: Vec::new() };
        for (_, allows_missing) in KERNELS {
            let mut lowered = graph::lower(parsed, schema, allows_missing)?;
            let mut results = Results::of(parsed, &mut lowered);
            if schema.refuses_nan && !allows_missing {
                lowered.graph.fail_on_nan(&mut results);
            }
            lowered.graph.mark_lazy(&results.columns());
            graphs.inputs = lowered.inputs.iter().map(|&(id, _)| id).collect();
            graphs.kernels.push((lowered.graph, results));
        }
        Ok(graphs)
    }

    /// Code for it alone.
    pub fn compile(self, parsed: &Parsed, schema: &Schema) -> Result<Arc<Member>, Diagnostics> {
        let alone =
            self.kernels.into_iter().map(|(graph, results)| (graph, vec![Path::whole(results)]));
        let route = routes(parsed, schema, alone.collect(), None)?.swap_remove(0);
        Ok(Arc::new(Lock::new(route)))
    }

    /// The script of the first kernel of that code.
    pub fn script(mut self, schema: &Schema) -> Script {
        let (graph, results) = self.kernels.swap_remove(0);
        Plan::new(schema, graph, [&results.columns(), &[]], KERNELS[0].0).1
    }
}

/// Compiles a graph for each kernel, and gives a route for each of the paths through them.
fn routes(
    parsed: &Parsed,
    schema: &Schema,
    graphs: Vec<(Graph, Vec<Path>)>,
    older: Option<&Compiled>,
) -> Result<Vec<Arc<Route>>, Diagnostics> {
    let (mut kernels, mut by_version) = (Vec::new(), vec![Vec::new(); graphs[0].1.len()]);
    for ((graph, paths), (name, _)) in graphs.into_iter().zip(KERNELS) {
        let results: Vec<NodeId> = paths.iter().flat_map(|path| path.results.columns()).collect();
        kernels.push(Plan::new(schema, graph, [&results, &[]], name));
        by_version.iter_mut().zip(paths).for_each(|(all, path)| all.push(path));
    }
    let compiled = Arc::new(Compiled::new(parsed, schema, kernels, older)?);
    let route = |paths| Arc::new(Route { compiled: Arc::clone(&compiled), paths });
    Ok(by_version.into_iter().map(route).collect())
}

/// The family that the next overlay of a base joins.
pub struct Family {
    most_nodes: usize,
    roll: Lock<Roll>,
}

#[derive(Default)]
struct Roll {
    members: Vec<Weak<Member>>,
    changes: u64,
}

/// A family as it would be with some newcomers.
pub struct Growth<'a> {
    family: &'a Family,
    /// How often the family had changed when this began.
    changes: u64,
    members: Vec<Arc<Member>>,
    older: Option<Arc<Compiled>>,
    drafts: [Draft; KERNELS.len()],
}

/// Why newcomers have not joined.
pub enum Setback {
    /// Another thread has changed the family meanwhile.
    Overtaken,
    /// They cannot be compiled with it.
    Misfit,
}

impl Family {
    pub fn new(base: &Graphs) -> Family {
        Family { most_nodes: GROWTH * base.kernels[0].0.len() + SPARE_NODES, roll: Lock::default() }
    }

    /// It leaves behind the members that have been dropped, and all of them if it is full.
    pub fn grow(&self) -> Growth<'_> {
        let roll = self.roll.lock();
        let mut members: Vec<_> = roll.members.iter().filter_map(Weak::upgrade).collect();
        let routes: Vec<_> = members.iter().map(|member| Arc::clone(&member.lock())).collect();
        let changes = roll.changes;
        drop(roll);

        let older = routes.first().map(|route| Arc::clone(&route.compiled));
        let older = older.filter(|compiled| compiled.plans[0].graph.len() < self.most_nodes);
        if older.is_none() {
            members.clear();
        }
        let draft = |kernel: usize| {
            let paths: Vec<_> = routes.iter().map(|route| &route.paths[kernel]).collect();
            older.as_ref().map_or_else(Draft::new, |it| Draft::of(&it.plans[kernel].graph, &paths))
        };
        Growth { family: self, changes, members, drafts: std::array::from_fn(draft), older }
    }
}

impl Growth<'_> {
    pub fn is_full(&self) -> bool {
        self.drafts[0].len() >= self.family.most_nodes
    }

    pub fn add(&mut self, newcomer: Graphs) {
        let kernels = self.drafts.iter_mut().zip(newcomer.kernels);
        kernels.for_each(|(draft, (graph, results))| draft.add(&graph, results));
    }

    /// Compiles it, moves the members to the new code, and gives the newcomers theirs.
    pub fn finish(self, base: &Parsed, schema: &Schema) -> Result<Vec<Arc<Member>>, Setback> {
        let graphs = self.drafts.into_iter().map(Draft::finish).collect::<Option<_>>();
        let routes = graphs.and_then(|it| routes(base, schema, it, self.older.as_deref()).ok());
        let mut routes = routes.ok_or(Setback::Misfit)?;
        let newcomers: Vec<_> =
            routes.drain(self.members.len()..).map(|route| Arc::new(Lock::new(route))).collect();

        // No code is freed under the lock, as that may drop the host's closures.
        let mut roll = self.family.roll.lock();
        let is_current = roll.changes == self.changes;
        if is_current {
            self.members
                .iter()
                .zip(&mut routes)
                .for_each(|(member, route)| std::mem::swap(&mut *member.lock(), route));
            roll.members = self.members.iter().chain(&newcomers).map(Arc::downgrade).collect();
            roll.changes += 1;
        }
        drop(roll);
        if is_current { Ok(newcomers) } else { Err(Setback::Overtaken) }
    }
}
