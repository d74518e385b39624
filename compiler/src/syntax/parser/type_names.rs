//! Which identifiers name types and templates.
//!
//! C cannot be parsed without knowing: `(a) - b` is a cast if `a` is a type. One scan of the
//! tokens finds every name that is a type anywhere, so the parser needs no scopes. Where a
//! variable hides such a name and the reading would differ, the checker refuses it.

use foldhash::{HashMap, HashSet};

use crate::host::Interface;
use crate::source::SourceFile;
use crate::syntax::token::{KEYWORDS_IN_CONTEXT, Kind, Token};

/// The most tokens that the parser looks ahead to find the end of template arguments.
pub const LOOKAHEAD: usize = 4096;

/// What a name is, as far as that changes how the text around it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameKind {
    Type,
    TypeTemplate,
    FunctionTemplate,
}

/// The names that are types or templates somewhere in a program.
#[derive(Debug)]
pub struct TypeNames<'s> {
    types: HashSet<&'s str>,
    templates: HashMap<&'s str, NameKind>,
    host: &'s Interface,
    /// These count only where no expression could be meant, as a variable may have the same name.
    library: fn(&str) -> Option<NameKind>,
}

impl<'s> TypeNames<'s> {
    /// Starts from the names of the built-in types, and those of `host` and the `library`.
    pub fn new(
        built_in: impl IntoIterator<Item = &'s str>,
        host: &'s Interface,
        library: fn(&str) -> Option<NameKind>,
    ) -> Self {
        let types = built_in.into_iter().collect();
        TypeNames { types, templates: HashMap::default(), host, library }
    }

    /// Whether `name` may be a type.
    pub fn contains(&self, name: &str) -> bool {
        self.types.contains(name) || self.host.is_type(name)
    }

    /// What the script's template called `name` is.
    pub fn template(&self, name: &str) -> Option<NameKind> {
        self.templates.get(name).copied()
    }

    /// What the library has under `name`.
    pub fn in_library(&self, name: &str) -> Option<NameKind> {
        (self.library)(name)
    }

    /// Adds the names that are used as only a type can be, for when the host's are not known.
    pub fn guess(&mut self, file: &'s SourceFile, tokens: &[Token]) {
        let text = |token: &Token| &file.text()[file.range(token.span)];
        for [before, name, after] in tokens.array_windows() {
            let is_type = match (before.kind, after.kind) {
                (_, Kind::Identifier) | (Kind::Const, Kind::Star | Kind::Ampersand) => true,
                (Kind::Identifier | Kind::Greater, _) => false,
                (before, Kind::OpenBrace) => before == Kind::Return || !before.is_keyword(),
                _ => false,
            };
            if is_type
                && name.kind == Kind::Identifier
                && !KEYWORDS_IN_CONTEXT.contains(&text(name))
            {
                self.types.insert(text(name));
            }
        }
    }

    /// Adds the names of one file.
    pub fn scan(&mut self, file: &'s SourceFile, tokens: &[Token]) {
        let text = |token: &Token| &file.text()[file.range(token.span)];
        // Within a `typedef`, how many brackets are open.
        let mut typedef_depth: Option<usize> = None;
        for (at, pair @ [token, next]) in tokens.array_windows().enumerate() {
            match (token.kind, &mut typedef_depth) {
                (Kind::Typedef, _) => typedef_depth = Some(0),
                (Kind::Semicolon, Some(0)) => typedef_depth = None,
                (Kind::OpenBrace | Kind::OpenBracket, Some(depth)) => *depth += 1,
                (Kind::CloseBrace | Kind::CloseBracket, Some(depth @ 1..)) => *depth -= 1,
                (Kind::Identifier, Some(0))
                    if !matches!(next.kind, Kind::Less | Kind::ColonColon) =>
                {
                    self.types.insert(text(token));
                }
                _ => {}
            }
            let names_a_type = match pair.map(|it| it.kind) {
                [Kind::Struct | Kind::Enum, Kind::Identifier] => text(next) != "class",
                [Kind::Identifier, Kind::Identifier] => match text(token) {
                    "class" => at > 0 && tokens[at - 1].kind == Kind::Enum,
                    "variant" => tokens[at + 2].kind == Kind::OpenBrace,
                    word => word == "using" && tokens[at + 2].kind == Kind::Equal,
                },
                [Kind::Identifier, Kind::Less] if text(token) == "template" => {
                    let found = template_name(&tokens[at + 1..]);
                    self.templates.extend(found.map(|(name, kind)| (text(name), kind)));
                    false
                }
                _ => false,
            };
            if names_a_type {
                self.types.insert(text(next));
            }
        }
    }
}

/// The name of the template whose parameters come first in `tokens`.
fn template_name(tokens: &[Token]) -> Option<(&Token, NameKind)> {
    let mut depth = 0;
    for [token, next] in tokens.array_windows().take(LOOKAHEAD) {
        match (token.kind, next.kind) {
            (Kind::Less, _) => depth += 1,
            (Kind::Greater, _) => depth -= 1,
            (Kind::Semicolon | Kind::OpenBrace, _) => break,
            (Kind::Identifier, Kind::OpenBrace) => return Some((token, NameKind::TypeTemplate)),
            (Kind::Identifier, Kind::OpenParen) if depth == 0 => {
                return Some((token, NameKind::FunctionTemplate));
            }
            _ => {}
        }
    }
    None
}
