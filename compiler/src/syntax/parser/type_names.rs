//! Which identifiers name types.
//!
//! C cannot be parsed without knowing: `(a) - b` is a cast if `a` is a type. One scan of the
//! tokens finds every name that is a type anywhere, so the parser needs no scopes. Where a
//! variable hides such a name and the reading would differ, the checker refuses it.

use foldhash::HashSet;

use crate::host::Interface;
use crate::source::SourceFile;
use crate::syntax::token::{Kind, Token};

/// The names that are types somewhere in a program.
#[derive(Debug)]
pub struct TypeNames<'s>(HashSet<&'s str>, &'s Interface);

impl<'s> TypeNames<'s> {
    /// Starts from the names of the built-in types, and those of `host`.
    pub fn new(built_in: impl IntoIterator<Item = &'s str>, host: &'s Interface) -> Self {
        TypeNames(built_in.into_iter().collect(), host)
    }

    /// Whether `name` may be a type.
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(name) || self.1.is_type(name)
    }

    /// Adds the tags and `typedef` names of one file.
    pub fn scan(&mut self, file: &'s SourceFile, tokens: &[Token]) {
        // Within a `typedef`, how many brackets are open.
        let mut typedef_depth: Option<usize> = None;
        for (at, token) in tokens.iter().enumerate() {
            match (token.kind, &mut typedef_depth) {
                (Kind::Typedef, _) => typedef_depth = Some(0),
                (Kind::Semicolon, Some(0)) => typedef_depth = None,
                (Kind::OpenBrace | Kind::OpenBracket, Some(depth)) => *depth += 1,
                (Kind::CloseBrace | Kind::CloseBracket, Some(depth @ 1..)) => *depth -= 1,
                (Kind::Identifier, depth) => {
                    let is_tag = at > 0 && matches!(tokens[at - 1].kind, Kind::Struct | Kind::Enum);
                    if is_tag || *depth == Some(0) {
                        self.0.insert(&file.text()[file.range(token.span)]);
                    }
                }
                _ => {}
            }
        }
    }
}
