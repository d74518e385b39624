//! A draft's ranking of the samples, and how one item came by its score.

use std::sync::Arc;

use dsvm_columns::RequestId;
use dsvm_formula::{Explained, Source, Step};
use dsvm_items::Samples;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::comparison::{self, Comparison, Tally};
use super::graph::{self, Graph};
use super::listing::{Filter, Lister, Listing, id_column};
use super::samples::Parsed;
use super::{evaluation, number, open_samples, parse_formulas};
use crate::error::{Error, Outcome};
use crate::project::{Draft, Kind, Project, Setup, Texts, enclosed};
use crate::store::Version;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Try {
    name: String,
    source: String,
    #[serde(default)]
    setup: Setup,
    #[serde(default)]
    pub files: Texts,
    #[serde(default)]
    filter: Filter,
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
    request_ids: Vec<String>,
    outputs: Vec<String>,
    columns: Vec<String>,
    /// The position of the column that names items, and the name of the one with labels.
    id_column: usize,
    label: Option<String>,
    #[serde(flatten)]
    listing: Listing,
    steps: Vec<Explanation>,
    graph: Graph,
    code: String,
    comparison: Option<Comparison>,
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
    let draft = &Draft {
        name: name.clone(),
        source: source.clone(),
        setup: setup.clone(),
        files: Texts::new(),
    };
    Kind::Formulas.require(name)?;
    let Parsed { source, base, .. } = parse_formulas(project, draft)?;
    let source = with_ranking_output(source, setup)?;
    let ranking_alike = |older: Source| with_ranking_output(older.clone(), setup).unwrap_or(older);
    // What is published may fail on today's samples, and the draft may be its mending.
    if base.is_none()
        && let Some((older, setup)) = published_form(project, draft)
        && let Ok(tried) =
            score_beside(project, request, &setup, &source, Some(&ranking_alike(older)))
    {
        return Ok(tried);
    }
    score_beside(project, request, setup, &source, base.map(ranking_alike).as_ref())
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
    Try { item, focus, filter, .. }: &Try,
    setup: &Setup,
    source: &Source,
    older: Option<&Source>,
) -> Outcome<Tried> {
    let sources: Vec<_> = [source].into_iter().chain(older).collect();
    let mut samples = open_samples(project, setup, &sources)?;
    samples.load(&sources)?;

    let ids = request_ids(&samples)?;
    let picked = filter.request.as_ref().map(|wanted| {
        let position = ids.iter().position(|id| id == wanted);
        position.ok_or_else(|| Error::NotFound(format!("the sample has no request {wanted:?}")))
    });
    let (picked, mut position) = (picked.transpose()?, 0);
    let (mut lister, mut tally) = (Lister::new(&samples, filter, *item), Tally::default());
    samples.score_each_request(|request| {
        if picked.is_none_or(|picked| picked == position) {
            lister.add(request);
            tally.add(position, request);
        }
        position += 1;
    })?;
    let listing = lister.listing;
    let steps = samples.explain(listing.chosen.as_ref().map_or(0, |it| it.item))?.steps;

    let label = evaluation::label_column(&samples, setup);
    let report =
        label.as_ref().filter(|_| older.is_some()).map(|it| evaluation::evaluate(&mut samples, it));
    let code = samples.formulas().next().map(|it| it.code().to_owned()).unwrap_or_default();
    Ok(Tried {
        count: samples.table.len(),
        is_cut: samples.is_cut,
        requests: samples.requests.len(),
        request_id: samples.request_id.clone(),
        outputs: source.outputs().map(str::to_owned).collect(),
        columns: samples.log.header.names.clone(),
        id_column: id_column(&samples),
        label,
        listing,
        steps: steps.into_iter().map(|step| explanation(step, source)).collect(),
        graph: graph::lay_out(source, focus.as_deref()),
        code,
        comparison: comparison::compare(&samples, tally, &ids, report),
        request_ids: ids,
    })
}

/// None unless the sample is a log.
fn request_ids(samples: &Samples) -> Outcome<Vec<String>> {
    let Some(ids) = samples.ids()? else { return Ok(Vec::new()) };
    let written = |id| match id {
        RequestId::Integer(number) => number.to_string(),
        RequestId::Text(text) => text,
    };
    Ok(samples.requests.iter().map(|rows| written(ids.get(rows.start))).collect())
}

/// What a base's draft is compared with, unless that no longer reads.
fn published_form(project: &Arc<Project>, draft: &Draft) -> Option<(Source, Setup)> {
    let Version { published, setup, .. } = project.store.latest(&draft.name).ok()??;
    let imports = enclosed(project, &published, None);
    let mut engine = project.engine(&draft.setup).ok()?;
    let source = Source::parse(engine.set_resolver(imports), &published.label(), &published.source);
    Some((source.ok()?, draft.setup.with_inputs_of(&setup)))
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
