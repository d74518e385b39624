//! From a pattern to its automata. No phase can be interrupted, so each has a limit on its work.

use std::fmt::Display;

use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_syntax::ast::{self, Ast, ClassSetBinaryOp, ClassSetItem, Flag};
use regex_syntax::hir::translate::Translator;

use super::Pattern;
use super::dfa::Dfas;
use crate::machine::Machine;
use crate::services::{Outcome, excerpt};
use crate::{ErrorKind, RuntimeError};

const LONGEST: usize = 8 << 10;
const MOST_NFA_BYTES: usize = 2 << 20;
/// States times slots, which bounds the memory of Pike's VM and its work for one byte.
const MOST_SLOTS: usize = 1 << 19;

pub fn check_length(source: &[u8]) -> Outcome<()> {
    match source.len() {
        0..=LONGEST => Ok(()),
        _ => Err(invalid(source, format_args!("it is longer than {LONGEST} bytes"))),
    }
}

pub fn compile(machine: &Machine, source: &[u8]) -> Outcome<Pattern> {
    let text = str::from_utf8(source).map_err(|_| invalid(source, "it is not UTF-8"))?;
    let wrong_at = |span: &ast::Span, problem: &dyn Display| {
        invalid(source, format_args!("{problem}, at byte {}", span.start.offset))
    };
    let ast = ast::parse::Parser::new().parse(text).map_err(|it| wrong_at(it.span(), it.kind()))?;
    ast::visit(&ast, ClassWork::default()).map_err(|problem| invalid(source, problem))?;
    let hir =
        Translator::new().translate(text, &ast).map_err(|it| wrong_at(it.span(), it.kind()))?;
    machine.check_for_stop()?;

    let build = |config: thompson::Config| {
        let config = config.nfa_size_limit(Some(MOST_NFA_BYTES));
        NFA::compiler().configure(config).build_from_hir(&hir).ok()
    };
    let nfa = build(NFA::config())
        .filter(|nfa| nfa.states().len() * nfa.group_info().slot_len() <= MOST_SLOTS)
        .ok_or_else(|| invalid(source, "it is too large once compiled"))?;
    machine.check_for_stop()?;

    let backwards = build(NFA::config().reverse(true).which_captures(WhichCaptures::None));
    let dfas = backwards.and_then(|backwards| Dfas::new(nfa.clone(), backwards));
    Ok(Pattern { nfa, dfas, counted_bytes: 0 })
}

fn invalid(source: &[u8], problem: impl Display) -> RuntimeError {
    let message = format!("invalid pattern `{}`: {problem}", excerpt(source, 60));
    RuntimeError::new(ErrorKind::InvalidText, message)
}

/// Estimates the work of translating classes, on which `regex-syntax` has no limit. It copies a table
/// for each Unicode class, and to ignore case it visits each character of a class, in each bracket
/// around it.
#[derive(Default)]
struct ClassWork {
    tables: usize,
    folded: usize,
    depth: usize,
    ignores_case: bool,
}

const MOST_TABLES: usize = 256;
/// Folding a class takes at most this many slow steps, as no later character has a case.
const WIDE: usize = 0x2_0000;
const MOST_FOLDED: usize = 8 * WIDE;

impl ast::Visitor for ClassWork {
    type Output = ();
    type Err = &'static str;

    fn finish(self) -> Result<(), Self::Err> {
        if self.tables > MOST_TABLES {
            Err("it has too many Unicode classes")
        } else if self.ignores_case && self.folded > MOST_FOLDED {
            Err("it has too many large classes to ignore case")
        } else {
            Ok(())
        }
    }

    fn visit_pre(&mut self, ast: &Ast) -> Result<(), Self::Err> {
        let flags = match ast {
            Ast::Flags(set) => Some(&set.flags),
            Ast::Group(group) => group.flags(),
            _ => None,
        };
        self.ignores_case |=
            flags.and_then(|it| it.flag_state(Flag::CaseInsensitive)) == Some(true);
        self.tables += usize::from(matches!(ast, Ast::ClassPerl(_) | Ast::ClassUnicode(_)));
        self.folded += if matches!(ast, Ast::ClassUnicode(_)) { WIDE } else { 0 };
        self.depth = 1;
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Self::Err> {
        let width = match item {
            ClassSetItem::Empty(_) | ClassSetItem::Union(_) => 0,
            ClassSetItem::Literal(_) => 1,
            ClassSetItem::Range(range) => 4 * (range.end.c as usize - range.start.c as usize + 1),
            ClassSetItem::Ascii(class) if !class.negated => 128,
            ClassSetItem::Perl(class) if !class.negated => WIDE / 8,
            ClassSetItem::Bracketed(class) if !class.negated => 0,
            _ => WIDE,
        };
        self.folded += width.min(WIDE) * self.depth;
        self.tables +=
            usize::from(matches!(item, ClassSetItem::Perl(_) | ClassSetItem::Unicode(_)));
        self.depth += usize::from(matches!(item, ClassSetItem::Bracketed(_)));
        Ok(())
    }

    fn visit_class_set_item_post(&mut self, item: &ClassSetItem) -> Result<(), Self::Err> {
        self.depth -= usize::from(matches!(item, ClassSetItem::Bracketed(_)));
        Ok(())
    }

    fn visit_class_set_binary_op_pre(&mut self, _: &ClassSetBinaryOp) -> Result<(), Self::Err> {
        self.tables += 1;
        self.depth += 1;
        Ok(())
    }

    fn visit_class_set_binary_op_post(&mut self, _: &ClassSetBinaryOp) -> Result<(), Self::Err> {
        self.depth -= 1;
        Ok(())
    }
}
