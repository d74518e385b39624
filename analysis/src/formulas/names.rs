//! What each name of formulas means, and which names there are.

use dsvm_compiler::host::HostItem;
use dsvm_compiler::source::{SourceFile, SourceMap, Span};
use dsvm_compiler::tooling::{
    self, Candidate, Entity, Index, MOST_CANDIDATES, Role, Script, Target, Use, matches_typed,
};
use dsvm_formula::tooling::{ARGUMENT_NAMES, Kind, Token, built_in_names, name_of, tokenize};
use foldhash::HashMap;

use super::statements::{Head, Statement, statements};
use super::{KEYWORDS, spelled};
use crate::completion::Offer;
use crate::{Analysis, Language, offsets};

/// No more files than this are read for one analysis.
const MOST_FILES: usize = 256;

/// Of a formula, no more bytes than this are shown.
const LONGEST_DETAIL: usize = 400;

/// Functions have names of their own.
type Key = (String, bool);

/// The files that one file needs, and what they define.
#[derive(Default)]
struct Definitions {
    sources: SourceMap,
    /// For each file, 0 if it belongs to the base and 1 if to the overlay.
    layers: Vec<usize>,
    /// Those of the base, and those of the overlay.
    by_name: [HashMap<Key, Vec<Entity>>; 2],
}

impl Definitions {
    fn of(analysis: &Analysis) -> Definitions {
        let (mut all, base) = (Definitions::default(), &analysis.context.base);
        all.add_file(&analysis.name, &analysis.text, usize::from(base.is_some()));
        base.iter().for_each(|base| all.add_file(&base.name, &base.text, 0));
        let mut next = 0;
        while let Some(file) = all.sources.files().get(next) {
            let (layer, importer) = (all.layers[next], file.name().to_owned());
            let (definitions, paths) =
                match next > 0 && Language::of(&importer) == Some(Language::Script) {
                    true => (functions_of_script(analysis, file), Vec::new()),
                    false => definitions_and_imports(file),
                };
            definitions
                .into_iter()
                .for_each(|(key, it)| all.by_name[layer].entry(key).or_default().push(it));
            let resolver = &analysis.context.resolver;
            for name in paths.iter().filter_map(|path| resolver.resolve(&importer, path).ok()) {
                if all.layers.len() < MOST_FILES
                    && all.sources.files().iter().all(|it| it.name() != name)
                    && let Ok(text) = resolver.read(&name)
                {
                    all.add_file(&name, &text, layer);
                }
            }
            next += 1;
        }
        all
    }

    fn add_file(&mut self, name: &str, text: &str, layer: usize) {
        let fits = text.len() <= dsvm_formula::tooling::FILE_BYTES;
        self.sources.add(name, if fits { text } else { "" });
        self.layers.push(layer);
    }

    /// What `key` means in `layer`.
    fn find(&self, key: &Key, layer: usize) -> &[Entity] {
        self.by_name[..=layer].iter().rev().find_map(|it| it.get(key)).map_or(&[], Vec::as_slice)
    }
}

fn key_of(name: Token<'_>, role: Role) -> Key {
    (name_of(name).unwrap_or_default(), role == Role::Function)
}

fn entity_of(file: &SourceFile, statement: &Statement<'_>, name: Token<'_>, role: Role) -> Entity {
    let text = &file.text()[file.range(statement.span())];
    let shown = &text[..text.floor_char_boundary(LONGEST_DETAIL)];
    let detail = [shown, if shown.len() < text.len() { " ..." } else { "" }].concat();
    Entity { target: Target::Source(name.span), role, detail }
}

fn definitions_and_imports(file: &SourceFile) -> (Vec<(Key, Entity)>, Vec<String>) {
    let (mut definitions, mut paths) = (Vec::new(), Vec::new());
    for statement in statements(file) {
        match statement.head() {
            Head::Definition { name, role, .. } => {
                definitions.push((key_of(name, role), entity_of(file, &statement, name, role)))
            }
            Head::Import(path) => paths.push(path),
            Head::Other => {}
        }
    }
    (definitions, paths)
}

fn functions_of_script(analysis: &Analysis, file: &SourceFile) -> Vec<(Key, Entity)> {
    let script = Script { name: file.name(), text: file.text(), ..analysis.script() };
    let outline = tooling::syntax(script).map_or(Vec::new(), |it| it.outline);
    let function = |entry: tooling::Entry| {
        let head = file.text()[offsets(entry.whole)].split('{').next().unwrap_or_default();
        let (target, detail) =
            (Target::Source(file.span(offsets(entry.span))), head.trim().to_owned());
        ((entry.name, true), Entity { target, role: Role::Function, detail })
    };
    outline.into_iter().filter(|it| it.role == Role::Function).map(function).collect()
}

fn input(name: &str) -> Entity {
    Entity {
        target: Target::Host(format!("input {name}")),
        role: Role::Field,
        detail: format!("input {}", spelled(name)),
    }
}

fn built_in(name: &str, role: Role) -> Entity {
    Entity { target: Target::BuiltIn(name.to_owned()), role, detail: String::new() }
}

fn host_function(name: &str) -> Entity {
    Entity { target: Target::Host(name.to_owned()), role: Role::Function, detail: String::new() }
}

fn parameter(token: &Token<'_>) -> Entity {
    Entity {
        target: Target::Source(token.span),
        role: Role::Variable,
        detail: format!("parameter {}", token.text),
    }
}

/// What a name that no file defines means.
fn outside(analysis: &Analysis, (name, is_function): &Key) -> Option<Entity> {
    match (is_function, analysis.context.host.interface().get(name)) {
        (true, Some(HostItem::Functions(_))) => Some(host_function(name)),
        (true, _) => built_in_names().any(|it| it == name).then(|| built_in(name, Role::Function)),
        (false, _) if name == "pi" => Some(built_in(name, Role::Constant)),
        (false, _) => Some(input(name)),
    }
}

fn uses_in(
    analysis: &Analysis,
    all: &Definitions,
    position: usize,
    statement: &Statement<'_>,
    uses: &mut Vec<Use>,
) {
    let (file, layer) = (&all.sources.files()[position], all.layers[position]);
    let mut note = |span: Span, entity: Entity| uses.push(Use { span, entity });
    let (mut own, mut parameters) = (None, &[][..]);
    if let Head::Definition { name, role, parameters: written } = statement.head() {
        let key = key_of(name, role);
        note(name.span, entity_of(file, statement, name, role));
        // It is one name with what it replaces, or with its twin in the same layer.
        let others = all.find(&key, 0).iter().chain(all.find(&key, layer)).take(2);
        others
            .filter(|it| it.target != Target::Source(name.span))
            .for_each(|it| note(name.span, it.clone()));
        (own, parameters) = (Some(key), written);
    }
    let parameters: Vec<_> = parameters.iter().filter(|it| name_of(**it).is_some()).collect();
    parameters.iter().for_each(|it| note(it.span, parameter(it)));
    let body = statement.body();
    for (at, token) in body.iter().enumerate() {
        let next = body.get(at + 1).map_or("", |it| it.text);
        let Some(name) = name_of(*token).filter(|_| next != "=") else { continue };
        let key = (name, next == "(");
        if let Some(it) =
            parameters.iter().find(|it| !key.1 && name_of(***it).as_ref() == Some(&key.0))
        {
            note(token.span, parameter(it));
            continue;
        }
        // In an overlay, a formula's own name means what it replaces.
        match all.find(&key, if own.as_ref() == Some(&key) { 0 } else { layer }) {
            [] => outside(analysis, &key).into_iter().for_each(|it| note(token.span, it)),
            found => found.iter().take(2).for_each(|it| note(token.span, it.clone())),
        }
    }
}

pub fn index(analysis: &Analysis) -> Index {
    let (all, mut uses) = (Definitions::of(analysis), Vec::new());
    for (position, file) in all.sources.files().iter().enumerate() {
        if position == 0 || Language::of(file.name()) != Some(Language::Script) {
            statements(file).iter().for_each(|it| uses_in(analysis, &all, position, it, &mut uses));
        }
    }
    uses.sort_by_key(|it| it.span);
    Index { sources: all.sources, diagnostics: Vec::new(), uses }
}

/// Where the name that is being typed starts, unless the cursor is in a comment, a number or text.
fn start_of_name(text: &str, offset: usize) -> Option<usize> {
    let line_start = text[..offset].rfind(['\n', '\r']).map_or(0, |end| end + 1);
    let line = SourceFile::alone(&format!("{}z", &text[line_start..offset]));
    let tokens = tokenize(&line);
    let open_quote = tokens.iter().find(|it| it.text == "`");
    let [.., last, end] = tokens[..] else { return None };
    let name = open_quote
        .or(Some(&last).filter(|it| it.kind == Kind::Name && it.span.end == end.span.start))?;
    Some(line_start + name.span.start as usize)
}

pub fn offer(analysis: &Analysis, offset: usize) -> Option<Offer> {
    let (start, all) = (start_of_name(&analysis.text, offset)?, Definitions::of(analysis));
    let (typed, mut candidates) =
        (analysis.text[start..offset].trim_start_matches('`'), Vec::new());
    let mut taken = foldhash::HashSet::default();
    let mut add = |name: &str, entities: &[Entity]| {
        let is_function = entities.first().is_some_and(|it| it.role == Role::Function);
        if matches_typed(name, typed) && taken.insert((name.to_owned(), is_function)) {
            let name =
                if entities[0].role == Role::Keyword { name.to_owned() } else { spelled(name) };
            candidates.extend(
                entities.iter().map(|it| Candidate { name: name.clone(), entity: it.clone() }),
            );
        }
    };
    let current = statements(&all.sources.files()[0])
        .into_iter()
        .rfind(|it| it.span().start as usize <= start);
    if let Some(Head::Definition { parameters, .. }) = current.as_ref().map(Statement::head) {
        parameters
            .iter()
            .filter_map(|it| Some((name_of(*it)?, parameter(it))))
            .for_each(|(name, it)| add(&name, &[it]));
    }
    for layer in all.by_name.iter().rev() {
        let mut defined: Vec<_> = layer.iter().collect();
        defined.sort_by_key(|it| it.0);
        let is_being_typed =
            |it: &Entity| matches!(it.target, Target::Source(span) if span.start as usize == start);
        defined
            .into_iter()
            .filter(|it| !is_being_typed(&it.1[0]))
            .for_each(|(key, entities)| add(&key.0, entities));
    }
    input_names(analysis, start).iter().for_each(|name| add(name, &[input(name)]));
    let hosts =
        analysis.context.host.interface().names_of(|it| matches!(it, HostItem::Functions(_)));
    let hosts = hosts
        .into_iter()
        .filter(|it| matches_typed(it, typed) && !it.contains("::") && !it.starts_with("operator"));
    hosts.take(MOST_CANDIDATES).for_each(|name| add(name, &[host_function(name)]));
    built_in_names().for_each(|name| add(name, &[built_in(name, Role::Function)]));
    add("pi", &[built_in("pi", Role::Constant)]);
    let keywords = KEYWORDS.iter().chain(&ARGUMENT_NAMES).filter(|&&it| it != "if");
    keywords.for_each(|name| add(name, &[built_in(name, Role::Keyword)]));
    Some(Offer { start, candidates, sources: Some(all.sources) })
}

/// Those of the sample or, without one, those that the formulas use elsewhere than at `start`.
fn input_names(analysis: &Analysis, start: usize) -> Vec<String> {
    if let Some(Ok(samples)) = analysis.context.samples.as_ref().map(|open| open(&[])) {
        let of_request = samples.request.iter().map(|it| it.name.clone());
        return samples
            .log
            .header
            .names
            .iter()
            .cloned()
            .chain(of_request)
            .filter(|it| !it.is_empty())
            .collect();
    }
    let uses = analysis
        .index()
        .uses
        .iter()
        .filter(|it| it.entity.role == Role::Field && it.span.start as usize != start);
    uses.map(|it| analysis.sources().text(it.span).trim_matches('`').to_owned()).collect()
}
