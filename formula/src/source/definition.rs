//! One formula or `param`, for hosts and tools to look at.

use std::fmt;

use super::{FormulaId, Parsed, Scoring};
use crate::syntax::{ExprKind, Formula, Role};

/// One formula, function, `param` or drop of a [`Source`](super::Source).
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub(super) parsed: &'a Parsed,
    pub(super) id: FormulaId,
}

/// A number that a request may set, and that has a default.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Param<'a> {
    /// What a [`Batch`](crate::Batch) calls it.
    pub name: &'a str,
    /// Its value where the batch has none.
    pub default: f64,
    /// The ends of the values that are worth trying, if it names them. A request may set any other.
    pub range: Option<[f64; 2]>,
}

impl Param<'_> {
    pub(crate) fn of(formula: &Formula) -> Param<'_> {
        let Role::Param(default, range) = formula.role else { unreachable!("it is no `param`") };
        Param { name: &formula.written_name, default, range }
    }
}

impl<'a> Definition<'a> {
    fn formula(&self) -> &'a Formula {
        self.parsed.formula(self.id)
    }

    /// What it defines. A function is `decay()`, a drop is its whole line, and a formula that an
    /// overlay has replaced and still uses is `score (feed.dsf)`.
    pub fn name(&self) -> &'a str {
        &self.formula().name
    }

    /// The name that its own line gives it, with no brackets.
    pub fn written_name(&self) -> &'a str {
        &self.formula().written_name
    }

    /// Its expression, as written.
    pub fn text(&self) -> &'a str {
        self.parsed.files.text(self.parsed.syntax.exprs[self.formula().written.end - 1].span)
    }

    /// The formulas, functions of formulas, and inputs that it names, each once. An input that an
    /// overlay has replaced is `price (input)`.
    pub fn uses(&self) -> Vec<&'a str> {
        let (parsed, mut seen) = (self.parsed, foldhash::HashSet::default());
        let names =
            parsed.syntax.exprs[self.formula().written.clone()].iter().filter_map(
                |expr| match &expr.kind {
                    ExprKind::Name(name) if !parsed.is_constant(name) => Some(&**name),
                    ExprKind::Input(label) => Some(label),
                    kind => Some(&parsed.formula(parsed.named_by(kind)?).name),
                },
            );
        names.filter(|name| seen.insert(*name)).collect()
    }

    /// The line of its file on which it starts, from 1.
    pub fn line(&self) -> usize {
        self.parsed.files.line(self.formula().name_span)
    }

    /// Whether it is an overlay's.
    pub fn is_overlaid(&self) -> bool {
        self.formula().origin.layer > 0
    }

    /// Whether it is a `param`.
    pub fn is_param(&self) -> bool {
        matches!(self.formula().role, Role::Param(..))
    }

    /// Whether it is a drop.
    pub fn is_drop(&self) -> bool {
        self.formula().role == Role::Drop
    }

    /// The name that it would have if no overlay had replaced it.
    pub(crate) fn name_in_force(&self) -> String {
        let brackets = if matches!(self.formula().role, Role::Function(_)) { "()" } else { "" };
        format!("{}{brackets}", self.written_name())
    }

    /// Whether it is written just as `other` is, and has the same models.
    pub(crate) fn is_written_as(&self, other: &Definition<'_>) -> bool {
        self.text() == other.text()
            && self.formula().role == other.formula().role
            && self.models().eq(other.models())
    }

    fn models(&self) -> impl Iterator<Item = &'a Scoring> {
        self.parsed.syntax.exprs[self.formula().written.clone()].iter().filter_map(|expr| {
            match &expr.kind {
                ExprKind::Model(scoring, _) => Some(&**scoring),
                _ => None,
            }
        })
    }
}

impl fmt::Debug for Definition<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, text) = (self.name(), self.text());
        match &self.formula().role {
            Role::Value => write!(f, "{name} = {text}"),
            Role::Function(parameters) => {
                write!(f, "{}({}) = {text}", self.written_name(), parameters.join(", "))
            }
            Role::Param(..) => write!(f, "param {name} = {text}"),
            Role::Drop => f.write_str(name),
        }
    }
}
