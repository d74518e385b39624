//! XGBoost's document, in which each tree is an array for each property of its nodes.

use foldhash::HashMap;

use super::document::Value;
use super::{Allowance, Read, at_most, counted, json, number, ubjson};
use crate::feature::Names;
use crate::forest::{Builder, MISSING, Raw, Split, Test};
use crate::link::{Function, Link};
use crate::{Feature, Library, limits};

/// A code that is in no set, and is not missing.
const UNSEEN: f64 = -1.0;

pub fn read(file: &[u8]) -> Read {
    let is_json = file[1..].trim_ascii_start().first().is_none_or(|it| b"\"}".contains(it));
    let document = if is_json { json::read(file) } else { ubjson::read(file) }?;
    let learner = document
        .find("learner")
        .ok_or("it has no `learner`, so it is not from XGBoost's `save_model`")?;
    let (booster, settings) =
        (learner.get("gradient_booster")?, learner.get("learner_model_param")?);
    if !matches!(booster.text("name")?, "gbtree" | "dart") {
        return Err(format!("the booster `{:.40}` is not supported", booster.text("name")?));
    }
    let model = booster.find("gbtree").unwrap_or(booster).get("model")?;
    let features = features(learner, model, &document.numbers("version")?)?;
    let outputs = settings.setting("num_class", 0)?.max(settings.setting("num_target", 1)?).max(1);
    let function = link_function(learner.get("objective")?.text("name")?)?;
    let base = base_margins(
        settings.text("base_score")?,
        function,
        at_most("outputs", outputs, limits::OUTPUTS)?,
    )?;

    let trees = model.elements("trees");
    if trees.len() != model.get("gbtree_model_param")?.setting("num_trees", 0)? {
        return Err(format!("it has {} trees, which is not its `num_trees`", trees.len()));
    }
    let classes = model.counted::<u32>("tree_info", trees.len())?;
    let weights = match [booster, model].into_iter().find(|it| it.find("weight_drop").is_some()) {
        Some(dart) => dart.numbers("weight_drop")?,
        None => Vec::new(),
    };
    let weights = if weights.is_empty() {
        vec![1.0; trees.len()]
    } else {
        counted("weight_drop", weights, trees.len())?
    };
    let mut builder = Builder::new(Library::XgBoost, features.len(), base);
    for (at, tree) in trees.iter().enumerate().take(trees_in_use(learner, model, outputs)?) {
        add_tree(&mut builder, tree, classes[at] as usize, weights[at])
            .map_err(|problem| format!("in tree {at}: {problem}"))?;
    }
    Ok((features, builder.finish(), Link { function, divisor: 1.0 }))
}

/// After early stopping, scikit-learn's interface predicts by the best iteration, and a `Booster` by all.
/// A model is scored as the one that saved it would.
fn trees_in_use(learner: &Value<'_>, model: &Value<'_>, outputs: usize) -> Result<usize, String> {
    let attributes = learner.find("attributes").filter(|it| it.find("scikit_learn").is_some());
    let best = attributes.map_or(Ok(usize::MAX), |it| it.setting("best_iteration", usize::MAX))?;
    let in_parallel = model.get("gbtree_model_param")?.setting("num_parallel_tree", 1)?;
    Ok(best.saturating_add(1).saturating_mul(outputs).saturating_mul(in_parallel.max(1)))
}

fn link_function(objective: &str) -> Result<Function, String> {
    Ok(match objective {
        "reg:squarederror" | "reg:linear" | "reg:squaredlogerror" | "reg:pseudohubererror" => {
            Function::Identity
        }
        "reg:absoluteerror" | "reg:quantileerror" | "binary:logitraw" => Function::Identity,
        "rank:ndcg" | "rank:map" | "rank:pairwise" => Function::Identity,
        "reg:logistic" | "binary:logistic" => Function::Sigmoid(1.0),
        "count:poisson" | "reg:gamma" | "reg:tweedie" | "survival:cox" | "survival:aft" => {
            Function::Exponential
        }
        "binary:hinge" => Function::Step,
        "multi:softprob" | "multi:softmax" => Function::Softmax,
        other => return Err(format!("the objective `{other:.40}` is not supported")),
    })
}

/// The file has them as predictions: one for all outputs, or one for each.
fn base_margins(text: &str, function: Function, outputs: usize) -> Result<Vec<f64>, String> {
    let margin = |word: &str| {
        let score: f32 = number("base_score", word.trim_ascii())?;
        let margin = match function {
            // XGBoost keeps a probability this far from 0 and 1.
            Function::Sigmoid(_) => -(1.0 / score.clamp(1e-6, 1.0 - 1e-6) - 1.0).ln(),
            Function::Exponential => score.ln(),
            _ => score,
        };
        if margin.is_finite() {
            Ok(f64::from(margin))
        } else {
            Err(format!("`base_score` cannot be {score}"))
        }
    };
    match text.trim_matches(['[', ']']).split(',').map(margin).collect::<Result<Vec<_>, _>>()? {
        one if one.len() == 1 => Ok(one.repeat(outputs)),
        all => counted("base_score", all, outputs),
    }
}

fn features(
    learner: &Value<'_>,
    model: &Value<'_>,
    version: &[u32],
) -> Result<Vec<Feature>, String> {
    let count = at_most(
        "features",
        learner.get("learner_model_param")?.setting("num_feature", 0)?,
        limits::FEATURES,
    )?;
    let names: Vec<_> = match learner.elements("feature_names") {
        [] => (0..count).map(|at| format!("f{at}")).collect(),
        names => names.iter().filter_map(Value::as_text).map(str::to_owned).collect(),
    };
    let mut features =
        counted("feature_names", names.into_iter().map(Feature::new).collect(), count)?;
    for (feature, encoding) in
        features.iter_mut().zip(model.find("cats").map_or(&[][..], |it| it.elements("enc")))
    {
        feature.names = category_names(encoding, version)?;
    }
    Ok(features)
}

fn category_names(encoding: &Value<'_>, version: &[u32]) -> Result<Option<Box<Names>>, String> {
    if encoding.find("offsets").is_none() {
        return Ok(Some(Names::numbers(&encoding.numbers("values")?, UNSEEN)));
    }
    let offsets = encoding.numbers::<u32>("offsets")?;
    let bytes: Vec<u8> =
        encoding.numbers::<i32>("values")?.into_iter().map(|it| it as u8).collect();
    let name = |&[start, end]: &[u32; 2]| {
        bytes.get(start as usize..end as usize).filter(|it| str::from_utf8(it).is_ok())
    };
    // Up to 3.2 the offsets count characters, so beyond ASCII the names are cut.
    let is_cut = version < &[3, 3][..] && !bytes.is_ascii();
    Ok(match offsets.array_windows().map(name).collect::<Option<Vec<_>>>() {
        _ if offsets.is_empty() => None,
        Some(names) if !is_cut => Some(Names::texts(names.into_iter(), UNSEEN)),
        _ => Some(Names::lost()),
    })
}

fn add_tree(
    builder: &mut Builder,
    tree: &Value<'_>,
    output: usize,
    weight: f32,
) -> Result<(), String> {
    let settings = tree.get("tree_param")?;
    if settings.setting("size_leaf_vector", 1)? > 1 {
        return Err(
            "vector leaves, from `multi_strategy=\"multi_output_tree\"`, are not supported"
                .to_owned(),
        );
    }
    let count = settings.setting("num_nodes", 0)?;
    let children =
        [tree.counted::<i32>("left_children", count)?, tree.counted("right_children", count)?];
    let features = tree.counted::<i32>("split_indices", count)?;
    let conditions = tree.counted::<f32>("split_conditions", count)?;
    let defaults_are_left = tree.counted::<u32>("default_left", count)?;
    let covers = tree.counted::<f32>("sum_hessian", count)?;

    let (kinds, categories) =
        (tree.numbers::<u32>("split_type")?, tree.numbers::<u32>("categories")?);
    let nodes = tree.numbers::<u32>("categories_nodes")?;
    let places = tree
        .counted::<u32>("categories_segments", nodes.len())?
        .into_iter()
        .zip(tree.counted::<u32>("categories_sizes", nodes.len())?);
    let places: HashMap<_, _> = nodes.iter().map(|&node| node as usize).zip(places).collect();
    let mut allowance = Allowance(categories.len());

    builder.tree(output, count, |node| {
        let (condition, cover) = (conditions[node], f64::from(covers[node]));
        if children[0][node] == -1 {
            return Ok((Raw::Leaf((condition * weight).into(), None), cover));
        }
        let missing_goes_right = defaults_are_left[node] == 0;
        let test = match kinds.get(node) {
            None | Some(0) if condition == f32::NEG_INFINITY => {
                return Err("a threshold is -inf".to_owned());
            }
            None | Some(0) => Test::Above {
                bound: condition.next_down().into(),
                missing_goes_right,
                zero_is_missing: false,
            },
            Some(_) => {
                let &(start, len) =
                    places.get(&node).ok_or("a split's categories are not there")?;
                let set =
                    allowance.take(&categories, start as usize, len as usize)?.iter().copied();
                Test::Among(
                    set.filter(|&it| it < MISSING)
                        .chain(missing_goes_right.then_some(MISSING))
                        .collect(),
                )
            }
        };
        let children = [children[0][node] as usize, children[1][node] as usize];
        Ok((Raw::Split(Split { feature: features[node] as usize, test, children }), cover))
    })
}
