//! A call of a model, as one node.

use std::sync::Arc;

use dsvm_compiler::diagnostic::Diagnostic;
use dsvm_model::{Categories, Feature};

use super::lower::Lowering;
use super::{Graph, Kind, Native, NodeId, Op, Sort, Term};
use crate::schema::InputId;
use crate::source::Scoring;
use crate::syntax::{ExprId, ExprKind};
use crate::{Scope, limits};

/// The first operand of its node is its *gate*, which says whether an item needs it. The others get NaN.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ModelCall {
    pub scoring: Arc<Scoring>,
    /// For each feature that the model uses.
    pub supplies: Box<[Supply]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Supply {
    /// An input of each item, which is read in place.
    Input(InputId),
    /// A `Double` that is NaN where it is missing, or a `Long` that is [interned](Native::Intern) text or else -1.
    Operand(usize),
}

impl Graph {
    /// A node that Rust can read: a column of its own, or one value for the request.
    pub(super) fn readable(&mut self, node: NodeId) -> NodeId {
        if self[node].is_per_item { self.column(node) } else { node }
    }

    fn feature(&mut self, term: Term) -> NodeId {
        if term.sort != Sort::Text {
            return self.or_nan(term);
        }
        let (number, none) =
            (self.add(Op::Native(Native::Intern), Kind::Long, &[term.value]), self.long(-1));
        self.select(term.missing, none, number)
    }
}

impl Lowering<'_> {
    pub fn model(
        &mut self,
        call: ExprId,
        scoring: &Arc<Scoring>,
        values: &[ExprId],
    ) -> Option<Term> {
        if self.model_calls.len() == limits::MODEL_CALLS {
            let message =
                format!("these formulas call models more than {} times", limits::MODEL_CALLS);
            return self.refuse(Diagnostic::error(self.span(call), message));
        }
        let terms = scoring
            .features()
            .zip(values)
            .map(|((_, feature), &value)| self.feature(feature, value));
        let terms: Vec<_> = terms.collect::<Vec<_>>().into_iter().collect::<Option<_>>()?;

        let hidden = self.graph.hidden.unwrap_or_else(|| self.graph.flag(false));
        let mut operands = vec![self.graph.not(hidden)];
        let supply = |(&value, term): (&ExprId, Term)| {
            self.input_of_items(value).map_or_else(
                || {
                    operands.push(self.graph.feature(term));
                    Supply::Operand(operands.len() - 1)
                },
                Supply::Input,
            )
        };
        let supplies = values.iter().zip(terms).map(supply).collect();
        operands.iter_mut().for_each(|it| *it = self.graph.readable(*it));
        let op = Op::Model(Arc::new(ModelCall { scoring: Arc::clone(scoring), supplies }));
        let value = self.graph.add(op, Kind::Double, &operands);
        self.model_calls.push((self.graph.origin, self.span(call), value));
        Some(self.graph.present(value, Sort::Number))
    }

    fn feature(&mut self, feature: &Feature, value: ExprId) -> Option<Term> {
        let term = self.term(value)?;
        let help = match feature.categories() {
            _ if term.sort != Sort::Text => return Some(term),
            Categories::Texts => return Some(term),
            Categories::Lost => {
                "its file does not have the names of this feature's categories in full, so give their codes"
            }
            _ => {
                "it knows categories by their names only if it was trained on a pandas `category` of texts"
            }
        };
        let message =
            format!("the model's feature `{}` is a number, and is given text", feature.name());
        self.refuse(Diagnostic::error(self.span(value), message).help(help))
    }

    fn input_of_items(&self, expr: ExprId) -> Option<InputId> {
        let ExprKind::Name(name) = self.parsed.kind(self.parsed.meant_by(expr)) else {
            return None;
        };
        self.schema.id(name).filter(|&id| self.schema.input(id).scope == Scope::Item)
    }
}
