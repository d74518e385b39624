//! Path-dependent TreeSHAP, after Lundberg, Erion and Lee, "Consistent Individualized Feature
//! Attribution for Tree Ensembles" (2018), which both libraries use.

use crate::forest::Forest;
use crate::{Items, Model};

/// Why one item has its raw score, which is the sum of all this.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contributions {
    /// The mean raw score in training.
    pub expected: f64,
    /// For each of the model's features.
    pub of_features: Vec<f64>,
}

/// One feature on the way from the root.
#[derive(Clone, Copy)]
struct Condition {
    feature: usize,
    /// The share of training rows that meet it, and whether the item does.
    share: f64,
    is_met: bool,
}

/// The distinct features on the way to a node.
#[derive(Clone)]
struct Path {
    conditions: Vec<Condition>,
    /// For each size of a subset of those, the weight of all such subsets.
    weights: Vec<f64>,
}

impl Path {
    fn extend(&mut self, condition: Condition) {
        let count = self.weights.len() as f64;
        self.weights.push(0.0);
        for size in (0..self.weights.len() - 1).rev() {
            let weight = self.weights[size] / (count + 1.0);
            self.weights[size + 1] += f64::from(condition.is_met) * weight * (size as f64 + 1.0);
            self.weights[size] = condition.share * weight * (count - size as f64);
        }
        self.conditions.push(condition);
    }

    /// The weights as they would be without `condition`, from the largest size down.
    fn without(&self, condition: Condition) -> impl Iterator<Item = f64> {
        let count = self.weights.len() - 1;
        let (mut carried, all) = (self.weights[count], count as f64 + 1.0);
        (0..count).rev().map(move |size| {
            let left_out = condition.share * (count - size) as f64 / all;
            if !condition.is_met {
                return self.weights[size] / left_out;
            }
            let weight = carried * all / (size as f64 + 1.0);
            carried = self.weights[size] - weight * left_out;
            weight
        })
    }

    fn remove(&mut self, feature: usize) -> Option<Condition> {
        let condition =
            self.conditions.remove(self.conditions.iter().position(|it| it.feature == feature)?);
        self.weights = self.without(condition).collect();
        self.weights.reverse();
        Some(condition)
    }
}

pub fn of(model: &Model, items: &impl Items, item: usize, output: usize) -> Option<Contributions> {
    let forest = Some(&model.forest).filter(|it| it.linear_leaves.is_empty())?;
    let mut keys = vec![0; forest.key_count()];
    forest.write_keys(items, item, &mut keys);
    let mut found = Contributions {
        expected: forest.base[output],
        of_features: vec![0.0; model.features.len()],
    };
    for tree in forest.trees.iter().filter(|tree| tree.output == output) {
        add_tree(forest, tree.nodes.start, &keys, &mut found);
    }
    Some(found)
}

fn add_tree(forest: &Forest, root: usize, keys: &[i64], found: &mut Contributions) {
    let mut pending = vec![(root, Path { conditions: Vec::new(), weights: vec![1.0] })];
    while let Some((node, mut path)) = pending.pop() {
        if forest.is_leaf(node) {
            let value = forest.values[node];
            found.expected += path.conditions.iter().fold(value, |part, it| part * it.share);
            for &condition in &path.conditions {
                let weight: f64 = path.without(condition).sum();
                found.of_features[condition.feature] +=
                    weight * (f64::from(condition.is_met) - condition.share) * value;
            }
            continue;
        }
        let (feature, left) =
            (forest.sources[forest.nodes[node].source()].feature, forest.nodes[node].left as usize);
        let earlier =
            path.remove(feature).unwrap_or(Condition { feature, share: 1.0, is_met: true });
        for child in [left, left + 1] {
            let share = if forest.covers[node] > 0.0 {
                forest.covers[child] / forest.covers[node]
            } else {
                0.5
            };
            let is_met = earlier.is_met && forest.next::<true>(node, keys) == child;
            // Neither the item nor any training row comes further.
            if is_met || earlier.share * share > 0.0 {
                let mut path = path.clone();
                path.extend(Condition { feature, share: earlier.share * share, is_met });
                pending.push((child, path));
            }
        }
    }
}
