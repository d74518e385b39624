//! A draft's ranking of the samples, and how one item came by its score.

use std::sync::Arc;

use dsvm_formula::{Explained, Source, Step};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::comparison::{self, Comparison, Tally};
use super::graph::{self, Graph};
use super::samples::Parsed;
use super::{number, open_samples, parse_formulas};
use crate::error::{Error, Outcome};
use crate::project::{Draft, Kind, Project, Setup, enclosed};
use crate::store::Version;
use dsvm_items::ScoredRequest;

/// How many of the best items are listed in all, and at least of each request that is.
const LISTED: usize = 200;
const LISTED_OF_REQUEST: usize = 5;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Try {
    name: String,
    source: String,
    #[serde(default)]
    setup: Setup,
    /// The position of the item to explain. The default is the best.
    item: Option<usize>,
    /// The formula whose part of a large graph is drawn.
    focus: Option<String>,
}

#[derive(Serialize)]
pub struct Tried {
    count: usize,
    /// Whether the file has more items than that.
    is_cut: bool,
    /// How many requests they make up, and the column that says so.
    requests: usize,
    request_id: Option<String>,
    /// How many of the scores that rank are NaN or infinite, and how many are missing.
    non_finite: usize,
    missing: usize,
    outputs: Vec<String>,
    columns: Vec<String>,
    ranking: Vec<Ranked>,
    chosen: Ranked,
    steps: Vec<Explanation>,
    graph: Graph,
    code: String,
    comparison: Option<Comparison>,
}

#[derive(Serialize)]
struct Ranked {
    item: usize,
    /// Within its request, which has `of` items.
    rank: usize,
    of: usize,
    scores: Vec<Value>,
    cells: Vec<String>,
}

#[derive(Serialize)]
struct Explanation {
    name: String,
    formula: Option<String>,
    /// A number only where that is exact.
    value: Value,
    is_output: bool,
    is_overlaid: bool,
}

pub fn score(project: &Arc<Project>, request: &Try) -> Outcome<Tried> {
    let Try { name, source, setup, .. } = request;
    let draft = &Draft { name: name.clone(), source: source.clone(), setup: setup.clone() };
    Kind::Formulas.require(name)?;
    let Parsed { source, base, .. } = parse_formulas(project, draft)?;
    let source = with_ranking_output(source, setup)?;
    // What is published may fail on today's samples, and the draft may be its mending.
    if base.is_none()
        && let Some((older, setup)) = published_form(project, draft)
        && let Ok(tried) = score_beside(project, request, &setup, &source, Some(&older))
    {
        return Ok(tried);
    }
    score_beside(project, request, setup, &source, base.as_ref())
}

/// The same formulas, with the output that ranks as their first.
fn with_ranking_output(source: Source, setup: &Setup) -> Outcome<Source> {
    if source.ranked_by().is_some() {
        return Ok(source);
    }
    let mut outputs: Vec<_> = source.outputs().collect();
    let Some(chosen) = outputs.iter().position(|&it| Some(it) == setup.output.as_deref()) else {
        return Err(Error::Refused(format!(
            "there are several outputs, such as `{}` and `{}`: choose the one to rank by as \
             `output`, or call it `score`",
            outputs[0], outputs[1]
        )));
    };
    outputs[..=chosen].rotate_right(1);
    Ok(source.with_outputs(&outputs)?)
}

fn score_beside(
    project: &Project,
    &Try { item, ref focus, .. }: &Try,
    setup: &Setup,
    source: &Source,
    older: Option<&Source>,
) -> Outcome<Tried> {
    let sources: Vec<_> = [source].into_iter().chain(older).collect();
    let mut samples = open_samples(project, setup, &sources)?;
    samples.load(&sources)?;

    let listed_of_request = (LISTED / samples.requests.len()).max(LISTED_OF_REQUEST);
    let (mut ranking, mut chosen, mut tally) = (Vec::new(), None, Tally::default());
    let (mut non_finite, mut missing) = (0, 0);
    samples.score_each_request(|request| {
        let output = request.scores.first();
        let mut order = output.ranking();
        let listed = listed_of_request.min(order.len()).min(LISTED - ranking.len());
        // One that is dropped is not listed, and can still be explained.
        order.extend((0..request.rows.len()).filter(|&item| output.is_dropped(item)));
        ranking.extend((0..listed).map(|place| ranked(request, &order, place)));
        let asked_for = order.iter().position(|it| Some(request.rows.start + it) == item);
        if let Some(place) = asked_for.or(chosen.is_none().then_some(0)) {
            chosen = Some(ranked(request, &order, place));
        }
        non_finite += output.non_finite().count();
        missing += output.missing_items().count();
        tally.add(request);
    })?;
    let chosen = chosen.expect("samples with no items are refused");
    let steps = samples.explain(chosen.item)?.steps;

    let formulas: Vec<_> = samples.formulas().collect();
    let compare = |older| comparison::compare(older, formulas[0], tally, &samples.table);
    Ok(Tried {
        count: samples.table.len(),
        is_cut: samples.is_cut,
        requests: samples.requests.len(),
        request_id: samples.request_id.clone(),
        non_finite,
        missing,
        outputs: source.outputs().map(str::to_owned).collect(),
        columns: samples.log.header.names.clone(),
        ranking,
        chosen,
        steps: steps.into_iter().map(|step| explanation(step, source)).collect(),
        graph: graph::lay_out(source, focus.as_deref()),
        code: formulas[0].code().to_owned(),
        comparison: formulas.get(1).copied().map(compare),
    })
}

/// What a base's draft is compared with, unless that no longer reads.
fn published_form(project: &Arc<Project>, draft: &Draft) -> Option<(Source, Setup)> {
    let Version { published, setup, .. } = project.store.latest(&draft.name).ok()??;
    let imports = enclosed(project, &published, None);
    let mut engine = project.engine(&draft.setup).ok()?;
    let source = Source::parse(engine.set_resolver(imports), &published.label(), &published.source);
    Some((source.ok()?, draft.setup.with_inputs_of(&setup)))
}

/// The item at `place` in the `order` of its request.
fn ranked(
    ScoredRequest { rows, table, scores, .. }: &ScoredRequest<'_>,
    order: &[usize],
    place: usize,
) -> Ranked {
    let item = order[place];
    Ranked {
        item: rows.start + item,
        rank: place + 1,
        of: order.len(),
        scores: scores.outputs().map(|output| number(output.get(item))).collect(),
        cells: (0..table.width()).map(|column| table.shown(rows.start + item, column)).collect(),
    }
}

fn explanation(step: Step, source: &Source) -> Explanation {
    Explanation {
        is_overlaid: source.definition(&step.name).is_some_and(|it| it.is_overlaid()),
        value: match step.value {
            Explained::Number(value) => number(Some(value)),
            other => other.to_string().into(),
        },
        name: step.name,
        formula: step.formula,
        is_output: step.is_output,
    }
}
