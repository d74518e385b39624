//! Tests. Each is a function that takes nothing, and that only a compilation for tests has.

mod assertions;
mod stand_ins;

use self::stand_ins::StandIn;
use crate::check::Checker;
use crate::check::functions::Kind;
use crate::source::Span;
use crate::syntax::ast;

/// Which of the first file's tests to compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tests {
    /// None, and nothing that is marked `test`.
    LeftOut,
    /// All. They can be run only if none has bodies of its own, since a call can lead to only one.
    All,
    /// Those that give the host's functions no bodies of their own.
    WithoutBodies,
    /// The one whose [`Test::span`] this is.
    Only(Span),
}

/// A test that has been compiled.
#[derive(Clone, Debug)]
pub struct Test {
    /// What stands between its quotes.
    pub title: String,
    /// The name of its function.
    pub function: String,
    /// From `test` to the end of the title.
    pub span: Span,
    /// Whether it gives bodies to functions of the host.
    pub has_bodies: bool,
}

pub struct Testing<'s> {
    tests: Tests,
    /// Where several are for one function, the last serves.
    stand_ins: foldhash::HashMap<&'s str, Vec<StandIn>>,
}

impl Testing<'_> {
    pub fn new(tests: Tests) -> Self {
        Testing { tests, stand_ins: Default::default() }
    }
}

impl<'s> Checker<'_, 's> {
    pub fn is_testing(&self) -> bool {
        self.testing.tests != Tests::LeftOut
    }

    pub fn declare_test(&mut self, test: &'s ast::Test<'s>) {
        let (ast::Name { text, span }, has_bodies) =
            (test.function.name, !test.stand_ins.is_empty());
        let is_wanted = match self.testing.tests {
            Tests::LeftOut => false,
            Tests::All => true,
            Tests::WithoutBodies => !has_bodies,
            Tests::Only(wanted) => wanted == span,
        };
        if !is_wanted || !std::ptr::eq(self.sources.file(span), &self.sources.files()[0]) {
            return;
        }
        self.declare_function(&test.function, Kind::Free);
        test.stand_ins.iter().for_each(|body| self.declare_stand_in(body, Some(span)));
        let (title, function) = (test.title.to_owned(), self.qualified(text));
        self.program.tests.push(Test { title, function, span, has_bodies });
    }
}
