//! LightGBM's text: a header, the trees and the parameters, as lines of `key=value`.

use std::str::FromStr;

use serde_json::Value;

use super::{Allowance, Read, at_most, counted, number};
use crate::feature::Names;
use crate::forest::{Builder, Linear, Raw, Split, TINY, Test};
use crate::link::{Function, Link};
use crate::{Feature, Library, limits};

/// The lines of the header, or of one tree.
struct Section<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Section<'a> {
    fn of(text: &'a str) -> Result<Section<'a>, String> {
        const MOST_LINES: usize = 100;
        let lines = text.lines().map(str::trim_ascii).filter(|line| !line.is_empty());
        let lines: Vec<_> = lines
            .map(|line| line.split_once('=').unwrap_or((line, "")))
            .take(MOST_LINES + 1)
            .collect();
        at_most("lines or more in one section", lines.len(), MOST_LINES).map(|_| Section(lines))
    }

    fn find(&self, key: &str) -> Option<&'a str> {
        self.0.iter().find(|line| line.0 == key).map(|line| line.1)
    }

    fn get(&self, key: &str) -> Result<&'a str, String> {
        self.find(key).ok_or_else(|| format!("it has no `{key}`"))
    }

    fn one<T: FromStr>(&self, key: &str) -> Result<T, String> {
        number(key, self.get(key)?)
    }

    /// An empty list may be left out.
    fn list<T: FromStr>(&self, key: &str, count: usize) -> Result<Vec<T>, String> {
        let words = if count == 0 { "" } else { self.get(key)? }.split_ascii_whitespace();
        counted(key, words.map(|word| number(key, word)).collect::<Result<_, _>>()?, count)
    }
}

pub fn read(file: &[u8]) -> Read {
    let text = str::from_utf8(file).map_err(|error| format!("it is not text: {error}"))?;
    let end = memchr::memmem::find(file, b"\nend of trees");
    let (body, rest) = text.split_at(end.ok_or("it is cut short: it has no `end of trees`")?);
    let mut sections = body.split("\nTree=");
    let header = Section::of(sections.next().unwrap_or_default())?;
    if !matches!(header.get("version")?, "v3" | "v4") {
        return Err("its `version` is neither v3 nor v4".to_owned());
    }
    let count =
        at_most("features", header.one::<u32>("max_feature_idx")? as usize + 1, limits::FEATURES)?;
    let names = header
        .get("feature_names")?
        .split(' ')
        .take(count + 1)
        .map(|name| Feature::new(name.to_owned()));
    let mut features = counted("feature_names", names.collect(), count)?;
    name_categories(&mut features, rest)?;
    let outputs =
        at_most("classes", header.one("num_tree_per_iteration")?, limits::OUTPUTS)?.max(1);

    let mut builder = Builder::new(Library::LightGbm, count, vec![0.0; outputs]);
    for (at, tree) in sections.enumerate() {
        let added = Section::of(tree).and_then(|tree| add_tree(&mut builder, &tree, at % outputs));
        added.map_err(|problem| format!("in tree {at}: {problem}"))?;
    }
    let forest = builder.finish();
    let (found, listed) = (
        forest.trees.len(),
        header.find("tree_sizes").map(|it| it.split_ascii_whitespace().count()),
    );
    if found != listed.unwrap_or(found) || !found.is_multiple_of(outputs) {
        return Err(format!("it has {found} trees, which is not what its header says"));
    }
    let divisor = header.find("average_output").map_or(1, |_| (found / outputs).max(1)) as f64;
    let function = link_function(header.find("objective").unwrap_or("custom"))?;
    Ok((features, forest, Link { function, divisor }))
}

fn link_function(objective: &str) -> Result<Function, String> {
    let mut words = objective.split(' ');
    Ok(match words.next().unwrap_or_default() {
        "regression" | "regression_l1" | "huber" | "fair" | "quantile" | "mape" => {
            if words.any(|word| word == "sqrt") {
                Function::SignedSquare
            } else {
                Function::Identity
            }
        }
        "lambdarank" | "rank_xendcg" | "custom" => Function::Identity,
        "poisson" | "gamma" | "tweedie" => Function::Exponential,
        "binary" | "multiclassova" => {
            let slope = words.find_map(|word| word.strip_prefix("sigmoid:")).unwrap_or_default();
            Function::Sigmoid(number("sigmoid", slope)?)
        }
        "cross_entropy" => Function::Sigmoid(1.0),
        "cross_entropy_lambda" => Function::Softplus,
        "multiclass" => Function::Softmax,
        other => return Err(format!("the objective `{other:.40}` is not supported")),
    })
}

fn add_tree(builder: &mut Builder, tree: &Section<'_>, output: usize) -> Result<(), String> {
    let leaves = tree.one::<u32>("num_leaves")?.max(1) as usize;
    let (splits, sets) = (leaves - 1, tree.one::<u32>("num_cat")? as usize);
    let values = tree.list::<f64>("leaf_value", leaves)?;
    let features = tree.list::<usize>("split_feature", splits)?;
    let thresholds = tree.list::<f64>("threshold", splits)?;
    let decisions = tree.list::<u8>("decision_type", splits)?;
    let children = [tree.list::<i32>("left_child", splits)?, tree.list("right_child", splits)?];
    let covers = match splits {
        0 => vec![1.0],
        _ => {
            [tree.list::<f64>("internal_count", splits)?, tree.list("leaf_count", leaves)?].concat()
        }
    };
    let ends = tree.list::<usize>("cat_boundaries", if sets == 0 { 0 } else { sets + 1 })?;
    let words = tree.list::<u32>("cat_threshold", ends.last().copied().unwrap_or(0))?;
    let mut linear_leaves = linear_leaves(tree, leaves)?;

    // The leaves are numbered after the splits.
    let child = |child: i32| match usize::try_from(child) {
        Ok(split) => {
            if split < splits {
                split
            } else {
                usize::MAX
            }
        }
        Err(_) => splits + !child as usize,
    };
    let mut allowance = Allowance(words.len());
    builder.tree(output, splits + leaves, |node| {
        if let Some(leaf) = node.checked_sub(splits) {
            let linear = linear_leaves.get_mut(leaf).and_then(Option::take);
            return Ok((Raw::Leaf(values[leaf], linear), covers[node]));
        }
        let [left, right] = [child(children[0][node]), child(children[1][node])];
        let (test, children) = match (decisions[node] & 1, ends.get(thresholds[node] as usize..)) {
            (0, _) => (numeric_test(thresholds[node], decisions[node]), [left, right]),
            // Those in the set go left here.
            (_, Some(&[start, end, ..])) => {
                (members(allowance.take(&words, start, end.wrapping_sub(start))?)?, [right, left])
            }
            _ => return Err("a split's categories are not there".to_owned()),
        };
        Ok((Raw::Split(Split { feature: features[node], test, children }), covers[node]))
    })
}

fn numeric_test(threshold: f64, decision: u8) -> Test {
    // What is tiny becomes zero before it is compared, which comes to moving a tiny threshold.
    let bound = match threshold {
        _ if (0.0..TINY).contains(&threshold) => TINY,
        _ if (-TINY..0.0).contains(&threshold) => (-TINY).next_down(),
        _ => threshold,
    };
    let (missing_type, default_is_left) = (decision >> 2 & 3, decision & 2 != 0);
    let missing_goes_right = if missing_type == 0 { 0.0 > threshold } else { !default_is_left };
    Test::Above { bound, missing_goes_right, zero_is_missing: missing_type == 1 }
}

fn members(words: &[u32]) -> Result<Test, String> {
    at_most("words in a set of categories", words.len(), 1 << 26)?;
    let of_word = |(&word, at): (&u32, u32)| {
        (0..32 - word.leading_zeros())
            .filter(move |bit| word >> bit & 1 == 1)
            .map(move |bit| 32 * at + bit)
    };
    Ok(Test::Among(words.iter().zip(0..).flat_map(of_word).collect()))
}

fn linear_leaves(tree: &Section<'_>, leaves: usize) -> Result<Vec<Option<Linear>>, String> {
    if tree.find("is_linear") != Some("1") {
        return Ok(Vec::new());
    }
    let counts = tree.list::<u32>("num_features", leaves)?;
    let total = counts.iter().map(|&count| count as usize).sum();
    let mut terms =
        tree.list("leaf_features", total)?.into_iter().zip(tree.list("leaf_coeff", total)?);
    let leaf = |(constant, count): (f64, u32)| {
        Some(Linear { constant, terms: terms.by_ref().take(count as usize).collect() })
    };
    Ok(tree.list("leaf_const", leaves)?.into_iter().zip(counts).map(leaf).collect())
}

/// The file lists the categories of each pandas column that has any, but not which columns those are.
/// They are the categorical features, unless some were ordered or the features were chosen by hand.
fn name_categories(features: &mut [Feature], after_trees: &str) -> Result<(), String> {
    let line =
        |start: &str| after_trees.lines().find_map(|line| line.trim_ascii().strip_prefix(start));
    let lists: Option<Vec<Vec<Value>>> =
        serde_json::from_str(line("pandas_categorical:").unwrap_or("null"))
            .map_err(|error| format!("`pandas_categorical` is damaged: {error}"))?;
    let Some(lists) = lists.filter(|lists| !lists.is_empty()) else { return Ok(()) };
    let listed = line("[categorical_feature:").unwrap_or_default().split([',', ']', ' ']);
    let mut columns: Vec<usize> =
        listed.filter_map(|it| it.parse().ok()).filter(|&it| it < features.len()).collect();
    columns.sort_unstable();

    let numbers = |list: &[Value]| {
        list.iter()
            .map(|it| it.as_f64().or(it.as_bool().map(f64::from)))
            .collect::<Option<Vec<_>>>()
    };
    if columns.len() != lists.len() {
        let are_codes =
            |numbers: Vec<f64>| numbers.iter().zip(0..).all(|(&it, code)| it == f64::from(code));
        if !lists.iter().filter_map(|list| numbers(list)).all(are_codes) {
            return Err(
                "it does not say which features its pandas categories are of; train with every \
                `category` column, and no other, as a categorical feature"
                    .to_owned(),
            );
        }
        columns.iter().for_each(|&column| features[column].names = Some(Names::lost()));
        return Ok(());
    }
    for (column, list) in columns.into_iter().zip(&lists) {
        let texts =
            list.iter().map(|it| it.as_str().map(str::as_bytes)).collect::<Option<Vec<_>>>();
        features[column].names = Some(match (texts, numbers(list)) {
            (Some(texts), _) => Names::texts(texts.into_iter(), f64::NAN),
            (_, Some(numbers)) => Names::numbers(&numbers, f64::NAN),
            _ => Names::lost(),
        });
    }
    Ok(())
}
