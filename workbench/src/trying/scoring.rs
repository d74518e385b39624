//! A draft's ranking of the samples, and how one item came by its score.

use std::sync::Arc;

use dsvm::follow::wire::Enclosed;
use dsvm_formula::{Explained, Scorer, Scores, Source, Step};
use dsvm_items::Row;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::comparison::{self, Comparison};
use super::graph::{self, Graph};
use super::samples::Parsed;
use super::{Samples, number, parse_formulas};
use crate::Workbench;
use crate::error::Outcome;
use crate::project::{Draft, Kind, Project, Setup};
use crate::store::Version;

/// How many of the best items are listed.
const LISTED: usize = 200;

#[derive(Deserialize)]
pub struct Try {
    #[serde(flatten)]
    draft: Draft,
    /// The position of the item to explain. The default is the best.
    item: Option<usize>,
    /// The formula whose part of a large graph is drawn.
    focus: Option<String>,
}

#[derive(Serialize)]
pub struct Tried {
    count: usize,
    non_finite: usize,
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
    rank: usize,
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

pub fn score(Workbench { project, .. }: &Workbench, request: Try) -> Outcome<Tried> {
    let Try { draft, .. } = &request;
    Kind::Formulas.require(&draft.name)?;
    let Parsed { source, base, .. } = parse_formulas(project, draft)?;
    // What is published may fail on today's samples, and the draft may be its mending.
    if base.is_none()
        && let Some((older, setup)) = published_form(project, draft)
        && let Ok(tried) = score_beside(project, &request, &setup, &source, Some(&older))
    {
        return Ok(tried);
    }
    score_beside(project, &request, &draft.setup, &source, base.as_ref())
}

fn score_beside(
    project: &Project,
    &Try { item, ref focus, .. }: &Try,
    setup: &Setup,
    source: &Source,
    older: Option<&Source>,
) -> Outcome<Tried> {
    let sources: Vec<_> = [source].into_iter().chain(older).collect();
    let mut samples = Samples::open(project, setup, &sources)?;
    let mut loaded = samples.load(&sources)?;

    let (mut scorer, mut older_scorer) = (Scorer::new(), Scorer::new());
    let scores = loaded[0].score(&mut scorer)?;
    let older_scores = loaded.get_mut(1).map(|older| older.score(&mut older_scorer)).transpose()?;
    let order = scores.first().ranking();
    let chosen = order.iter().position(|&it| Some(it) == item).unwrap_or(0);
    let steps =
        loaded[0].with_batch(|formulas, batch| formulas.explain(batch, order[chosen]))?.steps;
    let code = loaded[0].formulas().code().to_owned();

    let ranked = |place: usize| ranked(&scores, &samples.rows, order[place], place + 1);
    Ok(Tried {
        count: order.len(),
        non_finite: scores.first().non_finite().count(),
        outputs: source.outputs().map(str::to_owned).collect(),
        columns: samples.items.header.names.clone(),
        ranking: (0..order.len().min(LISTED)).map(ranked).collect(),
        chosen: ranked(chosen),
        steps: steps.into_iter().map(|step| explanation(step, source)).collect(),
        graph: graph::lay_out(source, focus.as_deref()),
        code,
        comparison: older_scores.map(|older| comparison::compare(&older, &scores, &samples.rows)),
    })
}

/// What a base's draft is compared with, unless that no longer reads.
fn published_form(project: &Arc<Project>, draft: &Draft) -> Option<(Source, Setup)> {
    let Version { published, setup, .. } = project.store.latest(&draft.name).ok()??;
    let imports = Enclosed::default();
    imports.hold(&published, []);
    let mut engine = project.engine(&draft.setup).ok()?;
    let source = Source::parse(engine.set_resolver(imports), &published.label(), &published.source);
    Some((source.ok()?, draft.setup.with_inputs_of(&setup)))
}

fn ranked(scores: &Scores<'_>, rows: &[Row], item: usize, rank: usize) -> Ranked {
    Ranked {
        item,
        rank,
        scores: scores.outputs().map(|output| number(output.get(item))).collect(),
        cells: rows[item]
            .cells
            .iter()
            .map(|cell| String::from_utf8_lossy(cell).into_owned())
            .collect(),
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
