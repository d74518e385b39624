//! The kinds of line. `param`, `drop`, `from` and `to` are keywords only where they stand here.

use dsvm_compiler::diagnostic::Diagnostic;
use dsvm_compiler::source::Span;

use super::lexer::{Kind, Token};
use super::parser::{Parsed, Parser};
use super::{ExprKind, Formula, Origin, Role, literal};

impl Parser<'_, '_> {
    pub fn line(&mut self) -> Parsed<()> {
        let (first, second) = (self.tokens[self.at], self.tokens[self.at + 1]);
        match (first.text, second.kind, second.text) {
            ("import", Kind::Text, _) => {
                self.at += 2;
                self.syntax.imports.push((literal::text(second)?, second.span));
            }
            ("param", Kind::Name | Kind::QuotedName, _) => self.param()?,
            ("drop", _, "if") => self.drop(first)?,
            _ => self.definition(first)?,
        }
        self.accept(";");
        match self.peek().kind {
            Kind::LineEnd | Kind::FileEnd => Ok(()),
            _ => Err(self.unexpected("an operator or the end of the line").into()),
        }
    }

    /// Adds a formula of the expressions from `start` on.
    fn define(&mut self, (name, name_span): (String, Span), role: Role, start: usize) {
        let exprs = start..self.syntax.exprs.len();
        self.syntax.formulas.push(Formula {
            written_name: name.clone(),
            name,
            name_span,
            role,
            written: exprs.clone(),
            exprs,
            origin: Origin::default(),
        });
    }

    fn name(&mut self, expected: &str) -> Parsed<(String, Span)> {
        let token = self.peek();
        let name = literal::name(token).ok_or_else(|| self.unexpected(expected))?;
        self.at += 1;
        Ok((name, token.span))
    }

    fn expect(&mut self, text: &str) -> Parsed<Span> {
        self.accept(text).ok_or_else(|| self.unexpected(&format!("`{text}`")).into())
    }

    /// `name = expression` or `name(parameter, ...) = expression`
    fn definition(&mut self, first: Token<'_>) -> Parsed<()> {
        let name = self.name("a formula, such as `score = ctr * price`")?;
        let is_function = first.kind == Kind::Name && self.accept("(").is_some();
        let parameters = if is_function { self.parameters()? } else { Vec::new() };
        self.expect("=")?;
        let start = self.syntax.exprs.len();
        self.expression()?;
        for expr in &mut self.syntax.exprs[start..] {
            if let ExprKind::Name(name) = &expr.kind
                && let Some(position) = parameters.iter().position(|it| it == name)
            {
                expr.kind = ExprKind::Argument(position);
            }
        }
        self.define(
            name,
            if is_function { Role::Function(parameters) } else { Role::Value },
            start,
        );
        Ok(())
    }

    fn parameters(&mut self) -> Parsed<Vec<String>> {
        let mut names = Vec::new();
        while self.accept(")").is_none() {
            if !names.is_empty() {
                self.accept(",").ok_or_else(|| self.unexpected("`,` or `)`"))?;
            }
            let (name, span) = self.name("the name of a parameter")?;
            if names.len() == crate::limits::PARAMETERS {
                let message = format!("a function has at most {} parameters", names.len());
                return Err(Diagnostic::error(span, message).into());
            }
            if names.contains(&name) {
                return Err(
                    Diagnostic::error(span, format!("`{name}` is a parameter twice")).into()
                );
            }
            names.push(name);
        }
        Ok(names)
    }

    /// `drop if condition`
    fn drop(&mut self, first: Token<'_>) -> Parsed<()> {
        self.at += 2;
        let (first_token, start) = (self.at, self.syntax.exprs.len());
        self.expression()?;
        // Its name is its text, on one line.
        let mut name = String::from("drop if");
        let mut end = None;
        for token in self.tokens[first_token..self.at].iter().filter(|it| it.kind != Kind::LineEnd)
        {
            name += if end.replace(token.span.end) == Some(token.span.start) { "" } else { " " };
            name += token.text;
        }
        self.define((name, first.span), Role::Drop, start);
        Ok(())
    }

    /// `param name = number` or `param name = number from number to number`
    fn param(&mut self) -> Parsed<()> {
        self.at += 1;
        let name = self.name("a name")?;
        self.expect("=")?;
        let (first, default, mut range) = (self.peek().span, self.signed_number()?, None);
        if self.accept("from").is_some() {
            let low = self.signed_number()?;
            self.expect("to")?;
            range = Some([low, self.signed_number()?]);
        }
        let span = first.to(self.tokens[self.at - 1].span);
        if let Some([low, high]) = range.filter(|[low, high]| !(low..=high).contains(&&default)) {
            let message = format!("the default {default} does not lie from {low} to {high}");
            return Err(Diagnostic::error(span, message).into());
        }
        if !matches!(self.peek().kind, Kind::LineEnd | Kind::FileEnd) && self.peek().text != ";" {
            let help = "a `param` is a plain number, as in `param weight = 2 from 0 to 5`";
            return Err(self.unexpected("the end of the line").help(help).into());
        }
        let start = self.push(ExprKind::Param, span).0;
        self.define(name, Role::Param(default, range), start);
        Ok(())
    }

    fn signed_number(&mut self) -> Parsed<f64> {
        let sign = if self.accept("-").is_some() { -1.0 } else { 1.0 };
        let token = self.peek();
        if token.kind == Kind::Number
            && let ExprKind::Number(value, _) = literal::number(token, self.tokens[self.at + 1])?
        {
            self.at += 1;
            return Ok(sign * value);
        }
        Err(self.unexpected("a number").into())
    }
}
