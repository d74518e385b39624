//! One graph for several versions of the same formulas.
//!
//! Each version is lowered alone, and its nodes are then matched with those that are already here, by
//! their [`Site`] and their operation. Where versions give a node different operands, an [`Op::Choice`]
//! stands between. A version's [`Path`] says which operand it takes at each, and which nodes it runs.
//!
//! Invariant: following a path gives back its version's own graph, node for node. Matching well or badly
//! changes only how much is shared, and no version ever runs another's nodes.

mod finishing;

use foldhash::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};

use super::{CollectionId, Declared, Graph, Kind, Node, NodeId, Op, Results, Site};
use crate::source::FormulaId;

/// Nodes have the same audience if just the same versions need them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Audience(u32);

/// One version's way through a graph.
#[derive(Clone)]
pub struct Path {
    pub results: Results,
    /// The position of its operand at each choice.
    taken: Vec<u32>,
    /// For each audience.
    is_among: Vec<bool>,
}

impl Path {
    /// Through a graph that is one version's alone.
    pub fn whole(results: Results) -> Path {
        Path { results, taken: Vec::new(), is_among: vec![true] }
    }

    pub fn is_among(&self, audience: Audience) -> bool {
        self.is_among[audience.0 as usize]
    }

    /// The operand that it takes at `choice`.
    pub fn operand(&self, choice: &Node) -> NodeId {
        let Op::Choice(position) = choice.op else { unreachable!("it is no choice") };
        choice.operands[self.taken[position] as usize]
    }
}

/// A graph to which versions are being added. Its nodes are in no order, and each choice has one user.
pub struct Draft {
    graph: Graph,
    by_shape: HashMap<Shape, SmallVec<[NodeId; 1]>>,
    /// For each choice, the position of each version's operand. Where that is not said, it is the first.
    taken: Vec<Vec<u32>>,
    /// The node for each of the [roles](Results::roles).
    roots: HashMap<(usize, Kind), NodeId>,
    /// Each version's, of which only the roles and kinds count.
    results: Vec<Results>,
    origins: HashMap<Box<str>, FormulaId>,
    collections: HashMap<Declared, CollectionId>,
}

/// All that two nodes must have in common to be one.
#[derive(PartialEq, Eq, Hash)]
struct Shape {
    site: Site,
    op: Op,
    kind: Kind,
    is_per_item: bool,
    is_lazy: bool,
    operands: SmallVec<[Edge; 3]>,
}

#[derive(PartialEq, Eq, Hash)]
enum Edge {
    /// Text and lazy nodes lie in no column or word from which a choice could copy them.
    To(NodeId),
    ToAny {
        kind: Kind,
        is_per_item: bool,
    },
}

impl Draft {
    pub fn new() -> Draft {
        let (by_shape, taken, roots, results, origins, collections) = Default::default();
        Draft { graph: Graph::new(), by_shape, taken, roots, results, origins, collections }
    }

    /// A draft of the versions that take `paths` through `graph`.
    pub fn of(graph: &Graph, paths: &[&Path]) -> Draft {
        let mut draft = Draft::new();
        (draft.graph.nodes, draft.graph.names) = (graph.nodes.clone(), graph.names.clone());
        draft.graph.collections.clone_from(&graph.collections);
        draft.origins = graph.names.iter().cloned().zip((0..).map(FormulaId)).collect();
        draft.collections =
            graph.collections.iter().cloned().zip((0..).map(CollectionId)).collect();
        let unshared = |draft: &mut Draft, id: NodeId| match graph[id].op {
            Op::Choice(at) => {
                draft.choice(graph[id].clone(), paths.iter().map(|it| it.taken[at]).collect())
            }
            _ => id,
        };
        for id in graph.ids().filter(|&id| !matches!(graph[id].op, Op::Choice(_))) {
            let operands = graph[id].operands.iter().map(|&it| unshared(&mut draft, it)).collect();
            draft.graph.nodes[id.index()].operands = operands;
            draft.by_shape.entry(draft.shape(&graph[id])).or_default().push(id);
        }
        for path in paths {
            let mut results = path.results.clone();
            for (role, &mut id) in results.roles() {
                if !draft.roots.contains_key(&(role, graph[id].kind)) {
                    let root = unshared(&mut draft, id);
                    draft.roots.insert((role, graph[id].kind), root);
                }
            }
            draft.results.push(results);
        }
        draft
    }

    /// How many nodes it has, choices aside.
    pub fn len(&self) -> usize {
        self.graph.len() - self.taken.len()
    }

    /// Adds a version, whose lazy nodes have been marked.
    pub fn add(&mut self, own: &Graph, mut results: Results) {
        let mut is_needed = vec![false; own.len()];
        results.roles().for_each(|(_, id)| is_needed[id.index()] = true);
        for id in own.ids().rev() {
            if is_needed[id.index()] {
                own[id].operands.iter().for_each(|it| is_needed[it.index()] = true);
            }
        }

        let collections: Vec<_> = own.collections.iter().map(|it| self.collection(it)).collect();
        let (mut matches, mut used) = (vec![NodeId(0); own.len()], HashSet::default());
        for id in own.ids().filter(|id| is_needed[id.index()]) {
            let mut node = own[id].clone();
            node.operands.iter_mut().for_each(|it| *it = matches[it.index()]);
            if let Op::Native(native) = &mut node.op {
                native.collections_mut().iter_mut().for_each(|it| *it = collections[it.0]);
            }
            let shape = self.shape(&node);
            let known = self.by_shape.get(&shape).and_then(|all| {
                all.iter().copied().find(|it| node.operands.is_empty() || !used.contains(it))
            });
            matches[id.index()] = match known {
                Some(shared) => {
                    for (at, &operand) in node.operands.iter().enumerate() {
                        let joined = self.join(self.graph[shared].operands[at], operand);
                        self.graph.nodes[shared.index()].operands[at] = joined;
                    }
                    shared
                }
                None => {
                    node.origin = self.origin(own.formula_of(id));
                    self.insert(shape, node)
                }
            };
            used.insert(matches[id.index()]);
        }
        for (role, id) in results.roles() {
            let key = (role, own[*id].kind);
            *id = matches[id.index()];
            let root = self.roots.get(&key).copied().map_or(*id, |root| self.join(root, *id));
            self.roots.insert(key, root);
        }
        self.results.push(results);
    }

    fn shape(&self, node: &Node) -> Shape {
        let edge = |&id: &NodeId| match self.graph[id] {
            Node { is_lazy: true, .. } | Node { kind: Kind::Text, .. } => Edge::To(id),
            Node { kind, is_per_item, .. } => Edge::ToAny { kind, is_per_item },
        };
        let mut operands: SmallVec<_> = node.operands.iter().map(edge).collect();
        // A copy of an input is the same wherever it is wanted.
        let copied =
            node.operands.first().filter(|&&it| node.op == Op::Spread && self.is_input_column(it));
        copied.inspect(|&&input| operands = smallvec![Edge::To(input)]);
        let site = if node.is_leaf() || copied.is_some() { Site::default() } else { node.site };
        let Node { kind, is_per_item, is_lazy, .. } = *node;
        Shape { site, op: node.op.clone(), kind, is_per_item, is_lazy, operands }
    }

    fn is_input_column(&self, id: NodeId) -> bool {
        self.graph[id].is_leaf() && self.graph[id].is_per_item
    }

    /// What stands for `earlier` in the earlier versions, and for `wanted` in the one that is being added.
    fn join(&mut self, earlier: NodeId, wanted: NodeId) -> NodeId {
        if earlier == wanted {
            return earlier;
        }
        let (choice, wanted) = match self.graph[earlier].op {
            Op::Choice(_) => (earlier, self.copyable(wanted)),
            _ => {
                let operands = smallvec![self.copyable(earlier)];
                (
                    self.choice(Node { operands, ..self.graph[earlier].clone() }, Vec::new()),
                    self.copyable(wanted),
                )
            }
        };
        let Node { op: Op::Choice(at), operands, .. } = &mut self.graph.nodes[choice.index()]
        else {
            unreachable!("it has just been made one")
        };
        let position = operands.iter().position(|&it| it == wanted).unwrap_or_else(|| {
            operands.push(wanted);
            operands.len() - 1
        });
        self.taken[*at].resize(self.results.len(), 0);
        self.taken[*at].push(position as u32);
        choice
    }

    /// A choice copies from the scorer's own columns, so one of the host's is first read into such.
    fn copyable(&mut self, id: NodeId) -> NodeId {
        if !self.is_input_column(id) {
            return id;
        }
        let copy = Node { op: Op::Spread, operands: smallvec![id], ..self.graph[id].clone() };
        let shape = self.shape(&copy);
        self.by_shape.get(&shape).map(|all| all[0]).unwrap_or_else(|| self.insert(shape, copy))
    }

    fn choice(&mut self, node: Node, taken: Vec<u32>) -> NodeId {
        self.taken.push(taken);
        self.push(Node { op: Op::Choice(self.taken.len() - 1), ..node })
    }

    fn insert(&mut self, shape: Shape, node: Node) -> NodeId {
        let id = self.push(node);
        self.by_shape.entry(shape).or_default().push(id);
        id
    }

    fn push(&mut self, node: Node) -> NodeId {
        self.graph.nodes.push(node);
        NodeId(self.graph.len() as u32 - 1)
    }

    fn origin(&mut self, name: &str) -> FormulaId {
        *self.origins.entry(name.into()).or_insert_with(|| {
            self.graph.names.push(name.into());
            FormulaId(self.graph.names.len() - 1)
        })
    }

    fn collection(&mut self, declared: &Declared) -> CollectionId {
        *self.collections.entry(declared.clone()).or_insert_with(|| {
            self.graph.collections.push(declared.clone());
            CollectionId(self.graph.collections.len() - 1)
        })
    }
}
