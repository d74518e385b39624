//! What is particular to scripts. The compiler itself says what names mean.

mod layout;
mod spacing;

use std::ops::Range;

use dsvm_compiler::source::Span;
use dsvm_compiler::tooling::{self, Index, Kind, Role, Script, Token};

pub use self::layout::formatted;
use crate::completion::Offer;
use crate::signatures::{OpenCall, open_call};
use crate::{Analysis, Colour, Symbol, offsets};

impl Analysis {
    /// As its host compiles it.
    pub(crate) fn script(&self) -> Script<'_> {
        let (host, resolver) = (self.context.host.interface(), Some(&*self.context.resolver));
        Script { name: &self.name, text: &self.text, host, resolver }
    }

    /// As its tests are compiled, if it may have any.
    fn script_with_tests(&self) -> Option<Script<'_>> {
        may_have_tests(&self.text)
            .then(|| Script { host: self.context.host.for_tests(), ..self.script() })
    }
}

/// Whether the word `test` stands in `text` as it would before a test or its helper.
pub fn may_have_tests(text: &str) -> bool {
    let starts_test = |[word, next]: &[Token; 2]| {
        let may_follow = matches!(next.kind, Kind::Text | Kind::Identifier | Kind::OpenBrace);
        text[offsets(word.span)] == *"test" && (may_follow || next.kind.is_keyword())
    };
    text.contains("test") && tooling::tokens(text).array_windows().any(starts_test)
}

/// Tests may do what the rest of a script may not, so a script with tests is also checked without them.
pub fn index(analysis: &Analysis) -> Index {
    let Some(with_tests) = analysis.script_with_tests() else {
        return tooling::index(analysis.script());
    };
    let (mut index, Script { name, text, host, resolver }) =
        (tooling::index(with_tests), analysis.script());
    for diagnostic in dsvm_compiler::compile(name, text, host, resolver).diagnostics {
        // An import that has changed in between might have moved what it points to.
        let is_own = diagnostic.span.end as usize <= text.len();
        if is_own && index.diagnostics.iter().all(|it| it.span.start != diagnostic.span.start) {
            index
                .diagnostics
                .push(dsvm_compiler::diagnostic::Diagnostic { related: Vec::new(), ..diagnostic });
        }
    }
    index.diagnostics.sort_by_key(|it| it.span.start);
    index
}

pub fn outline(script: Script<'_>) -> Vec<Symbol> {
    tooling::syntax(script)
        .map_or(Vec::new(), |it| it.outline.into_iter().map(Symbol::from).collect())
}

/// Where `name` stands in `text`.
pub fn identifiers(text: &str, name: &str) -> Vec<Range<usize>> {
    let tokens = tooling::tokens(text).into_iter().filter(|it| it.kind == Kind::Identifier);
    tokens.map(|it| offsets(it.span)).filter(|range| text[range.clone()] == *name).collect()
}

/// A letter is put in at the cursor, so that there is a name even where nothing has been typed, and a
/// keyword is the start of one. The checker then says what it could have found there.
pub fn offer(analysis: &Analysis, offset: usize) -> Option<Offer> {
    let mut text = [&analysis.text[..offset], "z", &analysis.text[offset..]].concat();
    let tokens = tooling::tokens(&text);
    let position = tokens.iter().position(|it| offsets(it.span).contains(&offset))?;
    let Token { kind: Kind::Identifier, span } = tokens[position] else { return None };
    let (start, kind_at) = (span.start as usize, |at: usize| tokens.get(at).map(|it| it.kind));
    // A field in braces is well formed only with its value.
    if let [Some(Kind::OpenBrace | Kind::Comma), Some(Kind::Dot)] =
        [2, 1].map(|back| kind_at(position.wrapping_sub(back)))
        && !matches!(kind_at(position + 1), Some(Kind::Equal | Kind::Dot | Kind::OpenBracket))
    {
        text.insert_str(span.end as usize, "={}");
    }
    let script =
        Script { text: &text, ..analysis.script_with_tests().unwrap_or(analysis.script()) };
    let (sources, candidates) = match tooling::candidates(script, start, &text[start..offset]) {
        (_, None) if !may_start_a_type(&text, &tokens[..position], span) => return None,
        (_, None) => tooling::outermost_candidates(script, &text[start..offset]),
        found => found,
    };
    Some(Offer { start, candidates: candidates?, sources: Some(sources) })
}

/// Whether what follows `before` is neither a member nor the name that a declaration gives.
fn may_start_a_type(text: &str, before: &[Token], next: Span) -> bool {
    use Kind::*;
    let Some(last) = before.last() else { return true };
    let starts_line = text[last.span.end as usize..next.start as usize].contains('\n');
    match last.kind {
        Dot | Arrow | ColonColon => false,
        Identifier => starts_line || &text[offsets(last.span)] == "test",
        Const | Static | Return | Else | Case | Throw | Typedef | Inline => true,
        Star | Ampersand | AndAnd | Greater => starts_line,
        kind => starts_line || !kind.is_keyword(),
    }
}

pub fn call_at(text: &str, offset: usize) -> Option<OpenCall> {
    let tokens = tooling::tokens(text).into_iter().filter(|it| it.span.end as usize <= offset);
    open_call(tokens.rev().map(|it| (offsets(it.span), &text[offsets(it.span)])))
}

pub fn lexical_colours(text: &str) -> Vec<(Range<usize>, Colour)> {
    let (mut all, mut done) = (Vec::new(), 0);
    for Token { kind, span } in tooling::tokens(text) {
        let range = if kind == Kind::End { text.len()..text.len() } else { offsets(span) };
        let comments =
            tooling::comments(&text[done..range.start]).map(|it| done + it.start..done + it.end);
        all.extend(
            comments.filter(|it| text[it.clone()].starts_with('/')).map(|it| (it, Colour::Comment)),
        );
        done = range.end;
        let colour = match kind {
            Kind::Number => Colour::Number,
            Kind::Character | Kind::Text | Kind::Fragment | Kind::FormatSpec => Colour::Text,
            Kind::OpenInterpolation | Kind::CloseInterpolation => Colour::Text,
            Kind::Identifier if tooling::KEYWORDS_IN_CONTEXT.contains(&&text[range.clone()]) => {
                Colour::Name(Role::Keyword)
            }
            _ if kind.is_keyword() => Colour::Name(Role::Keyword),
            _ => continue,
        };
        all.push((range, colour));
    }
    all
}
