//! A host's declarations, with the place of each.

use std::ops::Range;
use std::sync::OnceLock;
use std::time::Duration;

use dsvm::{BindingError, Engine};
use dsvm_compiler::host::Interface;
use dsvm_compiler::tooling::{self, Kind};
use foldhash::HashMap;

use crate::{Location, offsets, without_mark};

/// The limits on a script that formulas call as they are tried.
const CALL_TIME: Duration = Duration::from_secs(2);
const CALL_MEMORY: usize = 128 << 20;

pub struct Host {
    /// The `.dsi` file, if the declarations are in one.
    file: Option<String>,
    text: String,
    interface: Interface,
    for_tests: OnceLock<Interface>,
    /// Each overload of a function has one.
    declarations: HashMap<String, Vec<Declaration>>,
}

struct Declaration {
    name: Range<usize>,
    whole: Range<usize>,
}

impl Host {
    /// Reads the text of a `.dsi` file. An error comes with its line, counted from 1.
    pub fn parse(file: Option<&str>, text: &str) -> Result<Host, (usize, String)> {
        let (text, mut declarations) = (without_mark(text), HashMap::<_, Vec<_>>::default());
        let range = |part: &str| {
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            start..start + part.len()
        };
        let note = |name: &str, whole: &str| {
            let own = range(name.rsplit("::").next().unwrap_or(name));
            declarations
                .entry(name.to_owned())
                .or_default()
                .push(Declaration { name: own, whole: range(whole) });
        };
        let interface = Interface::parse_noting(text, note)
            .map_err(|(line, refusal)| (line, BindingError::from(refusal).to_string()))?;
        let (file, text) = (file.map(str::to_owned), text.to_owned());
        Ok(Host { file, text, interface, for_tests: OnceLock::new(), declarations })
    }

    pub fn of(engine: &Engine) -> Host {
        Host::parse(None, &engine.declarations()).expect("an engine's declarations are well formed")
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn text_of(&self, file: &str) -> Option<&str> {
        (self.file.as_deref() == Some(file)).then_some(&self.text)
    }

    pub(crate) fn interface(&self) -> &Interface {
        &self.interface
    }

    pub(crate) fn for_tests(&self) -> &Interface {
        self.for_tests.get_or_init(|| self.interface.for_tests())
    }

    /// An engine that compiles as the host does.
    pub(crate) fn stand_in(&self) -> Engine {
        let mut engine = dsvm::Interface::from(self.interface.clone()).stand_in();
        engine.set_timeout(CALL_TIME).set_memory_limit(CALL_MEMORY);
        engine
    }

    /// The first line of each declaration of `name`, without a struct's layout.
    pub(crate) fn heads(&self, name: &str) -> Vec<String> {
        let head = |it: &Declaration| {
            let whole = &self.text[it.whole.clone()];
            match whole.split_whitespace().next() {
                Some("struct" | "enum" | "variant") => {
                    self.text[it.whole.start..it.name.end].to_owned()
                }
                _ => whole.trim_end_matches(';').to_owned(),
            }
        };
        self.declarations.get(name).into_iter().flatten().map(head).collect()
    }

    /// Where `name` is declared. It may be `Type::member`, or `Variant::Alternative::field`.
    pub(crate) fn locations(&self, name: &str) -> Vec<Location> {
        let ranges = match self.declarations.get(name) {
            Some(all) => all.iter().map(|it| it.name.clone()).collect(),
            None => Vec::from_iter(self.member(name)),
        };
        let location = |range| Some(Location { file: self.file.clone()?, range });
        ranges.into_iter().filter_map(location).collect()
    }

    fn member(&self, name: &str) -> Option<Range<usize>> {
        let (owner, members) = name.split_once("::")?;
        let owner = self.declarations.get(owner)?.first()?;
        let inside = &self.text[owner.name.end..owner.whole.end];
        // The script's lexer would stop after too many `@`s.
        let tokens = tooling::tokens(&inside.replace('@', "="));
        let mut names = tokens.array_windows().filter_map(|[token, next]| {
            let ends_name = matches!(
                next.kind,
                Kind::Equal | Kind::OpenBrace | Kind::OpenBracket | Kind::Semicolon
            );
            ends_name.then(|| offsets(token.span))
        });
        let mut found =
            members.split("::").map(|member| names.find(|it| inside[it.clone()] == *member));
        let last = found.try_fold(0..0, |_, each| each)?;
        Some(owner.name.end + last.start..owner.name.end + last.end)
    }
}
