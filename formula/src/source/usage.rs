//! What formulas need of their inputs, for a host whose data does not come with types.

use dsvm_compiler::scalar::Cond;
use foldhash::HashMap;

use super::{Parsed, Source};
use crate::graph::Builtin;
use crate::syntax::{ExprId, ExprKind, Infix};
use crate::{Schema, Type};

/// What formulas do with an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// They compute with it, or test it as a condition.
    Number,
    /// They compare it with text, or pass it as text.
    Text,
    /// They only test whether it is missing, or equals the other inputs of this group. The whole
    /// group must be numbers, or else text.
    Either {
        /// The same for all inputs of one group.
        group: usize,
    },
}

/// A name that formulas use and do not define.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Need {
    name: String,
    usage: Usage,
}

impl Need {
    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What is done with it.
    pub fn usage(&self) -> Usage {
        self.usage
    }
}

impl Source {
    /// The inputs that the outputs need, in the order of their first use.
    pub fn needs(&self) -> Vec<Need> {
        let parsed = &*self.0;
        let mut groups = Groups::new(parsed.syntax.exprs.len());
        let (mut first_uses, mut names) = (HashMap::default(), Vec::new());
        for at in parsed.needed.iter().flat_map(|&id| parsed.formula(id).exprs.clone()) {
            let here = ExprId(at);
            match &parsed.syntax.exprs[at].kind {
                ExprKind::Name(name) if !parsed.is_constant(name) => {
                    let defined = parsed.ids.get(name).map(|&id| parsed.formula(id).root());
                    let meant = defined.unwrap_or_else(|| *first_uses.entry(name).or_insert(here));
                    names.extend((meant == here).then_some((name, here)));
                    groups.join(here, meant);
                }
                other => groups.note(parsed, here, other),
            }
        }
        parsed
            .outputs
            .iter()
            .for_each(|&id| groups.settle(parsed.formula(id).root(), Usage::Number));
        names
            .into_iter()
            .map(|(name, first)| Need { name: name.clone(), usage: groups.usage(first) })
            .collect()
    }

    /// The literal texts in the formulas, for a reader of files to spell its own alike.
    #[doc(hidden)]
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let exprs = self.0.needed.iter().flat_map(|&id| self.0.exprs(id));
        exprs.filter_map(|expr| match &expr.kind {
            ExprKind::Text(text) => Some(text.as_str()),
            _ => None,
        })
    }

    /// Whether an output needs a function over the batch, such as `rank` or `mean`. If none does,
    /// items get the same scores however they are split into batches.
    pub fn uses_batch_functions(&self) -> bool {
        use Builtin::{MinMax, Rank, ReciprocalRank, Summary, ZScore};
        let parsed = &*self.0;
        parsed.needed.iter().flat_map(|&id| parsed.exprs(id)).any(|expr| {
            let ExprKind::Call(name, ..) = &expr.kind else { return false };
            let builtin = Builtin::named(name);
            matches!(builtin, Some(Summary(_) | Rank(_) | ReciprocalRank | MinMax | ZScore))
                && parsed.functions.get(&parsed.engine, name).is_none()
        })
    }

    /// A schema that fits, for checking formulas without their data: each need is a column of
    /// `f64`, or of text.
    pub fn assumed_schema(&self) -> Schema {
        let ty = |need: &Need| if need.usage == Usage::Text { Type::Text } else { Type::F64 };
        self.needs().iter().fold(Schema::new(), |schema, need| schema.item(&need.name, ty(need)))
    }
}

/// The expressions that must be of one kind. Where uses disagree, loading will say so.
struct Groups {
    parents: Vec<usize>,
    usages: Vec<Option<Usage>>,
}

impl Groups {
    fn new(count: usize) -> Groups {
        Groups { parents: (0..count).collect(), usages: vec![None; count] }
    }

    fn leader(&mut self, ExprId(mut at): ExprId) -> usize {
        while self.parents[at] != at {
            self.parents[at] = self.parents[self.parents[at]];
            at = self.parents[at];
        }
        at
    }

    fn usage(&mut self, of: ExprId) -> Usage {
        let group = self.leader(of);
        self.usages[group].unwrap_or(Usage::Either { group })
    }

    fn settle(&mut self, expr: ExprId, usage: Usage) {
        let group = self.leader(expr);
        self.usages[group].get_or_insert(usage);
    }

    fn join(&mut self, first: ExprId, second: ExprId) {
        let (first, second) = (self.leader(first), self.leader(second));
        self.usages[second] = self.usages[second].or(self.usages[first]);
        self.parents[first] = second;
    }

    fn numbers(&mut self, exprs: &[ExprId]) {
        exprs.iter().for_each(|&expr| self.settle(expr, Usage::Number));
    }

    fn note(&mut self, parsed: &Parsed, here: ExprId, kind: &ExprKind) {
        match kind {
            ExprKind::Text(_) => return self.settle(here, Usage::Text),
            ExprKind::List(elements) => return elements.iter().for_each(|&it| self.join(here, it)),
            ExprKind::If(parts) => {
                for part in parts.chunks(2) {
                    self.numbers(&part[..part.len() - 1]);
                    self.join(here, part[part.len() - 1]);
                }
                return;
            }
            ExprKind::Call(name, _, arguments) => {
                match (parsed.functions.get(&parsed.engine, name), &**name) {
                    (Some(forms), _) => {
                        let form = forms.iter().find(|form| form.params.len() == arguments.len());
                        for (&argument, &ty) in
                            arguments.iter().zip(form.iter().flat_map(|form| &form.params))
                        {
                            self.settle(
                                argument,
                                if ty == Type::Text { Usage::Text } else { Usage::Number },
                            );
                        }
                    }
                    (None, "default") => {
                        return arguments.iter().for_each(|&it| self.join(here, it));
                    }
                    (None, "missing") => {}
                    (None, _) => self.numbers(arguments),
                }
            }
            ExprKind::Infix(Infix::In | Infix::Compare(Cond::Eq | Cond::Ne), [lhs, rhs]) => {
                self.join(*rhs, *lhs)
            }
            ExprKind::Infix(_, operands) => self.numbers(operands),
            ExprKind::Negate(operand) | ExprKind::Not(operand) => self.numbers(&[*operand]),
            ExprKind::Number(..) | ExprKind::Truth(_) | ExprKind::Name(_) => {}
        }
        self.numbers(&[here]);
    }
}
