//! Scoring the same items again and again with other `param`s, as a tuner does.

use std::sync::Arc;

use dsvm::Diagnostics;

use crate::graph::{self, Graph, Kind, NodeId, Path, Results};
use crate::plan::Plan;
use crate::run::{Compiled, Route};
use crate::schema::InputId;
use crate::{Batch, Formulas, Schema, Scope, ScoreError, Scorer, Shape, Type, Value};

/// Formulas in two stages: the work that some `param`s do not reach, and the rest.
#[doc(hidden)]
pub struct Stages {
    /// None if those reach all of it.
    first: Option<Formulas>,
    /// Each node of that which is kept, and its name as an input of the rest.
    invariants: Vec<(NodeId, String)>,
    rest: Formulas,
}

/// What the first stage has made of one batch.
#[doc(hidden)]
pub struct Invariants(Vec<Kept>);

enum Kept {
    Doubles(Box<[f64]>),
    Longs(Box<[i64]>),
    Flags(Box<[bool]>),
    OfRequest(Value<'static>),
}

impl Stages {
    /// `varied` names the `param`s that change between scorings.
    pub fn new(formulas: &Formulas, varied: &[&str]) -> Result<Stages, Diagnostics> {
        let (source, schema) = (formulas.source(), &*formulas.0.schema);
        let mut lowered = graph::lower(source.parsed(), schema, true)?;
        let results = Results::of(source.parsed(), &mut lowered);
        let varied: Vec<_> =
            varied.iter().filter_map(|name| source.outline().param_position(name)).collect();
        let staged = lowered.graph.staged(results, &varied, InputId(schema.inputs().len()));

        let (mut wider, mut inputs) = (schema.clone(), formulas.0.inputs.clone());
        let mut invariants = Vec::new();
        for &id in &staged.invariants {
            // No column's name has a control character.
            let (node, name) = (&staged.first[id], format!("\0{}", invariants.len()));
            let scope = if node.is_per_item { Scope::Item } else { Scope::Request };
            let ty = match node.kind {
                Kind::Double => Type::F64,
                Kind::Long => Type::I64,
                Kind::Flag | Kind::Text => Type::Bool,
            };
            inputs.push(InputId(wider.inputs().len()));
            wider = wider.input_of(&name, scope, Shape::Single, ty);
            invariants.push((id, name));
        }

        let compile = |schema: &Schema, graph: Graph, kept: &[NodeId], results, inputs| {
            let kernel = Plan::new(schema, graph, [kept, &[]], "staged");
            let compiled = Arc::new(Compiled::new(source.parsed(), schema, vec![kernel], None)?);
            let route = Route { compiled, paths: vec![Path::whole(results)] };
            Ok::<_, Diagnostics>(formulas.with_code(schema, inputs, route))
        };
        let first = (!invariants.is_empty()).then(|| {
            let none = Results { outputs: Vec::new(), dropped: None, faults: None };
            compile(schema, staged.first, &staged.invariants, none, formulas.0.inputs.clone())
        });
        let rest = compile(&wider, staged.rest, &staged.results.columns(), staged.results, inputs)?;
        Ok(Stages { first: first.transpose()?, invariants, rest })
    }

    /// Runs the first stage. It calls a function for every item that some value of the `param`s might
    /// need it for, so it can fail where the whole formulas do not.
    pub fn precompute(
        &self,
        scorer: &mut Scorer,
        batch: &Batch<'_>,
    ) -> Result<Invariants, ScoreError> {
        let Some(first) = &self.first else { return Ok(Invariants(Vec::new())) };
        let running = first.running();
        scorer.work.run(&running, batch, None)?;
        let (plan, scratch) = (&running.route.compiled.plans[0], &scorer.work.scratch);
        let keep = |&(id, _): &(NodeId, String)| {
            let (node, len) = (&plan.graph[id], batch.len());
            let bits = || scratch.read(plan, id, 0).unwrap_or_default();
            match (node.kind, node.is_per_item) {
                (Kind::Double, true) => {
                    Kept::Doubles(scratch.buffer(plan, id).doubles[..len].into())
                }
                (Kind::Long, true) => Kept::Longs(scratch.buffer(plan, id).longs[..len].into()),
                (_, true) => Kept::Flags(scratch.buffer(plan, id).flags[..len].into()),
                (Kind::Double, false) => Kept::OfRequest(f64::from_bits(bits()).into()),
                (Kind::Long, false) => Kept::OfRequest(bits().cast_signed().into()),
                (_, false) => Kept::OfRequest((bits() != 0).into()),
            }
        };
        Ok(Invariants(self.invariants.iter().map(keep).collect()))
    }

    /// What a batch needs, besides its own inputs, for the [rest](Stages::rest) to score it.
    pub fn inputs<'a>(
        &'a self,
        invariants: &'a Invariants,
    ) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        self.invariants.iter().zip(&invariants.0).map(|((_, name), kept)| {
            let value = match kept {
                Kept::Doubles(values) => values[..].into(),
                Kept::Longs(values) => values[..].into(),
                Kept::Flags(values) => values[..].into(),
                Kept::OfRequest(value) => *value,
            };
            (name.as_str(), value)
        })
    }

    /// It gives the very scores that the whole formulas do.
    pub fn rest(&self) -> &Formulas {
        &self.rest
    }
}
