//! Names in the script. They follow the formulas', so that two versions of it can be compared.
//!
//! All start with `_`, which no function that formulas call does. Only letters and digits of the
//! user's names get into them.

use foldhash::{HashMap, HashSet};

use crate::Schema;
use crate::graph::{Graph, NodeId, Op};

const LONGEST: usize = 40;

pub struct Names<'a> {
    schema: &'a Schema,
    graph: &'a Graph,
    given: HashMap<NodeId, String>,
    taken: HashSet<String>,
    /// The last number that has told apart two names of one stem.
    numbers: HashMap<String, usize>,
}

impl<'a> Names<'a> {
    pub fn new(schema: &'a Schema, graph: &'a Graph) -> Names<'a> {
        let taken = ["_i", "_frame", "_Item", "_Text", "__builtin"]
            .map(str::to_owned)
            .into_iter()
            .collect();
        Names { schema, graph, given: HashMap::default(), taken, numbers: HashMap::default() }
    }

    /// Two underscores in a row are left to mark what belongs to a name, such as its column.
    pub fn of(&mut self, id: NodeId) -> String {
        if let Some(name) = self.given.get(&id) {
            return name.clone();
        }
        let (stem, suffix) = match self.graph[id].op {
            Op::Input(input) => (self.schema.input(input).name(), ""),
            Op::IsMissing(input) => (self.schema.input(input).name(), "_is_missing"),
            _ => (self.graph.formula_of(id), ""),
        };
        let words = stem
            .split(|it: char| it == '_' || !unicode_ident::is_xid_continue(it))
            .filter(|it| !it.is_empty());
        let stem: String =
            words.flat_map(|word| ['_'].into_iter().chain(word.chars())).take(LONGEST).collect();
        let stem = format!(
            "_{}{suffix}",
            Some(stem.trim_matches('_')).filter(|it| !it.is_empty()).unwrap_or("value")
        );
        let (mut name, number) = (stem.clone(), self.numbers.entry(stem.clone()).or_insert(1));
        while !self.taken.insert(name.clone()) {
            *number += 1;
            name = format!("{stem}_{number}");
        }
        self.given.insert(id, name.clone());
        name
    }
}
