//! Checks the trees that a reader finds, and lays them out as a [`Forest`].

use foldhash::HashMap;

use super::{Forest, Linear, Node, Reading, Source, Tree, ordered};
use crate::{Library, limits};

/// A node as a file has it.
pub enum Raw {
    Split(Split),
    Leaf(f64, Option<Linear>),
}

pub struct Split {
    pub feature: usize,
    pub test: Test,
    /// The file's numbers for the left and the right.
    pub children: [usize; 2],
}

/// What goes right.
pub enum Test {
    Above { bound: f64, missing_goes_right: bool, zero_is_missing: bool },
    Among(Vec<u32>),
}

pub struct Builder {
    forest: Forest,
    features: usize,
    sources: HashMap<Source, u32>,
    sets: HashMap<Box<[u32]>, usize>,
}

impl Builder {
    pub fn new(library: Library, features: usize, base: Vec<f64>) -> Builder {
        let (trees, nodes, values, covers, sources, sets, linear_leaves) = Default::default();
        let forest =
            Forest { library, base, trees, nodes, values, covers, sources, sets, linear_leaves };
        Builder { forest, features, sources: HashMap::default(), sets: HashMap::default() }
    }

    /// Adds the tree whose root is node 0 of `count`. `read` gives a node and its cover, and is not asked
    /// for those that pruning has left behind.
    pub fn tree(
        &mut self,
        output: usize,
        count: usize,
        mut read: impl FnMut(usize) -> Result<(Raw, f64), String>,
    ) -> Result<(), String> {
        if output >= self.forest.base.len() {
            return Err(format!(
                "it is for output {output}, and there are {}",
                self.forest.base.len()
            ));
        }
        let (start, mut is_reached) = (self.forest.nodes.len(), vec![false; count]);
        // Each node's number in the file and its depth, breadth first.
        let mut order = vec![(0, 0)];
        while let Some(&(number, depth)) = order.get(self.forest.nodes.len() - start) {
            match is_reached.get_mut(number).map(|it| std::mem::replace(it, true)) {
                None => return Err("a split leads to a node that is not there".to_owned()),
                Some(true) => return Err("it has a cycle, or two ways to one node".to_owned()),
                Some(false) if depth > limits::DEPTH => {
                    return Err(format!("it is more than {} splits deep", limits::DEPTH));
                }
                Some(false) => {}
            }
            let ((raw, cover), here) = (read(number)?, self.forest.nodes.len());
            let (node, value) = match raw {
                Raw::Split(Split { feature, test, children }) => {
                    let left = (start + order.len()) as u32;
                    order.extend(children.map(|child| (child, depth + 1)));
                    (self.split(feature, test, left)?, 0.0)
                }
                Raw::Leaf(value, linear) => {
                    linear
                        .iter()
                        .flat_map(|it| &it.terms)
                        .try_for_each(|term| self.check_feature(term.0))?;
                    self.forest.linear_leaves.extend(linear.map(|linear| (here, linear)));
                    (Node { threshold: i64::MAX, key: 0, left: here as u32 }, value)
                }
            };
            if !value.is_finite() {
                return Err(format!("a leaf's value is {value}"));
            }
            self.forest.nodes.push(node);
            self.forest.values.push(value);
            self.forest.covers.push(cover);
        }
        self.forest.trees.push(Tree { nodes: start..self.forest.nodes.len(), output });
        Ok(())
    }

    fn check_feature(&self, feature: usize) -> Result<(), String> {
        match feature < self.features {
            true => Ok(()),
            false => Err(format!("it reads feature {feature}, and there are {}", self.features)),
        }
    }

    fn split(&mut self, feature: usize, test: Test, left: u32) -> Result<Node, String> {
        self.check_feature(feature)?;
        let (reading, threshold, missing_goes_right) = match test {
            Test::Above { bound, .. } if bound.is_nan() => {
                return Err("a threshold is NaN".to_owned());
            }
            Test::Above { bound, missing_goes_right, zero_is_missing } => {
                let reading =
                    if zero_is_missing { Reading::ZeroIsMissing } else { Reading::Number };
                (reading, ordered(bound.to_bits().cast_signed()), missing_goes_right)
            }
            Test::Among(mut set) => {
                set.sort_unstable();
                let position = *self.sets.entry(set.into()).or_insert_with_key(|set| {
                    self.forest.sets.push(set.clone());
                    self.forest.sets.len() - 1
                });
                (Reading::Category, position as i64, false)
            }
        };
        let source =
            *self.sources.entry(Source { feature, reading }).or_insert_with_key(|&source| {
                self.forest.sources.push(source);
                self.forest.sources.len() as u32 - 1
            });
        Ok(Node { threshold, key: 2 * source + u32::from(missing_goes_right), left })
    }

    pub fn finish(mut self) -> Forest {
        self.forest.nodes.shrink_to_fit();
        self.forest.values.shrink_to_fit();
        self.forest.covers.shrink_to_fit();
        self.forest
    }
}
