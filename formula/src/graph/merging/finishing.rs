//! A draft as a graph in order, with only what its versions need.

use foldhash::HashMap;

use super::{Audience, Draft, Path};
use crate::graph::{CollectionId, Graph, Node, NodeId, Op};
use crate::source::FormulaId;

/// Who needs the nodes of a draft, found by partition refinement: each version splits every class.
struct Classes {
    /// Class 0 is of those that no version needs.
    audiences: Vec<u32>,
    /// Choices are of one class if every version that comes to them takes the same node.
    choices: Vec<u32>,
    /// For each version, the nodes that it needs.
    needed: Vec<Vec<NodeId>>,
    /// For each choice, whether some version takes each operand.
    is_taken: Vec<Vec<bool>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    NotYet,
    Open,
    Done,
}

/// Numbers things in the order in which they are first seen.
fn number<T: Eq + std::hash::Hash>(numbers: &mut HashMap<T, usize>, thing: T) -> (usize, bool) {
    let next = numbers.len();
    let number = *numbers.entry(thing).or_insert(next);
    (number, number == next)
}

impl Draft {
    /// The graph, and each version's path. None if the versions together make a cycle.
    pub fn finish(mut self) -> Option<(Graph, Vec<Path>)> {
        for results in &mut self.results {
            results.roles().for_each(|(role, id)| *id = self.roots[&(role, self.graph[*id].kind)]);
        }
        let classes = self.classes();
        let (mut graph, mut new_ids) = (Graph::new(), vec![NodeId(0); self.graph.len()]);
        let (mut audiences, mut origins, mut collections) = Default::default();
        // A node of the draft for each choice of the graph, and the graph's node for each class of them.
        let (mut choices, mut of_class) = (Vec::new(), HashMap::default());
        for id in self.in_order(&classes)? {
            let operands = self.live_operands(id, &classes).map(|it| new_ids[it.index()]).collect();
            let mut node = Node { operands, ..self.graph[id].clone() };
            let new_id = NodeId(graph.len() as u32);
            new_ids[id.index()] = match node.op {
                Op::Choice(_) if node.operands.len() == 1 => node.operands[0],
                Op::Choice(at) => *of_class.entry(classes.choices[at]).or_insert(new_id),
                _ => new_id,
            };
            if new_ids[id.index()] != new_id {
                continue;
            }
            match &mut node.op {
                Op::Choice(at) => {
                    *at = choices.len();
                    choices.push((id, new_id));
                }
                Op::Native(native) => {
                    for collection in native.collections_mut() {
                        let (position, is_new) = number(&mut collections, *collection);
                        graph
                            .collections
                            .extend(is_new.then(|| self.graph.declared(*collection).clone()));
                        *collection = CollectionId(position);
                    }
                }
                _ => {}
            }
            let (origin, is_new) = number(&mut origins, node.origin);
            graph.names.extend(is_new.then(|| self.graph.formula_of(id).into()));
            node.origin = FormulaId(origin);
            node.audience =
                Audience(number(&mut audiences, classes.audiences[id.index()]).0 as u32);
            graph.nodes.push(node);
        }

        let path = |(version, needed): (usize, &Vec<NodeId>)| {
            let mut results = self.results[version].clone();
            results.roles().for_each(|(_, id)| *id = new_ids[id.index()]);
            let position = |&(old, new): &(NodeId, NodeId)| {
                let taken = new_ids[self.taken_operand(old, version).1.index()];
                graph[new].operands.iter().position(|&it| it == taken).unwrap_or(0) as u32
            };
            let mut is_among = vec![false; audiences.len()];
            needed
                .iter()
                .filter_map(|id| audiences.get(&classes.audiences[id.index()]))
                .for_each(|&at| is_among[at] = true);
            Path { results, taken: choices.iter().map(position).collect(), is_among }
        };
        let paths = classes.needed.iter().enumerate().map(path).collect();
        Some((graph, paths))
    }

    /// The position of the operand that `version` takes at `choice`, and that operand.
    fn taken_operand(&self, choice: NodeId, version: usize) -> (usize, NodeId) {
        let Op::Choice(at) = self.graph[choice].op else { unreachable!("it is no choice") };
        let position = self.taken[at].get(version).map_or(0, |&it| it as usize);
        (position, self.graph[choice].operands[position])
    }

    fn classes(&self) -> Classes {
        let mut classes = Classes {
            audiences: vec![0; self.graph.len()],
            choices: vec![0; self.taken.len()],
            needed: Vec::new(),
            is_taken: vec![Vec::new(); self.taken.len()],
        };
        let (mut seen_by, mut last_class) = (vec![usize::MAX; self.graph.len()], 0);
        for (version, results) in self.results.iter().enumerate() {
            let mut parts = HashMap::default();
            let mut split = |class: &mut u32, by: Option<NodeId>| {
                *class = *parts.entry((*class, by)).or_insert_with(|| {
                    last_class += 1;
                    last_class
                });
            };
            let (mut pending, mut needed) = (results.columns(), Vec::new());
            while let Some(id) = pending.pop() {
                if std::mem::replace(&mut seen_by[id.index()], version) == version {
                    continue;
                }
                needed.push(id);
                split(&mut classes.audiences[id.index()], None);
                if let Op::Choice(at) = self.graph[id].op {
                    let (position, operand) = self.taken_operand(id, version);
                    split(&mut classes.choices[at], Some(operand));
                    classes.is_taken[at].resize(self.graph[id].operands.len(), false);
                    classes.is_taken[at][position] = true;
                    pending.push(operand);
                } else {
                    pending.extend(&self.graph[id].operands);
                }
            }
            classes.needed.push(needed);
        }
        classes
    }

    fn live_operands(&self, id: NodeId, classes: &Classes) -> impl Iterator<Item = NodeId> {
        let is_live = move |position: usize| match self.graph[id].op {
            Op::Choice(at) => classes.is_taken[at][position],
            _ => true,
        };
        self.graph[id].operands.iter().enumerate().filter(move |it| is_live(it.0)).map(|it| *it.1)
    }

    /// The needed nodes, each after its operands and otherwise as they came.
    fn in_order(&self, classes: &Classes) -> Option<Vec<NodeId>> {
        let (mut order, mut visits) = (Vec::new(), vec![Visit::NotYet; self.graph.len()]);
        for root in self.graph.ids().filter(|id| classes.audiences[id.index()] != 0) {
            let (mut path, mut next) = (Vec::new(), Some(root));
            loop {
                match next.map(|id| (id, visits[id.index()])) {
                    Some((id, Visit::NotYet)) => {
                        visits[id.index()] = Visit::Open;
                        path.push((id, self.live_operands(id, classes)));
                    }
                    Some((_, Visit::Open)) => return None,
                    Some((_, Visit::Done)) => {}
                    None => {
                        let (id, _) = path.pop()?;
                        visits[id.index()] = Visit::Done;
                        order.push(id);
                    }
                }
                let Some((_, operands)) = path.last_mut() else { break };
                next = operands.next();
            }
        }
        Some(order)
    }
}
