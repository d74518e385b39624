//! A file's tokens, cut into definitions, drops and imports, whether or not those are well formed.

use dsvm_compiler::source::{SourceFile, Span};
use dsvm_compiler::tooling::Role;
use dsvm_formula::tooling::{ARGUMENT_NAMES, Kind, Token, name_of, text_of, tokenize};

pub struct Statement<'t> {
    /// There is at least one, and none is the end of a line.
    pub tokens: Vec<Token<'t>>,
}

pub enum Head<'s, 't> {
    Definition {
        name: Token<'t>,
        role: Role,
        parameters: &'s [Token<'t>],
    },
    Import(String),
    /// A drop, or something malformed.
    Other,
}

impl<'t> Statement<'t> {
    pub fn span(&self) -> Span {
        self.tokens[0].span.to(self.tokens[self.tokens.len() - 1].span)
    }

    pub fn head(&self) -> Head<'_, 't> {
        let is_name = |token: &Token<'_>| name_of(*token).is_some();
        match &self.tokens[..] {
            [first, path, ..] if first.text == "import" && path.kind == Kind::Text => {
                text_of(*path).map_or(Head::Other, Head::Import)
            }
            [first, name, ..] if first.text == "param" && is_name(name) => {
                Head::Definition { name: *name, role: Role::Constant, parameters: &[] }
            }
            [name, next, ..] if is_name(name) && next.text == "=" => {
                Head::Definition { name: *name, role: Role::Variable, parameters: &[] }
            }
            [name, rest @ ..] if let Some(length) = parameter_list(&self.tokens) => {
                Head::Definition { name: *name, role: Role::Function, parameters: &rest[..length] }
            }
            _ => Head::Other,
        }
    }

    /// Each path that it imports or loads a model from.
    pub fn paths(&self) -> impl Iterator<Item = (Token<'t>, String)> {
        let is_path = |at: usize| {
            let before =
                Vec::from_iter(self.tokens[at.saturating_sub(2)..at].iter().map(|it| it.text));
            matches!(before[..], ["import"] | ["xgboost" | "lightgbm", "("])
        };
        let paths = self
            .tokens
            .iter()
            .enumerate()
            .filter(move |(at, it)| it.kind == Kind::Text && is_path(*at));
        paths.filter_map(|(_, &token)| Some((token, text_of(token).ok()?)))
    }

    /// The tokens that may name formulas, inputs and functions.
    pub fn body(&self) -> &[Token<'t>] {
        let start = match self.head() {
            Head::Definition { role: Role::Constant, .. } | Head::Import(_) => self.tokens.len(),
            Head::Definition { parameters, .. } => 2 + parameters.len(),
            Head::Other if self.tokens[0].text == "drop" => 2,
            Head::Other => 0,
        };
        self.tokens.get(start..).unwrap_or_default()
    }
}

/// How many tokens the `(a, b)` of `name(a, b) =` has, if that comes first.
fn parameter_list(tokens: &[Token<'_>]) -> Option<usize> {
    let [name, open, rest @ ..] = tokens else { return None };
    if name.kind != Kind::Name || open.text != "(" {
        return None;
    }
    let inside = rest.iter().take_while(|it| it.text == "," || name_of(**it).is_some()).count();
    matches!(&rest[inside..], [close, equals, ..] if (close.text, equals.text) == (")", "="))
        .then_some(inside + 2)
}

/// Whether a value is complete after `token`.
pub fn ends_value(token: &Token<'_>) -> bool {
    match token.kind {
        Kind::Symbol => matches!(token.text, ")" | "]" | "}" | ";"),
        _ => token.text != "in",
    }
}

pub fn statements(file: &SourceFile) -> Vec<Statement<'_>> {
    let (tokens, mut all, mut depth) = (tokenize(file), Vec::<Statement<'_>>::new(), 0_usize);
    for (position, token) in tokens.iter().enumerate() {
        if matches!(token.kind, Kind::LineEnd | Kind::FileEnd) {
            continue;
        }
        let goes_on = |current: &&mut Statement<'_>| {
            let (last, next) = (current.tokens[current.tokens.len() - 1], &tokens[position + 1]);
            let is_argument = depth > 0 && last.text == "," && ARGUMENT_NAMES.contains(&token.text);
            let is_head =
                (next.text == "=" && !is_argument) || parameter_list(&tokens[position..]).is_some();
            let is_bare_drop = matches!(current.tokens[..], [first, _] if (first.text, last.text) == ("drop", "if"));
            tokens[position - 1].kind != Kind::LineEnd
                || (!is_head && (depth > 0 || !ends_value(&last) || is_bare_drop))
        };
        match all.last_mut().filter(goes_on) {
            Some(current) => current.tokens.push(*token),
            None => {
                depth = 0;
                all.push(Statement { tokens: vec![*token] });
            }
        }
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    all
}
