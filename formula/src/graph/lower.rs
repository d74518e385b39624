//! Expressions to terms: names, types and operators.

use dsvm_compiler::diagnostic::{Diagnostic, Diagnostics};
use dsvm_compiler::scalar::{BinaryOp, Cond, UnaryOp};
use dsvm_compiler::source::Span;
use foldhash::HashMap;

use super::rounding::LostDigits;
use super::{Builtin, Declared, Graph, Holder, Kind, NodeId, Op, Site, Sort, Term};
use crate::schema::InputId;
use crate::source::{FormulaId, Parsed};
use crate::syntax::{ExprId, ExprKind, Infix, Role};
use crate::{Schema, Scope, Shape, limits};

pub struct Lowered {
    pub graph: Graph,
    /// The formulas that the outputs need.
    pub formulas: HashMap<FormulaId, Term>,
    /// The inputs that those name, in the order of their first use.
    pub inputs: Vec<(InputId, Term)>,
    /// Each call over the batch that is only a part of its formula.
    pub batch_calls: Vec<(FormulaId, Span, Term)>,
    /// Each call of a model.
    pub model_calls: Vec<(FormulaId, Span, NodeId)>,
    /// Whether an item is dropped.
    pub dropped: NodeId,
}

pub struct Lowering<'a> {
    pub parsed: &'a Parsed,
    pub schema: &'a Schema,
    pub graph: Graph,
    allows_missing: bool,
    /// None for a list or a map that has not been needed whole, and where an error has been reported.
    terms: Vec<Option<Term>>,
    /// The lists and maps that have been needed whole.
    built: foldhash::HashSet<ExprId>,
    inputs: Vec<(InputId, Term)>,
    input_terms: Vec<Option<Term>>,
    batch_calls: Vec<(FormulaId, Span, Term)>,
    pub model_calls: Vec<(FormulaId, Span, NodeId)>,
    /// Each is reported once.
    pub unknown_names: foldhash::HashSet<String>,
    /// The inputs with an operator or a bracket in their names, by those names in lower case.
    pub odd_inputs: HashMap<String, &'a str>,
    errors: Diagnostics,
}

/// Unless it `allows_missing`, the graph is only for batches in which nothing is.
pub fn lower(
    parsed: &Parsed,
    schema: &Schema,
    allows_missing: bool,
) -> Result<Lowered, dsvm::Diagnostics> {
    let names = schema.inputs().iter().map(|input| input.name());
    let odd_names = names.filter(|name| name.contains(['-', '/', '(', '%']));
    let mut lowering = Lowering {
        parsed,
        schema,
        graph: Graph::new(),
        allows_missing,
        terms: vec![None; parsed.syntax.exprs.len()],
        inputs: Vec::new(),
        built: Default::default(),
        input_terms: vec![None; schema.inputs().len()],
        batch_calls: Vec::new(),
        model_calls: Vec::new(),
        unknown_names: Default::default(),
        odd_inputs: odd_names.map(|name| (name.to_lowercase(), name)).collect(),
        errors: Diagnostics::default(),
    };
    lowering.refuse_hidden_inputs();
    lowering.graph.names =
        parsed.syntax.formulas.iter().map(|it| (*it.written_name).into()).collect();
    let mut namesakes: HashMap<&str, usize> = HashMap::default();
    let (mut formulas, mut dropped) = (HashMap::default(), lowering.graph.flag(false));
    for (position, &id) in parsed.needed.iter().enumerate() {
        if position == parsed.early_count {
            lowering.graph.hide(dropped);
        }
        let formula = parsed.formula(id);
        if matches!(formula.role, Role::Function(_)) {
            continue;
        }
        let count = *namesakes.entry(&formula.written_name).and_modify(|it| *it += 1).or_default();
        let site = Site::of((&formula.written_name, count));
        formulas.extend(lowering.formula(id, site).map(|term| (id, term)));
        if formula.role == Role::Drop
            && let Some(condition) = lowering.number(formula.root())
        {
            let graph = &mut lowering.graph;
            let (holds, always) = (graph.holds(condition), graph.flag(true));
            dropped = graph.select(dropped, always, holds);
        }
    }
    parsed.outputs.iter().for_each(|&id| lowering.check_output(id));
    parsed.refuse_if_any(lowering.errors)?;
    let Lowering { graph, inputs, batch_calls, model_calls, .. } = lowering;
    Ok(Lowered { graph, formulas, inputs, batch_calls, model_calls, dropped })
}

fn described(graph: &Graph, term: Term) -> &'static str {
    match term.sort {
        Sort::Text => "text",
        Sort::Collection(id) if graph.declared(id).shape == Shape::List => "a list",
        Sort::Collection(_) => "a map",
        _ => "a number",
    }
}

impl<'a> Lowering<'a> {
    /// An overlay may replace an input by something of it, and a `param` may be one of the request's.
    fn refuse_hidden_inputs(&mut self) {
        let (parsed, mut replaced) = (self.parsed, foldhash::HashSet::default());
        for formula in &parsed.syntax.formulas {
            let name = &formula.written_name;
            let Some(input) = self.schema.id(name).map(|id| self.schema.input(id)) else {
                continue;
            };
            if parsed.syntax.exprs[formula.written.clone()]
                .iter()
                .any(|it| matches!(it.kind, ExprKind::Input(_)))
            {
                replaced.insert(name);
            }
            let is_allowed = match formula.role {
                Role::Value => replaced.contains(name),
                Role::Param(..) => input.scope == Scope::Request && input.shape == Shape::Single,
                Role::Function(_) | Role::Drop => true,
            };
            if !is_allowed {
                let error = Diagnostic::error(
                    formula.name_span,
                    format!("the formula `{name}` hides an input"),
                );
                self.errors.report(error.help("give it another name"));
            }
        }
    }

    fn check_output(&mut self, id: FormulaId) {
        let formula = self.parsed.formula(id);
        if let Some(term @ Term { sort: Sort::Text | Sort::Collection(_), .. }) =
            self.any_term(formula.root())
        {
            let message = format!(
                "the output `{}` is {}, not a number",
                formula.name,
                described(&self.graph, term)
            );
            self.errors.report(
                Diagnostic::error(formula.name_span, message)
                    .help("a formula that no other uses is an output"),
            );
        }
    }

    fn formula(&mut self, id: FormulaId, site: Site) -> Option<Term> {
        let formula = self.parsed.formula(id);
        self.graph.origin = id;
        for at in formula.exprs.clone() {
            if self.graph.len() > limits::OPERATIONS {
                let message =
                    format!("these formulas take more than {} operations", limits::OPERATIONS);
                return self.refuse(Diagnostic::error(
                    self.parsed.formula(self.graph.origin).name_span,
                    message,
                ));
            }
            self.graph.site = Site::of((site, at - formula.exprs.start));
            self.terms[at] = if self.errors.is_full() { None } else { self.expr(ExprId(at)) };
            if let (ExprKind::Call(name, ..), Some(term)) =
                (self.parsed.kind(ExprId(at)), self.terms[at])
                && ExprId(at) != formula.root()
                && self.parsed.builtin(name).is_some_and(Builtin::is_over_batch)
            {
                self.batch_calls.push((id, self.span(ExprId(at)), term));
            }
        }
        self.terms[formula.root().0]
    }

    pub fn refuse<T>(&mut self, error: Diagnostic) -> Option<T> {
        self.errors.report(error);
        None
    }

    pub fn span(&self, expr: ExprId) -> Span {
        self.parsed.syntax.exprs[expr.0].span
    }

    /// A value of any sort.
    pub fn any_term(&mut self, expr: ExprId) -> Option<Term> {
        if let known @ Some(_) = self.terms[expr.0] {
            return known;
        }
        let meant = self.parsed.meant_by(expr);
        match self.parsed.kind(meant) {
            ExprKind::List(_) | ExprKind::Map(_) if self.built.insert(meant) => {
                self.terms[meant.0] = self.written_collection(meant)
            }
            ExprKind::Named(name, _) => {
                return self.refuse(Diagnostic::error(
                    self.span(expr),
                    format!("this function takes no `{name}=`"),
                ));
            }
            _ => {}
        }
        self.terms[meant.0]
    }

    /// A number or text.
    pub fn term(&mut self, expr: ExprId) -> Option<Term> {
        const HELP: &str = "use it with `in`, `[key]`, `len`, `overlap` or `dot`";
        // Building a list that holds lists would recurse, as deeply as formulas can name each other.
        let found = match self.terms[expr.0] {
            Some(term @ Term { sort: Sort::Collection(_), .. }) => described(&self.graph, term),
            known @ Some(_) => return known,
            _ => match self.parsed.kind(self.parsed.meant_by(expr)) {
                ExprKind::List(_) => "a list",
                ExprKind::Map(_) => "a map",
                _ => return self.any_term(expr),
            },
        };
        let error =
            Diagnostic::error(self.span(expr), format!("expected one value, found {found}"));
        self.refuse(self.with_definition(error, expr).help(HELP))
    }

    pub fn number(&mut self, expr: ExprId) -> Option<Term> {
        match self.term(expr)? {
            text @ Term { sort: Sort::Text, .. } => self.mismatch(
                expr,
                "a number",
                text,
                Some("text can be compared with `==`, `!=` and `in`"),
            ),
            term => Some(term),
        }
    }

    pub fn mismatch<T>(
        &mut self,
        expr: ExprId,
        wanted: &str,
        found: Term,
        help: Option<&str>,
    ) -> Option<T> {
        let message = format!("expected {wanted}, found {}", described(&self.graph, found));
        let error = self.with_definition(Diagnostic::error(self.span(expr), message), expr);
        self.refuse(error.maybe_help(help.map(str::to_owned)))
    }

    /// Shows the formula that `expr` names: the fault may be an overlay's, and show in the base.
    fn with_definition(&self, error: Diagnostic, expr: ExprId) -> Diagnostic {
        match self.parsed.kind(expr) {
            ExprKind::Name(name) if let Some(&id) = self.parsed.ids.get(name) => {
                error.related(self.parsed.formula(id).name_span, "it is defined here")
            }
            _ => error,
        }
    }

    /// The elements of a list that is written out, here or under a name.
    fn written_list(&self, expr: ExprId) -> Option<&'a [ExprId]> {
        if let ExprKind::List(elements) = self.parsed.kind(self.parsed.meant_by(expr)) {
            Some(elements)
        } else {
            None
        }
    }

    pub fn list(&mut self, expr: ExprId) -> Option<&'a [ExprId]> {
        self.written_list(expr).or_else(|| {
            self.refuse(Diagnostic::error(self.span(expr), "expected a list, such as `[1, 2, 3]`"))
        })
    }

    /// Checks each, so that each has its error reported.
    pub fn all(
        &mut self,
        exprs: &[ExprId],
        check: fn(&mut Self, ExprId) -> Option<Term>,
    ) -> Option<Vec<Term>> {
        exprs.iter().map(|&expr| check(self, expr)).collect::<Vec<_>>().into_iter().collect()
    }

    pub fn numbers(&mut self, exprs: &[ExprId]) -> Option<Vec<Term>> {
        self.all(exprs, Lowering::number)
    }

    /// Terms that are all text, or all numbers.
    pub fn alike(&mut self, exprs: &[ExprId]) -> Option<Vec<Term>> {
        let terms = self.all(exprs, Lowering::term)?;
        let word = |term: &Term| if term.sort == Sort::Text { "text" } else { "a number" };
        let Some(odd) = terms.iter().position(|term| word(term) != word(&terms[0])) else {
            return Some(terms);
        };
        let message = format!("expected {}, found {}", word(&terms[0]), word(&terms[odd]));
        let error = Diagnostic::error(self.span(exprs[odd]), message);
        let error = self.with_definition(error, exprs[odd]);
        self.refuse(error.related(self.span(exprs[0]), format!("this is {}", word(&terms[0]))))
    }

    fn expr(&mut self, expr: ExprId) -> Option<Term> {
        let (value, sort) = match &self.parsed.syntax.exprs[expr.0].kind {
            &ExprKind::Number(value, exact) => (self.graph.number(value), Sort::Literal(exact)),
            &ExprKind::Truth(value) => (self.graph.flag(value), Sort::Condition),
            ExprKind::Text(text) => {
                (self.graph.leaf(Op::Literal(text.as_str().into()), Kind::Text, false), Sort::Text)
            }
            ExprKind::List(_) | ExprKind::Map(_) | ExprKind::Named(..) | ExprKind::Argument(_) => {
                return None;
            }
            ExprKind::Same(inner) => return self.terms[inner.0],
            ExprKind::Param => {
                let position = self.parsed.param_positions
                    [&self.parsed.formula(self.graph.origin).written_name];
                (self.graph.leaf(Op::Param(position), Kind::Double, false), Sort::Number)
            }
            ExprKind::Input(label) => {
                return self.input(Parsed::replaced_input(label), self.span(expr));
            }
            &ExprKind::Index([collection, key]) => return self.index(collection, key),
            ExprKind::Name(name) => return self.name(name, self.span(expr)),
            ExprKind::Call(name, span, arguments) => return self.call(name, *span, arguments),
            ExprKind::Model(scoring, values) => return self.model(expr, scoring, values),
            ExprKind::If(parts) => return self.choice(parts),
            &ExprKind::Infix(operator, operands) => return self.infix(operator, operands),
            &ExprKind::Not(operand) => {
                let term = self.number(operand)?;
                let condition = self.graph.condition(term);
                return Some(Term { value: self.graph.not(condition.value), ..condition });
            }
            &ExprKind::Negate(operand) => {
                let term = self.number(operand)?;
                return Some(self.graph.apply(UnaryOp::NegF64, term));
            }
        };
        Some(self.graph.present(value, sort))
    }

    fn name(&mut self, name: &str, span: Span) -> Option<Term> {
        let (parsed, schema) = (self.parsed, self.schema);
        let is_known = parsed.ids.contains_key(name) || schema.id(name).is_some();
        // The name of a model's feature has the place of the whole call.
        if !self.is_model_call(span) {
            self.refuse_if_part_of_input(span, is_known)?;
        }
        if let Some(&id) = parsed.ids.get(name) {
            return self.terms[parsed.formula(id).root().0];
        }
        if parsed.is_constant(name) && schema.id(name).is_some() {
            let error =
                Diagnostic::error(span, format!("`{name}` is both a constant and an input"));
            return self.refuse(error.help("give the input another name"));
        }
        if parsed.is_constant(name) {
            let pi = self.graph.number(std::f64::consts::PI);
            return Some(self.graph.present(pi, Sort::Literal(None)));
        }
        self.input(name, span)
    }

    fn input(&mut self, name: &str, span: Span) -> Option<Term> {
        let Some(id) = self.schema.id(name) else { return self.unknown_name(name, span) };
        if let known @ Some(_) = self.input_terms[id.0] {
            return known;
        }
        let input = self.schema.input(id);
        let is_per_item = input.scope == Scope::Item;
        let may_be_missing =
            self.allows_missing && input.field.as_ref().is_none_or(|it| it.missing.is_some());
        let value = (input.shape == Shape::Single)
            .then(|| self.graph.leaf(Op::Input(id), Kind::of(input.ty), is_per_item));
        let missing = if may_be_missing {
            self.graph.leaf(Op::IsMissing(id), Kind::Flag, is_per_item)
        } else {
            self.graph.flag(false)
        };
        let term = match value {
            Some(value) => {
                if input.has_rounded_integers {
                    self.graph.note_rounding(value, LostDigits::Unknown);
                }
                self.graph.typed(input.ty, value, missing)
            }
            None => self.graph.declare(
                Declared {
                    holder: Holder::Input(id),
                    shape: input.shape,
                    ty: input.ty,
                    is_per_item,
                },
                missing,
            ),
        };
        self.inputs.push((id, term));
        Some(*self.input_terms[id.0].insert(term))
    }

    fn choice(&mut self, parts: &[ExprId]) -> Option<Term> {
        let conditions: Vec<_> = parts.chunks_exact(2).map(|pair| pair[0]).collect();
        let values: Vec<_> = parts.chunks(2).map(|pair| pair[pair.len() - 1]).collect();
        let (conditions, values) = (self.numbers(&conditions), self.alike(&values));
        let (conditions, values) = (conditions?, self.graph.unified(&values?));
        let otherwise = values[conditions.len()];
        Some(
            conditions.into_iter().zip(values).rfold(otherwise, |rest, (condition, value)| {
                self.graph.choose(condition, value, rest)
            }),
        )
    }

    fn infix(&mut self, operator: Infix, operands @ [left, right]: [ExprId; 2]) -> Option<Term> {
        let terms = match operator {
            Infix::In => {
                let Some(elements) = self.written_list(right) else {
                    return self.search(left, right);
                };
                self.alike(&[&[left], elements].concat())?
            }
            Infix::Compare(Cond::Eq | Cond::Ne) => self.alike(&operands)?,
            _ => self.numbers(&operands)?,
        };
        let graph = &mut self.graph;
        Some(match operator {
            Infix::In => graph.membership(terms[0], &terms[1..]),
            Infix::Compare(cond) => graph.comparison(cond, terms[0], terms[1]),
            Infix::And | Infix::Or => graph.logic(operator == Infix::Or, terms[0], terms[1]),
            Infix::Add => graph.calculate(BinaryOp::Add, terms[0], terms[1]),
            Infix::Subtract => graph.calculate(BinaryOp::Sub, terms[0], terms[1]),
            Infix::Multiply => graph.calculate(BinaryOp::Mul, terms[0], terms[1]),
            Infix::Divide => graph.quotient(terms[0], terms[1]),
            Infix::Remainder => graph.remainder(terms[0], terms[1]),
            Infix::Power => graph.power(terms[0], terms[1]),
        })
    }
}
