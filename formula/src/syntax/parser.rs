//! Tokens to expressions, by precedence climbing.

use dsvm_compiler::diagnostic::{Diagnostic, Diagnostics};
use dsvm_compiler::scalar::Cond;
use dsvm_compiler::source::{SourceFile, Span};

use super::lexer::{Kind, Token, tokenize};
use super::notation::{self, Length};
use super::{Expr, ExprId, ExprKind, Infix, Syntax, literal, slips};
use crate::limits;

pub(super) type Parsed<T> = Result<T, Box<Diagnostic>>;

// How tightly each kind of operator binds.
const COMPARISON: u8 = 3;
const SIGN: u8 = 6;

/// The names that arguments may have.
pub const KEYWORDS: [&str; 5] = ["by", "order", "raw", "class", "features"];

pub(super) struct Parser<'a, 's> {
    pub tokens: &'a [Token<'s>],
    pub at: usize,
    pub syntax: &'a mut Syntax,
    /// How many brackets are open. Within one, a line's end means nothing.
    brackets: usize,
    depth: usize,
}

/// Adds what `file` says to `syntax`.
pub fn parse(file: &SourceFile, syntax: &mut Syntax, diagnostics: &mut Diagnostics) {
    if let Err(error) = dsvm_compiler::on_deep_stack(|| parse_lines(file, syntax, diagnostics)) {
        let message = format!("no memory for the parser's stack: {error}");
        diagnostics.report(Diagnostic::error(file.span(0..0), message));
    }
}

fn parse_lines(file: &SourceFile, syntax: &mut Syntax, diagnostics: &mut Diagnostics) {
    let tokens = tokenize(file);
    let mut parser = Parser { tokens: &tokens, at: 0, syntax, brackets: 0, depth: 0 };
    while !diagnostics.is_full() {
        parser.skip_line_ends();
        let start = parser.at;
        if parser.peek().kind == Kind::FileEnd {
            break;
        }
        if let Err(error) = parser.line() {
            diagnostics.report(*error);
            (parser.brackets, parser.depth) = (0, 0);
            parser.at = (start + 1..tokens.len())
                .find(|&at| parser.starts_formula(at))
                .unwrap_or(tokens.len() - 1);
        }
    }
}

fn infix(token: Token<'_>) -> Option<(Infix, u8)> {
    Some(match token.text {
        "||" => (Infix::Or, 1),
        "&&" => (Infix::And, 2),
        "==" => (Infix::Compare(Cond::Eq), COMPARISON),
        "!=" => (Infix::Compare(Cond::Ne), COMPARISON),
        "<" => (Infix::Compare(Cond::Lt), COMPARISON),
        "<=" => (Infix::Compare(Cond::Le), COMPARISON),
        ">" => (Infix::Compare(Cond::Gt), COMPARISON),
        ">=" => (Infix::Compare(Cond::Ge), COMPARISON),
        "in" => (Infix::In, COMPARISON),
        "+" => (Infix::Add, 4),
        "-" => (Infix::Subtract, 4),
        "*" => (Infix::Multiply, 5),
        "/" => (Infix::Divide, 5),
        "%" => (Infix::Remainder, 5),
        "^" => (Infix::Power, SIGN + 1),
        _ => return None,
    })
}

impl<'s> Parser<'_, 's> {
    fn starts_formula(&self, at: usize) -> bool {
        let is_name = matches!(self.tokens[at].kind, Kind::Name | Kind::QuotedName);
        is_name
            && self.tokens[at + 1].text == "="
            && at > 0
            && self.tokens[at - 1].kind == Kind::LineEnd
    }

    /// Goes on to the next line that has something, unless that is a new formula.
    fn continue_line(&mut self) {
        let start = self.at;
        self.skip_line_ends();
        let next = self.tokens[self.at];
        let is_argument = || {
            self.brackets > 0 && self.tokens[start - 1].text == "," && KEYWORDS.contains(&next.text)
        };
        if self.at > start
            && (self.starts_formula(self.at) && !is_argument() || next.kind == Kind::FileEnd)
        {
            self.at = start;
        }
    }

    fn skip_line_ends(&mut self) {
        while self.tokens[self.at].kind == Kind::LineEnd {
            self.at += 1;
        }
    }

    pub fn peek(&mut self) -> Token<'s> {
        if self.brackets > 0 {
            self.continue_line();
        }
        self.tokens[self.at]
    }

    pub fn accept(&mut self, text: &str) -> Option<Span> {
        let token = Some(self.peek()).filter(|token| token.text == text)?;
        self.at += 1;
        Some(token.span)
    }

    pub fn unexpected(&mut self, expected: &str) -> Diagnostic {
        let (found, before) = (self.peek(), self.tokens[self.at.saturating_sub(1)]);
        slips::unexpected(expected, before, found)
    }

    pub fn push(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.syntax.exprs.push(Expr { kind, span });
        ExprId(self.syntax.exprs.len() - 1)
    }

    pub fn span(&self, expr: ExprId) -> Span {
        self.syntax.exprs[expr.0].span
    }

    /// `condition ? value : ...`, of which a chain is not a nest.
    pub fn expression(&mut self) -> Parsed<ExprId> {
        let mut parts = vec![self.operation(0)?];
        while self.accept("?").is_some() {
            parts.push(self.nested(Parser::expression)?);
            self.accept(":").ok_or_else(|| self.unexpected("`:`"))?;
            parts.push(self.operation(0)?);
        }
        Ok(match parts[..] {
            [first, .., last] => {
                self.push(ExprKind::If(parts), self.span(first).to(self.span(last)))
            }
            _ => parts[0],
        })
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == limits::NESTING {
            let message = format!("this is nested more than {} deep", limits::NESTING);
            let help = "give a part of it a name, or write `if(a, x, b, y, otherwise)` for a chain";
            return Err(Diagnostic::error(self.peek().span, message).help(help).into());
        }
        self.depth += 1;
        let parsed = parse(self)?;
        self.depth -= 1;
        Ok(parsed)
    }

    /// Operands joined by operators that bind more tightly than `floor`. Those that wait for their
    /// right side are in a list, so that only what counts as nesting takes stack.
    fn operation(&mut self, floor: u8) -> Parsed<ExprId> {
        let mut waiting: Vec<(ExprId, Infix, u8)> = Vec::new();
        let mut value = self.operand()?;
        loop {
            let next = infix(self.peek()).filter(|&(_, binding)| binding > floor);
            let binding = next.map_or(floor, |(_, binding)| binding);
            while let Some((lhs, operator, earlier)) = waiting.pop_if(|(.., it)| *it >= binding) {
                if (earlier, binding) == (COMPARISON, COMPARISON) {
                    return Err(slips::chained_comparison(self.peek()));
                }
                let span = self.span(lhs).to(self.span(value));
                value = self.push(ExprKind::Infix(operator, [lhs, value]), span);
            }
            let Some((operator, _)) = next else { return Ok(value) };
            if binding == COMPARISON && self.is_bare_not(value) {
                return Err(slips::not_before_comparison(self.span(value), self.peek()));
            }
            if operator == Infix::Remainder {
                notation::refuse_percentage(&self.tokens[self.at - 1..])?;
            }
            self.at += 1;
            if operator == Infix::In && self.peek().text == "(" {
                return Err(self.unexpected("a list").into());
            }
            waiting.push((value, operator, binding));
            value = match operator {
                Infix::Power => self.nested(|this| this.operation(SIGN))?,
                _ => self.operand()?,
            };
        }
    }

    /// Whether it is `!x`, with no brackets round it.
    fn is_bare_not(&self, expr: ExprId) -> bool {
        let Expr { kind, span } = &self.syntax.exprs[expr.0];
        matches!(kind, ExprKind::Not(operand) if self.span(*operand).after() == span.after())
    }

    /// `primary[key]...`
    fn operand(&mut self) -> Parsed<ExprId> {
        let mut value = self.primary()?;
        while self.peek().text == "[" {
            let open = self.open();
            let key = self.nested(Parser::expression)?;
            let span = self.span(value).to(self.close(open, "]", "`]`")?);
            value = self.push(ExprKind::Index([value, key]), span);
        }
        Ok(value)
    }

    fn primary(&mut self) -> Parsed<ExprId> {
        self.continue_line();
        let token = self.peek();
        let kind = match (token.kind, token.text, literal::name(token)) {
            (Kind::Number, ..) => {
                notation::refuse_date(&self.tokens[self.at..])?;
                literal::number(token, self.tokens[self.at + 1])?
            }
            (Kind::Text, ..) => ExprKind::Text(literal::text(token)?),
            (_, "true" | "false", _) => ExprKind::Truth(token.text == "true"),
            (_, "-" | "+" | "!", _) => return self.signed(token),
            (_, "(", _) => return self.bracketed(),
            (_, "[", _) => {
                let (elements, end) = self.sequence("]", |_| Length::Any)?;
                return Ok(self.push(ExprKind::List(elements), token.span.to(end)));
            }
            (_, "{", _) => return self.map(),
            (Kind::Name, _, Some(name)) if self.tokens[self.at + 1].text == "(" => {
                return self.call(name, token.span);
            }
            (.., Some(name)) => ExprKind::Name(name),
            _ => return Err(self.unexpected("a value").into()),
        };
        self.at += 1;
        Ok(self.push(kind, token.span))
    }

    fn signed(&mut self, sign: Token<'_>) -> Parsed<ExprId> {
        self.at += 1;
        let operand = self.nested(|this| this.operation(SIGN))?;
        let span = sign.span.to(self.span(operand));
        Ok(match sign.text {
            "-" => self.push(ExprKind::Negate(operand), span),
            "!" => self.push(ExprKind::Not(operand), span),
            _ => operand,
        })
    }

    fn bracketed(&mut self) -> Parsed<ExprId> {
        let open = self.open();
        let inner = self.nested(Parser::expression)?;
        self.syntax.exprs[inner.0].span = open.to(self.close(open, ")", "`)`")?);
        Ok(inner)
    }

    fn call(&mut self, name: String, name_span: Span) -> Parsed<ExprId> {
        self.at += 1;
        let (arguments, end) = self.sequence(")", |count| Length::of_call(&name, count))?;
        let kind = match name == "if" && arguments.len() >= 3 && arguments.len() % 2 == 1 {
            true => ExprKind::If(arguments),
            false => ExprKind::Call(name, name_span, arguments),
        };
        Ok(self.push(kind, name_span.to(end)))
    }

    /// `expression` or `keyword=expression`
    fn argument(&mut self) -> Parsed<ExprId> {
        let name = self.peek();
        if !KEYWORDS.contains(&name.text) || self.tokens[self.at + 1].text != "=" {
            return self.expression();
        }
        self.at += 2;
        let value = self.expression()?;
        Ok(self.push(ExprKind::Named(name.text.to_owned(), value), name.span.to(self.span(value))))
    }

    /// `{key: value, ...}`
    fn map(&mut self) -> Parsed<ExprId> {
        let (open, mut parts) = (self.open(), Vec::new());
        while self.peek().text != "}" {
            parts.push(self.nested(|this| this.operation(0))?);
            self.accept(":").ok_or_else(|| self.unexpected("`:`"))?;
            parts.push(self.nested(Parser::expression)?);
            if self.accept(",").is_none() {
                break;
            }
        }
        let end = self.close(open, "}", "`,` or `}`")?;
        Ok(self.push(ExprKind::Map(parts), open.to(end)))
    }

    /// From an opening bracket: expressions with commas between, and perhaps one after.
    fn sequence(
        &mut self,
        closer: &str,
        length: impl FnOnce(usize) -> Length,
    ) -> Parsed<(Vec<ExprId>, Span)> {
        let (open, mut elements, mut commas) = (self.open(), Vec::new(), Vec::new());
        while self.peek().text != closer {
            elements.push(self.nested(if closer == ")" {
                Parser::argument
            } else {
                Parser::expression
            })?);
            if self.accept(",").is_none() {
                break;
            }
            commas.push(self.at - 1);
        }
        let end =
            self.close(open, closer, if closer == ")" { "`,` or `)`" } else { "`,` or `]`" })?;
        // One after the last element says nothing of how the others are spaced.
        commas.truncate(elements.len().saturating_sub(1));
        notation::refuse_comma_in_number(self.tokens, &commas, length(elements.len()))?;
        Ok((elements, end))
    }

    fn open(&mut self) -> Span {
        (self.at, self.brackets) = (self.at + 1, self.brackets + 1);
        self.tokens[self.at - 1].span
    }

    fn close(&mut self, open: Span, closer: &str, expected: &str) -> Parsed<Span> {
        let end = self
            .accept(closer)
            .ok_or_else(|| self.unexpected(expected).related(open, "this bracket is open"))?;
        self.brackets -= 1;
        Ok(end)
    }
}
