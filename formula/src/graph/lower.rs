//! Expressions to terms: names, types and operators.

use dsvm_compiler::diagnostic::{Diagnostic, Diagnostics};
use dsvm_compiler::scalar::{BinaryOp, Cond, UnaryOp};
use dsvm_compiler::source::Span;
use foldhash::HashMap;

use super::rounding::LostDigits;
use super::{Graph, Kind, Op, Sort, Term};
use crate::schema::InputId;
use crate::source::{FormulaId, Parsed};
use crate::syntax::{ExprId, ExprKind, Infix};
use crate::{Schema, Scope, limits};

pub struct Lowered {
    pub graph: Graph,
    /// The formulas that the outputs need.
    pub formulas: HashMap<FormulaId, Term>,
    /// The inputs that those name, in the order of their first use.
    pub inputs: Vec<(InputId, Term)>,
}

pub struct Lowering<'a> {
    pub parsed: &'a Parsed,
    pub schema: &'a Schema,
    pub graph: Graph,
    allows_missing: bool,
    /// None for a list, and where an error has been reported.
    terms: Vec<Option<Term>>,
    inputs: Vec<(InputId, Term)>,
    is_named: Vec<bool>,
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
        is_named: vec![false; schema.inputs().len()],
        unknown_names: Default::default(),
        odd_inputs: odd_names.map(|name| (name.to_lowercase(), name)).collect(),
        errors: Diagnostics::default(),
    };
    for formula in
        parsed.syntax.formulas.iter().filter(|formula| schema.id(&formula.name).is_some())
    {
        let error = Diagnostic::error(
            formula.name_span,
            format!("the formula `{}` hides an input", formula.name),
        );
        lowering.errors.report(error.help("give it another name"));
    }
    let mut formulas = HashMap::default();
    for &id in &parsed.needed {
        formulas.extend(lowering.formula(id).map(|term| (id, term)));
    }
    for &id in parsed
        .outputs
        .iter()
        .filter(|id| formulas.get(id).is_some_and(|term| term.sort == Sort::Text))
    {
        let formula = parsed.formula(id);
        let error = Diagnostic::error(
            formula.name_span,
            format!("the output `{}` is text, not a number", formula.name),
        );
        lowering.errors.report(error.help("a formula that no other uses is an output"));
    }
    parsed.refuse_if_any(lowering.errors)?;
    Ok(Lowered { graph: lowering.graph, formulas, inputs: lowering.inputs })
}

impl<'a> Lowering<'a> {
    fn formula(&mut self, id: FormulaId) -> Option<Term> {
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
            self.terms[at] = if self.errors.is_full() { None } else { self.expr(ExprId(at)) };
        }
        self.term(formula.root())
    }

    pub fn refuse<T>(&mut self, error: Diagnostic) -> Option<T> {
        self.errors.report(error);
        None
    }

    pub fn span(&self, expr: ExprId) -> Span {
        self.parsed.syntax.exprs[expr.0].span
    }

    pub fn term(&mut self, expr: ExprId) -> Option<Term> {
        match self.parsed.syntax.exprs[expr.0].kind {
            ExprKind::List(_) => self.refuse(Diagnostic::error(
                self.span(expr),
                "a list can stand only after `in`, or in a table",
            )),
            _ => self.terms[expr.0],
        }
    }

    pub fn number(&mut self, expr: ExprId) -> Option<Term> {
        match self.term(expr)? {
            Term { sort: Sort::Text, .. } => {
                let error = Diagnostic::error(self.span(expr), "expected a number, found text");
                let error = self.with_definition(error, expr);
                self.refuse(error.help("text can be compared with `==`, `!=` and `in`"))
            }
            term => Some(term),
        }
    }

    /// Shows the formula that `expr` names: the fault may be an overlay's, and show in the base.
    fn with_definition(&self, error: Diagnostic, expr: ExprId) -> Diagnostic {
        match &self.parsed.syntax.exprs[expr.0].kind {
            ExprKind::Name(name) if let Some(&id) = self.parsed.ids.get(name) => {
                error.related(self.parsed.formula(id).name_span, "it is defined here")
            }
            _ => error,
        }
    }

    pub fn list(&mut self, expr: ExprId) -> Option<&'a [ExprId]> {
        match &self.parsed.syntax.exprs[expr.0].kind {
            ExprKind::List(elements) => Some(elements),
            _ => self
                .refuse(Diagnostic::error(self.span(expr), "expected a list, such as `[1, 2, 3]`")),
        }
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
            ExprKind::List(_) => return None,
            ExprKind::Name(name) => return self.name(name, self.span(expr)),
            ExprKind::Call(name, span, arguments) => return self.call(name, *span, arguments),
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
        self.refuse_if_part_of_input(span, is_known)?;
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
        let Some(id) = schema.id(name) else { return self.unknown_name(name, span) };
        let input = schema.input(id);
        let is_per_item = input.scope == Scope::Item;
        let may_be_missing =
            self.allows_missing && input.field.as_ref().is_none_or(|it| it.missing.is_some());
        let value = self.graph.leaf(Op::Input(id), Kind::of(input.ty), is_per_item);
        let missing = if may_be_missing {
            self.graph.leaf(Op::IsMissing(id), Kind::Flag, is_per_item)
        } else {
            self.graph.flag(false)
        };
        if input.has_rounded_integers {
            self.graph.note_rounding(value, LostDigits::Unknown);
        }
        let term = self.graph.typed(input.ty, value, missing);
        if !std::mem::replace(&mut self.is_named[id.0], true) {
            self.inputs.push((id, term));
        }
        Some(term)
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
                let elements = self.list(right)?;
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
