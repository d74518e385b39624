//! Regular expressions, with `regex-automata`.
//!
//! That crate compiles patterns and makes the states of a lazy DFA. Its own searches cannot be
//! interrupted, so the loops over the text are here: [`dfa`] finds the bounds of a match, and [`pike`]
//! its groups. Both take time in proportion to the text, and check for a stop at each byte.
//!
//! A script's `Regex` is only its pattern, so it outlives any reload. Compiled patterns are a cache.

mod compile;
mod dfa;
mod pike;

use dsvm_compiler::feature::FeatureOp;
use lru::LruCache;
use regex_automata::nfa::thompson::NFA;
use regex_automata::{Anchored, Input, PatternID};

use self::dfa::{Dfas, GaveUp};
use crate::host::Binding;
use crate::machine::Machine;
use crate::services::text::continues_a_character;
use crate::services::{Outcome, Run, bind};

const MOST_CACHED: usize = 256;
const MOST_CACHED_BYTES: usize = 8 << 20;

pub fn binding(op: FeatureOp) -> Option<Binding> {
    Some(match op {
        FeatureOp::RegexGroupCount => bind(|machine: &Machine, pattern: Run<u8>| {
            with_pattern(machine, pattern.0, |it| it.nfa.group_info().all_group_len() as i32)
        }),
        FeatureOp::RegexGroupNamed => bind(|machine: &Machine, pattern: Run<u8>, name: Run<u8>| {
            with_pattern(machine, pattern.0, |it| {
                let mut names = it.nfa.group_info().pattern_names(PatternID::ZERO);
                let found = names.position(|own| own.map(str::as_bytes) == Some(name.0));
                found.map_or(-1, |group| group as i32)
            })
        }),
        FeatureOp::RegexSearch => bind(
            |machine: &Machine, pattern: Run<u8>, text: Run<u8>, from: i32, bounds: &mut [i32]| {
                with_pattern(machine, pattern.0, |it| {
                    it.search(machine, text.0, from as usize, bounds)
                })
            },
        ),
        _ => return None,
    })
}

/// The patterns that an instance has used most recently.
pub struct Patterns {
    compiled: LruCache<Box<[u8]>, Box<Pattern>>,
    bytes: usize,
}

fn with_pattern<T>(
    machine: &Machine,
    source: &[u8],
    work: impl FnOnce(&mut Pattern) -> T,
) -> Outcome<T> {
    compile::check_length(source)?;
    let mut patterns = machine.patterns.borrow_mut();
    let empty = || Box::new(Patterns { compiled: LruCache::unbounded(), bytes: 0 });
    let Patterns { compiled, bytes } = &mut **patterns.get_or_insert_with(empty);
    let pattern = match compiled.get_mut(source) {
        Some(pattern) => pattern,
        None => {
            let new = Box::new(compile::compile(machine, source)?);
            compiled.get_or_insert_mut(source.into(), || new)
        }
    };
    let result = work(pattern);

    // A lazy DFA grows as it searches.
    let size = source.len()
        + pattern.nfa.memory_usage()
        + pattern.dfas.as_ref().map_or(0, Dfas::memory_usage);
    *bytes = *bytes + size - std::mem::replace(&mut pattern.counted_bytes, size);
    while (*bytes > MOST_CACHED_BYTES || compiled.len() > MOST_CACHED)
        && let Some((_, oldest)) = compiled.pop_lru()
    {
        *bytes -= oldest.counted_bytes;
    }
    Ok(result)
}

struct Pattern {
    nfa: NFA,
    /// Missing if they would be too large.
    dfas: Option<Dfas>,
    /// Its share of [`Patterns::bytes`].
    counted_bytes: usize,
}

impl Pattern {
    /// Whether there is a match at or after `from`. If so, `bounds` gets the start and the end of as
    /// many groups as fit, or -1 for one that took no part.
    fn search(&mut self, machine: &Machine, text: &[u8], from: usize, bounds: &mut [i32]) -> bool {
        let mut whole = [0; 2];
        // Only its bounds tell whether an empty match counts.
        let bounds = if bounds.is_empty() && self.nfa.has_empty() { &mut whole } else { bounds };
        let mut from = from;
        while from <= text.len()
            && !machine.is_asked_to_stop()
            && self.leftmost(machine, Input::new(text).range(from..), bounds)
        {
            let &mut [start, end, ..] = bounds else { return true };
            if start < end || !text.get(end as usize).copied().is_some_and(continues_a_character) {
                return true;
            }
            from = end as usize + 1;
        }
        false
    }

    /// The same, though an empty match may split a character.
    fn leftmost(&mut self, machine: &Machine, input: Input<'_>, bounds: &mut [i32]) -> bool {
        let found = match &mut self.dfas {
            Some(dfas) if bounds.is_empty() => match dfas.has_match(machine, &input) {
                Ok(has_match) => return has_match,
                Err(GaveUp) => Err(GaveUp),
            },
            Some(dfas) => dfas.find(machine, &input),
            None => Err(GaveUp),
        };
        match found {
            Ok(None) => false,
            Ok(Some(range)) if bounds.len() == 2 => {
                bounds.copy_from_slice(&[range.start as i32, range.end as i32]);
                true
            }
            Ok(Some(range)) => {
                let only_there = input.range(range).anchored(Anchored::Yes);
                pike::search(machine, &self.nfa, &only_there, bounds)
            }
            Err(GaveUp) => pike::search(machine, &self.nfa, &input, bounds),
        }
    }
}
